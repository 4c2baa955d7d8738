/* An ancestry panel: principal components of reference genotypes, and where the groups lie on them.
 * It holds no individual's data. */
#ifndef CAIRS_ANCESTRY_PANEL_H
#define CAIRS_ANCESTRY_PANEL_H

#include "score/sums.h"

enum { GROUP_AFR, GROUP_AMR, GROUP_EAS, GROUP_EUR, GROUP_SAS, ANCESTRY_GROUPS };
extern const char *const GROUP_NAMES[ANCESTRY_GROUPS];   /* "AFR" */
extern const char *const GROUP_COLUMNS[ANCESTRY_GROUPS]; /* "afr" */

/* A group from its code or its name ("eur", "European", "South Asian"), or -1. */
int group_parse(span name);

/* Fractions, and all the checks, use the leading GROUP_PCS: five centroids span four dimensions. */
enum { GROUP_PCS = ANCESTRY_GROUPS - 1, MOST_PCS = 10 };

typedef struct panel panel;
void panel_free(panel *loaded);
size_t panel_pc_count(const panel *loaded);

/* Why a person's genetic values are withheld or flagged. Stored results hold these numbers. */
typedef enum genetic_status {
    GENETIC_OK,
    GENETIC_UNLIKE, /* a flag: the values are given, but no reference group is near */
    /* From here on the genetic term is withheld. */
    GENETIC_LOW_COVERAGE, /* the PCs and fractions are still given for this and the next */
    GENETIC_POOR_IMPUTATION,
    GENETIC_FEW_SITES,
    GENETIC_IMPRECISE,
    GENETIC_MISFIT,
    GENETIC_STATUSES
} genetic_status;

static inline bool genetic_is_usable(genetic_status status)
{
    return status <= GENETIC_UNLIKE;
}

/* For a status column: "ok", "unlike_reference", "low_coverage" and so on. */
const char *genetic_status_name(genetic_status status);

/* One person on a panel. What is withheld or unknown is NaN. */
typedef struct placement {
    genetic_status status;
    double pcs[MOST_PCS];
    double fractions[ANCESTRY_GROUPS];
    double sites;    /* of the panel, called */
    double error;    /* the expected distance of the leading PCs from their true values */
    double misfit;   /* observed over expected squared residuals: about 1 */
    double distance; /* from the nearest mix of groups or reference cluster */
} placement;

/* The group with 80% of someone's ancestry, as in Ratman 2025, or ADMIXED. */
enum { ADMIXED = ANCESTRY_GROUPS };
size_t group_of(const double fractions[ANCESTRY_GROUPS]);

/* Appends why a placement is withheld or flagged, as a clause. */
void placement_reason(buffer *text, const placement *person);

/* A cohort on a panel, with polygenic scores summed in the same pass. */
typedef struct projected {
    sums *pass;   /* people, notes and diagnoses; give it to sums_annotate */
    size_t count; /* of people: 0 if only a piece was saved */
    placement *people;
    size_t score_count; /* they are the first of the pass's scores, so coverage is there */
    double **scores;    /* [score][person], filled at the person's PCs; NaN without PCs */
} projected;

/* One pass. `scores` may be NULL. If it has a frequency group for each ancestry group, as from
 * reference_frequencies, calls are filled at the person's PCs, and otherwise from its first.
 * `chosen` was checked against SUMS_OPTIONS, READER_OPTIONS and JOB_OPTIONS. */
int panel_project(projected **out, const panel *loaded, const scoreset *scores,
                  const cairs_genotypes *genotypes, const settings *chosen, cairs_error *error);
void projected_free(projected *cohort);

#endif
