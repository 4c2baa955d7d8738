/* Which codes and names mean what. The built-in ones are in value_sets.tsv. */
#ifndef CAIRS_FHIR_VALUE_SETS_H
#define CAIRS_FHIR_VALUE_SETS_H

#include "io/json_read.h"
#include "io/table.h"

/* Those before CHART_INPUTS each give the column of their name. */
typedef enum set_id {
    /* Observations */
    SET_TOTAL_CHOLESTEROL,
    SET_HDL_CHOLESTEROL,
    SET_LDL_CHOLESTEROL,
    SET_SYSTOLIC_BP,
    SET_BMI,
    SET_EGFR,
    SET_CREATININE,
    SET_UACR,
    SET_HBA1C,
    SET_SMOKER,
    MEASUREMENTS,
    /* Medicines */
    SET_BP_TREATED = MEASUREMENTS,
    SET_STATIN,
    SET_LIPID_TREATED,
    /* Conditions */
    SET_DIABETES,
    SET_PRIOR_ASCVD,
    SET_PRIOR_HEART_FAILURE,
    SET_HYPERCHOLESTEROLAEMIA,
    SET_PRIOR_CRC,
    SET_FAMILY_HISTORY,
    /* Procedures */
    SET_ENDOSCOPY,
    CHART_INPUTS,
    SET_REVASCULARISATION = CHART_INPUTS,
    SET_PANEL,
    SET_CURRENT_SMOKER,
    SET_NON_SMOKER,
    SET_FIRST_DEGREE,
    SET_LARGE_BOWEL,
    SET_CANCER,
    SET_ARTERY,
    SET_ARTERY_REPAIR,
    SET_HYPERTENSION,
    SET_UNRELATED_CONDITION,
    SET_UNRELATED_MEDICINE,
    SETS
} set_id;

extern const char *const SET_NAMES[SETS];

typedef uint32_t set_mask;
#define SET_BIT(id) ((set_mask)1 << (id))
_Static_assert(SETS <= 8 * sizeof(set_mask), "each set needs a bit");

typedef struct membership {
    set_mask sure, maybe;
} membership;

/* Starts zeroed. */
typedef struct value_sets {
    names keys; /* a system, a line feed and a code; with no code, the system as a whole */
    membership *members;
    size_t capacity;
    buffer key; /* scratch; its `failed` says that a look-up ran out of memory */
} value_sets;

/* The built-in sets, changed by the options `value-sets` and `extra-codes`. */
int value_sets_load(value_sets *sets, const settings *chosen, cairs_error *error);
void value_sets_release(value_sets *sets);

/* What is known of one thing, from any number of its concepts and names. Starts zeroed. */
typedef struct meaning {
    membership by_code, by_name;
    set_mask in_system;   /* sets that list a system in which it is coded */
    set_mask in_families; /* the same, by families of codes, so that none is left out */
    const char *name;     /* the first of its names, or NULL */
    const char *code;     /* the first of its codes, or NULL */
} meaning;

/* `concept` is a CodeableConcept; it and `name` may be NULL. */
void meaning_add_codes(meaning *known, value_sets *sets, const json_t *concept);
void meaning_add_name(meaning *known, value_sets *sets, const char *name);
void meaning_add(meaning *known, value_sets *sets, const json_t *concept);

/* The sets that a concept's codes are surely in. */
set_mask sets_of_codes(value_sets *sets, const json_t *concept);

/* The sets that it is in. A name counts only where no code does. */
membership meaning_sets(const meaning *known);

/* The sets that cannot rule it out: it has no code in their systems, or they go by names and it has
 * neither a name nor a code that any set lists. */
set_mask meaning_unchecked(const meaning *known, value_sets *sets);

#endif
