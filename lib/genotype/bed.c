/* PLINK 1: a .bed of 2-bit calls, a row for each line of the .bim and a column for each of the
 * .fam. The rows go to the visitor as they are. */
#include "genotype/binary_formats.h"
#include "genotype/companions.h"
#include "genotype/roster.h"

#include <stdlib.h>

enum { BED_HEADER_SIZE = 3 };

typedef struct bed_reader {
    reader common;
    char *people_path, *variants_path;
} bed_reader;

static int decode_bed(const pick *record, uint32_t allele, calls *out, cairs_error *error)
{
    if (record->item->allele_count != 2)
        return FAIL_RECORD(record, "has more than the two alleles that a .bed can hold", error);
    uint8_t by_copies[3];
    biallelic_meanings(by_copies, record->alleles, allele);
    out->meaning[0] = by_copies[2];
    out->meaning[1] = CALL_MISSING;
    out->meaning[2] = by_copies[1];
    out->meaning[3] = by_copies[0];
    return fetch_bytes(record->input, record->item->offset, record->item->size, &out->codes, error);
}

static int check_size(const bed_reader *self, uint64_t variants, cairs_error *error)
{
    unsigned long long size = self->common.input->size;
    unsigned long long row_size = packed_size(self->common.people.count, 2);
    unsigned long long expected = BED_HEADER_SIZE + variants * row_size;
    if (size == expected)
        return CAIRS_OK;
    return FAIL(error, CAIRS_ERROR_FORMAT,
                "%s: it has %llu bytes, but the %zu samples of %s and the %llu variants of %s need "
                "%llu: %s, or the three files do not belong together",
                self->common.name, size, self->common.people.count, self->people_path,
                (unsigned long long)variants, self->variants_path, expected,
                size < expected ? "it is truncated" : "a list is truncated");
}

static int scan_bed(reader *common, const scan *request, cairs_error *error)
{
    static const catalog_format FORMAT = {.decode = decode_bed};
    const bed_reader *self = (const bed_reader *)common;
    uint32_t row_size = (uint32_t)packed_size(common->people.count, 2);
    catalog kept;
    int status = plink_variants_read(&kept, common, self->variants_path, request, error);
    if (status == CAIRS_OK)
        status = check_size(self, kept.records, error);
    for (size_t i = 0; i < kept.count; i++) {
        kept.entries[i].offset = BED_HEADER_SIZE + kept.entries[i].offset * row_size;
        kept.entries[i].size = row_size;
    }
    if (status == CAIRS_OK)
        status = catalog_visit(&kept, common, common->input, &FORMAT, request, error);
    catalog_release(&kept);
    return status;
}

static void release_bed(reader *common)
{
    bed_reader *self = (bed_reader *)common;
    free(self->people_path);
    free(self->variants_path);
}

int bed_reader_open(reader **out, source *input, cairs_error *error)
{
    static const char *const PEOPLE[] = {".fam", ".fam.gz", ".fam.zst", ".psam", NULL};
    static const char *const VARIANTS[] = {".bim",  ".bim.gz",   ".bim.zst",
                                           ".pvar", ".pvar.zst", NULL};
    if (input->head.bytes[2] == 0)
        return FAIL(error, CAIRS_ERROR_FORMAT,
                    "%s: this .bed has the obsolete layout with a row for each sample; "
                    "'plink --make-bed' converts it",
                    input->name);
    bed_reader *self = reader_new(sizeof *self, "PLINK bed", input);
    if (!self)
        return FAIL_MEMORY(error);
    *out = &self->common;
    self->common.scan = scan_bed;
    self->common.release = release_bed;
    TRY(companion_require(&self->variants_path, input, VARIANTS, error));
    TRY(companion_require(&self->people_path, input, PEOPLE, error));
    TRY(plink_variants_read_build(&self->common, self->variants_path, error));
    return plink_people_read(&self->common, self->people_path, error);
}
