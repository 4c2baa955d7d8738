/* A reference genome: a FASTA file, plain or bgzipped, read through its .fai. */
#ifndef CAIRS_GENOTYPE_FASTA_H
#define CAIRS_GENOTYPE_FASTA_H

#include "base/error.h"
#include "genotype/genome.h"

typedef struct fasta fasta;

int fasta_open(fasta **out, const char *path, cairs_error *error);
void fasta_close(fasta *genome);

/* From the chromosomes' lengths. */
genome_build fasta_build(const fasta *genome);

/* Writes the `count` bases from 1-based `position` on, in upper case and with no NUL. A base that
 * the genome lacks is 'N'. The last window read is kept, so sorted sites are quick and only one
 * thread at a time may fetch. */
int fasta_fetch(fasta *genome, uint8_t chromosome, uint32_t position, size_t count, char *bases,
                cairs_error *error);

#endif
