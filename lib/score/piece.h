/* Pieces: tallies saved by separate jobs, and put together into the bits of a single run. */
#ifndef CAIRS_SCORE_PIECE_H
#define CAIRS_SCORE_PIECE_H

#include "score/cohort.h"

bool is_piece(const source *input);

int piece_save(const part *files, const rules *asked, cairs_error *error);

/* Makes a part of each batch of people. Takes `first`, the source of the first piece. The rules
 * that the pieces were made under replace those in `asked`. */
int pieces_merge(cohort *everyone, rules *asked, const scoreset *set, const cairs_genotypes *pieces,
                 source *first, cairs_error *error);

#endif
