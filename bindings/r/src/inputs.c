/* R values to tables, options and genotypes. */
#include "glue.h"

#include <string.h>

SEXP r_table_new(SEXP rows)
{
    SEXP handle = PROTECT(handle_new(TABLE));
    cairs_table *table;
    cairs_error error;
    int status = cairs_table_new(&table, (size_t)Rf_asReal(rows), &error);
    handle_fill(handle, table, status, &error);
    UNPROTECT(1);
    return handle;
}

SEXP r_table_add_numbers(SEXP table, SEXP name, SEXP values)
{
    cairs_error error;
    check(cairs_table_add_numbers(handle_get(table, TABLE), text_of(name), REAL(values), &error),
          &error);
    return R_NilValue;
}

/* `codes` count from 1 into `levels`; either may hold NA. */
SEXP r_table_add_levels(SEXP table, SEXP name, SEXP codes, SEXP levels)
{
    const SEXP *strings = STRING_PTR_RO(levels);
    const int *given = INTEGER(codes);
    R_xlen_t rows = XLENGTH(codes), count = XLENGTH(levels);
    const char **texts = (const char **)R_alloc(count + 1, sizeof *texts);
    size_t size = 0;
    for (R_xlen_t i = 0; i < count; i++) {
        texts[i] = utf8_of(strings[i]);
        size += strlen(texts[i]) + 1;
    }
    char *packed = R_alloc(size + 1, 1), *end = packed;
    for (R_xlen_t i = 0; i < count; i++)
        end = stpcpy(end, texts[i]) + 1;

    int32_t *shifted = (int32_t *)R_alloc(rows + 1, sizeof *shifted);
    for (R_xlen_t row = 0; row < rows; row++) {
        int code = given[row];
        shifted[row] = code < 1 || code > count || strings[code - 1] == NA_STRING ? -1 : code - 1;
    }
    cairs_error error;
    check(cairs_table_add_levels(handle_get(table, TABLE), text_of(name), shifted, packed, size,
                                 &error),
          &error);
    return R_NilValue;
}

SEXP r_table_set(SEXP handle, SEXP name, SEXP value, SEXP unit)
{
    cairs_table *table = handle_get(handle, TABLE);
    const char *column = text_of(name);
    cairs_error error;
    if (!Rf_isNull(unit))
        check(cairs_table_set_quantity(table, 0, column, Rf_asReal(value), text_of(unit), &error),
              &error);
    else if (Rf_isString(value))
        check(cairs_table_set_text(table, 0, column, text_of(value), &error), &error);
    else
        check(cairs_table_set_number(table, 0, column, Rf_asReal(value), &error), &error);
    return R_NilValue;
}

SEXP r_options_new(void)
{
    SEXP handle = PROTECT(handle_new(OPTIONS));
    cairs_options *options;
    cairs_error error;
    int status = cairs_options_new(&options, &error);
    handle_fill(handle, options, status, &error);
    UNPROTECT(1);
    return handle;
}

SEXP r_options_set(SEXP handle, SEXP name, SEXP value, SEXP is_path)
{
    cairs_options *options = handle_get(handle, OPTIONS);
    const char *option = text_of(name);
    cairs_error error;
    if (TYPEOF(value) == EXTPTRSXP) {
        handle_keep(handle, value);
        check(cairs_options_set_table(options, option, handle_get(value, TABLE), &error), &error);
    } else if (Rf_isString(value)) {
        const char *text = Rf_asLogical(is_path) ? path_of(value) : text_of(value);
        check(cairs_options_set(options, option, text, &error), &error);
    } else {
        check(cairs_options_set_number(options, option, Rf_asReal(value), &error), &error);
    }
    return R_NilValue;
}

SEXP r_genotypes_new(void)
{
    SEXP handle = PROTECT(handle_new(GENOTYPES));
    cairs_genotypes *genotypes;
    cairs_error error;
    int status = cairs_genotypes_new(&genotypes, &error);
    handle_fill(handle, genotypes, status, &error);
    UNPROTECT(1);
    return handle;
}

SEXP r_genotypes_add(SEXP handle, SEXP source)
{
    cairs_genotypes *genotypes = handle_get(handle, GENOTYPES);
    cairs_error error;
    handle_keep(handle, source);
    if (TYPEOF(source) == RAWSXP)
        check(cairs_genotypes_add_buffer(genotypes, RAW(source), XLENGTH(source), &error), &error);
    else
        check(cairs_genotypes_add_file(genotypes, path_of(source), &error), &error);
    return R_NilValue;
}

/* `values` has a row for each person and a column for each variant. */
SEXP r_genotypes_add_dosages(SEXP handle, SEXP variants, SEXP samples, SEXP values)
{
    cairs_error error;
    handle_keep(handle, variants);
    handle_keep(handle, samples);
    handle_keep(handle, values);
    check(cairs_genotypes_add_dosages(handle_get(handle, GENOTYPES), handle_get(variants, TABLE),
                                      handle_get(samples, TABLE), REAL_RO(values), Rf_nrows(values),
                                      1, &error),
          &error);
    return R_NilValue;
}
