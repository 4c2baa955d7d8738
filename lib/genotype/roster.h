/* What every format does to become a reader: the common fields, and the list of people. */
#ifndef CAIRS_GENOTYPE_ROSTER_H
#define CAIRS_GENOTYPE_ROSTER_H

#include "genotype/reader.h"

/* A zeroed struct of `size` bytes that starts with a reader, or NULL. `input` may be NULL. */
void *reader_new(size_t size, const char *format, source *input);

/* Like reader_close, but leaves the source open: for a format that fails while it is opening. */
void reader_discard(reader *self);

/* People in the order of a file. Starts zeroed. */
typedef struct roster {
    size_t count;
    buffer identifiers, families, sexes;
    bool has_families, has_sexes;
} roster;

/* `family` may be empty or "0" for none. Fails for an empty identifier and past MOST_PEOPLE. `name`
 * is the file, for messages. */
int roster_add(roster *people, const char *name, span family, span identifier, uint8_t sex,
               cairs_error *error);

/* Fills the reader's people, families and sexes. Where identifiers repeat everyone becomes FID_IID,
 * and it is an error if those repeat too. */
int roster_give(roster *people, const char *name, reader *self, cairs_error *error);
void roster_release(roster *people);

/* Reads 1, M or male and 2, F or female. */
uint8_t sex_code_parse(span text);

#endif
