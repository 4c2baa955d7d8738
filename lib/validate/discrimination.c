/* The measures of one marker, and the decision curve. */
#include "stats/summary.h"
#include "validate/measure.h"

static void evaluate_concordance(const measure *which, const draw *sample, double *values,
                                 double *influences)
{
    concordance pairs = harrell_c(&sample->set->people, &sample->set->markers[which->marker].ranks,
                                  sample->weights, sample->scratch, influences);
    values[0] = pairs.index;
    values[1] = pairs.concordant;
    values[2] = pairs.discordant;
    values[3] = pairs.tied;
}

const measure_kind CONCORDANCE = {ANALYSIS_CONCORDANCE,
                                  "Harrell's C over all follow-up, with competing events censored",
                                  "Harrell's C, which without follow-up is the AUC",
                                  evaluate_concordance,
                                  {{"c_index", SCALE_CLIPPED},
                                   {"pairs_concordant", SCALE_COUNT},
                                   {"pairs_discordant", SCALE_COUNT},
                                   {"pairs_tied", SCALE_COUNT}},
                                  .takes_scores = true,
                                  .takes_all_follow_up = true};

static void evaluate_area(const measure *which, const draw *sample, double *values,
                          double *influences)
{
    const group *set = sample->set;
    double horizon = set->plan->horizon;
    values[0] = area_under_curve(&set->people, &set->markers[which->marker].ranks, sample->known,
                                 horizon, sample->scratch, influences);
    if (!influences)
        return;
    group_finish_influence(set, influences);
    /* DeLong's variance is unbiased among the controls and among the cases. */
    double sizes[2] = {(double)(set->total.people - set->total.cases), (double)set->total.cases};
    double scales[2] = {sqrt(sizes[0] / (sizes[0] - 1)), sqrt(sizes[1] / (sizes[1] - 1))};
    for (size_t i = 0; !set->plan->time && i < set->people.count; i++)
        influences[i] *= scales[is_case(&set->people, i, horizon)];
}

const measure_kind AREA_UNDER_CURVE = {
    ANALYSIS_AUC,
    "at the horizon, with censoring weights; competing events are controls",
    "Mann-Whitney, with DeLong's variance",
    evaluate_area,
    {{"auc", SCALE_CLIPPED}},
    .takes_scores = true};

/* Takes each person's part of a weighted mean. With follow-up, finishing them centres them. */
static void finish_mean(const group *set, double *influence, double mean)
{
    for (size_t i = 0; !set->plan->time && i < set->people.count; i++)
        influence[i] -= mean / (double)set->people.count;
    group_finish_influence(set, influence);
}

static void evaluate_brier(const measure *which, const draw *sample, double *values,
                           double *influences)
{
    const group *set = sample->set;
    const double *risks = set->markers[which->marker].values;
    double share = 1 / (double)set->people.count;
    double sum = 0;
    for (size_t i = 0; i < set->people.count; i++) {
        double miss = is_case(&set->people, i, set->plan->horizon) - risks[i];
        double part = share * sample->known[i] * miss * miss;
        sum += part;
        if (influences)
            influences[i] = part;
    }
    values[0] = sum;
    if (influences)
        finish_mean(set, influences, sum);
}

const measure_kind BRIER_SCORE = {ANALYSIS_CALIBRATION,
                                  "mean squared error at the horizon, with censoring weights",
                                  "mean squared error",
                                  evaluate_brier,
                                  {{"brier", SCALE_CLIPPED}}};

enum { TRUE_NEGATIVE, FALSE_POSITIVE, FALSE_NEGATIVE, TRUE_POSITIVE, CELLS, SHARES = 4 };

static int cell_of(const group *set, const measure *which, size_t person)
{
    return 2 * is_case(&set->people, person, set->plan->horizon) +
           (set->markers[which->marker].values[person] >= which->threshold);
}

static void evaluate_classification(const measure *which, const draw *sample, double *values,
                                    double *influences)
{
    /* Each share is its first cell over the two. */
    static const int PARTS[SHARES][2] = {{TRUE_POSITIVE, FALSE_NEGATIVE},
                                         {TRUE_NEGATIVE, FALSE_POSITIVE},
                                         {TRUE_POSITIVE, FALSE_POSITIVE},
                                         {TRUE_NEGATIVE, FALSE_NEGATIVE}};
    const group *set = sample->set;
    size_t count = set->people.count;
    double cells[CELLS] = {0};
    for (size_t i = 0; i < count; i++)
        cells[cell_of(set, which, i)] += sample->known[i];
    double slopes[SHARES + 1][CELLS] = {{0}};
    for (size_t k = 0; k < SHARES; k++) {
        double total = cells[PARTS[k][0]] + cells[PARTS[k][1]];
        values[k] = cells[PARTS[k][0]] / total;
        slopes[k][PARTS[k][0]] = (1 - values[k]) / total;
        slopes[k][PARTS[k][1]] = -values[k] / total;
    }
    double odds = which->threshold / (1 - which->threshold);
    values[SHARES] = (cells[TRUE_POSITIVE] - odds * cells[FALSE_POSITIVE]) / (double)count;
    slopes[SHARES][TRUE_POSITIVE] = 1 / (double)count;
    slopes[SHARES][FALSE_POSITIVE] = -odds / (double)count;
    for (size_t k = 0; influences && k <= SHARES; k++) {
        for (size_t i = 0; i < count; i++)
            influences[k * count + i] = sample->known[i] * slopes[k][cell_of(set, which, i)];
        finish_mean(set, influences + k * count, k == SHARES ? values[k] : 0);
    }
}

const measure_kind CLASSIFICATION = {
    ANALYSIS_THRESHOLDS,
    "at the horizon, with censoring weights; competing events are controls",
    "from the counts of cases and controls",
    evaluate_classification,
    {{"sensitivity", SCALE_LOGIT},
     {"specificity", SCALE_LOGIT},
     {"ppv", SCALE_LOGIT},
     {"npv", SCALE_LOGIT},
     {"net_benefit", SCALE_FREE}},
    .takes_threshold = true};

/* Net benefit (Vickers and Elkin 2006), at thresholds up to one and a half times the highest. */
static void record_decisions(const group *set, marker *risks, double prevalence)
{
    enum { STEPS = 60 };
    const study *plan = set->plan;
    double highest = fmin(1.5 * plan->thresholds[plan->threshold_count - 1], 0.99);
    double count = (double)set->people.count;
    double above[2] = {count * (1 - prevalence), count * prevalence};
    size_t rank = 0;
    for (int step = 1; step <= STEPS; step++) {
        double threshold = highest * step / STEPS;
        for (; rank < set->people.count && risks->ranks.sorted[rank] < threshold; rank++) {
            uint32_t person = risks->ranks.order[rank];
            above[is_case(&set->people, person, plan->horizon)] -= set->known[person];
        }
        double odds = threshold / (1 - threshold);
        double benefit = rank < set->people.count ? (above[1] - odds * above[0]) / count : 0;
        const double numbers[] = {threshold, benefit, prevalence - odds * (1 - prevalence)};
        if (marker_may_cut(set, risks, rank))
            findings_add_row(set->found, set->whom, SHEET_DECISION_CURVE, (subject){risks->name},
                             numbers, NULL);
    }
}

int analyse_decisions(group *set, cairs_error *error)
{
    if (set->case_fault || !group_shows_tables(set))
        return CAIRS_OK;
    TRY(group_rank(set, error));
    double prevalence = observed_risk(set, &set->people).estimate;
    for (size_t i = 0; i < set->plan->risk_count; i++)
        record_decisions(set, &set->markers[i], prevalence);
    return CAIRS_OK;
}
