#include "score/pass.h"

#include "score/accumulator.h"

#include <math.h>
#include <stdlib.h>

/* Rows of dosages, for everyone in the file. */
enum {
    SPACE_DOSAGES,
    SPACE_TWO_COPIES,
    SPACE_COMBINING,
    SPACE_CODES = SPACE_COMBINING + MATCH_SCRATCH,
    SPACES
};

typedef struct worker {
    accumulator *adder;
    uint32_t *spaces[SPACES];
    void *memory;
    size_t room;
    size_t cursors[SITE_BUILDS];
    match matched;
} worker;

/* The sites of one build that this file is searched for. */
typedef struct search {
    places list;
    size_t first, stride; /* item i is item first + i x stride of the set's list */
    bool only_probes;
    uint64_t *memory;
} search;

struct pass {
    tally *counted;
    const scoreset *set;
    const rules *asked;
    bool fills_with_mean;
    size_t explained_person;
    worker *workers;
    sum_locks *locks;

    const reader *file;
    const uint32_t *selected;
    search searches[SITE_BUILDS];
    size_t known_list;
    bool by_rsid;
};

int pass_begin(pass **out, tally *counted, const rules *asked, bool fills_with_mean,
               cairs_error *error)
{
    pass *reading = *out = array_new(1, sizeof *reading);
    if (!reading)
        return FAIL_MEMORY(error);
    *reading = (pass){counted, counted->set, asked, fills_with_mean, .explained_person = NOT_FOUND};
    if (asked->explained)
        reading->explained_person = names_find(counted->people, span_of(asked->explained));
    bool fine = (reading->workers = array_new(asked->chosen->work.threads, sizeof(worker)));
    for (size_t list = 0; fine && reading->explained_person != NOT_FOUND && list < SITE_BUILDS;
         list++)
        fine = (counted->explained[list] =
                    array_new(counted->set->site_count, sizeof(explained_call)));
    return fine ? sum_locks_new(&reading->locks, counted, error) : FAIL_MEMORY(error);
}

/* A worker that never meets a wanted site needs no memory. */
static int equip(const pass *reading, worker *own, cairs_error *error)
{
    size_t room = padded_people(reading->file->people.count);
    if (!own->adder)
        TRY(accumulator_new(&own->adder, reading->counted, reading->locks,
                            reading->asked->chosen->work.cpu, reading->fills_with_mean, error));
    if (own->room >= room)
        return CAIRS_OK;
    free(own->memory);
    uint32_t *memory = array_new_aligned(&own->memory, SPACES * room * sizeof *memory);
    own->room = memory ? room : 0;
    for (size_t i = 0; memory && i < SPACES; i++)
        own->spaces[i] = memory + i * room;
    return memory ? CAIRS_OK : FAIL_MEMORY(error);
}

/* `selected` rises, so dosages can move down where they lie. */
static void select_people(const pass *reading, worker *own, calls *copies)
{
    size_t people = reading->counted->people->count;
    const uint32_t *selected = reading->selected;
    if (copies->codes) {
        uint8_t *codes = (uint8_t *)own->spaces[SPACE_CODES];
        for (size_t first = 0; first < people; first += 4) {
            unsigned byte = 0;
            for (size_t i = first; i < first + 4 && i < people; i++)
                byte |= (copies->codes[selected[i] / 4] >> 2 * (selected[i] % 4) & 3U)
                        << 2 * (i % 4);
            codes[first / 4] = (uint8_t)byte;
        }
        copies->codes = codes;
        return;
    }
    for (size_t i = 0; i < people; i++)
        copies->dosages[i] = copies->dosages[selected[i]];
    for (size_t i = 0; copies->has_two_copies && i < people; i++)
        copies->two_copies[i] = copies->two_copies[selected[i]];
}

static bool needs_two_copies(const scoreset *set, size_t index)
{
    for (size_t at = set->first_terms[index]; at < set->first_terms[index + 1]; at++)
        if ((set->keys[at] & 3) == FEATURE_TWO_COPIES && score_is_filled(set, set->keys[at] >> 2))
            return true;
    return false;
}

static explained_call explain(const calls *copies, size_t person)
{
    uint32_t dosage = calls_dosage(copies, person);
    if (dosage == DOSAGE_MISSING)
        return (explained_call){false};
    return (explained_call){true, (double)dosage / DOSAGE_ONE,
                            (double)calls_two_copies(copies, dosage, person) / DOSAGE_ONE};
}

/* Only a model's frequencies are trusted so far: a scoring file's are often of the other allele. */
static bool is_odd_frequency(const scoreset *set, size_t index, const accumulator *adder)
{
    const double WIDEST = 0.5;
    if (set->groups == 1)
        return false;
    double frequency = accumulator_frequency(adder);
    bool odd = true;
    for (size_t group = 0; odd && group < set->groups; group++)
        odd = fabs(frequency - set->frequencies[index * set->groups + group]) > WIDEST;
    return odd;
}

static int count_calls(const pass *reading, worker *own, const locus *found, size_t list,
                       size_t index, uint8_t *state, cairs_error *error)
{
    const scoreset *set = reading->set;
    if (own->room < reading->file->people.count)
        TRY(equip(reading, own, error));
    size_t bucket_index =
        (list ? BUCKET_SECOND_BUILD : 0) | (own->matched.ambiguous ? BUCKET_AMBIGUOUS : 0);
    if (reading->asked->male_x_once && site_is_hemizygous(set, index, list))
        bucket_index |= BUCKET_HEMIZYGOUS;
    else if (reading->asked->male_x_once && found->records->chromosome == CHROMOSOME_X &&
             !set->sites[index].positions[list])
        return FAIL(error, CAIRS_ERROR_DATA, "male-x 1 needs the position of rs%u, which is on X",
                    set->sites[index].rsid);
    calls copies = {.dosages = reading->selected ? own->spaces[SPACE_DOSAGES]
                                                 : accumulator_space(own->adder, bucket_index)};
    if (set->has_nonadditive && needs_two_copies(set, index))
        copies.two_copies = own->spaces[SPACE_TWO_COPIES];
    TRY(match_decode(&own->matched, found, reading->file->people.count, &copies,
                     own->spaces + SPACE_COMBINING, error));
    if (reading->selected)
        select_people(reading, own, &copies);
    if (bucket_index & BUCKET_HEMIZYGOUS)
        tally_check_sexes(reading->counted, &copies);
    explained_call *explained = reading->counted->explained[list];
    if (explained)
        explained[index] = explain(&copies, reading->explained_person);

    double mean;
    TRY(accumulator_add(own->adder, bucket_index, index, &copies, &mean, error));
    if (is_odd_frequency(set, index, own->adder))
        reading->counted->qualities[list][index] |= QUALITY_ODD_FREQUENCY;
    if (explained && !explained[index].called)
        explained[index] = (explained_call){false, 2 * mean, mean * mean};
    if (isnan(mean))
        return CAIRS_OK;
    *state |= STATE_COHORT_MEAN;
    if (reading->asked->batch.count > 1)
        return FAIL(error, CAIRS_ERROR_DATA,
                    "%s: missing calls cannot take the cohort's mean when pieces are split by "
                    "person: give --frequencies, or leave them unfilled with --fill frequencies",
                    reading->file->name);
    return CAIRS_OK;
}

/* Returns what the site's state was. */
static uint8_t record_state(_Atomic uint8_t *held, uint8_t state)
{
    uint8_t before = 0;
    uint8_t after = state;
    while (!atomic_compare_exchange_weak_explicit(held, &before, after, memory_order_relaxed,
                                                  memory_order_relaxed))
        after = state_merge(before, state);
    return before;
}

static int visit_site(const pass *reading, worker *own, const locus *found, size_t list,
                      size_t item, cairs_error *error)
{
    const scoreset *set = reading->set;
    const search *sought = &reading->searches[list];
    size_t index = listed_site(set, list, sought->first + item * sought->stride);
    if (set->sites[index].excluded)
        return CAIRS_OK;
    uint64_t place = sought->list.items[item];
    uint32_t position = place_chromosome(place) == CHROMOSOME_RSID ? 0 : place_position(place);
    alleles wanted_alleles = site_alleles(set, index);
    match *matched = &own->matched;
    match_site(matched, found, &wanted_alleles, position,
               tally_reference(reading->counted, index, &wanted_alleles, list),
               reading->asked->absent_is_reference);
    if (matched->found == OUTCOME_ABSENT)
        return CAIRS_OK;
    double quality =
        outcome_is_counted(matched->found) ? matched->ingredients->record->quality : NAN;
    if (quality < reading->asked->quality_floor && reading->asked->quality_floor > 0)
        matched->found = OUTCOME_LOW_QUALITY;

    uint8_t state =
        (uint8_t)matched->found | (matched->ambiguous ? STATE_AMBIGUOUS : 0) |
        (matched->involved && position == found->records->position ? STATE_INVOLVED : 0);
    _Atomic uint8_t *held = &reading->counted->states[list][index];
    uint8_t before = record_state(held, state);
    if (before && state_merge(before, state) & STATE_REPEATED)
        return list == reading->known_list
                   ? fail_repeated(set, index, list, reading->file->name, error)
                   : CAIRS_OK;
    if (!outcome_is_counted(matched->found) || sought->only_probes)
        return CAIRS_OK;
    if (!isnan(quality))
        reading->counted->qualities[list][index] =
            (uint16_t)(1 + nearest(fmin(fmax(quality, 0), 1) * QUALITY_STEPS));
    state = 0;
    int status = count_calls(reading, own, found, list, index, &state, error);
    if (state)
        atomic_fetch_or_explicit(held, state, memory_order_relaxed);
    return status;
}

static int visit_range(const pass *reading, worker *own, const locus *found, size_t list,
                       size_t *cursor, uint64_t first, uint64_t last, cairs_error *error)
{
    places sites = reading->searches[list].list;
    for (size_t item = places_seek(sites, cursor, first);
         item < sites.count && sites.items[item] <= last; item++)
        TRY(visit_site(reading, own, found, list, item, error));
    return CAIRS_OK;
}

static bool is_first_with_rsid(const locus *found, size_t record)
{
    for (size_t i = 0; i < record; i++)
        if (found->records[i].rsid == found->records[record].rsid)
            return false;
    return found->records[record].rsid;
}

static int visit(void *context, size_t worker_index, const locus *found, cairs_error *error)
{
    const pass *reading = context;
    worker *own = &reading->workers[worker_index];
    const variant *first = found->records;
    uint32_t last = first->last;
    for (size_t i = 1; i < found->count; i++)
        last = found->records[i].last > last ? found->records[i].last : last;
    for (size_t list = 0; list < SITE_BUILDS; list++)
        if (reading->searches[list].list.count)
            TRY(visit_range(reading, own, found, list, &own->cursors[list],
                            place_of(first->chromosome, first->position),
                            place_of(first->chromosome, last), error));
    for (size_t i = 0; reading->by_rsid && i < found->count; i++) {
        uint64_t named = place_of(CHROMOSOME_RSID, found->records[i].rsid);
        if (is_first_with_rsid(found, i))
            TRY(visit_range(reading, own, found, 0, &(size_t){0}, named, named, error));
    }
    return CAIRS_OK;
}

static int plan_search(pass *reading, size_t list, cairs_error *error)
{
    places all = reading->set->lists[list];
    search *planned = &reading->searches[list];
    free(planned->memory);
    *planned = (search){all, 0, 1};
    if (reading->known_list != NOT_FOUND && reading->known_list != list) {
        planned->only_probes = true;
        planned->stride = probe_stride(reading->set, list);
        planned->list.count = (all.count + planned->stride - 1) / planned->stride;
        if (!(planned->memory = array_new(planned->list.count, sizeof *all.items)))
            return FAIL_MEMORY(error);
        for (size_t i = 0; i < planned->list.count; i++)
            planned->memory[i] = all.items[i * planned->stride];
        planned->list.items = planned->memory;
    } else if (reading->asked->piece_takes_share) {
        ordinal piece = reading->asked->piece;
        planned->first = all.count * (piece.index - 1) / piece.count;
        planned->list = (places){all.items + planned->first,
                                 all.count * piece.index / piece.count - planned->first};
    }
    return CAIRS_OK;
}

int pass_read(pass *reading, reader *file, const uint32_t *selected, cairs_error *error)
{
    tally *counted = reading->counted;
    const job *work = &reading->asked->chosen->work;
    reading->file = file;
    reading->selected = selected;
    TRY(tally_set_build(counted, file->name, file->build, error));
    TRY(list_for_build(&reading->known_list, reading->set, counted->build, file->name, error));
    wanted asked = {0};
    for (size_t list = 0; list < SITE_BUILDS; list++) {
        TRY(plan_search(reading, list, error));
        asked.lists[list] = reading->searches[list].list;
    }
    size_t count = asked.lists[0].count;
    asked.by_rsid = count && place_chromosome(asked.lists[0].items[count - 1]) == CHROMOSOME_RSID;
    reading->by_rsid = asked.by_rsid;
    for (size_t i = 0; i < work->threads; i++)
        memset(reading->workers[i].cursors, 0, sizeof reading->workers[i].cursors);

    bool needs_quality = !file->quality_is_costly || reading->asked->quality_floor > 0;
    TRY(file->scan(file, &(scan){&asked, work, needs_quality, visit, reading}, error));
    /* Every share looks over the same file, whose records must be counted once. */
    scan_facts facts = file->facts;
    if (reading->asked->piece_takes_share && reading->asked->piece.index > 1)
        facts.records = facts.sampled.rare = facts.sampled.reference = 0;
    return tally_add_origin(counted, file->name, file->build, &facts, error);
}

static int flush_worker(void *context, size_t worker_index, size_t task, cairs_error *error)
{
    accumulator *adder = ((pass *)context)->workers[task].adder;
    (void)worker_index;
    return adder ? accumulator_flush(adder, error) : CAIRS_OK;
}

int pass_end(pass *reading, int status, cairs_error *error)
{
    if (!reading)
        return status;
    job work = reading->asked->chosen->work;
    size_t count = reading->workers ? work.threads : 0;
    if (reading->counted->people->count <= PEOPLE_STEP)
        work.threads = 1;
    if (status == CAIRS_OK)
        status = job_run(&work, NULL, count, flush_worker, reading, error);
    for (size_t i = 0; i < count; i++) {
        if (status == CAIRS_OK && reading->workers[i].adder)
            accumulator_drain(reading->workers[i].adder);
        accumulator_free(reading->workers[i].adder);
        free(reading->workers[i].memory);
    }
    for (size_t list = 0; list < SITE_BUILDS; list++)
        free(reading->searches[list].memory);
    sum_locks_free(reading->locks);
    free(reading->workers);
    free(reading);
    return status;
}
