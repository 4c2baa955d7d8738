/* How much of a score's tail has a given risk (Patel 2023). Each share is found by bisection in
 * steps of 0.1%: that tail reaches the risk, and the next wider one does not. */
#include "stats/summary.h"
#include "validate/frame.h"

#include <stdlib.h>

enum { STEPS = 1000, OUTER_STEPS = 400 };

/* The frame's rows are `fixed` people to compare with, then the others from the extreme inwards.
 * Its first extra column marks the tail. */
typedef struct search {
    frame data;
    const marker *score;
    size_t fixed;
    size_t rows;
    double population; /* what a share is of */
    size_t most_steps;
    size_t fails_at; /* the narrowest tail that fell short of a nearer target, or 0 */
    bool keeps_rest; /* those outside the tail stay in, and the fixed people have a column */
    double target;   /* the log ratio to reach: below 0 in the lower tail */
    regression last;
} search;

typedef struct trial {
    size_t end; /* of the tail's rows */
    bool reaches;
    const char *fault;
} trial;

static int try_tail(trial *out, search *state, size_t steps, cairs_error *error)
{
    frame *data = &state->data;
    const double *values = state->score->values;
    size_t end = state->fixed + (size_t)ceil(state->population * (double)steps / STEPS);
    end = end < state->rows ? end : state->rows;
    while (end < state->rows && values[data->people[end]] == values[data->people[end - 1]])
        end++;
    data->rows = state->keeps_rest ? state->rows : end;
    for (size_t i = 0; i < data->rows; i++)
        frame_extra(data, 0)[i] = i >= state->fixed && i < end;
    regression fit = {0};
    int status = frame_fit(&fit, data, 1 + state->keeps_rest, error);
    regression_release(&state->last);
    state->last = fit;
    TRY(status);
    size_t tail = frame_index(data, 0);
    *out = (trial){end, .fault = regression_fault(&fit, tail)};
    double ratio = fit.coefficients[tail];
    if (state->keeps_rest) {
        ratio -= fit.coefficients[tail + 1];
        out->fault = out->fault ? out->fault : regression_fault(&fit, tail + 1);
    }
    out->reaches = state->target < 0 ? ratio <= state->target : ratio >= state->target;
    data->start = fit.problem ? NULL : fit.coefficients;
    for (size_t j = 0; j < fit.count; j++)
        data->start = fit.infinite[j] ? NULL : data->start;
    return CAIRS_OK;
}

static bool rows_are_safe(const frame *data, size_t first, size_t end)
{
    tally counts = {end - first};
    for (size_t i = first; i < end; i++)
        counts.cases += data->response[i] == 1;
    return tally_is_safe(data->set->plan, counts);
}

static int find_share(figure *out, search *state, cairs_error *error)
{
    if (state->fixed == 0 || state->fixed == state->rows) {
        *out = figure_missing("there is nobody to compare");
        return CAIRS_OK;
    }
    trial best = {state->fixed};
    size_t low = 0;
    size_t high = state->fails_at ? state->fails_at : state->most_steps + 1;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        trial tried;
        TRY(try_tail(&tried, state, middle, error));
        if (tried.fault && low == 0 && high == state->most_steps + 1) {
            *out = figure_missing(tried.fault);
            return CAIRS_OK;
        }
        *(tried.reaches ? &low : &high) = middle;
        best = tried.reaches ? tried : best;
    }
    state->fails_at = high;
    *out = best.fault ? figure_missing("the tail that reaches it has too few events to tell")
                      : figure_of((double)(best.end - state->fixed) / state->population);
    if (low == state->most_steps && !best.fault)
        out->reason = "at least this: the widest tail reaches it";
    if (!rows_are_safe(&state->data, state->fixed, best.end) ||
        !rows_are_safe(&state->data, 0, state->fixed))
        *out = figure_missing(SMALL_CELL);
    return CAIRS_OK;
}

static void search_release(search *state)
{
    frame_release(&state->data);
    regression_release(&state->last);
}

/* Lists the people who can be adjusted, from the lowest score or from the highest. */
static size_t list_people(uint32_t *people, const group *set, const marker *score, bool from_top)
{
    size_t count = 0;
    for (size_t i = 0; i < set->people.count; i++) {
        uint32_t person = score->ranks.order[from_top ? set->people.count - 1 - i : i];
        if (!set->plan->unadjusted[set->people.row[person]])
            people[count++] = person;
    }
    return count;
}

static int record_multiples(const group *set, const marker *score, bool from_top, uint32_t *people,
                            cairs_error *error)
{
    static const char *const NAMES[2][3] = {
        {"share_third_odds", "share_quarter_odds", "share_fifth_odds"},
        {"share_3x_odds", "share_4x_odds", "share_5x_odds"}};
    uint32_t *listed = people + set->people.count;
    size_t count = list_people(listed, set, score, from_top);
    size_t first = count * 2 / 5;
    size_t end = count - first;
    while (first > 0 && score->values[listed[first - 1]] == score->values[listed[first]])
        first--;
    while (end < count && score->values[listed[end - 1]] == score->values[listed[end]])
        end++;
    memcpy(people, listed + first, (end - first) * sizeof *people);
    memcpy(people + end - first, listed, first * sizeof *people);
    search state = {.score = score, end - first, end, (double)count, OUTER_STEPS};
    frame_request request = {.is_adjusted = true, .extras = 1, people, end};
    int status = frame_new(&state.data, set, request, error);
    for (size_t k = 0; status == CAIRS_OK && k < 3; k++) {
        figure share = figure_missing(set->case_fault);
        state.target = (from_top ? 1 : -1) * log((double)k + 3);
        if (!set->case_fault)
            status = find_share(&share, &state, error);
        record(set,
               (subject){score->name, NAMES[from_top][k],
                         by_design(set, "tail against middle quintile; logistic, censoring weights",
                                   "tail against middle quintile; logistic")},
               share);
    }
    search_release(&state);
    return status;
}

static int record_equivalent(const group *set, const marker *score, const variable *condition,
                             uint32_t *people, cairs_error *error)
{
    uint32_t *listed = people + set->people.count;
    size_t count = list_people(listed, set, score, true);
    search state = {.score = score, .most_steps = STEPS - 1, .keeps_rest = true};
    for (int has = 1; has >= 0; has--) {
        state.fixed = state.rows;
        for (size_t i = 0; i < count; i++)
            if (condition->values[set->people.row[listed[i]]] == has)
                people[state.rows++] = listed[i];
    }
    state.population = (double)(state.rows - state.fixed);
    frame_request request = {set->plan->time != NULL, true, .extras = 2, people, state.rows};
    figure share = figure_of(NAN);
    int status = frame_new(&state.data, set, request, error);
    for (size_t i = 0; status == CAIRS_OK && i < state.fixed; i++)
        frame_extra(&state.data, 1)[i] = 1;
    if (status == CAIRS_OK)
        status = find_share(&share, &state, error);
    record(set,
           (subject){score->name, "share_equivalent",
                     by_design(set, "top of those without the condition against those with; Cox",
                               "top of those without the condition against those with; logistic"),
                     .baseline = condition->name},
           share);
    search_release(&state);
    return status;
}

static int record_tails(const group *set, const marker *score, uint32_t *people, cairs_error *error)
{
    TRY(record_multiples(set, score, true, people, error));
    TRY(record_multiples(set, score, false, people, error));
    for (size_t i = 0; i < set->plan->conditions.count; i++)
        TRY(record_equivalent(set, score, &set->plan->conditions.items[i], people, error));
    return CAIRS_OK;
}

int analyse_tails(group *set, cairs_error *error)
{
    const study *plan = set->plan;
    TRY(group_rank(set, error));
    uint32_t *people = array_new(set->people.count, 2 * sizeof *people);
    int status = people ? CAIRS_OK : FAIL_MEMORY(error);
    for (size_t i = first_stratifier(plan); status == CAIRS_OK && i < plan->markers.count; i++)
        status = record_tails(set, &set->markers[i], people, error);
    free(people);
    return status;
}
