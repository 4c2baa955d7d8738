#include "score/kernels.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define KERNEL TARGET_AVX512
#define VECTOR_BYTES 64
typedef uint64_t vector __attribute__((vector_size(VECTOR_BYTES)));

KERNEL ALWAYS_INLINE unsigned nonzero_lanes(vector words)
{
    return _mm512_test_epi64_mask((__m512i)words, (__m512i)words);
}

KERNEL ALWAYS_INLINE unsigned negative_halves(vector words)
{
    return _mm512_movepi32_mask((__m512i)words);
}

KERNEL ALWAYS_INLINE vector widen(const uint32_t *values)
{
    return (vector)_mm512_cvtepu32_epi64(_mm256_loadu_si256((const void *)values));
}

KERNEL ALWAYS_INLINE vector multiply(vector values, uint64_t weight)
{
    return values * weight;
}

KERNEL ALWAYS_INLINE vector look_up(vector table, vector indexes)
{
    return (vector)_mm512_shuffle_epi8((__m512i)table, (__m512i)indexes);
}

KERNEL ALWAYS_INLINE vector add_bytes(vector bytes)
{
    return (vector)_mm512_sad_epu8((__m512i)bytes, _mm512_setzero_si512());
}

#define OWN_LOOPS
#include "score/kernel_body.h"

/* ---- Listing missing calls ---- */

static const halves RISING = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};

/* Appends the lanes whose bits are set, and may overwrite sixteen. Compressing straight to memory
 * is many times slower on AMD. */
HELPER uint32_t *append(uint32_t *list, halves values, uint16_t bits)
{
    __m512i all = (__m512i)values;
    _mm512_storeu_si512(list, _mm512_mask_compress_epi32(all, bits, all));
    return list + __builtin_popcount(bits);
}

HELPER uint32_t *list_word(uint32_t *list, uint64_t word, uint32_t start, bool of_codes)
{
    uint64_t bits = of_codes ? _pext_u64(word, EVERY_BYTE(0xf0)) : word;
    uint32_t people = of_codes ? 32 : 64;
#pragma GCC unroll 4
    for (uint32_t at = 0; at < people; at += 16)
        list = append(list, RISING + (start + at), (uint16_t)(bits >> at));
    return list;
}

/* For eight words with at most two bits each: `rest` is `words` without the lowest. */
HELPER uint32_t *list_pairs(uint32_t *list, vector words, vector rest, vector starts, bool of_codes)
{
    halves zeros = (halves)((vector)_mm512_lzcnt_epi64((__m512i)(words ^ rest)) |
                            (vector)_mm512_lzcnt_epi64((__m512i)rest) << 32);
    halves bits = zeros ^ 63;
    halves people = of_codes ? (bits >> 1 & ~3U) | (bits & 3) : bits;
    return append(list, (halves)(starts | starts << 32) + people,
                  _mm512_testn_epi32_mask((__m512i)zeros, _mm512_set1_epi32(64)));
}

HELPER void list_missing(row_facts *facts, const stretch *found, size_t word_count, size_t first,
                         bool of_codes)
{
    uint32_t marked[STRETCH_WORDS + 16];
    uint32_t *end = marked;
    halves indexes = RISING;
    for (size_t word = 0; word < word_count; word += 16, indexes += 16) {
        uint16_t marks;
        memcpy(&marks, (const uint8_t *)found->marks + word / 8, sizeof marks);
        end = append(end, indexes, marks);
    }
    uint32_t *next = facts->missing + facts->missing_count;
    for (const uint32_t *some = marked; some < end; some += LANES) {
        unsigned count = end - some < LANES ? (unsigned)(end - some) : LANES;
        __mmask8 real = (__mmask8)((1U << count) - 1);
        __m512i at = _mm512_cvtepu32_epi64(_mm256_maskz_loadu_epi32(real, some));
        vector words = (vector)_mm512_mask_i64gather_epi64(_mm512_setzero_si512(), real, at,
                                                           found->words, sizeof(uint64_t));
        vector starts = ((vector)at << (of_codes ? 5 : 6)) + first;
        vector rest = words & (words - 1);
        if (!nonzero_lanes(rest & (rest - 1))) {
            next = list_pairs(next, words, rest, starts, of_codes);
            continue;
        }
        for (size_t i = 0; i < count; i++)
            next = list_word(next, found->words[some[i]],
                             (uint32_t)first + some[i] * (of_codes ? 32 : 64), of_codes);
    }
    facts->missing_count = (size_t)(next - facts->missing);
}

/* ---- Hard calls ---- */

/* Three sites' counts pick one of 27 sums, which is split in two so that a register holds sixteen
 * people. The low part has room for all that one sweep adds. Most weights are far below a score's
 * largest, and where a sweep is that light its high parts fit in 16 bits, at half the cost. */
enum { PART = 16, HEAVY_TRIPLES = 32, LIGHT_TRIPLES = 16 };

typedef int32_t parts __attribute__((vector_size(VECTOR_BYTES)));
typedef int16_t short_parts __attribute__((vector_size(VECTOR_BYTES)));
typedef struct triple {
    parts low[2], high[2]; /* in a light sweep, high[0] is all the short parts */
    const uint8_t *rows[3];
} triple;

HELPER int low_bits(bool light)
{
    return 32 - __builtin_ctz(light ? LIGHT_TRIPLES : HEAVY_TRIPLES);
}

/* Rounding down can take one more from each triple's high part. */
HELPER bool is_light(const int64_t *weights, size_t count)
{
    const int64_t room = (int64_t)(INT16_MAX - LIGHT_TRIPLES) << low_bits(true);
    int64_t rise = 0;
    int64_t fall = 0;
    for (size_t i = 0; i < count; i++) {
        rise += weights[i] > 0 ? 2 * weights[i] : 0;
        fall -= weights[i] < 0 ? 2 * weights[i] : 0;
    }
    return rise <= room && fall <= room;
}

HELPER void prepare_triple(triple *out, weighted_rows batch, size_t first, bool light)
{
    static const parts COUNTS[3][2] = {
        {{0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 1, 2, 0, 1, 2, 0}, {1, 2, 0, 1, 2, 0, 1, 2, 0, 1, 2}},
        {{0, 0, 0, 1, 1, 1, 2, 2, 2, 0, 0, 0, 1, 1, 1, 2}, {2, 2, 0, 0, 0, 1, 1, 1, 2, 2, 2}},
        {{0, 0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1}, {1, 1, 2, 2, 2, 2, 2, 2, 2, 2, 2}}};
    const int32_t low_mask = (1 << low_bits(light)) - 1;
    parts low[2] = {{0}};
    parts high[2] = {{0}};
#pragma GCC unroll 3
    for (size_t i = 0; i < 3; i++) {
        bool real = first + i < batch.count;
        int64_t weight = real ? batch.weights[first + i] : 0;
        out->rows[i] = batch.rows[real ? first + i : first];
#pragma GCC unroll 2
        for (size_t half = 0; half < 2; half++) {
            low[half] += COUNTS[i][half] * (int32_t)(weight & low_mask);
            high[half] += COUNTS[i][half] * (int32_t)(weight >> low_bits(light));
        }
    }
#pragma GCC unroll 2
    for (size_t half = 0; half < 2; half++) {
        out->low[half] = low[half] & low_mask;
        out->high[half] = high[half] + (low[half] >> low_bits(light));
    }
    if (light)
        out->high[0] = (parts)_mm512_inserti64x4(
            _mm512_castsi256_si512(_mm512_cvtepi32_epi16((__m512i)out->high[0])),
            _mm512_cvtepi32_epi16((__m512i)out->high[1]), 1);
}

HELPER vector times(vector values, short factor)
{
    __m512i factors = _mm512_set1_epi16(factor);
    /* Left to itself the compiler shifts, on the ports that the look-ups need. */
    __asm__("" : "+v"(factors));
    return (vector)_mm512_mullo_epi16((__m512i)values, factors);
}

/* Person 4j + k of the step is at k * 64 + j. */
HELPER void combine_triple(uint8_t *combinations, const uint8_t *const rows[3], size_t offset)
{
    vector counts[3];
#pragma GCC unroll 3
    for (size_t row = 0; row < 3; row++) {
        counts[row] = load(rows[row] + offset);
        __builtin_prefetch(rows[row] + offset + 2 * STEP_BYTES);
    }
#pragma GCC unroll 2
    for (size_t parity = 0; parity < 2; parity++) {
        vector near = (counts[0] >> 2 * parity & EVERY_BYTE(0x33)) +
                      times(counts[1] >> 2 * parity & EVERY_BYTE(0x33), 3);
#pragma GCC unroll 2
        for (size_t half = 0; half < 2; half++) {
            size_t phase = 2 * half + parity;
            store(combinations + phase * STEP_BYTES,
                  (near >> 4 * half & EVERY_BYTE(0x0f)) +
                      times(counts[2] >> 2 * phase & EVERY_BYTE(3), 9));
        }
    }
}

HELPER parts pick(const parts table[2], vector indexes)
{
    return (parts)_mm512_permutex2var_epi32((__m512i)table[0], (__m512i)indexes, (__m512i)table[1]);
}

/* Lane d of words[2m] and words[2m + 1] are the two words of the sum for person 16d + m of the
 * step. `at` is four times the person's phase, plus the byte's place in its lane. */
HELPER void join_parts(parts *words, size_t at, halves low, parts high, bool light)
{
    size_t person = at % 4 * 4 + at / 4;
    words[2 * person] = (parts)(low + ((halves)high << low_bits(light)));
    words[2 * person + 1] = (high + (parts)(low >> low_bits(light))) >> (32 - low_bits(light));
}

/* A look-up sees only the first byte of a lane, so loads that are a byte apart take the place of
 * shifts. */
HELPER vector load_indexes(const uint8_t *combinations, size_t at)
{
    vector indexes = load(combinations + at / 4 * STEP_BYTES + at % 4);
    __asm__("" : "+v"(indexes));
    return indexes;
}

/* There are registers for half of a step. */
HELPER void add_heavy(parts *words, const triple *triples, size_t count,
                      const uint8_t *combinations, size_t first)
{
    halves low[PART / 2] = {{0}};
    parts high[PART / 2] = {{0}};
    for (size_t i = 0; i < count; i++) {
#pragma GCC unroll 8
        for (size_t at = 0; at < PART / 2; at++) {
            vector indexes = load_indexes(combinations + i * PEOPLE_STEP, first + at);
            low[at] += (halves)pick(triples[i].low, indexes);
            high[at] += pick(triples[i].high, indexes);
        }
    }
#pragma GCC unroll 8
    for (size_t at = 0; at < PART / 2; at++)
        join_parts(words, first + at, low[at], high[at], false);
}

/* A look-up of short parts also serves the people two bytes on. */
HELPER void add_light(parts *words, const triple *triples, size_t count,
                      const uint8_t *combinations)
{
    halves low[PART] = {{0}};
    short_parts high[PART / 2] = {{0}};
    for (size_t i = 0; i < count; i++) {
#pragma GCC unroll 16
        for (size_t at = 0; at < PART; at++) {
            vector indexes = load_indexes(combinations + i * PEOPLE_STEP, at);
            if (at % 4 < 2)
                high[at / 4 * 2 + at % 2] += (short_parts)_mm512_permutexvar_epi16(
                    (__m512i)indexes, (__m512i)triples[i].high[0]);
            low[at] += (halves)pick(triples[i].low, indexes);
        }
    }
#pragma GCC unroll 16
    for (size_t at = 0; at < PART; at++) {
        halves both = (halves)high[at / 4 * 2 + at % 2];
        join_parts(words, at, low[at], (parts)(at % 4 < 2 ? both << 16 : both) >> 16, true);
    }
}

/* Transposes sixteen words of sixteen people, and adds them to their sums. */
HELPER void spill_step(int64_t *sums, const parts *words)
{
    __m512i now[PART];
    __m512i next[PART];
#pragma GCC unroll 8
    for (size_t i = 0; i < PART; i += 2) {
        now[i] = _mm512_unpacklo_epi32((__m512i)words[i], (__m512i)words[i + 1]);
        now[i + 1] = _mm512_unpackhi_epi32((__m512i)words[i], (__m512i)words[i + 1]);
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < PART; i += 4)
#pragma GCC unroll 2
        for (size_t j = 0; j < 2; j++) {
            next[i + 2 * j] = _mm512_unpacklo_epi64(now[i + j], now[i + j + 2]);
            next[i + 2 * j + 1] = _mm512_unpackhi_epi64(now[i + j], now[i + j + 2]);
        }
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++) {
        __m512i evens[] = {_mm512_shuffle_i64x2(next[i], next[i + 4], 0x88),
                           _mm512_shuffle_i64x2(next[i + 8], next[i + 12], 0x88)};
        __m512i odds[] = {_mm512_shuffle_i64x2(next[i], next[i + 4], 0xdd),
                          _mm512_shuffle_i64x2(next[i + 8], next[i + 12], 0xdd)};
        __m512i lanes[] = {_mm512_shuffle_i64x2(evens[0], evens[1], 0x88),
                           _mm512_shuffle_i64x2(odds[0], odds[1], 0x88),
                           _mm512_shuffle_i64x2(evens[0], evens[1], 0xdd),
                           _mm512_shuffle_i64x2(odds[0], odds[1], 0xdd)};
#pragma GCC unroll 4
        for (size_t j = 0; j < 4; j++) {
            int64_t *own = sums + PART * (4 * j + i);
            store(own, load(own) + (vector)lanes[j]);
        }
    }
}

HELPER void sweep(int64_t *sums, size_t padded, weighted_rows batch, bool light)
{
    triple triples[HEAVY_TRIPLES];
    _Alignas(64) uint8_t combinations[(HEAVY_TRIPLES + 1) * PEOPLE_STEP];
    size_t count = (batch.count + 2) / 3;
    for (size_t i = 0; i < count; i++)
        prepare_triple(&triples[i], batch, 3 * i, light);
    memset(combinations + count * PEOPLE_STEP, 0, VECTOR_BYTES);
    for (size_t first = 0; first < padded; first += PEOPLE_STEP) {
        parts words[2 * PART];
        for (size_t i = 0; i < count; i++)
            combine_triple(combinations + i * PEOPLE_STEP, triples[i].rows, first / 4);
        if (light) {
            add_light(words, triples, count, combinations);
        } else {
            add_heavy(words, triples, count, combinations, 0);
            add_heavy(words, triples, count, combinations, PART / 2);
        }
        spill_step(sums + first, words);
        spill_step(sums + first + PART / 2, words + PART);
    }
}

static weighted_rows rows_from(weighted_rows batch, size_t first, size_t triples)
{
    size_t left = batch.count - first;
    return (weighted_rows){left < 3 * triples ? left : 3 * triples, batch.rows + first,
                           batch.weights + first};
}

KERNEL static void add_codes(int64_t *sums, size_t padded, weighted_rows batch)
{
    weighted_rows some;
    for (size_t done = 0; done < batch.count; done += some.count) {
        some = rows_from(batch, done, LIGHT_TRIPLES);
        if (is_light(some.weights, some.count)) {
            sweep(sums, padded, some, true);
        } else {
            some = rows_from(batch, done, HEAVY_TRIPLES);
            sweep(sums, padded, some, false);
        }
    }
}

const kernels AVX512_KERNELS = KERNELS_WITH(5);
#endif
