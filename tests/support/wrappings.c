#include "support/wrappings.h"

#include "io/stream.h"

#include <stdlib.h>
#include <zlib.h>

/* Small stored blocks, so that records straddle them, and then the end marker. */
static void wrap_in_bgzf(buffer *wrapped, span contents)
{
    while (contents.size) {
        uint16_t size = (uint16_t)(contents.size < 300 ? contents.size : 300);
        const uint16_t block_size = (uint16_t)(size + 30);
        const uint16_t lengths[] = {size, (uint16_t)~size};
        const uint32_t trailer[] = {(uint32_t)crc32(0, (const Bytef *)contents.bytes, size), size};
        buffer_append(wrapped, "\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0", 16);
        buffer_append(wrapped, &block_size, sizeof block_size);
        buffer_append(wrapped, "\1", 1);
        buffer_append(wrapped, lengths, sizeof lengths);
        buffer_append(wrapped, contents.bytes, size);
        buffer_append(wrapped, trailer, sizeof trailer);
        contents = span_skip(contents, size);
    }
    buffer_append(wrapped,
                  "\x1f\x8b\x08\x04\0\0\0\0\0\xff\x06\0BC\x02\0\x1b\0\x03\0\0\0\0\0\0\0\0\0", 28);
}

static void inflate_all(buffer *contents, span packed)
{
    source *raw = NULL;
    stream *input = NULL;
    if (source_open_memory(&raw, "", packed.bytes, packed.size, NULL) != CAIRS_OK ||
        stream_open(&input, raw, NULL) != CAIRS_OK ||
        stream_read_all(input, contents, LONGEST_LINE, NULL) != CAIRS_OK)
        abort();
    stream_close(input);
    source_close(raw);
}

/* ---- Archives, by the layout that lib/io/archive.c documents, for sections under a MiB ---- */

enum { HEADER_SIZE = 64, MOST_SECTIONS = 256 };

/* The first is the header with the directory. Returns 0 if they do not fit the file. */
static size_t list_sections(span sections[MOST_SECTIONS], const buffer *file)
{
    uint64_t size;
    memcpy(&size, file->bytes + 24, sizeof size);
    if (size > file->size - HEADER_SIZE)
        return 0;
    sections[0] = (span){file->bytes, HEADER_SIZE + size};
    size_t count = 1;
    size_t offset = HEADER_SIZE;
    for (span rest = span_skip(sections[0], HEADER_SIZE); rest.size > 8 && count < MOST_SECTIONS;) {
        offset += (size + 63) / 64 * 64;
        memcpy(&size, rest.bytes, sizeof size);
        if (offset > file->size || size > file->size - offset)
            return 0;
        if (size)
            sections[count++] = (span){file->bytes + offset, size};
        rest = span_skip(rest, sizeof size);
        span_cut(&rest, '\0');
    }
    return count;
}

static uint64_t digest(uint64_t so_far, span more)
{
    return (uint64_t)crc32(so_far >> 32, (const Bytef *)more.bytes, (uInt)more.size) << 32 |
           adler32(so_far & UINT32_MAX, (const Bytef *)more.bytes, (uInt)more.size);
}

static void mend_checksum(buffer *file)
{
    span sections[MOST_SECTIONS];
    size_t count = list_sections(sections, file);
    if (count == 0)
        return;
    uint64_t checksum =
        digest(digest(1, (span){file->bytes + 8, 16}), span_skip(sections[0], HEADER_SIZE));
    for (size_t i = 1; i < count; i++) {
        uint64_t part = digest(1, sections[i]);
        checksum = digest(checksum, (span){(const char *)&part, sizeof part});
    }
    memcpy(file->bytes + 40, &checksum, sizeof checksum);
}

/* Each section gets its share of edits, however small it is beside the others. */
typedef struct edit {
    uint8_t section;
    uint8_t width; /* modulo 5: none, or 1, 2, 4 or 8 bytes */
    uint16_t place;
    char bytes[8];
} edit;

static void apply_edits(buffer *file, span edits)
{
    span sections[MOST_SECTIONS];
    size_t count = list_sections(sections, file);
    for (edit next; count && edits.size >= sizeof next; edits = span_skip(edits, sizeof next)) {
        memcpy(&next, edits.bytes, sizeof next);
        span section = sections[next.section % count];
        size_t width = (size_t)1 << next.width % 5 >> 1;
        if (width && width <= section.size)
            memcpy((char *)section.bytes + next.place % (section.size / width) * width, next.bytes,
                   width);
    }
    mend_checksum(file);
}

/* ---- Stored genetic values, by the layout that lib/ancestry/genetic_value.c documents ---- */

static void mend_value(buffer *table)
{
    static const char DIGITS[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_";
    enum { VALUE_BYTES = 222, VALUE_DIGITS = VALUE_BYTES / 3 * 4, CHECK_AT = VALUE_BYTES - 4 };
    char *text = strstr(table->bytes, "cairs1.");
    if (!text || (text += strlen("cairs1.")) + VALUE_DIGITS > table->bytes + table->size)
        return;
    uint8_t bytes[VALUE_BYTES] = {0};
    for (size_t bit = 0; bit < 6 * VALUE_DIGITS; bit++) {
        const char *known = text[bit / 6] ? strchr(DIGITS, text[bit / 6]) : NULL;
        unsigned digit = known ? (unsigned)(known - DIGITS) : (uint8_t)text[bit / 6];
        bytes[bit / 8] |= (digit >> bit % 6 & 1) << bit % 8;
    }
    uint32_t check = (uint32_t)crc32(0, bytes, CHECK_AT);
    memcpy(bytes + CHECK_AT, &check, sizeof check);
    for (size_t i = 0; i < VALUE_DIGITS; i++) {
        uint32_t bits = 0;
        memcpy(&bits, bytes + i / 4 * 3, 3);
        text[i] = DIGITS[bits >> 6 * (i % 4) & 63];
    }
}

buffer unwrap(wrapping kind, span sound)
{
    buffer bytes = {0};
    if (kind == WRAPPED_IN_BGZF)
        inflate_all(&bytes, sound);
    else if (kind == WRAPPED_AS_EDITS)
        buffer_append(&bytes, (edit[2]){0}, sizeof(edit[2]));
    else
        buffer_append(&bytes, sound.bytes, sound.size);
    return bytes;
}

buffer wrap(wrapping kind, span bytes, span sound)
{
    buffer file = {0};
    span start = kind == WRAPPED_AS_EDITS ? sound : bytes;
    if (kind == WRAPPED_IN_BGZF)
        wrap_in_bgzf(&file, bytes);
    else
        buffer_append(&file, start.bytes, start.size);
    if (kind == WRAPPED_AS_EDITS)
        apply_edits(&file, bytes);
    if (kind == WRAPPED_WITH_VALUE)
        mend_value(&file);
    return file;
}
