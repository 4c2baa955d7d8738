#include "stats/survival.h"

#include "base/buffer.h"
#include "stats/linear.h"
#include "stats/summary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

const time_unit TIME_UNITS[TIME_UNIT_COUNT] = {
    {"years", 1}, {"months", 12}, {"weeks", 365.25 / 7}, {"days", 365.25}};

static int follow_up_new(follow_up *out, size_t count, cairs_error *error)
{
    *out = (follow_up){0};
    out->time = array_new(count, sizeof *out->time);
    out->event = array_new(count, sizeof *out->event);
    out->row = array_new(count, sizeof *out->row);
    return out->time && out->event && out->row ? CAIRS_OK : FAIL_MEMORY(error);
}

void follow_up_release(follow_up *people)
{
    free(people->time);
    free(people->event);
    free(people->row);
    *people = (follow_up){0};
}

int follow_up_sort(follow_up *out, const double *time, const double *event, size_t count,
                   cairs_error *error)
{
    TRY(follow_up_new(out, count, error));
    for (size_t i = 0; i < count; i++)
        out->time[i] = isnan(event[i]) ? 0 : time ? time[i] : event[i] != EVENT_OUTCOME;
    TRY(order_values(out->row, out->time, count, error));
    for (size_t i = 0; i < count; i++) {
        uint32_t row = out->row[i];
        if (isnan(event[row]))
            continue;
        out->time[out->count] = time ? time[row] : event[row] != EVENT_OUTCOME;
        out->event[out->count] = (uint8_t)event[row];
        out->row[out->count++] = row;
    }
    return CAIRS_OK;
}

int follow_up_split(follow_up **out, const follow_up *all, const int32_t *labels, size_t count,
                    cairs_error *error)
{
    follow_up *parts = *out = array_new(count, sizeof *parts);
    if (!parts)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < all->count; i++)
        if (labels[i] >= 0)
            parts[labels[i]].count++;
    for (size_t part = 0; part < count; part++)
        TRY(follow_up_new(&parts[part], parts[part].count, error));
    for (size_t i = 0; i < all->count; i++) {
        if (labels[i] < 0)
            continue;
        follow_up *part = &parts[labels[i]];
        part->time[part->count] = all->time[i];
        part->event[part->count] = all->event[i];
        part->row[part->count++] = all->row[i];
    }
    return CAIRS_OK;
}

void follow_up_free_parts(follow_up *parts, size_t count)
{
    for (size_t part = 0; parts && part < count; part++)
        follow_up_release(&parts[part]);
    free(parts);
}

double *follow_up_gather(const follow_up *people, const double *values)
{
    double *gathered = array_new(people->count, sizeof *gathered);
    for (size_t i = 0; gathered && i < people->count; i++)
        gathered[i] = values[people->row[i]];
    return gathered;
}

/* A walk through the distinct times. People from `first` up to `end` leave at the present one. */
typedef struct walk {
    const follow_up *people;
    const double *weights;
    size_t first, end;
    double at_risk;
    double remaining;
    double leaving[EVENT_KINDS];
} walk;

static walk walk_start(const follow_up *people, const double *weights)
{
    walk state = {people, weights, .remaining = weights ? 0 : (double)people->count};
    for (size_t i = 0; weights && i < people->count; i++)
        state.remaining += weights[i];
    return state;
}

static inline bool walk_on(walk *state, double horizon)
{
    const follow_up *people = state->people;
    size_t i = state->first = state->end;
    if (i == people->count || !(people->time[i] <= horizon))
        return false;
    double all = 0;
    double outcomes = 0;
    double competing = 0;
    do {
        double weight = state->weights ? state->weights[i] : 1;
        all += weight;
        outcomes += weight * (people->event[i] & EVENT_OUTCOME);
        competing += weight * (people->event[i] >> 1);
    } while (++i < people->count && people->time[i] == people->time[state->first]);
    state->end = i;
    state->leaving[EVENT_CENSORED] = all - outcomes - competing;
    state->leaving[EVENT_OUTCOME] = outcomes;
    state->leaving[EVENT_COMPETING] = competing;
    state->at_risk = state->remaining;
    state->remaining -= all;
    return true;
}

static int cause_of(incidence_kind kind)
{
    return kind == INCIDENCE_COMPETING ? EVENT_COMPETING : EVENT_OUTCOME;
}

static double failures(const walk *state, incidence_kind kind)
{
    return state->leaving[EVENT_OUTCOME] +
           (kind == INCIDENCE_KAPLAN_MEIER ? 0 : state->leaving[EVENT_COMPETING]);
}

void incidence_curve(incidence *points, size_t count, const follow_up *people,
                     const double *weights, incidence_kind kind)
{
    walk state = walk_start(people, weights);
    double survival = 1;
    double risk = 0;
    double events = 0;
    double terms[3] = {0}; /* the variance is a quadratic in the risk at the end */
    for (incidence *point = points; point < points + count; point++) {
        double last_leaving = 0;
        while (walk_on(&state, point->time)) {
            if (people->time[state.first] == point->time)
                last_leaving = state.at_risk - state.remaining;
            double failed = failures(&state, kind);
            if (failed == 0)
                continue;
            double share = state.leaving[cause_of(kind)] / state.at_risk;
            double spared = state.at_risk - failed;
            double greenwood = spared > 0 ? failed / (state.at_risk * spared) : 0;
            double cross = survival * share / state.at_risk;
            risk += survival * share;
            terms[0] += risk * (risk * greenwood + 2 * cross) + cross * survival * (1 - share);
            terms[1] -= 2 * (risk * greenwood + cross);
            terms[2] += greenwood;
            events += state.leaving[cause_of(kind)];
            survival *= spared / state.at_risk;
        }
        point->risk = fmin(risk, 1);
        point->error = sqrt(fmax(0, terms[0] + risk * (terms[1] + risk * terms[2])));
        point->at_risk = state.remaining + last_leaving;
        point->events = events;
        point->known = point->at_risk > 0 || survival == 0;
    }
}

incidence incidence_at(const follow_up *people, const double *weights, double horizon,
                       incidence_kind kind)
{
    incidence point = {.time = horizon};
    incidence_curve(&point, 1, people, weights, kind);
    return point;
}

void incidence_add_influence(double *influence, double multiple, const follow_up *people,
                             const double *weights, double horizon, incidence_kind kind)
{
    double to_come = incidence_at(people, weights, horizon, kind).risk;
    double survival = 1;
    double exposure = 0;
    walk state = walk_start(people, weights);
    while (walk_on(&state, horizon) && state.at_risk > 0) {
        double failed = failures(&state, kind);
        double share = state.leaving[cause_of(kind)] / state.at_risk;
        to_come -= survival * share;
        double jumps[EVENT_KINDS] = {0};
        jumps[EVENT_OUTCOME] = failed < state.at_risk ? -to_come / (state.at_risk - failed) : 0;
        jumps[EVENT_COMPETING] = kind == INCIDENCE_KAPLAN_MEIER ? 0 : jumps[EVENT_OUTCOME];
        exposure += (jumps[EVENT_OUTCOME] * failed + survival * share) / state.at_risk;
        jumps[cause_of(kind)] += survival / state.at_risk;
        for (size_t i = state.first; i < state.end; i++)
            influence[i] +=
                multiple * (weights ? weights[i] : 1) * (jumps[people->event[i]] - exposure);
        survival *= 1 - failed / state.at_risk;
    }
    for (size_t i = state.first; i < people->count; i++)
        influence[i] -= multiple * (weights ? weights[i] : 1) * exposure;
}

bool censoring_weights(double *known, const follow_up *people, const double *weights,
                       double horizon)
{
    double inverse = 1;
    walk state = walk_start(people, weights);
    while (walk_on(&state, horizon)) {
        if (state.remaining == 0 && people->time[state.first] == horizon)
            break;
        for (size_t i = state.first; i < state.end; i++)
            known[i] = (weights ? weights[i] : 1) * inverse * (people->event[i] != EVENT_CENSORED);
        if (state.leaving[EVENT_CENSORED] == 0)
            continue;
        if (state.remaining == 0)
            return false;
        inverse *= 1 + state.leaving[EVENT_CENSORED] / state.remaining;
    }
    for (size_t i = state.first; i < people->count; i++)
        known[i] = (weights ? weights[i] : 1) * inverse;
    return true;
}

void censoring_add_influence(double *influence, const follow_up *people, double horizon)
{
    double later = 0;
    for (size_t i = 0; i < people->count; i++)
        later += influence[i];
    double exposure = 0;
    walk state = walk_start(people, NULL);
    while (walk_on(&state, horizon)) {
        for (size_t i = state.first; i < state.end; i++)
            later -= influence[i];
        double jump = later / state.at_risk;
        exposure += jump * state.leaving[EVENT_CENSORED] / state.at_risk;
        for (size_t i = state.first; i < state.end; i++)
            influence[i] += (people->event[i] == EVENT_CENSORED ? jump : 0) - exposure;
    }
    for (size_t i = state.first; i < people->count; i++)
        influence[i] -= exposure;
}

double influence_error(const double *influence, size_t count)
{
    return sqrt(dot_product(influence, influence, count, CPU_PORTABLE));
}

static void add_log_rank_time(double *excess, double *variance, const double *at_risk,
                              size_t groups, double total, double events)
{
    double spread = total > 1 ? events * (total - events) / (total - 1) / (total * total) : 0;
    for (size_t j = 0; j < groups; j++) {
        excess[j] -= events * at_risk[j] / total;
        add_multiple(variance + j * groups, -spread * at_risk[j], at_risk, j, CPU_PORTABLE);
        variance[j * groups + j] += spread * at_risk[j] * (total - at_risk[j]);
    }
}

int log_rank(double *statistic, size_t *degrees, const follow_up *people, const int32_t *labels,
             size_t groups, double horizon, cairs_error *error)
{
    double *excess = array_new(groups + 2, groups * sizeof *excess);
    if (!excess)
        return FAIL_MEMORY(error);
    double *at_risk = excess + groups;
    double *variance = at_risk + groups;
    double total = 0;
    double events = 0;
    for (size_t i = people->count; i-- > 0;) {
        if ((size_t)labels[i] < groups) {
            at_risk[labels[i]]++;
            total++;
            excess[labels[i]] += is_case(people, i, horizon);
            events += is_case(people, i, horizon);
        }
        if (events > 0 && (i == 0 || people->time[i - 1] < people->time[i])) {
            add_log_rank_time(excess, variance, at_risk, groups, total, events);
            events = 0;
        }
    }
    /* One group is redundant. Rounding would hide that if it were left to a small one. */
    size_t largest = 0;
    for (size_t j = 1; j < groups; j++)
        largest = variance[j * (groups + 1)] > variance[largest * (groups + 1)] ? j : largest;
    variance[largest * (groups + 1)] = 0;
    *degrees = cholesky_factor(variance, groups);
    memcpy(at_risk, excess, groups * sizeof *excess);
    cholesky_solve(variance, groups, at_risk);
    *statistic = *degrees ? dot_product(at_risk, excess, groups, CPU_PORTABLE) : NAN;
    free(excess);
    return CAIRS_OK;
}
