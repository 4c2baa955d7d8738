/* The model of Su 2023: each sex's odds ratios from cases and controls. Loading the model then
 * solves for the baseline under which the population reproduces the incidence table. */
#include "fit/study.h"

#include <math.h>

enum {
    DEVELOPMENT_STAGE,
    BAND_YEARS = 10,
    MOST_BANDS = MOST_AGES / BAND_YEARS,
    FEWEST_IN_BAND = 200
};

static const char *const SEXES[] = {"female", "male"};

static int standardise(study *self, cairs_error *error)
{
    if (self->candidate_count != 1)
        return FAIL(error, CAIRS_ERROR_ARGUMENT,
                    "the recipe crc takes one score, and the weights hold %zu",
                    self->candidate_count);
    double *values;
    self->figures.form = FORM_CAPRS;
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
        self->figures.effects[group] = 1;
    TRY(study_mix(self, &values, (double[]){1},
                  (const char *[]){scoreset_score_name(self->candidates, 0)}, 1, error));
    TRY(reference_figures(self->figures.scores, NULL, false, self->reference, self->panel,
                          self->mixed, error));
    study_apply_figures(self, &values);
    buffer_append_text(&self->notes, "The score has one odds ratio per SD for each sex, whatever a "
                                     "person's ancestry, as in the paper.\n");
    return CAIRS_OK;
}

/* `found` gets each factor's effect and then the score's. */
static int fit_sex(effect *found, study *self, size_t sex, cairs_error *error)
{
    const absolute_model *engine = self->template->absolute;
    size_t count = engine->covariate_count;
    subset part = subset_of(self, DEVELOPMENT_STAGE, EVERY_GROUP);
    subset_keep(&part, self->male, (double)sex);
    subset_add_adjustments(&part);
    for (size_t c = 0; c < count; c++)
        subset_add(&part, self->factors[c]);
    subset_add(&part, self->term);
    size_t fewest = (size_t)setting_number(self->chosen, "min-cases");
    int status =
        !part.failed && (part.cases < fewest || part.rows - part.cases < fewest)
            ? FAIL(
                  error, CAIRS_ERROR_DATA,
                  "the %s group has %zu cases and %zu controls, and min-cases asks for %zu of each",
                  SEXES[sex], part.cases, part.rows - part.cases, fewest)
            : subset_effects(found, count + 1, &part, NULL, SEXES[sex], error);
    subset_release(&part);
    TRY(status);
    for (size_t c = 0; c <= count; c++)
        TRY(summary_add(self->summary,
                        (finding){"effect", SEXES[sex],
                                  c < count ? engine->covariates[c].name : "score",
                                  c < count ? "log_odds" : "log_odds_per_sd", found[c].estimate,
                                  found[c].error},
                        error));
    return CAIRS_OK;
}

static int set_by_sex(json_t *object, const char *key, double female, double male,
                      cairs_error *error)
{
    json_t *pair = json_object();
    TRY(member_set(object, key, pair, error));
    TRY(member_set_number(pair, SEXES[FEMALE], female, error));
    return member_set_number(pair, SEXES[MALE], male, error);
}

/* Controls stand for the population, ten years of age at a time. A thin band joins its neighbour.
 */
static int set_prevalence(study *self, json_t *factor, size_t index, cairs_error *error)
{
    const absolute_model *engine = self->template->absolute;
    double controls[MOST_BANDS] = {0}, exposed[MOST_BANDS] = {0};
    double ages[MOST_BANDS] = {(double)engine->first_age}, shares[MOST_BANDS];
    double left = 0;
    for (size_t row = 0; row < self->count; row++) {
        if (self->stages[row] != DEVELOPMENT_STAGE || self->affected[row] != 0)
            continue;
        size_t band = (size_t)fmin(fmax(self->age[row], ages[0]), MOST_AGES - 1) / BAND_YEARS;
        controls[band]++;
        exposed[band] += self->factors[index][row];
        left++;
    }
    size_t count = 0;
    double people = 0;
    double with = 0;
    for (size_t band = 0; band < MOST_BANDS && left > 0; band++) {
        people += controls[band];
        with += exposed[band];
        left -= controls[band];
        if (left > 0 && (people < FEWEST_IN_BAND || left < FEWEST_IN_BAND))
            continue;
        shares[count++] = with / people;
        if (left > 0)
            ages[count] = (double)((band + 1) * BAND_YEARS);
        people = with = 0;
    }
    json_t *bands = json_object();
    TRY(member_set(factor, "prevalence", bands, error));
    TRY(member_set_numbers(bands, "ages", ages, count, error));
    return member_set_numbers(bands, "shares", shares, count, error);
}

static int fit_colorectal(study *self, cairs_error *error)
{
    const absolute_model *engine = self->template->absolute;
    size_t count = engine->covariate_count;
    effect found[2][MOST_COVARIATES + 1];
    if (json_object_get(self->risk, "reference"))
        return FAIL(error, CAIRS_ERROR_ARGUMENT,
                    "the template's baseline rests on a table of reference people, which a fitted "
                    "model does not hold");
    TRY(standardise(self, error));
    TRY(fit_sex(found[FEMALE], self, FEMALE, error));
    TRY(fit_sex(found[MALE], self, MALE, error));
    for (size_t c = 0; c < count; c++) {
        json_t *factor = json_array_get(json_object_get(self->risk, "covariates"), c);
        TRY(set_by_sex(factor, "ratio", exp(found[FEMALE][c].estimate),
                       exp(found[MALE][c].estimate), error));
        if (!setting_flag(self->chosen, "template-prevalence"))
            TRY(set_prevalence(self, factor, c, error));
    }
    json_object_del(self->risk, "reference_sd");
    json_object_del(self->risk, "hazard_multiplier");
    return set_by_sex(self->risk, "beta", found[FEMALE][count].estimate,
                      found[MALE][count].estimate, error);
}

const recipe COLORECTAL_RECIPE = {"crc",
                                  "the colorectal model (Su 2023)",
                                  GROUP_PCS,
                                  .stage_count = 2,
                                  .stages = {{"development", 1}, {"validation"}},
                                  .fit = fit_colorectal};
