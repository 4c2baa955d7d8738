/* What is to be validated: the options, and the columns that they name, by the cohort's rows. */
#ifndef CAIRS_VALIDATE_STUDY_H
#define CAIRS_VALIDATE_STUDY_H

#include "validate/sources.h"

enum {
    MOST_RISKS = 8,
    MOST_THRESHOLDS = 20,
    MOST_VARIABLES = 250, /* of one kind */
    MOST_LEVELS = 200,
    MOST_BINS = 100
};

/* In the order of the `analysis` option's choices. */
typedef enum analysis {
    ANALYSIS_CALIBRATION,
    ANALYSIS_CONCORDANCE,
    ANALYSIS_AUC,
    ANALYSIS_THRESHOLDS,
    ANALYSIS_RECLASSIFICATION,
    ANALYSIS_HAZARD,
    ANALYSIS_ODDS,
    ANALYSIS_INCIDENCE,
    ANALYSIS_SPLIT,
    ANALYSIS_PERCENTILES,
    ANALYSIS_TAILS,
    ANALYSIS_COUNT
} analysis;

typedef struct variable {
    char *name;
    double *values; /* NaN where missing */
} variable;

typedef struct variables {
    variable *items;
    size_t count, capacity;
} variables;

/* Levels are in order: by value if they are numbers, and otherwise by their bytes. */
typedef struct grouping {
    char *name;
    int32_t *codes; /* -1 where missing */
    names levels;
} grouping;

typedef struct study {
    const settings *chosen;
    const job *work;
    bool wanted[ANALYSIS_COUNT];
    double thresholds[MOST_THRESHOLDS]; /* rising */
    size_t threshold_count;
    size_t min_cell;

    size_t rows;
    double *time;   /* NULL for a case-control outcome */
    double *event;  /* NaN for a row that is left out */
    double horizon; /* infinite if there is follow-up and none was given */

    variables markers; /* the risks, then the scores */
    size_t risk_count;
    variables expected; /* each person's risk up to their exit or the horizon */
    variables covariates;
    variables conditions;
    grouping strata;
    bool *unadjusted; /* rows that lack a covariate or a stratum */
    grouping *groupings;
    size_t grouping_count;
} study;

/* Adds its remarks to the notes of `result`. Release the study also on failure. */
int study_read(study *out, const cairs_table *cohort, const cairs_model *model,
               const settings *chosen, cairs_table *result, cairs_error *error);
void study_release(study *plan);

/* Scores are what stratify people; without any, the risks do. This is the first of them. */
static inline size_t first_stratifier(const study *plan)
{
    return plan->markers.count > plan->risk_count ? plan->risk_count : 0;
}

/* ---- For the files that read a study ---- */

/* Takes `values`, also on failure; NULL is a failed allocation. */
int variables_add(variables *list, span name, double *values, cairs_error *error);
void variables_release(variables *list);

/* `request` is COLUMN, or COLUMN:CUT,CUT... for ranges of a number. */
int grouping_read(grouping *out, const sources *all, const char *request, cairs_error *error);
void grouping_release(grouping *groups);

/* Adds a column of numbers, or an indicator for each level of a category after its first. */
int covariate_read(variables *list, const sources *all, span name, bool is_category,
                   cairs_error *error);

/* Refuses a horizon other than the one that the table of a risk column names. */
int horizon_check_column(const study *plan, const sources *all, source_column risk,
                         cairs_table *result, cairs_error *error);

/* Adds a model's expected risks, and its risks at the horizon if the study names none. */
int study_apply_model(study *plan, const sources *all, const cairs_model *model,
                      cairs_table *result, cairs_error *error);

#endif
