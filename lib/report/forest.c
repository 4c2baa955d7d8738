/* Forest plots of a validation's statistics. */
#include "report/drawing.h"
#include "report/markup.h"
#include "report/plot.h"

enum { WIDTH = 520, LEFT = 170, RIGHT = 360, TOP = 4, ROW = 21 };

typedef struct forest {
    const cairs_table *result;
    const char *statistic, *title;
    axis scale;
    double none; /* the value that means no effect, or perfect calibration */
} forest;

static bool is_statistic(const forest *plot, size_t row, const char *suffix)
{
    span name = span_of(cairs_table_text(plot->result, row, "statistic"));
    return span_starts_with(name, plot->statistic) &&
           span_is(span_skip(name, strlen(plot->statistic)), suffix);
}

/* A long label is cut off by its own viewport, and shown whole under the pointer. */
static void draw_label(buffer *page, const char *label, bool is_pooled, double y)
{
    buffer_printf(page, "<svg width=\"%d\">", LEFT - 8);
    open_text(page, is_pooled ? "strong" : "", 0, y + 4);
    markup_text(page, label);
    buffer_append_text(page, is_pooled ? ", pooled<title>" : "<title>");
    markup_text(page, label);
    buffer_append_text(page, "</title></text></svg>");
}

static void draw_estimate(buffer *page, const forest *plot, size_t row, bool is_pooled, double y)
{
    double estimate = cairs_table_number(plot->result, row, "estimate");
    if (isnan(estimate)) {
        open_text(page, "faded", RIGHT + 12, y + 4);
        buffer_append_text(page, "no estimate<title>");
        markup_text(page, cairs_table_text(plot->result, row, "reason"));
        buffer_append_text(page, "</title></text>");
        return;
    }
    double lower = cairs_table_number(plot->result, row, "lower");
    if (!isnan(lower))
        draw_line(page, "bar", axis_place(&plot->scale, lower), y,
                  axis_place(&plot->scale, cairs_table_number(plot->result, row, "upper")), y);
    buffer_printf(page, "<path class=\"dot\" d=\"M%s %s%s\"/>",
                  AT(axis_place(&plot->scale, estimate)), AT(y),
                  is_pooled ? "m-7 0l7 -6l7 6l-7 6z" : "m-3.5 -3.5h7v7h-7z");
    open_text(page, "", RIGHT + 12, y + 4);
    append_estimate(page, plot->result, row, "estimate", false);
    buffer_append_text(page, "</text>");
}

/* Draws one model's groups, or with no `model` the whole cohort's models. Returns their bottom. */
static size_t draw_rows(buffer *page, const forest *plot, const char *model)
{
    size_t y = TOP + ROW / 2;
    for (size_t row = 0; row < cairs_table_row_count(plot->result); row++) {
        if (model && !cell_is(plot->result, row, "model", model))
            continue;
        bool is_pooled = is_statistic(plot, row, "_random");
        double p = cairs_table_number(plot->result, row, "p");
        if (is_pooled || is_statistic(plot, row, "")) {
            buffer_printf(page, "<g class=\"c%zu\">",
                          model_colour(plot->result, cairs_table_text(plot->result, row, "model")));
            draw_label(page, cairs_table_text(plot->result, row, model ? "group" : "model"),
                       is_pooled, (double)y);
            draw_estimate(page, plot, row, is_pooled, (double)y);
            buffer_append_text(page, "</g>");
            y += is_everyone(plot->result, row) ? ROW + ROW / 3 : ROW;
        } else if (is_statistic(plot, row, "_heterogeneity") && !isnan(p)) {
            open_text(page, "small faded", 0, (double)y - 2);
            buffer_printf(page, "heterogeneity p %s%s</text>", p < 0.001 ? "&lt; " : "= ",
                          NUMBER_TEXT(fmax(p, 0.001), 2));
            y += ROW;
        }
    }
    return y - ROW / 2;
}

static void draw_forest(buffer *page, const forest *plot, const char *model)
{
    buffer rows = {0};
    size_t bottom = draw_rows(&rows, plot, model);
    open_figure(page, plot->title, model, WIDTH, bottom + 24);
    draw_ticks(page, &plot->scale, false, false, (double)bottom, TOP);
    double none = axis_place(&plot->scale, plot->none);
    draw_line(page, "guide", none, TOP, none, (double)bottom);
    buffer_append(page, rows.bytes, rows.size);
    buffer_append_text(page, "</svg></figure>\n");
    page->failed |= rows.failed;
    buffer_release(&rows);
}

void plot_forest(buffer *page, const cairs_table *result, const char *statistic, const char *title,
                 bool is_ratio)
{
    double none = is_ratio ? 1 : 0.5;
    forest plot = {result, statistic, title, {none, none, LEFT, RIGHT, is_ratio}, none};
    bool has_estimate = false;
    bool has_levels = false;
    for (size_t row = 0; row < cairs_table_row_count(result); row++) {
        double estimate = cairs_table_number(result, row, "estimate");
        if (!is_statistic(&plot, row, ""))
            continue;
        has_levels |= !is_everyone(result, row);
        if (isnan(estimate))
            continue;
        has_estimate = true;
        /* One wild estimate or interval should not flatten the rest. */
        estimate = fmin(fmax(estimate, 1e-2), 1e2);
        axis_include(&plot.scale,
                     fmax(fmin(estimate, cairs_table_number(result, row, "lower")), estimate / 2));
        axis_include(&plot.scale,
                     fmin(fmax(estimate, cairs_table_number(result, row, "upper")), estimate * 2));
    }
    if (!has_estimate)
        return;
    plot.scale.low *= 0.97;
    plot.scale.high *= 1.03;
    if (!has_levels)
        draw_forest(page, &plot, NULL);
    for (size_t row = 0; has_levels && is_everyone(result, row); row++)
        if (is_statistic(&plot, row, ""))
            draw_forest(page, &plot, cairs_table_text(result, row, "model"));
}
