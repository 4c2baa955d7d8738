/* Scoring files: the PGS Catalog's v1, v2 and harmonised layouts, and plain tables like them. */
#ifndef CAIRS_SCORE_WEIGHTS_H
#define CAIRS_SCORE_WEIGHTS_H

#include "score/scoreset.h"

/* `weights`, and the options that change how it is read: `frequencies`, `liftover`. */
extern const option WEIGHTS_OPTIONS[];

/* Reads every value of `weights` into one set of SCORE_FILLED scores, with positions in the first
 * build and one frequency group. What the files say of themselves, such as a licence, and the rows
 * that cannot be used are described in lines appended to `notes`. */
int weights_read(scoreset **out, const settings *chosen, buffer *notes, cairs_error *error);

#endif
