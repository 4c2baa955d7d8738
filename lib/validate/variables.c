/* Columns as lists of numbers and as groups. */
#include "base/number.h"
#include "stats/summary.h"
#include "validate/study.h"

#include <math.h>
#include <stdlib.h>

int variables_add(variables *list, span name, double *values, cairs_error *error)
{
    variable item = {strndup(name.bytes, name.size), values};
    if (item.name && values && list->count < MOST_VARIABLES &&
        ARRAY_RESERVE(list->items, list->capacity, list->count + 1)) {
        list->items[list->count++] = item;
        return CAIRS_OK;
    }
    free(item.name);
    free(values);
    if (list->count == MOST_VARIABLES)
        return FAIL(error, CAIRS_ERROR_LIMIT, "%.*s makes more than %d variables of one kind",
                    SPAN_PRINT(name), MOST_VARIABLES);
    return FAIL_MEMORY(error);
}

void variables_release(variables *list)
{
    for (size_t i = 0; i < list->count; i++) {
        free(list->items[i].name);
        free(list->items[i].values);
    }
    free(list->items);
}

void grouping_release(grouping *groups)
{
    free(groups->name);
    free(groups->codes);
    names_release(&groups->levels);
}

typedef struct level {
    span text;
    double value; /* infinite unless the text is a number */
    size_t code;
} level;

static int compare_levels(const void *left, const void *right)
{
    const level *a = left;
    const level *b = right;
    if (a->value != b->value)
        return a->value < b->value ? -1 : 1;
    return strcmp(a->text.bytes, b->text.bytes);
}

/* Renumbers the codes, so that the order of the rows has no part in a result. */
static int sort_levels(grouping *out, const names *found, size_t rows, cairs_error *error)
{
    level *levels = array_new(found->count, sizeof *levels);
    int32_t *places = array_new(found->count, sizeof *places);
    bool done = levels && places;
    for (size_t i = 0; done && i < found->count; i++) {
        levels[i] = (level){names_at(found, i), .code = i};
        if (!number_parse(levels[i].text, &levels[i].value))
            levels[i].value = INFINITY;
    }
    if (done)
        qsort(levels, found->count, sizeof *levels, compare_levels);
    for (size_t i = 0; done && i < found->count; i++) {
        places[levels[i].code] = (int32_t)i;
        done = names_add(&out->levels, levels[i].text) != NOT_FOUND;
    }
    for (size_t row = 0; done && row < rows; row++)
        if (out->codes[row] >= 0)
            out->codes[row] = places[out->codes[row]];
    free(levels);
    free(places);
    return done ? CAIRS_OK : FAIL_MEMORY(error);
}

static int read_levels(grouping *out, const sources *all, source_column column, cairs_error *error)
{
    names found = {0};
    int status = sources_distinct(&out->codes, &found, all, column, error);
    if (status == CAIRS_OK)
        status = sort_levels(out, &found, all->rows, error);
    names_release(&found);
    return status;
}

/* "White" and "white" may be one level, and "Aa" and "AA" are two, so neither is assumed. */
static int check_spellings(const grouping *groups, source_column column, size_t rows,
                           cairs_error *error)
{
    names seen = {0};
    buffer key = {0};
    int status = CAIRS_OK;
    for (size_t code = 0; status == CAIRS_OK && code < groups->levels.count; code++) {
        span text = names_at(&groups->levels, code);
        double value;
        key.size = 0;
        if (number_parse(text, &value))
            buffer_append_number(&key, value);
        else
            buffer_append(&key, text.bytes,
                          text.size - (text.size > 1 && text.bytes[text.size - 1] == '.'));
        for (size_t i = 0; i < key.size; i++)
            key.bytes[i] = to_lower(key.bytes[i]);
        size_t before = seen.count;
        if (key.failed || names_add(&seen, (span){key.bytes, key.size}) == NOT_FOUND)
            status = FAIL_MEMORY(error);
        for (size_t row = 0; status == CAIRS_OK && seen.count == before && row < rows; row++)
            if (groups->codes[row] == (int32_t)code)
                status = sources_refuse(
                    column, row,
                    "has a level that another row spells differently, in its "
                    "letter case, full stop or zeros; make them alike, or plainly distinct",
                    error);
    }
    names_release(&seen);
    buffer_release(&key);
    return status;
}

/* Gives how many cuts `text` lists, or 0 unless it is rising numbers between commas. */
static size_t parse_cuts(double *cuts, span text)
{
    size_t count = 0;
    for (; text.size; count++)
        if (count == MOST_LEVELS - 1 ||
            !number_parse(span_trim(span_cut(&text, ',')), &cuts[count]) ||
            (count && cuts[count] <= cuts[count - 1]))
            return 0;
    return count;
}

static int name_ranges(names *levels, const double *cuts, size_t count, cairs_error *error)
{
    buffer text = {0};
    bool done = true;
    for (size_t i = 0; done && i <= count; i++) {
        text.size = 0;
        buffer_append_text(&text, i == 0 ? "under " : NUMBER_TEXT(cuts[i - 1], 15));
        buffer_append_text(&text, i == 0 ? "" : i < count ? " to under " : " or more");
        if (i < count)
            buffer_append_text(&text, NUMBER_TEXT(cuts[i], 15));
        done = !text.failed && names_add(levels, (span){text.bytes, text.size}) == i;
    }
    buffer_release(&text);
    return done ? CAIRS_OK : FAIL_MEMORY(error);
}

int grouping_read(grouping *out, const sources *all, const char *request, cairs_error *error)
{
    double cuts[MOST_LEVELS];
    const char *colon = strrchr(request, ':');
    size_t count = colon ? parse_cuts(cuts, span_of(colon + 1)) : 0;
    out->name = strndup(request, count ? (size_t)(colon - request) : strlen(request));
    if (!out->name)
        return FAIL_MEMORY(error);
    source_column column;
    TRY(sources_find(&column, all, span_of(out->name), error));
    if (count == 0) {
        TRY(read_levels(out, all, column, error));
        return check_spellings(out, column, all->rows, error);
    }
    TRY(name_ranges(&out->levels, cuts, count, error));
    double *values = NULL;
    TRY(sources_numbers(&values, all, column, error));
    out->codes = array_new(all->rows, sizeof *out->codes);
    for (size_t row = 0; out->codes && row < all->rows; row++)
        out->codes[row] =
            isnan(values[row]) ? -1 : (int32_t)sorted_count_through(cuts, count, values[row]);
    free(values);
    return out->codes ? CAIRS_OK : FAIL_MEMORY(error);
}

static int add_indicators(variables *list, const grouping *category, size_t rows, span name,
                          cairs_error *error)
{
    /* A category of one level, or none, still says who is missing. */
    size_t count = category->levels.count ? category->levels.count : 1;
    for (size_t code = count > 1; code < count; code++) {
        double *values = array_new(rows, sizeof *values);
        for (size_t row = 0; values && row < rows; row++)
            values[row] =
                category->codes[row] < 0 ? NAN : (double)(category->codes[row] == (int32_t)code);
        TRY(variables_add(list, name, values, error));
    }
    return CAIRS_OK;
}

static bool has_number(const names *levels, const cairs_table *table)
{
    double value;
    for (size_t i = 0; i < levels->count; i++)
        if (table_scan_number(table, names_at(levels, i), &value) == names_at(levels, i).size)
            return true;
    return false;
}

int covariate_read(variables *list, const sources *all, span name, bool is_category,
                   cairs_error *error)
{
    source_column column;
    TRY(sources_find(&column, all, name, error));
    double *values = NULL;
    int as_numbers = is_category ? CAIRS_OK : sources_numbers(&values, all, column, error);
    if (!is_category && as_numbers == CAIRS_OK)
        return variables_add(list, name, values, error);
    if (as_numbers == CAIRS_ERROR_MEMORY || as_numbers == CAIRS_ERROR_CANCELLED)
        return as_numbers;
    grouping category = {0};
    int status = read_levels(&category, all, column, error);
    /* Words among numbers are slips, not levels. */
    if (status == CAIRS_OK && has_number(&category.levels, column.from->table))
        status = as_numbers;
    if (status == CAIRS_OK)
        status = check_spellings(&category, column, all->rows, error);
    if (status == CAIRS_OK)
        status = add_indicators(list, &category, all->rows, name, error);
    grouping_release(&category);
    return status;
}
