#include "score/totals.h"

#include "base/number.h"

#include <math.h>
#include <stdlib.h>

enum { TILE = 128, WORTH_THREADS = 20000 };

int totals_begin(sums *found, const scoreset *set, size_t people, cairs_error *error)
{
    found->scores = array_new(set->score_names.count, sizeof *found->scores);
    if (!found->scores)
        return FAIL_MEMORY(error);
    found->score_count = set->score_names.count;
    size_t columns = set->blurred_count;
    for (size_t i = 0; i < found->score_count; i++)
        columns += score_is_filled(set, i) ? 2 + set->groups * (set->groups > 1 ? 2 : 1) : 1;
    /* Doubts are seldom written, so they lie apart, on pages that are then never touched. */
    double *next = found->memory[0] = array_new(columns * people, sizeof *next);
    double *doubts = found->memory[1] = array_new(found->score_count * people, sizeof *doubts);
    bool *flags = found->memory[2] = array_new(found->score_count * people, sizeof *flags);
    if (!next || !doubts || !flags)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < found->score_count; i++) {
        score_sums *score = &found->scores[i];
        score->observed = next;
        next += people;
        if (!score_is_filled(set, i))
            continue;
        for (size_t group = 0; group < set->groups; group++, next += people)
            score->fills[group] = next;
        for (size_t group = 0; set->groups > 1 && group < set->groups; group++, next += people) {
            score->losses[group] = next;
            score->variances[group] = set->facts[i].variances[group] / set->facts[i].variance;
        }
        score->coverage = next;
        next += people;
        if (i < set->blurred_count) {
            score->blur = next;
            next += people;
        }
        score->doubt = doubts + i * people;
        score->partial = flags + i * people;
    }
    return CAIRS_OK;
}

/* One person's sums of one score. All but `losses` are doubled, so that a male's X can count half.
 */
typedef struct total {
    int128 observed; /* in units of 1 / DOSAGE_ONE */
    int128 fills[MOST_FREQUENCIES], losses[MOST_FREQUENCIES];
    int128 rise, fall;
    int128 blur; /* in units of BLUR_UNIT / DOSAGE_ONE, and not doubled */
} total;

typedef struct filling {
    sums *found;
    const verdict *reached;
    const cohort *everyone;
    const circle *members;
    size_t *rows; /* [worker][tally][TILE]: where each of a tile's people is in each tally */
} filling;

static void add_bucket(total *sum, const tally *counted, const bucket *held, size_t score,
                       size_t row, int64_t factor)
{
    const scoreset *set = counted->set;
    if (held->sums[SUM_WHOLE])
        sum->observed +=
            (int128)held->sums[SUM_WHOLE][score * counted->stride + row] * (factor * DOSAGE_ONE);
    if (held->sums[SUM_FRACTION])
        sum->observed += (int128)held->sums[SUM_FRACTION][score * counted->stride + row] * factor;
    for (size_t i = 0; score < set->blurred_count && i < 2; i++)
        if (held->sums[SUM_BLUR_WHOLE + i])
            sum->blur += (int128)held->sums[SUM_BLUR_WHOLE + i][score * counted->stride + row] *
                         (i ? 1 : DOSAGE_ONE);
    if (held->sums[SUM_DOUBTS]) {
        const int64_t *doubts = held->sums[SUM_DOUBTS] + (row * set->score_names.count + score) * 2;
        sum->rise += (int128)doubts[0] * factor;
        sum->fall += (int128)doubts[1] * factor;
    }
    if (!held->sums[SUM_GAPS])
        return;
    const int64_t *gaps = held->sums[SUM_GAPS] + row * set->gap_count + set->facts[score].first_gap;
    if (!score_is_filled(set, score)) {
        sum->observed -= (int128)gaps[0] * (factor * DOSAGE_ONE);
        return;
    }
    for (size_t group = 0; group < set->groups; group++) {
        sum->fills[group] += (int128)gaps[group] * factor;
        sum->losses[group] += gaps[set->groups + group];
    }
}

static double to_double(int128 value)
{
    return value == (int64_t)value ? (double)(int64_t)value : (double)value;
}

/* The shares were rounded one by one, so losing them all need not give exactly 0. */
static double share_left(double lost, double all)
{
    double left = 1 - lost / all;
    return left < 1e-8 ? 0 : left;
}

/* As a share of the average over the groups; not above 0 if it is unknown. */
static double variance_in_mix(const score_sums *score, const double *fractions)
{
    double all = 0;
    for (size_t group = 0; group < MOST_FREQUENCIES && score->losses[group]; group++)
        all += fractions[group] * score->variances[group];
    return all;
}

double coverage_in_mix(const score_sums *score, size_t person, const double *fractions)
{
    double all = variance_in_mix(score, fractions);
    double lost = 0;
    for (size_t group = 0; group < MOST_FREQUENCIES && score->losses[group]; group++)
        lost += fractions[group] * score->losses[group][person];
    return all > 0 && score->coverage[person] > 0 ? share_left(lost, all) : score->coverage[person];
}

double blur_in_mix(const score_sums *score, size_t person, const double *fractions)
{
    double all = variance_in_mix(score, fractions);
    return score->blur ? fmin(score->blur[person] / (all > 0 ? all : 1), 1) : 0;
}

static void fill_person(const filling *work, size_t score, size_t person, const size_t *rows)
{
    const verdict *reached = work->reached;
    const scoreset *set = reached->set;
    const score_verdict *decided = &reached->scores[score];
    uint8_t sex = work->everyone->sexes[person];
    int64_t on_x = sex == SEX_MALE ? 1 : 2;
    total sum;
    sum.observed =
        ((int128)decided->constants[0] * 2 + (int128)decided->constants[1] * on_x) * DOSAGE_ONE;
    sum.rise = sum.fall = sum.blur = 0;
    for (size_t group = 0; group < set->groups; group++) {
        sum.fills[group] =
            (int128)decided->fills[0][group] * 2 + (int128)decided->fills[1][group] * on_x;
        sum.losses[group] = decided->losses[group];
    }
    for (size_t i = 0; i < reached->tally_count; i++)
        for (size_t x = 0; x <= decided->has_hemizygous; x++)
            for (size_t ambiguous = 0; ambiguous <= decided->keeps_ambiguous; ambiguous++) {
                size_t index = reached->list * BUCKET_SECOND_BUILD + ambiguous * BUCKET_AMBIGUOUS +
                               x * BUCKET_HEMIZYGOUS;
                add_bucket(&sum, reached->tallies[i], &reached->tallies[i]->buckets[index], score,
                           rows[i * TILE], x ? on_x : 2);
            }

    score_sums *out = &work->found->scores[score];
    double unit = 0.5 / set->facts[score].scale;
    bool lacks_sex = decided->has_hemizygous && sex == SEX_UNKNOWN;
    out->observed[person] = lacks_sex ? NAN : to_double(sum.observed) * (unit / DOSAGE_ONE);
    if (!out->coverage)
        return;
    double lost = 0;
    for (size_t group = 0; group < set->groups; group++) {
        double share = to_double(sum.losses[group]) / ALL_VARIANCE;
        out->fills[group][person] = to_double(sum.fills[group]) * unit;
        if (out->losses[group])
            out->losses[group][person] = share;
        lost += share;
    }
    out->coverage[person] =
        lacks_sex || decided->flawed ? 0 : share_left(lost, (double)set->groups);
    if (out->blur && sum.blur > 0)
        out->blur[person] =
            to_double(sum.blur) * (BLUR_UNIT / DOSAGE_ONE) / set->facts[score].variance;
    out->partial[person] = decided->unfilled || sum.rise || sum.fall;
    if (sum.rise || sum.fall)
        out->doubt[person] = to_double(sum.rise > sum.fall ? sum.rise : sum.fall) / 2 /
                             sqrt(set->facts[score].variance);
    if (decided->has_quality)
        out->quality[person] = verdict_quality(decided, &set->facts[score]);
}

static int fill_tile(void *context, size_t worker, size_t task, cairs_error *error)
{
    const filling *work = context;
    const cohort *everyone = work->everyone;
    const uint32_t *members = everyone->members + work->members->first_member + task * TILE;
    size_t left = work->members->member_count - task * TILE;
    size_t count = left < TILE ? left : TILE;
    size_t *rows = work->rows + worker * work->reached->tally_count * TILE;
    (void)error;
    for (size_t i = 0; i < work->reached->tally_count; i++)
        for (size_t j = 0; j < count; j++)
            rows[i * TILE + j] = everyone->part_count == 1
                                     ? members[j]
                                     : names_find(work->reached->tallies[i]->people,
                                                  names_at(&everyone->people, members[j]));
    for (size_t score = 0; score < work->found->score_count; score++)
        for (size_t j = 0; j < count; j++)
            fill_person(work, score, members[j], rows + j);
    return CAIRS_OK;
}

int totals_fill(sums *found, const verdict *reached, const cohort *everyone, const circle *members,
                cairs_error *error)
{
    for (size_t i = 0; i < found->score_count; i++) {
        score_sums *score = &found->scores[i];
        if (score->quality || !reached->scores[i].has_quality)
            continue;
        if (!(score->quality = array_new(everyone->people.count, sizeof *score->quality)))
            return FAIL_MEMORY(error);
        for (size_t person = 0; person < everyone->people.count; person++)
            score->quality[person] = NAN;
    }
    job work = reached->asked->chosen->work;
    if (members->member_count * found->score_count < WORTH_THREADS)
        work.threads = 1;
    filling context = {found, reached, everyone, members,
                       array_new(work.threads * reached->tally_count * TILE, sizeof(size_t))};
    int status = context.rows ? job_run(&work, NULL, (members->member_count + TILE - 1) / TILE,
                                        fill_tile, &context, error)
                              : FAIL_MEMORY(error);
    free(context.rows);
    return status;
}
