/* The places that a scan asks for, so that a reader can skip the rest. */
#ifndef CAIRS_GENOTYPE_WANTED_H
#define CAIRS_GENOTYPE_WANTED_H

#include "genotype/genome.h"

/* A place is a chromosome and position in one sortable number. An rsID is a place too, on a
 * chromosome of its own after all the real ones. */
enum { CHROMOSOME_RSID = 255 };

static inline uint64_t place_of(uint8_t chromosome, uint32_t position)
{
    return (uint64_t)chromosome << 32 | position;
}

static inline uint8_t place_chromosome(uint64_t place)
{
    return (uint8_t)(place >> 32);
}

static inline uint32_t place_position(uint64_t place)
{
    return (uint32_t)place;
}

/* Sorted, with repeats. */
typedef struct places {
    const uint64_t *items;
    size_t count;
} places;

/* The index of the first item that is `place` or later. `*cursor` is the last answer, from which
 * the search starts: a step for a sorted file and a binary search for any other. */
size_t places_seek(places list, size_t *cursor, uint64_t place);

/* A model has a list for each build, since the file's build may not be known until it is read. */
enum { WANTED_LISTS = 2 };

typedef struct wanted {
    bool everything;
    bool by_rsid; /* some places are rsIDs: identifiers must be read, and no index can help */
    places lists[WANTED_LISTS];
} wanted;

/* Starts zeroed; one for each worker. */
typedef struct wanted_cursor {
    size_t at[WANTED_LISTS];
} wanted_cursor;

/* Whether a record that covers `first` to `last` is asked for. `rsid` may be 0. */
bool wanted_has(const wanted *asked, wanted_cursor *cursor, uint8_t chromosome, uint32_t first,
                uint32_t last, uint32_t rsid);

#endif
