/* A set of strings, numbered in the order in which they were first added. */
#ifndef CAIRS_BASE_NAMES_H
#define CAIRS_BASE_NAMES_H

#include "base/buffer.h"
#include "base/span.h"

#define NOT_FOUND SIZE_MAX

typedef struct name_slot {
    uint32_t hash;
    uint32_t number; /* plus 1, or 0 if the slot is empty */
} name_slot;

/* Starts zeroed. `text` holds the strings back to back, each with its NUL, as a table's levels do.
 */
typedef struct names {
    size_t count;
    buffer text;
    size_t *ends;
    size_t ends_capacity;
    name_slot *slots;
    size_t slot_count;
    size_t *holders; /* how many sets have these arrays, once they are shared */
} names;

/* Returns the string's number, which is the old count if it is new, or NOT_FOUND without memory. */
size_t names_add(names *set, span name);
size_t names_find(const names *set, span name);

/* NUL-terminated, and valid until the next addition. */
span names_at(const names *set, size_t index);

/* Fills an empty set from strings that each end in a NUL, and stops at the first that repeats.
 * Returns the number of the one that it repeats, or else the count, or NOT_FOUND without memory. */
size_t names_add_distinct(names *set, span text);

/* Fills an empty set from the `text` of another. */
int names_restore(names *set, span text, cairs_error *error);

/* Fills an empty set with the same arrays, or returns false without memory. Neither may be added to
 * afterwards, and the last to be released frees them. */
bool names_share(names *twin, names *set);
bool names_equal(const names *left, const names *right);
void names_release(names *set);

/* Whether a name is `word`, which is in lower case, whatever its case and punctuation. With `rest`,
 * it need only start so. */
bool name_is(span name, const char *word, span *rest);

#endif
