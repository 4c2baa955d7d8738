#include "stats/ranking.h"

#include "base/buffer.h"
#include "stats/summary.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

int ranking_new(ranking *out, const follow_up *people, const double *values, cairs_error *error)
{
    size_t count = people->count;
    *out = (ranking){.count = count};
    out->order = array_new(count, sizeof *out->order);
    out->sorted = array_new(count, sizeof *out->sorted);
    out->grade = array_new(count, sizeof *out->grade);
    if (!out->order || !out->sorted || !out->grade)
        return FAIL_MEMORY(error);
    TRY(order_values(out->order, values, count, error));
    for (size_t i = 0; i < count; i++)
        out->sorted[i] = values[out->order[i]];
    uint32_t between = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        uint32_t outcome = 0;
        for (; end < count && out->sorted[end] == out->sorted[first]; end++)
            outcome |= people->event[out->order[end]] == EVENT_OUTCOME;
        for (size_t i = first; i < end; i++)
            out->grade[out->order[i]] = between + outcome;
        between += 2 * outcome;
    }
    out->grades = (size_t)between + 1;
    return CAIRS_OK;
}

void ranking_release(ranking *ranks)
{
    free(ranks->order);
    free(ranks->sorted);
    free(ranks->grade);
    *ranks = (ranking){0};
}

/* Weight by grade, in a tree of 16 children a node. Outcomes are the few, so each pass takes the
 * form in which a step for everyone else touches one cell a level. */
enum { NODE_BITS = 4, NODE_MASK = (1 << NODE_BITS) - 1, MOST_TREE_LEVELS = 9 };

typedef struct grade_sums {
    double *levels[MOST_TREE_LEVELS];
    size_t depth;
    double total;
} grade_sums;

static grade_sums sums_start(const ranking *ranks, double *scratch)
{
    grade_sums sums = {0};
    size_t last = ranks->grades;
    do {
        size_t size = (last | NODE_MASK) + 1;
        sums.levels[sums.depth++] = memset(scratch, 0, size * sizeof *scratch);
        scratch += size;
    } while (last >>= NODE_BITS);
    return sums;
}

/* In the first form, a cell holds the weight that is under it. */
static inline void sums_add(grade_sums *sums, size_t grade, double weight)
{
    sums->total += weight;
    for (size_t level = 0; level < sums->depth; level++, grade >>= NODE_BITS)
        sums->levels[level][grade] += weight;
}

static double sums_below(const grade_sums *sums, size_t grade)
{
    double sum = 0;
    for (size_t level = 0; level < sums->depth; level++, grade >>= NODE_BITS)
        for (size_t cell = grade & ~(size_t)NODE_MASK; cell < grade; cell++)
            sum += sums->levels[level][cell];
    return sum;
}

/* In the second, it holds the count before it in its node, and a leaf half of its own too. */
static void midranks_add(grade_sums *sums, size_t grade)
{
    sums->total++;
    sums->levels[0][grade] += 0.5;
    for (size_t level = 0; level < sums->depth; level++, grade >>= NODE_BITS)
        for (size_t cell = grade + 1; cell & NODE_MASK; cell++)
            sums->levels[level][cell]++;
}

static inline double midrank_of(const grade_sums *sums, size_t grade)
{
    double sum = 0;
    for (size_t level = 0; level < sums->depth; level++, grade >>= NODE_BITS)
        sum += sums->levels[level][grade];
    return sum;
}

/* Goes back in time, comparing each outcome with those still followed. `wins` may be NULL. */
static concordance count_pairs(const follow_up *people, const ranking *ranks, const double *weights,
                               double *scratch, double *wins)
{
    concordance pairs = {0};
    grade_sums later = sums_start(ranks, scratch);
    for (size_t end = people->count, first = end; end > 0; end = first) {
        bool any = false;
        for (; first > 0 && people->time[first - 1] == people->time[end - 1]; first--) {
            double weight = weights ? weights[first - 1] : 1;
            if (people->event[first - 1] == EVENT_OUTCOME)
                any = true;
            else
                sums_add(&later, ranks->grade[first - 1], weight);
        }
        for (size_t i = first; any && i < end; i++) {
            if (people->event[i] != EVENT_OUTCOME)
                continue;
            double weight = weights ? weights[i] : 1;
            double below = sums_below(&later, ranks->grade[i]);
            double tied = later.levels[0][ranks->grade[i]];
            pairs.concordant += weight * below;
            pairs.tied += weight * tied;
            pairs.discordant += weight * (later.total - below - tied);
            if (wins)
                wins[i] = below + tied / 2;
        }
        for (size_t i = first; any && i < end; i++)
            if (people->event[i] == EVENT_OUTCOME)
                sums_add(&later, ranks->grade[i], weights ? weights[i] : 1);
    }
    return pairs;
}

/* Takes the wins of those with the outcome, and goes forward in time to add everyone's as the later
 * of a pair. An influence is wins less the index times pairs, over all pairs. */
static void finish_influence(const follow_up *people, const ranking *ranks, double index,
                             double total, double *scratch, double *influence)
{
    grade_sums earlier = sums_start(ranks, scratch);
    for (size_t first = 0, end = 0; first < people->count; first = end) {
        size_t outcomes = 0;
        for (; end < people->count && people->time[end] == people->time[first]; end++)
            outcomes += people->event[end] == EVENT_OUTCOME;
        for (int outcome = outcomes > 0; outcome >= 0; outcome--) {
            for (size_t i = first; i < end; i++) {
                if ((people->event[i] == EVENT_OUTCOME) != outcome)
                    continue;
                double own =
                    outcome ? influence[i] - index * (double)(people->count - first - outcomes) : 0;
                double losses = midrank_of(&earlier, ranks->grade[i]);
                influence[i] = (own + earlier.total * (1 - index) - losses) / total;
            }
            for (size_t i = first; outcome && i < end; i++)
                if (people->event[i] == EVENT_OUTCOME)
                    midranks_add(&earlier, ranks->grade[i]);
        }
    }
}

concordance harrell_c(const follow_up *people, const ranking *ranks, const double *weights,
                      double *scratch, double *influence)
{
    concordance pairs = count_pairs(people, ranks, weights, scratch, influence);
    double total = pairs.concordant + pairs.discordant + pairs.tied;
    pairs.index = (pairs.concordant + pairs.tied / 2) / total;
    if (influence)
        finish_influence(people, ranks, pairs.index, total, scratch, influence);
    return pairs;
}

double area_under_curve(const follow_up *people, const ranking *ranks, const double *known,
                        double horizon, double *scratch, double *influence)
{
    /* For each grade, the weight of its controls and then of its cases. In a large cohort these
     * outgrow the cache, so they are asked for ahead. */
    enum { AHEAD = 32 };
    double(*sums)[2] = memset(scratch, 0, ranks->grades * sizeof *sums);
    for (size_t i = 0; i < people->count; i++) {
        if (i + AHEAD < people->count)
            __builtin_prefetch(sums[ranks->grade[i + AHEAD]], 1);
        sums[ranks->grade[i]][(people->event[i] == EVENT_OUTCOME) & (people->time[i] <= horizon)] +=
            known[i];
    }
    double controls = 0;
    double cases = 0;
    double wins = 0;
    for (size_t grade = 0; grade < ranks->grades; grade++) {
        double controls_below = controls + sums[grade][0] / 2;
        double cases_below = cases + sums[grade][1] / 2;
        wins += sums[grade][1] * controls_below;
        controls += sums[grade][0];
        cases += sums[grade][1];
        sums[grade][0] = controls_below;
        sums[grade][1] = cases_below;
    }
    double area = wins / (cases * controls);
    for (size_t i = 0; influence && i < people->count; i++) {
        const double *below = sums[ranks->grade[i]];
        influence[i] = is_case(people, i, horizon)
                           ? known[i] * (below[0] / controls - area) / cases
                           : known[i] * (1 - below[1] / cases - area) / controls;
    }
    return area;
}
