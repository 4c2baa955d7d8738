/* A table of allele frequencies, such as plink2's .afreq, applied to a set that is being built. */
#ifndef CAIRS_SCORE_FREQUENCIES_H
#define CAIRS_SCORE_FREQUENCIES_H

#include "score/layout.h"

/* Gives each site that the table has its frequency, and counts them. */
int frequencies_apply(scoreset *set, const cairs_table *table, size_t *applied, cairs_error *error);

#endif
