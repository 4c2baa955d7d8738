/* Delimited text to a table. One task reads and splits the next block while the others each turn
 * one column of the block before it into codes. */
#include "io/columns.h"

#include "base/number.h"
#include "io/delimited.h"
#include "io/unicode.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

const option *const TABLE_READ_OPTIONS[] = {JOB_OPTIONS, NULL};

enum {
    FIRST_BLOCK_SIZE = 1 << 14,
    BLOCK_SIZE = 1 << 20,
    LONGEST_RECORD = 1 << 26,
    MOST_SLOTS = 1 << 15,
    MOST_PROBES = 8
};

typedef struct block {
    buffer text;
    edge_list list; /* one more edge than there are columns, for each row */
    size_t rows;
} block;

/* A field of up to 7 bytes is its own key, with its size; a longer one has a hash. */
typedef struct slot {
    uint64_t key;
    int32_t code;
} slot;

/* The fields that a column has seen, so that each is cleaned, stored and later converted once. It
 * stops growing at MOST_SLOTS, after which levels may repeat. */
typedef struct field_memory {
    slot *slots;
    size_t slot_count, filled;
    bool abandoned; /* as for identifiers, which never come twice */
    buffer scratch;
} field_memory;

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

static bool spells_missing(span text)
{
    static const char *const WORDS[] = {"NA", "N/A", "NaN", "NULL", "#N/A", "<NA>", ".", "\\N"};
    for (size_t i = 0; text.size <= 4 && i < COUNT_OF(WORDS); i++)
        if (span_is_caseless(text, WORDS[i]))
            return true;
    return text.size == 0;
}

static uint64_t load_word(const char *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* Never 0, which marks an empty slot. */
static uint64_t key_of(span field)
{
    uint64_t head = load_word(field.bytes);
    if (field.size < 8)
        return (head & ((UINT64_C(1) << 8 * field.size) - 1)) << 8 | (field.size + 1);
    return (head * UINT64_C(0xbf58476d1ce4e5b9) + load_word(field.bytes + field.size - 8)) *
               UINT64_C(0x94d049bb133111eb) |
           0xff;
}

/* The slot that holds `key`, or where it belongs, or any other if the neighbourhood is full. */
static slot *find_slot(const field_memory *memory, uint64_t key)
{
    size_t at = (size_t)(key * UINT64_C(0x9e3779b97f4a7c15) >> 49) & (memory->slot_count - 1);
    slot *found = &memory->slots[at];
    for (size_t probe = 1; found->key != key && found->key && probe < MOST_PROBES; probe++)
        found++;
    return found;
}

static bool grow_memory(field_memory *memory)
{
    field_memory old = *memory;
    size_t count = old.slot_count ? old.slot_count * 8 : 8;
    slot *slots = array_new(count + MOST_PROBES, sizeof *slots);
    if (!slots)
        return false;
    memory->slots = slots;
    memory->slot_count = count;
    for (size_t i = 0; old.slots && i < old.slot_count + MOST_PROBES; i++)
        if (old.slots[i].key)
            *find_slot(memory, old.slots[i].key) = old.slots[i];
    free(old.slots);
    return true;
}

static bool add_level(int32_t *code, strings *levels, span text)
{
    bool missing = spells_missing(text);
    *code = missing ? -1 : (int32_t)levels->count;
    return missing || strings_add(levels, text);
}

/* The slow path: a field that is new or long. `place` is NULL once the memory is abandoned. */
static bool code_field(int32_t *code, strings *levels, field_memory *memory, span field,
                       slot *place)
{
    span text = field_text(field, &memory->scratch);
    if (!place)
        return add_level(code, levels, text);
    uint64_t key = key_of(field);
    if (place->key == key && place->code >= 0) {
        span held = strings_at(levels, (size_t)place->code);
        *code = place->code;
        if (held.size == text.size && memcmp(held.bytes, text.bytes, text.size) == 0)
            return true;
    }
    if (!add_level(code, levels, text))
        return false;
    if (place->key || memory->filled * 2 >= MOST_SLOTS)
        return true;
    *place = (slot){key, *code};
    return ++memory->filled * 8 < memory->slot_count || memory->slot_count >= MOST_SLOTS ||
           grow_memory(memory);
}

static bool code_column(const reading *state, size_t index)
{
    const block *full = state->full;
    table_column *column = &state->table->columns[index];
    field_memory *memory = &state->memories[index];
    if (!ARRAY_RESERVE(column->codes, column->capacity, state->table->rows + full->rows) ||
        (!memory->slots && !grow_memory(memory)))
        return false;
    size_t stride = state->table->column_count + 1;
    size_t levels_before = column->levels.count;
    int32_t *codes = column->codes + state->table->rows;
    for (size_t row = 0; row < full->rows; row++) {
        span field = field_between(full->text.bytes, full->list.edges + row * stride + index);
        uint64_t key = key_of(field);
        slot *place = memory->abandoned ? NULL : find_slot(memory, key);
        if (place && place->key == key && field.size < 8)
            codes[row] = place->code;
        else if (!code_field(&codes[row], &column->levels, memory, field, place))
            return false;
    }
    memory->abandoned |=
        memory->filled * 2 >= MOST_SLOTS && (column->levels.count - levels_before) * 2 > full->rows;
    return !memory->scratch.failed;
}

static int fail_at(const reading *state, size_t line, cairs_error *error)
{
    error_prefix(error, "%s, line %zu", stream_name(state->input), line);
    return CAIRS_ERROR_FORMAT;
}

/* Checks the text from where `from` stood to where the cutter stands. */
static int check_encoding(const reading *state, const splitter *from, cairs_error *error)
{
    span text = {state->cutter.text.bytes + from->at, state->cutter.at - from->at};
    size_t valid = utf8_valid_size(text);
    if (valid == text.size)
        return CAIRS_OK;
    size_t line = from->line;
    for (size_t i = 0; i < valid; i++)
        line += text.bytes[i] == '\n' || (text.bytes[i] == '\r' && text.bytes[i + 1] != '\n');
    error_describe(error, CAIRS_ERROR_FORMAT,
                   "this is not UTF-8 text; save the table as CSV UTF-8");
    return fail_at(state, line, error);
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
    error_describe(error, CAIRS_ERROR_FORMAT, "the header has %zu column%s and this row has %zu; ",
                   width, width == 1 ? "" : "s", fields);
    if (error) {
        size_t size = strlen(error->message);
        snprintf(error->message + size, sizeof error->message - size,
                 fields < width ? "it ends before column '%.60s'"
                                : "there is a value after the last column, '%.60s' (a value that "
                                  "holds the separator needs quotes)",
                 state->table->columns[fields < width ? fields : width - 1].name);
    }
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
        if (used == 0 || (initial == '#' && (!fits || (used == 1 && width > 1))))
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
    for (;;) {
        size_t line = state->cutter.line;
        split_result result = split_record(&state->cutter, &into->list);
        if (result != SPLIT_RECORD) {
            TRY(check_split(state, result, error));
            return check_encoding(state, &start, error);
        }
        TRY(accept_record(state, into, line, error));
    }
}

static int read_step(void *context, size_t worker, size_t task, cairs_error *error)
{
    (void)worker;
    if (task == 0)
        return split_next_block(context, error);
    return code_column(context, task - 1) ? CAIRS_OK : FAIL_MEMORY(error);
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
        error_describe(error, CAIRS_ERROR_FORMAT, "columns %zu and %zu are both named '%.60s'",
                       same + 1, index + 1, text.bytes);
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

static int refuse_other_formats(span head, const char *file, cairs_error *error)
{
    const char *what = NULL;
    if (span_starts_with(head, "\xFF\xFE") || span_starts_with(head, "\xFE\xFF") ||
        (head.size > 3 && !head.bytes[0] != !head.bytes[1] && !head.bytes[0] == !head.bytes[2] &&
         !head.bytes[1] == !head.bytes[3]))
        what = "UTF-16 text";
    else if (span_starts_with(head, "PK\3\4") || span_starts_with(head, "\xD0\xCF\x11\xE0") ||
             span_starts_with(head, "<?xml"))
        what = "a workbook or other document, not delimited text";
    if (what)
        return FAIL(error, CAIRS_ERROR_FORMAT, "%s: this is %s; save the table as CSV UTF-8", file,
                    what);
    return CAIRS_OK;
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
    TRY(refuse_other_formats(cutter->text, state->table->file, error));
    if (span_starts_with(cutter->text, UTF8_BYTE_ORDER_MARK))
        cutter->at = strlen(UTF8_BYTE_ORDER_MARK);
    if (!find_header(cutter))
        return FAIL_MEMORY(error);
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

int table_read_stream(cairs_table **out, stream *input, const job *work, cairs_error *error)
{
    job alone = job_alone();
    work = work ? work : &alone;
    reading state = {.input = input, .cutter = {.text = span_of(""), .cpu = work->cpu, .line = 1}};
    state.full = &state.blocks[0];
    state.next = &state.blocks[1];
    *out = NULL;
    TRY(cairs_table_new(&state.table, 0, error));
    state.table->file = strdup(stream_name(input));
    int status = state.table->file ? read_header(&state, error) : FAIL_MEMORY(error);
    if (status == CAIRS_OK)
        status = read_rows(&state, work, error);

    for (size_t i = 0; state.memories && i < state.table->column_count; i++) {
        free(state.memories[i].slots);
        buffer_release(&state.memories[i].scratch);
    }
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
        status = table_read_stream(out, input, NULL, error);
    stream_close(input);
    source_close(memory);
    return status;
}

static int read_path(cairs_table **out, const char *path, const job *work, cairs_error *error)
{
    stream *input = NULL;
    TRY(stream_open_path(&input, path, error));
    int status = table_read_stream(out, input, work, error);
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
