/* Rows laid out for many logistic fits on the same columns. One sweep serves several sets of
 * coefficients, called lanes, while each block of rows is in cache. */
#ifndef CAIRS_STATS_LOGISTIC_ROWS_H
#define CAIRS_STATS_LOGISTIC_ROWS_H

#include "stats/linear.h"

enum { MOST_FOLDS = 20, MOST_LANES = MOST_FOLDS + 1 };

typedef struct logistic_rows {
    size_t rows;
    size_t size; /* of a set of coefficients: the intercept, then the centred columns */
    size_t folds;
    size_t fold_starts[MOST_FOLDS + 1]; /* the rows are sorted by fold */
    size_t block_starts[MOST_FOLDS + 1];
    double *centres;
    double *response;
    double *held_out; /* each row's log odds in the lane that leaves it out, at its last sweep */
    double *cells;
    const double **columns; /* [block][size] */
    double *sums;           /* of each task */
    double *scratch;        /* of each worker */
    job work;
} logistic_rows;

/* `folds` holds each row's, below `fold_count`, or is NULL. Release `out` also on failure. */
int logistic_rows_new(logistic_rows *out, const design *x, const double *response,
                      const uint8_t *folds, size_t fold_count, const job *work, cairs_error *error);
void logistic_rows_release(logistic_rows *data);

/* Lane 0 has every row, and lane k + 1 all but fold k. */
size_t lane_row_count(const logistic_rows *data, size_t lane);

typedef struct logistic_sweep {
    const double *coefficients; /* [lane][size], as are the gradients */
    uint32_t lanes;             /* a bit for each lane that is wanted */
    double *gradients;
    double *log_likelihoods; /* of each lane, or NULL */
    bool is_curved;          /* keep the information at the first wanted lane's coefficients */
} logistic_sweep;

/* Gives the same bits on any number of threads. */
int logistic_rows_sweep(logistic_rows *data, const logistic_sweep *wanted, cairs_error *error);

/* After a curved sweep: both triangles of the information over the rows of `lane`. */
void logistic_rows_information(double *information, const logistic_rows *data, size_t lane);

/* The largest standard error of any row's log odds, given the inverse of the information. */
double logistic_rows_reach(const logistic_rows *data, const double *inverse);

/* Coefficients of the columns as they were given. */
void logistic_rows_uncentre(double *coefficients, const logistic_rows *data);

/* Replaces the `chosen` entries of `values` by the solution in those rows and columns of `matrix`,
 * and the others by 0. Leaves their Cholesky factor in `factor`, and returns its rank. */
size_t solve_among(double *values, double *factor, const double *matrix, const bool *chosen,
                   size_t size);

#endif
