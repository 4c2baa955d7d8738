/* Some of a group's people laid out for regression: the covariates, then columns to be filled. */
#ifndef CAIRS_VALIDATE_FRAME_H
#define CAIRS_VALIDATE_FRAME_H

#include "stats/regression.h"
#include "validate/group.h"

typedef struct frame_request {
    bool is_cox;      /* or logistic, on the outcome at the horizon with the censoring weights */
    bool is_adjusted; /* has the covariates and strata, and leaves out people who lack one */
    bool to_horizon;  /* a Cox model stops there */
    size_t extras;
    const uint32_t *people; /* in the order wanted, or NULL for the whole group */
    size_t count;
} frame_request;

typedef struct frame {
    const group *set;
    bool is_cox;
    size_t rows; /* may be lowered, to fit the first rows alone */
    size_t covariates;
    uint32_t *people;
    double *cells;
    size_t stride;
    const double **columns;
    double *response;
    double *time;    /* for Cox */
    double *weights; /* for logistic with follow-up */
    int32_t *strata;

    /* For the next fit; each may be NULL. */
    const double *offset;
    const double *start;
    double *schoenfeld;
} frame;

/* Release the frame also on failure. */
int frame_new(frame *out, const group *set, frame_request request, cairs_error *error);
void frame_release(frame *data);

static inline double *frame_extra(const frame *data, size_t extra)
{
    return data->cells + (data->covariates + extra) * data->stride;
}

/* The number of an extra column's coefficient. */
static inline size_t frame_index(const frame *data, size_t extra)
{
    return data->covariates + extra + !data->is_cox;
}

/* Fits the covariates and the first `extras` other columns. */
int frame_fit(regression *fit, const frame *data, size_t extras, cairs_error *error);

/* A coefficient with its Wald interval, or the reason that there is none. Censoring weights call
 * for the sandwich variance. */
int frame_coefficient(figure *out, const frame *data, const regression *fit, size_t index,
                      cairs_error *error);

/* The hazard or odds ratio of the people whose label is `exposed` against those whose label is
 * `reference`, without covariates and up to the horizon. */
int ratio_between(figure *out, const group *set, int32_t exposed, int32_t reference,
                  cairs_error *error);

static inline figure figure_exponential(figure coefficient)
{
    return isnan(coefficient.estimate) ? coefficient
                                       : figure_ratio(coefficient.estimate, coefficient.error);
}

#endif
