/* Reads and inflates a BGZF file or a zlib BGEN 1.2 and does nothing else: the least time that any
 * reader of it can take. */
#include "base/buffer.h"
#include "base/job.h"

#include <fcntl.h>
#include <libdeflate.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_BYTES = 1 << 22 };

typedef struct extent {
    off_t start;
    size_t size;
} extent;

typedef struct inflation {
    int file;
    bool is_bgzf;
    extent *blocks;
    size_t count, capacity;
    struct libdeflate_decompressor *inflaters[MOST_THREADS];
    char *scratch; /* twice MOST_BYTES for each worker */
} inflation;

/* A little-endian number, or 0 past the end. */
static off_t number_at(int file, off_t place, size_t size)
{
    unsigned char bytes[4] = {0};
    if (pread(file, bytes, size, place) < 0)
        return 0;
    return bytes[0] | bytes[1] << 8 | bytes[2] << 16 | (off_t)bytes[3] << 24;
}

static bool add_block(inflation *state, off_t start, off_t size)
{
    if (size <= 0 || size > MOST_BYTES ||
        !ARRAY_RESERVE(state->blocks, state->capacity, state->count + 1))
        return false;
    state->blocks[state->count++] = (extent){start, (size_t)size};
    return true;
}

static bool list_blocks(inflation *state)
{
    int file = state->file;
    off_t end = lseek(file, 0, SEEK_END);
    state->is_bgzf = number_at(file, 0, 2) == 0x8b1f;
    for (off_t place = state->is_bgzf ? 0 : number_at(file, 0, 4) + 4, size; place < end;
         place += size) {
        if (state->is_bgzf) {
            size = number_at(file, place + 16, 2) + 1;
        } else {
            for (int name = 0; name < 3; name++)
                place += 2 + number_at(file, place, 2);
            place += 6;
            for (int allele = 0; allele < 2; allele++)
                place += 4 + number_at(file, place, 4);
            size = number_at(file, place, 4) - 4;
            place += 8;
        }
        if (!add_block(state, place, size))
            return false;
    }
    return true;
}

static int inflate_block(void *context, size_t worker, size_t task, cairs_error *error)
{
    inflation *state = context;
    extent block = state->blocks[task];
    char *packed = state->scratch + worker * 2 * MOST_BYTES;
    size_t size = 0;
    if (!state->inflaters[worker])
        state->inflaters[worker] = libdeflate_alloc_decompressor();
    if (!state->inflaters[worker] || pread(state->file, packed, block.size, block.start) < 0 ||
        (state->is_bgzf ? libdeflate_gzip_decompress : libdeflate_zlib_decompress)(
            state->inflaters[worker], packed, block.size, packed + MOST_BYTES, MOST_BYTES, &size))
        return FAIL(error, CAIRS_ERROR_FORMAT, "cannot inflate block %zu", task);
    return CAIRS_OK;
}

int main(int count, char **arguments)
{
    static inflation state;
    job work = job_alone();
    cairs_error error = {.message = "usage: inflate FILE THREADS"};
    work.threads = count == 3 ? strtoul(arguments[2], NULL, 10) : 0;
    bool is_done = work.threads > 0 && work.threads <= MOST_THREADS &&
                   (state.file = open(arguments[1], O_RDONLY)) >= 0 &&
                   (state.scratch = array_new(2 * work.threads, MOST_BYTES)) &&
                   list_blocks(&state) &&
                   job_run(&work, NULL, state.count, inflate_block, &state, &error) == CAIRS_OK;
    if (!is_done)
        fprintf(stderr, "%s\n", error.message);
    return !is_done;
}
