#include "base/random.h"
#include "stats/regression.h"
#include "support/harness.h"

enum { ROWS = 3000 };

static double exposure[ROWS], noise[ROWS], times[ROWS], events[ROWS], offsets[ROWS];
static int32_t strata[ROWS];
static const double *const COLUMNS[] = {exposure, noise};

static void simulate(void)
{
    generator source = {5};
    for (size_t i = 0; i < ROWS; i++) {
        exposure[i] = (double)random_below(&source, 2);
        noise[i] = 2000 + random_normal(&source);
        offsets[i] = 3 + 0.25 * exposure[i];
        strata[i] = (int32_t)random_below(&source, 2);
        times[i] = -log(random_uniform(&source)) / ((1 + strata[i]) * (1 + exposure[i]));
        events[i] = random_uniform(&source) < 0.6 + 0.2 * exposure[i];
    }
}

/* One binary column has a closed form: the log odds of a two by two table, with Woolf's variance.
 */
START_TEST(logistic_matches_a_two_by_two_table)
{
    simulate();
    double cells[2][2] = {{0}};
    for (size_t i = 0; i < ROWS; i++)
        cells[(int)exposure[i]][(int)events[i]] += times[i];
    const double far_start[] = {4, -9};
    logistic_problem problem = {{ROWS, 1, COLUMNS}, events, offsets, times, _i ? far_start : NULL};
    job work = job_alone();
    regression fit;
    assert_ok(logistic_fit(&fit, &problem, &work, &error));
    double base = log(cells[0][1] / cells[0][0]);
    double base_variance = 1 / cells[0][1] + 1 / cells[0][0];
    ck_assert_ptr_null(regression_fault(&fit, 1));
    ck_assert_double_eq_tol(fit.coefficients[0], base - 3, 1e-8);
    ck_assert_double_eq_tol(fit.coefficients[1], log(cells[1][1] / cells[1][0]) - base - 0.25,
                            1e-8);
    ck_assert_double_eq_tol(fit.covariance[0], base_variance, 1e-9);
    ck_assert_double_eq_tol(fit.covariance[1], -base_variance, 1e-9);
    ck_assert_double_eq_tol(fit.covariance[3], base_variance + 1 / cells[1][1] + 1 / cells[1][0],
                            1e-9);
    regression_release(&fit);
}

/* Without ties, the baseline is the sum over events of 1 over the risk set's total. */
START_TEST(cox_baseline_matches_its_definition)
{
    simulate();
    double baseline[2];
    cox_problem problem = {{ROWS, 2, COLUMNS}, times, events, strata, offsets, NULL, 2,
                           baseline,           0.2};
    job work = job_alone();
    regression fit;
    assert_ok(cox_fit(&fit, &problem, &work, &error));
    double expected[2] = {0};
    for (size_t i = 0; i < ROWS; i++) {
        double total = 0;
        for (size_t k = 0; events[i] == 1 && times[i] <= 0.2 && k < ROWS; k++)
            if (strata[k] == strata[i] && times[k] >= times[i])
                total += exp(offsets[k] + fit.coefficients[0] * exposure[k] +
                             fit.coefficients[1] * noise[k]);
        expected[strata[i]] += total > 0 ? 1 / total : 0;
    }
    ck_assert_double_eq_tol(baseline[0] / expected[0], 1, 1e-10);
    ck_assert_double_eq_tol(baseline[1] / expected[1], 1, 1e-10);
    ck_assert_double_eq_tol(fit.coefficients[0], log(2 * 0.8 / 0.6) - 0.25, 0.15);
    regression_release(&fit);
}

START_TEST(cox_sees_a_column_that_only_tells_strata_apart)
{
    simulate();
    for (size_t i = 0; i < ROWS; i++)
        noise[i] = 0.1 + 0.7 * strata[i];
    cox_problem problem = {{ROWS, 2, COLUMNS}, times, events, strata, .stratum_count = 2};
    job work = job_alone();
    regression fit;
    assert_ok(cox_fit(&fit, &problem, &work, &error));
    ck_assert_ptr_null(regression_fault(&fit, 0));
    assert_contains(regression_fault(&fit, 1), "collinear");
    regression_release(&fit);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, logistic_matches_a_two_by_two_table, 0, 2);
    tcase_add_test(tests, cox_baseline_matches_its_definition);
    tcase_add_test(tests, cox_sees_a_column_that_only_tells_strata_apart);
}
