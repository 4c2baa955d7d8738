/* The genotype files of one call: opening them, choosing their people, and reading each part. */
#ifndef CAIRS_SCORE_FILES_H
#define CAIRS_SCORE_FILES_H

#include "score/cohort.h"

typedef struct file_set file_set;

/* Opens every source as far as its people, and adds the parts to the cohort. Takes `first`, which
 * is source 0. Release `*out` after a failure too. */
int files_open(file_set **out, cohort *everyone, const scoreset *set, const rules *asked,
               const cairs_genotypes *genotypes, source *first, cairs_error *error);
void files_close(file_set *files);

/* Gives a part its tally. */
int files_read_part(file_set *files, size_t part_index, bool fills_with_mean, cairs_error *error);

/* Appends the formats, and how many of the people in `keep` and `remove` were found. */
void files_describe(buffer *notes, const file_set *files);

#endif
