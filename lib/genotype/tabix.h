/* Finds the parts of a bgzipped VCF or a BCF that a scan needs, from its .tbi or .csi index. */
#ifndef CAIRS_GENOTYPE_TABIX_H
#define CAIRS_GENOTYPE_TABIX_H

#include "genotype/wanted.h"
#include "io/bgzf.h"

typedef struct tabix_query {
    const wanted *asked;
    const uint8_t *chromosomes; /* of a BCF's contigs, which its index does not name */
    size_t contig_count;
    size_t leading_bytes; /* of records to include from the start, wanted or not */
} tabix_query;

typedef struct tabix_selection {
    bgzf_range *ranges; /* released with free; NULL if the whole file should be read */
    size_t count;
    uint64_t records; /* in the whole file */
    uint32_t chromosomes;
} tabix_selection;

/* An index that is absent, stale, damaged or of no help is passed over. */
int tabix_select(tabix_selection *out, const source *input, const tabix_query *query,
                 cairs_error *error);

#endif
