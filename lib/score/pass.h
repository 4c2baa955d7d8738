/* Reading genotype files into a tally: each locus is matched, decoded and added as it comes. */
#ifndef CAIRS_SCORE_PASS_H
#define CAIRS_SCORE_PASS_H

#include "score/rules.h"
#include "score/tally.h"

typedef struct pass pass;

int pass_begin(pass **out, tally *counted, const rules *asked, bool fills_with_mean,
               cairs_error *error);

/* `selected` gives the place in the file of each of the tally's people, or is NULL for everyone. */
int pass_read(pass *reading, reader *file, const uint32_t *selected, cairs_error *error);

/* Completes the tally if `status` is CAIRS_OK. Releases `reading`, which may be NULL, and returns
 * the final status. */
int pass_end(pass *reading, int status, cairs_error *error);

#endif
