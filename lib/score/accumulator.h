/* One worker's sums. Sites wait in batches, so that the kernels can add many in one sweep. */
#ifndef CAIRS_SCORE_ACCUMULATOR_H
#define CAIRS_SCORE_ACCUMULATOR_H

#include "score/kernels.h"
#include "score/tally.h"

/* Up to this many people are summed one by one, which is also the definition that the kernels are
 * tested against. A missing call takes the cohort's mean only where this many were called. */
enum { DIRECT_PEOPLE = 8, FEWEST_FOR_MEAN = 50 };

static inline size_t padded_people(size_t people)
{
    return (people + PEOPLE_STEP - 1) / PEOPLE_STEP * PEOPLE_STEP;
}

/* Zeroed memory on a 64-byte boundary, or NULL. `*memory` is what to free. */
void *aligned_new(void **memory, size_t size);

typedef struct accumulator accumulator;

/* Reads only the tally's set and people until it is drained. */
int accumulator_new(accumulator **out, tally *counted, cpu_kind cpu, bool fills_with_mean,
                    cairs_error *error);
void accumulator_free(accumulator *adder);

/* Where the next site's dosages for this bucket may be decoded, to save a copy. */
uint32_t *accumulator_space(accumulator *adder, size_t bucket_index);

/* Adds a site's terms. `*mean_used` is the cohort's frequency if missing calls took it, else NaN.
 */
int accumulator_add(accumulator *adder, size_t bucket_index, size_t site_index, const calls *copies,
                    double *mean_used, cairs_error *error);

/* Adds what is waiting. */
int accumulator_flush(accumulator *adder, cairs_error *error);

/* After that, from one thread at a time: moves the sums to the tally. */
void accumulator_drain(accumulator *adder);

#endif
