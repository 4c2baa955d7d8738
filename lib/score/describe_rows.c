/* The match report and the explanation: a table row for each row of each score. */
#include "score/describe.h"

#include "base/number.h"
#include "io/table.h"

#include <math.h>
#include <stdio.h>

typedef struct row_writer {
    cairs_table *report;
    const verdict *reached;
    size_t row;
    buffer scratch;
    int status;
    cairs_error *error;
    const char *people;
    bool explains, is_male;
} row_writer;

static void put_text(row_writer *writer, const char *column, const char *text)
{
    if (writer->status == CAIRS_OK)
        writer->status =
            cairs_table_set_text(writer->report, writer->row, column, text, writer->error);
}

static void put_span(row_writer *writer, const char *column, span text)
{
    writer->scratch.size = 0;
    buffer_append(&writer->scratch, text.bytes, text.size);
    if (writer->scratch.failed)
        writer->status = FAIL_MEMORY(writer->error);
    put_text(writer, column, text.size ? writer->scratch.bytes : NULL);
}

static void put_number(row_writer *writer, const char *column, double value)
{
    if (writer->status == CAIRS_OK)
        writer->status =
            cairs_table_set_number(writer->report, writer->row, column, value, writer->error);
}

/* What the person has, and in words where that comes from. */
static const char *find_copies(const verdict *reached, size_t index, unsigned fate,
                               explained_call *found)
{
    const scoreset *set = reached->set;
    int assumed = verdict_on_site(reached, index).assumed_copies;
    *found = (explained_call){false, NAN, NAN};
    if (fate_is_counted(fate) && assumed >= 0) {
        *found = (explained_call){true, assumed, assumed == 2};
        return "reference";
    }
    for (size_t i = 0; fate_is_counted(fate) && i < reached->tally_count; i++) {
        const tally *counted = reached->tallies[i];
        if (outcome_is_counted(counted->states[reached->list][index] & STATE_OUTCOME))
            *found = counted->explained[reached->list][index];
    }
    if (!isnan(found->copies))
        return found->called ? "call" : "cohort_mean";
    if (!site_has_frequencies(set, index))
        return "unfilled";
    if (set->groups > 1)
        return "ancestry_frequency";
    double frequency = set->frequencies[index];
    *found = (explained_call){false, 2 * frequency, frequency * frequency};
    return "frequency";
}

static void put_contribution(row_writer *writer, size_t index, unsigned fate,
                             const double weights[3])
{
    const verdict *reached = writer->reached;
    explained_call found;
    const char *basis = find_copies(reached, index, fate, &found);
    if (writer->is_male && reached->asked->male_x_once &&
        site_is_hemizygous(reached->set, index, reached->list))
        found.copies /= 2;
    double contribution = weights[FEATURE_CALLED] + weights[FEATURE_COPIES] * found.copies +
                          weights[FEATURE_TWO_COPIES] * found.two_copies;
    if (strcmp(basis, "unfilled") == 0)
        contribution = fate_is_counted(fate) ? weights[FEATURE_CALLED] : 0;
    put_number(writer, "dosage", found.copies);
    put_text(writer, "dosage_from", basis);
    put_number(writer, "contribution", contribution);
}

static void put_row(row_writer *writer, size_t index, const effect *of, const double weights[3])
{
    static const char *const ACTIONS[] = {"additive", "dominant", "recessive", "by_dosage"};
    const verdict *reached = writer->reached;
    const scoreset *set = reached->set;
    site written = scoreset_site(set, index);
    uint32_t position = written.positions[reached->list];
    uint16_t quality = reached->evidence->qualities[reached->list][index] % QUALITY_ODD_FREQUENCY;
    unsigned fate = fate_for(verdict_on_site(reached, index), &reached->scores[of->score]);
    action acts = set->sites[index].action;
    char rsid[NUMBER_SIZE];
    snprintf(rsid, sizeof rsid, "rs%u", written.rsid);

    if (writer->people)
        put_text(writer, "people", writer->people);
    put_text(writer, "score", scoreset_score_name(set, of->score));
    put_text(writer, "chromosome", written.chromosome ? chromosome_name(written.chromosome) : NULL);
    put_number(writer, "position", position ? (double)position : NAN);
    put_text(writer, "rsid", written.rsid ? rsid : NULL);
    put_span(writer, "effect_allele", written.effect);
    put_span(writer, "other_allele", written.other);
    put_number(writer, "weight",
               weights[acts == ACTION_RECESSIVE ? FEATURE_TWO_COPIES : FEATURE_COPIES]);
    put_text(writer, "action", ACTIONS[acts]);
    put_text(writer, "outcome", fate_name(fate));
    put_number(writer, "variance_share", (double)effect_share(set, index, of) / ALL_VARIANCE);
    put_number(writer, "imputation_quality", quality ? (quality - 1.0) / QUALITY_STEPS : NAN);
    if (writer->explains)
        put_contribution(writer, index, fate, weights);
    writer->row++;
}

static int put_rows(row_writer writer)
{
    const scoreset *set = writer.reached->set;
    writer.row = cairs_table_row_count(writer.report);
    for (size_t index = 0; index < set->site_count && writer.status == CAIRS_OK; index++)
        for (size_t at = set->first_terms[index], end = set->first_terms[index + 1]; at < end;) {
            size_t first = at;
            effect of = effect_next(set, &at, end);
            double weights[3] = {0};
            for (size_t i = first; i < at; i++)
                weights[set->keys[i] & 3] = set->weights[i];
            if (score_is_filled(set, of.score))
                put_row(&writer, index, &of, weights);
        }
    buffer_release(&writer.scratch);
    return writer.status;
}

int report_matches(cairs_table *report, const verdict *reached, const char *people,
                   cairs_error *error)
{
    return put_rows((row_writer){report, reached, .error = error, .people = people});
}

int report_contributions(cairs_table *report, const verdict *reached, bool is_male,
                         cairs_error *error)
{
    return put_rows(
        (row_writer){report, reached, .error = error, .explains = true, .is_male = is_male});
}
