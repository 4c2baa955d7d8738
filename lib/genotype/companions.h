/* The text files that go with binary genotypes: finding them, splitting their lines, and the lists
 * of people (.fam, .psam, .sample) and of variants (.bim, .pvar). */
#ifndef CAIRS_GENOTYPE_COMPANIONS_H
#define CAIRS_GENOTYPE_COMPANIONS_H

#include "genotype/catalog.h"
#include "genotype/packed.h"

/* Looks for a file named as `input` with one of `endings`, a list that ends with NULL, in place of
 * its own; an ending that starts with '+' is added to the whole name. The caller frees *path, which
 * is NULL if there is none. */
int companion_find(char **path, const source *input, const char *const *endings,
                   cairs_error *error);

/* The same, failing if there is none. */
int companion_require(char **path, const source *input, const char *const *endings,
                      cairs_error *error);

/* Takes the next field, between runs of spaces and tabs, off a line that lies in a buffer. It is
 * empty after the last. */
static inline span field_cut(span *line)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    const char *at = line->bytes;
    const char *end = at + line->size;
    while (at < end && (uint8_t)*at <= ' ')
        at++;
    const char *start = at;
    for (; at < end; at += 8) {
        uint64_t word = little_64(at);
        uint64_t blanks = (word - ones * (' ' + 1)) & ~word & ones << 7;
        if (blanks) {
            at += __builtin_ctzll(blanks) / 8;
            break;
        }
    }
    at = at < end ? at : end;
    *line = (span){at, (size_t)(end - at)};
    return (span){start, (size_t)(at - start)};
}

static inline size_t field_count(span line)
{
    size_t count = 0;
    while (field_cut(&line).size)
        count++;
    return count;
}

/* These fill the reader's people. */
int plink_people_read(reader *self, const char *path, cairs_error *error);
int oxford_people_read(reader *self, const char *path, cairs_error *error);

/* Fails unless the list at `path` gave as many people as the genotypes say that they have. */
int companion_check_people(const reader *self, size_t count, const char *path, cairs_error *error);

/* Catalogs the wanted rows of a .bim or .pvar, with each row's number as its offset and REF, or A2,
 * as its first allele. Sets the reader's count of records. The caller always releases `kept`. */
int plink_variants_read(catalog *kept, reader *self, const char *path, const scan *request,
                        cairs_error *error);

/* Sets the reader's build, if the header of a .pvar gives the lengths of contigs. */
int plink_variants_read_build(reader *self, const char *path, cairs_error *error);

#endif
