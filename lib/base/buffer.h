/* Memory that grows: arrays of anything, and text. */
#ifndef CAIRS_BASE_BUFFER_H
#define CAIRS_BASE_BUFFER_H

#include "base/error.h"

#include <stdarg.h>
#include <stdbool.h>

#define COUNT_OF(array) (sizeof(array) / sizeof *(array))

/* Zeroed memory, released with free. Unlike calloc, an empty array is never NULL. */
void *array_new(size_t count, size_t item_size);
void *array_copy(const void *items, size_t count, size_t item_size);

/* For a new array that will be read before it is written, which would fault each page twice. */
void array_touch(void *zeroed, size_t size);

/* Zeroed memory on a 64-byte boundary, or NULL. `*memory` is what to free. */
void *array_new_aligned(void **memory, size_t size);

/* Grows the array whose pointer is at `items` to hold `needed` items, leaving the new ones
 * undefined. On failure it is unchanged. */
bool array_grow(void *items, size_t *capacity, size_t needed, size_t item_size);
#define ARRAY_RESERVE(items, capacity, needed)                                                     \
    ((needed) <= (capacity) || array_grow(&(items), &(capacity), needed, sizeof *(items)))

/* Readable bytes past the end of a buffer, so that parsers may load whole vectors. */
enum { BUFFER_SLACK = 128 };

/* Starts zeroed. After a failed allocation every append does nothing and `failed` stays set, so a
 * writer checks once, at the end. Each append leaves a NUL after the last byte. */
typedef struct buffer {
    char *bytes;
    size_t size;
    size_t capacity;
    bool failed;
} buffer;

/* Makes room for `extra` more bytes and returns where they go, or NULL. `size` does not change. */
char *buffer_reserve(buffer *text, size_t extra);
void buffer_append(buffer *text, const void *bytes, size_t size);
void buffer_append_text(buffer *text, const char *string);

/* Floating-point conversions follow the host's locale: use buffer_append_number or NUMBER_TEXT. */
void buffer_printf(buffer *text, const char *format, ...) PRINTF_LIKE(2);
void buffer_vprintf(buffer *text, const char *format, va_list arguments)
    __attribute__((format(printf, 2, 0)));
void buffer_append_number(buffer *text, double value);
void buffer_release(buffer *text);

#endif
