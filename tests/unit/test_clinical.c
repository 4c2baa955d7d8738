/* The clinical equations' arithmetic, against printed values and public implementations. */
#include "model/manifest.h"
#include "support/patients.h"

#include <math.h>
#include <stdio.h>

static bool cell_is(const cairs_table *cases, size_t row, const char *name, const char *word)
{
    return span_is(span_of(cairs_table_text(cases, row, name)), word);
}

static risk_factors factors_at(const cairs_table *cases, size_t row)
{
    return (risk_factors){.male = cell_is(cases, row, "sex", "male"),
                          .black = cell_is(cases, row, "race", "black"),
                          .bp_treated = cell_is(cases, row, "bp_tx", "1"),
                          .smoker = cell_is(cases, row, "smoker", "1"),
                          .diabetes = cell_is(cases, row, "diabetes", "1"),
                          .statin = cell_is(cases, row, "statin", "1"),
                          .age = cell_number(cases, row, "age"),
                          .total_cholesterol = cell_number(cases, row, "tc_mgdl"),
                          .hdl_cholesterol = cell_number(cases, row, "hdl_mgdl"),
                          .systolic_bp = cell_number(cases, row, "sbp"),
                          .bmi = cell_number(cases, row, "bmi"),
                          .egfr = cell_number(cases, row, "egfr"),
                          .uacr = cell_number(cases, row, "uacr"),
                          .hba1c = cell_number(cases, row, "hba1c"),
                          .sdi = cell_number(cases, row, "sdi")};
}

static int choice_at(const cairs_table *cases, size_t row, const char *name, const char *choices)
{
    int choice = choice_find(choices, span_of(cairs_table_text(cases, row, name)));
    ck_assert_int_ge(choice, 0);
    return choice;
}

START_TEST(the_guideline_example_matches)
{
    static const double EXTENDED[] = {2.0544, 2.9982, 5.3786, 6.0611};
    static const double ROUNDED[] = {2.0522, 3.0263, 5.3844, 6.0734};
    for (int group = 0; group < 4; group++) {
        risk_factors person = {group / 2,
                               group % 2,
                               .age = 55,
                               .total_cholesterol = 213,
                               .hdl_cholesterol = 50,
                               .systolic_bp = 120};
        ck_assert_double_eq_tol(100 * pce_risk(&person, false), EXTENDED[group], 5e-5);
        ck_assert_double_eq_tol(100 * pce_risk(&person, true), ROUNDED[group], 5e-5);
    }
}

START_TEST(the_prevent_example_matches)
{
    risk_factors woman = {.bp_treated = true,
                          .diabetes = true,
                          .age = 50,
                          .total_cholesterol = 200,
                          .hdl_cholesterol = 45,
                          .systolic_bp = 160,
                          .bmi = NAN,
                          .egfr = 90,
                          .uacr = NAN,
                          .hba1c = NAN,
                          .sdi = NAN};
    ck_assert_double_eq_tol(prevent_risk(&woman, PREVENT_AUTO, OUTCOME_ASCVD, false), 0.0920, 5e-5);
    woman.hba1c = 7;
    ck_assert_int_eq(prevent_variant_for(&woman), PREVENT_HBA1C);
    woman.sdi = 3;
    ck_assert_int_eq(prevent_variant_for(&woman), PREVENT_FULL);
}

START_TEST(a_category_starts_at_its_cut)
{
    categories bands =
        clinical_categories(&(clinical_choice){EQUATION_PCE, OUTCOME_ASCVD, .years = 10});
    ck_assert_str_eq(bands.names[category_of(&bands, 0.0499)], "low");
    ck_assert_str_eq(bands.names[category_of(&bands, 0.05)], "borderline");
    ck_assert_str_eq(bands.names[category_of(&bands, 0.075)], "intermediate");
    ck_assert_str_eq(bands.names[category_of(&bands, 0.2)], "high");
    bands.strict = true;
    ck_assert_str_eq(bands.names[category_of(&bands, 0.05)], "low");
    bands = clinical_categories(&(clinical_choice){EQUATION_PREVENT, OUTCOME_ASCVD, .years = 10});
    ck_assert_str_eq(bands.names[category_of(&bands, 0.1)], "high");
    ck_assert_uint_eq(
        clinical_categories(&(clinical_choice){EQUATION_PREVENT, OUTCOME_ASCVD, .years = 30}).count,
        0);
}

START_TEST(random_pce_cases_match)
{
    const cairs_table *cases = table_at(data_path("clinical/pce_cases_random.tsv"));
    ck_assert_uint_eq(cairs_table_row_count(cases), 300);
    for (size_t row = 0; row < 300; row++) {
        risk_factors person = factors_at(cases, row);
        ck_assert_double_eq_tol(pce_risk(&person, false), cell_number(cases, row, "risk_extended"),
                                1e-12);
        ck_assert_double_eq_tol(pce_risk(&person, true), cell_number(cases, row, "risk_rounded"),
                                1e-12);
        ck_assert_double_eq_tol(pce_revised_risk(&person),
                                cell_number(cases, row, "risk_revised2018"), 1e-12);
    }
}

START_TEST(printed_pce_cases_match)
{
    const cairs_table *cases = table_at(data_path("clinical/pce_cases_published.tsv"));
    ck_assert_uint_gt(cairs_table_row_count(cases), 20);
    for (size_t row = 0; row < cairs_table_row_count(cases); row++) {
        risk_factors person = factors_at(cases, row);
        int variant = choice_at(cases, row, "variant", "extended|rounded|revised2018");
        const char *point = strchr(cairs_table_text(cases, row, "percent"), '.');
        double tolerance = 0.5 * pow(10, point ? -(double)strlen(point + 1) : 0);
        double risk = variant == 2 ? pce_revised_risk(&person) : pce_risk(&person, variant);
        ck_assert_double_eq_tol(100 * risk, cell_number(cases, row, "percent"), tolerance);
    }
}

START_TEST(random_prevent_cases_match)
{
    const cairs_table *cases = table_at(data_path("clinical/prevent_cases_random.tsv"));
    ck_assert_uint_eq(cairs_table_row_count(cases), 900);
    for (size_t row = 0; row < 900; row++) {
        risk_factors person = factors_at(cases, row);
        prevent_variant variant = choice_at(cases, row, "model", PREVENT_CHOICES);
        for (int each = 0; each < 2 * OUTCOMES; each++) {
            char name[32];
            snprintf(name, sizeof name, "%s_%d", outcome_key(each / 2), each % 2 ? 30 : 10);
            ck_assert_double_eq_tol(prevent_risk(&person, variant, each / 2, each % 2),
                                    cell_number(cases, row, name), 1e-12);
        }
    }
}

/* The rows that need not match record a web calculator's handling of a missing SDI. */
START_TEST(printed_prevent_cases_match)
{
    const cairs_table *cases = table_at(data_path("clinical/prevent_cases_published.tsv"));
    ck_assert_uint_gt(cairs_table_row_count(cases), 50);
    for (size_t row = 0; row < cairs_table_row_count(cases); row++) {
        risk_factors person = factors_at(cases, row);
        double risk = prevent_risk(&person, choice_at(cases, row, "model", PREVENT_CHOICES),
                                   choice_at(cases, row, "outcome", OUTCOME_CHOICES),
                                   cell_is(cases, row, "years", "30"));
        if (cell_is(cases, row, "must_match", "1"))
            ck_assert_double_eq_tol(risk, cell_number(cases, row, "risk"),
                                    0.5 * pow(10, -cell_number(cases, row, "decimals")));
    }
}

START_TEST(egfr_cases_match)
{
    const cairs_table *cases = table_at(data_path("clinical/egfr_cases_random.tsv"));
    ck_assert_uint_gt(cairs_table_row_count(cases), 50);
    for (size_t row = 0; row < cairs_table_row_count(cases); row++) {
        risk_factors person = factors_at(cases, row);
        ck_assert_double_eq_tol(egfr_from_creatinine(cell_number(cases, row, "creatinine_mgdl"),
                                                     person.age, person.male),
                                person.egfr, 1e-12);
    }
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_guideline_example_matches);
    tcase_add_test(tests, the_prevent_example_matches);
    tcase_add_test(tests, a_category_starts_at_its_cut);
    add_data_test(tests, random_pce_cases_match);
    add_data_test(tests, printed_pce_cases_match);
    add_data_test(tests, random_prevent_cases_match);
    add_data_test(tests, printed_prevent_cases_match);
    add_data_test(tests, egfr_cases_match);
}
