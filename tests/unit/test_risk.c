/* cairs_risk on patients tables. */
#include "base/buffer.h"
#include "support/patients.h"

#include <math.h>
#include <stdio.h>

#define WITH_SCORE CAD_HEADER ",prs_z,ancestry\n"
#define PREVENT_HEADER                                                                             \
    "age,sex,total_cholesterol,hdl_cholesterol,systolic_bp,bp_treated,smoker,diabetes,statin,"     \
    "prior_ascvd"
#define PREVENT_WOMAN "50,F,200,45,160,yes,no,yes,no,no"

static const cairs_table *cad_risks(const char *text, const cairs_options *options)
{
    return risks_for(model_named("cad"), table_holding(text), options);
}

static double clinical(const cairs_table *risks, size_t row)
{
    return cairs_table_number(risks, row, "clinical_risk");
}

static double integrated(const cairs_table *risks, size_t row)
{
    return cairs_table_number(risks, row, "integrated_risk");
}

static void assert_refused(const char *text, const cairs_options *options, int code,
                           const char *words)
{
    cairs_table *risks = NULL;
    assert_fails(cairs_risk(&risks, model_named("cad"), table_holding(text), NULL, options, &error),
                 code, words);
    ck_assert_ptr_null(risks);
}

START_TEST(a_result_names_what_made_it)
{
    const cairs_table *risks = cad_risks(CAD_HEADER "\n007," GUIDELINE_MAN "\n", NULL);
    static const char *const CELLS[][2] = {
        {"sample_id", "007"},
        {"status", "clinical_only"},
        {"reason", "no genetic input"},
        {"category", "borderline"},
        {"outcome", "ascvd"},
        {"baseline", "pce"},
        {"model", "cad"},
        {"library_version", CAIRS_VERSION},
        {"validation", "research use, not clinically validated"}};
    for (size_t i = 0; i < COUNT_OF(CELLS); i++)
        ck_assert_pstr_eq(cairs_table_text(risks, 0, CELLS[i][0]), CELLS[i][1]);
    ck_assert_double_eq_tol(clinical(risks, 0), GUIDELINE_RISK, 5e-7);
    ck_assert_double_nan(integrated(risks, 0));
    ck_assert_double_eq(cairs_table_number(risks, 0, "horizon_years"), 10);
}

static const char *const SAME_MAN[] = {
    "Sample ID;AGE;Sex;Race;Total Cholesterol;HDL-Cholesterol;Systolic BP;BP "
    "treated;Smoker;Diabetes;Prior ASCVD\n"
    "a;55,0;M;Non-Hispanic White;213,0;50;120;FALSE;never;0;N\n",
    CAD_HEADER "\na,55 years,Man,Asian,5.50818 mmol/L,1.293mmol/l,120 mm[Hg],0.0,former,n,No\n",
    "age (years),sex,race,total_cholesterol [mmol/L],hdl_mmol_l,\"sbp, mmHg\",bp_tx "
    "(y/n),smoker,diabetes,prior_ascvd\n"
    "55,m,hispanic,5.50818,1.293,120,n,n,n,n\n"};

START_TEST(spellings_and_units_do_not_matter)
{
    ck_assert_double_eq_tol(clinical(cad_risks(SAME_MAN[_i], NULL), 0), GUIDELINE_RISK, 5e-7);
}

static const char *const BAD_ROWS[][2] = {
    {"55,male,white,5.2,50,120,no,no,no,no", "total_cholesterol has no unit and is outside the "
                                             "accepted range, 130 to 320 mg/dL: is it in mmol/L?"},
    {"55,male,white,5.2 mg/dL,50,120,no,no,no,no", "total_cholesterol is outside"},
    {"55,male,white,213 stone,50,120,no,no,no,no",
     "total_cholesterol has a unit other than mg/dL, mmol/L or g/L"},
    {"55,male,white,213,>50,120/80,no,no,no,no",
     "hdl_cholesterol is not a number; systolic_bp is not a number"},
    {"80,male,white,213,50,120,no,no,no,no", "age is outside the accepted range, 40 to 79 years"},
    {"39.9,male,white,213,50,201,no,no,no,no", "systolic_bp is outside"},
    {"55,1,white,213,50,120,no,no,no,no", "sex is not male or female"},
    {"55,Mä,white,213,50,120,no,no,no,no", "sex is not male or female"},
    {"55,male,white,213,\"50,000\",120,no,no,no,no", "hdl_cholesterol is ambiguous"},
    {"55,male,mixed,213,50,120,no,no,no,no", "race is not white"},
    {"55,male,white,213,50,120,2,no?,no,no", "bp_treated is not yes or no; smoker is not"},
    {"55,male,white,213,50,120,no,?no,no,no", "smoker is not yes"},
    {"55,male,white,213,50,120,no,unknown,,no", "smoker is missing; diabetes is missing"},
    {"55,male,white,213,50,120,no,no,no,", "prior_ascvd is missing"},
    {"55,male,white,213,50,120,no,no,no,yes", "prior_ascvd is yes"}};

START_TEST(a_bad_person_stops_nobody_else)
{
    char text[512];
    snprintf(text, sizeof text, WITH_SCORE "bad,%s,1,EUR\ngood," GUIDELINE_MAN ",1,EUR\n",
             BAD_ROWS[_i][0]);
    const cairs_table *risks = cad_risks(text, NULL);
    ck_assert_str_eq(cairs_table_text(risks, 0, "status"), "withheld");
    assert_contains(cairs_table_text(risks, 0, "reason"), BAD_ROWS[_i][1]);
    assert_contains(notes_of(risks), "line 2: ");
    ck_assert(isnan(clinical(risks, 0)) && isnan(integrated(risks, 0)) &&
              !cairs_table_text(risks, 0, "category"));
    ck_assert_str_eq(cairs_table_text(risks, 1, "status"), "ok");
    ck_assert_ptr_null(cairs_table_text(risks, 1, "reason"));
}

/* A long table is read through its distinct cells. */
START_TEST(a_person_has_the_same_bits_in_a_crowd)
{
    static const char *const ROWS[] = {
        "a,61.5,F,black,5.1 mmol/L,44,135.5,yes,yes,no,no,-0.375,AFR\n",
        "b,55,M,white,5.2,50,120,,no,no,no,1,EUR\n"};
    buffer text = {0};
    buffer_append_text(&text, WITH_SCORE);
    for (size_t row = 0; row < 100; row++)
        buffer_append_text(&text, ROWS[row % 2]);
    const cairs_table *crowd = cad_risks(text.bytes, NULL);
    text.size = 0;
    buffer_printf(&text, "%s%s%s", WITH_SCORE, ROWS[0], ROWS[1]);
    const cairs_table *pair = cad_risks(text.bytes, NULL);
    ck_assert_double_eq(integrated(crowd, 98), integrated(pair, 0));
    ck_assert_str_eq(cairs_table_text(crowd, 99, "reason"), cairs_table_text(pair, 1, "reason"));
    assert_contains(notes_of(crowd), "line 3 and 49 more: total_cholesterol has no unit");
    buffer_release(&text);
}

START_TEST(options_map_state_and_give_units)
{
    const char *text = "MRN,age,sex,race,chol,hdl,sbp,bp_treated,smoker,diabetes\n01,55,M,white,5."
                       "50818,50,120,0,0,0\n";
    assert_refused(text, NULL, CAIRS_ERROR_DATA, "no column total_cholesterol, prior_ascvd");
    const cairs_table *risks = cad_risks(
        text, options_of("column", "total_cholesterol=chol", "column", "sample_id=MRN", "set",
                         "prior_ascvd=no", "unit", "total_cholesterol=mmol/L", NULL));
    ck_assert_double_eq_tol(clinical(risks, 0), GUIDELINE_RISK, 5e-7);
    ck_assert_str_eq(cairs_table_text(risks, 0, "sample_id"), "01");
    assert_contains(notes_of(cad_risks(CAD_HEADER ",lld\na," GUIDELINE_MAN ",200\n", NULL)),
                    "does not use: lld.");
    assert_refused(text, options_of("set", "prior=no", NULL), CAIRS_ERROR_ARGUMENT,
                   "'prior', which is no input");
    assert_refused(text, options_of("set", "prior_ascvd", NULL), CAIRS_ERROR_ARGUMENT,
                   "NAME=VALUE");
    assert_refused(text, options_of("unit", "age=days", NULL), CAIRS_ERROR_ARGUMENT,
                   "no unit of age");
    assert_refused(CAD_HEADER ",ldl (mmol)\na," GUIDELINE_MAN ",3\n", NULL, CAIRS_ERROR_DATA,
                   "names no unit of ldl_cholesterol");
    assert_refused(CAD_HEADER ",hdl_cholesterol (mmol/L)\na," GUIDELINE_MAN ",1\n", NULL,
                   CAIRS_ERROR_DATA, "could both be");
    assert_refused(text, options_of("years", "5", NULL), CAIRS_ERROR_ARGUMENT, "10-year risk only");
    assert_refused(text, options_of("outcome", "stroke", NULL), CAIRS_ERROR_ARGUMENT, "ascvd only");
    assert_refused(text, options_of("baseline", "model-1", NULL), CAIRS_ERROR_ARGUMENT,
                   "baselines of the model cad");
}

START_TEST(brackets_may_change_a_columns_meaning)
{
    const char *text = "age,sex (at birth),race,tc,hdl,sbp,bp_tx (0/1),Smoker (ever),diabetes,"
                       "prior_ascvd\n" GUIDELINE_MAN "\n";
    assert_refused(text, NULL, CAIRS_ERROR_DATA, "'Smoker (ever)' may make it something other");
    const cairs_table *risks = cad_risks(text, options_of("column", "smoker=Smoker (ever)", NULL));
    ck_assert_double_eq_tol(clinical(risks, 0), GUIDELINE_RISK, 5e-7);
}

/* An albumin ratio of 10 is in range in either unit. */
START_TEST(a_unit_is_found_wherever_the_table_states_it)
{
    const cairs_options *options = options_of("baseline", "prevent", NULL);
    const cairs_table *plain =
        cad_risks(PREVENT_HEADER ",egfr,uacr\n" PREVENT_WOMAN ",90,88.401697\n", options);
    const cairs_table *under = cad_risks(
        PREVENT_HEADER ",egfr,uacr\n,,,,,,,,,,,(mg/mmol)\n" PREVENT_WOMAN ",90,10\n", options);
    const cairs_table *inside =
        cad_risks(PREVENT_HEADER ",egfr,acr_mg_mmol_2024\n" PREVENT_WOMAN ",90,10\n",
                  options_of("baseline", "prevent", "column", "uacr=acr_mg_mmol_2024", NULL));
    ck_assert_double_eq_tol(clinical(under, 1), clinical(plain, 0), 1e-9);
    ck_assert_double_eq_tol(clinical(inside, 0), clinical(plain, 0), 1e-9);
}

/* A column's name, its cells, and why it is refused, if it is. */
static const char *const SCALES[][6] = {
    {"prior_heart_failure", "0", "1", "2", "2",
     "line 4: the column 'prior_heart_failure' has codes"},
    {"prior_heart_failure", "0", "1", "9", "9"},
    {"prior_heart_failure", "0", "1", "1", "2"},
    {"sdi", "4", "37", "95", "60", "line 3: the column 'sdi' has values above 10"},
    {"sdi", "4", "7", "11", "1"},
    {"prs_z", "4.5", "37", "95", "60", "may hold percentiles"},
    {"prs_z", "0.5", "9", "9", "-1"}};

START_TEST(a_column_on_another_scale_is_refused_whole)
{
    const char *const *each = SCALES[_i];
    buffer text = {0};
    buffer_printf(&text, PREVENT_HEADER ",egfr,ancestry,%s\n", each[0]);
    for (size_t row = 1; row <= 4; row++)
        buffer_printf(&text, PREVENT_WOMAN ",90,EUR,%s\n", each[row]);
    const cairs_options *options = options_of("baseline", "prevent", NULL);
    if (each[5])
        assert_refused(text.bytes, options, CAIRS_ERROR_DATA, each[5]);
    else
        ck_assert_double_gt(clinical(cad_risks(text.bytes, options), 0), 0);
    buffer_release(&text);
}

START_TEST(people_outside_the_population_are_flagged)
{
    const cairs_table *risks = cad_risks(
        CAD_HEADER ",statin,ldl,familial_hypercholesterolemia\n"
                   "a," GUIDELINE_MAN ",no,189,\nb," GUIDELINE_MAN ",yes,5 mmol/L,yes\n"
                   "c,75,male,white,213,50,180,no,no,yes,no,,,\nd," GUIDELINE_MAN ",no,5,no\n",
        NULL);
    ck_assert_ptr_null(cairs_table_text(risks, 0, "flags"));
    assert_contains(cairs_table_text(risks, 1, "flags"), "lipid-lowering treatment is outside");
    assert_contains(cairs_table_text(risks, 1, "flags"),
                    "familial hypercholesterolaemia is outside");
    assert_contains(cairs_table_text(risks, 1, "flags"), "LDL of 190");
    ck_assert_str_eq(
        cairs_table_text(risks, 2, "flags"),
        "diabetes is a guideline indication whatever the category; the PCE is imprecise above 30%");
    assert_contains(cairs_table_text(risks, 3, "reason"), "ldl_cholesterol has no unit");
    ck_assert_double_eq(clinical(risks, 3), clinical(risks, 0));
}

START_TEST(a_given_score_needs_an_ancestry)
{
    const cairs_table *risks = risks_for(
        model_named(manifest_with_risk("")),
        table_holding(CAD_HEADER ",prs_z,ancestry,afr,amr,eas,eur,sas\n"
                                 "a," GUIDELINE_MAN ",1,afr,,,,,\nb," GUIDELINE_MAN
                                 ",1,,0.5,0,0,0.5,0\nc," GUIDELINE_MAN ",1,0.5|0|0|0.5|0,,,,,\n"
                                 "d," GUIDELINE_MAN ",1,,0.5,0,0,0,0\ne," GUIDELINE_MAN
                                 ",1,Martian,,,,,\nf," GUIDELINE_MAN ",,EUR,,,,,\n"),
        NULL);
    ck_assert_double_eq_tol(integrated(risks, 0), 1 - pow(1 - clinical(risks, 0), exp(0.2 - 0.02)),
                            1e-14);
    ck_assert_double_eq_tol(integrated(risks, 1), 1 - pow(1 - clinical(risks, 0), exp(0.3 - 0.045)),
                            1e-14);
    ck_assert_double_eq(integrated(risks, 2), integrated(risks, 1));
    ck_assert_double_eq_tol(cairs_table_number(risks, 0, "prs_percentile"), 84.134474607, 1e-8);
    static const char *const REASONS[] = {"do not add up to 1", "ancestry is not AFR",
                                          "prs_z is missing"};
    for (size_t i = 0; i < COUNT_OF(REASONS); i++) {
        assert_contains(cairs_table_text(risks, 3 + i, "reason"), REASONS[i]);
        ck_assert_str_eq(cairs_table_text(risks, 3 + i, "status"), "clinical_only");
        ck_assert_double_nan(integrated(risks, 3 + i));
    }
    assert_refused(CAD_HEADER ",prs_z\na," GUIDELINE_MAN ",1\n", NULL, CAIRS_ERROR_DATA,
                   "prs_z needs a column ancestry");
}

START_TEST(fitted_constants_hold_for_their_own_baseline_alone)
{
    const cairs_model *model = model_named(
        manifest_with_risk("'beta': 0.5, 'age_effect': {'ages': [50, 70], 'multipliers': [2, 1]}, "
                           "'strata': {'edges': [0.05, 0.1], 'constants': [-0.1, -0.2, -0.3]}, "
                           "'recalibration': {'clinical': {'intercept': -1}, 'integrated': "
                           "{'intercept': -1, 'slope': 2}}"));
    const cairs_table *patients = table_holding(WITH_SCORE "a," GUIDELINE_MAN ",1,EUR\n");
    double effect = 0.5 * 1.75 * 0.4;
    double hazard = -log(1 - GUIDELINE_RISK);
    const cairs_table *own = risks_for(model, patients, NULL);
    ck_assert_double_eq_tol(clinical(own, 0), 1 - exp(-hazard / M_E), 1e-6);
    ck_assert_double_eq_tol(integrated(own, 0), 1 - exp(-pow(hazard * exp(effect - 0.2), 2) / M_E),
                            1e-7);
    const cairs_table *other =
        risks_for(model, patients, options_of("baseline", "pce-rounded", NULL));
    ck_assert_double_eq_tol(clinical(other, 0), 0.053844, 5e-7);
    ck_assert_double_eq_tol(integrated(other, 0),
                            1 - pow(1 - clinical(other, 0), exp(effect - effect * effect / 2)),
                            1e-14);
    assert_contains(notes_of(other), "fitted on another baseline");
}

START_TEST(the_cox_form_has_an_interaction)
{
    const cairs_model *model = model_named(
        manifest_with_risk("'form': 'cox', 'baseline': 'supplied', 'baseline_name': 'QRISK3', "
                           "'categories': {'names': ['under', 'over'], 'cuts': [0.1]}, "
                           "'cox': {'centre': 0.08, 'clinical': 6, 'score': 0.55, 'interaction': "
                           "-0.6, 'survival': 0.96}"));
    const cairs_table *patients =
        table_holding("clinical_risk,prior_ascvd,prs_z,ancestry\n9%,no,2,AFR\n");
    const cairs_table *risks = risks_for(model, patients, NULL);
    ck_assert_double_eq_tol(integrated(risks, 0), 1 - pow(0.96, exp(0.06 + 1.1 - 0.012)), 1e-14);
    ck_assert_str_eq(cairs_table_text(risks, 0, "clinical_category"), "under");
    ck_assert_str_eq(cairs_table_text(risks, 0, "category"), "over");
    ck_assert_str_eq(cairs_table_text(risks, 0, "baseline"), "QRISK3");
    risks = risks_for(model, patients, options_of("baseline-name", "SCORE2", NULL));
    ck_assert_double_nan(integrated(risks, 0));
    assert_contains(cairs_table_text(risks, 0, "reason"), "fitted on another baseline");
}

START_TEST(supplied_percentages_are_not_taken_for_fractions)
{
    const char *text = "clinical_risk,prior_ascvd\n0.5,no\n12,no\n";
    assert_refused(text, options_of("baseline", "supplied", NULL), CAIRS_ERROR_DATA,
                   "may hold percentages");
    const cairs_table *risks =
        cad_risks(text, options_of("baseline", "supplied", "unit", "clinical_risk=%",
                                   "category-cut", "0.1", NULL));
    ck_assert_double_eq(clinical(risks, 0), 0.005);
    ck_assert_str_eq(cairs_table_text(risks, 0, "category"), "0% to 10%");
    ck_assert_str_eq(cairs_table_text(risks, 1, "category"), "10% to 100%");
}

START_TEST(prevent_takes_what_each_person_has)
{
    /* CKD-EPI gives 142 x 0.9938^50 x 1.012 = 105.296 for a woman of 50 at 0.7 mg/dL. */
    const char *text =
        PREVENT_HEADER ",egfr,creatinine,hba1c\n" PREVENT_WOMAN ",90,,\n" PREVENT_WOMAN
                       ",105.296,,7\n" PREVENT_WOMAN ",,61.88 µmol/L,53 mmol/mol\n" PREVENT_WOMAN
                       ",,,\n" PREVENT_WOMAN ",,9,\n" PREVENT_WOMAN ",90,,53\n";
    const cairs_table *risks = cad_risks(text, options_of("baseline", "prevent", NULL));
    ck_assert_double_eq_tol(clinical(risks, 0), 0.0920, 5e-5);
    ck_assert_str_eq(cairs_table_text(risks, 0, "category"), "intermediate");
    ck_assert_str_eq(cairs_table_text(risks, 0, "baseline"), "prevent-base");
    ck_assert_str_eq(cairs_table_text(risks, 1, "baseline"), "prevent-hba1c");
    ck_assert_double_eq_tol(clinical(risks, 2), clinical(risks, 1), 1e-5);
    assert_contains(cairs_table_text(risks, 3, "reason"), "egfr and creatinine are both missing");
    assert_contains(cairs_table_text(risks, 4, "reason"), "egfr from creatinine is outside");
    assert_contains(cairs_table_text(risks, 5, "reason"), "is it in mmol/mol?");
    risks =
        cad_risks(text, options_of("baseline", "prevent", "years", "30", "set", "age=60", NULL));
    assert_contains(cairs_table_text(risks, 0, "reason"), "30 to 59");
}

START_TEST(a_coronary_score_is_kept_from_other_outcomes)
{
    static const char *const OUTCOMES[] = {"ascvd", "chd", "stroke", "heart_failure", "total_cvd"};
    const cairs_table *risks =
        cad_risks(PREVENT_HEADER ",egfr,bmi,prior_heart_failure,prs_z,ancestry\n" PREVENT_WOMAN
                                 ",90,35,no,2,EUR\n",
                  options_of("baseline", "prevent", "outcome", OUTCOMES[_i], NULL));
    ck_assert_double_gt(clinical(risks, 0), 0);
    ck_assert_str_eq(cairs_table_text(risks, 0, "outcome"), OUTCOMES[_i]);
    ck_assert_int_eq(!isnan(integrated(risks, 0)), _i < 2);
    if (_i >= 2)
        assert_contains(cairs_table_text(risks, 0, "reason"), "the score does not apply");
}

START_TEST(a_stored_value_belongs_to_one_model)
{
    const cairs_table *first = cad_risks(WITH_SCORE "a," GUIDELINE_MAN ",1.2345678,SAS\n",
                                         options_of("store-genetics", "true", NULL));
    char text[1024];
    const char *stored = cairs_table_text(first, 0, "genetics");
    snprintf(text, sizeof text,
             CAD_HEADER ",genetics\na," GUIDELINE_MAN ",%s\nb," GUIDELINE_MAN ",%.40s\n", stored,
             stored);
    const cairs_table *later = cad_risks(text, NULL);
    ck_assert_double_eq(integrated(later, 0), integrated(first, 0));
    ck_assert_str_eq(cairs_table_text(later, 1, "status"), "clinical_only");
    later = risks_for(model_named(manifest_with_risk("")), table_holding(text), NULL);
    ck_assert_double_nan(integrated(later, 0));
    assert_contains(cairs_table_text(later, 0, "reason"), "model");
}

START_TEST(null_arguments_are_refused)
{
    cairs_table *risks = NULL;
    assert_fails(cairs_risk(NULL, model_named("cad"), NULL, NULL, NULL, &error),
                 CAIRS_ERROR_ARGUMENT, "NULL");
    assert_fails(cairs_risk(&risks, NULL, NULL, NULL, NULL, &error), CAIRS_ERROR_ARGUMENT, "NULL");
    assert_fails(cairs_risk(&risks, model_named("cad"), NULL, NULL, NULL, &error),
                 CAIRS_ERROR_ARGUMENT, "patients");
    assert_fails(cairs_self_test(NULL, &error), CAIRS_ERROR_ARGUMENT, "NULL");
}

START_TEST(the_self_test_passes)
{
    cairs_table *checks = NULL;
    assert_ok(cairs_self_test(&checks, &error));
    ck_assert_uint_gt(cairs_table_row_count(checks), 10);
    for (size_t row = 0; row < cairs_table_row_count(checks); row++)
        ck_assert_msg(contains(cairs_table_text(checks, row, "status"), "ok"), "%s",
                      cairs_table_text(checks, row, "detail"));
    cairs_table_free(checks);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_result_names_what_made_it);
    tcase_add_loop_test(tests, spellings_and_units_do_not_matter, 0, COUNT_OF(SAME_MAN));
    tcase_add_loop_test(tests, a_bad_person_stops_nobody_else, 0, COUNT_OF(BAD_ROWS));
    tcase_add_test(tests, a_person_has_the_same_bits_in_a_crowd);
    tcase_add_test(tests, options_map_state_and_give_units);
    tcase_add_test(tests, brackets_may_change_a_columns_meaning);
    tcase_add_test(tests, a_unit_is_found_wherever_the_table_states_it);
    tcase_add_loop_test(tests, a_column_on_another_scale_is_refused_whole, 0, COUNT_OF(SCALES));
    tcase_add_test(tests, people_outside_the_population_are_flagged);
    tcase_add_test(tests, a_given_score_needs_an_ancestry);
    tcase_add_test(tests, fitted_constants_hold_for_their_own_baseline_alone);
    tcase_add_test(tests, the_cox_form_has_an_interaction);
    tcase_add_test(tests, supplied_percentages_are_not_taken_for_fractions);
    tcase_add_test(tests, prevent_takes_what_each_person_has);
    tcase_add_loop_test(tests, a_coronary_score_is_kept_from_other_outcomes, 0, 5);
    tcase_add_test(tests, a_stored_value_belongs_to_one_model);
    tcase_add_test(tests, null_arguments_are_refused);
    tcase_add_test(tests, the_self_test_passes);
}
