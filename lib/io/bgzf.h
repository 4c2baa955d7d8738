/* BGZF: gzip cut into blocks of at most 64 KB that state their own size (SAM specification 4.1). */
#ifndef CAIRS_IO_BGZF_H
#define CAIRS_IO_BGZF_H

#include "io/source.h"

enum { BGZF_HEADER_SIZE = 18, BGZF_MARKER_SIZE = 28, BGZF_LARGEST_BLOCK = 1 << 16 };

/* Both ends are virtual offsets: a block's place in the file << 16 | a place in its contents. */
typedef struct bgzf_range {
    uint64_t begin, end;
} bgzf_range;

struct libdeflate_decompressor;

/* The size of the block that `bytes` starts with, or 0 if they do not start with a block header. */
size_t bgzf_block_size(span bytes);

/* The size that a whole block says its contents have. */
size_t bgzf_content_size(span block);

/* Writes the contents of a whole block, and returns false if they or their checksum are wrong. */
bool bgzf_inflate(struct libdeflate_decompressor *inflater, span block, char *contents);

#endif
