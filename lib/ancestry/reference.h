/* What is learned from labelled reference genotypes: a panel, frequencies and scores' spreads. */
#ifndef CAIRS_ANCESTRY_REFERENCE_H
#define CAIRS_ANCESTRY_REFERENCE_H

#include "ancestry/genetics.h"

/* `labels`, `group-frequencies` and the panel's. A call that opens a reference takes these,
 * READER_OPTIONS and JOB_OPTIONS. */
extern const option REFERENCE_OPTIONS[];

typedef struct reference_set reference_set;

/* Reads the labels. Borrows all three arguments; what later calls have to say is appended to
 * `notes` in lines. `genotypes` may be NULL, which leaves only reference_frequencies and
 * reference_figures, working from the `group-frequencies` option. */
int reference_open(reference_set **out, const cairs_genotypes *genotypes, const settings *chosen,
                   buffer *notes, cairs_error *error);
void reference_close(reference_set *reference);

/* Fits a panel of GROUP_PCS to MOST_PCS components, which the caller frees through `*fitted`. With
 * no genotypes, or the option `template-panel`, it gives that of `template`, which may be NULL. */
int reference_choose_panel(const panel **out, panel **fitted, reference_set *reference,
                           const genetics *template, size_t pcs, cairs_error *error);

/* After a fit: the fitted PCs, in the columns `sample_id group pc1...`. */
int reference_fitted_pcs(cairs_table **out, const reference_set *reference, cairs_error *error);

/* A copy of `scores`, as weights_read gives them, in a model's builds and with each group's
 * frequencies. Sites that have none are left out and the heaviest are named; a score that would
 * lose too much is refused. */
int reference_frequencies(scoreset **out, reference_set *reference, const scoreset *scores,
                          cairs_error *error);

/* For each score of a set from reference_frequencies or scores_mix: its regression on the PCs and
 * the SD about it in each group. They are measured on the reference people where those hold the
 * score's sites, and otherwise follow from the frequencies. If `correlations` is not NULL it gets
 * [group][score][score]. With `centres_given`, each `centre` is the caller's and is kept. */
int reference_figures(score_figures *figures, double *correlations, bool centres_given,
                      reference_set *reference, const panel *loaded, const scoreset *scores,
                      cairs_error *error);

#endif
