/* One variant block of a BGEN file: unpacking it, and turning probabilities into dosages. */
#include "genotype/bgen.h"

#include <libdeflate.h>
#include <math.h>
#include <stdlib.h>
#include <zstd.h>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

enum {
    PLOIDY_MASK = 63,
    IS_MISSING = 128,
    PAYLOAD_FIELDS_SIZE = 10,
    BEST_DEFLATION = 1032,
    /* Among fewer people, the info measure says more about who they are than about the variant. */
    FEWEST_FOR_QUALITY = 50
};

/* A block's probabilities. Layout 1 has no `ploidies`. */
typedef struct payload {
    const uint8_t *ploidies, *values;
    size_t people;
    uint32_t allele_count;
    unsigned bits;
    bool is_phased, is_diploid;
    const span *unusable; /* the alleles, if any of them is unusable */
} payload;

typedef struct bgen_scratch {
    struct libdeflate_decompressor *zlib;
    ZSTD_DCtx *zstd;
    buffer unpacked;
    const entry *held; /* whose payload this is */
    payload block;
} bgen_scratch;

/* ---- Unpacking ---- */

/* How many values a person has, or more than any block holds. */
static uint64_t count_values(const payload *block, unsigned ploidy)
{
    uint64_t others = block->allele_count - 1;
    if (block->is_phased)
        return ploidy * others;
    uint64_t genotypes = 1;
    for (unsigned i = 1; i <= ploidy && genotypes <= (uint64_t)BGEN_LARGEST_BLOCK * 8; i++)
        genotypes = genotypes * (others + i) / i;
    return genotypes - 1;
}

static bool read_layout(payload *block, const uint8_t *bytes, size_t size)
{
    size_t people = block->people;
    if (size < PAYLOAD_FIELDS_SIZE + people || little_32(bytes) != people ||
        little_16(bytes + 4) != block->allele_count || bytes[8 + people] > 1)
        return false;
    block->is_diploid = bytes[6] == 2 && bytes[7] == 2;
    block->ploidies = bytes + 8;
    block->is_phased = bytes[8 + people];
    block->bits = bytes[9 + people];
    block->values = bytes + PAYLOAD_FIELDS_SIZE + people;

    uint32_t tally[PLOIDY_MASK + 1] = {0, 0, block->is_diploid ? (uint32_t)people : 0};
    for (size_t i = 0; !block->is_diploid && i < people; i++)
        tally[block->ploidies[i] & PLOIDY_MASK]++;
    uint64_t values = 0;
    for (unsigned ploidy = 1; ploidy <= (block->is_diploid ? 2 : PLOIDY_MASK); ploidy++) {
        uint64_t each = tally[ploidy] ? count_values(block, ploidy) : 0;
        if (each > (uint64_t)size * 8)
            return false;
        values += each * tally[ploidy];
    }
    return block->bits >= 1 && block->bits <= 32 &&
           packed_size(values, block->bits) == size - PAYLOAD_FIELDS_SIZE - people;
}

static int decompress(const pick *record, unsigned compression, span packed, size_t size,
                      cairs_error *error)
{
    bgen_scratch *scratch = record->scratch;
    bool is_zlib = compression == BGEN_ZLIB;
    if (size > BGEN_LARGEST_BLOCK || (is_zlib && size / BEST_DEFLATION > packed.size))
        return FAIL_RECORD(record, "is corrupt: it states an impossible size", error);
    if (is_zlib && !scratch->zlib)
        scratch->zlib = libdeflate_alloc_decompressor();
    if (!is_zlib && !scratch->zstd)
        scratch->zstd = ZSTD_createDCtx();
    char *bytes = buffer_reserve(&scratch->unpacked, size);
    if (!bytes || !(scratch->zlib || scratch->zstd))
        return FAIL_MEMORY(error);
    memset(bytes + size, 0, BUFFER_SLACK);
    bool is_whole = is_zlib ? libdeflate_zlib_decompress(scratch->zlib, packed.bytes, packed.size,
                                                         bytes, size, NULL) == LIBDEFLATE_SUCCESS
                            : ZSTD_decompressDCtx(scratch->zstd, bytes, size, packed.bytes,
                                                  packed.size) == size;
    return is_whole ? CAIRS_OK
                    : FAIL_RECORD(record, "is corrupt: it cannot be decompressed", error);
}

/* An entry may come from an index, so it is compared with the block's own heading. */
static bool heading_agrees(const pick *record, const bgen_heading *heading)
{
    const entry *item = record->item;
    bool agrees = entry_place(&heading->item) == entry_place(item) &&
                  heading->item.size == item->size &&
                  heading->item.allele_count == item->allele_count;
    const char *at = heading->alleles.bytes;
    for (uint32_t i = 0; agrees && i < item->allele_count; i++) {
        span allele = record->alleles[i];
        agrees = little_32(at) == allele.size && memcmp(at + 4, allele.bytes, allele.size) == 0;
        at += agrees ? 4 + allele.size : 0;
    }
    return agrees;
}

static int fetch_probabilities(const pick *record, span *stored, cairs_error *error)
{
    const uint8_t *bytes;
    TRY(fetch_bytes(record->input, record->item->offset, record->item->size, &bytes, error));
    span whole = {(const char *)bytes, record->item->size};
    bgen_heading heading;
    if (bgen_parse_heading((const bgen_reader *)record->self, whole, &heading) != HEADING_READ ||
        !heading_agrees(record, &heading))
        return FAIL_RECORD(record, "is not where the .bgi index says; remove or remake the index",
                           error);
    *stored = span_skip(whole, heading.size);
    return CAIRS_OK;
}

/* Leaves the record's payload in the scratch, where it stays until another is unpacked. */
static int unpack(const pick *record, cairs_error *error)
{
    const bgen_reader *self = (const bgen_reader *)record->self;
    bgen_scratch *scratch = record->scratch;
    if (scratch->held == record->item)
        return CAIRS_OK;
    scratch->held = NULL;
    payload *block = &scratch->block;
    *block =
        (payload){.people = self->common.people.count, .allele_count = record->item->allele_count};
    for (uint32_t i = 0; i < block->allele_count; i++)
        if (allele_is_unusable(record->alleles[i]))
            block->unusable = record->alleles;

    span stored;
    TRY(fetch_probabilities(record, &stored, error));
    if (self->compression != BGEN_UNCOMPRESSED) {
        size_t size = 6 * block->people;
        if (self->layout == 2 && stored.size >= 4) {
            size = little_32(stored.bytes);
            stored = span_skip(stored, 4);
        }
        TRY(decompress(record, self->compression, stored, size, error));
        stored = (span){scratch->unpacked.bytes, size};
    }
    block->values = (const uint8_t *)stored.bytes;
    if (self->layout == 2 && !read_layout(block, block->values, stored.size))
        return FAIL_RECORD(record, "is corrupt: its counts do not agree with its size", error);
    scratch->held = record->item;
    return CAIRS_OK;
}

/* ---- Any person ---- */

/* What a person's probabilities say of one allele. `whole` stands for a probability of 1. */
typedef struct belief {
    unsigned ploidy; /* 0 if there is no call */
    uint64_t whole, copies, squares, unusable;
    double all; /* that every copy is this allele, also in units of `whole` */
    double variance;
} belief;

typedef struct cursor {
    const payload *block;
    uint32_t allele;
    uint64_t next;   /* value */
    bool overflowed; /* someone's probabilities came to more than 1 */
} cursor;

/* The last of a set of probabilities is not stored, and is whatever is left. */
static uint64_t take_probability(cursor *at, uint64_t *left, bool is_last)
{
    uint64_t value = is_last ? *left : load_packed(at->block->values, at->next++, at->block->bits);
    at->overflowed |= value > *left;
    *left -= value;
    return value;
}

static void read_haplotypes(cursor *at, belief *person)
{
    const payload *block = at->block;
    person->all = (double)person->whole;
    for (unsigned haplotype = 0; haplotype < person->ploidy; haplotype++) {
        uint64_t left = person->whole;
        for (uint32_t allele = 0; allele < block->allele_count; allele++) {
            uint64_t value = take_probability(at, &left, allele + 1 == block->allele_count);
            if (block->unusable && allele_is_unusable(block->unusable[allele]))
                person->unusable += value;
            if (allele != at->allele)
                continue;
            double chance = (double)value / (double)person->whole;
            person->copies += value;
            person->all *= chance;
            person->variance += chance * (1 - chance);
        }
    }
}

static void add_genotype(const cursor *at, belief *person, const uint32_t *alleles, uint64_t value)
{
    uint64_t copies = 0;
    for (unsigned i = 0; i < person->ploidy; i++) {
        copies += alleles[i] == at->allele;
        if (at->block->unusable && allele_is_unusable(at->block->unusable[alleles[i]]))
            person->unusable += value;
    }
    person->copies += value * copies;
    person->squares += value * copies * copies;
    person->all += copies == person->ploidy ? (double)value : 0;
}

/* Genotypes are ascending lists of alleles, ordered by their last allele, then the one before. */
static void read_genotypes(cursor *at, belief *person)
{
    uint32_t alleles[PLOIDY_MASK + 1];
    memset(alleles, 0, person->ploidy * sizeof *alleles);
    for (uint64_t left = person->whole;;) {
        bool is_last = alleles[0] + 1 == at->block->allele_count;
        add_genotype(at, person, alleles, take_probability(at, &left, is_last));
        if (is_last)
            return;
        unsigned i = 0;
        while (i + 1 < person->ploidy && alleles[i] == alleles[i + 1])
            alleles[i++] = 0;
        alleles[i]++;
    }
}

/* Layout 1 stores all three probabilities, and they are scaled to add up to 1. */
static void read_triple(const cursor *at, size_t index, belief *person)
{
    static const uint32_t GENOTYPES[3][2] = {{0, 0}, {0, 1}, {1, 1}};
    person->ploidy = 2;
    for (size_t i = 0; i < 3; i++) {
        uint32_t value = little_16(at->block->values + 6 * index + 2 * i);
        person->whole += value;
        add_genotype(at, person, GENOTYPES[i], value);
    }
    person->ploidy = person->whole ? 2 : 0;
}

ALWAYS_INLINE belief read_person(cursor *at, size_t index)
{
    const payload *block = at->block;
    belief person = {0};
    if (!block->ploidies) {
        read_triple(at, index, &person);
        return person;
    }
    unsigned ploidy = block->is_diploid ? 2 : block->ploidies[index] & PLOIDY_MASK;
    if (block->ploidies[index] & IS_MISSING || ploidy == 0) {
        at->next += count_values(block, ploidy);
        return person;
    }
    person.ploidy = ploidy;
    person.whole = (UINT64_C(1) << block->bits) - 1;
    if (block->is_phased)
        read_haplotypes(at, &person);
    else
        read_genotypes(at, &person);
    return person;
}

static bool convert_any(const payload *block, uint32_t allele, calls *out)
{
    cursor at = {.block = block, .allele = allele};
    for (size_t i = 0; i < block->people; i++) {
        belief person = read_person(&at, i);
        if (at.overflowed)
            return false;
        bool is_called = person.ploidy && 2 * person.unusable < person.whole;
        double whole = (double)(int64_t)person.whole;
        out->dosages[i] = is_called ? (uint32_t)lrint((double)(int64_t)person.copies *
                                                      (2 * DOSAGE_ONE) / (whole * person.ploidy))
                                    : DOSAGE_MISSING;
        if (out->two_copies)
            out->two_copies[i] = is_called ? (uint32_t)lrint(person.all * DOSAGE_ONE / whole) : 0;
    }
    return true;
}

/* Over those called: their ploidy, their expected copies and the variance of their copies. */
typedef struct totals {
    size_t called;
    double ploidy, copies, variance;
} totals;

static totals total_any(const payload *block)
{
    cursor at = {.block = block};
    totals sum = {0};
    for (size_t i = 0; i < block->people; i++) {
        belief person = read_person(&at, i);
        if (person.ploidy == 0)
            continue;
        double copies = (double)person.copies / (double)person.whole;
        sum.called++;
        sum.ploidy += person.ploidy;
        sum.copies += copies;
        sum.variance += block->is_phased
                            ? person.variance
                            : (double)person.squares / (double)person.whole - copies * copies;
    }
    return sum;
}

/* ---- The usual block: two alleles, and everyone diploid ---- */

static bool is_usual(const payload *block)
{
    return block->is_diploid && block->allele_count == 2 && !block->unusable;
}

static bool convert_usual(const payload *block, uint32_t allele, size_t start, uint32_t *dosages)
{
    unsigned bits = block->bits;
    int64_t whole = (INT64_C(1) << bits) - 1;
    double scale = DOSAGE_ONE / (double)whole;
    bool valid = true;
    for (size_t i = start; i < block->people; i++) {
        int64_t first = load_packed(block->values, 2 * i, bits);
        int64_t sum = first + load_packed(block->values, 2 * i + 1, bits);
        int64_t copies = block->is_phased ? sum : sum + first;
        bool is_missing = block->ploidies[i] & IS_MISSING;
        valid &= block->is_phased || is_missing || sum <= whole;
        copies = allele ? 2 * whole - copies : copies;
        dosages[i] = is_missing ? DOSAGE_MISSING : (uint32_t)lrint((double)copies * scale);
    }
    return valid;
}

#if defined(__x86_64__)
/* For 8 and 16 bits, eight people at a time. A byte written twice is the same probability in 16
 * bits, and x / 65535 in units of 1 / 65536 is x and a fraction that rounds to 0, 1 or 2. */
TARGET_AVX2 static bool convert_usual_avx2(const payload *block, uint32_t allele, uint32_t *dosages)
{
    const uint8_t *values = block->values;
    const uint8_t *ploidies = block->ploidies;
    const bool is_wide = block->bits == 16;
    const size_t whole_vectors = block->people / 8 * 8;
    const __m256i low_half = _mm256_set1_epi32(UINT16_MAX);
    const __m256i unphased = block->is_phased ? _mm256_setzero_si256() : low_half;
    const __m256i from = _mm256_set1_epi32(allele ? 2 * UINT16_MAX : 0);
    __m256i sums = _mm256_setzero_si256();
    for (size_t i = 0; i < whole_vectors; i += 8) {
        __m256i pairs;
        if (is_wide) {
            pairs = _mm256_loadu_si256((const void *)(values + 4 * i));
        } else {
            pairs = _mm256_cvtepu8_epi16(_mm_loadu_si128((const void *)(values + 2 * i)));
            pairs = _mm256_mullo_epi16(pairs, _mm256_set1_epi16(257));
        }
        __m256i missing = _mm256_srai_epi32(
            _mm256_cvtepi8_epi32(_mm_loadl_epi64((const void *)(ploidies + i))), 31);
        __m256i sum =
            _mm256_add_epi32(_mm256_and_si256(pairs, low_half), _mm256_srli_epi32(pairs, 16));
        sums = _mm256_or_si256(sums, _mm256_andnot_si256(missing, sum));
        __m256i first = _mm256_add_epi32(sum, _mm256_and_si256(pairs, unphased));
        __m256i copies = _mm256_abs_epi32(_mm256_sub_epi32(from, first));
        __m256i rounding =
            _mm256_add_epi32(_mm256_cmpgt_epi32(copies, _mm256_set1_epi32(UINT16_MAX / 2)),
                             _mm256_cmpgt_epi32(copies, _mm256_set1_epi32(3 * UINT16_MAX / 2)));
        _mm256_storeu_si256((void *)(dosages + i),
                            _mm256_or_si256(_mm256_sub_epi32(copies, rounding), missing));
    }
    return (block->is_phased || _mm256_testc_si256(low_half, sums)) &&
           convert_usual(block, allele, whole_vectors, dosages);
}
#endif

static bool convert(const payload *block, uint32_t allele, cpu_kind cpu, calls *out)
{
    if (!is_usual(block) || out->two_copies)
        return convert_any(block, allele, out);
#if defined(__x86_64__)
    if (cpu != CPU_PORTABLE && (block->bits == 8 || block->bits == 16))
        return convert_usual_avx2(block, allele, out->dosages);
#endif
    (void)cpu;
    return convert_usual(block, allele, 0, out->dosages);
}

/* For unphased blocks of up to 16 bits, whose sums fit in 64. */
static totals total_usual(const payload *block)
{
    unsigned bits = block->bits;
    int64_t called = 0;
    int64_t copies = 0;
    int64_t squares = 0;
    int64_t squared_copies = 0;
    for (size_t i = 0; i < block->people; i++) {
        bool is_called = !(block->ploidies[i] & IS_MISSING);
        int64_t pair = is_called ? load_packed(block->values, i, 2 * bits) : 0;
        int64_t two = pair & ((1 << bits) - 1);
        int64_t expected = 2 * two + (pair >> bits);
        called += is_called;
        copies += expected;
        squares += expected + 2 * two;
        squared_copies += expected * expected;
    }
    double whole = (1 << bits) - 1;
    return (totals){(size_t)called, 2 * (double)called, (double)copies / whole,
                    ((double)squares - (double)squared_copies / whole) / whole};
}

/* ---- The format ---- */

static int decode_bgen(const pick *record, uint32_t allele, calls *out, cairs_error *error)
{
    TRY(unpack(record, error));
    const payload *block = &((const bgen_scratch *)record->scratch)->block;
    out->has_two_copies = out->two_copies != NULL;
    if (!convert(block, allele, record->request->work->cpu, out))
        return FAIL_RECORD(record, "is corrupt: probabilities add up to more than 1", error);
    return CAIRS_OK;
}

/* The IMPUTE info measure (Marchini and Howie 2010), for the first allele against the others. */
static int measure_quality(const pick *record, double *quality, cairs_error *error)
{
    if (record->self->people.count < FEWEST_FOR_QUALITY)
        return CAIRS_OK;
    TRY(unpack(record, error));
    const payload *block = &((const bgen_scratch *)record->scratch)->block;
    bool is_quick = is_usual(block) && !block->is_phased && block->bits <= 16;
    totals sum = is_quick ? total_usual(block) : total_any(block);
    if (sum.called < FEWEST_FOR_QUALITY)
        return CAIRS_OK;
    double by_chance = sum.copies * (1 - sum.copies / sum.ploidy);
    *quality = by_chance > 0 ? fmax(0, 1 - sum.variance / by_chance) : 1;
    return CAIRS_OK;
}

static void release_bgen_scratch(void *memory)
{
    bgen_scratch *scratch = memory;
    libdeflate_free_decompressor(scratch->zlib);
    ZSTD_freeDCtx(scratch->zstd);
    buffer_release(&scratch->unpacked);
}

const catalog_format BGEN_FORMAT = {.scratch_size = sizeof(bgen_scratch),
                                    .decode = decode_bgen,
                                    .measure_quality = measure_quality,
                                    .release_scratch = release_bgen_scratch};
