/* Making tables and filling them. */
#include "io/columns.h"

#include "base/number.h"

#include <math.h>
#include <stdlib.h>

bool strings_add(strings *list, span text)
{
    if (list->count >= INT32_MAX || !ARRAY_RESERVE(list->starts, list->capacity, list->count + 2))
        return false;
    /* A cell may be set from another of its column, whose text moves as the list grows. */
    size_t offset = (uintptr_t)text.bytes - (uintptr_t)list->text.bytes;
    char *space = buffer_reserve(&list->text, text.size);
    list->text.failed = false;
    if (!space)
        return false;
    memcpy(space, offset < list->text.size ? list->text.bytes + offset : text.bytes, text.size);
    space[text.size] = '\0';
    list->starts[list->count++] = list->text.size;
    list->starts[list->count] = list->text.size += text.size + 1;
    return true;
}

void strings_release(strings *list)
{
    buffer_release(&list->text);
    free(list->starts);
    *list = (strings){0};
}

static int check_rows(size_t rows, cairs_error *error)
{
    if (rows > MOST_TABLE_ROWS)
        return FAIL(error, CAIRS_ERROR_LIMIT, "a table holds at most %d rows", MOST_TABLE_ROWS);
    return CAIRS_OK;
}

int cairs_table_new(cairs_table **out, size_t rows, cairs_error *error)
{
    if (!out)
        return FAIL_NULL(error, "out");
    *out = NULL;
    TRY(check_rows(rows, error));
    if (!(*out = array_new(1, sizeof **out)))
        return FAIL_MEMORY(error);
    (*out)->rows = rows;
    return CAIRS_OK;
}

static void column_release(table_column *column)
{
    free(column->name);
    free(column->numbers);
    free(column->codes);
    strings_release(&column->levels);
}

void cairs_table_free(cairs_table *table) // NOLINT(misc-no-recursion): attachments are tables
{
    if (!table)
        return;
    for (size_t i = 0; i < table->column_count; i++)
        column_release(&table->columns[i]);
    for (size_t i = 0; i < table->attachment_count; i++) {
        free(table->attachments[i].name);
        cairs_table_free(table->attachments[i].table);
    }
    names_release(&table->column_names);
    strings_release(&table->notes);
    free(table->columns);
    free(table->attachments);
    free(table->file);
    free(table->marks);
    free(table);
}

/* Makes the cells from `first` up to `rows` exist and be missing. */
static bool column_extend(table_column *column, int type, size_t first, size_t rows)
{
    size_t needed = rows ? rows : 1;
    if (type == CAIRS_COLUMN_TEXT) {
        if (!ARRAY_RESERVE(column->codes, column->capacity, needed))
            return false;
        memset(column->codes + first, 0xff, (rows - first) * sizeof *column->codes);
        return true;
    }
    if (!ARRAY_RESERVE(column->numbers, column->capacity, needed))
        return false;
    for (size_t row = first; row < rows; row++)
        column->numbers[row] = NAN;
    return true;
}

/* Takes `levels`, which is NULL for numbers. The name may repeat an earlier one, which hides it. */
static table_column *append_column(cairs_table *table, const char *name, strings *levels)
{
    table_column column = {.name = strdup(name), .levels = levels ? *levels : (strings){0}};
    int type = levels ? CAIRS_COLUMN_TEXT : CAIRS_COLUMN_NUMBER;
    if (!column.name || !column_extend(&column, type, 0, table->rows) ||
        !ARRAY_RESERVE(table->columns, table->column_capacity, table->column_count + 1) ||
        names_add(&table->column_names, span_of(name)) == NOT_FOUND) {
        table->column_names.text.failed = false;
        column_release(&column);
        return NULL;
    }
    table->columns[table->column_count] = column;
    return &table->columns[table->column_count++];
}

double *table_new_numbers(cairs_table *table, const char *name)
{
    table_column *column = append_column(table, name, NULL);
    return column ? column->numbers : NULL;
}

/* Copies NUL-terminated strings that lie back to back. */
static bool strings_from_block(strings *list, const char *block, size_t size, size_t expected)
{
    buffer_append(&list->text, block, size);
    bool fine = !list->text.failed && ARRAY_RESERVE(list->starts, list->capacity, expected + 2);
    for (size_t at = 0; fine && at < size;) {
        list->starts[list->count++] = at;
        at += strlen(block + at) + 1;
        list->starts[list->count] = at;
        fine = ARRAY_RESERVE(list->starts, list->capacity, list->count + 2);
    }
    if (!fine)
        strings_release(list);
    return fine;
}

int32_t *table_new_codes(cairs_table *table, const char *name, const names *levels)
{
    strings copy = {0};
    if (levels && levels->count) {
        if (!ARRAY_RESERVE(copy.starts, copy.capacity, levels->count + 1))
            return NULL;
        buffer_append(&copy.text, levels->text.bytes, levels->text.size);
        if (copy.text.failed) {
            strings_release(&copy);
            return NULL;
        }
        for (copy.starts[0] = 0; copy.count < levels->count; copy.count++)
            copy.starts[copy.count + 1] = levels->ends[copy.count] + 1;
    }
    table_column *column = append_column(table, name, &copy);
    return column ? column->codes : NULL;
}

int table_add_constant(cairs_table *table, const char *name, const char *text, cairs_error *error)
{
    strings level = {0};
    if (text && !strings_add(&level, span_of(text))) {
        strings_release(&level);
        return FAIL_MEMORY(error);
    }
    table_column *column = append_column(table, name, &level);
    if (!column)
        return FAIL_MEMORY(error);
    if (text)
        memset(column->codes, 0, table->rows * sizeof *column->codes);
    return CAIRS_OK;
}

static int check_name(const cairs_table *table, const char *name, cairs_error *error)
{
    if (!table || !name)
        return FAIL_NULL(error, table ? "name" : "table");
    if (!*name)
        return FAIL(error, CAIRS_ERROR_ARGUMENT, "a column needs a name");
    return CAIRS_OK;
}

static int check_new_column(const cairs_table *table, const char *name, const void *cells,
                            cairs_error *error)
{
    TRY(check_name(table, name, error));
    if (!cells && table->rows)
        return FAIL_NULL(error, "the column's values");
    if (names_find(&table->column_names, span_of(name)) != NOT_FOUND)
        return FAIL(error, CAIRS_ERROR_ARGUMENT, "the table already has a column '%.60s'", name);
    return CAIRS_OK;
}

int cairs_table_add_numbers(cairs_table *table, const char *name, const double *values,
                            cairs_error *error)
{
    TRY(check_new_column(table, name, values, error));
    double *cells = table_new_numbers(table, name);
    if (!cells)
        return FAIL_MEMORY(error);
    if (table->rows)
        memcpy(cells, values, table->rows * sizeof *cells);
    return CAIRS_OK;
}

int cairs_table_add_levels(cairs_table *table, const char *name, const int32_t *codes,
                           const char *levels, size_t size, cairs_error *error)
{
    TRY(check_new_column(table, name, codes, error));
    if (size && (!levels || levels[size - 1] != '\0'))
        return FAIL(error, CAIRS_ERROR_ARGUMENT, "the levels of '%.60s' must end with a NUL", name);
    strings copy = {0};
    if (!strings_from_block(&copy, levels, size, size < table->rows ? size : table->rows))
        return FAIL_MEMORY(error);
    for (size_t row = 0; row < table->rows; row++)
        if (codes[row] != -1 && (size_t)codes[row] >= copy.count) {
            strings_release(&copy);
            return FAIL(error, CAIRS_ERROR_ARGUMENT, "codes[%zu] of '%.60s' names no level", row,
                        name);
        }
    table_column *column = append_column(table, name, &copy);
    if (!column)
        return FAIL_MEMORY(error);
    if (table->rows)
        memcpy(column->codes, codes, table->rows * sizeof *codes);
    return CAIRS_OK;
}

/* Finds or adds the column, and adds rows until there is one numbered `row`. */
static int reach_cell(table_column **out, cairs_table *table, size_t row, const char *name,
                      bool text, cairs_error *error)
{
    TRY(check_name(table, name, error));
    TRY(check_rows(row < SIZE_MAX ? row + 1 : row, error));
    size_t index = table_find_exact(table, name);
    *out = index != NOT_FOUND ? &table->columns[index]
                              : append_column(table, name, text ? &(strings){0} : NULL);
    if (!*out)
        return FAIL_MEMORY(error);
    if (row < table->rows)
        return CAIRS_OK;
    for (size_t i = 0; i < table->column_count; i++)
        if (!column_extend(&table->columns[i], cairs_table_column_type(table, i), table->rows,
                           row + 1))
            return FAIL_MEMORY(error);
    table->rows = row + 1;
    return CAIRS_OK;
}

/* A value that was set lately is shared, so that a column of a few words stays small. */
static bool set_level(strings *levels, int32_t *code, const char *value)
{
    enum { RECENT = 8 };
    if (!value) {
        *code = -1;
        return true;
    }
    for (size_t back = 1; back <= RECENT && back <= levels->count; back++)
        if (span_is(strings_at(levels, levels->count - back), value)) {
            *code = (int32_t)(levels->count - back);
            return true;
        }
    if (!strings_add(levels, span_of(value)))
        return false;
    *code = (int32_t)(levels->count - 1);
    return true;
}

static bool set_level_from_number(strings *levels, int32_t *code, double value)
{
    char text[NUMBER_SIZE];
    number_format(text, value);
    return set_level(levels, code, isnan(value) ? NULL : text);
}

static bool column_to_text(table_column *column, size_t rows)
{
    table_column text = {0};
    bool fine = column_extend(&text, CAIRS_COLUMN_TEXT, 0, rows);
    for (size_t row = 0; fine && row < rows; row++)
        fine = set_level_from_number(&text.levels, &text.codes[row], column->numbers[row]);
    if (!fine) {
        column_release(&text);
        return false;
    }
    text.name = column->name;
    free(column->numbers);
    *column = text;
    return true;
}

/* A number set in a column of text is written as text, and text turns a column of numbers into
 * text: one patient's cholesterol may have a unit while the next one's has none. */
int cairs_table_set_number(cairs_table *table, size_t row, const char *name, double value,
                           cairs_error *error)
{
    table_column *column = NULL;
    TRY(reach_cell(&column, table, row, name, false, error));
    if (column->numbers)
        column->numbers[row] = value;
    else if (!set_level_from_number(&column->levels, &column->codes[row], value))
        return FAIL_MEMORY(error);
    return CAIRS_OK;
}

int cairs_table_set_text(cairs_table *table, size_t row, const char *name, const char *value,
                         cairs_error *error)
{
    table_column *column = NULL;
    TRY(reach_cell(&column, table, row, name, true, error));
    if (column->numbers && !value)
        column->numbers[row] = NAN;
    else if ((column->numbers && !column_to_text(column, table->rows)) ||
             !set_level(&column->levels, &column->codes[row], value))
        return FAIL_MEMORY(error);
    return CAIRS_OK;
}

int cairs_table_set_quantity(cairs_table *table, size_t row, const char *name, double value,
                             const char *unit, cairs_error *error)
{
    if (!unit)
        return FAIL_NULL(error, "unit");
    buffer text = {0};
    buffer_append_number(&text, value);
    buffer_printf(&text, "%s%s", *unit ? " " : "", unit);
    int status = text.failed ? FAIL_MEMORY(error)
                             : cairs_table_set_text(table, row, name,
                                                    isnan(value) ? NULL : text.bytes, error);
    buffer_release(&text);
    return status;
}

int table_note(cairs_table *table, cairs_error *error, const char *format, ...)
{
    buffer line = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&line, format, arguments);
    va_end(arguments);
    bool added = !line.failed && strings_add(&table->notes, (span){line.bytes, line.size});
    buffer_release(&line);
    return added ? CAIRS_OK : FAIL_MEMORY(error);
}

int table_attach(cairs_table *table, const char *name, cairs_table *attachment, cairs_error *error)
{
    char *copy = strdup(name);
    if (!copy || !ARRAY_RESERVE(table->attachments, table->attachment_capacity,
                                table->attachment_count + 1)) {
        free(copy);
        cairs_table_free(attachment);
        return FAIL_MEMORY(error);
    }
    table->attachments[table->attachment_count++] = (table_attachment){copy, attachment};
    return CAIRS_OK;
}

int table_copy_column(cairs_table *table, const char *name, const cairs_table *from, size_t column,
                      cairs_error *error)
{
    const table_column *original = &from->columns[column];
    if (original->numbers)
        return cairs_table_add_numbers(table, name, original->numbers, error);
    return cairs_table_add_levels(table, name, original->codes, original->levels.text.bytes,
                                  original->levels.text.size, error);
}
