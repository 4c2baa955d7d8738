/* The inside of a score set: flat arrays, which a packed model holds as they are. */
#ifndef CAIRS_SCORE_LAYOUT_H
#define CAIRS_SCORE_LAYOUT_H

#include "base/names.h"
#include "score/alleles.h"

#include <math.h>

enum { MOST_SCORES = 1 << 16, MOST_TERMS = INT32_MAX };

/* Rows for one variant that act differently, such as a dominant and a recessive one, stay apart. */
typedef enum action { ACTION_ADDITIVE, ACTION_DOMINANT, ACTION_RECESSIVE, ACTION_BY_DOSAGE } action;

/* This layout is part of the model file format. */
typedef struct stored_site {
    uint32_t positions[SITE_BUILDS];
    uint32_t rsid;
    uint32_t alleles; /* a code, or SNP_CODES plus the number of a text */
    uint8_t chromosome;
    uint8_t action;
    uint8_t excluded;
    uint8_t unused;
} stored_site;

/* A term's key is its score and its feature. A site's terms are in the order of their keys. */
static inline uint32_t term_key(size_t score, feature of)
{
    return (uint32_t)score << 2 | of;
}

/* Weights become integers of this many bits, sign included, so that sums do not depend on order. */
enum { WEIGHT_BITS = 43 };

/* Far beyond any real weight, and far enough below overflow for sums and squares. False for NaN. */
static inline bool weight_is_usable(double weight)
{
    return weight > -1e100 && weight < 1e100;
}

typedef struct score_facts {
    double scale; /* a power of two: the integer weight is weight x scale, rounded */
    /* Of the scaled score, were its sites independent: in each frequency group, and on average. */
    double variances[MOST_FREQUENCIES], variance;
    size_t rows, ambiguous_rows;
    int64_t constant; /* its FEATURE_CALLED weights, added up */
    /* Where the score's own sums of what is missing lie among a person's: see tally.h. */
    size_t first_gap;
} score_facts;

struct scoreset {
    genome_build builds[SITE_BUILDS];
    size_t groups;
    names score_names;
    buffer kinds; /* a score_kind a byte */
    names allele_texts;

    size_t site_count, term_count;
    stored_site *sites;
    double *frequencies;   /* site_count x groups */
    uint32_t *first_terms; /* site_count + 1 */
    uint32_t *keys;
    double *weights;
    bool borrows; /* those five, from an archive */

    /* Derived. A list holds the sites that can be matched in one build, in order of place. */
    places lists[SITE_BUILDS];
    uint32_t *list_sites[SITE_BUILDS]; /* the site of each item, or NULL: see listed_site */
    size_t list_starts[SITE_BUILDS];
    score_facts *facts;
    size_t gap_count;
    size_t blurred_count; /* the first scores, if they are a model's: see SUM_BLUR_WHOLE */
    bool has_nonadditive; /* among the filled scores */
};

static inline size_t listed_site(const scoreset *set, size_t list, size_t item)
{
    return set->list_sites[list] ? set->list_sites[list][item] : set->list_starts[list] + item;
}

static inline bool score_is_filled(const scoreset *set, size_t score)
{
    return set->kinds.bytes[score] == SCORE_FILLED;
}

alleles text_alleles(const scoreset *set, uint32_t code);

static inline alleles site_alleles(const scoreset *set, size_t index)
{
    uint32_t code = set->sites[index].alleles;
    return code < SNP_CODES ? alleles_of_code(code) : text_alleles(set, code);
}

/* Where a site is looked for in a build, or 0 if it is not. */
static inline uint64_t site_place(const scoreset *set, const stored_site *held, size_t list)
{
    if (held->excluded && held->excluded != EXCLUDED_DUPLICATE)
        return 0;
    if (!held->positions[0] && !held->positions[1] && held->rsid && list == 0)
        return place_of(CHROMOSOME_RSID, held->rsid);
    if (!held->positions[list] || held->chromosome == CHROMOSOME_OTHER)
        return 0;
    uint32_t shift = held->alleles < SNP_CODES ? 0 : text_alleles(set, held->alleles).shift;
    return place_of(held->chromosome, held->positions[list] + shift);
}

/* Rounds to the nearest whole number; for magnitudes below 2^51. */
static inline int64_t nearest(double value)
{
    return (int64_t)(value + 0x1.8p52 - 0x1.8p52);
}

/* All that one score has at one site, in integer weights. */
typedef struct effect {
    size_t score;
    int64_t weights[3]; /* by feature */
} effect;

/* Reads the effect at term *at, and moves past it. `end` is the site's end. */
static inline effect effect_next(const scoreset *set, size_t *at, size_t end)
{
    size_t score = set->keys[*at] >> 2;
    double scale = set->facts[score].scale;
    int64_t weights[3];
#pragma GCC unroll 3
    for (feature of = 0; of < 3; of++) {
        bool has = *at < end && set->keys[*at] == term_key(score, of);
        weights[of] = has ? nearest(set->weights[(*at)++] * scale) : 0;
    }
    return (effect){score, {weights[0], weights[1], weights[2]}};
}

/* Under Hardy-Weinberg proportions. An unknown frequency is taken to be uniform, which gives a
 * heterozygosity of a third. */
static inline double effect_variance_at(const effect *of, double frequency)
{
    double linear = (double)of->weights[FEATURE_COPIES];
    double extra = (double)of->weights[FEATURE_TWO_COPIES];
    double p = isnan(frequency) ? 0.5 : frequency;
    double variance = 2 * linear * linear * p * (1 - p);
    if (extra != 0)
        variance += extra * p * p * (extra * (1 - p * p) + 4 * linear * (1 - p));
    return isnan(frequency) ? variance * (2.0 / 3) : variance;
}

/* Averaged over the frequency groups. */
static inline double effect_variance(const scoreset *set, size_t index, const effect *of)
{
    double total = 0;
    for (size_t group = 0; group < set->groups; group++)
        total += effect_variance_at(of, set->frequencies[index * set->groups + group]);
    return total / (double)set->groups;
}

/* Fills in what is derived. */
int scoreset_derive(scoreset *set, const job *work, cairs_error *error);

/* ---- For readers that add many sites at once ---- */

struct scoreset_builder {
    scoreset *set;
    size_t site_capacity, frequency_capacity, first_capacity, key_capacity, weight_capacity;
    bool excludes_duplicates; /* two rows of one score for the same thing; otherwise they add up */
    buffer scratch;
};

/* Makes room for this many more. A term whose weight is NaN is dropped when the set is finished,
 * and so is a site that is left with none. */
int scoreset_reserve(scoreset_builder *builder, size_t sites, size_t terms, cairs_error *error);

/* Stores everything but the frequencies, and keeps the action. */
int scoreset_replace_site(scoreset_builder *builder, size_t index, const site *written,
                          cairs_error *error);

#endif
