#include "io/feed.h"

#include <libdeflate.h>
#include <stdlib.h>

/* Reads start small, for a header's sake, and grow to a size that suits network storage. */
enum { FIRST_READ = 1 << 16, LARGEST_BGZF_READ = 1 << 19, PEEK_STEP = 1 << 15 };

struct feed_block {
    uint64_t offset;
    uint32_t size;
    uint32_t from, to; /* the part of its contents that is wanted */
};

static int fail_marker(const feed *self, cairs_error *error)
{
    return FAIL(error, CAIRS_ERROR_FORMAT, "%s: truncated: the BGZF end marker is missing",
                self->input->name);
}

static int fail_block(const feed *self, uint64_t offset, const char *fault, cairs_error *error)
{
    return FAIL(error, CAIRS_ERROR_FORMAT, "%s: the BGZF block at byte %llu %s", self->input->name,
                (unsigned long long)offset, fault);
}

static int check_marker(const feed *self, cairs_error *error)
{
    char bytes[BGZF_MARKER_SIZE];
    span block = {bytes, sizeof bytes};
    if (self->input->size < sizeof bytes)
        return fail_marker(self, error);
    TRY(source_read_at(self->input, self->input->size - sizeof bytes, bytes, sizeof bytes, error));
    bool found = bgzf_block_size(block) == sizeof bytes && bgzf_content_size(block) == 0;
    return found ? CAIRS_OK : fail_marker(self, error);
}

int feed_open(feed **out, source *input, cairs_error *error)
{
    *out = NULL;
    feed *self = array_new(1, sizeof *self);
    if (!self)
        return FAIL_MEMORY(error);
    self->input = input;
    self->is_bgzf = bgzf_block_size(input->head) != 0;
    self->read_size = FIRST_READ;
    int status = CAIRS_OK;
    if (self->is_bgzf && input->seekable)
        status = check_marker(self, error);
    else if (!self->is_bgzf && (!input->seekable || span_starts_with(input->head, "\x1f\x8b") ||
                                span_starts_with(input->head, "\x28\xb5\x2f\xfd")))
        status = stream_open(&self->serial, input, error);
    if (status == CAIRS_OK)
        *out = self;
    else
        feed_close(self);
    return status;
}

void feed_piece_release(feed_piece *piece)
{
    buffer_release(&piece->packed);
    free(piece->blocks);
    libdeflate_free_decompressor(piece->inflater);
}

void feed_close(feed *self)
{
    if (!self)
        return;
    stream_close(self->serial);
    buffer_release(&self->ahead);
    buffer_release(&self->window);
    feed_piece_release(&self->own);
    free(self);
}

/* How much to read at the end of the window: no more than the current range can need. */
static size_t next_read_size(feed *self)
{
    size_t size = self->read_size;
    if (self->read_size < LARGEST_BGZF_READ)
        self->read_size *= 2;
    if (!self->ranges)
        return size;
    uint64_t end = (self->ranges->end >> 16) + BGZF_LARGEST_BLOCK / 4;
    uint64_t left = end > self->input->offset ? end - self->input->offset : 0;
    return left < size ? (size_t)left : size;
}

/* Shows `size` bytes of the file or more from the next block on, or all that are left. */
static int show_packed(feed *self, size_t size, span *shown, cairs_error *error)
{
    buffer *window = &self->window;
    uint64_t used = self->next_block - self->window_offset;
    size_t held = used < window->size ? window->size - (size_t)used : 0;
    if (held < size) {
        if (held)
            memmove(window->bytes, window->bytes + used, held);
        window->size = held;
        self->window_offset = self->next_block;
        self->input->offset = self->next_block + held;
        size_t step = next_read_size(self);
        step = step < size - held ? size - held : step;
        char *space = buffer_reserve(window, step);
        if (!space)
            return FAIL_MEMORY(error);
        TRY(source_read(self->input, space, step, &step, error));
        held = window->size += step;
    }
    *shown = (span){window->bytes + window->size - held, held};
    return CAIRS_OK;
}

/* Shows the next block, which is empty at the end of the file. */
static int show_block(feed *self, span *block, cairs_error *error)
{
    TRY(show_packed(self, BGZF_HEADER_SIZE, block, error));
    if (block->size == 0)
        return self->after_marker && !self->ranges ? CAIRS_OK : fail_marker(self, error);
    size_t size = block->size < BGZF_HEADER_SIZE ? BGZF_HEADER_SIZE : bgzf_block_size(*block);
    if (size == 0)
        return fail_block(self, self->next_block, "is corrupt: it has no BGZF header", error);
    TRY(show_packed(self, size, block, error));
    if (block->size < size)
        return fail_block(self, self->next_block, "is truncated", error);
    block->size = size;
    if (bgzf_content_size(*block) > BGZF_LARGEST_BLOCK)
        return fail_block(self, self->next_block, "is corrupt: its size is impossible", error);
    return CAIRS_OK;
}

/* Cuts a block down to the current range, and moves on to the next range if this one is done. */
static void follow_ranges(feed *self, feed_block *block)
{
    bgzf_range range = *self->ranges;
    uint32_t from = range.begin & 0xffff;
    uint32_t to = range.end & 0xffff;
    if (block->offset == range.end >> 16 && to < block->to)
        block->to = to;
    if (block->offset == range.begin >> 16)
        block->from = from < block->to ? from : block->to;
    if (self->next_block << 16 < range.end)
        return;
    self->ended = --self->range_count == 0;
    if (!self->ended)
        self->next_block = (++self->ranges)->begin >> 16;
}

static int take_blocks(feed *self, feed_piece *piece, size_t size, cairs_error *error)
{
    for (size_t taken = 0; taken < size && piece->packed.size < size && !self->ended;) {
        span bytes;
        TRY(show_block(self, &bytes, error));
        if (bytes.size == 0) {
            self->ended = true;
            break;
        }
        buffer_append(&piece->packed, bytes.bytes, bytes.size);
        if (piece->packed.failed ||
            !ARRAY_RESERVE(piece->blocks, piece->block_capacity, piece->block_count + 1))
            return FAIL_MEMORY(error);
        feed_block *block = &piece->blocks[piece->block_count++];
        *block = (feed_block){self->next_block, (uint32_t)bytes.size, 0,
                              (uint32_t)bgzf_content_size(bytes)};
        taken += block->to;
        self->after_marker = block->to == 0;
        self->next_block += bytes.size;
        if (self->ranges)
            follow_ranges(self, block);
    }
    return CAIRS_OK;
}

int feed_take(feed *self, feed_piece *piece, size_t size, buffer *contents, cairs_error *error)
{
    piece->packed.size = piece->block_count = piece->size = 0;
    if (self->is_bgzf) {
        TRY(take_blocks(self, piece, size, error));
    } else if (self->serial) {
        size_t got;
        char *space = buffer_reserve(contents, size);
        if (!space)
            return FAIL_MEMORY(error);
        TRY(stream_read(self->serial, space, size, &got, error));
        contents->size += got;
        self->ended = got < size;
    } else {
        uint64_t left = self->input->size - self->input->offset;
        self->ended = left <= size;
        piece->offset = self->input->offset;
        piece->size = self->ended ? (size_t)left : size;
        self->input->offset += piece->size;
    }
    piece->last = self->ended;
    return CAIRS_OK;
}

static int inflate_blocks(const feed *self, feed_piece *piece, buffer *contents, cairs_error *error)
{
    if (!piece->inflater && !(piece->inflater = libdeflate_alloc_decompressor()))
        return FAIL_MEMORY(error);
    const char *packed = piece->packed.bytes;
    for (size_t i = 0; i < piece->block_count; i++) {
        feed_block block = piece->blocks[i];
        span bytes = {packed, block.size};
        char *space = buffer_reserve(contents, bgzf_content_size(bytes));
        if (!space)
            return FAIL_MEMORY(error);
        if (!bgzf_inflate(piece->inflater, bytes, space))
            return fail_block(self, block.offset, "is corrupt: its data or CRC is wrong", error);
        if (block.from)
            memmove(space, space + block.from, block.to - block.from);
        contents->size += block.to - block.from;
        packed += block.size;
    }
    return CAIRS_OK;
}

int feed_unpack(const feed *self, feed_piece *piece, buffer *contents, cairs_error *error)
{
    char *space = buffer_reserve(contents, piece->size);
    if (!space)
        return FAIL_MEMORY(error);
    if (piece->block_count)
        return inflate_blocks(self, piece, contents, error);
    contents->size += piece->size;
    return piece->size ? source_read_at(self->input, piece->offset, space, piece->size, error)
                       : CAIRS_OK;
}

int feed_peek(feed *self, size_t size, span *ahead, cairs_error *error)
{
    buffer *held = &self->ahead;
    while (held->size - self->skipped < size && !self->ended) {
        if (self->skipped)
            memmove(held->bytes, held->bytes + self->skipped, held->size -= self->skipped);
        self->skipped = 0;
        TRY(feed_take(self, &self->own, PEEK_STEP, held, error));
        TRY(feed_unpack(self, &self->own, held, error));
    }
    *ahead = held->bytes ? span_skip((span){held->bytes, held->size}, self->skipped) : span_of("");
    return CAIRS_OK;
}

int feed_peek_start(feed *self, span *start, cairs_error *error)
{
    TRY(feed_peek(self, SOURCE_HEAD_SIZE, start, error));
    size_t mark = span_starts_with(*start, "\xef\xbb\xbf") ? 3 : 0;
    feed_skip(self, mark);
    *start = span_skip(*start, mark);
    return CAIRS_OK;
}

void feed_skip(feed *self, size_t size)
{
    self->skipped += size;
}

int feed_line(feed *self, span *line, cairs_error *error)
{
    span ahead;
    for (size_t searched = 0;; searched = ahead.size) {
        TRY(feed_peek(self, searched + 1, &ahead, error));
        if (ahead.size == searched || memchr(ahead.bytes + searched, '\n', ahead.size - searched))
            break;
        if (ahead.size > LONGEST_LINE / 4)
            return FAIL(error, CAIRS_ERROR_LIMIT, "%s: a line is longer than the limit of %zu MB",
                        self->input->name, LONGEST_LINE >> 22);
    }
    span rest = ahead;
    *line = ahead.size ? span_cut_line(&rest) : (span){0};
    feed_skip(self, ahead.size - rest.size);
    return CAIRS_OK;
}

void feed_select(feed *self, const bgzf_range *ranges, size_t count)
{
    self->ahead.size = self->skipped = self->window.size = 0;
    self->ranges = ranges;
    self->range_count = count;
    self->read_size = LARGEST_BGZF_READ;
    self->ended = count == 0;
    if (count)
        self->window_offset = self->next_block = ranges->begin >> 16;
}
