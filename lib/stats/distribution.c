#include "stats/distribution.h"

#include <math.h>

static const double ROOT_HALF = 0.70710678118654752440;
static const double ROOT_TWO_PI = 2.50662827463100050242;
static const double LOG_GAMMA_THREE_HALVES = -0.12078223763524522235;

double normal_density(double z)
{
    return exp(-z * z / 2) / ROOT_TWO_PI;
}

double normal_cdf(double z)
{
    return erfc(-z * ROOT_HALF) / 2;
}

double normal_two_sided(double z)
{
    return erfc(fabs(z) * ROOT_HALF);
}

/* Abramowitz and Stegun's 26.2.23 is within 4.5e-4, and each of Halley's steps cubes the error. */
double normal_quantile(double probability)
{
    if (!(probability > 0 && probability < 1))
        return probability == 0 ? -INFINITY : probability == 1 ? INFINITY : NAN;
    if (probability == 0.5)
        return 0;
    double tail = fmin(probability, 1 - probability);
    double t = sqrt(-2 * log(tail));
    double z = (2.515517 + t * (0.802853 + t * 0.010328)) /
                   (1 + t * (1.432788 + t * (0.189269 + t * 0.001308))) -
               t;
    for (int round = 0; round < 3; round++) {
        double excess = tail > 0.25 ? erf(z * ROOT_HALF) / 2 + (0.5 - tail) : normal_cdf(z) - tail;
        double step = excess / normal_density(z);
        z -= step / (1 + z * step / 2);
    }
    return probability < 0.5 ? z : -z;
}

/* Whole degrees make the tail a finite sum (Abramowitz and Stegun, 26.4.4 and 26.4.5). That spares
 * lgamma, which writes to a global. */
double chi_square_tail(double statistic, size_t degrees)
{
    if (isnan(statistic) || degrees == 0)
        return NAN;
    if (statistic <= 0 || isinf(statistic))
        return statistic <= 0;
    double half = statistic / 2;
    double shape = degrees % 2 ? 0.5 : 0;
    double tail = degrees % 2 ? erfc(sqrt(half)) : 0;
    double log_term = degrees % 2 ? log(half) / 2 - half - LOG_GAMMA_THREE_HALVES : -half;
    for (size_t i = 0; i < degrees / 2; i++) {
        tail += exp(log_term);
        log_term += log(half / (shape + (double)i + 1));
    }
    return fmin(tail, 1);
}

double logit(double probability)
{
    return log(probability / (1 - probability));
}

double inverse_logit(double log_odds)
{
    return 1 / (1 + exp(-log_odds));
}
