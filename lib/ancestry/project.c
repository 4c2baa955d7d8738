/* Projection by least squares over the sites that each person has called. Everything that it needs
 * is a plain sum over those sites, so it is gathered in the pass that sums the polygenic scores.
 *
 * At a site, w is the weight, l the loadings, g the copies, m their mean, and s the binomial
 * variance of g for someone with given PCs. */
#include "ancestry/panel_layout.h"

#include "stats/linear.h"

#include <math.h>
#include <stdlib.h>

/* The sums, in order. The last two kinds have a number that follows the PCs. */
enum {
    SUM_SITES,
    SUM_SQUARES,                                /* w (g - m)^2 */
    SUM_SPREADS,                                /* w s, at each centroid */
    SUM_NOISES = SUM_SPREADS + ANCESTRY_GROUPS, /* the same, times the site's influence */
    SUM_PRODUCTS = SUM_NOISES + ANCESTRY_GROUPS /* w l (g - m); then the lower triangle of w l l' */
};

enum { PEOPLE_PER_TASK = 4096 };

size_t projection_score_count(size_t pcs)
{
    return SUM_PRODUCTS + pcs + pcs * (pcs + 1) / 2;
}

static double inner(const double *left, const double *right, size_t count)
{
    double total = 0;
    for (size_t i = 0; i < count; i++)
        total += left[i] * right[i];
    return total;
}

static int add_site_terms(scoreset_builder *builder, const panel *loaded, size_t index,
                          size_t first, cairs_error *error)
{
    size_t pcs = loaded->shape.pcs;
    const double *loadings = loaded->loadings + index * pcs;
    double weight = loaded->sites[index].weight;
    double mean = 2 * loaded->sites[index].frequency;
    double influence = site_influence(loaded, index);
    double spreads[ANCESTRY_GROUPS];
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++) {
        double expected = (mean + inner(loadings, loaded->shape.centroids[group], pcs)) / 2;
        expected = expected < 0.01 ? 0.01 : expected > 0.99 ? 0.99 : expected;
        spreads[group] = weight * 2 * expected * (1 - expected);
    }
    size_t score = first;
    TRY(scoreset_add_term(builder, score++, FEATURE_CALLED, 1, error));
    /* The square of g is g, and 2 more for two copies. */
    TRY(scoreset_add_term(builder, score, FEATURE_COPIES, weight * (1 - 2 * mean), error));
    TRY(scoreset_add_term(builder, score, FEATURE_TWO_COPIES, 2 * weight, error));
    TRY(scoreset_add_term(builder, score++, FEATURE_CALLED, weight * mean * mean, error));
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
        TRY(scoreset_add_term(builder, score++, FEATURE_CALLED, spreads[group], error));
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
        TRY(scoreset_add_term(builder, score++, FEATURE_CALLED, influence * spreads[group], error));
    for (size_t pc = 0; pc < pcs; pc++) {
        double slope = weight * loadings[pc];
        TRY(scoreset_add_term(builder, score, FEATURE_COPIES, slope, error));
        TRY(scoreset_add_term(builder, score++, FEATURE_CALLED, -slope * mean, error));
    }
    for (size_t row = 0; row < pcs; row++)
        for (size_t column = 0; column <= row; column++)
            TRY(scoreset_add_term(builder, score++, FEATURE_CALLED,
                                  weight * loadings[row] * loadings[column], error));
    return CAIRS_OK;
}

static uint64_t first_place(const site *written, unsigned slots)
{
    return place_of(written->chromosome, written->positions[slots & 1 ? 0 : 1]);
}

/* Both lists are usually in order already, and merging them spares the set a sort. */
static int fill_set(scoreset_builder *builder, const panel *loaded, const scoreset *scores,
                    unsigned slots, cairs_error *error)
{
    size_t count = scores ? scoreset_score_count(scores) : 0;
    size_t sites = scores ? scoreset_site_count(scores) : 0;
    TRY(model_set_add_names(builder, scores, count, error));
    for (size_t i = 0; i < projection_score_count(loaded->shape.pcs); i++)
        TRY(scoreset_add_score(builder, NUMBERED("ancestry:", i), SCORE_PLAIN, error));
    size_t next = 0;
    for (size_t index = 0; index <= sites; index++) {
        site scored = index < sites ? model_site(scores, index, slots) : (site){0};
        for (; next < loaded->site_count; next++) {
            site written = panel_site_spelled(&loaded->sites[next], slots);
            if (index < sites && first_place(&written, slots) > first_place(&scored, slots))
                break;
            if (!written.positions[0] && !written.positions[1])
                continue;
            TRY(scoreset_add_site(builder, &written, error));
            TRY(add_site_terms(builder, loaded, next, count, error));
        }
        if (index < sites)
            TRY(model_set_add_copy(builder, &scored, scores, index, count, error));
    }
    return CAIRS_OK;
}

int projection_set(scoreset **out, const panel *loaded, const scoreset *scores, const job *work,
                   cairs_error *error)
{
    scoreset_builder *builder = NULL;
    unsigned slots = loaded->shape.slots & (scores ? scoreset_slots(scores) : BOTH_SLOTS);
    *out = NULL;
    if (!slots)
        return FAIL(error, CAIRS_ERROR_DATA,
                    "the ancestry panel is in %s and the scores are in %s; use the scoring file "
                    "that is harmonised to the panel's build",
                    build_name(slot_build(loaded->shape.slots == 2)),
                    build_name(scoreset_build(scores, scoreset_slots(scores) &&
                                                          !scoreset_build(scores, 0))));
    TRY(model_set_begin(&builder, slots, error));
    return model_set_finish(out, builder, fill_set(builder, loaded, scores, slots, error), work,
                            error);
}

/* ---- From the sums to a person's place ---- */

placement placement_unknown(genetic_status status)
{
    placement person = {status, .sites = NAN, .error = NAN, .misfit = NAN, .distance = NAN};
    for (size_t pc = 0; pc < MOST_PCS; pc++)
        person.pcs[pc] = NAN;
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
        person.fractions[group] = NAN;
    return person;
}

/* One person's sums. */
typedef struct equations {
    size_t pcs;
    double fixed[SUM_PRODUCTS];
    double products[MOST_PCS];
    double normal[MOST_PCS * MOST_PCS];
} equations;

static void equations_read(equations *out, const score_sums *sum, size_t pcs, size_t person)
{
    out->pcs = pcs;
    for (size_t i = 0; i < SUM_PRODUCTS; i++)
        out->fixed[i] = (sum++)->observed[person];
    for (size_t pc = 0; pc < pcs; pc++)
        out->products[pc] = (sum++)->observed[person];
    for (size_t row = 0; row < pcs; row++)
        for (size_t column = 0; column <= row; column++)
            out->normal[row * pcs + column] = out->normal[column * pcs + row] =
                (sum++)->observed[person];
}

static double quadratic(const double *matrix, const double *vector, size_t size)
{
    double total = 0;
    for (size_t row = 0; row < size; row++)
        total += vector[row] * inner(matrix + row * size, vector, size);
    return total;
}

/* A sum of variances at the PCs v. Unclipped, it is an affine function less v'Mv / 2, where M is
 * `share` of `matrix`. So its values at the centroids, which are clipped, give it anywhere. */
static double variances_at(const panel *loaded, const double *pcs, const double *at_centroids,
                           const double *matrix, double share)
{
    size_t size = loaded->shape.pcs;
    double mix[ANCESTRY_GROUPS];
    panel_mix(loaded, pcs, mix);
    double bend = -quadratic(matrix, pcs, size);
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
        bend += mix[group] * quadratic(matrix, loaded->shape.centroids[group], size);
    return inner(mix, at_centroids, ANCESTRY_GROUPS) + share * bend / 2;
}

/* Someone so far out that no variance is left to expect gets a misfit below 0. */
static double misfit_of(const panel *loaded, const equations *own, const double *pcs)
{
    return (own->fixed[SUM_SQUARES] - inner(pcs, own->products, own->pcs)) /
           variances_at(loaded, pcs, own->fixed + SUM_SPREADS, own->normal, 1);
}

/* The trace of the inverse, times the mean of w s with sites weighted by their influence. */
static double error_of(const panel *loaded, const equations *own, const double *factor,
                       const double *pcs)
{
    const panel_shape *shape = &loaded->shape;
    double inverse[MOST_PCS * MOST_PCS];
    double trace = 0;
    double influence = 0;
    double all_influence = 0;
    cholesky_invert(factor, own->pcs, inverse);
    for (size_t pc = 0; pc < GROUP_PCS; pc++) {
        trace += inverse[pc * own->pcs + pc];
        influence += quadratic(own->normal, shape->inverse + pc * own->pcs, own->pcs);
        all_influence += shape->inverse[pc * own->pcs + pc];
    }
    double noise = variances_at(loaded, pcs, own->fixed + SUM_NOISES, shape->curvature,
                                influence / all_influence);
    return sqrt(trace * fmax(noise, 0) / influence);
}

/* Written so that NaN fails every test. */
static genetic_status judge(const panel *loaded, const placement *person)
{
    if (!(person->error <= ERROR_LIMIT * loaded->spacing))
        return GENETIC_IMPRECISE;
    if (!(person->misfit >= MISFIT_LOW && person->misfit <= MISFIT_HIGH))
        return GENETIC_MISFIT;
    bool near = person->distance <= UNLIKE_LIMIT * loaded->spacing + person->error;
    return near ? GENETIC_OK : GENETIC_UNLIKE;
}

static placement place_person(const panel *loaded, const equations *own)
{
    placement person = placement_unknown(GENETIC_FEW_SITES);
    double factor[MOST_PCS * MOST_PCS];
    person.sites = own->fixed[SUM_SITES];
    memcpy(factor, own->normal, own->pcs * own->pcs * sizeof *factor);
    if (!(person.sites >= FEWEST_SITES) || cholesky_factor(factor, own->pcs) < own->pcs)
        return person;
    memcpy(person.pcs, own->products, own->pcs * sizeof *person.pcs);
    cholesky_solve(factor, own->pcs, person.pcs);
    panel_locate(loaded, &person);
    person.misfit = misfit_of(loaded, own, person.pcs);
    person.error = error_of(loaded, own, factor, person.pcs);
    person.status = judge(loaded, &person);
    if (genetic_is_usable(person.status))
        return person;
    placement withheld = placement_unknown(person.status);
    withheld.sites = person.sites;
    withheld.error = person.error;
    withheld.misfit = person.misfit;
    return withheld;
}

double filled_score(const score_sums *score, size_t person, const double mix[ANCESTRY_GROUPS])
{
    double fill = 0;
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
        fill += mix[group] * score->fills[group][person];
    return score->observed[person] + fill;
}

typedef struct placing {
    const panel *loaded;
    projected *cohort;
} placing;

static int place_people(void *context, size_t worker, size_t task, cairs_error *error)
{
    const panel *loaded = ((placing *)context)->loaded;
    projected *cohort = ((placing *)context)->cohort;
    const score_sums *scores = cohort->pass->scores;
    size_t end = (task + 1) * PEOPLE_PER_TASK;
    (void)worker, (void)error;
    for (size_t person = task * PEOPLE_PER_TASK; person < end && person < cohort->count; person++) {
        equations own;
        double mix[ANCESTRY_GROUPS];
        equations_read(&own, scores + cohort->score_count, loaded->shape.pcs, person);
        cohort->people[person] = place_person(loaded, &own);
        panel_mix(loaded, cohort->people[person].pcs, mix);
        for (size_t score = 0; score < cohort->score_count; score++)
            cohort->scores[score][person] = filled_score(&scores[score], person, mix);
    }
    return CAIRS_OK;
}

void projected_free(projected *cohort)
{
    if (!cohort)
        return;
    for (size_t score = 0; cohort->scores && score < cohort->score_count; score++)
        free(cohort->scores[score]);
    free(cohort->scores);
    free(cohort->people);
    sums_free(cohort->pass);
    free(cohort);
}

static int place_cohort(projected *cohort, const panel *loaded, const job *work, cairs_error *error)
{
    cohort->count = cohort->pass->is_piece ? 0 : cohort->pass->people.count;
    if (!(cohort->people = array_new(cohort->count, sizeof *cohort->people)) ||
        !(cohort->scores = array_new(cohort->score_count, sizeof *cohort->scores)))
        return FAIL_MEMORY(error);
    for (size_t score = 0; score < cohort->score_count; score++)
        if (!(cohort->scores[score] = array_new(cohort->count, sizeof **cohort->scores)))
            return FAIL_MEMORY(error);
    size_t tasks = (cohort->count + PEOPLE_PER_TASK - 1) / PEOPLE_PER_TASK;
    return job_run(work, tasks > 1 ? "projecting" : NULL, tasks, place_people,
                   &(placing){loaded, cohort}, error);
}

/* Frequencies, centres and SDs all count a male's allele on X twice. */
static int check_male_x(const scoreset *set, const settings *chosen, cairs_error *error)
{
    size_t sites = setting_number(chosen, "male-x") == 1 ? scoreset_site_count(set) : 0;
    for (size_t index = 0; index < sites; index++)
        if (scoreset_site(set, index).chromosome == CHROMOSOME_X)
            return FAIL(error, CAIRS_ERROR_ARGUMENT,
                        "a model counts a male's allele on X as 2 copies, so male-x must be 2");
    return CAIRS_OK;
}

int projection_run(projected **out, const panel *loaded, const scoreset *set,
                   const cairs_genotypes *genotypes, const settings *chosen, cairs_error *error)
{
    *out = NULL;
    TRY(check_male_x(set, chosen, error));
    projected *cohort = array_new(1, sizeof *cohort);
    if (!cohort)
        return FAIL_MEMORY(error);
    cohort->score_count = scoreset_score_count(set) - projection_score_count(loaded->shape.pcs);
    int status = sums_compute(&cohort->pass, set, genotypes, chosen, error);
    if (status == CAIRS_OK)
        status = place_cohort(cohort, loaded, &chosen->work, error);
    if (status == CAIRS_OK)
        *out = cohort;
    else
        projected_free(cohort);
    return status;
}

int panel_project(projected **out, const panel *loaded, const scoreset *scores,
                  const cairs_genotypes *genotypes, const settings *chosen, cairs_error *error)
{
    scoreset *set = NULL;
    *out = NULL;
    TRY(projection_set(&set, loaded, scores, &chosen->work, error));
    int status = projection_run(out, loaded, set, genotypes, chosen, error);
    scoreset_free(set);
    return status;
}
