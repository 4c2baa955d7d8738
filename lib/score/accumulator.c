#include "score/accumulator.h"

#include "score/batch.h"
#include "score/gaps.h"

#include <math.h>
#include <stdlib.h>

struct accumulator {
    tally *counted;
    const scoreset *set;
    size_t people;
    const kernels *run;
    ledger book;
    gap_adder *gaps;
    batch *batches[BUCKETS][ROW_KINDS];
    row_facts row;
    uint32_t *spare; /* a row of dosages */
    void *spare_memory;
};

int accumulator_new(accumulator **out, tally *counted, sum_locks *locks, cpu_kind cpu,
                    bool fills_with_mean, cairs_error *error)
{
    accumulator *adder = *out = array_new(1, sizeof *adder);
    if (!adder)
        return FAIL_MEMORY(error);
    *adder = (accumulator){counted, counted->set, counted->people->count, kernels_for(cpu),
                           .book = {counted, locks}};
    size_t padded = padded_people(adder->people);
    adder->row.missing = array_new(padded + MISSING_SLACK, sizeof *adder->row.missing);
    adder->gaps = gaps_new(&adder->book, adder->run, fills_with_mean);
    adder->spare =
        array_new_aligned(&adder->spare_memory, (padded + MISSING_SLACK) * sizeof *adder->spare);
    if (adder->row.missing && adder->gaps && adder->spare)
        return CAIRS_OK;
    accumulator_free(adder);
    *out = NULL;
    return FAIL_MEMORY(error);
}

void accumulator_free(accumulator *adder)
{
    if (!adder)
        return;
    for (size_t i = 0; i < BUCKETS; i++)
        for (row_kind kind = 0; kind < ROW_KINDS; kind++)
            batch_free(adder->batches[i][kind]);
    free(adder->row.missing);
    ledger_release(&adder->book);
    gaps_free(adder->gaps);
    free(adder->spare_memory);
    free(adder);
}

static bool term_is_blurred(const scoreset *set, size_t at)
{
    return set->keys[at] >> 2 < set->blurred_count && (set->keys[at] & 3) == FEATURE_COPIES;
}

static int64_t blur_weight(const scoreset *set, size_t at)
{
    double weight = set->weights[at] * set->facts[set->keys[at] >> 2].scale;
    return nearest(weight * weight / BLUR_UNIT);
}

/* ---- A few people ---- */

static bool blur_directly(accumulator *adder, size_t bucket_index, size_t index, size_t person,
                          uint32_t blur)
{
    const scoreset *set = adder->set;
    for (size_t at = set->first_terms[index]; at < set->first_terms[index + 1]; at++) {
        if (!term_is_blurred(set, at))
            continue;
        int64_t *whole = ledger_sums(&adder->book, bucket_index, SUM_BLUR_WHOLE);
        int64_t *fraction = ledger_sums(&adder->book, bucket_index, SUM_BLUR_FRACTION);
        if (!whole || !fraction)
            return false;
        size_t own = (set->keys[at] >> 2) * adder->people + person;
        int64_t product = blur_weight(set, at) * blur;
        whole[own] += product >> DOSAGE_BITS;
        fraction[own] += product & (DOSAGE_ONE - 1);
    }
    return true;
}

static bool add_directly(accumulator *adder, size_t bucket_index, size_t index, const calls *copies)
{
    const scoreset *set = adder->set;
    int64_t *whole = ledger_sums(&adder->book, bucket_index, SUM_WHOLE);
    int64_t *fraction = ledger_sums(&adder->book, bucket_index, SUM_FRACTION);
    if (!whole || !fraction)
        return false;
    adder->row.missing_count = 0;
    for (size_t person = 0; person < adder->people; person++) {
        uint32_t dosage = calls_dosage(copies, person);
        if (dosage == DOSAGE_MISSING) {
            adder->row.missing[adder->row.missing_count++] = (uint32_t)person;
            continue;
        }
        if (dosage % DOSAGE_ONE &&
            !blur_directly(adder, bucket_index, index, person, DOSAGE_BLUR(dosage)))
            return false;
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

static batch *batch_for(accumulator *adder, size_t bucket_index, row_kind kind)
{
    const scoreset *set = adder->set;
    batch **waiting = &adder->batches[bucket_index][kind];
    if (!*waiting)
        *waiting =
            batch_new(kind, kind == ROWS_OF_BLURS ? set->blurred_count : set->score_names.count,
                      adder->counted->stride);
    return *waiting;
}

uint32_t *accumulator_space(accumulator *adder, size_t bucket_index)
{
    batch *waiting = adder->batches[bucket_index][ROWS_OF_DOSAGES];
    return waiting ? batch_next_row(waiting) : adder->spare;
}

/* Keeps the batch's next row. */
static bool advance(accumulator *adder, size_t bucket_index, batch *waiting)
{
    return ++waiting->count < waiting->capacity ||
           batch_flush(waiting, adder->run, &adder->book, bucket_index);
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

static bool add_blurs(accumulator *adder, size_t bucket_index, size_t index,
                      const uint32_t *dosages)
{
    const scoreset *set = adder->set;
    size_t first = set->first_terms[index];
    size_t end = set->first_terms[index + 1];
    if (first == end || set->keys[first] >> 2 >= set->blurred_count)
        return true;
    batch *waiting = batch_for(adder, bucket_index, ROWS_OF_BLURS);
    if (!waiting || !adder->run->take_blurs(batch_next_row(waiting), dosages, waiting->padded))
        return waiting;
    for (size_t at = first; at < end; at++)
        if (term_is_blurred(set, at))
            batch_add_term(waiting, set->keys[at] >> 2, blur_weight(set, at));
    return advance(adder, bucket_index, waiting);
}

static bool add_in_batch(accumulator *adder, size_t bucket_index, size_t index, const calls *copies)
{
    batch *waiting =
        batch_for(adder, bucket_index, copies->codes ? ROWS_OF_CODES : ROWS_OF_DOSAGES);
    if (!waiting)
        return false;
    void *row = batch_next_row(waiting);
    if (copies->codes) {
        adder->run->take_codes(row, copies->codes, copies->meaning, adder->people, &adder->row);
    } else {
        if (row != copies->dosages)
            memcpy(row, copies->dosages, adder->people * sizeof *copies->dosages);
        adder->run->take_dosages(row, adder->people, &adder->row);
        if (!add_blurs(adder, bucket_index, index, row))
            return false;
    }
    unsigned features = add_terms(adder->set, waiting, index, FEATURE_COPIES);
    if (!advance(adder, bucket_index, waiting))
        return false;
    if (!(features & 1U << FEATURE_TWO_COPIES))
        return true;
    take_two_copies(adder, batch_next_row(waiting), copies, row);
    add_terms(adder->set, waiting, index, FEATURE_TWO_COPIES);
    return advance(adder, bucket_index, waiting);
}

int accumulator_add(accumulator *adder, size_t bucket_index, size_t site_index, const calls *copies,
                    double *mean_used, cairs_error *error)
{
    *mean_used = NAN;
    bool fine = adder->people <= DIRECT_PEOPLE
                    ? add_directly(adder, bucket_index, site_index, copies)
                    : add_in_batch(adder, bucket_index, site_index, copies);
    if (fine && adder->row.missing_count)
        fine = gaps_add(adder->gaps, bucket_index, site_index, &adder->row, mean_used);
    return fine ? CAIRS_OK : FAIL_MEMORY(error);
}

double accumulator_frequency(const accumulator *adder)
{
    return row_frequency(&adder->row, adder->people);
}

int accumulator_flush(accumulator *adder, cairs_error *error)
{
    for (size_t i = 0; i < BUCKETS; i++)
        for (row_kind kind = 0; kind < ROW_KINDS; kind++) {
            batch *waiting = adder->batches[i][kind];
            if (waiting && waiting->count && !batch_flush(waiting, adder->run, &adder->book, i))
                return FAIL_MEMORY(error);
        }
    gaps_flush(adder->gaps);
    return CAIRS_OK;
}

void accumulator_drain(accumulator *adder)
{
    ledger_drain(&adder->book);
}
