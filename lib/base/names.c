#include "base/names.h"

#include <stdlib.h>

/* FNV-1a, with the high half folded in because only the low bits pick a slot. */
static size_t hash(span name)
{
    uint64_t state = UINT64_C(14695981039346656037);
    for (size_t i = 0; i < name.size; i++)
        state = (state ^ (uint8_t)name.bytes[i]) * UINT64_C(1099511628211);
    return (size_t)(state ^ state >> 32);
}

span names_at(const names *set, size_t index)
{
    size_t start = index ? set->ends[index - 1] + 1 : 0;
    return (span){set->text.bytes + start, set->ends[index] - start};
}

/* The slot that holds `name`, or the empty one where it belongs. */
static uint32_t *find_slot(const names *set, span name)
{
    for (size_t at = hash(name);; at++) {
        uint32_t *slot = &set->slots[at & (set->slot_count - 1)];
        if (*slot == 0)
            return slot;
        span held = names_at(set, *slot - 1);
        if (held.size == name.size && memcmp(held.bytes, name.bytes, name.size) == 0)
            return slot;
    }
}

static bool grow_slots(names *set)
{
    size_t slot_count = set->slot_count ? set->slot_count * 4 : 64;
    uint32_t *slots = set->count < INT32_MAX / 4 ? array_new(slot_count, sizeof *slots) : NULL;
    if (!slots)
        return false;
    free(set->slots);
    set->slots = slots;
    set->slot_count = slot_count;
    for (size_t i = 0; i < set->count; i++)
        *find_slot(set, names_at(set, i)) = (uint32_t)i + 1;
    return true;
}

size_t names_add(names *set, span name)
{
    if (set->count * 2 >= set->slot_count && !grow_slots(set))
        return NOT_FOUND;
    uint32_t *slot = find_slot(set, name);
    if (*slot == 0) {
        buffer_append(&set->text, name.bytes, name.size);
        if (set->text.failed || !ARRAY_RESERVE(set->ends, set->ends_capacity, set->count + 1))
            return NOT_FOUND;
        set->ends[set->count++] = set->text.size++;
        *slot = (uint32_t)set->count;
    }
    return *slot - 1;
}

size_t names_find(const names *set, span name)
{
    return set->count ? (size_t)*find_slot(set, name) - 1 : NOT_FOUND;
}

int names_restore(names *set, span text, cairs_error *error)
{
    for (size_t count = 0; text.size; count++) {
        size_t number = names_add(set, span_cut(&text, '\0'));
        if (number != count)
            return number == NOT_FOUND
                       ? FAIL_MEMORY(error)
                       : FAIL(error, CAIRS_ERROR_FORMAT, "a stored list of names is damaged");
    }
    return CAIRS_OK;
}

bool names_copy(names *copy, const names *set)
{
    if (set->count == 0)
        return true;
    buffer_append(&copy->text, set->text.bytes, set->text.size);
    copy->ends = array_copy(set->ends, set->count, sizeof *set->ends);
    copy->slots = array_copy(set->slots, set->slot_count, sizeof *set->slots);
    copy->count = copy->ends_capacity = set->count;
    copy->slot_count = set->slot_count;
    return !copy->text.failed && copy->ends && copy->slots;
}

bool names_equal(const names *left, const names *right)
{
    return left->text.size == right->text.size &&
           (left->count == 0 || memcmp(left->text.bytes, right->text.bytes, left->text.size) == 0);
}

void names_release(names *set)
{
    buffer_release(&set->text);
    free(set->ends);
    free(set->slots);
    *set = (names){0};
}

bool name_is(span name, const char *word, span *rest)
{
    size_t at = 0;
    for (;; at++) {
        if (at < name.size && strchr(" _-.#", name.bytes[at]))
            continue;
        if (!*word || at == name.size || to_lower(name.bytes[at]) != *word)
            break;
        word++;
    }
    if (rest)
        *rest = span_skip(name, at);
    return !*word && (rest || at == name.size);
}
