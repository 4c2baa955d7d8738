/* The distributions that tests and intervals need. NaN gives NaN. */
#ifndef CAIRS_STATS_DISTRIBUTION_H
#define CAIRS_STATS_DISTRIBUTION_H

#include <stddef.h>

/* The normal quantile of 0.975, for 95% intervals. */
#define NORMAL_95 1.959963984540054

double normal_density(double z);
double normal_cdf(double z);

/* Infinite at 0 and 1, and NaN beyond them. */
double normal_quantile(double probability);

/* The chance of a normal value further from 0 than `z`. */
double normal_two_sided(double z);

/* The chance of a chi-square value above `statistic`. */
double chi_square_tail(double statistic, size_t degrees);

double logit(double probability);
double inverse_logit(double log_odds);

#endif
