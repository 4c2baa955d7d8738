/* The lines of a VCF file: where they end, where they lie on the genome, and their fixed columns.
 */
#include "genotype/vcf_text.h"
#include "base/number.h"
#include "genotype/byte_masks.h"

enum { FIXED_COLUMNS = 9, MOST_POSITION = INT32_MAX };

/* Where the line that holds the byte before `end` starts. */
static size_t line_start(const char *bytes, size_t end)
{
    enum { STEP = 256 };
    while (end > STEP && !memchr(bytes + end - STEP, '\n', STEP))
        end -= STEP;
    while (end && bytes[end - 1] != '\n')
        end--;
    return end;
}

/* False if the text stops before POS does. The place is 0 if the line has none. */
static bool line_place(span text, uint64_t *place)
{
    uint8_t chromosome = chromosome_parse(span_cut(&text, '\t'));
    uint64_t position;
    bool placed = number_parse_unsigned(span_cut(&text, '\t'), &position) && position && chromosome;
    *place = placed ? place_of(chromosome, (uint32_t)position) : 0;
    return text.size != 0;
}

/* Cuts before the last locus, which may go on. */
static size_t cut_lines(void *scanning, span text)
{
    (void)scanning;
    size_t start = line_start(text.bytes, text.size);
    uint64_t last;
    bool known = line_place(span_skip(text, start), &last);
    while (start) {
        size_t before = line_start(text.bytes, start - 1);
        uint64_t place;
        line_place((span){text.bytes + before, start - before}, &place);
        if (place == 0 || (known && place != last))
            break;
        known = true;
        last = place;
        start = before;
    }
    return start;
}

ALWAYS_INLINE uint8_t read_chromosome(vcf_worker *worker, const char *bytes, size_t size)
{
    if (__builtin_expect(size - 1 >= 7, 0))
        return chromosome_parse((span){bytes, size});
    uint64_t text = little_64(bytes) << (64 - 8 * size);
    if (__builtin_expect(text != worker->chromosome_text, 0)) {
        worker->chromosome_text = text;
        worker->chromosome = chromosome_parse((span){bytes, size});
    }
    return worker->chromosome;
}

/* Reads the last 8 digits at once. The result is above MOST_POSITION if they are not a position. */
ALWAYS_INLINE uint64_t read_position(const char *bytes, size_t size)
{
    uint64_t leading = 0;
    if (size - 1 >= 8) {
        if (size - 1 >= 10 || !is_digit(bytes[0]) || !is_digit(bytes[size - 9]))
            return UINT64_MAX;
        leading =
            (uint64_t)(size == 10 ? bytes[0] - '0' : 0) * 10 + (uint64_t)(bytes[size - 9] - '0');
        bytes += size - 8;
        size = 8;
    }
    uint64_t digits = (little_64(bytes) ^ ZERO_DIGITS) << (64 - 8 * size);
    return not_digits(digits) ? UINT64_MAX : leading * 100000000 + join_digits(digits);
}

/* Finds where each of the first `count` columns ends, in a line that is known to have them. */
ALWAYS_INLINE void find_tabs(const char *line, uint32_t *ends, size_t count, byte_matcher match)
{
    uint32_t base = 0;
    uint64_t tabs = match(line, '\t');
#pragma GCC unroll 9
    for (size_t i = 0; i < count; i++) {
        while (__builtin_expect(!tabs, 0))
            tabs = match(line + (base += 64), '\t');
        ends[i] = base + (uint32_t)__builtin_ctzll(tabs);
        tabs &= tabs - 1;
    }
}

static int fail_columns(const vcf_worker *worker, span line, size_t tabs, bool unfinished,
                        cairs_error *error)
{
    size_t people = worker->file->common.people.count;
    if (line.bytes[0] == '#')
        return FAIL(error, CAIRS_ERROR_FORMAT,
                    "a header line is among the records; give each VCF file by itself");
    if (unfinished && tabs < people + FIXED_COLUMNS - 1)
        return FAIL(error, CAIRS_ERROR_FORMAT, "truncated: the last line is cut short");
    if (tabs < FIXED_COLUMNS - 1)
        return FAIL(error, CAIRS_ERROR_FORMAT, "too few tab-separated columns: %zu", tabs + 1);
    return FAIL(error, CAIRS_ERROR_FORMAT, "the line has %zu samples, but the header has %zu",
                tabs + 1 - FIXED_COLUMNS, people);
}

/* A last line with no newline is taken as whole only if its last column looks whole. */
static bool looks_whole(span line, uint8_t chromosome)
{
    span column = {0};
    span format = {0};
    for (size_t i = 0; line.size; i++) {
        if (line.bytes[line.size - 1] == '\t')
            return false;
        column = span_cut(&line, '\t');
        format = i == FIXED_COLUMNS - 1 ? column : format;
    }
    span key = {0};
    span value = {0};
    while (format.size) {
        key = span_cut(&format, ':');
        if ((value = span_cut(&column, ':')).size == 0)
            return false;
    }
    if (value.size == 0)
        return false;
    char last = value.bytes[value.size - 1];
    if (last == '/' || last == '|' || last == ',')
        return false;
    if (span_is(key, "GT"))
        return value.size >= 3 || chromosome >= CHROMOSOME_X;
    return last != '.' || value.size == 1 || !is_digit(value.bytes[value.size - 2]);
}

/* Every share ends with a newline or has one after it. */
ALWAYS_INLINE size_t measure_line(const char *line, size_t *tabs, byte_matcher match)
{
    size_t count = 0;
    size_t at = 0;
    uint64_t newlines = match(line, '\n');
    uint64_t found = match(line, '\t');
    if (__builtin_expect(!newlines, 0)) {
        /* Loads that keep within a cache line are much the quicker. */
        at = 64 - (uintptr_t)line % 64;
        for (found <<= 64 - at;; at += 64) {
            count += (size_t)__builtin_popcountll(found);
            found = match(line + at, '\t');
            if ((newlines = match(line + at, '\n')))
                break;
        }
    }
    *tabs = count + (size_t)__builtin_popcountll(found & (newlines - 1) & ~newlines);
    return at + (size_t)__builtin_ctzll(newlines);
}

/* Outlines a line that has enough columns, unless its POS is not a position. */
ALWAYS_INLINE bool outline_columns(vcf_worker *worker, span line, vcf_outline *out,
                                   byte_matcher match)
{
    uint32_t ends[4];
    find_tabs(line.bytes, ends, 4, match);
    uint64_t position = read_position(line.bytes + ends[0] + 1, ends[1] - ends[0] - 1);
    uint32_t reference_size = ends[3] - ends[2] - 1;
    char alternate = line.bytes[ends[3] + 1];
    out->bytes = line.bytes;
    out->size = (uint32_t)line.size;
    out->position = (uint32_t)position;
    out->last = (uint32_t)position + reference_size - 1;
    out->chromosome = read_chromosome(worker, line.bytes, ends[0]);
    /* '<' and '.' come before the letters. */
    out->needs_parsing = alternate < 'A' || reference_size == 0;
    return position <= MOST_POSITION;
}

/* Any line but the usual: blank, faulty, with no FORMAT column or with no newline. */
__attribute__((noinline)) static int outline_unusual(vcf_worker *worker, span line, size_t tabs,
                                                     bool unfinished, vcf_outline *out,
                                                     cairs_error *error)
{
    size_t people = worker->file->common.people.count;
    *out = (vcf_outline){.bytes = line.bytes};
    if (span_trim(line).size == 0)
        return CAIRS_OK;
    if (line.bytes[0] == '#' ||
        (tabs != people + FIXED_COLUMNS - 1 && (people || tabs != FIXED_COLUMNS - 2)))
        return fail_columns(worker, line, tabs, unfinished, error);
    if (!outline_columns(worker, line, out, match_portable))
        return FAIL(error, CAIRS_ERROR_FORMAT, "POS is not a position");
    if (people && !looks_whole(line, out->chromosome))
        return fail_columns(worker, line, 0, true, error);
    return CAIRS_OK;
}

ALWAYS_INLINE int outline_with(vcf_worker *worker, span *rest, vcf_outline *outlines, size_t room,
                               size_t *count, cairs_error *error, byte_matcher match)
{
    size_t usual_tabs = worker->file->common.people.count + FIXED_COLUMNS - 1;
    const char *at = rest->bytes;
    const char *end = at + rest->size;
    vcf_outline *out = outlines;
    int status = CAIRS_OK;
    for (; out < outlines + room && at < end; out++) {
        size_t tabs;
        span line = {at, measure_line(at, &tabs, match)};
        at += line.size + 1;
        if (__builtin_expect(line.size && line.bytes[line.size - 1] == '\r', 0))
            line.size--;
        if (__builtin_expect(
                tabs == usual_tabs && at <= end && outline_columns(worker, line, out, match), 1))
            continue;
        if ((status = outline_unusual(worker, line, tabs, at > end, out, error)) != CAIRS_OK)
            break;
    }
    *count = (size_t)(out - outlines);
    *rest = at < end ? (span){at, (size_t)(end - at)} : (span){end, 0};
    return status;
}

/* `rest` starts with an entry of INFO. */
static int read_entry(span rest, bool needs_end, variant *out, cairs_error *error)
{
    span value = span_cut(&rest, ';');
    uint8_t meaning = vcf_key_meaning(span_cut(&value, '='));
    uint64_t end;
    if (meaning == KEY_END && needs_end && !span_is(value, ".")) {
        if (!number_parse_unsigned(value, &end) || end > MOST_POSITION)
            return FAIL(error, CAIRS_ERROR_FORMAT, "END is not a position");
        out->last = (uint32_t)end;
    }
    if (meaning == KEY_QUALITY)
        out->quality = vcf_lower_quality_text(out->quality, value);
    return CAIRS_OK;
}

/* INFO can be kilobytes long, so only the entries that start like END, R2, DR2 or INFO are read. */
ALWAYS_INLINE int read_info(span info, bool needs_end, variant *out, cairs_error *error,
                            byte_matcher match)
{
    for (size_t at = 0; at < info.size; at += 64) {
        const char *bytes = info.bytes + at;
        uint64_t starts = match(bytes - 1, ';') | (at == 0);
        starts &= (match(bytes + 1, 'N') & (match(bytes, 'E') | match(bytes, 'I'))) |
                  (match(bytes, 'R') & match(bytes + 1, '2')) |
                  (match(bytes, 'D') & match(bytes + 1, 'R'));
        for (; starts && at + lowest_bit(starts) < info.size; starts &= starts - 1)
            TRY(read_entry(span_skip(info, at + lowest_bit(starts)), needs_end, out, error));
    }
    return CAIRS_OK;
}

ALWAYS_INLINE span column_at(const char *line, const uint32_t *ends, size_t index)
{
    return (span){line + ends[index - 1] + 1, ends[index] - ends[index - 1] - 1};
}

ALWAYS_INLINE bool add_alleles(vcf_worker *worker, span reference, span alternates)
{
    bool added = vcf_add_allele(worker, reference);
    size_t start = 0;
    for (size_t at = 1; at < alternates.size; at++)
        if (alternates.bytes[at] == ',') {
            added &= vcf_add_allele(worker, (span){alternates.bytes + start, at - start});
            start = at + 1;
        }
    return added && vcf_add_allele(worker, span_skip(alternates, start));
}

ALWAYS_INLINE int parse_with(vcf_worker *worker, const vcf_outline *outline, variant *out,
                             vcf_record *record, cairs_error *error, byte_matcher match)
{
    const scan *request = worker->request;
    const char *line = outline->bytes;
    uint32_t ends[FIXED_COLUMNS];
    span info;
    if (worker->file->common.people.count) {
        find_tabs(line, ends, FIXED_COLUMNS, match);
        info = column_at(line, ends, 7);
        record->format = column_at(line, ends, 8);
        record->samples = span_skip((span){line, outline->size}, ends[8] + 1);
    } else {
        find_tabs(line, ends, 7, match);
        span tail = span_skip((span){line, outline->size}, ends[6] + 1);
        info = span_cut(&tail, '\t');
    }
    if (!add_alleles(worker, column_at(line, ends, 3), column_at(line, ends, 4)))
        return FAIL_MEMORY(error);
    if (request->asked->by_rsid || request->asked->everything)
        out->rsid = vcf_first_rsid(column_at(line, ends, 2));
    span filter = column_at(line, ends, 6);
    out->flags |= filter_passes(filter) ? 0 : VARIANT_FILTERED;
    record->is_rejected_candidate = span_is(filter, "RefCall");
    if (outline->needs_parsing || (request->needs_quality && info.size > 3))
        return read_info(info, outline->needs_parsing, out, error, match);
    return CAIRS_OK;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): TARGET is an attribute. */
#define DEFINE_TEXT_ENCODING(name, TARGET)                                                         \
    TARGET static int outline_##name(vcf_worker *worker, span *rest, vcf_outline *outlines,        \
                                     size_t room, size_t *count, cairs_error *error)               \
    {                                                                                              \
        return outline_with(worker, rest, outlines, room, count, error, match_##name);             \
    }                                                                                              \
    TARGET static int parse_##name(vcf_worker *worker, const vcf_outline *outline, variant *out,   \
                                   vcf_record *record, cairs_error *error)                         \
    {                                                                                              \
        return parse_with(worker, outline, out, record, error, match_##name);                      \
    }                                                                                              \
    static const vcf_encoding ENCODING_##name = {                                                  \
        "line",           cut_lines,          outline_##name,      parse_##name,                   \
        vcf_text_lay_out, vcf_text_read_call, vcf_text_run_kernels};

/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_TEXT_ENCODING(portable, )
#ifdef TARGET_AVX2
DEFINE_TEXT_ENCODING(avx2, TARGET_AVX2)
DEFINE_TEXT_ENCODING(avx512, TARGET_AVX512)
#endif

const vcf_encoding *vcf_text_encoding(cpu_kind cpu)
{
#ifdef TARGET_AVX2
    if (cpu == CPU_AVX2 || cpu == CPU_AVX512)
        return cpu == CPU_AVX2 ? &ENCODING_avx2 : &ENCODING_avx512;
#endif
    (void)cpu;
    return &ENCODING_portable;
}
