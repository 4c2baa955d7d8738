#include "stats/pooling.h"

#include <math.h>

static double weighted_mean(const double *estimates, const double *errors, size_t count,
                            double between, double *error)
{
    double sum = 0;
    double total = 0;
    for (size_t i = 0; i < count; i++) {
        sum += estimates[i] / (errors[i] * errors[i] + between);
        total += 1 / (errors[i] * errors[i] + between);
    }
    *error = 1 / sqrt(total);
    return sum / total;
}

pooled pool_estimates(const double *estimates, const double *errors, size_t count)
{
    pooled result = {0};
    result.fixed = weighted_mean(estimates, errors, count, 0, &result.fixed_error);
    double total = 0;
    double squares = 0;
    for (size_t i = 0; i < count; i++) {
        double weight = 1 / (errors[i] * errors[i]);
        result.heterogeneity += weight * pow(estimates[i] - result.fixed, 2);
        total += weight;
        squares += weight * weight;
    }
    double excess = fmax(0, result.heterogeneity - (double)(count - 1));
    result.inconsistency = excess > 0 ? excess / result.heterogeneity : 0;
    result.random = weighted_mean(estimates, errors, count, excess / (total - squares / total),
                                  &result.random_error);
    return result;
}
