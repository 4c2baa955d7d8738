/* Delimited text to a table. One task reads and splits the next block while the others each turn
 * one column of the block before it into codes. */
#include "io/table_coding.h"
#include "io/unicode.h"

#include <math.h>
#include <stdlib.h>

const option *const TABLE_READ_OPTIONS[] = {JOB_OPTIONS, NULL};

enum { FIRST_BLOCK_SIZE = 1 << 14, BLOCK_SIZE = 1 << 20, LONGEST_RECORD = 1 << 26 };

typedef struct reading {
    stream *input;
    cairs_table *table;
    splitter cutter;
    size_t rows_split;
    block blocks[2];
    block *full; /* whose columns are being coded */
    block *next;
    field_memory *memories;
} reading;

static int fail_at(const reading *state, size_t line, cairs_error *error)
{
    error_prefix(error, "%s, line %zu", stream_name(state->input), line);
    return CAIRS_ERROR_FORMAT;
}

/* Checks the text from where `from` stood to where the cutter stands. */
static int check_encoding(const reading *state, const splitter *from, cairs_error *error)
{
    span text = {state->cutter.text.bytes + from->at, state->cutter.at - from->at};
    size_t valid;
    if (!utf8_measure(text, &valid))
        return FAIL_MEMORY(error);
    if (valid == text.size)
        return CAIRS_OK;
    error_describe(error, CAIRS_ERROR_FORMAT,
                   "this is not UTF-8 text; save the table as CSV UTF-8");
    return fail_at(state, from->line + count_line_ends(text.bytes, valid), error);
}

static int check_split(const reading *state, split_result result, cairs_error *error)
{
    if (result == SPLIT_NO_MEMORY)
        return FAIL_MEMORY(error);
    if (result != SPLIT_OPEN_QUOTE)
        return CAIRS_OK;
    error_describe(error, CAIRS_ERROR_FORMAT, "a quote opens a cell and is not closed at its end");
    return fail_at(state, state->cutter.line, error);
}

/* Fills `into` with what the cutter has left, and then with more of the stream. */
static int refill(reading *state, block *into, size_t size, cairs_error *error)
{
    span rest = span_skip(state->cutter.text, state->cutter.at);
    if (rest.size > LONGEST_RECORD)
        return FAIL(error, CAIRS_ERROR_LIMIT,
                    "%s, line %zu: a row is longer than %d MB, or a quote is not closed",
                    stream_name(state->input), state->cutter.line, LONGEST_RECORD >> 20);
    if (rest.bytes != into->text.bytes) {
        into->text.size = 0;
        buffer_append(&into->text, rest.bytes, rest.size);
    }
    size = size > rest.size ? size : rest.size;
    size_t got = 0;
    char *space = buffer_reserve(&into->text, size);
    if (!space)
        return FAIL_MEMORY(error);
    if (!state->cutter.last)
        TRY(stream_read(state->input, space, size, &got, error));
    memset(space + got, 0, BUFFER_SLACK);
    into->text.size += got;
    state->cutter.text = (span){into->text.bytes, into->text.size};
    state->cutter.at = 0;
    state->cutter.last = got < size;
    return CAIRS_OK;
}

static size_t fields_used(const char *text, const uint32_t *edges, size_t fields)
{
    while (fields && field_is_empty(field_between(text, edges + fields - 1)))
        fields--;
    return fields;
}

static int note_line(reading *state, size_t line, cairs_error *error)
{
    cairs_table *table = state->table;
    const line_mark *last = table->mark_count ? &table->marks[table->mark_count - 1] : NULL;
    size_t row = state->rows_split++;
    if (row >= MOST_TABLE_ROWS)
        return FAIL(error, CAIRS_ERROR_LIMIT, "%s: more than %d rows", table->file,
                    MOST_TABLE_ROWS);
    if (last && line - last->line == row - last->row)
        return CAIRS_OK;
    if (!ARRAY_RESERVE(table->marks, table->mark_capacity, table->mark_count + 1))
        return FAIL_MEMORY(error);
    table->marks[table->mark_count++] = (line_mark){row, line};
    return CAIRS_OK;
}

static int fail_ragged(const reading *state, size_t fields, size_t line, cairs_error *error)
{
    size_t width = state->table->column_count;
    bool is_short = fields < width;
    error_describe(error, CAIRS_ERROR_FORMAT,
                   "the header has %zu column%s and this row has %zu; %s '%.60s'%s", width,
                   width == 1 ? "" : "s", fields,
                   is_short ? "it ends before column" : "there is a value after the last column,",
                   state->table->columns[is_short ? fields : width - 1].name,
                   is_short ? "" : " (a value that holds the separator needs quotes)");
    return fail_at(state, line, error);
}

/* Whether a row says the names again, as where two files were joined. */
static bool repeats_header(const reading *state, const char *text, const uint32_t *edges)
{
    for (size_t i = 0; i < state->table->column_count; i++) {
        span field = field_between(text, edges + i);
        while (field.size && (field.bytes[0] == '"' || field.bytes[0] == '#'))
            field = span_skip(field, 1);
        field.size -= field.size && field.bytes[field.size - 1] == '"';
        const char *name = state->table->columns[i].name;
        if (!field.size || field.bytes[0] != name[0] || !span_is(field, name))
            return false;
    }
    return state->table->column_count > 1;
}

/* Keeps the record just split as a row, unless it is empty or a comment. */
static int accept_record(reading *state, block *into, size_t line, cairs_error *error)
{
    size_t width = state->table->column_count;
    size_t first = into->rows * (width + 1);
    const char *text = into->text.bytes;
    const uint32_t *edges = into->list.edges + first;
    size_t fields = into->list.count - first - 1;
    char initial = text[(uint32_t)(edges[0] + 1)];
    into->list.count = first;
    if (fields != width || initial < '0' || initial == state->cutter.separator) {
        size_t used = fields_used(text, edges, fields);
        bool fits = fields >= width && used <= width;
        /* An identifier may start with '#' too, and its row must not go without a word. */
        bool is_remark = used == 1 ? width > 1 : !fits && !is_digit(text[(uint32_t)(edges[0] + 2)]);
        if (used == 0 || (initial == '#' && is_remark))
            return CAIRS_OK;
        if (!fits)
            return fail_ragged(state, fields < width ? fields : used, line, error);
    }
    if (repeats_header(state, text, edges)) {
        error_describe(error, CAIRS_ERROR_FORMAT, "the header comes again; remove this line");
        return fail_at(state, line, error);
    }
    into->list.count += width + 1;
    into->rows++;
    return note_line(state, line, error);
}

static int split_next_block(reading *state, cairs_error *error)
{
    block *into = state->next;
    into->rows = into->list.count = 0;
    TRY(refill(state, into, state->cutter.last ? 1 : BLOCK_SIZE, error));
    splitter start = state->cutter;
    int status = CAIRS_OK;
    for (split_result result = SPLIT_RECORD; status == CAIRS_OK && result == SPLIT_RECORD;) {
        size_t line = state->cutter.line;
        result = split_record(&state->cutter, &into->list);
        status = result == SPLIT_RECORD ? accept_record(state, into, line, error)
                                        : check_split(state, result, error);
    }
    /* Bytes that are not text explain any fault in the rows. */
    TRY(check_encoding(state, &start, error));
    return status;
}

static int read_step(void *context, size_t worker, size_t task, cairs_error *error)
{
    (void)worker;
    reading *state = context;
    if (task == 0)
        return split_next_block(state, error);
    return code_column(state->table, task - 1, &state->memories[task - 1], state->full)
               ? CAIRS_OK
               : FAIL_MEMORY(error);
}

static int read_rows(reading *state, const job *work, cairs_error *error)
{
    cairs_table *table = state->table;
    if (!(state->memories = array_new(table->column_count, sizeof *state->memories)))
        return FAIL_MEMORY(error);
    do {
        job step = *work;
        step.threads = state->full->rows && !state->cutter.last ? work->threads : 1;
        TRY(job_run(&step, NULL, state->full->rows ? table->column_count + 1 : 1, read_step, state,
                    error));
        table->file_rows = table->rows += state->full->rows;
        block *done = state->full;
        state->full = state->next;
        state->next = done;
        if (!state->cutter.last)
            TRY(job_report(work, "reading a table", NAN, error));
    } while (state->full->rows || !state->cutter.last);
    table_settle_decimal(table, state->cutter.separator);
    return CAIRS_OK;
}

static int add_column(reading *state, span name, names *keys, size_t line, cairs_error *error)
{
    size_t index = state->table->column_count;
    buffer text = {0};
    if (index == 0 && span_starts_with(name, "#"))
        name = span_trim(span_skip(name, 1));
    if (name.size)
        buffer_append(&text, name.bytes, name.size);
    else
        buffer_printf(&text, "column_%zu", index + 1);
    buffer key = {0};
    column_key_append(&key, (span){text.bytes, text.size});
    buffer_append(&key, "", 0);
    size_t same = text.failed || key.failed ? NOT_FOUND : names_add(keys, span_of(key.bytes));
    int status = CAIRS_OK;
    if (same < index) {
        error_describe(error, CAIRS_ERROR_FORMAT,
                       "columns %zu and %zu have the same name, or the header is missing", same + 1,
                       index + 1);
        status = fail_at(state, line, error);
    } else if (same == NOT_FOUND || !table_new_codes(state->table, text.bytes, NULL)) {
        status = FAIL_MEMORY(error);
    }
    buffer_release(&text);
    buffer_release(&key);
    return status;
}

static int name_columns(reading *state, const edge_list *list, size_t line, cairs_error *error)
{
    const char *text = state->cutter.text.bytes;
    size_t width = list->count ? fields_used(text, list->edges, list->count - 1) : 0;
    if (width == 0)
        return FAIL(error, CAIRS_ERROR_FORMAT, "%s: the table is empty: it has no header",
                    state->table->file);
    if (width > MOST_TABLE_COLUMNS)
        return FAIL(error, CAIRS_ERROR_LIMIT, "%s: more than %d columns", state->table->file,
                    MOST_TABLE_COLUMNS);
    names keys = {0};
    buffer scratch = {0};
    int status = CAIRS_OK;
    for (size_t i = 0; status == CAIRS_OK && i < width; i++) {
        span name = span_trim(field_text(field_between(text, list->edges + i), &scratch));
        status = scratch.failed ? FAIL_MEMORY(error) : add_column(state, name, &keys, line, error);
    }
    names_release(&keys);
    buffer_release(&scratch);
    return status;
}

/* Whether the text holds enough lines, besides comments, to tell the header by. */
static bool has_sample(span text)
{
    enum { ENOUGH_LINES = 8 };
    size_t lines = 0;
    for (size_t i = 1; i < text.size && lines < ENOUGH_LINES; i++)
        lines += (text.bytes[i - 1] == '\n' || text.bytes[i - 1] == '\r') &&
                 !is_blank(text.bytes[i]) && text.bytes[i] != '#';
    return lines == ENOUGH_LINES || text.size > LONGEST_RECORD;
}

static int read_header(reading *state, cairs_error *error)
{
    splitter *cutter = &state->cutter;
    edge_list *list = &state->full->list;
    do
        TRY(refill(state, state->full, FIRST_BLOCK_SIZE, error));
    while (!cutter->last && !has_sample(cutter->text));
    splitter top = *cutter;
    cutter->at = cutter->text.size - span_without_mark(cutter->text).size;
    if (!find_header(cutter))
        return FAIL_MEMORY(error);
    TRY(check_encoding(state, &top, error));
    splitter start = *cutter;
    split_result result;
    while ((result = split_record(cutter, list)) == SPLIT_END && !cutter->last) {
        TRY(refill(state, cutter->text.bytes == state->full->text.bytes ? state->next : state->full,
                   BLOCK_SIZE, error));
        start = *cutter;
    }
    TRY(check_split(state, result, error));
    TRY(check_encoding(state, &start, error));
    TRY(name_columns(state, list, start.line, error));
    if (cutter->text.bytes == state->next->text.bytes)
        TRY(refill(state, state->full, 1, error));
    return CAIRS_OK;
}

static int read_stream(cairs_table **out, stream *input, const job *work, cairs_error *error)
{
    job alone = job_alone();
    work = work ? work : &alone;
    reading state = {.input = input, .cutter = {.text = span_of(""), .cpu = work->cpu, .line = 1}};
    state.full = &state.blocks[0];
    state.next = &state.blocks[1];
    *out = NULL;
    stream_limit_growth(input);
    TRY(cairs_table_new(&state.table, 0, error));
    state.table->file = strdup(stream_name(input));
    int status = state.table->file ? read_header(&state, error) : FAIL_MEMORY(error);
    if (status == CAIRS_OK)
        status = read_rows(&state, work, error);

    for (size_t i = 0; state.memories && i < state.table->column_count; i++)
        field_memory_release(&state.memories[i]);
    free(state.memories);
    for (size_t i = 0; i < COUNT_OF(state.blocks); i++) {
        buffer_release(&state.blocks[i].text);
        free(state.blocks[i].list.edges);
    }
    if (status == CAIRS_OK)
        *out = state.table;
    else
        cairs_table_free(state.table);
    return status;
}

int table_read_text(cairs_table **out, const char *name, span text, cairs_error *error)
{
    source *memory = NULL;
    stream *input = NULL;
    *out = NULL;
    int status = source_open_memory(&memory, name, text.bytes, text.size, error);
    if (status == CAIRS_OK)
        status = stream_open(&input, memory, error);
    if (status == CAIRS_OK)
        status = read_stream(out, input, NULL, error);
    stream_close(input);
    source_close(memory);
    return status;
}

static int read_path(cairs_table **out, const char *path, const job *work, cairs_error *error)
{
    stream *input = NULL;
    TRY(stream_open_path(&input, path, error));
    int status = read_stream(out, input, work, error);
    stream_close(input);
    return status;
}

int cairs_table_read(cairs_table **out, const char *path, const cairs_options *options,
                     cairs_error *error)
{
    if (!out)
        return FAIL_NULL(error, "out");
    *out = NULL;
    if (!path)
        return FAIL_NULL(error, "path");
    settings chosen;
    TRY(settings_check(&chosen, options, TABLE_READ_OPTIONS, error));
    return read_path(out, path, &chosen.work, error);
}

int table_from_setting(const cairs_table **out, cairs_table **owned, const settings *chosen,
                       const char *name, size_t index, cairs_error *error)
{
    *out = *owned = NULL;
    if (index >= setting_count(chosen, name))
        return CAIRS_OK;
    const char *path = setting_text_at(chosen, name, index);
    if (path)
        TRY(read_path(owned, path, &chosen->work, error));
    *out = path ? *owned : setting_table_at(chosen, name, index);
    return CAIRS_OK;
}
