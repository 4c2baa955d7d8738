/* Logistic and Cox regression by Newton's method. Inputs hold no NaN. */
#ifndef CAIRS_STATS_REGRESSION_H
#define CAIRS_STATS_REGRESSION_H

#include "stats/linear.h"

/* A fit that the data do not allow is a result, with `problem` set; only memory or a cancelled job
 * is an error. Release it in every case. */
typedef struct regression {
    const char *problem; /* why there is no fit, in words, or NULL */
    size_t count;        /* of coefficients */
    size_t rank;         /* those that are not collinear */
    double *coefficients;
    double *covariance; /* count x count; a collinear coefficient is 0 with variance 0 */
    bool *infinite;     /* these separate the outcomes; the other coefficients still hold */
    double log_likelihood;
} regression;

void regression_release(regression *fit);

/* Why coefficient `index` cannot be used (no fit, collinear, infinite), or NULL if it can. */
const char *regression_fault(const regression *fit, size_t index);
double regression_error(const regression *fit, size_t index);

typedef struct logistic_problem {
    design x;               /* without the intercept */
    const double *response; /* 0 or 1 */
    const double *offset;   /* these three may be NULL */
    const double *weights;
    const double *start; /* x.columns + 1 coefficients, as a fit gives them */
} logistic_problem;

/* Coefficient 0 is the intercept, and column j has coefficient j + 1. */
int logistic_fit(regression *fit, const logistic_problem *problem, const job *work,
                 cairs_error *error);

/* Rows may be in any order. Ties are handled by Efron's method. */
typedef struct cox_problem {
    design x;
    const double *time;
    const double *event;   /* 1 is the outcome; anything else is censored */
    const int32_t *strata; /* from 0 to stratum_count - 1. These three may be NULL. */
    const double *offset;
    const double *start;
    size_t stratum_count;

    /* If given, gets each stratum's cumulative hazard by `horizon` where the columns and the offset
     * are 0, so that a person's risk is 1 - exp(-baseline * exp(predictor)). */
    double *baseline;
    double horizon;

    /* If given, gets x.columns + 1 chi-squares, for each column and then for all: the score test
     * of Grambsch and Therneau (1994) on Schoenfeld residuals, with Kaplan-Meier time. */
    double *schoenfeld;
} cox_problem;

/* Column j has coefficient j. */
int cox_fit(regression *fit, const cox_problem *problem, const job *work, cairs_error *error);

/* Fills `predictor` with the sum of each column times its coefficient. */
void linear_predictor(double *predictor, const design *x, const double *coefficients, cpu_kind cpu);

#endif
