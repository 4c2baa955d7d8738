/* Handles, errors, callbacks and the registration of routines. */
#include "glue.h"

#include <R_ext/Visibility.h>
#include <langinfo.h>
#include <math.h>
#include <setjmp.h>
#include <string.h>

static const char *const KIND_NAMES[] = {"table", "options", "genotypes", "model", "text"};

static int is_kind(SEXP handle, handle_kind kind)
{
    return TYPEOF(handle) == EXTPTRSXP && R_ExternalPtrTag(handle) == Rf_install(KIND_NAMES[kind]);
}

static void finalise(SEXP handle)
{
    void *object = R_ExternalPtrAddr(handle);
    R_ClearExternalPtr(handle);
    if (is_kind(handle, TABLE))
        cairs_table_free(object);
    else if (is_kind(handle, OPTIONS))
        cairs_options_free(object);
    else if (is_kind(handle, GENOTYPES))
        cairs_genotypes_free(object);
    else if (is_kind(handle, MODEL))
        cairs_model_free(object);
    else if (is_kind(handle, TEXT))
        cairs_text_free(object);
}

/* R's collector cannot see the size of a table, so an input is released as soon as it is used. */
SEXP r_release(SEXP handle)
{
    if (TYPEOF(handle) == EXTPTRSXP)
        finalise(handle);
    return R_NilValue;
}

SEXP handle_new(handle_kind kind)
{
    SEXP handle = PROTECT(R_MakeExternalPtr(NULL, Rf_install(KIND_NAMES[kind]), R_NilValue));
    R_RegisterCFinalizer(handle, finalise);
    UNPROTECT(1);
    return handle;
}

static void refuse(const char *message)
{
    cairs_error error = {CAIRS_ERROR_ARGUMENT, ""};
    snprintf(error.message, sizeof error.message, "%s", message);
    check(error.code, &error);
}

void *handle_get(SEXP handle, handle_kind kind)
{
    if (Rf_isNull(handle))
        return NULL;
    if (!is_kind(handle, kind) || !R_ExternalPtrAddr(handle))
        refuse("this model belongs to another R session; save it with model_pack(), and open that");
    return R_ExternalPtrAddr(handle);
}

void handle_keep(SEXP handle, SEXP borrowed)
{
    R_SetExternalPtrProtected(handle, Rf_cons(borrowed, R_ExternalPtrProtected(handle)));
}

void handle_fill(SEXP handle, void *object, int status, const cairs_error *error)
{
    R_SetExternalPtrAddr(handle, object);
    check(status, error);
}

void check(int status, const cairs_error *error)
{
    if (status == CAIRS_OK)
        return;
    SEXP code = PROTECT(Rf_ScalarInteger(status));
    SEXP message = PROTECT(string_of(error->message));
    SEXP call = PROTECT(Rf_lang3(Rf_install("raise"), code, message));
    SEXP package = PROTECT(R_FindNamespace(PROTECT(Rf_mkString("cairs"))));
    Rf_eval(call, package);
    UNPROTECT(5);
}

static SEXP only_string(SEXP string)
{
    if (!Rf_isString(string) || XLENGTH(string) != 1)
        refuse("a path or a name must be a single string");
    return STRING_ELT(string, 0);
}

/* In the C locale, translating would escape every byte past ASCII, so they are left as they are. */
static int locale_is_ascii(void)
{
    const char *name = nl_langinfo(CODESET);
    return strcmp(name, "ANSI_X3.4-1968") == 0 || strcmp(name, "US-ASCII") == 0;
}

const char *utf8_of(SEXP text)
{
    cetype_t encoding = Rf_getCharCE(text);
    if (encoding == CE_BYTES || (encoding == CE_NATIVE && locale_is_ascii()))
        return CHAR(text);
    return Rf_translateCharUTF8(text);
}

const char *text_of(SEXP string)
{
    return only_string(string) == NA_STRING ? NULL : utf8_of(only_string(string));
}

const char *path_of(SEXP string)
{
    if (only_string(string) == NA_STRING)
        refuse("a path cannot be NA");
    const char *native =
        locale_is_ascii() ? text_of(string) : Rf_translateChar(only_string(string));
    const char *path = R_ExpandFileName(native);
    return memcpy(R_alloc(strlen(path) + 1, 1), path, strlen(path) + 1);
}

SEXP string_of(const char *text)
{
    return Rf_ScalarString(text ? Rf_mkCharCE(text, CE_UTF8) : NA_STRING);
}

/* ---- Callbacks ---- */

static void return_to_callback(void *place, Rboolean jumping)
{
    if (jumping)
        longjmp(*(jmp_buf *)place, 1);
}

int guard_run(guard *state, SEXP (*body)(void *), void *data)
{
    jmp_buf place;
    if (state->jumped || setjmp(place) != 0)
        return state->jumped = 1;
    R_UnwindProtect(body, data, return_to_callback, &place, state->token);
    return 0;
}

typedef struct step {
    SEXP function;
    const char *stage;
    double fraction;
} step;

static SEXP report_step(void *data)
{
    const step *now = data;
    R_CheckUserInterrupt();
    if (Rf_isNull(now->function))
        return R_NilValue;
    SEXP stage = PROTECT(string_of(now->stage));
    SEXP fraction = PROTECT(Rf_ScalarReal(isnan(now->fraction) ? NA_REAL : now->fraction));
    Rf_eval(PROTECT(Rf_lang3(now->function, stage, fraction)), R_GlobalEnv);
    UNPROTECT(3);
    return R_NilValue;
}

static int on_progress(void *context, const char *stage, double fraction)
{
    guard *state = context;
    return guard_run(state, report_step, &(step){state->function, stage, fraction});
}

const cairs_options *guard_start(guard *state, SEXP options, SEXP progress)
{
    cairs_options *chosen = handle_get(options, OPTIONS);
    *state = (guard){PROTECT(R_MakeUnwindCont()), progress, 0};
    cairs_options_set_progress(chosen, on_progress, state);
    return chosen;
}

void guard_finish(guard *state, int status, const cairs_error *error)
{
    if (state->jumped)
        R_ContinueUnwind(state->token);
    UNPROTECT(1);
    check(status, error);
}

/* ---- Registration ---- */

#define REGISTER(name, count) {#name, (DL_FUNC)(void (*)(void))r_##name, count},

attribute_visible void R_init_cairs(DllInfo *library);

void R_init_cairs(DllInfo *library)
{
    static const R_CallMethodDef routines[] = {ROUTINES(REGISTER){NULL, NULL, 0}};
    R_registerRoutines(library, NULL, routines, NULL, NULL);
    register_text_columns(library);
    R_useDynamicSymbols(library, FALSE);
    R_forceSymbols(library, TRUE);
}
