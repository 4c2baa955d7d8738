/* Dosages that the caller holds in memory. */
#include "base/number.h"
#include "genotype/binary_formats.h"
#include "genotype/catalog.h"
#include "genotype/roster.h"
#include "io/table.h"

#include <math.h>
#include <stdlib.h>

/* Where a person's variants are adjacent, two cache lines of them are converted together. */
enum { TILE_ROWS = 16, LOCATION_SIZE = 256 };
#define DOSAGE_OUT_OF_RANGE (DOSAGE_MISSING - 1)

enum { CHROMOSOME, POSITION, REFERENCE, ALTERNATE, REQUIRED_COLUMNS };

typedef struct matrix_reader {
    reader common;
    dosage_matrix matrix;
    size_t columns[REQUIRED_COLUMNS];
} matrix_reader;

typedef struct matrix_scratch {
    uint32_t *tile;
    size_t first_row, row_count;
    uint8_t *codes;
} matrix_scratch;

static uint32_t convert_dosage(double copies)
{
    double scaled = copies * DOSAGE_ONE + 0.5;
    if (scaled >= 0 && scaled < 2 * DOSAGE_ONE + 1)
        return (uint32_t)scaled;
    return isnan(copies) ? DOSAGE_MISSING : DOSAGE_OUT_OF_RANGE;
}

static void fill_tile(const matrix_reader *self, matrix_scratch *scratch, size_t row, size_t height)
{
    const dosage_matrix *matrix = &self->matrix;
    size_t people = self->common.people.count;
    size_t left = cairs_table_row_count(matrix->variants) - row;
    scratch->first_row = row;
    scratch->row_count = height = left < height ? left : height;
    for (size_t person = 0; person < people; person++) {
        const double *values =
            matrix->values + row * matrix->variant_stride + person * matrix->sample_stride;
        for (size_t i = 0; i < height; i++)
            scratch->tile[i * people + person] = convert_dosage(values[i * matrix->variant_stride]);
    }
}

static void pack_codes(uint8_t *codes, const uint32_t *dosages, size_t people)
{
    for (size_t first = 0; first < people; first += 4) {
        unsigned byte = 0;
        for (size_t i = 0; i < 4 && first + i < people; i++)
            byte |= (dosages[first + i] >> DOSAGE_BITS & 3) << 2 * i;
        codes[first / 4] = (uint8_t)byte;
    }
}

static int refuse_dosage(const pick *record, const uint32_t *dosages, cairs_error *error)
{
    size_t person = 0;
    while (dosages[person] != DOSAGE_OUT_OF_RANGE)
        person++;
    return FAIL(error, CAIRS_ERROR_DATA,
                "%s: the dosage of variant %llu (%s:%lu) in sample %zu, counting from 0, is not "
                "between 0 and 2; give NaN for no call",
                record->self->name, (unsigned long long)record->item->offset,
                chromosome_name(record->item->chromosome), (unsigned long)record->item->position,
                person);
}

static int decode_matrix(const pick *record, uint32_t allele, calls *out, cairs_error *error)
{
    const matrix_reader *self = (const matrix_reader *)record->self;
    matrix_scratch *scratch = record->scratch;
    size_t people = self->common.people.count;
    size_t row = record->item->offset;
    size_t height = self->matrix.variant_stride < self->matrix.sample_stride ? TILE_ROWS : 1;
    if (!scratch->tile) {
        scratch->tile = array_new(height * people, sizeof *scratch->tile);
        scratch->codes = array_new(people / 4 + BUFFER_SLACK, 1);
    }
    if (!scratch->tile || !scratch->codes)
        return FAIL_MEMORY(error);
    if (row < scratch->first_row || row >= scratch->first_row + scratch->row_count)
        fill_tile(self, scratch, row, height);

    const uint32_t *dosages = scratch->tile + (row - scratch->first_row) * people;
    uint32_t fractions = 0;
    bool out_of_range = false;
    for (size_t i = 0; i < people; i++) {
        fractions |= dosages[i] == DOSAGE_MISSING ? 0 : dosages[i] % DOSAGE_ONE;
        out_of_range |= dosages[i] == DOSAGE_OUT_OF_RANGE;
    }
    if (out_of_range)
        return refuse_dosage(record, dosages, error);
    if (fractions) {
        memcpy(out->dosages, dosages, people * sizeof *dosages);
        biallelic_dosages(out->dosages, people, record->alleles, allele);
        return CAIRS_OK;
    }
    pack_codes(scratch->codes, dosages, people);
    out->codes = scratch->codes;
    biallelic_meanings(out->meaning, record->alleles, allele);
    out->meaning[3] = CALL_MISSING;
    return CAIRS_OK;
}

static void release_matrix_scratch(void *memory)
{
    matrix_scratch *scratch = memory;
    free(scratch->tile);
    free(scratch->codes);
}

/* Returns what is wrong with the row, or NULL. */
static const char *read_variant(const matrix_reader *self, size_t row, entry *item, span *alleles)
{
    const cairs_table *variants = self->matrix.variants;
    char text[NUMBER_SIZE];
    item->chromosome = chromosome_parse(
        span_trim(table_cell_text(variants, self->columns[CHROMOSOME], row, text)));
    const double *positions = cairs_table_numbers(variants, self->columns[POSITION]);
    double position = positions ? positions[row] : NAN;
    span cell = positions ? span_of("") : table_cell(variants, self->columns[POSITION], row);
    if (cell.size && !number_parse(span_trim(cell), &position))
        position = NAN;
    if (!(position >= 0 && position <= UINT32_MAX && position == floor(position)))
        return "the position must be a whole number";
    item->position = (uint32_t)position;
    for (size_t i = 0; i < 2; i++) {
        size_t column = self->columns[REFERENCE + i];
        if (cairs_table_column_type(variants, column) != CAIRS_COLUMN_TEXT)
            return "ref and alt must be text";
        cell = table_cell(variants, column, row);
        alleles[i] = cell.bytes ? span_trim(cell) : span_of("");
        if (alleles[i].size > 1 && memchr(alleles[i].bytes, ',', alleles[i].size))
            return "a row takes one ref and one alt allele; give each alt a row of its own";
    }
    return NULL;
}

static int list_variants(void *context, catalog *kept, cairs_error *error)
{
    const matrix_reader *self = context;
    const cairs_table *variants = self->matrix.variants;
    size_t identifier = table_find(variants, "id");
    for (size_t row = 0; row < cairs_table_row_count(variants); row++) {
        entry item = {
            .offset = row, .quality = NAN, .allele_count = 2, .flags = VARIANT_HAS_REFERENCE};
        span alleles[2];
        char text[LOCATION_SIZE];
        const char *problem = read_variant(self, row, &item, alleles);
        if (problem)
            return FAIL(error, CAIRS_ERROR_DATA, "the table of variants, %s: %s",
                        table_locate(variants, row, text, sizeof text), problem);
        if (identifier != NOT_FOUND)
            item.rsid = rsid_parse(table_cell_text(variants, identifier, row, text));
        TRY(catalog_offer(kept, &item, alleles, error));
    }
    return CAIRS_OK;
}

static int scan_matrix(reader *common, const scan *request, cairs_error *error)
{
    static const catalog_format FORMAT = {.scratch_size = sizeof(matrix_scratch),
                                          .decode = decode_matrix,
                                          .release_scratch = release_matrix_scratch};
    catalog kept;
    int status = catalog_build(&kept, request->asked, list_variants, common, common, error);
    if (status == CAIRS_OK)
        status = catalog_visit(&kept, common, NULL, &FORMAT, request, error);
    catalog_release(&kept);
    return status;
}

static int read_samples(matrix_reader *self, roster *people, cairs_error *error)
{
    const char *name = "the table of samples";
    const cairs_table *samples = self->matrix.samples;
    size_t identifiers;
    size_t sexes = table_find(samples, "sex");
    TRY(table_require(samples, "sample_id", &identifiers, error));
    for (size_t row = 0; row < cairs_table_row_count(samples); row++) {
        char text[NUMBER_SIZE];
        uint8_t sex = sexes == NOT_FOUND
                          ? SEX_UNKNOWN
                          : sex_code_parse(table_cell_text(samples, sexes, row, text));
        span identifier = table_cell_text(samples, identifiers, row, text);
        TRY(roster_add(people, name, span_of(""), identifier, sex, error));
    }
    return roster_give(people, name, &self->common, error);
}

int matrix_reader_open(reader **out, const dosage_matrix *matrix, cairs_error *error)
{
    static const char *const NAMES[REQUIRED_COLUMNS] = {"chromosome", "position", "ref", "alt"};
    matrix_reader *self = reader_new(sizeof *self, "dosages in memory", NULL);
    if (!self)
        return FAIL_MEMORY(error);
    *out = &self->common;
    self->common.scan = scan_matrix;
    self->matrix = *matrix;
    for (size_t i = 0; i < REQUIRED_COLUMNS; i++)
        TRY(table_require(matrix->variants, NAMES[i], &self->columns[i], error));
    roster people = {0};
    int status = read_samples(self, &people, error);
    roster_release(&people);
    return status;
}
