#include "risk/combine.h"

#include "stats/distribution.h"

#include <math.h>

static double scale_hazard(double risk, double log_multiplier)
{
    return -expm1(log1p(-risk) * exp(log_multiplier));
}

double risk_on_scale(risk_scale scale, double risk)
{
    switch (scale) {
    case SCALE_LOG:
        return log(risk);
    case SCALE_LOGIT:
        return logit(risk);
    case SCALE_CLOGLOG:
        return log(-log1p(-risk));
    default:
        return risk;
    }
}

double recalibrate(recalibration line, double risk)
{
    if (recalibration_is_none(line))
        return risk;
    return -expm1(-exp(line.intercept + line.slope * risk_on_scale(SCALE_CLOGLOG, risk)));
}

double cox_risk(const cox_form *form, double clinical_risk, double z)
{
    double x = risk_on_scale(form->scale, clinical_risk) - form->centre;
    double predictor = form->clinical * x + form->score * z + form->interaction * x * z;
    return -expm1(log(form->survival) * exp(predictor));
}

double combination_effect(const combination *form, double age)
{
    if (!form->knots)
        return form->beta;
    size_t next = 0;
    while (next < form->knots && form->knot_ages[next] < age)
        next++;
    const double *values = form->knot_multipliers;
    if (next == 0 || next == form->knots)
        return form->beta * values[next ? next - 1 : 0];
    const double *ages = form->knot_ages;
    double share = (age - ages[next - 1]) / (ages[next] - ages[next - 1]);
    return form->beta * (values[next - 1] + share * (values[next] - values[next - 1]));
}

double combination_risk(const combination *form, bool fitted, double clinical_risk, double age,
                        double term, double term_sd)
{
    double effect = combination_effect(form, age);
    double constant = -0.5 * (effect * term_sd) * (effect * term_sd);
    if (fitted && form->strata) {
        size_t stratum = 0;
        while (stratum + 1 < form->strata && clinical_risk > form->edges[stratum])
            stratum++;
        constant = form->constants[stratum];
    }
    return scale_hazard(clinical_risk, effect * term + constant);
}
