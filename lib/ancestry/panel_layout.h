/* The inside of a panel. A person with PCs v is expected to have 2 x frequency + loadings . v
 * copies of a site's effect allele. */
#ifndef CAIRS_ANCESTRY_PANEL_LAYOUT_H
#define CAIRS_ANCESTRY_PANEL_LAYOUT_H

#include "ancestry/sites.h"

enum { FEWEST_SITES = 500, GROUP_SUBSETS = 1 << ANCESTRY_GROUPS };

/* The largest error, and the distance at which someone is unlike the reference, as shares of the
 * distance between the two nearest centroids. */
#define ERROR_LIMIT 0.29
#define UNLIKE_LIMIT 0.38
#define MISFIT_LOW 0.7
#define MISFIT_HIGH 1.4

/* These three layouts are part of the model file format. */
typedef struct panel_site {
    double frequency;
    double weight; /* in the least-squares projection */
    uint32_t positions[SITE_BUILDS];
    uint32_t rsid;
    uint8_t chromosome;
    char effect, other;
    char references[SITE_BUILDS]; /* NUL if unknown */
    uint8_t unused[7];
} panel_site;

/* The centre of a cluster of reference people. */
typedef struct panel_cluster {
    double pcs[MOST_PCS];
    uint64_t group;
} panel_cluster;

typedef struct panel_shape {
    uint32_t pcs;
    uint32_t slots;
    double centroids[ANCESTRY_GROUPS][MOST_PCS];
    /* These are pcs x pcs, and over every site. */
    double inverse[MOST_PCS * MOST_PCS];   /* of the normal matrix */
    double curvature[MOST_PCS * MOST_PCS]; /* that matrix, with sites weighted by their influence */
} panel_shape;

struct panel {
    panel_shape shape;
    size_t site_count, cluster_count;
    panel_site *sites;
    double *loadings; /* site_count x pcs */
    panel_cluster *clusters;

    /* Derived from the centroids. For each subset of them, as a mask, the affine map from the
     * leading PCs to the weights, adding up to 1, of the nearest point in the subset's span. */
    double spacing;
    double mixes[GROUP_SUBSETS][ANCESTRY_GROUPS][1 + GROUP_PCS];
};

/* Makes a zeroed panel. Fill in its sites, loadings, centroids and clusters, then complete it. */
int panel_new(panel **out, size_t pcs, size_t site_count, size_t cluster_count, cairs_error *error);
int panel_complete(panel *made, cairs_error *error);
int panel_copy(panel **out, const panel *original, cairs_error *error);

/* False unless the site is a SNP with both its alleles. */
bool panel_site_from(panel_site *out, const site *written);
site panel_site_spelled(const panel_site *held, unsigned slots);

/* How far a site's noise moves the leading PCs, squared, in someone who has every site. */
double site_influence(const panel *loaded, size_t index);

/* The weights of the five centroids that give the leading PCs. Some may be negative. */
void panel_mix(const panel *loaded, const double *pcs, double mix[ANCESTRY_GROUPS]);

/* Sets the fractions and the distance from the PCs. */
void panel_locate(const panel *loaded, placement *person);

int panel_store(const panel *loaded, archive *held, cairs_error *error);

/* *out is NULL if the archive has no panel. */
int panel_restore(panel **out, const archive *held, cairs_error *error);

int panel_from_tables(panel **out, const cairs_table *sites, const cairs_table *points,
                      cairs_error *error);
int panel_sites_to_table(cairs_table *table, const panel *loaded, cairs_error *error);
int panel_points_to_table(cairs_table *table, const panel *loaded, cairs_error *error);

/* ---- Projection ---- */

/* How many plain scores a projection sums. */
size_t projection_score_count(size_t pcs);

/* A set of the scores, which may be NULL, followed by the projection's. */
int projection_set(scoreset **out, const panel *loaded, const scoreset *scores, const job *work,
                   cairs_error *error);
int projection_run(projected **out, const panel *loaded, const scoreset *set,
                   const cairs_genotypes *genotypes, const settings *chosen, cairs_error *error);

/* A person's score, with what was not called filled at a mix of the groups' frequencies. */
double filled_score(const score_sums *score, size_t person, const double mix[ANCESTRY_GROUPS]);

/* A placement in which everything is unknown. */
placement placement_unknown(genetic_status status);

#endif
