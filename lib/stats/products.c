/* The kernels of stats/linear.h: one body, compiled for each target, with four running sums. */
#include "stats/linear.h"

#include <string.h>

enum { LANES = 4, TILE = 4, BLOCK_ROWS = 256 };

typedef double lanes __attribute__((vector_size(LANES * sizeof(double)), aligned(8), may_alias));

#define LANES_AT(pointer) (*(const lanes *)(pointer))
#define LANES_SUM(sums) (((sums)[0] + (sums)[1]) + ((sums)[2] + (sums)[3]))

ALWAYS_INLINE double dot_body(const double *left, const double *right, size_t count)
{
    lanes even = {0};
    lanes odd = {0};
    size_t i = 0;
    for (; i + LANES + LANES <= count; i += LANES + LANES) {
        even += LANES_AT(left + i) * LANES_AT(right + i);
        odd += LANES_AT(left + i + LANES) * LANES_AT(right + i + LANES);
    }
    double sum = LANES_SUM(even) + LANES_SUM(odd);
    for (; i < count; i++)
        sum += left[i] * right[i];
    return sum;
}

ALWAYS_INLINE void add_body(double *target, double multiple, const double *source, size_t count)
{
    size_t i = 0;
    for (; i + LANES <= count; i += LANES)
        *(lanes *)(target + i) += multiple * LANES_AT(source + i);
    for (; i < count; i++)
        target[i] += multiple * source[i];
}

/* Adds the dot products of `left` with TILE columns, which share its loads. */
ALWAYS_INLINE void tile_body(double *sums, const double *left, const double *const *columns,
                             size_t first, size_t count)
{
    const double *right[TILE] = {columns[0] + first, columns[1] + first, columns[2] + first,
                                 columns[3] + first};
    lanes a = {0};
    lanes b = {0};
    lanes c = {0};
    lanes d = {0};
    size_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        lanes shared = LANES_AT(left + i);
        a += shared * LANES_AT(right[0] + i);
        b += shared * LANES_AT(right[1] + i);
        c += shared * LANES_AT(right[2] + i);
        d += shared * LANES_AT(right[3] + i);
    }
    double totals[TILE] = {LANES_SUM(a), LANES_SUM(b), LANES_SUM(c), LANES_SUM(d)};
    for (size_t k = 0; k < TILE; k++) {
        for (size_t tail = i; tail < count; tail++)
            totals[k] += left[tail] * right[k][tail];
        sums[k] += totals[k];
    }
}

ALWAYS_INLINE void block_body(double *product, const design *x, size_t first, size_t count,
                              const double *weights)
{
    double weighted[BLOCK_ROWS];
    for (size_t j = 0; j < x->columns; j++) {
        const double *left = x->values[j] + first;
        if (weights) {
            size_t i = 0;
            for (; i + LANES <= count; i += LANES)
                *(lanes *)(weighted + i) = LANES_AT(weights + i) * LANES_AT(left + i);
            for (; i < count; i++)
                weighted[i] = weights[i] * left[i];
            left = weighted;
        }
        double *sums = product + j * x->columns;
        size_t k = 0;
        for (; k + TILE <= j + 1; k += TILE)
            tile_body(sums + k, left, x->values + k, first, count);
        for (; k <= j; k++)
            sums[k] += dot_body(left, x->values[k] + first, count);
    }
}

#if defined(__x86_64__)
#define TARGET_WIDE TARGET_AVX2
#else
#define TARGET_WIDE
#endif

TARGET_WIDE static double dot_wide(const double *left, const double *right, size_t count)
{
    return dot_body(left, right, count);
}

TARGET_WIDE static void add_wide(double *target, double multiple, const double *source,
                                 size_t count)
{
    add_body(target, multiple, source, count);
}

TARGET_WIDE static void block_wide(double *product, const design *x, size_t first, size_t count,
                                   const double *weights)
{
    block_body(product, x, first, count, weights);
}

double dot_product(const double *left, const double *right, size_t count, cpu_kind cpu)
{
    return cpu == CPU_PORTABLE ? dot_body(left, right, count) : dot_wide(left, right, count);
}

void add_multiple(double *target, double multiple, const double *source, size_t count, cpu_kind cpu)
{
    if (cpu == CPU_PORTABLE)
        add_body(target, multiple, source, count);
    else
        add_wide(target, multiple, source, count);
}

void cross_product_add(double *product, const design *x, size_t first, size_t count,
                       const double *weights, cpu_kind cpu)
{
    for (size_t done = 0; done < count; done += BLOCK_ROWS) {
        size_t rows = count - done < BLOCK_ROWS ? count - done : BLOCK_ROWS;
        if (cpu == CPU_PORTABLE)
            block_body(product, x, first + done, rows, weights ? weights + done : NULL);
        else
            block_wide(product, x, first + done, rows, weights ? weights + done : NULL);
    }
}

void cross_product(double *product, const design *x, const double *weights, cpu_kind cpu)
{
    size_t size = x->columns;
    memset(product, 0, size * size * sizeof *product);
    cross_product_add(product, x, 0, x->rows, weights, cpu);
    for (size_t j = 0; j < size; j++)
        for (size_t k = 0; k < j; k++)
            product[k * size + j] = product[j * size + k];
}
