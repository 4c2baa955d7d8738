/* Rows are put in order of stratum and falling time, so each risk set extends the last. The sum
 * over risk sets of their second moments is then one weighted cross-product of the rows. */
#include "base/buffer.h"
#include "stats/newton.h"
#include "stats/summary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK = 256 };

/* Rows from `first` join the risk set, and those from `events` up to `end` then have the outcome.
 */
typedef struct risk_set {
    uint32_t first, events, end;
    int32_t stratum;
    double time;
    double clock;      /* the Kaplan-Meier risk just before, less its mean over the events */
    double hazard;     /* the step in the baseline */
    double own_hazard; /* the part of it that Efron's method gives those with the outcome */
} risk_set;

typedef struct cox {
    design x;
    double *cells;
    const double **columns;
    double *centres;
    double *offset;
    double *risks;
    double *sums; /* three vectors: over the risk set, over its events, and their mean */
    risk_set *sets;
    size_t set_count;
    int clock_power; /* each event counts for its clock to this power */
    cpu_kind cpu;
} cox;

static double set_weight(const cox *state, const risk_set *set)
{
    return state->clock_power == 0 ? 1 : pow(set->clock, state->clock_power);
}

/* Returns the sum of the rows' risks, and adds their risk-weighted columns to `sums`. */
static double add_rows(const cox *state, size_t first, size_t end, double *sums)
{
    double total = 0;
    for (size_t i = first; i < end; i++)
        total += state->risks[i];
    for (size_t j = 0; end > first && j < state->x.columns; j++)
        sums[j] += end - first == 1 ? total * state->columns[j][first]
                                    : dot_product(state->risks + first, state->columns[j] + first,
                                                  end - first, state->cpu);
    return total;
}

/* Takes one set's outer products of means off the information, and returns its log-likelihood. */
static double visit_set(const cox *state, risk_set *set, double *total, double *information)
{
    size_t count = state->x.columns;
    double *tied = state->sums + count;
    double *mean = tied + count;
    *total += add_rows(state, set->first, set->events, state->sums);
    memset(tied, 0, count * sizeof *tied);
    double tied_total = add_rows(state, set->events, set->end, tied);
    double weight = set_weight(state, set);
    double height = 0;
    set->hazard = set->own_hazard = 0;
    for (size_t i = set->events; i < set->end; i++) {
        double share = (double)(set->end - i) / (set->end - set->events);
        double step = 1 / (*total + share * tied_total);
        height += log(state->risks[i] * step);
        set->hazard += step;
        set->own_hazard += share * step;
        for (size_t j = 0; j < count; j++) {
            mean[j] = (state->sums[j] + share * tied[j]) * step;
            for (size_t k = 0; k <= j; k++)
                information[j * count + k] -= weight * mean[j] * mean[k];
        }
    }
    *total += tied_total;
    add_multiple(state->sums, 1, tied, count, state->cpu);
    return height;
}

/* Replaces each row's risk by its expected number of events, and adds the events' own columns. */
static void expect_events(const cox *state, double *gradient)
{
    double earlier = 0;
    for (size_t s = state->set_count; s-- > 0;) {
        const risk_set *set = &state->sets[s];
        double weight = set_weight(state, set);
        if (s + 1 < state->set_count && set[1].stratum != set->stratum)
            earlier = 0;
        for (size_t i = set->events; i < set->end; i++) {
            state->risks[i] *= earlier + weight * set->own_hazard;
            for (size_t j = 0; j < state->x.columns; j++)
                gradient[j] += weight * state->columns[j][i];
        }
        earlier += weight * set->hazard;
        for (size_t i = set->first; i < set->events; i++)
            state->risks[i] *= earlier;
    }
}

static size_t block_size(const cox *state, size_t first)
{
    return state->x.rows - first < BLOCK ? state->x.rows - first : BLOCK;
}

static double evaluate(void *context, const double *coefficients, double *gradient,
                       double *information)
{
    const cox *state = context;
    size_t count = state->x.columns;
    double height = 0;
    double total = 0;
    size_t next = 0;
    for (size_t first = 0; first < state->x.rows; first += BLOCK) {
        size_t size = block_size(state, first);
        double *risks = memcpy(state->risks + first, state->offset + first, size * sizeof *risks);
        for (size_t j = 0; j < count; j++) {
            design_prefetch(&state->x, j, first + BLOCK, BLOCK);
            add_multiple(risks, coefficients[j], state->columns[j] + first, size, state->cpu);
        }
        for (size_t i = 0; i < size; i++)
            risks[i] = exp(risks[i]);
        for (; next < state->set_count && state->sets[next].end <= first + size; next++) {
            if (next == 0 || state->sets[next].stratum != state->sets[next - 1].stratum) {
                memset(state->sums, 0, count * sizeof *state->sums);
                total = 0;
            }
            height += visit_set(state, &state->sets[next], &total, information);
        }
    }
    expect_events(state, gradient);
    for (size_t first = 0; first < state->x.rows; first += BLOCK) {
        size_t size = block_size(state, first);
        const double *expected = state->risks + first;
        for (size_t j = 0; j < count; j++) {
            design_prefetch(&state->x, j, first + BLOCK, BLOCK);
            gradient[j] -= dot_product(expected, state->columns[j] + first, size, state->cpu);
        }
        cross_product_add(information, &state->x, first, size, expected, state->cpu);
    }
    return height;
}

/* ---- Putting the rows in order ---- */

static int32_t stratum_of(const cox_problem *problem, size_t row)
{
    return problem->strata ? problem->strata[row] : 0;
}

/* Takes the rows by rising time and gives each its place, with events last among ties. `places`
 * starts as the end of each stratum. Returns the number of events. */
static size_t place_rows(const cox_problem *problem, const uint32_t *by_time, size_t *places,
                         uint32_t *order, double *clocks)
{
    size_t rows = problem->x.rows;
    size_t events = 0;
    double survival = 1;
    for (size_t first = 0, end = 0; first < rows; first = end) {
        size_t before = events;
        for (; end < rows && problem->time[by_time[end]] == problem->time[by_time[first]]; end++) {
            if (problem->event[by_time[end]] != 1)
                continue;
            size_t place = --places[stratum_of(problem, by_time[end])];
            order[place] = by_time[end];
            clocks[place] = 1 - survival;
            events++;
        }
        for (size_t i = first; i < end; i++)
            if (problem->event[by_time[i]] != 1)
                order[--places[stratum_of(problem, by_time[i])]] = by_time[i];
        survival *= 1 - (double)(events - before) / (double)(rows - first);
    }
    return events;
}

/* Forms the sets, and closes up `order` over rows that leave before their stratum's first event. */
static void form_sets(cox *state, const cox_problem *problem, uint32_t *order, size_t events)
{
    uint32_t kept = 0;
    uint32_t first = 0;
    double mean_clock = 0;
    risk_set *set = NULL;
    for (size_t i = 0; i < problem->x.rows; i++) {
        uint32_t row = order[i];
        int32_t stratum = stratum_of(problem, row);
        if (kept > first && stratum != stratum_of(problem, order[kept - 1]))
            kept = first;
        order[kept++] = row;
        if (problem->event[row] != 1)
            continue;
        if (!set || set->stratum != stratum || set->time != problem->time[row]) {
            set = &state->sets[state->set_count++];
            *set = (risk_set){first, kept - 1, kept, stratum, problem->time[row], state->risks[i]};
        }
        first = set->end = kept;
        mean_clock += set->clock / (double)events;
    }
    for (size_t s = 0; s < state->set_count; s++)
        state->sets[s].clock -= mean_clock;
    state->x.rows = first;
}

/* A column is centred in each stratum, which the likelihood does not see, so that one that only
 * tells strata apart becomes exactly 0. Row `stratum` of `centres` has the offset's last. */
static void copy_columns(cox *state, const cox_problem *problem, const uint32_t *order)
{
    size_t count = state->x.columns;
    for (size_t j = 0; j <= count; j++) {
        const double *values = j < count ? problem->x.values[j] : problem->offset;
        double *column = state->cells + j * problem->x.rows;
        for (size_t i = 0; values && i < state->x.rows; i++)
            column[i] = values[order[i]];
        for (size_t s = 0, first = 0; values && s < state->set_count; s++) {
            const risk_set *set = &state->sets[s];
            if (s + 1 < state->set_count && set[1].stratum == set->stratum)
                continue;
            double centre = mean_of(column + first, NULL, set->end - first);
            state->centres[(size_t)set->stratum * (count + 1) + j] = centre;
            for (; first < set->end; first++)
                column[first] -= centre;
        }
        state->columns[j] = state->offset = column;
    }
}

static int arrange(cox *state, const cox_problem *problem, size_t strata, cairs_error *error)
{
    size_t rows = problem->x.rows;
    uint32_t *order = array_new(rows, 2 * sizeof *order);
    size_t *places = array_new(strata, sizeof *places);
    int status = order && places ? order_values(order + rows, problem->time, rows, error)
                                 : FAIL_MEMORY(error);
    if (status == CAIRS_OK) {
        for (size_t i = 0; i < rows; i++)
            places[stratum_of(problem, i)]++;
        for (size_t s = 1; s < strata; s++)
            places[s] += places[s - 1];
        size_t events = place_rows(problem, order + rows, places, order, state->risks);
        state->sets = array_new(events, sizeof *state->sets);
        if (state->sets) {
            form_sets(state, problem, order, events);
            copy_columns(state, problem, order);
        } else {
            status = FAIL_MEMORY(error);
        }
    }
    free(order);
    free(places);
    return status;
}

/* ---- After the fit ---- */

static void find_baseline(const cox *state, const cox_problem *problem, const regression *fit)
{
    for (size_t s = 0; s < state->set_count; s++) {
        const risk_set *set = &state->sets[s];
        const double *centres = state->centres + (size_t)set->stratum * (fit->count + 1);
        double centre = dot_product(centres, fit->coefficients, fit->count, state->cpu);
        if (set->time <= problem->horizon)
            problem->baseline[set->stratum] += set->hazard * exp(-centre - centres[fit->count]);
    }
}

/* Tests adding each column times the clock, given the columns themselves. */
static int test_proportion(cox *state, const regression *fit, double *tests, cairs_error *error)
{
    size_t count = fit->count;
    double *score = array_new(2 * count + 2, count * sizeof *score);
    if (!score)
        return FAIL_MEMORY(error);
    double *spare = score + count;
    double *mixed = spare + count;
    double *variance = mixed + count * count;
    state->clock_power = 1;
    evaluate(state, fit->coefficients, score, mixed);
    state->clock_power = 2;
    evaluate(state, fit->coefficients, spare, variance);
    for (size_t j = 0; j < count; j++)
        for (size_t k = 0; k < j; k++)
            mixed[k * count + j] = mixed[j * count + k];
    for (size_t j = 0; j < count; j++) {
        double *row = variance + j * count;
        double whole = row[j];
        for (size_t k = 0; k < count; k++)
            spare[k] =
                dot_product(fit->covariance + k * count, mixed + j * count, count, state->cpu);
        for (size_t k = 0; k <= j; k++)
            row[k] -= dot_product(spare, mixed + k * count, count, state->cpu);
        if (regression_fault(fit, j) || !(row[j] > 1e-9 * whole))
            row[j] = 0;
        tests[j] = row[j] > 0 ? score[j] * score[j] / row[j] : NAN;
    }
    size_t rank = cholesky_factor(variance, count);
    memcpy(spare, score, count * sizeof *spare);
    cholesky_solve(variance, count, spare);
    tests[count] = rank == fit->rank ? dot_product(spare, score, count, state->cpu) : NAN;
    free(score);
    return CAIRS_OK;
}

static int fit_arranged(regression *fit, cox *state, const cox_problem *problem, const job *work,
                        cairs_error *error)
{
    if (state->set_count == 0) {
        fit->problem = "there are no events";
        return CAIRS_OK;
    }
    if (problem->start)
        memcpy(fit->coefficients, problem->start, fit->count * sizeof *fit->coefficients);
    TRY(newton_maximise(fit, evaluate, state, work, error));
    if (problem->baseline && !fit->problem)
        find_baseline(state, problem, fit);
    if (problem->schoenfeld && !fit->problem)
        TRY(test_proportion(state, fit, problem->schoenfeld, error));
    return CAIRS_OK;
}

int cox_fit(regression *fit, const cox_problem *problem, const job *work, cairs_error *error)
{
    size_t count = problem->x.columns;
    size_t strata = problem->strata ? problem->stratum_count : 1;
    TRY(regression_new(fit, count, error));
    if (problem->baseline)
        memset(problem->baseline, 0, strata * sizeof *problem->baseline);
    cox state = {.cpu = work->cpu};
    state.cells = array_new(problem->x.rows, (count + 1) * sizeof *state.cells);
    state.columns = array_new(count + 1, sizeof *state.columns);
    state.centres = array_new(strata, (count + 1) * sizeof *state.centres);
    state.risks = array_new(problem->x.rows, sizeof *state.risks);
    state.sums = array_new(3 * count, sizeof *state.sums);
    state.x = (design){0, count, state.columns};
    int status = state.cells && state.columns && state.centres && state.risks && state.sums
                     ? arrange(&state, problem, strata, error)
                     : FAIL_MEMORY(error);
    if (status == CAIRS_OK)
        status = fit_arranged(fit, &state, problem, work, error);
    free(state.cells);
    free((void *)state.columns);
    free(state.centres);
    free(state.risks);
    free(state.sums);
    free(state.sets);
    return status;
}
