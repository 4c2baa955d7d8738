/* Figures as inline SVG, drawn from the rows of tables. */
#ifndef CAIRS_REPORT_PLOT_H
#define CAIRS_REPORT_PLOT_H

#include "base/buffer.h"
#include "base/names.h"
#include "validate/validate.h"

enum { MOST_SERIES = 8 };

/* The rules that the figures need in the page's style sheet. */
extern const char PLOT_STYLE[];

typedef enum series_style { SERIES_POINTS, SERIES_LINE, SERIES_STEPS } series_style;

/* Rows `first` up to `end` of the chart's table. */
typedef struct series {
    const char *label; /* NULL ends the legend */
    size_t first, end;
    const char *y; /* a column to draw, dashed and without limits, in place of the chart's */
} series;

typedef struct chart {
    const char *title;
    const char *subtitle; /* may be NULL */
    const char *x_label, *y_label;
    const cairs_table *table;
    const char *x, *y; /* columns; `lower` and `upper` are drawn too, if the table has them */
    const char *x_end; /* if not NULL, a point is halfway from `x` to this column */
    series_style style;
    bool x_is_share, y_is_share; /* shown as percentages */
    bool has_diagonal;           /* both axes have one range */
    bool is_floored;             /* nothing far below 0 is shown */
    series lines[MOST_SERIES];
    size_t count;
    size_t first_colour;
} chart;

/* Does nothing when the chart is full. */
void chart_add(chart *figure, series line);

/* Each of these appends a <figure>, or nothing if it has no number to show. */
void plot_chart(buffer *page, const chart *figure);

/* One statistic of a validation: a figure of its models, or with subgroups one for each model. */
void plot_forest(buffer *page, const cairs_table *result, const char *statistic, const char *title,
                 bool is_ratio);

/* Rows `first` up to `end` of the reclassification attachment, which are a square. */
void plot_reclassification(buffer *page, const cairs_table *table, size_t first, size_t end);

/* The same attachment where min-cell has left only the three moves. */
void plot_moves(buffer *page, const cairs_table *table, size_t first, size_t end);

/* "0.73 (0.71 to 0.76)", from a row with `lower` and `upper`. */
void append_estimate(buffer *page, const cairs_table *table, size_t row, const char *column,
                     bool is_share);

/* Whether a text cell is `text`; NULL matches a missing cell. */
bool cell_is(const cairs_table *table, size_t row, const char *column, const char *text);

static inline bool is_everyone(const cairs_table *table, size_t row)
{
    return cell_is(table, row, "group", EVERYONE);
}

/* The whole cohort's row for a statistic of a model, or of any if `model` is NULL; or NOT_FOUND. */
size_t find_row(const cairs_table *result, const char *statistic, const char *model);

/* A model has one colour on the whole page. */
size_t model_colour(const cairs_table *result, const char *model);

/* Every section of figures that a validation has. `time_unit` may be NULL. */
void append_figures(buffer *page, const cairs_table *result, const char *time_unit);

#endif
