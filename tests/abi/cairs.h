/* clang-format off */
#ifndef CAIRS_H
#define CAIRS_H
#include <stddef.h>
#include <stdint.h>
#ifdef __cplusplus
extern "C" {
#endif
#define CAIRS_VERSION "0.1.0"
#if defined(__GNUC__)
#define CAIRS_API __attribute__((visibility("default")))
#else
#define CAIRS_API
#endif
CAIRS_API const char *cairs_version(void);
CAIRS_API void cairs_text_free(char *text);
enum {
    CAIRS_OK = 0,
    CAIRS_ERROR_MEMORY = 1,
    CAIRS_ERROR_ARGUMENT = 2,
    CAIRS_ERROR_FILE = 3,
    CAIRS_ERROR_FORMAT = 4,
    CAIRS_ERROR_DATA = 5,
    CAIRS_ERROR_LIMIT = 6,
    CAIRS_ERROR_CANCELLED = 7
};
typedef struct cairs_error {
    int32_t code;
    char message[1020];
} cairs_error;
typedef struct cairs_options cairs_options;
typedef struct cairs_table cairs_table;
typedef struct cairs_genotypes cairs_genotypes;
typedef struct cairs_model cairs_model;
typedef int (*cairs_progress)(void *context, const char *stage, double fraction);
CAIRS_API int cairs_options_new(cairs_options **out, cairs_error *error);
CAIRS_API void cairs_options_free(cairs_options *options);
CAIRS_API int cairs_options_set(cairs_options *options, const char *name, const char *value,
                                cairs_error *error);
CAIRS_API int cairs_options_set_number(cairs_options *options, const char *name, double value,
                                       cairs_error *error);
CAIRS_API int cairs_options_set_table(cairs_options *options, const char *name,
                                      const cairs_table *table, cairs_error *error);
CAIRS_API void cairs_options_set_progress(cairs_options *options, cairs_progress progress,
                                          void *context);
CAIRS_API int cairs_options_describe(cairs_table **out, const char *call, cairs_error *error);
enum { CAIRS_COLUMN_NUMBER = 1, CAIRS_COLUMN_TEXT = 2 };
CAIRS_API int cairs_table_new(cairs_table **out, size_t rows, cairs_error *error);
CAIRS_API void cairs_table_free(cairs_table *table);
CAIRS_API int cairs_table_read(cairs_table **out, const char *path, const cairs_options *options,
                               cairs_error *error);
CAIRS_API int cairs_table_write(const cairs_table *table, const char *path,
                                const cairs_options *options, cairs_error *error);
typedef int (*cairs_writer)(void *context, const char *bytes, size_t size);
CAIRS_API int cairs_table_stream(const cairs_table *table, cairs_writer write, void *context,
                                 const cairs_options *options, cairs_error *error);
CAIRS_API int cairs_table_set_number(cairs_table *table, size_t row, const char *name, double value,
                                     cairs_error *error);
CAIRS_API int cairs_table_set_text(cairs_table *table, size_t row, const char *name,
                                   const char *value, cairs_error *error);
CAIRS_API int cairs_table_set_quantity(cairs_table *table, size_t row, const char *name,
                                       double value, const char *unit, cairs_error *error);
CAIRS_API int cairs_table_add_numbers(cairs_table *table, const char *name, const double *values,
                                      cairs_error *error);
CAIRS_API int cairs_table_add_levels(cairs_table *table, const char *name, const int32_t *codes,
                                     const char *levels, size_t size, cairs_error *error);
CAIRS_API size_t cairs_table_row_count(const cairs_table *table);
CAIRS_API size_t cairs_table_column_count(const cairs_table *table);
CAIRS_API const char *cairs_table_column_name(const cairs_table *table, size_t column);
CAIRS_API int cairs_table_column_type(const cairs_table *table, size_t column);
CAIRS_API double cairs_table_number(const cairs_table *table, size_t row, const char *name);
CAIRS_API const char *cairs_table_text(const cairs_table *table, size_t row, const char *name);
CAIRS_API const double *cairs_table_numbers(const cairs_table *table, size_t column);
CAIRS_API const int32_t *cairs_table_codes(const cairs_table *table, size_t column);
CAIRS_API const char *cairs_table_levels(const cairs_table *table, size_t column, size_t *size);
CAIRS_API const char *cairs_table_note(const cairs_table *table, size_t index);
CAIRS_API const char *cairs_table_attachment_name(const cairs_table *table, size_t index);
CAIRS_API const cairs_table *cairs_table_attachment(const cairs_table *table, const char *name);
CAIRS_API int cairs_genotypes_new(cairs_genotypes **out, cairs_error *error);
CAIRS_API void cairs_genotypes_free(cairs_genotypes *genotypes);
CAIRS_API int cairs_genotypes_add_file(cairs_genotypes *genotypes, const char *path,
                                       cairs_error *error);
CAIRS_API int cairs_genotypes_add_buffer(cairs_genotypes *genotypes, const void *bytes, size_t size,
                                         cairs_error *error);
CAIRS_API int cairs_genotypes_add_dosages(cairs_genotypes *genotypes, const cairs_table *variants,
                                          const cairs_table *samples, const double *dosages,
                                          size_t variant_stride, size_t sample_stride,
                                          cairs_error *error);
CAIRS_API int cairs_model_open(cairs_model **out, const char *name_or_path,
                               const cairs_options *options, cairs_error *error);
CAIRS_API int cairs_model_open_buffer(cairs_model **out, const void *packed, size_t size,
                                      const cairs_options *options, cairs_error *error);
CAIRS_API void cairs_model_free(cairs_model *model);
CAIRS_API int cairs_model_describe(cairs_table **out, const cairs_model *model, cairs_error *error);
CAIRS_API int cairs_model_sites(cairs_table **out, const cairs_model *model,
                                const cairs_options *options, cairs_error *error);
CAIRS_API int cairs_model_check(cairs_table **out, const cairs_model *model, cairs_error *error);
CAIRS_API int cairs_model_pack(const cairs_model *model, const char *path, cairs_error *error);
CAIRS_API int cairs_model_unpack(const cairs_model *model, const char *folder, cairs_error *error);
CAIRS_API int cairs_model_build(cairs_model **out, cairs_table **summary,
                                const cairs_genotypes *reference, const cairs_options *options,
                                cairs_error *error);
CAIRS_API int cairs_score(cairs_table **out, const cairs_genotypes *genotypes,
                          const cairs_options *options, cairs_error *error);
CAIRS_API int cairs_ancestry(cairs_table **out, const cairs_model *model,
                             const cairs_genotypes *genotypes, const cairs_options *options,
                             cairs_error *error);
CAIRS_API int cairs_risk(cairs_table **out, const cairs_model *model, const cairs_table *patients,
                         const cairs_genotypes *genotypes, const cairs_options *options,
                         cairs_error *error);
CAIRS_API int cairs_fhir_read(cairs_table **out, const char *bundle, size_t size,
                              const cairs_options *options, cairs_error *error);
CAIRS_API int cairs_report(char **out, const cairs_model *model, const cairs_table *patients,
                           const cairs_table *risks, size_t row, const cairs_options *options,
                           cairs_error *error);
CAIRS_API int cairs_self_test(cairs_table **out, cairs_error *error);
CAIRS_API int cairs_validate(cairs_table **out, const cairs_table *cohort, const cairs_model *model,
                             const cairs_options *options, cairs_error *error);
CAIRS_API int cairs_calibrate(cairs_model **out, cairs_table **summary, const cairs_model *model,
                              const cairs_table *cohort, const cairs_genotypes *genotypes,
                              const cairs_options *options, cairs_error *error);
CAIRS_API int cairs_fit(cairs_model **out, cairs_table **summary, const cairs_table *cohort,
                        const cairs_genotypes *genotypes, const cairs_genotypes *reference,
                        const cairs_options *options, cairs_error *error);
#ifdef __cplusplus
}
#endif
#endif
