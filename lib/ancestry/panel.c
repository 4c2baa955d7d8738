/* A panel's life, and the geometry of its groups. */
#include "ancestry/panel_layout.h"

#include "score/alleles.h"
#include "stats/linear.h"

#include <math.h>
#include <stdlib.h>

const char *const GROUP_NAMES[ANCESTRY_GROUPS] = {"AFR", "AMR", "EAS", "EUR", "SAS"};
const char *const GROUP_COLUMNS[ANCESTRY_GROUPS] = {"afr", "amr", "eas", "eur", "sas"};

int group_parse(span name)
{
    static const struct {
        const char *letters;
        int group;
    } SPELLINGS[] = {{"african", GROUP_AFR},  {"admixedamerican", GROUP_AMR},
                     {"hispanic", GROUP_AMR}, {"eastasian", GROUP_EAS},
                     {"european", GROUP_EUR}, {"southasian", GROUP_SAS}};
    char letters[32];
    size_t size = 0;
    for (size_t i = 0; i < name.size && size < sizeof letters; i++)
        if (!is_blank(name.bytes[i]) && name.bytes[i] != '_' && name.bytes[i] != '-')
            letters[size++] = name.bytes[i];
    for (int group = 0; group < ANCESTRY_GROUPS; group++)
        if (span_is_caseless((span){letters, size}, GROUP_NAMES[group]))
            return group;
    for (size_t i = 0; i < COUNT_OF(SPELLINGS); i++)
        if (span_is_caseless((span){letters, size}, SPELLINGS[i].letters))
            return SPELLINGS[i].group;
    return -1;
}

size_t group_of(const double fractions[ANCESTRY_GROUPS])
{
    size_t group = 0;
    while (group < ADMIXED && !(fractions[group] >= 0.8))
        group++;
    return group;
}

void panel_free(panel *loaded)
{
    if (!loaded)
        return;
    free(loaded->sites);
    free(loaded->loadings);
    free(loaded->clusters);
    free(loaded);
}

size_t panel_pc_count(const panel *loaded)
{
    return loaded->shape.pcs;
}

int panel_new(panel **out, size_t pcs, size_t site_count, size_t cluster_count, cairs_error *error)
{
    *out = NULL;
    if (pcs < GROUP_PCS || pcs > MOST_PCS)
        return FAIL(error, CAIRS_ERROR_DATA, "an ancestry panel has %d to %d PCs, not %zu",
                    GROUP_PCS, MOST_PCS, pcs);
    if (site_count < FEWEST_SITES)
        return FAIL(error, CAIRS_ERROR_DATA, "an ancestry panel needs %d sites, and this has %zu",
                    FEWEST_SITES, site_count);
    panel *made = array_new(1, sizeof *made);
    if (!made || !(made->sites = array_new(site_count, sizeof *made->sites)) ||
        !(made->loadings = array_new(site_count, pcs * sizeof *made->loadings)) ||
        !(made->clusters = array_new(cluster_count, sizeof *made->clusters))) {
        panel_free(made);
        return FAIL_MEMORY(error);
    }
    made->shape.pcs = (uint32_t)pcs;
    made->site_count = site_count;
    made->cluster_count = cluster_count;
    *out = made;
    return CAIRS_OK;
}

static char lone_base(span allele)
{
    return (char)(single_base(allele) ? to_upper(allele.bytes[0]) : '\0');
}

bool panel_site_from(panel_site *out, const site *written)
{
    *out = (panel_site){.rsid = written->rsid,
                        .chromosome = written->chromosome,
                        .effect = lone_base(written->effect),
                        .other = lone_base(written->other)};
    for (size_t slot = 0; slot < SITE_BUILDS; slot++) {
        out->positions[slot] = written->positions[slot];
        out->references[slot] = lone_base(written->references[slot]);
    }
    return !written->excluded && out->effect && out->other && out->effect != out->other;
}

site panel_site_spelled(const panel_site *held, unsigned slots)
{
    site written = {.chromosome = held->chromosome,
                    .rsid = held->rsid,
                    .effect = {&held->effect, 1},
                    .other = {&held->other, 1}};
    for (size_t slot = 0; slot < SITE_BUILDS; slot++) {
        bool kept = slots >> slot & 1;
        written.positions[slot] = kept ? held->positions[slot] : 0;
        written.references[slot] = (span){&held->references[slot], kept && held->references[slot]};
    }
    for (size_t group = 0; group < MOST_FREQUENCIES; group++)
        written.frequencies[group] = NAN;
    return written;
}

/* ---- Geometry ---- */

static double squared_distance(const double *left, const double *right)
{
    double total = 0;
    for (size_t pc = 0; pc < GROUP_PCS; pc++)
        total += (left[pc] - right[pc]) * (left[pc] - right[pc]);
    return total;
}

/* Least squares on the edges from the subset's first centroid to its others. */
static bool derive_mix(panel *made, unsigned subset)
{
    size_t first = (size_t)__builtin_ctz(subset);
    const double *origin = made->shape.centroids[first];
    size_t members[GROUP_PCS];
    double edges[GROUP_PCS][GROUP_PCS];
    double normal[GROUP_PCS * GROUP_PCS];
    size_t count = 0;
    for (size_t group = first + 1; group < ANCESTRY_GROUPS; group++) {
        if (!(subset >> group & 1))
            continue;
        for (size_t pc = 0; pc < GROUP_PCS; pc++)
            edges[count][pc] = made->shape.centroids[group][pc] - origin[pc];
        members[count++] = group;
    }
    for (size_t i = 0; i < count * count; i++)
        normal[i] = dot_product(edges[i / count], edges[i % count], GROUP_PCS, CPU_PORTABLE);
    if (count && cholesky_factor(normal, count) < count)
        return false;
    double(*mix)[1 + GROUP_PCS] = made->mixes[subset];
    memset(mix, 0, sizeof made->mixes[subset]);
    mix[first][0] = 1;
    for (size_t pc = 0; count && pc < GROUP_PCS; pc++) {
        double slopes[GROUP_PCS];
        for (size_t i = 0; i < count; i++)
            slopes[i] = edges[i][pc];
        cholesky_solve(normal, count, slopes);
        for (size_t i = 0; i < count; i++) {
            mix[members[i]][1 + pc] = slopes[i];
            mix[members[i]][0] -= slopes[i] * origin[pc];
            mix[first][1 + pc] -= slopes[i];
            mix[first][0] += slopes[i] * origin[pc];
        }
    }
    return true;
}

static int derive_geometry(panel *made, cairs_error *error)
{
    double nearest_pair = INFINITY;
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
        for (size_t other = 0; other < group; other++)
            nearest_pair = fmin(nearest_pair, squared_distance(made->shape.centroids[group],
                                                               made->shape.centroids[other]));
    made->spacing = sqrt(nearest_pair);
    bool apart = true;
    for (unsigned subset = 1; subset < GROUP_SUBSETS && apart; subset++)
        apart = derive_mix(made, subset);
    /* A weight's gradient is one over its centroid's distance from the plane of the others. */
    for (size_t group = 0; group < ANCESTRY_GROUPS && apart; group++) {
        const double *gradient = made->mixes[GROUP_SUBSETS - 1][group] + 1;
        apart = sqrt(dot_product(gradient, gradient, GROUP_PCS, CPU_PORTABLE)) * made->spacing < 10;
    }
    if (!apart)
        return FAIL(
            error, CAIRS_ERROR_DATA,
            "the first %d PCs do not tell the five groups apart: one lies among the others. "
            "Check the labels, and that the reference holds no close relatives",
            GROUP_PCS);
    return CAIRS_OK;
}

double site_influence(const panel *loaded, size_t index)
{
    size_t pcs = loaded->shape.pcs;
    double total = 0;
    for (size_t pc = 0; pc < GROUP_PCS; pc++) {
        double move = 0;
        for (size_t i = 0; i < pcs; i++)
            move += loaded->shape.inverse[pc * pcs + i] * loaded->loadings[index * pcs + i];
        total += loaded->sites[index].weight * move * move;
    }
    return total;
}

static void add_site_products(double *matrix, const panel *made, size_t index, double multiple)
{
    size_t pcs = made->shape.pcs;
    const double *loadings = made->loadings + index * pcs;
    multiple *= made->sites[index].weight;
    for (size_t row = 0; row < pcs; row++)
        for (size_t column = 0; column < pcs; column++)
            matrix[row * pcs + column] += multiple * loadings[row] * loadings[column];
}

int panel_complete(panel *made, cairs_error *error)
{
    size_t pcs = made->shape.pcs;
    double normal[MOST_PCS * MOST_PCS] = {0};
    for (size_t index = 0; index < made->site_count; index++) {
        add_site_products(normal, made, index, 1);
        for (size_t slot = 0; slot < SITE_BUILDS; slot++)
            made->shape.slots |= (unsigned)(made->sites[index].positions[slot] != 0) << slot;
    }
    if (cholesky_factor(normal, pcs) < pcs)
        return FAIL(error, CAIRS_ERROR_DATA,
                    "one of the panel's loadings is zero or a combination of the others");
    cholesky_invert(normal, pcs, made->shape.inverse);
    for (size_t index = 0; index < made->site_count; index++)
        add_site_products(made->shape.curvature, made, index, site_influence(made, index));
    return derive_geometry(made, error);
}

static void subset_mix(const panel *loaded, unsigned subset, const double *pcs, double *mix)
{
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++) {
        const double *map = loaded->mixes[subset][group];
        mix[group] = map[0];
        for (size_t pc = 0; pc < GROUP_PCS; pc++)
            mix[group] += map[1 + pc] * pcs[pc];
    }
}

void panel_mix(const panel *loaded, const double *pcs, double mix[ANCESTRY_GROUPS])
{
    subset_mix(loaded, GROUP_SUBSETS - 1, pcs, mix);
}

/* The nearest point of the centroids' simplex is the nearest in the span of some subset of them. */
void panel_locate(const panel *loaded, placement *person)
{
    double least = INFINITY;
    for (unsigned subset = 1; subset < GROUP_SUBSETS; subset++) {
        double mix[ANCESTRY_GROUPS];
        double point[GROUP_PCS] = {0};
        bool inside = true;
        subset_mix(loaded, subset, person->pcs, mix);
        for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
            inside &= mix[group] >= 0;
        if (!inside)
            continue;
        for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
            for (size_t pc = 0; pc < GROUP_PCS; pc++)
                point[pc] += mix[group] * loaded->shape.centroids[group][pc];
        double distance = squared_distance(point, person->pcs);
        if (distance < least) {
            least = distance;
            memcpy(person->fractions, mix, sizeof mix);
        }
    }
    for (size_t i = 0; i < loaded->cluster_count; i++) {
        double distance = squared_distance(loaded->clusters[i].pcs, person->pcs);
        least = distance < least ? distance : least;
    }
    person->distance = sqrt(least);
}

/* ---- Storing ---- */

enum { PANEL_PARTS = 4 };
static const char *const PART_NAMES[PANEL_PARTS] = {"panel/shape", "panel/sites", "panel/loadings",
                                                    "panel/clusters"};

static void panel_parts(const panel *held, span parts[PANEL_PARTS])
{
    size_t loadings = held->site_count * held->shape.pcs;
    parts[0] = (span){(const char *)&held->shape, sizeof held->shape};
    parts[1] = (span){(const char *)held->sites, held->site_count * sizeof *held->sites};
    parts[2] = (span){(const char *)held->loadings, loadings * sizeof *held->loadings};
    parts[3] = (span){(const char *)held->clusters, held->cluster_count * sizeof *held->clusters};
}

static bool panel_is_sound(const panel *made)
{
    bool sound = made->shape.slots >= 1 && made->shape.slots <= BOTH_SLOTS;
    for (size_t i = 0; i < made->site_count; i++)
        sound &= made->sites[i].chromosome < CHROMOSOME_COUNT;
    for (size_t i = 0; i < made->cluster_count; i++)
        sound &= made->clusters[i].group < ANCESTRY_GROUPS;
    return sound;
}

#define FAIL_DAMAGED(error) FAIL(error, CAIRS_ERROR_FORMAT, "the ancestry panel is damaged")

static int panel_from_parts(panel **out, const span given[PANEL_PARTS], cairs_error *error)
{
    panel *made = NULL;
    span parts[PANEL_PARTS];
    *out = NULL;
    if (given[0].size != sizeof(panel_shape))
        return FAIL_DAMAGED(error);
    TRY(panel_new(&made, ((const panel_shape *)(const void *)given[0].bytes)->pcs,
                  given[1].size / sizeof(panel_site), given[3].size / sizeof(panel_cluster),
                  error));
    panel_parts(made, parts);
    bool whole = true;
    for (size_t i = 0; i < PANEL_PARTS && whole; i++) {
        whole = given[i].size == parts[i].size;
        if (whole && parts[i].size)
            memcpy((void *)parts[i].bytes, given[i].bytes, parts[i].size);
    }
    int status = whole && panel_is_sound(made) ? derive_geometry(made, error) : FAIL_DAMAGED(error);
    if (status == CAIRS_OK)
        *out = made;
    else
        panel_free(made);
    return status;
}

int panel_copy(panel **out, const panel *original, cairs_error *error)
{
    span parts[PANEL_PARTS];
    panel_parts(original, parts);
    return panel_from_parts(out, parts, error);
}

int panel_store(const panel *loaded, archive *held, cairs_error *error)
{
    span parts[PANEL_PARTS];
    panel_parts(loaded, parts);
    for (size_t i = 0; i < PANEL_PARTS; i++)
        TRY(archive_add(held, PART_NAMES[i], parts[i].bytes, parts[i].size, error));
    return CAIRS_OK;
}

int panel_restore(panel **out, const archive *held, cairs_error *error)
{
    span parts[PANEL_PARTS];
    *out = NULL;
    for (size_t i = 0; i < PANEL_PARTS; i++)
        parts[i] = archive_section(held, PART_NAMES[i]);
    return parts[0].bytes ? panel_from_parts(out, parts, error) : CAIRS_OK;
}
