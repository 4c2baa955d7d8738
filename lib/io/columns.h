/* How a table is held, for the table_*.c files alone. Everyone else uses io/table.h. */
#ifndef CAIRS_IO_COLUMNS_H
#define CAIRS_IO_COLUMNS_H

#include "io/table.h"

/* Strings back to back, each with its NUL. Unlike `names`, they may repeat. Starts zeroed. */
typedef struct strings {
    size_t count;
    buffer text;
    size_t *starts; /* count + 1 offsets, once there is a string */
    size_t capacity;
} strings;

/* On failure the list is unchanged. */
bool strings_add(strings *list, span text);
void strings_release(strings *list);

static inline span strings_at(const strings *list, size_t index)
{
    size_t start = list->starts[index];
    return (span){list->text.bytes + start, list->starts[index + 1] - start - 1};
}

typedef struct table_column {
    char *name;
    double *numbers; /* exactly one of these two is not NULL */
    int32_t *codes;
    size_t capacity;
    strings levels;
} table_column;

/* From `row` on, rows and lines advance together. */
typedef struct line_mark {
    size_t row;
    size_t line;
} line_mark;

typedef struct table_attachment {
    char *name;
    cairs_table *table;
} table_attachment;

/* How to read 1.234 and 1,234, which could each be a thousand or so. */
typedef enum decimal_mark { MARK_POINT, MARK_COMMA, MARK_MIXED } decimal_mark;

struct cairs_table {
    size_t rows;
    table_column *columns;
    size_t column_count, column_capacity;
    names column_names;
    strings notes;
    table_attachment *attachments;
    size_t attachment_count, attachment_capacity;

    /* For a table that was read. */
    char *file;
    size_t file_rows;
    line_mark *marks;
    size_t mark_count, mark_capacity;
    decimal_mark decimal;
};

enum { MOST_TABLE_ROWS = INT32_MAX - 1, MOST_TABLE_COLUMNS = 1 << 20 };

/* Appends `name` in the form by which table_find compares names. */
void column_key_append(buffer *key, span name);

/* Sets table->decimal from the numbers that can be read only one way. */
void table_settle_decimal(cairs_table *table, char separator);

#endif
