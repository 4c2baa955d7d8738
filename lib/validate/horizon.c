/* Risks that belong to a horizon: those of a model, and those that cairs_risk tabulated. */
#include "base/number.h"
#include "predict/assess.h"
#include "stats/survival.h"
#include "validate/study.h"

#include <math.h>
#include <stdlib.h>

/* Wide enough for 3650 days, or for 120.5 months, which avoids ties with whole months. */
static const double HORIZON_TOLERANCE = 0.005;

static bool is_horizon(const study *plan, int unit, double years)
{
    return fabs(plan->horizon / TIME_UNITS[unit].in_year - years) <= HORIZON_TOLERANCE * years;
}

static int check_horizon(const study *plan, double years, const char *what, cairs_table *result,
                         cairs_error *error)
{
    if (!plan->time || isinf(plan->horizon))
        return CAIRS_OK;
    int stated = setting_choice(plan->chosen, "time-unit");
    for (int unit = 0; unit < TIME_UNIT_COUNT; unit++) {
        if (!is_horizon(plan, unit, years))
            continue;
        if (stated == unit)
            return CAIRS_OK;
        if (stated < 0)
            return table_note(result, error,
                              "%s is a %s-year risk, so times are taken to be in %s; time-unit "
                              "states their unit.",
                              what, NUMBER_TEXT(years, 6), TIME_UNITS[unit].name);
    }
    return FAIL(error, CAIRS_ERROR_DATA,
                "%s is a %s-year risk, and cannot be validated at a horizon of %s %s", what,
                NUMBER_TEXT(years, 6), NUMBER_TEXT(plan->horizon, 6),
                stated < 0 ? "in any unit of time" : TIME_UNITS[stated].name);
}

int horizon_check_column(const study *plan, const sources *all, source_column risk,
                         cairs_table *result, cairs_error *error)
{
    const cairs_table *table = risk.from->table;
    source_column named = {risk.from, table_find(table, "horizon_years")};
    if (named.index == NOT_FOUND)
        return CAIRS_OK;
    const char *name = cairs_table_column_name(table, risk.index);
    double *years = NULL;
    double checked = NAN;
    int status = sources_numbers(&years, all, named, error);
    for (size_t row = 0; status == CAIRS_OK && row < all->rows; row++) {
        if (isnan(years[row]) || years[row] == checked)
            continue;
        status = isnan(checked) ? check_horizon(plan, years[row], name, result, error)
                                : sources_refuse(named, row, "differs from earlier rows", error);
        checked = years[row];
    }
    free(years);
    return status;
}

static int take_risks(variables *list, const char *name, double *const risks, size_t rows,
                      cairs_error *error)
{
    size_t row = 0;
    while (row < rows && isnan(risks[row]))
        row++;
    if (row == rows)
        return CAIRS_OK;
    double *copy = array_new(rows, sizeof *copy);
    if (copy)
        memcpy(copy, risks, rows * sizeof *copy);
    return variables_add(list, span_of(name), copy, error);
}

static int add_assessed(variables *list, const study *plan, const cairs_model *model,
                        const cairs_table *patients, const double *years, cairs_table *result,
                        cairs_error *error)
{
    assessment found = {0};
    size_t before = list->count;
    int status = assess_patients(&found, model, patients, NULL, years, plan->chosen, NULL, error);
    if (status == CAIRS_OK && !years)
        status = check_horizon(plan, found.years, model->name, result, error);
    if (status == CAIRS_OK)
        status = take_risks(list, "clinical_risk", found.clinical_risk, plan->rows, error);
    if (status == CAIRS_OK)
        status = take_risks(list, "integrated_risk", found.integrated_risk, plan->rows, error);
    if (status == CAIRS_OK && list->count == before && found.reasons.count)
        status = FAIL(error, CAIRS_ERROR_DATA, "the model gives nobody a risk: %s",
                      names_at(&found.reasons, 0).bytes);
    for (size_t row = 0; status == CAIRS_OK && list == &plan->markers && row < plan->rows; row++) {
        if (list->count == before || !isnan(list->items[list->count - 1].values[row]) ||
            found.reason[row] < 0)
            continue;
        status = table_note(result, error, "The model gives some people no risk. One reason: %s.",
                            names_at(&found.reasons, found.reason[row]).bytes);
        break;
    }
    assessment_release(&found);
    return status;
}

static int assess_over_time(study *plan, const cairs_model *model, const cairs_table *patients,
                            bool gives_risks, cairs_table *result, cairs_error *error)
{
    int unit = setting_choice(plan->chosen, "time-unit");
    if (unit < 0 || isinf(plan->horizon))
        return FAIL(error, CAIRS_ERROR_ARGUMENT,
                    "a model's risk up to each person's exit needs the options horizon and "
                    "time-unit");
    if (setting_count(plan->chosen, "years"))
        TRY(check_horizon(plan, setting_number(plan->chosen, "years"), model->name, result, error));
    if (model_has_threshold(model) && setting_count(plan->chosen, "threshold") == 0 &&
        is_horizon(plan, unit, model->absolute->threshold_years)) {
        plan->thresholds[0] = model->absolute->threshold;
        plan->threshold_count = 1;
    }
    double *years = array_new(plan->rows, sizeof *years);
    if (!years)
        return FAIL_MEMORY(error);
    for (size_t row = 0; row < plan->rows; row++)
        years[row] = fmin(plan->time[row], plan->horizon) / TIME_UNITS[unit].in_year;
    int status = add_assessed(&plan->expected, plan, model, patients, years, result, error);
    for (size_t row = 0; row < plan->rows; row++)
        years[row] = plan->horizon / TIME_UNITS[unit].in_year;
    if (status == CAIRS_OK && gives_risks)
        status = add_assessed(&plan->markers, plan, model, patients, years, result, error);
    free(years);
    return status;
}

int study_apply_model(study *plan, const sources *all, const cairs_model *model,
                      cairs_table *result, cairs_error *error)
{
    bool gives_risks = setting_count(plan->chosen, "risk") == 0;
    bool any_time = model->form == FORM_ABSOLUTE && plan->time;
    TRY(table_note(result, error, "Model %s (%s): %s.", model->name, model->checksum_text,
                   model->validation));
    if (!gives_risks && !any_time) {
        double years = setting_number(plan->chosen, "years");
        return check_horizon(plan, isnan(years) ? model->years : years, model->name, result, error);
    }
    cairs_table *merged = NULL;
    int status = all->count > 1 ? sources_merge(&merged, all, error) : CAIRS_OK;
    const cairs_table *patients = merged ? merged : all->tables[0].table;
    if (status == CAIRS_OK && any_time)
        status = assess_over_time(plan, model, patients, gives_risks, result, error);
    else if (status == CAIRS_OK)
        status = add_assessed(&plan->markers, plan, model, patients, NULL, result, error);
    cairs_table_free(merged);
    return status;
}
