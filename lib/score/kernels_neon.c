#include "score/kernels.h"

#if defined(__aarch64__)
#include <arm_neon.h>

#define KERNEL
#define VECTOR_BYTES 16
typedef uint64_t vector __attribute__((vector_size(VECTOR_BYTES)));

ALWAYS_INLINE unsigned nonzero_lanes(vector words)
{
    uint64x2_t bits = {1, 2};
    return (unsigned)vaddvq_u64(vandq_u64(vtstq_u64((uint64x2_t)words, (uint64x2_t)words), bits));
}

ALWAYS_INLINE unsigned negative_halves(vector words)
{
    uint32x4_t bits = {1, 2, 4, 8};
    return vaddvq_u32(vandq_u32(vcltzq_s32((int32x4_t)words), bits));
}

ALWAYS_INLINE vector widen(const uint32_t *values)
{
    return (vector)vmovl_u32(vld1_u32(values));
}

ALWAYS_INLINE vector multiply(vector values, uint64_t weight)
{
    uint32x2_t narrow = vmovn_u64((uint64x2_t)values);
    uint64x2_t high = vshll_n_u32(vmul_n_u32(narrow, (uint32_t)(weight >> 32)), 32);
    return (vector)vmlal_n_u32(high, narrow, (uint32_t)weight);
}

ALWAYS_INLINE vector look_up(vector table, vector indexes)
{
    return (vector)vqtbl1q_u8((uint8x16_t)table, (uint8x16_t)indexes);
}

ALWAYS_INLINE vector add_bytes(vector bytes)
{
    return (vector)vpaddlq_u32(vpaddlq_u16(vpaddlq_u8((uint8x16_t)bytes)));
}

#include "score/kernel_body.h"

const kernels NEON_KERNELS = KERNELS_WITH(3);
#endif
