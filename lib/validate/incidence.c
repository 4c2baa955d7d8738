/* Cumulative incidence curves and log-rank tests. */
#include "validate/group.h"

#include <stdio.h>

enum { STEPS = 100, PRIVATE_STRIDE = 10, QUINTILES = 5 };

typedef struct grid {
    double times[STEPS + 1];
    bool shown[STEPS + 1];
} grid;

static void trace(incidence *points, const grid *steps, const follow_up *people,
                  incidence_kind kind)
{
    for (size_t step = 0; step <= STEPS; step++)
        points[step].time = steps->times[step];
    incidence_curve(points, STEPS + 1, people, NULL, kind);
}

/* Drops times until each part has no small number of events between two that are left. */
static void thin_grid(grid *steps, const study *plan, const follow_up *parts, size_t count)
{
    incidence points[STEPS + 1];
    for (bool changed = true; changed;) {
        changed = false;
        for (size_t part = 0; part < count; part++) {
            trace(points, steps, &parts[part], INCIDENCE_AALEN_JOHANSEN);
            double before = 0;
            for (size_t step = 0; step < STEPS; step++) {
                double events = points[step].events;
                if (!steps->shown[step])
                    continue;
                steps->shown[step] = !is_small(plan, (size_t)(events - before)) &&
                                     !is_small(plan, (size_t)(points[STEPS].events - events));
                changed |= !steps->shown[step];
                before = steps->shown[step] ? events : before;
            }
        }
    }
}

/* Under min-cell, the times of parts are among those of the whole, which they sum to. */
static grid choose_grid(const group *set, const follow_up *parts, size_t count)
{
    const study *plan = set->plan;
    double end = fmin(plan->horizon, set->people.time[set->people.count - 1]);
    grid steps;
    for (size_t step = 0; step <= STEPS; step++) {
        steps.times[step] = step == STEPS ? end : end * (double)step / STEPS;
        steps.shown[step] = plan->min_cell < 2 || step % PRIVATE_STRIDE == 0;
    }
    if (plan->min_cell > 1) {
        thin_grid(&steps, plan, &set->people, 1);
        thin_grid(&steps, plan, parts, count);
    }
    return steps;
}

static void record_curve(const group *set, subject what, const grid *steps, const follow_up *people)
{
    incidence outcome[STEPS + 1];
    incidence censoring[STEPS + 1];
    incidence competing[STEPS + 1];
    trace(outcome, steps, people, INCIDENCE_AALEN_JOHANSEN);
    trace(censoring, steps, people, INCIDENCE_KAPLAN_MEIER);
    trace(competing, steps, people, INCIDENCE_COMPETING);
    bool is_private = set->plan->min_cell > 1;
    size_t exits[EVENT_KINDS];
    bool shows_censoring = count_exits(exits, set->plan, people);
    for (size_t step = 0; step <= STEPS && outcome[step].known; step++) {
        double numbers[10] = {steps->times[step], is_private ? NAN : outcome[step].at_risk,
                              outcome[step].events, [9] = is_private ? NAN : competing[step].risk};
        figure_describe(numbers + 3, figure_incidence(outcome[step]));
        figure_describe(numbers + 6,
                        shows_censoring ? figure_incidence(censoring[step]) : figure_of(NAN));
        if (steps->shown[step])
            findings_add_row(set->found, set->whom, SHEET_CURVES, what, numbers, NULL);
    }
}

void record_curves(const group *set, subject what, const follow_up *parts,
                   const char *const *labels, size_t count)
{
    /* Without a horizon the curves would end at one person's time. */
    if (!group_shows_tables(set) || (set->plan->min_cell > 1 && set->horizon_fault))
        return;
    grid steps = choose_grid(set, parts, count);
    for (size_t part = 0; part < count; part++) {
        what.statistic = labels[part];
        if (labels[part])
            record_curve(set, what, &steps, &parts[part]);
    }
}

int record_log_rank(const group *set, subject what, size_t count, cairs_error *error)
{
    double statistic = NAN;
    size_t degrees = 0;
    TRY(log_rank(&statistic, &degrees, &set->people, set->labels, count, set->plan->horizon,
                 error));
    what.estimator = "Mantel-Cox";
    record(set, what,
           degrees ? figure_chi_square(statistic, degrees)
                   : figure_missing("no event has two groups at risk"));
    return CAIRS_OK;
}

static int record_quintiles(group *set, marker *score, cairs_error *error)
{
    slices cut;
    int status = slices_new(&cut, set, score, QUINTILES, error);
    if (status == CAIRS_OK) {
        char texts[QUINTILES][32];
        const char *labels[QUINTILES];
        for (size_t i = 0; i < cut.count; i++) {
            double numbers[5];
            slice_describe(numbers, set, &cut, i);
            snprintf(texts[i], sizeof texts[i], "%ld-%ld%%", lround(numbers[1]),
                     lround(numbers[2]));
            labels[i] = texts[i];
        }
        /* A risk's quintiles could be subtracted, time by time, from its band. */
        const study *plan = set->plan;
        if (plan->min_cell < 2 || first_stratifier(plan) > 0 || plan->risk_count < 2 ||
            !plan->wanted[ANALYSIS_SPLIT])
            record_curves(set, (subject){score->name}, cut.parts, labels, cut.count);
        status =
            record_log_rank(set, (subject){score->name, "quintile_log_rank"}, cut.count, error);
    }
    slices_release(&cut);
    return status;
}

int analyse_incidence(group *set, cairs_error *error)
{
    const study *plan = set->plan;
    for (size_t i = first_stratifier(plan); plan->time && i < plan->markers.count; i++)
        TRY(record_quintiles(set, &set->markers[i], error));
    return CAIRS_OK;
}
