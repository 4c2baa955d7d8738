#include "base/random.h"
#include "support/harness.h"

/* Few people, heavy ties and some missing cells reach the corners of every estimator. */
static cairs_table *small_cohort(uint64_t seed, bool has_competing)
{
    static const char *const NAMES[] = {"event", "time", "old", "new", "score", "x", "has", "g"};
    const size_t choices[] = {2 + has_competing, 6, 3, 5, 1 + seed % 9, 3, 2, 3};
    const double steps[] = {1, 1, 0.1, seed % 2 ? 0.25 : 0.07, 1, 1, 1, 1};
    generator dice = random_stream(seed, 0);
    size_t rows = 1 + random_below(&dice, seed % 3 ? 8 : 60);
    cairs_table *cohort = NULL;
    assert_ok(cairs_table_new(&cohort, rows, &error));
    for (size_t row = 0; row < rows; row++) {
        for (size_t j = 0; j < sizeof NAMES / sizeof *NAMES; j++) {
            double value = steps[j] * (double)random_below(&dice, choices[j]);
            bool is_missing = row > 0 && random_below(&dice, 40) == 0;
            if (cairs_table_set_number(cohort, row, NAMES[j], is_missing ? NAN : value, &error))
                ck_abort_msg("%s", error.message);
        }
    }
    return cohort;
}

static cairs_options *every_analysis(bool is_timed)
{
    return options_of("risk", "old", "risk", "new", "score", "score", "covariate", "x", "condition",
                      "has", "by", "g", "expected", "new", "prevalence", "0.1", "report",
                      scratch_path("report.html"), is_timed ? "time" : NULL, "time", "horizon", "3",
                      "strata", "has", NULL);
}

static void check_rows(const cairs_table *result, uint64_t seed)
{
    for (size_t row = 0; row < cairs_table_row_count(result); row++) {
        bool has_estimate = isfinite(cairs_table_number(result, row, "estimate"));
        double p = cairs_table_number(result, row, "p");
        if ((!has_estimate && !cairs_table_text(result, row, "reason")) ||
            !cairs_table_text(result, row, "estimator") || p < 0 || p > 1 ||
            cairs_table_number(result, row, "lower") > cairs_table_number(result, row, "upper"))
            ck_abort_msg("cohort %d: %s", (int)seed, cairs_table_text(result, row, "statistic"));
    }
}

START_TEST(every_statistic_has_an_estimate_or_a_reason)
{
    cairs_options *options = every_analysis(_i);
    for (uint64_t seed = 0; seed < 60; seed++) {
        cairs_table *cohort = small_cohort(seed, _i);
        cairs_table *result = NULL;
        assert_ok(cairs_options_set(options, "bootstrap", seed % 4 ? "0" : "10", &error));
        assert_ok(cairs_options_set(options, "min-cell", seed % 5 ? "0" : "2", &error));
        if (cairs_validate(&result, cohort, NULL, options, &error) == CAIRS_OK)
            check_rows(result, seed);
        else
            assert_contains(error.message, "min-cell");
        cairs_table_free(result);
        cairs_table_free(cohort);
    }
}

static int cancel_at_last(void *context, const char *stage, double fraction)
{
    (void)stage;
    (void)fraction;
    return --*(int *)context < 0;
}

START_TEST(any_step_can_be_cancelled)
{
    cairs_options *options = every_analysis(true);
    cairs_table *cohort = small_cohort(3, true);
    cairs_table *result = NULL;
    int steps = 0;
    for (; !result; steps += 1 + steps / 4) {
        int left = steps;
        cairs_options_set_progress(options, cancel_at_last, &left);
        int status = cairs_validate(&result, cohort, NULL, options, &error);
        ck_assert_int_eq(status, left < 0 ? CAIRS_ERROR_CANCELLED : CAIRS_OK);
    }
    ck_assert_int_gt(steps, 100);
    cairs_table_free(result);
    cairs_table_free(cohort);
}

START_TEST(null_arguments_are_refused)
{
    cairs_table *result = NULL;
    assert_fails(cairs_validate(NULL, NULL, NULL, NULL, &error), CAIRS_ERROR_ARGUMENT, "out");
    assert_fails(cairs_validate(&result, NULL, NULL, NULL, &error), CAIRS_ERROR_ARGUMENT, "cohort");
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, every_statistic_has_an_estimate_or_a_reason, 0, 2);
    tcase_add_test(tests, any_step_can_be_cancelled);
    tcase_add_test(tests, null_arguments_are_refused);
}
