/* Follow-up with censoring and a competing event.
 *
 * People are sorted by time once, and every array beside a follow_up is in that order. `weights`
 * say how often each person counts, as in a resample or a subset; NULL is once each. A person's
 * influence is the derivative of a statistic by their weight, and the sum of the squared influences
 * is its variance (the infinitesimal jackknife). */
#ifndef CAIRS_STATS_SURVIVAL_H
#define CAIRS_STATS_SURVIVAL_H

#include "base/error.h"

#include <stdbool.h>

enum { EVENT_CENSORED, EVENT_OUTCOME, EVENT_COMPETING, EVENT_KINDS };

/* The choices of a `time-unit` option, and the units in that order. */
#define TIME_UNIT_CHOICES "years|months|weeks|days"
enum { TIME_UNIT_COUNT = 4 };

typedef struct time_unit {
    const char *name;
    double in_year;
} time_unit;
extern const time_unit TIME_UNITS[TIME_UNIT_COUNT];

/* Without times, cases have the outcome at time 0 and the others are followed past this horizon. */
#define CASE_CONTROL_HORIZON 0.5

typedef struct follow_up {
    size_t count;
    double *time; /* rising */
    uint8_t *event;
    uint32_t *row; /* where each person was in the caller's arrays */
} follow_up;

/* `event` holds 0, 1 or 2, or NaN for a row to leave out. `time` may be NULL. */
int follow_up_sort(follow_up *out, const double *time, const double *event, size_t count,
                   cairs_error *error);
void follow_up_release(follow_up *people);

/* Makes `count` parts, each of the people with its label, who keep their rows. A negative label is
 * in no part. Free the parts also on failure. */
int follow_up_split(follow_up **out, const follow_up *all, const int32_t *labels, size_t count,
                    cairs_error *error);
void follow_up_free_parts(follow_up *parts, size_t count);

/* A new array of values[row] for each person, or NULL without memory. */
double *follow_up_gather(const follow_up *people, const double *values);

static inline bool is_case(const follow_up *people, size_t person, double horizon)
{
    return people->event[person] == EVENT_OUTCOME && people->time[person] <= horizon;
}

typedef enum incidence_kind {
    INCIDENCE_AALEN_JOHANSEN,
    INCIDENCE_KAPLAN_MEIER, /* competing events count as censoring */
    INCIDENCE_COMPETING     /* Aalen-Johansen, of the competing event */
} incidence_kind;

typedef struct incidence {
    double time;
    double risk;
    double error;   /* by the delta method, which for Kaplan-Meier is Greenwood's */
    double at_risk; /* followed at least this long */
    double events;  /* so far */
    bool known;     /* false once the last person has been censored; the risk then stays level */
} incidence;

/* Fills in points whose times are set, and rise. */
void incidence_curve(incidence *points, size_t count, const follow_up *people,
                     const double *weights, incidence_kind kind);
incidence incidence_at(const follow_up *people, const double *weights, double horizon,
                       incidence_kind kind);

/* Adds `multiple` times each influence on the risk, for a subset given by weights of 0 and 1. */
void incidence_add_influence(double *influence, double multiple, const follow_up *people,
                             const double *weights, double horizon, incidence_kind kind);

/* Fills `known` with each person's weight over their chance of being uncensored, by the reverse
 * Kaplan-Meier estimator: 0 for those censored by the horizon. Events precede censoring at a tie.
 * If follow-up stops at the horizon itself, those who reach it are the controls. Returns false if
 * the last people were censored before it. */
bool censoring_weights(double *known, const follow_up *people, const double *weights,
                       double horizon);

/* Takes influences that hold the censoring weights fixed, and adds that of estimating them. */
void censoring_add_influence(double *influence, const follow_up *people, double horizon);

double influence_error(const double *influence, size_t count);

/* The log-rank (Mantel-Cox) chi-square for the outcome by the horizon. People whose label is not
 * below `groups` are left out. */
int log_rank(double *statistic, size_t *degrees, const follow_up *people, const int32_t *labels,
             size_t groups, double horizon, cairs_error *error);

#endif
