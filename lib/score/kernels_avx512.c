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

#define OWN_ADD_SOME
#include "score/kernel_body.h"

/* Two sites' counts make a nibble, which picks one of sixteen sums that are held in registers. */
HELPER void add_some(int64_t *sums, size_t padded, const void *const *rows, const int64_t *weights,
                     size_t groups)
{
    const vector first_counts = {0, 1, 2, 0, 0, 1, 2, 0};
    const vector second_counts = {0, 0, 0, 0, 1, 1, 1, 1};
    const vector shifts = {0, 32, 4, 36, 8, 40, 12, 44};
    const uint64_t mask = EVERY_BYTE(0x33);
    vector tables[8][2];
#pragma GCC unroll 8
    for (size_t pair = 0; pair < 2 * groups; pair++) {
        uint64_t second = (uint64_t)weights[2 * pair + 1];
        tables[pair][0] = first_counts * (uint64_t)weights[2 * pair] + second_counts * second;
        tables[pair][1] = tables[pair][0] + 2 * second;
    }
    for (size_t first = 0; first < padded; first += PEOPLE_STEP) {
        /* A word has sixteen people's nibbles: the even ones' in its low half. */
        _Alignas(64) uint64_t words[8][16];
#pragma GCC unroll 8
        for (size_t pair = 0; pair < 2 * groups; pair++) {
            vector one = load((const uint8_t *)rows[2 * pair] + first / 4);
            vector two = load((const uint8_t *)rows[2 * pair + 1] + first / 4);
            __m512i evens = (__m512i)((one & mask) | (two << 2 & ~mask));
            __m512i odds = (__m512i)((one >> 2 & mask) | (two & ~mask));
            store(words[pair], (vector)_mm512_unpacklo_epi32(evens, odds));
            store(words[pair] + 8, (vector)_mm512_unpackhi_epi32(evens, odds));
        }
        for (size_t word = 0; word < 16; word++) {
            int64_t *own = sums + first + 16 * ((word & 6) * 2 + (word >> 3) * 2 + (word & 1));
            vector near = load(own);
            vector far = load(own + 8);
#pragma GCC unroll 8
            for (size_t pair = 0; pair < 2 * groups; pair++) {
                __m512i low = (__m512i)tables[pair][0];
                __m512i high = (__m512i)tables[pair][1];
                vector nibbles = words[pair][word] >> shifts;
                near += (vector)_mm512_permutex2var_epi64(low, (__m512i)nibbles, high);
                far += (vector)_mm512_permutex2var_epi64(low, (__m512i)(nibbles >> 16), high);
            }
            store(own, near);
            store(own + 8, far);
        }
    }
}

const kernels AVX512_KERNELS = KERNELS_WITH(4);
#endif
