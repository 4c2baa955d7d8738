/* The axes, lines and frames that the figures share. */
#ifndef CAIRS_REPORT_DRAWING_H
#define CAIRS_REPORT_DRAWING_H

#include "base/buffer.h"
#include "base/number.h"

#include <math.h>

/* A coordinate, for "%s". */
#define AT(value) NUMBER_TEXT(round((value)*10) / 10, 7)

typedef struct axis {
    double low, high;
    double from, to; /* where they are drawn */
    bool is_log;
} axis;

/* Widens the axis to hold `value`, unless that is NaN. */
void axis_include(axis *scale, double value);

/* A value beyond the axis is put at its end. */
double axis_place(const axis *scale, double value);

/* Grid lines run from `start` to `stop` across the other direction, with labels beyond `start`. */
void draw_ticks(buffer *page, const axis *scale, bool is_upright, bool is_share, double start,
                double stop);

void draw_line(buffer *page, const char *style, double x1, double y1, double x2, double y2);
void open_text(buffer *page, const char *style, double x, double y);

/* Opens a <figure> and its <svg>. `subtitle` may be a user's text, or NULL. */
void open_figure(buffer *page, const char *title, const char *subtitle, int width, size_t height);

#endif
