/* The inputs of a risk: finding each in a patients table, and reading its cells. */
#ifndef CAIRS_PREDICT_INPUTS_H
#define CAIRS_PREDICT_INPUTS_H

#include "io/table.h"
#include "model/model.h"

#include <math.h>

typedef enum input_id {
    IN_SAMPLE_ID,
    IN_AGE,
    IN_SEX,
    IN_RACE,
    IN_TOTAL_CHOLESTEROL,
    IN_HDL_CHOLESTEROL,
    IN_SYSTOLIC_BP,
    IN_BP_TREATED,
    IN_SMOKER,
    IN_DIABETES,
    IN_STATIN,
    IN_BMI,
    IN_EGFR,
    IN_CREATININE,
    IN_UACR,
    IN_HBA1C,
    IN_SDI,
    IN_CLINICAL_RISK,
    IN_PRIOR,
    IN_PRIOR_HEART_FAILURE,
    IN_LIPID_TREATED,
    IN_HYPERCHOLESTEROLAEMIA,
    IN_LDL_CHOLESTEROL,
    IN_GENETICS,
    IN_PRS_Z,
    IN_ANCESTRY,
    IN_FRACTIONS,
    IN_COVARIATES = IN_FRACTIONS + ANCESTRY_GROUPS,
    INPUTS = IN_COVARIATES + MOST_COVARIATES
} input_id;

typedef enum input_kind {
    KIND_NUMBER,
    KIND_FLAG,
    KIND_SMOKING,
    KIND_SEX,
    KIND_RACE,
    KIND_TEXT
} input_kind;

/* In the first unit of its list, a value is value / divisor + offset. A list ends with {0}. */
typedef struct unit {
    const char *name;
    const char *keys; /* its spellings as spelling_key gives them, joined by '|' */
    double divisor, offset;
} unit;

typedef enum input_need {
    NEED_NONE,
    NEED_ADVISORY, /* it changes no risk, so a bad value withholds none */
    NEED_OPTIONAL,
    NEED_REQUIRED
} input_need;

typedef struct input {
    const char *name;
    input_kind kind;
    const unit *units;   /* or NULL */
    const char *aliases; /* other headers' keys, joined by '|', or NULL */
    double low, high;
    bool whole_years; /* `high` lasts until the next birthday */
    input_need need;

    /* Where it is, once bound. */
    bool present;
    size_t column;
    const double *numbers; /* of a number column */
    span constant;         /* from the `set` option */
    const unit *stated;    /* by the header or the `unit` option */

    /* For a long text column with few distinct cells: each one's value, or NaN if it has none. */
    const int32_t *codes;
    double *level_values;
} input;

/* Why a value or a person cannot be used. */
typedef enum cause {
    CAUSE_NONE,
    CAUSE_MISSING,
    CAUSE_UNREADABLE,
    CAUSE_AMBIGUOUS,
    CAUSE_UNKNOWN_UNIT,
    CAUSE_NEEDS_UNIT,
    CAUSE_OUT_OF_RANGE,
    CAUSE_EGFR_OUT_OF_RANGE,
    CAUSE_NO_KIDNEY_FUNCTION,
    CAUSE_HAD_DISEASE,
    CAUSE_NO_RATES,
    CAUSE_PAST_RATES,
    CAUSE_BAD_TIME,
    CAUSE_NO_ANSWER,
    CAUSE_BAD_FRACTIONS,
    CAUSE_NO_GENETIC_INPUT,
    CAUSE_NOT_GENOTYPED,
    CAUSE_BAD_STORED_VALUE,
    CAUSE_GENETIC_STATUS,
    CAUSE_OTHER_OUTCOME,
    CAUSE_OTHER_BASELINE
} cause;

/* Lower-case letters and digits alone, with '%' as "percent": "mm[Hg]" and "mmHg" have one key. */
enum { KEY_SIZE = 96 };
span spelling_key(char key[KEY_SIZE], span text);
bool key_among(span key, const char *keys);

/* NULL if the input has no such unit. */
const unit *unit_find(const input *field, span key);

/* Names every input, with nothing needed or bound. */
void inputs_declare(input inputs[INPUTS], const cairs_model *model);

/* Finds the inputs that are needed, as the headers and the `column`, `set` and `unit` options say.
 * `noted` may be NULL. */
int inputs_bind(input inputs[INPUTS], const cairs_table *patients, const settings *chosen,
                cairs_table *noted, cairs_error *error);

/* Refuses a column that is on another scale, such as percentiles or the codes 1 and 2, whose small
 * values would pass for good ones. */
int inputs_check_scales(const input inputs[INPUTS], const cairs_table *patients,
                        cairs_error *error);

/* A cell, trimmed and empty if it is missing. A number is written into `scratch`, of NUMBER_SIZE.
 */
span input_text(const input *field, const cairs_table *patients, size_t row, char *scratch);

/* Reads each distinct cell once, where that saves work. */
int input_prepare(input *field, const cairs_table *patients, cairs_error *error);
void inputs_release(input inputs[INPUTS]);

/* A number in the input's first unit; a flag as 0 or 1; a sex or race as its code. Unless the cause
 * is CAUSE_NONE, `value` is NaN. */
cause input_parse(const input *field, const cairs_table *patients, size_t row, double *value);

/* The same, by way of the distinct cells. */
static inline cause input_read(const input *field, const cairs_table *patients, size_t row,
                               double *value)
{
    if (field->level_values && field->codes[row] >= 0) {
        *value = field->level_values[field->codes[row]];
        if (!isnan(*value))
            return CAUSE_NONE;
    }
    return input_parse(field, patients, row, value);
}

#endif
