/* The genetic side of a fit: the panel, each person's candidate scores, and their mixtures. */
#include "base/random.h"
#include "fit/study.h"
#include "score/weights.h"
#include "stats/summary.h"

#include <stdlib.h>

static bool allocate_genetics(study *self)
{
    self->places = study_array(self, self->count, sizeof *self->places);
    self->groups = study_array(self, self->count, sizeof *self->groups);
    self->scores = study_array(self, self->candidate_count, sizeof *self->scores);
    bool is_whole = self->places && self->groups && self->scores;
    for (size_t c = 0; is_whole && c < self->candidate_count; c++)
        is_whole = (self->scores[c] = study_column(self)) != NULL;
    for (size_t pc = 0; is_whole && pc < panel_pc_count(self->panel); pc++)
        is_whole = (self->pcs[pc] = study_column(self)) != NULL;
    return is_whole;
}

static double least_coverage(const study *self)
{
    return setting_number(self->chosen, "min-coverage");
}

static void take_person(study *self, size_t row, const projected *cohort, size_t person)
{
    const placement *place = &cohort->people[person];
    bool is_usable = genetic_is_usable(place->status);
    self->places[row] = *place;
    self->groups[row] = (uint8_t)group_of(place->fractions);
    for (size_t pc = 0; pc < panel_pc_count(self->panel); pc++)
        self->pcs[pc][row] = place->pcs[pc];
    for (size_t c = 0; c < self->candidate_count; c++) {
        self->scores[c][row] = cohort->scores[c][person];
        is_usable &= coverage_in_mix(&cohort->pass->scores[c], person, place->fractions) >=
                     least_coverage(self);
    }
    self->faults[row] |= is_usable ? 0 : WHEN(WITH_POOR_GENOTYPES);
}

/* One such candidate would leave most people out of the fit. */
static int check_coverage(const study *self, const projected *cohort, cairs_error *error)
{
    double least = least_coverage(self);
    for (size_t c = 0; c < self->candidate_count; c++) {
        const score_sums *score = &cohort->pass->scores[c];
        size_t short_of = 0;
        for (size_t person = 0; person < cohort->count; person++)
            short_of += coverage_in_mix(score, person, cohort->people[person].fractions) < least;
        if (2 * short_of > cohort->count)
            return FAIL(error, CAIRS_ERROR_DATA,
                        "the candidate %s has a coverage below %s in most people%s%s",
                        scoreset_score_name(self->candidates, c), NUMBER_TEXT(least, 3),
                        score->diagnosis ? ": " : "", score->diagnosis ? score->diagnosis : "");
    }
    return CAIRS_OK;
}

static int take_people(study *self, const projected *cohort, cairs_error *error)
{
    TRY(check_coverage(self, cohort, error));
    TRY(sums_annotate(cohort->pass, self->summary, error));
    if (!allocate_genetics(self))
        return FAIL_MEMORY(error);
    size_t joined = 0;
    for (size_t row = 0; row < self->count; row++) {
        char scratch[NUMBER_SIZE];
        span id = input_text(&self->inputs[IN_SAMPLE_ID], self->plan.patients, row, scratch);
        size_t person = names_find(&cohort->pass->people, id);
        if (person == NOT_FOUND)
            self->faults[row] |= WHEN(WITHOUT_GENOTYPES);
        else
            take_person(self, row, cohort, person);
        joined += person != NOT_FOUND;
    }
    if (!joined)
        return FAIL(error, CAIRS_ERROR_DATA,
                    "no sample_id in the cohort table's %zu rows is among the %zu in the genotypes",
                    self->count, cohort->count);
    return CAIRS_OK;
}

int study_read_genotypes(study *self, const cairs_genotypes *genotypes,
                         const cairs_genotypes *reference, cairs_error *error)
{
    scoreset *read = NULL;
    projected *cohort = NULL;
    TRY(reference_open(&self->reference, reference, self->chosen, &self->notes, error));
    TRY(weights_read(&read, self->chosen, &self->notes, error));
    int status = reference_frequencies(&self->candidates, self->reference, read, error);
    scoreset_free(read);
    TRY(status);
    self->candidate_count = scoreset_score_count(self->candidates);
    TRY(reference_choose_panel(&self->panel, &self->fitted_panel, self->reference,
                               self->template->genetics, self->method->pcs, error));
    TRY(panel_project(&cohort, self->panel, self->candidates, genotypes, self->chosen, error));
    status = take_people(self, cohort, error);
    projected_free(cohort);
    return status;
}

/* ---- Candidates that add nothing ---- */

/* The standardised column's products with two random ones, which are the same only for a copy. This
 * takes one reading of each candidate, where their correlations would take one for each pair. */
static bool take_fingerprint(double print[2], const double *values, size_t count)
{
    generator chance = {0};
    double mean = mean_of(values, NULL, count);
    double deviation = deviation_of(values, count);
    if (!(deviation > 1e-9 * fabs(mean)))
        return false;
    for (size_t i = 0; i < 2 * count; i++)
        print[i % 2] += (values[i / 2] - mean) / deviation * (random_uniform(&chance) - 0.5);
    print[0] = fabs(print[0]) / sqrt((double)count);
    print[1] = fabs(print[1]) / sqrt((double)count);
    return true;
}

static int check_candidate(const study *self, subset *part, double *prints, size_t candidate,
                           cairs_error *error)
{
    const char *name = scoreset_score_name(self->candidates, candidate);
    double *print = prints + 2 * candidate;
    const double *values = subset_add(part, self->scores[candidate]);
    if (!values)
        return FAIL_MEMORY(error);
    if (!take_fingerprint(print, values, part->rows))
        return FAIL(error, CAIRS_ERROR_DATA,
                    "the candidate %s is constant in this cohort; leave it out", name);
    subset_drop_last(part);
    for (size_t other = 0; other < candidate; other++)
        if (fabs(print[0] - prints[2 * other]) + fabs(print[1] - prints[2 * other + 1]) < 1e-6)
            return FAIL(error, CAIRS_ERROR_DATA,
                        "the candidate %s duplicates %s, up to its scale; leave one out", name,
                        scoreset_score_name(self->candidates, other));
    return CAIRS_OK;
}

int study_check_candidates(study *self, cairs_error *error)
{
    double *prints = study_array(self, self->candidate_count, 2 * sizeof *prints);
    subset part = subset_of(self, FITTING_STAGES, EVERY_GROUP);
    int status = prints ? CAIRS_OK : FAIL_MEMORY(error);
    for (size_t c = 0; status == CAIRS_OK && c < self->candidate_count; c++)
        status = check_candidate(self, &part, prints, c, error);
    subset_release(&part);
    return status;
}

/* ---- Mixtures ---- */

int study_mix(study *self, double **values, const double *mixing, const char *const *score_names,
              size_t count, cairs_error *error)
{
    design x = {self->count, self->candidate_count, (const double *const *)self->scores};
    for (size_t score = 0; score < count; score++) {
        if (!(values[score] = study_column(self)))
            return FAIL_MEMORY(error);
        linear_predictor(values[score], &x, mixing + score * x.columns, self->chosen->work.cpu);
    }
    scoreset_free(self->mixed);
    self->mixed = NULL;
    self->figures.score_count = count;
    return scores_mix(&self->mixed, self->candidates, count, score_names, mixing,
                      &self->chosen->work, error);
}

void study_apply_figures(study *self, double *const *values)
{
    for (size_t row = 0; row < self->count; row++) {
        double scores[ANCESTRY_GROUPS];
        if (self->stages[row] == NO_PART)
            continue;
        for (size_t score = 0; score < self->figures.score_count; score++)
            scores[score] = values[score][row];
        genetic_result result = genetics_from_scores(&self->figures, &self->places[row], scores);
        self->term[row] = result.term;
        self->term_sd[row] = result.term_sd;
        self->z[row] = result.z;
    }
}
