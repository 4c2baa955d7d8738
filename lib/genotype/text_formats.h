/* VCF, gVCF, BCF and consumer files: whatever is not recognised as bed, pgen or BGEN. */
#ifndef CAIRS_GENOTYPE_TEXT_FORMATS_H
#define CAIRS_GENOTYPE_TEXT_FORMATS_H

#include "genotype/reader.h"

/* Tells these formats apart by their decompressed contents, and refuses anything else. Borrows
 * `input`: on success it is (*out)->input, and on failure *out is NULL and the caller closes it.
 * `chosen` must have been checked against READER_OPTIONS. */
int text_reader_open(reader **out, source *input, const settings *chosen, cairs_error *error);

#endif
