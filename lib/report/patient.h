/* One patient's result, gathered and checked, for each format of cairs_report to write out. */
#ifndef CAIRS_REPORT_PATIENT_H
#define CAIRS_REPORT_PATIENT_H

#include "predict/plan.h"

enum { DAY_SIZE = sizeof "YYYY-MM-DD" };

/* Any of its text but `name` may be NULL. */
typedef struct reported_input {
    const char *name;
    const char *word; /* a yes, a sex or a race */
    double number;    /* in `unit`, or NaN */
    const char *unit;
    double given_number; /* where it was converted, what it was; else NaN */
    const char *given_unit;

    /* As the attachment `inputs` has them, or the status "given". */
    const char *status, *date, *source, *entry, *note;
    double age_days;
} reported_input;

/* A figure that is withheld is NaN, and text that is not known is NULL. */
typedef struct patient_report {
    const cairs_model *model;
    const char *sample_id;
    const char *subject; /* a FHIR reference to the patient */
    const char *date;    /* as FHIR writes it */
    char day[DAY_SIZE];

    const char *status, *reason, *flags;
    const char *outcome, *outcome_text, *baseline;
    double years, age;
    double clinical_risk, integrated_risk;
    const char *clinical_category, *category;
    categories bands; /* none unless they are what gave the categories, at this horizon */
    double z, percentile, coverage, threshold_age;

    reported_input inputs[INPUTS];
    size_t input_count;
    const cairs_table *account; /* the attachment `inputs`, or NULL */
} patient_report;

void report_page(buffer *page, const patient_report *report);
void report_risk_assessment(buffer *text, const patient_report *report);
void report_json(buffer *text, const patient_report *report);

/* The first row of the account from `row` on that is a medicine in no value set, or NOT_FOUND. */
size_t report_next_medicine(const patient_report *report, size_t row);

/* Such as "Pooled Cohort Equations". */
const char *report_baseline_title(const patient_report *report);

/* What leads in to the reason. */
static inline const char *report_reason_title(const patient_report *report)
{
    if (isnan(report->clinical_risk))
        return "No risk is given";
    return isnan(report->integrated_risk) ? "Clinical risk only" : "Caution";
}

/* Whether there is a category both with and without the score. */
static inline bool report_compares(const patient_report *report)
{
    return !isnan(report->integrated_risk) && report->category && report->clinical_category;
}

#endif
