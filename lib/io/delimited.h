/* The syntax of delimited text: records, fields, quotes, and where the header is. */
#ifndef CAIRS_IO_DELIMITED_H
#define CAIRS_IO_DELIMITED_H

#include "base/buffer.h"
#include "base/cpu.h"
#include "base/span.h"

/* Cuts text into records. The text is under 4 GB and has BUFFER_SLACK readable bytes after it. */
typedef struct splitter {
    span text;
    bool last;      /* nothing follows the text */
    char separator; /* ' ' stands for any run of spaces and tabs */
    cpu_kind cpu;
    size_t at;   /* where the next record starts */
    size_t line; /* and on which line */
} splitter;

/* Field i of a record lies between the bytes at edges[i] and edges[i + 1]. The first edge is the
 * byte before the record, which wraps round to UINT32_MAX at the start of the text. */
typedef struct edge_list {
    uint32_t *edges;
    size_t count, capacity;
} edge_list;

typedef enum split_result {
    SPLIT_RECORD,
    SPLIT_END, /* no whole record is left */
    SPLIT_OPEN_QUOTE,
    SPLIT_NO_MEMORY
} split_result;

/* Appends the edges of the next record. Any other result leaves both arguments as they were. */
split_result split_record(splitter *cutter, edge_list *list);

/* LF, CRLF and CR each end a line. Reads one byte past the last. */
size_t count_line_ends(const char *bytes, size_t size);

static inline span field_between(const char *text, const uint32_t *edge)
{
    uint32_t start = edge[0] + 1;
    return (span){text + start, edge[1] - start};
}

/* A field without its padding and quotes. The result may lie in `scratch`, which may fail. */
span field_text(span field, buffer *scratch);

/* Whether it holds nothing but padding or an empty pair of quotes. */
bool field_is_empty(span field);

/* Appends text as a field of TSV or CSV that field_text reads back, and that a spreadsheet does not
 * run. In CSV it does not reword it either. A plain field is the text itself. */
void append_field(buffer *line, span text, bool csv);
bool field_is_plain(span text, bool csv);

/* Chooses the separator from the first records, and moves `cutter` past any title and comments to
 * the header. Returns false without memory. */
bool find_header(splitter *cutter);

#endif
