/* cairs_risk: an assessment as a table that names what made it. */
#include "base/calls.h"
#include "base/number.h"
#include "genotype/reader.h"
#include "predict/reasons.h"

#include <stdio.h>

static const option RISK_OPTIONS[] = {
    {"store-genetics", OPTION_FLAG,
     .help = "add the column genetics, a value to keep and give later in place of the genotypes"},
    {"category-cut", OPTION_NUMBER, "RISK",
     .help = "a boundary between categories, in place of the baseline's own", .low = 0, .high = 1,
     .repeats = true},
    {0}};

const option *const RISK_CALL_OPTIONS[] = {
    PATIENT_OPTIONS, RISK_OPTIONS, GENETICS_OPTIONS, SUMS_OPTIONS, READER_OPTIONS,
    JOB_OPTIONS,     NULL};

typedef char category_name[2 * NUMBER_SIZE + 16];

static int read_cuts(risk_plan *plan, category_name *labels, const settings *chosen,
                     cairs_error *error)
{
    size_t count = setting_count(chosen, "category-cut");
    if (!count)
        return CAIRS_OK;
    if (plan->model->absolute)
        return FAIL(error, CAIRS_ERROR_ARGUMENT,
                    "option category-cut is for clinical equations; this model's threshold is in "
                    "its manifest");
    if (count >= MOST_CATEGORIES)
        return FAIL(error, CAIRS_ERROR_LIMIT, "option category-cut takes at most %d values",
                    MOST_CATEGORIES - 1);
    plan->bands = (categories){count + 1};
    double *cuts = plan->bands.cuts;
    for (size_t i = 0; i < count; i++) {
        cuts[i] = setting_number_at(chosen, "category-cut", i);
        if (i && cuts[i] <= cuts[i - 1])
            return FAIL(error, CAIRS_ERROR_ARGUMENT, "option category-cut takes rising values");
    }
    for (size_t i = 0; i <= count; i++) {
        snprintf(labels[i], sizeof labels[i], "%s%% to %s%%",
                 NUMBER_TEXT(i ? 100 * cuts[i - 1] : 0, 10),
                 NUMBER_TEXT(i < count ? 100 * cuts[i] : 100, 10));
        plan->bands.names[i] = labels[i];
    }
    return CAIRS_OK;
}

/* ---- Columns ---- */

/* Row i holds words[indexes[i]], and is missing where that is NULL or past the last. */
static int add_words(cairs_table *result, const char *name, const uint8_t *indexes,
                     const char *const *words, size_t count, cairs_error *error)
{
    int32_t code_of[FLAG_COMBINATIONS];
    names levels = {0};
    bool failed = false;
    for (size_t i = 0; i < count; i++) {
        size_t level = words[i] ? names_add(&levels, span_of(words[i])) : NOT_FOUND;
        failed |= words[i] && level == NOT_FOUND;
        code_of[i] = level == NOT_FOUND ? -1 : (int32_t)level;
    }
    int32_t *codes = failed ? NULL : table_new_codes(result, name, &levels);
    names_release(&levels);
    if (!codes)
        return FAIL_MEMORY(error);
    size_t rows = cairs_table_row_count(result);
    for (size_t row = 0; row < rows; row++)
        codes[row] = indexes[row] < count ? code_of[indexes[row]] : -1;
    return CAIRS_OK;
}

static int add_sample_ids(cairs_table *result, const risk_plan *plan, cairs_error *error)
{
    const input *ids = &plan->inputs[IN_SAMPLE_ID];
    if (ids->present && !ids->numbers && !ids->constant.bytes)
        return table_copy_column(result, "sample_id", plan->patients, ids->column, error);
    if (!table_new_codes(result, "sample_id", NULL))
        return FAIL_MEMORY(error);
    if (!ids->present && plan->cohort)
        return cairs_table_set_text(result, 0, "sample_id",
                                    names_at(&plan->cohort->pass->people, 0).bytes, error);
    if (!ids->present && cairs_table_row_count(result) > 1)
        return table_note(result, error,
                          "There is no column sample_id; the rows keep their order.");
    for (size_t row = 0; row < cairs_table_row_count(result); row++) {
        char scratch[NUMBER_SIZE];
        span id = input_text(ids, plan->patients, row, scratch);
        TRY(cairs_table_set_text(result, row, "sample_id", id.size ? id.bytes : NULL, error));
    }
    return CAIRS_OK;
}

static int add_flags(cairs_table *result, const assessment *found, cairs_error *error)
{
    bool occurs[FLAG_COMBINATIONS] = {0};
    for (size_t row = 0; row < found->count; row++)
        occurs[found->flags[row]] = true;
    size_t starts[FLAG_COMBINATIONS] = {0};
    buffer text = {0};
    for (unsigned flags = 1; flags < FLAG_COMBINATIONS; flags++) {
        starts[flags] = text.size;
        if (occurs[flags]) {
            append_flags(&text, flags);
            buffer_append(&text, "", 1);
        }
    }
    const char *words[FLAG_COMBINATIONS] = {0};
    for (unsigned flags = 1; flags < FLAG_COMBINATIONS && !text.failed; flags++)
        words[flags] = occurs[flags] ? text.bytes + starts[flags] : NULL;
    int status = text.failed
                     ? FAIL_MEMORY(error)
                     : add_words(result, "flags", found->flags, words, FLAG_COMBINATIONS, error);
    buffer_release(&text);
    return status;
}

static int add_verdicts(cairs_table *result, const assessment *found, cairs_error *error)
{
    static const char *const STATUSES[] = {"ok", "clinical_only", "withheld"};
    const categories *bands = &found->bands;
    TRY(add_words(result, "category", found->category, bands->names, bands->count, error));
    TRY(add_words(result, "clinical_category", found->clinical_category, bands->names, bands->count,
                  error));
    TRY(add_words(result, "status", found->status, STATUSES, COUNT_OF(STATUSES), error));
    int32_t *reasons = table_new_codes(result, "reason", &found->reasons);
    if (!reasons)
        return FAIL_MEMORY(error);
    memcpy(reasons, found->reason, found->count * sizeof *reasons);
    return add_flags(result, found, error);
}

static int add_provenance(cairs_table *result, const risk_plan *plan, const assessment *found,
                          cairs_error *error)
{
    static const char *const VARIANTS[] = {"prevent-base", "prevent-uacr", "prevent-hba1c",
                                           "prevent-sdi",  "prevent-full", "prevent"};
    const cairs_model *model = plan->model;
    TRY(table_add_constant(result, "outcome", found->outcome, error));
    double *years = table_new_numbers(result, "horizon_years");
    if (!years)
        return FAIL_MEMORY(error);
    for (size_t row = 0; row < found->count; row++)
        years[row] = found->years;
    TRY(plan->baseline.equation == EQUATION_PREVENT
            ? add_words(result, "baseline", found->variant, VARIANTS, COUNT_OF(VARIANTS), error)
            : table_add_constant(result, "baseline", plan_baseline_name(plan), error));
    TRY(table_add_constant(result, "model", model->name, error));
    TRY(table_add_constant(result, "model_checksum", model->checksum_text, error));
    TRY(table_add_constant(result, "library_version", CAIRS_VERSION, error));
    return table_add_constant(result, "validation", model->validation, error);
}

/* What only genotypes give, now or by way of a stored value. */
static int add_score_details(cairs_table *result, const risk_plan *plan, cairs_error *error)
{
    double *errors = table_new_numbers(result, "prs_z_error");
    double *raw_scores = table_new_numbers(result, "prs_raw");
    double *qualities = table_new_numbers(result, "imputation_quality");
    if (!errors || !raw_scores || !qualities)
        return FAIL_MEMORY(error);
    for (size_t row = 0; row < cairs_table_row_count(result); row++) {
        genetic_result own;
        if (!person_genetics(&own, plan, row, &(problems){0}, NULL))
            continue;
        qualities[row] = own.quality;
        if (genetic_is_usable(own.status)) {
            errors[row] = own.z_error;
            raw_scores[row] = own.raw_score;
        }
    }
    return CAIRS_OK;
}

static int add_stored_values(cairs_table *result, const risk_plan *plan, cairs_error *error)
{
    if (!table_new_codes(result, "genetics", NULL))
        return FAIL_MEMORY(error);
    /* A value that was stored before passes through whole, even if this run withholds it. */
    risk_plan lenient = *plan;
    lenient.least_coverage = 0;
    for (size_t row = 0; row < cairs_table_row_count(result); row++) {
        genetic_result own;
        char text[GENETIC_VALUE_SIZE];
        if (!person_genetics(&own, &lenient, row, &(problems){0}, NULL))
            continue;
        genetic_value_encode(text, &own, genetics_identity(plan->model->genetics));
        TRY(cairs_table_set_text(result, row, "genetics", text, error));
    }
    return CAIRS_OK;
}

/* The workers write straight into the result's columns. */
static int add_risks(cairs_table *result, const risk_plan *plan, const job *work,
                     cairs_error *error)
{
    bool has_threshold = model_has_threshold(plan->model);
    assessment found = {cairs_table_row_count(result)};
    found.clinical_risk = table_new_numbers(result, "clinical_risk");
    found.z = table_new_numbers(result, "prs_z");
    double *percentiles = table_new_numbers(result, "prs_percentile");
    found.integrated_risk = table_new_numbers(result, "integrated_risk");
    found.threshold_age = has_threshold ? table_new_numbers(result, "threshold_age") : NULL;
    found.coverage = table_new_numbers(result, "coverage");
    if (!found.clinical_risk || !found.z || !percentiles || !found.integrated_risk ||
        !found.coverage || (has_threshold && !found.threshold_age))
        return FAIL_MEMORY(error);
    int status = plan_assess(plan, &found, percentiles, work, result, error);
    if (status == CAIRS_OK && (plan->cohort || plan->inputs[IN_GENETICS].present))
        status = add_score_details(result, plan, error);
    if (status == CAIRS_OK)
        status = add_verdicts(result, &found, error);
    if (status == CAIRS_OK)
        status = add_provenance(result, plan, &found, error);
    assessment_release(&found);
    return status;
}

static int fill(cairs_table *result, risk_plan *plan, const settings *chosen, cairs_error *error)
{
    const cairs_model *model = plan->model;
    category_name labels[MOST_CATEGORIES];
    TRY(table_note(result, error, "Model %s (%s), libcairs %s: %s.", model->name,
                   model->checksum_text, CAIRS_VERSION, model->validation));
    if (plan_saved_piece(plan))
        return CAIRS_OK;
    bool is_own_outcome = model->absolute || plan->baseline.outcome == model->baseline.outcome;
    TRY(table_note(result, error, "Outcome: %s within %s years. Clinical risk: %s.",
                   is_own_outcome ? model->outcome_text : outcome_in_words(plan->baseline.outcome),
                   NUMBER_TEXT(plan->years, 6), plan_baseline_name(plan)));
    TRY(read_cuts(plan, labels, chosen, error));
    TRY(add_sample_ids(result, plan, error));
    TRY(add_risks(result, plan, &chosen->work, error));
    return setting_flag(chosen, "store-genetics") ? add_stored_values(result, plan, error)
                                                  : CAIRS_OK;
}

int cairs_risk(cairs_table **out, const cairs_model *model, const cairs_table *patients,
               const cairs_genotypes *genotypes, const cairs_options *options, cairs_error *error)
{
    if (out)
        *out = NULL;
    if (!out || !model)
        return FAIL_NULL(error, "out and the model");
    settings chosen;
    TRY(settings_check(&chosen, options, RISK_CALL_OPTIONS, error));
    cairs_table *result = NULL;
    bool has_rows = patients && !setting_count(&chosen, "save-piece");
    TRY(cairs_table_new(&result, has_rows ? cairs_table_row_count(patients) : 0, error));
    risk_plan plan;
    int status = plan_make(&plan, model, patients, genotypes, NULL, &chosen, result, error);
    if (status == CAIRS_OK)
        status = fill(result, &plan, &chosen, error);
    plan_release(&plan);
    if (status != CAIRS_OK) {
        cairs_table_free(result);
        return status;
    }
    *out = result;
    return CAIRS_OK;
}
