/* The layout, which every later release must open. Integers are little-endian.
 *
 *   0   8 bytes   "\x89CAIRS\r\n"
 *   8   8 bytes   the kind, padded with NULs
 *   16  uint32    the version of that kind
 *   20  uint32    the number of sections
 *   24  uint64    the size of the directory
 *   32  uint64    the size of the file
 *   40  uint64    the checksum
 *   48  16 bytes  zeros
 *   64  the directory: for each section, its size as a uint64 and its name with a NUL
 *
 * The sections follow in order. Zeros pad the directory and each section to a multiple of 64 bytes.
 *
 * The digest of some bytes is their CRC-32 times 2^32 plus their Adler-32. The checksum is the
 * digest of: bytes 8 to 23, the directory, and the digest, as a uint64, of each MiB of each section
 * in turn. Threads can therefore verify the parts as they read them. */
#include "io/archive.h"

#include "base/names.h"
#include "io/output.h"

#include <libdeflate.h>
#include <stdlib.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "arrays in archives are used where they lie, which needs a little-endian machine"
#endif

static const char MAGIC[8] = "\x89"
                             "CAIRS\r\n";
enum { ALIGNMENT = 64, PART_SIZE = 1 << 20 };
static const char ZEROS[ALIGNMENT];

typedef struct archive_header {
    char magic[8];
    char kind[8];
    uint32_t version;
    uint32_t section_count;
    uint64_t directory_size;
    uint64_t file_size;
    uint64_t checksum;
    char zeros[16];
} archive_header;
_Static_assert(sizeof(archive_header) == ALIGNMENT, "the header is stored as it is held");

typedef struct section {
    span contents;
    void *owned;
} section;

struct archive {
    archive_header header;
    names section_names;
    section *sections;
    size_t capacity;
    buffer directory;
    char *image; /* a loaded file */
    void *image_memory;
    bool verified; /* header.checksum is that of the sections */
};

static uint64_t padded(uint64_t size)
{
    return (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

/* libdeflate takes a NULL pointer as a request for the first value. */
static uint64_t digest_more(uint64_t digest, const void *bytes, size_t size)
{
    if (size == 0)
        return digest;
    return (uint64_t)libdeflate_crc32((uint32_t)(digest >> 32), bytes, size) << 32 |
           libdeflate_adler32((uint32_t)digest, bytes, size);
}

enum { EMPTY_DIGEST = 1 };

static uint64_t digest_outline(const archive *held)
{
    const char *fields = (const char *)&held->header + sizeof MAGIC;
    return digest_more(digest_more(EMPTY_DIGEST, fields, 16), held->directory.bytes,
                       held->directory.size);
}

static span part_at(span contents, size_t offset)
{
    size_t left = contents.size - offset;
    return (span){contents.bytes + offset, left < PART_SIZE ? left : PART_SIZE};
}

uint64_t archive_checksum(const archive *held)
{
    if (held->verified)
        return held->header.checksum;
    uint64_t checksum = digest_outline(held);
    for (size_t i = 0; i < held->header.section_count; i++)
        for (size_t at = 0; at < held->sections[i].contents.size; at += PART_SIZE) {
            span part = part_at(held->sections[i].contents, at);
            uint64_t digest = digest_more(EMPTY_DIGEST, part.bytes, part.size);
            checksum = digest_more(checksum, &digest, sizeof digest);
        }
    return checksum;
}

int archive_new(archive **out, const char *kind, uint32_t version, cairs_error *error)
{
    archive *held = *out = array_new(1, sizeof *held);
    if (!held)
        return FAIL_MEMORY(error);
    memcpy(held->header.magic, MAGIC, sizeof MAGIC);
    memcpy(held->header.kind, kind, strnlen(kind, sizeof held->header.kind - 1));
    held->header.version = version;
    return CAIRS_OK;
}

void archive_free(archive *held)
{
    if (!held)
        return;
    for (size_t i = 0; i < held->header.section_count; i++)
        free(held->sections[i].owned);
    names_release(&held->section_names);
    buffer_release(&held->directory);
    free(held->sections);
    free(held->image_memory);
    free(held);
}

int archive_add(archive *held, const char *name, const void *bytes, size_t size, cairs_error *error)
{
    size_t count = held->header.section_count;
    if (names_find(&held->section_names, span_of(name)) != NOT_FOUND)
        return FAIL(error, CAIRS_ERROR_FORMAT, "there are two sections named '%.60s'", name);
    buffer_append(&held->directory, &(uint64_t){size}, sizeof(uint64_t));
    buffer_append(&held->directory, name, strlen(name) + 1);
    if (held->directory.failed || !ARRAY_RESERVE(held->sections, held->capacity, count + 1) ||
        names_add(&held->section_names, span_of(name)) == NOT_FOUND)
        return FAIL_MEMORY(error);
    held->sections[count] = (section){{size ? bytes : ZEROS, size}, NULL};
    held->header.section_count++;
    held->verified = false;
    return CAIRS_OK;
}

/* With the slack of a buffer after it, zeroed. */
static char *new_image(void **memory, size_t size)
{
    return size < SIZE_MAX / 2 ? array_new_aligned(memory, padded(size) + BUFFER_SLACK) : NULL;
}

int archive_add_copy(archive *held, const char *name, const void *bytes, size_t size,
                     cairs_error *error)
{
    void *memory = NULL;
    char *copy = new_image(&memory, size);
    if (!copy)
        return FAIL_MEMORY(error);
    if (size)
        memcpy(copy, bytes, size);
    int status = archive_add(held, name, copy, size, error);
    if (status == CAIRS_OK)
        held->sections[held->header.section_count - 1].owned = memory;
    else
        free(memory);
    return status;
}

static int write_padded(output *file, const void *bytes, size_t size, cairs_error *error)
{
    TRY(output_write(file, bytes, size, error));
    return output_write(file, ZEROS, padded(size) - size, error);
}

int archive_save(const archive *held, const char *path, cairs_error *error)
{
    archive_header header = held->header;
    header.checksum = archive_checksum(held);
    header.directory_size = held->directory.size;
    header.file_size = sizeof header + padded(header.directory_size);
    for (size_t i = 0; i < header.section_count; i++)
        header.file_size += padded(held->sections[i].contents.size);

    output *file = NULL;
    TRY(output_open(&file, path, error));
    int status = output_write(file, &header, sizeof header, error);
    if (status == CAIRS_OK)
        status = write_padded(file, held->directory.bytes, held->directory.size, error);
    for (size_t i = 0; status == CAIRS_OK && i < header.section_count; i++) {
        span contents = held->sections[i].contents;
        status = write_padded(file, contents.bytes, contents.size, error);
    }
    return output_finish(file, status, error);
}

bool archive_is(span head, const char *kind)
{
    return head.size >= 16 && strlen(kind) < 8 && memcmp(head.bytes, MAGIC, sizeof MAGIC) == 0 &&
           memcmp(head.bytes + sizeof MAGIC, kind, strlen(kind) + 1) == 0;
}

typedef struct loaded_part {
    span contents;
    uint64_t digest;
} loaded_part;

typedef struct loading {
    const source *input;
    archive_header header;
    archive *held;
    loaded_part *parts;
    size_t part_count;
} loading;

static int fail_damaged(const loading *state, cairs_error *error)
{
    return FAIL(error, CAIRS_ERROR_FORMAT,
                "%s: the file is corrupt: its contents do not match its checksum",
                state->input->name);
}

static int load_part(void *context, size_t worker, size_t task, cairs_error *error)
{
    (void)worker;
    const loading *state = context;
    loaded_part *part = &state->parts[task];
    char *image = state->held->image;
    size_t offset = (size_t)(part->contents.bytes - image);
    size_t size = part->contents.size;
    TRY(source_read_at(state->input, offset, image + offset, padded(size), error));
    part->digest = digest_more(EMPTY_DIGEST, image + offset, size);
    if (memcmp(image + offset + size, ZEROS, padded(size) - size) != 0)
        return fail_damaged(state, error);
    return CAIRS_OK;
}

/* Places the sections in the image, and lists their parts. */
static int load_directory(loading *state, cairs_error *error)
{
    char *image = state->held->image;
    span rest = {image + sizeof state->header, state->header.directory_size};
    uint64_t offset = sizeof state->header + padded(rest.size);
    TRY(source_read_at(state->input, 0, image, offset, error));
    if (memcmp(rest.bytes + rest.size, ZEROS, padded(rest.size) - rest.size) != 0)
        return fail_damaged(state, error);
    for (size_t i = 0; i < state->header.section_count; i++) {
        uint64_t size;
        if (rest.size <= sizeof size || rest.bytes[rest.size - 1] != '\0')
            return fail_damaged(state, error);
        memcpy(&size, rest.bytes, sizeof size);
        const char *name = rest.bytes + sizeof size;
        if (size > state->header.file_size - offset || archive_section(state->held, name).bytes)
            return fail_damaged(state, error);
        span contents = {image + offset, size};
        TRY(archive_add(state->held, name, contents.bytes, size, error));
        for (size_t at = 0; at < size; at += PART_SIZE)
            state->parts[state->part_count++].contents = part_at(contents, at);
        offset += padded(size);
        rest = span_skip(rest, sizeof size + strlen(name) + 1);
    }
    return rest.size || offset != state->header.file_size ? fail_damaged(state, error) : CAIRS_OK;
}

static int load_header(loading *state, const char *kind, uint32_t newest, cairs_error *error)
{
    const source *input = state->input;
    const archive_header *header = &state->header;
    if (!archive_is(input->head, kind))
        return FAIL(error, CAIRS_ERROR_FORMAT, "%s: this is not a cairs %s file", input->name,
                    kind);
    TRY(source_read_at(input, 0, &state->header, sizeof state->header, error));
    if (header->version > newest)
        return FAIL(
            error, CAIRS_ERROR_FORMAT,
            "%s: this %s file has version %u and this release reads up to version %u; use a "
            "newer libcairs",
            input->name, kind, (unsigned)header->version, (unsigned)newest);
    if (header->file_size > input->size)
        return FAIL(error, CAIRS_ERROR_FORMAT, "%s: truncated: it has %llu of %llu bytes",
                    input->name, (unsigned long long)input->size,
                    (unsigned long long)header->file_size);
    size_t kind_size = strlen(kind);
    if (header->file_size != input->size || header->file_size % ALIGNMENT ||
        header->directory_size > header->file_size - sizeof *header ||
        header->section_count > header->directory_size / sizeof(uint64_t) ||
        memcmp(header->kind + kind_size, ZEROS, sizeof header->kind - kind_size) != 0 ||
        memcmp(header->zeros, ZEROS, sizeof header->zeros) != 0)
        return fail_damaged(state, error);
    return CAIRS_OK;
}

static int load_contents(loading *state, const job *work, cairs_error *error)
{
    archive *held = state->held;
    held->image = new_image(&held->image_memory, state->header.file_size);
    state->parts = array_new(state->header.file_size / PART_SIZE + state->header.section_count,
                             sizeof *state->parts);
    if (!held->image || !state->parts)
        return FAIL_MEMORY(error);
    TRY(load_directory(state, error));
    job loaders = work ? *work : job_alone();
    if (state->header.file_size < PART_SIZE)
        loaders.threads = 1;
    TRY(job_run(&loaders, NULL, state->part_count, load_part, state, error));
    held->header.checksum = digest_outline(held);
    for (size_t i = 0; i < state->part_count; i++)
        held->header.checksum =
            digest_more(held->header.checksum, &state->parts[i].digest, sizeof(uint64_t));
    held->verified = true;
    return held->header.checksum == state->header.checksum ? CAIRS_OK : fail_damaged(state, error);
}

int archive_load(archive **out, source *input, const char *kind, uint32_t newest, const job *work,
                 cairs_error *error)
{
    loading state = {.input = input};
    *out = NULL;
    TRY(load_header(&state, kind, newest, error));
    TRY(archive_new(&state.held, kind, state.header.version, error));
    int status = load_contents(&state, work, error);
    free(state.parts);
    if (status == CAIRS_OK)
        *out = state.held;
    else
        archive_free(state.held);
    return status;
}

const char *archive_section_name(const archive *held, size_t index)
{
    return index < held->header.section_count ? names_at(&held->section_names, index).bytes : NULL;
}

span archive_section(const archive *held, const char *name)
{
    size_t index = names_find(&held->section_names, span_of(name));
    return index == NOT_FOUND ? (span){0} : held->sections[index].contents;
}
