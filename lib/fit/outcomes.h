/* What fitting and calibration share: a cohort's outcomes, its splits and the summary. */
#ifndef CAIRS_FIT_OUTCOMES_H
#define CAIRS_FIT_OUTCOMES_H

#include "base/number.h"
#include "predict/plan.h"

/* `event`, `time`, `time-unit`, `family` and `seed`. */
extern const option OUTCOME_OPTIONS[];

/* Arrays have an entry for each row, and NaN where it is unknown. */
typedef struct outcomes {
    size_t count;
    double *event;
    double *years;   /* NULL without follow-up */
    int32_t *family; /* NULL if none is named, and -1 for someone alone */
    uint64_t seed;
    const cairs_table *cohort;
    const input *ids;
} outcomes;

/* The column that an option names, or else the one of the option's own name, or else NULL. */
const char *column_named(const cairs_table *cohort, const settings *chosen, const char *name);

/* Refuses two labels that may be one, typed in two ways. `what` is their kind, in the plural. */
int refuse_twins(const names *labels, const char *what, cairs_error *error);

/* Borrows the cohort and its identifiers, and refuses one that has someone twice. The second call
 * adds the follow-up, if there is any. Release `out` also on failure. */
int outcomes_read(outcomes *out, const cairs_table *cohort, const input *ids,
                  const settings *chosen, cairs_error *error);
int outcomes_read_years(outcomes *out, const cairs_table *cohort, const settings *chosen,
                        cairs_error *error);
void outcomes_release(outcomes *known);

/* ---- Splits ---- */

enum { NO_PART = UINT8_MAX, MOST_PARTS = 20, SPLIT_STRATA = 16 };

/* Replaces each row's stratum in `parts`, unless that is NO_PART, by a part. Each stratum is shared
 * out in the given proportions, as nearly as keeping families together allows. */
int split_people(uint8_t *parts, const outcomes *known, const double *shares, size_t part_count,
                 cairs_error *error);

/* Copies the sample_id of a row of the cohort to row `place` of a table. */
int outcomes_copy_id(cairs_table *table, size_t place, const outcomes *known, size_t row,
                     cairs_error *error);

/* Attaches `splits`: `sample_id split left_out`, and says whether they follow families. The reason
 * is NULL for someone who was used. */
int splits_attach(cairs_table *summary, const outcomes *known, const uint8_t *parts,
                  const char *const *part_names, const char *const *reasons, cairs_error *error);

/* ---- The summary: `step group item statistic estimate error` ---- */

typedef struct finding {
    const char *step, *group, *item, *statistic; /* the group is "all" if it is NULL */
    double estimate;
    double error; /* its standard error, or 0 if it has none */
} finding;

int summary_add(cairs_table *summary, finding found, cairs_error *error);

/* Adds how well `risks` predict, over the rows where they are not NaN: for a finite `horizon` the
 * calibration and AUC then, and otherwise the AUC for cases and controls. `about` has the labels.
 */
int summary_judge(cairs_table *summary, finding about, const outcomes *known, const double *risks,
                  double horizon, cairs_error *error);

/* ---- Members of a manifest's "risk" ---- */

/* Sets a member, and takes `value`, which is NULL without memory. */
int member_set(json_t *object, const char *key, json_t *value, cairs_error *error);
int member_set_number(json_t *object, const char *key, double value, cairs_error *error);
int member_set_numbers(json_t *object, const char *key, const double *values, size_t count,
                       cairs_error *error);

/* Sets those that name a clinical baseline. */
int risk_set_baseline(json_t *risk, const clinical_choice *baseline, cairs_error *error);

/* Sets "strata" so that the hazard multiplier averages 1 in each tenth of the clinical risks:
 * Ratman 2025, equation 3. Both arrays have a value a row, and the first is NaN for those not to
 * use. */
int risk_set_deciles(json_t *risk, cairs_table *summary, const double *clinical,
                     const double *log_multipliers, size_t count, cairs_error *error);

#endif
