/* Weak stand-ins for calls that are not built yet. A real definition replaces each. */
#include "base/calls.h"
#include "io/table.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
#define WEAK __attribute__((weak))
#define UNBUILT return FAIL(error, CAIRS_ERROR_ARGUMENT, "%s is not built yet", __func__)

WEAK const option *const SCORE_CALL_OPTIONS[] = {NULL};
WEAK const option *const ANCESTRY_CALL_OPTIONS[] = {NULL};
WEAK const option *const RISK_CALL_OPTIONS[] = {NULL};
WEAK const option *const MODEL_SITES_CALL_OPTIONS[] = {NULL};
WEAK const option *const MODEL_BUILD_CALL_OPTIONS[] = {NULL};
WEAK const option *const FHIR_READ_CALL_OPTIONS[] = {NULL};
WEAK const option *const REPORT_CALL_OPTIONS[] = {NULL};
WEAK const option *const VALIDATE_CALL_OPTIONS[] = {NULL};
WEAK const option *const CALIBRATE_CALL_OPTIONS[] = {NULL};
WEAK const option *const FIT_CALL_OPTIONS[] = {NULL};
WEAK const option *const TABLE_READ_OPTIONS[] = {NULL};
WEAK const option *const TABLE_WRITE_OPTIONS[] = {NULL};

WEAK int cairs_table_new(cairs_table **out, size_t rows, cairs_error *error)
{
    UNBUILT;
}

WEAK void cairs_table_free(cairs_table *table)
{
}

WEAK int cairs_table_read(cairs_table **out, const char *path, const cairs_options *options,
                          cairs_error *error)
{
    UNBUILT;
}

WEAK int cairs_table_write(const cairs_table *table, const char *path, const cairs_options *options,
                           cairs_error *error)
{
    UNBUILT;
}

WEAK int cairs_table_stream(const cairs_table *table, cairs_writer write, void *context,
                            const cairs_options *options, cairs_error *error)
{
    UNBUILT;
}

WEAK int cairs_table_set_number(cairs_table *table, size_t row, const char *name, double value,
                                cairs_error *error)
{
    UNBUILT;
}

WEAK int cairs_table_set_text(cairs_table *table, size_t row, const char *name, const char *value,
                              cairs_error *error)
{
    UNBUILT;
}

WEAK int cairs_table_set_quantity(cairs_table *table, size_t row, const char *name, double value,
                                  const char *unit, cairs_error *error)
{
    UNBUILT;
}

WEAK int cairs_table_add_numbers(cairs_table *table, const char *name, const double *values,
                                 cairs_error *error)
{
    UNBUILT;
}

WEAK int cairs_table_add_levels(cairs_table *table, const char *name, const int32_t *codes,
                                const char *levels, size_t size, cairs_error *error)
{
    UNBUILT;
}

WEAK size_t cairs_table_row_count(const cairs_table *table)
{
    return 0;
}

WEAK size_t cairs_table_column_count(const cairs_table *table)
{
    return 0;
}

WEAK const char *cairs_table_column_name(const cairs_table *table, size_t column)
{
    return 0;
}

WEAK int cairs_table_column_type(const cairs_table *table, size_t column)
{
    return 0;
}

WEAK double cairs_table_number(const cairs_table *table, size_t row, const char *name)
{
    return 0;
}

WEAK const char *cairs_table_text(const cairs_table *table, size_t row, const char *name)
{
    return 0;
}

WEAK const double *cairs_table_numbers(const cairs_table *table, size_t column)
{
    return 0;
}

WEAK const int32_t *cairs_table_codes(const cairs_table *table, size_t column)
{
    return 0;
}

WEAK const char *cairs_table_levels(const cairs_table *table, size_t column, size_t *size)
{
    return 0;
}

WEAK const char *cairs_table_note(const cairs_table *table, size_t index)
{
    return 0;
}

WEAK const char *cairs_table_attachment_name(const cairs_table *table, size_t index)
{
    return 0;
}

WEAK const cairs_table *cairs_table_attachment(const cairs_table *table, const char *name)
{
    return 0;
}

WEAK int cairs_genotypes_new(cairs_genotypes **out, cairs_error *error)
{
    UNBUILT;
}

WEAK void cairs_genotypes_free(cairs_genotypes *genotypes)
{
}

WEAK int cairs_genotypes_add_file(cairs_genotypes *genotypes, const char *path, cairs_error *error)
{
    UNBUILT;
}

WEAK int cairs_genotypes_add_buffer(cairs_genotypes *genotypes, const void *bytes, size_t size,
                                    cairs_error *error)
{
    UNBUILT;
}

WEAK int cairs_genotypes_add_dosages(cairs_genotypes *genotypes, const cairs_table *variants,
                                     const cairs_table *samples, const double *dosages,
                                     size_t variant_stride, size_t sample_stride,
                                     cairs_error *error)
{
    UNBUILT;
}

WEAK int cairs_model_open(cairs_model **out, const char *name_or_path, cairs_error *error)
{
    UNBUILT;
}

WEAK int cairs_model_open_buffer(cairs_model **out, const void *packed, size_t size,
                                 cairs_error *error)
{
    UNBUILT;
}

WEAK void cairs_model_free(cairs_model *model)
{
}

WEAK int cairs_model_describe(cairs_table **out, const cairs_model *model, cairs_error *error)
{
    UNBUILT;
}

WEAK int cairs_model_sites(cairs_table **out, const cairs_model *model,
                           const cairs_options *options, cairs_error *error)
{
    UNBUILT;
}

WEAK int cairs_model_check(cairs_table **out, const cairs_model *model, cairs_error *error)
{
    UNBUILT;
}

WEAK int cairs_model_pack(const cairs_model *model, const char *path, cairs_error *error)
{
    UNBUILT;
}

WEAK int cairs_model_unpack(const cairs_model *model, const char *folder, cairs_error *error)
{
    UNBUILT;
}

WEAK int cairs_model_build(cairs_model **out, cairs_table **summary,
                           const cairs_genotypes *reference, const cairs_options *options,
                           cairs_error *error)
{
    UNBUILT;
}

WEAK int cairs_score(cairs_table **out, const cairs_genotypes *genotypes,
                     const cairs_options *options, cairs_error *error)
{
    UNBUILT;
}

WEAK int cairs_ancestry(cairs_table **out, const cairs_model *model,
                        const cairs_genotypes *genotypes, const cairs_options *options,
                        cairs_error *error)
{
    UNBUILT;
}

WEAK int cairs_risk(cairs_table **out, const cairs_model *model, const cairs_table *patients,
                    const cairs_genotypes *genotypes, const cairs_options *options,
                    cairs_error *error)
{
    UNBUILT;
}

WEAK int cairs_fhir_read(cairs_table **out, const char *bundle, size_t size,
                         const cairs_options *options, cairs_error *error)
{
    UNBUILT;
}

WEAK int cairs_report(char **out, const cairs_model *model, const cairs_table *patients,
                      const cairs_table *risks, size_t row, const cairs_options *options,
                      cairs_error *error)
{
    UNBUILT;
}

WEAK int cairs_self_test(cairs_table **out, cairs_error *error)
{
    UNBUILT;
}

WEAK int cairs_validate(cairs_table **out, const cairs_table *cohort, const cairs_model *model,
                        const cairs_options *options, cairs_error *error)
{
    UNBUILT;
}

WEAK int cairs_calibrate(cairs_model **out, cairs_table **summary, const cairs_model *model,
                         const cairs_table *cohort, const cairs_genotypes *genotypes,
                         const cairs_options *options, cairs_error *error)
{
    UNBUILT;
}

WEAK int cairs_fit(cairs_model **out, cairs_table **summary, const cairs_table *cohort,
                   const cairs_genotypes *genotypes, const cairs_genotypes *reference,
                   const cairs_options *options, cairs_error *error)
{
    UNBUILT;
}
