/* One pass over a cohort's genotypes, giving every score of a set for every person. */
#ifndef CAIRS_SCORE_SUMS_H
#define CAIRS_SCORE_SUMS_H

#include "base/names.h"
#include "score/scoreset.h"

/* The options of a pass: `build`, `keep`, `absent-is-reference`, `match-report`, `save-piece` and
 * so on. A call that makes one takes these, READER_OPTIONS and JOB_OPTIONS. */
extern const option SUMS_OPTIONS[];

/* One score. Arrays have an entry a person; a SCORE_PLAIN has only `observed`. */
typedef struct score_sums {
    double *observed; /* over the sites called */
    /* What the other sites are expected to add at each group's frequencies. A person's own fill is
     * a weighted sum of these, with weights that add up to 1. */
    double *fills[MOST_FREQUENCIES];
    double *coverage; /* the share of the score's variance that was called, over all groups */
    /* With several groups: the variance not called and the whole, as shares of the average. */
    double *losses[MOST_FREQUENCIES], variances[MOST_FREQUENCIES];
    double *blur;     /* of a model's score: the least variance that the dosages leave, likewise */
    double *doubt;    /* the most that own calls left unfilled could move the sum, in SDs */
    bool *partial;    /* something was left unfilled */
    double *quality;  /* the mean imputation quality by variance; NULL if the files give none */
    char *diagnosis;  /* why sites were not found, in words and with the heaviest, or NULL */
    double diagnosed; /* the share of the variance that those sites hold */
} score_sums;

/* The coverage for someone who has these fractions of the groups; the plain one if they are NaN. */
double coverage_in_mix(const score_sums *score, size_t person, const double *fractions);

/* In the same way, the share of the variance that the person's dosages leave unknown. */
double blur_in_mix(const score_sums *score, size_t person, const double *fractions);

typedef struct sums {
    names people;
    buffer families; /* as in a reader */
    genome_build build;
    size_t score_count;
    score_sums *scores;
    /* Only a piece was asked for, and it was saved: there are no people and no scores. */
    bool is_piece;
    buffer notes;
    cairs_table *match_report, *explanation;
    void *memory[3]; /* where the arrays lie */
} sums;

int sums_compute(sums **out, const scoreset *set, const cairs_genotypes *genotypes,
                 const settings *chosen, cairs_error *error);
void sums_free(sums *found);

/* Add `sample_id`, and `family_id` if the files have families, to a table of a row a person. */
int sums_add_people(const sums *found, cairs_table *result, cairs_error *error);
int sums_add_families(const sums *found, cairs_table *result, cairs_error *error);

/* Adds each line of `notes` to a result's summary. */
int notes_add(const buffer *notes, cairs_table *result, cairs_error *error);

/* Moves the pass's summary, and its match report and explanation if any, to a result. */
int sums_annotate(sums *found, cairs_table *result, cairs_error *error);

#endif
