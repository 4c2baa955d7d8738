/* One run of cairs_fit: its people and candidates, and what a recipe makes of them. */
#ifndef CAIRS_FIT_STUDY_H
#define CAIRS_FIT_STUDY_H

#include "ancestry/reference.h"
#include "fit/outcomes.h"
#include "stats/regression.h"

/* What can keep someone out of a stage. Each is a bit of a mask, and the first found is counted. */
typedef enum disqualifier {
    WITHOUT_GENOTYPES,
    WITH_POOR_GENOTYPES,
    WITHOUT_OUTCOME,
    WITHOUT_COVARIATE,
    WITH_HYPERCHOLESTEROLAEMIA,
    WITH_EARLIER_DISEASE,
    OUTSIDE_AGES,
    TREATED_CONTROL,
    TREATED,
    WITHOUT_TIME,
    WITH_EARLY_EVENT,
    WITHOUT_CLINICAL_RISK,
    DISQUALIFIERS
} disqualifier;
#define WHEN(name) (1U << (name))

enum { MOST_STAGES = 4, MOST_SOURCES = 200, EVERY_GROUP = -1 };

static inline const char *group_name(size_t group)
{
    return group == ADMIXED ? "admixed" : GROUP_NAMES[group];
}

typedef struct stage {
    const char *name;
    double share;
    unsigned excludes;
} stage;

typedef struct study study;

typedef struct recipe {
    const char *template, *paper;
    size_t pcs;
    bool needs_time, needs_treatment;
    unsigned excludes; /* from the whole study */
    size_t stage_count;
    stage stages[MOST_STAGES]; /* the last is held out for validation */
    /* Fills in the figures, the mixed scores, each person's genetic result and the risk object. */
    int (*fit)(study *self, cairs_error *error);
} recipe;

extern const recipe CAIRS_RECIPE, GPSMULT_RECIPE, COLORECTAL_RECIPE;

/* Arrays have an entry for each row of the cohort table, and NaN where it is unknown. */
struct study {
    const settings *chosen;
    const recipe *method;
    cairs_table *summary;
    buffer notes;
    void **arrays; /* from study_array */
    size_t array_count, array_capacity;

    cairs_model *template;
    risk_plan plan;       /* gives clinical risks */
    input inputs[INPUTS]; /* the same columns, without the ranges of the clinical equation */
    outcomes known;
    size_t count;
    double *affected; /* before entry or after */
    double *age, *male, *clinical;
    double *factors[MOST_COVARIATES]; /* of a template of the absolute form */
    double **covariates;
    size_t covariate_count;
    int32_t *source; /* the study that each came from, or NULL */
    unsigned *faults;
    uint8_t *stages; /* NO_PART for someone who is left out */

    reference_set *reference;
    panel *fitted_panel;
    const panel *panel;
    scoreset *candidates;
    size_t candidate_count;
    double **scores; /* [candidate][row] */
    placement *places;
    double *pcs[MOST_PCS];
    uint8_t *groups; /* ADMIXED where no fraction reaches 0.8 */

    genetic_figures figures;
    scoreset *mixed;
    double *term, *term_sd, *z;
    json_t *risk;
};

/* Zeroed memory that lasts as long as the study; NULL without memory. */
void *study_array(study *self, size_t count, size_t item_size);

static inline double *study_column(study *self)
{
    return study_array(self, self->count, sizeof(double));
}

static inline size_t validation_stage(const study *self)
{
    return self->method->stage_count - 1;
}

/* Whether someone is in a stage that fits, which NO_PART is not. */
static inline bool is_developed_on(const study *self, size_t row)
{
    return self->stages[row] < validation_stage(self);
}

int study_read_cohort(study *self, const cairs_table *cohort, cairs_error *error);
int study_read_genotypes(study *self, const cairs_genotypes *genotypes,
                         const cairs_genotypes *reference, cairs_error *error);

/* Splits the people, applies each stage's rules and records both. */
int study_split(study *self, cairs_error *error);

/* Refuses a candidate that is constant, or the same as another but for its scale. */
int study_check_candidates(study *self, cairs_error *error);

/* Collapses the candidates into `mixed`, with [score][candidate] weights, and gives each person's
 * values in `values`. The second sets everyone's genetic result from those and the figures. */
int study_mix(study *self, double **values, const double *mixing, const char *const *score_names,
              size_t count, cairs_error *error);
void study_apply_figures(study *self, double *const *values);

/* Saves each mixed score as a PGS Catalog scoring file, if the options ask for that. With no model
 * yet, it only checks that the files can be written. */
int study_export(const study *self, const cairs_model *made, cairs_error *error);

/* ---- Regressions on some of the people ---- */

/* After a failed allocation, additions do nothing and `failed` stays set. */
typedef struct subset {
    const study *whole;
    size_t rows, cases;
    size_t *people;
    double *response;
    double **values;
    size_t columns, capacity;
    bool failed;
} subset;

enum { FITTING_STAGES = MOST_STAGES };

/* The people of a stage, or of all FITTING_STAGES, in one group or EVERY_GROUP. */
subset subset_of(const study *self, size_t stage_number, int group);
void subset_release(subset *part);

/* Keeps only the people whose value in a column of the study is `value`. Call it before adding. */
void subset_keep(subset *part, const double *column, double value);

/* Adds a column of the study, and returns the subset's copy, or NULL. */
double *subset_add(subset *part, const double *column);
void subset_drop_last(subset *part);

/* The first adds a term for each study of origin; the second also age, sex and the covariates.
 * Either comes before any other column. */
void subset_add_sources(subset *part);
void subset_add_adjustments(subset *part);
void subset_add_pcs(subset *part, size_t count);

static inline design subset_design(const subset *part)
{
    return (design){part->rows, part->columns, (const double *const *)part->values};
}

typedef struct effect {
    double estimate, error;
    double log_likelihood;
} effect;

/* The logistic effects of the last `count` columns. `offset` is a column of the subset's own, or
 * NULL. A fit that the data do not allow is an error that begins with `what`. */
int subset_effects(effect *out, size_t count, const subset *part, const double *offset,
                   const char *what, cairs_error *error);

/* Regresses a column of the study on the subset's, which are PCs. */
int subset_centre(score_figures *out, const subset *part, const double *column, cairs_error *error);

#endif
