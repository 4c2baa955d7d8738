/* The container of packed models and pieces: a kind, a version and named sections of bytes, under a
 * checksum. Sections are aligned for any type, so arrays in them are used where they lie. */
#ifndef CAIRS_IO_ARCHIVE_H
#define CAIRS_IO_ARCHIVE_H

#include "base/job.h"
#include "io/source.h"

typedef struct archive archive;

/* `kind` is a word of up to 7 letters, such as "model". */
int archive_new(archive **out, const char *kind, uint32_t version, cairs_error *error);
void archive_free(archive *held);

/* The first borrows `bytes` for the archive's life; the second copies them. */
int archive_add(archive *held, const char *name, const void *bytes, size_t size,
                cairs_error *error);
int archive_add_copy(archive *held, const char *name, const void *bytes, size_t size,
                     cairs_error *error);

/* Identifies the contents: it covers every section's name and bytes. It detects accidents and is
 * no signature. */
uint64_t archive_checksum(const archive *held);

int archive_save(const archive *held, const char *path, cairs_error *error);

/* Whether a file's first bytes are those of an archive of this kind. */
bool archive_is(span head, const char *kind);

/* Reads it all and verifies the checksum. A version above `newest` is refused. */
int archive_load(archive **out, source *input, const char *kind, uint32_t newest, const job *work,
                 cairs_error *error);

/* NULL past the last. */
const char *archive_section_name(const archive *held, size_t index);

/* `bytes` is NULL if there is no such section. */
span archive_section(const archive *held, const char *name);

#endif
