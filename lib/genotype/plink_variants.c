/* The .bim and .pvar lists. Stretches of lines are parsed in parallel and joined in order. */
#include "genotype/companions.h"
#include "genotype/vcf.h"
#include "io/stream.h"

#include <math.h>
#include <stdlib.h>

enum { HEADER_STEP = 1 << 12, STRETCH_SIZE = 1 << 19, MOST_COLUMNS = 16, MOST_STRETCHES = 16 };

typedef enum column { IGNORED, CHROM, POS, ID, REF, ALT, FILTER, INFO, COLUMN_KINDS } column;

typedef struct layout {
    uint8_t columns[MOST_COLUMNS];
    size_t width;
    bool has_header;
    bool has_provisional; /* INFO can hold PR, which says that REF may not be the reference */
    genome_build build;
} layout;

typedef struct stretch {
    buffer text;
    catalog part;
    span *alleles;
    size_t alleles_capacity;
    span chromosome_text;
    uint8_t chromosome;
    size_t lines;
    int status;
    cairs_error error;
} stretch;

typedef struct variant_list {
    const char *path;
    const scan *request;
    stream *input;
    layout shape;
    size_t lines; /* before the stretches in hand */
    stretch *stretches;
    size_t stretch_count;
} variant_list;

/* ---- The header ---- */

static int read_column_names(layout *shape, span line, cairs_error *error)
{
    static const char *const NAMES[COLUMN_KINDS] = {"",    "#CHROM", "POS",    "ID",
                                                    "REF", "ALT",    "FILTER", "INFO"};
    unsigned found = 0;
    for (size_t i = 0; i < MOST_COLUMNS; i++) {
        span name = field_cut(&line);
        if (name.size == 0 || span_is(name, "FORMAT"))
            break;
        for (unsigned kind = CHROM; kind < COLUMN_KINDS; kind++)
            if (span_is(name, NAMES[kind])) {
                shape->columns[i] = (uint8_t)kind;
                shape->width = i + 1;
                found |= 1U << kind;
            }
    }
    shape->has_header = true;
    if (~found & (1U << POS | 1U << REF | 1U << ALT))
        return FAIL(error, CAIRS_ERROR_FORMAT, "the header must name the columns POS, REF and ALT");
    return CAIRS_OK;
}

static void assume_bim_columns(layout *shape, span first_row)
{
    static const uint8_t SIX[] = {CHROM, ID, IGNORED, POS, ALT, REF};
    static const uint8_t FIVE[] = {CHROM, ID, POS, ALT, REF};
    size_t count = field_count(first_row);
    bool is_short = count == COUNT_OF(FIVE);
    memcpy(shape->columns, is_short ? FIVE : SIX, is_short ? sizeof FIVE : sizeof SIX);
    shape->width = is_short ? COUNT_OF(FIVE) : COUNT_OF(SIX);
}

static int read_header_line(layout *shape, span line, cairs_error *error)
{
    shape->has_provisional |= span_starts_with(line, "##INFO=<ID=PR,");
    if (span_starts_with(line, "##contig="))
        return vcf_note_contig(&shape->build, span_skip(line, strlen("##contig=")), error);
    if (span_starts_with(line, "#CHROM") && (line.size == 6 || is_blank(line.bytes[6])))
        return read_column_names(shape, line, error);
    return CAIRS_OK;
}

/* Leaves in `text` the rows that were read with the header. */
static int read_header(variant_list *list, buffer *text, cairs_error *error)
{
    do {
        TRY(stream_read_lines(list->input, text, HEADER_STEP, error));
        span rest = {text->bytes, text->size};
        if (list->lines == 0)
            rest = span_without_mark(rest);
        for (span rows = rest; rest.size; rows = rest) {
            span line = span_trim(span_cut_line(&rest));
            if (line.size && line.bytes[0] != '#') {
                if (!list->shape.has_header)
                    assume_bim_columns(&list->shape, line);
                memmove(text->bytes, rows.bytes, rows.size);
                text->size = rows.size;
                return CAIRS_OK;
            }
            list->lines++;
            int status = read_header_line(&list->shape, line, error);
            if (status != CAIRS_OK) {
                error_prefix(error, "%s, line %zu", list->path, list->lines);
                return status;
            }
        }
    } while (text->size);
    return CAIRS_OK;
}

int plink_variants_read_build(reader *self, const char *path, cairs_error *error)
{
    variant_list list = {.path = path};
    buffer text = {0};
    TRY(stream_open_path(&list.input, path, error));
    int status = read_header(&list, &text, error);
    self->build = list.shape.build;
    buffer_release(&text);
    stream_close(list.input);
    return status;
}

/* ---- Rows ---- */

static void read_info(entry *item, span info)
{
    while (info.size) {
        span value = span_cut(&info, ';');
        span key = span_cut(&value, '=');
        if (span_is(key, "PR"))
            item->flags &= (uint8_t)~VARIANT_HAS_REFERENCE;
        if (vcf_key_meaning(key) == KEY_QUALITY)
            item->quality = vcf_lower_quality_text(item->quality, value);
    }
}

static int split_alleles(stretch *rows, entry *item, span reference, span others,
                         cairs_error *error)
{
    size_t count = 2;
    for (size_t i = 0; i < others.size; i++)
        count += others.bytes[i] == ',';
    if (count > MOST_ALLELES)
        return FAIL(error, CAIRS_ERROR_LIMIT, "more than the limit of %d alleles", MOST_ALLELES);
    if (!ARRAY_RESERVE(rows->alleles, rows->alleles_capacity, count))
        return FAIL_MEMORY(error);
    rows->alleles[0] = reference;
    for (size_t i = 1; i + 1 < count; i++)
        rows->alleles[i] = span_cut(&others, ',');
    rows->alleles[count - 1] = others;
    item->allele_count = (uint32_t)count;
    return CAIRS_OK;
}

/* Nearly every row is on the chromosome of the one before. */
static uint8_t read_chromosome(stretch *rows, span text)
{
    bool same = text.size == rows->chromosome_text.size;
    for (size_t i = 0; same && i < text.size; i++)
        same = text.bytes[i] == rows->chromosome_text.bytes[i];
    if (!same) {
        rows->chromosome_text = text;
        rows->chromosome = chromosome_parse(text);
    }
    return rows->chromosome;
}

static int read_row(const variant_list *list, stretch *rows, span line, cairs_error *error)
{
    const layout *shape = &list->shape;
    span fields[COLUMN_KINDS];
    fields[ID] = fields[FILTER] = fields[INFO] = span_of("");
    size_t count = 0;
    for (span field; count < shape->width && (field = field_cut(&line)).size; count++)
        fields[shape->columns[count]] = field;
    if (count == 0)
        return CAIRS_OK;
    if (!shape->has_header && line.size)
        count += field_count(line);
    if (count != shape->width)
        return FAIL(error, CAIRS_ERROR_FORMAT, "%zu fields where %zu are expected", count,
                    shape->width);

    entry item = {
        .offset = rows->part.records,
        .quality = NAN,
        .chromosome = read_chromosome(rows, fields[CHROM]),
        .flags =
            (shape->has_header ? VARIANT_HAS_REFERENCE : 0) |
            (fields[FILTER].size == 0 || filter_passes(fields[FILTER]) ? 0 : VARIANT_FILTERED)};
    if (!position_parse(fields[POS], &item.position))
        return FAIL(error, CAIRS_ERROR_FORMAT, "POS is not a position");
    if (list->request->asked->by_rsid || list->request->asked->everything)
        item.rsid = vcf_first_rsid(fields[ID]);
    if (shape->has_provisional || list->request->needs_quality)
        read_info(&item, fields[INFO]);
    TRY(split_alleles(rows, &item, fields[REF], fields[ALT], error));
    return catalog_offer(&rows->part, &item, rows->alleles, error);
}

static int read_stretch(void *context, size_t worker, size_t task, cairs_error *error)
{
    (void)worker;
    (void)error;
    const variant_list *list = context;
    stretch *rows = &list->stretches[task];
    rows->chromosome_text = span_of("");
    rows->lines = 0;
    for (span rest = {rows->text.bytes, rows->text.size}; rest.size && !rows->status; rows->lines++)
        rows->status = read_row(list, rows, span_cut(&rest, '\n'), &rows->error);
    return CAIRS_OK;
}

static int join_stretch(variant_list *list, const stretch *rows, catalog *kept, cairs_error *error)
{
    list->lines += rows->lines;
    if (rows->status != CAIRS_OK)
        return FAIL(error, rows->status, "%s, line %zu: %s", list->path, list->lines,
                    rows->error.message);
    return catalog_join_part(kept, &rows->part, error);
}

static int read_rows(variant_list *list, catalog *kept, cairs_error *error)
{
    const job *work = list->request->work;
    TRY(read_header(list, &list->stretches[0].text, error));
    for (size_t count = list->stretches[0].text.size > 0; count;) {
        for (size_t i = 0; i < count; i++)
            catalog_start_part(&list->stretches[i].part, kept);
        TRY(job_run(work, NULL, count, read_stretch, list, error));
        for (size_t i = 0; i < count; i++)
            TRY(join_stretch(list, &list->stretches[i], kept, error));
        TRY(job_report(work, "listing variants", NAN, error));
        for (count = 0; count < list->stretch_count; count++) {
            buffer *text = &list->stretches[count].text;
            TRY(stream_read_lines(list->input, text, STRETCH_SIZE, error));
            if (text->size == 0)
                break;
        }
    }
    return CAIRS_OK;
}

static int list_variants(void *context, catalog *kept, cairs_error *error)
{
    variant_list list = *(const variant_list *)context;
    size_t threads = list.request->work->threads;
    list.stretch_count = threads < MOST_STRETCHES ? threads : MOST_STRETCHES;
    TRY(stream_open_path(&list.input, list.path, error));
    list.stretches = array_new(list.stretch_count, sizeof *list.stretches);
    int status = list.stretches ? read_rows(&list, kept, error) : FAIL_MEMORY(error);
    for (size_t i = 0; list.stretches && i < list.stretch_count; i++) {
        buffer_release(&list.stretches[i].text);
        catalog_release(&list.stretches[i].part);
        free(list.stretches[i].alleles);
    }
    free(list.stretches);
    stream_close(list.input);
    return status;
}

int plink_variants_read(catalog *kept, reader *self, const char *path, const scan *request,
                        cairs_error *error)
{
    variant_list list = {.path = path, .request = request};
    return catalog_build(kept, request->asked, list_variants, &list, self, error);
}
