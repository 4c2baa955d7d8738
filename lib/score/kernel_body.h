/* The kernels, written once for any width of vector. The including file defines:
 *   KERNEL         the attributes of a function
 *   VECTOR_BYTES   and the type `vector`, of that many bytes of uint64_t
 *   nonzero_lanes  a bit for each 64-bit lane that is not zero
 *   negative_halves  a bit for each 32-bit lane whose top bit is set
 *   widen          the next 32-bit values, one to a 64-bit lane
 *   multiply       lanes below 2^32 by any weight
 *   look_up        for each byte below 16, that byte of a table that repeats every 16 bytes
 *   add_bytes      the sum of each lane's bytes
 * and may define OWN_LOOPS, to follow this file with its own list_missing and add_codes.
 */
#include "genotype/reader.h"
#include "score/kernels.h"

#include <string.h>

#define HELPER KERNEL ALWAYS_INLINE
#define EVERY_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

enum { LANES = VECTOR_BYTES / 8, HALVES = 2 * LANES, STEP_BYTES = PEOPLE_STEP / 4 };
typedef uint32_t halves __attribute__((vector_size(VECTOR_BYTES)));

HELPER vector load(const void *from)
{
    vector loaded;
    memcpy(&loaded, from, sizeof loaded);
    return loaded;
}

HELPER void store(void *to, vector stored)
{
    memcpy(to, &stored, sizeof stored);
}

/* ---- Taking rows ---- */

/* The missing calls in a stretch of people, as bits of words, and a mark for each word that has
 * any. Dosages have a bit a person. Hard calls have the top four bits of each byte. */
enum { STRETCH_WORDS = 512 };
typedef struct stretch {
    uint64_t words[STRETCH_WORDS];
    uint64_t marks[STRETCH_WORDS / 64];
} stretch;

#ifdef OWN_LOOPS
HELPER void list_missing(row_facts *facts, const stretch *found, size_t word_count, size_t first,
                         bool of_codes);
#else
/* Missing calls fall at random, so this has few branches that depend on them: marks are listed
 * eight at a time, needed or not. */
HELPER void list_missing(row_facts *facts, const stretch *found, size_t word_count, size_t first,
                         bool of_codes)
{
    enum { AT_ONCE = 8 };
    uint32_t marked[STRETCH_WORDS + AT_ONCE];
    size_t count = 0;
    for (size_t word = 0; word < word_count; word += 64) {
        uint64_t marks = found->marks[word / 64];
        uint32_t *next = marked + count;
        count += (size_t)__builtin_popcountll(marks);
        do {
#pragma GCC unroll 8
            for (size_t i = 0; i < AT_ONCE; i++, marks &= marks - 1) {
                size_t at = word + (size_t)__builtin_ctzll(marks | UINT64_C(1) << 63);
                __asm__("" : "+r"(at)); /* packing these into a vector costs more than it saves */
                *next++ = (uint32_t)at;
            }
        } while (marks);
    }
    uint32_t *next = facts->missing + facts->missing_count;
    for (size_t i = 0; i < count; i++) {
        uint64_t bits = found->words[marked[i]];
        uint32_t start = (uint32_t)first + marked[i] * (of_codes ? 32 : 64);
        do {
            uint32_t bit = (uint32_t)__builtin_ctzll(bits);
            *next++ = start + (of_codes ? bit / 8 * 4 + bit % 4 : bit);
        } while (bits &= bits - 1);
    }
    facts->missing_count = (size_t)(next - facts->missing);
}
#endif

/* What the two codes in the low or the high half of a byte stand for. */
typedef struct code_tables {
    vector copies[2];
    vector facts[2]; /* their sum, under a bit for each that is missing */
} code_tables;

HELPER code_tables tabulate_codes(const uint8_t meaning[4])
{
    uint32_t meanings;
    memcpy(&meanings, meaning, sizeof meanings);
    vector first = (vector){0} + meanings * UINT64_C(0x100000001);
    vector second;
    for (size_t lane = 0; lane < LANES; lane++)
        second[lane] = UINT64_C(0x0101010100000000) + EVERY_BYTE(2) * (lane % 2);
    second = look_up(first, second);
    vector first_gap = first & first >> 1 & EVERY_BYTE(1);
    vector second_gap = second & second >> 1 & EVERY_BYTE(1);
    first ^= first_gap | first_gap << 1;
    second ^= second_gap | second_gap << 1;
    vector missing = first_gap | second_gap << 1;
    vector copies = first | second << 2;
    return (code_tables){{copies, copies << 4},
                         {first + second + (missing << 4), first + second + (missing << 6)}};
}

/* Ones over the codes of the first `people` of a step. */
HELPER vector covering(size_t people, size_t at)
{
    static const uint64_t EDGE[2 * STEP_BYTES / 8] = {UINT64_MAX, UINT64_MAX, UINT64_MAX,
                                                      UINT64_MAX, UINT64_MAX, UINT64_MAX,
                                                      UINT64_MAX, UINT64_MAX};
    const uint8_t *whole = (const uint8_t *)EDGE + STEP_BYTES - people / 4 + at;
    return load(whole) | (load(whole - 1) & EVERY_BYTE((1U << 2 * (people % 4)) - 1));
}

/* Returns the copies, adds them to the bytes of `counts`, and stores and marks who is missing. */
HELPER vector translate(vector codes, const code_tables *tables, vector *counts, uint64_t *words,
                        size_t word, uint64_t *marks)
{
    vector low = codes & EVERY_BYTE(0x0f);
    vector high = codes >> 4 & EVERY_BYTE(0x0f);
    vector facts = look_up(tables->facts[0], low) + look_up(tables->facts[1], high);
    vector missing = facts & EVERY_BYTE(0xf0);
    *counts += facts ^ missing;
    store(words + word, missing);
    *marks |= (uint64_t)nonzero_lanes(missing) << word;
    return look_up(tables->copies[0], low) | look_up(tables->copies[1], high);
}

static void take_nobody(uint8_t *row, size_t size, size_t people, row_facts *facts)
{
    memset(row, 0, size);
    for (size_t person = 0; person < people; person++)
        facts->missing[person] = (uint32_t)person;
    facts->missing_count = people;
    facts->total = 0;
}

KERNEL static void take_codes(uint8_t *row, const uint8_t *codes, const uint8_t meaning[4],
                              size_t people, row_facts *facts)
{
    enum { RUN = 8 * VECTOR_BYTES }; /* too short for a byte of the counts to overflow */
    code_tables tables = tabulate_codes(meaning);
    size_t full_bytes = people / PEOPLE_STEP * STEP_BYTES;
    size_t size = padded_people(people) / 4;
    /* The padding is read as a code that is not missing, and its copies are taken off again. */
    size_t filler = 0;
    while (filler < 4 && meaning[filler] == CALL_MISSING)
        filler++;
    if (filler == 4) {
        take_nobody(row, size, people, facts);
        return;
    }

    vector totals = {0};
    facts->missing_count = 0;
    for (size_t first = 0; first < size; first += sizeof(uint64_t[STRETCH_WORDS])) {
        _Alignas(64) stretch found;
        size_t end = first + sizeof found.words < size ? first + sizeof found.words : size;
        memset(found.marks, 0, sizeof found.marks);
        for (size_t start = first; start < end; start += RUN) {
            size_t word = (start - first) / 8;
            uint64_t marks = 0;
            vector counts = {0};
            if (start + RUN <= full_bytes) {
#pragma GCC unroll 8
                for (size_t at = 0; at < RUN; at += VECTOR_BYTES)
                    store(row + start + at, translate(load(codes + start + at), &tables, &counts,
                                                      found.words + word, at / 8, &marks));
            } else {
                for (size_t at = start; at < end; at += VECTOR_BYTES) {
                    vector real = at < full_bytes ? ~(vector){0}
                                                  : covering(people % PEOPLE_STEP, at - full_bytes);
                    vector raw = (load(codes + at) & real) | (EVERY_BYTE(0x55 * filler) & ~real);
                    store(row + at, real & translate(raw, &tables, &counts, found.words + word,
                                                     (at - start) / 8, &marks));
                }
            }
            found.marks[word / 64] |= marks << word % 64;
            totals += add_bytes(counts);
        }
        list_missing(facts, &found, (end - first) / 8, first * 4, true);
    }
    facts->total = 0;
    for (size_t lane = 0; lane < LANES; lane++)
        facts->total += totals[lane] << DOSAGE_BITS;
    facts->total -= (uint64_t)(4 * size - people) * meaning[filler] << DOSAGE_BITS;
}

KERNEL static void take_dosages(uint32_t *row, size_t people, row_facts *facts)
{
    enum { STRETCH = 64 * 256 }; /* a stretch's total fits in 32 bits */
    size_t padded = padded_people(people);
    memset(row + people, 0, (padded - people) * sizeof *row);
    facts->missing_count = 0;
    facts->total = 0;
    for (size_t start = 0; start < padded; start += STRETCH) {
        stretch found;
        size_t word_count = (padded - start < STRETCH ? padded - start : STRETCH) / 64;
        halves totals = {0};
        uint64_t marks = 0;
        for (size_t word = 0; word < word_count; word++) {
            uint64_t bits = 0;
#pragma GCC unroll 16
            for (size_t at = 0; at < 64; at += HALVES) {
                vector dosages = load(row + start + word * 64 + at);
                bits |= (uint64_t)negative_halves(dosages) << at;
                totals += (halves)dosages;
            }
            found.words[word] = bits;
            marks = (word % 64 ? marks : 0) | (uint64_t)(bits != 0) << word % 64;
            found.marks[word / 64] = marks;
        }
        /* Each missing call was added as -1. */
        size_t listed = facts->missing_count;
        list_missing(facts, &found, word_count, start, false);
        uint32_t total = (uint32_t)(facts->missing_count - listed);
        for (size_t lane = 0; lane < HALVES; lane++)
            total += totals[lane];
        facts->total += total;
    }
    for (size_t i = 0; i < facts->missing_count; i++)
        row[facts->missing[i]] = 0;
}

KERNEL static bool take_blurs(uint32_t *blurs, const uint32_t *dosages, size_t padded)
{
    vector any = {0};
    for (size_t person = 0; person < padded; person += HALVES) {
        vector some = (vector)DOSAGE_BLUR((halves)load(dosages + person));
        store(blurs + person, some);
        any |= some;
    }
    return nonzero_lanes(any);
}

/* ---- Hard calls: four sites' counts pick one of 81 sums that are worked out beforehand ---- */

/* Writes each person's combination for one step of four rows. Person 4j + k is at k * 64 + j. */
HELPER void combine(uint8_t *combinations, const void *const *rows, size_t offset)
{
    const uint64_t pairs = EVERY_BYTE(0x33);
    const uint64_t nibbles = EVERY_BYTE(0x0f);
    for (size_t at = 0; at < STEP_BYTES; at += VECTOR_BYTES) {
        vector counts[4];
#pragma GCC unroll 4
        for (size_t row = 0; row < 4; row++)
            counts[row] = load((const uint8_t *)rows[row] + offset + at);
#pragma GCC unroll 2
        for (size_t parity = 0; parity < 2; parity++) {
            vector second = counts[1] >> 2 * parity & pairs;
            vector fourth = counts[3] >> 2 * parity & pairs;
            vector near = (counts[0] >> 2 * parity & pairs) + second + (second << 1);
            vector far = (counts[2] >> 2 * parity & pairs) + fourth + (fourth << 1);
#pragma GCC unroll 2
            for (size_t half = 0; half < 2; half++) {
                vector nines = far >> 4 * half & nibbles;
                store(combinations + (2 * half + parity) * STEP_BYTES + at,
                      (near >> 4 * half & nibbles) + nines + (nines << 3));
            }
        }
    }
}

/* Fills a table of 81 entries, each of `width` sums, from four rows of `width` weights. */
HELPER void tabulate(int64_t *table, const int64_t *weights, size_t width)
{
    memset(table, 0, width * sizeof *table);
    for (size_t row = 0, filled = 1; row < 4; row++, filled *= 3)
        for (size_t entry = 0; entry < 2 * filled; entry++) {
            int64_t *to = table + (entry + filled) * width;
            const int64_t *from = table + entry * width;
            if (width == 1)
                *to = *from + weights[row];
#pragma GCC unroll 4
            for (size_t lane = 0; width > 1 && lane < width; lane += LANES)
                store(to + lane, load(from + lane) + load(weights + row * width + lane));
        }
}

#ifndef OWN_LOOPS
/* Adds 4 x `groups` rows. */
HELPER void add_some(int64_t *sums, size_t padded, const void *const *rows, const int64_t *weights,
                     size_t groups)
{
    int64_t tables[4][COMBINATIONS];
    uint8_t combinations[4][PEOPLE_STEP];
    for (size_t group = 0; group < groups; group++)
        tabulate(tables[group], weights + 4 * group, 1);
    for (size_t first = 0; first < padded; first += PEOPLE_STEP) {
        for (size_t group = 0; group < groups; group++)
            combine(combinations[group], rows + 4 * group, first / 4);
        for (size_t byte = 0; byte < STEP_BYTES; byte++)
#pragma GCC unroll 4
            for (size_t phase = 0; phase < 4; phase++) {
                int64_t sum = sums[first + 4 * byte + phase];
#pragma GCC unroll 4
                for (size_t group = 0; group < groups; group++)
                    sum += tables[group][combinations[group][phase * STEP_BYTES + byte]];
                /* Packing these sums into vectors costs more than it saves. */
                __asm__("" : "+r"(sum));
                sums[first + 4 * byte + phase] = sum;
            }
    }
}

KERNEL static void add_codes(int64_t *sums, size_t padded, weighted_rows batch)
{
    size_t done = 0;
    for (; done + 16 <= batch.count; done += 16)
        add_some(sums, padded, batch.rows + done, batch.weights + done, 4);
    for (; done < batch.count; done += 4) {
        const void *rows[4];
        int64_t weights[4];
        for (size_t i = 0; i < 4; i++) {
            bool real = done + i < batch.count;
            rows[i] = batch.rows[real ? done + i : done];
            weights[i] = real ? batch.weights[done + i] : 0;
        }
        add_some(sums, padded, rows, weights, 1);
    }
}
#endif

/* Adds WIDE_STEP rows to a step's sums, eight scores at a time. Loads are what limits this, so four
 * people's entries come in one. */
HELPER void add_looked_up(int64_t *restrict sums, const int64_t *restrict tables,
                          const uint16_t *restrict entries)
{
    enum { VECTORS = WIDE_SCORES / LANES, TOGETHER = 4 };
    for (size_t first = 0; first < PEOPLE_STEP; first += TOGETHER) {
        vector held[TOGETHER * VECTORS];
#pragma GCC unroll 16
        for (size_t i = 0; i < TOGETHER * VECTORS; i++)
            held[i] = load(sums + first * WIDE_SCORES + i * LANES);
#pragma GCC unroll 1
        for (size_t group = 0; group < WIDE_GROUPS; group++) {
            uint64_t several;
            memcpy(&several, entries + group * PEOPLE_STEP + first, sizeof several);
#pragma GCC unroll 16
            for (size_t i = 0; i < TOGETHER * VECTORS; i++) {
                const int64_t *entry = tables + (several >> i / VECTORS * 16 & 0xffff);
                held[i] += load(entry + group * COMBINATIONS * WIDE_SCORES + i % VECTORS * LANES);
            }
        }
#pragma GCC unroll 16
        for (size_t i = 0; i < TOGETHER * VECTORS; i++)
            store(sums + first * WIDE_SCORES + i * LANES, held[i]);
    }
}

/* The scratch space holds the tile's sums, the tables, and where in its table each person's entry
 * starts, as [row / WIDE_STEP][step][group][person]. */
HELPER int64_t *wide_tables(const wide_tile *tile)
{
    return (int64_t *)tile->scratch + (size_t)WIDE_TILE * WIDE_SCORES;
}

HELPER uint16_t *wide_entries(const wide_tile *tile, size_t row, size_t step)
{
    uint16_t *all =
        (uint16_t *)(wide_tables(tile) + (size_t)WIDE_GROUPS * COMBINATIONS * WIDE_SCORES);
    return all + (row / WIDE_STEP * WIDE_TILE + step) * WIDE_GROUPS +
           row / 4 % WIDE_GROUPS * PEOPLE_STEP;
}

KERNEL static void take_wide(const wide_tile *tile, const void *const *rows)
{
    for (size_t row = 0; row < tile->row_count; row += 4)
        for (size_t step = 0; step < tile->people; step += PEOPLE_STEP) {
            uint8_t combinations[PEOPLE_STEP];
            combine(combinations, rows + row, step / 4);
            uint16_t *entries = wide_entries(tile, row, step);
            for (size_t i = 0; i < PEOPLE_STEP; i++)
                entries[i] = combinations[i] * WIDE_SCORES;
        }
}

KERNEL static void sum_wide(const wide_tile *tile, const int64_t *weights)
{
    int64_t *sums = tile->scratch;
    int64_t *tables = wide_tables(tile);
    memset(sums, 0, tile->people * WIDE_SCORES * sizeof *sums);
    for (size_t row = 0; row < tile->row_count; row += WIDE_STEP) {
        for (size_t group = 0; group < WIDE_GROUPS; group++)
            tabulate(tables + group * COMBINATIONS * WIDE_SCORES,
                     weights + (row + 4 * group) * WIDE_SCORES, WIDE_SCORES);
        for (size_t step = 0; step < tile->people; step += PEOPLE_STEP)
            add_looked_up(sums + step * WIDE_SCORES, tables, wide_entries(tile, row, step));
    }
}

/* A tile's people are in the order that `combine` leaves them in. */
KERNEL static void spill_wide(const wide_tile *tile, int64_t *const sums[WIDE_SCORES])
{
    for (size_t step = 0; step < tile->people; step += PEOPLE_STEP)
        for (size_t score = 0; score < WIDE_SCORES && sums[score]; score++) {
            int64_t *to = sums[score] + step;
            const int64_t *from = (const int64_t *)tile->scratch + step * WIDE_SCORES + score;
            for (size_t byte = 0; byte < STEP_BYTES; byte++) {
                __builtin_prefetch(to + PEOPLE_STEP + 4 * byte, 1);
#pragma GCC unroll 4
                for (size_t phase = 0; phase < 4; phase++)
                    to[4 * byte + phase] += from[(phase * STEP_BYTES + byte) * WIDE_SCORES];
            }
        }
}

/* ---- Dosages and missing calls ---- */

KERNEL static void add_dosages(int64_t *whole, int64_t *fraction, size_t padded,
                               weighted_rows batch)
{
    enum { TOGETHER = 4 };
    typedef int64_t signed_vector __attribute__((vector_size(VECTOR_BYTES)));
    for (size_t person = 0; person < padded; person += (size_t)TOGETHER * LANES)
        for (size_t first = 0; first < batch.count; first += DOSAGE_STEP) {
            size_t end = first + DOSAGE_STEP < batch.count ? first + DOSAGE_STEP : batch.count;
            vector sums[TOGETHER] = {{0}};
            for (size_t row = first; row < end; row++) {
                const uint32_t *dosages = (const uint32_t *)batch.rows[row] + person;
#pragma GCC unroll 8
                for (size_t i = 0; i < TOGETHER; i++)
                    sums[i] += multiply(widen(dosages + i * LANES), (uint64_t)batch.weights[row]);
            }
#pragma GCC unroll 8
            for (size_t i = 0; i < TOGETHER; i++) {
                size_t at = person + i * LANES;
                store(whole + at,
                      load(whole + at) + (vector)((signed_vector)sums[i] >> DOSAGE_BITS));
                store(fraction + at, load(fraction + at) + (sums[i] & (DOSAGE_ONE - 1)));
            }
        }
}

KERNEL static void add_gaps(int64_t *sums, size_t stride, const uint32_t *missing, size_t count,
                            const int64_t *amounts, size_t width)
{
    enum { AHEAD = 6 };
    typedef int64_t pair __attribute__((vector_size(16), aligned(8), may_alias));
    if (width == 2) {
        pair both = *(const pair *)amounts;
        for (size_t i = 0; i < count; i++)
            *(pair *)(sums + missing[i] * stride) += both;
        return;
    }
    for (size_t i = 0; i < count; i++) {
        int64_t *own = sums + missing[i] * stride;
        const int64_t *later = sums + missing[i + AHEAD < count ? i + AHEAD : i] * stride;
        size_t at = 0;
        for (; at + LANES <= width; at += LANES) {
            __builtin_prefetch(later + at, 1);
            store(own + at, load(own + at) + load(amounts + at));
        }
        for (; at < width; at++)
            own[at] += amounts[at];
    }
}

#define KERNELS_WITH(fewest_wide)                                                                  \
    {                                                                                              \
        take_codes, take_dosages, take_blurs, add_codes, take_wide, sum_wide, spill_wide,          \
            fewest_wide, add_dosages, add_gaps                                                     \
    }
