/* What joins R to the public header. R may leave a function by a long jump at any allocation, so
 * each handle belongs to an external pointer from before it exists, and errors are raised only
 * after the library has returned. */
#ifndef CAIRS_R_GLUE_H
#define CAIRS_R_GLUE_H

#define R_NO_REMAP
#include "cairs.h"

#include <R_ext/Rdynload.h>
#include <Rinternals.h>

typedef enum handle_kind { TABLE, OPTIONS, GENOTYPES, MODEL, TEXT } handle_kind;

/* An external pointer with a finaliser and no object yet. */
SEXP handle_new(handle_kind kind);

/* The object, or NULL for R's NULL. */
void *handle_get(SEXP handle, handle_kind kind);

/* Keeps `borrowed` from the collector for as long as `handle` lives. */
void handle_keep(SEXP handle, SEXP borrowed);

/* Raises the error as an R condition unless `status` is CAIRS_OK. */
void check(int status, const cairs_error *error);

/* Stores what a call made in its handle, then checks the call's status. */
void handle_fill(SEXP handle, void *object, int status, const cairs_error *error);

const char *utf8_of(SEXP text);

/* A single string in UTF-8, or NULL for NA. A path is in the locale's encoding, with ~ expanded. */
const char *text_of(SEXP string);
const char *path_of(SEXP string);
SEXP string_of(const char *text);

void register_text_columns(DllInfo *library);

/* Runs R code from inside a library call. An error or an interrupt is held until it returns. */
typedef struct guard {
    SEXP token;
    SEXP function;
    int jumped;
} guard;

/* Leaves one object protected, which guard_finish releases. */
const cairs_options *guard_start(guard *state, SEXP options, SEXP progress);

/* Nonzero if `body` did not return. */
int guard_run(guard *state, SEXP (*body)(void *), void *data);

/* Resumes the jump that was held, if there was one, and otherwise checks the status. */
void guard_finish(guard *state, int status, const cairs_error *error);

/* Every routine, with its number of arguments. */
/* clang-format off */
#define ROUTINES(X) \
    X(version, 0) X(release, 1) X(options_new, 0) X(options_set, 4) X(options_describe, 1) \
    X(genotypes_new, 0) X(genotypes_add, 2) X(genotypes_add_dosages, 4) \
    X(table_new, 1) X(table_add_numbers, 3) X(table_add_levels, 4) X(table_set, 4) \
    X(table_to_list, 1) X(table_row, 1) X(table_read, 3) X(table_write, 4) X(table_stream, 3) \
    X(model_open, 2) X(model_describe, 1) X(model_check, 1) X(model_sites, 3) X(model_pack, 2) \
    X(model_unpack, 2) X(model_build, 3) X(score, 3) X(ancestry, 4) X(risk, 5) X(fhir_read, 3) \
    X(report, 5) X(self_test, 0) X(validate, 4) X(calibrate, 5) X(fit, 5)
/* clang-format on */

#define ARGUMENTS_0 void
#define ARGUMENTS_1 SEXP
#define ARGUMENTS_2 SEXP, SEXP
#define ARGUMENTS_3 SEXP, SEXP, SEXP
#define ARGUMENTS_4 SEXP, SEXP, SEXP, SEXP
#define ARGUMENTS_5 SEXP, SEXP, SEXP, SEXP, SEXP
#define DECLARE(name, count) SEXP r_##name(ARGUMENTS_##count);
ROUTINES(DECLARE)

#endif
