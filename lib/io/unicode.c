#include "io/unicode.h"

#include <jansson.h>

enum { STRIDE = 64 };

/* NULL without memory, or with `is_invalid` set. */
static json_t *decode(span text, bool *is_invalid)
{
    json_error_t failure = {0};
    json_t *string = json_pack_ex(&failure, 0, "s%", text.bytes, text.size);
    *is_invalid = !string && json_error_code(&failure) == json_error_invalid_utf8;
    return string;
}

/* With no NUL. */
static bool is_ascii(const char *bytes, size_t size)
{
    uint8_t high = 0;
    for (size_t i = 0; i < size; i++)
        high |= (uint8_t)bytes[i] | (uint8_t)(bytes[i] - 1);
    return high < 0x80;
}

static size_t skip_ascii(span text, size_t at)
{
    while (text.size - at >= STRIDE && is_ascii(text.bytes + at, STRIDE))
        at += STRIDE;
    while (at < text.size && is_ascii(text.bytes + at, 1))
        at++;
    return at;
}

bool utf8_measure(span text, size_t *valid)
{
    size_t end = 0;
    while ((*valid = skip_ascii(text, end)) < text.size && text.bytes[*valid]) {
        for (end = *valid; end < text.size && (uint8_t)text.bytes[end] > '\r';)
            end++;
        bool is_invalid;
        json_t *string = decode((span){text.bytes + *valid, end - *valid}, &is_invalid);
        if (!string)
            return is_invalid;
        json_decref(string);
    }
    return true;
}

static bool is_literal(span text)
{
    for (size_t i = 0; i < text.size; i++) {
        uint8_t letter = (uint8_t)text.bytes[i];
        if (letter < ' ' || letter >= 0x80 || letter == '"' || letter == '\\')
            return false;
    }
    return true;
}

static int append_bytes(const char *bytes, size_t size, void *json)
{
    buffer_append(json, bytes, size);
    return 0;
}

bool append_json_string(buffer *json, span text)
{
    if (is_literal(text)) {
        buffer_append(json, "\"", 1);
        buffer_append(json, text.bytes, text.size);
        buffer_append(json, "\"", 1);
        return true;
    }
    bool is_invalid;
    json_t *string = decode(text, &is_invalid);
    if (!is_invalid && json_dump_callback(string, append_bytes, json, JSON_ENCODE_ANY) != 0)
        json->failed = true;
    json_decref(string);
    return !is_invalid;
}
