/* PLINK 2's .pgen, shared by its index (pgen.c), its records (pgen_record.c) and their inner loops
 * (pgen_kernels.c). */
#ifndef CAIRS_GENOTYPE_PGEN_H
#define CAIRS_GENOTYPE_PGEN_H

#include "genotype/catalog.h"
#include "genotype/packed.h"

/* A record's type, which is its entry's `coding`. The low bits say how the main track is stored. */
enum {
    PGEN_MAIN_TRACK = 0x07,
    PGEN_MULTIALLELIC = 0x08,
    PGEN_PHASED = 0x10,
    PGEN_DOSAGES = 0x60,
    PGEN_DOSAGES_LISTED = 0x20,
    PGEN_DOSAGES_FOR_ALL = 0x40,
    PGEN_PHASED_DOSAGES = 0x80
};

enum { TRACK_PLAIN, TRACK_ONE_BIT, TRACK_LINKED, TRACK_LINKED_SWAPPED, TRACK_RESERVED = 5 };

/* Such a record lists how it differs from its base, the last record before it that is not linked.
 */
static inline bool pgen_is_linked(unsigned type)
{
    return (type & PGEN_MAIN_TRACK) == TRACK_LINKED ||
           (type & PGEN_MAIN_TRACK) == TRACK_LINKED_SWAPPED;
}

typedef struct pgen_base {
    uint64_t offset;
    uint32_t size;
    uint8_t type;
} pgen_base;

typedef struct pgen_reader {
    reader common;
    char *people_path, *variants_path;
    source *separate_index; /* a .pgen.pgi, or NULL */
    uint8_t mode, layout;   /* bytes 2 and 11 of the header */
    uint32_t variants;
    pgen_base *bases; /* during a scan, one for each entry of the catalog */
} pgen_reader;

extern const catalog_format PGEN_FORMAT;

/* A list of people comes in groups, each of a first index and then steps. Outputs that hold indices
 * have room for one more group. */
enum { PGEN_GROUP = 64, PGEN_DOSAGE_TWO = 32768, PGEN_NO_DOSAGE = 65535 };

/* A stored dosage becomes offset + factor x value, which counts either allele. */
typedef struct dosage_scale {
    uint32_t hard[4]; /* for each 2-bit code */
    uint32_t offset, factor;
} dosage_scale;

/* All may load BUFFER_SLACK bytes past their inputs, and store whole vectors. */
typedef struct pgen_kernels {
    /* Adds up `count` varint steps from `first`, writing each sum. Returns the byte after them, or
     * NULL if they pass `end` or reach `people`. */
    const uint8_t *(*read_steps)(uint32_t *indices, uint32_t first, size_t count, size_t people,
                                 const uint8_t *bytes, const uint8_t *end);
    /* Gives each listed person their value from a packed array of 2-bit codes. */
    void (*set_codes)(uint8_t *codes, const uint32_t *indices, const uint8_t *values, size_t count);
    void (*widen_bits)(uint8_t *codes, const uint8_t *bits, size_t people, unsigned clear,
                       unsigned set);
    size_t (*count_bits)(const uint8_t *bits, size_t count);
    size_t (*count_codes)(const uint8_t *codes, size_t people, unsigned code);
    /* Writes everyone's hard call, or the next of `values` for those whose bit is set. `present`
     * may be NULL for nobody. Returns false if a value is out of range. */
    bool (*expand_dosages)(uint32_t *dosages, const uint8_t *codes, const uint8_t *present,
                           const uint8_t *values, size_t people, const dosage_scale *scale);
} pgen_kernels;

const pgen_kernels *pgen_kernels_for(cpu_kind cpu);

static inline void set_code(uint8_t *codes, size_t person, unsigned code)
{
    unsigned shift = person % 4 * 2;
    codes[person / 4] = (uint8_t)((codes[person / 4] & ~(3U << shift)) | code << shift);
}

/* The even bit of each pair in word `index` that holds `code` and is one of the people. */
static inline uint64_t codes_matching(const uint8_t *codes, size_t index, size_t people,
                                      unsigned code)
{
    const uint64_t even = UINT64_C(0x5555555555555555);
    uint64_t different = little_64(codes + 8 * index) ^ even * code;
    uint64_t same = ~(different | different >> 1) & even;
    size_t left = people - 32 * index;
    return left < 32 ? same & ((UINT64_C(1) << 2 * left) - 1) : same;
}

#endif
