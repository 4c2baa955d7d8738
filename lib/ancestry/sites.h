/* Sites as a model holds them: in both builds, in tables and in score sets. */
#ifndef CAIRS_ANCESTRY_SITES_H
#define CAIRS_ANCESTRY_SITES_H

#include "ancestry/panel.h"
#include "io/table.h"

/* A model keeps GRCh37 in a site's first slot and GRCh38 in its second. A set of slots is a mask.
 */
enum { BOTH_SLOTS = 3 };

static inline genome_build slot_build(size_t slot)
{
    return slot ? BUILD_GRCH38 : BUILD_GRCH37;
}

static inline size_t build_slot(genome_build build)
{
    return build == BUILD_GRCH38;
}

unsigned scoreset_slots(const scoreset *set);

/* Begins a set in a model's builds, with a frequency for each ancestry group. */
int model_set_begin(scoreset_builder **out, unsigned slots, cairs_error *error);

/* Finishes the set if `status` is CAIRS_OK and abandons it otherwise. */
int model_set_finish(scoreset **out, scoreset_builder *builder, int status, const job *work,
                     cairs_error *error);

/* A site of any set, with its positions in a model's slots and only in those of `slots`. A lone
 * frequency stands for every group's. */
site model_site(const scoreset *set, size_t index, unsigned slots);

/* The first adds the names of a set's first `count` scores, and the second `written` with the
 * terms that they have at site `index`, if there are any. */
int model_set_add_names(scoreset_builder *builder, const scoreset *set, size_t count,
                        cairs_error *error);
int model_set_add_copy(scoreset_builder *builder, const site *written, const scoreset *set,
                       size_t index, size_t count, cairs_error *error);

/* Whether any of the set's first `count` scores has a term at a site. */
static inline bool site_is_scored(const scoreset *set, size_t index, size_t count)
{
    return scoreset_term_count(set, index) && scoreset_term(set, index, 0).score < count;
}

/* ---- Tables ---- */

/* The columns `rsid chr pos_grch37 pos_grch38 ref_grch37 ref_grch38 effect_allele other_allele`,
 * which also go by the names that scoring files and lists of variants give them. */
typedef struct site_columns {
    const cairs_table *table;
    size_t rsid, chromosome, effect, other;
    size_t positions[SITE_BUILDS], references[SITE_BUILDS];
    unsigned slots; /* those in which some row has a position */
} site_columns;

/* A column of positions that names no build is in `assumed`, unless that is BUILD_UNKNOWN. */
int site_columns_find(site_columns *out, const cairs_table *table, genome_build assumed,
                      cairs_error *error);

/* The site borrows from the table. Its frequencies are NaN. */
int site_from_row(site *out, const site_columns *columns, size_t row, cairs_error *error);
int site_to_row(cairs_table *table, size_t row, const site *written, cairs_error *error);

/* The columns `af_afr` to `af_sas`, or a scoring file's `allelefrequency_effect_GROUP`. */
int frequency_columns_find(size_t columns[ANCESTRY_GROUPS], const cairs_table *table,
                           cairs_error *error);
int frequencies_from_row(site *out, const cairs_table *table, const size_t columns[ANCESTRY_GROUPS],
                         size_t row, cairs_error *error);

/* NaN if the cell is missing or `column` is NOT_FOUND. The second refuses that. */
int figure_from_cell(double *out, const cairs_table *table, size_t column, size_t row,
                     cairs_error *error);
int figure_required(double *out, const cairs_table *table, size_t column, size_t row,
                    cairs_error *error);

/* Puts the place of a row before the message of a failure, and returns `status`. */
int blame_row(int status, const cairs_table *table, size_t row, cairs_error *error);
#define FAIL_ROW(error, table, row, ...)                                                           \
    blame_row(FAIL(error, CAIRS_ERROR_DATA, __VA_ARGS__), table, row, error)

/* A column's name that ends in a number, such as pc1 for index 0, until the end of the block. */
enum { NUMBERED_SIZE = 32 };
const char *name_numbered(char text[NUMBERED_SIZE], const char *stem, size_t index);
#define NUMBERED(stem, index) name_numbered((char[NUMBERED_SIZE]){0}, stem, index)

#endif
