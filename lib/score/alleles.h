/* A site's alleles: how they are stored, and the form in which they are compared. */
#ifndef CAIRS_SCORE_ALLELES_H
#define CAIRS_SCORE_ALLELES_H

#include "base/buffer.h"
#include "score/scoreset.h"

/* A base is a bit, so that a set of them is a mask. */
enum { BASE_A = 1, BASE_C = 2, BASE_G = 4, BASE_T = 8 };

extern const uint8_t BASE_BITS[256];

static inline uint8_t base_of(char letter)
{
    return BASE_BITS[(uint8_t)letter];
}

/* 0 unless the allele is one base. */
static inline uint8_t single_base(span allele)
{
    return allele.size == 1 ? base_of(allele.bytes[0]) : 0;
}

static inline uint8_t bases_complement(uint8_t bases)
{
    return (uint8_t)(UINT64_C(0xf7b3d591e6a2c480) >> 4 * bases & 15);
}

bool is_dna(span allele);

/* Takes the padding off two alleles, from the right and then the left, leaving each a base at
 * least. Returns how far that moves their position. */
uint32_t alleles_trim(span *first, span *second);

typedef enum shape {
    SHAPE_SNP,
    SHAPE_PAIR, /* two alleles that are not single bases: compared without their padding */
    SHAPE_LOOSE /* the same, with no other allele or several: compared as written */
} shape;

/* Which allele the genome has, at a site that is not a SNP. */
enum { REFERENCE_IS_EFFECT = 1, REFERENCE_IS_OTHER = 2 };

typedef struct alleles {
    shape form;
    uint8_t effect_base, other_bases; /* of a SNP; no other bases means that they are unknown */
    uint8_t references[SITE_BUILDS];  /* a SNP's base or REFERENCE_IS_...; 0 if unknown */
    uint32_t shift;
    span effect, other; /* of what is not a SNP */
} alleles;

/* Most sites are SNPs, whose alleles fit in a code below SNP_CODES. The rest are kept as text. */
enum { SNP_CODES = 1 << 12 };

/* Returns false if they do not fit in a code. */
bool alleles_encode(const site *written, uint32_t *code);
void alleles_append_text(buffer *text, const site *written);

/* These two fill the alleles of a site. */
void alleles_spell_code(uint32_t code, site *written);
void alleles_spell_text(span text, site *written);

alleles alleles_of_site(const site *written);

static inline alleles alleles_of_code(uint32_t code)
{
    return (alleles){.form = SHAPE_SNP,
                     .effect_base = (uint8_t)(1 << (code & 3)),
                     .other_bases = code >> 2 & 15,
                     .references = {(uint8_t)(1 << (code >> 6 & 7) >> 1 & 15),
                                    (uint8_t)(1 << (code >> 9 & 7) >> 1 & 15)}};
}

/* A/T and C/G, which read the same on either strand. */
static inline bool code_is_ambiguous(uint32_t code)
{
    return (code < SNP_CODES) & ((code >> 2 & 15) == 8U >> (code & 3));
}

#endif
