/* The Pooled Cohort Equations, and their 2018 revision. Coefficients are in the order of the terms.
 */
#include "risk/clinical.h"
#include "stats/distribution.h"

#include <math.h>

enum { PCE_TERMS = 13, REVISED_TERMS = 19 };

typedef struct pce_group {
    double coefficients[PCE_TERMS];
    double mean, survival;
} pce_group;

/* With the further digits that Cerner's calculator and the R package PooledCohort carry. */
static const pce_group EXTENDED[4] = {
    /* White women */
    {{-29.799, 4.884, 13.54, -3.114, -13.578, 3.149, 2.019, 0, 1.957, 0, 7.574, -1.665, 0.661},
     -29.1817,
     0.96652},
    /* Black women */
    {{17.1141, 0, 0.9396, 0, -18.9196, 4.4748, 29.2907, -6.4321, 27.8197, -6.0873, 0.6908, 0,
      0.8738},
     86.6081,
     0.95334},
    /* White men */
    {{12.344, 0, 11.853, -2.664, -7.99, 1.769, 1.797, 0, 1.764, 0, 7.837, -1.795, 0.658},
     61.1816,
     0.91436},
    /* Black men */
    {{2.469, 0, 0.302, 0, -0.307, 0, 1.916, 0, 1.809, 0, 0.549, 0, 0.645}, 19.5425, 0.89536},
};

/* As printed in the guideline's Table A. */
static const pce_group ROUNDED[4] = {
    /* White women */
    {{-29.799, 4.884, 13.54, -3.114, -13.578, 3.149, 2.019, 0, 1.957, 0, 7.574, -1.665, 0.661},
     -29.18,
     0.9665},
    /* Black women */
    {{17.114, 0, 0.94, 0, -18.92, 4.475, 29.291, -6.432, 27.82, -6.087, 0.691, 0, 0.874},
     86.61,
     0.9533},
    /* White men */
    {{12.344, 0, 11.853, -2.664, -7.99, 1.769, 1.797, 0, 1.764, 0, 7.837, -1.795, 0.658},
     61.18,
     0.9144},
    /* Black men */
    {{2.469, 0, 0.302, 0, -0.307, 0, 1.916, 0, 1.809, 0, 0.549, 0, 0.645}, 19.54, 0.8954},
};

double pce_risk(const risk_factors *person, bool rounded)
{
    const pce_group *group = &(rounded ? ROUNDED : EXTENDED)[2 * person->male + person->black];
    double age = log(person->age);
    double total = log(person->total_cholesterol);
    double hdl = log(person->hdl_cholesterol);
    double pressure = log(person->systolic_bp);
    double treated = pressure * person->bp_treated;
    double untreated = pressure - treated;
    double terms[PCE_TERMS] = {age,
                               age * age,
                               total,
                               age * total,
                               hdl,
                               age * hdl,
                               treated,
                               age * treated,
                               untreated,
                               age * untreated,
                               person->smoker,
                               age * person->smoker,
                               person->diabetes};
    double sum = weighted_terms(group->coefficients, terms, PCE_TERMS);
    return -expm1(log(group->survival) * exp(sum - group->mean));
}

static const double REVISED[2][REVISED_TERMS] = {
    /* Women */
    {-12.823110, 0.106501, 0.432440, 0.000056, 0.017666, 0.731678, 0.943970, 1.009790, 0.151318,
     -0.008580, -0.003647, 0.006208, 0.152968, -0.000153, 0.115232, -0.092231, 0.070498, -0.000173,
     -0.000094},
    /* Men */
    {-11.679980, 0.064200, 0.482835, -0.000061, 0.038950, 2.055533, 0.842209, 0.895589, 0.193307,
     0.000000, -0.014207, 0.011609, -0.119460, 0.000025, -0.077214, -0.226771, -0.117749, 0.004190,
     -0.000199}};

double pce_revised_risk(const risk_factors *person)
{
    double age = person->age;
    double black = person->black;
    double pressure = person->systolic_bp;
    double treated = person->bp_treated;
    double ratio = person->total_cholesterol / person->hdl_cholesterol;
    double terms[REVISED_TERMS] = {1,
                                   age,
                                   black,
                                   pressure * pressure,
                                   pressure,
                                   treated,
                                   person->diabetes,
                                   person->smoker,
                                   ratio,
                                   age * black,
                                   pressure * treated,
                                   pressure * black,
                                   treated * black,
                                   age * pressure,
                                   black * person->diabetes,
                                   black * person->smoker,
                                   black * ratio,
                                   black * pressure * treated,
                                   black * pressure * age};
    return inverse_logit(weighted_terms(REVISED[person->male], terms, REVISED_TERMS));
}
