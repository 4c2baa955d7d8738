/* What the VCF and BCF readers share. They have the same header, the same walk over loci and the
 * same rules for calls, and differ only in how a record is encoded. */
#ifndef CAIRS_GENOTYPE_VCF_H
#define CAIRS_GENOTYPE_VCF_H

#include "genotype/vcf_kernels.h"
#include "io/feed.h"

/* INFO and FILTER keys that matter, numbered after the FORMAT fields. */
enum { KEY_END = FIELD_COUNT, KEY_QUALITY, KEY_PASS, KEY_REFERENCE_CALL, KEY_OTHER };

/* What each of a BCF header's numbers stands for. */
typedef struct vcf_dictionary {
    uint8_t *meanings;
    size_t count, capacity;
    names seen;
} vcf_dictionary;

enum { UNDEFINED_IN_HEADER = 0xff };

typedef struct vcf_encoding vcf_encoding;

typedef struct vcf_reader {
    reader common;
    feed *contents;
    bool is_text;
    const vcf_encoding *encoding; /* chosen when the scan starts */
    call_rules rules;
    uint64_t header_lines;
    bool has_block_lengths; /* FORMAT LEN is declared */
    vcf_dictionary contigs; /* to chromosomes */
    vcf_dictionary keys;    /* to a vcf_field or a KEY_ */
} vcf_reader;

/* As little of a record as tells whether it is wanted. */
typedef struct vcf_outline {
    const char *bytes;
    uint32_t size; /* without a line's ending */
    uint32_t position;
    uint32_t last;
    uint8_t chromosome;
    bool needs_parsing; /* it may be a reference block, so `last` is not known yet */
} vcf_outline;

/* One FORMAT field of a BCF record. */
typedef struct bcf_vector {
    const char *bytes;
    uint32_t count;
    uint8_t type;
} bcf_vector;

/* The part of a record that a variant does not hold. */
typedef struct vcf_record {
    uint64_t unit; /* its place in the share */
    size_t first_allele;
    bool is_rejected_candidate; /* FILTER is RefCall */
    bool is_gvcf_block;         /* and not just an indel whose ALT nobody has */
    span format;                /* the FORMAT column, or nothing in BCF */
    span samples;
    uint32_t field_count; /* BCF only */
} vcf_record;

/* Where the fields of the record that was last laid out are. */
typedef struct vcf_layout {
    unsigned fields;
    bcf_vector vectors[FIELD_COUNT];
    uint32_t indexes[FIELD_COUNT]; /* among the keys of `format` */
    uint8_t order[FIELD_COUNT];    /* the fields, by rising index */
    size_t order_count;
    buffer format;
} vcf_layout;

typedef struct vcf_worker {
    const vcf_reader *file;
    const scan *request;
    const vcf_kernels *kernels;
    size_t index;
    scan_facts facts;
    uint64_t faulty_unit; /* plus 1, once a record has been found at fault */

    uint64_t chromosome_text; /* the last CHROM, if it is short, and what it means */
    uint8_t chromosome;

    wanted_cursor cursor;
    uint64_t gap_start, gap_end; /* no place from the one to before the other is wanted */

    vcf_outline *outlines;
    variant *variants;
    vcf_record *records;
    span *alleles;
    size_t outline_capacity, variant_capacity, record_capacity, allele_capacity, allele_count;

    vcf_layout layout;
    const char *columns_text; /* whose columns `starts` holds */
    const char *even_text;    /* whose columns are known to be 3 bytes each */
    uint32_t *starts;
    uint32_t *unsure;
    uint8_t *codes;
    call_values call;
} vcf_worker;

struct vcf_encoding {
    const char *unit;
    size_t (*cut)(void *scanning, span bytes);

    /* Takes up to `room` records off `rest`. On failure `count` is that of the sound ones. */
    int (*outline)(vcf_worker *worker, span *rest, vcf_outline *outlines, size_t room,
                   size_t *count, cairs_error *error);

    /* Fills in the flag for FILTER, the rsID, the quality and INFO's END as `last`, or 0, and adds
     * the alleles with vcf_add_allele. */
    int (*parse)(vcf_worker *worker, const vcf_outline *outline, variant *out, vcf_record *record,
                 cairs_error *error);

    /* Fills the worker's layout, which the next two calls need. */
    int (*lay_out)(vcf_worker *worker, const vcf_record *record, cairs_error *error);

    /* Fills the worker's `call` with those of `fields` that the person has. */
    int (*read_call)(vcf_worker *worker, const vcf_record *record, size_t person, unsigned fields,
                     cairs_error *error);

    /* Runs the kernels for DS, GP or GT, or returns false if none suits the record. */
    bool (*run_kernels)(vcf_worker *worker, const vcf_record *record, const call_task *task,
                        vcf_field from);
};

extern const vcf_encoding BCF_ENCODING;
const vcf_encoding *vcf_text_encoding(cpu_kind cpu);

/* Both take `contents` on success. */
int vcf_open(reader **out, feed *contents, const settings *chosen, cairs_error *error);
int bcf_open(reader **out, feed *contents, const settings *chosen, cairs_error *error);

int vcf_scan(reader *common, const scan *request, cairs_error *error);
int vcf_decode(void *worker, const variant *record, uint32_t allele, calls *out,
               cairs_error *error);

/* Takes the build from the "<...>" of a ##contig line, unless it conflicts with an earlier one. */
int vcf_note_contig(genome_build *build, span list, cairs_error *error);

/* The meaning of an INFO or FILTER key. */
uint8_t vcf_key_meaning(span key);

/* The first rsID in an ID column, or 0. */
uint32_t vcf_first_rsid(span identifiers);

/* Folds one value of an imputation quality into the lowest so far, which starts as NaN. */
double vcf_lower_quality(double lowest, float value);
double vcf_lower_quality_text(double lowest, span values);

/* The allele to count, for kernels that take at most `most` alleles. */
counted_allele vcf_counted_allele(const call_task *task, uint32_t most);

/* The fields that can make a call from that field missing. */
static inline unsigned vcf_gates(const call_task *task, vcf_field from)
{
    return task->fields & (1u << FIELD_FT | (from == FIELD_GT ? FIELDS_QUALITY | FIELDS_DEPTH : 0));
}

static inline bool vcf_add_allele(vcf_worker *worker, span allele)
{
    if (!ARRAY_RESERVE(worker->alleles, worker->allele_capacity, worker->allele_count + 1))
        return false;
    worker->alleles[worker->allele_count++] = allele;
    return true;
}

#endif
