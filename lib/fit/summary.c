#include "stats/summary.h"
#include "fit/outcomes.h"
#include "stats/ranking.h"

#include <math.h>
#include <stdlib.h>

int summary_add(cairs_table *summary, finding found, cairs_error *error)
{
    size_t row = cairs_table_row_count(summary);
    TRY(cairs_table_set_text(summary, row, "step", found.step, error));
    TRY(cairs_table_set_text(summary, row, "group", found.group ? found.group : "all", error));
    TRY(cairs_table_set_text(summary, row, "item", found.item, error));
    TRY(cairs_table_set_text(summary, row, "statistic", found.statistic, error));
    TRY(cairs_table_set_number(summary, row, "estimate", found.estimate, error));
    return cairs_table_set_number(summary, row, "error", found.error > 0 ? found.error : NAN,
                                  error);
}

typedef struct judging {
    cairs_table *summary;
    finding about;
    follow_up people;
    ranking ranks;
    double *events, *risks, *weights, *scratch;
} judging;

static int add_statistic(judging *self, const char *name, double estimate, double spread,
                         cairs_error *error)
{
    self->about.statistic = name;
    self->about.estimate = isfinite(estimate) ? estimate : NAN;
    self->about.error = isfinite(spread) ? spread : 0;
    return summary_add(self->summary, self->about, error);
}

static int add_calibration(judging *self, double horizon, cairs_error *error)
{
    incidence seen = incidence_at(&self->people, NULL, horizon, INCIDENCE_AALEN_JOHANSEN);
    double predicted = mean_of(self->risks, NULL, self->people.count);
    double observed = seen.known ? seen.risk : NAN;
    double ratio = predicted / observed;
    TRY(add_statistic(self, "mean_predicted", predicted, 0, error));
    TRY(add_statistic(self, "observed_risk", observed, seen.known ? seen.error : 0, error));
    return add_statistic(self, "predicted_over_observed", ratio, ratio * seen.error / observed,
                         error);
}

static double brier_score(const judging *self, double horizon)
{
    double sum = 0;
    for (size_t i = 0; i < self->people.count; i++)
        sum += self->weights[i] * pow(is_case(&self->people, i, horizon) - self->risks[i], 2);
    return sum / (double)self->people.count;
}

static int judge(judging *self, const outcomes *known, const double *risks, double horizon,
                 cairs_error *error)
{
    bool is_timed = isfinite(horizon);
    if (!(self->events = array_new(known->count, sizeof *self->events)))
        return FAIL_MEMORY(error);
    for (size_t row = 0; row < known->count; row++)
        self->events[row] = isnan(risks[row]) ? NAN : known->event[row];
    TRY(follow_up_sort(&self->people, is_timed ? known->years : NULL, self->events, known->count,
                       error));
    if (!self->people.count)
        return CAIRS_OK;
    self->risks = follow_up_gather(&self->people, risks);
    self->weights = array_new(self->people.count, sizeof *self->weights);
    if (!self->risks || !self->weights)
        return FAIL_MEMORY(error);
    TRY(ranking_new(&self->ranks, &self->people, self->risks, error));
    if (!(self->scratch = array_new(ranking_scratch(&self->ranks), sizeof *self->scratch)))
        return FAIL_MEMORY(error);
    horizon = is_timed ? horizon : CASE_CONTROL_HORIZON;
    bool is_followed = censoring_weights(self->weights, &self->people, NULL, horizon);
    if (is_timed) {
        TRY(add_calibration(self, horizon, error));
        TRY(add_statistic(self, "brier", is_followed ? brier_score(self, horizon) : NAN, 0, error));
    }
    double auc =
        area_under_curve(&self->people, &self->ranks, self->weights, horizon, self->scratch, NULL);
    return add_statistic(self, "auc", is_followed ? auc : NAN, 0, error);
}

int summary_judge(cairs_table *summary, finding about, const outcomes *known, const double *risks,
                  double horizon, cairs_error *error)
{
    judging self = {summary, about};
    int status = judge(&self, known, risks, horizon, error);
    follow_up_release(&self.people);
    ranking_release(&self.ranks);
    free(self.events);
    free(self.risks);
    free(self.weights);
    free(self.scratch);
    return status;
}
