/* Text to and from a field: padding, quotes, and the marks that keep it text in a spreadsheet. */
#include "io/delimited.h"

#include "base/number.h"

/* ---- Reading ---- */

static span trim_padding(span text)
{
    static const char NO_BREAK_SPACE[] = "\xC2\xA0";
    for (;;) {
        text = span_trim(text);
        if (span_starts_with(text, NO_BREAK_SPACE))
            text = span_skip(text, 2);
        else if (text.size >= 2 && span_is(span_skip(text, text.size - 2), NO_BREAK_SPACE))
            text.size -= 2;
        else
            return text;
    }
}

static bool is_quoted(span text)
{
    return text.size >= 2 && text.bytes[0] == '"' && text.bytes[text.size - 1] == '"';
}

static span unquote(span quoted, buffer *scratch)
{
    span rest = {quoted.bytes + 1, quoted.size - 2};
    if (!memchr(rest.bytes, '"', rest.size))
        return rest;
    scratch->size = 0;
    char *plain = buffer_reserve(scratch, rest.size);
    if (!plain)
        return span_of("");
    for (size_t i = 0; i < rest.size; i++) {
        plain[scratch->size++] = rest.bytes[i];
        i += rest.bytes[i] == '"' && rest.bytes[i + 1] == '"';
    }
    return (span){plain, scratch->size};
}

/* Whether a spreadsheet would take the text for a formula, once any apostrophes are taken off. */
static bool looks_like_formula(span text)
{
    while (text.size && (text.bytes[0] == '\'' || is_blank(text.bytes[0])))
        text = span_skip(text, 1);
    return text.size && strchr("=+-@", text.bytes[0]);
}

span field_text(span field, buffer *scratch)
{
    span text = trim_padding(field);
    if (is_quoted(text))
        text = unquote(text, scratch);
    /* The two ways in which a file tells a spreadsheet that a cell is text: ="007" and '=text. */
    if (span_starts_with(text, "=") && is_quoted(span_skip(text, 1)) &&
        !memchr(text.bytes + 2, '"', text.size - 3))
        return (span){text.bytes + 2, text.size - 3};
    return span_starts_with(text, "'") && looks_like_formula(text) ? span_skip(text, 1) : text;
}

bool field_is_empty(span field)
{
    span text = trim_padding(field);
    return text.size == 0 || span_is(text, "\"\"");
}

/* ---- Writing ---- */

/* A spreadsheet shows up to this many digits in full. */
enum { SHOWN_DIGITS = 11 };

static bool holds_any(span text, const char *letters)
{
    for (; *letters; letters++)
        if (memchr(text.bytes, *letters, text.size))
            return true;
    return false;
}

/* Text such as 12 or -1.5, which a spreadsheet shows as it is written. */
static bool is_shown_number(span text)
{
    char shown[NUMBER_SIZE];
    double value;
    return text.size <= SHOWN_DIGITS && !holds_any(text, "e") && number_parse(text, &value) &&
           number_format(shown, value) && span_is(text, shown);
}

/* The size of a month's three letters at the start of the text, or 0. */
static size_t month_size(span text)
{
    for (span rest = span_of("jan feb mar apr may jun jul aug sep oct nov dec");
         text.size > 3 && rest.size;)
        if (span_equal_caseless(span_cut(&rest, ' '), (span){text.bytes, 3}))
            return 3;
    return 0;
}

/* Text that a spreadsheet would turn into another number or a date: 007, 1e5, 3-4, MAR1 or sixteen
 * digits. A version such as 0.1.0 is neither. */
static bool is_reworded(span text)
{
    if (!text.size || !is_digit(text.bytes[text.size - 1]))
        return false;
    size_t start = is_digit(text.bytes[0]) ? 0 : month_size(text);
    for (size_t i = start; i < text.size; i++)
        if (!is_digit(text.bytes[i]) && (i == 0 || !strchr("eE+-/:.", text.bytes[i])))
            return false;
    bool is_version = span_starts_with(text, "0.") && holds_any(span_skip(text, 2), ".");
    return !is_version && !is_shown_number(text);
}

/* TSV is for programs, which need an allele "-" or an identifier "-a1" as it is. People open it in
 * spreadsheets too, so what could call a function or another program is marked even there. */
static bool needs_apostrophe(span text, bool csv)
{
    if (!looks_like_formula(text))
        return false;
    return text.bytes[0] == '\'' || (csv ? !is_shown_number(text) : holds_any(text, "=(|!"));
}

static bool needs_quotes(span text, bool csv)
{
    for (size_t i = 0; i < text.size; i++) {
        char letter = text.bytes[i];
        if (letter == '"' || (is_blank(letter) && letter != ' ') ||
            (csv && (letter == ',' || letter == ';')))
            return true;
    }
    return trim_padding(text).size != text.size;
}

bool field_is_plain(span text, bool csv)
{
    return !needs_quotes(text, csv) && !needs_apostrophe(text, csv) && !(csv && is_reworded(text));
}

void append_field(buffer *line, span text, bool csv)
{
    if (field_is_plain(text, csv)) {
        buffer_append(line, text.bytes, text.size);
    } else if (csv && is_reworded(text)) {
        buffer_append_text(line, "\"=\"\"");
        buffer_append(line, text.bytes, text.size);
        buffer_append_text(line, "\"\"\"");
    } else {
        buffer_append_text(line, needs_apostrophe(text, csv) ? "\"'" : "\"");
        for (size_t i = 0; i < text.size; i++)
            buffer_append(line, text.bytes[i] == '"' ? "\"\"" : text.bytes + i,
                          text.bytes[i] == '"' ? 2 : 1);
        buffer_append_text(line, "\"");
    }
}
