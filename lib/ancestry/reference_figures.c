/* Where scores lie and how they spread in each group: measured on reference people, with what they
 * lack made up from frequencies as if the sites were independent. */
#include "ancestry/reference_layout.h"

#include "stats/linear.h"

#include <math.h>
#include <stdlib.h>

/* A score with more sites than this is likely to have them in linkage disequilibrium. */
enum { MOST_INDEPENDENT_SITES = 2000 };

size_t site_values_read(site_values *values, const scoreset *set, size_t index)
{
    size_t count = 0;
    for (size_t i = 0; i < scoreset_term_count(set, index); i++) {
        term part = scoreset_term(set, index, i);
        if (count == 0 || values[count - 1].score != part.score)
            values[count++] = (site_values){part.score};
        for (int copies = 0; copies <= 2; copies++)
            values[count - 1].at[copies] +=
                part.weight * (part.of == FEATURE_COPIES       ? copies
                               : part.of == FEATURE_TWO_COPIES ? copies == 2
                                                               : 1);
    }
    return count;
}

static double site_mean(const site_values *values, double frequency)
{
    double other = 1 - frequency;
    return other * other * values->at[0] + 2 * frequency * other * values->at[1] +
           frequency * frequency * values->at[2];
}

double site_covariance(const site_values *left, const site_values *right, double frequency)
{
    double left_mean = site_mean(left, frequency);
    double right_mean = site_mean(right, frequency);
    site_values product;
    for (size_t copies = 0; copies <= 2; copies++)
        product.at[copies] = (left->at[copies] - left_mean) * (right->at[copies] - right_mean);
    return site_mean(&product, frequency);
}

typedef struct spread {
    reference_set *reference;
    const panel *loaded;
    const scoreset *scores;
    score_figures *figures;
    bool centres_given;
    bool wants_pairs;
    size_t count;
    double *covariances; /* [group][score][score], in the lower triangle */
    double *coverages;   /* the share of each score that the reference people were called at */
    size_t *site_counts;
    site_values *values;

    /* The reference people who have PCs. */
    size_t people;
    uint8_t *groups;
    double *pcs;      /* [pc][person], with room for all the labelled people in each row */
    double *measured; /* [score][person], likewise */
} spread;

static double *covariance_at(const spread *self, size_t group, size_t row, size_t column)
{
    return &self->covariances[(group * self->count + row) * self->count + column];
}

/* Leaves each group's plain mean in `means`. */
static void sum_frequencies(spread *self)
{
    for (size_t index = 0; index < scoreset_site_count(self->scores); index++) {
        site held = scoreset_site(self->scores, index);
        const site_values *end = self->values + site_values_read(self->values, self->scores, index);
        for (const site_values *own = self->values; own < end; own++) {
            self->site_counts[own->score]++;
            for (size_t group = 0; group < ANCESTRY_GROUPS; group++) {
                double frequency = held.frequencies[group];
                self->figures[own->score].means[group] += site_mean(own, frequency);
                for (const site_values *other = self->wants_pairs ? self->values : own;
                     other <= own; other++)
                    *covariance_at(self, group, own->score, other->score) +=
                        site_covariance(own, other, frequency);
            }
        }
    }
}

/* The linear function of the PCs that passes through the groups' means at their centroids. */
static void centre_on_centroids(spread *self, score_figures *own)
{
    for (size_t group = 0; !self->centres_given && group < ANCESTRY_GROUPS; group++)
        for (size_t i = 0; i <= GROUP_PCS; i++)
            own->centre[i] += own->means[group] * self->loaded->mixes[GROUP_SUBSETS - 1][group][i];
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
        own->means[group] -= score_centre(own, self->loaded->shape.centroids[group]);
}

/* The pass takes none of the caller's options, which are about a cohort. */
static int sum_reference(projected **out, const spread *self, cairs_error *error)
{
    static const option *const GROUPS[] = {SUMS_OPTIONS, READER_OPTIONS, JOB_OPTIONS, NULL};
    const reference_set *reference = self->reference;
    cairs_options *options = NULL;
    settings own;
    TRY(cairs_options_new(&options, error));
    int status = cairs_options_set(options, "build", build_name(reference->build), error);
    if (status == CAIRS_OK)
        status = settings_check(&own, options, GROUPS, error);
    own.work = reference->chosen->work;
    if (status == CAIRS_OK)
        status = panel_project(out, self->loaded, self->scores, reference->genotypes, &own, error);
    cairs_options_free(options);
    return status;
}

static bool was_fitted_here(const spread *self)
{
    bool same = self->reference->fitted_shape.pcs == self->loaded->shape.pcs;
    for (size_t pc = 0; pc < GROUP_PCS; pc++)
        same &=
            self->reference->fitted_shape.centroids[0][pc] == self->loaded->shape.centroids[0][pc];
    return same;
}

/* Noisy PCs would flatten the regression on them. */
static bool is_well_placed(const spread *self, const placement *person)
{
    return genetic_is_usable(person->status) &&
           person->sites >= 0.75 * (double)self->loaded->site_count;
}

/* The people who made a panel would project too far out on it, so they keep their fitted PCs. */
static void gather_people(spread *self, const projected *cohort)
{
    const reference_set *reference = self->reference;
    size_t room = reference->people.count;
    bool fitted = was_fitted_here(self);
    for (size_t person = 0; person < room; person++) {
        size_t row = names_find(&cohort->pass->people, names_at(&reference->people, person));
        if (row == NOT_FOUND || !(fitted || is_well_placed(self, &cohort->people[row])))
            continue;
        double pcs[MOST_PCS];
        double mix[ANCESTRY_GROUPS];
        for (size_t pc = 0; pc < self->loaded->shape.pcs; pc++)
            self->pcs[pc * room + self->people] = pcs[pc] =
                fitted ? reference->fitted[pc * room + person] : cohort->people[row].pcs[pc];
        panel_mix(self->loaded, pcs, mix);
        for (size_t score = 0; score < self->count; score++) {
            const score_sums *own = &cohort->pass->scores[score];
            self->measured[score * room + self->people] = filled_score(own, row, mix);
            self->coverages[score] += own->coverage[row];
        }
        self->groups[self->people++] = reference->groups[person];
    }
}

/* Leaves the score less its centre and its group's mean. */
static int centre_measured(spread *self, size_t score, const size_t *sizes, cairs_error *error)
{
    size_t room = self->reference->people.count;
    size_t pcs = self->loaded->shape.pcs;
    score_figures *own = &self->figures[score];
    double *values = self->measured + score * room;
    const double *columns[MOST_PCS];
    for (size_t pc = 0; pc < pcs; pc++)
        columns[pc] = self->pcs + pc * room;
    if (!self->centres_given)
        TRY(least_squares(own->centre, NULL, NULL, &(design){self->people, pcs, columns}, values,
                          NULL, self->reference->chosen->work.cpu, error));
    memset(own->means, 0, sizeof own->means);
    for (size_t person = 0; person < self->people; person++) {
        values[person] -= own->centre[0];
        for (size_t pc = 0; pc < pcs; pc++)
            values[person] -= own->centre[1 + pc] * columns[pc][person];
        own->means[self->groups[person]] += values[person] / (double)sizes[self->groups[person]];
    }
    for (size_t person = 0; person < self->people; person++)
        values[person] -= own->means[self->groups[person]];
    self->coverages[score] = fmin(self->coverages[score] / (double)self->people, 1);
    return CAIRS_OK;
}

static void measure_covariance(spread *self, size_t row, size_t column, const size_t *sizes)
{
    const double *left = self->measured + row * self->reference->people.count;
    const double *right = self->measured + column * self->reference->people.count;
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
        *covariance_at(self, group, row, column) *=
            sqrt((1 - self->coverages[row]) * (1 - self->coverages[column]));
    for (size_t person = 0; person < self->people; person++)
        *covariance_at(self, self->groups[person], row, column) +=
            left[person] * right[person] / (double)(sizes[self->groups[person]] - 1);
}

static int measure(spread *self, cairs_error *error)
{
    size_t room = self->reference->people.count;
    size_t sizes[ANCESTRY_GROUPS] = {0};
    projected *cohort = NULL;
    if (!(self->groups = array_new(room, 1)) ||
        !(self->pcs = array_new(room, MOST_PCS * sizeof *self->pcs)) ||
        !(self->measured = array_new(room, self->count * sizeof *self->measured)))
        return FAIL_MEMORY(error);
    TRY(sum_reference(&cohort, self, error));
    gather_people(self, cohort);
    projected_free(cohort);
    for (size_t person = 0; person < self->people; person++)
        sizes[self->groups[person]]++;
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
        self->reference->holds_scores &= sizes[group] >= FEWEST_PEOPLE;
    if (!self->reference->holds_scores) {
        buffer_append_text(self->reference->notes,
                           "The reference lacks too many of the ancestry panel's sites, so only "
                           "its frequencies are used.\n");
        memset(self->coverages, 0, self->count * sizeof *self->coverages);
        return CAIRS_OK;
    }
    for (size_t score = 0; score < self->count; score++) {
        TRY(centre_measured(self, score, sizes, error));
        for (size_t other = self->wants_pairs ? 0 : score; other <= score; other++)
            measure_covariance(self, score, other, sizes);
    }
    return CAIRS_OK;
}

static int take_sds(spread *self, size_t score, cairs_error *error)
{
    const char *name = scoreset_score_name(self->scores, score);
    if (self->coverages[score] < 0.5 && self->site_counts[score] > MOST_INDEPENDENT_SITES &&
        !self->reference->sds_published)
        return FAIL(error, CAIRS_ERROR_DATA,
                    "%s has %zu sites, too many to be independent, so its SD does not follow from "
                    "frequencies; give reference genotypes that hold them and the panel's, or each "
                    "group's sd",
                    name, self->site_counts[score]);
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++) {
        double sd = sqrt(*covariance_at(self, group, score, score));
        if (!(sd > 1e-9 * fabs(self->figures[score].centre[0])))
            return FAIL(error, CAIRS_ERROR_DATA, "the score %s is constant in the reference's %s",
                        name, GROUP_NAMES[group]);
        self->figures[score].sds[group] = sd;
    }
    return CAIRS_OK;
}

static int find_figures(spread *self, double *correlations, cairs_error *error)
{
    size_t count = self->count;
    for (size_t score = 0; score < count; score++) {
        score_figures *own = &self->figures[score];
        size_t kept = self->centres_given ? 1 + self->loaded->shape.pcs : 0;
        memset(own->centre + kept, 0, (1 + MOST_PCS - kept) * sizeof *own->centre);
        memset(own->means, 0, sizeof own->means);
    }
    sum_frequencies(self);
    if (self->reference->holds_scores)
        TRY(measure(self, error));
    for (size_t score = 0; score < count; score++) {
        if (!self->reference->holds_scores)
            centre_on_centroids(self, &self->figures[score]);
        TRY(take_sds(self, score, error));
    }
    for (size_t i = 0; correlations && i < ANCESTRY_GROUPS * count * count; i++) {
        size_t group = i / count / count;
        size_t high = i / count % count > i % count ? i / count % count : i % count;
        size_t low = i / count % count + i % count - high;
        correlations[i] = high == low
                              ? 1
                              : *covariance_at(self, group, high, low) /
                                    self->figures[high].sds[group] / self->figures[low].sds[group];
    }
    return CAIRS_OK;
}

int reference_figures(score_figures *figures, double *correlations, bool centres_given,
                      reference_set *reference, const panel *loaded, const scoreset *scores,
                      cairs_error *error)
{
    size_t count = scoreset_score_count(scores);
    spread self = {reference,
                   loaded,
                   scores,
                   figures,
                   centres_given,
                   correlations != NULL,
                   count,
                   array_new(count * count, ANCESTRY_GROUPS * sizeof *self.covariances),
                   array_new(count, sizeof *self.coverages),
                   array_new(count, sizeof *self.site_counts),
                   array_new(count, sizeof *self.values)};
    int status = self.covariances && self.coverages && self.site_counts && self.values
                     ? find_figures(&self, correlations, error)
                     : FAIL_MEMORY(error);
    free(self.covariances);
    free(self.coverages);
    free(self.site_counts);
    free(self.values);
    free(self.groups);
    free(self.pcs);
    free(self.measured);
    return status;
}
