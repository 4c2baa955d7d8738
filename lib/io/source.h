/* Raw bytes from a file, a pipe or memory. Files are read, never mapped: a mapped file that shrinks
 * kills the host. */
#ifndef CAIRS_IO_SOURCE_H
#define CAIRS_IO_SOURCE_H

#include "base/buffer.h"
#include "base/span.h"

enum { SOURCE_HEAD_SIZE = 512 };

typedef struct source {
    char *name; /* the path, or what messages call a buffer */
    int descriptor;
    const char *memory;
    bool seekable;
    uint64_t size;   /* when it was opened; 0 for a pipe */
    uint64_t offset; /* where source_read goes on */
    span head;       /* the first bytes, for telling formats apart; reading starts before them */
    char head_bytes[SOURCE_HEAD_SIZE];
} source;

int source_open(source **out, const char *path, cairs_error *error);

/* Borrows `bytes`. */
int source_open_memory(source **out, const char *name, const void *bytes, size_t size,
                       cairs_error *error);
void source_close(source *input);

/* Reads on from `offset`. Fewer bytes than `size` come back only at the end. */
int source_read(source *input, void *bytes, size_t size, size_t *got, cairs_error *error);

/* Reads exactly `size` bytes of a seekable source, from any thread, or says that it is truncated.
 */
int source_read_at(const source *input, uint64_t offset, void *bytes, size_t size,
                   cairs_error *error);

#endif
