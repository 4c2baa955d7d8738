/* cairs_validate and its page. The page is drawn from the result alone, so it can show nothing that
 * the result withholds. */
#include "base/calls.h"
#include "base/number.h"
#include "io/output.h"
#include "io/table.h"
#include "predict/assess.h"
#include "report/markup.h"
#include "report/plot.h"

#include <math.h>

static const option PAGE_OPTIONS[] = {
    {"report", OPTION_TEXT, "FILE", .help = "also write one HTML page with the figures"}, {0}};

const option *const VALIDATE_CALL_OPTIONS[] = {VALIDATE_OPTIONS, PAGE_OPTIONS, PATIENT_OPTIONS,
                                               JOB_OPTIONS, NULL};

static const char PAGE_START[] =
    "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">"
    "<meta name=\"viewport\" content=\"width=device-width,initial-scale=1\">"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none';style-src 'unsafe-inline'\">"
    "<title>Validation report</title><style>"
    "body{font:15px/1.45 system-ui,sans-serif;color:#222;background:#fff;max-width:68em;"
    "margin:2em auto;padding:0 1em}h1{margin-bottom:.2em}"
    "h2{border-bottom:1px solid #ccc;margin:1.6em 0 .3em;break-after:avoid}"
    "p{margin:.2em 0}h2+p,footer{color:#555;margin-bottom:1em}footer{margin-top:2em}"
    ".figures{display:grid;grid-template-columns:repeat(auto-fill,minmax(min(24em,100%),1fr));"
    "gap:1.6em 2.5em}.scroll{overflow-x:auto}"
    "table{border-collapse:collapse;font-variant-numeric:tabular-nums;font-size:.92em}"
    "th,td{text-align:left;padding:.25em 1.4em .25em 0;border-bottom:1px solid #e6e6e6;"
    "vertical-align:top}td{white-space:nowrap}td.words{white-space:normal;color:#555}"
    "thead th{overflow-wrap:anywhere}tbody "
    "th{font-weight:400;min-width:9em}summary{cursor:pointer;padding:.2em 0}";

static void append_cell(buffer *page, const char *tag, const char *text)
{
    buffer_printf(page, "<%s>", tag);
    markup_text(page, text ? text : "");
    buffer_printf(page, "</%.2s>", tag);
}

/* A line of a summary. */
typedef struct headline {
    const char *statistic, *label;
    bool is_share;
    const char *brief; /* its name in the notes, if it is there too */
} headline;

static const headline HEADLINES[] = {
    {"mean_predicted", "Mean predicted risk", true},
    {"predicted_over_observed", "Predicted over observed", .brief = "predicted/observed"},
    {"expected_over_observed", "Expected over observed", .brief = "E/O"},
    {"calibration_intercept", "Calibration intercept"},
    {"calibration_slope", "Calibration slope", .brief = "slope"},
    {"brier", "Brier score"},
    {"c_index", "Harrell's C"},
    {"auc", "AUC", .brief = "AUC"},
    {"hazard_ratio", "Hazard ratio per SD", .brief = "HR per SD"},
    {"odds_ratio", "Odds ratio per SD", .brief = "OR per SD"},
    {"nagelkerke_r2", "Nagelkerke's R&#178;"},
    {"liability_r2", "Liability R&#178;"},
    {"share_3x_odds", "People at 3 times the middle's odds", true},
    {NULL}};

static const headline PEOPLE[] = {{"n", "People"},
                                  {"events", "With the outcome"},
                                  {"observed_risk", "Observed risk", true},
                                  {NULL}};

static const headline AT_THRESHOLDS[] = {{"sensitivity", "Sensitivity", true},
                                         {"specificity", "Specificity", true},
                                         {"ppv", "PPV", true},
                                         {"npv", "NPV", true},
                                         {NULL}};

static const headline COMPARISONS[] = {
    {"c_index_difference", "Gain in C"},
    {"auc_difference", "Gain in AUC", .brief = "AUC difference"},
    {"brier_difference", "Change in Brier score"},
    {"nri", "NRI", true, "NRI"},
    {"nri_km", "NRI by Kaplan-Meier", true},
    {"nri_continuous", "Continuous NRI", true},
    {"split_low_risk", "Risk of those left in or below the band", true},
    {"split_high_risk", "Risk of those moved above it", true},
    {"split_hazard_ratio", "Their hazard ratio"},
    {"split_odds_ratio", "Their odds ratio"},
    {"number_needed_to_screen", "Number needed to screen"},
    {NULL}};

enum { MOST_MODELS = 32 };

/* The whole cohort's models that have any of the statistics, up to MOST_MODELS. */
static size_t find_models(const char **models, const cairs_table *result, const headline *lines)
{
    size_t count = 0;
    for (; lines->statistic; lines++) {
        for (size_t row = 0; is_everyone(result, row) && count < MOST_MODELS; row++) {
            size_t seen = 0;
            while (seen < count && !cell_is(result, row, "model", models[seen]))
                seen++;
            if (seen == count && cell_is(result, row, "statistic", lines->statistic))
                models[count++] = cairs_table_text(result, row, "model");
        }
    }
    return count;
}

static bool has_estimate(const cairs_table *result, size_t row)
{
    return !isnan(cairs_table_number(result, row, "estimate"));
}

/* ---- Tables ---- */

static void append_value(buffer *page, const cairs_table *result, size_t row, bool is_share)
{
    if (!has_estimate(result, row)) {
        append_cell(page, "td class=\"words\"", cairs_table_text(result, row, "reason"));
        return;
    }
    buffer_append_text(page, "<td>");
    append_estimate(page, result, row, "estimate", is_share);
    buffer_append_text(page, "</td>");
}

static void open_table(buffer *page, const char *heading, const char *explanation)
{
    buffer_printf(page, "<h2>%s</h2><p>%s</p><div class=\"scroll\"><table><thead><tr><td></td>",
                  heading, explanation);
}

#define END_HEAD "</tr></thead><tbody>\n"
#define END_TABLE "</tbody></table></div>\n"

static void append_summary(buffer *page, const cairs_table *result, const char *heading,
                           const char *explanation, const headline *lines)
{
    const char *models[MOST_MODELS];
    size_t count = find_models(models, result, lines);
    if (count == 0)
        return;
    open_table(page, heading, explanation);
    for (size_t i = 0; i < count; i++)
        append_cell(page, "th", models[i]);
    buffer_append_text(page, END_HEAD);
    for (; lines->statistic; lines++) {
        if (find_row(result, lines->statistic, NULL) == NOT_FOUND)
            continue;
        buffer_printf(page, "<tr><th>%s</th>", lines->label);
        for (size_t i = 0; i < count; i++)
            append_value(page, result, find_row(result, lines->statistic, models[i]),
                         lines->is_share);
        buffer_append_text(page, "</tr>\n");
    }
    buffer_append_text(page, END_TABLE);
}

/* A line for each row of the first statistic, which the others follow closely in the result. */
static void append_listing(buffer *page, const cairs_table *result, const char *heading,
                           const char *explanation, const headline *columns)
{
    size_t first = find_row(result, columns->statistic, NULL);
    if (first == NOT_FOUND)
        return;
    open_table(page, heading, explanation);
    for (const headline *column = columns; column->statistic; column++)
        buffer_printf(page, "<th>%s</th>", column->label);
    buffer_append_text(page, END_HEAD);
    size_t rows = cairs_table_row_count(result);
    for (size_t row = first; row < rows; row++) {
        const char *model = cairs_table_text(result, row, "model");
        if (!cell_is(result, row, "statistic", columns->statistic) ||
            (model && !is_everyone(result, row)))
            continue;
        buffer_append_text(page, "<tr><th>");
        markup_text(page, model ? model : cairs_table_text(result, row, "group"));
        if (model)
            buffer_printf(page, " &#8805; %s%%",
                          NUMBER_TEXT(100 * cairs_table_number(result, row, "threshold"), 6));
        buffer_append_text(page, "</th>");
        size_t next = row;
        for (const headline *column = columns; column->statistic; column++) {
            while (next < rows && !cell_is(result, next, "statistic", column->statistic))
                next++;
            append_value(page, result, next, column->is_share);
        }
        buffer_append_text(page, "</tr>\n");
    }
    buffer_append_text(page, END_TABLE);
}

static void append_statistic(buffer *page, const cairs_table *result, size_t row)
{
    double threshold = cairs_table_number(result, row, "threshold");
    double p = cairs_table_number(result, row, "p");
    buffer_append_text(page, "<tr>");
    append_cell(page, "td", cairs_table_text(result, row, "model"));
    buffer_printf(page, "<td>%s%s%s</td>", cairs_table_text(result, row, "statistic"),
                  isnan(threshold) ? "" : " at ",
                  isnan(threshold) ? "" : NUMBER_TEXT(threshold, 6));
    append_value(page, result, row, false);
    append_cell(page, "td", isnan(p) ? "" : p < 1e-300 ? "<1e-300" : NUMBER_TEXT(p, 2));
    buffer_append_text(page, "<td class=\"words\">");
    markup_text(page, cairs_table_text(result, row, "estimator"));
    const char *reason = cairs_table_text(result, row, "reason");
    if (reason && has_estimate(result, row)) {
        buffer_append_text(page, "; ");
        markup_text(page, reason);
    }
    buffer_append_text(page, "</td></tr>\n");
}

static void append_everything(buffer *page, const cairs_table *result)
{
    buffer_append_text(page, "<h2>Every statistic</h2>\n");
    for (size_t row = 0; row < cairs_table_row_count(result);) {
        const char *name = cairs_table_text(result, row, "group");
        buffer_append_text(page, "<details><summary>");
        markup_text(page, name);
        buffer_append_text(page,
                           "</summary><div class=\"scroll\"><table><thead><tr><th>Model</th><th>"
                           "Statistic</th><th>Estimate (95% interval)</th><th>p</th><th>"
                           "Estimator</th>" END_HEAD);
        for (; cell_is(result, row, "group", name); row++)
            append_statistic(page, result, row);
        buffer_append_text(page, END_TABLE "</details>\n");
    }
}

/* ---- The page, and the notes ---- */

static void append_page(buffer *page, const cairs_table *result, const char *time_unit)
{
    buffer_printf(page, "%s%s</style></head><body><h1>Validation report</h1>\n", PAGE_START,
                  PLOT_STYLE);
    for (size_t i = 0; cairs_table_note(result, i); i++)
        append_cell(page, "p", cairs_table_note(result, i));
    append_listing(page, result, "People", "Every interval on this page is a 95% interval.",
                   PEOPLE);
    append_summary(page, result, "Summary", "In the whole cohort.", HEADLINES);
    append_summary(page, result, "Comparisons",
                   "The first named, against the second. The band is the people whose risk by the "
                   "second is uncertain.",
                   COMPARISONS);
    append_listing(page, result, "Thresholds", "Calling a risk high at or above each.",
                   AT_THRESHOLDS);
    append_figures(page, result, time_unit);
    append_everything(page, result);
    buffer_append_text(page, "<footer>libcairs " CAIRS_VERSION "</footer></body></html>\n");
}

static int save_page(const cairs_table *result, const settings *chosen, cairs_error *error)
{
    const char *path = setting_text(chosen, "report");
    if (!path)
        return CAIRS_OK;
    buffer page = {0};
    append_page(&page, result, setting_text(chosen, "time-unit"));
    int status = page.failed ? FAIL_MEMORY(error) : output_save(path, page.bytes, page.size, error);
    buffer_release(&page);
    return status;
}

/* A line for each model, since the table is long. */
static int note_headlines(cairs_table *result, const headline *lines, cairs_error *error)
{
    const char *models[MOST_MODELS];
    size_t count = find_models(models, result, lines);
    buffer text = {0};
    int status = CAIRS_OK;
    for (size_t i = 0; status == CAIRS_OK && i < count; i++) {
        text.size = 0;
        for (const headline *line = lines; line->statistic; line++) {
            size_t row = find_row(result, line->statistic, models[i]);
            if (!line->brief || !has_estimate(result, row))
                continue;
            buffer_printf(&text, "%s%s ", text.size ? ", " : "", line->brief);
            append_estimate(&text, result, row, "estimate", line->is_share);
        }
        if (text.failed)
            status = FAIL_MEMORY(error);
        else if (text.size)
            status = table_note(result, error, "%s: %s.", models[i], text.bytes);
    }
    buffer_release(&text);
    return status;
}

int cairs_validate(cairs_table **out, const cairs_table *cohort, const cairs_model *model,
                   const cairs_options *options, cairs_error *error)
{
    if (!out)
        return FAIL_NULL(error, "out");
    *out = NULL;
    if (!cohort)
        return FAIL_NULL(error, "cohort");
    settings chosen;
    TRY(settings_check(&chosen, options, VALIDATE_CALL_OPTIONS, error));
    TRY(validate_cohort(out, cohort, model, &chosen, error));
    int status = save_page(*out, &chosen, error);
    if (status == CAIRS_OK)
        status = note_headlines(*out, HEADLINES, error);
    if (status == CAIRS_OK)
        status = note_headlines(*out, COMPARISONS, error);
    if (status != CAIRS_OK) {
        cairs_table_free(*out);
        *out = NULL;
    }
    return status;
}
