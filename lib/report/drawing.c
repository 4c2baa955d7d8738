#include "report/drawing.h"

#include "report/markup.h"

void axis_include(axis *scale, double value)
{
    scale->low = fmin(scale->low, value);
    scale->high = fmax(scale->high, value);
}

double axis_place(const axis *scale, double value)
{
    value = fmin(fmax(value, scale->low), scale->high);
    double share = scale->is_log ? log(value / scale->low) / log(scale->high / scale->low)
                                 : (value - scale->low) / (scale->high - scale->low);
    return scale->from + share * (scale->to - scale->from);
}

void draw_line(buffer *page, const char *style, double x1, double y1, double x2, double y2)
{
    buffer_printf(page, "<path class=\"%s\" d=\"M%s %sL%s %s\"/>", style, AT(x1), AT(y1), AT(x2),
                  AT(y2));
}

void open_text(buffer *page, const char *style, double x, double y)
{
    buffer_printf(page, "<text class=\"%s\" x=\"%s\" y=\"%s\">", style, AT(x), AT(y));
}

/* Steps are 1, 2 or 5 times a power of ten. A wide logarithmic axis doubles from 1 instead. */
static double tick_value(const axis *scale, int tick)
{
    if (scale->is_log && scale->high > 4 * scale->low) {
        double doublings = ceil(log2(scale->high / scale->low) / 6);
        return exp2((ceil(log2(scale->low) / doublings) + tick) * doublings);
    }
    double rough = (scale->high - scale->low) / fmin(6, fabs(scale->to - scale->from) / 36);
    double power = pow(10, floor(log10(rough)));
    double step = power * (rough > 5 * power ? 10 : rough > 2 * power ? 5 : rough > power ? 2 : 1);
    return (ceil(scale->low / step - 1e-9) + tick) * step + 0.0;
}

void draw_ticks(buffer *page, const axis *scale, bool is_upright, bool is_share, double start,
                double stop)
{
    double last = -INFINITY;
    for (int tick = 0; tick < 12; tick++) {
        double value = tick_value(scale, tick);
        if (!(value <= scale->high * (1 + 1e-9)))
            break;
        double at = axis_place(scale, value);
        if (fabs(at - last) < 24)
            continue;
        last = at;
        if (is_upright) {
            draw_line(page, "grid", start, at, stop, at);
            open_text(page, "end", start - 6, at + 4);
        } else {
            draw_line(page, "grid", at, start, at, stop);
            open_text(page, "middle", at, start + 17);
        }
        buffer_printf(page, "%s%s</text>", NUMBER_TEXT(value * (is_share ? 100 : 1), 6),
                      is_share ? "%" : "");
    }
}

void open_figure(buffer *page, const char *title, const char *subtitle, int width, size_t height)
{
    buffer_printf(page, "<figure><figcaption>%s <span>", title);
    markup_text(page, subtitle ? subtitle : "");
    buffer_printf(page, "</span></figcaption><svg viewBox=\"0 0 %d %zu\" role=\"img\" ", width,
                  height);
    buffer_printf(page, "aria-label=\"%s\">", title);
}
