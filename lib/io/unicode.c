#include "io/unicode.h"

size_t utf8_character_size(span text)
{
    const uint8_t *bytes = (const uint8_t *)text.bytes;
    if (bytes[0] < 0x80)
        return 1;
    size_t size = bytes[0] < 0xE0 ? 2 : bytes[0] < 0xF0 ? 3 : 4;
    if (bytes[0] < 0xC2 || bytes[0] > 0xF4 || text.size < size)
        return 0;
    /* The second byte's range rules out overlong forms, surrogates and values past U+10FFFF. */
    unsigned low = bytes[0] == 0xE0 ? 0xA0 : bytes[0] == 0xF0 ? 0x90 : 0x80;
    unsigned high = bytes[0] == 0xED ? 0x9F : bytes[0] == 0xF4 ? 0x8F : 0xBF;
    for (size_t i = 1; i < size; i++, low = 0x80, high = 0xBF)
        if (bytes[i] < low || bytes[i] > high)
            return 0;
    return size;
}

enum { STRIDE = 64 };

static bool is_plain_ascii(const char *bytes)
{
    uint8_t high = 0;
    for (size_t i = 0; i < STRIDE; i++)
        high |= (uint8_t)bytes[i] | (uint8_t)(bytes[i] - 1);
    return high < 0x80;
}

size_t utf8_valid_size(span text)
{
    size_t at = 0;
    while (at < text.size) {
        if (text.size - at >= STRIDE && is_plain_ascii(text.bytes + at)) {
            at += STRIDE;
            continue;
        }
        for (size_t end = at + STRIDE; at < end && at < text.size;) {
            size_t size = text.bytes[at] ? utf8_character_size(span_skip(text, at)) : 0;
            if (size == 0)
                return at;
            at += size;
        }
    }
    return at;
}

void append_json_string(buffer *json, span text)
{
    size_t copied = 0;
    buffer_append(json, "\"", 1);
    for (size_t at = 0; at < text.size;) {
        uint8_t letter = (uint8_t)text.bytes[at];
        size_t size = utf8_character_size(span_skip(text, at));
        /* With '<' escaped, the JSON can sit in a page's script element. */
        if (size && letter >= ' ' && letter != '"' && letter != '\\' && letter != '<') {
            at += size;
            continue;
        }
        buffer_append(json, text.bytes + copied, at - copied);
        if (size == 0)
            buffer_append_text(json, UTF8_REPLACEMENT);
        else if (letter == '"' || letter == '\\')
            buffer_printf(json, "\\%c", letter);
        else
            buffer_printf(json, "\\u%04x", letter);
        copied = ++at;
    }
    if (text.size)
        buffer_append(json, text.bytes + copied, text.size - copied);
    buffer_append(json, "\"", 1);
}
