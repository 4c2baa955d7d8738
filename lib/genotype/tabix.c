#include "genotype/tabix.h"

#include "io/feed.h"
#include "io/little_endian.h"

#include <stdlib.h>
#include <sys/stat.h>

enum {
    /* Past these, reading the index costs more than it can save. */
    SMALLEST_INDEXED_FILE = 1 << 18,
    MOST_INDEXED_PLACES = 1 << 18,
    LARGEST_INDEX = 1 << 26,
    /* Ranges closer than this in the file are read as one. */
    SMALLEST_GAP = 1 << 14,
    /* A record that reaches a wanted place comes with the others at its position, which need not
     * reach it. They are found by asking for this many bases before the place too. */
    LOOK_BACK = 1000,
    CHUNK_SIZE = 16,
    TABIX_SETTINGS_SIZE = 24
};

typedef struct bin {
    uint32_t number;
    uint32_t chunk_count;
    uint64_t first_overlap; /* no earlier record overlaps the bin; 0 in a .tbi */
    const char *chunks;
} bin;

typedef struct search {
    const tabix_query *query;
    span rest;
    bool damaged, out_of_memory;
    bool is_csi;
    uint32_t shift, depth;
    span contig_names;

    bin *bins; /* of the current contig */
    size_t bin_count, bin_capacity;
    span intervals;

    bgzf_range whole;
    uint64_t leading_end;
    tabix_selection found;
    size_t range_capacity;
} search;

static span take(search *self, uint64_t size)
{
    static const char ZEROS[TABIX_SETTINGS_SIZE] = {0};
    self->damaged |= size > self->rest.size;
    if (self->damaged)
        return (span){ZEROS, 0};
    span taken = {self->rest.bytes, (size_t)size};
    self->rest = span_skip(self->rest, taken.size);
    return taken;
}

static uint32_t take_32(search *self)
{
    return little_32(take(self, 4).bytes);
}

static void add_range(search *self, bgzf_range range)
{
    tabix_selection *found = &self->found;
    if (range.begin >= range.end)
        return;
    self->out_of_memory |= !ARRAY_RESERVE(found->ranges, self->range_capacity, found->count + 1);
    self->damaged |= self->out_of_memory || found->count > LARGEST_INDEX / CHUNK_SIZE;
    if (!self->damaged)
        found->ranges[found->count++] = range;
}

static bgzf_range chunk_at(const bin *holder, size_t index)
{
    const char *chunk = holder->chunks + index * CHUNK_SIZE;
    return (bgzf_range){little_64(chunk), little_64(chunk + 8)};
}

static uint64_t first_bin(uint32_t level)
{
    return ((UINT64_C(1) << 3 * level) - 1) / 7;
}

static int compare_bins(const void *left, const void *right)
{
    uint32_t one = ((const bin *)left)->number;
    uint32_t other = ((const bin *)right)->number;
    return (one > other) - (one < other);
}

static void measure_chunks(search *self, const bin *holder)
{
    for (size_t i = 0; i < holder->chunk_count; i++) {
        bgzf_range chunk = chunk_at(holder, i);
        self->whole.begin = chunk.begin < self->whole.begin ? chunk.begin : self->whole.begin;
        self->whole.end = chunk.end > self->whole.end ? chunk.end : self->whole.end;
    }
}

/* Finds a record that is far enough into the file. Deflate can make data a little larger, and the
 * header can fill most of the first block. */
static void find_leading_end(search *self)
{
    uint64_t least =
        (self->whole.begin >> 16) + self->query->leading_bytes * 65 / 64 + BGZF_LARGEST_BLOCK;
    for (size_t i = 0; i < self->bin_count; i++)
        for (size_t j = 0; j < self->bins[i].chunk_count; j++) {
            uint64_t end = chunk_at(&self->bins[i], j).end;
            if (end >> 16 > least && end < self->leading_end)
                self->leading_end = end;
        }
}

static void read_bins(search *self)
{
    self->bin_count = 0;
    for (uint32_t left = take_32(self); left && !self->damaged; left--) {
        bin next = {.number = take_32(self)};
        if (self->is_csi)
            next.first_overlap = little_64(take(self, 8).bytes);
        next.chunk_count = take_32(self);
        next.chunks = take(self, (uint64_t)next.chunk_count * CHUNK_SIZE).bytes;
        self->out_of_memory |= !ARRAY_RESERVE(self->bins, self->bin_capacity, self->bin_count + 1);
        self->damaged |= self->out_of_memory;
        if (self->damaged || next.chunk_count == 0)
            continue;
        if (next.number < first_bin(self->depth + 1)) {
            measure_chunks(self, &next);
            self->bins[self->bin_count++] = next;
        } else if (next.chunk_count == 2) {
            /* A bin past the real ones holds the number of records. */
            self->found.records += chunk_at(&next, 1).begin;
        }
    }
    self->intervals = take(self, self->is_csi ? 0 : (uint64_t)take_32(self) * 8);
}

static const bin *bin_from(const search *self, uint64_t number)
{
    size_t low = 0;
    for (size_t high = self->bin_count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (self->bins[middle].number < number)
            low = middle + 1;
        else
            high = middle;
    }
    return low < self->bin_count ? &self->bins[low] : NULL;
}

/* A window is the stretch of a smallest bin. Its records are in the one bin of each level that
 * holds it, after the first record that overlaps it and before the first of any later bin. */
static void select_window(search *self, uint64_t window)
{
    const bin *holders[16];
    size_t holder_count = 0;
    bgzf_range bounds = {0, UINT64_MAX};
    if (window < self->intervals.size / 8)
        bounds.begin = little_64(self->intervals.bytes + 8 * window);
    for (uint32_t level = 0; level <= self->depth; level++) {
        uint64_t number = first_bin(level) + (window >> 3 * (self->depth - level));
        const bin *holder = bin_from(self, number);
        if (holder && holder->number == number) {
            holders[holder_count++] = holder;
            if (holder->first_overlap > bounds.begin)
                bounds.begin = holder->first_overlap;
        }
        const bin *later = bin_from(self, number + 1);
        if (later && later->number < first_bin(level + 1) && chunk_at(later, 0).begin < bounds.end)
            bounds.end = chunk_at(later, 0).begin;
    }
    for (size_t i = 0; i < holder_count; i++)
        for (size_t j = 0; j < holders[i]->chunk_count; j++) {
            bgzf_range chunk = chunk_at(holders[i], j);
            add_range(self, (bgzf_range){chunk.begin > bounds.begin ? chunk.begin : bounds.begin,
                                         chunk.end < bounds.end ? chunk.end : bounds.end});
        }
}

static void select_places(search *self, places list, uint8_t chromosome)
{
    size_t at = 0;
    uint64_t next_window = 0;
    for (places_seek(list, &at, place_of(chromosome, 1));
         at < list.count && place_chromosome(list.items[at]) == chromosome; at++) {
        uint64_t offset = place_position(list.items[at]) - 1;
        uint64_t window = (offset > LOOK_BACK ? offset - LOOK_BACK : 0) >> self->shift;
        for (window = window > next_window ? window : next_window;
             window <= offset >> self->shift && window >> 3 * self->depth == 0; window++)
            select_window(self, window);
        next_window = window;
    }
}

static uint32_t read_preamble(search *self)
{
    span magic = take(self, 4);
    self->is_csi = span_is(magic, "CSI\1");
    self->damaged |= !self->is_csi && !span_is(magic, "TBI\1");
    self->shift = self->is_csi ? take_32(self) : 14;
    self->depth = self->is_csi ? take_32(self) : 5;
    self->damaged |= self->shift > 31 || self->depth > 10;
    uint32_t contigs = self->is_csi ? 0 : take_32(self);
    uint32_t extra = self->is_csi ? take_32(self) : 1;
    if (extra) {
        /* An index made with other settings than VCF's knows nothing of REF's length or END. */
        enum { TABIX_VCF = 2 };
        self->damaged |= little_32(take(self, TABIX_SETTINGS_SIZE).bytes) != TABIX_VCF;
        self->contig_names = take(self, take_32(self));
    }
    return self->is_csi ? take_32(self) : contigs;
}

static uint8_t next_chromosome(search *self, size_t contig)
{
    const tabix_query *query = self->query;
    if (self->contig_names.size)
        return chromosome_parse(span_cut(&self->contig_names, '\0'));
    bool known = contig < query->contig_count && query->chromosomes[contig] < CHROMOSOME_COUNT;
    self->damaged |= !known && self->bin_count;
    return known ? query->chromosomes[contig] : CHROMOSOME_OTHER;
}

static void search_index(search *self)
{
    uint32_t contigs = read_preamble(self);
    for (uint32_t contig = 0; contig < contigs && !self->damaged; contig++) {
        read_bins(self);
        find_leading_end(self);
        uint8_t chromosome = next_chromosome(self, contig);
        if (chromosome == CHROMOSOME_OTHER || self->bin_count == 0 || self->damaged)
            continue;
        self->found.chromosomes |= 1u << chromosome;
        qsort(self->bins, self->bin_count, sizeof *self->bins, compare_bins);
        for (size_t i = 0; i < WANTED_LISTS; i++)
            select_places(self, self->query->asked->lists[i], chromosome);
    }
    /* With nothing else to read, the first record still shows that the index fits the file. */
    uint64_t end = self->leading_end < self->whole.end ? self->leading_end : self->whole.end;
    if (self->query->leading_bytes || self->found.count == 0)
        add_range(self, (bgzf_range){self->whole.begin, end});
}

static int compare_ranges(const void *left, const void *right)
{
    uint64_t one = ((const bgzf_range *)left)->begin;
    uint64_t other = ((const bgzf_range *)right)->begin;
    return (one > other) - (one < other);
}

static void merge_ranges(tabix_selection *found)
{
    qsort(found->ranges, found->count, sizeof *found->ranges, compare_ranges);
    bgzf_range *last = found->ranges;
    for (size_t i = 1; i < found->count; i++) {
        bgzf_range next = found->ranges[i];
        if (next.begin >> 16 > (last->end >> 16) + SMALLEST_GAP)
            *++last = next;
        else if (next.end > last->end)
            last->end = next.end;
    }
    found->count = (size_t)(last - found->ranges) + 1;
}

/* An index that was made for this file ends where the file's records do. */
static bool ends_with_file(const source *input, uint64_t end)
{
    uint64_t marker = input->size - BGZF_MARKER_SIZE;
    char header[BGZF_HEADER_SIZE];
    if (end == marker << 16 || end == input->size << 16)
        return true;
    return source_read_at(input, end >> 16, header, sizeof header, NULL) == CAIRS_OK &&
           (end >> 16) + bgzf_block_size((span){header, sizeof header}) == marker;
}

static int try_index(tabix_selection *out, const source *input, const char *path,
                     const tabix_query *query)
{
    struct stat data_facts, index_facts;
    if (stat(path, &index_facts) != 0 || fstat(input->descriptor, &data_facts) != 0 ||
        !S_ISREG(index_facts.st_mode) || index_facts.st_mtime < data_facts.st_mtime)
        return CAIRS_OK;
    source *file = NULL;
    feed *contents = NULL;
    search self = {.query = query, .whole = {UINT64_MAX, 0}, .leading_end = UINT64_MAX};
    int status = source_open(&file, path, NULL);
    if (status == CAIRS_OK)
        status = feed_open(&contents, file, NULL);
    if (status == CAIRS_OK)
        status = feed_peek(contents, LARGEST_INDEX, &self.rest, NULL);
    if (status == CAIRS_OK)
        search_index(&self);
    if (!self.damaged && self.found.count && ends_with_file(input, self.whole.end)) {
        merge_ranges(&self.found);
        *out = self.found;
    } else {
        free(self.found.ranges);
    }
    free(self.bins);
    feed_close(contents);
    source_close(file);
    return self.out_of_memory ? CAIRS_ERROR_MEMORY : status;
}

int tabix_select(tabix_selection *out, const source *input, const tabix_query *query,
                 cairs_error *error)
{
    static const char *const ENDINGS[] = {".csi", ".tbi"};
    const wanted *asked = query->asked;
    *out = (tabix_selection){0};
    if (input->memory || input->size < SMALLEST_INDEXED_FILE || asked->everything || asked->by_rsid)
        return CAIRS_OK;
    for (size_t i = 0; i < WANTED_LISTS; i++)
        if (asked->lists[i].count > MOST_INDEXED_PLACES)
            return CAIRS_OK;
    for (size_t i = 0; i < COUNT_OF(ENDINGS) && !out->ranges; i++) {
        buffer path = {0};
        buffer_printf(&path, "%s%s", input->name, ENDINGS[i]);
        int status = path.failed ? CAIRS_ERROR_MEMORY : try_index(out, input, path.bytes, query);
        buffer_release(&path);
        if (status == CAIRS_ERROR_MEMORY)
            return FAIL_MEMORY(error);
    }
    return CAIRS_OK;
}
