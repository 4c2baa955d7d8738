#include "score/kernels.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define KERNEL TARGET_AVX2
#define VECTOR_BYTES 32
typedef uint64_t vector __attribute__((vector_size(VECTOR_BYTES)));

KERNEL ALWAYS_INLINE unsigned nonzero_lanes(vector words)
{
    return (unsigned)_mm256_movemask_pd((__m256d)(words == 0)) ^ 15;
}

KERNEL ALWAYS_INLINE unsigned negative_halves(vector words)
{
    return (unsigned)_mm256_movemask_ps((__m256)words);
}

KERNEL ALWAYS_INLINE vector widen(const uint32_t *values)
{
    return (vector)_mm256_cvtepu32_epi64(_mm_loadu_si128((const void *)values));
}

KERNEL ALWAYS_INLINE vector multiply(vector values, uint64_t weight)
{
    __m256i low = _mm256_set1_epi32((int)(uint32_t)weight);
    __m256i high = _mm256_set1_epi32((int)(uint32_t)(weight >> 32));
    return (vector)_mm256_mul_epu32((__m256i)values, low) +
           ((vector)_mm256_mul_epu32((__m256i)values, high) << 32);
}

KERNEL ALWAYS_INLINE vector look_up(vector table, vector indexes)
{
    return (vector)_mm256_shuffle_epi8((__m256i)table, (__m256i)indexes);
}

KERNEL ALWAYS_INLINE vector add_bytes(vector bytes)
{
    return (vector)_mm256_sad_epu8((__m256i)bytes, _mm256_setzero_si256());
}

#include "score/kernel_body.h"

const kernels AVX2_KERNELS = KERNELS_WITH(2);
#endif
