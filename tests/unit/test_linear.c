#include "base/random.h"
#include "stats/distribution.h"
#include "stats/linear.h"
#include "stats/summary.h"
#include "support/harness.h"

#include <stdlib.h>

enum { ROWS = 1003, COLUMNS = 9 };

static double cells[COLUMNS][ROWS];
static const double *columns[COLUMNS];

static design random_design(size_t rows)
{
    generator source = {3};
    for (size_t j = 0; j < COLUMNS; j++) {
        columns[j] = cells[j];
        for (size_t i = 0; i < ROWS; i++)
            cells[j][i] = random_normal(&source);
    }
    return (design){rows, COLUMNS, columns};
}

START_TEST(cross_products_are_right_and_the_same_on_every_kernel)
{
    design x = random_design(ROWS);
    double plain[COLUMNS][COLUMNS];
    double fast[COLUMNS][COLUMNS];
    cross_product(*plain, &x, cells[0], CPU_PORTABLE);
    cross_product(*fast, &x, cells[0], cpu_best());
    ck_assert_mem_eq(plain, fast, sizeof plain);
    for (size_t j = 0; j < COLUMNS; j++) {
        for (size_t k = 0; k < COLUMNS; k++) {
            double sum = 0;
            for (size_t i = 0; i < ROWS; i++)
                sum += cells[0][i] * cells[j][i] * cells[k][i];
            ck_assert_double_eq_tol(plain[j][k], sum, 1e-10);
        }
    }
}

START_TEST(least_squares_recovers_a_plane_past_collinear_columns)
{
    design x = random_design(ROWS);
    static double response[ROWS];
    static double residuals[ROWS];
    for (size_t i = 0; i < ROWS; i++) {
        cells[2][i] = 0.1;
        cells[4][i] = cells[0][i] - 2 * cells[1][i] + 7;
        cells[5][i] += 1e4;
        response[i] = 3 + 2 * cells[0][i] - cells[5][i];
    }
    const double expected[COLUMNS + 1] = {3, 2, 0, 0, 0, 0, -1};
    double found[COLUMNS + 1];
    size_t rank = 0;
    assert_ok(least_squares(found, residuals, &rank, &x, response, NULL, cpu_best(), &error));
    ck_assert_uint_eq(rank, COLUMNS - 1);
    for (size_t j = 0; j <= COLUMNS; j++)
        ck_assert_double_eq_tol(found[j], expected[j], 1e-8);
    ck_assert_double_eq_tol(residuals[17], 0, 1e-9);
}

START_TEST(eigenvectors_satisfy_their_definition)
{
    design x = random_design(_i ? 3 : ROWS);
    double matrix[COLUMNS][COLUMNS];
    double vectors[COLUMNS][COLUMNS];
    double values[COLUMNS];
    cross_product(*matrix, &x, NULL, cpu_best());
    memcpy(vectors, matrix, sizeof matrix);
    assert_ok(symmetric_eigen(*vectors, COLUMNS, values, &error));
    for (size_t j = 0; j < COLUMNS; j++) {
        ck_assert(j == 0 || values[j] <= values[j - 1]);
        for (size_t k = 0; k < COLUMNS; k++) {
            ck_assert_double_eq_tol(dot_product(matrix[k], vectors[j], COLUMNS, CPU_PORTABLE),
                                    values[j] * vectors[j][k], 1e-10);
            ck_assert_double_eq_tol(dot_product(vectors[k], vectors[j], COLUMNS, CPU_PORTABLE),
                                    j == k, 1e-13);
        }
    }
    matrix[0][0] = NAN;
    assert_fails(symmetric_eigen(*matrix, COLUMNS, values, &error), CAIRS_ERROR_DATA, "finite");
}

START_TEST(order_is_stable_through_near_ties)
{
    enum { COUNT = 20000 };
    static double values[COUNT];
    static uint32_t order[COUNT];
    generator source = {4};
    for (size_t i = 0; i < COUNT; i++) {
        double draw = random_normal(&source);
        const double kinds[] = {draw, round(draw), 1 + 1e-9 * draw, -2 + 1e-3 * draw};
        values[i] = kinds[i % 4];
    }
    assert_ok(order_values(order, values, COUNT, &error));
    for (size_t i = 1; i < COUNT; i++)
        if (values[order[i - 1]] > values[order[i]] ||
            (values[order[i - 1]] == values[order[i]] && order[i - 1] >= order[i]))
            ck_abort_msg("out of order at %zu", i);
}

START_TEST(quantiles_interpolate)
{
    double values[] = {7, 1, 3, 3, 10};
    assert_ok(sort_values(values, 5, &error));
    ck_assert_double_eq_tol(sorted_quantile(values, 5, 0.9), 8.8, 1e-14);
    ck_assert_double_eq(sorted_quantile(values, 5, 1), 10);
    ck_assert_uint_eq(sorted_count_below(values, 5, 3), 1);
    ck_assert_uint_eq(sorted_count_through(values, 5, 3), 3);
    ck_assert_uint_eq(sorted_count_below(values, 5, 11), 5);
}

/* The chi-square values are the 5% points of published tables. */
START_TEST(distributions)
{
    ck_assert_double_eq_tol(normal_quantile(0.975), NORMAL_95, 1e-14);
    for (int tenths = -370; tenths < 30; tenths++)
        ck_assert_double_eq_tol(normal_quantile(normal_cdf(tenths / 10.0)), tenths / 10.0, 1e-12);
    ck_assert_double_eq_tol(chi_square_tail(NORMAL_95 * NORMAL_95, 1), 0.05, 1e-15);
    ck_assert_double_eq_tol(chi_square_tail(5.991465, 2), 0.05, 1e-7);
    ck_assert_double_eq_tol(chi_square_tail(16.918978, 9), 0.05, 1e-7);
    ck_assert_double_eq_tol(chi_square_tail(124.342113, 100), 0.05, 1e-7);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, cross_products_are_right_and_the_same_on_every_kernel);
    tcase_add_test(tests, least_squares_recovers_a_plane_past_collinear_columns);
    tcase_add_loop_test(tests, eigenvectors_satisfy_their_definition, 0, 2);
    tcase_add_test(tests, order_is_stable_through_near_ties);
    tcase_add_test(tests, quantiles_interpolate);
    tcase_add_test(tests, distributions);
}
