/* The one interface behind which every genotype format is read.
 *
 * A reader runs the threads, since only it knows how its format divides. Each worker decompresses
 * and parses its own share, and hands each wanted locus to a visitor while it is in cache. The
 * visitor matches the alleles, and only then asks for the calls. Readers know nothing of scores. */
#ifndef CAIRS_GENOTYPE_READER_H
#define CAIRS_GENOTYPE_READER_H

#include "base/names.h"
#include "base/options.h"
#include "genotype/wanted.h"
#include "io/source.h"

enum { MOST_PEOPLE = 1 << 24, MOST_ALLELES = 1 << 16 };

/* ---- What a reader hands over ---- */

enum {
    /* The record vouches for the whole place, so an allele that it does not list has no copies:
     * a gVCF record, one with ALT '.' or a .bim allele '0', a consumer file's row. */
    VARIANT_CLOSED = 1,
    /* A gVCF reference block. alleles[0] is the first base only, and its calls are 2 or missing. */
    VARIANT_BLOCK = 2,
    /* FILTER failed: every call is missing, and none need be decoded. */
    VARIANT_FILTERED = 4,
    /* alleles[0] is known to be the genome's reference allele. */
    VARIANT_HAS_REFERENCE = 8,
    /* The alleles are only those that one person shows, so they can never justify a strand flip. */
    VARIANT_OBSERVED = 16,
    /* The first allele is no more likely to be the reference than the last. */
    VARIANT_ANY_ORDER = 32
};

typedef struct variant {
    uint8_t chromosome;
    uint8_t flags;
    uint32_t position;
    uint32_t last; /* the last position covered, by the longest allele, REF or a block */
    uint32_t rsid; /* 0 if there is none; need be read only for wanted.by_rsid or .everything */
    uint32_t allele_count;
    /* As written, in any case, REF first where there is one. '*' and symbolic alleles keep their
     * places. An unknown allele ('.', '0') is left out, and the record is VARIANT_CLOSED. */
    const span *alleles;
    double quality;     /* imputation R2, DR2 or INFO, or NaN; need be read only if asked for */
    const void *record; /* the reader's own */
} variant;

/* A dosage is copies x DOSAGE_ONE, rounded to nearest, so a hard call is exact in either form. */
enum { DOSAGE_BITS = 16, DOSAGE_ONE = 1 << DOSAGE_BITS, TWO_COPIES = 2 * DOSAGE_ONE };
enum { CALL_MISSING = 3 };
#define DOSAGE_MISSING UINT32_MAX

/* The least variance of a genotype that has this mean, which may be a vector of them. */
#define DOSAGE_BLUR(dosage)                                                                        \
    ((dosage) % DOSAGE_ONE * (DOSAGE_ONE - (dosage) % DOSAGE_ONE) / DOSAGE_ONE)

/* Everyone's copies of one allele, from 0 to 2. A haploid call counts twice, and ploidy Z counts
 * 2/Z. A half call, a call that uses a symbolic allele and one below the quality floor are missing.
 * Whatever it points to need last only until the worker's next decode. */
typedef struct calls {
    /* Set by the visitor. `dosages` has room for the people rounded up to a multiple of 256. So has
     * `two_copies`, unless it is NULL because nobody needs it. */
    uint32_t *dosages;
    uint32_t *two_copies;

    /* The reader either points `codes` at hard calls, or leaves it NULL and fills `dosages`. Codes
     * are 2 bits a person, low bits first. 64 bytes past the last may be loaded, and are ignored.
     */
    const uint8_t *codes;
    uint8_t meaning[4];  /* of each code: 0, 1 or 2 copies, or CALL_MISSING */
    bool has_two_copies; /* it had genotype probabilities, and wrote P(2 copies) x DOSAGE_ONE */
} calls;

static inline uint32_t calls_dosage(const calls *decoded, size_t person)
{
    if (!decoded->codes)
        return decoded->dosages[person];
    uint8_t copies = decoded->meaning[decoded->codes[person / 4] >> 2 * (person % 4) & 3];
    return copies == CALL_MISSING ? DOSAGE_MISSING : (uint32_t)copies << DOSAGE_BITS;
}

/* The consecutive records that share a chromosome and position, such as a split multiallelic site.
 * They are never divided between visits, and all are given if any is wanted. A format that lists
 * its variants apart from the calls brings together those that are not consecutive, too. */
typedef struct locus {
    const variant *records;
    size_t count;
    int (*decode)(void *decoder, const variant *record, uint32_t allele, calls *out,
                  cairs_error *error);
    void *decoder;
} locus;

/* What to read, and whom to give it to. Loci come in any order, and from several workers at once.
 */
typedef struct scan {
    const wanted *asked;
    const job *work;
    bool needs_quality;
    int (*visit)(void *context, size_t worker, const locus *found, cairs_error *error);
    void *context;
} scan;

/* ---- Readers ---- */

enum { SEX_UNKNOWN, SEX_MALE, SEX_FEMALE };

/* The records with one ALT allele among everyone's calls at most, and those of them with none. */
typedef struct rarity {
    uint64_t rare, reference;
} rarity;

/* What a scan saw of the file, wanted or not. A reader that skips by an index counts what it can.
 */
typedef struct scan_facts {
    uint64_t records;
    uint32_t chromosomes; /* a bit for each that has a record */
    uint64_t blocks;      /* gVCF reference blocks */
    /* For telling a variant-only file, of up to FEW_PEOPLE: a sample of all the records, and those
     * that were decoded. A .bed does not mark a caller's rejected candidates, which blur the first.
     */
    rarity sampled, decoded;
    /* Among the decoded calls of VCF and BCF. */
    uint64_t from_dosages, from_probabilities, from_hard_calls, half_calls, low_quality_calls;
    uint64_t without_calls; /* decoded records that have no field to take a call from */
    /* Decoded records in which someone is 0/0, and those in which many are missing instead. */
    uint64_t with_reference_calls, with_gaps_instead;
} scan_facts;

static inline void rarity_count(rarity *records, bool anyone_called, size_t alternates)
{
    records->rare += anyone_called && alternates < 2;
    records->reference += anyone_called && alternates == 0;
}

void scan_facts_add(scan_facts *total, const scan_facts *more);

enum { FEW_PEOPLE = 10 };

/* A format's own state follows this, in a struct that starts with it. */
typedef struct reader reader;
struct reader {
    const char *format; /* for people: "VCF", "BGEN 1.2" */
    source *input;      /* NULL for dosages in memory */
    const char *name;
    names people;       /* distinct: FID_IID for everyone, in a file whose IIDs repeat */
    buffer families;    /* each person's FID and a NUL, or empty if the file has none of its own */
    uint8_t *sexes;     /* or NULL */
    genome_build build; /* from contig lengths, or known positions; never from a mere claim */
    bool quality_is_costly; /* it is computed from the calls, so it is asked for only as a floor */
    scan_facts facts;
    int (*scan)(reader *self, const scan *request, cairs_error *error); /* at most once */
    void (*release)(reader *self);                                      /* the format's own state */
};

/* The options that readers take, such as the floor on call quality. */
extern const option READER_OPTIONS[];

/* ---- The cairs_genotypes handle ---- */

size_t genotypes_count(const cairs_genotypes *genotypes);

/* Opens the bytes of source `index`; *out is NULL for dosages in memory. */
int genotypes_open_source(source **out, const cairs_genotypes *genotypes, size_t index,
                          cairs_error *error);

/* Recognises the format and reads as far as the list of people. Takes `input`, also on failure. */
int genotypes_open_reader(reader **out, const cairs_genotypes *genotypes, size_t index,
                          source *input, const settings *chosen, cairs_error *error);
void reader_close(reader *self);

#endif
