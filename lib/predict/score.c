/* cairs_score: polygenic sums with no model behind them. */
#include "base/calls.h"
#include "base/number.h"
#include "genotype/reader.h"
#include "io/table.h"
#include "score/sums.h"
#include "score/weights.h"

#include <math.h>

static const option SCORE_OPTIONS[] = {
    {"min-coverage", OPTION_NUMBER, "SHARE", "0.75",
     "withhold a sum when less of the score's variance than this was called", .low = 0, .high = 1},
    {0}};

const option *const SCORE_CALL_OPTIONS[] = {WEIGHTS_OPTIONS, SCORE_OPTIONS, SUMS_OPTIONS,
                                            READER_OPTIONS,  JOB_OPTIONS,   NULL};

/* In SDs of the score. */
static const double MOST_DOUBT = 0.1;

enum { STATUS_OK, STATUS_PARTIAL, STATUS_WITHHELD };
enum { REASON_NONE = -1, REASON_PARTIAL, REASON_COVERAGE, REASON_DOUBT, REASON_SEX };

typedef struct score_columns {
    cairs_table *result;
    const char *name;
    buffer title;
    names statuses, reasons;
} score_columns;

static const char *title_with(score_columns *columns, const char *suffix)
{
    columns->title.size = 0;
    buffer_printf(&columns->title, "%s%s", columns->name, suffix);
    return columns->title.failed ? "" : columns->title.bytes;
}

static int write_levels(score_columns *columns, const score_sums *score, double min_coverage,
                        cairs_error *error)
{
    static const char STATUSES[] = "ok\0partial\0withheld";
    buffer text = {0};
    buffer_printf(&text, "sites with no call and no known frequency are left out of the sum%c", 0);
    buffer_printf(
        &text, "coverage is below %s: %s%c", NUMBER_TEXT(min_coverage, 6),
        score->diagnosis ? score->diagnosis : "too many of this person's calls are missing", 0);
    buffer_printf(&text,
                  "missing calls with no known frequency could move the sum by %s SD or more; "
                  "see --frequencies%c",
                  NUMBER_TEXT(MOST_DOUBT, 2), 0);
    buffer_append_text(&text, "the sex is not known, and male-x 1 needs it");
    int status = text.failed
                     ? FAIL_MEMORY(error)
                     : names_restore(&columns->reasons, (span){text.bytes, text.size}, error);
    buffer_release(&text);
    TRY(status);
    return names_restore(&columns->statuses, (span){STATUSES, sizeof STATUSES}, error);
}

static int32_t judge(const score_sums *score, size_t person, double min_coverage)
{
    if (isnan(score->observed[person]))
        return REASON_SEX;
    if (score->coverage[person] < min_coverage || score->coverage[person] == 0)
        return REASON_COVERAGE;
    if (!score->partial[person])
        return REASON_NONE;
    return score->doubt[person] >= MOST_DOUBT ? REASON_DOUBT : REASON_PARTIAL;
}

static int fill_columns(score_columns *columns, const score_sums *score, double min_coverage,
                        cairs_error *error)
{
    cairs_table *result = columns->result;
    static const char *const SUFFIXES[] = {"", "_coverage", "_quality", "_status", "_reason"};
    for (size_t i = 0; i < COUNT_OF(SUFFIXES); i++)
        for (size_t column = 0; column < cairs_table_column_count(result); column++)
            if (strcmp(cairs_table_column_name(result, column), title_with(columns, SUFFIXES[i])) ==
                0)
                return FAIL(error, CAIRS_ERROR_DATA, "the score %s would repeat a column's name",
                            columns->name);
    TRY(write_levels(columns, score, min_coverage, error));
    double *totals = table_new_numbers(result, columns->name);
    TRY(cairs_table_add_numbers(result, title_with(columns, "_coverage"), score->coverage, error));
    if (score->quality)
        TRY(cairs_table_add_numbers(result, title_with(columns, "_quality"), score->quality,
                                    error));
    int32_t *statuses = table_new_codes(result, title_with(columns, "_status"), &columns->statuses);
    int32_t *reasons = table_new_codes(result, title_with(columns, "_reason"), &columns->reasons);
    if (!totals || !statuses || !reasons || columns->title.failed)
        return FAIL_MEMORY(error);

    size_t counts[3] = {0};
    for (size_t person = 0; person < cairs_table_row_count(result); person++) {
        int32_t reason = reasons[person] = judge(score, person, min_coverage);
        statuses[person] = reason == REASON_NONE      ? STATUS_OK
                           : reason == REASON_PARTIAL ? STATUS_PARTIAL
                                                      : STATUS_WITHHELD;
        counts[statuses[person]]++;
        if (statuses[person] != STATUS_WITHHELD)
            totals[person] = score->observed[person] + score->fills[0][person];
    }
    return table_note(result, error, "%s: %zu ok, %zu partial, %zu withheld", columns->name,
                      counts[STATUS_OK], counts[STATUS_PARTIAL], counts[STATUS_WITHHELD]);
}

static int tabulate(cairs_table *result, const scoreset *set, sums *found, const settings *chosen,
                    cairs_error *error)
{
    TRY(sums_annotate(found, result, error));
    if (found->is_piece)
        return CAIRS_OK;
    TRY(sums_add_people(found, result, error));
    for (size_t i = 0; i < found->score_count; i++) {
        score_columns columns = {result, scoreset_score_name(set, i)};
        int status = fill_columns(&columns, &found->scores[i],
                                  setting_number(chosen, "min-coverage"), error);
        buffer_release(&columns.title);
        names_release(&columns.statuses);
        names_release(&columns.reasons);
        TRY(status);
    }
    return table_note(result, error, "libcairs %s", CAIRS_VERSION);
}

int cairs_score(cairs_table **out, const cairs_genotypes *genotypes, const cairs_options *options,
                cairs_error *error)
{
    if (out)
        *out = NULL;
    if (!out || !genotypes)
        return FAIL_NULL(error, "out and genotypes");
    settings chosen;
    TRY(settings_check(&chosen, options, SCORE_CALL_OPTIONS, error));
    buffer notes = {0};
    scoreset *set;
    sums *found = NULL;
    cairs_table *result = NULL;
    int status = weights_read(&set, &chosen, &notes, error);
    if (status == CAIRS_OK)
        status = sums_compute(&found, set, genotypes, &chosen, error);
    if (status == CAIRS_OK)
        status = cairs_table_new(&result, found->people.count, error);
    if (status == CAIRS_OK)
        status = notes_add(&notes, result, error);
    if (status == CAIRS_OK)
        status = tabulate(result, set, found, &chosen, error);
    if (status == CAIRS_OK)
        *out = result;
    else
        cairs_table_free(result);
    sums_free(found);
    scoreset_free(set);
    buffer_release(&notes);
    return status;
}
