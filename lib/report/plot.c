#include "report/plot.h"

#include "report/drawing.h"
#include "report/markup.h"

enum { WIDTH = 480, HEIGHT = 340, LEFT = 58, RIGHT = 464, TOP = 10, BOTTOM = 294, MOST_BANDS = 3 };
enum { GREY = 7, FEW_TIMES = 11 };

/* The colours are Okabe and Ito's, which people with colour blindness can tell apart. */
const char PLOT_STYLE[] =
    "figure{margin:0;break-inside:avoid;min-width:0}"
    "figcaption{font-weight:600;overflow-wrap:anywhere}"
    "figcaption span{font-weight:400;color:#555;margin-left:.5em}"
    "figure>svg{width:100%;height:auto;font-size:13px;fill:#333}"
    ".grid{stroke:#e6e6e6}.guide{stroke:#888;stroke-dasharray:4 4}.middle{text-anchor:middle}"
    ".faded{fill:#777}.end{text-anchor:end}.strong{font-weight:600}.small{font-size:11px}"
    ".line{fill:none;stroke:currentColor;stroke-width:2}.dashed{stroke-dasharray:5 4}"
    ".bar{stroke:currentColor;stroke-width:1.4}.faint{opacity:.3}.dot{fill:currentColor}"
    ".band{fill:currentColor;opacity:.14}"
    ".legend{font-size:.85em;margin:0 0 0 3em;overflow-wrap:anywhere}"
    ".legend span{margin-right:1em;display:inline-block}"
    ".legend i{display:inline-block;width:1.1em;margin-right:.35em;vertical-align:middle;"
    "border-top:3px solid}.legend .dashed{border-top-style:dotted}"
    ".c0{color:#0072b2}.c1{color:#d55e00}.c2{color:#009e73}.c3{color:#cc79a7}"
    ".c4{color:#e69f00}.c5{color:#56b4e9}.c6{color:#333}.c7{color:#999}";

bool cell_is(const cairs_table *table, size_t row, const char *column, const char *text)
{
    const char *cell = cairs_table_text(table, row, column);
    return cell && text ? strcmp(cell, text) == 0 : cell == text;
}

static void append_fixed(buffer *page, const char *before, double value, int decimals,
                         bool is_share)
{
    double unit = pow(10, decimals);
    double units = round(fabs(value) * unit);
    buffer_append_text(page, before);
    if (decimals == 0 || !(units < 1e15))
        buffer_append_text(page, NUMBER_TEXT(round(value) + 0.0, units < 1e15 ? 15 : 3));
    else
        buffer_printf(page, "%s%lld.%0*lld", value < -1e-12 ? "-" : "", (long long)(units / unit),
                      decimals, (long long)fmod(units, unit));
    buffer_append_text(page, is_share ? "%" : "");
}

/* All three numbers have the decimals that give three digits of the estimate or of its margin; a
 * percentage has two. */
void append_estimate(buffer *page, const cairs_table *table, size_t row, const char *column,
                     bool is_share)
{
    double scale = is_share ? 100 : 1;
    double value = scale * cairs_table_number(table, row, column);
    double lower = scale * cairs_table_number(table, row, "lower");
    double size = fmax(fabs(value), value - lower);
    size = is_share ? fmin(10 * size, 99) : size;
    bool is_whole = !(size > 0) || (isnan(lower) && value == floor(value));
    int decimals = is_whole ? 0 : (int)fmin(fmax(2 - floor(log10(size)), 0), 9);
    append_fixed(page, "", value, decimals, is_share);
    if (isnan(lower))
        return;
    append_fixed(page, " (", lower, decimals, false);
    append_fixed(page, " to ", scale * cairs_table_number(table, row, "upper"), decimals, false);
    buffer_append_text(page, ")");
}

size_t find_row(const cairs_table *result, const char *statistic, const char *model)
{
    for (size_t row = 0; is_everyone(result, row); row++)
        if (cell_is(result, row, "statistic", statistic) &&
            (!model || cell_is(result, row, "model", model)))
            return row;
    return NOT_FOUND;
}

static void draw_axis_labels(buffer *page, const char *across, const char *upright)
{
    open_text(page, "middle", (LEFT + RIGHT) / 2.0, HEIGHT - 8);
    markup_text(page, across);
    buffer_printf(page, "</text><text class=\"middle\" transform=\"translate(12 %d)rotate(-90)\">",
                  (TOP + BOTTOM) / 2);
    markup_text(page, upright);
    buffer_append_text(page, "</text>");
}

static void append_key(buffer *page, size_t colour, bool is_dashed, const char *label)
{
    buffer_printf(page, "<span><i class=\"c%zu%s\"></i>", colour, is_dashed ? " dashed" : "");
    markup_text(page, label ? label : "");
    buffer_append_text(page, "</span>");
}

/* ---- Charts ---- */

void chart_add(chart *figure, series line)
{
    if (figure->count < MOST_SERIES)
        figure->lines[figure->count++] = line;
}

typedef struct canvas {
    buffer *page;
    const chart *figure;
    axis x, y;
} canvas;

static double x_of(const chart *figure, size_t row)
{
    double x = cairs_table_number(figure->table, row, figure->x);
    return figure->x_end ? (x + cairs_table_number(figure->table, row, figure->x_end)) / 2 : x;
}

/* A missing limit falls back on the estimate. */
static double y_of(const chart *figure, size_t row, const char *column)
{
    double y = cairs_table_number(figure->table, row, column);
    return isnan(y) ? cairs_table_number(figure->table, row, figure->y) : y;
}

static bool fit_axes(canvas *sheet)
{
    const chart *figure = sheet->figure;
    bool any = false;
    double highest = 0;
    for (const series *line = figure->lines; line < figure->lines + figure->count; line++) {
        for (size_t row = line->first; row < line->end; row++) {
            double y = y_of(figure, row, line->y ? line->y : figure->y);
            if (isnan(y) || isnan(x_of(figure, row)))
                continue;
            any = true;
            highest = fmax(highest, y);
            axis_include(&sheet->x, x_of(figure, row));
            axis_include(&sheet->y, y);
            if (figure->style == SERIES_POINTS || figure->count <= MOST_BANDS)
                axis_include(&sheet->y, y_of(figure, row, "upper"));
        }
    }
    /* One wide interval should not flatten the rest. */
    sheet->y.high = (highest > 0 ? fmin(sheet->y.high, 1.5 * highest) : sheet->y.high) * 1.04;
    if (figure->is_floored)
        sheet->y.low = fmax(sheet->y.low, -0.15 * sheet->y.high);
    if (figure->x_end)
        sheet->x.high = 100;
    if (figure->has_diagonal)
        sheet->x.high = sheet->y.high = fmax(sheet->x.high * 1.04, sheet->y.high);
    if (!(sheet->x.high > 1e-12))
        sheet->x.high = 1;
    if (!(sheet->y.high > 1e-12))
        sheet->y.high = figure->y_is_share ? 0.01 : 1;
    return any;
}

static void draw_points(const canvas *sheet, const series *line)
{
    const chart *figure = sheet->figure;
    bool is_crowded = line->end - line->first > 30;
    for (size_t row = line->first; row < line->end; row++) {
        if (isnan(y_of(figure, row, figure->y)) || isnan(x_of(figure, row)))
            continue;
        double x = axis_place(&sheet->x, x_of(figure, row));
        draw_line(sheet->page, is_crowded ? "bar faint" : "bar", x,
                  axis_place(&sheet->y, y_of(figure, row, "lower")), x,
                  axis_place(&sheet->y, y_of(figure, row, "upper")));
        buffer_printf(sheet->page, "<circle class=\"dot\" cx=\"%s\" cy=\"%s\" r=\"%s\"/>", AT(x),
                      AT(axis_place(&sheet->y, y_of(figure, row, figure->y))),
                      is_crowded ? "2.2" : "3.5");
    }
}

/* Adds a column's points to a path, forwards or backwards. A line ends where it leaves the chart.
 */
static void trace(const canvas *sheet, const series *line, const char *column, bool is_return)
{
    const chart *figure = sheet->figure;
    /* Steps between a few times would put every event late. */
    bool has_steps = figure->style == SERIES_STEPS && line->end - line->first > FEW_TIMES;
    for (size_t i = 0; i < line->end - line->first; i++) {
        size_t row = is_return ? line->end - 1 - i : line->first + i;
        double x = axis_place(&sheet->x, x_of(figure, row));
        double y = y_of(figure, row, column);
        if (y < sheet->y.low && i > 0 && !is_return) {
            double before = y_of(figure, row - 1, column);
            double from = axis_place(&sheet->x, x_of(figure, row - 1));
            x = from + (x - from) * (before - sheet->y.low) / (before - y);
        }
        if (i == 0 || !has_steps)
            buffer_printf(sheet->page, "%c%s %s", i || is_return ? 'L' : 'M', AT(x),
                          AT(axis_place(&sheet->y, y)));
        else if (is_return)
            buffer_printf(sheet->page, "V%sH%s", AT(axis_place(&sheet->y, y)), AT(x));
        else
            buffer_printf(sheet->page, "H%sV%s", AT(x), AT(axis_place(&sheet->y, y)));
        if (y < sheet->y.low)
            break;
    }
}

static void draw_series(const canvas *sheet, const series *line)
{
    if (sheet->figure->style == SERIES_POINTS) {
        draw_points(sheet, line);
        return;
    }
    if (sheet->figure->style == SERIES_STEPS && !line->y && sheet->figure->count <= MOST_BANDS) {
        buffer_append_text(sheet->page, "<path class=\"band\" d=\"");
        trace(sheet, line, "upper", false);
        trace(sheet, line, "lower", true);
        buffer_append_text(sheet->page, "Z\"/>");
    }
    buffer_printf(sheet->page, "<path class=\"line%s\" d=\"", line->y ? " dashed" : "");
    trace(sheet, line, line->y ? line->y : sheet->figure->y, false);
    buffer_append_text(sheet->page, "\"/>");
}

static size_t colour_of(const chart *figure, size_t line)
{
    return figure->lines[line].y ? GREY : (figure->first_colour + line) % MOST_SERIES;
}

void plot_chart(buffer *page, const chart *figure)
{
    canvas sheet = {page, figure, {.from = LEFT, .to = RIGHT}, {.from = BOTTOM, .to = TOP}};
    if (!fit_axes(&sheet))
        return;
    open_figure(page, figure->title, figure->subtitle, WIDTH, HEIGHT);
    draw_ticks(page, &sheet.x, false, figure->x_is_share, BOTTOM, TOP);
    draw_ticks(page, &sheet.y, true, figure->y_is_share, LEFT, RIGHT);
    draw_axis_labels(page, figure->x_label, figure->y_label);
    if (figure->has_diagonal)
        draw_line(page, "guide", LEFT, BOTTOM, RIGHT, TOP);
    if (figure->is_floored)
        draw_line(page, "guide", LEFT, axis_place(&sheet.y, 0), RIGHT, axis_place(&sheet.y, 0));
    for (size_t i = 0; i < figure->count; i++) {
        buffer_printf(page, "<g class=\"c%zu\">", colour_of(figure, i));
        draw_series(&sheet, &figure->lines[i]);
        buffer_append_text(page, "</g>");
    }
    buffer_append_text(page, "</svg><p class=\"legend\">");
    for (size_t i = 0; i < figure->count && figure->lines[i].label; i++)
        append_key(page, colour_of(figure, i), figure->lines[i].y != NULL, figure->lines[i].label);
    buffer_append_text(page, "</p></figure>\n");
}

/* ---- Reclassification ---- */

static void draw_category(buffer *page, const cairs_table *table, size_t row, double x, double y,
                          bool is_upright)
{
    double from = 100 * cairs_table_number(table, row, "new_from");
    double to = 100 * cairs_table_number(table, row, "new_to");
    buffer_printf(page, "<text class=\"middle small\" transform=\"translate(%s %s)%s\">", AT(x),
                  AT(y), is_upright ? "rotate(-90)" : "");
    if (from == 0 || to == 100)
        buffer_printf(page, "%s%s%%</text>", from == 0 ? "&lt;" : "&#8805;",
                      NUMBER_TEXT(from == 0 ? to : from, 6));
    else
        buffer_printf(page, "%s&#8211;%s%%</text>", NUMBER_TEXT(from, 6), NUMBER_TEXT(to, 6));
}

void plot_reclassification(buffer *page, const cairs_table *table, size_t first, size_t end)
{
    size_t side = (size_t)lround(sqrt((double)(end - first)));
    double width = (RIGHT - LEFT) / (double)side;
    double height = (BOTTOM - TOP) / (double)side;
    double scale = fmin(1, 5 / (double)side);
    open_figure(page, "Reclassification", "people in each pair of categories", WIDTH, HEIGHT);
    draw_axis_labels(page, cairs_table_text(table, first, "later"),
                     cairs_table_text(table, first, "earlier"));
    for (size_t i = 0; i < side; i++) {
        draw_category(page, table, first + i, LEFT + ((double)i + 0.5) * width, BOTTOM + 15, false);
        draw_category(page, table, first + i, LEFT - 9, BOTTOM - ((double)i + 0.5) * height, true);
    }
    for (size_t cell = 0; cell < side * side; cell++) {
        size_t earlier = cell / side;
        size_t later = cell % side;
        double people = cairs_table_number(table, first + cell, "n");
        double risk = cairs_table_number(table, first + cell, "observed");
        buffer_printf(page,
                      "<g class=\"c%d\" transform=\"translate(%s %s)\"><rect class=\"dot\" "
                      "opacity=\"%s\" x=\"%s\" y=\"%s\" width=\"%s\" height=\"%s\"/>",
                      later == earlier ? GREY : later > earlier,
                      AT(LEFT + ((double)later + 0.5) * width),
                      AT(BOTTOM - ((double)earlier + 0.5) * height), people > 0 ? ".24" : ".06",
                      AT(1 - width / 2), AT(1 - height / 2), AT(width - 2), AT(height - 2));
        buffer_printf(page, "<g class=\"middle\" transform=\"scale(%s)\">", NUMBER_TEXT(scale, 3));
        buffer_printf(page, "<text class=\"strong\" y=\"%d\">%s</text>", people > 0 ? -8 : 4,
                      NUMBER_TEXT(people, 15));
        if (people > 0)
            buffer_printf(page, "<text class=\"small\" y=\"6\">events %s</text>",
                          NUMBER_TEXT(cairs_table_number(table, first + cell, "events"), 15));
        if (!isnan(risk))
            buffer_printf(page, "<text class=\"small\" y=\"19\">risk %s%%</text>",
                          NUMBER_TEXT(100 * risk, 2));
        buffer_append_text(page, "</g></g>");
    }
    buffer_append_text(page, "</svg><p class=\"legend\">");
    append_key(page, 1, false, "moved up");
    append_key(page, 0, false, "moved down");
    buffer_append_text(page, "</p></figure>\n");
}

void plot_moves(buffer *page, const cairs_table *table, size_t first, size_t end)
{
    buffer_append_text(page, "<figure><figcaption>Reclassification <span>");
    markup_text(page, cairs_table_text(table, first, "model"));
    buffer_append_text(page, "</span></figcaption><table><thead><tr><th>Move</th><th>People</th>"
                             "<th>Events</th><th>Observed risk</th></tr></thead>");
    for (size_t row = first; row < end; row++) {
        buffer_printf(page, "<tr><td>%s</td><td>%s</td><td>%s</td><td>",
                      cairs_table_text(table, row, "move"),
                      NUMBER_TEXT(cairs_table_number(table, row, "n"), 15),
                      NUMBER_TEXT(cairs_table_number(table, row, "events"), 15));
        append_estimate(page, table, row, "observed", true);
        buffer_append_text(page, "</td></tr>");
    }
    buffer_append_text(page, "</table></figure>\n");
}
