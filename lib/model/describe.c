/* What a model says of itself, and the sites that it needs. */
#include "base/calls.h"
#include "base/number.h"
#include "io/table.h"
#include "model/manifest.h"

#include <math.h>

int model_tabulate(cairs_table **out, const cairs_model *model, model_tabulator fill,
                   cairs_error *error)
{
    if (out)
        *out = NULL;
    if (!out || !model)
        return FAIL_NULL(error, "out and the model");
    TRY(cairs_table_new(out, 0, error));
    int status = fill(*out, model, error);
    if (status != CAIRS_OK) {
        cairs_table_free(*out);
        *out = NULL;
    }
    return status;
}

/* Rows gather here as a field and a value, each with its NUL. A value runs up to the next field. */
PRINTF_LIKE(3) static void begin(buffer *rows, const char *field, const char *format, ...)
{
    buffer_append(rows, "", rows->size ? 1 : 0);
    buffer_append(rows, field, strlen(field) + 1);
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(rows, format, arguments);
    va_end(arguments);
}

static void describe_genetics(buffer *rows, const cairs_model *model)
{
    const genetics *half = model->genetics;
    if (!half) {
        begin(rows, "genetics", "none");
        return;
    }
    const genetic_figures *figures = genetics_figures(half);
    begin(rows, "genetics", "%s, with %zu score%s",
          figures->form == FORM_CAPRS ? "caprs" : "gpsmult", figures->score_count,
          figures->score_count == 1 ? "" : "s");
    if (genetics_scores(half)) {
        begin(rows, "sites", "%zu", scoreset_site_count(genetics_scores(half)));
        begin(rows, "principal_components", "%zu", panel_pc_count(genetics_panel(half)));
    }
    begin(rows, "ratio_per_sd", "%s", "");
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
        buffer_printf(rows, "%s%s %s", group ? ", " : "", GROUP_NAMES[group],
                      NUMBER_TEXT(exp(model_log_ratio(model, group)), 3));
}

static void describe_line(buffer *rows, const char *field, recalibration line)
{
    if (!recalibration_is_none(line))
        begin(rows, field, "intercept %s, slope %s", NUMBER_TEXT(line.intercept, 4),
              NUMBER_TEXT(line.slope, 4));
}

static void describe_combination(buffer *rows, const cairs_model *model)
{
    const combination *form = &model->combined;
    const cox_form *cox = &form->cox;
    begin(rows, "baseline", "%s", equation_key(model->baseline.equation));
    if (model->baseline.supplied_name)
        begin(rows, "baseline_name", "%s", model->baseline.supplied_name);
    if (model->form == FORM_COX)
        begin(rows, "cox", "clinical %s, score %s, interaction %s, survival %s",
              NUMBER_TEXT(cox->clinical, 4), NUMBER_TEXT(cox->score, 4),
              NUMBER_TEXT(cox->interaction, 4), NUMBER_TEXT(cox->survival, 4));
    else if (form->strata)
        begin(rows, "constants", "fitted in %zu strata of the clinical risk", form->strata);
    else
        begin(rows, "constants", "from the normal distribution at the person's own ancestry");
    for (size_t i = 0; i < form->knots; i++)
        begin(rows, "age_effect", "x %s at %s", NUMBER_TEXT(form->knot_multipliers[i], 4),
              NUMBER_TEXT(form->knot_ages[i], 6));
    describe_line(rows, "clinical_recalibration", form->clinical_line);
    describe_line(rows, "integrated_recalibration", form->integrated_line);
    categories bands = form->bands.count ? form->bands : clinical_categories(&model->baseline);
    begin(rows, "categories", "%s", bands.count ? bands.names[0] : "none");
    for (size_t i = 1; i < bands.count; i++)
        buffer_printf(rows, ", %s from %s%%", bands.names[i],
                      NUMBER_TEXT(100 * bands.cuts[i - 1], 6));
}

static void describe_absolute(buffer *rows, const absolute_model *engine)
{
    begin(rows, "ages", "%s to %s", NUMBER_TEXT(engine->youngest, 6),
          NUMBER_TEXT(engine->oldest, 6));
    for (size_t c = 0; c < engine->covariate_count; c++) {
        const covariate *factor = &engine->covariates[c];
        begin(rows, "covariate", "%s: ratio %s in women, %s in men", factor->name,
              NUMBER_TEXT(exp(factor->log_ratios[FEMALE]), 4),
              NUMBER_TEXT(exp(factor->log_ratios[MALE]), 4));
    }
    if (engine->hazard_multiplier != 1)
        begin(rows, "hazard_multiplier", "%s", NUMBER_TEXT(engine->hazard_multiplier, 4));
    if (!isnan(engine->threshold))
        begin(rows, "threshold", "above %s%% in %s years", NUMBER_TEXT(100 * engine->threshold, 6),
              NUMBER_TEXT(engine->threshold_years, 6));
}

static void describe_record(buffer *rows, const char *field, const json_t *record)
{
    if (!record)
        return;
    begin(rows, field, "%s", json_is_string(record) ? json_string_value(record) : "");
    if (!json_is_string(record))
        manifest_print_line(rows, record);
}

static void describe_origins(buffer *rows, const json_t *manifest)
{
    const json_t *sources = json_object_get(manifest, "sources");
    const json_t *calibrations = json_object_get(manifest, "calibrations");
    for (size_t i = 0; i < json_array_size(sources); i++) {
        const json_t *entry = json_array_get(sources, i);
        begin(rows, "source", "%s (%s): %s. Terms: %s", json_text(entry, "figures"),
              json_text(entry, "status"), json_text(entry, "source"), json_text(entry, "terms"));
    }
    for (size_t i = 0; i < json_array_size(calibrations); i++)
        describe_record(rows, "calibration", json_array_get(calibrations, i));
    describe_record(rows, "development", json_object_get(manifest, "development"));
    describe_record(rows, "notes", json_object_get(manifest, "notes"));
}

static int describe(cairs_table *table, const cairs_model *model, cairs_error *error)
{
    static const char *const FORMS[] = {"cairs", "cox", "absolute"};
    buffer rows = {0};
    begin(&rows, "name", "%s", model->name);
    begin(&rows, "version", "%s", model->version);
    begin(&rows, "title", "%s", model->title);
    begin(&rows, "checksum", "%s", model->checksum_text);
    begin(&rows, "validation", "%s", model->validation);
    begin(&rows, "outcome", "%s", model->outcome);
    begin(&rows, "outcome_text", "%s", model->outcome_text);
    begin(&rows, "years", "%s", NUMBER_TEXT(model->years, 12));
    begin(&rows, "population", "%s", model->population);
    begin(&rows, "form", "%s", FORMS[model->form]);
    if (model->absolute)
        describe_absolute(&rows, model->absolute);
    else
        describe_combination(&rows, model);
    describe_genetics(&rows, model);
    describe_origins(&rows, model->manifest);

    int status = rows.failed ? FAIL_MEMORY(error) : CAIRS_OK;
    span rest = {rows.bytes, rows.size};
    for (size_t cell = 0; status == CAIRS_OK && rest.size; cell++)
        status = cairs_table_set_text(table, cell / 2, cell % 2 ? "value" : "field",
                                      span_cut(&rest, '\0').bytes, error);
    buffer_release(&rows);
    return status;
}

int cairs_model_describe(cairs_table **out, const cairs_model *model, cairs_error *error)
{
    return model_tabulate(out, model, describe, error);
}

const option *const MODEL_SITES_CALL_OPTIONS[] = {NULL};

int cairs_model_sites(cairs_table **out, const cairs_model *model, const cairs_options *options,
                      cairs_error *error)
{
    if (out)
        *out = NULL;
    if (!out || !model)
        return FAIL_NULL(error, "out and the model");
    settings chosen;
    TRY(settings_check(&chosen, options, MODEL_SITES_CALL_OPTIONS, error));
    if (!model->genetics || !genetics_scores(model->genetics))
        return FAIL(error, CAIRS_ERROR_DATA, "the model %s has no weights, so it needs no sites",
                    model->name);
    return genetics_sites(out, model->genetics, error);
}
