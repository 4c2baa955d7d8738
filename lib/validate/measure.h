/* Statistics that are functions of how often each person counts. Each has an interval from its
 * influences or from resampling, and a paired difference between markers. */
#ifndef CAIRS_VALIDATE_MEASURE_H
#define CAIRS_VALIDATE_MEASURE_H

#include "validate/group.h"

enum { MOST_VALUES = 5 };

/* The group as it is, or one resample of it. */
typedef struct draw {
    const group *set;
    const double *weights; /* NULL for the group as it is */
    const double *known;
    double *scratch; /* for a ranking, or one double a person */
} draw;

typedef struct measure measure;

typedef enum value_scale {
    SCALE_FREE,
    SCALE_CLIPPED, /* from 0 to 1, with limits that are cut off there */
    SCALE_LOGIT,   /* from 0 to 1, with limits on the log odds */
    SCALE_COUNT    /* has no interval or difference */
} value_scale;

typedef struct measure_kind {
    analysis topic;
    const char *timed_estimator, *plain_estimator; /* NULL where it does not apply */

    /* Fills a value for each statistic, and if `influences` is not NULL, which it is in a resample,
     * a run of one influence a person for each. */
    void (*evaluate)(const measure *which, const draw *sample, double *values, double *influences);
    struct {
        const char *name;
        value_scale scale;
    } statistics[MOST_VALUES];
    bool takes_scores;
    bool takes_threshold;
    bool takes_all_follow_up;

    /* For the NRI, which measures a pair of risks. */
    bool takes_pair;
    bool is_continuous;
    incidence_kind incidence;
} measure_kind;

struct measure {
    const measure_kind *kind;
    size_t marker, baseline;
    double threshold;
    int8_t *moves; /* for a pair: 1 for each person who moves up, -1 down */
    const char *fault;
};

extern const measure_kind CONCORDANCE, AREA_UNDER_CURVE, BRIER_SCORE, CLASSIFICATION;
extern const measure_kind NRI, NRI_CONTINUOUS, NRI_KAPLAN_MEIER, NRI_KAPLAN_MEIER_CONTINUOUS;

/* Whether min-cell allows the whole table of one risk's categories against another's. */
bool categories_are_safe(const group *set, const marker *earlier, const marker *later);

/* Sets the moves of a measure of a pair, and its fault if they make a small cell. */
int measure_find_moves(measure *pair, const group *set, cairs_error *error);

#endif
