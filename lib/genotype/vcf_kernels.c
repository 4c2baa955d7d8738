/* Each loop is plain C over a fixed number of people and without branches, which compilers turn
 * into vector code. It is written once and compiled for each target. Results go through a local
 * array where the compiler would otherwise fear that they overlap the input. */
#include "genotype/vcf_kernels.h"

#include "genotype/byte_masks.h"

#include <math.h>

/* Writes `base` plus the place of each bit, and perhaps some more after them, which is cheaper than
 * a loop whose length cannot be predicted. */
typedef void (*bit_lister)(uint32_t *list, uint32_t base, uint64_t bits);

static inline void list_portable(uint32_t *list, uint32_t base, uint64_t bits)
{
    do {
#pragma GCC unroll 6
        for (size_t i = 0; i < 6; i++, bits &= bits - 1) {
            uint32_t place = base + lowest_bit(bits);
            __asm__("" : "+r"(place)); /* or the stores are gathered into a slower vector one */
            *list++ = place;
        }
    } while (bits);
}

#ifdef TARGET_AVX2
#define list_avx2 list_portable

TARGET_AVX512 static inline void list_avx512(uint32_t *list, uint32_t base, uint64_t bits)
{
    __m512i offsets =
        _mm512_add_epi32(_mm512_set1_epi32((int)base),
                         _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
#pragma GCC unroll 4
    for (size_t i = 0; i < 4; i++, bits >>= 16) {
        _mm512_storeu_si512(list, _mm512_mask_compress_epi32(offsets, (__mmask16)bits, offsets));
        list += __builtin_popcount((uint16_t)bits);
        offsets = _mm512_add_epi32(offsets, _mm512_set1_epi32(16));
    }
}
#endif

ALWAYS_INLINE void find_columns(span text, uint32_t *starts, byte_matcher match, bit_lister list)
{
    *starts++ = 0;
    for (size_t at = 0; at < text.size; at += 64) {
        uint64_t tabs = match(text.bytes + at, '\t');
        if (text.size - at < 64)
            tabs &= (UINT64_C(1) << (text.size - at)) - 1;
        list(starts, (uint32_t)at + 1, tabs);
        starts += __builtin_popcountll(tabs);
    }
    *starts = (uint32_t)text.size + 1;
}

/* `condition` is 0 or 1. Unlike ?: this never becomes a branch. */
ALWAYS_INLINE uint32_t pick(uint32_t condition, uint32_t yes, uint32_t no)
{
    return no ^ ((yes ^ no) & (0 - condition));
}

ALWAYS_INLINE uint32_t ends_field(uint32_t byte)
{
    return (byte == '\t') | (byte == ':') | (byte == '\n');
}

ALWAYS_INLINE uint32_t joins_alleles(uint32_t byte)
{
    return (byte == '/') | (byte == '|');
}

/* `first` and `second` are allele numbers, or both `unknown` in a missing call. */
ALWAYS_INLINE uint32_t count_pair(uint32_t first, uint32_t second, uint32_t unknown,
                                  counted_allele counted)
{
    uint32_t copies = (uint32_t)(first == counted.allele) + (uint32_t)(second == counted.allele);
    uint32_t plain = (first < counted.plain_alleles) & (second < counted.plain_alleles);
    uint32_t other = DOSAGE_UNSURE + ((first == unknown) & (second == unknown));
    return pick(plain, copies << DOSAGE_BITS, other);
}

/* `heads` holds the first four bytes of each column. */
ALWAYS_INLINE void count_heads(const char *restrict heads, counted_allele counted,
                               uint32_t *restrict dosages)
{
    uint32_t group[KERNEL_GROUP];
    for (size_t i = 0; i < KERNEL_GROUP; i++) {
        uint32_t head = little_32(heads + 4 * i);
        uint32_t haploid = ends_field(head >> 8 & 0xff);
        uint32_t diploid = joins_alleles(head >> 8 & 0xff) & ends_field(head >> 24);
        uint32_t first = (head & 0xff) ^ '0';
        uint32_t second = (pick(haploid, head, head >> 16) & 0xff) ^ '0';
        uint32_t dosage = count_pair(first, second, '.' ^ '0', counted);
        group[i] = pick(haploid | diploid, dosage, DOSAGE_UNSURE);
    }
    memcpy(dosages, group, sizeof group);
}

ALWAYS_INLINE bool even_text_calls(const char *text, size_t people, counted_allele counted,
                                   uint32_t *dosages)
{
    uint32_t uneven = 0;
    size_t at = 0;
    for (; at + KERNEL_GROUP < people; at += KERNEL_GROUP) {
        count_heads(text + 4 * at, counted, dosages + at);
        for (size_t i = 0; i < KERNEL_GROUP; i++)
            uneven |= (little_32(text + 4 * (at + i)) >> 24) ^ '\t';
    }
    count_heads(text + 4 * at, counted, dosages + at);
    for (; at + 1 < people; at++)
        uneven |= text[4 * at + 3] != '\t';
    return !uneven;
}

ALWAYS_INLINE size_t group_size(size_t people, size_t at)
{
    return people - at < KERNEL_GROUP ? people - at : KERNEL_GROUP;
}

ALWAYS_INLINE void text_calls(const sample_columns *columns, counted_allele counted,
                              uint32_t *dosages)
{
    uint32_t heads[KERNEL_GROUP] = {0};
    for (size_t at = 0; at < columns->people; at += KERNEL_GROUP) {
        for (size_t i = 0; i < group_size(columns->people, at); i++)
            heads[i] = little_32(columns->text + columns->starts[at + i]);
        count_heads((const char *)heads, counted, dosages + at);
    }
}

/* Where a field starts, or a place with no number if the column's first 64 bytes do not reach it.
 */
ALWAYS_INLINE const char *field_start(const sample_columns *columns, size_t person, size_t index,
                                      byte_matcher match)
{
    static const char NOTHING[BUFFER_SLACK] = {0};
    const char *column = columns->text + columns->starts[person];
    uint64_t field_starts = match(column, ':') << 1 | 1;
    for (size_t i = 0; i < index; i++)
        field_starts &= field_starts - 1;
    uint32_t offset = lowest_bit(field_starts);
    bool inside = field_starts && offset < columns->starts[person + 1] - columns->starts[person];
    return inside ? column + offset : NOTHING;
}

ALWAYS_INLINE uint32_t orient(uint32_t dosage, bool reference)
{
    uint32_t sign = 0 - (uint32_t)reference;
    return ((dosage ^ sign) - sign) + (sign & TWO_COPIES);
}

/* A number that is written "d" or "d.d" to "d.ddddd". */
typedef struct short_number {
    uint32_t units;  /* hundred-thousandths */
    uint32_t ending; /* the byte after it, or 0 if the word does not start with one */
} short_number;

ALWAYS_INLINE short_number read_short_number(uint64_t word)
{
    uint64_t digits = word ^ UINT64_C(0x3030303030302e30);
    uint64_t others = ((digits + UINT64_C(0x7676767676767f76)) | digits) & EACH_BYTE(0x80);
    uint64_t unit = (others & (0 - others)) >> 7;
    digits &= unit - 1;
    uint64_t last = word & ((unit << 8) - unit) & ~UINT64_C(0xff);
    uint32_t ending = (uint32_t)(last | last >> 32);
    ending |= ending >> 16;
    uint32_t low = (uint32_t)digits;
    uint32_t high = (uint32_t)(digits >> 32);
    uint32_t units = (low & 0xff) * 100000 + (low >> 16 & 0xff) * 10000 + (low >> 24) * 1000 +
                     (high & 0xff) * 100 + (high >> 8 & 0xff) * 10 + (high >> 16 & 0xff);
    return (short_number){units & 0xfffff, (ending | ending >> 8) & 0xff};
}

/* Whole numbers this small are exact as floats, so their quotient is the float nearest the text. */
ALWAYS_INLINE float float_of_units(uint32_t units)
{
    return (float)(int32_t)units / 100000.0f;
}

/* `words` follow `heads`. After a haploid GT, the number starts in the head's last two bytes. */
ALWAYS_INLINE void parse_dosages(const uint32_t *restrict heads, const uint64_t *restrict words,
                                 bool reference, uint32_t *restrict dosages)
{
    for (size_t i = 0; i < KERNEL_GROUP; i++) {
        uint32_t haploid = (heads[i] >> 8 & 0xff) == ':';
        uint32_t diploid = joins_alleles(heads[i] >> 8 & 0xff) & (heads[i] >> 24 == ':');
        short_number number =
            read_short_number(haploid ? words[i] << 16 | heads[i] >> 16 : words[i]);
        uint32_t units = number.units << haploid;
        uint32_t plain = (diploid | (haploid & ((heads[i] & 0xff) != '.'))) &
                         ends_field(number.ending) & (units <= 200000);
        dosages[i] =
            pick(plain, orient(dosage_of_copies(float_of_units(units)), reference), DOSAGE_UNSURE);
    }
}

ALWAYS_INLINE void text_dosages(const sample_columns *columns, size_t index, bool reference,
                                uint32_t *dosages, byte_matcher match)
{
    enum { STAGED = 8 * KERNEL_GROUP };
    uint32_t heads[STAGED] = {0};
    uint64_t words[STAGED] = {0};
    for (size_t at = 0; at < columns->people; at += STAGED) {
        size_t count = columns->people - at < STAGED ? columns->people - at : STAGED;
        if (index == 1) {
#pragma GCC unroll 4
            for (size_t i = 0; i < count; i++) {
                const char *column = columns->text + columns->starts[at + i];
                heads[i] = little_32(column);
                words[i] = little_64(column + 4);
            }
        } else {
            for (size_t i = 0; i < count; i++) {
                heads[i] = little_32(index ? columns->text + columns->starts[at + i] : "./.:");
                words[i] = little_64(field_start(columns, at + i, index, match));
                if ((heads[i] >> 8 & 0xff) == ':') {
                    heads[i] = (heads[i] & 0xffff) | (uint32_t)words[i] << 16;
                    words[i] >>= 16;
                }
            }
        }
        for (size_t i = 0; i < count; i += KERNEL_GROUP)
            parse_dosages(heads + i, words + i, reference, dosages + at + i);
    }
}

/* The sums are those of call_decide, in its order. */
ALWAYS_INLINE uint32_t count_probabilities(float none, float one, float two, bool reference)
{
    uint32_t dosage = dosage_of_copies(one + 2 * two);
    uint32_t plain = (fabsf(none + one + two - 1) <= CALL_ROUNDING) & (dosage <= TWO_COPIES);
    return pick(plain, orient(dosage, reference), DOSAGE_UNSURE);
}

ALWAYS_INLINE void text_probabilities(const sample_columns *columns, size_t index, bool reference,
                                      uint32_t *dosages, byte_matcher match)
{
    uint64_t words[3][KERNEL_GROUP] = {{0}};
    uint32_t group[KERNEL_GROUP];
    for (size_t at = 0; at < columns->people; at += KERNEL_GROUP) {
        for (size_t i = 0; i < group_size(columns->people, at); i++) {
            const char *field = field_start(columns, at + i, index, match);
            uint64_t commas = match(field, ',');
            words[0][i] = little_64(field);
            words[1][i] = little_64(field + lowest_bit(commas) + 1);
            words[2][i] = little_64(field + lowest_bit(commas & (commas - 1)) + 1);
        }
        for (size_t i = 0; i < KERNEL_GROUP; i++) {
            short_number none = read_short_number(words[0][i]);
            short_number one = read_short_number(words[1][i]);
            short_number two = read_short_number(words[2][i]);
            uint32_t dosage =
                count_probabilities(float_of_units(none.units), float_of_units(one.units),
                                    float_of_units(two.units), reference);
            group[i] = pick((none.ending == ',') & (one.ending == ',') & ends_field(two.ending),
                            dosage, DOSAGE_UNSURE);
        }
        memcpy(dosages + at, group, sizeof group);
    }
}

ALWAYS_INLINE void text_gate(const sample_columns *columns, size_t index, uint32_t least,
                             uint32_t *restrict dosages, byte_matcher match)
{
    uint32_t words[KERNEL_GROUP] = {0};
    for (size_t at = 0; at < columns->people; at += KERNEL_GROUP) {
        for (size_t i = 0; i < group_size(columns->people, at); i++) {
            uint64_t word = little_64(field_start(columns, at + i, index, match));
            /* PASS is turned into a number, so that the same test serves. */
            if (least == 0)
                word = (uint32_t)word == little_32("PASS") ? word >> 24 ^ ('S' ^ '0') : 0;
            words[i] = (uint32_t)word;
        }
        for (size_t i = 0; i < KERNEL_GROUP; i++) {
            uint32_t first = (words[i] & 0xff) ^ '0';
            uint32_t second = (words[i] >> 8 & 0xff) ^ '0';
            uint32_t third = (words[i] >> 16 & 0xff) ^ '0';
            uint32_t one = ends_field(second ^ '0') & (first >= least);
            uint32_t two = ends_field(third ^ '0') & (first * 10 + second >= least);
            uint32_t three = (third < 10) & ends_field(words[i] >> 24) &
                             (first * 100 + second * 10 + third >= least);
            uint32_t passes = (first < 10) & (one | ((second < 10) & (two | three)));
            dosages[at + i] = pick(passes, dosages[at + i], DOSAGE_UNSURE);
        }
    }
}

enum { BCF_END_OF_BYTES = 0x81, BITS_OF_ONE = 0x3f800000, BITS_OF_TWO = 0x40000000 };

ALWAYS_INLINE void binary_calls(const char *pairs, size_t people, counted_allele counted,
                                uint32_t *dosages)
{
    uint32_t group[KERNEL_GROUP];
    for (size_t at = 0; at < people; at += KERNEL_GROUP) {
        for (size_t i = 0; i < KERNEL_GROUP; i++) {
            uint32_t pair = little_16(pairs + 2 * (at + i));
            uint32_t first = pair & 0xff;
            uint32_t second = pick(pair >> 8 == BCF_END_OF_BYTES, first, pair >> 8);
            group[i] = count_pair((first >> 1) - 1, (second >> 1) - 1, UINT32_MAX, counted);
        }
        memcpy(dosages + at, group, sizeof group);
    }
}

/* The bits of a float that is not negative rise with it, and adding 1 << 23 doubles it. */
ALWAYS_INLINE void binary_dosages(const char *pairs, const char *floats, size_t people,
                                  bool reference, uint32_t *dosages)
{
    static const char DIPLOID[2 * KERNEL_GROUP] = {0};
    uint32_t group[KERNEL_GROUP];
    for (size_t at = 0; at < people; at += KERNEL_GROUP) {
        const char *calls_of_group = pairs ? pairs + 2 * at : DIPLOID;
        for (size_t i = 0; i < KERNEL_GROUP; i++) {
            uint32_t pair = little_16(calls_of_group + 2 * i);
            uint32_t bits = little_32(floats + 4 * (at + i));
            uint32_t haploid = (pair >> 8 == BCF_END_OF_BYTES) & ((pair & 0xff) - 2 < 126);
            uint32_t plain =
                pick(haploid, bits <= BITS_OF_ONE, ((pair & 0x8080) == 0) & (bits <= BITS_OF_TWO));
            bits = pick(plain, bits + (haploid << 23), 0);
            float copies;
            memcpy(&copies, &bits, sizeof copies);
            group[i] = pick(plain, orient(dosage_of_copies(copies), reference), DOSAGE_UNSURE);
        }
        memcpy(dosages + at, group, sizeof group);
    }
}

static void binary_probabilities(const char *floats, size_t people, bool reference,
                                 uint32_t *dosages)
{
    for (size_t person = 0; person < people; person++, floats += 12) {
        bool plain = little_32(floats) <= BITS_OF_ONE && little_32(floats + 4) <= BITS_OF_ONE &&
                     little_32(floats + 8) <= BITS_OF_ONE;
        dosages[person] = plain
                              ? count_probabilities(little_float(floats), little_float(floats + 4),
                                                    little_float(floats + 8), reference)
                              : DOSAGE_UNSURE;
    }
}

ALWAYS_INLINE size_t find_unsure(uint32_t *dosages, size_t people, uint32_t *unsure,
                                 size_t *missing, byte_matcher match)
{
    size_t count = 0;
    *missing = 0;
    memset(dosages + people, 0, (63 - (people + 63) % 64) * sizeof *dosages);
    for (size_t at = 0; at < people; at += 64) {
        char marks[64];
        for (size_t i = 0; i < 64; i++)
            marks[i] = (char)((dosages[at + i] >> 30) + (dosages[at + i] >> 31 & dosages[at + i]));
        *missing += (size_t)__builtin_popcountll(match(marks, 4));
        for (uint64_t found = match(marks, 3); found; found &= found - 1)
            unsure[count++] = (uint32_t)at + lowest_bit(found);
    }
    return count;
}

ALWAYS_INLINE bool pack_calls(const uint32_t *restrict dosages, size_t people,
                              uint8_t *restrict codes)
{
    uint32_t fractions = 0;
    for (size_t at = 0; at < people; at += 64) {
        char copies[64];
        for (size_t i = 0; i < 64; i++) {
            uint32_t dosage = dosages[at + i];
            fractions |= dosage + (dosage >> 31);
            copies[i] = (char)(dosage >> DOSAGE_BITS & 3);
        }
        for (size_t i = 0; i < 16; i++)
            codes[at / 4 + i] = (uint8_t)(little_32(copies + 4 * i) * 0x01041040 >> 24);
    }
    return fractions % DOSAGE_ONE == 0;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): TARGET is an attribute. */
#define DEFINE_KERNELS(name, TARGET)                                                               \
    TARGET static void find_columns_##name(span text, uint32_t *starts)                            \
    {                                                                                              \
        find_columns(text, starts, match_##name, list_##name);                                     \
    }                                                                                              \
    TARGET static bool even_text_calls_##name(const char *text, size_t people,                     \
                                              counted_allele counted, uint32_t *dosages)           \
    {                                                                                              \
        return even_text_calls(text, people, counted, dosages);                                    \
    }                                                                                              \
    TARGET static void text_calls_##name(const sample_columns *columns, counted_allele counted,    \
                                         uint32_t *dosages)                                        \
    {                                                                                              \
        text_calls(columns, counted, dosages);                                                     \
    }                                                                                              \
    TARGET static void text_dosages_##name(const sample_columns *columns, size_t index,            \
                                           bool reference, uint32_t *dosages)                      \
    {                                                                                              \
        text_dosages(columns, index, reference, dosages, match_##name);                            \
    }                                                                                              \
    TARGET static void text_probabilities_##name(const sample_columns *columns, size_t index,      \
                                                 bool reference, uint32_t *dosages)                \
    {                                                                                              \
        text_probabilities(columns, index, reference, dosages, match_##name);                      \
    }                                                                                              \
    TARGET static void text_gate_##name(const sample_columns *columns, size_t index,               \
                                        uint32_t least, uint32_t *dosages)                         \
    {                                                                                              \
        text_gate(columns, index, least, dosages, match_##name);                                   \
    }                                                                                              \
    TARGET static void binary_calls_##name(const char *pairs, size_t people,                       \
                                           counted_allele counted, uint32_t *dosages)              \
    {                                                                                              \
        binary_calls(pairs, people, counted, dosages);                                             \
    }                                                                                              \
    TARGET static void binary_dosages_##name(const char *pairs, const char *floats, size_t people, \
                                             bool reference, uint32_t *dosages)                    \
    {                                                                                              \
        binary_dosages(pairs, floats, people, reference, dosages);                                 \
    }                                                                                              \
    TARGET static size_t find_unsure_##name(uint32_t *dosages, size_t people, uint32_t *unsure,    \
                                            size_t *missing)                                       \
    {                                                                                              \
        return find_unsure(dosages, people, unsure, missing, match_##name);                        \
    }                                                                                              \
    TARGET static bool pack_calls_##name(const uint32_t *dosages, size_t people, uint8_t *codes)   \
    {                                                                                              \
        return pack_calls(dosages, people, codes);                                                 \
    }                                                                                              \
    static const vcf_kernels KERNELS_##name = {                                                    \
        find_columns_##name, even_text_calls_##name,    text_calls_##name,                         \
        text_dosages_##name, text_probabilities_##name, text_gate_##name,                          \
        binary_calls_##name, binary_dosages_##name,     binary_probabilities,                      \
        find_unsure_##name,  pack_calls_##name};

/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_KERNELS(portable, )
#ifdef TARGET_AVX2
DEFINE_KERNELS(avx2, TARGET_AVX2)
DEFINE_KERNELS(avx512, TARGET_AVX512)
#endif

const vcf_kernels *vcf_kernels_for(cpu_kind cpu)
{
#ifdef TARGET_AVX2
    if (cpu == CPU_AVX2 || cpu == CPU_AVX512)
        return cpu == CPU_AVX2 ? &KERNELS_avx2 : &KERNELS_avx512;
#endif
    (void)cpu;
    return &KERNELS_portable;
}
