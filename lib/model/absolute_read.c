/* The "risk" object and the tables of a model of the absolute form. */
#include "base/number.h"
#include "io/table.h"
#include "model/manifest.h"

#include <math.h>
#include <stdlib.h>

/* ---- Rates ---- */

static int require_numbers(double **out, const cairs_table *table, const char *name,
                           cairs_error *error)
{
    TRY(table_require_numbers(out, table, name, NULL, error));
    for (size_t row = 0; row < cairs_table_row_count(table); row++)
        if (isnan((*out)[row]))
            return FAIL(error, CAIRS_ERROR_FORMAT, "%s: %s is missing",
                        table_locate(table, row, (char[200]){0}, 200), name);
    return CAIRS_OK;
}

static int read_word(int *value, const cairs_table *table, size_t row, const char *name,
                     const char *choices, cairs_error *error)
{
    size_t column;
    TRY(table_require(table, name, &column, error));
    *value = choice_find(choices, table_cell_text(table, column, row, (char[NUMBER_SIZE]){0}));
    if (*value < 0)
        return FAIL(error, CAIRS_ERROR_FORMAT, "%s: %s must be one of %s",
                    table_locate(table, row, (char[200]){0}, 200), name, choices);
    return CAIRS_OK;
}

typedef struct rate_columns {
    const cairs_table *table;
    double *ages, *incidence, *mortality;
} rate_columns;

static int find_ages(absolute_model *engine, const rate_columns *rates, cairs_error *error)
{
    double first = MOST_AGES;
    double last = -1;
    for (size_t row = 0; row < cairs_table_row_count(rates->table); row++) {
        double age = rates->ages[row];
        double low = fmin(rates->incidence[row], rates->mortality[row]);
        const char *fault = NULL;
        if (age != floor(age) || age < 0 || age >= MOST_AGES)
            fault = "age must be a whole number of years below 120";
        else if (low < 0 || rates->incidence[row] >= 0.5 || rates->mortality[row] > 5)
            fault = "rates must be per person-year, not per 100,000, and not negative";
        if (fault)
            return FAIL(error, CAIRS_ERROR_FORMAT, "%s: %s",
                        table_locate(rates->table, row, (char[200]){0}, 200), fault);
        first = fmin(first, age);
        last = fmax(last, age);
    }
    if (last < 0)
        return FAIL(error, CAIRS_ERROR_FORMAT, "the table of rates has no rows");
    engine->first_age = (size_t)first;
    engine->age_count = (size_t)(last - first) + 1;
    return CAIRS_OK;
}

static int place_rates(absolute_model *engine, const rate_columns *rates, cairs_error *error)
{
    bool seen[2][RACES][MOST_AGES] = {0};
    size_t rows = cairs_table_row_count(rates->table);
    size_t strata = 0;
    engine->by_race = table_find(rates->table, "race") != NOT_FOUND;
    for (size_t row = 0; row < rows; row++) {
        int sex;
        int group = RACE_OTHER;
        size_t year = (size_t)rates->ages[row] - engine->first_age;
        TRY(read_word(&sex, rates->table, row, "sex", "female|male", error));
        if (engine->by_race)
            TRY(read_word(&group, rates->table, row, "race", RACE_CHOICES, error));
        if (seen[sex][group][year])
            return FAIL(error, CAIRS_ERROR_FORMAT, "%s: this age has rates already",
                        table_locate(rates->table, row, (char[200]){0}, 200));
        seen[sex][group][year] = true;
        rate_stratum *stratum = &engine->strata[sex][group];
        strata += !stratum->present;
        stratum->present = true;
        stratum->incidence[year] = rates->incidence[row];
        stratum->mortality[year] = rates->mortality[row];
    }
    if (rows != strata * engine->age_count)
        return FAIL(error, CAIRS_ERROR_FORMAT,
                    "the table of rates needs a row for every year of age from %zu to %zu, in each "
                    "of its sexes and races",
                    engine->first_age, engine->first_age + engine->age_count - 1);
    return CAIRS_OK;
}

static int read_rates(absolute_model *engine, rate_columns *rates, cairs_error *error)
{
    TRY(require_numbers(&rates->ages, rates->table, "age", error));
    TRY(require_numbers(&rates->incidence, rates->table, "incidence", error));
    TRY(require_numbers(&rates->mortality, rates->table, "mortality", error));
    TRY(find_ages(engine, rates, error));
    return place_rates(engine, rates, error);
}

/* ---- Covariates ---- */

/* One number for both sexes, or an object with one for each. */
static int member_by_sex(const json_t *object, const char *key, double low, double high,
                         double values[2], cairs_error *error)
{
    const json_t *member = json_object_get(object, key);
    if (!json_is_object(member)) {
        TRY(member_number(object, key, low, high, &values[FEMALE], error));
        return member_number(object, key, low, high, &values[MALE], error);
    }
    TRY(members_only(member, key, "female|male", error));
    TRY(member_require(member, "female", error));
    TRY(member_require(member, "male", error));
    TRY(member_number(member, "female", low, high, &values[FEMALE], error));
    return member_number(member, "male", low, high, &values[MALE], error);
}

static int read_prevalence(covariate *factor, const json_t *object, size_t first_age,
                           cairs_error *error)
{
    const json_t *bands = json_object_get(object, "prevalence");
    double ages[MOST_AGES] = {0};
    double shares[MOST_AGES] = {NAN};
    size_t count = 1;
    factor->varies = json_is_object(bands);
    if (factor->varies) {
        size_t share_count = 0;
        TRY(members_only(bands, "\"prevalence\"", "ages|shares", error));
        TRY(member_numbers(bands, "ages", (number_list){ages, MOST_AGES, 0, MOST_AGES, true},
                           &count, error));
        TRY(member_numbers(bands, "shares", (number_list){shares, MOST_AGES, 0, 1, false},
                           &share_count, error));
        if (!count || count != share_count || ages[0] > (double)first_age)
            return FAIL(
                error, CAIRS_ERROR_FORMAT,
                "\"prevalence\" needs a share for each age, from the first age of the rates");
    } else {
        TRY(member_number(object, "prevalence", 0, 1, &shares[0], error));
    }
    for (size_t year = 0, band = 0; year < MOST_AGES; year++) {
        while (band + 1 < count && ages[band + 1] <= (double)(first_age + year))
            band++;
        factor->prevalence[year] = shares[band];
    }
    return CAIRS_OK;
}

static int read_range(const json_t *object, const char *key, double widest_low, double widest_high,
                      double *low, double *high, cairs_error *error)
{
    double ends[2];
    size_t count = 0;
    if (!json_object_get(object, key))
        return CAIRS_OK;
    TRY(member_numbers(object, key, (number_list){ends, 2, widest_low, widest_high, true}, &count,
                       error));
    if (count != 2)
        return FAIL(error, CAIRS_ERROR_FORMAT, "\"%s\" needs a lowest and a highest value", key);
    *low = ends[0];
    *high = ends[1];
    return CAIRS_OK;
}

static int read_covariate(covariate *factor, const json_t *object, size_t first_age,
                          cairs_error *error)
{
    const json_t *in_model_1 = json_object_get(object, "model_1");
    double ratios[2] = {1, 1};
    TRY(members_only(object, "a covariate", "name|ratio|prevalence|range|model_1", error));
    TRY(member_require(object, "name", error));
    TRY(member_require(object, "ratio", error));
    TRY(member_text(object, "name", &factor->name, error));
    TRY(member_by_sex(object, "ratio", 0.001, 1000, ratios, error));
    factor->log_ratios[FEMALE] = log(ratios[FEMALE]);
    factor->log_ratios[MALE] = log(ratios[MALE]);
    if (in_model_1 && !json_is_boolean(in_model_1))
        return FAIL(error, CAIRS_ERROR_FORMAT, "\"model_1\" takes true or false");
    factor->in_model_1 = json_is_true(in_model_1);
    factor->is_flag = !json_object_get(object, "range");
    factor->high = 1;
    TRY(read_range(object, "range", -1e6, 1e6, &factor->low, &factor->high, error));
    if (!factor->is_flag && json_object_get(object, "prevalence"))
        return FAIL(error, CAIRS_ERROR_FORMAT,
                    "%s has a range, so its values come from \"reference\", not from a prevalence",
                    factor->name);
    return read_prevalence(factor, object, first_age, error);
}

static int read_covariates(absolute_model *engine, const json_t *list, cairs_error *error)
{
    if (list && (!json_is_array(list) || json_array_size(list) > MOST_COVARIATES))
        return FAIL(error, CAIRS_ERROR_FORMAT, "\"covariates\" must be an array of at most %d",
                    MOST_COVARIATES);
    engine->covariate_count = json_array_size(list);
    covariate *factors = engine->covariates;
    for (size_t c = 0; c < engine->covariate_count; c++) {
        TRY(read_covariate(&factors[c], json_array_get(list, c), engine->first_age, error));
        for (size_t earlier = 0; earlier < c; earlier++)
            if (span_is_caseless(span_of(factors[c].name), factors[earlier].name))
                return FAIL(error, CAIRS_ERROR_FORMAT, "the covariate %s is given twice",
                            factors[c].name);
    }
    return CAIRS_OK;
}

/* ---- The reference population ---- */

enum { REFERENCE_WEIGHTS = MOST_COVARIATES, REFERENCE_Z, REFERENCE_COLUMNS };

static int read_bounded(double **out, const cairs_table *table, const char *name, double low,
                        double high, cairs_error *error)
{
    TRY(require_numbers(out, table, name, error));
    for (size_t row = 0; row < cairs_table_row_count(table); row++)
        if ((*out)[row] < low || (*out)[row] > high)
            return FAIL(error, CAIRS_ERROR_FORMAT, "%s: %s must be from %s to %s",
                        table_locate(table, row, (char[200]){0}, 200), name, NUMBER_TEXT(low, 12),
                        NUMBER_TEXT(high, 12));
    return CAIRS_OK;
}

static int calibrate(absolute_model *engine, const cairs_table *reference,
                     double *columns[REFERENCE_COLUMNS], cairs_error *error)
{
    reference_rows rows = {reference ? cairs_table_row_count(reference) : 0};
    if (reference && !rows.count)
        return FAIL(error, CAIRS_ERROR_FORMAT, "the reference population has no rows");
    for (size_t c = 0; c < engine->covariate_count; c++) {
        const covariate *factor = &engine->covariates[c];
        if (!isnan(factor->prevalence[0]))
            continue;
        if (!reference)
            return FAIL(error, CAIRS_ERROR_FORMAT,
                        "%s needs a \"prevalence\", or a column in a \"reference\" table",
                        factor->name);
        TRY(read_bounded(&columns[c], reference, factor->name, factor->low, factor->high, error));
        rows.values[c] = columns[c];
    }
    if (reference && table_find(reference, "weight") != NOT_FOUND)
        TRY(read_bounded(&columns[REFERENCE_WEIGHTS], reference, "weight", 0, 1e12, error));
    if (reference && table_find(reference, "prs_z") != NOT_FOUND)
        TRY(read_bounded(&columns[REFERENCE_Z], reference, "prs_z", -10, 10, error));
    rows.weights = columns[REFERENCE_WEIGHTS];
    rows.z = columns[REFERENCE_Z];
    return absolute_calibrate(engine, &rows, error);
}

/* ---- The whole ---- */

static int read_threshold(absolute_model *engine, const json_t *object, double years,
                          cairs_error *error)
{
    engine->threshold = NAN;
    engine->threshold_years = object ? years : NAN;
    if (!object)
        return CAIRS_OK;
    TRY(members_only(object, "\"threshold\"", "risk|years", error));
    TRY(member_require(object, "risk", error));
    TRY(member_number(object, "risk", 1e-9, 1, &engine->threshold, error));
    return member_number(object, "years", 0.001, (double)engine->age_count,
                         &engine->threshold_years, error);
}

static int read_figures(cairs_model *model, const json_t *risk, cairs_error *error)
{
    absolute_model *engine = model->absolute;
    engine->youngest = (double)engine->first_age;
    engine->oldest = (double)(engine->first_age + engine->age_count - 1);
    engine->betas[FEMALE] = engine->betas[MALE] = engine->hazard_multiplier = 1;
    engine->reference_sd = model->genetics ? model->group_results[GROUP_EUR].term_sd : 0;
    TRY(read_range(risk, "ages", engine->youngest, engine->oldest, &engine->youngest,
                   &engine->oldest, error));
    if (engine->youngest != floor(engine->youngest) || engine->oldest != floor(engine->oldest))
        return FAIL(error, CAIRS_ERROR_FORMAT, "\"ages\" takes whole years");
    TRY(member_number(risk, "years", 0.001, (double)engine->age_count, &model->years, error));
    TRY(member_by_sex(risk, "beta", -20, 20, engine->betas, error));
    TRY(member_number(risk, "reference_sd", 0, 5, &engine->reference_sd, error));
    TRY(member_number(risk, "hazard_multiplier", 0.001, 1000, &engine->hazard_multiplier, error));
    TRY(read_threshold(engine, json_object_get(risk, "threshold"), model->years, error));
    return read_covariates(engine, json_object_get(risk, "covariates"), error);
}

int absolute_read(cairs_model *model, const json_t *risk, const cairs_table *rates,
                  const cairs_table *reference, cairs_error *error)
{
    TRY(members_only(risk, "\"risk\"",
                     "form|outcome|outcome_text|prior|years|ages|rates|reference|beta|reference_sd|"
                     "hazard_multiplier|covariates|threshold",
                     error));
    TRY(member_require(risk, "outcome", error));
    TRY(member_require(risk, "years", error));
    TRY(member_require(risk, "rates", error));
    TRY(member_text(risk, "outcome", &model->outcome, error));
    model->outcome_text = model->outcome;
    model->prior = "prior_disease";
    TRY(member_text(risk, "outcome_text", &model->outcome_text, error));
    TRY(member_text(risk, "prior", &model->prior, error));
    model->absolute = array_new(1, sizeof *model->absolute);
    if (!model->absolute)
        return FAIL_MEMORY(error);

    rate_columns columns = {rates};
    double *reference_columns[REFERENCE_COLUMNS] = {0};
    int status = read_rates(model->absolute, &columns, error);
    if (status == CAIRS_OK)
        status = read_figures(model, risk, error);
    if (status == CAIRS_OK)
        status = calibrate(model->absolute, reference, reference_columns, error);
    free(columns.ages);
    free(columns.incidence);
    free(columns.mortality);
    for (size_t i = 0; i < REFERENCE_COLUMNS; i++)
        free(reference_columns[i]);
    return status;
}
