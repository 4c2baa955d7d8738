#include "io/stream.h"

#include <stdlib.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

enum { PACKED_SIZE = 1 << 17, LARGEST_STEP = 1 << 30 };

/* Real tables and scoring files shrink to about a fifth. */
enum { FREE_GROWTH_MB = 256, MOST_GROWTH = 200 };

typedef enum packing { PLAIN, GZIP, ZSTD } packing;

struct stream {
    source *input;
    bool owns_input;
    packing kind;
    z_stream gzip;
    ZSTD_DStream *zstd;
    bool inside_frame;
    char *packed;
    span unread; /* of `packed` */
    buffer partial_line;
    bool limits_growth;
    uint64_t packed_total, made_total;
};

static bool start_decoder(stream *input)
{
    span head = input->input->head;
    if (span_starts_with(head, "\x1f\x8b")) {
        if (inflateInit2(&input->gzip, 16 + MAX_WBITS) != Z_OK)
            return false;
        input->kind = GZIP;
    } else if (span_starts_with(head, "\x28\xb5\x2f\xfd")) {
        if (!(input->zstd = ZSTD_createDStream()))
            return false;
        input->kind = ZSTD;
    }
    return input->kind == PLAIN || (input->packed = malloc(PACKED_SIZE));
}

int stream_open(stream **out, source *input, cairs_error *error)
{
    stream *opened = *out = array_new(1, sizeof *opened);
    if (!opened)
        return FAIL_MEMORY(error);
    opened->input = input;
    if (start_decoder(opened))
        return CAIRS_OK;
    stream_close(opened);
    *out = NULL;
    return FAIL_MEMORY(error);
}

int stream_open_path(stream **out, const char *path, cairs_error *error)
{
    source *input;
    *out = NULL;
    TRY(source_open(&input, path, error));
    int status = stream_open(out, input, error);
    if (status == CAIRS_OK)
        (*out)->owns_input = true;
    else
        source_close(input);
    return status;
}

void stream_close(stream *input)
{
    if (!input)
        return;
    if (input->kind == GZIP)
        inflateEnd(&input->gzip);
    ZSTD_freeDStream(input->zstd);
    if (input->owns_input)
        source_close(input->input);
    buffer_release(&input->partial_line);
    free(input->packed);
    free(input);
}

const char *stream_name(const stream *input)
{
    return input->input->name;
}

void stream_limit_growth(stream *input)
{
    input->limits_growth = true;
}

static int check_growth(const stream *input, cairs_error *error)
{
    if (!input->limits_growth || input->made_total >> 20 < FREE_GROWTH_MB ||
        input->made_total / MOST_GROWTH <= input->packed_total)
        return CAIRS_OK;
    return FAIL(error, CAIRS_ERROR_LIMIT,
                "%s: it inflates past the limit of %d MB and %d times its size; if that is right, "
                "decompress it first",
                stream_name(input), FREE_GROWTH_MB, MOST_GROWTH);
}

static int inflate_some(stream *input, char *bytes, size_t size, size_t *made, cairs_error *error)
{
    z_stream *gzip = &input->gzip;
    gzip->next_in = (Bytef *)input->unread.bytes;
    gzip->avail_in = (uInt)input->unread.size;
    gzip->next_out = (Bytef *)bytes;
    gzip->avail_out = (uInt)size;
    int result = inflate(gzip, Z_NO_FLUSH);
    input->unread = span_skip(input->unread, input->unread.size - gzip->avail_in);
    *made = size - gzip->avail_out;
    input->inside_frame = result != Z_STREAM_END;
    if (result == Z_STREAM_END)
        result = inflateReset(gzip);
    if (result == Z_MEM_ERROR)
        return FAIL_MEMORY(error);
    if (result != Z_OK && result != Z_BUF_ERROR)
        return FAIL(error, CAIRS_ERROR_FORMAT, "%s: corrupt gzip data", stream_name(input));
    return CAIRS_OK;
}

static int unzstd_some(stream *input, void *bytes, size_t size, size_t *made, cairs_error *error)
{
    ZSTD_inBuffer from = {input->unread.bytes, input->unread.size, 0};
    ZSTD_outBuffer to = {bytes, size, 0};
    size_t result = ZSTD_decompressStream(input->zstd, &to, &from);
    if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
        return FAIL_MEMORY(error);
    if (ZSTD_getErrorCode(result) == ZSTD_error_frameParameter_windowTooLarge)
        return FAIL(error, CAIRS_ERROR_LIMIT,
                    "%s: the zstd window is past the limit of 128 MB; compress it without --long",
                    stream_name(input));
    if (ZSTD_isError(result))
        return FAIL(error, CAIRS_ERROR_FORMAT, "%s: corrupt zstd data", stream_name(input));
    input->unread = span_skip(input->unread, from.pos);
    input->inside_frame = result != 0;
    *made = to.pos;
    return CAIRS_OK;
}

int stream_read(stream *input, void *bytes, size_t size, size_t *got, cairs_error *error)
{
    if (input->kind == PLAIN)
        return source_read(input->input, bytes, size, got, error);
    for (*got = 0; *got < size;) {
        if (input->unread.size == 0) {
            input->unread.bytes = input->packed;
            TRY(source_read(input->input, input->packed, PACKED_SIZE, &input->unread.size, error));
            input->packed_total += input->unread.size;
        }
        bool drained = input->unread.size == 0;
        if (drained && !input->inside_frame)
            break;
        char *space = (char *)bytes + *got;
        size_t step = size - *got < LARGEST_STEP ? size - *got : LARGEST_STEP;
        size_t made = 0;
        TRY(input->kind == GZIP ? inflate_some(input, space, step, &made, error)
                                : unzstd_some(input, space, step, &made, error));
        if (drained && made == 0 && input->inside_frame)
            return FAIL(error, CAIRS_ERROR_FORMAT, "%s: truncated: the compressed data stops early",
                        stream_name(input));
        *got += made;
        input->made_total += made;
    }
    return check_growth(input, error);
}

static int append_some(stream *input, buffer *text, size_t size, size_t *got, cairs_error *error)
{
    char *space = buffer_reserve(text, size);
    if (!space)
        return FAIL_MEMORY(error);
    TRY(stream_read(input, space, size, got, error));
    text->size += *got;
    space[*got] = '\0';
    return CAIRS_OK;
}

/* Excel on a Mac ends lines with a carriage return alone, which makes the whole file one line. */
static void mend_lone_returns(buffer *lines)
{
    if (lines->size && !memchr(lines->bytes, '\n', lines->size))
        for (size_t i = 0; i < lines->size; i++)
            if (lines->bytes[i] == '\r')
                lines->bytes[i] = '\n';
}

int stream_read_lines(stream *input, buffer *lines, size_t size, cairs_error *error)
{
    buffer *partial = &input->partial_line;
    lines->size = 0;
    buffer_append(lines, partial->bytes, partial->size);
    partial->size = 0;
    while (lines->size <= LONGEST_TEXT_LINE) {
        size_t searched = lines->size;
        size_t got;
        TRY(append_some(input, lines, size, &got, error));
        if (got < size) {
            mend_lone_returns(lines);
            return CAIRS_OK;
        }
        size_t end = lines->size;
        while (end > searched && lines->bytes[end - 1] != '\n')
            end--;
        if (end > searched) {
            buffer_append(partial, lines->bytes + end, lines->size - end);
            lines->bytes[lines->size = end] = '\0';
            return partial->failed ? FAIL_MEMORY(error) : CAIRS_OK;
        }
    }
    return FAIL(error, CAIRS_ERROR_LIMIT, "%s: a line is longer than the limit of %zu MB",
                stream_name(input), LONGEST_TEXT_LINE >> 20);
}

int stream_read_all(stream *input, buffer *contents, size_t limit, cairs_error *error)
{
    size_t start = contents->size;
    size_t step = PACKED_SIZE;
    if (input->kind == PLAIN && input->input->seekable && input->input->size <= limit)
        step = (size_t)input->input->size + 1;
    for (size_t got = step; got == step;) {
        TRY(append_some(input, contents, step, &got, error));
        if (contents->size - start > limit)
            return FAIL(error, CAIRS_ERROR_LIMIT, "%s: larger than the limit of %zu MB",
                        stream_name(input), limit >> 20);
    }
    return CAIRS_OK;
}
