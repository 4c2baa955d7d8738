#include "io/bgzf.h"

#include "io/little_endian.h"

#include <libdeflate.h>

enum { TRAILER_SIZE = 8 };

size_t bgzf_block_size(span bytes)
{
    if (bytes.size < BGZF_HEADER_SIZE || memcmp(bytes.bytes, "\x1f\x8b\x08\x04", 4) != 0 ||
        memcmp(bytes.bytes + 10, "\6\0BC\2\0", 6) != 0)
        return 0;
    size_t size = (size_t)little_16(bytes.bytes + 16) + 1;
    return size < BGZF_HEADER_SIZE + TRAILER_SIZE ? 0 : size;
}

size_t bgzf_content_size(span block)
{
    return little_32(block.bytes + block.size - 4);
}

bool bgzf_inflate(struct libdeflate_decompressor *inflater, span block, char *contents)
{
    size_t size = bgzf_content_size(block);
    return libdeflate_deflate_decompress(inflater, block.bytes + BGZF_HEADER_SIZE,
                                         block.size - BGZF_HEADER_SIZE - TRAILER_SIZE, contents,
                                         size, NULL) == LIBDEFLATE_SUCCESS &&
           libdeflate_crc32(0, contents, size) ==
               little_32(block.bytes + block.size - TRAILER_SIZE);
}
