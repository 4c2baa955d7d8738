/* What a model that loads can still get wrong. Each is a warning, since an odd figure may be meant.
 */
#include "base/number.h"
#include "model/checks.h"
#include "model/manifest.h"

#include <math.h>

int check_add(cairs_table *checks, const char *name, check_status status, cairs_error *error,
              const char *format, ...)
{
    static const char *const STATUSES[] = {"ok", "warning", "failed"};
    size_t row = cairs_table_row_count(checks);
    TRY(cairs_table_set_text(checks, row, "check", name, error));
    TRY(cairs_table_set_text(checks, row, "status", STATUSES[status], error));
    buffer detail = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_vprintf(&detail, format, arguments);
    va_end(arguments);
    int result = detail.failed ? FAIL_MEMORY(error)
                               : cairs_table_set_text(checks, row, "detail", detail.bytes, error);
    buffer_release(&detail);
    return result;
}

static check_status warn_if(bool is_doubtful)
{
    return is_doubtful ? CHECK_WARNING : CHECK_OK;
}

static int check_sources(cairs_table *checks, const cairs_model *model, cairs_error *error)
{
    const json_t *sources = json_object_get(model->manifest, "sources");
    size_t count = json_array_size(sources);
    size_t unverified = 0;
    size_t substitutes = 0;
    for (size_t i = 0; i < count; i++) {
        span status = span_of(json_text(json_array_get(sources, i), "status"));
        unverified += span_is_caseless(status, "unverified");
        substitutes += span_is_caseless(status, "substitute");
    }
    return check_add(checks, "sources", warn_if(!count || unverified), error,
                     "given: %zu; substitutes: %zu; unverified: %zu", count, substitutes,
                     unverified);
}

/* ---- The genetic half ---- */

double model_log_ratio(const cairs_model *model, size_t group)
{
    if (model->form == FORM_COX)
        return model->combined.cox.score;
    const absolute_model *engine = model->absolute;
    double beta = engine ? (engine->betas[FEMALE] + engine->betas[MALE]) / 2 : model->combined.beta;
    return beta * genetics_figures(model->genetics)->effects[group];
}

static int check_effects(cairs_table *checks, const cairs_model *model, cairs_error *error)
{
    double low = INFINITY;
    double high = -INFINITY;
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++) {
        low = fmin(low, exp(model_log_ratio(model, group)));
        high = fmax(high, exp(model_log_ratio(model, group)));
    }
    const char *doubt = high > 2.7 ? "; was a ratio given where its logarithm belongs?" : "";
    doubt = low < 1 ? "; a higher score lowers the risk" : doubt;
    return check_add(checks, "effects", warn_if(*doubt), error,
                     "the ratio per SD runs from %s to %s%s", NUMBER_TEXT(low, 3),
                     NUMBER_TEXT(high, 3), doubt);
}

/* Linkage changes a score's SD, but seldom halves it or multiplies it by more than ten. */
static int check_spreads(cairs_table *checks, const genetics *half, cairs_error *error)
{
    const scoreset *set = genetics_scores(half);
    const genetic_figures *figures = genetics_figures(half);
    double variances[ANCESTRY_GROUPS] = {0};
    for (size_t i = 0; i < scoreset_site_count(set); i++) {
        site place = scoreset_site(set, i);
        for (size_t t = 0; t < scoreset_term_count(set, i); t++) {
            term part = scoreset_term(set, i, t);
            for (size_t group = 0; group < ANCESTRY_GROUPS; group++) {
                double share = place.frequencies[group];
                if (part.score == figures->score_of[group] && part.of == FEATURE_COPIES &&
                    !isnan(share))
                    variances[group] += 2 * share * (1 - share) * part.weight * part.weight;
            }
        }
    }
    double low = INFINITY;
    double high = 0;
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++) {
        double ratio =
            figures->scores[figures->score_of[group]].sds[group] / sqrt(variances[group]);
        low = fmin(low, ratio);
        high = fmax(high, ratio);
    }
    return check_add(
        checks, "score_sd", warn_if(low < 0.5 || high > 10), error,
        "the groups' SDs are %s to %s times those of unlinked sites at the model's frequencies",
        NUMBER_TEXT(low, 3), NUMBER_TEXT(high, 3));
}

static int check_builds(cairs_table *checks, const scoreset *set, cairs_error *error)
{
    size_t count = scoreset_site_count(set);
    size_t placed[SITE_BUILDS] = {0};
    for (size_t i = 0; i < count; i++) {
        site place = scoreset_site(set, i);
        for (size_t build = 0; build < SITE_BUILDS; build++)
            placed[build] += place.positions[build] != 0;
    }
    return check_add(checks, "builds",
                     warn_if(placed[0] * 20 < count * 19 || placed[1] * 20 < count * 19), error,
                     "of %zu sites, %zu have a position in GRCh37 and %zu in GRCh38", count,
                     placed[0], placed[1]);
}

static int check_genetics(cairs_table *checks, const cairs_model *model, cairs_error *error)
{
    if (!model->genetics)
        return check_add(checks, "genetics", CHECK_WARNING, error,
                         "there is no score: clinical risk only");
    TRY(check_effects(checks, model, error));
    if (!genetics_scores(model->genetics))
        return check_add(checks, "genetics", CHECK_WARNING, error,
                         "there are no weights: it takes prs_z, not genotypes");
    TRY(check_spreads(checks, model->genetics, error));
    return check_builds(checks, genetics_scores(model->genetics), error);
}

/* ---- The forms ---- */

/* -ln mean exp(x) is below 0 for a centred score, and near the normal distribution's value. */
static int check_strata(cairs_table *checks, const cairs_model *model, cairs_error *error)
{
    const combination *form = &model->combined;
    double spread = form->beta * model->group_results[GROUP_EUR].term_sd;
    double normal = -spread * spread / 2;
    double furthest = 0;
    for (size_t i = 0; i < form->strata; i++)
        furthest = fmax(furthest, fabs(form->constants[i] - normal));
    return check_add(checks, "constants", warn_if(furthest > 0.5), error,
                     "the %zu constants are within %s of %s, the value for a normal score",
                     form->strata, NUMBER_TEXT(furthest, 2), NUMBER_TEXT(normal, 2));
}

/* An interaction can turn either effect round inside the range that patients are in. */
static int check_cox(cairs_table *checks, const cox_form *cox, cairs_error *error)
{
    for (int percent = 1; percent <= 50; percent++) {
        double risk = percent / 100.0;
        if (cox_risk(cox, risk, 1) < cox_risk(cox, risk, 0))
            return check_add(checks, "cox", CHECK_WARNING, error,
                             "at a clinical risk of %d%%, a higher score lowers the risk", percent);
    }
    if (cox->clinical - 3 * fabs(cox->interaction) <= 0)
        return check_add(
            checks, "cox", CHECK_WARNING, error,
            "within 3 SDs of the mean score, a higher clinical risk does not raise the risk");
    return check_add(checks, "cox", CHECK_OK, error,
                     "the risk rises with the score and with the clinical risk");
}

/* The mean of each year's hazard over the covariates is the incidence, but for the few whom the
 * disease has already selected. */
static double worst_departure(const absolute_model *engine, int sex, race group)
{
    const rate_stratum *rates = &engine->strata[sex][group];
    double spread = engine->betas[sex] * engine->reference_sd;
    double worst = 0;
    for (size_t year = 0; rates->present && year < engine->age_count; year++) {
        double mean = rates->baselines[TIER_FULL][year] * exp(spread * spread / 2);
        for (size_t c = 0; c < engine->covariate_count; c++) {
            const covariate *factor = &engine->covariates[c];
            mean *= 1 + factor->prevalence[year] * expm1(factor->log_ratios[sex]);
        }
        worst = fmax(worst, fabs(mean / (engine->hazard_multiplier * rates->incidence[year]) - 1));
    }
    return worst;
}

static int check_absolute(cairs_table *checks, const cairs_model *model, cairs_error *error)
{
    const absolute_model *engine = model->absolute;
    size_t end = engine->first_age + engine->age_count;
    TRY(check_add(checks, "ages", warn_if(engine->oldest + model->years > (double)end), error,
                  "the rates run from %zu to %zu, for people of %s to %s over %s years",
                  engine->first_age, end, NUMBER_TEXT(engine->youngest, 6),
                  NUMBER_TEXT(engine->oldest, 6), NUMBER_TEXT(model->years, 6)));
    if (model_table_text(model, TABLE_REFERENCE).bytes)
        return CAIRS_OK;
    double worst = 0;
    for (race group = 0; group < RACES; group++)
        worst = fmax(worst, fmax(worst_departure(engine, FEMALE, group),
                                 worst_departure(engine, MALE, group)));
    return check_add(
        checks, "incidence", warn_if(worst > 0.1), error,
        "people drawn afresh at each age have a mean hazard within %s%% of the incidence",
        NUMBER_TEXT(100 * worst, 2));
}

static int check_all(cairs_table *checks, const cairs_model *model, cairs_error *error)
{
    const combination *form = &model->combined;
    TRY(check_add(checks, "format", CHECK_OK, error,
                  "the manifest and tables load, with checksum %s", model->checksum_text));
    TRY(check_sources(checks, model, error));
    TRY(check_genetics(checks, model, error));
    if (model->absolute)
        return check_absolute(checks, model, error);
    if (model->genetics && !recalibration_is_none(form->clinical_line) &&
        recalibration_is_none(form->integrated_line) && model->form == FORM_CAIRS)
        TRY(check_add(checks, "recalibration", CHECK_WARNING, error,
                      "the clinical risk is recalibrated and the integrated risk is not"));
    if (model->form == FORM_COX)
        return check_cox(checks, &form->cox, error);
    return model->genetics && form->strata ? check_strata(checks, model, error) : CAIRS_OK;
}

int cairs_model_check(cairs_table **out, const cairs_model *model, cairs_error *error)
{
    return model_tabulate(out, model, check_all, error);
}
