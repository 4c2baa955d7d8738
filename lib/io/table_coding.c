#include "io/table_coding.h"

#include <stdlib.h>

enum { MOST_SLOTS = 1 << 15, MOST_PROBES = 8 };

/* A field of up to 7 bytes is its own key, with its size; a longer one has a hash. */
typedef struct slot {
    uint64_t key;
    int32_t code;
} slot;

/* As R, pandas, SAS, databases and spreadsheets write it. Nan and Null are names. */
static bool spells_missing(span text)
{
    static const char *const WORDS[] = {"NA",   "na",   "N/A",  "n/a",  "NaN", "nan", "NAN",
                                        "NULL", "null", "#N/A", "<NA>", ".",   "\\N"};
    for (size_t i = 0; text.size <= 4 && i < COUNT_OF(WORDS); i++)
        if (span_is(text, WORDS[i]))
            return true;
    return text.size == 0;
}

static uint64_t load_word(const char *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return word;
}

/* Never 0, which marks an empty slot. */
static uint64_t key_of(span field)
{
    uint64_t head = load_word(field.bytes);
    if (field.size < 8)
        return (head & ((UINT64_C(1) << 8 * field.size) - 1)) << 8 | (field.size + 1);
    return (head * UINT64_C(0xbf58476d1ce4e5b9) + load_word(field.bytes + field.size - 8)) *
               UINT64_C(0x94d049bb133111eb) |
           0xff;
}

/* The slot that holds `key`, or where it belongs, or any other if the neighbourhood is full. */
static slot *find_slot(const field_memory *memory, uint64_t key)
{
    size_t at = (size_t)(key * UINT64_C(0x9e3779b97f4a7c15) >> 49) & (memory->slot_count - 1);
    slot *found = &memory->slots[at];
    for (size_t probe = 1; found->key != key && found->key && probe < MOST_PROBES; probe++)
        found++;
    return found;
}

static bool grow_memory(field_memory *memory)
{
    field_memory old = *memory;
    size_t count = old.slot_count ? old.slot_count * 8 : 8;
    slot *slots = array_new(count + MOST_PROBES, sizeof *slots);
    if (!slots)
        return false;
    memory->slots = slots;
    memory->slot_count = count;
    for (size_t i = 0; old.slots && i < old.slot_count + MOST_PROBES; i++)
        if (old.slots[i].key)
            *find_slot(memory, old.slots[i].key) = old.slots[i];
    free(old.slots);
    return true;
}

static bool add_level(int32_t *code, strings *levels, span text)
{
    bool missing = spells_missing(text);
    *code = missing ? -1 : (int32_t)levels->count;
    return missing || strings_add(levels, text);
}

/* The slow path: a field that is new or long. `place` is NULL once the memory is abandoned. */
static bool code_field(int32_t *code, strings *levels, field_memory *memory, span field,
                       slot *place)
{
    span text = field_text(field, &memory->scratch);
    if (!place)
        return add_level(code, levels, text);
    uint64_t key = key_of(field);
    if (place->key == key && place->code >= 0) {
        span held = strings_at(levels, (size_t)place->code);
        *code = place->code;
        if (span_equal(held, text))
            return true;
    }
    if (!add_level(code, levels, text))
        return false;
    if (place->key || memory->filled * 2 >= MOST_SLOTS)
        return true;
    *place = (slot){key, *code};
    return ++memory->filled * 8 < memory->slot_count || memory->slot_count >= MOST_SLOTS ||
           grow_memory(memory);
}

bool code_column(cairs_table *table, size_t index, field_memory *memory, const block *full)
{
    table_column *column = &table->columns[index];
    if (!ARRAY_RESERVE(column->codes, column->capacity, table->rows + full->rows) ||
        (!memory->slots && !grow_memory(memory)))
        return false;
    size_t stride = table->column_count + 1;
    size_t levels_before = column->levels.count;
    int32_t *codes = column->codes + table->rows;
    for (size_t row = 0; row < full->rows; row++) {
        span field = field_between(full->text.bytes, full->list.edges + row * stride + index);
        uint64_t key = key_of(field);
        slot *place = memory->abandoned ? NULL : find_slot(memory, key);
        if (place && place->key == key && field.size < 8)
            codes[row] = place->code;
        else if (!code_field(&codes[row], &column->levels, memory, field, place))
            return false;
    }
    memory->abandoned |=
        memory->filled * 2 >= MOST_SLOTS && (column->levels.count - levels_before) * 2 > full->rows;
    return !memory->scratch.failed;
}

void field_memory_release(field_memory *memory)
{
    free(memory->slots);
    buffer_release(&memory->scratch);
}
