#include "base/names.h"

#include <stdlib.h>

/* FNV-1a, with the high half folded in because only the low bits pick a slot. */
static uint32_t hash(span name)
{
    uint64_t state = UINT64_C(14695981039346656037);
    for (size_t i = 0; i < name.size; i++)
        state = (state ^ (uint8_t)name.bytes[i]) * UINT64_C(1099511628211);
    return (uint32_t)(state ^ state >> 32);
}

span names_at(const names *set, size_t index)
{
    size_t start = index ? set->ends[index - 1] + 1 : 0;
    return (span){set->text.bytes + start, set->ends[index] - start};
}

/* The slot that holds `name`, or the empty one where it belongs. */
static name_slot *find_slot(const names *set, span name, uint32_t hashed)
{
    for (size_t at = hashed;; at++) {
        name_slot *slot = &set->slots[at & (set->slot_count - 1)];
        if (slot->number == 0)
            return slot;
        if (slot->hash == hashed && span_equal(names_at(set, slot->number - 1), name))
            return slot;
    }
}

static bool reserve(names *set, size_t count)
{
    if (count * 2 <= set->slot_count)
        return true;
    size_t slot_count = 64;
    while (slot_count < 2 * count && slot_count <= INT32_MAX)
        slot_count *= 2;
    name_slot *slots = slot_count <= INT32_MAX ? array_new(slot_count, sizeof *slots) : NULL;
    if (!slots)
        return false;
    array_touch(slots, slot_count * sizeof *slots);
    for (size_t i = 0; i < set->slot_count; i++) {
        size_t at = set->slots[i].hash;
        while (set->slots[i].number && slots[at & (slot_count - 1)].number)
            at++;
        if (set->slots[i].number)
            slots[at & (slot_count - 1)] = set->slots[i];
    }
    free(set->slots);
    set->slots = slots;
    set->slot_count = slot_count;
    return true;
}

static size_t add_hashed(names *set, span name, uint32_t hashed)
{
    if (!reserve(set, set->count + 1))
        return NOT_FOUND;
    name_slot *slot = find_slot(set, name, hashed);
    if (slot->number == 0) {
        buffer_append(&set->text, name.bytes, name.size);
        if (set->text.failed || !ARRAY_RESERVE(set->ends, set->ends_capacity, set->count + 1))
            return NOT_FOUND;
        set->ends[set->count++] = set->text.size++;
        *slot = (name_slot){hashed, (uint32_t)set->count};
    }
    return slot->number - 1;
}

size_t names_add(names *set, span name)
{
    return add_hashed(set, name, hash(name));
}

/* Half a million people's slots are far from the cache, so they are fetched in batches. */
size_t names_add_distinct(names *set, span text)
{
    enum { BATCH = 32 };
    size_t total = 0;
    for (size_t i = 0; i < text.size; i++)
        total += text.bytes[i] == '\0';
    if (!reserve(set, total + 1) || !buffer_reserve(&set->text, text.size) ||
        !ARRAY_RESERVE(set->ends, set->ends_capacity, total))
        return NOT_FOUND;
    while (text.size) {
        span batch[BATCH];
        uint32_t hashes[BATCH];
        size_t count = 0;
        for (; count < BATCH && text.size; count++) {
            batch[count] = span_cut(&text, '\0');
            hashes[count] = hash(batch[count]);
            __builtin_prefetch(&set->slots[hashes[count] & (set->slot_count - 1)]);
        }
        for (size_t i = 0; i < count; i++) {
            size_t before = set->count;
            size_t number = add_hashed(set, batch[i], hashes[i]);
            if (number != before)
                return number;
        }
    }
    return set->count;
}

size_t names_find(const names *set, span name)
{
    return set->count ? (size_t)find_slot(set, name, hash(name))->number - 1 : NOT_FOUND;
}

int names_restore(names *set, span text, cairs_error *error)
{
    size_t number = names_add_distinct(set, text);
    if (number == NOT_FOUND)
        return FAIL_MEMORY(error);
    return number < set->count
               ? FAIL(error, CAIRS_ERROR_FORMAT, "a stored list of names is damaged")
               : CAIRS_OK;
}

bool names_share(names *twin, names *set)
{
    if (!set->holders) {
        if (!(set->holders = array_new(1, sizeof *set->holders)))
            return false;
        *set->holders = 1;
    }
    ++*set->holders;
    *twin = *set;
    return true;
}

bool names_equal(const names *left, const names *right)
{
    return left->text.size == right->text.size &&
           (left->count == 0 || memcmp(left->text.bytes, right->text.bytes, left->text.size) == 0);
}

void names_release(names *set)
{
    if (!set->holders || --*set->holders == 0) {
        buffer_release(&set->text);
        free(set->ends);
        free(set->slots);
        free(set->holders);
    }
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
