/* Tables to R values. */
#include "glue.h"

#include <R_ext/Altrep.h>
#include <math.h>
#include <string.h>

static double with_na(double value)
{
    return isnan(value) ? NA_REAL : value;
}

static SEXP number_column(const cairs_table *table, size_t column, R_xlen_t rows)
{
    const double *values = cairs_table_numbers(table, column);
    SEXP vector = Rf_allocVector(REALSXP, rows);
    double *copy = REAL(vector);
    for (R_xlen_t row = 0; row < rows; row++)
        copy[row] = with_na(values[row]);
    return vector;
}

static SEXP strings_in(const cairs_table *table, size_t column, R_xlen_t rows)
{
    size_t size;
    const char *text = cairs_table_levels(table, column, &size);
    const int32_t *codes = cairs_table_codes(table, column);
    R_xlen_t count = 0;
    for (size_t at = 0; at < size; at++)
        count += text[at] == 0;

    SEXP levels = PROTECT(Rf_allocVector(STRSXP, count));
    for (R_xlen_t level = 0; level < count; level++, text += strlen(text) + 1)
        SET_STRING_ELT(levels, level, Rf_mkCharCE(text, CE_UTF8));
    SEXP vector = Rf_allocVector(STRSXP, rows);
    const SEXP *strings = STRING_PTR_RO(levels);
    for (R_xlen_t row = 0; row < rows; row++)
        SET_STRING_ELT(vector, row, codes[row] < 0 ? NA_STRING : strings[codes[row]]);
    UNPROTECT(1);
    return vector;
}

/* ---- Text columns ----
 * R takes longer to make a million strings than the library takes to compute their rows, and most
 * text columns are never read. So each is made when it is first used. Until then its data are an
 * external pointer to its table, which keeps the owning handle alive and is tagged with the column.
 */

static R_altrep_class_t text_class;

static R_xlen_t text_length(SEXP vector)
{
    SEXP source = R_altrep_data1(vector);
    return Rf_isNull(source) ? XLENGTH(R_altrep_data2(vector))
                             : (R_xlen_t)cairs_table_row_count(R_ExternalPtrAddr(source));
}

static SEXP text_made(SEXP vector)
{
    SEXP source = R_altrep_data1(vector);
    if (!Rf_isNull(source)) {
        PROTECT(vector);
        size_t column = (size_t)Rf_asReal(R_ExternalPtrTag(source));
        R_set_altrep_data2(vector,
                           strings_in(R_ExternalPtrAddr(source), column, text_length(vector)));
        R_set_altrep_data1(vector, R_NilValue);
        UNPROTECT(1);
    }
    return R_altrep_data2(vector);
}

static void *text_data(SEXP vector, Rboolean writable)
{
    (void)writable;
    return (void *)STRING_PTR_RO(text_made(vector));
}

static SEXP text_at(SEXP vector, R_xlen_t row)
{
    return STRING_ELT(text_made(vector), row);
}

static void text_set(SEXP vector, R_xlen_t row, SEXP value)
{
    PROTECT(value);
    SET_STRING_ELT(text_made(vector), row, value);
    UNPROTECT(1);
}

void register_text_columns(DllInfo *library)
{
    text_class = R_make_altstring_class("text_column", "cairs", library);
    R_set_altrep_Length_method(text_class, text_length);
    R_set_altvec_Dataptr_method(text_class, text_data);
    R_set_altstring_Elt_method(text_class, text_at);
    R_set_altstring_Set_elt_method(text_class, text_set);
}

static SEXP text_column(SEXP owner, const cairs_table *table, size_t column)
{
    SEXP number = PROTECT(Rf_ScalarReal((double)column));
    SEXP source = PROTECT(R_MakeExternalPtr((void *)table, number, owner));
    SEXP vector = R_new_altrep(text_class, source, R_NilValue);
    UNPROTECT(2);
    return vector;
}

/* ---- Tables ---- */

/* What `item` gives for 0, 1 and so on, up to the first NULL. */
static SEXP strings_of(const cairs_table *table, const char *(*item)(const cairs_table *, size_t))
{
    R_xlen_t count = 0;
    while (item(table, count))
        count++;
    SEXP strings = PROTECT(Rf_allocVector(STRSXP, count));
    for (R_xlen_t i = 0; i < count; i++)
        SET_STRING_ELT(strings, i, Rf_mkCharCE(item(table, i), CE_UTF8));
    UNPROTECT(1);
    return strings;
}

static SEXP named_list(const cairs_table *table, const char *(*name)(const cairs_table *, size_t))
{
    SEXP names = PROTECT(strings_of(table, name));
    SEXP list = PROTECT(Rf_allocVector(VECSXP, XLENGTH(names)));
    Rf_setAttrib(list, R_NamesSymbol, names);
    UNPROTECT(2);
    return list;
}

static SEXP table_to_list(SEXP owner, const cairs_table *table)
{
    SEXP parts = PROTECT(Rf_mkNamed(VECSXP, (const char *[]){"columns", "notes", "attached", ""}));
    SEXP columns = SET_VECTOR_ELT(parts, 0, named_list(table, cairs_table_column_name));
    R_xlen_t rows = (R_xlen_t)cairs_table_row_count(table);
    for (size_t i = 0; i < cairs_table_column_count(table); i++)
        SET_VECTOR_ELT(columns, i,
                       cairs_table_column_type(table, i) == CAIRS_COLUMN_NUMBER
                           ? number_column(table, i, rows)
                           : text_column(owner, table, i));
    SET_VECTOR_ELT(parts, 1, strings_of(table, cairs_table_note));
    SEXP attached = SET_VECTOR_ELT(parts, 2, named_list(table, cairs_table_attachment_name));
    for (R_xlen_t i = 0; i < XLENGTH(attached); i++) {
        const char *name = cairs_table_attachment_name(table, i);
        SET_VECTOR_ELT(attached, i, table_to_list(owner, cairs_table_attachment(table, name)));
    }
    UNPROTECT(1);
    return parts;
}

SEXP r_table_to_list(SEXP table)
{
    return table_to_list(table, handle_get(table, TABLE));
}

SEXP r_table_row(SEXP handle)
{
    const cairs_table *table = handle_get(handle, TABLE);
    SEXP row = PROTECT(named_list(table, cairs_table_column_name));
    for (R_xlen_t i = 0; i < XLENGTH(row); i++) {
        const char *name = cairs_table_column_name(table, i);
        SET_VECTOR_ELT(row, i,
                       cairs_table_column_type(table, i) == CAIRS_COLUMN_NUMBER
                           ? Rf_ScalarReal(with_na(cairs_table_number(table, 0, name)))
                           : string_of(cairs_table_text(table, 0, name)));
    }
    UNPROTECT(1);
    return row;
}
