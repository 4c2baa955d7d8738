/* Small dense linear algebra. A square matrix is `size` rows of `size` doubles, back to back. */
#ifndef CAIRS_STATS_LINEAR_H
#define CAIRS_STATS_LINEAR_H

#include "base/job.h"

/* Observations by variables: values[column][row], borrowed, with nothing missing. */
typedef struct design {
    size_t rows;
    size_t columns;
    const double *const *values;
} design;

/* Asks for rows that will be read soon. The processor does not foresee a turn through many columns.
 */
static inline void design_prefetch(const design *x, size_t column, size_t first, size_t count)
{
    for (size_t i = first; i < first + count && i < x->rows; i += 8)
        __builtin_prefetch(x->values[column] + i, 0, 2);
}

/* Replaces the lower triangle of a symmetric matrix by L, where the matrix is LL', and returns the
 * rank. A column that the earlier ones explain but for a share of 1e-10 is collinear: it is left
 * out, and its diagonal is 0. */
size_t cholesky_factor(double *matrix, size_t size);

/* Replaces `vector` by the solution, in which collinear columns get 0. */
void cholesky_solve(const double *factor, size_t size, double *vector);

/* The rows and columns of the inverse that are collinear are 0. */
void cholesky_invert(const double *factor, size_t size, double *inverse);

/* Gives the eigenvalues of a symmetric matrix in falling order, and replaces row i by the unit
 * eigenvector of values[i], with its largest element positive. Takes time in size cubed. */
int symmetric_eigen(double *matrix, size_t size, double *values, cairs_error *error);

/* The sums below are added in one fixed order, so every `cpu` gives the same bits. */

double dot_product(const double *left, const double *right, size_t count, cpu_kind cpu);

/* target += multiple * source */
void add_multiple(double *target, double multiple, const double *source, size_t count,
                  cpu_kind cpu);

/* Fills both triangles of X'WX. NULL `weights` are all 1. */
void cross_product(double *product, const design *x, const double *weights, cpu_kind cpu);

/* Adds X'WX over `count` rows from `first` to the lower triangle; weights[0] is that of `first`. */
void cross_product_add(double *product, const design *x, size_t first, size_t count,
                       const double *weights, cpu_kind cpu);

/* Regresses `response` on an intercept and the columns. `coefficients` gets the intercept and then
 * one value a column, which is 0 if it is constant or collinear. `rank` counts the intercept.
 * `weights`, `residuals` and `rank` may be NULL. */
int least_squares(double *coefficients, double *residuals, size_t *rank, const design *x,
                  const double *response, const double *weights, cpu_kind cpu, cairs_error *error);

#endif
