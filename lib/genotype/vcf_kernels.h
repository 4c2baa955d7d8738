/* The loops over everyone in a VCF or BCF record. They load up to BUFFER_SLACK bytes past their
 * input, and write whole groups of KERNEL_GROUP people. */
#ifndef CAIRS_GENOTYPE_VCF_KERNELS_H
#define CAIRS_GENOTYPE_VCF_KERNELS_H

#include "base/cpu.h"
#include "genotype/vcf_calls.h"

enum { KERNEL_GROUP = 32 };

/* In place of a dosage: the call is not a plain case, and call_decide must look at it. */
#define DOSAGE_UNSURE (DOSAGE_MISSING - 1)

/* The people's columns of a line. Person i has the bytes from starts[i] to starts[i + 1] - 1. */
typedef struct sample_columns {
    const char *text;
    const uint32_t *starts;
    size_t people;
} sample_columns;

/* Which allele to count. Alleles from `plain_alleles` on are left to call_decide. */
typedef struct counted_allele {
    uint32_t allele, plain_alleles;
} counted_allele;

typedef struct vcf_kernels {
    /* Writes where each column starts, and then text.size + 1. `starts` needs 64 spare items. */
    void (*find_columns)(span text, uint32_t *starts);

    /* GT alone. Returns false, having written nothing of use, unless each column is 3 bytes. */
    bool (*even_text_calls)(const char *text, size_t people, counted_allele counted,
                            uint32_t *dosages);
    /* GT as the first field. */
    void (*text_calls)(const sample_columns *columns, counted_allele counted, uint32_t *dosages);
    /* A biallelic DS as field `index`, with GT as the first field unless DS is. */
    void (*text_dosages)(const sample_columns *columns, size_t index, bool reference,
                         uint32_t *dosages);
    /* A biallelic, diploid GP as field `index`. */
    void (*text_probabilities)(const sample_columns *columns, size_t index, bool reference,
                               uint32_t *dosages);
    /* Makes a person unsure unless field `index` is a whole number of `least` or more, or PASS if
     * `least` is 0. */
    void (*text_gate)(const sample_columns *columns, size_t index, uint32_t least,
                      uint32_t *dosages);

    /* A BCF GT of two 8-bit values a person. */
    void (*binary_calls)(const char *pairs, size_t people, counted_allele counted,
                         uint32_t *dosages);
    /* A biallelic BCF DS, with such a GT or NULL. */
    void (*binary_dosages)(const char *pairs, const char *floats, size_t people, bool reference,
                           uint32_t *dosages);

    /* A BCF GP of three floats a person. */
    void (*binary_probabilities)(const char *floats, size_t people, bool reference,
                                 uint32_t *dosages);

    /* Lists the people who are unsure, and returns how many they are. */
    size_t (*find_unsure)(uint32_t *dosages, size_t people, uint32_t *unsure, size_t *missing);
    /* Packs dosages into 2-bit numbers of copies, or returns false if any is fractional. */
    bool (*pack_calls)(const uint32_t *dosages, size_t people, uint8_t *codes);
} vcf_kernels;

const vcf_kernels *vcf_kernels_for(cpu_kind cpu);

#endif
