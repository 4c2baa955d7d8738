/* What missing calls add to a person's sums: their fill, the variance lost, and the doubt. */
#ifndef CAIRS_SCORE_GAPS_H
#define CAIRS_SCORE_GAPS_H

#include "score/kernels.h"
#include "score/ledger.h"

/* A missing call takes the cohort's mean only where this many were called. */
enum { FEWEST_FOR_MEAN = 50 };

typedef struct gap_adder gap_adder;

/* Borrows the ledger. NULL without memory. */
gap_adder *gaps_new(ledger *book, const kernels *run, bool fills_with_mean);
void gaps_free(gap_adder *adder);

/* Sets `*mean_used` to the cohort's frequency if the calls took it. False without memory. */
bool gaps_add(gap_adder *adder, size_t bucket_index, size_t site_index, const row_facts *row,
              double *mean_used);

/* Adds what is waiting. */
void gaps_flush(gap_adder *adder);

/* Of the allele counted, or NaN if too few people were called. */
double row_frequency(const row_facts *row, size_t people);

#endif
