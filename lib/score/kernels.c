/* The portable kernels, on the 16-byte vectors that compilers provide for any processor. */
#include "score/kernels.h"

#define KERNEL
#define VECTOR_BYTES 16
typedef uint64_t vector __attribute__((vector_size(VECTOR_BYTES)));

ALWAYS_INLINE unsigned nonzero_lanes(vector words)
{
    return (unsigned)(words[0] != 0) | (unsigned)(words[1] != 0) << 1;
}

ALWAYS_INLINE unsigned negative_halves(vector words)
{
    vector signs = (words >> 31 & 1) | (words >> 62 & 2);
    return (unsigned)(signs[0] | signs[1] << 2);
}

ALWAYS_INLINE vector widen(const uint32_t *values)
{
    return (vector){values[0], values[1]};
}

ALWAYS_INLINE vector multiply(vector values, uint64_t weight)
{
    return (vector){values[0] * weight, values[1] * weight};
}

ALWAYS_INLINE vector look_up(vector table, vector indexes)
{
    typedef uint8_t bytes __attribute__((vector_size(VECTOR_BYTES)));
    bytes found = (bytes)indexes;
    for (size_t i = 0; i < VECTOR_BYTES; i++)
        found[i] = ((bytes)table)[found[i]];
    return (vector)found;
}

ALWAYS_INLINE vector add_bytes(vector bytes)
{
    const uint64_t evens = UINT64_C(0x00ff00ff00ff00ff);
    return ((bytes & evens) + (bytes >> 8 & evens)) * UINT64_C(0x0001000100010001) >> 48;
}

#include "score/kernel_body.h"

const kernels PORTABLE_KERNELS = KERNELS_WITH(3);

const kernels *kernels_for(cpu_kind kind)
{
#if defined(__x86_64__)
    if (kind == CPU_AVX512)
        return &AVX512_KERNELS;
    if (kind == CPU_AVX2)
        return &AVX2_KERNELS;
#elif defined(__aarch64__)
    if (kind == CPU_NEON)
        return &NEON_KERNELS;
#endif
    (void)kind;
    return &PORTABLE_KERNELS;
}
