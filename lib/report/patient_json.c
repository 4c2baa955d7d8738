/* One patient's report for programs: a FHIR R4 RiskAssessment, or plain JSON. */
#include "base/number.h"
#include "io/unicode.h"
#include "report/patient.h"

typedef struct writer {
    buffer *text;
    int depth;
    bool follows;  /* a value at this depth */
    buffer phrase; /* a string that is being put together */
} writer;

/* `key` is NULL in an array. */
static void begin_value(writer *json, const char *key)
{
    if (json->depth)
        buffer_printf(json->text, "%s\n%*s", json->follows ? "," : "", 2 * json->depth, "");
    if (key)
        buffer_printf(json->text, "\"%s\": ", key);
    json->follows = true;
}

static void open_with(writer *json, const char *key, const char *bracket)
{
    begin_value(json, key);
    buffer_append_text(json->text, bracket);
    json->depth++;
    json->follows = false;
}

static void close_with(writer *json, const char *bracket)
{
    json->depth--;
    if (json->follows)
        buffer_printf(json->text, "\n%*s", 2 * json->depth, "");
    buffer_printf(json->text, "%s%s", bracket, json->depth ? "" : "\n");
    json->follows = true;
}

static void put_text(writer *json, const char *key, const char *text)
{
    begin_value(json, key);
    /* Text that is not UTF-8 is kept, for the check of the whole report to find. */
    if (!text || !append_json_string(json->text, span_of(text)))
        buffer_append_text(json->text, text ? text : "null");
}

static void put_number(writer *json, const char *key, double value)
{
    begin_value(json, key);
    if (isfinite(value))
        buffer_append_number(json->text, value);
    else
        buffer_append_text(json->text, "null");
}

/* ---- Plain JSON ---- */

static void put_input(writer *json, const reported_input *each)
{
    open_with(json, NULL, "{");
    put_text(json, "input", each->name);
    if (each->word)
        put_text(json, "value", each->word);
    else
        put_number(json, "value", each->number);
    put_text(json, "unit", each->unit);
    put_text(json, "status", each->status);
    put_text(json, "date", each->date);
    put_number(json, "age_days", each->age_days);
    put_text(json, "source", each->source);
    put_text(json, "entry", each->entry);
    put_text(json, "note", each->note);
    close_with(json, "}");
}

static void put_model(writer *json, const cairs_model *model)
{
    open_with(json, "model", "{");
    put_text(json, "name", model->name);
    put_text(json, "version", model->version);
    put_text(json, "checksum", model->checksum_text);
    put_text(json, "population", model->population);
    put_text(json, "validation", model->validation);
    close_with(json, "}");
}

void report_json(buffer *text, const patient_report *report)
{
    writer *json = &(writer){text};
    open_with(json, NULL, "{");
    put_text(json, "sample_id", report->sample_id);
    put_text(json, "date", report->date);
    put_text(json, "status", report->status);
    put_text(json, "reason", report->reason);
    put_text(json, "flags", report->flags);
    put_text(json, "outcome", report->outcome);
    put_text(json, "outcome_text", report->outcome_text);
    put_number(json, "horizon_years", report->years);
    put_text(json, "baseline", report->baseline);
    put_number(json, "clinical_risk", report->clinical_risk);
    put_number(json, "integrated_risk", report->integrated_risk);
    put_text(json, "clinical_category", report->clinical_category);
    put_text(json, "category", report->category);
    begin_value(json, "category_changed");
    buffer_append_text(text, !report_compares(report)                                   ? "null"
                             : strcmp(report->category, report->clinical_category) != 0 ? "true"
                                                                                        : "false");
    put_number(json, "threshold_age", report->threshold_age);
    put_number(json, "prs_z", report->z);
    put_number(json, "prs_percentile", report->percentile);
    put_number(json, "coverage", report->coverage);
    open_with(json, "inputs", "[");
    for (size_t i = 0; i < report->input_count; i++)
        put_input(json, &report->inputs[i]);
    close_with(json, "]");
    open_with(json, "unrecognised_medicines", "[");
    for (size_t row = 0; (row = report_next_medicine(report, row)) != NOT_FOUND; row++) {
        open_with(json, NULL, "{");
        put_text(json, "entry", cairs_table_text(report->account, row, "entry"));
        put_text(json, "source", cairs_table_text(report->account, row, "source"));
        close_with(json, "}");
    }
    close_with(json, "]");
    put_model(json, report->model);
    put_text(json, "library_version", CAIRS_VERSION);
    close_with(json, "}");
}

/* ---- FHIR, in which nothing is null or empty ---- */

/* An object of one string, such as a CodeableConcept with only its text. */
static void put_wrapped(writer *json, const char *key, const char *inner, const char *text)
{
    open_with(json, key, "{");
    put_text(json, inner, text);
    close_with(json, "}");
}

PRINTF_LIKE(2) static const char *phrase(writer *json, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json->phrase.size = 0;
    buffer_vprintf(&json->phrase, format, arguments);
    va_end(arguments);
    return json->phrase.failed ? "" : json->phrase.bytes;
}

/* An Annotation is Markdown, in which a medicine's name must not become a link. */
static void put_note(writer *json, const char *text)
{
    buffer plain = {0};
    for (const char *at = text; *at; at++) {
        bool is_in_word = *at == '_' && at > text && at[-1] >= 'a' && at[1] >= 'a';
        if (strchr("\\`*_[]<>&~|", *at) && !is_in_word)
            buffer_append_text(&plain, "\\");
        buffer_append(&plain, is_blank(*at) ? " " : at, 1);
    }
    json->text->failed |= plain.failed;
    put_wrapped(json, NULL, "text", plain.failed ? "" : plain.bytes);
    buffer_release(&plain);
}

/* An entry with neither an id nor a fullUrl is known only by its place, which is no reference. */
static bool is_reference(const char *text)
{
    return text && text[0] && !span_starts_with(span_of(text), "entry ");
}

static void put_subject(writer *json, const patient_report *report)
{
    open_with(json, "subject", "{");
    if (is_reference(report->subject))
        put_text(json, "reference", report->subject);
    else if (report->sample_id)
        put_wrapped(json, "identifier", "value", report->sample_id);
    else
        put_text(json, "display", "a patient who is not identified");
    close_with(json, "}");
}

static bool is_basis(const reported_input *each)
{
    return is_reference(each->source) && (each->word || !isnan(each->number));
}

static void put_basis(writer *json, const patient_report *report)
{
    size_t count = 0;
    for (const reported_input *each = report->inputs; each < report->inputs + report->input_count;
         each++) {
        bool is_new = is_basis(each);
        for (const reported_input *earlier = report->inputs; is_new && earlier < each; earlier++)
            is_new = !is_basis(earlier) || strcmp(earlier->source, each->source) != 0;
        if (is_new && !count++)
            open_with(json, "basis", "[");
        if (is_new)
            put_wrapped(json, NULL, "reference", each->source);
    }
    if (count)
        close_with(json, "]");
}

static void put_age(writer *json, const char *key, double age)
{
    open_with(json, key, "{");
    put_number(json, "value", age);
    put_text(json, "unit", "years");
    put_text(json, "system", "http://unitsofmeasure.org");
    put_text(json, "code", "a");
    close_with(json, "}");
}

static void put_prediction(writer *json, const patient_report *report, bool has_score)
{
    const char *category = has_score ? report->category : report->clinical_category;
    open_with(json, NULL, "{");
    put_text(json, "id", has_score ? "integrated" : "clinical");
    put_wrapped(
        json, "outcome", "text",
        phrase(json, "%s within %s years", report->outcome_text, NUMBER_TEXT(report->years, 6)));
    /* FHIR's probability is a percentage. */
    put_number(json, "probabilityDecimal",
               100 * (has_score ? report->integrated_risk : report->clinical_risk));
    if (category)
        put_wrapped(json, "qualitativeRisk", "text", category);
    if (!isnan(report->age)) {
        open_with(json, "whenRange", "{");
        put_age(json, "low", report->age);
        put_age(json, "high", report->age + report->years);
        close_with(json, "}");
    }
    put_text(json, "rationale",
             phrase(json, "%s, %s the polygenic score", report_baseline_title(report),
                    has_score ? "combined with" : "without"));
    close_with(json, "}");
}

static void put_notes(writer *json, const patient_report *report)
{
    open_with(json, "note", "[");
    put_note(json, phrase(json, "Status of the model: %s.", report->model->validation));
    if (report->reason)
        put_note(json, phrase(json, "%s: %s.", report_reason_title(report), report->reason));
    if (report->flags)
        put_note(json, phrase(json, "Flags: %s.", report->flags));
    if (!isnan(report->z))
        put_note(json, phrase(json, "Polygenic score: %s SD, percentile %s.",
                              NUMBER_TEXT(report->z, 3), NUMBER_TEXT(report->percentile, 4)));
    if (!isnan(report->coverage))
        put_note(json, phrase(json, "Coverage: %s%% of the score's variance.",
                              NUMBER_TEXT(100 * report->coverage, 4)));
    if (!isnan(report->threshold_age))
        put_note(json, phrase(json, "The risk reaches the model's threshold at age %s.",
                              NUMBER_TEXT(report->threshold_age, 3)));
    for (const reported_input *each = report->inputs; each < report->inputs + report->input_count;
         each++)
        if (!each->word && isnan(each->number) && each->note)
            put_note(json, phrase(json, "%s is unknown: %s.", each->name, each->note));
    for (size_t row = 0; (row = report_next_medicine(report, row)) != NOT_FOUND; row++) {
        const char *name = cairs_table_text(report->account, row, "entry");
        put_note(json,
                 phrase(json, "Active medicine in no value set: %s.", name ? name : "unnamed"));
    }
    put_note(json, phrase(json, "Intended for: %s.", report->model->population));
    close_with(json, "]");
}

void report_risk_assessment(buffer *text, const patient_report *report)
{
    const cairs_model *model = report->model;
    writer *json = &(writer){text};
    bool has_risk = !isnan(report->clinical_risk);
    open_with(json, NULL, "{");
    put_text(json, "resourceType", "RiskAssessment");
    put_text(json, "status", has_risk ? "final" : "cancelled");
    put_wrapped(json, "method", "text",
                phrase(json, "libcairs %s, model %s version %s (%s): %s", CAIRS_VERSION,
                       model->name, model->version, model->checksum_text, model->validation));
    put_wrapped(
        json, "code", "text",
        phrase(json, "%s-year risk of %s", NUMBER_TEXT(report->years, 6), report->outcome_text));
    put_subject(json, report);
    if (report->date)
        put_text(json, "occurrenceDateTime", report->date);
    put_basis(json, report);
    if (has_risk) {
        open_with(json, "prediction", "[");
        if (!isnan(report->integrated_risk))
            put_prediction(json, report, true);
        put_prediction(json, report, false);
        close_with(json, "]");
    }
    put_notes(json, report);
    close_with(json, "}");
    text->failed |= json->phrase.failed;
    buffer_release(&json->phrase);
}
