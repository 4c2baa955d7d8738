/* Decides who is analysed, then runs the analyses on everyone and on each level. */
#include "validate/validate.h"

#include "base/number.h"
#include "validate/group.h"

#include <stdlib.h>

typedef struct validation {
    study plan;
    findings found;
    cairs_table *result;
    follow_up people;
    int32_t *labels; /* each person's level in the first grouping, then in the next */
} validation;

static const scope WHOLE = {EVERYONE, 0};

/* ---- Who is left out ---- */

/* Marks the rows where `values` is missing. Under min-cell the columns are not told apart, because
 * their counts could be subtracted from the total. */
static void mark_missing(validation *run, bool *marks, const char *name, const double *values)
{
    size_t count = 0;
    for (size_t row = 0; row < run->plan.rows; row++) {
        count += !isfinite(values[row]);
        if (marks)
            marks[row] |= !isfinite(values[row]);
    }
    /* A column may have two uses. */
    for (size_t i = 0; i < run->found.count; i++)
        if (strcmp(finding_text(&run->found, &run->found.items[i], TEXT_MODEL), name) == 0)
            return;
    if (count && run->plan.min_cell < 2)
        findings_add(&run->found, WHOLE, (subject){name, "missing", "count of rows"},
                     figure_of((double)count));
}

static bool is_empty(const double *values, size_t rows)
{
    for (size_t row = 0; row < rows; row++)
        if (!isnan(values[row]))
            return false;
    return true;
}

/* A column with no values at all is set aside, so that it does not take everyone with it. */
static void mark_list(validation *run, bool *marks, variables *list, size_t *leading)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        variable item = list->items[i];
        if (!is_empty(item.values, run->plan.rows)) {
            mark_missing(run, marks, item.name, item.values);
            list->items[kept++] = item;
            continue;
        }
        findings_add(&run->found, WHOLE, (subject){item.name, "all_statistics", "none"},
                     figure_missing("the column has no values"));
        if (leading && kept < *leading)
            --*leading;
        free(item.name);
        free(item.values);
    }
    list->count = kept;
}

static void mark_unadjusted(validation *run)
{
    const study *plan = &run->plan;
    for (size_t i = 0; i < plan->covariates.count; i++) {
        const variable *item = &plan->covariates.items[i];
        if (i == 0 || strcmp(item->name, item[-1].name) != 0)
            mark_missing(run, plan->unadjusted, item->name, item->values);
    }
    for (size_t row = 0; plan->strata.codes && row < plan->rows; row++)
        plan->unadjusted[row] |= plan->strata.codes[row] < 0;
}

/* All risks and scores are measured on the same people. A missing covariate costs only the adjusted
 * models, but under min-cell it costs all, so that no two results differ by a few people. */
static int choose_people(validation *run, cairs_error *error)
{
    study *plan = &run->plan;
    bool *left_out = array_new(plan->rows, sizeof *left_out);
    plan->unadjusted = array_new(plan->rows, sizeof *plan->unadjusted);
    if (left_out && plan->unadjusted) {
        mark_missing(run, left_out, setting_text(plan->chosen, "event"), plan->event);
        if (plan->time)
            mark_missing(run, left_out, setting_text(plan->chosen, "time"), plan->time);
        mark_list(run, left_out, &plan->markers, &plan->risk_count);
        mark_list(run, left_out, &plan->expected, NULL);
        mark_unadjusted(run);
        for (size_t i = 0; i < plan->conditions.count; i++)
            mark_missing(run, NULL, plan->conditions.items[i].name,
                         plan->conditions.items[i].values);
        for (size_t row = 0; row < plan->rows; row++)
            if (left_out[row] || (plan->min_cell > 1 && plan->unadjusted[row]))
                plan->event[row] = NAN;
    }
    int status = left_out && plan->unadjusted
                     ? follow_up_sort(&run->people, plan->time, plan->event, plan->rows, error)
                     : FAIL_MEMORY(error);
    free(left_out);
    return status;
}

/* ---- One group ---- */

static figure figure_count(const study *plan, size_t count)
{
    return is_small(plan, count) ? figure_missing(SMALL_CELL) : figure_of((double)count);
}

static void record_follow_up(const group *set)
{
    const study *plan = set->plan;
    const follow_up *people = &set->people;
    size_t counts[EVENT_KINDS];
    bool is_safe = count_exits(counts, plan, people);
    figure hidden = figure_missing(SMALL_CELL);
    record(set, (subject){NULL, "competing_events", "count by the horizon"},
           is_safe ? figure_of((double)counts[EVENT_COMPETING]) : hidden);
    record(set, (subject){NULL, "censored", "count before the horizon"},
           is_safe ? figure_of((double)counts[EVENT_CENSORED]) : hidden);
    for (incidence_kind kind = INCIDENCE_KAPLAN_MEIER; kind <= INCIDENCE_COMPETING; kind++) {
        figure risk = set->horizon_fault
                          ? figure_missing(set->horizon_fault)
                          : figure_incidence(incidence_at(people, NULL, plan->horizon, kind));
        record(set,
               kind == INCIDENCE_COMPETING
                   ? (subject){NULL, "competing_risk", "Aalen-Johansen"}
                   : (subject){NULL, "observed_risk_km", "Kaplan-Meier; competing events censored"},
               is_safe ? risk : hidden);
    }
}

static void record_counts(const group *set)
{
    const study *plan = set->plan;
    record(set, (subject){NULL, "n", "count"}, figure_of((double)set->total.people));
    size_t adjusted = 0;
    for (size_t i = 0; i < set->people.count; i++)
        adjusted += !plan->unadjusted[set->people.row[i]];
    if (adjusted < set->people.count)
        record(set, (subject){NULL, "n_adjusted", "count with every covariate"},
               figure_of((double)adjusted));
    record(set, (subject){NULL, "events", by_design(set, "count by the horizon", "count")},
           figure_of((double)set->total.cases));
    record(set, (subject){NULL, "observed_risk", by_design(set, "Aalen-Johansen", "share")},
           observed_risk(set, &set->people));
    if (plan->time)
        record_follow_up(set);
}

/* Under min-cell, an earlier analysis has the first claim on where the people are divided. */
static const struct {
    analysis topic;
    int (*run)(group *set, cairs_error *error);
} ANALYSES[] = {{ANALYSIS_RECLASSIFICATION, analyse_reclassification},
                {ANALYSIS_SPLIT, analyse_split},
                {ANALYSIS_INCIDENCE, analyse_incidence},
                {ANALYSIS_CALIBRATION, analyse_calibration},
                {ANALYSIS_HAZARD, analyse_hazard},
                {ANALYSIS_ODDS, analyse_odds},
                {ANALYSIS_PERCENTILES, analyse_percentiles},
                {ANALYSIS_THRESHOLDS, analyse_decisions},
                {ANALYSIS_TAILS, analyse_tails}};

static int analyse_group(validation *run, scope whom, const follow_up *people, cairs_error *error)
{
    group set;
    size_t first = run->found.count;
    run->found.section = -1;
    int status = group_open(&set, &run->plan, &run->found, whom, people, error);
    if (status == CAIRS_OK) {
        record_counts(&set);
        if (run->plan.time && run->plan.wanted[ANALYSIS_INCIDENCE])
            record_curves(&set, (subject){0}, people, (const char *[]){"everyone"}, 1);
        status = analyse_measures(&set, error);
    }
    for (size_t i = 0; status == CAIRS_OK && i < COUNT_OF(ANALYSES); i++) {
        status = job_report(run->plan.work, "validating", NAN, error);
        run->found.section = (int)ANALYSES[i].topic;
        if (status == CAIRS_OK && run->plan.wanted[ANALYSES[i].topic])
            status = ANALYSES[i].run(&set, error);
    }
    group_release(&set);
    findings_order(&run->found, first);
    return status;
}

/* ---- The levels of a grouping ---- */

/* Relabels the people of small levels, and those with no level, as one more level, which is never
 * shown. It is the whole less the rest, so it takes in the smallest of those until it is safe. */
static void pool_small_levels(const validation *run, int32_t *labels, size_t levels)
{
    const study *plan = &run->plan;
    tally counts[MOST_LEVELS + 1] = {{0}};
    for (size_t i = 0; i < run->people.count; i++) {
        labels[i] = labels[i] < 0 ? (int32_t)levels : labels[i];
        counts[labels[i]].people++;
        counts[labels[i]].cases += is_case(&run->people, i, plan->horizon);
    }
    for (;;) {
        size_t next = levels;
        for (size_t level = 0; level < levels; level++) {
            if (!tally_is_safe(plan, counts[level])) {
                next = level;
                break;
            }
            if (!tally_is_safe(plan, counts[levels]) && counts[level].people &&
                (next == levels || counts[level].people < counts[next].people))
                next = level;
        }
        if (next == levels)
            break;
        counts[levels].people += counts[next].people;
        counts[levels].cases += counts[next].cases;
        counts[next] = (tally){0};
    }
    for (size_t i = 0; i < run->people.count; i++)
        if (counts[labels[i]].people == 0)
            labels[i] = (int32_t)levels;
}

/* Whether a level of `outer` is made of whole levels of `inner` and of some other people, whom
 * subtraction would single out. */
static bool leaves_remainder(const int32_t *inner, const int32_t *outer, size_t count)
{
    enum { UNSEEN = -1, SPREAD = -2 };
    int32_t homes[MOST_LEVELS + 1];
    memset(homes, UNSEEN, sizeof homes);
    for (size_t i = 0; i < count; i++)
        homes[inner[i]] =
            homes[inner[i]] == UNSEEN || homes[inner[i]] == outer[i] ? outer[i] : SPREAD;
    bool holds[MOST_LEVELS + 1][2] = {{false}};
    for (size_t i = 0; i < count; i++) {
        holds[outer[i]][homes[inner[i]] == SPREAD] = true;
        if (holds[outer[i]][0] && holds[outer[i]][1])
            return true;
    }
    return false;
}

static bool overlaps_earlier(const validation *run, const int32_t *labels)
{
    size_t count = run->people.count;
    for (const int32_t *earlier = run->labels; earlier < labels; earlier += count)
        if (leaves_remainder(earlier, labels, count) || leaves_remainder(labels, earlier, count))
            return true;
    return false;
}

static int analyse_levels(validation *run, scope whom, const grouping *groups,
                          const follow_up *parts, cairs_error *error)
{
    size_t levels = groups->levels.count;
    size_t first = run->found.count;
    buffer name = {0};
    int status = CAIRS_OK;
    for (size_t level = 0; status == CAIRS_OK && level < levels; level++) {
        name.size = 0;
        buffer_printf(&name, "%s=%s", groups->name, names_at(&groups->levels, level).bytes);
        if (name.failed)
            status = FAIL_MEMORY(error);
        else if (parts[level].count)
            status = analyse_group(run, (scope){name.bytes, whom.family}, &parts[level], error);
    }
    buffer_release(&name);
    TRY(status);
    pool_levels(&run->found, first, whom);
    if (parts[levels].count == 0)
        return CAIRS_OK;
    bool is_private = run->plan.min_cell > 1;
    findings_add(&run->found, whom,
                 (subject){NULL, "left_out",
                           is_private ? "count with no level, or in one withheld under min-cell"
                                      : "count with no level"},
                 figure_of((double)parts[levels].count));
    return is_private ? analyse_group(run, (scope){NULL, whom.family}, &parts[levels], error)
                      : CAIRS_OK;
}

static int analyse_grouping(validation *run, size_t index, cairs_error *error)
{
    const grouping *groups = &run->plan.groupings[index];
    size_t levels = groups->levels.count;
    scope whom = {groups->name, index + 1};
    int32_t *labels = run->labels + index * run->people.count;
    for (size_t i = 0; i < run->people.count; i++)
        labels[i] = groups->codes[run->people.row[i]];
    pool_small_levels(run, labels, levels);
    if (run->plan.min_cell > 1 && overlaps_earlier(run, labels)) {
        findings_add(&run->found, whom, (subject){NULL, "all_statistics", "none"},
                     figure_missing("withheld under min-cell: its levels and those of an earlier "
                                    "grouping nest in part, and could be subtracted"));
        memset(labels, 0, run->people.count * sizeof *labels);
        return CAIRS_OK;
    }
    follow_up *parts = NULL;
    int status = follow_up_split(&parts, &run->people, labels, levels + 1, error);
    if (status == CAIRS_OK)
        status = analyse_levels(run, whom, groups, parts, error);
    if (status == CAIRS_OK && run->plan.time && run->plan.wanted[ANALYSIS_INCIDENCE]) {
        group set = {&run->plan, &run->found, whom, run->people, .labels = labels};
        status = record_log_rank(&set, (subject){NULL, "log_rank"}, levels, error);
    }
    follow_up_free_parts(parts, levels + 1);
    return status;
}

/* ---- The whole ---- */

/* What the estimates depend on, and the table does not say. */
static int note_settings(validation *run, cairs_error *error)
{
    const study *plan = &run->plan;
    buffer text = {0};
    for (size_t i = 0; plan->risk_count > 1 && i < plan->threshold_count; i++)
        buffer_printf(&text, "%s%s%%%s", i ? ", " : "Risk categories are cut at ",
                      NUMBER_TEXT(100 * plan->thresholds[i], 6),
                      i + 1 == plan->threshold_count ? ". " : "");
    if (plan->risk_count > 1 && plan->wanted[ANALYSIS_SPLIT])
        buffer_printf(&text, "The uncertain band is from %s%% to under %s%%. ",
                      NUMBER_TEXT(100 * setting_number(plan->chosen, "band-low"), 6),
                      NUMBER_TEXT(100 * setting_number(plan->chosen, "band-high"), 6));
    const variable *items = plan->covariates.items;
    for (size_t i = 0; i < plan->covariates.count; i++) {
        if (i == 0 || strcmp(items[i].name, items[i - 1].name) != 0)
            buffer_printf(&text, "%s%s", i ? ", " : "Effects are adjusted for ", items[i].name);
        buffer_append_text(&text, i + 1 == plan->covariates.count ? ". " : "");
    }
    if (plan->strata.name)
        buffer_printf(&text, "Cox models are stratified by %s. ", plan->strata.name);
    int status = text.failed ? FAIL_MEMORY(error) : CAIRS_OK;
    if (status == CAIRS_OK && text.size)
        status = table_note(run->result, error, "%.*s", (int)text.size - 1, text.bytes);
    buffer_release(&text);
    return status;
}

static int summarise(validation *run, tally total, cairs_error *error)
{
    const study *plan = &run->plan;
    size_t left_out = plan->rows - total.people;
    bool has_horizon = plan->time && isfinite(plan->horizon);
    const char *unit = setting_text(plan->chosen, "time-unit");
    TRY(table_note(run->result, error, "%zu %s, %zu with the outcome%s%s%s%s.", total.people,
                   total.people == 1 ? "person" : "people", total.cases,
                   has_horizon ? " by the horizon of " : "",
                   has_horizon ? NUMBER_TEXT(plan->horizon, 15) : "",
                   has_horizon && unit ? " " : "", has_horizon && unit ? unit : ""));
    if (left_out)
        TRY(table_note(run->result, error, "Rows left out for a missing value: %s%zu.",
                       is_small(plan, left_out) ? "fewer than " : "",
                       is_small(plan, left_out) ? plan->min_cell : left_out));
    if (plan->time && total.people > 1 && !memchr(run->people.event, 0, total.people) &&
        memchr(run->people.event, EVENT_COMPETING, total.people))
        TRY(table_note(run->result, error,
                       "Nobody is censored. Check that event 1 is the outcome and 2 a competing "
                       "event, not censoring and death."));
    if (!plan->time && plan->risk_count)
        TRY(table_note(run->result, error,
                       "Calibration, predictive values and net benefit take the share of cases as "
                       "it is here. They do not hold if cases and controls were sampled apart."));
    TRY(note_settings(run, error));
    if (plan->min_cell > 1)
        TRY(table_note(run->result, error,
                       "Counts from 1 to %zu are withheld, with whatever would give them away; "
                       "bins and times are merged to avoid them.",
                       plan->min_cell - 1));
    return CAIRS_OK;
}

static int run_validation(validation *run, cairs_error *error)
{
    const study *plan = &run->plan;
    TRY(choose_people(run, error));
    if (run->people.count == 0)
        return FAIL(error, CAIRS_ERROR_DATA,
                    "no row of the cohort has an outcome and every value that is needed");
    tally total = tally_of(&run->people, plan->horizon);
    if (!tally_is_safe(plan, total))
        return FAIL(error, CAIRS_ERROR_DATA,
                    "the cohort has fewer people with the outcome, or without it, than min-cell");
    TRY(summarise(run, total, error));
    findings_add(&run->found, WHOLE, (subject){NULL, "rows_left_out", "count with a missing value"},
                 figure_count(plan, plan->rows - total.people));
    TRY(analyse_group(run, WHOLE, &run->people, error));
    run->labels = array_new(run->people.count, plan->grouping_count * sizeof *run->labels);
    if (!run->labels)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < plan->grouping_count; i++)
        TRY(analyse_grouping(run, i, error));
    return findings_finish(&run->found, run->result, error);
}

int validate_cohort(cairs_table **out, const cairs_table *cohort, const cairs_model *model,
                    const settings *chosen, cairs_error *error)
{
    validation run = {0};
    int status = cairs_table_new(&run.result, 0, error);
    if (status == CAIRS_OK)
        status = study_read(&run.plan, cohort, model, chosen, run.result, error);
    if (status == CAIRS_OK)
        status = run_validation(&run, error);
    study_release(&run.plan);
    findings_release(&run.found);
    follow_up_release(&run.people);
    free(run.labels);
    if (status == CAIRS_OK)
        *out = run.result;
    else
        cairs_table_free(run.result);
    return status;
}
