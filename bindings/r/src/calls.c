/* One routine for each of the library's calls. */
#include "glue.h"

#include <string.h>

#define AS_TABLE(handle) ((const cairs_table *)handle_get(handle, TABLE))
#define AS_MODEL(handle) ((const cairs_model *)handle_get(handle, MODEL))
#define AS_GENOTYPES(handle) ((const cairs_genotypes *)handle_get(handle, GENOTYPES))

/* One call in progress, with the handles that are waiting for what it makes. */
typedef struct call {
    SEXP handles;
    cairs_table *table;
    cairs_model *model;
    const cairs_options *options;
    guard state;
    cairs_error error;
} call;

static void call_start(call *now, SEXP options, SEXP progress)
{
    *now = (call){.handles = PROTECT(Rf_allocVector(VECSXP, 2))};
    SET_VECTOR_ELT(now->handles, 0, handle_new(MODEL));
    SET_VECTOR_ELT(now->handles, 1, handle_new(TABLE));
    now->options = guard_start(&now->state, options, progress);
}

/* Returns the model's handle and the table's. */
static SEXP call_finish(call *now, int status)
{
    R_SetExternalPtrAddr(VECTOR_ELT(now->handles, 0), now->model);
    R_SetExternalPtrAddr(VECTOR_ELT(now->handles, 1), now->table);
    guard_finish(&now->state, status, &now->error);
    UNPROTECT(1);
    return now->handles;
}

static SEXP table_from(call *now, int status)
{
    return VECTOR_ELT(call_finish(now, status), 1);
}

SEXP r_version(void)
{
    return string_of(cairs_version());
}

SEXP r_options_describe(SEXP name)
{
    call now;
    call_start(&now, R_NilValue, R_NilValue);
    return table_from(&now, cairs_options_describe(&now.table, text_of(name), &now.error));
}

/* ---- Tables in files ---- */

SEXP r_table_read(SEXP path, SEXP options, SEXP progress)
{
    call now;
    call_start(&now, options, progress);
    return table_from(&now, cairs_table_read(&now.table, path_of(path), now.options, &now.error));
}

SEXP r_table_write(SEXP table, SEXP path, SEXP options, SEXP progress)
{
    call now;
    call_start(&now, options, progress);
    call_finish(&now, cairs_table_write(AS_TABLE(table), path_of(path), now.options, &now.error));
    return R_NilValue;
}

typedef struct chunk {
    guard *state;
    SEXP receive;
    const char *bytes;
    size_t size;
} chunk;

static SEXP hand_over(void *data)
{
    const chunk *piece = data;
    SEXP bytes = PROTECT(Rf_allocVector(RAWSXP, (R_xlen_t)piece->size));
    memcpy(RAW(bytes), piece->bytes, piece->size);
    Rf_eval(PROTECT(Rf_lang2(piece->receive, bytes)), R_GlobalEnv);
    UNPROTECT(2);
    return R_NilValue;
}

static int on_write(void *context, const char *bytes, size_t size)
{
    chunk *piece = context;
    piece->bytes = bytes;
    piece->size = size;
    return guard_run(piece->state, hand_over, piece);
}

SEXP r_table_stream(SEXP table, SEXP receive, SEXP options)
{
    call now;
    call_start(&now, options, R_NilValue);
    chunk piece = {&now.state, receive};
    call_finish(&now,
                cairs_table_stream(AS_TABLE(table), on_write, &piece, now.options, &now.error));
    return R_NilValue;
}

/* ---- Models ---- */

SEXP r_model_open(SEXP source, SEXP options)
{
    call now;
    call_start(&now, options, R_NilValue);
    int status = TYPEOF(source) == RAWSXP
                     ? cairs_model_open_buffer(&now.model, RAW(source), XLENGTH(source),
                                               now.options, &now.error)
                     : cairs_model_open(&now.model, path_of(source), now.options, &now.error);
    return VECTOR_ELT(call_finish(&now, status), 0);
}

SEXP r_model_describe(SEXP model)
{
    call now;
    call_start(&now, R_NilValue, R_NilValue);
    return table_from(&now, cairs_model_describe(&now.table, AS_MODEL(model), &now.error));
}

SEXP r_model_check(SEXP model)
{
    call now;
    call_start(&now, R_NilValue, R_NilValue);
    return table_from(&now, cairs_model_check(&now.table, AS_MODEL(model), &now.error));
}

SEXP r_model_sites(SEXP model, SEXP options, SEXP progress)
{
    call now;
    call_start(&now, options, progress);
    return table_from(&now,
                      cairs_model_sites(&now.table, AS_MODEL(model), now.options, &now.error));
}

SEXP r_model_pack(SEXP model, SEXP path)
{
    cairs_error error;
    check(cairs_model_pack(AS_MODEL(model), path_of(path), &error), &error);
    return R_NilValue;
}

SEXP r_model_unpack(SEXP model, SEXP folder)
{
    cairs_error error;
    check(cairs_model_unpack(AS_MODEL(model), path_of(folder), &error), &error);
    return R_NilValue;
}

SEXP r_model_build(SEXP reference, SEXP options, SEXP progress)
{
    call now;
    call_start(&now, options, progress);
    return call_finish(&now, cairs_model_build(&now.model, &now.table, AS_GENOTYPES(reference),
                                               now.options, &now.error));
}

/* ---- Scores, ancestry and risk ---- */

SEXP r_score(SEXP genotypes, SEXP options, SEXP progress)
{
    call now;
    call_start(&now, options, progress);
    return table_from(&now,
                      cairs_score(&now.table, AS_GENOTYPES(genotypes), now.options, &now.error));
}

SEXP r_ancestry(SEXP model, SEXP genotypes, SEXP options, SEXP progress)
{
    call now;
    call_start(&now, options, progress);
    return table_from(&now, cairs_ancestry(&now.table, AS_MODEL(model), AS_GENOTYPES(genotypes),
                                           now.options, &now.error));
}

SEXP r_risk(SEXP model, SEXP patients, SEXP genotypes, SEXP options, SEXP progress)
{
    call now;
    call_start(&now, options, progress);
    return table_from(&now, cairs_risk(&now.table, AS_MODEL(model), AS_TABLE(patients),
                                       AS_GENOTYPES(genotypes), now.options, &now.error));
}

/* ---- For an EHR ---- */

SEXP r_fhir_read(SEXP bundle, SEXP options, SEXP progress)
{
    call now;
    call_start(&now, options, progress);
    return table_from(&now, cairs_fhir_read(&now.table, (const char *)RAW(bundle), XLENGTH(bundle),
                                            now.options, &now.error));
}

SEXP r_report(SEXP model, SEXP patients, SEXP risks, SEXP row, SEXP options)
{
    SEXP handle = PROTECT(handle_new(TEXT));
    char *text = NULL;
    cairs_error error;
    int status = cairs_report(&text, AS_MODEL(model), AS_TABLE(patients), AS_TABLE(risks),
                              (size_t)Rf_asInteger(row) - 1, handle_get(options, OPTIONS), &error);
    handle_fill(handle, text, status, &error);
    SEXP report = string_of(text);
    UNPROTECT(1);
    return report;
}

SEXP r_self_test(void)
{
    call now;
    call_start(&now, R_NilValue, R_NilValue);
    return table_from(&now, cairs_self_test(&now.table, &now.error));
}

/* ---- Validation and fitting ---- */

SEXP r_validate(SEXP cohort, SEXP model, SEXP options, SEXP progress)
{
    call now;
    call_start(&now, options, progress);
    return table_from(&now, cairs_validate(&now.table, AS_TABLE(cohort), AS_MODEL(model),
                                           now.options, &now.error));
}

SEXP r_calibrate(SEXP model, SEXP cohort, SEXP genotypes, SEXP options, SEXP progress)
{
    call now;
    call_start(&now, options, progress);
    return call_finish(&now,
                       cairs_calibrate(&now.model, &now.table, AS_MODEL(model), AS_TABLE(cohort),
                                       AS_GENOTYPES(genotypes), now.options, &now.error));
}

SEXP r_fit(SEXP cohort, SEXP genotypes, SEXP reference, SEXP options, SEXP progress)
{
    call now;
    call_start(&now, options, progress);
    return call_finish(&now,
                       cairs_fit(&now.model, &now.table, AS_TABLE(cohort), AS_GENOTYPES(genotypes),
                                 AS_GENOTYPES(reference), now.options, &now.error));
}
