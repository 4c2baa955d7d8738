/* The inside of the model handle. docs/models.md describes the manifest. */
#ifndef CAIRS_MODEL_MODEL_H
#define CAIRS_MODEL_MODEL_H

#include "ancestry/genetics.h"
#include "io/archive.h"
#include "risk/absolute.h"
#include "risk/clinical.h"
#include "risk/combine.h"

#include <jansson.h>

enum { MODEL_FORMAT = 1, CHECKSUM_SIZE = 17 };

/* What every output says unless the manifest says otherwise. */
#define RESEARCH_USE "research use, not clinically validated"

typedef enum model_form { FORM_CAIRS, FORM_COX, FORM_ABSOLUTE } model_form;

/* Read-only once open. Its text points into `manifest`. */
struct cairs_model {
    json_t *manifest;
    const char *name, *version, *title, *population, *validation;
    const char *outcome;      /* a key, such as "ascvd" or "colorectal_cancer" */
    const char *outcome_text; /* the same in words */
    const char *prior;        /* the patients' column that says who has had the disease */
    uint64_t checksum;
    char checksum_text[CHECKSUM_SIZE];

    model_form form;
    double years;             /* the horizon unless the caller gives another */
    clinical_choice baseline; /* for the cairs and cox forms: what was fitted, and the default */
    combination combined;     /* for the cairs and cox forms */
    absolute_model *absolute; /* for the absolute form */

    genetics *genetics;                            /* NULL in a model of clinical risk alone */
    genetic_result group_results[ANCESTRY_GROUPS]; /* of a z of 0 in someone wholly of the group */
    archive *contents;                             /* what a packed file holds */
};

static inline bool model_has_threshold(const cairs_model *model)
{
    return model->absolute && model->absolute->threshold > 0;
}

/* A table under the file name that the manifest gives it, such as "rates.tsv". */
typedef struct named_table {
    const char *name;
    const cairs_table *table;
} named_table;

/* What a model is made from in memory. Only the manifest is required. */
typedef struct model_parts {
    const json_t *manifest;
    const genetics *half; /* the manifest's "genetics" object is written from it */
    const named_table *tables;
    size_t table_count;
    const cairs_model *base; /* supplies a genetic half or a table that is not given */
} model_parts;

/* Goes through the same loader as a folder. Everything is copied. */
int model_make(cairs_model **out, const model_parts *parts, const job *work, cairs_error *error);

/* A copy to change and give to model_make with this model as the base; NULL without memory. */
json_t *model_copy_manifest(const cairs_model *model);

/* Appends to the manifest's "sources". `status` is published, derived, substitute, fitted or
 * unverified. */
int manifest_add_source(json_t *manifest, const char *figures, const char *status,
                        const char *origin, const char *terms, cairs_error *error);

/* A copy of `model` in which the members of `changes` replace those of the manifest's "risk"
 * object, and a null removes one. `record`, an object that says what it was calibrated on (people,
 * events, method), is appended to "calibrations" with the checksum of `model`. `name` may be NULL.
 * The copy's validation status is RESEARCH_USE. */
int model_revise(cairs_model **out, const cairs_model *model, const char *name,
                 const json_t *changes, const json_t *record, const job *work, cairs_error *error);

#endif
