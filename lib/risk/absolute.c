#include "risk/absolute.h"

#include "base/buffer.h"

#include <math.h>
#include <stdlib.h>

/* The trapezoid rule on a normal density, at half an SD from -10 to 10, is exact to rounding. */
enum { NORMAL_NODES = 41, MOST_POINTS = 1 << 18 };

/* A population as weighted relative risks. */
typedef struct mixture {
    size_t count;
    double *weights, *ratios;
} mixture;

static bool counts_in(const covariate *factor, tier level)
{
    return level != TIER_MODEL_1 || factor->in_model_1;
}

static double log_ratio_for(const covariate *factor, int sex)
{
    const double *by_sex = factor->log_ratios;
    return sex == BOTH_SEXES ? (by_sex[FEMALE] + by_sex[MALE]) / 2 : by_sex[sex];
}

static bool is_lifelong(const covariate *factor)
{
    return !factor->varies && !isnan(factor->prevalence[0]);
}

/* Crosses the population with an independent factor that has `levels` levels. */
static void cross(mixture *people, const double *weights, const double *ratios, size_t levels)
{
    for (size_t level = levels; level-- > 0;) {
        for (size_t i = 0; i < people->count; i++) {
            people->weights[level * people->count + i] = people->weights[i] * weights[level];
            people->ratios[level * people->count + i] = people->ratios[i] * ratios[level];
        }
    }
    people->count *= levels;
}

static void cross_normal(mixture *people, double sd)
{
    double weights[NORMAL_NODES];
    double ratios[NORMAL_NODES];
    for (int i = 0; i < NORMAL_NODES; i++) {
        double z = i * 0.5 - 10;
        weights[i] = exp(-z * z / 2);
        ratios[i] = exp(sd * z);
    }
    cross(people, weights, ratios, NORMAL_NODES);
}

/* The part of the relative risk that people keep for life, so that the disease selects on it. */
static void mix_lifelong(mixture *people, const absolute_model *model, const reference_rows *rows,
                         tier level, int sex)
{
    double sd = level == TIER_FULL ? model->betas[sex] * model->reference_sd : 0;
    people->count = rows->count ? rows->count : 1;
    for (size_t i = 0; i < people->count; i++) {
        double predictor = rows->z ? sd * rows->z[i] : 0;
        for (size_t c = 0; c < model->covariate_count; c++)
            if (rows->values[c] && counts_in(&model->covariates[c], level))
                predictor += log_ratio_for(&model->covariates[c], sex) * rows->values[c][i];
        people->weights[i] = rows->weights ? rows->weights[i] : 1;
        people->ratios[i] = exp(predictor);
    }
    for (size_t c = 0; c < model->covariate_count; c++) {
        const covariate *factor = &model->covariates[c];
        if (is_lifelong(factor) && counts_in(factor, level))
            cross(people, (double[]){1 - factor->prevalence[0], factor->prevalence[0]},
                  (double[]){1, exp(log_ratio_for(factor, sex))}, 2);
    }
    if (!rows->z && sd != 0)
        cross_normal(people, sd);
}

/* The mean relative risk from covariates that people gain and lose, such as a recent endoscopy. */
static double passing_ratio(const absolute_model *model, tier level, int sex, size_t year)
{
    double mean = 1;
    for (size_t c = 0; c < model->covariate_count; c++) {
        const covariate *factor = &model->covariates[c];
        if (factor->varies && counts_in(factor, level))
            mean *= 1 + factor->prevalence[year] * expm1(log_ratio_for(factor, sex));
    }
    return mean;
}

/* Each year's baseline is the incidence over the mean relative risk of those still free of the
 * disease, who follow from the years before it. */
static bool solve_baseline(rate_stratum *rates, const absolute_model *model, const mixture *people,
                           tier level, int sex)
{
    double cumulative = 0;
    for (size_t year = 0; year < model->age_count; year++) {
        double surviving = 0;
        double at_risk = 0;
        for (size_t i = 0; i < people->count; i++) {
            double weight = people->weights[i] * exp(-people->ratios[i] * cumulative);
            surviving += weight;
            at_risk += weight * people->ratios[i];
        }
        double hazard = model->hazard_multiplier * rates->incidence[year] * surviving / at_risk;
        rates->baselines[level][year] = hazard / passing_ratio(model, level, sex, year);
        cumulative += hazard;
        if (!isfinite(at_risk) || !isfinite(rates->baselines[level][year]))
            return false;
    }
    return true;
}

static void pool_sexes(absolute_model *model, race group)
{
    const rate_stratum *women = &model->strata[FEMALE][group];
    const rate_stratum *men = &model->strata[MALE][group];
    rate_stratum *both = &model->strata[BOTH_SEXES][group];
    both->present = women->present && men->present;
    for (size_t year = 0; year < model->age_count; year++) {
        both->incidence[year] = (women->incidence[year] + men->incidence[year]) / 2;
        both->mortality[year] = (women->mortality[year] + men->mortality[year]) / 2;
    }
}

static bool solve_tier(absolute_model *model, const reference_rows *rows, mixture *people,
                       tier level, int sex)
{
    mix_lifelong(people, model, rows, level, sex);
    for (race group = 0; group < RACES; group++) {
        rate_stratum *rates = &model->strata[sex][group];
        if (rates->present && !solve_baseline(rates, model, people, level, sex))
            return false;
    }
    return true;
}

int absolute_calibrate(absolute_model *model, const reference_rows *rows, cairs_error *error)
{
    size_t points = (rows->count ? rows->count : 1) * (rows->z ? 1 : NORMAL_NODES);
    for (size_t c = 0; c < model->covariate_count; c++)
        points <<= is_lifelong(&model->covariates[c]);
    if (points > MOST_POINTS)
        return FAIL(error, CAIRS_ERROR_LIMIT,
                    "the reference population has %zu kinds of people, and the limit is %d; use "
                    "fewer rows, or give it a prs_z column",
                    points, MOST_POINTS);
    double *room = array_new(2 * points, sizeof *room);
    if (!room)
        return FAIL_MEMORY(error);
    mixture people = {0, room, room + points};
    for (race group = 0; group < RACES; group++)
        pool_sexes(model, group);
    bool solved = solve_tier(model, rows, &people, TIER_MODEL_1, BOTH_SEXES);
    for (int sex = FEMALE; sex <= MALE && solved; sex++)
        solved = solve_tier(model, rows, &people, TIER_FULL, sex) &&
                 solve_tier(model, rows, &people, TIER_MODEL_2, sex);
    free(room);
    return solved ? CAIRS_OK
                  : FAIL(error, CAIRS_ERROR_DATA,
                         "no baseline hazard reproduces the incidence with these relative risks");
}

hazards absolute_hazards(const absolute_model *model, tier level, int sex, race group,
                         const double *values, double term, double term_sd)
{
    if (level == TIER_MODEL_1)
        sex = BOTH_SEXES;
    double predictor = 0;
    for (size_t c = 0; c < model->covariate_count; c++)
        if (counts_in(&model->covariates[c], level))
            predictor += log_ratio_for(&model->covariates[c], sex) * values[c];
    if (level == TIER_FULL) {
        double beta = model->betas[sex];
        double spare = model->reference_sd * model->reference_sd - term_sd * term_sd;
        predictor += beta * term + beta * beta * spare / 2;
    }
    const rate_stratum *rates = &model->strata[sex][group];
    return (hazards){rates->baselines[level], rates->mortality, exp(predictor)};
}

double absolute_risk(const absolute_model *model, const hazards *person, double age, double years)
{
    double from = age - (double)model->first_age;
    double end = from + years;
    double surviving = 1;
    double risk = 0;
    for (size_t year = (size_t)from; from < end && year < model->age_count; year++) {
        double until = (double)(year + 1) < end ? (double)(year + 1) : end;
        double disease = person->relative_risk * person->baseline[year];
        double either = disease + person->mortality[year];
        if (either > 0) {
            double lost = -expm1(-either * (until - from));
            risk += surviving * lost * disease / either;
            surviving *= 1 - lost;
        }
        from = until;
    }
    return risk;
}

/* Risk less the threshold. */
static double excess_at(const absolute_model *model, const hazards *person, double age)
{
    return absolute_risk(model, person, age, model->threshold_years) - model->threshold;
}

/* The cumulative hazard bounds the risk, and takes no exponentials. */
static bool could_reach(const absolute_model *model, const hazards *person, size_t age)
{
    size_t first = age - model->first_age;
    double sum = 0;
    for (size_t i = 0; (double)i < model->threshold_years && first + i < model->age_count; i++)
        sum += person->baseline[first + i];
    return sum * person->relative_risk >= model->threshold;
}

/* Within a year the risk is all but straight, so false position takes a few steps. */
static double find_crossing(const absolute_model *model, const hazards *person, double high,
                            double above)
{
    double low = high - 1;
    double below = excess_at(model, person, low);
    double age = high;
    for (int step = 0; step < 100; step++) {
        age = low + (high - low) * below / (below - above);
        double excess = excess_at(model, person, age);
        if (fabs(excess) <= 1e-10 * model->threshold)
            break;
        *(excess < 0 ? &low : &high) = age;
        *(excess < 0 ? &below : &above) = excess;
    }
    return age;
}

double absolute_threshold_age(const absolute_model *model, const hazards *person)
{
    double covered = (double)(model->first_age + model->age_count) - model->threshold_years;
    double last = fmin(model->oldest, covered);
    for (size_t age = (size_t)model->youngest; (double)age <= last; age++) {
        double excess =
            could_reach(model, person, age) ? excess_at(model, person, (double)age) : -1;
        if (excess >= 0)
            return (double)age == model->youngest
                       ? (double)age
                       : find_crossing(model, person, (double)age, excess);
    }
    return NAN;
}
