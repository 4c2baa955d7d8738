/* Reading a scoring file's rows. Each line has its own place in the set, so workers can fill slices
 * of the text at once. */
#include "score/weights_columns.h"

#include "base/number.h"
#include "io/table.h"

#include <math.h>
#include <stdlib.h>

enum { SLICE_SIZE = 1 << 17 };

/* A row whose alleles are kept as text. These are numbered in order, once the slices are done. */
typedef struct deferred {
    size_t index;
    site written;
} deferred;

typedef struct slice {
    span text;
    size_t first_row;
    size_t failed_row; /* plus 1 */
    deferred *waiting;
    size_t waiting_count, waiting_capacity;
    bool has_apoe;
} slice;

typedef struct reading {
    scoreset *set;
    const columns *layout;
    slice *slices;
    span *cells; /* [worker][cell_room] */
    size_t cell_room;
    errand meanwhile;
} reading;

/* The top bit of each byte that is a tab or a newline, or a control character near them. */
static uint64_t find_breaks(const char *bytes)
{
    const uint64_t each = UINT64_C(0x0101010101010101);
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    word = (word ^ each * 8) & each * 0xfc;
    return ~(((word & each * 0x7f) + each * 0x7f) | word) & each * 0x80;
}

/* Takes a line off `text`. Cells past the last column are dropped, and those that it lacks are
 * empty. */
static void split_line(span *text, span *cells, size_t count)
{
    const char *end = text->bytes + text->size;
    const char *start = text->bytes;
    const char *stop = NULL;
    size_t column = 0;
    for (const char *at = start; !stop; at += 8) {
        for (uint64_t breaks = find_breaks(at); breaks && !stop; breaks &= breaks - 1) {
            const char *found = at + __builtin_ctzll(breaks) / 8;
            if (found >= end || *found == '\n') {
                stop = found < end ? found : end;
            } else if (*found == '\t') {
                cells[column] = (span){start, (size_t)(found - start)};
                column += column < count;
                start = found + 1;
            }
        }
        if (!stop && at + 8 >= end)
            stop = end;
    }
    cells[column] = (span){start, (size_t)(stop - start)};
    for (column += column < count; column <= count; column++)
        cells[column] = (span){"", 0};
    *text = span_skip(*text, (size_t)(stop - text->bytes) + (stop < end));
}

/* Without quotes and spaces, and empty for the spellings of nothing. */
static inline span clean(span cell)
{
    if (cell.size == 0 ||
        (cell.bytes[0] > '.' && cell.bytes[0] != 'N' && cell.bytes[cell.size - 1] > '.'))
        return cell;
    cell = cell_unwrap(cell);
    bool nothing = span_is(cell, ".") || span_is(cell, "NA") || span_is(cell, "NR");
    return nothing ? span_of("") : cell;
}

static bool read_number(const columns *layout, span cell, double *value)
{
    size_t used = layout->table ? table_scan_number(layout->table, cell, value)
                                : number_scan(cell, '.', value);
    return used == cell.size && used;
}

/* An empty cell is NaN. */
static int read_weight(const columns *layout, span cell, double *weight, cairs_error *error)
{
    if (read_number(layout, cell, weight) && weight_is_usable(*weight))
        return CAIRS_OK;
    *weight = NAN;
    cell = clean(cell);
    if (cell.size == 0 || (read_number(layout, cell, weight) && weight_is_usable(*weight)))
        return CAIRS_OK;
    return FAIL(error, CAIRS_ERROR_FORMAT, "the weight '%.*s' is not a usable number%s",
                SPAN_PRINT(cell),
                memchr(cell.bytes, ',', cell.size) ? "; write decimals with a point" : "");
}

static int read_flag(span cell, bool *value, cairs_error *error)
{
    cell = clean(cell);
    *value = false;
    if (cell.size && !flag_parse(cell, value))
        return FAIL(error, CAIRS_ERROR_FORMAT, "'%.*s' is not TRUE or FALSE", SPAN_PRINT(cell));
    return CAIRS_OK;
}

static int read_place(site *written, const columns *layout, const span *cells, cairs_error *error)
{
    const size_t *at = layout->at;
    written->rsid = rsid_parse(clean(cells[at[ROLE_AUTHOR_RSID]]));
    uint32_t current = at[ROLE_RSID] < layout->count ? rsid_parse(clean(cells[at[ROLE_RSID]])) : 0;
    written->rsid = current ? current : written->rsid;
    span chromosome = clean(cells[at[ROLE_CHROMOSOME]]);
    span position = clean(cells[at[ROLE_POSITION]]);
    if (layout->by_rsid || !chromosome.size || !position.size) {
        /* Harmonising has already tried the rsID. */
        if (!written->excluded && (!written->rsid || (layout->is_harmonised && !layout->by_rsid)))
            written->excluded = EXCLUDED_NO_POSITION;
        return CAIRS_OK;
    }
    uint32_t number;
    if (position_parse(position, &number))
        written->positions[0] = number;
    else if (!written->excluded && is_dna(written->effect))
        return FAIL(error, CAIRS_ERROR_FORMAT, "the position '%.*s' is not a whole number in range",
                    SPAN_PRINT(position));
    written->chromosome = chromosome_parse(chromosome);
    if (!written->excluded && (!written->chromosome || !written->positions[0]))
        written->excluded = written->chromosome ? EXCLUDED_NO_POSITION : EXCLUDED_OTHER_CONTIG;
    return CAIRS_OK;
}

static int read_alleles(site *written, const columns *layout, const span *cells, cairs_error *error)
{
    const size_t *at = layout->at;
    written->effect = clean(cells[at[ROLE_EFFECT]]);
    written->references[0] = clean(cells[at[ROLE_REFERENCE]]);
    static const role CANDIDATES[] = {ROLE_OTHER, ROLE_INFERRED_OTHER, ROLE_SECOND, ROLE_FIRST,
                                      ROLE_REFERENCE};
    for (size_t i = 0; i < COUNT_OF(CANDIDATES) && !written->other.size; i++) {
        span other = clean(cells[at[CANDIDATES[i]]]);
        if (!span_equal_caseless(other, written->effect))
            written->other = other;
    }
    if (!written->effect.size)
        return FAIL(error, CAIRS_ERROR_FORMAT, "the effect allele is missing");
    /* "-" and I or D do not say where the variant is anchored. */
    if (written->other.size == 1 && !base_of(written->other.bytes[0]))
        written->excluded = EXCLUDED_NOT_DNA;
    return CAIRS_OK;
}

/* APOE e2 is the T of rs7412 and e4 the C of rs429358, but for the very rare e1, which has both. */
typedef struct apoe_allele {
    char digit;
    uint32_t rsid, positions[2]; /* in GRCh37 and GRCh38 */
    const char *effect, *reference;
} apoe_allele;

/* Reads e2, E4, APOE_e4 and the same with an epsilon. */
static const apoe_allele *find_apoe(span name)
{
    static const apoe_allele ALLELES[] = {{'2', 7412, {45412079, 44908822}, "T", "C"},
                                          {'4', 429358, {45411941, 44908684}, "C", "T"}};
    span rest;
    for (size_t i = 0; i < COUNT_OF(ALLELES); i++)
        if (name.bytes[name.size - 1] == ALLELES[i].digit) {
            name = name_is(name, "apoe", &rest) ? rest : name;
            name.size--;
            return span_is_caseless(name, "e") || span_is(name, "\xce\xb5") ? &ALLELES[i] : NULL;
        }
    return NULL;
}

static void place_apoe(site *written, const apoe_allele *allele, const columns *layout)
{
    written->rsid = allele->rsid;
    written->effect = span_of(allele->effect);
    written->other = written->references[0] = span_of(allele->reference);
    if (layout->build == BUILD_GRCH37 || layout->build == BUILD_GRCH38) {
        written->chromosome = 19;
        written->positions[0] = allele->positions[layout->build == BUILD_GRCH38];
    }
}

static int read_action(action *acts, site *written, const columns *layout, const span *cells,
                       cairs_error *error)
{
    bool flags[ROLES];
    static const role FLAGS[] = {ROLE_DOMINANT, ROLE_RECESSIVE, ROLE_HAPLOTYPE, ROLE_DIPLOTYPE,
                                 ROLE_INTERACTION};
    for (size_t i = 0; i < COUNT_OF(FLAGS); i++)
        TRY(read_flag(cells[layout->at[FLAGS[i]]], &flags[FLAGS[i]], error));
    if (flags[ROLE_DOMINANT] && flags[ROLE_RECESSIVE])
        return FAIL(error, CAIRS_ERROR_FORMAT, "a row cannot be both dominant and recessive");
    if ((flags[ROLE_HAPLOTYPE] && !find_apoe(written->effect)) || flags[ROLE_DIPLOTYPE] ||
        flags[ROLE_INTERACTION] || clean(cells[layout->at[ROLE_CONDITION]]).size)
        written->excluded = EXCLUDED_COMPOSITE;
    *acts = clean(cells[layout->at[ROLE_ONE_COPY]]).size ? ACTION_BY_DOSAGE
            : flags[ROLE_DOMINANT]                       ? ACTION_DOMINANT
            : flags[ROLE_RECESSIVE]                      ? ACTION_RECESSIVE
                                                         : ACTION_ADDITIVE;
    return CAIRS_OK;
}

/* Turns the weight in weights[0] into one for each feature. */
static int spread_weight(double weights[3], action acts, const columns *layout, const span *cells,
                         cairs_error *error)
{
    double weight = weights[0];
    weights[FEATURE_COPIES] = acts == ACTION_RECESSIVE ? NAN : weight;
    weights[FEATURE_TWO_COPIES] = acts == ACTION_RECESSIVE  ? weight
                                  : acts == ACTION_DOMINANT ? -weight
                                                            : NAN;
    weights[FEATURE_CALLED] = NAN;
    if (acts != ACTION_BY_DOSAGE)
        return CAIRS_OK;
    double values[3];
    for (size_t copies = 0; copies < 3; copies++) {
        TRY(read_weight(layout, cells[layout->at[ROLE_NO_COPIES + copies]], &values[copies],
                        error));
        if (isnan(values[copies]))
            return FAIL(error, CAIRS_ERROR_FORMAT, "dosage_%zu_weight is missing", copies);
    }
    weights[FEATURE_CALLED] = values[0];
    weights[FEATURE_COPIES] = values[1] - values[0];
    weights[FEATURE_TWO_COPIES] = values[2] - 2 * values[1] + values[0];
    return CAIRS_OK;
}

static int read_weights(double *weights, action acts, const columns *layout, const span *cells,
                        cairs_error *error)
{
    for (size_t score = 0; score < layout->score_count; score++) {
        double *own = weights + score * layout->terms_per_score;
        TRY(read_weight(layout, cells[layout->weights[score]], own, error));
        if (isnan(*own) && layout->score_count == 1 && acts != ACTION_BY_DOSAGE)
            return FAIL(error, CAIRS_ERROR_FORMAT, "the weight is missing");
        if (layout->terms_per_score > 1)
            TRY(spread_weight(own, acts, layout, cells, error));
    }
    return CAIRS_OK;
}

static int read_frequency(double *frequency, const columns *layout, span cell, cairs_error *error)
{
    cell = clean(cell);
    if (cell.size && (!read_number(layout, cell, frequency) || *frequency < 0 || *frequency > 1))
        return FAIL(error, CAIRS_ERROR_FORMAT, "the frequency '%.*s' is not a number from 0 to 1",
                    SPAN_PRINT(cell));
    return CAIRS_OK;
}

static bool is_empty_row(const span *cells, size_t count)
{
    if (cells[0].size && cells[0].bytes[0] == '#')
        return true;
    for (size_t i = 0; i < count; i++)
        if (cell_unwrap(cells[i]).size)
            return false;
    return true;
}

static int read_row(const reading *work, slice *own, size_t row, const span *cells,
                    cairs_error *error)
{
    scoreset *set = work->set;
    const columns *layout = work->layout;
    size_t index = set->site_count + row;
    size_t width = layout->score_count * layout->terms_per_score;
    size_t first = set->term_count + row * width;
    set->first_terms[index] = (uint32_t)first;
    set->frequencies[index] = NAN;
    for (size_t score = 0, at = first; score < layout->score_count; score++)
        for (feature of = 0; of < layout->terms_per_score; of++)
            set->keys[at++] = term_key(layout->first_score + score, of);
    if (is_empty_row(cells, layout->count)) {
        set->sites[index] =
            index > set->site_count + own->first_row ? set->sites[index - 1] : (stored_site){0};
        for (size_t i = 0; i < width; i++)
            set->weights[first + i] = NAN;
        return CAIRS_OK;
    }

    site written;
    memset(&written, 0, offsetof(site, frequencies));
    written.excluded = EXCLUDED_NOT;
    action acts = ACTION_ADDITIVE;
    TRY(read_alleles(&written, layout, cells, error));
    if (!layout->is_plain)
        TRY(read_action(&acts, &written, layout, cells, error));
    const apoe_allele *apoe = written.effect.size > 1 ? find_apoe(written.effect) : NULL;
    if (apoe && !written.excluded) {
        place_apoe(&written, apoe, layout);
        own->has_apoe = true;
    } else {
        TRY(read_place(&written, layout, cells, error));
    }
    TRY(read_weights(set->weights + first, acts, layout, cells, error));
    TRY(read_frequency(&set->frequencies[index], layout, cells[layout->at[ROLE_FREQUENCY]], error));
    stored_site *held = &set->sites[index];
    *held = (stored_site){{written.positions[0]}, written.rsid,  0,
                          written.chromosome,     (uint8_t)acts, (uint8_t)written.excluded};
    if (alleles_encode(&written, &held->alleles))
        return CAIRS_OK;
    if (!ARRAY_RESERVE(own->waiting, own->waiting_capacity, own->waiting_count + 1))
        return FAIL_MEMORY(error);
    own->waiting[own->waiting_count++] = (deferred){index, written};
    return CAIRS_OK;
}

static int read_slice(void *context, size_t worker, size_t task, cairs_error *error)
{
    const reading *work = context;
    if (task == 0) {
        work->meanwhile.run(work->meanwhile.context);
        return CAIRS_OK;
    }
    slice *own = &work->slices[task - 1];
    span *cells = work->cells + worker * work->cell_room;
    span text = own->text;
    for (size_t row = own->first_row; text.size; row++) {
        split_line(&text, cells, work->layout->count);
        int status = read_row(work, own, row, cells, error);
        if (status != CAIRS_OK) {
            own->failed_row = row + 1;
            return status;
        }
    }
    return CAIRS_OK;
}

static size_t count_lines(span text)
{
    typedef int8_t bytes __attribute__((vector_size(16)));
    size_t count = text.bytes[text.size - 1] != '\n';
    size_t at = 0;
    while (at + sizeof(bytes) <= text.size) {
        bytes counts = {0};
        for (size_t step = 0; step < INT8_MAX && at + sizeof(bytes) <= text.size; step++) {
            bytes some;
            memcpy(&some, text.bytes + at, sizeof some);
            counts -= (bytes)(some == '\n');
            at += sizeof some;
        }
        for (size_t lane = 0; lane < sizeof counts; lane++)
            count += (size_t)counts[lane];
    }
    for (; at < text.size; at++)
        count += text.bytes[at] == '\n';
    return count;
}

/* Returns the number of rows. */
static size_t cut_slices(slice *slices, size_t *count, span lines)
{
    size_t rows = 0;
    for (*count = 0; lines.size; ++*count) {
        span rest = span_skip(lines, lines.size < SLICE_SIZE ? lines.size : SLICE_SIZE);
        span_cut(&rest, '\n');
        slices[*count] = (slice){{lines.bytes, lines.size - rest.size}, rows};
        rows += count_lines(slices[*count].text);
        lines = rest;
    }
    return rows;
}

int rows_read(scoreset_builder *builder, columns *layout, span lines, size_t *line,
              errand meanwhile, const job *work, cairs_error *error)
{
    /* Rounded up so that workers' cells do not share a cache line. */
    size_t cell_room = (layout->count + 16) / 8 * 8;
    reading context = {builder->set,
                       layout,
                       array_new(lines.size / SLICE_SIZE + 1, sizeof(slice)),
                       array_new(work->threads * cell_room, sizeof(span)),
                       cell_room,
                       meanwhile};
    job alone = job_alone();
    size_t count = 0;
    size_t rows = context.slices ? cut_slices(context.slices, &count, lines) : 0;
    size_t terms = rows * layout->score_count * layout->terms_per_score;
    int status = context.slices && context.cells ? CAIRS_OK : FAIL_MEMORY(error);
    /* Every weight takes a byte of its line at least, unless the lines are all but empty. */
    if (status == CAIRS_OK && terms > 16 * lines.size + 4 * (size_t)MOST_COLUMNS)
        status = FAIL(error, CAIRS_ERROR_FORMAT, "the rows from here on lack most of their cells");
    if (status == CAIRS_OK)
        status = scoreset_reserve(builder, rows, terms, error);
    if (status == CAIRS_OK)
        status = job_run(count > 1 ? work : &alone, NULL, 1 + count, read_slice, &context, error);
    size_t lines_read = status == CAIRS_OK ? rows : 0;
    for (size_t i = 0; i < count; i++) {
        const slice *own = &context.slices[i];
        lines_read = lines_read ? lines_read : own->failed_row;
        layout->has_apoe |= own->has_apoe;
        for (size_t j = 0; status == CAIRS_OK && j < own->waiting_count; j++)
            status = scoreset_replace_site(builder, own->waiting[j].index, &own->waiting[j].written,
                                           error);
        free(own->waiting);
    }
    if (status == CAIRS_OK) {
        builder->set->site_count += rows;
        builder->set->term_count += terms;
    }
    *line += lines_read;
    free(context.slices);
    free(context.cells);
    return status;
}
