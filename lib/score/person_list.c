#include "score/person_list.h"

#include "base/number.h"
#include "genotype/roster.h"
#include "io/table.h"

static int add_form(person_list *list, span form, uint8_t sex, cairs_error *error)
{
    size_t count = list->people.count;
    size_t number = names_add(&list->people, form);
    if (number == count)
        buffer_append(&list->sexes, &sex, 1);
    if (number == NOT_FOUND || list->sexes.failed)
        return FAIL_MEMORY(error);
    if (list->sexes.bytes[number] != (char)sex)
        list->sexes.bytes[number] = SEX_UNKNOWN;
    return CAIRS_OK;
}

static span join(buffer *scratch, span family, const char *separator, span identifier)
{
    scratch->size = 0;
    buffer_append(scratch, family.bytes, family.size);
    buffer_append_text(scratch, separator);
    buffer_append(scratch, identifier.bytes, identifier.size);
    return scratch->failed ? span_of("") : (span){scratch->bytes, scratch->size};
}

bool person_is_listed(const person_list *list, buffer *scratch, span family, span identifier)
{
    return names_find(&list->people, identifier) != NOT_FOUND ||
           names_find(&list->people, join(scratch, family, "\t", identifier)) != NOT_FOUND;
}

/* A pair is kept in each form that a person can have: with their family, without one, and joined as
 * for repeated IIDs. */
static int add_entry(person_list *list, buffer *scratch, span family, span identifier, uint8_t sex,
                     cairs_error *error)
{
    size_t count = list->people.count;
    if (family.size) {
        TRY(add_form(list, join(scratch, family, "\t", identifier), sex, error));
        TRY(add_form(list, join(scratch, span_of(""), "\t", identifier), sex, error));
        TRY(add_form(list, join(scratch, family, "_", identifier), sex, error));
    } else {
        TRY(add_form(list, identifier, sex, error));
    }
    list->entries += list->people.count > count;
    return scratch->failed ? FAIL_MEMORY(error) : CAIRS_OK;
}

/* A sex goes by the identifier alone, or by FID_IID where those repeat. */
static int read_table(person_list *list, buffer *scratch, const cairs_table *table, bool with_sex,
                      cairs_error *error)
{
    size_t identifiers = table_find(table, "IID");
    size_t families = identifiers == NOT_FOUND ? NOT_FOUND : table_find(table, "FID");
    size_t sexes = NOT_FOUND;
    if (identifiers == NOT_FOUND && cairs_table_column_count(table) == 1)
        identifiers = 0;
    if (identifiers == NOT_FOUND)
        TRY(table_require(table, "sample_id", &identifiers, error));
    if (with_sex)
        TRY(table_require(table, "sex", &sexes, error));
    for (size_t row = 0; row < cairs_table_row_count(table); row++) {
        char digits[3][NUMBER_SIZE];
        span identifier = table_cell_text(table, identifiers, row, digits[0]);
        span family =
            families == NOT_FOUND ? span_of("") : table_cell_text(table, families, row, digits[1]);
        uint8_t sex =
            with_sex ? sex_code_parse(table_cell_text(table, sexes, row, digits[2])) : SEX_UNKNOWN;
        if (identifier.size)
            TRY(add_entry(list, scratch, family, identifier, sex, error));
        if (identifier.size && with_sex)
            TRY(add_form(list, identifier, sex, error));
    }
    return CAIRS_OK;
}

static span cut_word(span *rest)
{
    size_t size = 0;
    while (size < rest->size && !strchr(" \t,;", rest->bytes[size]))
        size++;
    span word = {rest->bytes, size};
    *rest = span_trim(span_skip(*rest, size + (size < rest->size)));
    bool quoted = size >= 2 && word.bytes[0] == '"' && word.bytes[size - 1] == '"';
    return quoted ? (span){word.bytes + 1, size - 2} : word;
}

/* Without the empty cells that a spreadsheet adds. */
static span trim_line(span line)
{
    while (line.size && strchr(" \t\r,;", line.bytes[line.size - 1]))
        line.size--;
    return span_trim(line);
}

/* A line is an identifier, which may hold spaces, or FID and IID as PLINK has it. */
static int read_lines(person_list *list, buffer *scratch, span text, cairs_error *error)
{
    while (text.size) {
        span line = trim_line(span_cut(&text, '\n'));
        span rest = line;
        span first = cut_word(&rest);
        span second = cut_word(&rest);
        if (first.size == 0 && second.size == 0)
            continue;
        if (second.size == 0) {
            TRY(add_entry(list, scratch, span_of(""), first, SEX_UNKNOWN, error));
            continue;
        }
        TRY(add_entry(list, scratch, first, second, SEX_UNKNOWN, error));
        bool quoted = line.bytes[0] == '"' && line.bytes[line.size - 1] == '"';
        span whole = quoted ? (span){line.bytes + 1, line.size - 2} : line;
        TRY(add_form(list, whole, SEX_UNKNOWN, error));
    }
    return CAIRS_OK;
}

/* A list has no header as a rule, so it is a table only if it has one that is known. */
static bool has_header(span text)
{
    enum { MOST_TITLE_LINES = 20 };
    for (size_t lines = 0; text.size && lines < MOST_TITLE_LINES; lines++)
        for (span line = span_trim(span_cut(&text, '\n')); line.size;) {
            span word = cut_word(&line);
            span next = line;
            if (name_is(word, "iid", NULL) || name_is(word, "sampleid", NULL) ||
                (name_is(word, "sample", NULL) && name_is(cut_word(&next), "id", NULL)))
                return true;
        }
    return false;
}

/* The file is read once, since it may be a pipe. */
static int read_file(person_list *list, buffer *scratch, const char *path, cairs_error *error)
{
    stream *input;
    buffer text = {0};
    cairs_table *table = NULL;
    TRY(stream_open_path(&input, path, error));
    int status = stream_read_all(input, &text, LONGEST_LINE / 4, error);
    span lines = span_without_mark(text.size ? (span){text.bytes, text.size} : span_of(""));
    if (status == CAIRS_OK && memchr(lines.bytes, '\0', lines.size))
        status = FAIL(error, CAIRS_ERROR_FORMAT, "%s: not UTF-8 text", path);
    for (size_t i = 0; i < text.size; i++)
        if (text.bytes[i] == '\r' && text.bytes[i + 1] != '\n')
            text.bytes[i] = '\n';
    if (status == CAIRS_OK && has_header(lines))
        status = table_read_text(&table, path, lines, error);
    if (status == CAIRS_OK)
        status = table ? read_table(list, scratch, table, false, error)
                       : read_lines(list, scratch, lines, error);
    cairs_table_free(table);
    buffer_release(&text);
    stream_close(input);
    return status;
}

int person_list_read(person_list *list, const settings *chosen, const char *name,
                     cairs_error *error)
{
    size_t count = setting_count(chosen, name);
    if (count == 0)
        return CAIRS_OK;
    list->given = true;
    bool with_sex = strcmp(name, "sex") == 0;
    buffer scratch = {0};
    const cairs_table *table;
    cairs_table *owned = NULL;
    int status;
    if (!with_sex && !setting_table_at(chosen, name, count - 1))
        status = read_file(list, &scratch, setting_text(chosen, name), error);
    else if ((status = table_from_setting(&table, &owned, chosen, name, count - 1, error)) ==
             CAIRS_OK)
        status = read_table(list, &scratch, table, with_sex, error);
    cairs_table_free(owned);
    buffer_release(&scratch);
    return status;
}

void person_list_release(person_list *list)
{
    names_release(&list->people);
    buffer_release(&list->sexes);
}
