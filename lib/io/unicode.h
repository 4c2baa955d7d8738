/* UTF-8, and text as a JSON string. */
#ifndef CAIRS_IO_UNICODE_H
#define CAIRS_IO_UNICODE_H

#include "base/buffer.h"
#include "base/span.h"

#define UTF8_BYTE_ORDER_MARK "\xEF\xBB\xBF"
#define UTF8_REPLACEMENT "\xEF\xBF\xBD"

/* The length of the character that `text` starts with, or 0 if that is not UTF-8. */
size_t utf8_character_size(span text);

/* How many bytes from the start are UTF-8 without a NUL. */
size_t utf8_valid_size(span text);

/* Appends `text` with its quotes. Bytes that are not UTF-8 become U+FFFD. */
void append_json_string(buffer *json, span text);

#endif
