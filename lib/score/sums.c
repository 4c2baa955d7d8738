#include "score/sums.h"

#include "io/table.h"
#include "score/describe.h"
#include "score/files.h"
#include "score/piece.h"
#include "score/totals.h"

#include <stdlib.h>

/* A thousand one-person files would otherwise bury the summary. */
enum { MOST_CIRCLES_DESCRIBED = 3 };

typedef struct summing {
    sums *found;
    const scoreset *set;
    rules asked;
    cohort everyone;
    file_set *files; /* NULL when merging pieces */
    tally **tallies; /* of one circle */
    int64_t *worst_losses;
} summing;

/* A score's diagnosis is that of the circle that lost most of it. */
static int diagnose(summing *work, const verdict *reached, cairs_error *error)
{
    for (size_t i = 0; i < work->found->score_count; i++) {
        if (reached->scores[i].lost <= work->worst_losses[i])
            continue;
        buffer text = {0};
        describe_losses(&text, reached, i);
        work->worst_losses[i] = reached->scores[i].lost;
        work->found->scores[i].diagnosed = (double)reached->scores[i].lost / ALL_VARIANCE;
        free(work->found->scores[i].diagnosis);
        work->found->scores[i].diagnosis = text.bytes;
        if (text.failed)
            return FAIL_MEMORY(error);
    }
    return CAIRS_OK;
}

static int report(summing *work, const verdict *reached, size_t index, cairs_error *error)
{
    sums *found = work->found;
    const cohort *everyone = &work->everyone;
    const circle *members = &everyone->circles[index];
    const uint32_t *people = everyone->members + members->first_member;
    if (index < MOST_CIRCLES_DESCRIBED)
        describe_pass(&found->notes, reached);
    found->build = index == 0 || found->build == reached->build ? reached->build : BUILD_UNKNOWN;
    if (found->match_report)
        TRY(report_matches(found->match_report, reached,
                           everyone->circle_count > 1 ? names_at(&everyone->people, people[0]).bytes
                                                      : NULL,
                           error));
    size_t explained = found->explanation
                           ? names_find(&everyone->people, span_of(work->asked.explained))
                           : NOT_FOUND;
    for (size_t i = 0; found->explanation && i < members->member_count; i++)
        if (people[i] == explained)
            TRY(report_contributions(found->explanation, reached,
                                     everyone->sexes[explained] == SEX_MALE, error));
    return diagnose(work, reached, error);
}

static int sum_circle(summing *work, size_t index, cairs_error *error)
{
    cohort *everyone = &work->everyone;
    const circle *members = &everyone->circles[index];
    /* The mean of one file's people is not the cohort's. */
    bool fills_with_mean = work->asked.fills_with_mean && everyone->circle_count == 1;
    for (size_t i = 0; i < members->part_count; i++) {
        if (!everyone->parts[members->parts[i]]->counted)
            TRY(files_read_part(work->files, members->parts[i], fills_with_mean, error));
        work->tallies[i] = everyone->parts[members->parts[i]]->counted;
    }
    verdict reached;
    int status = verdict_reach(&reached, work->tallies, members->part_count, &work->asked, error);
    if (status == CAIRS_OK && index == 0)
        status = totals_begin(work->found, work->set, everyone->people.count, error);
    if (status == CAIRS_OK)
        status = totals_fill(work->found, &reached, everyone, members, error);
    if (status == CAIRS_OK)
        status = report(work, &reached, index, error);
    verdict_release(&reached);
    for (size_t i = 0; i < members->part_count; i++) {
        part *done = everyone->parts[members->parts[i]];
        if (--done->circles_left == 0) {
            tally_free(done->counted);
            done->counted = NULL;
        }
    }
    return status;
}

static int check_people(const summing *work, cairs_error *error)
{
    const cohort *everyone = &work->everyone;
    const rules *asked = &work->asked;
    if (asked->explained && names_find(&everyone->people, span_of(asked->explained)) == NOT_FOUND)
        return FAIL(error, CAIRS_ERROR_DATA, "the sample to explain is not in the genotypes");
    if (!work->files)
        for (size_t i = 0; i < everyone->circle_count; i++) {
            const size_t *parts = everyone->circles[i].parts;
            if (everyone->circles[i].part_count > 1)
                return FAIL(error, CAIRS_ERROR_DATA, "two batches have people in common: %s and %s",
                            everyone->parts[parts[0]]->counted->origin.bytes,
                            everyone->parts[parts[1]]->counted->origin.bytes);
        }
    return CAIRS_OK;
}

static int sum_everyone(summing *work, cairs_error *error)
{
    sums *found = work->found;
    cohort *everyone = &work->everyone;
    TRY(cohort_arrange(everyone, &work->asked, error));
    TRY(check_people(work, error));
    work->tallies = array_new(everyone->part_count, sizeof(tally *));
    work->worst_losses = array_new(work->set->score_names.count, sizeof *work->worst_losses);
    if (!work->tallies || !work->worst_losses)
        return FAIL_MEMORY(error);
    if (work->asked.reports_matches)
        TRY(cairs_table_new(&found->match_report, 0, error));
    if (work->asked.explained)
        TRY(cairs_table_new(&found->explanation, 0, error));
    if (work->files)
        files_describe(&found->notes, work->files);
    if (everyone->sex_changes)
        buffer_printf(&found->notes,
                      "warning: the sex table overrules the genotype files for %zu people\n",
                      everyone->sex_changes);
    if (everyone->circle_count > 1)
        buffer_printf(
            &found->notes,
            "the files list different people, in %zu sets that are each judged on their own "
            "sites; no missing call takes a cohort's mean\n",
            everyone->circle_count);
    for (size_t i = 0; i < everyone->circle_count; i++)
        TRY(sum_circle(work, i, error));
    found->people = everyone->people;
    found->families = everyone->families;
    everyone->people = (names){0};
    everyone->families = (buffer){0};
    return CAIRS_OK;
}

static int save_piece(summing *work, cairs_error *error)
{
    const rules *asked = &work->asked;
    if (work->everyone.part_count > 1)
        return FAIL(
            error, CAIRS_ERROR_DATA,
            "the files of one piece must list the same people: use batches for different ones");
    if (asked->male_x_once)
        TRY(cohort_arrange(&work->everyone, asked, error));
    TRY(files_read_part(work->files, 0, asked->fills_with_mean, error));
    TRY(piece_save(work->everyone.parts[0], asked, error));
    work->found->is_piece = true;
    buffer_printf(&work->found->notes, "saved piece %u/%u, of %zu people, as %s\n",
                  asked->piece.index, asked->piece.count, work->everyone.parts[0]->people.count,
                  asked->piece_path);
    return CAIRS_OK;
}

static int run(summing *work, const cairs_genotypes *genotypes, const settings *chosen,
               cairs_error *error)
{
    source *first;
    if (genotypes_count(genotypes) == 0)
        return FAIL(error, CAIRS_ERROR_ARGUMENT, "no genotypes were given");
    TRY(rules_read(&work->asked, chosen, error));
    TRY(genotypes_open_source(&first, genotypes, 0, error));
    TRY(is_piece(first)
            ? pieces_merge(&work->everyone, &work->asked, work->set, genotypes, first, error)
            : files_open(&work->files, &work->everyone, work->set, &work->asked, genotypes, first,
                         error));
    TRY(work->asked.piece_path ? save_piece(work, error) : sum_everyone(work, error));
    return work->found->notes.failed ? FAIL_MEMORY(error) : CAIRS_OK;
}

int sums_compute(sums **out, const scoreset *set, const cairs_genotypes *genotypes,
                 const settings *chosen, cairs_error *error)
{
    summing work = {array_new(1, sizeof *work.found), set};
    int status = work.found ? run(&work, genotypes, chosen, error) : FAIL_MEMORY(error);
    files_close(work.files);
    cohort_release(&work.everyone);
    rules_release(&work.asked);
    free((void *)work.tallies);
    free(work.worst_losses);
    *out = status == CAIRS_OK ? work.found : NULL;
    if (status != CAIRS_OK)
        sums_free(work.found);
    return status;
}

void sums_free(sums *found)
{
    if (!found)
        return;
    for (size_t i = 0; i < found->score_count; i++) {
        free(found->scores[i].quality);
        free(found->scores[i].diagnosis);
    }
    for (size_t i = 0; i < COUNT_OF(found->memory); i++)
        free(found->memory[i]);
    free(found->scores);
    names_release(&found->people);
    buffer_release(&found->families);
    buffer_release(&found->notes);
    cairs_table_free(found->match_report);
    cairs_table_free(found->explanation);
    free(found);
}

static int attach(cairs_table *result, const char *name, cairs_table **attachment,
                  cairs_error *error)
{
    cairs_table *taken = *attachment;
    *attachment = NULL;
    return taken ? table_attach(result, name, taken, error) : CAIRS_OK;
}

int sums_add_people(const sums *found, cairs_table *result, cairs_error *error)
{
    int32_t *codes = table_new_codes(result, "sample_id", &found->people);
    for (size_t person = 0; codes && person < found->people.count; person++)
        codes[person] = (int32_t)person;
    return codes ? CAIRS_OK : FAIL_MEMORY(error);
}

int sums_add_families(const sums *found, cairs_table *result, cairs_error *error)
{
    if (found->families.size == 0)
        return CAIRS_OK;
    const int32_t *people = cairs_table_codes(result, table_find(result, "sample_id"));
    return cairs_table_add_levels(result, "family_id", people, found->families.bytes,
                                  found->families.size, error);
}

int notes_add(const buffer *notes, cairs_table *result, cairs_error *error)
{
    for (span rest = {notes->bytes, notes->size}; rest.size;) {
        span line = span_cut(&rest, '\n');
        TRY(table_note(result, error, "%.*s", (int)line.size, line.bytes));
    }
    return notes->failed ? FAIL_MEMORY(error) : CAIRS_OK;
}

int sums_annotate(sums *found, cairs_table *result, cairs_error *error)
{
    TRY(notes_add(&found->notes, result, error));
    TRY(attach(result, "match_report", &found->match_report, error));
    return attach(result, "explanation", &found->explanation, error);
}
