#include "genotype/fasta.h"

#include "base/number.h"
#include "io/feed.h"
#include "io/little_endian.h"

#include <stdlib.h>

enum { WINDOW_SIZE = 1 << 14, LARGEST_INDEX = 1 << 28, BLOCK_ENTRY_SIZE = 16 };

/* A line of the .fai. */
typedef struct sequence {
    uint64_t length, offset, line_bases, line_bytes;
    bool checked;
} sequence;

struct fasta {
    source *input;
    genome_build build;
    sequence sequences[CHROMOSOME_COUNT];
    span window;
    uint64_t window_offset;
    char plain_window[WINDOW_SIZE];

    /* For a bgzipped file: its .gzi, which pairs each block's offset with that of its contents. */
    feed *blocks;
    buffer block_index;
    bgzf_range block;
};

static int read_companion(const fasta *genome, const char *ending, buffer *contents,
                          cairs_error *error)
{
    buffer path = {0};
    source *file = NULL;
    buffer_printf(&path, "%s%s", genome->input->name, ending);
    int status = path.failed ? FAIL_MEMORY(error) : source_open(&file, path.bytes, error);
    if (status == CAIRS_ERROR_FILE)
        error_prefix(error, "the reference genome needs the index that 'samtools faidx' writes");
    if (status == CAIRS_OK && file->size > LARGEST_INDEX)
        status = FAIL(error, CAIRS_ERROR_LIMIT, "%s: larger than the limit of %d MB", path.bytes,
                      LARGEST_INDEX >> 20);
    if (status == CAIRS_OK && !buffer_reserve(contents, (size_t)file->size))
        status = FAIL_MEMORY(error);
    if (status == CAIRS_OK)
        status =
            source_read_at(file, 0, contents->bytes, contents->size = (size_t)file->size, error);
    source_close(file);
    buffer_release(&path);
    return status;
}

static bool parse_sequence(span line, sequence *out)
{
    uint64_t *fields[] = {&out->length, &out->offset, &out->line_bases, &out->line_bytes};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (!number_parse_unsigned(span_cut(&line, '\t'), fields[i]))
            return false;
    return out->length <= INT32_MAX && out->offset >> 48 == 0 && out->line_bases > 0 &&
           out->line_bytes >= out->line_bases && out->line_bytes <= INT32_MAX;
}

static int parse_index(fasta *genome, span text, cairs_error *error)
{
    bool any = false;
    for (size_t number = 1; text.size; number++) {
        span line = span_cut_line(&text);
        uint8_t chromosome = chromosome_parse(span_cut(&line, '\t'));
        sequence *found = &genome->sequences[chromosome];
        if (chromosome == CHROMOSOME_OTHER || found->length)
            continue;
        if (!parse_sequence(line, found))
            return FAIL(error, CAIRS_ERROR_FORMAT, "%s.fai, line %zu: not a line of a FASTA index",
                        genome->input->name, number);
        if (genome->build == BUILD_UNKNOWN)
            genome->build = build_from_length(chromosome, found->length);
        any = true;
    }
    return any ? CAIRS_OK
               : FAIL(error, CAIRS_ERROR_FORMAT, "%s.fai: no sequence has a name like 1 or chr1",
                      genome->input->name);
}

static int open_fasta(fasta *genome, const char *path, cairs_error *error)
{
    TRY(source_open(&genome->input, path, error));
    if (bgzf_block_size(genome->input->head)) {
        TRY(feed_open(&genome->blocks, genome->input, error));
        TRY(read_companion(genome, ".gzi", &genome->block_index, error));
    } else if (!span_starts_with(genome->input->head, ">")) {
        return FAIL(error, CAIRS_ERROR_FORMAT,
                    "%s: not a FASTA file that is plain or compressed with bgzip", path);
    }
    buffer index = {0};
    int status = read_companion(genome, ".fai", &index, error);
    if (status == CAIRS_OK)
        status = parse_index(genome, (span){index.bytes, index.size}, error);
    buffer_release(&index);
    return status;
}

int fasta_open(fasta **out, const char *path, cairs_error *error)
{
    *out = array_new(1, sizeof **out);
    int status = *out ? open_fasta(*out, path, error) : FAIL_MEMORY(error);
    if (status != CAIRS_OK) {
        fasta_close(*out);
        *out = NULL;
    }
    return status;
}

void fasta_close(fasta *genome)
{
    if (!genome)
        return;
    feed_close(genome->blocks);
    buffer_release(&genome->block_index);
    source_close(genome->input);
    free(genome);
}

genome_build fasta_build(const fasta *genome)
{
    return genome->build;
}

/* The .gzi starts with a count, and leaves out the first block. */
static int load_block(fasta *genome, uint64_t offset, cairs_error *error)
{
    const buffer *index = &genome->block_index;
    size_t low = 0;
    for (size_t high = index->size < 8 ? 0 : (index->size - 8) / BLOCK_ENTRY_SIZE; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (little_64(index->bytes + (middle + 1) * BLOCK_ENTRY_SIZE) <= offset)
            low = middle + 1;
        else
            high = middle;
    }
    uint64_t block = low ? little_64(index->bytes + low * BLOCK_ENTRY_SIZE - 8) : 0;
    genome->window_offset = low ? little_64(index->bytes + low * BLOCK_ENTRY_SIZE) : 0;
    genome->block = (bgzf_range){block << 16, (block + 1) << 16};
    feed_select(genome->blocks, &genome->block, 1);
    return feed_peek(genome->blocks, 1, &genome->window, error);
}

static int load_window(fasta *genome, uint64_t offset, cairs_error *error)
{
    genome->window.size = 0;
    if (genome->blocks)
        return load_block(genome, offset, error);
    uint64_t left = offset < genome->input->size ? genome->input->size - offset : 1;
    size_t size = left < WINDOW_SIZE ? (size_t)left : WINDOW_SIZE;
    TRY(source_read_at(genome->input, offset, genome->plain_window, size, error));
    genome->window = (span){genome->plain_window, size};
    genome->window_offset = offset;
    return CAIRS_OK;
}

/* Gives NUL past the end of a bgzipped file. */
static int read_byte(fasta *genome, uint64_t offset, char *byte, cairs_error *error)
{
    if (offset - genome->window_offset >= genome->window.size)
        TRY(load_window(genome, offset, error));
    uint64_t at = offset - genome->window_offset;
    *byte = (char)(at < genome->window.size ? to_upper(genome->window.bytes[at]) : '\0');
    return CAIRS_OK;
}

static int fail_index(const fasta *genome, cairs_error *error)
{
    return FAIL(error, CAIRS_ERROR_FORMAT,
                "%s: the file does not fit its index; run 'samtools faidx' on it again",
                genome->input->name);
}

/* An index of another file would give wrong bases quietly, so the first line must end where the
 * index says that it does. */
static int check_sequence(fasta *genome, sequence *place, cairs_error *error)
{
    char before, after = '\n';
    TRY(read_byte(genome, place->offset ? place->offset - 1 : 0, &before, error));
    if (place->length > place->line_bases)
        TRY(read_byte(genome, place->offset + place->line_bytes - 1, &after, error));
    place->checked = before == '\n' && after == '\n';
    return place->checked ? CAIRS_OK : fail_index(genome, error);
}

int fasta_fetch(fasta *genome, uint8_t chromosome, uint32_t position, size_t count, char *bases,
                cairs_error *error)
{
    sequence *place = &genome->sequences[chromosome < CHROMOSOME_COUNT ? chromosome : 0];
    if (place->length && !place->checked)
        TRY(check_sequence(genome, place, error));
    for (size_t i = 0; i < count; i++) {
        uint64_t base = (uint64_t)position + i - 1;
        bases[i] = 'N';
        if (base >= place->length)
            continue;
        uint64_t offset = base / place->line_bases * place->line_bytes + base % place->line_bases;
        TRY(read_byte(genome, place->offset + offset, &bases[i], error));
        if (bases[i] < 'A' || bases[i] > 'Z')
            return fail_index(genome, error);
    }
    return CAIRS_OK;
}
