/* Stepwise selection of a logistic model by Akaike's criterion. */
#ifndef CAIRS_STATS_STEPWISE_H
#define CAIRS_STATS_STEPWISE_H

#include "stats/linear.h"

typedef struct selection {
    const char *problem;  /* why there is no fit, in words, or NULL */
    bool *kept;           /* the intercept, and then each column */
    double *coefficients; /* in the same order, and 0 where not kept */
    double aic;
    size_t steps;
} selection;

/* Starts from every column, then drops or restores whichever one lowers the AIC most, until none
 * does. The first `forced` columns stay. Release `out` in every case. */
int stepwise_select(selection *out, const design *x, size_t forced, const double *response,
                    const job *work, cairs_error *error);
void selection_release(selection *chosen);

#endif
