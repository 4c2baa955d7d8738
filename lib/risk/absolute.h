/* Absolute risk of any disease from population rates and relative risks, with competing mortality
 * (Gail 1989; Su 2023). Hazards are constant within each year of age, and are integrated exactly.
 */
#ifndef CAIRS_RISK_ABSOLUTE_H
#define CAIRS_RISK_ABSOLUTE_H

#include "base/error.h"
#include "risk/clinical.h"

enum { MOST_AGES = 120, MOST_COVARIATES = 12 };
enum { FEMALE, MALE, BOTH_SEXES };

typedef enum race { RACE_WHITE, RACE_BLACK, RACE_HISPANIC, RACE_ASIAN, RACE_OTHER, RACES } race;
#define RACE_CHOICES "white|black|hispanic|asian|other"

/* The full model; the same without the score (Su's Model 2); and without sex or the covariates that
 * are not marked for it (Model 1). Each has a baseline of its own. */
typedef enum tier { TIER_FULL, TIER_MODEL_2, TIER_MODEL_1, TIERS } tier;

typedef struct covariate {
    const char *name;
    double log_ratios[2]; /* per unit, by sex */
    bool is_flag;
    double low, high; /* of one that is not a flag */
    bool in_model_1;
    bool varies;                  /* its prevalence changes with age */
    double prevalence[MOST_AGES]; /* at each age of the rates; NaN if the reference rows hold it */
} covariate;

/* Rates per person-year, from the model's first age. */
typedef struct rate_stratum {
    double incidence[MOST_AGES], mortality[MOST_AGES];
    double baselines[TIERS][MOST_AGES];
    bool present;
} rate_stratum;

typedef struct absolute_model {
    size_t first_age, age_count;
    double youngest, oldest; /* who may be given a risk, in whole years */
    bool by_race;            /* if not, everyone's rates are those of RACE_OTHER */
    rate_stratum strata[BOTH_SEXES + 1][RACES];

    size_t covariate_count;
    covariate covariates[MOST_COVARIATES];
    double betas[2];          /* multiply the genetic term, by sex */
    double reference_sd;      /* of the genetic term in the population that is calibrated on */
    double hazard_multiplier; /* scales the incidence */

    double threshold, threshold_years; /* NaN if there is none */
} absolute_model;

/* People as they are at the first age. A covariate that has a prevalence has no values here. */
typedef struct reference_rows {
    size_t count;
    const double *weights; /* or NULL for equal ones */
    const double *z;       /* or NULL for a standard normal score */
    const double *values[MOST_COVARIATES];
} reference_rows;

/* Pools the sexes and solves for the baselines under which the population reproduces the incidence.
 * `rows` may have a count of 0. */
int absolute_calibrate(absolute_model *model, const reference_rows *rows, cairs_error *error);

/* One person's hazards. */
typedef struct hazards {
    const double *baseline, *mortality;
    double relative_risk;
} hazards;

/* `values` has one for each covariate. `sex` is ignored by Model 1, and the genetic term by both
 * reduced models. The term is shifted so that its mean multiplier is that of the reference. */
hazards absolute_hazards(const absolute_model *model, tier level, int sex, race group,
                         const double *values, double term, double term_sd);

/* The risk from `age` to `age + years`, which the rates must cover. */
double absolute_risk(const absolute_model *model, const hazards *person, double age, double years);

/* The first age, from the model's youngest, at which the risk over the threshold's horizon reaches
 * the threshold; NaN if it never does. */
double absolute_threshold_age(const absolute_model *model, const hazards *person);

#endif
