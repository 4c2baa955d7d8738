/* Proximal Newton steps along the path. The information changes slowly, so it is kept between
 * penalties, and the last gradient predicts the next answer: most penalties then take one sweep of
 * the rows, which the whole fit and all the folds share. */
#include "stats/elastic_net.h"

#include "base/buffer.h"
#include "stats/distribution.h"
#include "stats/summary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { SHARED_ROUNDS = 5, MOST_ROUNDS = 60, MOST_CYCLES = 500 };

/* Limits on the mean squared change of the log odds, weighted by their variance. A search only has
 * to rank the fits, and the step that passes the test is still taken. */
static const double EXACT = 1e-18, SEARCHING = 1e-8, STALE = 2e-4;

static const char NOT_CONVERGED[] = "the elastic net did not converge, as happens under separation";

typedef struct net {
    logistic_rows data;
    size_t size, free; /* of the coefficients, and of the leading ones without a penalty */
    double mixing, penalty;
    double drift; /* how far lane 0 has moved since the information was computed */
    /* For each lane: the quadratic model about the point last swept, and its maximum. */
    double *swept, *gradients, *informations, *coefficients;
    double *slope, *step, *matrix, *factor;
    bool *active;
    uint32_t *order;
    double fold_aucs[MOST_FOLDS];
} net;

static int net_new(net *fit, const net_problem *problem, const job *work, cairs_error *error)
{
    size_t size = problem->x.columns + 1;
    *fit = (net){.size = size, .free = problem->unpenalised + 1};
    TRY(logistic_rows_new(&fit->data, &problem->x, problem->response, problem->folds,
                          problem->fold_count, work, error));
    size_t lanes = fit->data.folds + 1;
    fit->swept = array_new((lanes + 2) * (size + 3), size * sizeof(double));
    fit->active = array_new(size, sizeof *fit->active);
    fit->order = array_new(problem->x.rows, sizeof *fit->order);
    if (!fit->swept || !fit->active || !fit->order)
        return FAIL_MEMORY(error);
    fit->gradients = fit->swept + lanes * size;
    fit->coefficients = fit->gradients + lanes * size;
    fit->informations = fit->coefficients + lanes * size;
    fit->matrix = fit->informations + lanes * size * size;
    fit->factor = fit->matrix + size * size;
    fit->slope = fit->factor + size * size;
    fit->step = fit->slope + size;
    return CAIRS_OK;
}

static void net_release(net *fit)
{
    logistic_rows_release(&fit->data);
    free(fit->swept);
    free(fit->active);
    free(fit->order);
}

/* ---- The penalised quadratic model of one lane ---- */

typedef struct quadratic {
    net *fit;
    const double *information;
    double *coefficients;
    double lasso, ridge;
} quadratic;

static void move_coefficient(const quadratic *model, size_t j, double value)
{
    net *fit = model->fit;
    if (value != model->coefficients[j])
        add_multiple(fit->slope, model->coefficients[j] - value, model->information + j * fit->size,
                     fit->size, fit->data.work.cpu);
    model->coefficients[j] = value;
}

/* One cycle of coordinate descent, which finds the columns that enter. Returns the largest gain. */
static double cycle_coordinates(const quadratic *model)
{
    const net *fit = model->fit;
    double largest = 0;
    for (size_t j = 0; j < fit->size; j++) {
        double curvature = model->information[j * (fit->size + 1)];
        double old = model->coefficients[j];
        double pull = fit->slope[j] + curvature * old;
        if (!(curvature > 0))
            continue;
        double value = j < fit->free ? pull / curvature
                                     : copysign(fmax(fabs(pull) - model->lasso, 0), pull) /
                                           (curvature + model->ridge);
        largest = fmax(largest, curvature * (value - old) * (value - old));
        move_coefficient(model, j, value);
    }
    return largest;
}

/* Solves exactly for the present signs, which coordinate descent does slowly on correlated columns.
 * Returns false if it stopped where a coefficient reached 0. */
static bool solve_active(const quadratic *model)
{
    net *fit = model->fit;
    size_t size = fit->size;
    const double *now = model->coefficients;
    memcpy(fit->matrix, model->information, size * size * sizeof *fit->matrix);
    for (size_t j = 0; j < size; j++) {
        fit->active[j] = j < fit->free || now[j] != 0;
        fit->step[j] = fit->slope[j];
        if (j >= fit->free && fit->active[j]) {
            fit->step[j] -= copysign(model->lasso, now[j]) + model->ridge * now[j];
            fit->matrix[j * (size + 1)] += model->ridge;
        }
    }
    solve_among(fit->step, fit->factor, fit->matrix, fit->active, size);
    double share = 1;
    size_t stopped = size;
    for (size_t j = fit->free; model->lasso > 0 && j < size; j++) {
        if (now[j] * (now[j] + share * fit->step[j]) < 0) {
            share = -now[j] / fit->step[j];
            stopped = j;
        }
    }
    for (size_t j = 0; j < size; j++)
        move_coefficient(model, j, j == stopped ? 0 : now[j] + share * fit->step[j]);
    return stopped == size;
}

/* Sets the slope of the lane's model at its coefficients, and returns their distance from the point
 * last swept. */
static double locate(net *fit, size_t lane)
{
    size_t size = fit->size;
    double distance = 0;
    for (size_t j = 0; j < size; j++)
        fit->step[j] = fit->coefficients[lane * size + j] - fit->swept[lane * size + j];
    for (size_t j = 0; j < size; j++) {
        double bend = dot_product(fit->informations + (lane * size + j) * size, fit->step, size,
                                  fit->data.work.cpu);
        fit->slope[j] = fit->gradients[lane * size + j] - bend;
        distance += bend * fit->step[j];
    }
    return distance / (double)lane_row_count(&fit->data, lane);
}

static double maximise_lane(net *fit, size_t lane)
{
    double rows = (double)lane_row_count(&fit->data, lane);
    quadratic model = {fit, fit->informations + lane * fit->size * fit->size,
                       fit->coefficients + lane * fit->size, rows * fit->penalty * fit->mixing,
                       rows * fit->penalty * (1 - fit->mixing)};
    locate(fit, lane);
    for (int cycle = 0; cycle < MOST_CYCLES && cycle_coordinates(&model) > 1e-24 * rows; cycle++)
        for (size_t left = fit->size; left && !solve_active(&model);)
            left--;
    return locate(fit, lane);
}

/* ---- One penalty ---- */

/* A curved sweep gives every lane the information at the first lane's coefficients. */
static int sweep_lanes(net *fit, uint32_t lanes, bool is_curved, cairs_error *error)
{
    size_t size = fit->size;
    logistic_sweep wanted = {fit->coefficients, lanes, fit->gradients, .is_curved = is_curved};
    TRY(logistic_rows_sweep(&fit->data, &wanted, error));
    for (size_t lane = 0; lane <= fit->data.folds; lane++) {
        if (!(lanes >> lane & 1))
            continue;
        memcpy(fit->swept + lane * size, fit->coefficients + lane * size, size * sizeof(double));
        if (is_curved)
            logistic_rows_information(fit->informations + lane * size * size, &fit->data, lane);
    }
    return CAIRS_OK;
}

/* Leaves the lanes that did not converge in `lanes`. Slow ones get their own information. */
static int converge(net *fit, uint32_t *lanes, double tolerance, cairs_error *error)
{
    for (int round = 0; *lanes && round < MOST_ROUNDS; round++) {
        bool is_stale = round == 0 && fit->drift * fit->drift > STALE;
        fit->drift = is_stale ? 0 : fit->drift;
        if (round < SHARED_ROUNDS)
            TRY(sweep_lanes(fit, *lanes, is_stale, error));
        for (size_t lane = 0; lane <= fit->data.folds; lane++) {
            if (!(*lanes >> lane & 1))
                continue;
            if (round >= SHARED_ROUNDS)
                TRY(sweep_lanes(fit, 1U << lane, true, error));
            if (maximise_lane(fit, lane) < tolerance)
                *lanes &= ~(1U << lane);
        }
    }
    return CAIRS_OK;
}

/* The Mann-Whitney statistic, in which ties score a half. */
static int rank_fold(void *context, size_t worker, size_t fold, cairs_error *error)
{
    (void)worker;
    net *fit = context;
    size_t first = fit->data.fold_starts[fold];
    size_t count = fit->data.fold_starts[fold + 1] - first;
    const double *values = fit->data.held_out + first;
    uint32_t *order = fit->order + first;
    TRY(order_values(order, values, count, error));
    double controls = 0;
    double pairs = 0;
    for (size_t i = 0, end = 0; i < count; i = end) {
        double cases = 0;
        do
            cases += fit->data.response[first + order[end++]];
        while (end < count && values[order[end]] == values[order[i]]);
        double tied = (double)(end - i) - cases;
        pairs += cases * (controls + tied / 2);
        controls += tied;
    }
    fit->fold_aucs[fold] = pairs / (controls * ((double)count - controls));
    return CAIRS_OK;
}

static int cross_validate(double *auc, net *fit, cairs_error *error)
{
    const logistic_rows *data = &fit->data;
    double sizes[MOST_FOLDS];
    TRY(job_run(&data->work, NULL, data->folds, rank_fold, fit, error));
    for (size_t fold = 0; fold < data->folds; fold++)
        sizes[fold] = (double)(data->fold_starts[fold + 1] - data->fold_starts[fold]);
    *auc = mean_of(fit->fold_aucs, sizes, data->folds);
    return CAIRS_OK;
}

/* ---- The path ---- */

static uint32_t all_lanes(const net *fit)
{
    return fit->data.folds > 1 ? (2U << fit->data.folds) - 1 : 1;
}

/* Fits the unpenalised columns alone, and gives the least penalty that keeps the others out. */
static int start_path(net_path *path, net *fit, double *first_penalty, cairs_error *error)
{
    double share = mean_of(fit->data.response, NULL, fit->data.rows);
    if (!(share > 0 && share < 1)) {
        path->problem = "it needs both cases and controls";
        return CAIRS_OK;
    }
    memset(fit->coefficients, 0, (fit->data.folds + 1) * fit->size * sizeof(double));
    for (size_t lane = 0; lane <= fit->data.folds; lane++)
        fit->coefficients[lane * fit->size] = logit(share);
    uint32_t lanes = all_lanes(fit);
    fit->penalty = 1e200;
    fit->drift = INFINITY;
    TRY(converge(fit, &lanes, SEARCHING, error));
    path->problem = lanes ? NOT_CONVERGED : NULL;
    fit->drift = fit->free > 1 ? INFINITY : 0;
    locate(fit, 0);
    double steepest = 0;
    for (size_t j = fit->free; j < fit->size; j++)
        steepest = fmax(steepest, fabs(fit->slope[j]));
    *first_penalty = steepest / (double)fit->data.rows / fmax(fit->mixing, 1e-3);
    return CAIRS_OK;
}

/* Moves each lane to its model's answer at a new penalty, and gives lane 0's gain for each row. */
static double predict_answers(net *fit, double penalty)
{
    fit->penalty = penalty;
    for (size_t lane = 1; all_lanes(fit) >> lane; lane++)
        maximise_lane(fit, lane);
    double distance = maximise_lane(fit, 0);
    fit->drift += sqrt(distance);
    return dot_product(fit->gradients, fit->step, fit->size, CPU_PORTABLE) /
               (double)fit->data.rows -
           distance / 2;
}

static int follow_path(net_path *path, net *fit, const double *penalties, size_t count,
                       double tolerance, cairs_error *error)
{
    double first = 0;
    double last_gain = 0;
    TRY(start_path(path, fit, &first, error));
    double share = mean_of(fit->data.response, NULL, fit->data.rows);
    double entropy = -share * log(share) - (1 - share) * log1p(-share);
    size_t most = penalties && count < MOST_PENALTIES ? count : MOST_PENALTIES;
    for (size_t k = 0; k < most && !path->problem; k++) {
        TRY(job_report(&fit->data.work, "elastic net", (double)k / (double)most, error));
        path->penalties[k] =
            penalties ? penalties[k] : first * pow(1e-4, (double)k / (MOST_PENALTIES - 1));
        double gain = predict_answers(fit, path->penalties[k]);
        uint32_t lanes = all_lanes(fit);
        TRY(converge(fit, &lanes, tolerance, error));
        path->aucs[k] = NAN;
        if (fit->data.folds > 1 && !lanes)
            TRY(cross_validate(&path->aucs[k], fit, error));
        path->problem = lanes ? NOT_CONVERGED : NULL;
        memcpy(path->coefficients + k * fit->size, fit->coefficients, fit->size * sizeof(double));
        path->count += !lanes;
        if (!penalties && k >= 5 && gain < last_gain && gain < 1e-5 * entropy)
            break;
        last_gain = gain;
    }
    return CAIRS_OK;
}

int elastic_net_path(net_path *out, const net_problem *problem, double mixing,
                     const double *penalties, size_t count, const job *work, cairs_error *error)
{
    net fit;
    int status = net_new(&fit, problem, work, error);
    *out = (net_path){.coefficients = array_new(MOST_PENALTIES, fit.size * sizeof(double))};
    fit.mixing = mixing;
    if (status == CAIRS_OK)
        status = out->coefficients ? follow_path(out, &fit, penalties, count, EXACT, error)
                                   : FAIL_MEMORY(error);
    for (size_t k = 0; k < out->count; k++)
        logistic_rows_uncentre(out->coefficients + k * fit.size, &fit.data);
    net_release(&fit);
    return status;
}

static void keep_best(net_choice *best, double *coefficients, const net_path *path, const net *fit)
{
    /* At the first penalty nothing has entered. */
    for (size_t k = 1; k < path->count; k++) {
        if (!(path->aucs[k] > best->auc))
            continue;
        *best = (net_choice){NULL, fit->mixing, path->penalties[k], path->aucs[k]};
        memcpy(coefficients, path->coefficients + k * fit->size, fit->size * sizeof(double));
    }
}

static int search_paths(net_choice *best, double *coefficients, net *fit, double *room,
                        const double *mixings, size_t count, cairs_error *error)
{
    for (size_t i = 0; i < count; i++) {
        net_path path = {.coefficients = room};
        fit->mixing = mixings[i];
        TRY(follow_path(&path, fit, NULL, 0, SEARCHING, error));
        if (path.problem) {
            best->problem = path.problem;
            return CAIRS_OK;
        }
        keep_best(best, coefficients, &path, fit);
    }
    if (best->problem)
        return CAIRS_OK;
    uint32_t lanes = 1;
    fit->mixing = best->mixing;
    fit->penalty = best->penalty;
    fit->drift = INFINITY;
    memcpy(fit->coefficients, coefficients, fit->size * sizeof(double));
    TRY(converge(fit, &lanes, EXACT, error));
    memcpy(coefficients, fit->coefficients, fit->size * sizeof(double));
    logistic_rows_uncentre(coefficients, &fit->data);
    best->problem = lanes ? NOT_CONVERGED : NULL;
    return CAIRS_OK;
}

int elastic_net_choose(net_choice *out, double *coefficients, const net_problem *problem,
                       const double *mixings, size_t count, const job *work, cairs_error *error)
{
    *out = (net_choice){.problem = "a fold lacks cases or controls"};
    net fit;
    int status = net_new(&fit, problem, work, error);
    double *room = array_new(MOST_PENALTIES, fit.size * sizeof *room);
    if (status == CAIRS_OK)
        status = room ? search_paths(out, coefficients, &fit, room, mixings, count, error)
                      : FAIL_MEMORY(error);
    free(room);
    net_release(&fit);
    return status;
}
