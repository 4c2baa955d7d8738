/* cairs_validate and its page. The page is drawn from the result alone, so it can show nothing that
 * the result withholds. */
#include "base/calls.h"
#include "base/number.h"
#include "io/output.h"
#include "predict/assess.h"
#include "report/markup.h"
#include "report/plot.h"
#include "validate/validate.h"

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
    "tbody th{font-weight:400}summary{cursor:pointer;padding:.2em 0}";

/* The end of the rows from `first` that agree in their group, model and curve. */
static size_t run_end(const cairs_table *table, size_t first)
{
    size_t end = first;
    while (end < cairs_table_row_count(table) &&
           cell_is(table, end, "group", cairs_table_text(table, first, "group")) &&
           cell_is(table, end, "model", cairs_table_text(table, first, "model")) &&
           cell_is(table, end, "curve", cairs_table_text(table, first, "curve")))
        end++;
    return end;
}

static bool is_everyone(const cairs_table *table, size_t row)
{
    return cell_is(table, row, "group", EVERYONE);
}

static void append_cell(buffer *page, const char *tag, const char *text)
{
    buffer_printf(page, "<%s>", tag);
    markup_text(page, text ? text : "");
    buffer_printf(page, "</%.2s>", tag);
}

/* ---- Tables ---- */

static const char *const HEADLINES[][2] = {{"mean_predicted", "Mean predicted risk"},
                                           {"predicted_over_observed", "Predicted over observed"},
                                           {"expected_over_observed", "Expected over observed"},
                                           {"calibration_intercept", "Calibration intercept"},
                                           {"calibration_slope", "Calibration slope"},
                                           {"brier", "Brier score"},
                                           {"c_index", "Harrell's C"},
                                           {"auc", "AUC"},
                                           {"hazard_ratio", "Hazard ratio per SD"},
                                           {"odds_ratio", "Odds ratio per SD"},
                                           {"nagelkerke_r2", "Nagelkerke's R&#178;"},
                                           {"share_3x_odds", "Share at 3 times the middle's odds"},
                                           {NULL}};

static const char *const COMPARISONS[][2] = {
    {"c_index_difference", "Gain in C"},
    {"auc_difference", "Gain in AUC"},
    {"brier_difference", "Change in Brier score"},
    {"nri", "Net reclassification"},
    {"nri_km", "Net reclassification, Kaplan-Meier"},
    {"nri_continuous", "Continuous net reclassification"},
    {"split_hazard_ratio", "Hazard ratio of those moved out of the band"},
    {"number_needed_to_screen", "Number needed to screen"},
    {NULL}};

/* The whole cohort's row for a statistic of a model, or of any if `model` is NULL. */
static size_t find_row(const cairs_table *result, const char *statistic, const char *model)
{
    for (size_t row = 0; is_everyone(result, row); row++)
        if (cell_is(result, row, "statistic", statistic) &&
            (!model || cell_is(result, row, "model", model)))
            return row;
    return NOT_FOUND;
}

static size_t find_models(const char **models, const cairs_table *result,
                          const char *const (*lines)[2])
{
    size_t count = 0;
    for (; (*lines)[0]; lines++) {
        for (size_t row = 0; is_everyone(result, row) && count < MOST_SERIES; row++) {
            size_t seen = 0;
            while (seen < count && !cell_is(result, row, "model", models[seen]))
                seen++;
            if (seen == count && cell_is(result, row, "statistic", (*lines)[0]))
                models[count++] = cairs_table_text(result, row, "model");
        }
    }
    return count;
}

static void append_value(buffer *page, const cairs_table *result, size_t row)
{
    if (isnan(cairs_table_number(result, row, "estimate"))) {
        append_cell(page, "td class=\"words\"", cairs_table_text(result, row, "reason"));
        return;
    }
    buffer_append_text(page, "<td>");
    append_estimate(page, result, row, "estimate");
    buffer_append_text(page, "</td>");
}

static void append_summary(buffer *page, const cairs_table *result, const char *heading,
                           const char *const (*lines)[2])
{
    const char *models[MOST_SERIES];
    size_t count = find_models(models, result, lines);
    if (count == 0)
        return;
    buffer_printf(page, "%s<div class=\"scroll\"><table><thead><tr><td></td>", heading);
    for (size_t i = 0; i < count; i++)
        append_cell(page, "th", models[i]);
    buffer_append_text(page, "</tr></thead><tbody>\n");
    for (; (*lines)[0]; lines++) {
        if (find_row(result, (*lines)[0], NULL) == NOT_FOUND)
            continue;
        buffer_printf(page, "<tr><th>%s</th>", (*lines)[1]);
        for (size_t i = 0; i < count; i++)
            append_value(page, result, find_row(result, (*lines)[0], models[i]));
        buffer_append_text(page, "</tr>\n");
    }
    buffer_append_text(page, "</tbody></table></div>\n");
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
    append_value(page, result, row);
    append_cell(page, "td", isnan(p) ? "" : p < 1e-300 ? "<1e-300" : NUMBER_TEXT(p, 2));
    buffer_append_text(page, "<td class=\"words\">");
    markup_text(page, cairs_table_text(result, row, "estimator"));
    const char *reason = cairs_table_text(result, row, "reason");
    if (reason && !isnan(cairs_table_number(result, row, "estimate"))) {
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
        buffer_append_text(page, "</summary><div class=\"scroll\"><table><tr><th>Model</th><th>"
                                 "Statistic</th><th>Estimate (95% interval)</th><th>p</th><th>"
                                 "Estimator</th></tr>\n");
        for (; cell_is(result, row, "group", name); row++)
            append_statistic(page, result, row);
        buffer_append_text(page, "</table></div></details>\n");
    }
}

/* ---- Figures ---- */

/* The whole cohort's rows of an attachment, with a series for each model. */
static chart by_model(chart figure, const cairs_table *result, const char *attachment)
{
    figure.table = cairs_table_attachment(result, attachment);
    for (size_t row = 0; figure.table && is_everyone(figure.table, row);) {
        series line = {cairs_table_text(figure.table, row, "model"), row,
                       run_end(figure.table, row)};
        chart_add(&figure, line);
        row = line.end;
    }
    return figure;
}

static void draw_calibration(buffer *page, const cairs_table *result)
{
    chart bins = {"Absolute risk",
                  "in bins of predicted risk",
                  "Predicted risk",
                  "Observed risk",
                  .x = "mean_predicted",
                  "observed",
                  .x_is_share = true,
                  true,
                  true};
    bins = by_model(bins, result, "calibration");
    plot_chart(page, &bins);
    chart strata = {"Relative risk",     "in seven strata, against the middle one",
                    "Predicted ratio",   "Observed ratio",
                    .x = "predicted",    "observed",
                    .has_diagonal = true};
    strata = by_model(strata, result, "score_strata");
    plot_chart(page, &strata);
    plot_forest(page, result, "expected_over_observed", "Expected over observed cases", true);
    plot_forest(page, result, "predicted_over_observed", "Predicted over observed risk", true);
}

static void draw_discrimination(buffer *page, const cairs_table *result)
{
    plot_forest(page, result, "hazard_ratio", "Hazard ratio per SD", true);
    if (find_row(result, "hazard_ratio", NULL) == NOT_FOUND)
        plot_forest(page, result, "odds_ratio", "Odds ratio per SD", true);
    if (find_row(result, "c_index", NULL) != NOT_FOUND)
        plot_forest(page, result, "c_index", "Harrell's C", false);
    else
        plot_forest(page, result, "auc", "AUC", false);
}

/* What puts a curve in one panel with its neighbours: the whole cohort's go by their model, and a
 * subgroup's own curve by the column before its '='. Other curves are in no panel. */
static span panel_of(const cairs_table *curves, size_t row)
{
    span model = span_of(cairs_table_text(curves, row, "model"));
    span name = span_of(cairs_table_text(curves, row, "group"));
    if (is_everyone(curves, row))
        return model.size ? model : span_of("=");
    return model.size ? span_of(NULL) : span_cut(&name, '=');
}

static void draw_curves(buffer *page, const cairs_table *result)
{
    const cairs_table *curves = cairs_table_attachment(result, "curves");
    for (size_t row = 0; curves && row < cairs_table_row_count(curves);) {
        const char *model = cairs_table_text(curves, row, "model");
        bool is_whole = is_everyone(curves, row);
        span key = panel_of(curves, row);
        chart figure = {!is_whole                                      ? "By subgroup"
                        : !model                                       ? "Whole cohort"
                        : cell_is(curves, row, "curve", "stays below") ? "In the uncertain band"
                                                                       : "By quintile",
                        model,
                        "Time from entry",
                        "Cumulative incidence",
                        curves,
                        "time",
                        "aalen_johansen",
                        .style = SERIES_STEPS,
                        .y_is_share = true};
        for (; row < cairs_table_row_count(curves) && figure.count < MOST_SERIES;
             row = run_end(curves, row)) {
            if (panel_of(curves, row).size == 0)
                continue;
            if (!span_equal_caseless(panel_of(curves, row), key) ||
                is_everyone(curves, row) != is_whole)
                break;
            chart_add(&figure, (series){cairs_table_text(curves, row, is_whole ? "curve" : "group"),
                                        row, run_end(curves, row)});
        }
        if (is_whole && !model) {
            figure.lines[0].label = "Aalen-Johansen";
            chart_add(&figure,
                      (series){"Kaplan-Meier", figure.lines[0].first, row, "kaplan_meier"});
        } else if (is_whole && figure.count == 5) {
            figure.lines[1] = figure.lines[2];
            figure.lines[2] = figure.lines[4];
            figure.count = 3;
        }
        plot_chart(page, &figure);
    }
}

static void draw_stratification(buffer *page, const cairs_table *result)
{
    chart all = {"Risk by percentile", NULL,       "Percentile", "Observed risk",
                 .x = "from",          "observed", "to",         .y_is_share = true};
    all = by_model(all, result, "percentiles");
    for (size_t i = 0; i < all.count; i++) {
        chart one = all;
        one.lines[0] = all.lines[i];
        one.count = 1;
        plot_chart(page, &one);
    }
}

static void draw_decisions(buffer *page, const cairs_table *result)
{
    const cairs_table *moves = cairs_table_attachment(result, "reclassification");
    for (size_t row = 0; moves && is_everyone(moves, row); row = run_end(moves, row)) {
        if (isnan(cairs_table_number(moves, row, "old_from")))
            plot_moves(page, moves, row, run_end(moves, row));
        else
            plot_reclassification(page, moves, row, run_end(moves, row));
    }
    chart benefit = {"Net benefit",
                     "of treating at or above a threshold",
                     "Threshold",
                     "Net true positives",
                     .x = "threshold",
                     "net_benefit",
                     .style = SERIES_LINE,
                     true,
                     true,
                     .is_floored = true};
    benefit = by_model(benefit, result, "decision_curve");
    chart_add(&benefit, (series){"treat everyone", benefit.lines[0].first, benefit.lines[0].end,
                                 "treat_all"});
    plot_chart(page, &benefit);
}

static const struct {
    const char *heading, *explanation;
    void (*draw)(buffer *page, const cairs_table *result);
} SECTIONS[] = {
    {"Calibration", "A calibrated risk lies on the diagonal, and has a ratio of 1.",
     draw_calibration},
    {"Effect and discrimination", "A diamond pools a column's levels with random effects.",
     draw_discrimination},
    {"Cumulative incidence",
     "Aalen-Johansen estimates, with pointwise 95% bands on up to three curves.", draw_curves},
    {"Stratification", "The observed risk in each percentile, with 95% intervals.",
     draw_stratification},
    {"Decisions", "Who changes category under a later risk, and what acting on a risk gains.",
     draw_decisions}};

static void append_page(buffer *page, const cairs_table *result)
{
    buffer_printf(page, "%s%s</style></head><body><h1>Validation report</h1>\n", PAGE_START,
                  PLOT_STYLE);
    for (size_t i = 0; cairs_table_note(result, i); i++)
        append_cell(page, "p", cairs_table_note(result, i));
    size_t observed = find_row(result, "observed_risk", NULL);
    buffer_append_text(page, "<p>Observed risk: ");
    if (isnan(cairs_table_number(result, observed, "estimate")))
        markup_text(page, cairs_table_text(result, observed, "reason"));
    else
        append_estimate(page, result, observed, "estimate");
    buffer_append_text(page, ".</p>\n");
    append_summary(page, result, "<h2>Summary</h2><p>The whole cohort, with 95% intervals.</p>",
                   HEADLINES);
    append_summary(page, result, "<h2>Comparisons</h2><p>The first named, less the second.</p>",
                   COMPARISONS);
    for (size_t i = 0; i < COUNT_OF(SECTIONS); i++) {
        size_t start = page->size;
        buffer_printf(page, "<h2>%s</h2><p>%s</p><div class=\"figures\">\n", SECTIONS[i].heading,
                      SECTIONS[i].explanation);
        size_t empty = page->size;
        SECTIONS[i].draw(page, result);
        if (page->size == empty)
            page->size = start;
        else
            buffer_append_text(page, "</div>\n");
    }
    append_everything(page, result);
    buffer_append_text(page, "<footer>libcairs " CAIRS_VERSION "</footer></body></html>\n");
}

static int save_page(const cairs_table *result, const char *path, cairs_error *error)
{
    buffer page = {0};
    append_page(&page, result);
    int status = page.failed ? FAIL_MEMORY(error) : output_save(path, page.bytes, page.size, error);
    buffer_release(&page);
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
    const char *path = setting_text(&chosen, "report");
    int status = path ? save_page(*out, path, error) : CAIRS_OK;
    if (status != CAIRS_OK) {
        cairs_table_free(*out);
        *out = NULL;
    }
    return status;
}
