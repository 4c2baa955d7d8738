/* Each person's risks as arrays: what cairs_risk tabulates, and what fitting and validation use. */
#ifndef CAIRS_PREDICT_ASSESS_H
#define CAIRS_PREDICT_ASSESS_H

#include "base/names.h"
#include "base/options.h"
#include "model/model.h"

/* How a patients table is read and which risk is wanted: `column`, `set`, `unit`, `years`,
 * `baseline`, `baseline-name`, `outcome` and `prevent-variant`. A call that gives genotypes also
 * takes the options of a pass. */
extern const option PATIENT_OPTIONS[];

typedef enum person_status {
    PERSON_OK,            /* has a clinical and an integrated risk */
    PERSON_CLINICAL_ONLY, /* has no genetic input, or none that can be used */
    PERSON_WITHHELD       /* has neither risk */
} person_status;

enum {
    /* Outside the model's population. */
    FLAG_LIPID_TREATED = 1,
    FLAG_HYPERCHOLESTEROLAEMIA = 2,
    FLAG_HIGH_LDL = 4, /* and a guideline indication */
    FLAGS_OUTSIDE_POPULATION = 7,
    FLAG_DIABETES = 8, /* a guideline indication */
    FLAG_EXTREME = 16, /* the PCE is above 30%, where it has few data */
    FLAG_COMBINATIONS = 32
};

enum { NO_CATEGORY = UINT8_MAX };

/* Arrays have an entry for each row of the table; a number that is withheld is NaN. */
typedef struct assessment {
    size_t count;
    double years;        /* the horizon */
    const char *outcome; /* its key */
    double *age;
    double *baseline_risk; /* the clinical equation's own, before any recalibration */
    double *clinical_risk, *integrated_risk;
    double *term, *term_sd, *z, *coverage; /* the genetic term, before beta and any age effect */
    double *threshold_age;                 /* NULL without a threshold, or with `times` */
    uint8_t *status, *flags;
    uint8_t *category, *clinical_category; /* places in `bands`, or NO_CATEGORY */
    categories bands;
    uint8_t *variant; /* of PREVENT */
    int32_t *reason;  /* a number in `reasons`, or -1 */
    names reasons;
    bool is_piece; /* the pass only saved a piece, and there are no people */
} assessment;

/* `genotypes` may be NULL. `times` is NULL, or each row's own horizon in years, which only a model
 * of the absolute form can take; a time of 0 gives a risk of 0. The summary's lines are added to
 * `noted` unless it is NULL. `out` must be released, also on failure. */
int assess_patients(assessment *out, const cairs_model *model, const cairs_table *patients,
                    const cairs_genotypes *genotypes, const double *times, const settings *chosen,
                    cairs_table *noted, cairs_error *error);
void assessment_release(assessment *found);

#endif
