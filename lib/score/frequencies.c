#include "score/frequencies.h"

#include "base/number.h"
#include "io/table.h"
#include "score/match.h"
#include "stats/summary.h"

#include <math.h>
#include <stdlib.h>

enum { CHROMOSOME, POSITION, IDENTIFIER, FIRST, OTHERS, FREQUENCIES, COLUMNS };
enum { MOST_ROWS_AT_A_PLACE = 16, MOST_ALLELES_IN_A_ROW = 16 };

static const char *const PLACE_NAMES[FIRST][4] = {
    [CHROMOSOME] = {"chromosome", "CHROM", "chr", "chr_name"},
    [POSITION] = {"position", "POS", "chr_position", "bp"},
    [IDENTIFIER] = {"rsid", "ID", "SNP"}};

/* The columns FIRST, OTHERS and FREQUENCIES go together, since a frequency's name says whose it is.
 * PLINK 1's MAF is that of A1; beside REF and ALT it could be either's. */
static const char *const LAYOUTS[][3] = {
    {"ref", "alt", "frequency"},
    {"ref", "alt", "ALT_FREQS"},
    {"ref", "ALT1", "ALT1_FREQ"},
    {"ref", "alt", "AF"},
    {"other_allele", "effect_allele", "allelefrequency_effect"},
    {"other_allele", "effect_allele", "effect_allele_frequency"},
    {"other_allele", "effect_allele", "frequency"},
    {"A2", "A1", "frequency"},
    {"A2", "A1", "MAF"}};

typedef struct lookup {
    const cairs_table *table;
    size_t columns[COLUMNS];
    /* Each row is here twice, by position and by rsID: entry 2 x row and the next. */
    double *places;
    uint32_t *order;
    uint64_t *sorted;
} lookup;

static span cell(const lookup *known, size_t column, size_t row, char *scratch)
{
    span text = table_cell_text(known->table, known->columns[column], row, scratch);
    return text.bytes ? text : span_of("");
}

static int find_columns(lookup *known, cairs_error *error)
{
    size_t *columns = known->columns;
    for (size_t i = 0; i < FIRST; i++) {
        columns[i] = NOT_FOUND;
        for (size_t j = 0; j < COUNT_OF(PLACE_NAMES[i]) && columns[i] == NOT_FOUND; j++)
            columns[i] =
                PLACE_NAMES[i][j] ? table_find(known->table, PLACE_NAMES[i][j]) : NOT_FOUND;
    }
    for (size_t i = CHROMOSOME; columns[IDENTIFIER] == NOT_FOUND && i <= POSITION; i++)
        if (columns[i] == NOT_FOUND)
            return table_require(known->table, PLACE_NAMES[i][0], &columns[i], error);
    for (size_t layout = 0; layout < COUNT_OF(LAYOUTS); layout++) {
        size_t i = FIRST;
        while (i < COLUMNS &&
               (columns[i] = table_find(known->table, LAYOUTS[layout][i - FIRST])) != NOT_FOUND)
            i++;
        if (i == COLUMNS)
            return CAIRS_OK;
    }
    for (size_t i = FIRST; i < COLUMNS; i++)
        TRY(table_require(known->table, LAYOUTS[0][i - FIRST], &columns[i], error));
    return CAIRS_OK;
}

/* Without a position column, an identifier such as 1:12345:A:G serves. */
static int place_row(double *place, const lookup *known, size_t row, cairs_error *error)
{
    char scratch[2][NUMBER_SIZE];
    span chromosome = cell(known, CHROMOSOME, row, scratch[0]);
    span position = cell(known, POSITION, row, scratch[1]);
    if (known->columns[POSITION] == NOT_FOUND) {
        span rest = cell(known, IDENTIFIER, row, scratch[0]);
        chromosome = span_cut(&rest, ':');
        position = span_cut(&rest, ':');
    }
    uint32_t number;
    char where[300];
    if (position_parse(position, &number))
        *place = (double)place_of(chromosome_parse(chromosome), number);
    else if (known->columns[POSITION] != NOT_FOUND && position.size && !span_is(position, "."))
        return FAIL(error, CAIRS_ERROR_FORMAT, "%s: the position '%.*s' is not a whole number",
                    table_locate(known->table, row, where, sizeof where), SPAN_PRINT(position));
    return CAIRS_OK;
}

static int index_rows(lookup *known, cairs_error *error)
{
    size_t count = 2 * cairs_table_row_count(known->table);
    known->places = array_new(count, sizeof *known->places);
    known->order = array_new(count, sizeof *known->order);
    known->sorted = array_new(count, sizeof *known->sorted);
    if (!known->places || !known->order || !known->sorted)
        return FAIL_MEMORY(error);
    for (size_t row = 0; row < count / 2; row++) {
        char scratch[NUMBER_SIZE];
        uint32_t rsid = rsid_parse(cell(known, IDENTIFIER, row, scratch));
        TRY(place_row(&known->places[2 * row], known, row, error));
        known->places[2 * row + 1] = rsid ? (double)place_of(CHROMOSOME_RSID, rsid) : 0;
    }
    TRY(order_values(known->order, known->places, count, error));
    for (size_t i = 0; i < count; i++)
        known->sorted[i] = (uint64_t)known->places[known->order[i]];
    return CAIRS_OK;
}

/* A row dressed as a record, so that a site meets it just as it would meet genotypes. */
typedef struct dressed_row {
    span alleles[MOST_ALLELES_IN_A_ROW];
    double frequencies[MOST_ALLELES_IN_A_ROW];
    char scratch[3][NUMBER_SIZE];
} dressed_row;

static int dress(variant *record, dressed_row *dressed, const lookup *known, size_t row,
                 cairs_error *error)
{
    span others = cell(known, OTHERS, row, dressed->scratch[0]);
    span values = cell(known, FREQUENCIES, row, dressed->scratch[1]);
    bool several = memchr(others.bytes, ',', others.size);
    uint32_t count = 1;
    dressed->alleles[0] = cell(known, FIRST, row, dressed->scratch[2]);
    dressed->frequencies[0] = 1;
    for (; others.size && count < MOST_ALLELES_IN_A_ROW; count++) {
        span text = several ? span_cut(&values, ',') : values;
        double frequency = NAN;
        if (text.size && !span_is_caseless(text, "nan") &&
            (table_scan_number(known->table, text, &frequency) != text.size || frequency < 0 ||
             frequency > 1)) {
            char where[300];
            return FAIL(error, CAIRS_ERROR_FORMAT, "%s: the frequency '%.*s' is not from 0 to 1",
                        table_locate(known->table, row, where, sizeof where), SPAN_PRINT(text));
        }
        dressed->alleles[count] = span_cut(&others, ',');
        dressed->frequencies[count] = frequency;
        dressed->frequencies[0] -= frequency;
    }
    *record = (variant){.allele_count = count, .alleles = dressed->alleles, .record = dressed};
    return CAIRS_OK;
}

static double frequency_of(const match *matched)
{
    double total = 0;
    for (size_t i = 0; i < matched->count; i++) {
        const ingredient *part = &matched->ingredients[i];
        bool repeat = false;
        for (size_t j = 0; j < i; j++)
            repeat |= matched->ingredients[j].identity == part->identity;
        total +=
            repeat ? 0 : ((const dressed_row *)part->record->record)->frequencies[part->allele];
    }
    total = matched->remainder ? 1 - total : total;
    return isnan(total) ? NAN : fmin(fmax(total, 0), 1);
}

static int look_up(double *frequency, const lookup *known, uint64_t place, size_t *cursor,
                   const alleles *sought, cairs_error *error)
{
    places list = {known->sorted, 2 * cairs_table_row_count(known->table)};
    variant records[MOST_ROWS_AT_A_PLACE];
    dressed_row rows[MOST_ROWS_AT_A_PLACE];
    size_t count = 0;
    for (size_t at = places_seek(list, cursor, place);
         at < list.count && list.items[at] == place && count < MOST_ROWS_AT_A_PLACE; at++, count++)
        TRY(dress(&records[count], &rows[count], known, known->order[at] / 2, error));
    if (count == 0)
        return CAIRS_OK;
    match matched;
    match_site(&matched, &(locus){records, count}, sought, 0, 0, false);
    if (outcome_is_counted(matched.found))
        *frequency = frequency_of(&matched);
    return CAIRS_OK;
}

static int apply(scoreset *set, lookup *known, size_t *applied, cairs_error *error)
{
    TRY(find_columns(known, error));
    TRY(index_rows(known, error));
    size_t cursors[2] = {0};
    for (size_t index = 0; index < set->site_count; index++) {
        const stored_site *held = &set->sites[index];
        alleles sought = site_alleles(set, index);
        double frequency = NAN;
        if (!held->excluded && held->positions[0])
            TRY(look_up(&frequency, known, place_of(held->chromosome, held->positions[0]),
                        &cursors[0], &sought, error));
        if (!held->excluded && held->rsid && isnan(frequency))
            TRY(look_up(&frequency, known, place_of(CHROMOSOME_RSID, held->rsid), &cursors[1],
                        &sought, error));
        if (!isnan(frequency)) {
            set->frequencies[index] = frequency;
            ++*applied;
        }
    }
    return CAIRS_OK;
}

int frequencies_apply(scoreset *set, const cairs_table *table, size_t *applied, cairs_error *error)
{
    lookup known = {table};
    *applied = 0;
    int status = apply(set, &known, applied, error);
    free(known.places);
    free(known.order);
    free(known.sorted);
    return status;
}
