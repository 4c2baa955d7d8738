/* Missing calls fall all over the sums. Where those are too large for the cache, and shared, the
 * additions wait in a queue and are then made for one tile of people at a time. */
#include "score/gaps.h"

#include <math.h>
#include <stdlib.h>

enum {
    MOST_WAITING = 1 << 12,
    QUEUED_PEOPLE = 1 << 19,
    QUEUED_AMOUNTS = 1 << 18,
    TILE_SUMS = 1 << 16,
    MOST_TILES = 128
};

/* The same amounts for each of some people, whose sums start every `stride` items. */
typedef struct addition {
    int64_t *sums;
    size_t stride, first, width;
    const int64_t *amounts;
    const uint32_t *people, *end;
} addition;

struct gap_adder {
    ledger *book;
    const kernels *run;
    bool fills_with_mean;
    int64_t *site_amounts; /* what one missing call adds, laid out as a person's gaps */
    /* The queue. It has room for at least one whole addition. */
    addition *waiting;
    uint32_t *people;
    int64_t *amounts;
    size_t waiting_count, people_count, amount_count;
};

gap_adder *gaps_new(ledger *book, const kernels *run, bool fills_with_mean)
{
    size_t width = book->counted->set->gap_count;
    gap_adder *adder = array_new(1, sizeof *adder);
    if (!adder)
        return NULL;
    *adder = (gap_adder){book, run, fills_with_mean, array_new(width, sizeof(int64_t))};
    if (book->locks) {
        adder->waiting = array_new(MOST_WAITING, sizeof *adder->waiting);
        adder->people = array_new(QUEUED_PEOPLE + book->counted->stride, sizeof *adder->people);
        adder->amounts = array_new(QUEUED_AMOUNTS + width, sizeof *adder->amounts);
    }
    if (adder->site_amounts &&
        (!book->locks || (adder->waiting && adder->people && adder->amounts)))
        return adder;
    gaps_free(adder);
    return NULL;
}

void gaps_free(gap_adder *adder)
{
    if (!adder)
        return;
    free(adder->site_amounts);
    free(adder->waiting);
    free(adder->people);
    free(adder->amounts);
    free(adder);
}

/* Makes an addition for its people up to `end`, and takes them off it. */
static void add_up_to(const gap_adder *adder, addition *next, const uint32_t *end)
{
    adder->run->add_gaps(next->sums + next->first, next->stride, next->people,
                         (size_t)(end - next->people), next->amounts, next->width);
    next->people = end;
}

void gaps_flush(gap_adder *adder)
{
    const tally *counted = adder->book->counted;
    size_t tile = counted->stride / MOST_TILES + 1;
    if (tile < TILE_SUMS / counted->set->gap_count)
        tile = TILE_SUMS / counted->set->gap_count;
    for (size_t first = 0; adder->waiting_count && first < counted->stride; first += tile) {
        /* One lock covers these people in every bucket. */
        ledger_lock(adder->book, first);
        for (addition *next = adder->waiting; next < adder->waiting + adder->waiting_count;
             next++) {
            const uint32_t *end = next->people;
            while (end < next->end && *end < first + tile)
                end++;
            if (end > next->people)
                add_up_to(adder, next, end);
        }
        ledger_unlock(adder->book, first);
    }
    adder->waiting_count = adder->people_count = adder->amount_count = 0;
}

static void submit(gap_adder *adder, addition next)
{
    if (!adder->waiting) {
        add_up_to(adder, &next, next.end);
        return;
    }
    size_t count = (size_t)(next.end - next.people);
    next.people =
        memcpy(adder->people + adder->people_count, next.people, count * sizeof(uint32_t));
    next.end = next.people + count;
    next.amounts =
        memcpy(adder->amounts + adder->amount_count, next.amounts, next.width * sizeof(int64_t));
    adder->waiting[adder->waiting_count++] = next;
    adder->people_count += count;
    adder->amount_count += next.width;
    if (adder->waiting_count == MOST_WAITING || adder->people_count > QUEUED_PEOPLE ||
        adder->amount_count > QUEUED_AMOUNTS)
        gaps_flush(adder);
}

static bool add_doubt(gap_adder *adder, size_t bucket_index, const row_facts *row, const effect *of)
{
    int64_t *doubts = ledger_sums(adder->book, bucket_index, SUM_DOUBTS);
    int64_t one = of->weights[FEATURE_COPIES];
    int64_t two = 2 * one + of->weights[FEATURE_TWO_COPIES];
    int64_t most = one > two ? one : two;
    int64_t least = one < two ? one : two;
    const int64_t moves[] = {most > 0 ? most : 0, least < 0 ? -least : 0};
    if (doubts)
        submit(adder,
               (addition){doubts, 2 * adder->book->counted->set->score_names.count, 2 * of->score,
                          2, moves, row->missing, row->missing + row->missing_count});
    return doubts;
}

double row_frequency(const row_facts *row, size_t people)
{
    size_t called = people - row->missing_count;
    return called < FEWEST_FOR_MEAN ? NAN
                                    : (double)row->total / (2.0 * DOSAGE_ONE * (double)called);
}

bool gaps_add(gap_adder *adder, size_t bucket_index, size_t site_index, const row_facts *row,
              double *mean_used)
{
    const scoreset *set = adder->book->counted->set;
    double frequency = row_frequency(row, adder->book->counted->people->count);
    bool known = site_has_frequencies(set, site_index);
    bool by_mean = !known && adder->fills_with_mean && !isnan(frequency) &&
                   site_can_be_filled(set, site_index);
    double mean = by_mean ? frequency : 0;
    int64_t *amounts = adder->site_amounts;
    addition next = {ledger_sums(adder->book, bucket_index, SUM_GAPS), set->gap_count,
                     .amounts = amounts, row->missing, row->missing + row->missing_count};
    if (!next.sums)
        return false;

    for (size_t at = set->first_terms[site_index], end = set->first_terms[site_index + 1];
         at < end;) {
        effect found = effect_next(set, &at, end);
        /* Scores that are neighbours are added together. */
        if (set->facts[found.score].first_gap != next.first + next.width) {
            if (next.width)
                submit(adder, next);
            next.first = set->facts[found.score].first_gap;
            next.width = 0;
        }
        if (!score_is_filled(set, found.score)) {
            amounts[next.width++] = found.weights[FEATURE_CALLED];
            continue;
        }
        for (size_t group = 0; group < set->groups; group++)
            amounts[next.width++] = effect_fill(
                &found, known ? set->frequencies[site_index * set->groups + group] : mean);
        for (size_t group = 0; group < set->groups; group++)
            amounts[next.width++] = effect_share_in(set, site_index, &found, group);
        *mean_used = by_mean ? mean : NAN;
        if (!known && !by_mean && !add_doubt(adder, bucket_index, row, &found))
            return false;
    }
    submit(adder, next);
    return true;
}
