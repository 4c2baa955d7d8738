/* Predicted against observed risk: overall, in bins, and as relative risk in strata of a score. */
#include "stats/distribution.h"
#include "stats/summary.h"
#include "validate/frame.h"

#include <stdlib.h>

enum { SCORE_STRATA = 7, PERCENTILES = 100, ENOUGH_EVENTS = 10 };

/* The papers' limits use 1.96 itself, not the normal quantile that it rounds. */
static figure calibration_ratio(double ratio, double log_error)
{
    figure value = figure_ratio(log(ratio), log_error);
    value.estimate = ratio;
    if (!value.reason) {
        value.lower = ratio * exp(-1.96 * log_error);
        value.upper = ratio * exp(1.96 * log_error);
    }
    return value;
}

static void record_expected(const group *set, const variable *risks)
{
    double expected = 0;
    for (size_t i = 0; i < set->people.count; i++)
        expected += risks->values[set->people.row[i]];
    double observed = (double)set->total.cases;
    record(set, (subject){risks->name, "expected_cases", "sum of risks up to exit or the horizon"},
           figure_of(expected));
    record(set, (subject){risks->name, "expected_over_observed", "Su 2023, with Poisson limits"},
           observed > 0 ? calibration_ratio(expected / observed, 1 / sqrt(observed))
                        : figure_missing(NO_EVENTS));
}

static void record_level(const group *set, const marker *risks)
{
    double mean = mean_of(risks->values, NULL, set->people.count);
    figure observed = observed_risk(set, &set->people);
    record(set, (subject){risks->name, "mean_predicted", "mean"}, figure_of(mean));
    record(set,
           (subject){risks->name, "predicted_over_observed",
                     by_design(set, "mean risk over Aalen-Johansen risk",
                               "mean risk over the share of cases")},
           set->case_fault
               ? figure_missing(set->case_fault)
               : calibration_ratio(mean / observed.estimate, observed.error / observed.estimate));
}

/* The intercept with the log odds as an offset, then their slope. */
static int fit_line(figure line[2], const group *set, const marker *risks, cairs_error *error)
{
    frame data;
    int status = frame_new(&data, set, (frame_request){.extras = 1}, error);
    for (size_t i = 0; status == CAIRS_OK && i < data.rows; i++)
        frame_extra(&data, 0)[i] = logit(risks->values[i]);
    for (size_t slope = 0; status == CAIRS_OK && slope < 2; slope++) {
        regression fit = {0};
        data.offset = slope ? NULL : frame_extra(&data, 0);
        status = frame_fit(&fit, &data, slope, error);
        if (status == CAIRS_OK)
            status = frame_coefficient(&line[slope], &data, &fit, slope, error);
        regression_release(&fit);
    }
    line[1].p = normal_two_sided((line[1].estimate - 1) / line[1].error);
    frame_release(&data);
    return status;
}

static int record_line(const group *set, const marker *risks, cairs_error *error)
{
    const char *fault = set->case_fault;
    if (!fault && (risks->ranks.sorted[0] == 0 || risks->ranks.sorted[set->people.count - 1] == 1))
        fault = "a risk of exactly 0 or 1 has no log odds";
    figure line[2] = {figure_missing(fault), figure_missing(fault)};
    if (!fault)
        TRY(fit_line(line, set, risks, error));
    const char *estimator =
        by_design(set, "logistic on the log odds, with censoring weights and sandwich variance",
                  "logistic on the log odds");
    record(set, (subject){risks->name, "calibration_intercept", estimator}, line[0]);
    record(set, (subject){risks->name, "calibration_slope", estimator}, line[1]);
    return CAIRS_OK;
}

/* How many times censoring widens the variance of an observed risk. */
static double censoring_effect(figure observed, size_t count)
{
    return pow(observed.error, 2) * (double)count / (observed.estimate * (1 - observed.estimate));
}

/* Bins are cut at the quantiles, as iCARE does. Nothing was fitted, so each has a degree. The first
 * test takes a bin's variance at its predicted risk, and the second at its observed risk. */
static int test_fit(figure tests[2], const group *set, const marker *risks, size_t bins,
                    cairs_error *error)
{
    size_t count = set->people.count;
    double cuts[MOST_BINS];
    double sums[MOST_BINS] = {0};
    for (size_t bin = 1; bin < bins; bin++)
        cuts[bin - 1] = sorted_quantile(risks->ranks.sorted, count, (double)bin / (double)bins);
    for (size_t i = 0; i < count; i++) {
        set->labels[i] = (int32_t)sorted_count_below(cuts, bins - 1, risks->values[i]);
        sums[set->labels[i]] += risks->values[i];
    }
    follow_up *parts = NULL;
    int status = follow_up_split(&parts, &set->people, set->labels, bins, error);
    double common_effect = censoring_effect(observed_risk(set, &set->people), count);
    double statistics[2] = {0};
    size_t degrees = 0;
    for (size_t bin = 0; status == CAIRS_OK && bin < bins; bin++) {
        size_t size = parts[bin].count;
        if (size == 0)
            continue;
        figure observed = observed_risk(set, &parts[bin]);
        double predicted = sums[bin] / (double)size;
        double miss = pow(observed.estimate - predicted, 2);
        bool has_events = tally_of(&parts[bin], set->plan->horizon).cases >= ENOUGH_EVENTS;
        double effect = has_events && observed.estimate < 1 - 1e-9
                            ? censoring_effect(observed, size)
                            : common_effect;
        statistics[0] += miss * (double)size / (effect * predicted * (1 - predicted));
        statistics[1] += miss / pow(observed.error, 2);
        degrees++;
    }
    static const char *const FAULTS[2] = {
        "a bin has too little follow-up, or predicts exactly 0 or 1; try fewer bins",
        "a bin has too little follow-up, or no events; try fewer bins"};
    for (size_t k = 0; k < 2; k++)
        tests[k] = isfinite(statistics[k]) ? figure_chi_square(statistics[k], degrees)
                                           : figure_missing(FAULTS[k]);
    follow_up_free_parts(parts, bins);
    return status;
}

static int record_bins(group *set, marker *values, size_t wanted, sheet which, cairs_error *error)
{
    if (set->horizon_fault || !group_shows_tables(set))
        return CAIRS_OK;
    slices cut;
    int status = slices_new(&cut, set, values, wanted, error);
    for (size_t i = 0; status == CAIRS_OK && i < cut.count; i++) {
        double numbers[9];
        slice_describe(numbers, set, &cut, i);
        numbers[5] = mean_of(values->ranks.sorted + cut.starts[i], NULL, cut.parts[i].count);
        const char *reason = figure_describe(numbers + 6, observed_risk(set, &cut.parts[i]));
        findings_add_row(set->found, set->whom, which, (subject){values->name}, numbers, reason);
    }
    slices_release(&cut);
    return status;
}

/* The last risk's mean on the scale of the observed ratio: cumulative hazard, or odds. */
static double mean_rate(const group *set, const follow_up *people)
{
    const study *plan = set->plan;
    if (plan->risk_count == 0)
        return NAN;
    const double *risks = plan->markers.items[plan->risk_count - 1].values;
    double sum = 0;
    for (size_t i = 0; i < people->count; i++)
        sum += plan->time ? -log1p(-risks[people->row[i]]) : risks[people->row[i]];
    double mean = sum / (double)people->count;
    return plan->time ? mean : mean / (1 - mean);
}

static int record_strata(group *set, marker *score, cairs_error *error)
{
    if (!group_shows_tables(set))
        return CAIRS_OK;
    slices cut;
    int status = slices_new(&cut, set, score, SCORE_STRATA, error);
    size_t middle = 0;
    while (middle + 1 < cut.count && cut.starts[middle + 1] <= set->people.count / 2)
        middle++;
    for (size_t i = 0; status == CAIRS_OK && i < cut.count; i++) {
        figure ratio = figure_of(1);
        ratio.reason = "the reference: it holds the median";
        if (i != middle)
            status = ratio_between(&ratio, set, (int32_t)i, (int32_t)middle, error);
        double numbers[9];
        slice_describe(numbers, set, &cut, i);
        numbers[5] = mean_rate(set, &cut.parts[i]) / mean_rate(set, &cut.parts[middle]);
        const char *reason = figure_describe(numbers + 6, ratio);
        findings_add_row(set->found, set->whom, SHEET_SCORE_STRATA, (subject){score->name}, numbers,
                         reason);
    }
    slices_release(&cut);
    return status;
}

int analyse_calibration(group *set, cairs_error *error)
{
    const study *plan = set->plan;
    size_t bins = (size_t)setting_number(plan->chosen, "bins");
    TRY(group_rank(set, error));
    for (size_t i = 0; i < plan->expected.count; i++)
        record_expected(set, &plan->expected.items[i]);
    for (size_t i = 0; i < plan->risk_count; i++) {
        marker *risks = &set->markers[i];
        record_level(set, risks);
        TRY(record_line(set, risks, error));
        figure tests[2] = {figure_missing(set->case_fault), figure_missing(set->case_fault)};
        if (!set->case_fault)
            TRY(test_fit(tests, set, risks, bins, error));
        record(set,
               (subject){
                   risks->name, "calibration_chi_square",
                   by_design(set, "Hosmer-Lemeshow on Aalen-Johansen risks, allowing for censoring",
                             "Hosmer-Lemeshow")},
               tests[0]);
        record(set,
               (subject){risks->name, "calibration_wald",
                         by_design(set, "Greenwood-Nam-D'Agostino on Aalen-Johansen risks",
                                   "Hosmer-Lemeshow with observed variances, as in iCARE")},
               tests[1]);
        TRY(record_bins(set, risks, bins, SHEET_CALIBRATION, error));
    }
    for (size_t i = first_stratifier(plan); i < plan->markers.count; i++)
        TRY(record_strata(set, &set->markers[i], error));
    return CAIRS_OK;
}

int analyse_percentiles(group *set, cairs_error *error)
{
    const study *plan = set->plan;
    for (size_t i = first_stratifier(plan); i < plan->markers.count; i++)
        TRY(record_bins(set, &set->markers[i], PERCENTILES, SHEET_PERCENTILES, error));
    return CAIRS_OK;
}
