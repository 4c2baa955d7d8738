/* The GPSMult of Patel 2023: the best candidate of each GWAS, mixed within and then across traits,
 * and a Cox model that joins the result to the clinical risk. */
#include "ancestry/sites.h"
#include "fit/study.h"
#include "stats/stepwise.h"
#include "stats/summary.h"
#include "stats/survival.h"

#include <math.h>
#include <stdlib.h>

enum { TRAINING_STAGE, COX_STAGE };

/* A smaller group's mean and SD come from the reference. */
enum { FEWEST_IN_GROUP = 500 };

typedef struct layers {
    study *whole;
    names studies, traits;
    size_t *gwas_of, *trait_of; /* each candidate's */
    size_t *best;               /* each GWAS's candidate */
    double *mixing;             /* each candidate's weight */
    subset training;
    size_t forced;
} layers;

/* ---- Which GWAS and trait each candidate is from ---- */

static int label_from_row(layers *mix, const cairs_table *table, const size_t columns[3],
                          size_t row, cairs_error *error)
{
    const study *self = mix->whole;
    char scratch[3][NUMBER_SIZE];
    span cells[3];
    for (size_t i = 0; i < 3; i++)
        cells[i] = span_trim(table_cell_text(table, columns[i], row, scratch[i]));
    size_t c = 0;
    while (c < self->candidate_count &&
           !span_is(cells[0], scoreset_score_name(self->candidates, c)))
        c++;
    if (c == self->candidate_count)
        return CAIRS_OK;
    if (!cells[1].size || !cells[2].size || mix->gwas_of[c] != NOT_FOUND)
        return FAIL_ROW(error, table, row, "each score needs one row, with its gwas and trait");
    /* One consortium's name may stand for its studies of several traits. */
    buffer key = {0};
    buffer_append(&key, cells[2].bytes, cells[2].size);
    buffer_append_text(&key, ", ");
    buffer_append(&key, cells[1].bytes, cells[1].size);
    mix->gwas_of[c] =
        key.failed ? NOT_FOUND : names_add(&mix->studies, (span){key.bytes, key.size});
    mix->trait_of[c] = names_add(&mix->traits, cells[2]);
    buffer_release(&key);
    return mix->gwas_of[c] == NOT_FOUND || mix->trait_of[c] == NOT_FOUND ? FAIL_MEMORY(error)
                                                                         : CAIRS_OK;
}

static int label_from_table(layers *mix, const cairs_table *table, cairs_error *error)
{
    static const char *const HEADERS[] = {"score", "gwas", "trait"};
    size_t columns[3];
    for (size_t i = 0; i < 3; i++)
        TRY(table_require(table, HEADERS[i], &columns[i], error));
    for (size_t c = 0; c < mix->whole->candidate_count; c++)
        mix->gwas_of[c] = NOT_FOUND;
    for (size_t row = 0; row < cairs_table_row_count(table); row++)
        TRY(label_from_row(mix, table, columns, row, error));
    for (size_t c = 0; c < mix->whole->candidate_count; c++)
        if (mix->gwas_of[c] == NOT_FOUND)
            return FAIL(error, CAIRS_ERROR_DATA,
                        "the table of candidates has no row for the score %s",
                        scoreset_score_name(mix->whole->candidates, c));
    TRY(refuse_twins(&mix->traits, "traits", error));
    return refuse_twins(&mix->studies, "GWAS", error);
}

static int label_candidates(layers *mix, cairs_error *error)
{
    study *self = mix->whole;
    const cairs_table *table;
    cairs_table *owned;
    TRY(table_from_setting(&table, &owned, self->chosen, "candidates", 0, error));
    if (table) {
        int status = label_from_table(mix, table, error);
        cairs_table_free(owned);
        return status;
    }
    buffer_append_text(&self->notes,
                       "With no table of candidates, each is its own GWAS of one trait.\n");
    for (size_t c = 0; c < self->candidate_count; c++) {
        mix->gwas_of[c] =
            names_add(&mix->studies, span_of(scoreset_score_name(self->candidates, c)));
        if (mix->gwas_of[c] == NOT_FOUND)
            return FAIL_MEMORY(error);
    }
    return names_add(&mix->traits, span_of("all")) == NOT_FOUND ? FAIL_MEMORY(error) : CAIRS_OK;
}

/* ---- Choosing and mixing ---- */

static void clear_scores(layers *mix)
{
    while (mix->training.columns > mix->forced)
        subset_drop_last(&mix->training);
}

static int pick_best(layers *mix, size_t gwas, cairs_error *error)
{
    study *self = mix->whole;
    double highest = -INFINITY;
    for (size_t c = 0; c < self->candidate_count; c++) {
        if (mix->gwas_of[c] != gwas)
            continue;
        effect found;
        const char *name = scoreset_score_name(self->candidates, c);
        subset_add(&mix->training, self->scores[c]);
        TRY(subset_effects(&found, 1, &mix->training, NULL, name, error));
        clear_scores(mix);
        TRY(summary_add(self->summary,
                        (finding){"candidates", names_at(&mix->studies, gwas).bytes, name,
                                  "log_likelihood", found.log_likelihood},
                        error));
        mix->best[gwas] = found.log_likelihood > highest ? c : mix->best[gwas];
        highest = fmax(highest, found.log_likelihood);
    }
    return CAIRS_OK;
}

/* Gives the weights of the columns after the forced ones, and clears those. */
static int select_weights(double *weights, layers *mix, const char *what, cairs_error *error)
{
    if (mix->training.failed)
        return FAIL_MEMORY(error);
    selection found;
    design x = subset_design(&mix->training);
    int status = stepwise_select(&found, &x, mix->forced, mix->training.response,
                                 &mix->whole->chosen->work, error);
    if (status == CAIRS_OK && found.problem)
        status = FAIL(error, CAIRS_ERROR_DATA, "mixing the scores of %s: %s", what, found.problem);
    if (status == CAIRS_OK)
        memcpy(weights, found.coefficients + 1 + mix->forced,
               (x.columns - mix->forced) * sizeof *weights);
    selection_release(&found);
    clear_scores(mix);
    return status;
}

static bool is_best_of(const layers *mix, size_t candidate, size_t trait)
{
    return mix->trait_of[candidate] == trait && mix->best[mix->gwas_of[candidate]] == candidate;
}

/* Leaves `*values` NULL if no score of the trait is kept. */
static int mix_trait(double **values, layers *mix, size_t trait, double *weights,
                     cairs_error *error)
{
    study *self = mix->whole;
    const char *name = names_at(&mix->traits, trait).bytes;
    for (size_t c = 0; c < self->candidate_count; c++)
        if (is_best_of(mix, c, trait))
            subset_add(&mix->training, self->scores[c]);
    TRY(select_weights(weights, mix, name, error));
    for (size_t c = 0; c < self->candidate_count; c++) {
        if (!is_best_of(mix, c, trait))
            continue;
        mix->mixing[c] = *weights++;
        TRY(summary_add(self->summary,
                        (finding){"layer 1", name, scoreset_score_name(self->candidates, c),
                                  "weight", mix->mixing[c]},
                        error));
        if (mix->mixing[c] == 0)
            continue;
        if (!*values && !(*values = study_column(self)))
            return FAIL_MEMORY(error);
        add_multiple(*values, mix->mixing[c], self->scores[c], self->count, self->chosen->work.cpu);
    }
    return CAIRS_OK;
}

static int mix_traits(layers *mix, cairs_error *error)
{
    study *self = mix->whole;
    double **values = study_array(self, mix->traits.count, sizeof *values);
    double *weights = study_array(self, self->candidate_count, sizeof *weights);
    if (!values || !weights)
        return FAIL_MEMORY(error);
    for (size_t trait = 0; trait < mix->traits.count; trait++)
        TRY(mix_trait(&values[trait], mix, trait, weights, error));
    for (size_t trait = 0; trait < mix->traits.count; trait++)
        if (values[trait])
            subset_add(&mix->training, values[trait]);
    TRY(select_weights(weights, mix, "the traits", error));
    size_t kept = 0;
    for (size_t trait = 0; trait < mix->traits.count; trait++) {
        double weight = values[trait] ? *weights++ : 0;
        TRY(summary_add(
            self->summary,
            (finding){"layer 2", NULL, names_at(&mix->traits, trait).bytes, "weight", weight},
            error));
        for (size_t c = 0; c < self->candidate_count; c++) {
            mix->mixing[c] *= mix->trait_of[c] == trait ? weight : 1;
            kept += mix->trait_of[c] == trait && mix->mixing[c] != 0;
        }
    }
    if (!kept)
        return FAIL(error, CAIRS_ERROR_DATA,
                    "no candidate lowers the AIC, so there is no score to mix");
    buffer_printf(&self->notes,
                  "Traits: %zu. GWAS: %zu. Best candidates that stepwise AIC keeps: %zu.\n",
                  mix->traits.count, mix->studies.count, kept);
    return CAIRS_OK;
}

static int choose_mixing(layers *mix, cairs_error *error)
{
    TRY(label_candidates(mix, error));
    subset_add_adjustments(&mix->training);
    subset_add_pcs(&mix->training, panel_pc_count(mix->whole->panel));
    mix->forced = mix->training.columns;
    for (size_t gwas = 0; gwas < mix->studies.count; gwas++)
        TRY(pick_best(mix, gwas, error));
    return mix_traits(mix, error);
}

/* ---- Residualising and scaling ---- */

static int scale_group(study *self, const double *values, size_t group, cairs_error *error)
{
    score_figures *figures = &self->figures.scores[0];
    subset part = subset_of(self, FITTING_STAGES, (int)group);
    double *residuals = subset_add(&part, values);
    for (size_t i = 0; residuals && i < part.rows; i++)
        residuals[i] -= score_centre(figures, self->places[part.people[i]].pcs);
    if (residuals && part.rows >= FEWEST_IN_GROUP) {
        figures->means[group] = mean_of(residuals, NULL, part.rows);
        figures->sds[group] = deviation_of(residuals, part.rows);
    } else {
        buffer_printf(&self->notes,
                      "%s has fewer than %d people, so the score's mean and SD there are the "
                      "reference's, and its effect is borrowed.\n",
                      GROUP_NAMES[group], FEWEST_IN_GROUP);
    }
    self->figures.effects[group] = 1;
    subset_release(&part);
    return residuals ? CAIRS_OK : FAIL_MEMORY(error);
}

static int scale_score(study *self, const double *mixing, cairs_error *error)
{
    double *values;
    self->figures.form = FORM_GPSMULT;
    TRY(study_mix(self, &values, mixing, (const char *[]){"gpsmult"}, 1, error));
    /* A slope on a PC that the cohort does not span would be noise, carried far to a missing group.
     */
    size_t sizes[ADMIXED + 1] = {0};
    for (size_t row = 0; row < self->count; row++)
        sizes[self->groups[row]] += is_developed_on(self, row);
    bool spans_groups = true;
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
        spans_groups &= sizes[group] >= FEWEST_IN_GROUP;
    if (spans_groups) {
        subset part = subset_of(self, FITTING_STAGES, EVERY_GROUP);
        subset_add_pcs(&part, panel_pc_count(self->panel));
        int status = subset_centre(&self->figures.scores[0], &part, values, error);
        subset_release(&part);
        TRY(status);
    } else {
        buffer_append_text(&self->notes, "The score's regression on the PCs is the reference's, "
                                         "since the cohort lacks a group.\n");
    }
    TRY(reference_figures(self->figures.scores, NULL, spans_groups, self->reference, self->panel,
                          self->mixed, error));
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
        TRY(scale_group(self, values, group, error));
    study_apply_figures(self, &values);
    return CAIRS_OK;
}

/* ---- The Cox model ---- */

enum { COX_TERMS = 3 };
static const char *const COX_NAMES[COX_TERMS] = {"clinical", "score", "interaction"};

static int record_cox(study *self, json_t *cox, const regression *fit, cairs_error *error)
{
    for (size_t j = 0; j < COX_TERMS; j++) {
        const char *fault = regression_fault(fit, j);
        if (fault)
            return FAIL(error, CAIRS_ERROR_DATA, "the Cox model's %s term: %s", COX_NAMES[j],
                        fault);
        TRY(member_set_number(cox, COX_NAMES[j], fit->coefficients[j], error));
        TRY(summary_add(self->summary,
                        (finding){"cox", NULL, COX_NAMES[j], "log_hazard_ratio",
                                  fit->coefficients[j], regression_error(fit, j)},
                        error));
    }
    return CAIRS_OK;
}

/* The model does not carry the PCs' effects, so the baseline is that of its own three terms: the
 * Breslow estimate, which `followed` gives in the order of time. */
static int set_survival(study *self, json_t *cox, const follow_up *followed,
                        const double *predictor, cairs_error *error)
{
    double horizon = self->plan.years;
    if (followed->time[followed->count - 1] < horizon)
        return FAIL(error, CAIRS_ERROR_DATA,
                    "nobody in the Cox stage is followed for the horizon of %s years",
                    NUMBER_TEXT(horizon, 4));
    double at_risk = 0;
    double hazard = 0;
    for (size_t end = followed->count; end > 0;) {
        double time = followed->time[end - 1];
        double events = 0;
        for (; end > 0 && followed->time[end - 1] == time; end--) {
            at_risk += exp(predictor[followed->row[end - 1]]);
            events += is_case(followed, end - 1, horizon);
        }
        hazard += events / at_risk;
    }
    TRY(summary_add(self->summary, (finding){"cox", NULL, "baseline", "survival", exp(-hazard)},
                    error));
    return member_set_number(cox, "survival", exp(-hazard), error);
}

static int run_cox(study *self, json_t *cox, const subset *part, const double *years,
                   const double *events, cairs_error *error)
{
    regression fit;
    follow_up followed = {0};
    cox_problem problem = {subset_design(part), years, events};
    double *predictor = study_column(self);
    if (!predictor)
        return FAIL_MEMORY(error);
    int status = cox_fit(&fit, &problem, &self->chosen->work, error);
    if (status == CAIRS_OK)
        status = record_cox(self, cox, &fit, error);
    if (status == CAIRS_OK) {
        problem.x.columns = COX_TERMS;
        linear_predictor(predictor, &problem.x, fit.coefficients, self->chosen->work.cpu);
        status = follow_up_sort(&followed, years, events, part->rows, error);
    }
    if (status == CAIRS_OK)
        status = set_survival(self, cox, &followed, predictor, error);
    follow_up_release(&followed);
    regression_release(&fit);
    return status;
}

static int fit_cox(study *self, subset *part, cairs_error *error)
{
    double *clinical = subset_add(part, self->clinical);
    subset_add(part, self->z);
    double *products = subset_add(part, self->z);
    subset_add_pcs(part, panel_pc_count(self->panel));
    double *years = study_column(self);
    double *events = study_column(self);
    if (part->failed || !years || !events)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < part->rows; i++)
        clinical[i] = risk_on_scale(setting_choice(self->chosen, "cox-scale"), clinical[i]);
    double centre = mean_of(clinical, NULL, part->rows);
    for (size_t i = 0; i < part->rows; i++) {
        clinical[i] -= centre;
        products[i] *= clinical[i];
        years[i] = self->known.years[part->people[i]];
        events[i] = self->known.event[part->people[i]];
    }
    json_t *cox = json_object();
    TRY(member_set(self->risk, "cox", cox, error));
    TRY(member_set(self->risk, "form", json_string("cox"), error));
    TRY(member_set(cox, "scale", json_string(setting_text(self->chosen, "cox-scale")), error));
    TRY(member_set_number(cox, "centre", centre, error));
    return run_cox(self, cox, part, years, events, error);
}

static int fit_gpsmult(study *self, cairs_error *error)
{
    size_t count = self->candidate_count;
    layers mix = {self, .gwas_of = study_array(self, count, 3 * sizeof(size_t)),
                  .mixing = study_array(self, count, sizeof(double))};
    if (!mix.gwas_of || !mix.mixing)
        return FAIL_MEMORY(error);
    mix.trait_of = mix.gwas_of + count;
    mix.best = mix.trait_of + count;
    mix.training = subset_of(self, TRAINING_STAGE, EVERY_GROUP);
    int status = choose_mixing(&mix, error);
    subset_release(&mix.training);
    names_release(&mix.studies);
    names_release(&mix.traits);
    TRY(status);
    TRY(scale_score(self, mix.mixing, error));
    subset part = subset_of(self, COX_STAGE, EVERY_GROUP);
    status = fit_cox(self, &part, error);
    subset_release(&part);
    return status;
}

#define NOT_FOLLOWED (WHEN(WITH_EARLIER_DISEASE) | WHEN(WITHOUT_TIME) | WHEN(WITHOUT_CLINICAL_RISK))

const recipe GPSMULT_RECIPE = {"cad",
                               "GPSMult (Patel 2023)",
                               MOST_PCS,
                               .needs_time = true,
                               .stage_count = 3,
                               .stages = {{"training", 1, WHEN(TREATED_CONTROL)},
                                          {"cox", 1, NOT_FOLLOWED},
                                          {"validation", 0, NOT_FOLLOWED}},
                               .fit = fit_gpsmult};
