/* A panel as two tables: its sites, and the points where its groups lie. */
#include "ancestry/panel_layout.h"

#include <math.h>

static int find_numbered(size_t *columns, const cairs_table *table, const char *stem, size_t count,
                         cairs_error *error)
{
    for (size_t i = 0; i < count; i++)
        TRY(table_require(table, NUMBERED(stem, i), &columns[i], error));
    return CAIRS_OK;
}

static int read_sites(panel *made, const cairs_table *table, cairs_error *error)
{
    size_t pcs = made->shape.pcs;
    site_columns columns;
    size_t loadings[MOST_PCS];
    size_t frequency;
    size_t weight = table_find(table, "weight");
    TRY(site_columns_find(&columns, table, BUILD_UNKNOWN, error));
    TRY(table_require(table, "frequency", &frequency, error));
    TRY(find_numbered(loadings, table, "loading", pcs, error));
    for (size_t row = 0; row < made->site_count; row++) {
        panel_site *held = &made->sites[row];
        site written;
        TRY(site_from_row(&written, &columns, row, error));
        if (!panel_site_from(held, &written) || held->chromosome >= CHROMOSOME_X)
            return FAIL_ROW(error, table, row,
                            "a panel's site is an autosomal SNP with a position and two alleles");
        held->weight = 1;
        TRY(figure_required(&held->frequency, table, frequency, row, error));
        if (weight != NOT_FOUND)
            TRY(figure_required(&held->weight, table, weight, row, error));
        if (held->frequency < 0 || held->frequency > 1 || held->weight <= 0)
            return FAIL_ROW(error, table, row, "frequency must be from 0 to 1, and weight above 0");
        for (size_t pc = 0; pc < pcs; pc++)
            TRY(figure_required(&made->loadings[row * pcs + pc], table, loadings[pc], row, error));
    }
    return CAIRS_OK;
}

static int read_points(panel *made, const cairs_table *table, cairs_error *error)
{
    size_t columns[MOST_PCS];
    size_t kinds;
    size_t groups;
    bool seen[ANCESTRY_GROUPS] = {0};
    TRY(table_require(table, "kind", &kinds, error));
    TRY(table_require(table, "group", &groups, error));
    TRY(find_numbered(columns, table, "pc", made->shape.pcs, error));
    made->cluster_count = 0;
    for (size_t row = 0; row < cairs_table_row_count(table); row++) {
        char scratch[NUMBERED_SIZE];
        int group = group_parse(table_cell_text(table, groups, row, scratch));
        span kind = table_cell_text(table, kinds, row, scratch);
        bool is_centroid = span_is_caseless(kind, "centroid");
        if (group < 0 || !(is_centroid || span_is_caseless(kind, "cluster")))
            return FAIL_ROW(
                error, table, row,
                "kind must be centroid or cluster, and group AFR, AMR, EAS, EUR or SAS");
        if (is_centroid && seen[group])
            return FAIL_ROW(error, table, row, "%s has a second centroid", GROUP_NAMES[group]);
        seen[group] |= is_centroid;
        double *pcs = made->shape.centroids[group];
        if (!is_centroid) {
            made->clusters[made->cluster_count].group = (uint64_t)group;
            pcs = made->clusters[made->cluster_count++].pcs;
        }
        for (size_t pc = 0; pc < made->shape.pcs; pc++)
            TRY(figure_required(&pcs[pc], table, columns[pc], row, error));
    }
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
        if (!seen[group])
            return FAIL(error, CAIRS_ERROR_DATA, "the panel's points have no centroid for %s",
                        GROUP_NAMES[group]);
    return CAIRS_OK;
}

int panel_from_tables(panel **out, const cairs_table *sites, const cairs_table *points,
                      cairs_error *error)
{
    size_t pcs = 0;
    while (pcs <= MOST_PCS && table_find(sites, NUMBERED("loading", pcs)) != NOT_FOUND)
        pcs++;
    TRY(panel_new(out, pcs, cairs_table_row_count(sites), cairs_table_row_count(points), error));
    int status = read_sites(*out, sites, error);
    if (status == CAIRS_OK)
        status = read_points(*out, points, error);
    if (status == CAIRS_OK)
        status = panel_complete(*out, error);
    if (status != CAIRS_OK) {
        panel_free(*out);
        *out = NULL;
    }
    return status;
}

static int set_numbered(cairs_table *table, size_t row, const char *stem, const double *values,
                        size_t count, cairs_error *error)
{
    for (size_t i = 0; i < count; i++)
        TRY(cairs_table_set_number(table, row, NUMBERED(stem, i), values[i], error));
    return CAIRS_OK;
}

int panel_sites_to_table(cairs_table *table, const panel *loaded, cairs_error *error)
{
    size_t pcs = loaded->shape.pcs;
    for (size_t row = 0; row < loaded->site_count; row++) {
        const panel_site *held = &loaded->sites[row];
        site written = panel_site_spelled(held, BOTH_SLOTS);
        TRY(site_to_row(table, row, &written, error));
        TRY(cairs_table_set_number(table, row, "frequency", held->frequency, error));
        TRY(cairs_table_set_number(table, row, "weight", held->weight, error));
        TRY(set_numbered(table, row, "loading", loaded->loadings + row * pcs, pcs, error));
    }
    return CAIRS_OK;
}

static int add_point(cairs_table *table, const char *kind, size_t group, const double *pcs,
                     size_t count, cairs_error *error)
{
    size_t row = cairs_table_row_count(table);
    TRY(cairs_table_set_text(table, row, "kind", kind, error));
    TRY(cairs_table_set_text(table, row, "group", GROUP_NAMES[group], error));
    return set_numbered(table, row, "pc", pcs, count, error);
}

int panel_points_to_table(cairs_table *table, const panel *loaded, cairs_error *error)
{
    size_t pcs = loaded->shape.pcs;
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
        TRY(add_point(table, "centroid", group, loaded->shape.centroids[group], pcs, error));
    for (size_t i = 0; i < loaded->cluster_count; i++)
        TRY(add_point(table, "cluster", loaded->clusters[i].group, loaded->clusters[i].pcs, pcs,
                      error));
    return CAIRS_OK;
}
