/* What only the whole of the evidence can decide: the build, the strand, and what is absent. */
#ifndef CAIRS_SCORE_VERDICT_H
#define CAIRS_SCORE_VERDICT_H

#include "score/rules.h"
#include "score/tally.h"

/* A row's final outcome is an outcome of matching, or one of these. */
enum { FATE_AMBIGUOUS = OUTCOMES, FATE_EXCLUDED, FATES = FATE_EXCLUDED + EXCLUSIONS };

enum { HEAVIEST = 3 };

/* Why none of a score can be trusted, whatever was found. Its coverage is then 0. */
typedef enum flaw {
    FLAW_NONE,
    FLAW_MISPLACED, /* its positions seem to be those of another build */
    FLAW_UNPLACED   /* it has only rsIDs, which find no reference calls in these genotypes */
} flaw;

typedef struct score_verdict {
    size_t forward, flipped, ambiguous; /* SNPs that show the strand, and those that cannot */
    bool keeps_ambiguous;
    size_t rows[FATES];
    size_t rows_with_mean, absent_by_rsid;
    size_t odd_rows, heaviest_odd; /* with QUALITY_ODD_FREQUENCY; the second is a site */
    int64_t heaviest_odd_share;
    flaw flawed;

    /* The same for everyone; index 1 is for hemizygous sites. */
    int64_t constants[2];
    int64_t fills[2][MOST_FREQUENCIES];
    bool has_hemizygous;
    int64_t losses[MOST_FREQUENCIES];
    int64_t lost, lost_with_chromosomes; /* on average over the groups */
    bool unfilled;

    bool has_quality;
    double blurred; /* the variance of the sites counted that their imputation leaves unknown */
    struct {
        size_t site;
        int64_t share;
    } heaviest[HEAVIEST]; /* of the sites lost */
} score_verdict;

/* The mean over the sites counted, by variance. A site that states none has 1. */
static inline double verdict_quality(const score_verdict *score, const score_facts *facts)
{
    double counted = facts->variance * (1 - (double)score->lost / ALL_VARIANCE);
    return counted > 0 ? fmax(1 - score->blurred / counted, 0) : NAN;
}

/* For the people who are in the same tallies. */
typedef struct verdict {
    const scoreset *set;
    const rules *asked;
    tally *const *tallies;
    size_t tally_count;
    tally *evidence; /* of them all: its states, qualities, facts and origin */
    size_t list;
    genome_build build;
    score_verdict *scores;
} verdict;

/* Release it after a failure too. */
int verdict_reach(verdict *out, tally *const *tallies, size_t count, const rules *asked,
                  cairs_error *error);
void verdict_release(verdict *reached);

/* Both the genotypes and the scores state it. */
static inline bool verdict_build_is_certain(const verdict *reached)
{
    return reached->evidence->build && reached->set->builds[reached->list];
}

typedef struct site_verdict {
    unsigned fate;
    bool ambiguous;
    int assumed_copies; /* where absent is reference, else -1 */
} site_verdict;

site_verdict verdict_on_site(const verdict *reached, size_t index);

static inline bool fate_is_counted(unsigned fate)
{
    return fate >= OUTCOME_MATCHED && fate < OUTCOMES;
}

/* The fate for one score, which may have turned ambiguous SNPs down. */
static inline unsigned fate_for(site_verdict found, const score_verdict *score)
{
    return fate_is_counted(found.fate) && found.ambiguous && !score->keeps_ambiguous
               ? FATE_AMBIGUOUS
               : found.fate;
}

#endif
