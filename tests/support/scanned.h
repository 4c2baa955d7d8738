/* Everything that a reader hands over, kept for a test to look at. */
#ifndef CAIRS_TESTS_SCANNED_H
#define CAIRS_TESTS_SCANNED_H

#include "genotype/reader.h"
#include "support/harness.h"

typedef struct scanned_record {
    variant facts; /* without its pointers */
    char *alleles; /* joined by commas */
    size_t locus_size, arrival;
    uint32_t *dosages, *two_copies; /* for each allele, everyone's */
    bool had_codes;
} scanned_record;

typedef struct scanned {
    reader *source;
    scanned_record *records; /* by place, and then as they were in their locus */
    size_t count, capacity;
} scanned;

/* All zeros asks for every record, on one thread, with the plain kernels. */
typedef struct scan_plan {
    const wanted *asked;
    const cairs_options *options;
    size_t threads;
    cpu_kind cpu;
    bool needs_quality, needs_two_copies;
} scan_plan;

/* Each releases what `found` held, so it starts zeroed and is released once at the end. */
int scanned_read(scanned *found, const cairs_genotypes *genotypes, scan_plan plan);
int scanned_read_file(scanned *found, const char *path, scan_plan plan);
int scanned_read_buffer(scanned *found, const void *bytes, size_t size, scan_plan plan);
void scanned_release(scanned *found);

/* NaN for no call. */
double scanned_copies(const scanned *found, size_t record, size_t allele, size_t person);

/* Each record as "1:100 A,G 0 1.5 .;", with everyone's copies of its last allele. */
void assert_scanned(const scanned *found, const char *expected);
void assert_same_scans(const scanned *left, const scanned *right);

/* Compares with a VCF's DS, HDS or else GT, by a parser that shares nothing with the library's. */
void assert_scanned_as_vcf(const scanned *found, const char *path, double tolerance);

/* A whole file, decompressed if it is gzip. The caller releases it. */
buffer read_whole(const char *path);

#endif
