/* Rows that wait to be added, and each score's weights for them. */
#ifndef CAIRS_SCORE_BATCH_H
#define CAIRS_SCORE_BATCH_H

#include "score/ledger.h"

typedef enum row_kind { ROWS_OF_CODES, ROWS_OF_DOSAGES, ROWS_OF_BLURS, ROW_KINDS } row_kind;

typedef struct batch {
    sum_kind into; /* and for dosages, the fraction after it */
    bool holds_dosages;
    size_t score_count, padded;
    size_t count, capacity, row_size;
    uint8_t *rows;
    /* [score][capacity], of which a score uses the first term_counts[score]. */
    uint16_t *term_rows;
    int64_t *term_weights;
    uint16_t *term_counts;
    /* For handing over to the kernels. */
    const void **pointers;
    int64_t *wide_weights;
    bool *is_wide; /* by block of scores */
    void *wide_scratch;
    void *memory[3];
} batch;

/* NULL without memory. */
batch *batch_new(row_kind kind, size_t score_count, size_t padded);
void batch_free(batch *waiting);

/* Where the next row goes. Terms are added to it, and then `count` is raised. */
static inline void *batch_next_row(const batch *waiting)
{
    return waiting->rows + waiting->count * waiting->row_size;
}

static inline void batch_add_term(batch *waiting, size_t score, int64_t weight)
{
    size_t at = score * waiting->capacity + waiting->term_counts[score]++;
    waiting->term_rows[at] = (uint16_t)waiting->count;
    waiting->term_weights[at] = weight;
}

/* Adds every row to a bucket's sums, and empties the batch. False without memory. */
bool batch_flush(batch *waiting, const kernels *run, ledger *book, size_t bucket_index);

#endif
