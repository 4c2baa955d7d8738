#include "stats/linear.h"

#include "base/buffer.h"
#include "stats/summary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static const double COLLINEAR_SHARE = 1e-10;

size_t cholesky_factor(double *matrix, size_t size)
{
    size_t rank = 0;
    for (size_t j = 0; j < size; j++) {
        double *row = matrix + j * size;
        for (size_t k = 0; k < j; k++) {
            const double *earlier = matrix + k * size;
            double rest = row[k] - dot_product(row, earlier, k, CPU_PORTABLE);
            row[k] = earlier[k] > 0 ? rest / earlier[k] : 0;
        }
        double pivot = row[j] - dot_product(row, row, j, CPU_PORTABLE);
        row[j] = pivot > 0 && pivot > COLLINEAR_SHARE * row[j] ? sqrt(pivot) : 0;
        rank += row[j] > 0;
    }
    return rank;
}

void cholesky_solve(const double *factor, size_t size, double *vector)
{
    for (size_t j = 0; j < size; j++) {
        const double *row = factor + j * size;
        double rest = vector[j] - dot_product(row, vector, j, CPU_PORTABLE);
        vector[j] = row[j] > 0 ? rest / row[j] : 0;
    }
    for (size_t j = size; j-- > 0;) {
        const double *row = factor + j * size;
        vector[j] = row[j] > 0 ? vector[j] / row[j] : 0;
        add_multiple(vector, -vector[j], row, j, CPU_PORTABLE);
    }
}

void cholesky_invert(const double *factor, size_t size, double *inverse)
{
    for (size_t j = 0; j < size; j++) {
        double *row = inverse + j * size;
        memset(row, 0, size * sizeof *row);
        row[j] = 1;
        cholesky_solve(factor, size, row);
    }
}

/* The normal equations of the centred columns, with the response as one more column. */
static size_t solve_centred(double *coefficients, const design *centred, const double *weights,
                            double *product, cpu_kind cpu)
{
    size_t size = centred->columns - 1;
    cross_product(product, centred, weights, cpu);
    for (size_t j = 0; j < size; j++)
        coefficients[j] = product[size * (size + 1) + j];
    for (size_t j = 1; j < size; j++)
        memmove(product + j * size, product + j * (size + 1), size * sizeof *product);
    size_t rank = cholesky_factor(product, size);
    cholesky_solve(product, size, coefficients);
    return rank;
}

int least_squares(double *coefficients, double *residuals, size_t *rank, const design *x,
                  const double *response, const double *weights, cpu_kind cpu, cairs_error *error)
{
    size_t size = x->columns + 1;
    double *cells = array_new(x->rows + size + 1, size * sizeof *cells);
    const double **columns = array_new(size, sizeof *columns);
    if (!cells || !columns) {
        free(cells);
        free((void *)columns);
        return FAIL_MEMORY(error);
    }
    double *means = cells + x->rows * size;
    for (size_t j = 0; j < size; j++) {
        const double *values = j < x->columns ? x->values[j] : response;
        means[j] = mean_of(values, weights, x->rows);
        for (size_t i = 0; i < x->rows; i++)
            cells[j * x->rows + i] = values[i] - means[j];
        columns[j] = cells + j * x->rows;
    }
    design centred = {x->rows, size, columns};
    size_t slopes = solve_centred(coefficients + 1, &centred, weights, means + size, cpu);
    coefficients[0] = means[x->columns] - dot_product(coefficients + 1, means, x->columns, cpu);
    if (rank)
        *rank = slopes + (x->rows > 0);
    if (residuals) {
        memcpy(residuals, columns[x->columns], x->rows * sizeof *residuals);
        for (size_t j = 0; j < x->columns; j++)
            add_multiple(residuals, -coefficients[j + 1], columns[j], x->rows, cpu);
    }
    free(cells);
    free((void *)columns);
    return CAIRS_OK;
}
