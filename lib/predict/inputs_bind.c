/* Which column or constant each input comes from, and in which unit. */
#include "predict/reasons.h"

#include <stdlib.h>

enum { LONGEST_LISTING = 300 };

#define YES_NO_REMARKS "yn|ny|yesno|noyes|tf|truefalse|01|10|1yes|1yes0no|0no1yes"

/* How well a header names an input. */
typedef enum likeness { UNLIKE, BY_ALIAS, BY_NAME } likeness;

typedef struct header {
    char room[KEY_SIZE];
    span key;     /* of the text before any bracket */
    span bracket; /* the text from the first bracket on */
} header;

static void header_read(header *out, const char *name)
{
    span text = span_of(name);
    size_t before = strcspn(name, "([");
    out->bracket = span_skip(text, before);
    out->key = spelling_key(out->room, (span){name, before});
}

static bool is_word_and_unit(const input *field, span key, span word)
{
    if (key.size < word.size || memcmp(key.bytes, word.bytes, word.size) != 0)
        return false;
    return key.size == word.size || unit_find(field, span_skip(key, word.size));
}

static likeness likeness_of(const input *field, span name_key, const header *found)
{
    if (found->key.bytes[0] == name_key.bytes[0] && is_word_and_unit(field, found->key, name_key))
        return BY_NAME;
    for (span rest = span_of(field->aliases); rest.size;)
        if (is_word_and_unit(field, found->key, span_cut(&rest, '|')))
            return BY_ALIAS;
    return UNLIKE;
}

static int fail_unit(const input *field, int code, const char *where, cairs_error *error)
{
    buffer known = {0};
    append_units(&known, field);
    int status = known.failed ? FAIL_MEMORY(error)
                              : FAIL(error, code,
                                     "'%s' names no unit of %s, which takes %s; state it with the "
                                     "option unit %s=UNIT",
                                     where, field->name, known.bytes, field->name);
    buffer_release(&known);
    return status;
}

/* A shorter spelling, such as "gl" or "pct", could be there by chance. */
static const unit *unit_within(const input *field, span key)
{
    for (const unit *each = field->units; each->name; each++)
        for (span rest = span_of(each->keys); rest.size;) {
            span word = span_cut(&rest, '|');
            for (size_t at = 1; at + word.size <= key.size; at++)
                if (word.size >= (at + word.size == key.size ? 3U : 4U) &&
                    memcmp(key.bytes + at, word.bytes, word.size) == 0)
                    return each;
        }
    return NULL;
}

/* In brackets, in the name, or in a row under the header: "LDL (mmol/L)", "ldl_mmol_l". */
static const unit *unit_of_column(const input *field, const cairs_table *patients,
                                  const header *found)
{
    char room[KEY_SIZE];
    const unit *stated = unit_find(field, spelling_key(room, found->bracket));
    if (!stated)
        stated = unit_within(field, found->key);
    if (!stated)
        stated = unit_find(field, spelling_key(room, table_cell(patients, field->column, 0)));
    return stated;
}

/* Brackets can change what a column means, as in "smoker (ever)" or "diabetes (1=no, 2=yes)". */
static int check_remark(const input *field, const cairs_table *patients, const header *found,
                        cairs_error *error)
{
    static const char *const HARMLESS[KIND_TEXT + 1] = {
        [KIND_NUMBER] = "decile|110|sd",
        [KIND_FLAG] = YES_NO_REMARKS,
        [KIND_SMOKING] = YES_NO_REMARKS "|current|currentformernever|neverformercurrent"};
    span key = spelling_key((char[KEY_SIZE]){0}, found->bracket);
    if (field->units || !HARMLESS[field->kind] || !key.size ||
        key_among(key, HARMLESS[field->kind]))
        return CAIRS_OK;
    const char *name = cairs_table_column_name(patients, field->column);
    return FAIL(error, CAIRS_ERROR_DATA,
                "the brackets in the header '%s' may make it something other than %s; if they do "
                "not, say so with the option column '%s=%s'",
                name, field->name, field->name, name);
}

static void bind_column(input *field, const cairs_table *patients, size_t column)
{
    field->present = true;
    field->column = column;
    field->numbers = cairs_table_numbers(patients, column);
}

static int bind_by_header(input *field, const cairs_table *patients, const header *headers,
                          cairs_error *error)
{
    char room[KEY_SIZE];
    span name_key = spelling_key(room, span_of(field->name));
    size_t count = cairs_table_column_count(patients);
    likeness best = UNLIKE;
    size_t rival = NOT_FOUND;
    for (size_t column = 0; column < count; column++) {
        likeness like = likeness_of(field, name_key, &headers[column]);
        if (like > best) {
            best = like;
            rival = NOT_FOUND;
            bind_column(field, patients, column);
        } else if (like && like == best) {
            rival = column;
        }
    }
    if (rival != NOT_FOUND)
        return FAIL(
            error, CAIRS_ERROR_DATA,
            "the columns '%s' and '%s' could both be %s; choose with the option column %s=HEADER",
            cairs_table_column_name(patients, field->column),
            cairs_table_column_name(patients, rival), field->name, field->name);
    return best ? check_remark(field, patients, &headers[field->column], error) : CAIRS_OK;
}

/* ---- Options of the form NAME=VALUE ---- */

static int read_pair(input **named, span *value, input inputs[INPUTS], const settings *chosen,
                     const char *option_name, size_t index, cairs_error *error)
{
    const char *text = setting_text_at(chosen, option_name, index);
    *value = span_of(text);
    span key = spelling_key((char[KEY_SIZE]){0}, span_cut(value, '='));
    *value = span_trim(*value);
    if (!value->size)
        return FAIL(error, CAIRS_ERROR_ARGUMENT, "option %s takes NAME=VALUE", option_name);
    /* From the last, since a model's covariate may have the name of an input that it does not use.
     */
    for (size_t id = INPUTS; id-- > 0;) {
        *named = &inputs[id];
        if (inputs[id].name &&
            span_is(spelling_key((char[KEY_SIZE]){0}, span_of(inputs[id].name)), key.bytes))
            return CAIRS_OK;
    }
    buffer known = {0};
    for (size_t id = 0; id < INPUTS; id++)
        if (inputs[id].need)
            buffer_printf(&known, " %s", inputs[id].name);
    int status = known.failed
                     ? FAIL_MEMORY(error)
                     : FAIL(error, CAIRS_ERROR_ARGUMENT,
                            "option %s names '%.*s', which is no input; this model takes%s",
                            option_name, (int)strcspn(text, "="), text, known.bytes);
    buffer_release(&known);
    return status;
}

static int apply_columns(input inputs[INPUTS], const cairs_table *patients, const settings *chosen,
                         cairs_error *error)
{
    for (size_t i = 0; i < setting_count(chosen, "column"); i++) {
        input *named;
        span theirs;
        size_t column;
        TRY(read_pair(&named, &theirs, inputs, chosen, "column", i, error));
        TRY(table_require(patients, theirs.bytes, &column, error));
        if (named->need)
            bind_column(named, patients, column);
    }
    return CAIRS_OK;
}

static int apply_units(input inputs[INPUTS], const settings *chosen, cairs_error *error)
{
    for (size_t i = 0; i < setting_count(chosen, "unit"); i++) {
        input *named;
        span text;
        TRY(read_pair(&named, &text, inputs, chosen, "unit", i, error));
        const unit *stated = unit_find(named, spelling_key((char[KEY_SIZE]){0}, text));
        if (!stated)
            return fail_unit(named, CAIRS_ERROR_ARGUMENT, text.bytes, error);
        if (named->stated && named->stated != stated)
            return FAIL(error, CAIRS_ERROR_DATA, "%s is said to be in both %s and %s", named->name,
                        named->stated->name, stated->name);
        named->stated = stated;
    }
    return CAIRS_OK;
}

static int apply_constants(input inputs[INPUTS], const settings *chosen, cairs_error *error)
{
    for (size_t i = 0; i < setting_count(chosen, "set"); i++) {
        input *named;
        span value;
        TRY(read_pair(&named, &value, inputs, chosen, "set", i, error));
        if (named->need)
            named->constant = value;
    }
    return CAIRS_OK;
}

/* ---- The whole ---- */

static int bind_one(input *field, const cairs_table *patients, const header *headers,
                    cairs_table *noted, cairs_error *error)
{
    if (field->constant.bytes) {
        bool replaces = field->present || table_find(patients, field->name) != NOT_FOUND;
        field->present = true;
        field->numbers = NULL;
        if (replaces && noted)
            return table_note(noted, error, "The option set replaces the table's own %s.",
                              field->name);
        return CAIRS_OK;
    }
    if (!field->present)
        TRY(bind_by_header(field, patients, headers, error));
    if (field->present && field->units)
        field->stated = unit_of_column(field, patients, &headers[field->column]);
    return CAIRS_OK;
}

/* Brackets that hold no unit we know may hold one that we do not. */
static int check_brackets(const input inputs[INPUTS], const cairs_table *patients,
                          const header *headers, cairs_error *error)
{
    for (const input *each = inputs; each < inputs + INPUTS; each++)
        if (each->present && !each->constant.bytes && each->units && !each->stated &&
            headers[each->column].bracket.size)
            return fail_unit(each, CAIRS_ERROR_DATA,
                             cairs_table_column_name(patients, each->column), error);
    return CAIRS_OK;
}

static int check_required(const input inputs[INPUTS], cairs_error *error)
{
    buffer absent = {0};
    const char *first = NULL;
    for (const input *each = inputs; each < inputs + INPUTS; each++) {
        if (each->need == NEED_REQUIRED && !each->present) {
            buffer_printf(&absent, "%s%s", first ? ", " : "", each->name);
            first = first ? first : each->name;
        }
    }
    int status = absent.failed ? FAIL_MEMORY(error) : CAIRS_OK;
    if (status == CAIRS_OK && first)
        status = FAIL(error, CAIRS_ERROR_DATA,
                      "the patients table has no column %s. Name a header with the option column "
                      "%s=HEADER, or state a value for everyone with the option set %s=VALUE",
                      absent.bytes, first, first);
    buffer_release(&absent);
    return status;
}

/* An optional input under a header that is not recognised would otherwise be lost without a word.
 */
static int note_unused(const input inputs[INPUTS], const cairs_table *patients, cairs_table *noted,
                       cairs_error *error)
{
    buffer unused = {0};
    for (size_t column = 0; column < cairs_table_column_count(patients); column++) {
        bool is_used = false;
        for (const input *each = inputs; each < inputs + INPUTS; each++)
            is_used |= each->present && !each->constant.bytes && each->column == column;
        if (is_used)
            continue;
        if (unused.size > LONGEST_LISTING) {
            buffer_append_text(&unused, " and others");
            break;
        }
        buffer_append_text(&unused, unused.size ? ", " : "");
        buffer_append_text(&unused, cairs_table_column_name(patients, column));
    }
    int status = unused.failed ? FAIL_MEMORY(error) : CAIRS_OK;
    if (status == CAIRS_OK && unused.size)
        status = table_note(noted, error, "Columns that the risk does not use: %s.", unused.bytes);
    buffer_release(&unused);
    return status;
}

static int bind_all(input inputs[INPUTS], const cairs_table *patients, const header *headers,
                    const settings *chosen, cairs_table *noted, cairs_error *error)
{
    TRY(apply_columns(inputs, patients, chosen, error));
    TRY(apply_constants(inputs, chosen, error));
    for (size_t id = 0; id < INPUTS; id++)
        if (inputs[id].need)
            TRY(bind_one(&inputs[id], patients, headers, noted, error));
    TRY(apply_units(inputs, chosen, error));
    TRY(check_brackets(inputs, patients, headers, error));
    for (size_t id = 0; id < INPUTS; id++)
        TRY(input_prepare(&inputs[id], patients, error));
    TRY(check_required(inputs, error));
    return noted ? note_unused(inputs, patients, noted, error) : CAIRS_OK;
}

int inputs_bind(input inputs[INPUTS], const cairs_table *patients, const settings *chosen,
                cairs_table *noted, cairs_error *error)
{
    size_t count = cairs_table_column_count(patients);
    header *headers = array_new(count, sizeof *headers);
    if (!headers)
        return FAIL_MEMORY(error);
    for (size_t column = 0; column < count; column++)
        header_read(&headers[column], cairs_table_column_name(patients, column));
    int status = bind_all(inputs, patients, headers, chosen, noted, error);
    free(headers);
    return status;
}
