/* Everyone in a table: risks on the workers, then their reasons and the summary. */
#include "predict/reasons.h"
#include "stats/distribution.h"

#include <math.h>
#include <stdlib.h>

enum { ROWS_PER_TASK = 8192, REASONS_NOTED = 5 };

typedef struct assessing {
    const risk_plan *plan;
    assessment *found;
    double *percentiles;
    problems *problems;
} assessing;

#define KEEP(array, value) ((array) ? (void)((array)[row] = (value)) : (void)0)

static int assess_rows(void *context, size_t worker, size_t task, cairs_error *error)
{
    (void)worker;
    (void)error;
    const assessing *run = context;
    const assessment *found = run->found;
    size_t end =
        (task + 1) * ROWS_PER_TASK < found->count ? (task + 1) * ROWS_PER_TASK : found->count;
    for (size_t row = task * ROWS_PER_TASK; row < end; row++) {
        person_risk person;
        person_assess(&person, run->plan, row, found->threshold_age != NULL);
        run->problems[row] = person.problems;
        found->status[row] = person.status;
        found->flags[row] = person.flags;
        found->category[row] = person.category;
        found->clinical_category[row] = person.clinical_category;
        found->variant[row] = person.variant;
        found->clinical_risk[row] = person.clinical_risk;
        found->integrated_risk[row] = person.integrated_risk;
        found->z[row] = person.z;
        found->coverage[row] = person.coverage;
        KEEP(found->threshold_age, person.threshold_age);
        KEEP(run->percentiles, 100 * normal_cdf(person.z));
        if (found->age) {
            found->age[row] = person.age;
            found->baseline_risk[row] = person.baseline_risk;
            found->term[row] = person.term;
            found->term_sd[row] = person.term_sd;
        }
    }
    return CAIRS_OK;
}

/* ---- Reasons ---- */

/* Each distinct list of problems is put into words once. */
typedef struct wording {
    names lists;
    int32_t *reasons; /* of each list */
    size_t capacity;
    buffer text;
} wording;

static int32_t word_afresh(wording *known, const assessing *run, size_t row)
{
    known->text.size = 0;
    append_problems(&known->text, run->plan, row, run->problems[row]);
    if (known->text.failed)
        return -1;
    size_t reason = names_add(&run->found->reasons, (span){known->text.bytes, known->text.size});
    return reason == NOT_FOUND ? -1 : (int32_t)reason;
}

/* -1 without memory. */
static int32_t reason_for(wording *known, const assessing *run, size_t row)
{
    if (problems_are_personal(run->problems[row]))
        return word_afresh(known, run, row);
    if (row && run->problems[row] == run->problems[row - 1])
        return run->found->reason[row - 1];
    size_t count = known->lists.count;
    size_t list =
        names_add(&known->lists, (span){(const char *)&run->problems[row], sizeof(problems)});
    if (list == NOT_FOUND || !ARRAY_RESERVE(known->reasons, known->capacity, list + 1))
        return -1;
    if (list == count)
        known->reasons[list] = word_afresh(known, run, row);
    return known->reasons[list];
}

static int word_reasons(const assessing *run, cairs_error *error)
{
    wording known = {0};
    bool failed = false;
    for (size_t row = 0; row < run->found->count && !failed; row++) {
        run->found->reason[row] = run->problems[row] ? reason_for(&known, run, row) : -1;
        failed = run->problems[row] && run->found->reason[row] < 0;
    }
    names_release(&known.lists);
    free(known.reasons);
    buffer_release(&known.text);
    return failed ? FAIL_MEMORY(error) : CAIRS_OK;
}

/* ---- The summary ---- */

typedef struct tally {
    size_t count, first_row;
} tally;

static int note_commonest(const assessing *run, tally *tallies, cairs_table *noted,
                          cairs_error *error)
{
    const names *reasons = &run->found->reasons;
    for (size_t shown = 0; shown < reasons->count; shown++) {
        if (shown == REASONS_NOTED)
            return table_note(noted, error, "Other reasons are in the column reason.");
        size_t best = 0;
        for (size_t i = 1; i < reasons->count; i++)
            best = tallies[i].count > tallies[best].count ? i : best;
        char place[200];
        table_locate(run->plan->patients, tallies[best].first_row, place, sizeof place);
        const char *words = names_at(reasons, best).bytes;
        TRY(tallies[best].count == 1 ? table_note(noted, error, "%s: %s.", place, words)
                                     : table_note(noted, error, "%s and %zu more: %s.", place,
                                                  tallies[best].count - 1, words));
        tallies[best].count = 0;
    }
    return CAIRS_OK;
}

static int summarise(const assessing *run, cairs_table *noted, cairs_error *error)
{
    const assessment *found = run->found;
    tally *tallies = array_new(found->reasons.count, sizeof *tallies);
    if (!tallies)
        return FAIL_MEMORY(error);
    size_t statuses[PERSON_WITHHELD + 1] = {0};
    size_t outside = 0;
    for (size_t row = 0; row < found->count; row++) {
        statuses[found->status[row]]++;
        outside += (found->flags[row] & FLAGS_OUTSIDE_POPULATION) != 0;
        if (found->reason[row] >= 0 && !tallies[found->reason[row]].count++)
            tallies[found->reason[row]].first_row = row;
    }
    int status =
        table_note(noted, error,
                   "Patients: %zu. Integrated risk: %zu. Clinical risk only: %zu. Withheld: %zu.",
                   found->count, statuses[PERSON_OK], statuses[PERSON_CLINICAL_ONLY],
                   statuses[PERSON_WITHHELD]);
    if (status == CAIRS_OK && outside)
        status =
            table_note(noted, error, "Flagged as outside the model's population: %zu.", outside);
    if (status == CAIRS_OK)
        status = note_commonest(run, tallies, noted, error);
    free(tallies);
    return status;
}

/* ---- The whole ---- */

int plan_assess(const risk_plan *plan, assessment *found, double *percentiles, const job *work,
                cairs_table *noted, cairs_error *error)
{
    size_t count = found->count;
    found->years = plan->years;
    found->outcome = plan_outcome(plan);
    found->bands = plan->bands;
    found->status = array_new(count, 5);
    found->reason = array_new(count, sizeof *found->reason);
    assessing run = {plan, found, percentiles, array_new(count, sizeof *run.problems)};
    int status = found->status && found->reason && run.problems ? CAIRS_OK : FAIL_MEMORY(error);
    if (status == CAIRS_OK) {
        found->flags = found->status + count;
        found->category = found->flags + count;
        found->clinical_category = found->category + count;
        found->variant = found->clinical_category + count;
        status = job_run(work, "computing risks", (count + ROWS_PER_TASK - 1) / ROWS_PER_TASK,
                         assess_rows, &run, error);
    }
    if (status == CAIRS_OK)
        status = word_reasons(&run, error);
    if (status == CAIRS_OK && noted)
        status = summarise(&run, noted, error);
    free(run.problems);
    return status;
}

static bool allocate_numbers(assessment *out, bool has_threshold)
{
    double **arrays[] = {&out->age,
                         &out->baseline_risk,
                         &out->clinical_risk,
                         &out->integrated_risk,
                         &out->term,
                         &out->term_sd,
                         &out->z,
                         &out->coverage,
                         &out->threshold_age};
    double *room = array_new(out->count, COUNT_OF(arrays) * sizeof *room);
    for (size_t i = 0; room && i < COUNT_OF(arrays) - !has_threshold; i++)
        *arrays[i] = room + i * out->count;
    return room != NULL;
}

int assess_patients(assessment *out, const cairs_model *model, const cairs_table *patients,
                    const cairs_genotypes *genotypes, const double *times, const settings *chosen,
                    cairs_table *noted, cairs_error *error)
{
    *out = (assessment){0};
    risk_plan plan;
    int status = plan_make(&plan, model, patients, genotypes, times, chosen, noted, error);
    out->is_piece = status == CAIRS_OK && plan_saved_piece(&plan);
    if (status == CAIRS_OK && !out->is_piece) {
        out->count = cairs_table_row_count(patients);
        status = allocate_numbers(out, model_has_threshold(model) && !times)
                     ? plan_assess(&plan, out, NULL, &chosen->work, noted, error)
                     : FAIL_MEMORY(error);
    }
    plan_release(&plan);
    return status;
}

void assessment_release(assessment *found)
{
    /* The numbers are one block, and so are the bytes. */
    free(found->age);
    free(found->status);
    free(found->reason);
    names_release(&found->reasons);
    *found = (assessment){0};
}
