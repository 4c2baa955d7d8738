#include "validate/group.h"

#include "stats/summary.h"

#include <stdlib.h>

tally tally_of(const follow_up *people, double horizon)
{
    tally counts = {people->count};
    for (size_t i = 0; i < people->count; i++)
        counts.cases += is_case(people, i, horizon);
    return counts;
}

static const char *find_horizon_fault(const group *set)
{
    const study *plan = set->plan;
    const follow_up *people = &set->people;
    if (people->count == 0)
        return "there is nobody";
    if (isinf(plan->horizon))
        return "no horizon was given";
    if (plan->time && people->time[people->count - 1] < plan->horizon)
        return PAST_FOLLOW_UP;
    censoring_weights(set->known, people, NULL, plan->horizon);
    return NULL;
}

int group_open(group *out, const study *plan, findings *found, scope whom, const follow_up *people,
               cairs_error *error)
{
    *out = (group){plan, found, whom, *people, tally_of(people, plan->horizon)};
    out->markers = array_new(plan->markers.count, sizeof *out->markers);
    out->known = array_new(people->count, sizeof *out->known);
    out->labels = array_new(people->count, sizeof *out->labels);
    if (!out->markers || !out->known || !out->labels)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < plan->markers.count; i++) {
        out->markers[i].name = plan->markers.items[i].name;
        out->markers[i].values = follow_up_gather(people, plan->markers.items[i].values);
        if (!out->markers[i].values)
            return FAIL_MEMORY(error);
    }
    out->case_fault = out->horizon_fault = find_horizon_fault(out);
    if (!out->case_fault && out->total.cases == 0)
        out->case_fault = by_design(out, "there are no events by the horizon", NO_EVENTS);
    if (!out->case_fault && out->total.cases == people->count)
        out->case_fault = "everyone has the outcome";
    size_t events = tally_of(people, INFINITY).cases;
    out->follow_up_fault = events == 0 ? NO_EVENTS : is_small(plan, events) ? SMALL_CELL : NULL;
    return CAIRS_OK;
}

void group_release(group *set)
{
    for (size_t i = 0; set->markers && i < set->plan->markers.count; i++) {
        free(set->markers[i].values);
        free(set->markers[i].cuts);
        free(set->markers[i].cases_below);
        ranking_release(&set->markers[i].ranks);
    }
    free(set->markers);
    free(set->known);
    free(set->labels);
}

static int start_cuts(const group *set, marker *values, cairs_error *error)
{
    size_t count = set->people.count;
    values->cases_below = array_new(count + 1, sizeof *values->cases_below);
    if (!values->cases_below || !ARRAY_RESERVE(values->cuts, values->cut_capacity, 2))
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < count; i++)
        values->cases_below[i + 1] =
            values->cases_below[i] +
            is_case(&set->people, values->ranks.order[i], set->plan->horizon);
    values->cuts[values->cut_count++] = 0;
    values->cuts[values->cut_count++] = count;
    return CAIRS_OK;
}

int group_rank(group *set, cairs_error *error)
{
    for (size_t i = 0; i < set->plan->markers.count; i++) {
        marker *values = &set->markers[i];
        if (values->ranks.order)
            continue;
        TRY(ranking_new(&values->ranks, &set->people, values->values, error));
        if (set->plan->min_cell > 1)
            TRY(start_cuts(set, values, error));
    }
    return CAIRS_OK;
}

void group_finish_influence(const group *set, double *influence)
{
    if (!set->plan->time)
        return;
    size_t count = set->people.count;
    censoring_add_influence(influence, &set->people, set->plan->horizon);
    double mean = mean_of(influence, NULL, count);
    double scale = sqrt((double)count / (double)(count - 1));
    for (size_t i = 0; i < count; i++)
        influence[i] = (influence[i] - mean) * scale;
}

bool count_exits(size_t counts[EVENT_KINDS], const study *plan, const follow_up *people)
{
    memset(counts, 0, EVENT_KINDS * sizeof *counts);
    for (size_t i = 0; i < people->count && people->time[i] <= plan->horizon; i++)
        counts[people->event[i]] += people->event[i] || people->time[i] < plan->horizon;
    size_t rest = people->count - counts[0] - counts[1] - counts[2];
    return !is_small(plan, counts[EVENT_CENSORED]) && !is_small(plan, counts[EVENT_COMPETING]) &&
           !is_small(plan, rest);
}

bool labels_are_safe(const group *set, size_t count)
{
    enum { MOST_LABELS = (MOST_THRESHOLDS + 3) * (MOST_THRESHOLDS + 3) };
    if (set->plan->min_cell < 2)
        return true;
    tally counts[MOST_LABELS] = {{0}};
    for (size_t i = 0; i < set->people.count; i++)
        tally_add(&counts[set->labels[i]], set, i);
    for (size_t label = 0; label < count; label++)
        if (!tally_is_safe(set->plan, counts[label]))
            return false;
    return true;
}

static bool is_safe_between(const group *set, const marker *values, size_t from, size_t to)
{
    tally counts = {to - from, values->cases_below[to] - values->cases_below[from]};
    return tally_is_safe(set->plan, counts);
}

bool marker_may_cut(const group *set, marker *values, size_t rank)
{
    if (!values->cuts)
        return true;
    size_t next = 0;
    while (values->cuts[next] < rank)
        next++;
    if (values->cuts[next] == rank)
        return true;
    if (!is_safe_between(set, values, values->cuts[next - 1], rank) ||
        !is_safe_between(set, values, rank, values->cuts[next]))
        return false;
    if (!ARRAY_RESERVE(values->cuts, values->cut_capacity, values->cut_count + 1)) {
        set->found->failed = true;
        return false;
    }
    memmove(values->cuts + next + 1, values->cuts + next,
            (values->cut_count++ - next) * sizeof *values->cuts);
    values->cuts[next] = rank;
    return true;
}

bool marker_may_cut_at(const group *set, marker *values, double threshold)
{
    return marker_may_cut(set, values,
                          sorted_count_below(values->ranks.sorted, values->ranks.count, threshold));
}

bool marker_may_be_measured(const group *set, marker *values)
{
    const ranking *ranks = &values->ranks;
    if (!values->cuts || ranks->count == 0)
        return true;
    size_t least = sorted_count_through(ranks->sorted, ranks->count, ranks->sorted[0]);
    return least == ranks->count || ranks->sorted[least] < ranks->sorted[ranks->count - 1] ||
           marker_may_cut(set, values, least);
}

int slices_new(slices *out, group *set, marker *values, size_t wanted, cairs_error *error)
{
    *out = (slices){0};
    TRY(group_rank(set, error));
    const ranking *ranks = &values->ranks;
    for (size_t i = 1; ranks->count && i <= wanted; i++) {
        double last = ranks->sorted[(ranks->count * i - 1) / wanted];
        size_t end = sorted_count_through(ranks->sorted, ranks->count, last);
        size_t start = out->starts[out->count];
        /* Among merged slices, one that stood alone for having no cases would mislead. */
        if (values->cuts && end < ranks->count &&
            values->cases_below[end] == values->cases_below[start])
            continue;
        if (end > start && marker_may_cut(set, values, end))
            out->starts[++out->count] = end;
    }
    for (size_t slice = 0; slice < out->count; slice++)
        for (size_t rank = out->starts[slice]; rank < out->starts[slice + 1]; rank++)
            set->labels[ranks->order[rank]] = (int32_t)slice;
    return follow_up_split(&out->parts, &set->people, set->labels, out->count, error);
}

void slices_release(slices *cut)
{
    follow_up_free_parts(cut->parts, cut->count);
}

void slice_describe(double *numbers, const group *set, const slices *cut, size_t index)
{
    tally counts = tally_of(&cut->parts[index], set->plan->horizon);
    numbers[0] = (double)index + 1;
    numbers[1] = 100 * (double)cut->starts[index] / (double)set->people.count;
    numbers[2] = 100 * (double)cut->starts[index + 1] / (double)set->people.count;
    numbers[3] = (double)counts.people;
    numbers[4] = (double)counts.cases;
}

const char *figure_describe(double *numbers, figure value)
{
    numbers[0] = value.estimate;
    numbers[1] = value.lower;
    numbers[2] = value.upper;
    return value.reason;
}

figure observed_risk(const group *set, const follow_up *people)
{
    if (set->horizon_fault || people->count == 0)
        return figure_missing(set->horizon_fault ? set->horizon_fault : "there is nobody");
    return figure_incidence(
        incidence_at(people, NULL, set->plan->horizon, INCIDENCE_AALEN_JOHANSEN));
}
