/* Scans a text format at the reader interface, and writes down all that the visitor is given. */
#ifndef CAIRS_TESTS_TRANSCRIPT_H
#define CAIRS_TESTS_TRANSCRIPT_H

#include "genotype/reader.h"
#include "support/harness.h"

/* Zero means one thread, the portable kernels, default options and every record. */
typedef struct reading {
    size_t threads;
    cpu_kind cpu;
    const cairs_options *options;
    const wanted *asked;
    bool two_copies;
    bool in_memory, through_pipe;
    cairs_progress progress;
} reading;

/* `text` has a line for each locus, in the order of their places, and its records joined by " & ".
 * A record is like "1:100-199 CB rs1 q0.9 A=2,. <*>=0,.": its flags are Closed, Block, Filtered and
 * Observed, and each allele has everyone's copies to five decimals, then any "/P(two copies)". */
typedef struct transcript {
    buffer text;
    scan_facts facts;
    genome_build build;
    size_t people;
    char first_person[64];
    char format[32];
} transcript;

/* Failure is described in the harness's `error`. `out` is released with transcript_release. */
int transcribe(transcript *out, const char *path, reading how);
void transcript_release(transcript *self);

void assert_transcript(const char *path, reading how, const char *expected);
void assert_refused(const char *path, reading how, const char *words);

/* Writes BGZF blocks of `block_size` bytes and the end marker. */
void append_bgzf(buffer *packed, span bytes, size_t block_size);

/* Runs a program such as bcftools, whose arguments end with NULL, and asserts that it succeeds. */
void run_program(const char *name, ...);

#endif
