/* Models, patients and risks for tests. Every handle lives until the test ends. */
#ifndef CAIRS_TESTS_PATIENTS_H
#define CAIRS_TESTS_PATIENTS_H

#include "support/harness.h"

#define CAD_HEADER                                                                                 \
    "sample_id,age,sex,race,total_cholesterol,hdl_cholesterol,systolic_bp,bp_treated,smoker,"      \
    "diabetes,prior_ascvd"
#define CRC_HEADER "sample_id,age,sex,race,family_history,endoscopy,prior_crc"

/* The guideline's white man of 55, and his risk from the R package PooledCohort to five digits. */
#define GUIDELINE_MAN "55,male,white,213,50,120,no,no,no,no"
#define GUIDELINE_RISK 0.053786

const cairs_table *table_at(const char *path);
const cairs_table *table_holding(const char *text);
const cairs_model *model_named(const char *name_or_path);

/* Writes a manifest in which ' stands for ", beside "groups.tsv", whose effects are all 0.4 but
 * AFR's 0.2. Returns its path. */
const char *manifest_holding(const char *text);

/* A model with that score and these members in its "risk" object. */
const char *manifest_with_risk(const char *members);

const cairs_table *risks_for(const cairs_model *model, const cairs_table *patients,
                             const cairs_options *options);

/* A cell of a table that was read, as a number; NaN if it is missing. */
double cell_number(const cairs_table *table, size_t row, const char *name);

/* All the lines of a result's summary. */
const char *notes_of(const cairs_table *table);

#endif
