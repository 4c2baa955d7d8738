/* What saving a piece and merging pieces share. */
#ifndef CAIRS_SCORE_PIECE_LAYOUT_H
#define CAIRS_SCORE_PIECE_LAYOUT_H

#include "score/piece.h"

#include <stdio.h>

#define PIECE_KIND "piece"
enum { PIECE_VERSION = 1, SECTION_NAME_SIZE = 32 };

/* The section "figures" is these, as 64-bit integers. */
enum {
    SCORES_CHECKSUM,
    PIECE_INDEX,
    PIECE_COUNT,
    BATCH_INDEX,
    BATCH_COUNT,
    ABSENT_IS_REFERENCE,
    MALE_X_ONCE,
    GENOME_BUILD,
    STRIDE,
    RECORDS,
    CHROMOSOMES,
    BLOCKS,
    SAMPLED_RARE,
    SAMPLED_REFERENCE,
    DECODED_RARE,
    DECODED_REFERENCE,
    FROM_DOSAGES,
    FROM_PROBABILITIES,
    FROM_HARD_CALLS,
    HALF_CALLS,
    LOW_QUALITY_CALLS,
    FIGURES
};

/* So is "warnings", which a piece has only if one of them is not 0. */
enum { WITHOUT_CALLS, SEX_CONFLICTS, WARNINGS };

int piece_checksum_scores(uint64_t *checksum, const scoreset *set, cairs_error *error);

/* Appends "NAME VALUE" and a newline for each option that changes what is summed. */
void piece_describe_rules(buffer *text, const rules *asked);

static inline const char *section_name(char name[SECTION_NAME_SIZE], const char *what, size_t index)
{
    snprintf(name, SECTION_NAME_SIZE, "%s/%u", what, (unsigned)index);
    return name;
}

#endif
