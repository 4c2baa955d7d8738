#include "base/buffer.h"
#include "stats/distribution.h"
#include "stats/newton.h"
#include "stats/summary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Few enough rows that a product of numbers up to 2 stays finite, and a block stays in cache. */
enum { BLOCK = 256, CENTRE_ROWS = 1024 };

/* Each block of rows is centred as it is read, so no copy of the columns is kept. */
typedef struct logistic {
    const logistic_problem *problem;
    double *centres;
    double *cells;
    const double **columns; /* the intercept, then the block's columns */
    cpu_kind cpu;
} logistic;

/* Replaces each predictor by its weighted residual, and returns the block's log-likelihood. Rows
 * of the greatest weight, which under censoring are most of them, share one logarithm. */
static double score_block(const logistic_problem *problem, size_t first, size_t count,
                          double *predictor, double *variance)
{
    const double *weights = problem->weights ? problem->weights + first : NULL;
    double greatest = !weights;
    for (size_t i = 0; weights && i < count; i++)
        greatest = weights[i] > greatest ? weights[i] : greatest;
    for (size_t i = 0; problem->offset && i < count; i++)
        predictor[i] += problem->offset[first + i];
    for (size_t i = 0; i < count; i++)
        variance[i] = exp(-fabs(predictor[i]));
    double height = 0;
    double product = 1;
    for (size_t i = 0; i < count; i++) {
        double log_odds = predictor[i];
        double weight = weights ? weights[i] : 1;
        double odds = variance[i];
        double likelier = 1 / (1 + odds);
        double miss = problem->response[first + i] - (log_odds > 0);
        predictor[i] = weight * (miss + (log_odds > 0 ? odds : -odds) * likelier);
        variance[i] = weight * odds * likelier * likelier;
        height += weight * miss * log_odds;
        if (weight == greatest)
            product *= 1 + odds;
        else if (weight > 0)
            height -= weight * log(1 + odds);
    }
    return height - greatest * log(product);
}

static void centre_block(double *restrict block, const double *restrict values, double centre,
                         size_t count)
{
    /* A constant count lets the compiler use vectors. */
    for (size_t i = 0; count == BLOCK && i < BLOCK; i++)
        block[i] = values[i] - centre;
    for (size_t i = 0; count < BLOCK && i < count; i++)
        block[i] = values[i] - centre;
}

static double evaluate(void *context, const double *coefficients, double *gradient,
                       double *information)
{
    const logistic *state = context;
    const design *x = &state->problem->x;
    double residual[BLOCK];
    double variance[BLOCK];
    double height = 0;
    for (size_t first = 0; first < x->rows; first += BLOCK) {
        design block = {x->rows - first < BLOCK ? x->rows - first : BLOCK, x->columns + 1,
                        state->columns};
        for (size_t j = 0; j < x->columns; j++)
            centre_block(state->cells + (j + 1) * BLOCK, x->values[j] + first, state->centres[j],
                         block.rows);
        linear_predictor(residual, &block, coefficients, state->cpu);
        height += score_block(state->problem, first, block.rows, residual, variance);
        for (size_t j = 0; j < block.columns; j++) {
            if (j < x->columns)
                design_prefetch(x, j, first + BLOCK, BLOCK);
            gradient[j] += dot_product(residual, block.values[j], block.rows, state->cpu);
        }
        cross_product_add(information, &block, 0, block.rows, variance, state->cpu);
    }
    return height;
}

static void uncentre(regression *fit, const double *centres)
{
    size_t count = fit->count;
    double *covariance = fit->covariance;
    fit->coefficients[0] -= dot_product(fit->coefficients + 1, centres, count - 1, CPU_PORTABLE);
    for (size_t j = 1; j < count; j++)
        add_multiple(covariance, -centres[j - 1], covariance + j * count, count, CPU_PORTABLE);
    covariance[0] -= dot_product(covariance + 1, centres, count - 1, CPU_PORTABLE);
    for (size_t j = 1; j < count; j++)
        covariance[j * count] = covariance[j];
}

static int fit_centred(regression *fit, logistic *state, double share, const job *work,
                       cairs_error *error)
{
    const logistic_problem *problem = state->problem;
    const design *x = &problem->x;
    for (size_t i = 0; i < BLOCK; i++)
        state->cells[i] = 1;
    for (size_t j = 0; j < fit->count; j++)
        state->columns[j] = state->cells + j * BLOCK;
    for (size_t j = 0; j < x->columns; j++)
        state->centres[j] =
            mean_of(x->values[j], NULL, x->rows < CENTRE_ROWS ? x->rows : CENTRE_ROWS);
    if (problem->start) {
        memcpy(fit->coefficients, problem->start, fit->count * sizeof *fit->coefficients);
        fit->coefficients[0] +=
            dot_product(problem->start + 1, state->centres, x->columns, CPU_PORTABLE);
    } else {
        fit->coefficients[0] =
            logit(share) -
            (problem->offset ? mean_of(problem->offset, problem->weights, x->rows) : 0);
    }
    TRY(newton_maximise(fit, evaluate, state, work, error));
    uncentre(fit, state->centres);
    return CAIRS_OK;
}

/* The weighted share of cases, which is exactly 0 or 1 if one kind has no weight. */
static double share_of_cases(const logistic_problem *problem)
{
    double cases = 0;
    double total = 0;
    for (size_t i = 0; i < problem->x.rows; i++) {
        double weight = problem->weights ? problem->weights[i] : 1;
        cases += weight * problem->response[i];
        total += weight;
    }
    return cases / total;
}

int logistic_fit(regression *fit, const logistic_problem *problem, const job *work,
                 cairs_error *error)
{
    size_t count = problem->x.columns + 1;
    TRY(regression_new(fit, count, error));
    double share = share_of_cases(problem);
    if (!(share > 0 && share < 1)) {
        fit->problem = share > 0 ? "everyone has the outcome" : "there are no events";
        return CAIRS_OK;
    }
    logistic state = {.problem = problem, .cpu = work->cpu};
    state.centres = array_new(count, sizeof *state.centres);
    state.cells = array_new(count, BLOCK * sizeof *state.cells);
    state.columns = array_new(count, sizeof *state.columns);
    int status = state.centres && state.cells && state.columns
                     ? fit_centred(fit, &state, share, work, error)
                     : FAIL_MEMORY(error);
    free(state.centres);
    free(state.cells);
    free((void *)state.columns);
    return status;
}
