/* The files in a small zip archive that is held in memory (PKWARE's APPNOTE). */
#ifndef CAIRS_IO_ZIP_H
#define CAIRS_IO_ZIP_H

#include "base/buffer.h"
#include "base/span.h"

typedef struct zip {
    const char *name; /* for messages */
    span bytes;
    span directory;
    size_t files_left;
    size_t allowance; /* of unpacked bytes, for all the files together */
} zip;

bool zip_is(span head);

/* Borrows `name` and `bytes`, and needs no release. */
int zip_open(zip *out, const char *name, span bytes, size_t allowance, cairs_error *error);

/* Replaces `contents` with the next file's, while `files_left` is not 0. */
int zip_next(zip *self, span *file_name, buffer *contents, cairs_error *error);

#endif
