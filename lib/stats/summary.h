/* Means, order and quantiles of arrays that hold no NaN. */
#ifndef CAIRS_STATS_SUMMARY_H
#define CAIRS_STATS_SUMMARY_H

#include "base/error.h"

/* Exact for a constant array. NULL `weights` are all 1. NaN when there is nothing to average. */
double mean_of(const double *values, const double *weights, size_t count);

/* The standard deviation, with the divisor count - 1. NaN for fewer than two values. */
double deviation_of(const double *values, size_t count);

/* Fills `order` with the indices of the values from least to greatest; ties keep their order. Takes
 * time in proportion to `count`, which must fit in 32 bits. */
int order_values(uint32_t *order, const double *values, size_t count, cairs_error *error);
int sort_values(double *values, size_t count, cairs_error *error);

/* Interpolates as R and NumPy do by default (Hyndman and Fan's type 7). NaN for no values. */
double sorted_quantile(const double *sorted, size_t count, double probability);

/* How many of the sorted values are below `limit`, and how many are not above it. */
size_t sorted_count_below(const double *sorted, size_t count, double limit);
size_t sorted_count_through(const double *sorted, size_t count, double limit);

#endif
