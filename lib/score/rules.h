/* The options of a pass, read once. */
#ifndef CAIRS_SCORE_RULES_H
#define CAIRS_SCORE_RULES_H

#include "genotype/genome.h"
#include "score/person_list.h"

/* In the order of the `ambiguous` option's choices. */
typedef enum strand_rule { STRAND_BY_EVIDENCE, STRAND_FORWARD, STRAND_DROP } strand_rule;

enum { MOST_PIECES = 1000000 };

/* Number `index` of `count`, from 1. */
typedef struct ordinal {
    uint32_t index, count;
} ordinal;

typedef struct rules {
    const settings *chosen;
    genome_build build;
    bool absent_is_reference;
    bool male_x_once;
    bool fills_with_mean;
    strand_rule strand;
    double quality_floor;
    const char *fasta;
    const char *explained;
    bool reports_matches;
    person_list keep, remove, sexes;
    const char *piece_path;
    ordinal piece, batch;
    bool piece_takes_share;
} rules;

int rules_read(rules *out, const settings *chosen, cairs_error *error);
void rules_release(rules *asked);

#endif
