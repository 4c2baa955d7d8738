/* UTF-8, and text as a JSON string. Jansson does the decoding; plain ASCII needs none. */
#ifndef CAIRS_IO_UNICODE_H
#define CAIRS_IO_UNICODE_H

#include "base/buffer.h"
#include "base/span.h"

/* Sets `valid` to the text's size if it is UTF-8 without a NUL, and otherwise to a place in the
 * first line that is not. Returns false without memory. */
bool utf8_measure(span text, size_t *valid);

/* Appends `text` with its quotes. Returns false if it is not UTF-8. */
bool append_json_string(buffer *json, span text);

#endif
