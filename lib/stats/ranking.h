/* How well a risk or a score orders people. See stats/survival.h for weights and influences. */
#ifndef CAIRS_STATS_RANKING_H
#define CAIRS_STATS_RANKING_H

#include "stats/survival.h"

/* Values, sorted once for any number of resamples. */
typedef struct ranking {
    size_t count;
    uint32_t *order; /* the people from the least value to the greatest */
    double *sorted;  /* their values */

    /* Only comparisons with people who have the outcome matter. Their distinct values get the odd
     * grades, and the stretches between those the even ones. */
    uint32_t *grade;
    size_t grades;
} ranking;

/* `values` is in the order of `people`. Release the ranking also on failure. */
int ranking_new(ranking *out, const follow_up *people, const double *values, cairs_error *error);
void ranking_release(ranking *ranks);

/* The doubles that `scratch` must hold in the calls below. */
static inline size_t ranking_scratch(const ranking *ranks)
{
    return 2 * ranks->grades + 160;
}

typedef struct concordance {
    double index; /* NaN without a pair */
    double concordant, discordant, tied;
} concordance;

/* Harrell's C over all follow-up. A pair counts if one has the outcome and the other is followed
 * longer, or as long without it. Tied values score a half. `influence` may be NULL. */
concordance harrell_c(const follow_up *people, const ranking *ranks, const double *weights,
                      double *scratch, double *influence);

/* The AUC at the horizon, where cases have had the outcome and everyone else is a control,
 * competing events included (Blanche, Dartigues and Jacqmin-Gadda 2013). `known` comes from
 * censoring_weights, and the influences hold it fixed. NaN without cases or controls. */
double area_under_curve(const follow_up *people, const ranking *ranks, const double *known,
                        double horizon, double *scratch, double *influence);

#endif
