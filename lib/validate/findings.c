#include "validate/findings.h"

#include "io/table.h"
#include "stats/distribution.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

const char SMALL_CELL[] = "withheld under min-cell";
const char NO_EVENTS[] = "there are no events";
const char PAST_FOLLOW_UP[] = "follow-up ends before the horizon";

enum { MOST_SHEET_NUMBERS = 10 };

static const struct {
    const char *name;
    const char *label; /* the column of text, if there is one */
    const char *numbers[MOST_SHEET_NUMBERS + 1];
} SHEETS[SHEET_COUNT] = {
    {"calibration",
     NULL,
     {"bin", "from", "to", "n", "events", "mean_predicted", "observed", "lower", "upper"}},
    {"score_strata",
     NULL,
     {"stratum", "from", "to", "n", "events", "predicted", "observed", "lower", "upper"}},
    {"decision_curve", NULL, {"threshold", "net_benefit", "treat_all"}},
    {"reclassification",
     "move",
     {"old_from", "old_to", "new_from", "new_to", "n", "events", "observed", "lower", "upper"}},
    {"curves",
     "curve",
     {"time", "at_risk", "events", "aalen_johansen", "lower", "upper", "kaplan_meier", "km_lower",
      "km_upper", "competing"}},
    {"percentiles",
     NULL,
     {"bin", "from", "to", "n", "events", "mean_score", "observed", "lower", "upper"}}};

figure figure_of(double estimate)
{
    return (figure){estimate, NAN, NAN, NAN, NAN};
}

figure figure_missing(const char *reason)
{
    return (figure){NAN, NAN, NAN, NAN, NAN, reason};
}

figure figure_normal(double estimate, double error, double null_value)
{
    /* A variance of 0 can come out as rounding error. */
    if (!(error > 1e-13 && isfinite(error)))
        return (figure){estimate, NAN, NAN, NAN, NAN, "no interval: its variance is 0 or unknown"};
    return (figure){estimate, estimate - NORMAL_95 * error, estimate + NORMAL_95 * error,
                    normal_two_sided((estimate - null_value) / error), error};
}

figure figure_ratio(double logarithm, double error)
{
    figure value = figure_normal(logarithm, error, 0);
    value.estimate = exp(value.estimate);
    value.lower = exp(value.lower);
    value.upper = exp(value.upper);
    return value;
}

figure figure_chi_square(double statistic, size_t degrees)
{
    return (figure){statistic, NAN, NAN, chi_square_tail(statistic, degrees), NAN, NULL, degrees};
}

figure figure_share(double log_odds, double error)
{
    figure odds = figure_normal(log_odds, error, NAN);
    double share = inverse_logit(log_odds);
    return (figure){share, inverse_logit(odds.lower),        inverse_logit(odds.upper),
                    NAN,   odds.error * share * (1 - share), odds.reason};
}

figure figure_incidence(incidence point)
{
    if (!point.known)
        return figure_missing(PAST_FOLLOW_UP);
    double hazard = -log1p(-point.risk);
    figure value = figure_ratio(log(hazard), point.error / ((1 - point.risk) * hazard));
    return (figure){point.risk, -expm1(-value.lower), -expm1(-value.upper),
                    NAN,        point.error,          value.reason};
}

static size_t intern(findings *found, const char *text)
{
    size_t index = text ? names_add(&found->words, span_of(text)) : NOT_FOUND;
    found->failed |= text && index == NOT_FOUND;
    return index;
}

static const char *model_text(findings *found, subject what)
{
    if (!what.baseline)
        return what.model;
    found->scratch.size = 0;
    buffer_printf(&found->scratch, "%s-%s", what.model, what.baseline);
    found->failed |= found->scratch.failed;
    return found->failed ? NULL : found->scratch.bytes;
}

void findings_add(findings *found, scope whom, subject what, figure value)
{
    if (!isfinite(value.estimate))
        value = figure_missing(
            isnan(value.error) && value.reason ? value.reason : "it is undefined for these people");
    char estimator[160];
    if (value.degrees) {
        snprintf(estimator, sizeof estimator, "%s; chi-square on %zu df", what.estimator,
                 value.degrees);
        what.estimator = estimator;
    }
    finding item = {.family = whom.family, found->section, what.threshold, value};
    const char *texts[TEXT_COUNT] = {whom.name, model_text(found, what), what.statistic,
                                     what.estimator, value.reason};
    for (int which = 0; which < TEXT_COUNT; which++)
        item.text[which] = intern(found, texts[which]);
    found->failed |= !ARRAY_RESERVE(found->items, found->capacity, found->count + 1);
    if (!found->failed)
        found->items[found->count++] = item;
}

void findings_order(findings *found, size_t first)
{
    for (size_t i = first + 1; i < found->count; i++) {
        finding item = found->items[i];
        size_t place = i;
        for (; place > first && found->items[place - 1].section > item.section; place--)
            found->items[place] = found->items[place - 1];
        found->items[place] = item;
    }
}

void findings_add_row(findings *found, scope whom, sheet which, subject what, const double *numbers,
                      const char *reason)
{
    if (found->failed)
        return;
    if (!found->sheets[which] && cairs_table_new(&found->sheets[which], 0, NULL) != CAIRS_OK) {
        found->failed = true;
        return;
    }
    cairs_table *table = found->sheets[which];
    size_t row = cairs_table_row_count(table);
    bool failed = cairs_table_set_text(table, row, "group", whom.name, NULL) ||
                  cairs_table_set_text(table, row, "model", model_text(found, what), NULL) ||
                  (SHEETS[which].label &&
                   cairs_table_set_text(table, row, SHEETS[which].label, what.statistic, NULL));
    if (!failed && which == SHEET_RECLASSIFICATION)
        failed = cairs_table_set_text(table, row, "earlier", what.baseline, NULL) ||
                 cairs_table_set_text(table, row, "later", what.model, NULL);
    for (size_t i = 0; !failed && SHEETS[which].numbers[i]; i++)
        failed = cairs_table_set_number(table, row, SHEETS[which].numbers[i],
                                        isfinite(numbers[i]) ? numbers[i] : NAN, NULL);
    found->failed |= failed || cairs_table_set_text(table, row, "reason", reason, NULL);
}

const char *finding_text(const findings *found, const finding *item, int which)
{
    return item->text[which] == NOT_FOUND ? NULL : names_at(&found->words, item->text[which]).bytes;
}

/* What a finding has in common with the same one in the other levels of a family. */
typedef struct kinship {
    size_t family, model, statistic;
    double threshold;
} kinship;

#define KINSHIP(item, family)                                                                      \
    ((span){(const char *)&(kinship){family, (item)->text[TEXT_MODEL],                             \
                                     (item)->text[TEXT_STATISTIC], (item)->threshold},             \
            sizeof(kinship)})

static void spread_withholding(findings *found)
{
    names withheld = {0};
    for (size_t i = 0; i < found->count; i++) {
        const finding *item = &found->items[i];
        if (item->value.reason == SMALL_CELL)
            found->failed |= names_add(&withheld, KINSHIP(item, item->family)) == NOT_FOUND;
    }
    for (size_t i = 0; withheld.count && i < found->count; i++) {
        finding *item = &found->items[i];
        if (names_find(&withheld, KINSHIP(item, item->family)) != NOT_FOUND ||
            names_find(&withheld, KINSHIP(item, 0)) != NOT_FOUND) {
            item->value = figure_missing(SMALL_CELL);
            item->text[TEXT_REASON] = intern(found, SMALL_CELL);
        }
    }
    names_release(&withheld);
}

static int add_result_row(const findings *found, const finding *item, cairs_table *result,
                          cairs_error *error)
{
    static const char *const TEXTS[] = {"group", "model", "statistic", "estimator", "reason"};
    static const char *const NUMBERS[] = {"estimate", "lower", "upper", "p", "se", "threshold"};
    figure value = item->value;
    const double numbers[] = {value.estimate, value.lower, value.upper,
                              value.p,        value.error, item->threshold ? item->threshold : NAN};
    size_t row = cairs_table_row_count(result);
    for (int which = 0; which < TEXT_COUNT; which++) {
        for (size_t i = 0; which == TEXT_ESTIMATOR && i < COUNT_OF(NUMBERS); i++)
            TRY(cairs_table_set_number(result, row, NUMBERS[i],
                                       isfinite(numbers[i]) ? numbers[i] : NAN, error));
        TRY(cairs_table_set_text(result, row, TEXTS[which], finding_text(found, item, which),
                                 error));
    }
    return CAIRS_OK;
}

int findings_finish(findings *found, cairs_table *result, cairs_error *error)
{
    spread_withholding(found);
    if (found->failed)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < found->count; i++)
        if (found->items[i].text[TEXT_GROUP] != NOT_FOUND)
            TRY(add_result_row(found, &found->items[i], result, error));
    for (sheet which = 0; which < SHEET_COUNT; which++) {
        cairs_table *table = found->sheets[which];
        found->sheets[which] = NULL;
        if (table)
            TRY(table_attach(result, SHEETS[which].name, table, error));
    }
    return CAIRS_OK;
}

void findings_release(findings *found)
{
    free(found->items);
    names_release(&found->words);
    buffer_release(&found->scratch);
    for (sheet which = 0; which < SHEET_COUNT; which++)
        cairs_table_free(found->sheets[which]);
}
