/* A source's contents in order, decompressed if its first bytes say so. */
#ifndef CAIRS_IO_STREAM_H
#define CAIRS_IO_STREAM_H

#include "io/source.h"

/* A VCF line for a million people with many fields is about a tenth of this. */
#define LONGEST_LINE ((size_t)1 << 30)

/* For stream_read_lines, whose files have no column for each person. */
#define LONGEST_TEXT_LINE ((size_t)1 << 26)

typedef struct stream stream;

/* Borrows `input`. */
int stream_open(stream **out, source *input, cairs_error *error);
int stream_open_path(stream **out, const char *path, cairs_error *error);
void stream_close(stream *input);
const char *stream_name(const stream *input);

/* For contents that will be held in memory: from here on, refuses to inflate a small file to a
 * huge one. */
void stream_limit_growth(stream *input);

/* Fewer bytes than `size` come back only at the end. Compressed data that stops early is an error.
 */
int stream_read(stream *input, void *bytes, size_t size, size_t *got, cairs_error *error);

/* Replaces `lines` with about `size` bytes of whole lines, and leaves it empty at the end. Only the
 * last line of the stream can lack its newline. Do not mix this with stream_read. */
int stream_read_lines(stream *input, buffer *lines, size_t size, cairs_error *error);

/* Appends all that is left, or refuses more than `limit` bytes. */
int stream_read_all(stream *input, buffer *contents, size_t limit, cairs_error *error);

#endif
