/* One worker's sums. Sites wait in batches, so that the kernels can add many in one sweep. */
#ifndef CAIRS_SCORE_ACCUMULATOR_H
#define CAIRS_SCORE_ACCUMULATOR_H

#include "score/ledger.h"

typedef struct accumulator accumulator;

/* Without `locks`, it reads only the tally's set and people until it is drained. */
int accumulator_new(accumulator **out, tally *counted, sum_locks *locks, cpu_kind cpu,
                    bool fills_with_mean, cairs_error *error);
void accumulator_free(accumulator *adder);

/* Where the next site's dosages for this bucket may be decoded, to save a copy. */
uint32_t *accumulator_space(accumulator *adder, size_t bucket_index);

/* Adds a site's terms. `*mean_used` is the cohort's frequency if missing calls took it, else NaN.
 */
int accumulator_add(accumulator *adder, size_t bucket_index, size_t site_index, const calls *copies,
                    double *mean_used, cairs_error *error);

/* The effect allele's frequency at the site just added, or NaN if too few were called. */
double accumulator_frequency(const accumulator *adder);

/* Adds what is waiting. */
int accumulator_flush(accumulator *adder, cairs_error *error);

/* After that, from one thread at a time: moves the sums to the tally. */
void accumulator_drain(accumulator *adder);

#endif
