#include "score/batch.h"

#include <stdlib.h>

enum {
    FEW_SCORES = 2,
    SWEEP_STEP = 48 /* rows that suit every add_codes */
};

/* For few scores the rows should stay in the second-level cache. For many, what matters is to sweep
 * over the sums seldom. */
static size_t choose_capacity(bool holds_dosages, size_t score_count, size_t row_size)
{
    bool few = score_count <= FEW_SCORES;
    size_t kilobytes = !few ? 7 << 10 : holds_dosages ? 256 : 600;
    size_t fitting = (kilobytes << 10) / row_size;
    size_t most_dosages = few ? DOSAGE_STEP : 3 * DOSAGE_STEP;
    if (holds_dosages)
        return fitting < 4 ? 4 : fitting > most_dosages ? most_dosages : fitting;
    size_t step = few ? SWEEP_STEP : WIDE_STEP;
    size_t most = few || score_count > 1024 ? 2 * step : 512;
    return fitting < step ? step : fitting > most ? most : fitting / step * step;
}

static size_t block_count(const batch *waiting)
{
    return (waiting->score_count + WIDE_SCORES - 1) / WIDE_SCORES;
}

batch *batch_new(row_kind kind, size_t score_count, size_t padded)
{
    bool holds_dosages = kind != ROWS_OF_CODES;
    sum_kind into = kind == ROWS_OF_BLURS ? SUM_BLUR_WHOLE : SUM_WHOLE;
    batch *waiting = array_new(1, sizeof *waiting);
    if (!waiting)
        return NULL;
    /* An odd number of cache lines, so that the rows do not all compete for the same cache sets. */
    size_t row_size = (holds_dosages ? padded * sizeof(uint32_t) : padded / 4) | 64;
    size_t capacity = choose_capacity(holds_dosages, score_count, row_size);
    *waiting = (batch){into,   holds_dosages,        score_count,
                       padded, .capacity = capacity, .row_size = row_size};
    size_t lanes = block_count(waiting) * WIDE_SCORES;
    waiting->rows = array_new_aligned(&waiting->memory[0], capacity * row_size);
    waiting->term_rows = array_new(score_count * capacity, sizeof *waiting->term_rows);
    waiting->term_weights = array_new(score_count * capacity, sizeof *waiting->term_weights);
    waiting->term_counts = array_new(lanes, sizeof *waiting->term_counts);
    waiting->pointers = array_new(capacity, sizeof *waiting->pointers);
    waiting->is_wide = array_new(block_count(waiting), sizeof *waiting->is_wide);
    bool fine = waiting->rows && waiting->term_rows && waiting->term_weights &&
                waiting->term_counts && waiting->pointers && waiting->is_wide;
    if (fine && !holds_dosages && score_count > FEW_SCORES) {
        waiting->wide_weights =
            array_new_aligned(&waiting->memory[1], lanes * capacity * sizeof(int64_t));
        waiting->wide_scratch = array_new_aligned(&waiting->memory[2], wide_scratch_size(capacity));
        fine = waiting->wide_weights && waiting->wide_scratch;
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
    free(waiting->is_wide);
    free(waiting);
}

static int64_t *block_weights(const batch *waiting, size_t block)
{
    return waiting->wide_weights + block * waiting->capacity * WIDE_SCORES;
}

/* Lays out the weights of the blocks that are worth the wide kernel. Returns whether any is. */
static bool choose_wide(batch *waiting, const kernels *run, size_t wide_rows)
{
    bool any = false;
    for (size_t block = 0; waiting->wide_weights && block < block_count(waiting); block++) {
        const uint16_t *counts = waiting->term_counts + block * WIDE_SCORES;
        size_t terms = 0;
        for (size_t lane = 0; lane < WIDE_SCORES; lane++)
            terms += counts[lane];
        if (!(waiting->is_wide[block] = terms >= run->fewest_wide * wide_rows))
            continue;
        any = true;
        int64_t *weights = block_weights(waiting, block);
        memset(weights, 0, wide_rows * WIDE_SCORES * sizeof *weights);
        for (size_t lane = 0; lane < WIDE_SCORES; lane++) {
            size_t first = (block * WIDE_SCORES + lane) * waiting->capacity;
            for (size_t at = first; at < first + counts[lane]; at++)
                weights[(size_t)waiting->term_rows[at] * WIDE_SCORES + lane] =
                    waiting->term_weights[at];
        }
    }
    return any;
}

/* One tile of people in the middle of a flush. */
typedef struct sweep {
    batch *waiting;
    const kernels *run;
    int64_t *whole, *fraction; /* [score][padded] */
    size_t first;
    wide_tile tile;
} sweep;

static const void *row_in_tile(const sweep *now, size_t row)
{
    const batch *waiting = now->waiting;
    return waiting->rows + row * waiting->row_size +
           (waiting->holds_dosages ? now->first * sizeof(uint32_t) : now->first / 4);
}

static void add_score(const sweep *now, size_t score)
{
    batch *waiting = now->waiting;
    size_t first = score * waiting->capacity;
    size_t at = score * waiting->padded + now->first;
    weighted_rows rows = {waiting->term_counts[score], waiting->pointers,
                          waiting->term_weights + first};
    for (size_t i = 0; i < rows.count; i++)
        waiting->pointers[i] = row_in_tile(now, waiting->term_rows[first + i]);
    if (waiting->holds_dosages)
        now->run->add_dosages(now->whole + at, now->fraction + at, now->tile.people, rows);
    else
        now->run->add_codes(now->whole + at, now->tile.people, rows);
}

static void add_block(const sweep *now, const ledger *book, size_t block)
{
    const batch *waiting = now->waiting;
    size_t first = block * WIDE_SCORES;
    size_t part = now->first / WIDE_TILE * block_count(waiting) + block;
    int64_t *sums[WIDE_SCORES] = {NULL};
    bool any = false;
    for (size_t score = first; score < first + WIDE_SCORES && score < waiting->score_count;
         score++) {
        sums[score - first] = now->whole + score * waiting->padded + now->first;
        any |= waiting->term_counts[score] != 0;
    }
    if (!any)
        return;
    if (waiting->is_wide[block])
        now->run->sum_wide(&now->tile, block_weights(waiting, block));
    ledger_lock(book, part);
    if (waiting->is_wide[block])
        now->run->spill_wide(&now->tile, sums);
    for (size_t score = first; !waiting->is_wide[block] && score < first + WIDE_SCORES; score++)
        if (waiting->term_counts[score])
            add_score(now, score);
    ledger_unlock(book, part);
}

bool batch_flush(batch *waiting, const kernels *run, ledger *book, size_t bucket_index)
{
    size_t wide_rows = (waiting->count + WIDE_STEP - 1) / WIDE_STEP * WIDE_STEP;
    sweep now = {waiting, run, ledger_sums(book, bucket_index, waiting->into),
                 waiting->holds_dosages ? ledger_sums(book, bucket_index, waiting->into + 1) : NULL,
                 .tile = {.row_count = wide_rows, waiting->wide_scratch}};
    if (!now.whole || (waiting->holds_dosages && !now.fraction))
        return false;
    bool any_wide = choose_wide(waiting, run, wide_rows);
    /* Many scores share each tile of rows while it is in cache. */
    size_t tile = book->locks || waiting->score_count > FEW_SCORES ? WIDE_TILE : waiting->padded;
    for (; now.first < waiting->padded; now.first += tile) {
        now.tile.people = waiting->padded - now.first < tile ? waiting->padded - now.first : tile;
        if (any_wide) {
            for (size_t row = 0; row < wide_rows; row++)
                waiting->pointers[row] = row_in_tile(&now, row);
            run->take_wide(&now.tile, waiting->pointers);
        }
        for (size_t block = 0; block < block_count(waiting); block++)
            add_block(&now, book, block);
    }
    memset(waiting->term_counts, 0, waiting->score_count * sizeof *waiting->term_counts);
    waiting->count = 0;
    return true;
}
