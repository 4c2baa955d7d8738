/* Arrays whose items are a few bits each, packed from the low bits up. */
#ifndef CAIRS_GENOTYPE_PACKED_H
#define CAIRS_GENOTYPE_PACKED_H

#include "io/little_endian.h"

/* `width` is at most 32. It loads eight bytes, so the array needs slack after it. */
static inline uint32_t load_packed(const uint8_t *items, uint64_t index, unsigned width)
{
    uint64_t bit = index * width;
    return (uint32_t)(little_64(items + bit / 8) >> bit % 8 & ((UINT64_C(1) << width) - 1));
}

static inline uint64_t packed_size(uint64_t count, unsigned width)
{
    return (count * width + 7) / 8;
}

#endif
