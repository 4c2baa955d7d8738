/* The search that logistic and Cox regression share. */
#ifndef CAIRS_STATS_NEWTON_H
#define CAIRS_STATS_NEWTON_H

#include "stats/regression.h"

/* Returns the log-likelihood, and adds to the zeroed gradient and to the lower triangle of the
 * zeroed information. */
typedef double (*likelihood)(void *context, const double *coefficients, double *gradient,
                             double *information);

/* Makes a fit of `count` coefficients, all 0. */
int regression_new(regression *fit, size_t count, cairs_error *error);

/* Climbs from the coefficients in `fit`. The last call of `evaluate` is at the answer. */
int newton_maximise(regression *fit, likelihood evaluate, void *context, const job *work,
                    cairs_error *error);

#endif
