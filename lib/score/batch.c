#include "score/batch.h"

#include "score/accumulator.h"

#include <stdlib.h>

enum { FEW_SCORES = 2, DOSAGE_TILE = 2048, SWEEP_STEP = 48 /* rows that suit every add_codes */ };

/* For few scores the rows should stay in the second-level cache. For many, what matters is to sweep
 * over the sums seldom. */
static size_t choose_capacity(bool holds_dosages, size_t score_count, size_t row_size)
{
    bool few = score_count <= FEW_SCORES;
    size_t fitting = (few ? (size_t)(holds_dosages ? 256 : 600) << 10 : (size_t)7 << 20) / row_size;
    if (holds_dosages)
        return fitting < 4 ? 4 : fitting > MOST_DOSAGE_ROWS ? MOST_DOSAGE_ROWS : fitting;
    size_t step = few ? SWEEP_STEP : WIDE_STEP;
    size_t most = few || score_count > 1024 ? 2 * SWEEP_STEP : 512;
    return fitting < step ? step : fitting > most ? most : fitting / step * step;
}

batch *batch_new(bool holds_dosages, size_t score_count, size_t padded)
{
    batch *waiting = array_new(1, sizeof *waiting);
    if (!waiting)
        return NULL;
    /* An odd number of cache lines, so that the rows do not all compete for the same cache sets. */
    size_t row_size = (holds_dosages ? padded * sizeof(uint32_t) : padded / 4) | 64;
    size_t capacity = choose_capacity(holds_dosages, score_count, row_size);
    *waiting =
        (batch){holds_dosages, score_count, padded, .capacity = capacity, .row_size = row_size};
    waiting->rows = aligned_new(&waiting->memory[0], capacity * row_size);
    waiting->term_rows = array_new(score_count * capacity, sizeof *waiting->term_rows);
    waiting->term_weights = array_new(score_count * capacity, sizeof *waiting->term_weights);
    waiting->term_counts = array_new(score_count, sizeof *waiting->term_counts);
    waiting->pointers = array_new(capacity, sizeof *waiting->pointers);
    bool fine = waiting->rows && waiting->term_rows && waiting->term_weights &&
                waiting->term_counts && waiting->pointers;
    if (fine && !holds_dosages && score_count > FEW_SCORES) {
        size_t lanes = score_count + WIDE_SCORES;
        waiting->wide_weights =
            aligned_new(&waiting->memory[1], lanes * capacity * sizeof(int64_t));
        waiting->wide_scratch = aligned_new(&waiting->memory[2], wide_scratch_size(capacity));
        waiting->wide_sums = array_new(lanes, sizeof *waiting->wide_sums);
        fine = waiting->wide_weights && waiting->wide_scratch && waiting->wide_sums;
    }
    if (fine)
        return waiting;
    batch_free(waiting);
    return NULL;
}

void batch_free(batch *waiting)
{
    if (!waiting)
        return;
    for (size_t i = 0; i < COUNT_OF(waiting->memory); i++)
        free(waiting->memory[i]);
    free(waiting->term_rows);
    free(waiting->term_weights);
    free(waiting->term_counts);
    free((void *)waiting->pointers);
    free((void *)waiting->wide_sums);
    free(waiting);
}

static weighted_rows rows_of(batch *waiting, size_t score)
{
    size_t first = score * waiting->capacity;
    size_t count = waiting->term_counts[score];
    for (size_t i = 0; i < count; i++)
        waiting->pointers[i] = waiting->rows + waiting->term_rows[first + i] * waiting->row_size;
    return (weighted_rows){count, waiting->pointers, waiting->term_weights + first};
}

static bool is_dense(const batch *waiting, size_t score)
{
    return waiting->term_counts[score] * (size_t)3 > waiting->count;
}

/* Adds the scores that are worth the wide kernel, and takes their terms off the batch. */
static void flush_wide(batch *waiting, const kernels *run, int64_t *whole)
{
    size_t lanes = 0;
    for (size_t score = 0; score < waiting->score_count; score++)
        lanes += is_dense(waiting, score);
    if (lanes % WIDE_SCORES < run->fewest_wide)
        lanes -= lanes % WIDE_SCORES;
    if (lanes == 0 || waiting->count < WIDE_STEP)
        return;
    size_t rows = (waiting->count + WIDE_STEP - 1) / WIDE_STEP * WIDE_STEP;
    size_t blocks = (lanes + WIDE_SCORES - 1) / WIDE_SCORES;
    memset(waiting->wide_weights, 0, blocks * rows * WIDE_SCORES * sizeof(int64_t));
    for (size_t lane = lanes; lane < blocks * WIDE_SCORES; lane++)
        waiting->wide_sums[lane] = NULL;
    for (size_t score = 0, lane = 0; lane < lanes; score++) {
        if (!is_dense(waiting, score))
            continue;
        int64_t *column =
            waiting->wide_weights + lane / WIDE_SCORES * rows * WIDE_SCORES + lane % WIDE_SCORES;
        size_t first = score * waiting->capacity;
        for (size_t at = first; at < first + waiting->term_counts[score]; at++)
            column[(size_t)waiting->term_rows[at] * WIDE_SCORES] = waiting->term_weights[at];
        waiting->term_counts[score] = 0;
        waiting->wide_sums[lane++] = whole + score * waiting->padded;
    }
    for (size_t row = 0; row < rows; row++)
        waiting->pointers[row] = waiting->rows + row * waiting->row_size;
    run->add_wide(waiting->padded,
                  &(wide_batch){rows, blocks, waiting->pointers, waiting->wide_weights,
                                waiting->wide_sums, waiting->wide_scratch});
}

void batch_flush(batch *waiting, const kernels *run, int64_t *whole, int64_t *fraction)
{
    size_t padded = waiting->padded;
    if (waiting->wide_weights)
        flush_wide(waiting, run, whole);
    /* Many scores share each tile of dosages while it is in cache. */
    size_t tile =
        waiting->holds_dosages && waiting->score_count > FEW_SCORES ? DOSAGE_TILE : padded;
    for (size_t first = 0; first < padded; first += tile)
        for (size_t score = 0; score < waiting->score_count; score++) {
            if (waiting->term_counts[score] == 0)
                continue;
            if (waiting->holds_dosages)
                run->add_dosages(whole + score * padded, fraction + score * padded, first,
                                 first + tile < padded ? first + tile : padded,
                                 rows_of(waiting, score));
            else
                run->add_codes(whole + score * padded, padded, rows_of(waiting, score));
        }
    memset(waiting->term_counts, 0, waiting->score_count * sizeof *waiting->term_counts);
    waiting->count = 0;
}
