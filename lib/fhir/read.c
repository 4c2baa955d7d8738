/* cairs_fhir_read: its options, and the findings as a patients table and an account of them. */
#include "base/calls.h"
#include "base/number.h"
#include "fhir/chart.h"

#include <math.h>
#include <stdlib.h>

#define LIST_CHOICES "conditions|medicines|procedures|family-history"

enum { TWO_YEARS = 731, FIVE_YEARS = 1827, LONGEST_SUBJECT = 200 };

static const option FHIR_OPTIONS[] = {
    {"as-of", OPTION_TEXT, "YYYY-MM-DD",
     .help = "the day of the assessment; later entries are ignored (default: the Bundle's "
             "timestamp, never the clock)"},
    {"complete", OPTION_CHOICE, LIST_CHOICES "|all",
     .help = "the Bundle holds the whole of this list, so what it lacks is a no", .repeats = true},
    {"max-age", OPTION_TEXT, "[NAME=]DAYS",
     .help = "the oldest result to use (default: 1827 for lipids and smoker, 731 for the others)",
     .repeats = true},
    {"patient-id", OPTION_TEXT, "ID", .help = "which Patient, where the Bundle holds several"},
    {"sample-identifier", OPTION_TEXT, "SYSTEM",
     .help = "take sample_id from the Patient's identifier of this system, not from its id"},
    {"value-sets", OPTION_TABLE, "FILE",
     .help = "rows of set, system and code that replace the built-in sets that they name",
     .repeats = true},
    {"extra-codes", OPTION_TABLE, "FILE", .help = "rows of set, system and code to add",
     .repeats = true},
    {0}};

const option *const FHIR_READ_CALL_OPTIONS[] = {FHIR_OPTIONS, NULL};

static const json_t *member_at(const json_t *object, span path)
{
    while (path.size && object) {
        char key[32] = {0};
        span step = span_cut(&path, '.');
        memcpy(key, step.bytes, step.size < sizeof key ? step.size : 0);
        object = json_object_get(object, key);
    }
    return json_is_null(object) ? NULL : object;
}

int date_in(moment *out, const resource *item, const json_t *object, const char *paths,
            cairs_error *error)
{
    *out = (moment){0};
    for (span rest = span_of(paths); rest.size && !out->text;) {
        span path = span_cut(&rest, '|');
        const json_t *member = member_at(object, path);
        if (member && !moment_parse(out, json_string_value(member)))
            return FAIL(error, CAIRS_ERROR_FORMAT,
                        "entry %zu: %s.%.*s is not a FHIR date, such as 2024-05-31 or "
                        "2024-05-31T09:30:00Z",
                        item->entry, item->type, SPAN_PRINT(path));
    }
    return CAIRS_OK;
}

/* ---- Options ---- */

static int read_as_of(chart *own, const settings *chosen, cairs_error *error)
{
    const char *given = setting_text(chosen, "as-of");
    bool is_day =
        moment_parse(&own->as_of, given ? given : json_text(own->read.root, "timestamp")) &&
        own->as_of.first_date == own->as_of.last_date;
    if (is_day)
        return CAIRS_OK;
    return FAIL(error, CAIRS_ERROR_ARGUMENT, "%s",
                given ? "option as-of takes a day, such as 2024-05-31, or a FHIR dateTime"
                      : "the Bundle has no valid timestamp, so the option as-of must give the day "
                        "of the assessment");
}

static void read_complete(chart *own, const settings *chosen)
{
    for (size_t i = 0; i < setting_count(chosen, "complete"); i++) {
        span given = span_trim(span_of(setting_text_at(chosen, "complete", i)));
        span rest = span_of(LIST_CHOICES);
        for (unsigned list = 1; rest.size; list <<= 1)
            if (span_equal_caseless(span_cut(&rest, '|'), given) || span_is_caseless(given, "all"))
                own->complete |= list;
    }
}

/* An age that names its input holds over one that does not, in whichever order they come. */
static int read_ages(chart *own, const settings *chosen, cairs_error *error)
{
    set_mask named = 0;
    for (set_id id = 0; id < MEASUREMENTS; id++)
        own->most_days[id] = id <= SET_LDL_CHOLESTEROL || id == SET_SMOKER ? FIVE_YEARS : TWO_YEARS;
    for (size_t i = 0; i < setting_count(chosen, "max-age"); i++) {
        const char *text = setting_text_at(chosen, "max-age", i);
        span value = span_of(text);
        span name = strchr(text, '=') ? span_trim(span_cut(&value, '=')) : (span){0};
        double days = NAN;
        bool is_known = !name.bytes;
        bool is_days = number_parse(span_trim(value), &days) && days >= 0;
        for (set_id id = 0; id < MEASUREMENTS; id++) {
            bool is_named = name.bytes && span_is_caseless(name, SET_NAMES[id]);
            if (is_named || (!name.bytes && !(named & SET_BIT(id))))
                own->most_days[id] = days;
            named |= is_named ? SET_BIT(id) : 0;
            is_known |= is_named;
        }
        if (!is_days || !is_known)
            return FAIL(error, CAIRS_ERROR_ARGUMENT,
                        "option max-age takes a number of days, alone or after a measurement's "
                        "name as in systolic_bp=365, not '%s'",
                        text);
    }
    return CAIRS_OK;
}

/* ---- The tables ---- */

static const char *const STANDINGS[] = {"missing", "recorded", "inferred", "absent",
                                        "too_old", "unusable", "uncertain"};

static const char *finding_name(size_t id)
{
    static const char *const NAMES[] = {"sample_id", "age", "sex", "race"};
    return id < CHART_INPUTS ? SET_NAMES[id] : NAMES[id - CHART_INPUTS];
}

static bool is_usable(const finding *found)
{
    return found->standing >= STANDING_RECORDED && found->standing <= STANDING_ABSENT;
}

typedef struct writing {
    const chart *own;
    cairs_table *patient, *inputs;
    buffer text;
} writing;

/* Sets a cell of the last row of `inputs` from `text`, which is then empty. */
static int flush(writing *out, const char *column, cairs_error *error)
{
    const char *text = out->text.size ? out->text.bytes : NULL;
    out->text.size = 0;
    if (out->text.failed)
        return FAIL_MEMORY(error);
    return cairs_table_set_text(out->inputs, cairs_table_row_count(out->inputs) - 1, column, text,
                                error);
}

/* Without a closing annotation, as in mg/dL{calc}, which in UCUM changes nothing. */
static void append_unit(buffer *text, const char *unit)
{
    size_t size = strcspn(unit, "{");
    bool is_annotated =
        size && unit[size - 1] != '/' && strchr(unit, '}') == unit + strlen(unit) - 1;
    buffer_append_text(text, " ");
    buffer_append(text, unit, is_annotated ? size : strlen(unit));
}

static void append_value(buffer *text, const finding *found)
{
    if (is_usable(found) && found->word) {
        buffer_append_text(text, found->word);
    } else if (is_usable(found)) {
        buffer_append_number(text, found->number);
        if (found->unit)
            append_unit(text, found->unit);
    }
}

/* Many entries may share one Medication, so its name is cut, between characters. */
static void append_subject(buffer *text, const char *subject)
{
    size_t size = subject ? strnlen(subject, LONGEST_SUBJECT) : 0;
    while (size && (subject[size] & 0xc0) == 0x80)
        size--;
    buffer_append(text, subject ? subject : "", size);
}

static int add_account(writing *out, const char *name, const char *status, const finding *found,
                       cairs_error *error)
{
    size_t row = cairs_table_row_count(out->inputs);
    double days = NAN;
    if (found->when.text)
        days = fmax(0, days_between(found->when.first_date, out->own->as_of.first_date));
    TRY(cairs_table_set_text(out->inputs, row, "input", name, error));
    append_value(&out->text, found);
    TRY(flush(out, "value", error));
    TRY(cairs_table_set_text(out->inputs, row, "status", status, error));
    TRY(cairs_table_set_text(out->inputs, row, "date", found->when.text, error));
    TRY(cairs_table_set_number(out->inputs, row, "age_days", days, error));
    if (found->source)
        append_reference(&out->text, found->source);
    TRY(flush(out, "source", error));
    append_subject(&out->text, found->subject);
    TRY(flush(out, "entry", error));
    return cairs_table_set_text(out->inputs, row, "note", found->note, error);
}

static int add_input(writing *out, size_t id, cairs_error *error)
{
    const finding *found = &out->own->findings[id];
    const char *name = finding_name(id);
    size_t row = cairs_table_row_count(out->inputs);
    TRY(add_account(out, name, STANDINGS[found->standing], found, error));
    if (id == FOUND_AGE)
        TRY(cairs_table_set_number(out->patient, 0, name, is_usable(found) ? found->number : NAN,
                                   error));
    else
        TRY(cairs_table_set_text(out->patient, 0, name, cairs_table_text(out->inputs, row, "value"),
                                 error));
    if (found->standing < STANDING_TOO_OLD)
        return CAIRS_OK;
    return table_note(out->patient, error, "%s is left unknown: %s (entry %zu).", name, found->note,
                      found->source->entry);
}

static int add_notes(writing *out, cairs_error *error)
{
    const chart *own = out->own;
    for (size_t id = MEASUREMENTS; id < CHART_INPUTS; id++)
        if (own->findings[id].standing == STANDING_MISSING)
            buffer_printf(&out->text, "%s%s", out->text.size ? ", " : "", finding_name(id));
    if (out->text.failed)
        return FAIL_MEMORY(error);
    if (out->text.size)
        TRY(table_note(out->patient, error,
                       "Not in the Bundle, and unknown unless the option complete says that it "
                       "holds the whole list: %s.",
                       out->text.bytes));
    if (own->unrecognised_count)
        TRY(table_note(out->patient, error,
                       "Active medicines in no value set: %zu. The attachment inputs names them.",
                       own->unrecognised_count));
    if (own->not_theirs)
        TRY(table_note(out->patient, error, "Resources that are not about this patient: %zu.",
                       own->not_theirs));
    return CAIRS_OK;
}

static int fill(writing *out, bool is_date_given, cairs_error *error)
{
    const chart *own = out->own;
    finding date = {STANDING_RECORDED, own->as_of.text,
                    .note = is_date_given ? "the option as-of" : "the Bundle's timestamp"};
    TRY(cairs_table_new(&out->patient, 1, error));
    TRY(cairs_table_new(&out->inputs, 0, error));
    TRY(table_note(out->patient, error, "The Bundle is read as of %s, by %s.", date.word,
                   date.note));
    TRY(add_account(out, "as_of", STANDINGS[date.standing], &date, error));
    for (size_t i = 0; i < FINDINGS; i++)
        TRY(add_input(out, (FOUND_SAMPLE_ID + i) % FINDINGS, error));
    for (size_t i = 0; i < own->unrecognised_count; i++)
        TRY(add_account(out, "medicine", "unrecognised", &own->unrecognised[i], error));
    TRY(add_notes(out, error));
    cairs_table *inputs = out->inputs;
    out->inputs = NULL;
    return table_attach(out->patient, "inputs", inputs, error);
}

/* ---- The call ---- */

static int read_chart(chart *own, span text, const settings *chosen, cairs_error *error)
{
    read_complete(own, chosen);
    TRY(read_ages(own, chosen, error));
    TRY(bundle_read(&own->read, text, setting_text(chosen, "patient-id"), error));
    TRY(read_as_of(own, chosen, error));
    TRY(value_sets_load(&own->sets, chosen, error));
    TRY(chart_read_person(own, setting_text(chosen, "sample-identifier"), error));
    TRY(chart_read_observations(own, error));
    TRY(chart_read_lists(own, error));
    return own->sets.key.failed ? FAIL_MEMORY(error) : CAIRS_OK;
}

int cairs_fhir_read(cairs_table **out, const char *bundle, size_t size,
                    const cairs_options *options, cairs_error *error)
{
    if (out)
        *out = NULL;
    if (!out || (!bundle && size))
        return FAIL_NULL(error, "out and the bundle");
    settings chosen;
    TRY(settings_check(&chosen, options, FHIR_READ_CALL_OPTIONS, error));
    chart own = {0};
    writing tables = {&own};
    int status = read_chart(&own, (span){bundle ? bundle : "", size}, &chosen, error);
    if (status == CAIRS_OK)
        status = fill(&tables, setting_count(&chosen, "as-of") > 0, error);
    if (status == CAIRS_OK)
        *out = tables.patient;
    else
        cairs_table_free(tables.patient);
    cairs_table_free(tables.inputs);
    buffer_release(&tables.text);
    bundle_release(&own.read);
    value_sets_release(&own.sets);
    free(own.unrecognised);
    return status;
}
