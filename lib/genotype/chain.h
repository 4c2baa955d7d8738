/* A UCSC chain file, which carries positions from one genome build to another. */
#ifndef CAIRS_GENOTYPE_CHAIN_H
#define CAIRS_GENOTYPE_CHAIN_H

#include "base/error.h"
#include "genotype/genome.h"

typedef struct chain chain;

typedef struct lifted {
    uint8_t chromosome;
    uint32_t position; /* 1-based, on the forward strand */
    bool reversed;     /* alleles must be reverse-complemented */
} lifted;

int chain_open(chain **out, const char *path, cairs_error *error);
void chain_close(chain *map);

/* From the chromosomes' lengths. */
genome_build chain_source_build(const chain *map);
genome_build chain_target_build(const chain *map);

/* Maps the bases `first` to `last`, 1-based, giving the lowest position of their image. False if
 * they are not all in one aligned block, are in several, or land on no main chromosome. Threads may
 * share `map`. */
bool chain_map(const chain *map, uint8_t chromosome, uint32_t first, uint32_t last, lifted *out);

#endif
