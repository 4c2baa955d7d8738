/* Each row's genetic result: from the genotypes, a stored value or a given prs_z. */
#include "base/number.h"
#include "predict/plan.h"

#include <math.h>
#include <stdlib.h>

typedef struct join_counts {
    size_t joined, repeated, absent;
    size_t first_repeated, first_absent; /* rows */
} join_counts;

static join_counts match_rows(risk_plan *plan, bool *used)
{
    const input *ids = &plan->inputs[IN_SAMPLE_ID];
    join_counts counts = {0};
    for (size_t row = 0; row < cairs_table_row_count(plan->patients); row++) {
        span id = input_text(ids, plan->patients, row, (char[NUMBER_SIZE]){0});
        size_t person = ids->present ? names_find(&plan->cohort->pass->people, id) : 0;
        plan->person_of[row] = person == NOT_FOUND ? -1 : (int32_t)person;
        if (person == NOT_FOUND) {
            counts.first_absent = counts.absent++ ? counts.first_absent : row;
        } else if (used[person]) {
            counts.first_repeated = counts.repeated++ ? counts.first_repeated : row;
        } else {
            used[person] = true;
            counts.joined++;
        }
    }
    return counts;
}

static int report_join(const risk_plan *plan, join_counts counts, cairs_table *noted,
                       cairs_error *error)
{
    char place[200];
    size_t people = plan->cohort->count;
    if (counts.absent && !counts.joined && !plan->inputs[IN_GENETICS].present)
        return FAIL(
            error, CAIRS_ERROR_DATA,
            "%s: this sample_id is not among the %zu in the genotypes, and nor is any other; "
            "they must match exactly, leading zeros included",
            table_locate(plan->patients, 0, place, sizeof place), people);
    if (!noted)
        return CAIRS_OK;
    if (counts.absent)
        TRY(table_note(
            noted, error, "Patients who are not in the genotypes: %zu (the first at %s).",
            counts.absent, table_locate(plan->patients, counts.first_absent, place, sizeof place)));
    if (counts.joined < people)
        TRY(table_note(noted, error, "Genotyped people who are not in the patients table: %zu.",
                       people - counts.joined));
    if (counts.repeated)
        TRY(table_note(
            noted, error,
            "Rows that repeat a sample_id: %zu (the first at %s). Each is taken as another "
            "visit, with the same genotypes.",
            counts.repeated,
            table_locate(plan->patients, counts.first_repeated, place, sizeof place)));
    return CAIRS_OK;
}

int plan_join(risk_plan *plan, const cairs_genotypes *genotypes, const settings *chosen,
              cairs_table *noted, cairs_error *error)
{
    const genetics *half = plan->model->genetics;
    if (!half || !genetics_scores(half))
        return FAIL(error, CAIRS_ERROR_DATA,
                    "the model %s has no weights, so it takes no genotypes", plan->model->name);
    TRY(genetics_compute(&plan->results, &plan->cohort, half, genotypes, chosen, error));
    if (noted)
        TRY(sums_annotate(plan->cohort->pass, noted, error));
    if (plan_saved_piece(plan))
        return CAIRS_OK;

    size_t rows = cairs_table_row_count(plan->patients);
    if (!plan->inputs[IN_SAMPLE_ID].present && (rows != 1 || plan->cohort->count != 1))
        return FAIL(
            error, CAIRS_ERROR_DATA,
            "the patients table needs a column sample_id, unless it has one row and the "
            "genotypes hold one person; name its header with the option column sample_id=HEADER");
    plan->person_of = array_new(rows, sizeof *plan->person_of);
    bool *used = array_new(plan->cohort->count, sizeof *used);
    int status = plan->person_of && used ? report_join(plan, match_rows(plan, used), noted, error)
                                         : FAIL_MEMORY(error);
    free(used);
    return status;
}

/* ---- Without genotypes ---- */

/* Five fractions in one cell, as in "0.8;0;0;0.2;0". */
static bool parse_fractions(double fractions[ANCESTRY_GROUPS], span text)
{
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++) {
        size_t used = number_scan(text, '.', &fractions[group]);
        if (!used || fractions[group] < 0)
            return false;
        text = span_trim(span_skip(text, used));
        if (text.size && strchr(",;:|/", text.bytes[0]))
            text = span_trim(span_skip(text, 1));
    }
    return !text.size;
}

static bool read_fraction_columns(double fractions[ANCESTRY_GROUPS], const risk_plan *plan,
                                  size_t row, problems *list)
{
    for (input_id id = IN_FRACTIONS; id < IN_COVARIATES; id++) {
        cause why =
            input_read(&plan->inputs[id], plan->patients, row, &fractions[id - IN_FRACTIONS]);
        if (why) {
            problems_add(list, plan->inputs[id].present ? id : IN_ANCESTRY, why);
            return false;
        }
    }
    return true;
}

/* From `text`, the cell of the column ancestry, or if that is empty from the five columns. */
static bool read_fractions(double fractions[ANCESTRY_GROUPS], span text, const risk_plan *plan,
                           size_t row, problems *list)
{
    if (text.size && !parse_fractions(fractions, text)) {
        problems_add(list, IN_ANCESTRY, CAUSE_UNREADABLE);
        return false;
    }
    if (!text.size && !read_fraction_columns(fractions, plan, row, list))
        return false;
    double total = 0;
    for (size_t i = 0; i < ANCESTRY_GROUPS; i++)
        total += fractions[i];
    /* Five fractions that were rounded to two decimals can be this far out. */
    if (fabs(total - 1) > 0.025) {
        problems_add(list, IN_ANCESTRY, CAUSE_BAD_FRACTIONS);
        return false;
    }
    for (size_t i = 0; i < ANCESTRY_GROUPS; i++)
        fractions[i] /= total;
    return true;
}

static bool from_given_z(genetic_result *out, const risk_plan *plan, size_t row, problems *list)
{
    double z;
    cause why = input_read(&plan->inputs[IN_PRS_Z], plan->patients, row, &z);
    if (why) {
        problems_add(list, IN_PRS_Z, why);
        return false;
    }
    char scratch[NUMBER_SIZE];
    span text = input_text(&plan->inputs[IN_ANCESTRY], plan->patients, row, scratch);
    int group = text.size ? group_parse(text) : -1;
    if (group >= 0) {
        *out = plan->model->group_results[group];
        out->z = z;
        out->term = z * out->term_sd;
        return true;
    }
    double fractions[ANCESTRY_GROUPS];
    if (!read_fractions(fractions, text, plan, row, list))
        return false;
    *out = genetics_from_z(plan->model->genetics, z, fractions);
    return true;
}

static bool from_stored(genetic_result *out, const risk_plan *plan, span stored, problems *list,
                        cairs_error *error)
{
    if (genetic_value_decode(out, stored, genetics_identity(plan->model->genetics), error) !=
        CAIRS_OK) {
        problems_add(list, IN_GENETICS, CAUSE_BAD_STORED_VALUE);
        return false;
    }
    out->status = genetic_judge(out, plan->least_coverage);
    return true;
}

bool person_genetics(genetic_result *out, const risk_plan *plan, size_t row, problems *list,
                     cairs_error *error)
{
    if (plan->person_of && plan->person_of[row] >= 0) {
        *out = plan->results[plan->person_of[row]];
        return true;
    }
    char scratch[NUMBER_SIZE];
    span text = input_text(&plan->inputs[IN_GENETICS], plan->patients, row, scratch);
    if (text.size)
        return from_stored(out, plan, text, list, error);
    if (plan->inputs[IN_PRS_Z].present)
        return from_given_z(out, plan, row, list);
    if (!plan->person_of)
        problems_add(list, IN_GENETICS, CAUSE_MISSING);
    else if (input_text(&plan->inputs[IN_SAMPLE_ID], plan->patients, row, scratch).size)
        problems_add(list, IN_SAMPLE_ID, CAUSE_NOT_GENOTYPED);
    else
        problems_add(list, IN_SAMPLE_ID, CAUSE_MISSING);
    return false;
}
