/* Fitted figures, as members of a manifest. */
#include "fit/outcomes.h"
#include "stats/summary.h"

#include <math.h>
#include <stdlib.h>

/* With fewer people in a decile, its constant is more noise than correction. */
enum { DECILES = 10, FEWEST_IN_DECILE = 50 };

int member_set(json_t *object, const char *key, json_t *value, cairs_error *error)
{
    return json_object_set_new(object, key, value) == 0 ? CAIRS_OK : FAIL_MEMORY(error);
}

int member_set_number(json_t *object, const char *key, double value, cairs_error *error)
{
    if (!isfinite(value))
        return FAIL(error, CAIRS_ERROR_DATA, "the fitted \"%s\" is not a finite number", key);
    return member_set(object, key, json_real(value), error);
}

int member_set_numbers(json_t *object, const char *key, const double *values, size_t count,
                       cairs_error *error)
{
    json_t *list = json_array();
    TRY(member_set(object, key, list, error));
    for (size_t i = 0; i < count; i++) {
        if (!isfinite(values[i]))
            return FAIL(error, CAIRS_ERROR_DATA, "the fitted \"%s\" are not finite numbers", key);
        if (json_array_append_new(list, json_real(values[i])) != 0)
            return FAIL_MEMORY(error);
    }
    return CAIRS_OK;
}

int risk_set_baseline(json_t *risk, const clinical_choice *baseline, cairs_error *error)
{
    span variants = span_of(PREVENT_CHOICES);
    span variant = span_cut(&variants, '|');
    for (size_t skipped = 0; skipped < baseline->variant; skipped++)
        variant = span_cut(&variants, '|');
    TRY(member_set(risk, "baseline", json_string(equation_key(baseline->equation)), error));
    TRY(member_set(risk, "outcome", json_string(outcome_key(baseline->outcome)), error));
    TRY(member_set(risk, "prevent_variant", json_stringn(variant.bytes, variant.size), error));
    if (baseline->supplied_name)
        TRY(member_set(risk, "baseline_name", json_string_nocheck(baseline->supplied_name), error));
    return member_set_number(risk, "years", baseline->years, error);
}

/* Edges are rounded, so that none is one person's own risk. Tied deciles merge. */
static int find_edges(double *edges, size_t *edge_count, const double *clinical, size_t count,
                      cairs_error *error)
{
    double *sorted = array_new(count, sizeof *sorted);
    if (!sorted)
        return FAIL_MEMORY(error);
    size_t used = 0;
    for (size_t row = 0; row < count; row++)
        if (!isnan(clinical[row]))
            sorted[used++] = clinical[row];
    int status = sort_values(sorted, used, error);
    if (status == CAIRS_OK && used < (size_t)DECILES * FEWEST_IN_DECILE)
        status = FAIL(error, CAIRS_ERROR_DATA,
                      "the decile constants need %d unaffected people with a clinical risk, and "
                      "there are %zu",
                      DECILES * FEWEST_IN_DECILE, used);
    size_t below = 0;
    for (size_t k = 1; status == CAIRS_OK && k < DECILES; k++) {
        double edge = round(sorted_quantile(sorted, used, (double)k / DECILES) * 1e5) / 1e5;
        size_t through = sorted_count_through(sorted, used, edge);
        if (through - below >= FEWEST_IN_DECILE / 2 && used - through >= FEWEST_IN_DECILE / 2) {
            edges[(*edge_count)++] = edge;
            below = through;
        }
    }
    free(sorted);
    return status;
}

int risk_set_deciles(json_t *risk, cairs_table *summary, const double *clinical,
                     const double *log_multipliers, size_t count, cairs_error *error)
{
    static const char *const LABELS[DECILES] = {"1", "2", "3", "4", "5", "6", "7", "8", "9", "10"};
    double edges[DECILES], constants[DECILES];
    double people[DECILES] = {0}, totals[DECILES] = {0}, squares[DECILES] = {0};
    size_t edge_count = 0;
    TRY(find_edges(edges, &edge_count, clinical, count, error));
    for (size_t row = 0; row < count; row++) {
        if (isnan(clinical[row]))
            continue;
        size_t k = sorted_count_below(edges, edge_count, clinical[row]);
        double multiplier = exp(log_multipliers[row]);
        people[k]++;
        totals[k] += multiplier;
        squares[k] += multiplier * multiplier;
    }
    for (size_t k = 0; k <= edge_count; k++) {
        constants[k] = -log(totals[k] / people[k]);
        double spread = sqrt(fmax(squares[k] / (totals[k] * totals[k]) - 1 / people[k], 0));
        TRY(summary_add(summary,
                        (finding){"deciles", NULL, LABELS[k], "constant", constants[k], spread},
                        error));
    }
    json_t *strata = json_object();
    TRY(member_set(risk, "strata", strata, error));
    TRY(member_set_numbers(strata, "edges", edges, edge_count, error));
    return member_set_numbers(strata, "constants", constants, edge_count + 1, error);
}
