/* The clinical equations for cardiovascular risk, each with its own ranges and categories. */
#ifndef CAIRS_RISK_CLINICAL_H
#define CAIRS_RISK_CLINICAL_H

#include <stdbool.h>
#include <stddef.h>

/* Cholesterol in mmol/L is this many times its value in mg/dL. */
#define CHOLESTEROL_MMOL 0.02586

typedef enum equation {
    EQUATION_PCE, /* with the extended coefficients */
    EQUATION_PCE_ROUNDED,
    EQUATION_PCE_REVISED,
    EQUATION_PREVENT,
    EQUATION_SUPPLIED, /* the caller's own risk */
    EQUATIONS
} equation;
#define EQUATION_CHOICES "pce|pce-rounded|pce-revised|prevent|supplied"

typedef enum cardiovascular_outcome {
    OUTCOME_TOTAL_CVD,
    OUTCOME_ASCVD,
    OUTCOME_HEART_FAILURE,
    OUTCOME_CHD,
    OUTCOME_STROKE,
    OUTCOMES
} cardiovascular_outcome;
#define OUTCOME_CHOICES "total_cvd|ascvd|heart_failure|chd|stroke"

typedef enum prevent_variant {
    PREVENT_BASE,
    PREVENT_UACR,
    PREVENT_HBA1C,
    PREVENT_SDI,
    PREVENT_FULL,
    PREVENT_AUTO /* by the optional inputs that each person has */
} prevent_variant;
#define PREVENT_CHOICES "base|uacr|hba1c|sdi|full|auto"

enum { MOST_CATEGORIES = 8 };

/* Category k starts at cuts[k - 1], or just above it if `strict`. With no names there are none. */
typedef struct categories {
    size_t count;
    const char *names[MOST_CATEGORIES];
    double cuts[MOST_CATEGORIES - 1];
    bool strict;
} categories;

size_t category_of(const categories *bands, double risk);

/* Everything that decides what a clinical risk means. */
typedef struct clinical_choice {
    equation equation;
    cardiovascular_outcome outcome;
    prevent_variant variant;
    double years;
    const char *supplied_name; /* such as "QRISK3", or NULL */
} clinical_choice;

/* Whether figures that were fitted on one hold for the other. */
bool clinical_same(const clinical_choice *left, const clinical_choice *right);

/* Why the equation cannot give this outcome and horizon, or NULL. */
const char *clinical_refusal(const clinical_choice *choice);

/* The guideline's categories, where one defines them for this choice. */
categories clinical_categories(const clinical_choice *choice);

/* As in the lists of choices. */
const char *equation_key(equation which);
const char *outcome_key(cardiovascular_outcome outcome);
const char *outcome_in_words(cardiovascular_outcome outcome);

/* Units: years, mg/dL, mmHg, kg/m2, mL/min/1.73 m2, mg/g, per cent and the deprivation decile. The
 * last three are NaN when they are not known. */
typedef struct risk_factors {
    bool male, black, bp_treated, smoker, diabetes, statin;
    double age, total_cholesterol, hdl_cholesterol, systolic_bp;
    double bmi, egfr;
    double uacr, hba1c, sdi;
} risk_factors;

static inline double weighted_terms(const double *coefficients, const double *terms, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += coefficients[i] * terms[i];
    return sum;
}

/* These are the arithmetic alone: the caller checks the ranges. */

/* Goff 2013, doi:10.1161/01.cir.0000437741.48606.98. */
double pce_risk(const risk_factors *person, bool rounded);

/* Yadlowsky 2018, doi:10.7326/M17-3011. */
double pce_revised_risk(const risk_factors *person);

/* Khan 2024, doi:10.1161/CIRCULATIONAHA.123.067626. */
prevent_variant prevent_variant_for(const risk_factors *person);
double prevent_risk(const risk_factors *person, prevent_variant variant,
                    cardiovascular_outcome outcome, bool thirty_years);

/* CKD-EPI 2021, from creatinine in mg/dL. */
double egfr_from_creatinine(double creatinine, double age, bool male);

#endif
