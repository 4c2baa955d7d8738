/* BGEN, shared by its header and walk (bgen.c), its index (bgen_index.c) and its probabilities
 * (bgen_record.c). An entry of the catalog spans a whole variant block. */
#ifndef CAIRS_GENOTYPE_BGEN_H
#define CAIRS_GENOTYPE_BGEN_H

#include "genotype/catalog.h"
#include "genotype/packed.h"

enum { BGEN_UNCOMPRESSED, BGEN_ZLIB, BGEN_ZSTD };

/* Of a variant block, packed or unpacked: 2,000 bytes a person for half a million people. */
enum { BGEN_LARGEST_BLOCK = 1 << 30 };

typedef struct bgen_reader {
    reader common;
    uint64_t first_block;
    uint32_t variants;
    unsigned layout, compression;
} bgen_reader;

/* What a variant block says before its probabilities. */
typedef struct bgen_heading {
    entry item;   /* all but `offset` */
    size_t size;  /* of the heading */
    span alleles; /* each after its length */
} bgen_heading;

typedef enum heading_state { HEADING_READ, HEADING_CUT, HEADING_CORRUPT } heading_state;

/* When `bytes` are too few, heading->size is the least that would get further. */
heading_state bgen_parse_heading(const bgen_reader *self, span bytes, bgen_heading *heading);

/* Reads the headings of blocks, of a file or of a batch from a pipe. */
typedef struct bgen_walker {
    const bgen_reader *self;
    const source *input;
    const job *work;
    buffer window;
    uint64_t window_offset;
    size_t read_size;
    span *alleles;
    size_t alleles_capacity;
} bgen_walker;

/* Fails only if the bytes cannot be read. The state is HEADING_CUT if the input ends anywhere in
 * the block. */
int bgen_read_heading(bgen_walker *walker, uint64_t offset, bgen_heading *heading,
                      heading_state *state, cairs_error *error);

/* Offers the block whose heading was just read. */
int bgen_offer(bgen_walker *walker, const bgen_heading *heading, catalog *kept, cairs_error *error);

/* Lists the wanted blocks from NAME.bgen.bgi. `used` is false if there is none that can be trusted,
 * and the catalog is then still empty. */
int bgen_list_by_index(bgen_walker *walker, catalog *kept, bool *used, cairs_error *error);

extern const catalog_format BGEN_FORMAT;

#endif
