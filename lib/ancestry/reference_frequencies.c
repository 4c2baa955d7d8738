/* Each group's frequencies at the sites of some scores, from a table or the reference genotypes. */
#include "ancestry/reference_layout.h"

#include "base/number.h"
#include "score/layout.h"
#include "score/match.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

enum { HEAVIEST = 3 };

/* What the reference shows at one site. */
typedef struct sighting {
    double frequencies[ANCESTRY_GROUPS];
    uint32_t position;
    uint8_t chromosome;
    uint8_t matches; /* more than one cannot be told apart */
    bool ambiguous, flipped;
    char reference; /* the genome's base, or NUL */
} sighting;

/* One score's variance: in all, at sites in the reference, and at the sites that are left out. */
typedef struct ledger {
    double total, held, lost;
    size_t lost_sites;
    double heaviest[HEAVIEST];
    size_t heaviest_sites[HEAVIEST];
} ledger;

typedef struct survey {
    reference_set *reference;
    const scoreset *scores;
    size_t list; /* the one of the scores' lists that is in `build` */
    genome_build build;
    scoreset *listed;    /* the table, or NULL */
    sighting *sightings; /* or NULL */
    pthread_mutex_t lock;
    bool trusts_strand;
    ledger *ledgers;
    site_values *values;
} survey;

static bool count_alleles(sighting *seen, const reference_set *reference, const calls *decoded,
                          const reference_view *view)
{
    uint64_t copies[ANCESTRY_GROUPS] = {0};
    size_t called[ANCESTRY_GROUPS] = {0};
    for (size_t person = 0; person < reference->people.count; person++) {
        uint32_t dosage = calls_dosage(decoded, view->columns[person]);
        if (dosage != DOSAGE_MISSING) {
            copies[reference->groups[person]] += dosage;
            called[reference->groups[person]]++;
        }
    }
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++) {
        if (called[group] < FEWEST_PEOPLE / 2)
            return false;
        double frequency = (double)copies[group] / (2.0 * DOSAGE_ONE * (double)called[group]);
        seen->frequencies[group] = round(frequency * 1e6) / 1e6;
    }
    return true;
}

static int sight_site(survey *self, const reference_view *view, const locus *found, size_t item,
                      cairs_error *error)
{
    const scoreset *scores = self->scores;
    size_t index = listed_site(scores, self->list, item);
    uint64_t place = scores->lists[self->list].items[item];
    bool by_rsid = place_chromosome(place) == CHROMOSOME_RSID;
    alleles sought = site_alleles(scores, index);
    match matched;
    match_site(&matched, found, &sought, by_rsid ? 0 : place_position(place),
               sought.references[self->list], false);
    if (!outcome_is_counted(matched.found) || !matched.count ||
        (by_rsid && sought.form != SHAPE_SNP))
        return CAIRS_OK;
    const variant *record = matched.ingredients[0].record;
    calls decoded = {.dosages = view->dosages};
    TRY(match_decode(&matched, found, view->file_people, &decoded, view->scratch, error));
    sighting seen = {.position = record->position,
                     .chromosome = record->chromosome,
                     .ambiguous = matched.ambiguous,
                     .flipped = matched.found == OUTCOME_FLIPPED ||
                                matched.found == OUTCOME_IMPLIED_FLIPPED};
    if (sought.form == SHAPE_SNP && !seen.flipped && record->flags & VARIANT_HAS_REFERENCE &&
        single_base(record->alleles[0]))
        seen.reference = to_upper(record->alleles[0].bytes[0]);
    if (!count_alleles(&seen, self->reference, &decoded, view))
        return CAIRS_OK;
    pthread_mutex_lock(&self->lock);
    seen.matches = self->sightings[index].matches ? 2 : 1;
    self->sightings[index] = seen;
    pthread_mutex_unlock(&self->lock);
    return CAIRS_OK;
}

static int sight_between(survey *self, const reference_view *view, const locus *found,
                         uint64_t first, uint64_t last, cairs_error *error)
{
    places list = self->scores->lists[self->list];
    size_t cursor = 0;
    for (size_t i = places_seek(list, &cursor, first); i < list.count && list.items[i] <= last; i++)
        TRY(sight_site(self, view, found, i, error));
    return CAIRS_OK;
}

static int sight_locus(void *context, const reference_view *view, const locus *found,
                       cairs_error *error)
{
    const variant *records = found->records;
    uint32_t last = 0;
    for (size_t i = 0; i < found->count; i++) {
        uint64_t rsid = place_of(CHROMOSOME_RSID, records[i].rsid);
        if (records[i].rsid && (i == 0 || records[i].rsid != records[i - 1].rsid))
            TRY(sight_between(context, view, found, rsid, rsid, error));
        last = records[i].last > last ? records[i].last : last;
    }
    return sight_between(context, view, found, place_of(records->chromosome, records->position),
                         place_of(records->chromosome, last), error);
}

/* A/T and C/G sites are taken as written only if hardly any other site had to be flipped. */
static int sight_sites(survey *self, cairs_error *error)
{
    size_t count = scoreset_site_count(self->scores);
    places list = self->scores->lists[self->list];
    wanted asked = {.by_rsid = list.count &&
                               place_chromosome(list.items[list.count - 1]) == CHROMOSOME_RSID,
                    .lists = {list}};
    if (!(self->sightings = array_new(count, sizeof *self->sightings)))
        return FAIL_MEMORY(error);
    TRY(reference_scan(self->reference, &asked, sight_locus, self, error));
    size_t plain = 0;
    size_t flipped = 0;
    for (size_t index = 0; index < count; index++) {
        const sighting *seen = &self->sightings[index];
        plain += seen->matches == 1 && !seen->ambiguous;
        flipped += seen->matches == 1 && seen->flipped;
    }
    self->trusts_strand = 100 * flipped <= plain;
    return CAIRS_OK;
}

static bool has_frequencies(const site *written)
{
    bool known = true;
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
        known &= !isnan(written->frequencies[group]);
    return known;
}

/* Gives a site the frequencies, positions and REF that are known of it, and says whether the
 * reference holds it. A table's frequencies come first, since the caller chose them. */
static bool complete_site(site *written, const survey *self, size_t index)
{
    size_t slot = build_slot(self->build);
    const sighting *seen = self->sightings ? &self->sightings[index] : NULL;
    site held = scoreset_site(self->scores, index);
    *written = model_site(self->scores, index, BOTH_SLOTS);
    written->positions[slot] = held.positions[self->list];
    written->references[slot] = held.references[self->list];
    bool found = seen && seen->matches == 1 && (self->trusts_strand || !seen->ambiguous);
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
        written->frequencies[group] = found && !held.excluded ? seen->frequencies[group] : NAN;
    if (found && !written->positions[slot]) {
        written->chromosome = seen->chromosome;
        written->positions[slot] = seen->position;
    }
    if (found && seen->reference)
        written->references[slot] = (span){&seen->reference, 1};
    site listed;
    if (held.excluded || !self->listed || !listed_site_find(&listed, self->listed, slot, written))
        return found;
    if (has_frequencies(&listed))
        memcpy(written->frequencies, listed.frequencies, sizeof listed.frequencies);
    for (size_t each = 0; each < SITE_BUILDS; each++) {
        if (!written->positions[each])
            written->positions[each] = listed.positions[each];
        if (!written->references[each].size)
            written->references[each] = listed.references[each];
    }
    return found;
}

static void record_loss(ledger *own, size_t index, double variance)
{
    own->lost += variance;
    own->lost_sites++;
    for (size_t i = 0; i < HEAVIEST; i++)
        if (variance > own->heaviest[i]) {
            memmove(own->heaviest + i + 1, own->heaviest + i, (HEAVIEST - 1 - i) * sizeof variance);
            memmove(own->heaviest_sites + i + 1, own->heaviest_sites + i,
                    (HEAVIEST - 1 - i) * sizeof index);
            own->heaviest[i] = variance;
            own->heaviest_sites[i] = index;
            return;
        }
}

/* A site that is left out is weighed at the scoring file's frequency, or else a typical one. */
static void account_for_site(survey *self, size_t index, const site *written, bool found)
{
    bool kept = has_frequencies(written);
    double frequency = kept ? 0 : scoreset_site(self->scores, index).frequencies[0];
    for (size_t group = 0; kept && group < ANCESTRY_GROUPS; group++)
        frequency += written->frequencies[group] / ANCESTRY_GROUPS;
    size_t count = site_values_read(self->values, self->scores, index);
    for (const site_values *own = self->values; own < self->values + count; own++) {
        double variance = site_covariance(own, own, isnan(frequency) ? 0.2 : frequency);
        self->ledgers[own->score].total += variance;
        self->ledgers[own->score].held += found ? variance : 0;
        if (!kept)
            record_loss(&self->ledgers[own->score], index, variance);
    }
}

static void describe_loss(buffer *text, const survey *self, const ledger *own)
{
    buffer_printf(text, "%zu of its sites, with %s%% of its variance, have no frequencies by group",
                  own->lost_sites, NUMBER_TEXT(100 * own->lost / own->total, 3));
    for (size_t i = 0; i < HEAVIEST && own->heaviest[i] > 0; i++) {
        site lost = scoreset_site(self->scores, own->heaviest_sites[i]);
        buffer_append_text(text, i ? ", " : " (the heaviest: ");
        if (lost.rsid)
            buffer_printf(text, "rs%u", (unsigned)lost.rsid);
        else if (lost.positions[self->list])
            buffer_printf(text, "%s:%u", chromosome_name(lost.chromosome),
                          (unsigned)lost.positions[self->list]);
        else
            buffer_append_text(text, "a row with no position");
    }
    buffer_append_text(text, own->heaviest[0] > 0 ? ")" : "");
}

static int report_score(survey *self, size_t score, cairs_error *error)
{
    const ledger *own = &self->ledgers[score];
    const char *name = scoreset_score_name(self->scores, score);
    buffer *notes = self->reference->notes;
    if (!(own->total > 0))
        return FAIL(error, CAIRS_ERROR_DATA,
                    "the score %s is constant: its weights are 0, or its sites do not vary", name);
    self->reference->holds_scores |= own->held >= own->total / 2;
    if (!own->lost_sites)
        return CAIRS_OK;
    buffer_printf(notes, "%s: ", name);
    size_t start = notes->size;
    describe_loss(notes, self, own);
    if (notes->failed)
        return FAIL_MEMORY(error);
    double least = setting_number(self->reference->chosen, "min-site-share");
    if (own->lost >= own->total || 1 - own->lost / own->total < least)
        return FAIL(
            error, CAIRS_ERROR_DATA,
            "%s cannot be centred on ancestry: %s. Give reference genotypes in %s that hold "
            "them, or a table of them as group-frequencies",
            name, notes->bytes + start, build_name(self->build));
    buffer_append_text(notes, " and are left out of the model.\n");
    return CAIRS_OK;
}

static int fill_completed(scoreset_builder *builder, survey *self, cairs_error *error)
{
    size_t count = scoreset_score_count(self->scores);
    TRY(model_set_add_names(builder, self->scores, count, error));
    for (size_t index = 0; index < scoreset_site_count(self->scores); index++) {
        site written;
        bool found = complete_site(&written, self, index);
        account_for_site(self, index, &written, found);
        if (has_frequencies(&written))
            TRY(model_set_add_copy(builder, &written, self->scores, index, count, error));
    }
    for (size_t score = 0; score < count; score++)
        TRY(report_score(self, score, error));
    return CAIRS_OK;
}

/* Scores that name no build are taken to be in the reference's. */
static int choose_list(survey *self, cairs_error *error)
{
    genome_build reference_build = self->reference->build;
    self->list = reference_build && scoreset_build(self->scores, 1) == reference_build;
    self->build = scoreset_build(self->scores, self->list);
    if (self->build == BUILD_UNKNOWN)
        self->build = reference_build;
    if (self->build != BUILD_GRCH37 && self->build != BUILD_GRCH38)
        return FAIL(error, CAIRS_ERROR_DATA,
                    "a model needs positions in GRCh37 or GRCh38; use the harmonised scoring file");
    if (reference_build && reference_build != self->build &&
        !setting_count(self->reference->chosen, "group-frequencies"))
        return FAIL(error, CAIRS_ERROR_DATA,
                    "the scores are in %s and the reference is in %s; use the scoring file that is "
                    "harmonised to %s",
                    build_name(self->build), build_name(reference_build),
                    build_name(reference_build));
    return CAIRS_OK;
}

int reference_frequencies(scoreset **out, reference_set *reference, const scoreset *scores,
                          cairs_error *error)
{
    size_t count = scoreset_score_count(scores);
    scoreset_builder *builder = NULL;
    survey self = {reference, scores, .lock = PTHREAD_MUTEX_INITIALIZER,
                   .ledgers = array_new(count, sizeof *self.ledgers),
                   .values = array_new(count, sizeof *self.values)};
    int status = self.ledgers && self.values ? choose_list(&self, error) : FAIL_MEMORY(error);
    if (status == CAIRS_OK)
        status = reference_table_sites(&self.listed, reference, "group-frequencies", self.build,
                                       true, error);
    if (status == CAIRS_OK && reference->build == self.build)
        status = sight_sites(&self, error);
    unsigned slots = 1U << build_slot(self.build) | scoreset_slots(scores) |
                     (self.listed ? scoreset_slots(self.listed) : 0);
    if (status == CAIRS_OK)
        status = model_set_begin(&builder, slots, error);
    if (status == CAIRS_OK)
        status = fill_completed(builder, &self, error);
    status = model_set_finish(out, builder, status, &reference->chosen->work, error);
    scoreset_free(self.listed);
    free(self.sightings);
    free(self.ledgers);
    free(self.values);
    pthread_mutex_destroy(&self.lock);
    return status;
}
