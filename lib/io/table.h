/* The inside of the table handle. */
#ifndef CAIRS_IO_TABLE_H
#define CAIRS_IO_TABLE_H

#include "base/names.h"
#include "base/options.h"
#include "io/stream.h"

/* ---- Reading cells ---- */

/* Finds a column whatever its letter case, spaces, dashes and underscores; else NOT_FOUND. */
size_t table_find(const cairs_table *table, const char *name);
size_t table_find_exact(const cairs_table *table, const char *name);

/* table_find, failing with a message that lists the columns that there are. */
int table_require(const cairs_table *table, const char *name, size_t *column, cairs_error *error);

/* The text of a cell in a text column, NUL-terminated; `bytes` is NULL if it is missing. */
span table_cell(const cairs_table *table, size_t column, size_t row);

/* The strings that a text column's codes stand for. They may repeat, but work that is done once for
 * each is usually far less than once for each row. */
size_t table_level_count(const cairs_table *table, size_t column);
span table_level(const cairs_table *table, size_t column, size_t code);

/* A cell of either type as text; a number is written into `scratch`, of NUMBER_SIZE bytes. Every
 * cell of the column NOT_FOUND is missing. */
span table_cell_text(const cairs_table *table, size_t column, size_t row, char *scratch);

/* Reads a number from text in this table, with its file's decimal mark. Returns the bytes used,
 * which leaves any unit after them, or 0. */
size_t table_scan_number(const cairs_table *table, span text, double *value);

/* A column of either type as a new array with NaN for missing; yes/no and true/false are 1 and 0.
 * Any other text is an error that names the row and column. */
int table_numbers(double **out, const cairs_table *table, size_t column, const job *work,
                  cairs_error *error);

/* table_require, then table_numbers. */
int table_require_numbers(double **out, const cairs_table *table, const char *name, const job *work,
                          cairs_error *error);

/* A column of either type as codes into its distinct values, -1 for missing. The caller releases
 * both. This is how identifiers are joined and groups are formed. */
int table_distinct(int32_t **codes, names *values, const cairs_table *table, size_t column,
                   cairs_error *error);

/* "FILE, line 12" for a table that was read, else "row 11", counting from 1. */
const char *table_locate(const cairs_table *table, size_t row, char *text, size_t size);

/* ---- Building ---- */

/* Adds a column of NaN and returns its cells to be filled, or NULL without memory. */
double *table_new_numbers(cairs_table *table, const char *name);

/* Adds a text column over a copy of `levels`, and returns its codes, all -1, or NULL. */
int32_t *table_new_codes(cairs_table *table, const char *name, const names *levels);

/* Adds a column that holds `text` in every row. */
int table_add_constant(cairs_table *table, const char *name, const char *text, cairs_error *error);

/* Adds a copy of a column of `from`, which has as many rows. */
int table_copy_column(cairs_table *table, const char *name, const cairs_table *from, size_t column,
                      cairs_error *error);

/* Adds a line to the summary. */
int table_note(cairs_table *table, cairs_error *error, const char *format, ...) PRINTF_LIKE(3);

/* Takes `attachment`, also on failure. */
int table_attach(cairs_table *table, const char *name, cairs_table *attachment, cairs_error *error);

/* ---- Files ---- */

extern const option *const TABLE_READ_OPTIONS[];
extern const option *const TABLE_WRITE_OPTIONS[];

/* A table that is in memory; messages call it `name`. */
int table_read_text(cairs_table **out, const char *name, span text, cairs_error *error);

/* Value `index` of an OPTION_TABLE: the caller's handle, or the file that it names, read. `*owned`
 * is the table when it must be freed and NULL otherwise. Both are NULL if it was not given. */
int table_from_setting(const cairs_table **out, cairs_table **owned, const settings *chosen,
                       const char *name, size_t index, cairs_error *error);

/* Appends the table as TSV, for tables that are stored inside other files. */
int table_append_tsv(buffer *text, const cairs_table *table, cairs_error *error);

#endif
