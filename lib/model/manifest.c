#include "model/manifest.h"

#include "base/number.h"
#include "io/unicode.h"

#include <stdlib.h>

/* Jansson's strings are UTF-8, so only memory can fail. */
static void print_string(buffer *text, const char *string)
{
    if (!append_json_string(text, span_of(string)))
        text->failed = true;
}

static void print_scalar(buffer *text, const json_t *value)
{
    if (json_is_number(value))
        buffer_append_number(text, json_number_value(value));
    else if (json_is_string(value))
        print_string(text, json_string_value(value));
    else if (json_is_boolean(value))
        buffer_append_text(text, json_is_true(value) ? "true" : "false");
    else
        buffer_append_text(text, "null");
}

static int compare_keys(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

/* A depth that stays below 0 at any nesting. */
enum { ONE_LINE = -2 * DEEPEST_JSON };

static void print_break(buffer *text, int depth)
{
    buffer_printf(text, "%c%*s", depth < 0 ? ' ' : '\n', depth < 0 ? 0 : 2 * depth, "");
}

static void print_value(buffer *text, const json_t *value, int depth);

// NOLINTBEGIN(misc-no-recursion): the nesting of a manifest is limited.
static void print_object(buffer *text, const json_t *object, int depth)
{
    const char **keys = (const char **)array_new(json_object_size(object), sizeof *keys);
    if (!keys) {
        text->failed = true;
        return;
    }
    size_t count = 0;
    for (void *at = json_object_iter((json_t *)object); at;
         at = json_object_iter_next((json_t *)object, at))
        keys[count++] = json_object_iter_key(at);
    qsort((void *)keys, count, sizeof *keys, compare_keys);
    buffer_append_text(text, "{");
    for (size_t i = 0; i < count; i++) {
        buffer_append_text(text, i ? "," : "");
        print_break(text, depth + 1);
        print_string(text, keys[i]);
        buffer_append_text(text, ": ");
        print_value(text, json_object_get(object, keys[i]), depth + 1);
    }
    print_break(text, depth);
    buffer_append_text(text, "}");
    free((void *)keys);
}

static void print_value(buffer *text, const json_t *value, int depth)
{
    if (json_is_object(value)) {
        print_object(text, value, depth);
    } else if (json_is_array(value)) {
        buffer_append_text(text, "[");
        for (size_t i = 0; i < json_array_size(value); i++) {
            buffer_append_text(text, i ? ", " : "");
            print_value(text, json_array_get(value, i), depth);
        }
        buffer_append_text(text, "]");
    } else {
        print_scalar(text, value);
    }
}
// NOLINTEND(misc-no-recursion)

void manifest_print(buffer *text, const json_t *manifest)
{
    print_value(text, manifest, 0);
    buffer_append_text(text, "\n");
}

void manifest_print_line(buffer *text, const json_t *value)
{
    print_value(text, value, ONE_LINE);
}

int members_only(const json_t *object, const char *what, const char *keys, cairs_error *error)
{
    if (!json_is_object(object))
        return FAIL(error, CAIRS_ERROR_FORMAT, "%s must be a JSON object", what);
    for (void *at = json_object_iter((json_t *)object); at;
         at = json_object_iter_next((json_t *)object, at)) {
        span key = span_of(json_object_iter_key(at));
        bool known = false;
        for (span rest = span_of(keys); rest.size && !known;)
            known = span_is(span_cut(&rest, '|'), key.bytes);
        if (!known)
            return FAIL(error, CAIRS_ERROR_FORMAT,
                        "%s has the unknown member \"%.*s\"; it takes %s", what, SPAN_PRINT(key),
                        keys);
    }
    return CAIRS_OK;
}

int member_require(const json_t *object, const char *key, cairs_error *error)
{
    if (!json_object_get(object, key))
        return FAIL(error, CAIRS_ERROR_FORMAT, "\"%s\" is missing", key);
    return CAIRS_OK;
}

int member_text(const json_t *object, const char *key, const char **value, cairs_error *error)
{
    const json_t *member = json_object_get(object, key);
    if (!member)
        return CAIRS_OK;
    if (!json_string_length(member))
        return FAIL(error, CAIRS_ERROR_FORMAT, "\"%s\" must be text, and not empty", key);
    *value = json_string_value(member);
    return CAIRS_OK;
}

static int read_number(const json_t *member, const char *key, double low, double high,
                       double *value, cairs_error *error)
{
    double number = json_number_value(member);
    if (!json_is_number(member) || number < low || number > high)
        return FAIL(error, CAIRS_ERROR_FORMAT, "\"%s\" takes numbers from %s to %s", key,
                    NUMBER_TEXT(low, 12), NUMBER_TEXT(high, 12));
    *value = number;
    return CAIRS_OK;
}

int member_number(const json_t *object, const char *key, double low, double high, double *value,
                  cairs_error *error)
{
    const json_t *member = json_object_get(object, key);
    return member ? read_number(member, key, low, high, value, error) : CAIRS_OK;
}

int member_choice(const json_t *object, const char *key, const char *choices, int *value,
                  cairs_error *error)
{
    const json_t *member = json_object_get(object, key);
    if (!member)
        return CAIRS_OK;
    *value = choice_find(choices, span_of(json_string_value(member)));
    if (*value < 0)
        return FAIL(error, CAIRS_ERROR_FORMAT, "\"%s\" takes one of %s", key, choices);
    return CAIRS_OK;
}

int member_numbers(const json_t *object, const char *key, number_list list, size_t *count,
                   cairs_error *error)
{
    const json_t *array = json_object_get(object, key);
    if (!json_is_array(array) || json_array_size(array) > list.most)
        return FAIL(error, CAIRS_ERROR_FORMAT, "\"%s\" must be an array of at most %zu numbers",
                    key, list.most);
    *count = json_array_size(array);
    for (size_t i = 0; i < *count; i++) {
        TRY(read_number(json_array_get(array, i), key, list.low, list.high, &list.values[i],
                        error));
        if (list.rising && i && list.values[i] < list.values[i - 1])
            return FAIL(error, CAIRS_ERROR_FORMAT, "\"%s\" must be in rising order", key);
    }
    return CAIRS_OK;
}

json_t *model_copy_manifest(const cairs_model *model)
{
    return json_deep_copy(model->manifest);
}

int manifest_append(json_t *manifest, const char *key, json_t *entry, cairs_error *error)
{
    if (!json_object_get(manifest, key))
        json_object_set_new(manifest, key, json_array());
    if (json_array_append_new(json_object_get(manifest, key), entry) != 0)
        return FAIL_MEMORY(error);
    return CAIRS_OK;
}

int manifest_add_source(json_t *manifest, const char *figures, const char *status,
                        const char *origin, const char *terms, cairs_error *error)
{
    json_error_t failure;
    json_t *entry = json_pack_ex(&failure, 0, "{ss ss ss ss}", "figures", figures, "status", status,
                                 "source", origin, "terms", terms ? terms : "not stated");
    if (!entry && json_error_code(&failure) == json_error_invalid_utf8)
        return FAIL(error, CAIRS_ERROR_FORMAT, "the source of the %s is not UTF-8 text", figures);
    return manifest_append(manifest, "sources", entry, error);
}
