/* The inside of a reference set. */
#ifndef CAIRS_ANCESTRY_REFERENCE_LAYOUT_H
#define CAIRS_ANCESTRY_REFERENCE_LAYOUT_H

#include "ancestry/panel_layout.h"
#include "ancestry/reference.h"
#include "genotype/reader.h"

/* The fewest people in a group, and in a cluster that a model records. */
enum { FEWEST_PEOPLE = 20 };

struct reference_set {
    const cairs_genotypes *genotypes;
    const settings *chosen;
    buffer *notes;
    genome_build build;
    names people;    /* those with a label, in the order of the first file */
    uint8_t *groups; /* of each */

    double *fitted; /* [pc][person], once a panel has been fitted */
    panel_shape fitted_shape;
    bool holds_scores; /* most of some score's variance can be measured here */
    bool sds_published;
};

/* One worker's view of the file that is being read. */
typedef struct reference_view {
    size_t file_people;
    const uint32_t *columns; /* where each labelled person is among them */
    bool is_whole;           /* they are the labelled people, in order */
    uint32_t *dosages;
    uint32_t *const *scratch; /* for match_decode */
} reference_view;

typedef int (*reference_visitor)(void *context, const reference_view *view, const locus *found,
                                 cairs_error *error);

/* Visits every file in turn. */
int reference_scan(const reference_set *reference, const wanted *asked, reference_visitor visit,
                   void *context, cairs_error *error);

/* Reads the sites of a table option into a set with a model's builds; *out is NULL if the option
 * was not given. Rows that cannot be placed are passed over. */
int reference_table_sites(scoreset **out, const reference_set *reference, const char *option_name,
                          genome_build assumed, bool with_frequencies, cairs_error *error);

/* Finds the site of such a set that has the place of `sought` in `slot` and its alleles, and gives
 * it with the effect allele of `sought`. */
bool listed_site_find(site *out, const scoreset *listed, size_t slot, const site *sought);

/* What a score's terms at a site add for 0, 1 and 2 copies. */
typedef struct site_values {
    size_t score;
    double at[3];
} site_values;

/* `values` has room for every score. Returns how many have terms here. */
size_t site_values_read(site_values *values, const scoreset *set, size_t index);

/* Under Hardy-Weinberg proportions. */
double site_covariance(const site_values *left, const site_values *right, double frequency);

#endif
