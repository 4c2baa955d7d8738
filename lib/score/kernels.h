/* The inner loops of a pass. They work in integers, so every set of kernels gives the same sums. */
#ifndef CAIRS_SCORE_KERNELS_H
#define CAIRS_SCORE_KERNELS_H

#include "base/cpu.h"

#include <stddef.h>
#include <stdint.h>

/* A row holds one site's copies for everyone: 2-bit counts, or 32-bit dosages, with 0 for a missing
 * call. Rows and sums are padded with zeros to a multiple of PEOPLE_STEP and aligned to 64 bytes.
 */
enum {
    PEOPLE_STEP = 256,
    WIDE_SCORES = 8, /* many scores go in blocks of this many */
    WIDE_STEP = 64,  /* and rows in multiples of this */
    WIDE_GROUPS = WIDE_STEP / 4,
    WIDE_TILE = 2048, /* for this many people at a time */
    DOSAGE_STEP = 15, /* more rows at once could overflow: 42 bits of weight, 17 of dosage */
    COMBINATIONS = 81 /* of four sites' counts */
};

static inline size_t padded_people(size_t people)
{
    return (people + PEOPLE_STEP - 1) / PEOPLE_STEP * PEOPLE_STEP;
}

/* What taking a row finds. `missing` has room for everyone, padded, and MISSING_SLACK more. It gets
 * those with no call, in order. */
enum { MISSING_SLACK = 16 };
typedef struct row_facts {
    uint32_t *missing;
    size_t missing_count;
    uint64_t total; /* of the dosages */
} row_facts;

/* One score's share of a batch. */
typedef struct weighted_rows {
    size_t count;
    const void *const *rows;
    const int64_t *weights;
} weighted_rows;

/* One tile of people, for scores that have weights at most of a batch's rows. */
typedef struct wide_tile {
    size_t people, row_count;
    void *scratch; /* of wide_scratch_size bytes, aligned */
} wide_tile;

static inline size_t wide_scratch_size(size_t row_count)
{
    return (size_t)(WIDE_TILE + WIDE_GROUPS * COMBINATIONS) * WIDE_SCORES * sizeof(int64_t) +
           row_count / 4 * WIDE_TILE * sizeof(uint16_t);
}

typedef struct kernels {
    void (*take_codes)(uint8_t *row, const uint8_t *codes, const uint8_t meaning[4], size_t people,
                       row_facts *facts);
    void (*take_dosages)(uint32_t *row, size_t people, row_facts *facts);
    /* Writes DOSAGE_BLUR for a row that was taken. Returns whether any is not 0. */
    bool (*take_blurs)(uint32_t *blurs, const uint32_t *dosages, size_t padded);
    void (*add_codes)(int64_t *sums, size_t padded, weighted_rows batch);

    /* Many scores: take the rows once, then sum each block of scores, whose weights are laid out as
     * [row][WIDE_SCORES], and spill it into their sums, which are NULL where it is not full. */
    void (*take_wide)(const wide_tile *tile, const void *const *rows);
    void (*sum_wide)(const wide_tile *tile, const int64_t *weights);
    void (*spill_wide)(const wide_tile *tile, int64_t *const sums[WIDE_SCORES]);
    size_t fewest_wide; /* scores in a block for that to be the quicker */

    /* A sum is whole x DOSAGE_ONE + fraction. */
    void (*add_dosages)(int64_t *whole, int64_t *fraction, size_t padded, weighted_rows batch);

    /* Adds `width` amounts to each missing person's sums, which start every `stride` items. */
    void (*add_gaps)(int64_t *sums, size_t stride, const uint32_t *missing, size_t count,
                     const int64_t *amounts, size_t width);
} kernels;

const kernels *kernels_for(cpu_kind kind);

extern const kernels PORTABLE_KERNELS, AVX2_KERNELS, AVX512_KERNELS, NEON_KERNELS;

#endif
