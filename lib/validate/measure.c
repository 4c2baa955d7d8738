#include "validate/measure.h"

#include "base/random.h"
#include "stats/distribution.h"
#include "stats/linear.h"
#include "stats/summary.h"

#include <stdio.h>
#include <stdlib.h>

static const measure_kind *const KINDS[] = {
    &CONCORDANCE, &AREA_UNDER_CURVE, &BRIER_SCORE,      &CLASSIFICATION,
    &NRI,         &NRI_CONTINUOUS,   &NRI_KAPLAN_MEIER, &NRI_KAPLAN_MEIER_CONTINUOUS};

typedef struct survey {
    group *set;
    measure *measures;
    size_t count, capacity;
    size_t scratch_size;
    double *scratch;
    double *influences; /* of a measure and of its baseline */

    size_t resamples;
    uint64_t seed;
    double **rooms;  /* a worker's weights, censoring weights and scratch */
    double *samples; /* by resample, measure and value */
    double *series;  /* one value over the resamples */
} survey;

static size_t value_count(const measure_kind *kind)
{
    size_t count = 0;
    while (count < MOST_VALUES && kind->statistics[count].name)
        count++;
    return count;
}

/* ---- What to measure ---- */

static int add_measure(survey *all, measure item, cairs_error *error)
{
    const group *set = all->set;
    if (!ARRAY_RESERVE(all->measures, all->capacity, all->count + 1))
        return FAIL_MEMORY(error);
    measure *added = &all->measures[all->count++];
    *added = item;
    if (!item.kind->takes_all_follow_up)
        added->fault = item.kind == &BRIER_SCORE ? set->horizon_fault : set->case_fault;
    else
        added->fault = set->follow_up_fault;
    marker *values = &set->markers[item.marker];
    if (!marker_may_be_measured(set, values) ||
        (item.threshold > 0 && !marker_may_cut_at(set, values, item.threshold)))
        added->fault = SMALL_CELL;
    return item.kind->takes_pair ? measure_find_moves(added, set, error) : CAIRS_OK;
}

/* Measures of one kind and threshold stand together, in the order of their markers. */
static int add_kind(survey *all, const measure_kind *kind, cairs_error *error)
{
    const study *plan = all->set->plan;
    size_t markers = kind->takes_scores ? plan->markers.count : plan->risk_count;
    for (size_t cut = 0; cut < (kind->takes_threshold ? plan->threshold_count : 1); cut++) {
        double threshold = kind->takes_threshold ? plan->thresholds[cut] : 0;
        for (size_t later = 0; later < markers; later++)
            for (size_t earlier = 0; earlier < (kind->takes_pair ? later : 1); earlier++)
                TRY(add_measure(all, (measure){kind, later, earlier, threshold}, error));
    }
    return CAIRS_OK;
}

/* ---- Resampling ---- */

/* Draws `count` people with replacement. It counts the draws that fall in each stretch of people
 * first, so that placing them stays within the cache. `stretches` is scratch. */
static void draw_weights(double *weights, double *stretches, size_t count, generator dice)
{
    enum { STRETCH = 1 << 12 };
    memset(stretches, 0, (count / STRETCH + 1) * sizeof *stretches);
    for (size_t i = 0; i < count; i++)
        stretches[random_below(&dice, count) / STRETCH]++;
    for (size_t first = 0; first < count; first += STRETCH) {
        size_t size = count - first < STRETCH ? count - first : STRETCH;
        memset(weights + first, 0, size * sizeof *weights);
        for (size_t left = (size_t)stretches[first / STRETCH]; left > 0; left--)
            weights[first + random_below(&dice, size)]++;
    }
}

static int resample(void *context, size_t worker, size_t task, cairs_error *error)
{
    const survey *all = context;
    const group *set = all->set;
    size_t count = set->people.count;
    if (!all->rooms[worker])
        all->rooms[worker] = array_new(2 * count + all->scratch_size, sizeof **all->rooms);
    double *weights = all->rooms[worker];
    if (!weights)
        return FAIL_MEMORY(error);
    draw_weights(weights, weights + count, count, random_stream(all->seed, task));
    draw sample = {set, weights, set->plan->time ? weights + count : weights, weights + 2 * count};
    bool reaches = !set->horizon_fault &&
                   (!set->plan->time ||
                    censoring_weights(weights + count, &set->people, weights, set->plan->horizon));
    for (size_t i = 0; i < all->count; i++) {
        const measure *item = &all->measures[i];
        double *values = all->samples + (task * all->count + i) * MOST_VALUES;
        for (size_t k = 0; k < MOST_VALUES; k++)
            values[k] = NAN;
        if (!item->fault && (reaches || item->kind->takes_all_follow_up))
            item->kind->evaluate(item, &sample, values, NULL);
    }
    return CAIRS_OK;
}

/* The percentile interval, and the p-value that inverts it. */
static int figure_resampled(figure *value, const survey *all, const measure *item,
                            const measure *baseline, size_t which, cairs_error *error)
{
    size_t count = 0;
    for (size_t task = 0; task < all->resamples; task++) {
        const double *values = all->samples + task * all->count * MOST_VALUES + which;
        all->series[count] = values[(item - all->measures) * MOST_VALUES] -
                             (baseline ? values[(baseline - all->measures) * MOST_VALUES] : 0);
        count += isfinite(all->series[count]) != 0;
    }
    if (count < 2 || count * 10 < all->resamples * 9) {
        value->reason = "no interval: it is undefined in over a tenth of the resamples";
        return CAIRS_OK;
    }
    TRY(sort_values(all->series, count, error));
    if (all->series[count - 1] - all->series[0] < 1e-13) {
        value->reason = "no interval: it is the same in every resample";
        return CAIRS_OK;
    }
    double tail = fmin((double)sorted_count_through(all->series, count, 0),
                       (double)(count - sorted_count_below(all->series, count, 0)));
    value->lower = sorted_quantile(all->series, count, 0.025);
    value->upper = sorted_quantile(all->series, count, 0.975);
    value->p = fmin(1, 2 * (tail + 1) / (double)(count + 1));
    value->error = deviation_of(all->series, count);
    return CAIRS_OK;
}

/* ---- Recording ---- */

static figure figure_on_scale(double estimate, double deviation, value_scale scale)
{
    figure value = figure_normal(estimate, deviation, 0);
    if (scale == SCALE_LOGIT) {
        value = figure_share(logit(estimate), deviation / (estimate * (1 - estimate)));
        value.estimate = estimate;
    } else if (scale == SCALE_CLIPPED && !value.reason) {
        value.lower = fmax(value.lower, 0);
        value.upper = fmin(value.upper, 1);
    }
    return value;
}

/* Fills the values and influences of `item`, less those of `baseline` if there is one. */
static void evaluate_difference(const survey *all, const measure *item, const measure *baseline,
                                double *values)
{
    const group *set = all->set;
    size_t size = value_count(item->kind) * set->people.count;
    draw sample = {set, NULL, set->known, all->scratch};
    item->kind->evaluate(item, &sample, values, all->influences);
    if (!baseline)
        return;
    double others[MOST_VALUES] = {0};
    item->kind->evaluate(baseline, &sample, others,
                         all->influences ? all->influences + size : NULL);
    add_multiple(values, -1, others, MOST_VALUES, CPU_PORTABLE);
    if (all->influences)
        add_multiple(all->influences, -1, all->influences + size, size, set->plan->work->cpu);
}

static int find_figure(figure *value, const survey *all, const measure *item,
                       const measure *baseline, size_t which, cairs_error *error)
{
    const group *set = all->set;
    value_scale scale = item->kind->statistics[which].scale;
    size_t count = set->people.count;
    if (isnan(value->estimate))
        value->reason = item->kind->takes_threshold ? "nobody is on that side of the threshold"
                                                    : "no two people can be compared";
    else if (scale == SCALE_COUNT)
        return CAIRS_OK;
    else if (all->resamples)
        TRY(figure_resampled(value, all, item, baseline, which, error));
    else
        *value = figure_on_scale(value->estimate,
                                 influence_error(all->influences + which * count, count),
                                 baseline ? SCALE_FREE : scale);
    size_t cases = item->kind->takes_all_follow_up && !value->reason
                       ? tally_of(&set->people, INFINITY).cases
                       : set->total.cases;
    if (cases < 2 && !value->reason) {
        *value = figure_of(value->estimate);
        value->reason = "no interval: there are fewer than two events";
    }
    if (!baseline && !item->kind->takes_pair)
        value->p = NAN;
    return CAIRS_OK;
}

static int record_measure(const survey *all, const measure *item, const measure *baseline,
                          cairs_error *error)
{
    const group *set = all->set;
    const measure_kind *kind = item->kind;
    const char *fault = item->fault;
    if (baseline && baseline->fault && fault != SMALL_CELL)
        fault = baseline->fault;
    /* The variance of a paired difference tells how many people the two risks disagree about. */
    if (baseline && kind->takes_threshold &&
        !categories_are_safe(set, &set->markers[baseline->marker], &set->markers[item->marker]))
        fault = SMALL_CELL;
    double values[MOST_VALUES] = {0};
    if (!fault)
        evaluate_difference(all, item, baseline, values);
    set->found->section = (int)kind->topic;
    char name[64];
    char estimator[192];
    snprintf(estimator, sizeof estimator, "%s; %s",
             by_design(set, kind->timed_estimator, kind->plain_estimator),
             all->resamples ? "percentile bootstrap" : "influence function");
    subject what = {set->markers[item->marker].name, name, estimator, item->threshold};
    if (baseline || kind->takes_pair)
        what.baseline = set->markers[baseline ? baseline->marker : item->baseline].name;
    for (size_t k = 0; k < value_count(kind); k++) {
        bool is_count = kind->statistics[k].scale == SCALE_COUNT;
        if (is_count && (baseline || set->plan->min_cell > 1))
            continue;
        figure value = fault ? figure_missing(fault) : figure_of(values[k]);
        if (!fault)
            TRY(find_figure(&value, all, item, baseline, k, error));
        snprintf(name, sizeof name, "%s%s", kind->statistics[k].name,
                 baseline ? "_difference" : "");
        what.estimator = is_count ? "count" : estimator;
        record(set, what, value);
    }
    return job_report(set->plan->work, "measuring", NAN, error);
}

/* A risk is compared with each risk before it, and a score with the first score. */
static int record_all(const survey *all, cairs_error *error)
{
    size_t risks = all->set->plan->risk_count;
    for (size_t i = 0; i < all->count; i++) {
        const measure *item = &all->measures[i];
        TRY(record_measure(all, item, NULL, error));
        size_t first = item->marker < risks ? 0 : risks;
        size_t end = item->marker <= risks ? item->marker : risks + 1;
        for (size_t earlier = first; !item->kind->takes_pair && earlier < end; earlier++)
            TRY(record_measure(all, item, item - (item->marker - earlier), error));
    }
    return CAIRS_OK;
}

static int run_survey(survey *all, cairs_error *error)
{
    group *set = all->set;
    const study *plan = set->plan;
    size_t most_values = 0;
    for (size_t i = 0; i < COUNT_OF(KINDS); i++) {
        const measure_kind *kind = KINDS[i];
        if (!plan->wanted[kind->topic] ||
            !by_design(set, kind->timed_estimator, kind->plain_estimator))
            continue;
        TRY(group_rank(set, error));
        TRY(add_kind(all, kind, error));
        most_values = value_count(kind) > most_values ? value_count(kind) : most_values;
    }
    if (all->count == 0)
        return CAIRS_OK;
    all->scratch_size = set->people.count;
    for (size_t i = 0; i < plan->markers.count; i++)
        if (ranking_scratch(&set->markers[i].ranks) > all->scratch_size)
            all->scratch_size = ranking_scratch(&set->markers[i].ranks);
    all->scratch = array_new(all->scratch_size, sizeof *all->scratch);
    if (all->resamples == 0) {
        all->influences = array_new(2 * most_values * set->people.count, sizeof *all->influences);
        return all->scratch && all->influences ? record_all(all, error) : FAIL_MEMORY(error);
    }
    all->rooms = array_new(plan->work->threads, sizeof *all->rooms);
    all->samples = array_new(all->resamples * all->count, MOST_VALUES * sizeof *all->samples);
    all->series = array_new(all->resamples, sizeof *all->series);
    if (!all->scratch || !all->rooms || !all->samples || !all->series)
        return FAIL_MEMORY(error);
    TRY(job_run(plan->work, "resampling", all->resamples, resample, all, error));
    return record_all(all, error);
}

int analyse_measures(group *set, cairs_error *error)
{
    const settings *chosen = set->plan->chosen;
    survey all = {set, .resamples = (size_t)setting_number(chosen, "bootstrap"),
                  .seed = (uint64_t)setting_number(chosen, "seed")};
    int status = run_survey(&all, error);
    for (size_t i = 0; i < all.count; i++)
        free(all.measures[i].moves);
    for (size_t i = 0; all.rooms && i < set->plan->work->threads; i++)
        free(all.rooms[i]);
    free(all.measures);
    free(all.scratch);
    free(all.influences);
    free((void *)all.rooms);
    free(all.samples);
    free(all.series);
    return status;
}
