/* Compression and checksums stop a fuzzer's bytes short of the parser. These put them right. */
#ifndef CAIRS_TESTS_WRAPPINGS_H
#define CAIRS_TESTS_WRAPPINGS_H

#include "base/buffer.h"
#include "base/span.h"

typedef enum wrapping {
    WRAPPED_NOT,
    WRAPPED_IN_BGZF,
    /* The bytes are edits to a packed model or a piece, whose checksum is then mended. */
    WRAPPED_AS_EDITS,
    /* The bytes are a table whose stored genetic value is given the CRC that it needs. */
    WRAPPED_WITH_VALUE
} wrapping;

/* The bytes that wrap to the file `sound`, or to one that means the same. */
buffer unwrap(wrapping kind, span sound);

buffer wrap(wrapping kind, span bytes, span sound);

#endif
