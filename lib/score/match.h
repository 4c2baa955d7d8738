/* Finding a site's effect allele among the records at a locus, and reading its copies. */
#ifndef CAIRS_SCORE_MATCH_H
#define CAIRS_SCORE_MATCH_H

#include "genotype/reader.h"
#include "score/alleles.h"

/* What became of a site in a file. These numbers are part of the format of pieces. */
typedef enum outcome {
    OUTCOME_ABSENT,
    OUTCOME_NO_REFERENCE, /* in a reference block, but its reference allele is not known */
    OUTCOME_MISMATCH,
    OUTCOME_OTHER_STRAND, /* only its complement fits, and too weakly to flip it */
    OUTCOME_UNRESOLVED,   /* it fits in more than one way, or lies inside a longer variant */
    OUTCOME_FILTERED,
    OUTCOME_LOW_QUALITY,
    /* From here on the calls are counted. */
    OUTCOME_MATCHED,
    OUTCOME_FLIPPED,
    OUTCOME_EFFECT_ONLY, /* the score gives no other allele to confirm it */
    OUTCOME_IMPLIED,     /* the file has no such variant, and vouches that there is none */
    OUTCOME_IMPLIED_FLIPPED,
    OUTCOMES
} outcome;

static inline bool outcome_is_counted(outcome found)
{
    return found >= OUTCOME_MATCHED;
}

typedef enum part_role {
    PART_ADDS,
    /* A longer substitution in another call, which may or may not have been given as a SNP too. */
    PART_MAY_RESTATE,
    PART_STAR,
    PART_LIMITS_STARS /* another allele, which is not counted but may be what a star stands for */
} part_role;

/* The copies of one allele of one record, or with `none` zero copies wherever it is called. */
typedef struct ingredient {
    const variant *record;
    uint32_t allele;
    bool none;
    uint64_t identity; /* ingredients that have the same one are repeats, and must agree */
    part_role role;
} ingredient;

enum { MOST_INGREDIENTS = 128, MATCH_SCRATCH = 4 };

typedef struct match {
    outcome found;
    bool ambiguous; /* it would fit as well on the other strand */
    bool involved;  /* a record has the effect allele, even if the site does not match */
    /* The effect allele's copies are the ingredients' or, if this is set, two less their sum. */
    bool remainder;
    size_t count;
    ingredient ingredients[MOST_INGREDIENTS];
} match;

/* `position` is the site's after its shift, or 0 for a site that was found by rsID. `reference` is
 * as in `alleles`. With `closed`, every record that has a reference allele counts as
 * VARIANT_CLOSED. */
void match_site(match *out, const locus *records, const alleles *sought, uint32_t position,
                uint8_t reference, bool closed);

/* The same for a site at which everyone is known to have two reference alleles. `remainder` then
 * says whether that is the effect allele. */
void match_reference(match *out, const alleles *sought, uint8_t reference);

/* Reads the copies of a counted match. `scratch` is arrays the size of out->dosages, which are
 * needed only for more than one ingredient or a remainder. */
int match_decode(const match *matched, const locus *records, size_t people, calls *out,
                 uint32_t *const scratch[MATCH_SCRATCH], cairs_error *error);

static inline uint32_t calls_two_copies(const calls *decoded, uint32_t dosage, size_t person)
{
    if (decoded->has_two_copies && !decoded->codes)
        return decoded->two_copies[person];
    return dosage > DOSAGE_ONE ? dosage - DOSAGE_ONE : 0;
}

#endif
