/* cairs_fit: the steps that every recipe shares, from the options to the model and its validation.
 */
#include "base/calls.h"
#include "fit/study.h"
#include "genotype/reader.h"
#include "io/json_read.h"
#include "score/weights.h"

#include <math.h>
#include <stdlib.h>

static const recipe *const RECIPES[] = {&CAIRS_RECIPE, &GPSMULT_RECIPE, &COLORECTAL_RECIPE};

static const option FIT_OPTIONS[] = {
    {"recipe", OPTION_CHOICE, "cairs|gpsmult|crc",
     .help = "the method of Ratman 2025, Patel 2023 or Su 2023"},
    {"name", OPTION_TEXT, "NAME", "fitted", .help = "of the new model"},
    {"template", OPTION_TEXT, "MODEL",
     .help = "gives the clinical inputs, and the ancestry panel if there are no reference "
             "genotypes (default: cad, or crc for that recipe)"},
    {"study", OPTION_TEXT, "COLUMN",
     .help = "the cohort or study that each person came from, which gets unpenalised terms "
             "(default: the column study, if there is one)"},
    {"covariate", OPTION_TEXT, "COLUMN",
     .help = "a number to adjust odds ratios for, beside age and sex", .repeats = true},
    {"holdout", OPTION_NUMBER, "SHARE", "0.2",
     "of the people, kept out of every step and used to judge the model", .low = 0, .high = 0.9},
    {"stage-size", OPTION_NUMBER, "SIZE",
     .help =
         "the relative size of each stage in turn (default: 2, 1, 1 for cairs; 1, 1 for gpsmult)",
     .low = 0.001, .high = 1e9, .repeats = true},
    {"min-cases", OPTION_INTEGER, "N", "100",
     "with fewer in a stage, an ancestry group borrows (cairs) and a sex is refused (crc)",
     .low = 20, .high = 1e9},
    {"export-weights", OPTION_TEXT, "PREFIX",
     .help = "write the mixed score as the PGS Catalog file PREFIX.txt; for cairs, PREFIX_afr.txt "
             "and so on"},
    {"folds", OPTION_INTEGER, "N", "5", "cairs: of the elastic net's cross-validation", .low = 2,
     .high = MOST_PARTS},
    {"clinical-offset", OPTION_FLAG, NULL, "false",
     .help = "cairs: estimate the score's effect with the clinical risk as an offset"},
    {"effect-by-age", OPTION_FLAG, NULL, "false",
     .help = "cairs: let the score's effect change linearly with age"},
    {"candidates", OPTION_TABLE, "FILE",
     .help = "gpsmult: the columns score, gwas and trait, with a row for each candidate"},
    {"cox-scale", OPTION_CHOICE, SCALE_CHOICES, "cloglog",
     .help = "gpsmult: how the clinical risk enters the Cox model"},
    {"rates", OPTION_TABLE, "FILE",
     .help = "crc: incidence and mortality per person-year by sex, age and optionally race, in "
             "place of the template's"},
    {"template-prevalence", OPTION_FLAG, NULL, "false",
     .help = "crc: take the risk factors' prevalence from the template, not from the controls"},
    {0}};

const option *const FIT_CALL_OPTIONS[] = {
    FIT_OPTIONS,      OUTCOME_OPTIONS, WEIGHTS_OPTIONS, REFERENCE_OPTIONS, PATIENT_OPTIONS,
    GENETICS_OPTIONS, SUMS_OPTIONS,    READER_OPTIONS,  JOB_OPTIONS,       NULL};

/* An option that the recipe would ignore is refused. */
static int choose_recipe(study *self, cairs_error *error)
{
    enum { BY_CAIRS = 1, BY_GPSMULT = 2, BY_CRC = 4, ON_EQUATION = BY_CAIRS | BY_GPSMULT };
    static const struct {
        const char *name;
        unsigned recipes;
    } OWN[] = {{"folds", BY_CAIRS},
               {"clinical-offset", BY_CAIRS},
               {"effect-by-age", BY_CAIRS},
               {"candidates", BY_GPSMULT},
               {"cox-scale", BY_GPSMULT},
               {"rates", BY_CRC},
               {"template-prevalence", BY_CRC},
               {"min-cases", BY_CAIRS | BY_CRC},
               {"baseline", ON_EQUATION},
               {"baseline-name", ON_EQUATION},
               {"outcome", ON_EQUATION},
               {"prevent-variant", ON_EQUATION},
               {"time", ON_EQUATION},
               {"time-unit", ON_EQUATION},
               {"save-piece", 0}};
    const settings *chosen = self->chosen;
    int number = setting_choice(chosen, "recipe");
    if (number < 0)
        return FAIL(error, CAIRS_ERROR_ARGUMENT, "option recipe is needed: cairs, gpsmult or crc");
    for (size_t i = 0; i < COUNT_OF(OWN); i++)
        if (setting_count(chosen, OWN[i].name) && !(OWN[i].recipes >> number & 1))
            return FAIL(error, CAIRS_ERROR_ARGUMENT, "the recipe %s does not take the option %s",
                        setting_text(chosen, "recipe"), OWN[i].name);
    self->method = RECIPES[number];
    const char *name = setting_text(chosen, "template");
    TRY(cairs_model_open(&self->template, name ? name : self->method->template, NULL, error));
    if ((self->template->absolute != NULL) != (self->method == &COLORECTAL_RECIPE))
        return FAIL(error, CAIRS_ERROR_ARGUMENT,
                    "this recipe needs a template of the same form as %s", self->method->template);
    return CAIRS_OK;
}

/* ---- The model ---- */

static int begin_risk(study *self, cairs_error *error)
{
    const cairs_model *template = self->template;
    self->risk = template->absolute ? json_deep_copy(json_object_get(template->manifest, "risk"))
                                    : json_object();
    if (!self->risk)
        return FAIL_MEMORY(error);
    if (template->absolute)
        return setting_count(self->chosen, "years")
                   ? member_set_number(self->risk, "years", setting_number(self->chosen, "years"),
                                       error)
                   : CAIRS_OK;
    static const char *const OF_BASELINE[] = {"categories", "outcome_text"};
    for (size_t i = 0; self->plan.is_fitted && i < COUNT_OF(OF_BASELINE); i++) {
        json_t *kept = json_object_get(json_object_get(template->manifest, "risk"), OF_BASELINE[i]);
        if (kept)
            TRY(member_set(self->risk, OF_BASELINE[i], json_deep_copy(kept), error));
    }
    TRY(risk_set_baseline(self->risk, &self->plan.baseline, error));
    TRY(member_set(self->risk, "prior", json_string(template->prior), error));
    return member_set(self->risk, "score_outcomes", json_pack("[s]", plan_outcome(&self->plan)),
                      error);
}

/* The template's credits stay for the parts of it that the new model uses. */
static int add_sources(json_t *manifest, const study *self, cairs_error *error)
{
    const json_t *sources = json_object_get(self->template->manifest, "sources");
    json_t *kept = json_array();
    TRY(member_set(manifest, "sources", kept, error));
    for (size_t i = 0; i < json_array_size(sources); i++) {
        json_t *entry = json_array_get(sources, i);
        const char *figures = span_of(json_text(entry, "figures")).bytes;
        bool is_used =
            strstr(figures, "quations") || strstr(figures, "threshold") ||
            (strstr(figures, "incidence") && !setting_count(self->chosen, "rates")) ||
            (strstr(figures, "prevalence") && setting_flag(self->chosen, "template-prevalence")) ||
            (strstr(figures, "ancestry panel") && !self->fitted_panel);
        if (is_used && json_array_append_new(kept, json_deep_copy(entry)) != 0)
            return FAIL_MEMORY(error);
    }
    if (setting_count(self->chosen, "rates"))
        TRY(manifest_add_source(manifest, "incidence and competing mortality", "unverified",
                                "a table given to the fit", "the table's", error));
    if (self->fitted_panel)
        TRY(manifest_add_source(manifest, "ancestry panel", "derived",
                                "fitted by libcairs on the reference genotypes", "the reference's",
                                error));
    TRY(manifest_add_source(manifest, "score weights", "fitted",
                            "made from the candidates that \"development\" lists",
                            "the candidate scoring files'", error));
    return manifest_add_source(
        manifest, "effects, odds ratios and constants", "fitted",
        "on the cohort that \"development\" describes, in place of any above", "the cohort's",
        error);
}

/* Sizes and estimates, but not the small counts of those left out. */
static int add_development(json_t *manifest, const study *self, cairs_error *error)
{
    const cairs_table *summary = self->summary;
    json_t *record = json_pack("{s:s, s:I, s:[], s:[]}", "method", self->method->paper, "seed",
                               (json_int_t)self->known.seed, "candidates", "steps");
    TRY(member_set(manifest, "development", record, error));
    for (size_t c = 0; c < self->candidate_count; c++)
        if (json_array_append_new(json_object_get(record, "candidates"),
                                  json_string_nocheck(scoreset_score_name(self->candidates, c))) !=
            0)
            return FAIL_MEMORY(error);
    for (size_t row = 0; row < cairs_table_row_count(summary); row++) {
        const char *step = cairs_table_text(summary, row, "step");
        const char *statistic = cairs_table_text(summary, row, "statistic");
        if (strcmp(statistic, "left_out") == 0 || strcmp(step, "groups") == 0 ||
            strcmp(step, "candidates") == 0)
            continue;
        json_t *entry = json_pack("[s, o, o, s, f]", step,
                                  json_string_nocheck(cairs_table_text(summary, row, "group")),
                                  json_string_nocheck(cairs_table_text(summary, row, "item")),
                                  statistic, cairs_table_number(summary, row, "estimate"));
        if (json_array_append_new(json_object_get(record, "steps"), entry) != 0)
            return FAIL_MEMORY(error);
    }
    return CAIRS_OK;
}

static int write_manifest(json_t *manifest, const study *self, cairs_error *error)
{
    if (!manifest)
        return FAIL_MEMORY(error);
    TRY(member_set(manifest, "name", json_string_nocheck(setting_text(self->chosen, "name")),
                   error));
    TRY(member_set(manifest, "title",
                   json_sprintf("Fitted to a cohort by the method of %s", self->method->paper),
                   error));
    TRY(member_set(manifest, "risk", json_incref(self->risk), error));
    TRY(add_sources(manifest, self, error));
    return add_development(manifest, self, error);
}

static int make_model(cairs_model **out, const study *self, cairs_error *error)
{
    const job *work = &self->chosen->work;
    named_table rates = {json_text(self->risk, "rates")};
    cairs_table *owned = NULL;
    genetics *half = NULL;
    json_t *manifest =
        json_pack("{s:i, s:s, s:s, s:s}", "format", MODEL_FORMAT, "version", "1", "population",
                  "people like the cohort that it was fitted on", "validation", RESEARCH_USE);
    int status = write_manifest(manifest, self, error);
    if (status == CAIRS_OK)
        status = table_from_setting(&rates.table, &owned, self->chosen, "rates", 0, error);
    if (status == CAIRS_OK)
        status = genetics_new(&half, &self->figures, self->panel, self->mixed, work, error);
    if (status == CAIRS_OK)
        status = model_make(
            out, &(model_parts){manifest, half, &rates, rates.table != NULL, self->template}, work,
            error);
    genetics_free(half);
    cairs_table_free(owned);
    json_decref(manifest);
    return status;
}

/* ---- The people who were held out ---- */

/* Cases and controls have no absolute risk to judge, so that form gives log odds ratios. */
static void predict(double *clinical, double *integrated, const study *self,
                    const cairs_model *made, size_t row)
{
    const absolute_model *engine = made->absolute;
    *clinical = engine ? 0 : self->clinical[row];
    if (engine) {
        size_t sex = (size_t)self->male[row];
        for (size_t c = 0; c < engine->covariate_count; c++)
            *clinical += engine->covariates[c].log_ratios[sex] * self->factors[c][row];
        *integrated = *clinical + engine->betas[sex] * self->term[row];
    } else if (made->form == FORM_COX) {
        *integrated = cox_risk(&made->combined.cox, *clinical, self->z[row]);
    } else {
        *integrated = combination_risk(&made->combined, true, *clinical, self->age[row],
                                       self->term[row], self->term_sd[row]);
    }
}

static int attach_validation(const study *self, const char *const *headers,
                             const double *const *columns, size_t count, cairs_error *error)
{
    cairs_table *table;
    TRY(cairs_table_new(&table, 0, error));
    TRY(table_attach(self->summary, "validation", table, error));
    /* The header is there even if nobody is held out. */
    TRY(table_add_constant(table, "sample_id", "", error));
    TRY(table_add_constant(table, "ancestry", "", error));
    for (size_t i = 0; i < count; i++)
        if (columns[i] && !table_new_numbers(table, headers[i]))
            return FAIL_MEMORY(error);
    for (size_t row = 0, place = 0; row < self->count; row++) {
        if (self->stages[row] != validation_stage(self))
            continue;
        TRY(outcomes_copy_id(table, place, &self->known, row, error));
        TRY(cairs_table_set_text(table, place, "ancestry", group_name(self->groups[row]), error));
        for (size_t i = 0; i < count; i++)
            if (columns[i])
                TRY(cairs_table_set_number(table, place, headers[i], columns[i][row], error));
        place++;
    }
    return CAIRS_OK;
}

static int validate(study *self, const cairs_model *made, cairs_error *error)
{
    double *clinical = study_column(self);
    double *integrated = study_column(self);
    if (!clinical || !integrated)
        return FAIL_MEMORY(error);
    for (size_t row = 0; row < self->count; row++) {
        clinical[row] = integrated[row] = NAN;
        if (self->stages[row] == validation_stage(self))
            predict(&clinical[row], &integrated[row], self, made, row);
    }
    outcomes known = self->known;
    if (made->absolute)
        known.event = self->affected;
    const char *headers[] = {made->absolute ? "clinical_log_odds" : "clinical_risk",
                             made->absolute ? "integrated_log_odds" : "integrated_risk",
                             "prs_z",
                             "age",
                             "male",
                             "time",
                             "event"};
    const double *columns[] = {clinical,   integrated,  self->z,    self->age,
                               self->male, known.years, known.event};
    for (size_t i = 0; i < 2; i++)
        TRY(summary_judge(self->summary, (finding){"validation", NULL, headers[i]}, &known,
                          columns[i], known.years ? made->years : INFINITY, error));
    return attach_validation(self, headers, columns, COUNT_OF(columns), error);
}

/* ---- The whole ---- */

static int run_study(cairs_model **out, study *self, const cairs_table *cohort,
                     const cairs_genotypes *genotypes, const cairs_genotypes *reference,
                     cairs_error *error)
{
    TRY(choose_recipe(self, error));
    TRY(study_export(self, NULL, error));
    TRY(cairs_table_new(&self->summary, 0, error));
    TRY(study_read_cohort(self, cohort, error));
    TRY(study_read_genotypes(self, genotypes, reference, error));
    TRY(study_split(self, error));
    TRY(study_check_candidates(self, error));
    TRY(begin_risk(self, error));
    TRY(self->method->fit(self, error));
    TRY(make_model(out, self, error));
    TRY(validate(self, *out, error));
    TRY(notes_add(&self->notes, self->summary, error));
    TRY(table_note(self->summary, error, "Model %s, checksum %s: %s.", (*out)->name,
                   (*out)->checksum_text, (*out)->validation));
    return study_export(self, *out, error);
}

static void study_free(study *self)
{
    for (size_t i = 0; i < self->array_count; i++)
        free(self->arrays[i]);
    free((void *)self->arrays);
    free(self->source);
    json_decref(self->risk);
    scoreset_free(self->mixed);
    scoreset_free(self->candidates);
    panel_free(self->fitted_panel);
    reference_close(self->reference);
    outcomes_release(&self->known);
    inputs_release(self->inputs);
    plan_release(&self->plan);
    cairs_model_free(self->template);
    cairs_table_free(self->summary);
    buffer_release(&self->notes);
    free(self);
}

int cairs_fit(cairs_model **out, cairs_table **summary, const cairs_table *cohort,
              const cairs_genotypes *genotypes, const cairs_genotypes *reference,
              const cairs_options *options, cairs_error *error)
{
    if (out)
        *out = NULL;
    if (summary)
        *summary = NULL;
    if (!out || !summary || !cohort)
        return FAIL_NULL(error, "out, summary and cohort");
    if (!genotypes)
        return FAIL(error, CAIRS_ERROR_ARGUMENT, "a fit needs the cohort's genotypes");
    settings chosen;
    TRY(settings_check(&chosen, options, FIT_CALL_OPTIONS, error));
    study *self = array_new(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY(error);
    self->chosen = &chosen;
    cairs_model *made = NULL;
    int status = run_study(&made, self, cohort, genotypes, reference, error);
    if (status == CAIRS_OK) {
        *out = made;
        *summary = self->summary;
        self->summary = NULL;
    } else {
        cairs_model_free(made);
    }
    study_free(self);
    return status;
}
