#include "io/zip.h"

#include "io/little_endian.h"

#include <libdeflate.h>

enum { LOCAL_SIZE = 30, ENTRY_SIZE = 46, END_SIZE = 22, LONGEST_COMMENT = 65535 };
enum { METHOD_STORED = 0, METHOD_DEFLATED = 8, FLAG_ENCRYPTED = 1 };

static int fail_zip(const zip *self, const char *fault, cairs_error *error)
{
    return FAIL(error, CAIRS_ERROR_FORMAT, "%s: the zip archive %s", self->name, fault);
}

static span from_offset(span bytes, uint64_t offset)
{
    return span_skip(bytes, offset < bytes.size ? (size_t)offset : bytes.size);
}

bool zip_is(span head)
{
    return span_starts_with(head, "PK\3\4");
}

int zip_open(zip *out, const char *name, span bytes, size_t allowance, cairs_error *error)
{
    *out = (zip){.name = name, .bytes = bytes, .allowance = allowance};
    for (size_t back = END_SIZE; back <= bytes.size && back <= END_SIZE + LONGEST_COMMENT; back++) {
        span end = span_skip(bytes, bytes.size - back);
        if (!span_starts_with(end, "PK\5\6"))
            continue;
        if (little_32(end.bytes + 16) == UINT32_MAX)
            return fail_zip(out, "is in the ZIP64 form; unzip it first", error);
        out->files_left = little_16(end.bytes + 10);
        out->directory = from_offset(bytes, little_32(end.bytes + 16));
        return CAIRS_OK;
    }
    return fail_zip(out, "is truncated: its list of files is missing", error);
}

static int unpack(const zip *self, const char *entry, span packed, buffer *contents,
                  cairs_error *error)
{
    size_t size = little_32(entry + 24);
    contents->size = 0;
    char *space = buffer_reserve(contents, size);
    struct libdeflate_decompressor *inflater = space ? libdeflate_alloc_decompressor() : NULL;
    if (!inflater)
        return FAIL_MEMORY(error);
    bool sound = packed.size == size;
    if (little_16(entry + 10) == METHOD_DEFLATED)
        sound = libdeflate_deflate_decompress(inflater, packed.bytes, packed.size, space, size,
                                              NULL) == LIBDEFLATE_SUCCESS;
    else if (sound)
        memcpy(space, packed.bytes, size);
    libdeflate_free_decompressor(inflater);
    if (!sound || libdeflate_crc32(0, space, size) != little_32(entry + 16))
        return fail_zip(self, "is corrupt: a file's data or CRC is wrong", error);
    contents->size = size;
    return CAIRS_OK;
}

int zip_next(zip *self, span *file_name, buffer *contents, cairs_error *error)
{
    const char *entry = self->directory.bytes;
    if (self->directory.size < ENTRY_SIZE || !span_starts_with(self->directory, "PK\1\2") ||
        self->directory.size - ENTRY_SIZE < little_16(entry + 28))
        return fail_zip(self, "is corrupt: its list of files cannot be read", error);
    *file_name = (span){entry + ENTRY_SIZE, little_16(entry + 28)};
    self->directory =
        from_offset(self->directory,
                    ENTRY_SIZE + file_name->size + little_16(entry + 30) + little_16(entry + 32));
    self->files_left--;

    uint16_t method = little_16(entry + 10);
    size_t packed_size = little_32(entry + 20);
    size_t size = little_32(entry + 24);
    if (little_16(entry + 8) & FLAG_ENCRYPTED)
        return fail_zip(self, "is encrypted; unzip it first", error);
    if ((method != METHOD_STORED && method != METHOD_DEFLATED) || size == UINT32_MAX)
        return fail_zip(self, "is not packed in the usual way; unzip it first", error);
    if (size > self->allowance)
        return FAIL(error, CAIRS_ERROR_LIMIT, "%s: the zip archive holds too much; unzip it first",
                    self->name);
    self->allowance -= size;

    span packed = from_offset(self->bytes, little_32(entry + 42));
    if (packed.size < LOCAL_SIZE || !zip_is(packed))
        return fail_zip(self, "is corrupt: a file is not where its list says", error);
    packed = from_offset(packed, (uint64_t)LOCAL_SIZE + little_16(packed.bytes + 26) +
                                     little_16(packed.bytes + 28));
    if (packed.size < packed_size)
        return fail_zip(self, "is corrupt: a file runs past its end", error);
    return unpack(self, entry, (span){packed.bytes, packed_size}, contents, error);
}
