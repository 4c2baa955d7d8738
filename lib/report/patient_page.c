/* One patient's report for the clinician: one page that loads nothing and runs nothing. */
#include "base/number.h"
#include "io/embed.h"
#include "io/json_read.h"
#include "report/markup.h"
#include "report/patient.h"

#include <stdio.h>

EMBED_FILE(patient_style, "report/patient.css");

/* Long lists and names are cut, so that the report stays on its page. */
enum { MOST_MEDICINES = 8, LONGEST_NAME = 60 };

/* Each %s in `pattern` takes a string, which stays text. */
static void fill_in(buffer *page, const char *pattern, const char *const *texts)
{
    for (const char *mark; (mark = strstr(pattern, "%s")); pattern = mark + 2) {
        buffer_append(page, pattern, (size_t)(mark - pattern));
        markup_text(page, *texts++);
    }
    buffer_append_text(page, pattern);
}
#define FILL_IN(page, pattern, ...) fill_in(page, pattern, (const char *const[]){__VA_ARGS__})

static void append_name(buffer *page, const char *name)
{
    char start[LONGEST_NAME + 1] = {0};
    size_t size = strnlen(name, LONGEST_NAME);
    while (size && (name[size] & 0xc0) == 0x80)
        size--;
    memcpy(start, name, size);
    FILL_IN(page, "%s%s", start, name[size] ? "…" : "");
}

/* "below_threshold" as "Below threshold". */
static void append_key(buffer *page, const char *key, bool is_capital)
{
    for (const char *at = key; *at; at++) {
        char letter[2] = {*at};
        if (*at == '_')
            letter[0] = ' ';
        else if (is_capital && at == key)
            letter[0] = to_upper(*at);
        markup_text(page, letter);
    }
}

/* ---- Risks ---- */

/* With as many digits as keep it on its side of each boundary: 7.46% is not shown as 7.5%. */
static void append_risk(buffer *page, const categories *bands, double risk)
{
    int digits = !bands->count || risk >= 0.1 ? 3 : 2;
    for (size_t i = 0; i + 1 < bands->count; i++)
        while (digits < 8 && strcmp(NUMBER_TEXT(100 * risk, digits),
                                    NUMBER_TEXT(100 * bands->cuts[i], digits)) == 0)
            digits++;
    const char *shown = NUMBER_TEXT(100 * risk, digits);
    FILL_IN(page, "%s%s%", shown, strpbrk(shown, ".e") ? "" : ".0");
}

static void append_card(buffer *page, const patient_report *report, bool has_score)
{
    double risk = has_score ? report->integrated_risk : report->clinical_risk;
    const char *category = has_score ? report->category : report->clinical_category;
    bool is_main = !isnan(risk) && (has_score || isnan(report->integrated_risk));
    FILL_IN(page, "<div class=\"%s\">%s", is_main ? "main" : "other",
            has_score ? "With the polygenic score" : "Clinical risk, without the score");
    if (isnan(risk)) {
        buffer_append_text(page, "<b class=\"none\">Not given</b></div>\n");
        return;
    }
    buffer_append_text(page, "<b>");
    append_risk(page, &report->bands, risk);
    buffer_append_text(page, "</b>");
    append_key(page, category ? category : "", true);
    buffer_append_text(page, "</div>\n");
}

enum { SCALE_LEFT = 10, SCALE_WIDTH = 740 };

/* Each category has an equal width, so that a narrow one can be read. */
static int scale_place(const categories *bands, double risk, double highest)
{
    size_t band = category_of(bands, risk);
    double low = band ? bands->cuts[band - 1] : 0;
    double high = band + 1 < bands->count ? bands->cuts[band] : highest;
    double within = high > low ? (risk - low) / (high - low) : 0.5;
    return SCALE_LEFT + (int)lround(SCALE_WIDTH * ((double)band + within) / (double)bands->count);
}

static int label_place(int place)
{
    return place < 55 ? 55 : place > SCALE_WIDTH - 35 ? SCALE_WIDTH - 35 : place;
}

static void append_scale(buffer *page, const patient_report *report)
{
    const categories *bands = &report->bands;
    if (bands->count < 2 || isnan(report->clinical_risk))
        return;
    int count = (int)bands->count;
    bool has_score = !isnan(report->integrated_risk);
    double highest = fmax(2 * bands->cuts[count - 2],
                          1.2 * fmax(report->clinical_risk, report->integrated_risk));
    buffer_printf(page,
                  "<svg viewBox=\"0 0 760 %d\" role=\"img\" "
                  "aria-label=\"The risks among the categories\">\n",
                  has_score ? 84 : 60);
    for (int band = 0; band < count; band++) {
        int left = SCALE_LEFT + SCALE_WIDTH * band / count;
        int width = SCALE_WIDTH / count;
        buffer_printf(
            page,
            "<rect x=\"%d\" y=\"28\" width=\"%d\" height=\"28\" fill=\"hsl(28,85%%,%d%%)\"/>"
            "<text x=\"%d\" y=\"46\">",
            left + 1, width - 2, 95 - 24 * band / (count - 1), left + width / 2);
        if (count <= 4) {
            append_key(page, bands->names[band], true);
            buffer_append_text(page, ", ");
        }
        FILL_IN(page, "%s %s%</text>\n",
                band ? (bands->strict ? "above" : "from") : (bands->strict ? "up to" : "under"),
                NUMBER_TEXT(100 * bands->cuts[band ? band - 1 : 0], 6));
    }
    int place = scale_place(bands, report->clinical_risk, highest);
    buffer_printf(page,
                  "<path d=\"M%d 28l-7-12h14z\" fill=\"#fff\" stroke=\"#1c2430\"/>"
                  "<text x=\"%d\" y=\"11\">clinical</text>\n",
                  place, label_place(place));
    if (has_score) {
        place = scale_place(bands, report->integrated_risk, highest);
        buffer_printf(page,
                      "<path d=\"M%d 56l-7 12h14z\" fill=\"#174a8b\"/>"
                      "<text x=\"%d\" y=\"80\">with the score</text>\n",
                      place, label_place(place));
    }
    buffer_append_text(page, "</svg>\n");
}

static void append_change(buffer *page, const patient_report *report)
{
    if (!report_compares(report))
        return;
    if (strcmp(report->category, report->clinical_category) == 0) {
        buffer_append_text(page, "<p>The score does not change the category.</p>\n");
        return;
    }
    FILL_IN(page, "<p><strong>The score %s the category from ",
            report->integrated_risk > report->clinical_risk ? "raises" : "lowers");
    append_key(page, report->clinical_category, false);
    buffer_append_text(page, " to ");
    append_key(page, report->category, false);
    buffer_append_text(page, ".</strong></p>\n");
}

static void append_threshold(buffer *page, const patient_report *report)
{
    if (!model_has_threshold(report->model) || isnan(report->clinical_risk))
        return;
    const absolute_model *engine = report->model->absolute;
    FILL_IN(page, "<p>The category goes by the threshold of %s% in %s years. ",
            NUMBER_TEXT(100 * engine->threshold, 6), NUMBER_TEXT(engine->threshold_years, 6));
    const char *how =
        isnan(report->integrated_risk) ? "these risk factors" : "these risk factors and this score";
    if (isnan(report->threshold_age))
        FILL_IN(page, "With %s, it is not reached at any age that the model covers.</p>\n", how);
    else
        FILL_IN(page, "With %s, it is reached %s age %s.</p>\n", how,
                report->threshold_age <= engine->youngest ? "by" : "at",
                NUMBER_TEXT(report->threshold_age, 3));
}

static void append_risks(buffer *page, const patient_report *report)
{
    buffer_append_text(page, "<div class=\"risks\">\n");
    append_card(page, report, false);
    append_card(page, report, true);
    buffer_append_text(page, "</div>\n");
    append_change(page, report);
    append_threshold(page, report);
    append_scale(page, report);
    if (report->reason)
        FILL_IN(page, "<p class=\"alert\"><strong>%s:</strong> %s.</p>\n",
                report_reason_title(report), report->reason);
    if (report->flags)
        FILL_IN(page, "<p class=\"alert\"><strong>Flags:</strong> %s.</p>\n", report->flags);
}

/* ---- The score ---- */

/* In tenths of the drawing's units, for 3.5 SD each side of the mean. */
enum { CURVE_WIDTH = 2800, CURVE_BASE = 700, CURVE_STEP = 25 };

static void append_area(buffer *page, int end, const char *colour)
{
    buffer_printf(page, "<path transform=\"scale(.1)\" fill=\"%s\" d=\"M0 %d", colour, CURVE_BASE);
    for (int step = 0; step < end + CURVE_STEP; step += CURVE_STEP) {
        int across = step < end ? step : end;
        double z = 7.0 * across / CURVE_WIDTH - 3.5;
        buffer_printf(page, " %d %ld", across, CURVE_BASE - lround(620 * exp(-z * z / 2)));
    }
    buffer_printf(page, "V%dz\"/>\n", CURVE_BASE);
}

static void append_distribution(buffer *page, double z)
{
    int place = (int)lround((fmin(fmax(z, -3.45), 3.45) + 3.5) / 7 * CURVE_WIDTH);
    buffer_append_text(page, "<svg viewBox=\"0 0 280 86\" role=\"img\" "
                             "aria-label=\"The patient's place on the score's distribution\">\n");
    append_area(page, CURVE_WIDTH, "#e1e6ee");
    append_area(page, place, "#9dbbe2");
    buffer_printf(page,
                  "<path transform=\"scale(.1)\" d=\"M%d 20V%d\" stroke=\"#174a8b\" "
                  "stroke-width=\"25\"/>\n",
                  place, CURVE_BASE);
    buffer_append_text(page, "<text x=\"60\" y=\"83\">−2 SD</text><text x=\"140\" y=\"83\">average"
                             "</text><text x=\"220\" y=\"83\">+2 SD</text></svg>\n");
}

static void append_score(buffer *page, const patient_report *report)
{
    if (isnan(report->z) && isnan(report->coverage))
        return;
    buffer_append_text(page, "<h2>Polygenic score</h2>\n<div class=\"score\">\n");
    if (!isnan(report->z))
        append_distribution(page, report->z);
    buffer_append_text(page, "<div>");
    double tail = fmin(report->percentile, 100 - report->percentile);
    if (!isnan(report->z))
        FILL_IN(page,
                "<p><strong>In the %s %s%</strong> of people of the same genetic ancestry: "
                "%s SD %s their average (percentile %s).</p>\n",
                report->z < 0 ? "lowest" : "highest", NUMBER_TEXT(fmax(tail, 0.1), 2),
                NUMBER_TEXT(round(100 * fabs(report->z)) / 100, 3),
                report->z < 0 ? "below" : "above",
                NUMBER_TEXT(fmin(fmax(round(10 * report->percentile) / 10, 0.1), 99.9), 3));
    if (isnan(report->coverage))
        buffer_append_text(page, "<p>The score was supplied, so its coverage is not known.</p>");
    else
        FILL_IN(page, "<p>The genotypes cover %s% of the score's variance.</p>",
                NUMBER_TEXT(floor(1000 * report->coverage + 1e-6) / 10, 4));
    buffer_append_text(page, "</div></div>\n");
}

/* ---- Inputs ---- */

static void append_label(buffer *page, const char *name)
{
    static const char *const LABELS[][2] = {{"hdl_cholesterol", "HDL cholesterol"},
                                            {"ldl_cholesterol", "LDL cholesterol"},
                                            {"systolic_bp", "Systolic blood pressure"},
                                            {"bp_treated", "Antihypertensive treatment"},
                                            {"smoker", "Current smoker"},
                                            {"bmi", "BMI"},
                                            {"egfr", "eGFR"},
                                            {"uacr", "UACR"},
                                            {"hba1c", "HbA1c"},
                                            {"sdi", "Social deprivation decile"},
                                            {"prior_ascvd", "Prior ASCVD"},
                                            {"prior_crc", "Prior colorectal cancer"},
                                            {"lipid_treated", "Lipid-lowering treatment"}};
    for (size_t i = 0; i < COUNT_OF(LABELS); i++)
        name = strcmp(name, LABELS[i][0]) == 0 ? LABELS[i][1] : name;
    append_key(page, name, name[0] && name[1] != to_upper(name[1]));
}

static void append_quantity(buffer *page, const char *pattern, double number, const char *unit_name)
{
    FILL_IN(page, pattern, NUMBER_TEXT(number, fabs(number) < 10 ? 3 : 4), unit_name ? " " : "",
            unit_name ? unit_name : "");
}

static void append_value(buffer *page, const reported_input *each)
{
    bool is_used = !isnan(each->number);
    if (is_used)
        append_quantity(page, "%s%s%s", each->number, each->unit);
    if (!isnan(each->given_number))
        append_quantity(page, is_used ? " (%s%s%s)" : "%s%s%s", each->given_number,
                        each->given_unit);
    else if (!is_used)
        markup_text(page, each->word ? each->word : "unknown");
}

static void append_date(buffer *page, const reported_input *each)
{
    if (!each->date || !(each->age_days >= 0))
        return;
    char day[DAY_SIZE];
    snprintf(day, sizeof day, "%.*s", DAY_SIZE - 1, each->date);
    double days = each->age_days;
    double count = days < 61 ? days : floor(days / (days < 731 ? 30.4 : 365.2));
    const char *period = days < 61 ? "day" : days < 731 ? "month" : "year";
    FILL_IN(page, days == 0 ? "%s, same day" : "%s, %s %s%s", day, NUMBER_TEXT(count, 6), period,
            count == 1 ? "" : "s");
}

static void append_input(buffer *page, const reported_input *each, bool has_account)
{
    FILL_IN(page, "<tr class=\"%s\"><th>",
            each->word || !isnan(each->number) ? "known" : "unknown");
    append_label(page, each->name);
    buffer_append_text(page, "</th><td>");
    append_value(page, each);
    buffer_append_text(page, "</td><td>");
    if (has_account) {
        append_date(page, each);
        buffer_append_text(page, "</td><td>");
    }
    if (each->note)
        FILL_IN(page, "%s%s", each->note, each->entry ? ": " : "");
    else if (has_account)
        FILL_IN(page, "%s",
                each->entry                          ? "from "
                : strcmp(each->status, "given") == 0 ? "given by the caller"
                                                     : each->status);
    append_name(page, each->entry ? each->entry : "");
    buffer_append_text(page, "</td></tr>\n");
}

static void append_medicines(buffer *page, const patient_report *report)
{
    size_t count = 0;
    for (size_t row = 0; (row = report_next_medicine(report, row)) != NOT_FOUND; row++) {
        const char *name = cairs_table_text(report->account, row, "entry");
        if (count++ >= MOST_MEDICINES)
            continue;
        buffer_append_text(page, count > 1 ? "; "
                                           : "<p><small><strong>Active medicines not recognised "
                                             "as antihypertensive or lipid-lowering:</strong> ");
        append_name(page, name ? name : "one without a name");
    }
    if (count > MOST_MEDICINES)
        buffer_printf(page, "; and %zu more", count - MOST_MEDICINES);
    buffer_append_text(page, count ? "</small></p>\n" : "");
}

static void append_inputs(buffer *page, const patient_report *report)
{
    buffer_printf(page,
                  "<h2>Inputs</h2>\n<table>\n<thead><tr><th>Input</th><th>Value</th>%s</tr>"
                  "</thead>\n<tbody>\n",
                  report->account ? "<th>Date and age</th><th>Source</th>" : "<td></td>");
    for (size_t i = 0; i < report->input_count; i++)
        append_input(page, &report->inputs[i], report->account != NULL);
    buffer_append_text(page, "</tbody>\n</table>\n");
    if (!report->model->absolute)
        append_medicines(page, report);
}

/* ---- The whole ---- */

static void append_limits(buffer *page, const patient_report *report)
{
    const cairs_model *model = report->model;
    const char *notes = json_text(model->manifest, "notes");
    FILL_IN(page,
            "<h2>Model and limits</h2>\n<footer>\n<p>Clinical risk: %s. Intended for: %s.</p>\n",
            report_baseline_title(report), model->population);
    FILL_IN(page,
            "<p>%s%sA risk is an estimate for people with these inputs, not a diagnosis. A "
            "polygenic score does not test for rare variants of large effect, and its "
            "accuracy varies with ancestry.</p>\n",
            notes ? notes : "", notes ? " " : "");
    FILL_IN(page, "<p>Model %s, version %s, checksum %s; libcairs %s.</p>\n</footer>\n",
            model->name, model->version, model->checksum_text, CAIRS_VERSION);
}

void report_page(buffer *page, const patient_report *report)
{
    const char *id = report->sample_id ? report->sample_id : "not identified";
    FILL_IN(page,
            "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<title>Risk report: %s</title>\n<style>\n",
            id);
    buffer_append_text(page, EMBEDDED(patient_style).bytes);
    FILL_IN(page,
            "</style>\n</head>\n<body>\n<h1>%s-year risk of %s</h1>\n"
            "<p>Patient <strong>%s</strong>%s%s</p>\n<p class=\"status\">Model status: %s</p>\n",
            NUMBER_TEXT(report->years, 6), report->outcome_text, id, report->date ? ", as of " : "",
            report->day, report->model->validation);
    append_risks(page, report);
    append_score(page, report);
    append_inputs(page, report);
    append_limits(page, report);
    buffer_append_text(page, "</body>\n</html>\n");
}
