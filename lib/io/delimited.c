#include "io/delimited.h"

#if defined(__x86_64__)
#include <immintrin.h>
#endif

enum { WINDOW = 64 };

/* One bit for each byte of a window. */
typedef struct window_bits {
    uint64_t separators;
    uint64_t stops; /* quotes and line ends */
} window_bits;

static window_bits classify_plain(const char *bytes, size_t size, char separator)
{
    window_bits bits = {0, 0};
    for (size_t i = 0; i < size && i < WINDOW; i++) {
        char letter = bytes[i];
        bits.separators |= (uint64_t)(letter == separator) << i;
        bits.stops |= (uint64_t)(letter == '\n' || letter == '\r' || letter == '"') << i;
    }
    return bits;
}

#if defined(__x86_64__)
TARGET_AVX2 static window_bits classify_avx2(const char *bytes, size_t size, char separator)
{
    window_bits bits = {0, 0};
    for (size_t half = 0; half < WINDOW; half += 32) {
        __m256i letters = _mm256_loadu_si256((const __m256i *)(bytes + half));
        __m256i stops = _mm256_or_si256(_mm256_cmpeq_epi8(letters, _mm256_set1_epi8('\n')),
                                        _mm256_cmpeq_epi8(letters, _mm256_set1_epi8('\r')));
        stops = _mm256_or_si256(stops, _mm256_cmpeq_epi8(letters, _mm256_set1_epi8('"')));
        __m256i separators = _mm256_cmpeq_epi8(letters, _mm256_set1_epi8(separator));
        bits.stops |= (uint64_t)(uint32_t)_mm256_movemask_epi8(stops) << half;
        bits.separators |= (uint64_t)(uint32_t)_mm256_movemask_epi8(separators) << half;
    }
    uint64_t inside = size < WINDOW ? (UINT64_C(1) << size) - 1 : UINT64_MAX;
    return (window_bits){bits.separators & inside, bits.stops & inside};
}
#endif

static window_bits classify(const splitter *cutter, size_t at, char separator)
{
#if defined(__x86_64__)
    if (cutter->cpu == CPU_AVX2 || cutter->cpu == CPU_AVX512)
        return classify_avx2(cutter->text.bytes + at, cutter->text.size - at, separator);
#endif
    return classify_plain(cutter->text.bytes + at, cutter->text.size - at, separator);
}

/* In a run of spaces and tabs, only the first after a field separates. */
static uint64_t first_blanks(const splitter *cutter, size_t at, uint64_t spaces)
{
    uint64_t blanks = spaces | classify(cutter, at, '\t').separators;
    bool after_blank = at == cutter->at || is_blank(cutter->text.bytes[at - 1]);
    return blanks & ~(blanks << 1 | after_blank);
}

size_t count_line_ends(const char *bytes, size_t size)
{
    size_t count = 0;
    for (size_t i = 0; i < size; i++)
        count += bytes[i] == '\n' || (bytes[i] == '\r' && bytes[i + 1] != '\n');
    return count;
}

/* Moves `at` from the quote that starts a field to just past the one that ends it. A quote that
 * closes on its own line, but before the end of its field, is ordinary text. */
static split_result skip_quoted(const splitter *cutter, size_t *at, size_t *lines)
{
    const char *bytes = cutter->text.bytes;
    size_t size = cutter->text.size;
    size_t end = *at + 1;
    for (;; end++) {
        const char *quote = memchr(bytes + end, '"', size - end);
        if (!quote)
            return cutter->last ? SPLIT_OPEN_QUOTE : SPLIT_END;
        end = (size_t)(quote - bytes) + 1;
        if (end == size || bytes[end] != '"')
            break;
    }
    size_t next = end;
    while (next < size && bytes[next] == ' ' && cutter->separator != ' ')
        next++;
    bool closes = next == size || bytes[next] == cutter->separator || is_blank(bytes[next]);
    size_t inside = count_line_ends(bytes + *at, end - *at);
    if (!closes && inside)
        return SPLIT_OPEN_QUOTE;
    *lines += inside;
    *at = closes ? end : *at + 1;
    return SPLIT_RECORD;
}

static bool starts_field(const splitter *cutter, uint32_t edge, size_t at)
{
    size_t start = (uint32_t)(edge + 1);
    while (at > start && is_blank(cutter->text.bytes[at - 1]))
        at--;
    return at == start;
}

/* Appends edges up to the record's line end, or the end of the text, and leaves `at` there. */
static split_result scan_record(const splitter *cutter, edge_list *list, size_t *at, size_t *lines)
{
    while (*at < cutter->text.size) {
        if (!ARRAY_RESERVE(list->edges, list->capacity, list->count + WINDOW + 1))
            return SPLIT_NO_MEMORY;
        window_bits bits = classify(cutter, *at, cutter->separator);
        if (cutter->separator == ' ')
            bits.separators = first_blanks(cutter, *at, bits.separators);
        uint32_t *edge = list->edges + list->count;
        uint32_t base = (uint32_t)*at;
        for (uint64_t left = bits.separators & (bits.stops - 1) & ~bits.stops; left;
             left &= left - 1)
            *edge++ = base + (uint32_t)__builtin_ctzll(left);
        list->count = (size_t)(edge - list->edges);
        *at += bits.stops ? (size_t)__builtin_ctzll(bits.stops) : WINDOW;
        if (!bits.stops)
            continue;
        if (cutter->text.bytes[*at] != '"')
            return SPLIT_RECORD;
        if (!starts_field(cutter, edge[-1], *at)) {
            ++*at;
            continue;
        }
        split_result result = skip_quoted(cutter, at, lines);
        if (result != SPLIT_RECORD)
            return result;
    }
    *at = cutter->text.size;
    return SPLIT_RECORD;
}

split_result split_record(splitter *cutter, edge_list *list)
{
    span text = cutter->text;
    size_t first = list->count;
    size_t at = cutter->at;
    size_t lines = 1;
    if (at == text.size)
        return SPLIT_END;
    if (!ARRAY_RESERVE(list->edges, list->capacity, first + 2))
        return SPLIT_NO_MEMORY;
    list->edges[list->count++] = (uint32_t)at - 1;
    split_result result = scan_record(cutter, list, &at, &lines);
    /* A CR in the last byte may be half of a CRLF. */
    if (result == SPLIT_RECORD && at + 1 >= text.size && !cutter->last)
        result = SPLIT_END;
    if (result != SPLIT_RECORD) {
        list->count = first;
        return result;
    }
    if (cutter->separator == ' ' && list->count > first + 1 && is_blank(text.bytes[at - 1]))
        list->count--;
    list->edges[list->count++] = (uint32_t)at;
    at += at + 1 < text.size && text.bytes[at] == '\r' && text.bytes[at + 1] == '\n';
    cutter->at = at + (at < text.size);
    cutter->line += lines;
    return SPLIT_RECORD;
}
