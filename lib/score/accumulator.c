#include "score/accumulator.h"

#include "score/batch.h"

#include <math.h>
#include <stdlib.h>

struct accumulator {
    tally *counted;
    const scoreset *set;
    size_t people;
    const kernels *run;
    bool fills_with_mean;
    bucket buckets[BUCKETS];
    batch *batches[BUCKETS][2]; /* of hard calls, and of dosages */
    row_facts row;
    int64_t *amounts; /* what one missing call adds, laid out as a person's gaps */
    uint32_t *spare;  /* a row of dosages */
    void *spare_memory;
};

void *aligned_new(void **memory, size_t size)
{
    char *start = *memory = array_new(size + 64, 1);
    return start ? start + (64 - (uintptr_t)start % 64) : NULL;
}

int accumulator_new(accumulator **out, tally *counted, cpu_kind cpu, bool fills_with_mean,
                    cairs_error *error)
{
    accumulator *adder = *out = array_new(1, sizeof *adder);
    if (!adder)
        return FAIL_MEMORY(error);
    *adder = (accumulator){counted, counted->set, counted->people->count, kernels_for(cpu),
                           .fills_with_mean = fills_with_mean};
    size_t padded = padded_people(adder->people);
    adder->row.missing = array_new(padded, sizeof *adder->row.missing);
    adder->amounts = array_new(adder->set->gap_count, sizeof *adder->amounts);
    adder->spare = aligned_new(&adder->spare_memory, padded * sizeof *adder->spare);
    if (adder->row.missing && adder->amounts && adder->spare)
        return CAIRS_OK;
    accumulator_free(adder);
    *out = NULL;
    return FAIL_MEMORY(error);
}

void accumulator_free(accumulator *adder)
{
    if (!adder)
        return;
    for (size_t i = 0; i < BUCKETS; i++) {
        bucket_release(&adder->buckets[i]);
        batch_free(adder->batches[i][0]);
        batch_free(adder->batches[i][1]);
    }
    free(adder->row.missing);
    free(adder->amounts);
    free(adder->spare_memory);
    free(adder);
}

/* ---- A few people ---- */

static bool add_directly(accumulator *adder, bucket *held, size_t index, const calls *copies)
{
    const scoreset *set = adder->set;
    int64_t *whole = bucket_sums(held, adder->counted, SUM_WHOLE);
    int64_t *fraction = bucket_sums(held, adder->counted, SUM_FRACTION);
    if (!whole || !fraction)
        return false;
    adder->row.missing_count = 0;
    for (size_t person = 0; person < adder->people; person++) {
        uint32_t dosage = calls_dosage(copies, person);
        if (dosage == DOSAGE_MISSING) {
            adder->row.missing[adder->row.missing_count++] = (uint32_t)person;
            continue;
        }
        const int64_t features[] = {dosage, calls_two_copies(copies, dosage, person)};
        for (size_t at = set->first_terms[index]; at < set->first_terms[index + 1]; at++) {
            size_t score = set->keys[at] >> 2;
            if ((set->keys[at] & 3) == FEATURE_CALLED)
                continue;
            int64_t product =
                nearest(set->weights[at] * set->facts[score].scale) * features[set->keys[at] & 3];
            whole[score * adder->people + person] += product >> DOSAGE_BITS;
            fraction[score * adder->people + person] += product & (DOSAGE_ONE - 1);
        }
    }
    return true;
}

/* ---- Cohorts ---- */

static batch *batch_for(accumulator *adder, size_t bucket_index, bool holds_dosages)
{
    batch **waiting = &adder->batches[bucket_index][holds_dosages];
    if (!*waiting)
        *waiting = batch_new(holds_dosages, adder->set->score_names.count, adder->counted->stride);
    return *waiting;
}

uint32_t *accumulator_space(accumulator *adder, size_t bucket_index)
{
    batch *waiting = adder->batches[bucket_index][true];
    return waiting ? batch_next_row(waiting) : adder->spare;
}

static bool flush(accumulator *adder, bucket *held, batch *waiting)
{
    int64_t *whole = bucket_sums(held, adder->counted, SUM_WHOLE);
    int64_t *fraction =
        waiting->holds_dosages ? bucket_sums(held, adder->counted, SUM_FRACTION) : whole;
    if (whole && fraction)
        batch_flush(waiting, adder->run, whole, fraction);
    return whole && fraction;
}

/* Gives the batch's next row the site's terms of one feature. Returns the features that it has. */
static unsigned add_terms(const scoreset *set, batch *waiting, size_t index, feature of)
{
    unsigned features = 0;
    for (size_t at = set->first_terms[index]; at < set->first_terms[index + 1]; at++) {
        size_t score = set->keys[at] >> 2;
        features |= 1U << (set->keys[at] & 3);
        if ((set->keys[at] & 3) == of)
            batch_add_term(waiting, score, nearest(set->weights[at] * set->facts[score].scale));
    }
    return features;
}

/* `dosages` is the row of copies, in which missing calls are 0 by now. */
static void take_two_copies(accumulator *adder, void *row, const calls *copies,
                            const uint32_t *dosages)
{
    if (copies->codes) {
        uint8_t meaning[4];
        for (size_t code = 0; code < 4; code++)
            meaning[code] = copies->meaning[code] == 2;
        adder->run->take_codes(row, copies->codes, meaning, adder->people,
                               &(row_facts){adder->spare});
        return;
    }
    uint32_t *doubled = row;
    for (size_t person = 0; person < adder->people; person++)
        doubled[person] = calls_two_copies(copies, dosages[person], person);
    for (size_t i = 0; i < adder->row.missing_count; i++)
        doubled[adder->row.missing[i]] = 0;
    memset(doubled + adder->people, 0, (adder->counted->stride - adder->people) * sizeof *doubled);
}

static bool add_in_batch(accumulator *adder, size_t bucket_index, size_t index, const calls *copies)
{
    bucket *held = &adder->buckets[bucket_index];
    batch *waiting = batch_for(adder, bucket_index, !copies->codes);
    if (!waiting)
        return false;
    void *row = batch_next_row(waiting);
    if (copies->codes) {
        adder->run->take_codes(row, copies->codes, copies->meaning, adder->people, &adder->row);
    } else {
        if (row != copies->dosages)
            memcpy(row, copies->dosages, adder->people * sizeof *copies->dosages);
        adder->run->take_dosages(row, adder->people, &adder->row);
    }
    unsigned features = add_terms(adder->set, waiting, index, FEATURE_COPIES);
    if (++waiting->count == waiting->capacity && !flush(adder, held, waiting))
        return false;
    if (!(features & 1U << FEATURE_TWO_COPIES))
        return true;
    take_two_copies(adder, batch_next_row(waiting), copies, row);
    add_terms(adder->set, waiting, index, FEATURE_TWO_COPIES);
    return ++waiting->count < waiting->capacity || flush(adder, held, waiting);
}

/* ---- Missing calls ---- */

static bool add_doubt(accumulator *adder, bucket *held, const effect *of)
{
    int64_t *doubts = bucket_sums(held, adder->counted, SUM_DOUBTS);
    int64_t one = of->weights[FEATURE_COPIES];
    int64_t two = 2 * one + of->weights[FEATURE_TWO_COPIES];
    int64_t most = one > two ? one : two;
    int64_t least = one < two ? one : two;
    const int64_t moves[] = {most > 0 ? most : 0, least < 0 ? -least : 0};
    if (doubts)
        adder->run->add_gaps(doubts + 2 * of->score, 2 * adder->set->score_names.count, &adder->row,
                             moves, 2);
    return doubts;
}

static bool add_gaps(accumulator *adder, bucket *held, size_t index, double *mean_used)
{
    const scoreset *set = adder->set;
    int64_t *gaps = bucket_sums(held, adder->counted, SUM_GAPS);
    size_t called = adder->people - adder->row.missing_count;
    bool known = site_has_frequencies(set, index);
    bool by_mean = !known && adder->fills_with_mean && called >= FEWEST_FOR_MEAN;
    double mean = by_mean ? (double)adder->row.total / (2.0 * DOSAGE_ONE * (double)called) : 0;
    if (!gaps)
        return false;

    /* Scores that are neighbours are added together. */
    size_t first = 0;
    size_t next = 0;
    for (size_t at = set->first_terms[index], end = set->first_terms[index + 1]; at < end;) {
        effect found = effect_next(set, &at, end);
        if (set->facts[found.score].first_gap != next) {
            if (next > first)
                adder->run->add_gaps(gaps + first, set->gap_count, &adder->row,
                                     adder->amounts + first, next - first);
            first = next = set->facts[found.score].first_gap;
        }
        if (!score_is_filled(set, found.score)) {
            adder->amounts[next++] = found.weights[FEATURE_CALLED];
            continue;
        }
        for (size_t group = 0; group < set->groups; group++)
            adder->amounts[next++] =
                effect_fill(&found, known ? set->frequencies[index * set->groups + group] : mean);
        adder->amounts[next++] = effect_share(set, index, &found);
        *mean_used = by_mean ? mean : NAN;
        if (!known && !by_mean && !add_doubt(adder, held, &found))
            return false;
    }
    adder->run->add_gaps(gaps + first, set->gap_count, &adder->row, adder->amounts + first,
                         next - first);
    return true;
}

int accumulator_add(accumulator *adder, size_t bucket_index, size_t site_index, const calls *copies,
                    double *mean_used, cairs_error *error)
{
    bucket *held = &adder->buckets[bucket_index];
    *mean_used = NAN;
    bool fine = adder->people <= DIRECT_PEOPLE
                    ? add_directly(adder, held, site_index, copies)
                    : add_in_batch(adder, bucket_index, site_index, copies);
    if (fine && adder->row.missing_count)
        fine = add_gaps(adder, held, site_index, mean_used);
    return fine ? CAIRS_OK : FAIL_MEMORY(error);
}

int accumulator_flush(accumulator *adder, cairs_error *error)
{
    for (size_t i = 0; i < BUCKETS; i++)
        for (size_t kind = 0; kind < 2; kind++) {
            batch *waiting = adder->batches[i][kind];
            if (waiting && waiting->count && !flush(adder, &adder->buckets[i], waiting))
                return FAIL_MEMORY(error);
        }
    return CAIRS_OK;
}

void accumulator_drain(accumulator *adder)
{
    for (size_t i = 0; i < BUCKETS; i++)
        bucket_absorb(&adder->counted->buckets[i], &adder->buckets[i], adder->counted);
}
