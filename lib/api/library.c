/* What the library says about itself: its version, and the options of each call. */
#include "base/buffer.h"
#include "base/calls.h"
#include "io/table.h"

#include <stdlib.h>

static const struct call {
    const char *name;
    const option *const *groups;
} CALLS[] = {
    {"table_read", TABLE_READ_OPTIONS},
    {"table_write", TABLE_WRITE_OPTIONS},
    {"table_stream", TABLE_WRITE_OPTIONS},
    {"model_open", MODEL_OPEN_CALL_OPTIONS},
    {"model_open_buffer", MODEL_OPEN_CALL_OPTIONS},
    {"model_sites", MODEL_SITES_CALL_OPTIONS},
    {"model_build", MODEL_BUILD_CALL_OPTIONS},
    {"score", SCORE_CALL_OPTIONS},
    {"ancestry", ANCESTRY_CALL_OPTIONS},
    {"risk", RISK_CALL_OPTIONS},
    {"fhir_read", FHIR_READ_CALL_OPTIONS},
    {"report", REPORT_CALL_OPTIONS},
    {"validate", VALIDATE_CALL_OPTIONS},
    {"calibrate", CALIBRATE_CALL_OPTIONS},
    {"fit", FIT_CALL_OPTIONS},
};

static const char *const KIND_NAMES[] = {
    [OPTION_FLAG] = "flag", [OPTION_INTEGER] = "integer", [OPTION_NUMBER] = "number",
    [OPTION_TEXT] = "text", [OPTION_CHOICE] = "choice",   [OPTION_TABLE] = "table"};

const char *cairs_version(void)
{
    return CAIRS_VERSION;
}

void cairs_text_free(char *text)
{
    free(text);
}

static int describe_option(cairs_table *table, const option *declared, cairs_error *error)
{
    size_t row = cairs_table_row_count(table);
    TRY(cairs_table_set_text(table, row, "name", declared->name, error));
    TRY(cairs_table_set_text(table, row, "kind", KIND_NAMES[declared->kind], error));
    TRY(cairs_table_set_text(table, row, "value", declared->value, error));
    TRY(cairs_table_set_number(table, row, "repeats", declared->repeats, error));
    TRY(cairs_table_set_text(table, row, "default", declared->fallback, error));
    return cairs_table_set_text(table, row, "help", declared->help, error);
}

static int describe_groups(cairs_table *table, const option *const *groups, cairs_error *error)
{
    for (; *groups; groups++)
        for (const option *declared = *groups; declared->name; declared++)
            TRY(describe_option(table, declared, error));
    return CAIRS_OK;
}

static const struct call *find_call(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(CALLS); i++)
        if (strcmp(CALLS[i].name, name) == 0)
            return &CALLS[i];
    return NULL;
}

int cairs_options_describe(cairs_table **out, const char *call, cairs_error *error)
{
    if (!out)
        return FAIL_NULL(error, "out");
    *out = NULL;
    if (!call)
        return FAIL_NULL(error, "call");
    const struct call *found = find_call(call);
    if (!found)
        return FAIL(error, CAIRS_ERROR_ARGUMENT, "no call named '%s' takes options", call);

    cairs_table *table;
    TRY(cairs_table_new(&table, 0, error));
    int status = describe_groups(table, found->groups, error);
    if (status == CAIRS_OK)
        *out = table;
    else
        cairs_table_free(table);
    return status;
}
