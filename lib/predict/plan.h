/* What one call computes and from what: settled once, then shared by its workers. */
#ifndef CAIRS_PREDICT_PLAN_H
#define CAIRS_PREDICT_PLAN_H

#include "predict/assess.h"
#include "predict/inputs.h"

typedef struct risk_plan {
    const cairs_model *model;
    const cairs_table *patients;
    const double *times;

    double years;
    clinical_choice baseline;
    tier clinical_tier;
    bool is_fitted;     /* the baseline is the one that the model's constants were fitted on */
    cause not_combined; /* why the score cannot be applied to this baseline, if it cannot */
    categories bands;

    input inputs[INPUTS];
    uint8_t clinical_ids[INPUTS]; /* those to read for the clinical risk, in order */
    size_t clinical_count;

    /* With genotypes: a result for each of their people, and which is each row's, or -1. */
    projected *cohort;
    genetic_result *results;
    int32_t *person_of;
    double least_coverage; /* for stored values, as for genotypes */
} risk_plan;

/* Reads the options, binds the table and makes the pass over the genotypes. With `save-piece`,
 * `patients` may be NULL. `plan` must be released, also on failure. */
int plan_make(risk_plan *plan, const cairs_model *model, const cairs_table *patients,
              const cairs_genotypes *genotypes, const double *times, const settings *chosen,
              cairs_table *noted, cairs_error *error);
void plan_release(risk_plan *plan);

static inline bool plan_saved_piece(const risk_plan *plan)
{
    return plan->cohort && plan->cohort->pass->is_piece;
}

static inline bool plan_has_genetics(const risk_plan *plan)
{
    return plan->person_of || plan->inputs[IN_GENETICS].present || plan->inputs[IN_PRS_Z].present;
}

const char *plan_outcome(const risk_plan *plan);

/* Such as "pce", "model-2" or a supplied risk's name. */
const char *plan_baseline_name(const risk_plan *plan);

/* Makes the pass, and joins its people to the rows. */
int plan_join(risk_plan *plan, const cairs_genotypes *genotypes, const settings *chosen,
              cairs_table *noted, cairs_error *error);

/* The caller sets the count and the arrays of numbers; the others are made here. `threshold_age`
 * and `percentiles` may be NULL, and if `age` is, so are `baseline_risk`, `term` and `term_sd`. */
int plan_assess(const risk_plan *plan, assessment *found, double *percentiles, const job *work,
                cairs_table *noted, cairs_error *error);

/* ---- One person ---- */

/* A person's first few problems, each an input and a cause, packed so that equal lists are equal.
 */
typedef uint64_t problems;
enum { CAUSE_BITS = 6, PROBLEM_BITS = 12 };

static inline void problems_add(problems *list, input_id id, cause why)
{
    for (unsigned shift = 0; shift + PROBLEM_BITS <= 64; shift += PROBLEM_BITS) {
        if (!(*list >> shift)) {
            *list |= (uint64_t)((unsigned)id << CAUSE_BITS | why) << shift;
            return;
        }
    }
}

typedef struct person_risk {
    double age, baseline_risk, clinical_risk, integrated_risk, threshold_age;
    double term, term_sd, z, coverage;
    uint8_t status, flags, category, clinical_category, variant;
    problems problems;
} person_risk;

void person_assess(person_risk *out, const risk_plan *plan, size_t row, bool wants_threshold_age);

/* The row's genetic result: from its genotypes, else its stored value, else its prs_z. False if it
 * has none. `error`, which may be NULL, says what is wrong with a stored value. */
bool person_genetics(genetic_result *out, const risk_plan *plan, size_t row, problems *list,
                     cairs_error *error);

#endif
