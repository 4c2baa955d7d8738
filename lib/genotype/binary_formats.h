/* The readers of formats that are not text. Each borrows `input`, and leaves in *out whatever it
 * made of the reader, which the caller closes, also on failure. */
#ifndef CAIRS_GENOTYPE_BINARY_FORMATS_H
#define CAIRS_GENOTYPE_BINARY_FORMATS_H

#include "genotype/reader.h"

int bed_reader_open(reader **out, source *input, cairs_error *error);
int pgen_reader_open(reader **out, source *input, cairs_error *error);

bool bgen_is_recognised(span head);
int bgen_reader_open(reader **out, source *input, const settings *chosen, cairs_error *error);

/* The arguments of cairs_genotypes_add_dosages. */
typedef struct dosage_matrix {
    const cairs_table *variants, *samples;
    const double *values;
    size_t variant_stride, sample_stride;
} dosage_matrix;

int matrix_reader_open(reader **out, const dosage_matrix *matrix, cairs_error *error);

#endif
