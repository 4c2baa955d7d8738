/* What a reference genome or a chain file says of a score's sites. */
#ifndef CAIRS_SCORE_PLACEMENT_H
#define CAIRS_SCORE_PLACEMENT_H

#include "score/layout.h"

/* Each site's reference allele, as in `alleles`, from a FASTA file. `*build` is the build as far as
 * it is known, and becomes the file's. */
int find_references(uint8_t **out, genome_build *build, const scoreset *set, const char *path,
                    cairs_error *error);

/* These change the first positions of a set that is being built. */
int lift_sites(scoreset_builder *builder, const char *chain_path, cairs_error *error);
int left_align_sites(scoreset_builder *builder, const char *fasta_path, cairs_error *error);

#endif
