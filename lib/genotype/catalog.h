/* The wanted records of a format whose calls can be reached by offset: bed, pgen, BGEN and dosages
 * in memory. The format lists its records, the catalog keeps the wanted loci, and workers then
 * fetch and visit only those. */
#ifndef CAIRS_GENOTYPE_CATALOG_H
#define CAIRS_GENOTYPE_CATALOG_H

#include "genotype/reader.h"

typedef struct entry {
    uint64_t offset; /* of its calls; while a list is read, its row */
    double quality;
    uint32_t size; /* of its calls */
    uint32_t position;
    uint32_t rsid;
    uint32_t text; /* where its alleles start in the catalog's text, each ending with a NUL */
    uint32_t allele_count; /* unknown ones included */
    uint8_t chromosome;
    uint8_t flags;
    bool is_wanted;
    bool is_sampled; /* kept, wanted or not, to tell a variant-only file */
    uint8_t coding;  /* the format's own */
} entry;

typedef struct catalog {
    const wanted *asked;
    bool by_position_only, samples;
    wanted_cursor cursor;
    entry *entries; /* in the order of the file, or by place if any chromosome is disordered */
    size_t count, capacity;
    buffer text;
    uint64_t records;     /* all that were offered */
    uint32_t chromosomes; /* a bit for each that has a record */
    uint32_t disordered;  /* a bit for each on which a locus may be scattered */
    uint32_t first_positions[CHROMOSOME_COUNT], last_positions[CHROMOSOME_COUNT];
    size_t run_start; /* the entries from here on share the latest position */
    bool run_is_wanted;
} catalog;

/* '.', '0' and nothing at all. */
static inline bool allele_is_unknown(span allele)
{
    return allele.size == 0 ||
           (allele.size == 1 && (allele.bytes[0] == '.' || allele.bytes[0] == '0'));
}

/* A call that uses an unknown or symbolic allele is missing. */
static inline bool allele_is_unusable(span allele)
{
    return allele_is_unknown(allele) || allele.bytes[0] == '<';
}

/* The copies of `allele` that someone has who has 0, 1 and 2 of the second of two alleles. */
static inline void biallelic_meanings(uint8_t meanings[3], const span *alleles, uint32_t allele)
{
    bool lacks_first = allele_is_unusable(alleles[0]);
    bool lacks_second = allele_is_unusable(alleles[1]);
    meanings[0] = lacks_first ? CALL_MISSING : allele == 0 ? 2 : 0;
    meanings[1] = lacks_first || lacks_second ? CALL_MISSING : allele <= 1;
    meanings[2] = lacks_second ? CALL_MISSING : allele == 1 ? 2 : 0;
}

/* Turns dosages of the second of two alleles into those of `allele`. Someone who more likely than
 * not has an unusable allele becomes missing. */
void biallelic_dosages(uint32_t *dosages, size_t people, const span *alleles, uint32_t allele);

static inline uint64_t entry_place(const entry *item)
{
    return place_of(item->chromosome, item->position);
}

static inline bool entry_shows_rarity(const entry *item)
{
    return item->allele_count == 2 && !(item->flags & (VARIANT_FILTERED | VARIANT_ANY_ORDER));
}

/* Any allele may be the reference, so the longest sets the last position covered. */
static inline uint32_t entry_last(const entry *item, const span *alleles)
{
    size_t longest = 1;
    for (uint32_t i = 0; i < item->allele_count; i++)
        if (alleles[i].size > longest && alleles[i].bytes[0] != '<')
            longest = alleles[i].size;
    uint64_t last = (uint64_t)item->position + longest - 1;
    return last < UINT32_MAX ? (uint32_t)last : UINT32_MAX;
}

/* The first entry after `index` that is at another place. */
size_t catalog_locus_end(const catalog *kept, size_t index);

/* ---- Listing ---- */

/* Gives every record of the file to catalog_offer, in order. */
typedef int (*catalog_lister)(void *context, catalog *kept, cairs_error *error);

/* Leaves the wanted loci whole, and adds what it saw to the reader's facts. The lister runs a
 * second time if an unsorted file may have hidden part of a locus. The caller releases `kept`, also
 * on failure. */
int catalog_build(catalog *kept, const wanted *asked, catalog_lister list, void *context,
                  reader *self, cairs_error *error);
void catalog_release(catalog *kept);

/* `item` lacks `text`, `is_wanted` and `is_sampled`. Alleles hold no NUL. Position 0 means
 * unplaced. */
int catalog_offer(catalog *kept, const entry *item, const span *alleles, cairs_error *error);

/* For listing in parallel: empties `part` for a stretch of the file, whose offsets count rows from
 * its own start, and later joins it to the stretches before it. */
void catalog_start_part(catalog *part, const catalog *whole);
int catalog_join_part(catalog *whole, const catalog *part, cairs_error *error);

/* ---- Visiting ---- */

typedef struct fetcher fetcher;

/* One record, as a format sees it when the visitor asks for calls. */
typedef struct pick {
    const reader *self;
    const scan *request;
    const entry *item;
    size_t index;        /* of `item` in the catalog */
    const span *alleles; /* as in the file, unknown ones included */
    void *scratch;       /* the worker's own, zeroed at first */
    fetcher *input;
} pick;

typedef struct catalog_format {
    size_t scratch_size;
    int (*decode)(const pick *record, uint32_t allele, calls *out, cairs_error *error);
    /* For a format that states no quality and can compute it, or NULL. */
    int (*measure_quality)(const pick *record, double *quality, cairs_error *error);
    void (*release_scratch)(void *scratch); /* or NULL */
} catalog_format;

/* Visits every locus, on the request's threads. `input` holds the bytes that entries point to. */
int catalog_visit(const catalog *kept, reader *self, const source *input,
                  const catalog_format *format, const scan *request, cairs_error *error);

/* Reads a range, and with it the calls of wanted records that closely follow. The bytes, and
 * BUFFER_SLACK after them, can be loaded until the worker's next fetch. */
int fetch_bytes(fetcher *input, uint64_t offset, size_t size, const uint8_t **bytes,
                cairs_error *error);

/* "FILE: the variant at 1:123 " and `problem`. */
void pick_describe(const pick *record, const char *problem, cairs_error *error);
#define FAIL_RECORD(record, problem, error)                                                        \
    (pick_describe(record, problem, error), (int)CAIRS_ERROR_FORMAT)

#endif
