/* Each score's effect per standard deviation, given the covariates, and its pooling over levels. */
#include "stats/distribution.h"
#include "stats/pooling.h"
#include "stats/summary.h"
#include "validate/frame.h"

#include <stdio.h>
#include <stdlib.h>

static const double LOGISTIC_VARIANCE = 3.28986813369645287294; /* pi squared over 3 */

typedef struct effect {
    frame data;
    regression reduced; /* the covariates alone */
    regression full;
    const char *name;
    const char *fault;
    double *predictor;
    double *numbers; /* a start, and the Schoenfeld tests */
} effect;

static void record_effect(const effect *found, const char *statistic, const char *estimator,
                          figure value)
{
    record(found->data.set, (subject){found->name, statistic, estimator},
           found->fault ? figure_missing(found->fault) : value);
}

static void predict(const effect *found, const regression *fit)
{
    const frame *data = &found->data;
    design x = {data->rows, fit->count - !data->is_cox, data->columns};
    linear_predictor(found->predictor, &x, fit->coefficients + !data->is_cox,
                     data->set->plan->work->cpu);
}

/* The rows are in order of time already. For a case-control outcome this is the AUC. */
static int rank_predictor(figure *out, const effect *found, cairs_error *error)
{
    const frame *data = &found->data;
    const group *set = data->set;
    for (size_t i = 0; i < set->people.count; i++)
        set->labels[i] = -1;
    for (size_t i = 0; i < data->rows; i++)
        set->labels[data->people[i]] = 0;
    predict(found, &found->full);
    follow_up *people = NULL;
    ranking ranks = {0};
    int status = follow_up_split(&people, &set->people, set->labels, 1, error);
    if (status == CAIRS_OK)
        status = ranking_new(&ranks, people, found->predictor, error);
    double *scratch = array_new(ranking_scratch(&ranks), sizeof *scratch);
    if (status == CAIRS_OK && !scratch)
        status = FAIL_MEMORY(error);
    if (status == CAIRS_OK) {
        double index = harrell_c(people, &ranks, NULL, scratch, found->predictor).index;
        *out = figure_normal(index, influence_error(found->predictor, data->rows), NAN);
        out->lower = out->lower < 0 ? 0 : out->lower;
        out->upper = out->upper > 1 ? 1 : out->upper;
    }
    free(scratch);
    ranking_release(&ranks);
    follow_up_free_parts(people, 1);
    return status;
}

static int record_likelihood(const effect *found, cairs_error *error)
{
    double gain = 2 * (found->full.log_likelihood - found->reduced.log_likelihood);
    record_effect(found, "likelihood_ratio", "against the covariates alone",
                  figure_chi_square(gain < 0 ? 0 : gain, 1));
    if (found->data.covariates == 0)
        return CAIRS_OK;
    figure index = figure_missing("a model with strata has no one ranking");
    if (!found->fault && !found->data.strata)
        TRY(rank_predictor(&index, found, error));
    record_effect(found, "adjusted_c_index", "Harrell's C of the score with the covariates", index);
    return CAIRS_OK;
}

static void record_schoenfeld(const effect *found)
{
    const double *tests = found->data.schoenfeld + found->data.covariates;
    const char *estimator = "Grambsch-Therneau score test, on Kaplan-Meier time";
    for (size_t global = 0; global < 2; global++)
        record_effect(found, global ? "schoenfeld_global" : "schoenfeld", estimator,
                      isnan(tests[global])
                          ? figure_missing("the events are too few to show a trend in each effect")
                          : figure_chi_square(tests[global], global ? found->full.rank : 1));
}

/* Lee, Goddard, Wray and Visscher (2012), equation 15: from the observed scale, where `share` of
 * the sample are cases, to a normal liability. */
static double to_liability(double observed, double share, double prevalence)
{
    double threshold = -normal_quantile(prevalence);
    double mean = normal_density(threshold) / prevalence;
    double scale = pow((1 - prevalence) / mean, 2) / (share * (1 - share));
    double shift = mean * (share - prevalence) / (1 - prevalence);
    return scale * observed / (1 + scale * shift * (shift - threshold) * observed);
}

/* Gives Nagelkerke's R2 of one model, and that on the logistic and the normal liability scales. */
static int find_explained(double shares[3], const effect *found, const regression *fit,
                          cairs_error *error)
{
    const frame *data = &found->data;
    const study *plan = data->set->plan;
    double count =
        (double)data->rows * (data->weights ? mean_of(data->weights, NULL, data->rows) : 1);
    double cases = mean_of(data->response, data->weights, data->rows);
    double empty = cases * log(cases) + (1 - cases) * log1p(-cases);
    shares[0] = expm1(2 * (empty - fit->log_likelihood / count)) / expm1(2 * empty);
    predict(found, fit);
    double variance = pow(deviation_of(found->predictor, data->rows), 2);
    shares[1] = variance / (variance + LOGISTIC_VARIANCE);
    for (size_t j = 0; j < fit->count; j++)
        shares[1] = fit->infinite[j] ? NAN : shares[1];
    double prevalence = setting_number(plan->chosen, "prevalence");
    if (isnan(prevalence))
        return CAIRS_OK;
    design x = {data->rows, fit->count - 1, data->columns};
    TRY(least_squares(found->numbers, found->predictor, NULL, &x, data->response, data->weights,
                      plan->work->cpu, error));
    for (size_t i = 0; i < data->rows; i++)
        found->predictor[i] *= found->predictor[i];
    double left = mean_of(found->predictor, data->weights, data->rows);
    shares[2] = to_liability(1 - left / (cases * (1 - cases)), cases, prevalence);
    return CAIRS_OK;
}

static int record_explained(const effect *found, cairs_error *error)
{
    double with[3] = {0};
    double without[3] = {0};
    if (!found->fault) {
        TRY(find_explained(with, found, &found->full, error));
        TRY(find_explained(without, found, &found->reduced, error));
    }
    record_effect(found, "nagelkerke_r2", "with the score, less without",
                  figure_of(with[0] - without[0]));
    record_effect(found, "liability_r2", "logistic liability, with the score less without",
                  isnan(with[1] - without[1])
                      ? figure_missing("separation: a covariate's effect is infinite")
                      : figure_of(with[1] - without[1]));
    if (setting_count(found->data.set->plan->chosen, "prevalence"))
        record_effect(found, "normal_liability_r2",
                      "Lee 2012 at the stated prevalence, with the score less without",
                      figure_of(with[2] - without[2]));
    return CAIRS_OK;
}

static int fit_score(effect *found, const marker *score, cairs_error *error)
{
    frame *data = &found->data;
    double *column = frame_extra(data, 0);
    for (size_t i = 0; i < data->rows; i++)
        column[i] = score->values[data->people[i]];
    double mean = mean_of(column, NULL, data->rows);
    double deviation = deviation_of(column, data->rows);
    for (size_t i = 0; i < data->rows; i++)
        column[i] = deviation > 0 ? (column[i] - mean) / deviation : 0;
    size_t count = found->reduced.count;
    bool is_finite = !found->reduced.problem;
    for (size_t j = 0; j < count; j++) {
        found->numbers[j] = found->reduced.coefficients[j];
        is_finite &= !found->reduced.infinite[j];
    }
    found->numbers[count] = 0;
    data->start = is_finite ? found->numbers : NULL;
    regression_release(&found->full);
    return frame_fit(&found->full, data, 1, error);
}

/* Names the first covariate that the fit could not use, if there is one. */
static void remark_on_covariates(figure *value, const effect *found, char *text, size_t size)
{
    const frame *data = &found->data;
    for (size_t j = 0; !value->reason && j < data->covariates; j++) {
        size_t index = j + !data->is_cox;
        if (!regression_fault(&found->full, index))
            continue;
        snprintf(text, size, "covariate %s %s", data->set->plan->covariates.items[j].name,
                 found->full.infinite[index]
                     ? "separates the outcomes, so some people add nothing"
                     : "has a constant or collinear term, which is left out");
        value->reason = text;
    }
}

static int record_score(effect *found, marker *score, cairs_error *error)
{
    const frame *data = &found->data;
    const group *set = data->set;
    figure value = figure_missing(!marker_may_be_measured(set, score) ? SMALL_CELL
                                  : data->is_cox                      ? set->follow_up_fault
                                                                      : set->case_fault);
    if (!value.reason) {
        TRY(fit_score(found, score, error));
        TRY(frame_coefficient(&value, data, &found->full, frame_index(data, 0), error));
    }
    found->name = score->name;
    found->fault = isnan(value.estimate) ? value.reason : NULL;
    const char *estimator =
        data->is_cox    ? "per SD in the group; Cox over all follow-up, with Efron ties"
        : data->weights ? "per SD in the group; logistic at the horizon, with censoring weights"
                        : "per SD in the group; logistic";
    char remark[384];
    value = figure_exponential(value);
    remark_on_covariates(&value, found, remark, sizeof remark);
    record_effect(found, data->is_cox ? "hazard_ratio" : "odds_ratio", estimator, value);
    /* A weighted likelihood gives no test. */
    if (!data->weights)
        TRY(record_likelihood(found, error));
    if (!data->is_cox)
        return record_explained(found, error);
    record_schoenfeld(found);
    return CAIRS_OK;
}

static int analyse_effects(group *set, bool is_cox, cairs_error *error)
{
    const study *plan = set->plan;
    if (plan->markers.count == plan->risk_count)
        return CAIRS_OK;
    if (plan->min_cell > 1)
        TRY(group_rank(set, error));
    effect found = {0};
    found.predictor = array_new(set->people.count, sizeof *found.predictor);
    found.numbers = array_new(2 * (plan->covariates.count + 2), sizeof *found.numbers);
    frame_request request = {is_cox, .is_adjusted = true, .extras = 1};
    int status = found.predictor && found.numbers ? frame_new(&found.data, set, request, error)
                                                  : FAIL_MEMORY(error);
    if (status == CAIRS_OK) {
        status = frame_fit(&found.reduced, &found.data, 0, error);
        found.data.schoenfeld = found.numbers + plan->covariates.count + 2;
    }
    for (size_t i = plan->risk_count; status == CAIRS_OK && i < plan->markers.count; i++)
        status = record_score(&found, &set->markers[i], error);
    regression_release(&found.reduced);
    regression_release(&found.full);
    frame_release(&found.data);
    free(found.predictor);
    free(found.numbers);
    return status;
}

int analyse_hazard(group *set, cairs_error *error)
{
    return set->plan->time ? analyse_effects(set, true, error) : CAIRS_OK;
}

int analyse_odds(group *set, cairs_error *error)
{
    return analyse_effects(set, false, error);
}

/* ---- Across the levels of a grouping ---- */

static const struct {
    const char *name;
    bool is_ratio; /* pooled as a logarithm; the others are as log odds */
} POOLED[] = {{"hazard_ratio", true},
              {"odds_ratio", true},
              {"expected_over_observed", true},
              {"predicted_over_observed", true},
              {"c_index", false},
              {"auc", false}};

static void record_pooled(findings *found, scope whom, const char *model, size_t which,
                          const double *estimates, const double *errors, size_t count)
{
    static const char *const PARTS[4][2] = {{"fixed", "inverse-variance mean"},
                                            {"random", "DerSimonian-Laird mean"},
                                            {"heterogeneity", "Cochran's Q"},
                                            {"i2", "Higgins and Thompson"}};
    pooled all = count > 1 ? pool_estimates(estimates, errors, count) : (pooled){0};
    figure (*restore)(double, double) = POOLED[which].is_ratio ? figure_ratio : figure_share;
    figure values[4] = {restore(all.fixed, all.fixed_error), restore(all.random, all.random_error),
                        figure_chi_square(all.heterogeneity, count > 1 ? count - 1 : 0),
                        figure_of(all.inconsistency)};
    for (size_t part = 0; part < 4; part++) {
        char name[64];
        char estimator[64];
        snprintf(estimator, sizeof estimator, "%s, over %zu levels", PARTS[part][1], count);
        snprintf(name, sizeof name, "%s_%s", POOLED[which].name, PARTS[part][0]);
        findings_add(found, whom, (subject){model, name, estimator},
                     count > 1 ? values[part] : figure_missing("fewer than two levels have one"));
    }
}

static void pool_statistic(findings *found, size_t first, size_t end, scope whom, size_t which)
{
    double estimates[MOST_LEVELS];
    double errors[MOST_LEVELS];
    size_t count = 0;
    finding lead = found->items[first];
    for (const finding *item = found->items + first; item < found->items + end; item++) {
        if (item->text[TEXT_MODEL] != lead.text[TEXT_MODEL] ||
            item->text[TEXT_STATISTIC] != lead.text[TEXT_STATISTIC] ||
            !(item->value.error > 0 && item->value.estimate > 0) || count == MOST_LEVELS)
            continue;
        bool is_ratio = POOLED[which].is_ratio;
        double estimate = item->value.estimate;
        estimates[count] = is_ratio ? log(estimate) : logit(estimate);
        errors[count] = item->value.error / (is_ratio ? 1 : estimate * (1 - estimate));
        count += isfinite(estimates[count]) != 0;
    }
    char *model = strdup(finding_text(found, &lead, TEXT_MODEL));
    found->failed |= !model;
    record_pooled(found, whom, model, which, estimates, errors, count);
    free(model);
}

void pool_levels(findings *found, size_t first, scope whom)
{
    size_t end = found->count;
    for (size_t i = first;
         i < end && found->items[i].text[TEXT_GROUP] == found->items[first].text[TEXT_GROUP]; i++)
        for (size_t which = 0; which < COUNT_OF(POOLED); which++)
            if (!strcmp(finding_text(found, &found->items[i], TEXT_STATISTIC), POOLED[which].name))
                pool_statistic(found, i, end, whom, which);
}
