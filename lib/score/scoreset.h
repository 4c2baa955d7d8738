/* Scores that are summed together in one pass: their distinct sites, and each one's terms. */
#ifndef CAIRS_SCORE_SCORESET_H
#define CAIRS_SCORE_SCORESET_H

#include "base/options.h"
#include "genotype/wanted.h"
#include "io/archive.h"

/* A site has a position in up to two builds. In a model they are GRCh37 and GRCh38, in that order.
 */
enum { SITE_BUILDS = WANTED_LISTS, MOST_FREQUENCIES = 8 };

/* What a weight multiplies. A dominant term is COPIES less TWO_COPIES. */
typedef enum feature {
    FEATURE_COPIES,     /* of the effect allele */
    FEATURE_TWO_COPIES, /* P(2 copies), or max(dosage - 1, 0) where there is only a dosage */
    FEATURE_CALLED      /* 1 */
} feature;

/* Why a row of a scoring file cannot be used. */
typedef enum exclusion {
    EXCLUDED_NOT,
    EXCLUDED_NO_POSITION,
    EXCLUDED_OTHER_CONTIG,
    EXCLUDED_NOT_DNA,   /* HLA and APOE alleles, I and D */
    EXCLUDED_COMPOSITE, /* a haplotype, an interaction or a conditional term */
    EXCLUDED_DUPLICATE,
    EXCLUDED_NOT_LIFTED,
    EXCLUSIONS
} exclusion;

typedef struct site {
    uint8_t chromosome;
    uint32_t positions[SITE_BUILDS]; /* 0 where it has none */
    uint32_t rsid;                   /* or 0; matched on only where there is no position */
    span effect;
    span other;                   /* alternatives are joined by '/'; may be empty */
    span references[SITE_BUILDS]; /* the genome's allele, or empty if it is not known */
    /* Of the effect allele, one for each of the set's frequency groups; NaN where unknown. */
    double frequencies[MOST_FREQUENCIES];
    exclusion excluded; /* such a site is never matched, and counts against coverage */
} site;

typedef enum score_kind {
    /* A polygenic score: it has a coverage, and what is not called is filled from frequencies. */
    SCORE_FILLED,
    /* A plain sum over the sites that a person has called, as a projection needs. */
    SCORE_PLAIN
} score_kind;

typedef struct scoreset scoreset;
void scoreset_free(scoreset *set);

/* ---- Building: add scores, sites and terms in any order, then finish ---- */

typedef struct scoreset_builder scoreset_builder;

/* A build is BUILD_UNKNOWN where it is not stated, or where sites have no such position. */
int scoreset_begin(scoreset_builder **out, genome_build first, genome_build second,
                   size_t frequency_groups, cairs_error *error);
void scoreset_abandon(scoreset_builder *builder);

/* Scores are numbered from 0 as they are added. */
int scoreset_add_score(scoreset_builder *builder, const char *name, score_kind kind,
                       cairs_error *error);

/* Sites with the same positions, alleles and frequencies become one when the set is finished. */
int scoreset_add_site(scoreset_builder *builder, const site *added, cairs_error *error);

/* Adds a term at the site that was added last. */
int scoreset_add_term(scoreset_builder *builder, size_t score, feature of, double weight,
                      cairs_error *error);

/* Releases the builder, also on failure. */
int scoreset_finish(scoreset **out, scoreset_builder *builder, const job *work, cairs_error *error);

/* ---- Looking: sites are in the order of their first position ---- */

genome_build scoreset_build(const scoreset *set, size_t which);
size_t scoreset_score_count(const scoreset *set);
const char *scoreset_score_name(const scoreset *set, size_t score);
size_t scoreset_frequency_groups(const scoreset *set);
size_t scoreset_site_count(const scoreset *set);
site scoreset_site(const scoreset *set, size_t index);

typedef struct term {
    size_t score;
    feature of;
    double weight;
} term;

size_t scoreset_term_count(const scoreset *set, size_t site_index);
term scoreset_term(const scoreset *set, size_t site_index, size_t index);

/* ---- Storing: sections named "scores/...", which are used without parsing ---- */

/* The archive borrows from the set. */
int scoreset_store(const scoreset *set, archive *held, cairs_error *error);

/* The set borrows from the archive. */
int scoreset_restore(scoreset **out, const archive *held, const job *work, cairs_error *error);

#endif
