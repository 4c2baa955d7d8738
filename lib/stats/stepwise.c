/* One sweep gives the Wald statistic of every drop and the score statistic of every addition. Only
 * the moves that could be the best by those are refitted, and the refits decide. */
#include "stats/stepwise.h"

#include "base/buffer.h"
#include "stats/logistic_rows.h"
#include "stats/regression.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { STALE_ROUNDS = 4, MOST_ROUNDS = 50 };

/* The reach is measured in the full model, and the rows' weights drift from there. */
static const double DRIFT = 1.5;

typedef struct search {
    logistic_rows data;
    selection *now;
    size_t size, forced;
    double reach; /* how far a move of one standard error can shift any row's log odds */
    double *trial, *best, *gradient, *step;
    double *hopes; /* the most that each move could lower the AIC */
    double *information, *factor, *inverse;
} search;

static int sweep_at(search *state, const double *coefficients, double *height, bool is_curved,
                    cairs_error *error)
{
    logistic_sweep wanted = {coefficients, 1, state->gradient, height, is_curved};
    TRY(logistic_rows_sweep(&state->data, &wanted, error));
    if (is_curved)
        logistic_rows_information(state->information, &state->data, 0);
    return CAIRS_OK;
}

/* Fits the kept columns from `trial`, with the information at hand for as long as that serves. */
static int refit(search *state, double *aic, cairs_error *error)
{
    for (int round = 0; round < MOST_ROUNDS; round++) {
        double height;
        TRY(sweep_at(state, state->trial, &height, round >= STALE_ROUNDS, error));
        memcpy(state->step, state->gradient, state->size * sizeof *state->step);
        size_t rank = solve_among(state->step, state->factor, state->information, state->now->kept,
                                  state->size);
        double gain = dot_product(state->step, state->gradient, state->size, CPU_PORTABLE);
        add_multiple(state->trial, 1, state->step, state->size, CPU_PORTABLE);
        *aic = 2 * (double)rank - 2 * height - gain;
        if (gain < 1e-7 && isfinite(*aic))
            return CAIRS_OK;
    }
    state->now->problem = "a regression did not converge, as happens under separation";
    return CAIRS_OK;
}

/* A row's weight changes by at most the exponential of its shift, which bounds how far a likelihood
 * ratio can lie from these statistics (Bach 2010, "Self-concordant analysis for logistic
 * regression"). */
static void estimate_moves(search *state)
{
    size_t size = state->size;
    const selection *now = state->now;
    memset(state->step, 0, size * sizeof *state->step);
    solve_among(state->step, state->factor, state->information, now->kept, size);
    cholesky_invert(state->factor, size, state->inverse);
    if (now->steps == 0)
        state->reach = DRIFT * logistic_rows_reach(&state->data, state->inverse);
    for (size_t j = state->forced; j < size; j++) {
        if (now->kept[j]) {
            double wald = pow(now->coefficients[j], 2) / state->inverse[j * (size + 1)];
            state->hopes[j] = 2 - wald / (1 + state->reach * sqrt(wald) / 2);
            continue;
        }
        const double *row = state->information + j * size;
        double variance = row[j];
        for (size_t k = 0; k < size; k++)
            variance -= row[k] * dot_product(state->inverse + k * size, row, size, CPU_PORTABLE);
        double score = pow(state->gradient[j], 2) / variance;
        double shift = state->reach * sqrt(score);
        state->hopes[j] = shift < 1 ? score / (1 - shift) - 2 : INFINITY;
    }
}

/* Leaves in `trial` the fit with one column dropped or restored. */
static int try_move(search *state, size_t column, double *aic, cairs_error *error)
{
    selection *now = state->now;
    const double *shifts = state->inverse + column * state->size;
    memcpy(state->trial, now->coefficients, state->size * sizeof *state->trial);
    if (now->kept[column])
        add_multiple(state->trial, -now->coefficients[column] / shifts[column], shifts, state->size,
                     CPU_PORTABLE);
    state->trial[column] = 0;
    now->kept[column] = !now->kept[column];
    int status = refit(state, aic, error);
    now->kept[column] = !now->kept[column];
    return status;
}

/* `*move` is 0 if none helps. */
static int find_move(search *state, size_t *move, double *saving, cairs_error *error)
{
    *move = 0;
    *saving = 0;
    while (!state->now->problem) {
        size_t next = 0;
        state->hopes[0] = *saving;
        for (size_t j = state->forced; j < state->size; j++)
            next = state->hopes[j] > state->hopes[next] ? j : next;
        if (!next)
            break;
        double aic;
        state->hopes[next] = -INFINITY;
        TRY(try_move(state, next, &aic, error));
        if (state->now->aic - aic > *saving + 1e-9) {
            *move = next;
            *saving = state->now->aic - aic;
            memcpy(state->best, state->trial, state->size * sizeof *state->best);
        }
    }
    return CAIRS_OK;
}

static int fit_everything(selection *out, const design *x, size_t forced, const double *response,
                          const job *work, cairs_error *error)
{
    regression fit;
    int status = logistic_fit(&fit, &(logistic_problem){*x, response}, work, error);
    out->problem = status == CAIRS_OK ? fit.problem : NULL;
    for (size_t j = 0; status == CAIRS_OK && !out->problem && j <= x->columns; j++) {
        out->kept[j] = true;
        out->coefficients[j] = fit.coefficients[j];
        if (j > forced || fit.infinite[j])
            out->problem = regression_fault(&fit, j);
    }
    out->aic = 2 * ((double)fit.rank - fit.log_likelihood);
    regression_release(&fit);
    return status;
}

static int take_steps(search *state, cairs_error *error)
{
    selection *now = state->now;
    size_t size = state->size;
    state->best = state->trial + size;
    state->gradient = state->best + size;
    state->step = state->gradient + size;
    state->hopes = state->step + size;
    state->information = state->hopes + size;
    state->factor = state->information + size * size;
    state->inverse = state->factor + size * size;
    now->coefficients[0] +=
        dot_product(now->coefficients + 1, state->data.centres, size - 1, CPU_PORTABLE);
    for (;; now->steps++) {
        size_t move;
        double saving;
        TRY(job_report(&state->data.work, "stepwise selection", NAN, error));
        TRY(sweep_at(state, now->coefficients, NULL, true, error));
        estimate_moves(state);
        TRY(find_move(state, &move, &saving, error));
        if (!move || now->problem)
            break;
        now->kept[move] = !now->kept[move];
        now->aic -= saving;
        memcpy(now->coefficients, state->best, size * sizeof *state->best);
    }
    logistic_rows_uncentre(now->coefficients, &state->data);
    return CAIRS_OK;
}

int stepwise_select(selection *out, const design *x, size_t forced, const double *response,
                    const job *work, cairs_error *error)
{
    size_t size = x->columns + 1;
    *out = (selection){.kept = array_new(size, sizeof *out->kept),
                       .coefficients = array_new(size, sizeof *out->coefficients)};
    if (!out->kept || !out->coefficients)
        return FAIL_MEMORY(error);
    TRY(fit_everything(out, x, forced, response, work, error));
    if (out->problem)
        return CAIRS_OK;
    search state = {.now = out, .size = size, .forced = forced + 1};
    int status = logistic_rows_new(&state.data, x, response, NULL, 0, work, error);
    state.trial = array_new(3 * size + 5, size * sizeof *state.trial);
    if (status == CAIRS_OK)
        status = state.trial ? take_steps(&state, error) : FAIL_MEMORY(error);
    free(state.trial);
    logistic_rows_release(&state.data);
    return status;
}

void selection_release(selection *chosen)
{
    free(chosen->kept);
    free(chosen->coefficients);
    *chosen = (selection){0};
}
