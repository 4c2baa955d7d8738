/* The human genome's names and measures. */
#ifndef CAIRS_GENOTYPE_GENOME_H
#define CAIRS_GENOTYPE_GENOME_H

#include "base/span.h"

#include <stdint.h>

/* Autosomes are 1 to 22. */
enum {
    CHROMOSOME_OTHER = 0, /* unplaced, a patch or a decoy: skipped */
    CHROMOSOME_X = 23,
    CHROMOSOME_Y = 24,
    CHROMOSOME_MT = 25,
    CHROMOSOME_COUNT = 26
};

typedef enum genome_build {
    BUILD_UNKNOWN,
    BUILD_GRCH37,
    BUILD_GRCH38,
    BUILD_OLDER /* NCBI36 and before */
} genome_build;

/* Reads 1, chr1, 01; X, 0X, 23, XY, 25, PAR1; M, MT, 26; and the like. */
uint8_t chromosome_parse(span name);
const char *chromosome_name(uint8_t chromosome);

/* Reads GRCh37, hg19, b37, 37, NCBI36 and the like. */
genome_build build_parse(span name);
const char *build_name(genome_build build);

/* The build in which the chromosome has this length, if that tells. */
genome_build build_from_length(uint8_t chromosome, uint64_t length);

/* Whether a position on X is in a pseudoautosomal region. */
bool is_pseudoautosomal(genome_build build, uint32_t position);

/* Also reads R's 1e+06 and pandas' 1000000.0. A negative one, PLINK's mark for a variant to ignore,
 * becomes 0. */
bool position_parse(span text, uint32_t *position);

/* The number of "rs123", or 0. */
uint32_t rsid_parse(span name);

#endif
