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

typedef struct scoring {
    cairs_table *result;
    const scoreset *set;
    const sums *found;
    double min_coverage;
    names titles; /* of the columns so far */
    buffer text;
} scoring;

/* The name of one of a score's columns, which lives until the next is made. */
static int make_title(const char **title, scoring *work, size_t score, const char *suffix,
                      cairs_error *error)
{
    size_t count = work->titles.count;
    work->text.size = 0;
    buffer_printf(&work->text, "%s%s", scoreset_score_name(work->set, score), suffix);
    size_t number =
        work->text.failed ? NOT_FOUND : names_add(&work->titles, span_of(work->text.bytes));
    if (number == NOT_FOUND)
        return FAIL_MEMORY(error);
    *title = work->text.bytes;
    if (number < count || strcmp(*title, "sample_id") == 0 || strcmp(*title, "family_id") == 0)
        return FAIL(error, CAIRS_ERROR_DATA, "two columns would be named %s: rename the score",
                    *title);
    return CAIRS_OK;
}

static int add_numbers(scoring *work, size_t score, const char *suffix, const double *values,
                       cairs_error *error)
{
    const char *title;
    TRY(make_title(&title, work, score, suffix, error));
    return cairs_table_add_numbers(work->result, title, values, error);
}

/* `levels` are back to back, each with its NUL. */
static int add_codes(int32_t **codes, scoring *work, size_t score, const char *suffix, span levels,
                     cairs_error *error)
{
    const char *title;
    names distinct = {0};
    TRY(make_title(&title, work, score, suffix, error));
    int status = names_restore(&distinct, levels, error);
    if (status == CAIRS_OK && !(*codes = table_new_codes(work->result, title, &distinct)))
        status = FAIL_MEMORY(error);
    names_release(&distinct);
    return status;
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

static int add_sums(scoring *work, size_t index, cairs_error *error)
{
    static const char STATUSES[] = "ok\0partial\0withheld";
    const score_sums *score = &work->found->scores[index];
    const char *title;
    int32_t *statuses;
    TRY(make_title(&title, work, index, "", error));
    double *totals = table_new_numbers(work->result, title);
    if (!totals)
        return FAIL_MEMORY(error);
    TRY(add_numbers(work, index, "_coverage", score->coverage, error));
    TRY(add_codes(&statuses, work, index, "_status", (span){STATUSES, sizeof STATUSES}, error));
    size_t counts[3] = {0};
    for (size_t person = 0; person < work->found->people.count; person++) {
        int32_t reason = judge(score, person, work->min_coverage);
        statuses[person] = reason == REASON_NONE      ? STATUS_OK
                           : reason == REASON_PARTIAL ? STATUS_PARTIAL
                                                      : STATUS_WITHHELD;
        counts[statuses[person]]++;
        if (statuses[person] != STATUS_WITHHELD)
            totals[person] = score->observed[person] + score->fills[0][person];
    }
    return table_note(work->result, error, "%s: %zu ok, %zu partial, %zu withheld",
                      scoreset_score_name(work->set, index), counts[STATUS_OK],
                      counts[STATUS_PARTIAL], counts[STATUS_WITHHELD]);
}

static int add_reasons(scoring *work, size_t index, cairs_error *error)
{
    const score_sums *score = &work->found->scores[index];
    buffer text = {0};
    buffer_printf(&text, "sites with no call and no known frequency, or on Y, are left out%c", 0);
    buffer_printf(&text, "coverage is below %s: %s%c", NUMBER_TEXT(work->min_coverage, 6),
                  score->diagnosis && 1 - score->diagnosed <= work->min_coverage
                      ? score->diagnosis
                      : "too many of this person's calls are missing",
                  0);
    buffer_printf(
        &text,
        "missing calls with no known frequency, or on Y, could move the sum by %s SD or more; "
        "see --frequencies%c",
        NUMBER_TEXT(MOST_DOUBT, 2), 0);
    buffer_append_text(&text, "the sex is not known, and male-x 1 needs it");
    int32_t *reasons;
    int status = text.failed ? FAIL_MEMORY(error)
                             : add_codes(&reasons, work, index, "_reason",
                                         (span){text.bytes, text.size}, error);
    buffer_release(&text);
    for (size_t person = 0; status == CAIRS_OK && person < work->found->people.count; person++)
        reasons[person] = judge(score, person, work->min_coverage);
    return status;
}

/* The columns that are always there come first, so their places do not depend on the input. */
static int add_columns(scoring *work, cairs_error *error)
{
    const sums *found = work->found;
    TRY(sums_add_people(found, work->result, error));
    for (size_t i = 0; i < found->score_count; i++)
        TRY(add_sums(work, i, error));
    for (size_t i = 0; i < found->score_count; i++)
        TRY(add_reasons(work, i, error));
    for (size_t i = 0; i < found->score_count; i++)
        if (found->scores[i].quality)
            TRY(add_numbers(work, i, "_quality", found->scores[i].quality, error));
    TRY(sums_add_families(found, work->result, error));
    return table_note(work->result, error, "libcairs %s", CAIRS_VERSION);
}

static int tabulate(cairs_table *result, const scoreset *set, sums *found, const settings *chosen,
                    cairs_error *error)
{
    TRY(sums_annotate(found, result, error));
    scoring work = {result, set, found, setting_number(chosen, "min-coverage")};
    int status = found->is_piece ? CAIRS_OK : add_columns(&work, error);
    names_release(&work.titles);
    buffer_release(&work.text);
    return status;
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
