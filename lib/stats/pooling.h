/* Meta-analysis of independent estimates. */
#ifndef CAIRS_STATS_POOLING_H
#define CAIRS_STATS_POOLING_H

#include <stddef.h>

typedef struct pooled {
    double fixed, fixed_error;   /* weighted by inverse variance */
    double random, random_error; /* DerSimonian and Laird (1986) */
    double heterogeneity;        /* Cochran's Q, on count - 1 degrees of freedom */
    double inconsistency;        /* I squared */
} pooled;

/* Takes two or more estimates with positive standard errors. */
pooled pool_estimates(const double *estimates, const double *errors, size_t count);

#endif
