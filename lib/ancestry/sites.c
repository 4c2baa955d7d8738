#include "ancestry/sites.h"

#include "base/number.h"
#include "score/alleles.h"

#include <math.h>
#include <stdio.h>

static const char *const POSITION_COLUMNS[SITE_BUILDS] = {"pos_grch37", "pos_grch38"};
static const char *const REFERENCE_COLUMNS[SITE_BUILDS] = {"ref_grch37", "ref_grch38"};

static unsigned slot_bit(genome_build build)
{
    return build == BUILD_GRCH37 || build == BUILD_GRCH38 ? 1U << build_slot(build) : 0;
}

unsigned scoreset_slots(const scoreset *set)
{
    return slot_bit(scoreset_build(set, 0)) | slot_bit(scoreset_build(set, 1));
}

int model_set_begin(scoreset_builder **out, unsigned slots, cairs_error *error)
{
    return scoreset_begin(out, slots & 1 ? BUILD_GRCH37 : BUILD_UNKNOWN,
                          slots & 2 ? BUILD_GRCH38 : BUILD_UNKNOWN, ANCESTRY_GROUPS, error);
}

int model_set_finish(scoreset **out, scoreset_builder *builder, int status, const job *work,
                     cairs_error *error)
{
    if (status == CAIRS_OK)
        return scoreset_finish(out, builder, work, error);
    *out = NULL;
    scoreset_abandon(builder);
    return status;
}

site model_site(const scoreset *set, size_t index, unsigned slots)
{
    site held = scoreset_site(set, index);
    site moved = held;
    for (size_t slot = 0; slot < SITE_BUILDS; slot++) {
        moved.positions[slot] = 0;
        moved.references[slot] = span_of(NULL);
    }
    for (size_t which = 0; which < SITE_BUILDS; which++) {
        genome_build build = scoreset_build(set, which);
        if (slot_bit(build) & slots) {
            moved.positions[build_slot(build)] = held.positions[which];
            moved.references[build_slot(build)] = held.references[which];
        }
    }
    if (scoreset_frequency_groups(set) != ANCESTRY_GROUPS)
        for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
            moved.frequencies[group] = held.frequencies[0];
    return moved;
}

int model_set_add_names(scoreset_builder *builder, const scoreset *set, size_t count,
                        cairs_error *error)
{
    for (size_t score = 0; score < count; score++)
        TRY(scoreset_add_score(builder, scoreset_score_name(set, score), SCORE_FILLED, error));
    return CAIRS_OK;
}

int model_set_add_copy(scoreset_builder *builder, const site *written, const scoreset *set,
                       size_t index, size_t count, cairs_error *error)
{
    if (!site_is_scored(set, index, count))
        return CAIRS_OK;
    TRY(scoreset_add_site(builder, written, error));
    for (size_t i = 0, terms = scoreset_term_count(set, index); i < terms; i++) {
        term held = scoreset_term(set, index, i);
        if (held.score < count)
            TRY(scoreset_add_term(builder, held.score, held.of, held.weight, error));
    }
    return CAIRS_OK;
}

/* ---- Tables ---- */

const char *name_numbered(char text[NUMBERED_SIZE], const char *stem, size_t index)
{
    snprintf(text, NUMBERED_SIZE, "%s%zu", stem, index + 1);
    return text;
}

int blame_row(int status, const cairs_table *table, size_t row, cairs_error *error)
{
    char where[256];
    if (status != CAIRS_OK && status != CAIRS_ERROR_MEMORY)
        error_prefix(error, "%s", table_locate(table, row, where, sizeof where));
    return status;
}

/* Empty if there is nothing there. */
static span cell_or_nothing(const cairs_table *table, size_t column, size_t row, char *scratch)
{
    span cell = table_cell_text(table, column, row, scratch);
    return !cell.bytes || span_is(cell, "NA") || span_is(cell, ".") ? span_of(NULL) : cell;
}

int figure_from_cell(double *out, const cairs_table *table, size_t column, size_t row,
                     cairs_error *error)
{
    char scratch[NUMBER_SIZE];
    const double *numbers = cairs_table_numbers(table, column);
    *out = numbers ? numbers[row] : NAN;
    span cell = numbers ? span_of(NULL) : cell_or_nothing(table, column, row, scratch);
    if (isinf(*out) || (cell.size && table_scan_number(table, cell, out) != cell.size))
        return FAIL_ROW(error, table, row, "%s is not a number",
                        cairs_table_column_name(table, column));
    return CAIRS_OK;
}

int figure_required(double *out, const cairs_table *table, size_t column, size_t row,
                    cairs_error *error)
{
    TRY(figure_from_cell(out, table, column, row, error));
    if (isnan(*out))
        return FAIL_ROW(error, table, row, "%s is missing", cairs_table_column_name(table, column));
    return CAIRS_OK;
}

/* The first of the names, which end with NULL, that the table has. */
static size_t find_any(const cairs_table *table, const char *const *choices)
{
    size_t column = NOT_FOUND;
    for (; *choices && column == NOT_FOUND; choices++)
        column = table_find(table, *choices);
    return column;
}
#define FIND_ANY(table, ...) find_any(table, (const char *const[]){__VA_ARGS__, NULL})

static bool has_any_cell(const cairs_table *table, size_t column)
{
    char scratch[NUMBER_SIZE];
    for (size_t row = 0; column != NOT_FOUND && row < cairs_table_row_count(table); row++)
        if (cell_or_nothing(table, column, row, scratch).size)
            return true;
    return false;
}

int site_columns_find(site_columns *out, const cairs_table *table, genome_build assumed,
                      cairs_error *error)
{
    *out = (site_columns){.table = table,
                          .rsid = FIND_ANY(table, "rsid"),
                          .chromosome = FIND_ANY(table, "hm_chr", "chr", "chr_name", "chromosome"),
                          .effect = FIND_ANY(table, "effect_allele", "alt"),
                          .other = FIND_ANY(table, "other_allele")};
    if (table_find(table, "effect_allele") == NOT_FOUND)
        out->other = FIND_ANY(table, "ref");
    for (size_t slot = 0; slot < SITE_BUILDS; slot++) {
        out->references[slot] = FIND_ANY(table, REFERENCE_COLUMNS[slot], "ref");
        out->positions[slot] = table_find(table, POSITION_COLUMNS[slot]);
        if (out->positions[slot] == NOT_FOUND && assumed == slot_build(slot))
            out->positions[slot] = FIND_ANY(table, "hm_pos", "chr_position", "position", "pos");
        out->slots |= (unsigned)has_any_cell(table, out->positions[slot]) << slot;
    }
    if (out->chromosome == NOT_FOUND)
        TRY(table_require(table, "chr", &out->chromosome, error));
    if (out->effect == NOT_FOUND)
        TRY(table_require(table, "effect_allele", &out->effect, error));
    if (!out->slots)
        return FAIL(error, CAIRS_ERROR_DATA, "no row has a position in %s or %s",
                    POSITION_COLUMNS[0], POSITION_COLUMNS[1]);
    return CAIRS_OK;
}

static span allele_from_cell(const cairs_table *table, size_t column, size_t row)
{
    bool is_text = cairs_table_column_type(table, column) == CAIRS_COLUMN_TEXT;
    return is_text ? cell_or_nothing(table, column, row, NULL) : span_of(NULL);
}

int site_from_row(site *out, const site_columns *columns, size_t row, cairs_error *error)
{
    const cairs_table *table = columns->table;
    char scratch[NUMBER_SIZE];
    *out = (site){.effect = allele_from_cell(table, columns->effect, row),
                  .other = allele_from_cell(table, columns->other, row)};
    out->chromosome = chromosome_parse(cell_or_nothing(table, columns->chromosome, row, scratch));
    out->rsid = rsid_parse(cell_or_nothing(table, columns->rsid, row, scratch));
    for (size_t group = 0; group < MOST_FREQUENCIES; group++)
        out->frequencies[group] = NAN;
    for (size_t slot = 0; slot < SITE_BUILDS; slot++) {
        double position;
        TRY(figure_from_cell(&position, table, columns->positions[slot], row, error));
        if (!isnan(position) &&
            (position < 1 || position > INT32_MAX || position != floor(position)))
            return FAIL_ROW(error, table, row, "a position must be a whole number from 1");
        out->positions[slot] = isnan(position) ? 0 : (uint32_t)position;
        out->references[slot] =
            allele_from_cell(table, isnan(position) ? NOT_FOUND : columns->references[slot], row);
    }
    if (!out->positions[0] && !out->positions[1])
        out->excluded = EXCLUDED_NO_POSITION;
    else if (out->chromosome == CHROMOSOME_OTHER)
        out->excluded = EXCLUDED_OTHER_CONTIG;
    else if (!out->effect.size || !is_dna(out->effect))
        out->excluded = EXCLUDED_NOT_DNA;
    return CAIRS_OK;
}

static int set_allele(cairs_table *table, size_t row, const char *name, span allele,
                      cairs_error *error)
{
    buffer text = {0};
    if (allele.size)
        buffer_append(&text, allele.bytes, allele.size);
    int status = text.failed ? FAIL_MEMORY(error)
                             : cairs_table_set_text(table, row, name, text.bytes, error);
    buffer_release(&text);
    return status;
}

int site_to_row(cairs_table *table, size_t row, const site *written, cairs_error *error)
{
    char rsid[NUMBERED_SIZE];
    snprintf(rsid, sizeof rsid, "rs%u", (unsigned)written->rsid);
    TRY(cairs_table_set_text(table, row, "rsid", written->rsid ? rsid : NULL, error));
    TRY(cairs_table_set_text(table, row, "chr", chromosome_name(written->chromosome), error));
    for (size_t slot = 0; slot < SITE_BUILDS; slot++) {
        double position = written->positions[slot];
        TRY(cairs_table_set_number(table, row, POSITION_COLUMNS[slot],
                                   position > 0 ? position : NAN, error));
    }
    for (size_t slot = 0; slot < SITE_BUILDS; slot++)
        TRY(set_allele(table, row, REFERENCE_COLUMNS[slot], written->references[slot], error));
    TRY(set_allele(table, row, "effect_allele", written->effect, error));
    return set_allele(table, row, "other_allele", written->other, error);
}

/* The group whose frequencies a column holds, or -1. */
static int frequency_column_group(span name)
{
    static const char *const STEMS[] = {"af_", "allelefrequency_effect_"};
    for (size_t i = 0; i < COUNT_OF(STEMS); i++) {
        size_t size = strlen(STEMS[i]);
        if (name.size > size && span_is_caseless((span){name.bytes, size}, STEMS[i]))
            return group_parse(span_skip(name, size));
    }
    return -1;
}

int frequency_columns_find(size_t columns[ANCESTRY_GROUPS], const cairs_table *table,
                           cairs_error *error)
{
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
        columns[group] = NOT_FOUND;
    for (size_t column = 0; column < cairs_table_column_count(table); column++) {
        int group = frequency_column_group(span_of(cairs_table_column_name(table, column)));
        if (group >= 0)
            columns[group] = column;
    }
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++) {
        char name[NUMBERED_SIZE];
        snprintf(name, sizeof name, "af_%s", GROUP_COLUMNS[group]);
        if (columns[group] == NOT_FOUND)
            TRY(table_require(table, name, &columns[group], error));
    }
    return CAIRS_OK;
}

int frequencies_from_row(site *out, const cairs_table *table, const size_t columns[ANCESTRY_GROUPS],
                         size_t row, cairs_error *error)
{
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++) {
        double *frequency = &out->frequencies[group];
        TRY(figure_from_cell(frequency, table, columns[group], row, error));
        if (*frequency < 0 || *frequency > 1)
            return FAIL_ROW(error, table, row, "%s must be from 0 to 1",
                            cairs_table_column_name(table, columns[group]));
    }
    return CAIRS_OK;
}
