#include "validate/frame.h"

#include "stats/distribution.h"

#include <stdlib.h>

static void fill_outcomes(const frame *data, bool to_horizon)
{
    const study *plan = data->set->plan;
    const follow_up *people = &data->set->people;
    double horizon = data->is_cox && !to_horizon ? INFINITY : plan->horizon;
    for (size_t i = 0; i < data->rows; i++) {
        uint32_t person = data->people[i];
        data->response[i] = is_case(people, person, horizon);
        if (data->time)
            data->time[i] = people->time[person];
        if (data->weights)
            data->weights[i] = data->set->known[person];
        if (data->strata)
            data->strata[i] = plan->strata.codes[people->row[person]];
    }
}

int frame_new(frame *out, const group *set, frame_request request, cairs_error *error)
{
    const study *plan = set->plan;
    const uint32_t *rows = set->people.row;
    size_t count = request.people ? request.count : set->people.count;
    size_t covariates = request.is_adjusted ? plan->covariates.count : 0;
    size_t columns = covariates + request.extras;
    bool has_strata = request.is_cox && request.is_adjusted && plan->strata.codes;
    *out = (frame){set, request.is_cox, .covariates = covariates, .stride = count};
    out->people = array_new(count, sizeof *out->people);
    out->cells = array_new(count, (columns + 2) * sizeof *out->cells);
    out->columns = array_new(columns, sizeof *out->columns);
    out->strata = has_strata ? array_new(count, sizeof *out->strata) : NULL;
    if (!out->people || !out->cells || !out->columns || (has_strata && !out->strata))
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < count; i++) {
        uint32_t person = request.people ? request.people[i] : (uint32_t)i;
        if (!request.is_adjusted || !plan->unadjusted[rows[person]])
            out->people[out->rows++] = person;
    }
    for (size_t j = 0; j < columns; j++) {
        double *column = out->cells + j * count;
        const double *values = j < covariates ? plan->covariates.items[j].values : NULL;
        for (size_t i = 0; values && i < out->rows; i++)
            column[i] = values[rows[out->people[i]]];
        out->columns[j] = column;
    }
    out->response = out->cells + columns * count;
    if (plan->time)
        *(request.is_cox ? &out->time : &out->weights) = out->response + count;
    fill_outcomes(out, request.to_horizon);
    return CAIRS_OK;
}

void frame_release(frame *data)
{
    free(data->people);
    free(data->cells);
    free((void *)data->columns);
    free(data->strata);
}

int frame_fit(regression *fit, const frame *data, size_t extras, cairs_error *error)
{
    const study *plan = data->set->plan;
    design x = {data->rows, data->covariates + extras, data->columns};
    if (data->is_cox) {
        cox_problem problem = {x,
                               data->time,
                               data->response,
                               data->strata,
                               data->offset,
                               data->start,
                               plan->strata.levels.count,
                               .schoenfeld = data->schoenfeld};
        TRY(cox_fit(fit, &problem, plan->work, error));
    } else {
        logistic_problem problem = {x, data->response, data->offset, data->weights, data->start};
        TRY(logistic_fit(fit, &problem, plan->work, error));
    }
    if (data->rows == 0)
        fit->problem = "nobody has every covariate";
    return CAIRS_OK;
}

static int sandwich_error(double *out, const frame *data, const regression *fit, size_t index,
                          cairs_error *error)
{
    size_t count = data->set->people.count;
    double *influence = array_new(count + 2 * data->rows, sizeof *influence);
    if (!influence)
        return FAIL_MEMORY(error);
    double *predictor = influence + count;
    double *lever = predictor + data->rows;
    const double *covariances = fit->covariance + index * fit->count;
    design x = {data->rows, fit->count - 1, data->columns};
    linear_predictor(predictor, &x, fit->coefficients + 1, data->set->plan->work->cpu);
    linear_predictor(lever, &x, covariances + 1, data->set->plan->work->cpu);
    for (size_t i = 0; i < data->rows; i++) {
        double log_odds =
            fit->coefficients[0] + predictor[i] + (data->offset ? data->offset[i] : 0);
        influence[data->people[i]] = data->weights[i] * (covariances[0] + lever[i]) *
                                     (data->response[i] - inverse_logit(log_odds));
    }
    group_finish_influence(data->set, influence);
    *out = influence_error(influence, count);
    free(influence);
    return CAIRS_OK;
}

int frame_coefficient(figure *out, const frame *data, const regression *fit, size_t index,
                      cairs_error *error)
{
    const char *fault = regression_fault(fit, index);
    double deviation = regression_error(fit, index);
    if (!fault && data->weights)
        TRY(sandwich_error(&deviation, data, fit, index, error));
    *out = fault ? figure_missing(fault) : figure_normal(fit->coefficients[index], deviation, 0);
    return CAIRS_OK;
}

int ratio_between(figure *out, const group *set, int32_t exposed, int32_t reference,
                  cairs_error *error)
{
    uint32_t *people = array_new(set->people.count, sizeof *people);
    if (!people)
        return FAIL_MEMORY(error);
    frame_request request = {set->plan->time != NULL, .to_horizon = true, .extras = 1, people};
    for (uint32_t i = 0; i < set->people.count; i++)
        if (set->labels[i] == exposed || set->labels[i] == reference)
            people[request.count++] = i;
    frame data;
    regression fit = {0};
    int status = frame_new(&data, set, request, error);
    for (size_t i = 0; status == CAIRS_OK && i < data.rows; i++)
        frame_extra(&data, 0)[i] = set->labels[people[i]] == exposed;
    if (status == CAIRS_OK)
        status = frame_fit(&fit, &data, 1, error);
    if (status == CAIRS_OK)
        status = frame_coefficient(out, &data, &fit, frame_index(&data, 0), error);
    if (status == CAIRS_OK)
        *out = figure_exponential(*out);
    regression_release(&fit);
    frame_release(&data);
    free(people);
    return status;
}
