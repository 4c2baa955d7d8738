/* One record of a .pgen. Its tracks have no lengths of their own, so each is sized in turn, and
 * together they must fill the record. */
#include "genotype/pgen.h"

#include <stdlib.h>

/* The main track's codes. */
enum { NO_ALT, ONE_ALT, TWO_ALTS };
enum { PATCH_BITS = 0, PATCH_LIST = 1, PATCH_NONE = 15 };

typedef struct pgen_scratch {
    void *memory;
    uint8_t *base;        /* the main track of the last record that was not linked */
    uint64_t base_offset; /* 0 for none */
    uint8_t *linked, *patched;
    uint32_t *indices;
} pgen_scratch;

/* What is left of a record. */
typedef struct tracks {
    const uint8_t *at, *end;
    size_t people;
    const pgen_kernels *kernels;
    pgen_scratch *scratch;
} tracks;

/* The main track. */
typedef struct hard_calls {
    const uint8_t *codes;
    bool is_swapped; /* codes 0 and 2 stand for each other */
} hard_calls;

static const uint8_t *take(tracks *rest, uint64_t size)
{
    if (size > (size_t)(rest->end - rest->at))
        return NULL;
    rest->at += size;
    return rest->at - size;
}

/* Reads a list of people into the scratch. `values` is NULL for a list that has none. */
static bool read_list(tracks *rest, size_t *count, const uint8_t **values)
{
    uint32_t *indices = rest->scratch->indices;
    const pgen_kernels *kernels = rest->kernels;
    rest->at = pgen_kernels_for(CPU_PORTABLE)
                   ->read_steps(indices, 0, 1, rest->people + 1, rest->at, rest->end);
    if (!rest->at)
        return false;
    *count = indices[0];
    if (*count == 0)
        return true;
    size_t groups = (*count + PGEN_GROUP - 1) / PGEN_GROUP;
    unsigned bits = 8;
    while (rest->people >> bits)
        bits += 8;
    /* The sizes of all groups but the last follow their first indices. */
    const uint8_t *firsts = take(rest, packed_size(groups, bits) + groups - 1);
    if (!firsts || (values && !(*values = take(rest, packed_size(*count, 2)))))
        return false;
    for (size_t group = 0; group < groups && rest->at; group++) {
        size_t start = group * PGEN_GROUP;
        size_t steps = group + 1 < groups ? PGEN_GROUP - 1 : *count - start - 1;
        uint32_t first = indices[start] = load_packed(firsts, group, bits);
        if (first >= rest->people || (group && first <= indices[start - 1]))
            return false;
        rest->at = kernels->read_steps(indices + start + 1, first, steps, rest->people, rest->at,
                                       rest->end);
    }
    return rest->at != NULL;
}

static bool apply_differences(tracks *rest, uint8_t *codes)
{
    size_t count;
    const uint8_t *values = NULL;
    if (!read_list(rest, &count, &values))
        return false;
    rest->kernels->set_codes(codes, rest->scratch->indices, values, count);
    return true;
}

/* Returns the codes of a record that is not linked, or NULL. Plain ones stay where they are. */
static const uint8_t *read_unlinked(tracks *rest, uint64_t offset, unsigned type)
{
    pgen_scratch *scratch = rest->scratch;
    unsigned track = type & PGEN_MAIN_TRACK;
    if (track == TRACK_PLAIN)
        return take(rest, packed_size(rest->people, 2));
    scratch->base_offset = 0;
    if (track == TRACK_ONE_BIT) {
        const uint8_t *bytes = take(rest, 1 + packed_size(rest->people, 1));
        if (!bytes || (bytes[0] >> 2) + (bytes[0] & 3) > 3)
            return NULL;
        unsigned clear = bytes[0] >> 2;
        rest->kernels->widen_bits(scratch->base, bytes + 1, rest->people, clear,
                                  clear + (bytes[0] & 3U));
    } else {
        memset(scratch->base, (int)(track & 3) * 0x55, packed_size(rest->people, 2));
    }
    if (track == TRACK_RESERVED || !apply_differences(rest, scratch->base))
        return NULL;
    scratch->base_offset = offset;
    return scratch->base;
}

static int open_tracks(tracks *rest, const pick *record, uint64_t offset, size_t size,
                       cairs_error *error)
{
    *rest = (tracks){.people = record->self->people.count,
                     .kernels = pgen_kernels_for(record->request->work->cpu),
                     .scratch = record->scratch};
    TRY(fetch_bytes(record->input, offset, size, &rest->at, error));
    rest->end = rest->at + size;
    return CAIRS_OK;
}

static int load_base(const pick *record, cairs_error *error)
{
    const pgen_base *base = &((const pgen_reader *)record->self)->bases[record->index];
    pgen_scratch *scratch = record->scratch;
    if (scratch->base_offset == base->offset)
        return CAIRS_OK;
    tracks rest;
    TRY(open_tracks(&rest, record, base->offset, base->size, error));
    const uint8_t *codes = read_unlinked(&rest, base->offset, base->type);
    if (!codes)
        return FAIL_RECORD(record, "builds on a record that is corrupt", error);
    if (codes != scratch->base)
        memcpy(scratch->base, codes, packed_size(rest.people, 2));
    scratch->base_offset = base->offset;
    return CAIRS_OK;
}

static hard_calls read_main_track(tracks *rest, const entry *item)
{
    if (!pgen_is_linked(item->coding))
        return (hard_calls){read_unlinked(rest, item->offset, item->coding), false};
    uint8_t *codes = rest->scratch->linked;
    memcpy(codes, rest->scratch->base, packed_size(rest->people, 2));
    return (hard_calls){apply_differences(rest, codes) ? codes : NULL,
                        (item->coding & PGEN_MAIN_TRACK) == TRACK_LINKED_SWAPPED};
}

/* ---- Several ALT alleles ---- */

/* Lists in the scratch those who have `code` and an allele other than the first ALT. */
static bool read_patched(tracks *rest, unsigned form, const uint8_t *codes, unsigned code,
                         size_t *count)
{
    uint32_t *indices = rest->scratch->indices;
    *count = 0;
    if (form == PATCH_LIST) {
        bool valid = read_list(rest, count, NULL);
        for (size_t i = 0; valid && i < *count; i++)
            valid = load_packed(codes, indices[i], 2) == code;
        return valid;
    }
    if (form != PATCH_BITS)
        return form == PATCH_NONE;
    size_t candidates = rest->kernels->count_codes(codes, rest->people, code);
    const uint8_t *bits = take(rest, packed_size(candidates, 1));
    for (size_t word = 0, seen = 0; bits && word * 32 < rest->people; word++)
        for (uint64_t same = codes_matching(codes, word, rest->people, code); same;
             same &= same - 1) {
            indices[*count] = (uint32_t)(word * 32 + (size_t)__builtin_ctzll(same) / 2);
            *count += load_packed(bits, seen++, 1);
        }
    return bits != NULL;
}

/* The width of a field that tells `choices` things apart: 0, 1, 2, 4, 8 or 16 bits. */
static unsigned field_bits(size_t choices)
{
    unsigned bits = choices > 1;
    while (choices > (size_t)1 << bits)
        bits *= 2;
    return bits;
}

static bool patch_call(const pick *record, uint32_t allele, size_t person, uint32_t first,
                       uint32_t second)
{
    if (first > second || second >= record->item->allele_count)
        return false;
    const pgen_scratch *scratch = record->scratch;
    bool is_missing =
        allele_is_unusable(record->alleles[first]) || allele_is_unusable(record->alleles[second]);
    set_code(scratch->patched, person,
             is_missing ? CALL_MISSING : (unsigned)(first == allele) + (second == allele));
    return true;
}

static void translate_codes(uint8_t *copies, const uint8_t *codes, size_t people,
                            const uint8_t meaning[4])
{
    uint8_t pairs[16];
    for (unsigned i = 0; i < sizeof pairs; i++)
        pairs[i] = (uint8_t)(meaning[i & 3] | meaning[i >> 2] << 2);
    for (size_t i = 0; i < packed_size(people, 2); i++)
        copies[i] = (uint8_t)(pairs[codes[i] & 15] | pairs[codes[i] >> 4] << 4);
}

/* Replaces the calls with copies of `allele`, and counts those who have two different ALTs. */
static bool read_multiallelic(tracks *rest, const pick *record, uint32_t allele, hard_calls main,
                              calls *out, size_t *mixed)
{
    const uint32_t *indices = rest->scratch->indices;
    size_t alts = record->item->allele_count - 1;
    const uint8_t *forms = take(rest, 1);
    size_t count;
    if (alts < 2 || !forms || !read_patched(rest, *forms & 15, main.codes, ONE_ALT, &count))
        return false;
    translate_codes(rest->scratch->patched, main.codes, rest->people, out->meaning);
    out->codes = rest->scratch->patched;
    memcpy(out->meaning, (const uint8_t[]){0, 1, 2, CALL_MISSING}, sizeof out->meaning);

    unsigned bits = field_bits(alts - 1);
    const uint8_t *values = take(rest, packed_size(count, bits));
    bool valid = values != NULL;
    for (size_t i = 0; valid && i < count; i++)
        valid = patch_call(record, allele, indices[i], 0, load_packed(values, i, bits) + 2);
    unsigned two_alts = main.is_swapped ? NO_ALT : TWO_ALTS;
    if (!valid || !read_patched(rest, *forms >> 4, main.codes, two_alts, &count))
        return false;

    /* With two ALTs one of the pair must be the second, and is not stored. */
    size_t stored = alts == 2 ? 1 : 2;
    bits = field_bits(alts);
    values = take(rest, packed_size(count * stored, bits));
    valid = values != NULL;
    for (size_t i = 0; valid && i < count; i++) {
        uint32_t first = load_packed(values, i * stored, bits) + 1;
        uint32_t second = stored == 1 ? 2 : load_packed(values, 2 * i + 1, bits) + 1;
        *mixed += first != second;
        valid = patch_call(record, allele, indices[i], first, second);
    }
    return valid;
}

/* ---- Phase and dosages ---- */

static bool skip_phases(tracks *rest, size_t heterozygotes)
{
    const uint8_t *bits = take(rest, packed_size(heterozygotes + 1, 1));
    if (!bits || !(bits[0] & 1))
        return bits != NULL;
    size_t phased = rest->kernels->count_bits(bits, heterozygotes + 1) - 1;
    return take(rest, packed_size(phased, 1)) != NULL;
}

static bool skip_phased_dosages(tracks *rest, unsigned type, size_t dosages)
{
    if ((type & PGEN_DOSAGES) == PGEN_DOSAGES_FOR_ALL)
        return take(rest, 2 * dosages) != NULL;
    const uint8_t *bits = take(rest, packed_size(dosages, 1));
    return bits && take(rest, 2 * rest->kernels->count_bits(bits, dosages));
}

/* `indices` is NULL when there is a value for everyone. */
static bool set_dosages(uint32_t *dosages, const uint32_t *indices, const uint8_t *values,
                        size_t count, dosage_scale scale)
{
    bool valid = true;
    for (size_t i = 0; i < count; i++) {
        uint32_t value = little_16(values + 2 * i);
        if (!indices && value == PGEN_NO_DOSAGE)
            continue;
        valid &= value <= PGEN_DOSAGE_TWO;
        dosages[indices ? indices[i] : i] = scale.offset + scale.factor * value;
    }
    return valid;
}

static bool read_dosages(tracks *rest, unsigned type, uint32_t allele, calls *out)
{
    uint32_t factor = 2 * DOSAGE_ONE / PGEN_DOSAGE_TWO;
    dosage_scale scale = {.offset = allele ? 0 : 2 * DOSAGE_ONE,
                          .factor = allele ? factor : -factor};
    for (size_t i = 0; i < COUNT_OF(scale.hard); i++)
        scale.hard[i] = out->meaning[i] == CALL_MISSING ? DOSAGE_MISSING
                                                        : (uint32_t)out->meaning[i] * DOSAGE_ONE;
    size_t count = rest->people;
    const uint8_t *present = NULL;
    bool is_listed = (type & PGEN_DOSAGES) == PGEN_DOSAGES_LISTED;
    if (is_listed && !read_list(rest, &count, NULL))
        return false;
    if ((type & PGEN_DOSAGES) == PGEN_DOSAGES) {
        if (!(present = take(rest, packed_size(rest->people, 1))))
            return false;
        count = rest->kernels->count_bits(present, rest->people);
    }
    const uint8_t *values = take(rest, 2 * count);
    if (!values || !rest->kernels->expand_dosages(out->dosages, out->codes, present, values,
                                                  rest->people, &scale))
        return false;
    out->codes = NULL;
    const uint32_t *indices = is_listed ? rest->scratch->indices : NULL;
    return (present || set_dosages(out->dosages, indices, values, count, scale)) &&
           (!(type & PGEN_PHASED_DOSAGES) || skip_phased_dosages(rest, type, count));
}

static bool read_tracks(tracks *rest, const pick *record, uint32_t allele, calls *out)
{
    unsigned type = record->item->coding;
    hard_calls main = read_main_track(rest, record->item);
    if (!main.codes)
        return false;
    /* Dosages of a record with an unusable allele are first read as they are stored. */
    bool is_screened = type & PGEN_DOSAGES && (allele_is_unusable(record->alleles[0]) ||
                                               allele_is_unusable(record->alleles[1]));
    uint8_t meanings[3] = {0, 1, 2};
    if (!is_screened)
        biallelic_meanings(meanings, record->alleles, allele);
    out->codes = main.codes;
    out->meaning[0] = meanings[main.is_swapped ? TWO_ALTS : NO_ALT];
    out->meaning[1] = meanings[ONE_ALT];
    out->meaning[2] = meanings[main.is_swapped ? NO_ALT : TWO_ALTS];
    out->meaning[3] = CALL_MISSING;

    size_t mixed = 0;
    if (type & PGEN_MULTIALLELIC && !read_multiallelic(rest, record, allele, main, out, &mixed))
        return false;
    if (type & PGEN_PHASED &&
        !skip_phases(rest, mixed + rest->kernels->count_codes(main.codes, rest->people, ONE_ALT)))
        return false;
    if (type & PGEN_DOSAGES && !read_dosages(rest, type, is_screened ? 1 : allele, out))
        return false;
    if (is_screened)
        biallelic_dosages(out->dosages, rest->people, record->alleles, allele);
    return rest->at == rest->end;
}

static bool make_scratch(pgen_scratch *scratch, size_t people)
{
    size_t row = (people / 256 + 1) * 64 + BUFFER_SLACK;
    size_t indices = (people + (size_t)2 * PGEN_GROUP) * sizeof *scratch->indices;
    uint8_t *memory = scratch->memory = array_new(3 * row + indices + 64, 1);
    if (!memory)
        return false;
    scratch->base = memory + -(uintptr_t)memory % 64;
    scratch->linked = scratch->base + row;
    scratch->patched = scratch->linked + row;
    scratch->indices = (void *)(scratch->patched + row);
    return true;
}

static int decode_pgen(const pick *record, uint32_t allele, calls *out, cairs_error *error)
{
    const entry *item = record->item;
    pgen_scratch *scratch = record->scratch;
    if (!scratch->memory && !make_scratch(scratch, record->self->people.count))
        return FAIL_MEMORY(error);
    if (item->coding & PGEN_DOSAGES && item->allele_count > 2)
        return FAIL_RECORD(
            record, "has dosages and several ALT alleles, which pgen does not define", error);
    if (pgen_is_linked(item->coding))
        TRY(load_base(record, error));
    tracks rest;
    TRY(open_tracks(&rest, record, item->offset, item->size, error));
    if (!read_tracks(&rest, record, allele, out))
        return FAIL_RECORD(
            record, "is corrupt, or does not have the alleles that are listed for it", error);
    return CAIRS_OK;
}

static void release_pgen_scratch(void *scratch)
{
    free(((pgen_scratch *)scratch)->memory);
}

const catalog_format PGEN_FORMAT = {.scratch_size = sizeof(pgen_scratch),
                                    .decode = decode_pgen,
                                    .release_scratch = release_pgen_scratch};
