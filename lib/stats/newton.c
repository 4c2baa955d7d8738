#include "stats/newton.h"

#include "base/buffer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_STEPS = 100 };

/* Limits on twice the gain that a step promises. Near a maximum it shrinks quadratically; towards
 * a coefficient at infinity it shrinks only by a factor of e. */
static const double CONVERGED_GAIN = 1e-15;
static const double FLAT_GAIN = 1e-8;

typedef struct search {
    regression *fit;
    double *information;
    double *gradient;
    double *step;
    double *scales; /* the square roots of the first information's diagonal */
} search;

int regression_new(regression *fit, size_t count, cairs_error *error)
{
    *fit = (regression){.count = count, .log_likelihood = NAN};
    fit->coefficients = array_new(count, sizeof *fit->coefficients);
    fit->covariance = array_new(count, count * sizeof *fit->covariance);
    fit->infinite = array_new(count, sizeof *fit->infinite);
    return fit->coefficients && fit->covariance && fit->infinite ? CAIRS_OK : FAIL_MEMORY(error);
}

void regression_release(regression *fit)
{
    free(fit->coefficients);
    free(fit->covariance);
    free(fit->infinite);
    *fit = (regression){0};
}

double regression_error(const regression *fit, size_t index)
{
    return sqrt(fit->covariance[index * (fit->count + 1)]);
}

const char *regression_fault(const regression *fit, size_t index)
{
    if (fit->problem)
        return fit->problem;
    if (fit->infinite[index])
        return "separation: the outcomes are told apart perfectly, so the effect is infinite";
    if (!(regression_error(fit, index) > 0))
        return "the variable is constant, or collinear with the covariates";
    return NULL;
}

void linear_predictor(double *predictor, const design *x, const double *coefficients, cpu_kind cpu)
{
    memset(predictor, 0, x->rows * sizeof *predictor);
    for (size_t j = 0; j < x->columns; j++)
        add_multiple(predictor, coefficients[j], x->values[j], x->rows, cpu);
}

/* The coefficients that the last step still moved are those on their way to infinity. */
static void mark_infinite(const search *state)
{
    double longest = 0;
    for (size_t j = 0; j < state->fit->count; j++)
        longest = fmax(longest, fabs(state->step[j]) * state->scales[j]);
    for (size_t j = 0; j < state->fit->count; j++)
        state->fit->infinite[j] = fabs(state->step[j]) * state->scales[j] > 1e-4 * longest;
}

/* Moves on from a point that was no worse than the last, and returns false if it is the answer. */
static bool advance(const search *state, double *gain)
{
    regression *fit = state->fit;
    size_t count = fit->count;
    bool first = isinf(*gain);
    for (size_t j = 0; first && j < count; j++)
        state->scales[j] = sqrt(state->information[j * (count + 1)]);
    size_t rank = cholesky_factor(state->information, count);
    if (first)
        fit->rank = rank;
    if (rank < fit->rank) {
        mark_infinite(state);
        return false;
    }
    memcpy(state->step, state->gradient, count * sizeof *state->step);
    cholesky_solve(state->information, count, state->step);
    double before = *gain;
    *gain = dot_product(state->step, state->gradient, count, CPU_PORTABLE);
    if (*gain < CONVERGED_GAIN)
        return false;
    if (*gain<FLAT_GAIN && * gain> before / 10) {
        mark_infinite(state);
        return false;
    }
    add_multiple(fit->coefficients, 1, state->step, count, CPU_PORTABLE);
    return true;
}

static int climb(const search *state, likelihood evaluate, void *context, const job *work,
                 cairs_error *error)
{
    regression *fit = state->fit;
    size_t count = fit->count;
    double gain = INFINITY;
    double best = -INFINITY;
    for (int round = 0; round < MOST_STEPS; round++) {
        TRY(job_report(work, "regression", NAN, error));
        memset(state->information, 0, (count + 1) * count * sizeof *state->information);
        double height = evaluate(context, fit->coefficients, state->gradient, state->information);
        if (isfinite(height) && height >= best - 1e-10 * fabs(best)) {
            best = height;
            if (advance(state, &gain))
                continue;
            fit->log_likelihood = best;
            cholesky_invert(state->information, count, fit->covariance);
            return CAIRS_OK;
        }
        for (size_t j = 0; j < count; j++) {
            state->step[j] /= 2;
            fit->coefficients[j] -= state->step[j];
        }
    }
    fit->problem = "the regression did not converge, as happens under separation";
    return CAIRS_OK;
}

int newton_maximise(regression *fit, likelihood evaluate, void *context, const job *work,
                    cairs_error *error)
{
    size_t count = fit->count;
    double *cells = array_new(count + 3, count * sizeof *cells);
    if (!cells)
        return FAIL_MEMORY(error);
    double *gradient = cells + count * count;
    search state = {fit, cells, gradient, gradient + count, gradient + 2 * count};
    int status = climb(&state, evaluate, context, work, error);
    free(cells);
    return status;
}
