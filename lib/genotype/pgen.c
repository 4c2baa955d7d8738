/* The header and index of a .pgen: where each wanted record is, and whether the sizes add up. */
#include "genotype/pgen.h"

#include "genotype/binary_formats.h"
#include "genotype/companions.h"
#include "genotype/roster.h"

#include <stdlib.h>

enum { HEADER_SIZE = 12, BLOCK_ROWS = 1 << 16 };

enum {
    MODE_HARD_CALLS = 0x02,
    MODE_DOSAGES = 0x03,
    MODE_PHASED_DOSAGES = 0x04,
    MODE_INDEXED = 0x10,
    MODE_INDEX_APART = 0x20,
    MODE_INDEX_ONLY = 0x30,
    MODE_EXTENDED = 0x01 /* added to the last three */
};

enum { LAYOUT_WIDE_TYPES = 0x04, LAYOUT_RESERVED = 0x08 };
enum { REFERENCES_PROVISIONAL = 2, REFERENCES_FLAGGED = 3 };

static const source *index_source(const pgen_reader *self)
{
    return self->separate_index ? self->separate_index : self->common.input;
}

static unsigned reference_trust(const pgen_reader *self)
{
    return self->layout >> 6;
}

static uint64_t flags_size(const pgen_reader *self, uint64_t rows)
{
    return reference_trust(self) == REFERENCES_FLAGGED ? packed_size(rows, 1) : 0;
}

static void doubt_reference(const pgen_reader *self, entry *item, const uint8_t *flags, size_t row)
{
    if (reference_trust(self) == REFERENCES_PROVISIONAL ||
        (reference_trust(self) == REFERENCES_FLAGGED && load_packed(flags, row, 1)))
        item->flags &= (uint8_t)~VARIANT_HAS_REFERENCE;
}

static int read_part(const source *input, uint64_t offset, uint64_t size, buffer *part,
                     cairs_error *error)
{
    if (offset + size > input->size)
        return FAIL(error, CAIRS_ERROR_FORMAT, "%s: truncated in its index", input->name);
    if (!buffer_reserve(part, size))
        return FAIL_MEMORY(error);
    memset(part->bytes + size, 0, BUFFER_SLACK);
    return source_read_at(input, offset, part->bytes, size, error);
}

static int check_end(const pgen_reader *self, uint64_t end, cairs_error *error)
{
    unsigned long long size = self->common.input->size;
    bool may_have_footer = self->mode >= MODE_INDEXED && self->mode & MODE_EXTENDED;
    if (size < end)
        return FAIL(error, CAIRS_ERROR_FORMAT, "%s: truncated: it has %llu of its %llu bytes",
                    self->common.name, size, (unsigned long long)end);
    if (size > end && !may_have_footer)
        return FAIL(error, CAIRS_ERROR_FORMAT, "%s: corrupt: %llu bytes follow its last variant",
                    self->common.name, size - end);
    return CAIRS_OK;
}

/* ---- Records of one size ---- */

static int locate_fixed(const pgen_reader *self, catalog *kept, buffer *flags, cairs_error *error)
{
    static const uint8_t TYPES[] = {0, PGEN_DOSAGES_FOR_ALL,
                                    PGEN_DOSAGES_FOR_ALL | PGEN_PHASED_DOSAGES};
    size_t tracks = self->mode - MODE_HARD_CALLS;
    size_t people = self->common.people.count;
    uint64_t size = packed_size(people, 2) + tracks * 2 * people;
    uint64_t start = HEADER_SIZE + flags_size(self, self->variants);
    TRY(check_end(self, start + size * self->variants, error));
    TRY(read_part(self->common.input, HEADER_SIZE, start - HEADER_SIZE, flags, error));
    for (size_t i = 0; i < kept->count; i++) {
        entry *item = &kept->entries[i];
        doubt_reference(self, item, (const uint8_t *)flags->bytes, item->offset);
        item->offset = start + item->offset * size;
        item->size = (uint32_t)size;
        item->coding = TYPES[tracks];
    }
    return CAIRS_OK;
}

/* ---- Records with an index ---- */

typedef struct index_walk {
    pgen_reader *self;
    catalog *kept;
    uint64_t *order; /* each entry's row and then its number, sorted */
    size_t next;     /* in `order` */
    size_t blocks;
    buffer starts, block;
} index_walk;

typedef struct block_layout {
    unsigned type_bits, length_bits;
    uint64_t lengths, flags, size; /* where these start, and where it ends */
} block_layout;

static block_layout lay_out_block(const pgen_reader *self, size_t rows)
{
    block_layout shape = {.type_bits = self->layout & LAYOUT_WIDE_TYPES ? 8 : 4,
                          .length_bits = 8 * ((self->layout & 3U) + 1)};
    unsigned allele_count_bits = 8 * (self->layout >> 4 & 3U);
    shape.lengths = packed_size(rows, shape.type_bits);
    shape.flags = shape.lengths + packed_size(rows, shape.length_bits + allele_count_bits);
    shape.size = shape.flags + flags_size(self, rows);
    return shape;
}

static int refuse_index(const pgen_reader *self, cairs_error *error)
{
    return FAIL(error, CAIRS_ERROR_FORMAT, "%s: corrupt: its index does not add up",
                index_source(self)->name);
}

static bool next_is_before(const index_walk *walk, uint64_t row)
{
    return walk->next < walk->kept->count && walk->order[walk->next] >> 32 < row;
}

/* Moves `offset` from the block's first record to the end of its last. */
static int locate_in_block(index_walk *walk, size_t block, uint64_t *offset, cairs_error *error)
{
    pgen_reader *self = walk->self;
    uint64_t first_row = (uint64_t)block * BLOCK_ROWS;
    size_t rows = block + 1 < walk->blocks ? BLOCK_ROWS : self->variants - first_row;
    block_layout shape = lay_out_block(self, rows);
    uint64_t start = HEADER_SIZE + 8 * walk->blocks + block * lay_out_block(self, BLOCK_ROWS).size;
    TRY(read_part(index_source(self), start, shape.size, &walk->block, error));
    const uint8_t *bytes = (const uint8_t *)walk->block.bytes;
    if (pgen_is_linked(bytes[0]) || (!self->separate_index && *offset < start + shape.size))
        return refuse_index(self, error);

    pgen_base base = {0};
    for (size_t row = 0; row < rows; row++) {
        pgen_base record = {*offset, load_packed(bytes + shape.lengths, row, shape.length_bits),
                            (uint8_t)load_packed(bytes, row, shape.type_bits)};
        *offset += record.size;
        if (!pgen_is_linked(record.type))
            base = record;
        if (!next_is_before(walk, first_row + row + 1))
            continue;
        uint32_t index = (uint32_t)walk->order[walk->next++];
        entry *item = &walk->kept->entries[index];
        item->offset = record.offset;
        item->size = record.size;
        item->coding = record.type;
        doubt_reference(self, item, bytes + shape.flags, row);
        self->bases[index] = base;
    }
    return CAIRS_OK;
}

/* Only blocks with a wanted record are read, and the last, which says where the file ends. */
static int locate_in_blocks(index_walk *walk, cairs_error *error)
{
    const pgen_reader *self = walk->self;
    TRY(read_part(index_source(self), HEADER_SIZE, 8 * walk->blocks, &walk->starts, error));
    for (size_t block = 0; block < walk->blocks; block++) {
        uint64_t offset = little_64(walk->starts.bytes + 8 * block);
        uint64_t next = little_64(walk->starts.bytes + 8 * (block + 1));
        bool is_last = block + 1 == walk->blocks;
        if (offset > INT64_MAX || (!is_last && offset > next))
            return refuse_index(self, error);
        if (!is_last && !next_is_before(walk, (uint64_t)(block + 1) * BLOCK_ROWS))
            continue;
        TRY(locate_in_block(walk, block, &offset, error));
        if (is_last)
            return check_end(self, offset, error);
        if (offset != next)
            return refuse_index(self, error);
    }
    return CAIRS_OK;
}

static int compare_keys(const void *left, const void *right)
{
    uint64_t first = *(const uint64_t *)left;
    uint64_t second = *(const uint64_t *)right;
    return (first > second) - (first < second);
}

static int locate_records(pgen_reader *self, catalog *kept, cairs_error *error)
{
    if (kept->records != self->variants)
        return FAIL(error, CAIRS_ERROR_FORMAT,
                    "%s: it has %lu variants, but %s lists %llu: the list is truncated, or the "
                    "files do not belong together",
                    self->common.name, (unsigned long)self->variants, self->variants_path,
                    (unsigned long long)kept->records);
    index_walk walk = {.self = self,
                       .kept = kept,
                       .order = array_new(kept->count, sizeof *walk.order),
                       .blocks = ((uint64_t)self->variants + BLOCK_ROWS - 1) / BLOCK_ROWS};
    self->bases = array_new(kept->count, sizeof *self->bases);
    int status;
    if (!walk.order || !self->bases) {
        status = FAIL_MEMORY(error);
    } else if (self->mode < MODE_INDEXED) {
        status = locate_fixed(self, kept, &walk.block, error);
    } else {
        for (size_t i = 0; i < kept->count; i++)
            walk.order[i] = kept->entries[i].offset << 32 | i;
        if (kept->disordered)
            qsort(walk.order, kept->count, sizeof *walk.order, compare_keys);
        status = locate_in_blocks(&walk, error);
    }
    free(walk.order);
    buffer_release(&walk.starts);
    buffer_release(&walk.block);
    return status;
}

static int scan_pgen(reader *common, const scan *request, cairs_error *error)
{
    pgen_reader *self = (pgen_reader *)common;
    catalog kept;
    int status = plink_variants_read(&kept, common, self->variants_path, request, error);
    if (status == CAIRS_OK)
        status = locate_records(self, &kept, error);
    if (status == CAIRS_OK)
        status = catalog_visit(&kept, common, common->input, &PGEN_FORMAT, request, error);
    catalog_release(&kept);
    return status;
}

/* ---- Opening ---- */

static void release_pgen(reader *common)
{
    pgen_reader *self = (pgen_reader *)common;
    free(self->people_path);
    free(self->variants_path);
    free(self->bases);
    source_close(self->separate_index);
}

static int open_separate_index(pgen_reader *self, cairs_error *error)
{
    char *path;
    TRY(companion_require(&path, self->common.input, (const char *const[]){"+.pgi", NULL}, error));
    int status = source_open(&self->separate_index, path, error);
    free(path);
    TRY(status);
    char signature[] = {0x6c, 0x1b, (char)(MODE_INDEX_ONLY | (self->mode & MODE_EXTENDED)), 0};
    if (!span_starts_with(self->separate_index->head, signature))
        return FAIL(error, CAIRS_ERROR_FORMAT, "%s: this is not the index of %s",
                    self->separate_index->name, self->common.name);
    return CAIRS_OK;
}

static int read_header(pgen_reader *self, cairs_error *error)
{
    if ((self->mode & ~MODE_EXTENDED) == MODE_INDEX_APART)
        TRY(open_separate_index(self, error));
    const source *index = index_source(self);
    if (index->head.size < HEADER_SIZE)
        return FAIL(error, CAIRS_ERROR_FORMAT, "%s: truncated in its header", index->name);
    self->variants = little_32(index->head.bytes + 3);
    uint32_t people = little_32(index->head.bytes + 7);
    self->layout = (uint8_t)index->head.bytes[11];
    if (self->layout & LAYOUT_RESERVED)
        return FAIL(error, CAIRS_ERROR_FORMAT, "%s: its index has a form that is not supported",
                    index->name);
    TRY(plink_people_read(&self->common, self->people_path, error));
    return companion_check_people(&self->common, people, self->people_path, error);
}

int pgen_reader_open(reader **out, source *input, cairs_error *error)
{
    static const char *const PEOPLE[] = {".psam", ".psam.gz", ".psam.zst", ".fam", NULL};
    static const char *const VARIANTS[] = {".pvar", ".pvar.zst", ".pvar.gz", ".bim", NULL};
    uint8_t mode = (uint8_t)input->head.bytes[2];
    unsigned plain_mode = mode & ~(unsigned)MODE_EXTENDED;
    if (mode > MODE_PHASED_DOSAGES && plain_mode != MODE_INDEXED && plain_mode != MODE_INDEX_APART)
        return FAIL(error, CAIRS_ERROR_FORMAT, "%s: PLINK storage mode 0x%02x is not supported",
                    input->name, mode);
    pgen_reader *self = reader_new(sizeof *self, "PLINK pgen", input);
    if (!self)
        return FAIL_MEMORY(error);
    *out = &self->common;
    self->common.scan = scan_pgen;
    self->common.release = release_pgen;
    self->mode = mode;
    TRY(companion_require(&self->variants_path, input, VARIANTS, error));
    TRY(companion_require(&self->people_path, input, PEOPLE, error));
    TRY(plink_variants_read_build(&self->common, self->variants_path, error));
    return read_header(self, error);
}
