/* Which of 64 bytes equal a given one, as a bit for each: the base of the quick text loops. */
#ifndef CAIRS_GENOTYPE_BYTE_MASKS_H
#define CAIRS_GENOTYPE_BYTE_MASKS_H

#include "base/cpu.h"
#include "io/little_endian.h"

/* A loop is written once with one of these as an argument, and inlined under each target. */
typedef uint64_t (*byte_matcher)(const char *bytes, char sought);

#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (uint8_t)(value))

static inline uint64_t match_portable(const char *bytes, char sought)
{
    uint64_t mask = 0;
    for (size_t i = 0; i < 64; i += 8) {
        uint64_t word = little_64(bytes + i) ^ EACH_BYTE(sought);
        uint64_t zeros = ~(((word & EACH_BYTE(0x7f)) + EACH_BYTE(0x7f)) | word) & EACH_BYTE(0x80);
        mask |= (zeros * UINT64_C(0x0002040810204081)) >> 56 << i;
    }
    return mask;
}

#ifdef TARGET_AVX2
#include <immintrin.h>

TARGET_AVX2 static inline uint64_t match_avx2(const char *bytes, char sought)
{
    __m256i all = _mm256_set1_epi8(sought);
    __m256i low = _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)bytes), all);
    __m256i high = _mm256_cmpeq_epi8(_mm256_loadu_si256((const void *)(bytes + 32)), all);
    return (uint32_t)_mm256_movemask_epi8(low) | (uint64_t)_mm256_movemask_epi8(high) << 32;
}

TARGET_AVX512 static inline uint64_t match_avx512(const char *bytes, char sought)
{
    return _mm512_cmpeq_epi8_mask(_mm512_loadu_si512(bytes), _mm512_set1_epi8(sought));
}
#endif

/* The place of the lowest bit, and some place below 64 if there is none. */
ALWAYS_INLINE uint32_t lowest_bit(uint64_t mask)
{
    return (uint32_t)__builtin_ctzll(mask | UINT64_C(1) << 63);
}

#endif
