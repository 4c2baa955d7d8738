/* Absolute risk from rates, against closed forms, iCARE's cases and the NCI's. */
#include "base/random.h"
#include "model/manifest.h"
#include "predict/assess.h"
#include "support/patients.h"

#include <stdio.h>

/* Incidence 0.01 and mortality 0.03 at every age from 20 to 59, in women alone. */
static const cairs_model *flat_model(const char *members)
{
    buffer text = {0};
    buffer_append_text(&text, "sex\tage\tincidence\tmortality\n");
    for (int age = 20; age < 60; age++)
        buffer_printf(&text, "female\t%d\t0.01\t0.03\n", age);
    scratch_text("rates.tsv", text.bytes);
    text.size = 0;
    buffer_printf(&text,
                  "'form': 'absolute', 'outcome': 'gout', 'years': 5, 'rates': 'rates.tsv'%s",
                  members);
    const cairs_model *model = model_named(manifest_with_risk(text.bytes));
    buffer_release(&text);
    return model;
}

static double flat_risk(double hazard, double years)
{
    return hazard / (hazard + 0.03) * (1 - exp(-(hazard + 0.03) * years));
}

START_TEST(fractional_ages_and_horizons_are_exact)
{
    const cairs_table *patients =
        table_holding("age,sex,prior_disease\n20,F,no\n33.3,F,no\n52.75,F,no\n53,F,no\n30,M,no\n");
    const cairs_table *risks =
        risks_for(flat_model(""), patients, options_of("years", "7.25", NULL));
    for (size_t row = 0; row < 3; row++)
        ck_assert_double_eq_tol(cairs_table_number(risks, row, "clinical_risk"),
                                flat_risk(0.01, 7.25), 1e-15);
    assert_contains(cairs_table_text(risks, 3, "reason"), "passes 60");
    assert_contains(cairs_table_text(risks, 4, "reason"),
                    "sex is one for which the model has no rates");
}

START_TEST(each_person_can_have_their_own_horizon)
{
    const cairs_table *patients =
        table_holding("age,sex,prior_disease\n20,F,no\n30,F,no\n40,F,no\n");
    static const option *const GROUPS[] = {PATIENT_OPTIONS, NULL};
    const double times[] = {0, 2.5, NAN};
    settings chosen;
    assessment found;
    assert_ok(settings_check(&chosen, NULL, GROUPS, &error));
    assert_ok(
        assess_patients(&found, flat_model(""), patients, NULL, times, &chosen, NULL, &error));
    ck_assert_double_eq(found.clinical_risk[0], 0);
    ck_assert_double_eq_tol(found.clinical_risk[1], flat_risk(0.01, 2.5), 1e-15);
    ck_assert_int_eq(found.status[2], PERSON_WITHHELD);
    assessment_release(&found);
    assert_fails(
        assess_patients(&found, model_named("cad"), patients, NULL, times, &chosen, NULL, &error),
        CAIRS_ERROR_DATA, "one horizon");
    assessment_release(&found);
}

/* In the first year nobody has been selected, so the baseline is the incidence over the mean ratio.
 */
START_TEST(the_baseline_allows_for_every_factor)
{
    scratch_text("people.tsv", "drinks\tweight\n0\t3\n2\t1\n");
    const cairs_model *model =
        flat_model(", 'reference': 'people.tsv', 'hazard_multiplier': 2, 'covariates': [{'name': "
                   "'kin', 'ratio': 3, 'prevalence': 0.25}, "
                   "{'name': 'drinks', 'ratio': 2, 'range': [0, 9]}]");
    const cairs_table *patients =
        table_holding("age,sex,prior_disease,kin,drinks,prs_z,ancestry\n20,F,no,yes,1,0.5,AFR\n20,"
                      "F,no,no,10,0,EUR\n");
    const cairs_table *risks = risks_for(model, patients, options_of("years", "1", NULL));
    double hazard = 0.02 * 3 * 2 / (1.5 * 1.75);
    ck_assert_double_eq_tol(cairs_table_number(risks, 0, "clinical_risk"), flat_risk(hazard, 1),
                            1e-14);
    ck_assert_double_eq_tol(cairs_table_number(risks, 0, "integrated_risk"),
                            flat_risk(hazard * exp(0.1 - 0.02), 1), 1e-14);
    assert_contains(cairs_table_text(risks, 1, "reason"),
                    "drinks is outside the accepted range, 0 to 9");
}

START_TEST(options_reach_a_covariate_with_a_standard_name)
{
    const cairs_model *model =
        flat_model(", 'covariates': [{'name': 'smoker', 'ratio': 3, 'prevalence': 0.25}]");
    const cairs_table *patients =
        table_holding("age,sex,prior_disease,smoker,now\n20,F,no,no,yes\n");
    const cairs_options *ways[] = {options_of("years", "1", "column", "smoker=now", NULL),
                                   options_of("years", "1", "set", "smoker=yes", NULL)};
    for (size_t i = 0; i < COUNT_OF(ways); i++)
        ck_assert_double_eq_tol(
            cairs_table_number(risks_for(model, patients, ways[i]), 0, "clinical_risk"),
            flat_risk(0.01 * 3 / 1.5, 1), 1e-14);
}

START_TEST(the_reduced_models_have_their_own_baselines)
{
    const cairs_model *crc = model_named("crc");
    const cairs_table *patients = table_holding(
        CRC_HEADER ",prs_z,ancestry\na,40,M,white,no,no,no,0,EUR\nb,40,F,white,no,yes,no,0,EUR\n"
                   "c,40,,white,no,,no,0,EUR\n");
    const cairs_table *second = risks_for(crc, patients, options_of("years", "1", NULL));
    double effect = log(1.56);
    ck_assert_double_eq_tol(cairs_table_number(second, 0, "integrated_risk") /
                                cairs_table_number(second, 0, "clinical_risk"),
                            exp(-effect * effect / 2), 1e-3);
    ck_assert_str_eq(cairs_table_text(second, 2, "status"), "withheld");
    const cairs_table *first =
        risks_for(crc, patients, options_of("years", "1", "baseline", "model-1", NULL));
    for (size_t row = 1; row < 3; row++)
        ck_assert_double_eq(cairs_table_number(first, row, "clinical_risk"),
                            cairs_table_number(first, 0, "clinical_risk"));
    double pooled = (crc->absolute->strata[MALE][RACE_WHITE].incidence[0] +
                     crc->absolute->strata[FEMALE][RACE_WHITE].incidence[0]) /
                    2;
    ck_assert_double_eq_tol(cairs_table_number(first, 0, "clinical_risk") *
                                (0.901 + 0.099 * sqrt(1.2 * 1.3)) / pooled,
                            1, 2e-3);
    ck_assert_double_eq(cairs_table_number(first, 0, "integrated_risk"),
                        cairs_table_number(second, 0, "integrated_risk"));
    ck_assert_str_eq(cairs_table_text(first, 2, "status"), "clinical_only");
    ck_assert_str_eq(cairs_table_text(first, 2, "reason"), "sex is missing");
}

START_TEST(the_threshold_is_reached_at_the_threshold_age)
{
    const cairs_model *crc = model_named("crc");
    const cairs_table *patients =
        table_holding(CRC_HEADER ",prs_z,ancestry\na,42,F,white,no,no,no,0.3,EUR\n"
                                 "b,70,M,black,yes,no,no,4,EUR\nc,70,F,asian,no,yes,no,-7,EUR\n");
    const cairs_table *risks = risks_for(crc, patients, options_of("years", "10", NULL));
    ck_assert_double_gt(cairs_table_number(risks, 0, "integrated_risk"), 0.0029);
    ck_assert_str_eq(cairs_table_text(risks, 0, "category"), "below_threshold");
    ck_assert_str_eq(cairs_table_text(risks, 1, "category"), "high");
    ck_assert_double_eq(cairs_table_number(risks, 1, "threshold_age"), 40);
    ck_assert_double_nan(cairs_table_number(risks, 2, "threshold_age"));
    char age[64];
    snprintf(age, sizeof age, "age=%.17g", cairs_table_number(risks, 0, "threshold_age"));
    risks = risks_for(crc, patients, options_of("set", age, NULL));
    ck_assert_double_eq_tol(cairs_table_number(risks, 0, "integrated_risk"), 0.0029, 1e-12);
}

/* The mean one-year hazard of people whose covariates are drawn afresh at this age. Scores are the
 * normal distribution on a grid, and each flag takes both values with its weight. */
static double mean_hazard(const absolute_model *engine, int sex, race group, int age, double sd)
{
    double endoscopy = age < 65 ? 0.476 : 0.641;
    endoscopy = age < 50 ? 0.181 : endoscopy;
    double total = 0;
    double weights = 0;
    for (int cell = 0; cell < 4 * 121; cell++) {
        int step = cell / 4 - 60;
        double z = step / 10.0;
        double values[] = {cell & 1, cell >> 1 & 1};
        double weight =
            exp(-z * z / 2) * (cell & 1 ? 0.099 : 0.901) * (cell & 2 ? endoscopy : 1 - endoscopy);
        hazards person = absolute_hazards(engine, TIER_FULL, sex, group, values, sd * z, sd);
        person.mortality = (const double[MOST_AGES]){0};
        total += weight * -log1p(-absolute_risk(engine, &person, age, 1));
        weights += weight;
    }
    return total / weights;
}

START_TEST(the_built_in_model_reproduces_seer)
{
    const absolute_model *engine = model_named("crc")->absolute;
    const cairs_table *seer = table_at(data_path("crc/seer18_2010_2015_ccrat.tsv"));
    double worst = 0;
    ck_assert_uint_eq(cairs_table_row_count(seer), 72);
    for (size_t row = 0; row < 72; row++) {
        int sex = choice_find("female|male", span_of(cairs_table_text(seer, row, "sex")));
        race group = choice_find(RACE_CHOICES, span_of(cairs_table_text(seer, row, "race")));
        int first = (int)cell_number(seer, row, "age_from");
        for (int age = first; age < first + 5 && age <= 75; age++) {
            double hazard =
                mean_hazard(engine, sex, group, age, log(group == RACE_BLACK ? 1.30 : 1.56));
            worst = fmax(worst, fabs(hazard / cell_number(seer, row, "crc_total") - 1));
        }
    }
    ck_assert_double_lt(worst, 0.01);
}

START_TEST(the_nci_cases_match)
{
    const absolute_model *engine = model_named("crc")->absolute;
    const cairs_table *cases = table_at(data_path("crc/ccrat_average_risk.tsv"));
    ck_assert_uint_eq(cairs_table_row_count(cases), 48);
    for (size_t row = 0; row < 48; row++) {
        int sex = choice_find("female|male", span_of(cairs_table_text(cases, row, "sex")));
        const rate_stratum *rates = &engine->strata[sex][choice_find(
            RACE_CHOICES, span_of(cairs_table_text(cases, row, "race")))];
        double risk =
            absolute_risk(engine, &(hazards){rates->incidence, rates->mortality, 1},
                          cell_number(cases, row, "age"), cell_number(cases, row, "years"));
        ck_assert_double_eq_tol(risk / cell_number(cases, row, "average_risk"), 1, 1e-11);
    }
}

static cairs_model *icare_model(void)
{
    const cairs_table *people = table_at(data_path("crc/icare_reference_population.tsv"));
    json_t *manifest = json_pack(
        "{si ss s{ss ss si ss ss s[{ss s{sf sf}} {ss s{sf sf}}]}}", "format", 1, "name", "icare",
        "risk", "form", "absolute", "outcome", "crc", "years", 5, "rates", "crc_rates.tsv",
        "reference", "people.tsv", "covariates", "name", "fh", "ratio", "female", 1.2, "male", 1.3,
        "name", "endo", "ratio", "female", 0.73, "male", 0.69);
    json_object_set_new(json_object_get(manifest, "risk"), "beta", json_real(0.444 / 0.4));
    model_parts parts = {manifest, model_named(manifest_with_risk(""))->genetics,
                         &(named_table){"people.tsv", people}, 1, model_named("crc")};
    cairs_model *model = NULL;
    job alone = job_alone();
    assert_ok(model_make(&model, &parts, &alone, &error));
    json_decref(manifest);
    return model;
}

START_TEST(the_exact_risk_cases_match)
{
    static const char *const HORIZONS[] = {"1", "5", "10", "35"};
    cairs_model *model = icare_model();
    const cairs_table *cases = table_at(data_path("crc/icare_cases.tsv"));
    size_t compared = 0;
    for (size_t i = 0; i < COUNT_OF(HORIZONS); i++) {
        const cairs_table *risks =
            risks_for(model, cases,
                      options_of("years", HORIZONS[i], "set", "race=white", "set", "ancestry=EUR",
                                 "set", "prior_disease=no", NULL));
        for (size_t row = 0; row < cairs_table_row_count(cases); row++) {
            if (strcmp(cairs_table_text(cases, row, "years"), HORIZONS[i]) != 0)
                continue;
            ck_assert_double_eq_tol(cairs_table_number(risks, row, "integrated_risk") /
                                        cell_number(cases, row, "exact_risk"),
                                    1, 1e-11);
            compared++;
        }
    }
    ck_assert_uint_eq(compared, 640);
    cairs_model_free(model);
}

void add_tests(TCase *tests)
{
    tcase_add_test(tests, fractional_ages_and_horizons_are_exact);
    tcase_add_test(tests, each_person_can_have_their_own_horizon);
    tcase_add_test(tests, the_baseline_allows_for_every_factor);
    tcase_add_test(tests, options_reach_a_covariate_with_a_standard_name);
    tcase_add_test(tests, the_reduced_models_have_their_own_baselines);
    tcase_add_test(tests, the_threshold_is_reached_at_the_threshold_age);
    add_data_test(tests, the_built_in_model_reproduces_seer);
    add_data_test(tests, the_nci_cases_match);
    add_data_test(tests, the_exact_risk_cases_match);
}
