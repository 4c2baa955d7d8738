/* JSON text (RFC 8259) into Jansson's values.
 *
 * Jansson's own parser is not safe in a host. When an allocation fails it drops a character and
 * may overrun its buffer, it aborts where the locale's decimal mark has several bytes, it nests
 * deeper than a small stack allows, and its messages quote the text. */
#ifndef CAIRS_IO_JSON_READ_H
#define CAIRS_IO_JSON_READ_H

#include "base/error.h"
#include "base/span.h"

#include <jansson.h>

enum { DEEPEST_JSON = 64 };

/* Every number becomes a real. A repeated key and \u0000 are refused, and a byte order mark is
 * skipped. A message gives the line and none of the text. */
int json_read(json_t **out, span text, cairs_error *error);

/* NULL unless `object` is an object whose member `key` is a string. */
static inline const char *json_text(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

#endif
