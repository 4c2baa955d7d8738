/* Seeded random numbers, the same on every machine: SplitMix64 (Steele, Lea and Flood 2014). */
#ifndef CAIRS_BASE_RANDOM_H
#define CAIRS_BASE_RANDOM_H

#include "base/number.h"

#include <math.h>

typedef struct generator {
    uint64_t state;
} generator;

static inline uint64_t random_bits(generator *draws)
{
    uint64_t bits = draws->state += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

/* Each task draws from its own stream, so the number of threads cannot change what it draws. */
static inline generator random_stream(uint64_t seed, uint64_t task)
{
    generator mixer = {seed};
    mixer.state = random_bits(&mixer) ^ task;
    return (generator){random_bits(&mixer)};
}

/* Strictly between 0 and 1. */
static inline double random_uniform(generator *draws)
{
    return ((double)(random_bits(draws) >> 12) + 0.5) * 0x1p-52;
}

static inline size_t random_below(generator *draws, size_t limit)
{
    return (size_t)((uint128)random_bits(draws) * limit >> 64);
}

static inline double random_normal(generator *draws)
{
    double radius = sqrt(-2 * log(random_uniform(draws)));
    return radius * cos(6.283185307179586 * random_uniform(draws));
}

#endif
