/* Files that appear whole or not at all: written beside their place, then renamed into it. */
#ifndef CAIRS_IO_OUTPUT_H
#define CAIRS_IO_OUTPUT_H

#include "base/error.h"
#include "base/span.h"

typedef struct output output;

int output_open(output **out, const char *path, cairs_error *error);
int output_write(output *file, const void *bytes, size_t size, cairs_error *error);

/* Puts the file in place if `status` is CAIRS_OK and discards it otherwise. Releases `file`, which
 * may be NULL, and returns the final status. */
int output_finish(output *file, int status, cairs_error *error);

/* All three in one. */
int output_save(const char *path, const void *bytes, size_t size, cairs_error *error);

/* Fails if a file with contents is there and `is_kind` does not know its first bytes. */
int output_check_kind(const char *path, bool (*is_kind)(span head), const char *kind,
                      cairs_error *error);

#endif
