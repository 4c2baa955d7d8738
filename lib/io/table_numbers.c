/* Numbers in text cells, with decimal points, decimal commas and marks between thousands. */
#include "io/columns.h"

#include "base/number.h"

#include <math.h>
#include <stdlib.h>

/* The sign, digits, points and commas that a cell starts with. */
typedef struct numeral {
    size_t size;
    size_t points, commas;
    char last_mark;
    size_t last_mark_at;
    bool grouped;    /* all marks but the last could stand between thousands */
    bool last_group; /* and so could the last */
} numeral;

static numeral numeral_of(span text)
{
    numeral found = {.grouped = true};
    size_t start = text.size && (text.bytes[0] == '-' || text.bytes[0] == '+');
    size_t digits = 0;
    for (found.size = start; found.size < text.size; found.size++) {
        char letter = text.bytes[found.size];
        if (is_digit(letter)) {
            digits++;
            continue;
        }
        if (letter != '.' && letter != ',')
            break;
        found.grouped &=
            found.last_mark ? digits == 3 : digits >= 1 && digits <= 3 && text.bytes[start] != '0';
        found.points += letter == '.';
        found.commas += letter == ',';
        found.last_mark = letter;
        found.last_mark_at = found.size;
        digits = 0;
    }
    bool exponent = found.size < text.size && to_lower(text.bytes[found.size]) == 'e';
    found.last_group = found.last_mark && found.grouped && digits == 3 && !exponent;
    return found;
}

static bool is_ambiguous(numeral found, decimal_mark decimal)
{
    return found.points + found.commas == 1 && found.last_group &&
           decimal != (found.commas ? MARK_COMMA : MARK_POINT);
}

/* 1,234,567 or 1.234,5 */
static size_t scan_grouped(span text, numeral found, double *value)
{
    char plain[NUMBER_SIZE];
    bool fraction = (found.last_mark == '.' ? found.points : found.commas) == 1;
    bool sound = fraction ? found.grouped : found.last_group && !(found.points && found.commas);
    if (!sound || found.size > sizeof plain)
        return 0;
    size_t size = 0;
    for (size_t i = 0; i < found.size; i++)
        if (fraction && i == found.last_mark_at)
            plain[size++] = '.';
        else if (text.bytes[i] != '.' && text.bytes[i] != ',')
            plain[size++] = text.bytes[i];
    return number_parse((span){plain, size}, value) ? found.size : 0;
}

size_t table_scan_number(const cairs_table *table, span text, double *value)
{
    if (!text.size)
        return 0;
    if (table->decimal == MARK_POINT && number_parse(text, value))
        return text.size;
    numeral found = numeral_of(text);
    if (found.points + found.commas > 1)
        return scan_grouped(text, found, value);
    if (is_ambiguous(found, table->decimal))
        return 0;
    return number_scan(text, found.commas ? ',' : '.', value);
}

/* Why table_scan_number did not take it, to follow "the value ". */
static const char *number_fault(const cairs_table *table, span text)
{
    numeral found = numeral_of(text);
    if (!is_ambiguous(found, table->decimal))
        return "is not a number";
    return found.commas ? "is ambiguous: its comma could mark decimals or thousands; write it with "
                          "a decimal point and no mark for thousands"
                        : "is ambiguous: other numbers here have decimal commas, so its point "
                          "could mark thousands; use one decimal mark and none for thousands";
}

static bool has_comma(const cairs_table *table)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const buffer *text = &table->columns[i].levels.text;
        if (text->size && memchr(text->bytes, ',', text->size))
            return true;
    }
    return false;
}

void table_settle_decimal(cairs_table *table, char separator)
{
    if (!has_comma(table))
        return;
    bool points = false;
    bool commas = false;
    for (size_t i = 0; i < table->column_count; i++)
        for (size_t code = 0; code < table->columns[i].levels.count; code++) {
            span text = strings_at(&table->columns[i].levels, code);
            numeral found = numeral_of(text);
            if (found.points + found.commas != 1 || found.size <= found.last_mark_at + 1)
                continue;
            points |= found.points && !found.last_group;
            /* Semicolons are what a spreadsheet writes where the comma is the decimal mark. */
            commas |= found.commas && (!found.last_group || separator == ';');
        }
    if (commas)
        table->decimal = !points ? MARK_COMMA : separator == ';' ? MARK_MIXED : MARK_POINT;
}

typedef struct conversion {
    const cairs_table *table;
    const strings *levels;
    double *values; /* infinite where a level is no number */
} conversion;

enum { LEVELS_PER_TASK = 1 << 14 };

static int convert_levels(void *context, size_t worker, size_t task, cairs_error *error)
{
    (void)worker;
    (void)error;
    const conversion *shared = context;
    size_t end = (task + 1) * LEVELS_PER_TASK;
    for (size_t code = task * LEVELS_PER_TASK; code < end && code < shared->levels->count; code++) {
        span text = span_trim(strings_at(shared->levels, code));
        double value = NAN;
        bool flag = false;
        if (table_scan_number(shared->table, text, &value) != text.size)
            value = flag_parse(text, &flag) ? (double)flag : INFINITY;
        shared->values[code] = value;
    }
    return CAIRS_OK;
}

static int convert_column(double *numbers, const cairs_table *table, const table_column *column,
                          const job *work, cairs_error *error)
{
    size_t count = column->levels.count;
    conversion shared = {table, &column->levels, array_new(count, sizeof(double))};
    if (!shared.values)
        return FAIL_MEMORY(error);
    int status = job_run(work, NULL, (count + LEVELS_PER_TASK - 1) / LEVELS_PER_TASK,
                         convert_levels, &shared, error);
    for (size_t row = 0; status == CAIRS_OK && row < table->rows; row++) {
        int32_t code = column->codes[row];
        numbers[row] = code < 0 ? NAN : shared.values[code];
        if (isinf(numbers[row])) {
            char place[256];
            status = FAIL(error, CAIRS_ERROR_DATA, "%s, column '%.60s': the value %s",
                          table_locate(table, row, place, sizeof place), column->name,
                          number_fault(table, strings_at(&column->levels, (size_t)code)));
        }
    }
    free(shared.values);
    return status;
}

int table_numbers(double **out, const cairs_table *table, size_t column, const job *work,
                  cairs_error *error)
{
    const table_column *held = &table->columns[column];
    job alone = {.threads = 1};
    if (!(*out = array_new(table->rows, sizeof **out)))
        return FAIL_MEMORY(error);
    if (held->numbers) {
        memcpy(*out, held->numbers, table->rows * sizeof **out);
        return CAIRS_OK;
    }
    int status = convert_column(*out, table, held, work ? work : &alone, error);
    if (status != CAIRS_OK) {
        free(*out);
        *out = NULL;
    }
    return status;
}

int table_require_numbers(double **out, const cairs_table *table, const char *name, const job *work,
                          cairs_error *error)
{
    size_t column;
    TRY(table_require(table, name, &column, error));
    return table_numbers(out, table, column, work, error);
}
