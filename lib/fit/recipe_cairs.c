/* The caIRS of Ratman 2025: an ensemble for each ancestry group, its effect, and the whole score's.
 */
#include "fit/study.h"
#include "stats/distribution.h"
#include "stats/elastic_net.h"

#include <math.h>
#include <stdlib.h>

enum { ENSEMBLE_STAGE, EFFECT_STAGE, INTEGRATION_STAGE };

/* The fewest unaffected people that can place a group's centre. */
enum { FEWEST_IN_GROUP = 50 };

/* An effect that varies is a line between these ages, stated at the middle one. */
enum { FIRST_AGE = 40, MIDDLE_AGE = 60, LAST_AGE = 79 };

static const double MIXING_RATIOS[] = {0, 0.2, 0.4, 0.6, 0.8, 1};

typedef struct ensembles {
    study *whole;
    size_t fewest_cases;
    score_figures *candidates;
    size_t donor;                     /* the group that the others borrow from */
    size_t source[ANCESTRY_GROUPS];   /* the group whose ensemble each uses */
    size_t score_of[ANCESTRY_GROUPS]; /* a group's own ensemble among the mixed scores */
    double *mixing;                   /* [group][candidate], on the raw scores */
    double *values[ANCESTRY_GROUPS];  /* of the mixed scores */
} ensembles;

static void count_stage(size_t cases[ANCESTRY_GROUPS + 1], size_t controls[ANCESTRY_GROUPS + 1],
                        const study *self, size_t number)
{
    for (size_t row = 0; row < self->count; row++)
        if (number == FITTING_STAGES ? is_developed_on(self, row) : self->stages[row] == number)
            (self->affected[row] == 1 ? cases : controls)[self->groups[row]]++;
}

/* The cases of a group in a stage, or its controls if they are fewer. */
static size_t evidence_in(const study *self, size_t number, size_t group)
{
    size_t cases[ANCESTRY_GROUPS + 1] = {0}, controls[ANCESTRY_GROUPS + 1] = {0};
    count_stage(cases, controls, self, number);
    return cases[group] < controls[group] ? cases[group] : controls[group];
}

static int check_groups(ensembles *set, cairs_error *error)
{
    study *self = set->whole;
    size_t cases[ANCESTRY_GROUPS + 1] = {0}, controls[ANCESTRY_GROUPS + 1] = {0};
    count_stage(cases, controls, self, FITTING_STAGES);
    for (size_t group = 0; group <= ADMIXED; group++) {
        const char *name = group_name(group);
        TRY(summary_add(self->summary,
                        (finding){"groups", name, "development", "cases", (double)cases[group]},
                        error));
        TRY(summary_add(
            self->summary,
            (finding){"groups", name, "development", "controls", (double)controls[group]}, error));
        if (group != ADMIXED && controls[group] < FEWEST_IN_GROUP)
            return FAIL(
                error, CAIRS_ERROR_DATA,
                "the group %s is empty or nearly so: it has %zu unaffected people of 80%% "
                "ancestry, and centring the scores needs %d. The recipe gpsmult takes such a "
                "group's figures from the reference",
                name, controls[group], FEWEST_IN_GROUP);
    }
    set->donor = GROUP_EUR;
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
        if (evidence_in(self, EFFECT_STAGE, GROUP_EUR) < set->fewest_cases &&
            cases[group] > cases[set->donor])
            set->donor = group;
    for (size_t number = ENSEMBLE_STAGE; number <= EFFECT_STAGE; number++)
        if (evidence_in(self, number, set->donor) < set->fewest_cases)
            return FAIL(
                error, CAIRS_ERROR_DATA,
                "no group has %zu cases and as many controls in %s, as min-cases asks; %s has %zu",
                set->fewest_cases, self->method->stages[number].name, GROUP_NAMES[set->donor],
                evidence_in(self, number, set->donor));
    return CAIRS_OK;
}

static int centre_candidates(ensembles *set, cairs_error *error)
{
    study *self = set->whole;
    subset part = subset_of(self, FITTING_STAGES, EVERY_GROUP);
    subset_keep(&part, self->affected, 0);
    subset_add_pcs(&part, GROUP_PCS);
    int status = CAIRS_OK;
    for (size_t c = 0; status == CAIRS_OK && c < self->candidate_count; c++)
        status = subset_centre(&set->candidates[c], &part, self->scores[c], error);
    subset_release(&part);
    TRY(status);
    return reference_figures(set->candidates, NULL, true, self->reference, self->panel,
                             self->candidates, error);
}

static void add_standardised(subset *part, const double *column, const score_figures *figures,
                             size_t group)
{
    double *values = subset_add(part, column);
    for (size_t i = 0; values && i < part->rows; i++)
        values[i] = (values[i] - score_centre(figures, part->whole->places[part->people[i]].pcs)) /
                    figures->sds[group];
}

/* ---- The first stage: elastic nets ---- */

/* `folds` has room for the study's rows, and gets one for each of the subset's. */
static int deal_folds(uint8_t *folds, size_t fold_count, const subset *part, cairs_error *error)
{
    double shares[MOST_PARTS];
    for (size_t k = 0; k < MOST_PARTS; k++)
        shares[k] = 1;
    memset(folds, NO_PART, part->whole->count);
    for (size_t i = 0; i < part->rows; i++)
        folds[part->people[i]] = part->response[i] == 1;
    TRY(split_people(folds, &part->whole->known, shares, fold_count, error));
    for (size_t i = 0; i < part->rows; i++)
        folds[i] = folds[part->people[i]];
    return CAIRS_OK;
}

static int record_ensemble(ensembles *set, size_t group, const net_choice *best,
                           const double *weights, cairs_error *error)
{
    study *self = set->whole;
    const char *name = GROUP_NAMES[group];
    TRY(summary_add(self->summary,
                    (finding){"ensemble", name, "elastic net", "mixing_ratio", best->mixing},
                    error));
    TRY(summary_add(self->summary,
                    (finding){"ensemble", name, "elastic net", "penalty", best->penalty}, error));
    TRY(summary_add(self->summary,
                    (finding){"ensemble", name, "elastic net", "cross_validated_auc", best->auc},
                    error));
    for (size_t c = 0; c < self->candidate_count; c++) {
        set->mixing[group * self->candidate_count + c] = weights[c] / set->candidates[c].sds[group];
        TRY(summary_add(self->summary,
                        (finding){"ensemble", name, scoreset_score_name(self->candidates, c),
                                  "weight_per_sd", weights[c]},
                        error));
    }
    return CAIRS_OK;
}

static int fit_ensemble(ensembles *set, subset *part, size_t group, cairs_error *error)
{
    study *self = set->whole;
    subset_add_sources(part);
    size_t unpenalised = part->columns;
    for (size_t c = 0; c < self->candidate_count; c++) {
        if (!(set->candidates[c].sds[group] > 0))
            return FAIL(error, CAIRS_ERROR_DATA,
                        "the candidate %s is constant in the reference's %s group",
                        scoreset_score_name(self->candidates, c), GROUP_NAMES[group]);
        add_standardised(part, self->scores[c], &set->candidates[c], group);
    }
    double *coefficients = study_array(self, part->columns + 1, sizeof *coefficients);
    uint8_t *folds = study_array(self, self->count, sizeof *folds);
    if (part->failed || !coefficients || !folds)
        return FAIL_MEMORY(error);
    net_choice best;
    net_problem problem = {subset_design(part), unpenalised, part->response, folds,
                           (size_t)setting_number(self->chosen, "folds")};
    TRY(deal_folds(folds, problem.fold_count, part, error));
    TRY(elastic_net_choose(&best, coefficients, &problem, MIXING_RATIOS, COUNT_OF(MIXING_RATIOS),
                           &self->chosen->work, error));
    if (best.problem)
        return FAIL(error, CAIRS_ERROR_DATA, "the ensemble of %s: %s", GROUP_NAMES[group],
                    best.problem);
    return record_ensemble(set, group, &best, coefficients + 1 + unpenalised, error);
}

static int fit_ensembles(ensembles *set, cairs_error *error)
{
    study *self = set->whole;
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++) {
        size_t cases = evidence_in(self, ENSEMBLE_STAGE, group);
        set->source[group] = cases < set->fewest_cases ? set->donor : group;
        if (cases < set->fewest_cases) {
            buffer_printf(
                &self->notes,
                "%s borrows the ensemble of %s: it has fewer than %zu cases to fit its own.\n",
                GROUP_NAMES[group], GROUP_NAMES[set->donor], set->fewest_cases);
            continue;
        }
        subset part = subset_of(self, ENSEMBLE_STAGE, (int)group);
        int status = fit_ensemble(set, &part, group, error);
        subset_release(&part);
        TRY(status);
    }
    return CAIRS_OK;
}

/* Makes a score of each ensemble that is still in use. Centres mix as the scores do. */
static int collapse(ensembles *set, cairs_error *error)
{
    study *self = set->whole;
    genetic_figures *figures = &self->figures;
    size_t width = self->candidate_count;
    const char *score_names[ANCESTRY_GROUPS];
    double *mixing = study_array(self, ANCESTRY_GROUPS * width, sizeof *mixing);
    if (!mixing)
        return FAIL_MEMORY(error);
    size_t count = 0;
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++) {
        if (set->source[group] != group)
            continue;
        figures->scores[count] = (score_figures){0};
        for (size_t c = 0; c < width; c++) {
            mixing[count * width + c] = set->mixing[group * width + c];
            add_multiple(figures->scores[count].centre, mixing[count * width + c],
                         set->candidates[c].centre, 1 + MOST_PCS, CPU_PORTABLE);
        }
        score_names[count] = GROUP_COLUMNS[group];
        set->score_of[group] = count++;
    }
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
        figures->score_of[group] = set->score_of[set->source[group]];
    TRY(study_mix(self, set->values, mixing, score_names, count, error));
    return reference_figures(figures->scores, figures->correlations, true, self->reference,
                             self->panel, self->mixed, error);
}

/* ---- The second stage: each group's ensemble and effect ---- */

static int try_ensemble(effect *out, const ensembles *set, size_t group, size_t owner,
                        cairs_error *error)
{
    study *self = set->whole;
    size_t score = set->score_of[owner];
    subset part = subset_of(self, EFFECT_STAGE, (int)group);
    subset_add_adjustments(&part);
    add_standardised(&part, set->values[score], &self->figures.scores[score], group);
    int status = subset_effects(out, 1, &part, NULL, GROUP_NAMES[group], error);
    subset_release(&part);
    TRY(status);
    return summary_add(self->summary,
                       (finding){"comparison", GROUP_NAMES[group], GROUP_NAMES[owner],
                                 "log_odds_per_sd", out->estimate, out->error},
                       error);
}

static int choose_ensemble(effect *best, ensembles *set, size_t group, cairs_error *error)
{
    effect own;
    TRY(try_ensemble(best, set, group, set->donor, error));
    if (set->source[group] != set->donor) {
        TRY(try_ensemble(&own, set, group, group, error));
        bool is_better = own.estimate / own.error > best->estimate / best->error;
        buffer_printf(&set->whole->notes,
                      "%s uses the ensemble of %s, which is the more strongly associated of its "
                      "own and that of %s.\n",
                      GROUP_NAMES[group], GROUP_NAMES[is_better ? group : set->donor],
                      GROUP_NAMES[set->donor]);
        *best = is_better ? own : *best;
        set->source[group] = is_better ? group : set->donor;
    }
    if (best->estimate <= 0)
        return FAIL(
            error, CAIRS_ERROR_DATA,
            "no ensemble raises the odds among the %zu cases of %s in development 2; a higher "
            "min-cases makes a small group borrow",
            evidence_in(set->whole, EFFECT_STAGE, group), GROUP_NAMES[group]);
    return CAIRS_OK;
}

static int fit_group_effects(ensembles *set, cairs_error *error)
{
    study *self = set->whole;
    effect lent;
    TRY(choose_ensemble(&lent, set, set->donor, error));
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++) {
        effect found = lent;
        bool borrows = evidence_in(self, EFFECT_STAGE, group) < set->fewest_cases;
        if (borrows) {
            set->source[group] = set->donor;
            buffer_printf(&self->notes,
                          "%s borrows the ensemble and the effect of %s, which may overstate its "
                          "own: it has fewer than %zu cases to estimate one.\n",
                          GROUP_NAMES[group], GROUP_NAMES[set->donor], set->fewest_cases);
        } else if (group != set->donor) {
            TRY(choose_ensemble(&found, set, group, error));
        }
        self->figures.effects[group] = found.estimate;
        TRY(summary_add(self->summary,
                        (finding){"effect", GROUP_NAMES[group], GROUP_NAMES[set->source[group]],
                                  borrows ? "borrowed_log_odds_per_sd" : "log_odds_per_sd",
                                  found.estimate, found.error},
                        error));
    }
    return CAIRS_OK;
}

/* ---- The third stage: the whole score's effect and the decile constants ---- */

static int estimate_beta(effect found[2], const study *self, subset *part, double *offset,
                         bool by_age, cairs_error *error)
{
    subset_add_adjustments(part);
    const double *terms = subset_add(part, self->term);
    double *slopes = by_age ? subset_add(part, self->age) : NULL;
    for (size_t i = 0; terms && i < part->rows; i++) {
        if (slopes)
            slopes[i] = terms[i] * (fmin(fmax(slopes[i], FIRST_AGE), LAST_AGE) - MIDDLE_AGE);
        if (offset)
            offset[i] = logit(self->clinical[part->people[i]]);
    }
    TRY(subset_effects(found, 1 + by_age, part, offset, "the effect of the caPRS", error));
    if (found[0].estimate <= 0)
        return FAIL(error, CAIRS_ERROR_DATA, "the caPRS does not raise the odds in development 3");
    TRY(summary_add(
        self->summary,
        (finding){"integration", NULL, "caPRS", "beta", found[0].estimate, found[0].error}, error));
    return by_age ? summary_add(self->summary,
                                (finding){"integration", NULL, "caPRS", "beta_per_year_from_60",
                                          found[1].estimate, found[1].error},
                                error)
                  : CAIRS_OK;
}

/* Where the line would turn the score around, it stops at no effect. */
static int set_age_effect(json_t *risk, combination *form, double slope, cairs_error *error)
{
    json_t *line = json_object();
    TRY(member_set(risk, "age_effect", line, error));
    form->knots = 2;
    for (size_t k = 0; k < form->knots; k++) {
        double years = (k ? LAST_AGE : FIRST_AGE) - MIDDLE_AGE;
        years = 1 + slope * years < 0 ? -1 / slope : years;
        form->knot_ages[k] = MIDDLE_AGE + years;
        form->knot_multipliers[k] = fmax(1 + slope * years, 0);
    }
    TRY(member_set_numbers(line, "ages", form->knot_ages, form->knots, error));
    return member_set_numbers(line, "multipliers", form->knot_multipliers, form->knots, error);
}

static int integrate(study *self, cairs_error *error)
{
    bool by_age = setting_flag(self->chosen, "effect-by-age");
    double *clinical = study_column(self);
    double *scratch = study_column(self);
    if (!clinical || !scratch)
        return FAIL_MEMORY(error);
    effect found[2];
    subset part = subset_of(self, INTEGRATION_STAGE, EVERY_GROUP);
    int status = estimate_beta(found, self, &part,
                               setting_flag(self->chosen, "clinical-offset") ? scratch : NULL,
                               by_age, error);
    subset_release(&part);
    TRY(status);
    combination form = {.beta = found[0].estimate};
    TRY(member_set(self->risk, "form", json_string("cairs"), error));
    TRY(member_set_number(self->risk, "beta", form.beta, error));
    if (by_age)
        TRY(set_age_effect(self->risk, &form, found[1].estimate / form.beta, error));
    for (size_t row = 0; row < self->count; row++) {
        bool is_used = self->stages[row] == INTEGRATION_STAGE && self->affected[row] == 0;
        clinical[row] = is_used ? self->clinical[row] : NAN;
        scratch[row] = is_used ? combination_effect(&form, self->age[row]) * self->term[row] : 0;
    }
    return risk_set_deciles(self->risk, self->summary, clinical, scratch, self->count, error);
}

static int fit_cairs(study *self, cairs_error *error)
{
    ensembles set = {self, (size_t)setting_number(self->chosen, "min-cases")};
    set.candidates = study_array(self, self->candidate_count, sizeof *set.candidates);
    set.mixing = study_array(self, self->candidate_count, ANCESTRY_GROUPS * sizeof *set.mixing);
    if (!set.candidates || !set.mixing)
        return FAIL_MEMORY(error);
    self->figures.form = FORM_CAPRS;
    TRY(check_groups(&set, error));
    TRY(centre_candidates(&set, error));
    TRY(fit_ensembles(&set, error));
    TRY(collapse(&set, error));
    TRY(fit_group_effects(&set, error));
    TRY(collapse(&set, error));
    study_apply_figures(self, set.values);
    return integrate(self, error);
}

const recipe CAIRS_RECIPE = {
    "cad",
    "the caIRS (Ratman 2025)",
    GROUP_PCS,
    .needs_treatment = true,
    .excludes = WHEN(WITH_HYPERCHOLESTEROLAEMIA),
    .stage_count = 4,
    .stages = {{"development 1", 2, WHEN(OUTSIDE_AGES) | WHEN(TREATED_CONTROL)},
               {"development 2", 1, WHEN(OUTSIDE_AGES) | WHEN(TREATED_CONTROL)},
               {"development 3", 1,
                WHEN(OUTSIDE_AGES) | WHEN(TREATED_CONTROL) | WHEN(WITHOUT_CLINICAL_RISK)},
               {"validation", 0,
                WHEN(WITH_EARLIER_DISEASE) | WHEN(TREATED) | WHEN(WITHOUT_TIME) |
                    WHEN(WITH_EARLY_EVENT) | WHEN(WITHOUT_CLINICAL_RISK)}},
    .fit = fit_cairs};
