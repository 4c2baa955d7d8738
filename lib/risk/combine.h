/* The ways in which a polygenic score changes a clinical risk. */
#ifndef CAIRS_RISK_COMBINE_H
#define CAIRS_RISK_COMBINE_H

#include "risk/clinical.h"

enum { MOST_STRATA = 100, MOST_KNOTS = 16 };

/* How a clinical risk enters a Cox model. */
typedef enum risk_scale { SCALE_RISK, SCALE_LOG, SCALE_LOGIT, SCALE_CLOGLOG } risk_scale;
#define SCALE_CHOICES "risk|log|logit|cloglog"
double risk_on_scale(risk_scale scale, double risk);

/* cloglog(new risk) = intercept + slope x cloglog(risk). */
typedef struct recalibration {
    double intercept, slope;
} recalibration;
double recalibrate(recalibration line, double risk);

static inline bool recalibration_is_none(recalibration line)
{
    return line.intercept == 0 && line.slope == 1;
}

/* With x the clinical risk on `scale` less `centre`, and z the standardised score:
 * risk = 1 - survival ^ exp(clinical x + score z + interaction x z). Patel 2023. */
typedef struct cox_form {
    risk_scale scale;
    double centre, clinical, score, interaction, survival;
} cox_form;
double cox_risk(const cox_form *form, double clinical_risk, double z);

typedef struct combination {
    /* The caIRS form: beta multiplies the genetic term, and so does the line through the knots. */
    double beta;
    size_t knots;
    double knot_ages[MOST_KNOTS], knot_multipliers[MOST_KNOTS];

    /* These were fitted on the model's own baseline, and hold for no other. */
    size_t strata;                 /* 0 if the constant comes from the normal distribution */
    double edges[MOST_STRATA - 1]; /* stratum k has the risks above edges[k - 1], up to edges[k] */
    double constants[MOST_STRATA];
    cox_form cox;
    recalibration clinical_line, integrated_line;
    categories bands; /* in place of the baseline's, if there are any */

    unsigned score_outcomes; /* a bit for each outcome that the score may be applied to */
} combination;

/* Beta times the multiplier at this age. */
double combination_effect(const combination *form, double age);

/* 1 - (1 - clinical_risk) ^ exp(effect x term + C), Ratman 2025. C is that of the stratum if the
 * form has strata and they are `fitted` on this baseline; else it is -(effect x term_sd)^2 / 2. */
double combination_risk(const combination *form, bool fitted, double clinical_risk, double age,
                        double term, double term_sd);

#endif
