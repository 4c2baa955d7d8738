/* From a circle's integer sums and its verdict to each member's numbers. */
#ifndef CAIRS_SCORE_TOTALS_H
#define CAIRS_SCORE_TOTALS_H

#include "score/cohort.h"
#include "score/sums.h"
#include "score/verdict.h"

/* Makes room for every score of everyone. */
int totals_begin(sums *found, const scoreset *set, size_t people, cairs_error *error);

int totals_fill(sums *found, const verdict *reached, const cohort *everyone, const circle *members,
                cairs_error *error);

#endif
