/* cairs_model_build: a model from published weights and effects, with no cohort. */
#include "ancestry/reference_layout.h"
#include "base/calls.h"
#include "base/number.h"
#include "model/manifest.h"
#include "score/weights.h"

#include <math.h>
#include <stdlib.h>

static const option BUILD_OPTIONS[] = {
    {"effect", OPTION_TEXT, "[GROUP=]RATIO",
     .help = "the hazard or odds ratio per SD in AFR, AMR, EAS, EUR or SAS; without a group, in "
             "all that are not named",
     .repeats = true},
    {"effect-source", OPTION_TEXT, "TEXT",
     .help = "where the effects were published; without it the model calls them unverified"},
    {"group-score", OPTION_TEXT, "[GROUP=]SCORE",
     .help = "the score that a group uses, when the weights hold several", .repeats = true},
    {"sd", OPTION_TEXT, "[GROUP=]SD",
     .help = "a published SD of the score, in place of the reference's", .repeats = true},
    {"form", OPTION_CHOICE, "caprs|gpsmult", "caprs",
     .help = "caprs weights each group's score by the person's ancestry fractions; gpsmult scales "
             "one score within the person's group"},
    {"pcs", OPTION_INTEGER, "N",
     .help = "principal components to centre the score on; 4, or 10 for gpsmult, if not given",
     .low = GROUP_PCS, .high = MOST_PCS},
    {"template", OPTION_TEXT, "MODEL", "cad",
     .help = "the model whose clinical half the new one takes: cad, crc, a file or a folder"},
    {"name", OPTION_TEXT, "NAME", .help = "of the new model; the score's if not given"},
    {0}};

const option *const MODEL_BUILD_CALL_OPTIONS[] = {
    BUILD_OPTIONS, WEIGHTS_OPTIONS, REFERENCE_OPTIONS, READER_OPTIONS, JOB_OPTIONS, NULL};

typedef struct model_builder {
    const settings *chosen;
    buffer notes;
    genetic_figures figures;
    double sds[ANCESTRY_GROUPS]; /* published, or NaN */
    cairs_model *template;
    reference_set *reference;
    scoreset *scores;
    panel *fitted; /* or NULL for the template's */
    genetics *half;
    json_t *manifest;
    cairs_model *made;
    cairs_table *summary;
} model_builder;

/* Reads an option's GROUP=VALUE and VALUE forms. A group that has none gets empty text. */
static int values_by_group(span values[ANCESTRY_GROUPS], const settings *chosen, const char *name,
                           cairs_error *error)
{
    span given[ANCESTRY_GROUPS + 1] = {0};
    for (size_t i = 0; i < setting_count(chosen, name); i++) {
        span value = span_of(setting_text_at(chosen, name, i));
        int group = ANCESTRY_GROUPS;
        if (memchr(value.bytes, '=', value.size))
            group = group_parse(span_cut(&value, '='));
        if (group < 0 || given[group].size || !span_trim(value).size)
            return FAIL(error, CAIRS_ERROR_ARGUMENT,
                        "%s takes at most one value each for AFR, AMR, EAS, EUR and SAS, as in "
                        "EUR=VALUE, and one with no group for the rest",
                        name);
        given[group] = span_trim(value);
    }
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
        values[group] = given[given[group].size ? group : ANCESTRY_GROUPS];
    return CAIRS_OK;
}

static int numbers_by_group(double numbers[ANCESTRY_GROUPS], const settings *chosen,
                            const char *name, cairs_error *error)
{
    span values[ANCESTRY_GROUPS];
    TRY(values_by_group(values, chosen, name, error));
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++) {
        numbers[group] = NAN;
        if (values[group].size &&
            !(number_parse(values[group], &numbers[group]) && numbers[group] > 0))
            return FAIL(error, CAIRS_ERROR_ARGUMENT, "%s must be a number above 0, not %.*s", name,
                        SPAN_PRINT(values[group]));
    }
    return CAIRS_OK;
}

static int read_effects(model_builder *self, cairs_error *error)
{
    double *effects = self->figures.effects;
    TRY(numbers_by_group(effects, self->chosen, "effect", error));
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++) {
        if (isnan(effects[group]))
            return FAIL(error, CAIRS_ERROR_ARGUMENT,
                        "there is no effect for %s; give the published ratio per SD, as in %s=1.5",
                        GROUP_NAMES[group], GROUP_NAMES[group]);
        /* A ratio below 1 is far more often a logarithm given by mistake. */
        if (effects[group] <= 1 || effects[group] > 10)
            return FAIL(error, CAIRS_ERROR_ARGUMENT,
                        "the effect for %s must be a ratio per SD, above 1 and at most 10, and not "
                        "its logarithm",
                        GROUP_NAMES[group]);
        effects[group] = log(effects[group]);
    }
    return numbers_by_group(self->sds, self->chosen, "sd", error);
}

/* Keeps the scores that some group uses. */
static int select_scores(scoreset **out, model_builder *self, const scoreset *read,
                         cairs_error *error)
{
    size_t count = scoreset_score_count(read);
    span wishes[ANCESTRY_GROUPS];
    size_t picks[ANCESTRY_GROUPS];
    size_t used = 0;
    TRY(values_by_group(wishes, self->chosen, "group-score", error));
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++) {
        size_t pick = 0;
        while (pick < count && (count > 1 || wishes[group].size) &&
               !span_is(wishes[group], scoreset_score_name(read, pick)))
            pick++;
        if (pick == count)
            return FAIL(error, CAIRS_ERROR_ARGUMENT,
                        "group-score must name one of the %zu scores for %s, as in %s=%s", count,
                        GROUP_NAMES[group], GROUP_NAMES[group], scoreset_score_name(read, 0));
        size_t score = 0;
        while (score < used && picks[score] != pick)
            score++;
        picks[score] = pick;
        used += score == used;
        self->figures.score_of[group] = score;
    }
    self->figures.score_count = used;
    if (used > 1 && (self->figures.form == FORM_GPSMULT || setting_count(self->chosen, "sd")))
        return FAIL(error, CAIRS_ERROR_ARGUMENT, "the gpsmult form and sd are for a single score");
    const char *score_names[ANCESTRY_GROUPS];
    double *mixing = array_new(used * count, sizeof *mixing);
    if (!mixing)
        return FAIL_MEMORY(error);
    for (size_t score = 0; score < used; score++) {
        score_names[score] = scoreset_score_name(read, picks[score]);
        mixing[score * count + picks[score]] = 1;
    }
    int status = scores_mix(out, read, used, score_names, mixing, &self->chosen->work, error);
    free(mixing);
    return status;
}

static int read_scores(model_builder *self, cairs_error *error)
{
    scoreset *read = NULL;
    scoreset *completed = NULL;
    TRY(weights_read(&read, self->chosen, &self->notes, error));
    int status = reference_frequencies(&completed, self->reference, read, error);
    scoreset_free(read);
    if (status == CAIRS_OK)
        status = select_scores(&self->scores, self, completed, error);
    scoreset_free(completed);
    return status;
}

static int choose_panel(const panel **out, model_builder *self, cairs_error *error)
{
    double pcs = setting_number(self->chosen, "pcs");
    size_t usual = self->figures.form == FORM_GPSMULT ? MOST_PCS : GROUP_PCS;
    TRY(reference_choose_panel(out, &self->fitted, self->reference, self->template->genetics,
                               isnan(pcs) ? usual : (size_t)pcs, error));
    if (!isnan(pcs) && (size_t)pcs != panel_pc_count(*out))
        return FAIL(error, CAIRS_ERROR_ARGUMENT, "the template's panel has %zu PCs",
                    panel_pc_count(*out));
    return CAIRS_OK;
}

static int make_half(model_builder *self, cairs_error *error)
{
    genetic_figures *figures = &self->figures;
    const panel *loaded = NULL;
    TRY(read_scores(self, error));
    TRY(choose_panel(&loaded, self, error));
    self->reference->sds_published = true;
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
        self->reference->sds_published &= !isnan(self->sds[group]);
    TRY(reference_figures(figures->scores, figures->correlations, false, self->reference, loaded,
                          self->scores, error));
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
        if (!isnan(self->sds[group]))
            figures->scores[0].sds[group] = self->sds[group];
    return genetics_new(&self->half, figures, loaded, self->scores, &self->chosen->work, error);
}

/* ---- The manifest ---- */

/* Whatever was fitted or written for the template's own score does not hold for another. */
static void forget_old_score(json_t *manifest, bool keeps_panel)
{
    static const char *const FITTED[] = {"beta",          "age_effect",   "strata",
                                         "recalibration", "reference_sd", "reference"};
    static const char *const RECORDS[] = {"notes", "development", "calibrations"};
    json_t *sources = json_object_get(manifest, "sources");
    for (size_t i = 0; i < COUNT_OF(FITTED); i++)
        json_object_del(json_object_get(manifest, "risk"), FITTED[i]);
    for (size_t i = 0; i < COUNT_OF(RECORDS); i++)
        json_object_del(manifest, RECORDS[i]);
    for (size_t i = json_array_size(sources); i-- > 0;) {
        span figures = span_of(json_text(json_array_get(sources, i), "figures"));
        if (span_starts_with(figures, "score ") || span_starts_with(figures, "effect per SD") ||
            (span_starts_with(figures, "ancestry panel") && !keeps_panel))
            json_array_remove(sources, i);
    }
}

static int add_sources(model_builder *self, cairs_error *error)
{
    const char *effect_source = setting_text(self->chosen, "effect-source");
    for (size_t score = 0; score < self->figures.score_count; score++)
        TRY(manifest_add_source(self->manifest, "score weights", "published",
                                scoreset_score_name(self->scores, score), "the scoring file's",
                                error));
    TRY(manifest_add_source(
        self->manifest, "effect per SD", effect_source ? "published" : "unverified",
        effect_source ? effect_source : "given when the model was built", NULL, error));
    const char *spread = self->reference->holds_scores
                             ? "measured on labelled reference genotypes"
                             : "from group frequencies, as if the sites were independent";
    TRY(manifest_add_source(self->manifest, "score centres and SDs", "derived", spread, NULL,
                            error));
    buffer_printf(&self->notes, "Score centres and SDs: %s.\n", spread);
    if (setting_count(self->chosen, "sd"))
        TRY(manifest_add_source(self->manifest, "score SDs that replace those", "unverified",
                                "given when the model was built", NULL, error));
    if (!self->fitted)
        return CAIRS_OK;
    return manifest_add_source(self->manifest, "ancestry panel", "fitted",
                               "principal components of labelled reference genotypes", NULL, error);
}

static int make_model(model_builder *self, cairs_error *error)
{
    const char *name = setting_text(self->chosen, "name");
    json_t *named = json_string_nocheck(name ? name : scoreset_score_name(self->scores, 0));
    self->manifest = model_copy_manifest(self->template);
    if (json_object_set_new(self->manifest, "name", named) != 0 ||
        json_object_set_new(self->manifest, "validation", json_string(RESEARCH_USE)) != 0)
        return FAIL_MEMORY(error);
    if (self->template->genetics)
        forget_old_score(self->manifest, !self->fitted);
    TRY(add_sources(self, error));
    return model_make(&self->made,
                      &(model_parts){self->manifest, self->half, .base = self->template},
                      &self->chosen->work, error);
}

static int summarise(model_builder *self, cairs_error *error)
{
    cairs_table *pcs = NULL;
    buffer_printf(&self->notes, "Model %s, checksum %s: %s.\n", self->made->name,
                  self->made->checksum_text, self->made->validation);
    TRY(cairs_table_new(&self->summary, 0, error));
    TRY(genetics_groups_to_table(self->summary, self->half, error));
    TRY(notes_add(&self->notes, self->summary, error));
    if (!self->fitted)
        return CAIRS_OK;
    TRY(reference_fitted_pcs(&pcs, self->reference, error));
    return table_attach(self->summary, "reference_pcs", pcs, error);
}

static int build_model(model_builder *self, const cairs_genotypes *reference, cairs_error *error)
{
    self->figures.form = (genetics_form)setting_choice(self->chosen, "form");
    TRY(read_effects(self, error));
    TRY(cairs_model_open(&self->template, setting_text(self->chosen, "template"), NULL, error));
    if (self->template->form == FORM_COX)
        return FAIL(error, CAIRS_ERROR_DATA,
                    "the template's Cox coefficients belong to its own score; build on another, "
                    "then unpack the model and write the new score's into its manifest");
    TRY(reference_open(&self->reference, reference, self->chosen, &self->notes, error));
    TRY(make_half(self, error));
    TRY(make_model(self, error));
    return summarise(self, error);
}

int cairs_model_build(cairs_model **out, cairs_table **summary, const cairs_genotypes *reference,
                      const cairs_options *options, cairs_error *error)
{
    if (out)
        *out = NULL;
    if (summary)
        *summary = NULL;
    if (!out || !summary)
        return FAIL_NULL(error, "out and summary");
    settings chosen;
    TRY(settings_check(&chosen, options, MODEL_BUILD_CALL_OPTIONS, error));
    model_builder self = {&chosen};
    int status = build_model(&self, reference, error);
    if (status == CAIRS_OK) {
        *out = self.made;
        *summary = self.summary;
    } else {
        cairs_model_free(self.made);
        cairs_table_free(self.summary);
    }
    json_decref(self.manifest);
    genetics_free(self.half);
    panel_free(self.fitted);
    scoreset_free(self.scores);
    reference_close(self.reference);
    cairs_model_free(self.template);
    buffer_release(&self.notes);
    return status;
}
