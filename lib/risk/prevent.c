#include "risk/prevent.h"

#include "stats/distribution.h"

#include <math.h>

prevent_variant prevent_variant_for(const risk_factors *person)
{
    bool uacr = !isnan(person->uacr);
    bool hba1c = !isnan(person->hba1c);
    bool sdi = !isnan(person->sdi);
    if (uacr + hba1c + sdi > 1)
        return PREVENT_FULL;
    if (uacr)
        return PREVENT_UACR;
    if (hba1c)
        return PREVENT_HBA1C;
    return sdi ? PREVENT_SDI : PREVENT_BASE;
}

double prevent_risk(const risk_factors *person, prevent_variant variant,
                    cardiovascular_outcome outcome, bool thirty_years)
{
    double age = (person->age - 55) / 10;
    double non_hdl = (person->total_cholesterol - person->hdl_cholesterol) * CHOLESTEROL_MMOL - 3.5;
    double hdl = (person->hdl_cholesterol * CHOLESTEROL_MMOL - 1.3) / 0.3;
    double pressure_low = (fmin(person->systolic_bp, 110) - 110) / 20;
    double pressure_high = (fmax(person->systolic_bp, 110) - 130) / 20;
    /* Only heart failure has terms for BMI, so elsewhere it may be unknown. */
    double bmi = outcome == OUTCOME_HEART_FAILURE ? person->bmi : 25;
    double bmi_high = (fmax(bmi, 30) - 30) / 5;
    double egfr_low = (60 - fmin(person->egfr, 60)) / 15;
    double hba1c = isnan(person->hba1c) ? 0 : person->hba1c - 5.3;
    double terms[PREVENT_TERMS] = {age,
                                   age * age,
                                   non_hdl,
                                   hdl,
                                   pressure_low,
                                   pressure_high,
                                   person->diabetes,
                                   person->smoker,
                                   (fmin(bmi, 30) - 25) / 5,
                                   bmi_high,
                                   egfr_low,
                                   (90 - fmax(person->egfr, 60)) / 15,
                                   person->bp_treated,
                                   person->statin,
                                   person->bp_treated * pressure_high,
                                   person->statin * non_hdl,
                                   age * non_hdl,
                                   age * hdl,
                                   age * pressure_high,
                                   age * person->diabetes,
                                   age * person->smoker,
                                   age * bmi_high,
                                   age * egfr_low,
                                   person->sdi >= 4 && person->sdi < 7,
                                   person->sdi >= 7,
                                   isnan(person->sdi) != 0,
                                   isnan(person->uacr) ? 0 : log(person->uacr),
                                   isnan(person->uacr) != 0,
                                   hba1c * person->diabetes,
                                   hba1c * !person->diabetes,
                                   isnan(person->hba1c) != 0,
                                   1};
    if (variant == PREVENT_AUTO)
        variant = prevent_variant_for(person);
    const double *row = PREVENT_COEFFICIENTS[variant][thirty_years][outcome][person->male];
    return inverse_logit(weighted_terms(row, terms, PREVENT_TERMS));
}
