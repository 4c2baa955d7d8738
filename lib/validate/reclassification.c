/* How a later risk moves people between the categories of an earlier one. */
#include "stats/linear.h"
#include "stats/summary.h"
#include "validate/frame.h"
#include "validate/measure.h"

#include <stdlib.h>

enum { MOVE_DOWN, MOVE_NONE, MOVE_UP, MOVES };

static const char *const MOVE_NAMES[MOVES] = {"down", "same", "up"};

static size_t category_of(const study *plan, double risk)
{
    size_t category = 0;
    for (size_t i = 0; i < plan->threshold_count; i++)
        category += risk >= plan->thresholds[i];
    return category;
}

static int move_between(double before, double after)
{
    return MOVE_NONE + (after > before) - (after < before);
}

static void label_moves(const group *set, const marker *earlier, const marker *later)
{
    for (size_t i = 0; i < set->people.count; i++)
        set->labels[i] = move_between((double)category_of(set->plan, earlier->values[i]),
                                      (double)category_of(set->plan, later->values[i]));
}

/* ---- What min-cell allows ---- */

/* Returns the number of cells. */
static size_t label_categories(const group *set, const marker *earlier, const marker *later)
{
    size_t side = set->plan->threshold_count + 1;
    for (size_t i = 0; i < set->people.count; i++)
        set->labels[i] = (int32_t)(category_of(set->plan, earlier->values[i]) * side +
                                   category_of(set->plan, later->values[i]));
    return side * side;
}

bool categories_are_safe(const group *set, const marker *earlier, const marker *later)
{
    return set->plan->min_cell < 2 || labels_are_safe(set, label_categories(set, earlier, later));
}

/* Labels the moves. If they all cross one threshold, they and the margins give the whole table. */
static bool moves_are_safe(const group *set, const marker *earlier, const marker *later)
{
    double above = 0;
    double through = 1;
    for (size_t i = 0; set->plan->min_cell > 1 && i < set->people.count; i++) {
        double before = earlier->values[i];
        double after = later->values[i];
        if (category_of(set->plan, before) != category_of(set->plan, after)) {
            above = fmax(above, fmin(before, after));
            through = fmin(through, fmax(before, after));
        }
    }
    bool is_safe = category_of(set->plan, above) >= category_of(set->plan, through) ||
                   categories_are_safe(set, earlier, later);
    label_moves(set, earlier, later);
    return is_safe && labels_are_safe(set, MOVES);
}

/* ---- Net reclassification improvement (Pencina, D'Agostino and Steyerberg 2011) ---- */

int measure_find_moves(measure *pair, const group *set, cairs_error *error)
{
    const marker *earlier = &set->markers[pair->baseline];
    const marker *later = &set->markers[pair->marker];
    pair->moves = array_new(set->people.count, sizeof *pair->moves);
    if (!pair->moves)
        return FAIL_MEMORY(error);
    bool is_continuous = pair->kind->is_continuous;
    bool is_safe = moves_are_safe(set, earlier, later);
    for (size_t i = 0; i < set->people.count; i++) {
        int move =
            is_continuous ? move_between(earlier->values[i], later->values[i]) : set->labels[i];
        pair->moves[i] = (int8_t)(move - MOVE_NONE);
        /* Moves between categories, where they are shown, could be subtracted from these. */
        set->labels[i] = MOVES * move + (is_safe ? set->labels[i] : 0);
    }
    if (!(is_continuous ? labels_are_safe(set, (size_t)MOVES * MOVES) : is_safe))
        pair->fault = SMALL_CELL;
    return CAIRS_OK;
}

/* Adds the share of everyone who move one way, and the share who do and have the outcome, each with
 * the sign of the move. `influence` is that of the second, but for its centre. */
static void add_movers(const measure *pair, const draw *sample, int move, double *moved,
                       double *cases, double *influence)
{
    const follow_up *people = &sample->set->people;
    double horizon = sample->set->plan->horizon;
    double *weights = sample->scratch;
    double total = 0;
    for (size_t i = 0; i < people->count; i++)
        total += weights[i] = (pair->moves[i] == move) * (sample->weights ? sample->weights[i] : 1);
    double share = move * total / (double)people->count;
    double risk = incidence_at(people, weights, horizon, pair->kind->incidence).risk;
    *moved += share;
    *cases += share * risk;
    if (!influence)
        return;
    incidence_add_influence(influence, share, people, weights, horizon, pair->kind->incidence);
    add_multiple(influence, move * risk / (double)people->count, weights, people->count,
                 CPU_PORTABLE);
}

static void evaluate_improvement(const measure *pair, const draw *sample, double *values,
                                 double *influences)
{
    const follow_up *people = &sample->set->people;
    double horizon = sample->set->plan->horizon;
    size_t count = people->count;
    if (influences)
        memset(influences, 0, 2 * count * sizeof *influences);
    double moved = 0;
    double cases = 0;
    add_movers(pair, sample, 1, &moved, &cases, influences);
    add_movers(pair, sample, -1, &moved, &cases, influences);
    double risk = incidence_at(people, sample->weights, horizon, pair->kind->incidence).risk;
    values[1] = cases / risk;
    values[2] = (cases - moved) / (1 - risk);
    values[0] = values[1] + values[2];
    if (!influences)
        return;
    incidence_add_influence(influences + count, 1, people, NULL, horizon, pair->kind->incidence);
    for (size_t i = 0; i < count; i++) {
        double on_cases = influences[i] - cases / (double)count;
        double on_moved = (pair->moves[i] - moved) / (double)count;
        double on_risk = influences[count + i];
        influences[count + i] = (on_cases - values[1] * on_risk) / risk;
        influences[2 * count + i] = (on_cases - on_moved + values[2] * on_risk) / (1 - risk);
        influences[i] = influences[count + i] + influences[2 * count + i];
    }
}

#define IMPROVEMENT(name, timed, plain, continuous, kind)                                          \
    {                                                                                              \
        ANALYSIS_RECLASSIFICATION, timed, plain, evaluate_improvement,                             \
            {{name}, {name "_events"}, {name "_nonevents"}},                                       \
            .takes_pair = true, .is_continuous = (continuous), .incidence = (kind)                 \
    }

const measure_kind NRI =
    IMPROVEMENT("nri", "between the thresholds' categories, by Aalen-Johansen",
                "between the thresholds' categories, by counts", false, INCIDENCE_AALEN_JOHANSEN);
const measure_kind NRI_CONTINUOUS =
    IMPROVEMENT("nri_continuous", "any change in risk, by Aalen-Johansen",
                "any change in risk, by counts", true, INCIDENCE_AALEN_JOHANSEN);
const measure_kind NRI_KAPLAN_MEIER =
    IMPROVEMENT("nri_km", "between the thresholds' categories, by Kaplan-Meier", NULL, false,
                INCIDENCE_KAPLAN_MEIER);
const measure_kind NRI_KAPLAN_MEIER_CONTINUOUS = IMPROVEMENT(
    "nri_km_continuous", "any change in risk, by Kaplan-Meier", NULL, true, INCIDENCE_KAPLAN_MEIER);

/* ---- The table ---- */

static bool may_cut_categories(const group *set, marker *risks)
{
    bool safe = true;
    for (size_t i = 0; safe && i < set->plan->threshold_count; i++)
        safe = marker_may_cut_at(set, risks, set->plan->thresholds[i]);
    return safe;
}

/* `side` is 0 for the three moves, which have no categories. */
static int record_cells(const group *set, subject what, size_t side, cairs_error *error)
{
    const study *plan = set->plan;
    size_t count = side ? side * side : MOVES;
    follow_up *parts = NULL;
    int status = follow_up_split(&parts, &set->people, set->labels, count, error);
    for (size_t cell = 0; status == CAIRS_OK && cell < count; cell++) {
        tally counts = tally_of(&parts[cell], plan->horizon);
        double numbers[9] = {NAN, NAN, NAN, NAN, (double)counts.people, (double)counts.cases};
        for (size_t k = 0; side && k < 2; k++) {
            size_t category = k ? cell % side : cell / side;
            numbers[2 * k] = category ? plan->thresholds[category - 1] : 0;
            numbers[2 * k + 1] = category < plan->threshold_count ? plan->thresholds[category] : 1;
        }
        what.statistic = MOVE_NAMES[side ? (size_t)move_between(numbers[0], numbers[2]) : cell];
        const char *reason = figure_describe(numbers + 6, observed_risk(set, &parts[cell]));
        findings_add_row(set->found, set->whom, SHEET_RECLASSIFICATION, what, numbers, reason);
    }
    follow_up_free_parts(parts, count);
    return status;
}

/* A table with a small cell shrinks to its three moves. */
static int record_table(const group *set, marker *earlier, marker *later, cairs_error *error)
{
    subject what = {later->name, .baseline = earlier->name};
    if (labels_are_safe(set, label_categories(set, earlier, later)) &&
        may_cut_categories(set, earlier) && may_cut_categories(set, later))
        return record_cells(set, what, set->plan->threshold_count + 1, error);
    return moves_are_safe(set, earlier, later) ? record_cells(set, what, 0, error) : CAIRS_OK;
}

int analyse_reclassification(group *set, cairs_error *error)
{
    if (set->horizon_fault || !group_shows_tables(set))
        return CAIRS_OK;
    TRY(group_rank(set, error));
    for (size_t later = 1; later < set->plan->risk_count; later++)
        for (size_t earlier = 0; earlier < later; earlier++)
            TRY(record_table(set, &set->markers[earlier], &set->markers[later], error));
    return CAIRS_OK;
}

/* ---- The band of uncertain risk, split by the later risk (Ratman 2025) ---- */

enum { BAND_LOW, BAND_HIGH, BAND_OUTSIDE, BAND_PARTS };

/* The split could be subtracted from the table of categories if that is shown, and otherwise from
 * the people whom the later risk calls high, or from those who move up. */
static bool split_is_safe(const group *set, marker *earlier, marker *later, double low, double high)
{
    const study *plan = set->plan;
    if (plan->min_cell < 2)
        return true;
    bool has_table = categories_are_safe(set, earlier, later);
    bool has_moves = moves_are_safe(set, earlier, later);
    size_t side = plan->threshold_count + 3;
    tally other_risers = {0};
    for (size_t i = 0; i < set->people.count; i++) {
        double before = earlier->values[i];
        double after = later->values[i];
        bool is_inside = before >= low && before < high;
        if (has_moves && set->labels[i] == MOVE_UP && !(is_inside && after >= high))
            tally_add(&other_risers, set, i);
        size_t row =
            has_table ? category_of(plan, before) + (before >= low) + (before >= high) : is_inside;
        size_t column = (has_table ? category_of(plan, after) : 0) + (after >= high);
        set->labels[i] = (int32_t)(row * side + column);
    }
    return labels_are_safe(set, side * side) && tally_is_safe(plan, other_risers) &&
           marker_may_cut_at(set, earlier, low) && marker_may_cut_at(set, earlier, high);
}

static void record_band(const group *set, subject what, const follow_up *parts, const char *fault)
{
    static const char *const NAMES[2][4] = {
        {"split_low_n", "split_low_events", "split_low_risk", "split_low_risk_km"},
        {"split_high_n", "split_high_events", "split_high_risk", "split_high_risk_km"}};
    const char *estimators[4] = {"count", "count", by_design(set, "Aalen-Johansen", "share"),
                                 "Kaplan-Meier"};
    double horizon = set->plan->horizon;
    for (int side = BAND_LOW; side <= BAND_HIGH; side++) {
        tally counts = tally_of(&parts[side], horizon);
        figure values[4] = {figure_of((double)counts.people), figure_of((double)counts.cases),
                            observed_risk(set, &parts[side])};
        values[3] = isnan(values[2].estimate)
                        ? values[2]
                        : figure_incidence(
                              incidence_at(&parts[side], NULL, horizon, INCIDENCE_KAPLAN_MEIER));
        size_t exits[EVENT_KINDS];
        if (!count_exits(exits, set->plan, &parts[side]))
            values[3] = figure_missing(SMALL_CELL);
        for (size_t k = 0; k < (set->plan->time ? 4 : 3); k++) {
            what.statistic = NAMES[side][k];
            what.estimator = estimators[k];
            record(set, what, fault ? figure_missing(fault) : values[k]);
        }
    }
}

static figure needed_to_screen(const group *set, const follow_up *parts)
{
    figure risk = observed_risk(set, &parts[BAND_HIGH]);
    if (!(risk.estimate > 0))
        return figure_missing(isnan(risk.estimate) ? risk.reason : "nobody moved up has an event");
    double screened = (double)(parts[BAND_LOW].count + parts[BAND_HIGH].count);
    double moved = (double)parts[BAND_HIGH].count;
    double prevented =
        moved * risk.estimate * setting_number(set->plan->chosen, "treatment-effect");
    figure value = figure_ratio(log(screened / prevented), sqrt(pow(risk.error / risk.estimate, 2) +
                                                                1 / moved - 1 / screened));
    value.p = NAN;
    return value;
}

static int record_contrasts(const group *set, subject what, const follow_up *parts,
                            const char *fault, cairs_error *error)
{
    if (!fault && (parts[BAND_LOW].count == 0 || parts[BAND_HIGH].count == 0))
        fault = "the later risk does not split the band";
    figure ratio = figure_missing(fault);
    if (!fault)
        TRY(ratio_between(&ratio, set, BAND_HIGH, BAND_LOW, error));
    what.statistic = by_design(set, "split_hazard_ratio", "split_odds_ratio");
    what.estimator = by_design(set, "Cox up to the horizon, with Efron ties", "logistic");
    record(set, what, ratio);
    what.statistic = "number_needed_to_screen";
    what.estimator = "people in the band over events prevented in those moved up";
    record(set, what, fault ? figure_missing(fault) : needed_to_screen(set, parts));
    if (!set->plan->time)
        return CAIRS_OK;
    what.statistic = "split_log_rank";
    if (fault) {
        what.estimator = "Mantel-Cox";
        record(set, what, figure_missing(fault));
        return CAIRS_OK;
    }
    record_curves(set, what, parts, (const char *[]){"stays below", "moves up", NULL}, BAND_PARTS);
    return record_log_rank(set, what, BAND_OUTSIDE, error);
}

static int record_split(const group *set, marker *earlier, marker *later, cairs_error *error)
{
    double low = setting_number(set->plan->chosen, "band-low");
    double high = setting_number(set->plan->chosen, "band-high");
    const char *fault =
        split_is_safe(set, earlier, later, low, high) ? set->horizon_fault : SMALL_CELL;
    for (size_t i = 0; i < set->people.count; i++)
        set->labels[i] = earlier->values[i] < low || earlier->values[i] >= high
                             ? BAND_OUTSIDE
                             : later->values[i] >= high;
    subject what = {later->name, .threshold = high, .baseline = earlier->name};
    follow_up *parts = NULL;
    int status = follow_up_split(&parts, &set->people, set->labels, BAND_PARTS, error);
    if (status == CAIRS_OK) {
        record_band(set, what, parts, fault);
        status = record_contrasts(set, what, parts, fault, error);
    }
    follow_up_free_parts(parts, BAND_PARTS);
    return status;
}

int analyse_split(group *set, cairs_error *error)
{
    TRY(group_rank(set, error));
    for (size_t later = 1; later < set->plan->risk_count; later++)
        for (size_t earlier = 0; earlier < later; earlier++)
            TRY(record_split(set, &set->markers[earlier], &set->markers[later], error));
    return CAIRS_OK;
}
