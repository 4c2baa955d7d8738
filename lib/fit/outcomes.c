#include "fit/outcomes.h"

#include "ancestry/sites.h"
#include "base/random.h"
#include "stats/survival.h"

#include <stdlib.h>

const option OUTCOME_OPTIONS[] = {
    {"event", OPTION_TEXT, "COLUMN", "event",
     .help = "0 for censored or a control, 1 for the outcome, 2 for a competing event"},
    {"time", OPTION_TEXT, "COLUMN",
     .help =
         "time from entry to the event or censoring (default: the column time, if there is one)"},
    {"time-unit", OPTION_CHOICE, TIME_UNIT_CHOICES, "years", .help = "of the times"},
    {"family", OPTION_TEXT, "COLUMN",
     .help = "people who share a value here, other than 0, stay in one split (default: the column "
             "family, if there is one)"},
    {"seed", OPTION_INTEGER, "N", "1", "decides the splits", .high = 1e15},
    {0}};

/* No cohort has followed anyone for longer, so a larger time is in another unit. */
enum { LONGEST_YEARS = 90 };

/* More people than this are a family only if they are under a twentieth of the cohort. */
enum { LARGE_FAMILY = 100 };

const char *column_named(const cairs_table *cohort, const settings *chosen, const char *name)
{
    const char *given = setting_text(chosen, name);
    return given || table_find(cohort, name) == NOT_FOUND ? given : name;
}

int refuse_twins(const names *labels, const char *what, cairs_error *error)
{
    for (size_t i = 1; i < labels->count; i++) {
        char room[KEY_SIZE];
        span key = spelling_key(room, names_at(labels, i));
        for (size_t j = 0; key.size && !strchr(key.bytes, '?') && j < i; j++)
            if (span_is(spelling_key((char[KEY_SIZE]){0}, names_at(labels, j)), key.bytes))
                return FAIL(error, CAIRS_ERROR_DATA,
                            "the %s '%s' and '%s' differ only in case or punctuation; spell them "
                            "alike, or further apart",
                            what, names_at(labels, j).bytes, names_at(labels, i).bytes);
    }
    return CAIRS_OK;
}

int outcomes_read_years(outcomes *out, const cairs_table *cohort, const settings *chosen,
                        cairs_error *error)
{
    const char *name = column_named(cohort, chosen, "time");
    if (!name)
        return CAIRS_OK;
    TRY(table_require_numbers(&out->years, cohort, name, &chosen->work, error));
    double in_year = TIME_UNITS[setting_choice(chosen, "time-unit")].in_year;
    for (size_t row = 0; row < out->count; row++) {
        out->years[row] /= in_year;
        if (out->years[row] > LONGEST_YEARS)
            return FAIL_ROW(
                error, cohort, row,
                "the follow-up is over %d years; state its unit with the option time-unit",
                LONGEST_YEARS);
        if (out->years[row] < 0)
            out->years[row] = NAN;
    }
    return CAIRS_OK;
}

/* A column of study names, or of a family history, would put most people in one split. */
static int refuse_crowds(const outcomes *known, const char *name, cairs_error *error)
{
    size_t *sizes = array_new(known->count, sizeof *sizes);
    size_t largest = 0;
    if (!sizes)
        return FAIL_MEMORY(error);
    for (size_t row = 0; row < known->count; row++)
        if (known->family[row] >= 0 && ++sizes[known->family[row]] > largest)
            largest++;
    free(sizes);
    if (largest > LARGE_FAMILY && largest > known->count / 20)
        return FAIL(error, CAIRS_ERROR_DATA,
                    "%zu people share one value in the column %s, which is too many for a family; "
                    "someone with no relatives here takes 0 or an empty cell",
                    largest, name);
    return CAIRS_OK;
}

static int read_families(outcomes *out, const cairs_table *cohort, const char *name,
                         cairs_error *error)
{
    size_t column;
    names families = {0};
    TRY(table_require(cohort, name, &column, error));
    int status = table_distinct(&out->family, &families, cohort, column, error);
    for (size_t row = 0; status == CAIRS_OK && row < out->count; row++) {
        span text =
            out->family[row] < 0 ? (span){0} : names_at(&families, (size_t)out->family[row]);
        double number;
        if (text.size && table_scan_number(cohort, text, &number) == text.size && number == 0)
            out->family[row] = -1;
    }
    names_release(&families);
    return status == CAIRS_OK ? refuse_crowds(out, name, error) : status;
}

static int refuse_repeats(const cairs_table *cohort, const input *ids, cairs_error *error)
{
    names seen = {0};
    int status = CAIRS_OK;
    for (size_t row = 0; status == CAIRS_OK && row < cairs_table_row_count(cohort); row++) {
        char scratch[NUMBER_SIZE];
        span id = input_text(ids, cohort, row, scratch);
        size_t before = seen.count;
        size_t number = id.size ? names_add(&seen, id) : before;
        if (number == NOT_FOUND)
            status = FAIL_MEMORY(error);
        else if (number < before)
            status = FAIL_ROW(error, cohort, row,
                              "this sample_id is on an earlier row; a cohort has each person once");
    }
    names_release(&seen);
    return status;
}

int outcomes_read(outcomes *out, const cairs_table *cohort, const input *ids,
                  const settings *chosen, cairs_error *error)
{
    *out = (outcomes){cairs_table_row_count(cohort), .cohort = cohort, .ids = ids,
                      .seed = (uint64_t)setting_number(chosen, "seed")};
    TRY(table_require_numbers(&out->event, cohort, setting_text(chosen, "event"), &chosen->work,
                              error));
    size_t kinds[3] = {0};
    for (size_t row = 0; row < out->count; row++) {
        double event = out->event[row];
        if (event == 0 || event == 1 || event == 2)
            kinds[(size_t)event]++;
        else if (!isnan(event))
            return FAIL_ROW(error, cohort, row, "the event must be 0, 1 or 2");
    }
    if (!kinds[0] && kinds[2])
        return FAIL(error, CAIRS_ERROR_DATA,
                    "the events are all 1 or 2, as PLINK codes controls and cases; here 0 is a "
                    "control, 1 the outcome and 2 a competing event");
    const char *family = column_named(cohort, chosen, "family");
    if (family)
        TRY(read_families(out, cohort, family, error));
    return ids->present ? refuse_repeats(cohort, ids, error) : CAIRS_OK;
}

void outcomes_release(outcomes *known)
{
    free(known->event);
    free(known->years);
    free(known->family);
    *known = (outcomes){0};
}

/* ---- Splits ---- */

static uint8_t neediest_part(const size_t *counts, const double *shares, size_t part_count)
{
    size_t best = 0;
    double least = INFINITY;
    for (size_t part = 0; part < part_count; part++) {
        double filled = shares[part] > 0 ? ((double)counts[part] + 0.5) / shares[part] : INFINITY;
        best = filled < least ? part : best;
        least = fmin(least, filled);
    }
    return (uint8_t)best;
}

int split_people(uint8_t *parts, const outcomes *known, const double *shares, size_t part_count,
                 cairs_error *error)
{
    size_t counts[SPLIT_STRATA][MOST_PARTS] = {0};
    size_t *order = array_new(known->count, sizeof *order);
    uint8_t *family_parts =
        array_new(known->count, 1); /* a family's part plus 1, once it has one */
    int status = order && family_parts ? CAIRS_OK : FAIL_MEMORY(error);
    generator chance = random_stream(known->seed, part_count);
    for (size_t i = 0; status == CAIRS_OK && i < known->count; i++) {
        size_t other = random_below(&chance, i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    for (size_t i = 0; status == CAIRS_OK && i < known->count; i++) {
        size_t row = order[i];
        if (parts[row] == NO_PART)
            continue;
        uint8_t alone = 0;
        uint8_t *placed =
            known->family && known->family[row] >= 0 ? &family_parts[known->family[row]] : &alone;
        size_t *stratum = counts[parts[row]];
        if (!*placed)
            *placed = neediest_part(stratum, shares, part_count) + 1;
        parts[row] = *placed - 1;
        stratum[parts[row]]++;
    }
    free(order);
    free(family_parts);
    return status;
}

int outcomes_copy_id(cairs_table *table, size_t place, const outcomes *known, size_t row,
                     cairs_error *error)
{
    buffer text = {0};
    char scratch[NUMBER_SIZE];
    span id = known->ids->present ? input_text(known->ids, known->cohort, row, scratch) : (span){0};
    if (id.size)
        buffer_append(&text, id.bytes, id.size);
    int status = text.failed ? FAIL_MEMORY(error)
                             : cairs_table_set_text(table, place, "sample_id", text.bytes, error);
    buffer_release(&text);
    return status;
}

int splits_attach(cairs_table *summary, const outcomes *known, const uint8_t *parts,
                  const char *const *part_names, const char *const *reasons, cairs_error *error)
{
    cairs_table *table;
    TRY(cairs_table_new(&table, known->count, error));
    TRY(table_attach(summary, "splits", table, error));
    for (size_t row = 0; row < known->count; row++) {
        TRY(outcomes_copy_id(table, row, known, row, error));
        TRY(cairs_table_set_text(table, row, "split",
                                 parts[row] == NO_PART ? NULL : part_names[parts[row]], error));
        TRY(cairs_table_set_text(table, row, "left_out", reasons[row], error));
    }
    return table_note(summary, error,
                      known->family
                          ? "Each family is kept in one split."
                          : "There is no column family, so everyone is taken to be unrelated.");
}
