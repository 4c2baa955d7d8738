/* Householder reduction, then implicit QR steps with Wilkinson's shift (Golub and Van Loan, Matrix
 * Computations, section 8.3). */
#include "base/buffer.h"
#include "stats/linear.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_STEPS_PER_VALUE = 60 };

/* The matrix is Q'TQ. T has `diagonal`, and beside[i] between rows i and i + 1. */
typedef struct tridiagonal {
    size_t size;
    double *basis;
    double *diagonal;
    double *beside;
} tridiagonal;

/* Turns `vector` into the v for which I - vv' leaves only its first element, and returns that. */
static double make_reflector(double *vector, size_t count)
{
    double norm = copysign(sqrt(dot_product(vector, vector, count, CPU_PORTABLE)), vector[0]);
    vector[0] += norm;
    double scale = norm * vector[0] > 0 ? 1 / sqrt(norm * vector[0]) : 0;
    for (size_t i = 0; i < count; i++)
        vector[i] *= scale;
    return -norm;
}

/* Leaves reflector k in row k, after the diagonal. */
static void reduce(double *matrix, const tridiagonal *form, double *image)
{
    size_t size = form->size;
    for (size_t k = 0; k < size; k++) {
        size_t rest = size - k - 1;
        form->diagonal[k] = matrix[k * size + k];
        if (rest == 0)
            break;
        double *reflector = matrix + k * size + k + 1;
        double *corner = reflector + size;
        form->beside[k] = make_reflector(reflector, rest);
        for (size_t i = 0; i < rest; i++)
            image[i] = dot_product(corner + i * size, reflector, rest, CPU_PORTABLE);
        double overlap = dot_product(image, reflector, rest, CPU_PORTABLE);
        add_multiple(image, -overlap / 2, reflector, rest, CPU_PORTABLE);
        for (size_t i = 0; i < rest; i++) {
            add_multiple(corner + i * size, -reflector[i], image, rest, CPU_PORTABLE);
            add_multiple(corner + i * size, -image[i], reflector, rest, CPU_PORTABLE);
        }
    }
}

static void gather_basis(const double *matrix, const tridiagonal *form)
{
    size_t size = form->size;
    for (size_t i = 0; i < size; i++) {
        double *row = form->basis + i * size;
        row[i] = 1;
        for (size_t k = i; k-- > 0;) {
            const double *reflector = matrix + k * size + k + 1;
            double overlap = dot_product(row + k + 1, reflector, size - k - 1, CPU_PORTABLE);
            add_multiple(row + k + 1, -overlap, reflector, size - k - 1, CPU_PORTABLE);
        }
    }
}

static void shifted_step(const tridiagonal *form, size_t first, size_t last)
{
    double *diagonal = form->diagonal;
    double *beside = form->beside;
    double half = (diagonal[last - 1] - diagonal[last]) / 2;
    double edge = beside[last - 1];
    double shift = diagonal[last] - edge * (edge / (half + copysign(hypot(half, edge), half)));
    double kept = diagonal[first] - shift;
    double bulge = beside[first];
    for (size_t k = first; k < last; k++) {
        double length = hypot(kept, bulge);
        double cosine = length > 0 ? kept / length : 1;
        double sine = length > 0 ? bulge / length : 0;
        if (k > first)
            beside[k - 1] = length;
        double turn = sine * (diagonal[k + 1] - diagonal[k]) + 2 * cosine * beside[k];
        diagonal[k] += sine * turn;
        diagonal[k + 1] -= sine * turn;
        beside[k] = cosine * turn - beside[k];
        kept = beside[k];
        if (k + 1 < last) {
            bulge = sine * beside[k + 1];
            beside[k + 1] *= cosine;
        }
        double *upper = form->basis + k * form->size;
        double *lower = upper + form->size;
        for (size_t i = 0; i < form->size; i++) {
            double above = upper[i];
            upper[i] = cosine * above + sine * lower[i];
            lower[i] = cosine * lower[i] - sine * above;
        }
    }
}

static bool diagonalise(const tridiagonal *form)
{
    double norm = 0;
    for (size_t i = 0; i < form->size; i++)
        norm += fabs(form->diagonal[i]) + fabs(form->beside[i]);
    if (!isfinite(norm))
        return false;
    double negligible = DBL_EPSILON * norm / (double)form->size / 2;
    size_t steps = 0;
    for (size_t last = form->size - 1; last > 0;) {
        size_t first = last;
        while (first > 0 && fabs(form->beside[first - 1]) > negligible)
            first--;
        if (first == last)
            last--;
        else if (steps++ < MOST_STEPS_PER_VALUE * form->size)
            shifted_step(form, first, last);
        else
            return false;
    }
    return true;
}

static void take_largest(const tridiagonal *form, double *value, double *vector)
{
    size_t best = 0;
    for (size_t i = 1; i < form->size; i++)
        if (form->diagonal[i] > form->diagonal[best])
            best = i;
    *value = form->diagonal[best];
    form->diagonal[best] = -INFINITY;
    const double *row = form->basis + best * form->size;
    double largest = 0;
    for (size_t i = 0; i < form->size; i++)
        if (fabs(row[i]) > fabs(largest))
            largest = row[i];
    for (size_t i = 0; i < form->size; i++)
        vector[i] = largest < 0 ? -row[i] : row[i];
}

int symmetric_eigen(double *matrix, size_t size, double *values, cairs_error *error)
{
    if (size == 0)
        return CAIRS_OK;
    double *cells = array_new(size + 3, size * sizeof *cells);
    if (!cells)
        return FAIL_MEMORY(error);
    tridiagonal form = {size, cells + 3 * size, cells, cells + size};
    reduce(matrix, &form, cells + 2 * size);
    gather_basis(matrix, &form);
    bool converged = diagonalise(&form);
    for (size_t i = 0; converged && i < size; i++)
        take_largest(&form, values + i, matrix + i * size);
    free(cells);
    return converged ? CAIRS_OK
                     : FAIL(error, CAIRS_ERROR_DATA, "the matrix has no finite eigenvalues");
}
