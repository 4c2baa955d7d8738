/* The inner loops of pgen: the plain ones, then those for AVX2 and AVX-512. */
#include "base/number.h"
#include "genotype/pgen.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

/* No index needs more than four bytes of seven bits. */
enum { LONGEST_SHIFT = 21 };

static const uint8_t *read_steps(uint32_t *indices, uint32_t first, size_t count, size_t people,
                                 const uint8_t *bytes, const uint8_t *end)
{
    for (size_t i = 0; i < count; i++) {
        /* Steps of one byte and of two are both common, so neither takes a branch. */
        uint32_t low = bytes[0];
        uint32_t is_long = low >> 7;
        uint32_t byte = bytes[1] & -is_long;
        first += (low & 127) + ((byte & 127) << 7);
        bytes += 1 + is_long;
        for (unsigned shift = 14; byte >> 7; shift += 7) {
            if (shift > LONGEST_SHIFT)
                return NULL;
            byte = *bytes++;
            first += (byte & 127) << shift;
        }
        if (bytes > end || first >= people)
            return NULL;
        indices[i] = first;
    }
    return bytes;
}

static void set_codes(uint8_t *codes, const uint32_t *indices, const uint8_t *values, size_t count)
{
    for (size_t i = 0; i < count; i++)
        set_code(codes, indices[i], values[i / 4] >> i % 4 * 2 & 3U);
}

static void widen_bits(uint8_t *codes, const uint8_t *bits, size_t people, unsigned clear,
                       unsigned set)
{
    uint8_t fours[16];
    for (unsigned i = 0; i < sizeof fours; i++)
        fours[i] = (uint8_t)((i & 1 ? set : clear) | (i & 2 ? set : clear) << 2 |
                             (i & 4 ? set : clear) << 4 | (i & 8 ? set : clear) << 6);
    for (size_t i = 0; i < packed_size(people, 1); i++) {
        codes[2 * i] = fours[bits[i] & 15];
        codes[2 * i + 1] = fours[bits[i] >> 4];
    }
}

ALWAYS_INLINE uint64_t bits_in_word(const uint8_t *bits, size_t word, size_t count)
{
    size_t left = count - 64 * word;
    return little_64(bits + 8 * word) & (left < 64 ? (UINT64_C(1) << left) - 1 : UINT64_MAX);
}

ALWAYS_INLINE size_t count_bits(const uint8_t *bits, size_t count)
{
    size_t total = 0;
    for (size_t word = 0; word * 64 < count; word++)
        total += (size_t)__builtin_popcountll(bits_in_word(bits, word, count));
    return total;
}

ALWAYS_INLINE size_t count_codes(const uint8_t *codes, size_t people, unsigned code)
{
    size_t total = 0;
    for (size_t word = 0; word * 32 < people; word++)
        total += (size_t)__builtin_popcountll(codes_matching(codes, word, people, code));
    return total;
}

ALWAYS_INLINE bool set_present(uint32_t *dosages, const uint8_t *present, const uint8_t *values,
                               size_t people, dosage_scale scale)
{
    uint32_t largest = 0;
    for (size_t word = 0; present && word * 64 < people; word++)
        for (uint64_t bits = bits_in_word(present, word, people); bits; bits &= bits - 1) {
            uint32_t value = little_16(values);
            values += 2;
            largest = value > largest ? value : largest;
            dosages[word * 64 + (size_t)__builtin_ctzll(bits)] =
                scale.offset + scale.factor * value;
        }
    return largest <= PGEN_DOSAGE_TWO;
}

static bool expand_dosages(uint32_t *dosages, const uint8_t *codes, const uint8_t *present,
                           const uint8_t *values, size_t people, const dosage_scale *scale)
{
    uint32_t pairs[16][2];
    for (unsigned i = 0; i < COUNT_OF(pairs); i++) {
        pairs[i][0] = scale->hard[i & 3];
        pairs[i][1] = scale->hard[i >> 2];
    }
    for (size_t i = 0; i < packed_size(people, 2); i++) {
        unsigned byte = codes[i];
        memcpy(dosages + 4 * i, pairs[byte & 15], sizeof *pairs);
        memcpy(dosages + 4 * i + 2, pairs[byte >> 4], sizeof *pairs);
    }
    return set_present(dosages, present, values, people, *scale);
}

#if defined(__x86_64__)

TARGET_AVX2 static size_t count_bits_avx2(const uint8_t *bits, size_t count)
{
    return count_bits(bits, count);
}

TARGET_AVX2 static size_t count_codes_avx2(const uint8_t *codes, size_t people, unsigned code)
{
    return count_codes(codes, people, code);
}

/* From the top bits of 128 bytes, the size of `count` steps and a bit for each byte that continues
 * a step. The size is 0 for steps of three bytes, which are left to the plain loop. */
TARGET_AVX2 static inline size_t measure_steps(uint64_t low, uint64_t high, size_t count,
                                               uint128 *continued)
{
    *continued = ((uint128)high << 64 | low) << 1;
    if (count == 0)
        return 0;
    size_t in_low = (size_t)_mm_popcnt_u64(~low);
    size_t size = count <= in_low
                      ? 1 + _tzcnt_u64(_pdep_u64(UINT64_C(1) << (count - 1), ~low))
                      : 65 + _tzcnt_u64(_pdep_u64(UINT64_C(1) << (count - 1 - in_low), ~high));
    return size > 2 * count || (*continued & *continued >> 1) << (128 - size) ? 0 : size;
}

TARGET_AVX2 static inline uint64_t top_bits(const uint8_t *bytes)
{
    uint64_t low = (uint32_t)_mm256_movemask_epi8(_mm256_loadu_si256((const void *)bytes));
    uint64_t high = (uint32_t)_mm256_movemask_epi8(_mm256_loadu_si256((const void *)(bytes + 32)));
    return high << 32 | low;
}

/* Each byte adds its seven bits, shifted if it continues a step. The running sum at the last byte
 * of a step is then an index. */
TARGET_AVX2 static const uint8_t *read_steps_avx2(uint32_t *indices, uint32_t first, size_t count,
                                                  size_t people, const uint8_t *bytes,
                                                  const uint8_t *end)
{
    uint128 continued;
    size_t size = measure_steps(top_bits(bytes), top_bits(bytes + 64), count, &continued);
    if (size == 0)
        return read_steps(indices, first, count, people, bytes, end);
    const __m256i lane_bits = _mm256_setr_epi32(1, 2, 4, 8, 16, 32, 64, 128);
    const __m256i nibbles = _mm256_setr_epi32(0, 4, 8, 12, 16, 20, 24, 28);
    __m256i total = _mm256_set1_epi32((int)first);
    uint32_t *next = indices;
    for (size_t at = 0; at < size; at += 8, continued >>= 8) {
        __m256i steps = _mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)(bytes + at)));
        __m256i is_high =
            _mm256_cmpeq_epi32(_mm256_set1_epi32((int)continued) & lane_bits, lane_bits);
        steps = _mm256_sllv_epi32(steps & _mm256_set1_epi32(127), is_high & _mm256_set1_epi32(7));
        steps = _mm256_add_epi32(steps, _mm256_slli_si256(steps, 4));
        steps = _mm256_add_epi32(steps, _mm256_slli_si256(steps, 8));
        __m256i carried = _mm256_shuffle_epi32(steps, 0xff);
        steps = _mm256_add_epi32(steps, _mm256_permute2x128_si256(carried, carried, 0x08));
        uint32_t ends = (uint8_t) ~(continued >> 1);
        uint32_t lanes = _pext_u32(0x76543210, _pdep_u32(ends, 0x11111111) * 15);
        __m256i order = _mm256_srlv_epi32(_mm256_set1_epi32((int)lanes), nibbles);
        _mm256_storeu_si256((void *)next,
                            _mm256_permutevar8x32_epi32(_mm256_add_epi32(total, steps), order));
        next += _mm_popcnt_u32(ends);
        total = _mm256_add_epi32(total, _mm256_permutevar8x32_epi32(steps, _mm256_set1_epi32(7)));
    }
    return size > (size_t)(end - bytes) || indices[count - 1] >= people ? NULL : bytes + size;
}

/* Eight 2-bit items, each in the low bits of a lane. */
TARGET_AVX2 static inline __m256i spread_pairs(const uint8_t *items)
{
    return _mm256_srlv_epi32(_mm256_set1_epi32((int)little_32(items)),
                             _mm256_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14));
}

/* Vectors work out what to keep of each byte and what to put in it, which leaves little to do for
 * each person. */
TARGET_AVX2 static void set_codes_avx2(uint8_t *codes, const uint32_t *indices,
                                       const uint8_t *values, size_t count)
{
    const __m256i three = _mm256_set1_epi32(3);
    uint32_t offsets[PGEN_GROUP];
    uint32_t keep[PGEN_GROUP];
    uint32_t put[PGEN_GROUP];
    for (size_t start = 0; start < count; start += PGEN_GROUP) {
        for (size_t i = 0; i < PGEN_GROUP; i += 8) {
            __m256i people = _mm256_loadu_si256((const void *)(indices + start + i));
            __m256i shifts = _mm256_slli_epi32(_mm256_and_si256(people, three), 1);
            __m256i pairs = _mm256_and_si256(spread_pairs(values + (start + i) / 4), three);
            _mm256_storeu_si256((void *)(offsets + i), _mm256_srli_epi32(people, 2));
            _mm256_storeu_si256((void *)(keep + i), ~_mm256_sllv_epi32(three, shifts));
            _mm256_storeu_si256((void *)(put + i), _mm256_sllv_epi32(pairs, shifts));
        }
        size_t size = count - start < PGEN_GROUP ? count - start : PGEN_GROUP;
#pragma GCC unroll 4
        for (size_t i = 0; i < size; i++)
            codes[offsets[i]] = (uint8_t)((codes[offsets[i]] & keep[i]) | put[i]);
    }
}

TARGET_AVX2 static void widen_bits_avx2(uint8_t *codes, const uint8_t *bits, size_t people,
                                        unsigned clear, unsigned set)
{
    const __m128i spread =
        _mm_setr_epi8(0, 1, 4, 5, 16, 17, 20, 21, 64, 65, 68, 69, 80, 81, 84, 85);
    __m256i fours = _mm256_xor_si256(_mm256_mullo_epi16(_mm256_broadcastsi128_si256(spread),
                                                        _mm256_set1_epi16((short)(clear ^ set))),
                                     _mm256_set1_epi8((char)(clear * 0x55)));
    for (size_t i = 0; i < packed_size(people, 1); i += 16) {
        __m256i bytes = _mm256_cvtepu8_epi16(_mm_loadu_si128((const void *)(bits + i)));
        __m256i halves = _mm256_and_si256(_mm256_or_si256(bytes, _mm256_slli_epi16(bytes, 4)),
                                          _mm256_set1_epi8(15));
        _mm256_storeu_si256((void *)(codes + 2 * i), _mm256_shuffle_epi8(fours, halves));
    }
}

TARGET_AVX2 static bool expand_dosages_avx2(uint32_t *dosages, const uint8_t *codes,
                                            const uint8_t *present, const uint8_t *values,
                                            size_t people, const dosage_scale *scale)
{
    __m256i hard = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)scale->hard));
    for (size_t i = 0; i < people; i += 8) {
        __m256i pairs = spread_pairs(codes + i / 4);
        _mm256_storeu_si256((void *)(dosages + i), _mm256_permutevar8x32_epi32(hard, pairs));
    }
    return set_present(dosages, present, values, people, *scale);
}

TARGET_AVX512 static inline __m512i running_sums(__m512i values)
{
    __m512i zero = _mm512_setzero_si512();
    values = _mm512_add_epi32(values, _mm512_alignr_epi32(values, zero, 15));
    values = _mm512_add_epi32(values, _mm512_alignr_epi32(values, zero, 14));
    values = _mm512_add_epi32(values, _mm512_alignr_epi32(values, zero, 12));
    return _mm512_add_epi32(values, _mm512_alignr_epi32(values, zero, 8));
}

TARGET_AVX512 static const uint8_t *read_steps_avx512(uint32_t *indices, uint32_t first,
                                                      size_t count, size_t people,
                                                      const uint8_t *bytes, const uint8_t *end)
{
    uint128 continued;
    size_t size =
        measure_steps(_mm512_movepi8_mask(_mm512_loadu_si512(bytes)),
                      _mm512_movepi8_mask(_mm512_loadu_si512(bytes + 64)), count, &continued);
    if (size == 0)
        return read_steps(indices, first, count, people, bytes, end);
    __m512i total = _mm512_set1_epi32((int)first);
    uint32_t *next = indices;
    for (size_t at = 0; at < size; at += 16, continued >>= 16) {
        __m512i steps =
            _mm512_and_si512(_mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)(bytes + at))),
                             _mm512_set1_epi32(127));
        steps = running_sums(_mm512_mask_slli_epi32(steps, (__mmask16)continued, steps, 7));
        __mmask16 ends = (__mmask16) ~(continued >> 1);
        __m512i sums = _mm512_add_epi32(total, steps);
        _mm512_storeu_si512(next, _mm512_mask_compress_epi32(sums, ends, sums));
        next += _mm_popcnt_u32(ends);
        total = _mm512_add_epi32(total, _mm512_permutexvar_epi32(_mm512_set1_epi32(15), steps));
    }
    return size > (size_t)(end - bytes) || indices[count - 1] >= people ? NULL : bytes + size;
}

TARGET_AVX512 static bool expand_dosages_avx512(uint32_t *dosages, const uint8_t *codes,
                                                const uint8_t *present, const uint8_t *values,
                                                size_t people, const dosage_scale *scale)
{
    __m512i hard = _mm512_broadcast_i32x4(_mm_loadu_si128((const void *)scale->hard));
    __m512i shifts = _mm512_setr_epi32(0, 2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30);
    __m512i offset = _mm512_set1_epi32((int)scale->offset);
    __m512i factor = _mm512_set1_epi32((int)scale->factor);
    __m512i largest = _mm512_setzero_si512();
    for (size_t i = 0; i < people; i += 16) {
        __m512i pairs = _mm512_srlv_epi32(_mm512_set1_epi32((int)little_32(codes + i / 4)), shifts);
        __m512i result = _mm512_permutexvar_epi32(pairs, hard);
        if (present) {
            unsigned bits = little_16(present + i / 8);
            bits = people - i < 16 ? _bzhi_u32(bits, (unsigned)(people - i)) : bits;
            __m512i stored = _mm512_cvtepu16_epi32(_mm256_loadu_si256((const void *)values));
            /* The form that zeroes the other lanes waits for its last result on AMD. */
            stored = _mm512_mask_expand_epi32(stored, (__mmask16)bits, stored);
            values += (size_t)2 * (size_t)_mm_popcnt_u32(bits);
            largest = _mm512_mask_max_epu32(largest, (__mmask16)bits, largest, stored);
            result = _mm512_mask_add_epi32(result, (__mmask16)bits, offset,
                                           _mm512_mullo_epi32(stored, factor));
        }
        _mm512_storeu_si512(dosages + i, result);
    }
    return _mm512_reduce_max_epu32(largest) <= PGEN_DOSAGE_TWO;
}

#endif

const pgen_kernels *pgen_kernels_for(cpu_kind cpu)
{
    static const pgen_kernels KERNELS[CPU_KINDS] = {
        [CPU_PORTABLE] = {read_steps, set_codes, widen_bits, count_bits, count_codes,
                          expand_dosages},
#if defined(__x86_64__)
        [CPU_AVX2] = {read_steps_avx2, set_codes_avx2, widen_bits_avx2, count_bits_avx2,
                      count_codes_avx2, expand_dosages_avx2},
        [CPU_AVX512] = {read_steps_avx512, set_codes_avx2, widen_bits_avx2, count_bits_avx2,
                        count_codes_avx2, expand_dosages_avx512},
#endif
    };
    return &KERNELS[KERNELS[cpu].read_steps ? cpu : CPU_PORTABLE];
}
