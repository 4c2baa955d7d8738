/* Borrowed text, and ASCII comparisons that no locale can change. */
#ifndef CAIRS_BASE_SPAN_H
#define CAIRS_BASE_SPAN_H

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

typedef struct span {
    const char *bytes;
    size_t size;
} span;

/* The two arguments of "%.*s", cut to a length that suits a message. */
#define SPAN_PRINT(text) (int)((text).size < 60 ? (text).size : 60), (text).bytes

static inline span span_of(const char *string)
{
    return (span){string ? string : "", string ? strlen(string) : 0};
}

static inline bool is_digit(char letter)
{
    return letter >= '0' && letter <= '9';
}

static inline bool is_blank(char letter)
{
    return letter == ' ' || letter == '\t' || letter == '\r' || letter == '\n';
}

static inline char to_upper(char letter)
{
    return (char)(letter >= 'a' && letter <= 'z' ? letter - 'a' + 'A' : letter);
}

static inline char to_lower(char letter)
{
    return (char)(letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter);
}

static inline bool span_equal_caseless(span left, span right)
{
    if (left.size != right.size)
        return false;
    for (size_t i = 0; i < left.size; i++)
        if (to_upper(left.bytes[i]) != to_upper(right.bytes[i]))
            return false;
    return true;
}

static inline bool span_equal(span left, span right)
{
    return left.size == right.size && memcmp(left.bytes, right.bytes, left.size) == 0;
}

static inline bool span_is(span text, const char *word)
{
    return text.size == strlen(word) && memcmp(text.bytes, word, text.size) == 0;
}

static inline bool span_is_caseless(span text, const char *word)
{
    return span_equal_caseless(text, span_of(word));
}

static inline bool span_starts_with(span text, const char *prefix)
{
    return text.size >= strlen(prefix) && memcmp(text.bytes, prefix, strlen(prefix)) == 0;
}

/* An empty span may be NULL, to which C11 lets nothing be added, not even 0. */
static inline span span_skip(span text, size_t count)
{
    return (span){text.bytes ? text.bytes + count : NULL, text.size - count};
}

/* In any case, as for a file's name. */
static inline bool span_has_ending(span text, const char *ending)
{
    size_t size = strlen(ending);
    return text.size >= size && span_is_caseless(span_skip(text, text.size - size), ending);
}

static inline span span_trim(span text)
{
    while (text.size && is_blank(text.bytes[text.size - 1]))
        text.size--;
    while (text.size && is_blank(text.bytes[0]))
        text = span_skip(text, 1);
    return text;
}

/* Without a UTF-8 byte order mark. */
static inline span span_without_mark(span text)
{
    return span_skip(text, span_starts_with(text, "\xef\xbb\xbf") ? 3 : 0);
}

/* Takes the text before the next `separator` off `rest`, or all of it when there is none. */
static inline span span_cut(span *rest, char separator)
{
    const char *found = rest->size ? memchr(rest->bytes, separator, rest->size) : NULL;
    span field = {rest->bytes, found ? (size_t)(found - rest->bytes) : rest->size};
    *rest = span_skip(*rest, field.size + (found != NULL));
    return field;
}

/* Takes the next line off `rest`, without its LF or CRLF. */
static inline span span_cut_line(span *rest)
{
    span line = span_cut(rest, '\n');
    line.size -= line.size && line.bytes[line.size - 1] == '\r';
    return line;
}

/* The place of `word` among choices that are joined by '|', in any case, or -1. */
static inline int choice_find(const char *choices, span word)
{
    span rest = span_of(choices);
    for (int index = 0; rest.size; index++)
        if (span_equal_caseless(span_cut(&rest, '|'), word))
            return index;
    return -1;
}

#endif
