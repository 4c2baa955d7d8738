/* Seeded random numbers, the same on every machine: SplitMix64 (Steele, Lea and Flood 2014). */
#ifndef CAIRS_BASE_RANDOM_H
#define CAIRS_BASE_RANDOM_H

#include "base/number.h"

#include <math.h>

typedef struct generator {
    uint64_t state;
} generator;

static inline uint64_t random_bits(generator *source)
{
    uint64_t bits = source->state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

/* Each task draws from its own stream, so the number of threads cannot change what it draws. */
static inline generator random_stream(uint64_t seed, uint64_t stream)
{
    generator mixer = {seed};
    mixer.state = random_bits(&mixer) ^ stream;
    return (generator){random_bits(&mixer)};
}

/* Strictly between 0 and 1. */
static inline double random_uniform(generator *source)
{
    return ((double)(random_bits(source) >> 12) + 0.5) * 0x1p-52;
}

static inline size_t random_below(generator *source, size_t limit)
{
    return (size_t)((uint128)random_bits(source) * limit >> 64);
}

static inline double random_normal(generator *source)
{
    double radius = sqrt(-2 * log(random_uniform(source)));
    return radius * cos(6.283185307179586 * random_uniform(source));
}

#endif
