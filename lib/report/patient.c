/* cairs_report: gathers one row of a result with the inputs that it was made from. */
#include "report/patient.h"

#include "base/calls.h"
#include "base/number.h"
#include "fhir/moment.h"
#include "io/unicode.h"

#include <stdio.h>

static const option REPORT_OPTIONS[] = {
    {"format", OPTION_CHOICE, "html|fhir|json", "html",
     .help = "a page for the clinician, a FHIR R4 RiskAssessment, or plain JSON"},
    {"report-date", OPTION_TEXT, "YYYY-MM-DD",
     .help = "the date on a report (default: the day as of which a Bundle was read, or none)"},
    {"subject", OPTION_TEXT, "REFERENCE",
     .help = "a RiskAssessment's subject, as in Patient/7 (default: the Bundle's Patient, or "
             "sample_id as an identifier)"},
    {"fhir-inputs", OPTION_TABLE, "FILE",
     .help = "for a report, the attachment inputs of a patient who was read from FHIR earlier"},
    {0}};

const option *const REPORT_CALL_OPTIONS[] = {REPORT_OPTIONS, PATIENT_OPTIONS, NULL};

const char *report_baseline_title(const patient_report *report)
{
    static const char *const TITLES[][2] = {
        {"pce", "Pooled Cohort Equations"},
        {"pce-rounded", "Pooled Cohort Equations, with the guideline's rounding"},
        {"pce-revised", "Revised Pooled Cohort Equations"},
        {"prevent", "PREVENT"},
        {"prevent-base", "PREVENT"},
        {"prevent-uacr", "PREVENT with UACR"},
        {"prevent-hba1c", "PREVENT with HbA1c"},
        {"prevent-sdi", "PREVENT with social deprivation"},
        {"prevent-full", "PREVENT, full model"},
        {"supplied", "Risk supplied by the caller"},
        {"model-1", "Population rates with a reduced set of risk factors"},
        {"model-2", "Population rates with risk factors"}};
    for (size_t i = 0; i < COUNT_OF(TITLES); i++)
        if (strcmp(report->baseline, TITLES[i][0]) == 0)
            return TITLES[i][1];
    return report->baseline;
}

/* ---- Cells ---- */

/* NULL for a cell that is empty, as for one that is missing. */
static const char *text_at(const cairs_table *table, size_t row, const char *name)
{
    const char *text = table ? cairs_table_text(table, row, name) : NULL;
    return text && text[0] ? text : NULL;
}

/* A table that was saved and read again holds its numbers as text. */
static double number_at(const cairs_table *table, size_t row, const char *name)
{
    const char *text = text_at(table, row, name);
    double value = cairs_table_number(table, row, name);
    if (text && table_scan_number(table, span_of(text), &value) != strlen(text))
        return NAN;
    return isfinite(value) ? value : NAN;
}

static size_t account_find(const cairs_table *account, const char *name, size_t row)
{
    for (; account && row < cairs_table_row_count(account); row++)
        if (span_is(span_of(text_at(account, row, "input")), name))
            return row;
    return NOT_FOUND;
}

size_t report_next_medicine(const patient_report *report, size_t row)
{
    return account_find(report->account, "medicine", row);
}

/* ---- Inputs ---- */

static const char *word_for(input_kind kind, double value)
{
    static const char *const RACE_NAMES[RACES] = {"white", "black", "hispanic", "asian", "other"};
    if (isnan(value) || kind == KIND_NUMBER)
        return NULL;
    if (kind == KIND_SEX)
        return value == MALE ? "male" : "female";
    return kind == KIND_RACE ? RACE_NAMES[(int)value] : value == 1 ? "yes" : "no";
}

/* The number as it was given, where that is not the one that was used. */
static void find_given(reported_input *out, const input *field, const cairs_table *patients,
                       span text)
{
    double number;
    size_t used = field->constant.bytes || field->numbers
                      ? number_scan(text, '.', &number)
                      : table_scan_number(patients, text, &number);
    if (field->kind != KIND_NUMBER || !used || number == out->number)
        return;
    span key = spelling_key((char[KEY_SIZE]){0}, span_skip(text, used));
    const unit *own = key.size ? unit_find(field, key) : field->stated;
    out->given_number = number;
    out->given_unit = own ? own->name : NULL;
}

static reported_input gather_input(const input *field, const cairs_table *patients, size_t row,
                                   const cairs_table *account)
{
    char scratch[NUMBER_SIZE];
    double value;
    span text = input_text(field, patients, row, scratch);
    cause why = input_read(field, patients, row, &value);
    reported_input out = {field->name,
                          word_for(field->kind, value),
                          field->kind == KIND_NUMBER ? value : NAN,
                          field->units ? field->units->name : NULL,
                          .given_number = NAN,
                          .status = why == CAUSE_MISSING ? "missing" : "given",
                          .age_days = NAN};
    find_given(&out, field, patients, text);

    /* A value that the caller has changed is no longer the Bundle's. */
    size_t place = account_find(account, field->name, 0);
    if (place != NOT_FOUND &&
        span_equal_caseless(text, span_trim(span_of(text_at(account, place, "value"))))) {
        const char *status = text_at(account, place, "status");
        out.status = status ? status : out.status;
        out.date = text_at(account, place, "date");
        out.source = text_at(account, place, "source");
        out.entry = text_at(account, place, "entry");
        out.note = text_at(account, place, "note");
        out.age_days = number_at(account, place, "age_days");
    }
    if (why != CAUSE_NONE && why != CAUSE_MISSING) {
        out.status = "unusable";
        out.note = why == CAUSE_OUT_OF_RANGE ? "outside the accepted range"
                                             : "the value or its unit cannot be read";
    }
    return out;
}

/* ---- The result ---- */

static bool same_risk(double left, double right)
{
    return isnan(left) ? isnan(right) : fabs(left - right) <= 1e-9 * left;
}

/* A report of one person's risk beside another's inputs would look sound, so the clinical risk is
 * worked out again. */
static int check_origin(const patient_report *report, const risk_plan *plan, size_t row,
                        cairs_error *error)
{
    char scratch[NUMBER_SIZE];
    span id = input_text(&plan->inputs[IN_SAMPLE_ID], plan->patients, row, scratch);
    span reported = span_trim(span_of(report->sample_id));
    if (id.size && (id.size != reported.size || memcmp(id.bytes, reported.bytes, id.size) != 0))
        return FAIL(error, CAIRS_ERROR_DATA,
                    "the patients and the risks have different sample_ids in that row");
    person_risk again;
    person_assess(&again, plan, row, false);
    if (!same_risk(again.clinical_risk, report->clinical_risk) || plan->years != report->years ||
        strcmp(plan_outcome(plan), report->outcome) != 0 ||
        !span_starts_with(span_of(report->baseline), plan_baseline_name(plan)))
        return FAIL(error, CAIRS_ERROR_DATA,
                    "the risks were not made from these patients with these options; give the "
                    "report the same column, set, unit, years, baseline, baseline-name, outcome "
                    "and prevent-variant as the risk");
    return CAIRS_OK;
}

static int gather_result(patient_report *report, const cairs_table *risks, size_t row,
                         cairs_error *error)
{
    report->sample_id = text_at(risks, row, "sample_id");
    report->status = text_at(risks, row, "status");
    report->reason = text_at(risks, row, "reason");
    report->flags = text_at(risks, row, "flags");
    report->outcome = text_at(risks, row, "outcome");
    report->baseline = text_at(risks, row, "baseline");
    report->years = number_at(risks, row, "horizon_years");
    report->clinical_risk = number_at(risks, row, "clinical_risk");
    report->integrated_risk = number_at(risks, row, "integrated_risk");
    report->clinical_category = text_at(risks, row, "clinical_category");
    report->category = text_at(risks, row, "category");
    report->z = number_at(risks, row, "prs_z");
    report->percentile = number_at(risks, row, "prs_percentile");
    report->coverage = number_at(risks, row, "coverage");
    report->threshold_age = number_at(risks, row, "threshold_age");
    if (!report->status || !report->outcome || !report->baseline || report->integrated_risk < 0 ||
        report->integrated_risk > 1 ||
        (isnan(report->clinical_risk) && !isnan(report->integrated_risk)))
        return FAIL(error, CAIRS_ERROR_DATA, "the risks are not a table that cairs_risk made");
    if (!span_is(span_of(text_at(risks, row, "model_checksum")), report->model->checksum_text))
        return FAIL(error, CAIRS_ERROR_DATA, "the risks were made with another model than %s (%s)",
                    report->model->name, report->model->checksum_text);
    return CAIRS_OK;
}

static bool bands_gave(const categories *bands, double risk, const char *category)
{
    return isnan(risk) ||
           (bands->count && span_is(span_of(category), bands->names[category_of(bands, risk)]));
}

static void gather_plan(patient_report *report, const risk_plan *plan, size_t row)
{
    const cairs_model *model = report->model;
    bool is_own_outcome = model->absolute || plan->baseline.outcome == model->baseline.outcome;
    report->outcome_text =
        is_own_outcome ? model->outcome_text : outcome_in_words(plan->baseline.outcome);
    if ((!model->absolute || model->absolute->threshold_years == plan->years) &&
        bands_gave(&plan->bands, report->clinical_risk, report->clinical_category) &&
        bands_gave(&plan->bands, report->integrated_risk, report->category))
        report->bands = plan->bands;
    input_read(&plan->inputs[IN_AGE], plan->patients, row, &report->age);
    double egfr;
    input_read(&plan->inputs[IN_EGFR], plan->patients, row, &egfr);
    for (size_t i = 0; i < plan->clinical_count; i++)
        if (plan->clinical_ids[i] != IN_CREATININE || isnan(egfr))
            report->inputs[report->input_count++] = gather_input(
                &plan->inputs[plan->clinical_ids[i]], plan->patients, row, report->account);
}

static int gather_occasion(patient_report *report, const cairs_table *patients,
                           const settings *chosen, cairs_error *error)
{
    size_t dated = account_find(report->account, "as_of", 0);
    size_t named = account_find(report->account, "sample_id", 0);
    if (report->account &&
        (named == NOT_FOUND || !span_is(span_of(text_at(report->account, named, "value")),
                                        span_of(text_at(patients, 0, "sample_id")).bytes)))
        return FAIL(error, CAIRS_ERROR_DATA,
                    "the inputs that were read from FHIR are not of this sample_id; to give a "
                    "patient another, use the option sample-identifier or set");
    report->date = setting_text(chosen, "report-date");
    if (!report->date && dated != NOT_FOUND)
        report->date = text_at(report->account, dated, "value");
    moment when = {0};
    if (report->date && !moment_parse(&when, report->date))
        return FAIL(error, CAIRS_ERROR_ARGUMENT,
                    "a report's date is a day, such as 2024-05-31, or a FHIR dateTime");
    snprintf(report->day, sizeof report->day, "%.*s", DAY_SIZE - 1, span_of(report->date).bytes);
    report->date = when.is_loose ? report->day : report->date;
    report->subject = setting_text(chosen, "subject");
    if (report->subject && !report->subject[0])
        return FAIL(error, CAIRS_ERROR_ARGUMENT, "option subject is empty");
    if (!report->subject && named != NOT_FOUND)
        report->subject = text_at(report->account, named, "source");
    return CAIRS_OK;
}

static int render(buffer *text, patient_report *report, risk_plan *plan,
                  const cairs_table *patients, const cairs_table *risks, size_t row,
                  const settings *chosen, cairs_error *error)
{
    static void (*const WRITERS[])(buffer *, const patient_report *) = {
        report_page, report_risk_assessment, report_json};
    size_t rows = cairs_table_row_count(risks);
    if (rows != cairs_table_row_count(patients) || row >= rows)
        return FAIL(error, CAIRS_ERROR_ARGUMENT,
                    "the row must be one of the %zu risks, which must be as many as the patients",
                    rows);
    if (report->account && rows != 1)
        return FAIL(error, CAIRS_ERROR_ARGUMENT,
                    "a Bundle's inputs are one patient's, but there are %zu patients", rows);
    TRY(gather_result(report, risks, row, error));
    TRY(gather_occasion(report, patients, chosen, error));
    TRY(plan_make(plan, report->model, patients, NULL, NULL, chosen, NULL, error));
    TRY(check_origin(report, plan, row, error));
    gather_plan(report, plan, row);
    WRITERS[setting_choice(chosen, "format")](text, report);
    size_t valid;
    if (text->failed || !utf8_measure((span){text->bytes, text->size}, &valid))
        return FAIL_MEMORY(error);
    return valid == text->size ? CAIRS_OK
                               : FAIL(error, CAIRS_ERROR_DATA, "the patient's text is not UTF-8");
}

int cairs_report(char **out, const cairs_model *model, const cairs_table *patients,
                 const cairs_table *risks, size_t row, const cairs_options *options,
                 cairs_error *error)
{
    if (out)
        *out = NULL;
    if (!out || !model || !patients || !risks)
        return FAIL_NULL(error, "out, the model, the patients and the risks");
    settings chosen;
    patient_report report = {model};
    cairs_table *owned = NULL;
    TRY(settings_check(&chosen, options, REPORT_CALL_OPTIONS, error));
    TRY(table_from_setting(&report.account, &owned, &chosen, "fhir-inputs", 0, error));
    if (!report.account && cairs_table_row_count(patients) == 1)
        report.account = cairs_table_attachment(patients, "inputs");
    buffer text = {0};
    risk_plan plan = {0};
    int status = render(&text, &report, &plan, patients, risks, row, &chosen, error);
    plan_release(&plan);
    cairs_table_free(owned);
    if (status == CAIRS_OK)
        *out = text.bytes;
    else
        buffer_release(&text);
    return status;
}
