/* Looking into tables. */
#include "io/columns.h"

#include "base/number.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

size_t cairs_table_row_count(const cairs_table *table)
{
    return table ? table->rows : 0;
}

size_t cairs_table_column_count(const cairs_table *table)
{
    return table ? table->column_count : 0;
}

static const table_column *column_at(const cairs_table *table, size_t column)
{
    static const table_column NONE;
    return column < cairs_table_column_count(table) ? &table->columns[column] : &NONE;
}

const char *cairs_table_column_name(const cairs_table *table, size_t column)
{
    return column_at(table, column)->name;
}

int cairs_table_column_type(const cairs_table *table, size_t column)
{
    const table_column *held = column_at(table, column);
    return held->numbers ? CAIRS_COLUMN_NUMBER : held->codes ? CAIRS_COLUMN_TEXT : 0;
}

const double *cairs_table_numbers(const cairs_table *table, size_t column)
{
    return column_at(table, column)->numbers;
}

const int32_t *cairs_table_codes(const cairs_table *table, size_t column)
{
    return column_at(table, column)->codes;
}

const char *cairs_table_levels(const cairs_table *table, size_t column, size_t *size)
{
    const table_column *held = column_at(table, column);
    if (size)
        *size = held->levels.text.size;
    return !held->codes ? NULL : held->levels.count ? held->levels.text.bytes : "";
}

size_t table_level_count(const cairs_table *table, size_t column)
{
    return column_at(table, column)->levels.count;
}

span table_level(const cairs_table *table, size_t column, size_t code)
{
    return strings_at(&table->columns[column].levels, code);
}

size_t table_find_exact(const cairs_table *table, const char *name)
{
    size_t index = table && name ? names_find(&table->column_names, span_of(name)) : NOT_FOUND;
    /* The set numbers distinct names, so it runs behind the columns after a repeated one. */
    while (index != NOT_FOUND && strcmp(table->columns[index].name, name) != 0)
        index++;
    return index;
}

double cairs_table_number(const cairs_table *table, size_t row, const char *name)
{
    const double *cells = cairs_table_numbers(table, table_find_exact(table, name));
    return cells && row < table->rows ? cells[row] : NAN;
}

const char *cairs_table_text(const cairs_table *table, size_t row, const char *name)
{
    return table_cell(table, table_find_exact(table, name), row).bytes;
}

const char *cairs_table_note(const cairs_table *table, size_t index)
{
    return table && index < table->notes.count ? strings_at(&table->notes, index).bytes : NULL;
}

const char *cairs_table_attachment_name(const cairs_table *table, size_t index)
{
    return table && index < table->attachment_count ? table->attachments[index].name : NULL;
}

const cairs_table *cairs_table_attachment(const cairs_table *table, const char *name)
{
    for (size_t i = 0; table && name && i < table->attachment_count; i++)
        if (strcmp(table->attachments[i].name, name) == 0)
            return table->attachments[i].table;
    return NULL;
}

static bool is_filler(char letter)
{
    return is_blank(letter) || letter == '_' || letter == '-';
}

void column_key_append(buffer *key, span name)
{
    for (size_t i = 0; i < name.size; i++)
        if (!is_filler(name.bytes[i]))
            buffer_append(key, &(char){to_lower(name.bytes[i])}, 1);
}

static bool names_are_alike(const char *left, const char *right)
{
    for (;; left++, right++) {
        while (is_filler(*left))
            left++;
        while (is_filler(*right))
            right++;
        if (!*left || to_lower(*left) != to_lower(*right))
            return *left == *right;
    }
}

size_t table_find(const cairs_table *table, const char *name)
{
    size_t found = table_find_exact(table, name);
    for (size_t i = 0; name && found == NOT_FOUND && i < cairs_table_column_count(table); i++)
        if (names_are_alike(table->columns[i].name, name))
            found = i;
    return found;
}

/* A file that lacks its header has a person's values for names, and no message may list those. */
static bool may_lack_header(const cairs_table *table)
{
    bool doubtful = table->rows == 0;
    for (size_t i = 0; i < table->column_count; i++) {
        const table_column *held = &table->columns[i];
        double number;
        doubtful |= number_scan(span_of(held->name), '.', &number) > 0;
        for (size_t level = 0; !doubtful && level < held->levels.count; level++)
            doubtful = span_is(strings_at(&held->levels, level), held->name);
    }
    return doubtful;
}

int table_require(const cairs_table *table, const char *name, size_t *column, cairs_error *error)
{
    enum { MOST_LISTED = 600 };
    *column = table_find(table, name);
    if (*column != NOT_FOUND)
        return CAIRS_OK;
    if (table->file && may_lack_header(table))
        return FAIL(error, CAIRS_ERROR_DATA,
                    "%s has no column '%.60s'; is its first line a header?", table->file, name);
    char list[MOST_LISTED + 80] = "none";
    size_t size = 0;
    size_t listed = 0;
    for (; listed < table->column_count && size < MOST_LISTED; listed++)
        size += (size_t)snprintf(list + size, sizeof list - size, "%s%.60s", listed ? ", " : "",
                                 table->columns[listed].name);
    return FAIL(error, CAIRS_ERROR_DATA, "%s has no column '%.60s'; it has %s%s",
                table->file ? table->file : "the table", name, list,
                listed < table->column_count ? " and more" : "");
}

span table_cell(const cairs_table *table, size_t column, size_t row)
{
    const table_column *held = column_at(table, column);
    if (!held->codes || row >= table->rows || held->codes[row] < 0)
        return (span){0};
    return strings_at(&held->levels, (size_t)held->codes[row]);
}

span table_cell_text(const cairs_table *table, size_t column, size_t row, char *scratch)
{
    const double *cells = cairs_table_numbers(table, column);
    if (!cells || row >= table->rows || isnan(cells[row]))
        return table_cell(table, column, row);
    return (span){scratch, number_format(scratch, cells[row])};
}

/* `known` holds each level's code plus 1, so that a level is hashed once. */
static bool number_distinct(int32_t *codes, names *values, int32_t *known, const cairs_table *table,
                            size_t column)
{
    const int32_t *levels = cairs_table_codes(table, column);
    for (size_t row = 0; row < table->rows; row++) {
        int32_t *memo = levels && levels[row] >= 0 ? &known[levels[row]] : &(int32_t){0};
        if (*memo == 0) {
            char scratch[NUMBER_SIZE];
            span text = table_cell_text(table, column, row, scratch);
            size_t index = text.bytes ? names_add(values, text) : 0;
            if (index == NOT_FOUND)
                return false;
            *memo = text.bytes ? (int32_t)index + 1 : 0;
        }
        codes[row] = *memo - 1;
    }
    return true;
}

int table_distinct(int32_t **codes, names *values, const cairs_table *table, size_t column,
                   cairs_error *error)
{
    int32_t *known = array_new(table_level_count(table, column), sizeof *known);
    *codes = array_new(table->rows, sizeof **codes);
    *values = (names){0};
    bool fine = known && *codes && number_distinct(*codes, values, known, table, column);
    free(known);
    if (fine)
        return CAIRS_OK;
    free(*codes);
    *codes = NULL;
    names_release(values);
    return FAIL_MEMORY(error);
}

const char *table_locate(const cairs_table *table, size_t row, char *text, size_t size)
{
    if (row >= table->file_rows) {
        snprintf(text, size, "row %zu", row + 1);
        return text;
    }
    size_t low = 0;
    for (size_t high = table->mark_count; high - low > 1;) {
        size_t middle = low + (high - low) / 2;
        if (table->marks[middle].row <= row)
            low = middle;
        else
            high = middle;
    }
    /* A long path gives up its beginning, so that the line number always fits. */
    enum { LINE_ROOM = 24 };
    size_t length = strlen(table->file);
    size_t cut = size > LINE_ROOM && length > size - LINE_ROOM ? length - (size - LINE_ROOM) : 0;
    snprintf(text, size, "%s%s, line %zu", cut ? "..." : "", table->file + cut,
             table->marks[low].line + (row - table->marks[low].row));
    return text;
}
