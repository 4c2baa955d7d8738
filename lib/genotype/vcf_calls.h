/* What one person's fields in a VCF or BCF record come to. These rules are the specification: the
 * kernels of vcf_kernels.h settle only the plain cases, and leave the rest to them. */
#ifndef CAIRS_GENOTYPE_VCF_CALLS_H
#define CAIRS_GENOTYPE_VCF_CALLS_H

#include "genotype/reader.h"

/* The FORMAT fields that matter. The first four are in the order of the `genotype-field` option. */
typedef enum vcf_field {
    FIELD_DS,
    FIELD_HDS,
    FIELD_GP,
    FIELD_GT,
    FIELD_GQ,
    FIELD_RGQ,
    FIELD_GQX,
    FIELD_MIN_DP,
    FIELD_DP,
    FIELD_LEN,
    FIELD_FT,
    FIELD_COUNT
} vcf_field;

extern const char *const VCF_FIELD_NAMES[FIELD_COUNT];

/* A set of fields has a bit for each. */
enum {
    FIELDS_IMPUTED = 1 << FIELD_DS | 1 << FIELD_HDS | 1 << FIELD_GP,
    FIELDS_GENOTYPE = FIELDS_IMPUTED | 1 << FIELD_GT,
    FIELDS_QUALITY = 1 << FIELD_GQ | 1 << FIELD_RGQ | 1 << FIELD_GQX,
    FIELDS_DEPTH = 1 << FIELD_MIN_DP | 1 << FIELD_DP
};

static inline bool has_field(unsigned fields, vcf_field field)
{
    return fields >> field & 1;
}

/* What rounding to two or three decimals can add to a sum of a few values. */
#define CALL_ROUNDING 0.021f

/* A longer list of numbers is passed over. This is a GP for 31 alleles. */
enum { MOST_CALL_VALUES = 512 };

/* One person's fields. A missing number is NaN, and FT is 1 if it failed. Numbers are floats, as in
 * BCF, so that a VCF and its BCF give the same bits. */
typedef struct call_values {
    unsigned present;
    size_t counts[FIELD_COUNT];
    float values[FIELD_COUNT][MOST_CALL_VALUES];
} call_values;

typedef struct call_rules {
    unsigned sources; /* the genotype fields that may be used */
    float least_quality;
    bool from_plink2;
} call_rules;

/* One allele of one record, to be counted in everyone. */
typedef struct call_task {
    const call_rules *rules;
    const variant *record;
    uint32_t allele;
    unsigned fields; /* those that the record has and that matter here */
    calls *out;
    scan_facts *facts;
} call_task;

/* Which of the fields that a record has can bear on its calls. */
unsigned call_fields_needed(const call_rules *rules, const variant *record, unsigned fields);

/* A hard call with a lower value of this field is missing. */
float call_field_floor(const call_rules *rules, vcf_field field);

/* RefCall is DeepVariant's reference call, and Minimac3 marks the sites of the array GENOTYPED. */
bool filter_is_harmless(span name);

/* Whether a FILTER or FT value lets a call stand. */
bool filter_passes(span filters);

int call_decide(const call_task *task, const call_values *call, size_t person, cairs_error *error);

static inline uint32_t dosage_of_copies(float copies)
{
    return (uint32_t)(int32_t)(copies * DOSAGE_ONE + 0.5f);
}

#endif
