/* Unaligned integers and floats in files. Every supported processor is little-endian. */
#ifndef CAIRS_IO_LITTLE_ENDIAN_H
#define CAIRS_IO_LITTLE_ENDIAN_H

#include <stdint.h>
#include <string.h>

static inline uint16_t little_16(const void *bytes)
{
    uint16_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static inline uint32_t little_32(const void *bytes)
{
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static inline uint64_t little_64(const void *bytes)
{
    uint64_t value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

static inline float little_float(const void *bytes)
{
    float value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

#endif
