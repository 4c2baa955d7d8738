/* One group of people, made ready for the analyses, and the ways to divide it. */
#ifndef CAIRS_VALIDATE_GROUP_H
#define CAIRS_VALIDATE_GROUP_H

#include "stats/ranking.h"
#include "validate/findings.h"
#include "validate/study.h"

#include <math.h>

typedef struct tally {
    size_t people;
    size_t cases; /* by the horizon */
} tally;

/* A marker's values in the order of the group's people. */
typedef struct marker {
    const char *name;
    double *values;
    ranking ranks; /* set by group_rank */

    /* Under min-cell: the ranks at which results have divided the people, in order. */
    size_t *cuts;
    size_t cut_count, cut_capacity;
    uint32_t *cases_below;
} marker;

typedef struct group {
    const study *plan;
    findings *found;
    scope whom;
    follow_up people; /* borrowed */
    tally total;
    marker *markers;
    double *known;   /* the censoring weights */
    int32_t *labels; /* room for one a person */

    const char *horizon_fault;   /* why nothing can be had at the horizon, or NULL */
    const char *case_fault;      /* the same, or that there are no cases or no controls */
    const char *follow_up_fault; /* why nothing can be had over all follow-up */
} group;

/* Release the group also on failure. */
int group_open(group *out, const study *plan, findings *found, scope whom, const follow_up *people,
               cairs_error *error);
void group_release(group *set);

/* Sorts the people by every marker; a second call does nothing. */
int group_rank(group *set, cairs_error *error);

static inline void record(const group *set, subject what, figure value)
{
    findings_add(set->found, set->whom, what, value);
}

/* Chooses between words for a cohort with follow-up and for a case-control outcome. */
static inline const char *by_design(const group *set, const char *timed, const char *plain)
{
    return set->plan->time ? timed : plain;
}

static inline void tally_add(tally *counts, const group *set, size_t person)
{
    counts->people++;
    counts->cases += is_case(&set->people, person, set->plan->horizon);
}

/* Completes the influences of a sum that is weighted by `known`. */
void group_finish_influence(const group *set, double *influence);

/* ---- Small cells ---- */

tally tally_of(const follow_up *people, double horizon);

static inline bool is_small(const study *plan, size_t count)
{
    return count > 0 && count < plan->min_cell;
}

static inline bool tally_is_safe(const study *plan, tally counts)
{
    return !is_small(plan, counts.cases) && !is_small(plan, counts.people - counts.cases);
}

/* The people who are censored before the horizon, and who have each kind of event by it. Returns
 * whether these counts, and that of everyone else, may be shown. */
bool count_exits(size_t counts[EVENT_KINDS], const study *plan, const follow_up *people);

/* Whether every part of the group is safe, by set->labels, which are below `count`. */
bool labels_are_safe(const group *set, size_t count);

/* Whether results may divide a marker's lowest `rank` people from the rest. That needs a safe tally
 * between it and each cut that was allowed before, which is all that subtraction could reach. */
bool marker_may_cut(const group *set, marker *values, size_t rank);
bool marker_may_cut_at(const group *set, marker *values, double threshold);

/* Any statistic of a marker with two values, such as carrying a variant, tells how many have each.
 */
bool marker_may_be_measured(const group *set, marker *values);

/* Attachments could be subtracted across levels, so under min-cell only the whole cohort has
 * them. */
static inline bool group_shows_tables(const group *set)
{
    return set->plan->min_cell < 2 || set->whom.family == 0;
}

/* ---- Slices by rank ---- */

typedef struct slices {
    size_t count;
    size_t starts[MOST_BINS + 1]; /* ranks; the last is the size of the group */
    follow_up *parts;
} slices;

/* Divides the people into `wanted` equal slices, and sets their labels. Equal values stay together
 * and small cells join their neighbours, so there may be fewer. Release them also on failure. */
int slices_new(slices *out, group *set, marker *values, size_t wanted, cairs_error *error);
void slices_release(slices *cut);

/* Fills five numbers: the slice's own from 1, its percentiles from and to, its people and cases. */
void slice_describe(double *numbers, const group *set, const slices *cut, size_t index);

/* Fills three numbers, the estimate and its interval, and returns the reason. */
const char *figure_describe(double *numbers, figure value);

/* The Aalen-Johansen risk at the horizon. */
figure observed_risk(const group *set, const follow_up *people);

/* ---- The analyses ---- */

int analyse_calibration(group *set, cairs_error *error);
int analyse_percentiles(group *set, cairs_error *error);
int analyse_measures(group *set, cairs_error *error);
int analyse_reclassification(group *set, cairs_error *error);
int analyse_decisions(group *set, cairs_error *error);
int analyse_split(group *set, cairs_error *error);
int analyse_incidence(group *set, cairs_error *error);
int analyse_hazard(group *set, cairs_error *error);
int analyse_odds(group *set, cairs_error *error);
int analyse_tails(group *set, cairs_error *error);

/* Adds the curves of the parts that have labels, on times that are safe in all the parts. */
void record_curves(const group *set, subject what, const follow_up *parts,
                   const char *const *labels, size_t count);

/* The log-rank test between set->labels. */
int record_log_rank(const group *set, subject what, size_t count, cairs_error *error);

/* Pools the findings from `first` on, which are those of one family's levels. */
void pool_levels(findings *found, size_t first, scope whom);

#endif
