/* Checks that pieces belong together, and adds them up. */
#include "score/piece_layout.h"

#include <stdlib.h>

typedef struct merger {
    cohort *everyone;
    const scoreset *set;
    const rules *asked;
    uint64_t checksum;
    uint64_t first_figures[FIGURES];
    buffer first_name, first_rules, own_rules;
    names seen; /* "J K", for each piece in turn */
    struct {
        char *name;
    } * sources;
    part **batches; /* by number; the cohort takes them at the end */
} merger;

typedef struct piece {
    const char *name;
    const archive *held;
    uint64_t figures[FIGURES];
} piece;

static int damaged(const piece *one, cairs_error *error)
{
    return FAIL(error, CAIRS_ERROR_FORMAT, "%s: the piece is damaged", one->name);
}

static bool figures_are_sound(const uint64_t *figures)
{
    return figures[PIECE_INDEX] >= 1 && figures[PIECE_INDEX] <= figures[PIECE_COUNT] &&
           figures[PIECE_COUNT] <= MOST_PIECES && figures[BATCH_INDEX] >= 1 &&
           figures[BATCH_INDEX] <= figures[BATCH_COUNT] && figures[BATCH_COUNT] <= MOST_PIECES &&
           figures[GENOME_BUILD] <= BUILD_OLDER && figures[STRIDE] <= 2 * (uint64_t)MOST_PEOPLE &&
           figures[CHROMOSOMES] >> CHROMOSOME_COUNT == 0;
}

static int adopt_first(merger *work, const piece *one, cairs_error *error)
{
    span text = archive_section(one->held, "rules");
    span references = archive_section(one->held, "references");
    memcpy(work->first_figures, one->figures, sizeof one->figures);
    buffer_append_text(&work->first_name, one->name);
    buffer_append(&work->first_rules, text.bytes, text.size);
    work->batches = array_new(one->figures[BATCH_COUNT], sizeof(part *));
    piece_describe_rules(&work->own_rules, work->asked);
    if (work->first_name.failed || work->first_rules.failed || work->own_rules.failed ||
        !work->batches)
        return FAIL_MEMORY(error);
    if (!references.size)
        return CAIRS_OK;
    if (references.size != work->set->site_count)
        return damaged(one, error);
    if (!(work->everyone->references = array_copy(references.bytes, references.size, 1)))
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < references.size; i++)
        work->everyone->references[i] &= 15;
    return CAIRS_OK;
}

static bool is_given(const settings *chosen, span name)
{
    char text[SECTION_NAME_SIZE];
    snprintf(text, sizeof text, "%.*s", SPAN_PRINT(name));
    return setting_count(chosen, text);
}

/* The name of the first of a piece's rules that differs from `other`, or an empty span. With
 * `chosen`, only the options that it was given count. */
static span differing_rule(const piece *one, const buffer *other, const settings *chosen)
{
    span own = archive_section(one->held, "rules");
    for (span theirs = {other->bytes, other->size}; own.size && theirs.size;) {
        span value = span_cut(&own, '\n');
        bool same = span_equal_caseless(value, span_cut(&theirs, '\n'));
        span name = span_cut(&value, ' ');
        if (!same && (!chosen || is_given(chosen, name)))
            return name;
    }
    return span_of("");
}

static int check_fellowship(const merger *work, const piece *one, cairs_error *error)
{
    const uint64_t *first = work->first_figures;
    if (one->figures[PIECE_COUNT] != first[PIECE_COUNT] ||
        one->figures[BATCH_COUNT] != first[BATCH_COUNT])
        return FAIL(error, CAIRS_ERROR_DATA,
                    "%s is from another run than %s: their numbers of pieces or batches differ",
                    one->name, work->first_name.bytes);
    span name = differing_rule(one, &work->first_rules, NULL);
    if (name.size)
        return FAIL(error, CAIRS_ERROR_DATA, "%s and %s were made with different values of %.*s",
                    one->name, work->first_name.bytes, SPAN_PRINT(name));
    return CAIRS_OK;
}

/* No option may be lost between a piece and the merge, in either direction. */
static int check_options(const merger *work, const piece *one, cairs_error *error)
{
    const settings *chosen = work->asked->chosen;
    span name = differing_rule(one, &work->own_rules, chosen);
    if (name.size)
        return FAIL(error, CAIRS_ERROR_DATA,
                    "%s was made with another value of %.*s, which a merge cannot change",
                    one->name, SPAN_PRINT(name));
    for (span rest = archive_section(one->held, "postponed"); rest.size;) {
        name = span_cut(&rest, '\n');
        if (!is_given(chosen, name))
            return FAIL(error, CAIRS_ERROR_DATA,
                        "%s was given the option %.*s, which the merge applies: give it here too",
                        one->name, SPAN_PRINT(name));
    }
    return CAIRS_OK;
}

static span key_of(char text[SECTION_NAME_SIZE], uint64_t batch, uint64_t index)
{
    snprintf(text, SECTION_NAME_SIZE, "%u %u", (unsigned)batch, (unsigned)index);
    return span_of(text);
}

static int claim_number(merger *work, const piece *one, cairs_error *error)
{
    char key[SECTION_NAME_SIZE];
    size_t count = work->seen.count;
    size_t number =
        names_add(&work->seen, key_of(key, one->figures[BATCH_INDEX], one->figures[PIECE_INDEX]));
    if (number < count)
        return FAIL(error, CAIRS_ERROR_DATA, "%s repeats %s: both are piece %u/%u", one->name,
                    work->sources[number].name, (unsigned)one->figures[PIECE_INDEX],
                    (unsigned)one->figures[PIECE_COUNT]);
    return number != NOT_FOUND && (work->sources[count].name = strdup(one->name))
               ? CAIRS_OK
               : FAIL_MEMORY(error);
}

/* As in a single run, the first file gives the families and sexes, whatever the pieces' order. */
static int restore_details(part *files, const piece *one, cairs_error *error)
{
    span families = archive_section(one->held, "families");
    span sexes = archive_section(one->held, "sexes");
    size_t people = files->people.count;
    size_t family_count = 0;
    for (size_t i = 0; i < families.size; i++)
        family_count += families.bytes[i] == '\0';
    if ((sexes.size && sexes.size != people) ||
        (families.size && (family_count != people || families.bytes[families.size - 1])))
        return damaged(one, error);
    buffer_append(&files->families, families.bytes, families.size);
    if (files->families.failed ||
        (sexes.size && !(files->sexes = array_copy(sexes.bytes, people, 1))))
        return FAIL_MEMORY(error);
    return CAIRS_OK;
}

static int restore_people(part *files, const merger *work, const piece *one, cairs_error *error)
{
    TRY(names_restore(&files->people, archive_section(one->held, "people"), error));
    if (files->people.count == 0 || files->people.count > MOST_PEOPLE)
        return damaged(one, error);
    TRY(tally_new(&files->counted, work->set, &files->people, error));
    files->counted->references = work->everyone->references;
    return CAIRS_OK;
}

static int find_batch(part **out, merger *work, const piece *one, cairs_error *error)
{
    part **files = &work->batches[one->figures[BATCH_INDEX] - 1];
    if (!*files) {
        *out = *files = array_new(1, sizeof **files);
        return *files ? restore_people(*files, work, one, error) : FAIL_MEMORY(error);
    }
    *out = *files;
    span people = archive_section(one->held, "people");
    const buffer *known = &(*files)->people.text;
    if (people.size != known->size || memcmp(people.bytes, known->bytes, known->size) != 0)
        return FAIL(
            error, CAIRS_ERROR_DATA,
            "%s is from another cohort: its people, or their order, differ from those of %s",
            one->name, (*files)->counted->origin.bytes);
    return CAIRS_OK;
}

static bool takes_share(const piece *one)
{
    for (span rest = archive_section(one->held, "rules"); rest.size;)
        if (span_is(span_cut(&rest, '\n'), "piece-share 1"))
            return true;
    return false;
}

static int restore_evidence(tally *counted, const piece *one, cairs_error *error)
{
    const uint64_t *figures = one->figures;
    char name[SECTION_NAME_SIZE];
    for (size_t list = 0; list < SITE_BUILDS; list++) {
        size_t count = counted->set->lists[list].count ? counted->set->site_count : 0;
        span states = archive_section(one->held, section_name(name, "states", list));
        span qualities = archive_section(one->held, section_name(name, "qualities", list));
        if (states.size != count || qualities.size != count * sizeof(uint16_t))
            return damaged(one, error);
        for (size_t i = 0; i < count; i++) {
            if ((states.bytes[i] & STATE_OUTCOME) >= OUTCOMES)
                return damaged(one, error);
            atomic_init(&counted->states[list][i], (uint8_t)states.bytes[i]);
        }
        if (count)
            memcpy(counted->qualities[list], qualities.bytes, qualities.size);
    }
    scan_facts facts = {figures[RECORDS],
                        (uint32_t)figures[CHROMOSOMES],
                        figures[BLOCKS],
                        {figures[SAMPLED_RARE], figures[SAMPLED_REFERENCE]},
                        {figures[DECODED_RARE], figures[DECODED_REFERENCE]},
                        figures[FROM_DOSAGES],
                        figures[FROM_PROBABILITIES],
                        figures[FROM_HARD_CALLS],
                        figures[HALF_CALLS],
                        figures[LOW_QUALITY_CALLS]};
    return tally_add_origin(counted, one->name, (genome_build)figures[GENOME_BUILD], &facts, error);
}

/* The piece says how it pads its rows, so that the kernels may change. */
static int restore_sums(tally *counted, const piece *one, cairs_error *error)
{
    char name[SECTION_NAME_SIZE];
    size_t people = counted->people->count;
    for (size_t i = 0; i < (size_t)BUCKETS * SUM_KINDS; i++) {
        sum_kind kind = i % SUM_KINDS;
        span stored = archive_section(one->held, section_name(name, "sums", i));
        if (!stored.size)
            continue;
        bool by_score = sums_are_by_score(kind);
        size_t rows = by_score ? tally_sum_count(counted, kind) / counted->stride : 1;
        size_t used = by_score ? people : tally_sum_count(counted, kind);
        size_t stride = by_score ? one->figures[STRIDE] : used;
        if (stride < used || stored.size != rows * stride * sizeof(int64_t))
            return damaged(one, error);
        int64_t *sums = bucket_sums(&counted->buckets[i / SUM_KINDS], counted, kind);
        if (!sums)
            return FAIL_MEMORY(error);
        for (size_t row = 0; row < rows; row++)
            memcpy(sums + row * counted->stride, stored.bytes + row * stride * sizeof *sums,
                   used * sizeof *sums);
    }
    return CAIRS_OK;
}

static void add_warnings(tally *counted, const piece *one)
{
    uint64_t warnings[WARNINGS];
    span stored = archive_section(one->held, "warnings");
    if (stored.size != sizeof warnings)
        return;
    memcpy(warnings, stored.bytes, sizeof warnings);
    counted->facts.without_calls += warnings[WITHOUT_CALLS];
    counted->sex_conflicts += warnings[SEX_CONFLICTS];
}

static int absorb(tally *counted, const piece *one, cairs_error *error)
{
    tally *more;
    TRY(tally_new(&more, counted->set, counted->people, error));
    int status = restore_evidence(more, one, error);
    if (status == CAIRS_OK)
        status = restore_sums(more, one, error);
    if (status == CAIRS_OK)
        status = tally_add_evidence(counted, more, error);
    for (size_t i = 0; status == CAIRS_OK && i < BUCKETS; i++)
        bucket_absorb(&counted->buckets[i], &more->buckets[i], counted);
    tally_free(more);
    return status;
}

static int merge_piece(merger *work, piece *one, cairs_error *error)
{
    span figures = archive_section(one->held, "figures");
    if (figures.size != sizeof one->figures)
        return damaged(one, error);
    memcpy(one->figures, figures.bytes, figures.size);
    if (!figures_are_sound(one->figures))
        return damaged(one, error);
    if (one->figures[SCORES_CHECKSUM] != work->checksum)
        return FAIL(error, CAIRS_ERROR_DATA,
                    "%s was made from another model, from other weights or frequencies, or by "
                    "another of score, ancestry and risk",
                    one->name);
    if (!work->batches)
        TRY(adopt_first(work, one, error));
    TRY(check_fellowship(work, one, error));
    TRY(check_options(work, one, error));
    part *files;
    TRY(find_batch(&files, work, one, error));
    TRY(claim_number(work, one, error));
    if (one->figures[PIECE_INDEX] == 1)
        TRY(restore_details(files, one, error));
    if (takes_share(one) && files->counted->origin.size &&
        one->figures[CHROMOSOMES] != files->counted->facts.chromosomes)
        return FAIL(error, CAIRS_ERROR_DATA,
                    "%s read other chromosomes than %s: with piece-share, every piece must be "
                    "given all of the files",
                    one->name, files->counted->origin.bytes);
    add_warnings(files->counted, one);
    return absorb(files->counted, one, error);
}

/* Takes `input`. */
static int merge_source(merger *work, source *input, const job *threads, cairs_error *error)
{
    archive *held = NULL;
    int status =
        is_piece(input)
            ? archive_load(&held, input, PIECE_KIND, PIECE_VERSION, threads, error)
            : FAIL(error, CAIRS_ERROR_DATA, "%s is not a piece, and cannot be merged with one",
                   input ? input->name : "an array of dosages");
    if (status == CAIRS_OK)
        status = merge_piece(work, &(piece){input->name, held}, error);
    archive_free(held);
    source_close(input);
    return status;
}

static int check_complete(const merger *work, cairs_error *error)
{
    uint64_t pieces = work->first_figures[PIECE_COUNT];
    uint64_t batches = work->first_figures[BATCH_COUNT];
    char key[SECTION_NAME_SIZE];
    for (uint64_t i = 0; i < pieces * batches; i++) {
        if (names_find(&work->seen, key_of(key, i / pieces + 1, i % pieces + 1)) != NOT_FOUND)
            continue;
        snprintf(key, sizeof key, " of batch %u/%u", (unsigned)(i / pieces + 1), (unsigned)batches);
        return FAIL(error, CAIRS_ERROR_DATA, "piece %u/%u%s is missing (%zu of %llu were given)",
                    (unsigned)(i % pieces + 1), (unsigned)pieces, batches > 1 ? key : "",
                    work->seen.count, (unsigned long long)(pieces * batches));
    }
    return CAIRS_OK;
}

static int adopt_rules(rules *asked, const merger *work, cairs_error *error)
{
    const uint64_t *figures = work->first_figures;
    if (asked->piece_path || asked->explained || asked->keep.given || asked->remove.given)
        return FAIL(
            error, CAIRS_ERROR_ARGUMENT,
            "a merge cannot take save-piece, explain, keep or remove: those need genotypes");
    asked->absent_is_reference = figures[ABSENT_IS_REFERENCE];
    asked->male_x_once = figures[MALE_X_ONCE];
    return CAIRS_OK;
}

static int merge_all(merger *work, rules *asked, const cairs_genotypes *pieces, source **input,
                     cairs_error *error)
{
    const job *threads = &asked->chosen->work;
    size_t count = genotypes_count(pieces);
    if (!(work->sources = array_new(count, sizeof *work->sources)))
        return FAIL_MEMORY(error);
    TRY(piece_checksum_scores(&work->checksum, work->set, error));
    for (size_t i = 0; i < count; i++) {
        if (i)
            TRY(genotypes_open_source(input, pieces, i, error));
        source *taken = *input;
        *input = NULL;
        TRY(merge_source(work, taken, threads, error));
        TRY(job_report(threads, "merging", (double)(i + 1) / (double)count, error));
    }
    TRY(check_complete(work, error));
    TRY(adopt_rules(asked, work, error));
    for (size_t i = 0; i < work->first_figures[BATCH_COUNT]; i++) {
        TRY(tally_set_build(work->batches[i]->counted, "the build option", asked->build, error));
        part *files = work->batches[i];
        work->batches[i] = NULL;
        TRY(cohort_take_part(work->everyone, files, error));
    }
    return CAIRS_OK;
}

int pieces_merge(cohort *everyone, rules *asked, const scoreset *set, const cairs_genotypes *pieces,
                 source *first, cairs_error *error)
{
    merger work = {everyone, set, asked};
    int status = merge_all(&work, asked, pieces, &first, error);
    source_close(first);
    for (size_t i = 0; work.batches && i < work.first_figures[BATCH_COUNT]; i++)
        part_free(work.batches[i]);
    for (size_t i = 0; work.sources && i < work.seen.count; i++)
        free(work.sources[i].name);
    free((void *)work.batches);
    free(work.sources);
    names_release(&work.seen);
    buffer_release(&work.first_name);
    buffer_release(&work.first_rules);
    buffer_release(&work.own_rules);
    return status;
}
