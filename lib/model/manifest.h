/* A manifest's JSON: its one canonical text, and members read with their checks. */
#ifndef CAIRS_MODEL_MANIFEST_H
#define CAIRS_MODEL_MANIFEST_H

#include "io/json_read.h"
#include "model/model.h"

#define MANIFEST_FILE "manifest.json"
#define SOURCE_STATUSES "published|derived|substitute|fitted|unverified"

/* Sorted keys and the shortest exact numbers, so that equal manifests have equal checksums. */
void manifest_print(buffer *text, const json_t *manifest);
void manifest_print_line(buffer *text, const json_t *value);

/* Appends to the array `key`, making it if need be. Takes `entry`, which is NULL without memory. */
int manifest_append(json_t *manifest, const char *key, json_t *entry, cairs_error *error);

/* Refuses anything but an object whose keys are among `keys`, which are joined by '|'. A mistyped
 * key would otherwise leave a default in force. */
int members_only(const json_t *object, const char *what, const char *keys, cairs_error *error);
int member_require(const json_t *object, const char *key, cairs_error *error);

/* These leave `value` as it is when the member is absent. */
int member_text(const json_t *object, const char *key, const char **value, cairs_error *error);
int member_number(const json_t *object, const char *key, double low, double high, double *value,
                  cairs_error *error);
int member_choice(const json_t *object, const char *key, const char *choices, int *value,
                  cairs_error *error);

/* A required array of at most `most` numbers within a range. */
typedef struct number_list {
    double *values;
    size_t most;
    double low, high;
    bool rising;
} number_list;
int member_numbers(const json_t *object, const char *key, number_list list, size_t *count,
                   cairs_error *error);

/* ---- The "risk" object ---- */

int combination_read(cairs_model *model, const json_t *risk, cairs_error *error);

/* `reference` may be NULL. */
int absolute_read(cairs_model *model, const json_t *risk, const cairs_table *rates,
                  const cairs_table *reference, cairs_error *error);

/* The log hazard ratio for an SD of the score in that group; for the Cox form, at its centre. */
double model_log_ratio(const cairs_model *model, size_t group);

/* ---- Tables ---- */

/* The body of a public call that makes a table about a model. */
typedef int (*model_tabulator)(cairs_table *table, const cairs_model *model, cairs_error *error);
int model_tabulate(cairs_table **out, const cairs_model *model, model_tabulator fill,
                   cairs_error *error);

/* The members of "risk" that name a table. Each is a section of a packed file. */
enum { TABLE_RATES, TABLE_REFERENCE, RISK_TABLES };

/* `bytes` is NULL if there is no such file. */
span builtin_file(const char *name);

/* The text of a table of the "risk" object and its file's name; NULL if there is none. */
span model_table_text(const cairs_model *model, size_t which);
const char *model_table_name(const cairs_model *model, size_t which);

#endif
