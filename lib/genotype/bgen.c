/* The header of a BGEN file, its people, and the walk from one variant block to the next. */
#include "genotype/bgen.h"

#include "genotype/binary_formats.h"
#include "genotype/companions.h"
#include "genotype/roster.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    SHORTEST_HEADER = 20,
    SHORT_READ = 1 << 8, /* holds all but unusual headings */
    LONG_READ = 1 << 16, /* for blocks too small to be worth skipping */
    SMALL_BLOCK = 1 << 10,
    LONGEST_HEADING = 1 << 26,
    BATCH_SIZE = 1 << 23,
    REPORT_EVERY = 1 << 14
};

#define HAS_IDENTIFIERS (UINT32_C(1) << 31)

/* ---- Headings ---- */

/* Each returns 0 or nothing, once `at` has passed the end. */
static uint32_t take_number(span bytes, uint64_t *at, unsigned size)
{
    *at += size;
    if (*at > bytes.size)
        return 0;
    return size == 2 ? little_16(bytes.bytes + *at - 2) : little_32(bytes.bytes + *at - 4);
}

static span take_text(span bytes, uint64_t *at, unsigned length_size)
{
    uint32_t size = take_number(bytes, at, length_size);
    *at += size;
    return *at > bytes.size ? span_of("") : (span){bytes.bytes + *at - size, size};
}

heading_state bgen_parse_heading(const bgen_reader *self, span bytes, bgen_heading *heading)
{
    uint64_t people = self->common.people.count;
    bool is_old = self->layout == 1;
    uint64_t at = 0;
    bool valid = !is_old || take_number(bytes, &at, 4) == people;
    take_text(bytes, &at, 2);
    entry item = {
        .quality = NAN, .flags = VARIANT_ANY_ORDER, .rsid = rsid_parse(take_text(bytes, &at, 2))};
    item.chromosome = chromosome_parse(take_text(bytes, &at, 2));
    item.position = take_number(bytes, &at, 4);
    item.allele_count = is_old ? 2 : take_number(bytes, &at, 2);
    uint64_t alleles = at;
    for (uint32_t i = 0; i < item.allele_count && at <= bytes.size; i++) {
        span allele = take_text(bytes, &at, 4);
        valid &= !memchr(allele.bytes, 0, allele.size);
    }
    uint64_t size = is_old && !self->compression ? 6 * people : take_number(bytes, &at, 4);
    if (at > LONGEST_HEADING)
        return HEADING_CORRUPT;
    heading->size = at;
    if (at > bytes.size)
        return HEADING_CUT;
    if (!valid || item.allele_count == 0 || size == 0 || size > BGEN_LARGEST_BLOCK)
        return HEADING_CORRUPT;
    item.size = (uint32_t)(at + size);
    heading->item = item;
    heading->alleles = (span){bytes.bytes + alleles, at - alleles};
    return HEADING_READ;
}

int bgen_read_heading(bgen_walker *walker, uint64_t offset, bgen_heading *heading,
                      heading_state *state, cairs_error *error)
{
    buffer *window = &walker->window;
    uint64_t left = offset < walker->input->size ? walker->input->size - offset : 0;
    for (;;) {
        uint64_t skipped = offset - walker->window_offset;
        span bytes = skipped < window->size
                         ? (span){window->bytes + skipped, window->size - skipped}
                         : span_of("");
        *state = bgen_parse_heading(walker->self, bytes, heading);
        if (*state != HEADING_CUT || heading->size > left)
            break;
        size_t size = 2 * heading->size > walker->read_size ? 2 * heading->size : walker->read_size;
        size = size < left ? size : left;
        window->size = 0;
        if (!buffer_reserve(window, size))
            return FAIL_MEMORY(error);
        TRY(source_read_at(walker->input, offset, window->bytes, size, error));
        window->size = size;
        walker->window_offset = offset;
    }
    heading->item.offset = offset;
    if (*state == HEADING_READ && heading->item.size > left)
        *state = HEADING_CUT;
    return CAIRS_OK;
}

int bgen_offer(bgen_walker *walker, const bgen_heading *heading, catalog *kept, cairs_error *error)
{
    if (!ARRAY_RESERVE(walker->alleles, walker->alleles_capacity, heading->item.allele_count))
        return FAIL_MEMORY(error);
    uint64_t at = 0;
    for (uint32_t i = 0; i < heading->item.allele_count; i++)
        walker->alleles[i] = take_text(heading->alleles, &at, 4);
    return catalog_offer(kept, &heading->item, walker->alleles, error);
}

/* ---- The walk ---- */

/* Whole blocks from `start`, which are numbered from `first`. */
typedef struct stretch {
    bgen_walker walker;
    uint64_t start;
    uint32_t first, count;
} stretch;

static int refuse_block(const bgen_reader *self, heading_state state, uint32_t number,
                        cairs_error *error)
{
    return FAIL(error, CAIRS_ERROR_FORMAT, "%s: %s variant %lu of %lu", self->common.name,
                state == HEADING_CUT ? "truncated: it ends in" : "corrupt at",
                (unsigned long)number + 1, (unsigned long)self->variants);
}

static int refuse_surplus(const bgen_reader *self, cairs_error *error)
{
    return FAIL(error, CAIRS_ERROR_FORMAT,
                "%s: corrupt: more bytes follow the %lu variants that its header counts",
                self->common.name, (unsigned long)self->variants);
}

static int list_stretch(void *context, catalog *kept, cairs_error *error)
{
    stretch *blocks = context;
    bgen_walker *walker = &blocks->walker;
    const bgen_reader *self = walker->self;
    bool used_index = false;
    walker->read_size = SHORT_READ;
    if (walker->input == self->common.input && !kept->asked->everything)
        TRY(bgen_list_by_index(walker, kept, &used_index, error));
    if (used_index)
        return CAIRS_OK;
    uint64_t offset = blocks->start;
    for (uint32_t i = 0; i < blocks->count; i++) {
        bgen_heading heading;
        heading_state state;
        TRY(bgen_read_heading(walker, offset, &heading, &state, error));
        if (state != HEADING_READ)
            return refuse_block(self, state, blocks->first + i, error);
        TRY(bgen_offer(walker, &heading, kept, error));
        offset += heading.item.size;
        walker->read_size =
            (offset - blocks->start) / (i + 1) < SMALL_BLOCK ? LONG_READ : SHORT_READ;
        if (i % REPORT_EVERY == REPORT_EVERY - 1)
            TRY(job_report(walker->work, "listing variants", (double)i / blocks->count, error));
    }
    return offset == walker->input->size ? CAIRS_OK : refuse_surplus(self, error);
}

static int scan_stretch(bgen_reader *self, const source *input, stretch blocks, const scan *request,
                        cairs_error *error)
{
    blocks.walker = (bgen_walker){.self = self, .input = input, .work = request->work};
    catalog kept;
    int status = catalog_build(&kept, request->asked, list_stretch, &blocks, &self->common, error);
    if (status == CAIRS_OK)
        status = catalog_visit(&kept, &self->common, input, &BGEN_FORMAT, request, error);
    catalog_release(&kept);
    buffer_release(&blocks.walker.window);
    free(blocks.walker.alleles);
    return status;
}

/* Counts the blocks of a batch and their bytes, leaving out a last locus that may go on. */
static int measure_batch(const bgen_reader *self, span batch, bool is_last, stretch *blocks,
                         size_t *size, cairs_error *error)
{
    uint64_t place = 0;
    size_t at = 0;
    blocks->count = 0;
    *size = 0;
    for (uint32_t count = 0; blocks->first + count < self->variants; count++) {
        bgen_heading heading;
        heading_state state = bgen_parse_heading(self, span_skip(batch, at), &heading);
        if (state == HEADING_READ && heading.item.size > batch.size - at)
            state = HEADING_CUT;
        if (state == HEADING_CUT && !is_last)
            return CAIRS_OK;
        if (state != HEADING_READ)
            return refuse_block(self, state, blocks->first + count, error);
        if (entry_place(&heading.item) != place || heading.item.chromosome == CHROMOSOME_OTHER) {
            blocks->count = count;
            *size = at;
        }
        place = entry_place(&heading.item);
        at += heading.item.size;
    }
    if (at < batch.size)
        return refuse_surplus(self, error);
    if (is_last) {
        blocks->count = self->variants - blocks->first;
        *size = at;
    }
    return CAIRS_OK;
}

static int append_input(source *input, buffer *bytes, size_t size, bool *ended, cairs_error *error)
{
    size_t got;
    char *space = buffer_reserve(bytes, size);
    if (!space)
        return FAIL_MEMORY(error);
    TRY(source_read(input, space, size, &got, error));
    bytes->size += got;
    *ended = got < size;
    return CAIRS_OK;
}

/* A pipe cannot be skipped through, so it is read in batches that are each scanned like a file. */
static int scan_pipe(bgen_reader *self, buffer *batch, const scan *request, cairs_error *error)
{
    stretch blocks = {0};
    for (bool ended = false; !ended; blocks.first += blocks.count) {
        size_t size = batch->size > BATCH_SIZE ? batch->size : BATCH_SIZE;
        TRY(append_input(self->common.input, batch, size, &ended, error));
        TRY(measure_batch(self, (span){batch->bytes, batch->size}, ended, &blocks, &size, error));
        source *input;
        TRY(source_open_memory(&input, self->common.name, batch->bytes, size, error));
        int status = scan_stretch(self, input, blocks, request, error);
        source_close(input);
        TRY(status);
        batch->size -= size;
        memmove(batch->bytes, batch->bytes + size, batch->size);
        double done = ended ? 1 : (double)blocks.first / (self->variants + 1.0);
        TRY(job_report(request->work, "reading genotypes", done, error));
    }
    return CAIRS_OK;
}

static int scan_bgen(reader *common, const scan *request, cairs_error *error)
{
    bgen_reader *self = (bgen_reader *)common;
    if (common->input->seekable) {
        stretch blocks = {.start = self->first_block, .count = self->variants};
        return scan_stretch(self, common->input, blocks, request, error);
    }
    buffer batch = {0};
    int status = scan_pipe(self, &batch, request, error);
    buffer_release(&batch);
    return status;
}

/* ---- The header and the people ---- */

static int refuse_header(const bgen_reader *self, const char *problem, cairs_error *error)
{
    return FAIL(error, CAIRS_ERROR_FORMAT, "%s: %s", self->common.name, problem);
}

/* Leaves `identifiers` with each after its length, or with NULL bytes if the file has none. */
static int read_header(bgen_reader *self, buffer *header, span *identifiers, cairs_error *error)
{
    source *input = self->common.input;
    self->first_block = (uint64_t)little_32(input->head.bytes) + 4;
    uint64_t at = little_32(input->head.bytes + 4);
    if (at < SHORTEST_HEADER || at + 4 > self->first_block ||
        self->first_block > BGEN_LARGEST_BLOCK)
        return refuse_header(self, "its BGEN header is corrupt", error);
    for (bool ended = false; header->size < self->first_block;) {
        size_t left = self->first_block - header->size;
        TRY(append_input(input, header, left < BATCH_SIZE ? left : BATCH_SIZE, &ended, error));
        if (ended)
            return refuse_header(self, "truncated in its header", error);
    }
    span bytes = {header->bytes, header->size};
    uint32_t flags = take_number(bytes, &at, 4);
    self->variants = little_32(bytes.bytes + 8);
    self->compression = flags & 3;
    self->layout = flags >> 2 & 15;
    if (self->layout == 0)
        return refuse_header(self, "BGEN 1.0 is obsolete; qctool converts it to 1.2", error);
    if (self->layout > 2 || self->compression > BGEN_ZSTD)
        return refuse_header(self, "its layout or compression is not that of BGEN 1.1 to 1.3",
                             error);
    self->common.format = self->layout == 1                ? "BGEN 1.1"
                          : self->compression == BGEN_ZSTD ? "BGEN 1.3"
                                                           : "BGEN 1.2";
    if (!(flags & HAS_IDENTIFIERS))
        return CAIRS_OK;
    take_number(bytes, &at, 4);
    uint32_t people = take_number(bytes, &at, 4);
    uint64_t start = at;
    for (uint32_t i = 0; i < people && at <= bytes.size; i++)
        take_text(bytes, &at, 2);
    if (at > bytes.size || people != little_32(bytes.bytes + 12))
        return refuse_header(self, "its list of samples is corrupt", error);
    *identifiers = span_skip(bytes, start);
    return CAIRS_OK;
}

/* The IDs inside a file are often placeholders, so a .sample file overrules them. But if it has the
 * very same IDs in another order, one of the two gives people each other's genotypes. */
static int check_order(const bgen_reader *self, span identifiers, const char *path,
                       cairs_error *error)
{
    const names *people = &self->common.people;
    bool is_reordered = false;
    uint64_t at = 0;
    for (size_t i = 0; identifiers.bytes && i < people->count; i++) {
        span identifier = take_text(identifiers, &at, 2);
        size_t found = names_find(people, identifier);
        /* plink2 stores FID_IID. */
        while (found == NOT_FOUND && identifier.size) {
            span_cut(&identifier, '_');
            found = names_find(people, identifier);
        }
        if (found == NOT_FOUND)
            return CAIRS_OK;
        is_reordered |= found != i;
    }
    if (is_reordered)
        return FAIL(error, CAIRS_ERROR_DATA, "%s: %s lists its samples in a different order",
                    self->common.name, path);
    return CAIRS_OK;
}

static int list_own_people(bgen_reader *self, uint32_t count, span identifiers, roster *people,
                           cairs_error *error)
{
    /* With none, zlib and zstd, on a run of one byte. Each variant has a byte for each person. */
    static const uint32_t BEST_COMPRESSION[] = {1, 1032, 1 << 15};
    const source *input = self->common.input;
    uint64_t least = (uint64_t)count * (self->variants ? self->variants : 1);
    if (count > MOST_PEOPLE)
        return FAIL(error, CAIRS_ERROR_LIMIT, "%s: more than the limit of %d people", input->name,
                    MOST_PEOPLE);
    if (!identifiers.bytes && input->seekable &&
        least / BEST_COMPRESSION[self->compression] > input->size - self->first_block)
        return refuse_header(self, "truncated: it is too small for its samples", error);
    uint64_t at = 0;
    for (uint32_t i = 0; i < count; i++) {
        char text[32];
        span identifier = take_text(identifiers, &at, 2);
        if (!identifiers.bytes) {
            (void)snprintf(text, sizeof text, "anonymous_%lu", (unsigned long)i + 1);
            identifier = span_of(text);
        }
        TRY(roster_add(people, input->name, span_of(""), identifier, SEX_UNKNOWN, error));
    }
    return roster_give(people, input->name, &self->common, error);
}

static int read_people(bgen_reader *self, span identifiers, const char *path, cairs_error *error)
{
    uint32_t count = little_32(self->common.input->head.bytes + 12);
    if (path) {
        TRY(oxford_people_read(&self->common, path, error));
        TRY(companion_check_people(&self->common, count, path, error));
        return check_order(self, identifiers, path, error);
    }
    roster people = {0};
    int status = list_own_people(self, count, identifiers, &people, error);
    roster_release(&people);
    return status;
}

bool bgen_is_recognised(span head)
{
    if (head.size < SHORTEST_HEADER)
        return false;
    if (memcmp(head.bytes + 16, "bgen", 4) == 0)
        return true;
    /* Old files have zeros in place of the signature. */
    uint32_t header_size = little_32(head.bytes + 4);
    return little_32(head.bytes + 16) == 0 && header_size >= SHORTEST_HEADER &&
           header_size <= little_32(head.bytes) && header_size <= head.size - 4;
}

int bgen_reader_open(reader **out, source *input, const settings *chosen, cairs_error *error)
{
    static const char *const PEOPLE[] = {".sample", "+.sample", ".sample.gz", NULL};
    bgen_reader *self = reader_new(sizeof *self, "BGEN", input);
    if (!self)
        return FAIL_MEMORY(error);
    *out = &self->common;
    self->common.scan = scan_bgen;
    self->common.quality_is_costly = true;
    const char *given = setting_text(chosen, "sample-file");
    char *beside = NULL;
    buffer header = {0};
    span identifiers = {0};
    int status = read_header(self, &header, &identifiers, error);
    if (status == CAIRS_OK && !given)
        status = companion_find(&beside, input, PEOPLE, error);
    if (status == CAIRS_OK)
        status = read_people(self, identifiers, given ? given : beside, error);
    free(beside);
    buffer_release(&header);
    return status;
}
