/* libcairs: from genotypes and routine clinical data to absolute disease risk.
 *
 * Rules that hold for every call:
 *  - A call that can fail returns CAIRS_OK or an error code. It then describes the failure in
 *    `error`, which may be NULL, and sets its output pointers to NULL.
 *  - The caller owns what comes back through an `out` pointer and releases it with the matching
 *    free call. Every free call accepts NULL. Arguments are copied unless the call says "borrows".
 *  - Threads may share any handle that they pass as const. `options` may always be NULL.
 *  - Text is UTF-8. Rows and columns count from 0. A missing number is NaN, missing text is NULL.
 *  - The library never exits, prints, reads the environment or uses the network. It starts threads
 *    only when the `threads` option asks for them, and joins them before it returns.
 *
 * Every call here was added in release 0.1.
 *
 * SPDX-License-Identifier: MIT
 */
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

/* The release of the library that is loaded, which may be newer than CAIRS_VERSION. */
CAIRS_API const char *cairs_version(void);

/* Releases text that the library returned through a `char **out`. */
CAIRS_API void cairs_text_free(char *text);

/* ---- Errors ---- */

enum {
    CAIRS_OK = 0,
    CAIRS_ERROR_MEMORY = 1,   /* memory or a thread could not be had */
    CAIRS_ERROR_ARGUMENT = 2, /* the call itself is wrong: an unknown option, a NULL handle */
    CAIRS_ERROR_FILE = 3,     /* the system could not open, read or write a file */
    CAIRS_ERROR_FORMAT = 4,   /* input is malformed, truncated or corrupt */
    CAIRS_ERROR_DATA = 5,     /* input is well formed but cannot be used, as with the wrong build */
    CAIRS_ERROR_LIMIT = 6,    /* input is past a stated limit */
    CAIRS_ERROR_CANCELLED = 7 /* the progress callback asked to stop */
};

/* The message is a sentence for people: file, line and cause. It holds no genotypes or clinical
 * values, so a host may log it. This layout is fixed for the life of libcairs.so.1. */
typedef struct cairs_error {
    int32_t code;
    char message[1020];
} cairs_error;

/* ---- Handles ---- */

typedef struct cairs_options cairs_options;     /* settings, by name */
typedef struct cairs_table cairs_table;         /* named columns of numbers or text */
typedef struct cairs_genotypes cairs_genotypes; /* where a cohort's genotypes are */
typedef struct cairs_model cairs_model;         /* a risk model; read-only once open */

/* ---- Options ----
 * The names are the command's flags without the dashes; '-' and '_' are the same. The call that is
 * given the options checks them, and refuses a name that it does not take. */

/* Called on the thread that made the call, between steps of long work. `fraction` runs from 0 to 1
 * within each `stage`, and is NaN when the size is unknown. Return nonzero to cancel. */
typedef int (*cairs_progress)(void *context, const char *stage, double fraction);

CAIRS_API int cairs_options_new(cairs_options **out, cairs_error *error);
CAIRS_API void cairs_options_free(cairs_options *options);

/* An option that repeats, such as `weights`, gains a value with each call; any other keeps the
 * last. A flag takes "true" or "false". A NULL value forgets the option. */
CAIRS_API int cairs_options_set(cairs_options *options, const char *name, const char *value,
                                cairs_error *error);
CAIRS_API int cairs_options_set_number(cairs_options *options, const char *name, double value,
                                       cairs_error *error);

/* Gives a table in place of a file's path. Borrows `table` for as long as the options are used. */
CAIRS_API int cairs_options_set_table(cairs_options *options, const char *name,
                                      const cairs_table *table, cairs_error *error);
CAIRS_API void cairs_options_set_progress(cairs_options *options, cairs_progress progress,
                                          void *context);

/* Lists the options of a call, named without its prefix ("score", "model_build"), in the columns
 * `name kind value repeats default help`. Kinds: flag, integer, number, text, choice, table. */
CAIRS_API int cairs_options_describe(cairs_table **out, const char *call, cairs_error *error);

/* ---- Tables ----
 * Patients, cohorts and results are all tables; one patient is a table of one row. Pointers into a
 * table live until it is changed or freed. */

enum { CAIRS_COLUMN_NUMBER = 1, CAIRS_COLUMN_TEXT = 2 };

/* Makes a table of `rows` rows and no columns. */
CAIRS_API int cairs_table_new(cairs_table **out, size_t rows, cairs_error *error);
CAIRS_API void cairs_table_free(cairs_table *table);

/* Reads delimited text, plain or compressed. Every column comes back as text, so identifiers keep
 * their leading zeros; a call that needs numbers converts them. */
CAIRS_API int cairs_table_read(cairs_table **out, const char *path, const cairs_options *options,
                               cairs_error *error);

/* Writes TSV, or what the `format` option names, with numbers at full precision. The file appears
 * whole or not at all. */
CAIRS_API int cairs_table_write(const cairs_table *table, const char *path,
                                const cairs_options *options, cairs_error *error);

/* Hands the same bytes to `write`, in order, on the calling thread; nonzero from it is a failure.
 */
typedef int (*cairs_writer)(void *context, const char *bytes, size_t size);
CAIRS_API int cairs_table_stream(const cairs_table *table, cairs_writer write, void *context,
                                 const cairs_options *options, cairs_error *error);

/* Sets one cell, adding the column and any rows that the table lacks. */
CAIRS_API int cairs_table_set_number(cairs_table *table, size_t row, const char *name, double value,
                                     cairs_error *error);
CAIRS_API int cairs_table_set_text(cairs_table *table, size_t row, const char *name,
                                   const char *value, cairs_error *error);

/* Sets a measurement with its unit ("mg/dL", "mmol/L", "mm[Hg]"), as a text cell that holds both.
 */
CAIRS_API int cairs_table_set_quantity(cairs_table *table, size_t row, const char *name,
                                       double value, const char *unit, cairs_error *error);

/* Adds a whole column from one value per row. The name must be new. */
CAIRS_API int cairs_table_add_numbers(cairs_table *table, const char *name, const double *values,
                                      cairs_error *error);

/* Adds a text column. `levels` is `size` bytes of NUL-terminated strings, back to back, which may
 * repeat. Row i holds string number codes[i], or is missing where that is -1. */
CAIRS_API int cairs_table_add_levels(cairs_table *table, const char *name, const int32_t *codes,
                                     const char *levels, size_t size, cairs_error *error);

CAIRS_API size_t cairs_table_row_count(const cairs_table *table);
CAIRS_API size_t cairs_table_column_count(const cairs_table *table);

/* NULL and 0 for a column past the last. */
CAIRS_API const char *cairs_table_column_name(const cairs_table *table, size_t column);
CAIRS_API int cairs_table_column_type(const cairs_table *table, size_t column);

/* One cell; NaN or NULL if it is missing, withheld, of the other type or not in the table. */
CAIRS_API double cairs_table_number(const cairs_table *table, size_t row, const char *name);
CAIRS_API const char *cairs_table_text(const cairs_table *table, size_t row, const char *name);

/* A whole column, laid out as the add calls take it; NULL if it is of the other type. */
CAIRS_API const double *cairs_table_numbers(const cairs_table *table, size_t column);
CAIRS_API const int32_t *cairs_table_codes(const cairs_table *table, size_t column);
CAIRS_API const char *cairs_table_levels(const cairs_table *table, size_t column, size_t *size);

/* A result's summary for people, a line at a time; NULL past the last. */
CAIRS_API const char *cairs_table_note(const cairs_table *table, size_t index);

/* Further tables that belong to a result, such as its match report; NULL past the last. */
CAIRS_API const char *cairs_table_attachment_name(const cairs_table *table, size_t index);
CAIRS_API const cairs_table *cairs_table_attachment(const cairs_table *table, const char *name);

/* ---- Genotypes ----
 * The sources added to one handle are one cohort, split by chromosome, by person or both. Nothing
 * is read until a call uses the handle. Formats are recognised by content. Pieces saved by the
 * `save-piece` option are sources too, and merge into the bits of a single run. */

CAIRS_API int cairs_genotypes_new(cairs_genotypes **out, cairs_error *error);
CAIRS_API void cairs_genotypes_free(cairs_genotypes *genotypes);

/* A PLINK set is named by its .bed or .pgen. A pipe, such as /dev/stdin, can be used once. */
CAIRS_API int cairs_genotypes_add_file(cairs_genotypes *genotypes, const char *path,
                                       cairs_error *error);

/* The contents of a genotype file. Borrows `bytes` for as long as the handle is used. */
CAIRS_API int cairs_genotypes_add_buffer(cairs_genotypes *genotypes, const void *bytes, size_t size,
                                         cairs_error *error);

/* Copies of the `alt` allele, from 0 to 2, or NaN for no call. `variants` has the columns
 * `chromosome position ref alt` and optionally `id`; `samples` has `sample_id`. The dosage of
 * variant v in sample s is dosages[v * variant_stride + s * sample_stride]. Borrows all three. */
CAIRS_API int cairs_genotypes_add_dosages(cairs_genotypes *genotypes, const cairs_table *variants,
                                          const cairs_table *samples, const double *dosages,
                                          size_t variant_stride, size_t sample_stride,
                                          cairs_error *error);

/* ---- Models ---- */

/* Opens a built-in model ("cad", "crc"), a packed model, or a manifest or the folder of one. The
 * `threads` option speeds the opening of a large one. */
CAIRS_API int cairs_model_open(cairs_model **out, const char *name_or_path,
                               const cairs_options *options, cairs_error *error);
CAIRS_API int cairs_model_open_buffer(cairs_model **out, const void *packed, size_t size,
                                      const cairs_options *options, cairs_error *error);
CAIRS_API void cairs_model_free(cairs_model *model);

/* `field value` rows: name, checksum, outcome, population, validation status, sources and terms. */
CAIRS_API int cairs_model_describe(cairs_table **out, const cairs_model *model, cairs_error *error);

/* The sites that a laboratory must supply. */
CAIRS_API int cairs_model_sites(cairs_table **out, const cairs_model *model,
                                const cairs_options *options, cairs_error *error);

/* Checks that a model's figures are consistent, in `check status detail` rows. */
CAIRS_API int cairs_model_check(cairs_table **out, const cairs_model *model, cairs_error *error);

/* Saves a model as one checksummed file, or as a manifest and text tables in a new folder. */
CAIRS_API int cairs_model_pack(const cairs_model *model, const char *path, cairs_error *error);
CAIRS_API int cairs_model_unpack(const cairs_model *model, const char *folder, cairs_error *error);

/* Makes a model from a scoring file, labelled reference genotypes and published effects. */
CAIRS_API int cairs_model_build(cairs_model **out, cairs_table **summary,
                                const cairs_genotypes *reference, const cairs_options *options,
                                cairs_error *error);

/* ---- Scores, ancestry and risk ----
 * Each returns one row a person. A value that cannot be trusted is withheld, with a status and a
 * reason; that is a result, not an error. A person's result is the same to the last bit alone or in
 * a cohort, on any number of threads. */

/* Sums weight x effect-allele dosage for each score in the `weights` option. Columns: `sample_id`,
 * then per score `ID ID_coverage ID_status`. */
CAIRS_API int cairs_score(cairs_table **out, const cairs_genotypes *genotypes,
                          const cairs_options *options, cairs_error *error);

/* Projects people on the model's ancestry panel by least squares over the sites called. Columns:
 * `sample_id pc1..pc4 afr amr eas eur sas status`, among others. */
CAIRS_API int cairs_ancestry(cairs_table **out, const cairs_model *model,
                             const cairs_genotypes *genotypes, const cairs_options *options,
                             cairs_error *error);

/* Absolute risk, as a fraction, for each row of `patients`, joined to `genotypes` by `sample_id`.
 * `genotypes` may be NULL. Columns: `sample_id clinical_risk prs_z prs_percentile integrated_risk
 * category coverage status reason`, among others. */
CAIRS_API int cairs_risk(cairs_table **out, const cairs_model *model, const cairs_table *patients,
                         const cairs_genotypes *genotypes, const cairs_options *options,
                         cairs_error *error);

/* ---- For an EHR ---- */

/* Reads a FHIR R4 Bundle in JSON into a patients table of one row, as of the `as-of` option or else
 * the Bundle's timestamp. What the Bundle lacks is unknown, unless the `complete` option makes it a
 * "no". The attachment `inputs` says where each value came from and how old it is. */
CAIRS_API int cairs_fhir_read(cairs_table **out, const char *bundle, size_t size,
                              const cairs_options *options, cairs_error *error);

/* Renders one row of what cairs_risk made from `patients` as a FHIR RiskAssessment, JSON or a
 * one-page HTML report, as the `format` option says. It takes the same `set`, `baseline` and other
 * options about patients as cairs_risk had, and refuses a risk that they do not reproduce. */
CAIRS_API int cairs_report(char **out, const cairs_model *model, const cairs_table *patients,
                           const cairs_table *risks, size_t row, const cairs_options *options,
                           cairs_error *error);

/* Verifies a deployment against known answers, in `check status detail` rows. */
CAIRS_API int cairs_self_test(cairs_table **out, cairs_error *error);

/* ---- Validation and fitting ---- */

/* Calibration, discrimination, effect sizes and stratification of risks in a cohort. Columns:
 * `group model statistic estimate lower upper p`, among others. `model` may be NULL; it is needed
 * only for statistics that take each person's risk up to their own exit. */
CAIRS_API int cairs_validate(cairs_table **out, const cairs_table *cohort, const cairs_model *model,
                             const cairs_options *options, cairs_error *error);

/* Makes a copy of `model` recalibrated to a cohort. `summary` compares the two on people who were
 * left out of the fit. `genotypes` may be NULL. */
CAIRS_API int cairs_calibrate(cairs_model **out, cairs_table **summary, const cairs_model *model,
                              const cairs_table *cohort, const cairs_genotypes *genotypes,
                              const cairs_options *options, cairs_error *error);

/* Fits a model to a cohort by the `recipe` option: cairs (Ratman 2025), gpsmult (Patel 2023) or crc
 * (Su 2023). `reference` holds the genotypes for the ancestry panel, and may be NULL when the
 * options name a model to take the panel from. `summary` says what was chosen and why. */
CAIRS_API int cairs_fit(cairs_model **out, cairs_table **summary, const cairs_table *cohort,
                        const cairs_genotypes *genotypes, const cairs_genotypes *reference,
                        const cairs_options *options, cairs_error *error);

#ifdef __cplusplus
}
#endif

#endif
