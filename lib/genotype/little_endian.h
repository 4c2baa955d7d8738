/* Little-endian integers at any address. Compilers make each a single load. */
#ifndef CAIRS_GENOTYPE_LITTLE_ENDIAN_H
#define CAIRS_GENOTYPE_LITTLE_ENDIAN_H

#include <stddef.h>
#include <stdint.h>

static inline uint32_t load_u16(const void *at)
{
    const uint8_t *bytes = at;
    return bytes[0] | (uint32_t)bytes[1] << 8;
}

static inline uint32_t load_u32(const void *at)
{
    return load_u16(at) | load_u16((const uint8_t *)at + 2) << 16;
}

static inline uint64_t load_u64(const void *at)
{
    return load_u32(at) | (uint64_t)load_u32((const uint8_t *)at + 4) << 32;
}

/* Item `index` of an array of `width` bits each, up to 32, packed from the low bits up. It loads
 * eight bytes, so the array needs slack after it. */
static inline uint32_t load_packed(const uint8_t *items, uint64_t index, unsigned width)
{
    uint64_t bit = index * width;
    return (uint32_t)(load_u64(items + bit / 8) >> bit % 8 & ((UINT64_C(1) << width) - 1));
}

static inline uint64_t packed_size(uint64_t count, unsigned width)
{
    return (count * width + 7) / 8;
}

#endif
