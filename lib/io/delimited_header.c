/* Which separator a table has, and which of its first records is the header. */
#include "io/delimited.h"

#include "base/number.h"

#include <stdlib.h>

enum { MOST_SAMPLED = 48 };

/* What one record looks like under one separator. */
typedef struct shape {
    splitter start;
    size_t fields;
    size_t used;    /* fields up to the last that holds something */
    size_t filled;  /* fields that hold something */
    size_t numbers; /* fields that are a number */
    span first;
} shape;

/* The last comment above the first plain record, and the plain records that follow. */
typedef struct sample {
    shape comment;
    shape records[MOST_SAMPLED];
    size_t count;
} sample;

static shape shape_of(const splitter *start, const edge_list *list, buffer *scratch)
{
    shape found = {.start = *start, .fields = list->count - 1};
    for (size_t i = 0; i < found.fields; i++) {
        span field = field_between(start->text.bytes, list->edges + i);
        if (field_is_empty(field))
            continue;
        span text = field_text(field, scratch);
        double value;
        found.used = i + 1;
        found.filled++;
        found.numbers += text.size && (number_parse(text, &value) ||
                                       number_scan(text, ',', &value) == text.size);
    }
    found.first = span_trim(field_between(start->text.bytes, list->edges));
    return found;
}

static bool take_sample(sample *taken, splitter cutter)
{
    edge_list list = {0};
    buffer scratch = {0};
    split_result result = SPLIT_RECORD;
    taken->count = 0;
    taken->comment = (shape){0};
    while (taken->count < MOST_SAMPLED) {
        splitter start = cutter;
        list.count = 0;
        if ((result = split_record(&cutter, &list)) != SPLIT_RECORD)
            break;
        shape found = shape_of(&start, &list, &scratch);
        bool comment = span_starts_with(found.first, "#");
        if (comment && taken->count == 0)
            taken->comment = found;
        else if (!comment && found.filled)
            taken->records[taken->count++] = found;
    }
    bool fine = result != SPLIT_NO_MEMORY && !scratch.failed;
    free(list.edges);
    buffer_release(&scratch);
    return fine;
}

/* The commonest number of fields in use; of two that are as common, the larger. */
static size_t usual_width(const sample *taken)
{
    size_t width = 0;
    size_t most = 0;
    for (size_t i = 0; i < taken->count; i++) {
        size_t used = taken->records[i].used;
        size_t count = 0;
        for (size_t j = 0; j < taken->count; j++)
            count += taken->records[j].used == used;
        if (count > most || (count == most && used > width)) {
            most = count;
            width = used;
        }
    }
    return width;
}

/* "#FID IID" is a header; "# exported on Monday" is not, even above four columns. */
static bool comment_is_header(const sample *taken, size_t width)
{
    const shape *comment = &taken->comment;
    if (!comment->filled || comment->used < width || span_starts_with(comment->first, "##"))
        return false;
    if (taken->count == 0 || taken->records[0].numbers)
        return true;
    if (taken->count > 1 && taken->records[1].numbers)
        return false;
    return comment->used == width && comment->first.size > 1 &&
           !memchr(comment->first.bytes, ' ', comment->first.size);
}

/* The first record that is as wide as the table and mostly filled. `below` is the index of the
 * record after it. */
static const shape *choose_header(const sample *taken, size_t *below)
{
    size_t width = usual_width(taken);
    *below = 0;
    if (comment_is_header(taken, width))
        return &taken->comment;
    if (taken->count == 0)
        return NULL;
    size_t index = 0;
    while (index < taken->count &&
           (taken->records[index].used < width || taken->records[index].filled * 2 <= width))
        index++;
    if (index == taken->count)
        index = 0;
    /* Numbers mean data, so the names above it are a header that is too short. */
    if (index && taken->records[index].numbers && taken->records[index - 1].filled > 1)
        index--;
    /* Words above words are a title, such as "Patients, March" above two columns. */
    while (index + 2 < taken->count && taken->records[index + 2].numbers &&
           !taken->records[index + 1].numbers &&
           taken->records[index].fields != taken->records[index + 1].fields &&
           taken->records[index + 1].filled >= width)
        index++;
    *below = index + 1;
    return &taken->records[index];
}

/* Above 0 if most records bear the header out. A header of numbers counts for little. */
static size_t support_for(const sample *taken, const shape *header, size_t below)
{
    if (header->used < 2)
        return 0;
    size_t split = 0;
    size_t fitting = 0;
    for (size_t i = below; i < taken->count; i++) {
        const shape *record = &taken->records[i];
        split += record->fields > 1;
        fitting += record->fields >= header->used && record->used <= header->used;
    }
    if (split * 2 < taken->count - below)
        return 0;
    return 1 + split + fitting + (header->numbers ? 0 : 2 * MOST_SAMPLED);
}

/* Excel's first line, such as "sep=;". */
static char take_declared_separator(splitter *cutter)
{
    span rest = span_skip(cutter->text, cutter->at);
    size_t quoted = span_starts_with(rest, "\"");
    rest = span_skip(rest, quoted);
    if (rest.size < 6 + quoted || !span_is_caseless((span){rest.bytes, 4}, "sep=") ||
        !rest.bytes[4] || !strchr("\t;,| ", rest.bytes[4]))
        return 0;
    size_t end = 5;
    while (end < rest.size && rest.bytes[end] != '\n' && rest.bytes[end] != '\r')
        end++;
    end += end + 1 < rest.size && rest.bytes[end] == '\r' && rest.bytes[end + 1] == '\n';
    cutter->at += quoted + end + (end < rest.size);
    cutter->line++;
    return rest.bytes[4];
}

bool find_header(splitter *cutter)
{
    sample *taken = array_new(1, sizeof *taken);
    char declared[] = {take_declared_separator(cutter), '\0'};
    splitter top = *cutter;
    size_t best = 0;
    bool fine = taken != NULL;
    /* In order of preference. Spaces are also padding, so they are the last resort. */
    const char *candidates = declared[0] ? declared : "\t;,| ";
    for (const char *next = candidates; fine && *next && !(*next == ' ' && best); next++) {
        top.separator = *next;
        fine = take_sample(taken, top);
        size_t below;
        const shape *header = choose_header(taken, &below);
        size_t support = header ? support_for(taken, header, below) : 0;
        if (next == candidates || support > best) {
            *cutter = header ? header->start : top;
            best = support;
        }
    }
    free(taken);
    return fine;
}
