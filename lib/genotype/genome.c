#include "genotype/genome.h"

#include "base/buffer.h"
#include "base/number.h"

#include <math.h>

static const char *const CHROMOSOME_NAMES[CHROMOSOME_COUNT] = {
    "0",  "1",  "2",  "3",  "4",  "5",  "6",  "7",  "8",  "9",  "10", "11", "12",
    "13", "14", "15", "16", "17", "18", "19", "20", "21", "22", "X",  "Y",  "MT"};

/* GRCh37 and GRCh38, for chromosomes 1 to Y (Genome Reference Consortium). */
static const uint32_t LENGTHS[CHROMOSOME_Y][2] = {
    {249250621, 248956422}, {243199373, 242193529}, {198022430, 198295559}, {191154276, 190214555},
    {180915260, 181538259}, {171115067, 170805979}, {159138663, 159345973}, {146364022, 145138636},
    {141213431, 138394717}, {135534747, 133797422}, {135006516, 135086622}, {133851895, 133275309},
    {115169878, 114364328}, {107349540, 107043718}, {102531392, 101991189}, {90354753, 90338345},
    {81195210, 83257441},   {78077248, 80373285},   {59128983, 58617616},   {63025520, 64444167},
    {48129895, 46709983},   {51304566, 50818468},   {155270560, 156040895}, {59373566, 57227415}};

enum { NCBI36_CHROMOSOME_1 = 247249719 };

uint8_t chromosome_parse(span name)
{
    if (name.size > 3 && span_is_caseless((span){name.bytes, 3}, "chr"))
        name = span_skip(name, 3);
    /* pandas writes a column of numbers so once one of them is missing. */
    if (name.size > 2 && span_has_ending(name, ".0"))
        name.size -= 2;
    if (name.size == 2 && name.bytes[0] == '0')
        name = span_skip(name, 1);
    uint64_t number;
    if (name.size <= 2 && number_parse_unsigned(name, &number)) {
        /* PLINK's 25 is the pseudoautosomal part of X, and its 26 is MT. */
        if (number <= CHROMOSOME_Y)
            return (uint8_t)number;
        return number == 25 ? CHROMOSOME_X : number == 26 ? CHROMOSOME_MT : CHROMOSOME_OTHER;
    }
    if (span_is_caseless(name, "X") || span_is_caseless(name, "XY") ||
        span_is_caseless(name, "PAR1") || span_is_caseless(name, "PAR2"))
        return CHROMOSOME_X;
    if (span_is_caseless(name, "Y"))
        return CHROMOSOME_Y;
    return span_is_caseless(name, "M") || span_is_caseless(name, "MT") ? CHROMOSOME_MT
                                                                       : CHROMOSOME_OTHER;
}

const char *chromosome_name(uint8_t chromosome)
{
    return CHROMOSOME_NAMES[chromosome < CHROMOSOME_COUNT ? chromosome : CHROMOSOME_OTHER];
}

genome_build build_parse(span name)
{
    static const struct {
        const char *name;
        genome_build build;
    } SPELLINGS[] = {{"GRCh37", BUILD_GRCH37}, {"hg19", BUILD_GRCH37},   {"b37", BUILD_GRCH37},
                     {"37", BUILD_GRCH37},     {"GRCh38", BUILD_GRCH38}, {"hg38", BUILD_GRCH38},
                     {"b38", BUILD_GRCH38},    {"38", BUILD_GRCH38},     {"NCBI36", BUILD_OLDER},
                     {"hg18", BUILD_OLDER},    {"36", BUILD_OLDER},      {"NCBI35", BUILD_OLDER},
                     {"hg17", BUILD_OLDER}};
    span without_patch = span_trim(span_cut(&name, '.'));
    for (size_t i = 0; i < COUNT_OF(SPELLINGS); i++)
        if (span_is_caseless(without_patch, SPELLINGS[i].name))
            return SPELLINGS[i].build;
    return BUILD_UNKNOWN;
}

const char *build_name(genome_build build)
{
    static const char *const NAMES[] = {"unknown", "GRCh37", "GRCh38", "NCBI36 or older"};
    return NAMES[build];
}

genome_build build_from_length(uint8_t chromosome, uint64_t length)
{
    if (chromosome == CHROMOSOME_OTHER || chromosome > CHROMOSOME_Y)
        return BUILD_UNKNOWN;
    if (length == LENGTHS[chromosome - 1][0])
        return BUILD_GRCH37;
    if (length == LENGTHS[chromosome - 1][1])
        return BUILD_GRCH38;
    return chromosome == 1 && length == NCBI36_CHROMOSOME_1 ? BUILD_OLDER : BUILD_UNKNOWN;
}

bool is_pseudoautosomal(genome_build build, uint32_t position)
{
    if (build == BUILD_GRCH38)
        return position <= 2781479 || position >= 155701383;
    return position <= 2699520 || position >= 154931044;
}

bool position_parse(span text, uint32_t *position)
{
    uint64_t whole;
    double value;
    if (number_parse_unsigned(text, &whole)) {
        *position = (uint32_t)whole;
        return whole <= INT32_MAX;
    }
    /* 1.000 is a thousand where a point groups digits, and Excel's 1.2E+08 has lost some. */
    bool is_unclear = (text.size > 4 && text.bytes[text.size - 4] == '.') ||
                      (text.size && memchr(text.bytes, 'E', text.size));
    if (is_unclear || !number_parse(text, &value) || value != floor(value) || value > INT32_MAX)
        return false;
    *position = value > 0 ? (uint32_t)value : 0;
    return true;
}

uint32_t rsid_parse(span name)
{
    uint64_t number;
    bool valid = name.size > 2 && to_lower(name.bytes[0]) == 'r' &&
                 to_lower(name.bytes[1]) == 's' &&
                 number_parse_unsigned(span_skip(name, 2), &number) && number <= UINT32_MAX;
    return valid ? (uint32_t)number : 0;
}
