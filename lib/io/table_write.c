/* A table as TSV, CSV or JSON. Workers format runs of rows while the caller writes earlier ones. */
#include "io/columns.h"

#include "base/number.h"
#include "io/delimited.h"
#include "io/output.h"
#include "io/unicode.h"

#include <math.h>
#include <stdlib.h>

typedef enum table_format { FORMAT_TSV, FORMAT_CSV, FORMAT_JSON } table_format;

static const option FORMAT_OPTIONS[] = {
    {"format", OPTION_CHOICE, "tsv|csv|json", "tsv",
     "tsv is for programs; csv is for spreadsheets, and marks text that they would reword"},
    {0}};
const option *const TABLE_WRITE_OPTIONS[] = {FORMAT_OPTIONS, JOB_OPTIONS, NULL};

enum { CELLS_PER_RUN = 1 << 14, RUNS_PER_WORKER = 4, COPY_STEP = 32 };

/* A column, ready to be copied from. */
typedef struct printed_column {
    const double *numbers;
    const int32_t *codes;
    const strings *levels; /* the column's own, or `escaped` */
    strings escaped;
    buffer lead; /* what comes before each cell, with any columns that never vary */
} printed_column;

typedef int (*table_sink)(void *context, const void *bytes, size_t size, cairs_error *error);

typedef struct writing {
    const cairs_table *table;
    table_format format;
    table_sink sink;
    void *sink_context;
    printed_column *columns; /* those that vary, and one more whose lead ends the row */
    size_t varying;
    size_t row_room; /* the most that a row takes besides its text */
    size_t run_rows;
    size_t first_row; /* of the runs being formatted */
    buffer *formatted;
    buffer *waiting;
    size_t waiting_count;
} writing;

/* False if the text cannot be JSON. */
static bool append_escaped(buffer *out, span text, table_format format)
{
    if (format == FORMAT_JSON)
        return append_json_string(out, text);
    append_field(out, text, format == FORMAT_CSV);
    return true;
}

static int fail_encoding(size_t column, cairs_error *error)
{
    return FAIL(error, CAIRS_ERROR_DATA, "column %zu has text that is not UTF-8, which JSON needs",
                column + 1);
}

static int escape_levels(printed_column *column, size_t index, table_format format,
                         cairs_error *error)
{
    const strings *levels = column->levels;
    size_t plain = 0;
    while (format != FORMAT_JSON && plain < levels->count &&
           field_is_plain(strings_at(levels, plain), format == FORMAT_CSV))
        plain++;
    if (plain == levels->count)
        return CAIRS_OK;
    buffer text = {0};
    int status = CAIRS_OK;
    for (size_t code = 0; status == CAIRS_OK && code < levels->count; code++) {
        text.size = 0;
        if (!append_escaped(&text, strings_at(levels, code), format))
            status = fail_encoding(index, error);
        else if (text.failed || !strings_add(&column->escaped, (span){text.bytes, text.size}))
            status = FAIL_MEMORY(error);
    }
    buffer_release(&text);
    column->levels = &column->escaped;
    return status;
}

/* Copies whole steps, so both sides need BUFFER_SLACK. */
static char *copy_over(char *to, const char *from, size_t size)
{
    size_t at = 0;
    do
        memcpy(to + at, from + at, COPY_STEP);
    while ((at += COPY_STEP) < size);
    return to + size;
}

static size_t room_for(const writing *state, size_t first, size_t end)
{
    size_t room = (end - first) * state->row_room;
    for (size_t i = 0; i < state->varying; i++) {
        const printed_column *column = &state->columns[i];
        for (size_t row = first; column->codes && row < end; row++)
            if (column->codes[row] >= 0)
                room += strings_at(column->levels, (size_t)column->codes[row]).size;
    }
    return room;
}

static inline char *format_cell(char *at, const printed_column *column, size_t row, bool json)
{
    if (column->codes && column->codes[row] >= 0) {
        span text = strings_at(column->levels, (size_t)column->codes[row]);
        return copy_over(at, text.bytes, text.size);
    }
    double value = column->numbers ? column->numbers[row] : NAN;
    if (!isnan(value) && !(json && isinf(value)))
        return at + number_format(at, value);
    memcpy(at, json ? "null" : "NA\0\0", sizeof "null");
    return at + (json ? 4 : 2);
}

static bool format_run(const writing *state, buffer *text, size_t first)
{
    size_t rows = state->table->rows;
    size_t end = rows - first < state->run_rows ? rows : first + state->run_rows;
    bool json = state->format == FORMAT_JSON;
    text->size = 0;
    char *at = buffer_reserve(text, room_for(state, first, end));
    if (!at)
        return false;
    for (size_t row = first; row < end; row++) {
        const printed_column *column = state->columns;
        for (; column < state->columns + state->varying; column++)
            at = format_cell(copy_over(at, column->lead.bytes, column->lead.size), column, row,
                             json);
        at = copy_over(at, column->lead.bytes, column->lead.size);
        if (json) {
            *at++ = '}';
            if (row + 1 < rows)
                *at++ = ',';
        }
        *at++ = '\n';
    }
    text->size = (size_t)(at - text->bytes);
    return true;
}

static bool is_constant(const table_column *column, size_t rows)
{
    const char *cells = column->codes ? (const char *)column->codes : (const char *)column->numbers;
    size_t size = column->codes ? sizeof *column->codes : sizeof *column->numbers;
    return rows && memcmp(cells, cells + size, (rows - 1) * size) == 0;
}

static const char *separator_before(size_t index, table_format format)
{
    if (index == 0)
        return format == FORMAT_JSON ? "{" : "";
    return format == FORMAT_TSV ? "\t" : ",";
}

/* Half the columns of a result say what made it, and are formatted once. */
static int prepare_column(writing *state, size_t index, cairs_error *error)
{
    const table_column *from = &state->table->columns[index];
    printed_column *column = &state->columns[state->varying];
    bool json = state->format == FORMAT_JSON;
    strings_release(&column->escaped);
    *column = (printed_column){from->numbers, from->codes, &from->levels, .lead = column->lead};
    buffer *lead = &column->lead;
    buffer_append_text(lead, separator_before(index, state->format));
    if (json && !append_json_string(lead, span_of(from->name)))
        return fail_encoding(index, error);
    buffer_append_text(lead, json ? ":" : "");
    TRY(escape_levels(column, index, state->format, error));
    if (!is_constant(from, state->table->rows))
        state->varying++;
    else if (buffer_reserve(lead, column->levels->text.size + NUMBER_SIZE))
        lead->size = (size_t)(format_cell(lead->bytes + lead->size, column, 0, json) - lead->bytes);
    return lead->failed ? FAIL_MEMORY(error) : CAIRS_OK;
}

static int prepare_columns(writing *state, cairs_error *error)
{
    for (size_t i = 0; i < state->table->column_count; i++)
        TRY(prepare_column(state, i, error));
    state->row_room = sizeof "},\n";
    for (size_t i = 0; i <= state->varying; i++)
        state->row_room += state->columns[i].lead.size + NUMBER_SIZE;
    return buffer_reserve(&state->columns[state->varying].lead, 1) ? CAIRS_OK : FAIL_MEMORY(error);
}

static int write_waiting(writing *state, cairs_error *error)
{
    size_t count = state->waiting_count;
    state->waiting_count = 0;
    for (size_t i = 0; i < count; i++)
        TRY(state->sink(state->sink_context, state->waiting[i].bytes, state->waiting[i].size,
                        error));
    return CAIRS_OK;
}

static int write_step(void *context, size_t worker, size_t task, cairs_error *error)
{
    writing *state = context;
    if (worker == 0)
        TRY(write_waiting(state, error));
    if (!format_run(state, &state->formatted[task], state->first_row + task * state->run_rows))
        return FAIL_MEMORY(error);
    return CAIRS_OK;
}

static int write_rows(writing *state, const job *work, size_t most_runs, cairs_error *error)
{
    size_t rows = state->table->column_count ? state->table->rows : 0;
    while (state->first_row < rows) {
        size_t runs = (rows - state->first_row + state->run_rows - 1) / state->run_rows;
        runs = runs < most_runs ? runs : most_runs;
        if (state->first_row)
            TRY(job_report(work, "writing a table", (double)state->first_row / (double)rows,
                           error));
        TRY(job_run(work, NULL, runs, write_step, state, error));
        TRY(write_waiting(state, error));
        buffer *written = state->waiting;
        state->waiting = state->formatted;
        state->waiting_count = runs;
        state->formatted = written;
        state->first_row += runs * state->run_rows;
    }
    return write_waiting(state, error);
}

static int write_header(const writing *state, cairs_error *error)
{
    buffer line = {0};
    for (size_t i = 0; state->format != FORMAT_JSON && i < state->table->column_count; i++) {
        buffer_append_text(&line, separator_before(i, state->format));
        append_escaped(&line, span_of(state->table->columns[i].name), state->format);
    }
    buffer_append_text(&line, state->format == FORMAT_JSON ? "[\n" : "\n");
    int status = line.failed ? FAIL_MEMORY(error)
                             : state->sink(state->sink_context, line.bytes, line.size, error);
    buffer_release(&line);
    return status;
}

static int write_table(writing state, const job *work, cairs_error *error)
{
    size_t width = state.table->column_count;
    size_t most_runs = work->threads * RUNS_PER_WORKER;
    buffer *runs = array_new(2 * most_runs, sizeof *runs);
    state.columns = array_new(width + 1, sizeof *state.columns);
    state.run_rows = CELLS_PER_RUN / (width + 1) + 1;
    int status = runs && state.columns ? prepare_columns(&state, error) : FAIL_MEMORY(error);
    if (status == CAIRS_OK)
        status = write_header(&state, error);
    if (status == CAIRS_OK) {
        state.formatted = runs;
        state.waiting = runs + most_runs;
        status = write_rows(&state, work, most_runs, error);
    }
    if (status == CAIRS_OK && state.format == FORMAT_JSON)
        status = state.sink(state.sink_context, "]\n", 2, error);

    for (size_t i = 0; runs && i < 2 * most_runs; i++)
        buffer_release(&runs[i]);
    for (size_t i = 0; state.columns && i <= width; i++) {
        strings_release(&state.columns[i].escaped);
        buffer_release(&state.columns[i].lead);
    }
    free(runs);
    free(state.columns);
    return status;
}

static int sink_to_buffer(void *context, const void *bytes, size_t size, cairs_error *error)
{
    buffer *text = context;
    buffer_append(text, bytes, size);
    return text->failed ? FAIL_MEMORY(error) : CAIRS_OK;
}

int table_append_tsv(buffer *text, const cairs_table *table, cairs_error *error)
{
    return write_table((writing){table, FORMAT_TSV, sink_to_buffer, text}, &(job){.threads = 1},
                       error);
}

static int sink_to_file(void *context, const void *bytes, size_t size, cairs_error *error)
{
    return output_write(context, bytes, size, error);
}

int cairs_table_write(const cairs_table *table, const char *path, const cairs_options *options,
                      cairs_error *error)
{
    if (!table || !path)
        return FAIL_NULL(error, table ? "path" : "table");
    settings chosen;
    output *file = NULL;
    TRY(settings_check(&chosen, options, TABLE_WRITE_OPTIONS, error));
    TRY(output_open(&file, path, error));
    writing state = {table, (table_format)setting_choice(&chosen, "format"), sink_to_file, file};
    return output_finish(file, write_table(state, &chosen.work, error), error);
}

typedef struct host_writer {
    cairs_writer write;
    void *context;
} host_writer;

static int sink_to_host(void *context, const void *bytes, size_t size, cairs_error *error)
{
    const host_writer *host = context;
    if (host->write(host->context, bytes, size))
        return FAIL(error, CAIRS_ERROR_FILE, "the table could not be written");
    return CAIRS_OK;
}

int cairs_table_stream(const cairs_table *table, cairs_writer write, void *context,
                       const cairs_options *options, cairs_error *error)
{
    if (!table || !write)
        return FAIL_NULL(error, table ? "write" : "table");
    settings chosen;
    TRY(settings_check(&chosen, options, TABLE_WRITE_OPTIONS, error));
    host_writer host = {write, context};
    writing state = {table, (table_format)setting_choice(&chosen, "format"), sink_to_host, &host};
    return write_table(state, &chosen.work, error);
}
