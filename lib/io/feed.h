/* A source's contents in pieces, which are taken in order and can be unpacked on many threads. */
#ifndef CAIRS_IO_FEED_H
#define CAIRS_IO_FEED_H

#include "io/bgzf.h"
#include "io/stream.h"

typedef struct feed_block feed_block;

/* Starts zeroed, and can be used again and again. */
typedef struct feed_piece {
    buffer packed;
    feed_block *blocks;
    size_t block_count, block_capacity;
    struct libdeflate_decompressor *inflater;
    uint64_t offset; /* for a file that is not compressed, the bytes to read */
    size_t size;
    bool last;
} feed_piece;

typedef struct feed {
    source *input;
    bool is_bgzf;
    stream *serial; /* for gzip, zstd and plain pipes, which are read as a piece is taken */
    bool ended;

    buffer ahead; /* what has been peeked at, of which `skipped` bytes are used up */
    size_t skipped;
    feed_piece own;

    buffer window; /* BGZF blocks as they are in the file, from `window_offset` on */
    uint64_t window_offset;
    uint64_t next_block;
    size_t read_size;
    bool after_marker;
    const bgzf_range *ranges;
    size_t range_count;
} feed;

/* Borrows `input`. */
int feed_open(feed **out, source *input, cairs_error *error);
void feed_close(feed *self);

/* Shows the next `size` bytes or more, or all that are left, until the feed is next used. */
int feed_peek(feed *self, size_t size, span *ahead, cairs_error *error);

/* Shows the first SOURCE_HEAD_SIZE bytes or more, after any UTF-8 byte order mark. */
int feed_peek_start(feed *self, span *start, cairs_error *error);

/* Uses up bytes that have been peeked at. */
void feed_skip(feed *self, size_t size);

/* Uses up the next line and shows it without its ending. Its `bytes` are NULL past the last. */
int feed_line(feed *self, span *line, cairs_error *error);

/* From here on, gives only these sorted, separate parts of a BGZF file. Borrows `ranges`. */
void feed_select(feed *self, const bgzf_range *ranges, size_t count);

/* A piece of about `size` bytes is appended to `contents` by taking it, one thread at a time, and
 * then unpacking it. Bytes that have been peeked at are not part of any. */
int feed_take(feed *self, feed_piece *piece, size_t size, buffer *contents, cairs_error *error);
int feed_unpack(const feed *self, feed_piece *piece, buffer *contents, cairs_error *error);
void feed_piece_release(feed_piece *piece);

#endif
