#include "stats/summary.h"

#include "base/buffer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { DIGIT_BITS = 11, DIGITS = 3, BUCKETS = 1 << DIGIT_BITS, SHORT_RUN = 48, INDEX_BITS = 32 };

double mean_of(const double *values, const double *weights, size_t count)
{
    double sum = 0;
    double total = weights ? 0 : (double)count;
    for (size_t i = 0; i < count && !weights; i++)
        sum += values[i] - values[0];
    for (size_t i = 0; i < count && weights; i++) {
        sum += weights[i] * (values[i] - values[0]);
        total += weights[i];
    }
    return count && total > 0 ? values[0] + sum / total : NAN;
}

double deviation_of(const double *values, size_t count)
{
    double mean = mean_of(values, NULL, count);
    double squares = 0;
    for (size_t i = 0; i < count; i++)
        squares += (values[i] - mean) * (values[i] - mean);
    return count > 1 ? sqrt(squares / (double)(count - 1)) : NAN;
}

/* An integer in the same order as the value, with -0 equal to 0. */
static uint64_t sort_key(double value)
{
    uint64_t bits;
    value += 0.0;
    memcpy(&bits, &value, sizeof bits);
    return bits ^ ((0 - (bits >> 63)) | UINT64_C(1) << 63);
}

/* An item is 32 bits of a key above an index. Three passes sort by those bits, ending in `spare`.
 */
static void radix_sort(uint64_t *items, uint64_t *spare, size_t count)
{
    uint32_t starts[DIGITS][BUCKETS] = {{0}};
    for (size_t i = 0; i < count; i++)
        for (int digit = 0; digit < DIGITS; digit++)
            starts[digit][items[i] >> (INDEX_BITS + digit * DIGIT_BITS) & (BUCKETS - 1)]++;
    for (int digit = 0; digit < DIGITS; digit++) {
        uint32_t *next = starts[digit];
        uint32_t before = 0;
        for (size_t bucket = 0; bucket < BUCKETS; bucket++) {
            before += next[bucket];
            next[bucket] = before - next[bucket];
        }
        const uint64_t *from = digit % 2 ? spare : items;
        uint64_t *to = digit % 2 ? items : spare;
        for (size_t i = 0; i < count; i++)
            to[next[from[i] >> (INDEX_BITS + digit * DIGIT_BITS) & (BUCKETS - 1)]++] = from[i];
    }
}

/* Sorts indices whose keys, less the least, differ only in their lower half. */
static void finish_run(uint32_t *order, size_t count, const double *values, uint64_t least,
                       uint64_t *items, uint64_t *spare)
{
    bool sorted = true;
    for (size_t i = 0; i < count; i++) {
        items[i] = (sort_key(values[order[i]]) - least) << INDEX_BITS | order[i];
        sorted &= i == 0 || items[i - 1] < items[i];
    }
    if (sorted)
        return;
    if (count > SHORT_RUN) {
        radix_sort(items, spare, count);
    } else {
        for (size_t i = 0; i < count; i++) {
            size_t place = i;
            for (; place > 0 && spare[place - 1] > items[i]; place--)
                spare[place] = spare[place - 1];
            spare[place] = items[i];
        }
    }
    for (size_t i = 0; i < count; i++)
        order[i] = (uint32_t)spare[i];
}

int order_values(uint32_t *order, const double *values, size_t count, cairs_error *error)
{
    if (count > UINT32_MAX)
        return FAIL(error, CAIRS_ERROR_LIMIT, "cannot sort more than %u values", UINT32_MAX);
    uint64_t *items = array_new(count, 2 * sizeof *items);
    if (!items)
        return FAIL_MEMORY(error);
    uint64_t *sorted = items + count;
    uint64_t least = UINT64_MAX;
    uint64_t greatest = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t key = sort_key(values[i]);
        least = key < least ? key : least;
        greatest = key > greatest ? key : greatest;
    }
    int shift = 0;
    while ((greatest - least) >> shift > UINT32_MAX)
        shift++;
    uint64_t bits = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t key = sort_key(values[i]) - least;
        bits |= key;
        items[i] = key >> shift << INDEX_BITS | i;
    }
    bool is_exact = bits >> shift << shift == bits;
    radix_sort(items, sorted, count);
    for (size_t first = 0, end = 0; first < count; first = end) {
        for (; end < count && (sorted[end] ^ sorted[first]) >> INDEX_BITS == 0; end++)
            order[end] = (uint32_t)sorted[end];
        if (!is_exact && end - first > 1)
            finish_run(order + first, end - first, values, least, items, sorted + first);
    }
    free(items);
    return CAIRS_OK;
}

int sort_values(double *values, size_t count, cairs_error *error)
{
    uint32_t *order = array_new(count, sizeof *order);
    double *sorted = array_new(count, sizeof *sorted);
    int status = order && sorted ? order_values(order, values, count, error) : FAIL_MEMORY(error);
    for (size_t i = 0; status == CAIRS_OK && i < count; i++)
        sorted[i] = values[order[i]];
    if (status == CAIRS_OK && count)
        memcpy(values, sorted, count * sizeof *values);
    free(order);
    free(sorted);
    return status;
}

double sorted_quantile(const double *sorted, size_t count, double probability)
{
    if (count == 0 || !(probability >= 0 && probability <= 1))
        return NAN;
    double place = probability * (double)(count - 1);
    size_t below = (size_t)place;
    double share = place - (double)below;
    if (share == 0 || sorted[below] == sorted[below + 1])
        return sorted[below];
    return (1 - share) * sorted[below] + share * sorted[below + 1];
}

size_t sorted_count_below(const double *sorted, size_t count, double limit)
{
    size_t low = 0;
    while (count > 0) {
        size_t half = count / 2;
        low += sorted[low + half] < limit ? count - half : 0;
        count = half;
    }
    return low;
}

size_t sorted_count_through(const double *sorted, size_t count, double limit)
{
    return limit == INFINITY ? count
                             : sorted_count_below(sorted, count, nextafter(limit, INFINITY));
}
