/* The genetic half of a model: from genotypes to a person's ancestry and genetic term.
 *
 * In a manifest:
 *     "genetics": {"form": "caprs", "groups": "groups.tsv", "weights": "weights.tsv",
 *                  "panel_sites": "panel_sites.tsv", "panel_points": "panel_points.tsv"}
 * The last three come together. Without them a model takes a given prs_z, but no genotypes. */
#ifndef CAIRS_ANCESTRY_GENETICS_H
#define CAIRS_ANCESTRY_GENETICS_H

#include "ancestry/panel.h"

#include <jansson.h>

/* Read-only once made. */
typedef struct genetics genetics;
void genetics_free(genetics *half);

/* ---- Its figures ---- */

typedef enum genetics_form {
    /* Ratman 2025: the sum over groups of effect x fraction x (score - centre) / SD. */
    FORM_CAPRS,
    /* Patel 2023: effect x (score - centre - mean) / SD, for one score and the person's own group.
     * Someone with no fraction of 0.8 gets the groups' figures in proportion. */
    FORM_GPSMULT
} genetics_form;

typedef struct score_figures {
    double centre[1 + MOST_PCS];   /* an intercept, and a slope on each PC */
    double means[ANCESTRY_GROUPS]; /* of the centred score; only FORM_GPSMULT subtracts them */
    double sds[ANCESTRY_GROUPS];   /* of the centred score */
} score_figures;

/* The PCs that the panel lacks are NaN. */
double score_centre(const score_figures *figures, const double *pcs);

typedef struct genetic_figures {
    genetics_form form;
    size_t score_count; /* 1 to ANCESTRY_GROUPS */
    score_figures scores[ANCESTRY_GROUPS];
    size_t score_of[ANCESTRY_GROUPS]; /* the score that each group uses */
    double effects[ANCESTRY_GROUPS];  /* log hazard or odds ratio per SD; 1 for a bare z-score */
    /* [group][score][score], packed for score_count; not needed for one score. */
    double correlations[ANCESTRY_GROUPS * ANCESTRY_GROUPS * ANCESTRY_GROUPS];
} genetic_figures;

/* Copies its arguments. `scores` has a frequency group for each ancestry group. It and `loaded`
 * may both be NULL. */
int genetics_new(genetics **out, const genetic_figures *figures, const panel *loaded,
                 const scoreset *scores, const job *work, cairs_error *error);

/* Collapses candidates to one weight a site: score i is the sum over candidates j of
 * mixing[i * candidates + j] times candidate j. */
int scores_mix(scoreset **out, const scoreset *candidates, size_t count,
               const char *const *score_names, const double *mixing, const job *work,
               cairs_error *error);

const genetic_figures *genetics_figures(const genetics *half);

/* The same for any two models whose weights, panel and genetic figures are the same. The first
 * recalls what the second found when the half was made. */
uint64_t genetics_identity(const genetics *half);
uint64_t genetics_find_identity(const genetics *half);

/* NULL if the model takes no genotypes. The model's scores are the set's first; the panel's follow.
 */
const panel *genetics_panel(const genetics *half);
const scoreset *genetics_scores(const genetics *half);

/* ---- Loading and saving ---- */

/* Gives the table that a manifest names; the caller frees it. */
typedef int (*table_supplier)(void *context, const char *name, cairs_table **out,
                              cairs_error *error);
typedef int (*table_receiver)(void *context, const char *name, const cairs_table *table,
                              cairs_error *error);

/* `object` is the manifest's "genetics". Keys other than those above are the manifest's own. */
int genetics_load(genetics **out, const json_t *object, table_supplier supply, void *context,
                  const job *work, cairs_error *error);

/* The "genetics" object that names what genetics_tables gives; NULL without memory. */
json_t *genetics_manifest(const genetics *half);

/* Hands over the text tables, under the names in `object`. They load to the same bits. */
int genetics_tables(const genetics *half, const json_t *object, table_receiver receive,
                    void *context, cairs_error *error);

/* Writes the groups table into an empty one. */
int genetics_groups_to_table(cairs_table *table, const genetics *half, cairs_error *error);

/* Sections named "genetics/...", "panel/..." and "scores/...", which hold everything. The archive
 * borrows from a stored half, and a restored half from the archive. */
int genetics_store(const genetics *half, archive *held, cairs_error *error);
int genetics_restore(genetics **out, const archive *held, const job *work, cairs_error *error);

/* What a laboratory must supply: `rsid chr pos_grch37 pos_grch38 ref_grch37 ref_grch38
 * effect_allele other_allele use`, where use is "score" or "ancestry". */
int genetics_sites(cairs_table **out, const genetics *half, cairs_error *error);

/* ---- A person's result ---- */

typedef struct genetic_result {
    genetic_status status;
    placement ancestry;
    double term;    /* caPRS: a log hazard ratio, with mean 0 at every ancestry */
    double term_sd; /* among people of this ancestry */
    double z;       /* term / term_sd */
    double z_error; /* the SD that sites not called and uncertain dosages leave in z */
    double coverage;
    double raw_score; /* the plain sum of the score of the person's largest group, as filled */
    double quality;   /* 1 less the share of the variance that the dosages leave unknown */
} genetic_result;

/* A result's status once its coverage and quality are held to `min-coverage`. */
genetic_status genetic_judge(const genetic_result *result, double least_coverage);

/* `min-coverage`. A call that reads genotypes for a model takes these, SUMS_OPTIONS,
 * READER_OPTIONS and JOB_OPTIONS. */
extern const option GENETICS_OPTIONS[];

/* One pass. `*results` has an entry for each of (*cohort)->pass->people, and is released with free.
 */
int genetics_compute(genetic_result **results, projected **cohort, const genetics *half,
                     const cairs_genotypes *genotypes, const settings *chosen, cairs_error *error);

/* The result of someone whose scores are known: one for each of the figures', at full coverage. */
genetic_result genetics_from_scores(const genetic_figures *figures, const placement *ancestry,
                                    const double *scores);

/* The same from a given prs_z. The fractions add up to 1. Coverage and PCs are NaN. */
genetic_result genetics_from_z(const genetics *half, double z,
                               const double fractions[ANCESTRY_GROUPS]);

/* Appends why a result is withheld or flagged, as a clause; nothing if it is GENETIC_OK. `cohort`
 * may be NULL, and otherwise adds its diagnosis of the sites that were not found. */
void genetics_reason(buffer *text, const genetic_result *result, const projected *cohort);

/* ---- A result as a value that a host stores: printable, versioned and checksummed ---- */

enum { GENETIC_VALUE_SIZE = 320 };

void genetic_value_encode(char text[GENETIC_VALUE_SIZE], const genetic_result *result,
                          uint64_t identity);

/* Gives back the same bits, or says that the text is damaged, newer, or from another model. */
int genetic_value_decode(genetic_result *out, span text, uint64_t identity, cairs_error *error);

#endif
