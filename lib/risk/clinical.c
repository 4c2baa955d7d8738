#include "risk/clinical.h"

#include "base/span.h"

#include <math.h>

size_t category_of(const categories *bands, double risk)
{
    size_t band = 0;
    for (size_t i = 0; i + 1 < bands->count; i++)
        band += bands->strict ? risk > bands->cuts[i] : risk >= bands->cuts[i];
    return band;
}

bool clinical_same(const clinical_choice *left, const clinical_choice *right)
{
    if (left->equation != right->equation || left->outcome != right->outcome ||
        left->years != right->years)
        return false;
    if (left->equation == EQUATION_SUPPLIED)
        return span_equal_caseless(span_of(left->supplied_name), span_of(right->supplied_name));
    return left->equation != EQUATION_PREVENT || left->variant == right->variant;
}

const char *clinical_refusal(const clinical_choice *choice)
{
    if (choice->equation == EQUATION_SUPPLIED)
        return NULL;
    if (choice->equation == EQUATION_PREVENT)
        return choice->years == 10 || choice->years == 30
                   ? NULL
                   : "PREVENT gives 10- and 30-year risks only";
    if (choice->years != 10)
        return "the Pooled Cohort Equations give a 10-year risk only";
    if (choice->outcome != OUTCOME_ASCVD)
        return "the Pooled Cohort Equations give the outcome ascvd only";
    return NULL;
}

categories clinical_categories(const clinical_choice *choice)
{
    /* The ACC/AHA guidelines on cholesterol (2018), dyslipidaemia (2026) and blood pressure (2025).
     */
    static const categories PCE = {
        4, {"low", "borderline", "intermediate", "high"}, {0.05, 0.075, 0.2}};
    static const categories PREVENT_ASCVD = {
        4, {"low", "borderline", "intermediate", "high"}, {0.03, 0.05, 0.1}};
    static const categories PREVENT_TOTAL = {2, {"lower", "increased"}, {0.075}};

    if (choice->equation == EQUATION_SUPPLIED || choice->years != 10)
        return (categories){0};
    if (choice->equation != EQUATION_PREVENT)
        return PCE;
    if (choice->outcome == OUTCOME_ASCVD)
        return PREVENT_ASCVD;
    return choice->outcome == OUTCOME_TOTAL_CVD ? PREVENT_TOTAL : (categories){0};
}

const char *outcome_key(cardiovascular_outcome outcome)
{
    static const char *const KEYS[OUTCOMES] = {"total_cvd", "ascvd", "heart_failure", "chd",
                                               "stroke"};
    return KEYS[outcome];
}

const char *outcome_in_words(cardiovascular_outcome outcome)
{
    static const char *const WORDS[OUTCOMES] = {
        "first heart attack, coronary death, stroke or heart failure",
        "first heart attack, coronary death or stroke", "first heart failure",
        "first heart attack or coronary death", "first stroke"};
    return WORDS[outcome];
}

const char *equation_key(equation which)
{
    static const char *const KEYS[EQUATIONS] = {"pce", "pce-rounded", "pce-revised", "prevent",
                                                "supplied"};
    return KEYS[which];
}

double egfr_from_creatinine(double creatinine, double age, bool male)
{
    double ratio = creatinine / (male ? 0.9 : 0.7);
    double low_power = male ? -0.302 : -0.241;
    return 142 * pow(ratio, ratio < 1 ? low_power : -1.2) * pow(0.9938, age) * (male ? 1 : 1.012);
}
