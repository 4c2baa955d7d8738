/* Raw data from 23andMe, AncestryDNA, MyHeritage and FamilyTreeDNA: one person, a probe a row. */
#ifndef CAIRS_GENOTYPE_CONSUMER_H
#define CAIRS_GENOTYPE_CONSUMER_H

#include "genotype/reader.h"
#include "io/feed.h"

typedef struct probe {
    uint32_t position;
    uint32_t rsid;
    uint8_t chromosome;
    char bases[2]; /* in alphabetical order, or both NUL for a no-call */
} probe;

/* Starts zeroed; `items` is released with free. */
typedef struct probes {
    probe *items;
    size_t count, capacity;
    const char *vendor; /* NULL until some text has been recognised */
} probes;

/* Adds the placed probes of a text, or does nothing if it is not consumer data. */
int probes_read(probes *list, feed *text, cairs_error *error);

/* Reads the whole text or zip archive, since the build must be known before the scan. Refuses
 * anything else as a format that is not known. Takes `contents` on success. */
int consumer_open(reader **out, feed *contents, cairs_error *error);

#endif
