#include "genotype/companions.h"

#include "genotype/roster.h"
#include "io/stream.h"

#include <stdlib.h>
#include <unistd.h>

static void name_companion(buffer *path, const char *name, const char *ending)
{
    const char *dot = strrchr(name, '.');
    bool adds = ending[0] == '+';
    path->size = 0;
    buffer_append(path, name,
                  adds || !dot || strchr(dot, '/') ? strlen(name) : (size_t)(dot - name));
    buffer_append_text(path, ending + adds);
}

int companion_find(char **path, const source *input, const char *const *endings, cairs_error *error)
{
    buffer name = {0};
    *path = NULL;
    for (; !input->memory && *endings && !name.failed; endings++) {
        name_companion(&name, input->name, *endings);
        if (!name.failed && access(name.bytes, F_OK) == 0) {
            *path = name.bytes;
            return CAIRS_OK;
        }
    }
    bool failed = name.failed;
    buffer_release(&name);
    return failed ? FAIL_MEMORY(error) : CAIRS_OK;
}

int companion_require(char **path, const source *input, const char *const *endings,
                      cairs_error *error)
{
    *path = NULL;
    if (input->memory || !input->seekable)
        return FAIL(error, CAIRS_ERROR_ARGUMENT,
                    "%s: PLINK genotypes must be given by their path, not through a pipe or a "
                    "buffer, because their people and variants are in other files",
                    input->name);
    TRY(companion_find(path, input, endings, error));
    if (*path)
        return CAIRS_OK;
    buffer name = {0};
    name_companion(&name, input->name, endings[0]);
    int status = name.failed ? FAIL_MEMORY(error)
                             : FAIL(error, CAIRS_ERROR_FILE, "%s: its companion file %s is missing",
                                    input->name, name.bytes);
    buffer_release(&name);
    return status;
}

/* ---- Lists of people ---- */

enum { LINES_SIZE = 1 << 18, FAM_SEX_COLUMN = 4 };

typedef struct people_list {
    const char *path;
    size_t line_number;
    size_t family, identifier, sex; /* columns, or NOT_FOUND */
    size_t width;                   /* the fields that a row needs; 0 until the columns are known */
    bool is_exact;                  /* a row may have no more */
    bool has_types;
    roster people;
} people_list;

typedef int (*line_reader)(people_list *list, span line, cairs_error *error);

static int add_person(people_list *list, span line, cairs_error *error)
{
    span family = span_of("");
    span identifier = family;
    uint8_t sex = SEX_UNKNOWN;
    size_t count = 0;
    for (span field; (count < list->width || list->is_exact) && (field = field_cut(&line)).size;
         count++) {
        if (count == list->family)
            family = field;
        else if (count == list->identifier)
            identifier = field;
        else if (count == list->sex)
            sex = sex_code_parse(field);
    }
    if (count != list->width)
        return FAIL(error, CAIRS_ERROR_FORMAT,
                    "%s, line %zu: %zu fields where %zu are expected; spaces and tabs both end one",
                    list->path, list->line_number, count, list->width);
    return roster_add(&list->people, list->path, family, identifier, sex, error);
}

static size_t find_column(span header, const char *name)
{
    span field;
    for (size_t i = 0; (field = field_cut(&header)).size; i++)
        if (span_is_caseless(field, name))
            return i;
    return NOT_FOUND;
}

static int read_plink_line(people_list *list, span line, cairs_error *error)
{
    if (line.bytes[0] == '#' && list->people.count == 0) {
        span header = span_skip(line, 1);
        size_t identifier = find_column(header, "IID");
        size_t family = find_column(header, "FID");
        if (identifier == 0 || (identifier == 1 && family == 0)) {
            list->family = family;
            list->identifier = identifier;
            list->sex = find_column(header, "SEX");
            list->width = (list->sex == NOT_FOUND ? identifier : list->sex) + 1;
        }
        return CAIRS_OK;
    }
    if (list->width == 0) {
        list->identifier = 1;
        list->sex = FAM_SEX_COLUMN;
        list->width = field_count(line) > FAM_SEX_COLUMN ? field_count(line) : FAM_SEX_COLUMN + 2;
        list->is_exact = true;
    }
    return add_person(list, line, error);
}

static int read_oxford_line(people_list *list, span line, cairs_error *error)
{
    if (list->has_types)
        return add_person(list, line, error);
    if (list->width == 0) {
        list->identifier = find_column(line, "ID_2") == 1 || find_column(line, "IID") == 1;
        list->family = list->identifier ? 0 : NOT_FOUND;
        list->sex = find_column(line, "sex");
        list->width = field_count(line);
        list->is_exact = true;
        return CAIRS_OK;
    }
    list->has_types = true;
    if (span_is(field_cut(&line), "0"))
        return CAIRS_OK;
    return FAIL(error, CAIRS_ERROR_FORMAT,
                "%s, line %zu: a .sample file needs a line of column types here, starting with 0",
                list->path, list->line_number);
}

static int read_lines(people_list *list, stream *input, buffer *lines, line_reader read_line,
                      cairs_error *error)
{
    do {
        TRY(stream_read_lines(input, lines, LINES_SIZE, error));
        span rest = {lines->bytes, lines->size};
        if (list->line_number == 0)
            rest = span_without_mark(rest);
        while (rest.size) {
            span line = span_trim(span_cut_line(&rest));
            list->line_number++;
            if (line.size)
                TRY(read_line(list, line, error));
        }
    } while (lines->size);
    if (list->people.count == 0)
        return FAIL(error, CAIRS_ERROR_FORMAT, "%s: it lists no samples", list->path);
    return CAIRS_OK;
}

static int read_people(reader *self, const char *path, line_reader read_line, cairs_error *error)
{
    people_list list = {.path = path};
    buffer lines = {0};
    stream *input;
    TRY(stream_open_path(&input, path, error));
    int status = read_lines(&list, input, &lines, read_line, error);
    if (status == CAIRS_OK)
        status = roster_give(&list.people, path, self, error);
    roster_release(&list.people);
    buffer_release(&lines);
    stream_close(input);
    return status;
}

int plink_people_read(reader *self, const char *path, cairs_error *error)
{
    return read_people(self, path, read_plink_line, error);
}

int oxford_people_read(reader *self, const char *path, cairs_error *error)
{
    return read_people(self, path, read_oxford_line, error);
}

int companion_check_people(const reader *self, size_t count, const char *path, cairs_error *error)
{
    if (count == self->people.count)
        return CAIRS_OK;
    return FAIL(error, CAIRS_ERROR_FORMAT,
                "%s: it has %zu samples, but %s lists %zu: the list is truncated, or the files do "
                "not belong together",
                self->name, count, path, self->people.count);
}
