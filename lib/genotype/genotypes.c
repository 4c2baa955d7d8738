/* The cairs_genotypes handle, and the choice of a reader by what a source holds. */
#include "genotype/binary_formats.h"
#include "genotype/text_formats.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* One of a path, a buffer and a matrix. */
typedef struct origin {
    char *path;
    const void *bytes;
    size_t size;
    dosage_matrix matrix;
} origin;

struct cairs_genotypes {
    origin *origins;
    size_t count, capacity;
};

int cairs_genotypes_new(cairs_genotypes **out, cairs_error *error)
{
    if (!out)
        return FAIL_NULL(error, "out");
    *out = array_new(1, sizeof **out);
    return *out ? CAIRS_OK : FAIL_MEMORY(error);
}

void cairs_genotypes_free(cairs_genotypes *genotypes)
{
    if (!genotypes)
        return;
    for (size_t i = 0; i < genotypes->count; i++)
        free(genotypes->origins[i].path);
    free(genotypes->origins);
    free(genotypes);
}

static int add_origin(cairs_genotypes *genotypes, const origin *added, cairs_error *error)
{
    if (!genotypes)
        return FAIL_NULL(error, "genotypes");
    if (!ARRAY_RESERVE(genotypes->origins, genotypes->capacity, genotypes->count + 1))
        return FAIL_MEMORY(error);
    genotypes->origins[genotypes->count++] = *added;
    return CAIRS_OK;
}

int cairs_genotypes_add_file(cairs_genotypes *genotypes, const char *path, cairs_error *error)
{
    if (!path)
        return FAIL_NULL(error, "path");
    origin added = {.path = strdup(path)};
    int status = added.path ? add_origin(genotypes, &added, error) : FAIL_MEMORY(error);
    if (status != CAIRS_OK)
        free(added.path);
    return status;
}

int cairs_genotypes_add_buffer(cairs_genotypes *genotypes, const void *bytes, size_t size,
                               cairs_error *error)
{
    if (!bytes)
        return FAIL_NULL(error, "bytes");
    return add_origin(genotypes, &(origin){.bytes = bytes, .size = size}, error);
}

int cairs_genotypes_add_dosages(cairs_genotypes *genotypes, const cairs_table *variants,
                                const cairs_table *samples, const double *dosages,
                                size_t variant_stride, size_t sample_stride, cairs_error *error)
{
    if (!variants || !samples || !dosages)
        return FAIL_NULL(error, !variants ? "variants" : !samples ? "samples" : "dosages");
    if ((variant_stride == 0 && cairs_table_row_count(variants) > 1) ||
        (sample_stride == 0 && cairs_table_row_count(samples) > 1))
        return FAIL(error, CAIRS_ERROR_ARGUMENT, "a stride of 0 would repeat the same dosages");
    origin added = {.matrix = {variants, samples, dosages, variant_stride, sample_stride}};
    return add_origin(genotypes, &added, error);
}

size_t genotypes_count(const cairs_genotypes *genotypes)
{
    return genotypes->count;
}

/* PLINK itself names a set by what its files' names start with. */
static int refuse_prefix(const char *path, cairs_error *error)
{
    static const char *const ENDINGS[] = {".pgen", ".bed"};
    buffer name = {0};
    int status = CAIRS_ERROR_FILE;
    for (size_t i = 0; i < COUNT_OF(ENDINGS) && status == CAIRS_ERROR_FILE; i++) {
        name.size = 0;
        buffer_printf(&name, "%s%s", path, ENDINGS[i]);
        if (name.failed)
            status = FAIL_MEMORY(error);
        else if (access(name.bytes, F_OK) == 0)
            error_describe(error, status,
                           "%s: there is no such file; to read that PLINK set, give %s", path,
                           name.bytes);
    }
    buffer_release(&name);
    return status;
}

int genotypes_open_source(source **out, const cairs_genotypes *genotypes, size_t index,
                          cairs_error *error)
{
    const origin *given = &genotypes->origins[index];
    *out = NULL;
    if (given->path) {
        int status = source_open(out, given->path, error);
        bool is_absent = status == CAIRS_ERROR_FILE && access(given->path, F_OK) != 0;
        return is_absent ? refuse_prefix(given->path, error) : status;
    }
    if (!given->bytes)
        return CAIRS_OK;
    char name[48];
    (void)snprintf(name, sizeof name, "genotype buffer %zu", index + 1);
    return source_open_memory(out, name, given->bytes, given->size, error);
}

/* Says what a file is, if it is one that people give by mistake. Lists and indexes have no
 * signature of their own, so they go by their names. */
static const char *describe_mistake(const source *input)
{
    static const struct {
        const char *sign, *description;
    } BY_ENDING[] = {{".bim", "a PLINK list of variants; give the .bed beside it"},
                     {".fam", "a PLINK list of samples; give the .bed beside it"},
                     {".pvar", "a PLINK list of variants; give the .pgen beside it"},
                     {".psam", "a PLINK list of samples; give the .pgen beside it"},
                     {".pgi", "an index; give the .pgen beside it"},
                     {".ped",
                      "PLINK's text format; 'plink2 --pedmap NAME --make-pgen' converts it"},
                     {".sample", "a list of samples; give the .bgen beside it"},
                     {".bgi", "an index; give the .bgen beside it"},
                     {".tbi", "an index; give the VCF beside it"},
                     {".csi", "an index; give the VCF or BCF beside it"},
                     {".bam", "aligned reads, from which genotypes must first be called"}},
      BY_START[] = {{">", "a FASTA sequence, which holds no genotypes"},
                    {"CRAM", "aligned reads, from which genotypes must first be called"}};
    if (input->head.size == 0)
        return "an empty file";
    span name = span_of(input->name);
    name.size -= span_has_ending(name, ".gz") ? 3 : span_has_ending(name, ".zst") ? 4 : 0;
    for (size_t i = 0; i < COUNT_OF(BY_ENDING); i++)
        if (span_has_ending(name, BY_ENDING[i].sign))
            return BY_ENDING[i].description;
    for (size_t i = 0; i < COUNT_OF(BY_START); i++)
        if (span_starts_with(input->head, BY_START[i].sign))
            return BY_START[i].description;
    return NULL;
}

static int open_by_content(reader **out, source *input, const settings *chosen, cairs_error *error)
{
    /* A BGEN file starts with an offset, which can look like any other signature. */
    if (bgen_is_recognised(input->head))
        return bgen_reader_open(out, input, chosen, error);
    const char *mistake = describe_mistake(input);
    if (mistake)
        return FAIL(error, CAIRS_ERROR_FORMAT, "%s: this is %s", input->name, mistake);
    if (span_starts_with(input->head, "\x6c\x1b")) {
        if (input->head.size < 3)
            return FAIL(error, CAIRS_ERROR_FORMAT, "%s: truncated in its header", input->name);
        bool is_bed = (uint8_t)input->head.bytes[2] <= 1;
        return is_bed ? bed_reader_open(out, input, error) : pgen_reader_open(out, input, error);
    }
    return text_reader_open(out, input, chosen, error);
}

int genotypes_open_reader(reader **out, const cairs_genotypes *genotypes, size_t index,
                          source *input, const settings *chosen, cairs_error *error)
{
    *out = NULL;
    int status = input ? open_by_content(out, input, chosen, error)
                       : matrix_reader_open(out, &genotypes->origins[index].matrix, error);
    if (status == CAIRS_OK)
        return status;
    if (*out)
        reader_close(*out);
    else
        source_close(input);
    *out = NULL;
    return status;
}
