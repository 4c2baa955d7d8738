/* Which figures a validation's page has, and the rows that each is drawn from. */
#include "report/plot.h"

#include <math.h>
#include <stdio.h>

typedef struct gallery {
    buffer *page;
    const cairs_table *result;
    const char *time_label;
} gallery;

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

size_t model_colour(const cairs_table *result, const char *model)
{
    size_t before = 0;
    for (size_t row = 0; is_everyone(result, row); row++)
        if (cell_is(result, row, "statistic", "c_index")) {
            if (cell_is(result, row, "model", model))
                return before % MOST_SERIES;
            before++;
        }
    return 0;
}

/* A figure for each model in the whole cohort's rows of an attachment. */
static void plot_each(const gallery *all, chart figure, const char *attachment)
{
    figure.table = cairs_table_attachment(all->result, attachment);
    figure.count = 1;
    for (size_t row = 0; figure.table && is_everyone(figure.table, row);
         row = figure.lines[0].end) {
        figure.subtitle = cairs_table_text(figure.table, row, "model");
        figure.first_colour = model_colour(all->result, figure.subtitle);
        figure.lines[0] = (series){NULL, row, run_end(figure.table, row)};
        plot_chart(all->page, &figure);
    }
}

static void draw_calibration(const gallery *all)
{
    plot_each(all,
              (chart){"Absolute risk", NULL, "Mean predicted risk in a bin", "Observed risk",
                      .x = "mean_predicted", "observed", .x_is_share = true, true, true},
              "calibration");
    plot_each(all,
              (chart){"Relative risk in strata", NULL, "Ratio predicted by the last risk",
                      "Observed ratio to the middle stratum", .x = "predicted", "observed",
                      .has_diagonal = true},
              "score_strata");
}

static void draw_ratios(const gallery *all)
{
    plot_forest(all->page, all->result, "expected_over_observed", "Expected over observed", true);
    plot_forest(all->page, all->result, "predicted_over_observed", "Predicted over observed", true);
}

static bool has_follow_up(const gallery *all)
{
    return find_row(all->result, "censored", NULL) != NOT_FOUND;
}

static void draw_effects(const gallery *all)
{
    plot_forest(all->page, all->result, "hazard_ratio", "Hazard ratio per SD", true);
    plot_forest(all->page, all->result, "odds_ratio", "Odds ratio per SD", true);
}

/* Without follow-up, C is the AUC again. */
static void draw_discrimination(const gallery *all)
{
    if (has_follow_up(all) || find_row(all->result, "auc", NULL) == NOT_FOUND)
        plot_forest(all->page, all->result, "c_index", "Harrell's C", false);
    plot_forest(all->page, all->result, "auc", "AUC", false);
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

static void draw_curves(const gallery *all)
{
    const cairs_table *curves = cairs_table_attachment(all->result, "curves");
    for (size_t row = 0; curves && row < cairs_table_row_count(curves);) {
        const char *model = cairs_table_text(curves, row, "model");
        bool is_whole = is_everyone(curves, row);
        span key = panel_of(curves, row);
        chart figure = {!is_whole                                      ? "By subgroup"
                        : !model                                       ? "Whole cohort"
                        : cell_is(curves, row, "curve", "stays below") ? "In the uncertain band"
                                                                       : "By percentile",
                        model,
                        all->time_label,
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
            if (cairs_table_number(all->result, find_row(all->result, "competing_events", NULL),
                                   "estimate") > 0)
                chart_add(&figure, (series){"Kaplan-Meier, as if nobody had a competing event",
                                            figure.lines[0].first, row, "kaplan_meier"});
        } else if (is_whole && figure.count == 5) {
            figure.lines[1] = figure.lines[2];
            figure.lines[2] = figure.lines[4];
            figure.count = 3;
        }
        plot_chart(all->page, &figure);
    }
}

static void draw_stratification(const gallery *all)
{
    plot_each(all,
              (chart){"Risk by percentile", NULL, "Percentile",
                      has_follow_up(all) ? "Observed risk at the horizon" : "Share of cases",
                      .x = "from", "observed", "to", .y_is_share = true},
              "percentiles");
    if (find_row(all->result, "mean_predicted", NULL) == NOT_FOUND)
        plot_each(all,
                  (chart){"Relative risk in strata", NULL, "Percentile",
                          "Observed ratio to the middle stratum", .x = "from", "observed", "to"},
                  "score_strata");
}

static void draw_decisions(const gallery *all)
{
    const cairs_table *moves = cairs_table_attachment(all->result, "reclassification");
    for (size_t row = 0; moves && is_everyone(moves, row); row = run_end(moves, row)) {
        if (isnan(cairs_table_number(moves, row, "old_from")))
            plot_moves(all->page, moves, row, run_end(moves, row));
        else
            plot_reclassification(all->page, moves, row, run_end(moves, row));
    }
    const cairs_table *curve = cairs_table_attachment(all->result, "decision_curve");
    chart benefit = {"Net benefit",
                     "of treating at or above a threshold",
                     "Threshold",
                     "Net true positives",
                     curve,
                     "threshold",
                     "net_benefit",
                     .style = SERIES_LINE,
                     true,
                     true,
                     .is_floored = true};
    for (size_t row = 0; curve && is_everyone(curve, row); row = run_end(curve, row))
        chart_add(&benefit,
                  (series){cairs_table_text(curve, row, "model"), row, run_end(curve, row)});
    chart_add(&benefit, (series){"treat everyone", 0, benefit.lines[0].end, "treat_all"});
    plot_chart(all->page, &benefit);
}

static const struct {
    const char *heading, *explanation;
    void (*draw)(const gallery *all);
} SECTIONS[] = {
    {"Calibration", "A calibrated risk lies on the diagonal. Bars are 95% intervals.",
     draw_calibration},
    {"Calibration in the large",
     "Above 1, the risk is too high. A diamond pools a column's levels with random effects.",
     draw_ratios},
    {"Effect", "For a rise of one standard deviation in the score, with 95% intervals.",
     draw_effects},
    {"Discrimination", "How often a case has the higher value: 0.5 is chance.",
     draw_discrimination},
    {"Cumulative incidence",
     "Aalen-Johansen estimates, with pointwise 95% bands on up to three curves.", draw_curves},
    {"Stratification", "The observed risk in each percentile, with 95% intervals.",
     draw_stratification},
    {"Decisions", "Who changes category under a later risk, and what acting on a risk gains.",
     draw_decisions}};

void append_figures(buffer *page, const cairs_table *result, const char *time_unit)
{
    char label[64];
    snprintf(label, sizeof label, "Time from entry%s%s", time_unit ? ", in " : "",
             time_unit ? time_unit : "");
    gallery all = {page, result, label};
    for (size_t i = 0; i < COUNT_OF(SECTIONS); i++) {
        size_t start = page->size;
        buffer_printf(page, "<h2>%s</h2><p>%s</p><div class=\"figures\">\n", SECTIONS[i].heading,
                      SECTIONS[i].explanation);
        size_t empty = page->size;
        SECTIONS[i].draw(&all);
        if (page->size == empty)
            page->size = start;
        else
            buffer_append_text(page, "</div>\n");
    }
}
