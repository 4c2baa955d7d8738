#include "fit/study.h"

#include <stdlib.h>

subset subset_of(const study *self, size_t stage_number, int group)
{
    subset part = {self, .people = array_new(self->count, sizeof *part.people),
                   .response = array_new(self->count, sizeof *part.response)};
    part.failed = !part.people || !part.response;
    for (size_t row = 0; !part.failed && row < self->count; row++) {
        bool is_staged = stage_number == FITTING_STAGES ? is_developed_on(self, row)
                                                        : self->stages[row] == stage_number;
        if (!is_staged || (group != EVERY_GROUP && self->groups[row] != group))
            continue;
        part.people[part.rows] = row;
        part.response[part.rows++] = self->affected[row];
        part.cases += self->affected[row] == 1;
    }
    return part;
}

void subset_keep(subset *part, const double *column, double value)
{
    size_t before = part->rows;
    part->rows = part->cases = 0;
    for (size_t i = 0; i < before; i++) {
        if (column[part->people[i]] != value)
            continue;
        part->cases += part->response[i] == 1;
        part->people[part->rows] = part->people[i];
        part->response[part->rows++] = part->response[i];
    }
}

void subset_drop_last(subset *part)
{
    if (part->columns)
        free(part->values[--part->columns]);
}

void subset_release(subset *part)
{
    while (part->columns)
        subset_drop_last(part);
    free((void *)part->values);
    free(part->people);
    free(part->response);
    *part = (subset){0};
}

static double *add_empty(subset *part)
{
    bool has_room = !part->failed && ARRAY_RESERVE(part->values, part->capacity, part->columns + 1);
    double *values = has_room ? array_new(part->rows, sizeof *values) : NULL;
    part->failed = !values;
    if (values)
        part->values[part->columns++] = values;
    return values;
}

double *subset_add(subset *part, const double *column)
{
    double *values = add_empty(part);
    for (size_t i = 0; values && i < part->rows; i++)
        values[i] = column[part->people[i]];
    return values;
}

/* A study with only cases or only controls here would have an infinite term, and says nothing of
 * any other effect. The fit would give it no weight, so its people are left out. */
static void drop_one_sided_sources(subset *part, const int32_t *origin, uint8_t *seen)
{
    size_t before = part->rows;
    for (size_t i = 0; i < before; i++)
        seen[origin[part->people[i]]] |= part->response[i] == 1 ? 1 : 2;
    part->rows = part->cases = 0;
    for (size_t i = 0; i < before; i++) {
        if (seen[origin[part->people[i]]] != 3)
            continue;
        part->cases += part->response[i] == 1;
        part->people[part->rows] = part->people[i];
        part->response[part->rows++] = part->response[i];
    }
}

void subset_add_sources(subset *part)
{
    const int32_t *origin = part->whole->source;
    uint8_t seen[MOST_SOURCES] = {0};
    if (!origin || part->failed)
        return;
    drop_one_sided_sources(part, origin, seen);
    for (int32_t level = 0; level < MOST_SOURCES; level++) {
        double *values =
            seen[level] == 3 && level != origin[part->people[0]] ? add_empty(part) : NULL;
        for (size_t i = 0; values && i < part->rows; i++)
            values[i] = origin[part->people[i]] == level;
    }
}

void subset_add_adjustments(subset *part)
{
    subset_add_sources(part);
    subset_add(part, part->whole->age);
    subset_add(part, part->whole->male);
    for (size_t c = 0; c < part->whole->covariate_count; c++)
        subset_add(part, part->whole->covariates[c]);
}

void subset_add_pcs(subset *part, size_t count)
{
    for (size_t pc = 0; pc < count; pc++)
        subset_add(part, part->whole->pcs[pc]);
}

int subset_effects(effect *out, size_t count, const subset *part, const double *offset,
                   const char *what, cairs_error *error)
{
    if (part->failed)
        return FAIL_MEMORY(error);
    if (!part->rows)
        return FAIL(error, CAIRS_ERROR_DATA, "%s: no study has both cases and controls", what);
    regression fit;
    logistic_problem problem = {subset_design(part), part->response, offset};
    int status = logistic_fit(&fit, &problem, &part->whole->chosen->work, error);
    for (size_t i = 0; status == CAIRS_OK && i < count; i++) {
        size_t index = fit.count - count + i;
        const char *fault = regression_fault(&fit, index);
        if (fault)
            status = FAIL(error, CAIRS_ERROR_DATA, "%s: %s", what, fault);
        out[i] =
            (effect){fit.coefficients[index], regression_error(&fit, index), fit.log_likelihood};
    }
    /* A covariate that gives the outcome away leaves nobody to estimate the other effects on. */
    for (size_t j = 0; status == CAIRS_OK && j < fit.count; j++)
        if (fit.infinite[j])
            status =
                FAIL(error, CAIRS_ERROR_DATA, "%s, adjusting for age, sex and the covariates: %s",
                     what, regression_fault(&fit, j));
    regression_release(&fit);
    return status;
}

int subset_centre(score_figures *out, const subset *part, const double *column, cairs_error *error)
{
    double *response = part->failed ? NULL : array_new(part->rows, sizeof *response);
    if (!response)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < part->rows; i++)
        response[i] = column[part->people[i]];
    design x = subset_design(part);
    *out = (score_figures){0};
    int status = least_squares(out->centre, NULL, NULL, &x, response, NULL,
                               part->whole->chosen->work.cpu, error);
    free(response);
    return status;
}
