/* What a pass over one list of people found, before anything is decided. Tallies of different sites
 * add up exactly, so this is also what a piece holds. */
#ifndef CAIRS_SCORE_TALLY_H
#define CAIRS_SCORE_TALLY_H

#include "score/kernels.h"
#include "score/layout.h"
#include "score/match.h"

#include <stdatomic.h>

/* Up to this many people are summed one by one, which is also the definition that the kernels are
 * tested against. */
enum { DIRECT_PEOPLE = 8 };

/* Sites whose part in the result is decided only at the end are summed apart, in a bucket for each
 * combination of these. */
enum {
    BUCKET_SECOND_BUILD = 1,
    BUCKET_AMBIGUOUS = 2,
    BUCKET_HEMIZYGOUS = 4, /* X outside the pseudoautosomal regions, when males count it once */
    BUCKETS = 8
};

/* A bucket's sums, in each score's integer weights. Each is NULL until something is added to it. */
typedef enum sum_kind {
    SUM_WHOLE,    /* [score][stride] */
    SUM_FRACTION, /* the same, in units of 1 / DOSAGE_ONE */
    /* [person][set->gap_count], over a person's missing calls. From its first_gap on, a filled
     * score has each group's fill and then each one's variance lost; a plain one has what to take
     * back. */
    SUM_GAPS,
    SUM_DOUBTS, /* [person][score][2]: how far unfilled calls could raise and lower the sum */
    /* As the first two, for set->blurred_count scores: the least variance that a person's dosages
     * leave, in units of BLUR_UNIT. It is the person's own, where a file's R2 is its batch's. */
    SUM_BLUR_WHOLE,
    SUM_BLUR_FRACTION,
    SUM_KINDS
} sum_kind;

#define BLUR_UNIT ((double)(INT64_C(1) << (WEIGHT_BITS - 1)))

/* Whether sums are laid out as [score][stride]. Each such whole is followed by its fraction. */
static inline bool sums_are_by_score(sum_kind kind)
{
    return kind != SUM_GAPS && kind != SUM_DOUBTS;
}

typedef struct bucket {
    int64_t *sums[SUM_KINDS];
    void *memory[SUM_KINDS];
} bucket;

/* A site's state is its outcome and these flags. */
enum {
    STATE_OUTCOME = 15,
    STATE_AMBIGUOUS = 16,
    STATE_INVOLVED = 32,
    STATE_COHORT_MEAN = 64, /* missing calls took the mean of those called */
    STATE_REPEATED = 128    /* it was met twice, which is an error if this is the build */
};

/* The variance that a site holds is kept as a share of its score's average, with this for all. */
#define ALL_VARIANCE 0x1p50

/* A site's quality is 1 plus its imputation quality in steps, or 0 if it states none. A flag says
 * that the cohort's frequency there is far from every one of a model's groups'. */
enum { QUALITY_STEPS = 10000, QUALITY_ODD_FREQUENCY = 1 << 15 };

/* What the person to be explained has at a site. With no call, it is the cohort's mean or NaN. */
typedef struct explained_call {
    bool called;
    double copies, two_copies;
} explained_call;

typedef struct tally {
    const scoreset *set;
    buffer origin; /* the files, for messages */
    const names *people;
    size_t stride; /* the people, padded for the kernels */
    genome_build build;
    scan_facts facts;
    /* By build and site. */
    _Atomic uint8_t *states[SITE_BUILDS];
    uint16_t *qualities[SITE_BUILDS];
    explained_call *explained[SITE_BUILDS]; /* or NULL */
    const uint8_t *references;              /* by site, from a FASTA file, or NULL; borrowed */
    uint8_t *sexes; /* of the people, where a male's X counts once; or NULL */
    _Atomic size_t sex_conflicts;
    bucket buckets[BUCKETS];
} tally;

/* Borrows the set and the people. */
int tally_new(tally **out, const scoreset *set, const names *people, cairs_error *error);
void tally_free(tally *counted);

/* How many items an array of sums has. */
size_t tally_sum_count(const tally *counted, sum_kind kind);

/* The sums, made if need be; NULL without memory. */
int64_t *bucket_sums(bucket *held, const tally *counted, sum_kind kind);
void bucket_release(bucket *held);

/* Adds `from` to `to` and leaves it empty. */
void bucket_absorb(bucket *to, bucket *from, const tally *counted);

/* Moves whole units out of the fractions, since how many are there depends on the threads. */
void tally_carry(tally *counted);

/* The state of a site that two loci, files or pieces each had something to say about. */
uint8_t state_merge(uint8_t first, uint8_t second);

/* Fails if the tally is already in another build. `name` is what says so. */
int tally_set_build(tally *counted, const char *name, genome_build build, cairs_error *error);

/* Adds everything of another tally but its sums. */
int tally_add_evidence(tally *counted, const tally *more, cairs_error *error);

/* Notes where more of the tally comes from. Fails if that is in another build. */
int tally_add_origin(tally *counted, const char *name, genome_build build, const scan_facts *facts,
                     cairs_error *error);

/* Counts the males who are heterozygous at a hemizygous site. */
void tally_check_sexes(tally *counted, const calls *copies);

/* A site's reference allele as in `alleles`: the FASTA file's if there is one. */
static inline uint8_t tally_reference(const tally *counted, size_t index, const alleles *sought,
                                      size_t list)
{
    return counted->references && counted->references[index] ? counted->references[index]
                                                             : sought->references[list];
}

/* What a site is expected to add, where each copy has the probability `frequency`. */
static inline int64_t effect_fill(const effect *of, double frequency)
{
    return nearest((double)of->weights[FEATURE_COPIES] * 2 * frequency +
                   (double)of->weights[FEATURE_TWO_COPIES] * frequency * frequency);
}

/* In one frequency group, which can hold several times the average. */
static inline int64_t effect_share_in(const scoreset *set, size_t index, const effect *of,
                                      size_t group)
{
    double total = set->facts[of->score].variance;
    double own = effect_variance_at(of, set->frequencies[index * set->groups + group]);
    return total > 0 ? (int64_t)(own / total * ALL_VARIANCE + 0.5) : 0;
}

static inline int64_t effect_share(const scoreset *set, size_t index, const effect *of)
{
    double total = set->facts[of->score].variance;
    return total > 0 ? nearest(effect_variance(set, index, of) / total * ALL_VARIANCE) : 0;
}

/* Says that a site was met twice in `where`. */
int fail_repeated(const scoreset *set, size_t index, size_t list, const char *where,
                  cairs_error *error);

/* The list of the set to use for genotypes in `build`, or NOT_FOUND while that is undecided. Fails
 * if the set has no positions in that build. */
int list_for_build(size_t *list, const scoreset *set, genome_build build, const char *where,
                   cairs_error *error);

/* Once the build is known, one site in this many of the other build is still looked for, to check.
 */
static inline size_t probe_stride(const scoreset *set, size_t list)
{
    return set->lists[list].count / 256 + 1;
}

/* A woman has no copies on Y, where she has no call either. A model fills her in all the same,
 * since that leaves her at its centre. */
static inline bool site_can_be_filled(const scoreset *set, size_t index)
{
    return set->groups > 1 || set->sites[index].chromosome != CHROMOSOME_Y;
}

bool site_has_frequencies(const scoreset *set, size_t index);
bool site_is_hemizygous(const scoreset *set, size_t index, size_t list);

#endif
