#include "validate/sources.h"

#include "base/number.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { NAME_SIZE = 256 };

typedef struct identifiers {
    int32_t *codes;
    names values;
    int32_t *rows; /* of each value */
} identifiers;

static void identifiers_release(identifiers *found)
{
    free(found->codes);
    free(found->rows);
    names_release(&found->values);
}

static int read_identifiers(identifiers *out, const joined_table *from, const char *name,
                            cairs_error *error)
{
    size_t column = table_find(from->table, name);
    if (column == NOT_FOUND)
        column = table_find(from->table, "sample_id");
    if (column == NOT_FOUND)
        TRY(table_require(from->table, name, &column, error));
    TRY(table_distinct(&out->codes, &out->values, from->table, column, error));
    out->rows = array_new(out->values.count, sizeof *out->rows);
    if (!out->rows)
        return FAIL_MEMORY(error);
    memset(out->rows, -1, out->values.count * sizeof *out->rows);
    for (size_t row = 0; row < cairs_table_row_count(from->table); row++) {
        if (out->codes[row] < 0)
            continue;
        if (out->rows[out->codes[row]] >= 0)
            return sources_refuse((source_column){from, column}, row,
                                  "repeats an earlier row, so the tables cannot be joined", error);
        out->rows[out->codes[row]] = (int32_t)row;
    }
    return CAIRS_OK;
}

static int pair_rows(joined_table *from, const identifiers *ours, const identifiers *theirs,
                     size_t rows, cairs_error *error)
{
    from->rows = array_new(rows, sizeof *from->rows);
    if (!from->rows)
        return FAIL_MEMORY(error);
    size_t paired = 0;
    for (size_t row = 0; row < rows; row++) {
        int32_t code = ours->codes[row];
        size_t found =
            code < 0 ? NOT_FOUND : names_find(&theirs->values, names_at(&ours->values, code));
        from->rows[row] = found == NOT_FOUND ? -1 : theirs->rows[found];
        paired += from->rows[row] >= 0;
    }
    return paired ? CAIRS_OK
                  : FAIL(error, CAIRS_ERROR_DATA, "a joined table has no sample ID of the cohort");
}

int sources_open(sources *out, const cairs_table *cohort, const settings *chosen,
                 cairs_error *error)
{
    size_t count = 1 + setting_count(chosen, "join");
    *out = (sources){cairs_table_row_count(cohort), .work = &chosen->work};
    out->tables = array_new(count, sizeof *out->tables);
    if (!out->tables)
        return FAIL_MEMORY(error);
    out->count = count;
    out->tables[0].table = cohort;
    const char *name = setting_text(chosen, "id");
    identifiers ours = {0};
    int status = count > 1 ? read_identifiers(&ours, out->tables, name, error) : CAIRS_OK;
    for (size_t i = 1; status == CAIRS_OK && i < count; i++) {
        joined_table *from = &out->tables[i];
        identifiers theirs = {0};
        status = table_from_setting(&from->table, &from->owned, chosen, "join", i - 1, error);
        if (status == CAIRS_OK)
            status = read_identifiers(&theirs, from, name, error);
        if (status == CAIRS_OK)
            status = pair_rows(from, &ours, &theirs, out->rows, error);
        identifiers_release(&theirs);
    }
    identifiers_release(&ours);
    return status;
}

void sources_release(sources *all)
{
    for (size_t i = 0; i < all->count; i++) {
        cairs_table_free(all->tables[i].owned);
        free(all->tables[i].rows);
    }
    free(all->tables);
}

int sources_find(source_column *out, const sources *all, span name, cairs_error *error)
{
    char text[NAME_SIZE];
    if (name.size >= sizeof text)
        return FAIL(error, CAIRS_ERROR_LIMIT, "a column's name is over %d bytes", NAME_SIZE - 1);
    snprintf(text, sizeof text, "%.*s", (int)name.size, name.bytes);
    char *at = strrchr(text, '@');
    uint64_t place = 0;
    if (at && number_parse_unsigned(span_of(at + 1), &place) && place < all->count) {
        *at = '\0';
        out->from = &all->tables[place];
        return table_require(out->from->table, text, &out->index, error);
    }
    *out = (source_column){0};
    for (size_t i = 0; i < all->count; i++) {
        size_t index = table_find(all->tables[i].table, text);
        if (index != NOT_FOUND && out->from)
            return FAIL(error, CAIRS_ERROR_ARGUMENT,
                        "two tables have a column %s: write %s@%zu or %s@%zu, where 0 is the "
                        "cohort and 1 the first joined table",
                        text, text, (size_t)(out->from - all->tables), text, i);
        if (index != NOT_FOUND)
            *out = (source_column){&all->tables[i], index};
    }
    if (out->from)
        return CAIRS_OK;
    out->from = all->tables;
    return table_require(out->from->table, text, &out->index, error);
}

int sources_numbers(double **out, const sources *all, source_column column, cairs_error *error)
{
    const int32_t *rows = column.from->rows;
    TRY(table_numbers(out, column.from->table, column.index, all->work, error));
    if (!rows)
        return CAIRS_OK;
    double *theirs = *out;
    *out = array_new(all->rows, sizeof **out);
    for (size_t row = 0; *out && row < all->rows; row++)
        (*out)[row] = rows[row] < 0 ? NAN : theirs[rows[row]];
    free(theirs);
    return *out ? CAIRS_OK : FAIL_MEMORY(error);
}

int sources_distinct(int32_t **codes, names *values, const sources *all, source_column column,
                     cairs_error *error)
{
    const int32_t *rows = column.from->rows;
    TRY(table_distinct(codes, values, column.from->table, column.index, error));
    if (!rows)
        return CAIRS_OK;
    int32_t *theirs = *codes;
    *codes = array_new(all->rows, sizeof **codes);
    for (size_t row = 0; *codes && row < all->rows; row++)
        (*codes)[row] = rows[row] < 0 ? -1 : theirs[rows[row]];
    free(theirs);
    return *codes ? CAIRS_OK : FAIL_MEMORY(error);
}

int sources_refuse(source_column column, size_t row, const char *problem, cairs_error *error)
{
    char place[sizeof error->message / 2];
    const joined_table *from = column.from;
    table_locate(from->table, from->rows ? (size_t)from->rows[row] : row, place, sizeof place);
    return FAIL(error, CAIRS_ERROR_DATA, "%s: column %s %s", place,
                cairs_table_column_name(from->table, column.index), problem);
}

/* Numbers are read while their file's decimal mark is still known. */
static int copy_column(cairs_table *merged, const sources *all, source_column column,
                       cairs_error *error)
{
    const char *name = cairs_table_column_name(column.from->table, column.index);
    double *numbers = NULL;
    int32_t *codes = NULL;
    names values = {0};
    int status = sources_numbers(&numbers, all, column, error);
    if (status == CAIRS_OK) {
        status = cairs_table_add_numbers(merged, name, numbers, error);
    } else if (status != CAIRS_ERROR_MEMORY && status != CAIRS_ERROR_CANCELLED) {
        status = sources_distinct(&codes, &values, all, column, error);
        int32_t *cells = status == CAIRS_OK ? table_new_codes(merged, name, &values) : NULL;
        if (cells)
            memcpy(cells, codes, all->rows * sizeof *codes);
        else if (status == CAIRS_OK)
            status = FAIL_MEMORY(error);
    }
    free(numbers);
    free(codes);
    names_release(&values);
    return status;
}

int sources_merge(cairs_table **out, const sources *all, cairs_error *error)
{
    TRY(cairs_table_new(out, all->rows, error));
    for (const joined_table *from = all->tables; from < all->tables + all->count; from++)
        for (size_t index = 0; index < cairs_table_column_count(from->table); index++)
            if (table_find(*out, cairs_table_column_name(from->table, index)) == NOT_FOUND)
                TRY(copy_column(*out, all, (source_column){from, index}, error));
    return CAIRS_OK;
}
