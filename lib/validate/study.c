#include "validate/study.h"

#include "base/number.h"
#include "stats/summary.h"
#include "stats/survival.h"
#include "validate/validate.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

#define ANALYSES                                                                                   \
    "calibration|concordance|auc|thresholds|reclassification|hazard|odds|incidence|split|"         \
    "percentiles|tails"

const option VALIDATE_OPTIONS[] = {
    {"event", OPTION_TEXT, "COLUMN", "event",
     .help = "0 for censored or a control, 1 for the outcome, 2 for a competing event"},
    {"time", OPTION_TEXT, "COLUMN",
     .help = "time from entry to the event or censoring; omit it for a case-control outcome"},
    {"horizon", OPTION_NUMBER, "T", NULL, "the time that the risks are for, in the same unit",
     .low = 1e-9, .high = 1e15},
    {"time-unit", OPTION_CHOICE, TIME_UNIT_CHOICES,
     .help = "the unit of the times and the horizon; a model's expected cases need it"},
    {"truncate", OPTION_FLAG, NULL, "false",
     .help = "censor everyone at the horizon, so that C and hazard ratios stop there too"},
    {"risk", OPTION_TEXT, "COLUMN",
     .help = "a predicted risk, from 0 to 1; each is compared with those before it",
     .repeats = true},
    {"score", OPTION_TEXT, "COLUMN",
     .help = "a score on any scale, for effects per SD and stratification", .repeats = true},
    {"expected", OPTION_TEXT, "COLUMN",
     .help = "each person's risk up to their exit or the horizon, for Su's E/O", .repeats = true},
    {"covariate", OPTION_TEXT, "COLUMN[,...]",
     .help = "adjust effects for this; a column of words is a category", .repeats = true},
    {"factor", OPTION_TEXT, "COLUMN[,...]", .help = "a covariate whose numbers are categories",
     .repeats = true},
    {"strata", OPTION_TEXT, "COLUMN", .help = "give each level its own hazard in Cox models"},
    {"condition", OPTION_TEXT, "COLUMN",
     .help = "a yes/no column; find the top share of each score that has the same risk",
     .repeats = true},
    {"by", OPTION_TEXT, "COLUMN[:CUT,...]",
     .help = "repeat everything in each level of a column, or in each range, as in age:50,60",
     .repeats = true},
    {"join", OPTION_TABLE, "FILE",
     .help = "a table of further columns, such as the result of risk or score", .repeats = true},
    {"id", OPTION_TEXT, "COLUMN", "sample_id", .help = "the column that tables are joined by"},
    {"analysis", OPTION_CHOICE, ANALYSES, .help = "run only these; by default, all that apply",
     .repeats = true},
    {"threshold", OPTION_NUMBER, "RISK", NULL,
     "a risk at or above this is high; by default the model's, or 0.05, 0.075 and 0.2", .low = 1e-9,
     .high = 0.999999, .repeats = true},
    {"bins", OPTION_INTEGER, "N", "10", "groups in which observed and predicted risk are compared",
     .low = 2, .high = MOST_BINS},
    {"band-low", OPTION_NUMBER, "RISK", "0.05", "where the band of uncertain risk starts",
     .high = 1},
    {"band-high", OPTION_NUMBER, "RISK", "0.2", "where it ends, and where a later risk splits it",
     .high = 1},
    {"treatment-effect", OPTION_NUMBER, "SHARE", "0.25",
     "the share of events that treatment prevents, for the number needed to screen", .low = 1e-9,
     .high = 1},
    {"prevalence", OPTION_NUMBER, "SHARE", NULL,
     "the population's, for the R2 on the normal liability scale", .low = 1e-9, .high = 0.999999},
    {"bootstrap", OPTION_INTEGER, "N", "0",
     "take intervals for C, AUC, Brier score, thresholds and NRI from this many resamples, not "
     "from influence functions",
     .high = 10000},
    {"seed", OPTION_INTEGER, "N", "1", "starts the resampling", .high = 1e15},
    {"min-cell", OPTION_INTEGER, "N", "0",
     "withhold counts from 1 to N - 1, and what would give them away", .high = 1e9},
    {0}};

static int read_choices(study *plan, cairs_error *error)
{
    const settings *chosen = plan->chosen;
    span choices = span_of(ANALYSES);
    for (size_t kind = 0; kind < ANALYSIS_COUNT; kind++) {
        span name = span_cut(&choices, '|');
        plan->wanted[kind] = setting_count(chosen, "analysis") == 0;
        for (size_t i = 0; i < setting_count(chosen, "analysis"); i++)
            plan->wanted[kind] |= span_is_caseless(name, setting_text_at(chosen, "analysis", i));
    }
    plan->min_cell = (size_t)setting_number(chosen, "min-cell");
    if (setting_number(chosen, "band-low") >= setting_number(chosen, "band-high"))
        return FAIL(error, CAIRS_ERROR_ARGUMENT, "option band-low must be below band-high");
    size_t count = setting_count(chosen, "threshold");
    if (count > MOST_THRESHOLDS || setting_count(chosen, "risk") > MOST_RISKS)
        return FAIL(error, CAIRS_ERROR_LIMIT, "one run takes up to %d risks and %d thresholds",
                    MOST_RISKS, MOST_THRESHOLDS);
    double given[MOST_THRESHOLDS] = {0.05, 0.075, 0.2};
    for (size_t i = 0; i < count; i++)
        given[i] = setting_number_at(chosen, "threshold", i);
    count = count ? count : 3;
    TRY(sort_values(given, count, error));
    for (size_t i = 0; i < count; i++)
        if (i == 0 || given[i] > given[i - 1])
            plan->thresholds[plan->threshold_count++] = given[i];
    return CAIRS_OK;
}

/* What the cells of a column may hold. */
typedef struct rule {
    double low, high;
    bool whole;
    const char *problem;
} rule;

static const rule TIMES = {0, DBL_MAX, false, "must be a time from entry, which is not negative"};
static const rule EVENTS = {0, 2, true,
                            "must be 0 (censored), 1 (the outcome) or 2 (a competing event)"};
static const rule CASES = {0, 1, true,
                           "must be 0 (a control) or 1 (a case) when no time column is named"};
static const rule RISKS = {0, 1, false, "must be a risk from 0 to 1, not a percentage or a score"};
static const rule SCORES = {-1e100, 1e100, false, "must be a finite number"};
static const rule CONDITIONS = {0, 1, true, "must be yes or no, or 1 or 0"};

/* `*out` must be freed, also on failure. */
static int read_checked(double **out, source_column *column, const sources *all, const char *name,
                        const rule *allowed, cairs_error *error)
{
    TRY(sources_find(column, all, span_of(name), error));
    TRY(sources_numbers(out, all, *column, error));
    for (size_t row = 0; row < all->rows; row++) {
        double value = (*out)[row];
        if (value < allowed->low || value > allowed->high ||
            (allowed->whole && !isnan(value) && value != (int)value))
            return sources_refuse(*column, row, allowed->problem, error);
    }
    return CAIRS_OK;
}

static int read_outcome(study *plan, const sources *all, cairs_error *error)
{
    const char *time = setting_text(plan->chosen, "time");
    double horizon = setting_number(plan->chosen, "horizon");
    bool truncates = setting_flag(plan->chosen, "truncate");
    if (!time && !isnan(horizon))
        return FAIL(error, CAIRS_ERROR_ARGUMENT, "option horizon needs the option time");
    if (truncates && isnan(horizon))
        return FAIL(error, CAIRS_ERROR_ARGUMENT, "option truncate needs the option horizon");
    plan->horizon = !time ? CASE_CONTROL_HORIZON : isnan(horizon) ? INFINITY : horizon;
    source_column column;
    if (time)
        TRY(read_checked(&plan->time, &column, all, time, &TIMES, error));
    TRY(read_checked(&plan->event, &column, all, setting_text(plan->chosen, "event"),
                     time ? &EVENTS : &CASES, error));
    for (size_t row = 0; truncates && row < plan->rows; row++) {
        if (plan->time[row] > horizon && !isnan(plan->event[row])) {
            plan->time[row] = horizon;
            plan->event[row] = EVENT_CENSORED;
        }
    }
    return CAIRS_OK;
}

static int read_list(variables *list, const study *plan, const sources *all, const char *name,
                     const rule *allowed, cairs_table *result, cairs_error *error)
{
    for (size_t i = 0; i < setting_count(plan->chosen, name); i++) {
        const char *wanted = setting_text_at(plan->chosen, name, i);
        for (size_t k = 0; k < list->count; k++)
            if (strcmp(list->items[k].name, wanted) == 0)
                return FAIL(error, CAIRS_ERROR_ARGUMENT, "column %s is named twice", wanted);
        double *values = NULL;
        source_column column;
        int status = read_checked(&values, &column, all, wanted, allowed, error);
        if (status != CAIRS_OK) {
            free(values);
            return status;
        }
        TRY(variables_add(list, span_of(wanted), values, error));
        if (strcmp(name, "risk") == 0)
            TRY(horizon_check_column(plan, all, column, result, error));
    }
    return CAIRS_OK;
}

static int read_covariates(study *plan, const sources *all, const char *name, bool is_category,
                           cairs_error *error)
{
    for (size_t i = 0; i < setting_count(plan->chosen, name); i++)
        for (span rest = span_of(setting_text_at(plan->chosen, name, i)); rest.size;)
            TRY(covariate_read(&plan->covariates, all, span_trim(span_cut(&rest, ',')), is_category,
                               error));
    return CAIRS_OK;
}

static int read_groupings(study *plan, const sources *all, cairs_error *error)
{
    const char *strata = setting_text(plan->chosen, "strata");
    if (strata && !plan->time)
        return FAIL(error, CAIRS_ERROR_ARGUMENT,
                    "option strata needs the option time; for a case-control outcome use factor");
    if (strata)
        TRY(grouping_read(&plan->strata, all, strata, error));
    size_t count = setting_count(plan->chosen, "by");
    plan->groupings = array_new(count, sizeof *plan->groupings);
    if (!plan->groupings)
        return FAIL_MEMORY(error);
    plan->grouping_count = count;
    for (size_t i = 0; i < count; i++) {
        grouping *groups = &plan->groupings[i];
        TRY(grouping_read(groups, all, setting_text_at(plan->chosen, "by", i), error));
        if (groups->levels.count > MOST_LEVELS)
            return FAIL(error, CAIRS_ERROR_LIMIT,
                        "column %s has more than %d levels; give ranges, as in %s:50,60",
                        groups->name, MOST_LEVELS, groups->name);
        for (size_t k = 0; plan->min_cell > 1 && k < plan->markers.count; k++)
            if (span_is_caseless(span_of(groups->name), plan->markers.items[k].name))
                return FAIL(error, CAIRS_ERROR_ARGUMENT,
                            "under min-cell, option by cannot name the risk or score %s: its "
                            "levels could be subtracted from its bins",
                            groups->name);
        for (size_t k = 0; k < i; k++)
            if (span_is_caseless(span_of(groups->name), plan->groupings[k].name))
                return FAIL(error, CAIRS_ERROR_ARGUMENT, "option by names %s twice", groups->name);
    }
    return CAIRS_OK;
}

/* What was asked for by name must not go missing in silence. */
static int check_requests(const study *plan, cairs_error *error)
{
    const settings *chosen = plan->chosen;
    bool has_score = plan->markers.count > plan->risk_count;
    const char *marker = plan->markers.count ? NULL : "a risk or a score";
    const char *pair = plan->risk_count > 1 ? NULL : "two risks";
    const char *score = has_score ? NULL : "a score";
    const char *time = plan->time ? NULL : "a time";
    const char *lacks[ANALYSIS_COUNT] = {[ANALYSIS_CALIBRATION] =
                                             plan->expected.count ? NULL : marker,
                                         [ANALYSIS_CONCORDANCE] = marker,
                                         [ANALYSIS_AUC] = marker,
                                         [ANALYSIS_THRESHOLDS] = plan->risk_count ? NULL : "a risk",
                                         [ANALYSIS_RECLASSIFICATION] = pair,
                                         [ANALYSIS_HAZARD] = time ? time : score,
                                         [ANALYSIS_ODDS] = score,
                                         [ANALYSIS_INCIDENCE] = time,
                                         [ANALYSIS_SPLIT] = pair,
                                         [ANALYSIS_PERCENTILES] = marker,
                                         [ANALYSIS_TAILS] = marker};
    span choices = span_of(ANALYSES);
    for (size_t kind = 0; setting_count(chosen, "analysis") && kind < ANALYSIS_COUNT; kind++) {
        span name = span_cut(&choices, '|');
        if (plan->wanted[kind] && lacks[kind])
            return FAIL(error, CAIRS_ERROR_ARGUMENT, "the analysis %.*s needs %s", SPAN_PRINT(name),
                        lacks[kind]);
    }
    const char *const needs[][2] = {{"prevalence", score},
                                    {"strata", plan->conditions.count ? NULL : score},
                                    {"covariate", marker},
                                    {"factor", marker},
                                    {"condition", marker}};
    for (size_t i = 0; i < COUNT_OF(needs); i++)
        if (needs[i][1] && setting_count(chosen, needs[i][0]))
            return FAIL(error, CAIRS_ERROR_ARGUMENT, "option %s needs %s", needs[i][0],
                        needs[i][1]);
    return CAIRS_OK;
}

static int read_columns(study *plan, const sources *all, const cairs_model *model,
                        cairs_table *result, cairs_error *error)
{
    TRY(read_outcome(plan, all, error));
    TRY(read_list(&plan->markers, plan, all, "risk", &RISKS, result, error));
    TRY(read_list(&plan->expected, plan, all, "expected", &RISKS, result, error));
    if (model)
        TRY(study_apply_model(plan, all, model, result, error));
    plan->risk_count = plan->markers.count;
    TRY(read_list(&plan->markers, plan, all, "score", &SCORES, result, error));
    TRY(read_list(&plan->conditions, plan, all, "condition", &CONDITIONS, result, error));
    TRY(read_covariates(plan, all, "covariate", false, error));
    TRY(read_covariates(plan, all, "factor", true, error));
    TRY(read_groupings(plan, all, error));
    return check_requests(plan, error);
}

int study_read(study *out, const cairs_table *cohort, const cairs_model *model,
               const settings *chosen, cairs_table *result, cairs_error *error)
{
    *out = (study){chosen, &chosen->work, .rows = cairs_table_row_count(cohort)};
    if (out->rows > INT32_MAX)
        return FAIL(error, CAIRS_ERROR_LIMIT, "a cohort has at most %d rows", INT32_MAX);
    TRY(read_choices(out, error));
    sources all;
    int status = sources_open(&all, cohort, chosen, error);
    if (status == CAIRS_OK)
        status = read_columns(out, &all, model, result, error);
    sources_release(&all);
    return status;
}

void study_release(study *plan)
{
    free(plan->time);
    free(plan->event);
    free(plan->unadjusted);
    variables_release(&plan->markers);
    variables_release(&plan->expected);
    variables_release(&plan->covariates);
    variables_release(&plan->conditions);
    grouping_release(&plan->strata);
    for (size_t i = 0; i < plan->grouping_count; i++)
        grouping_release(&plan->groupings[i]);
    free(plan->groupings);
}
