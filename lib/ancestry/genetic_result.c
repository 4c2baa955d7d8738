/* From a person's ancestry and scores to their genetic term. */
#include "ancestry/genetics.h"

#include "ancestry/panel_layout.h"
#include "base/number.h"

#include <math.h>
#include <stdlib.h>

const option GENETICS_OPTIONS[] = {
    {"min-coverage", OPTION_NUMBER, "SHARE", "0.95",
     .help = "withhold the genetic part when less of the score's variance than this was called, or "
             "when its imputation quality is below both this and 0.75",
     .low = 0, .high = 1},
    {0}};

const char *genetic_status_name(genetic_status status)
{
    static const char *const NAMES[GENETIC_STATUSES] = {"ok",
                                                        "unlike_reference",
                                                        "low_coverage",
                                                        "poor_imputation",
                                                        "too_few_sites",
                                                        "imprecise_ancestry",
                                                        "implausible_genotypes"};
    return NAMES[status];
}

static size_t largest_group(const double *fractions)
{
    size_t largest = 0;
    for (size_t group = 1; group < ANCESTRY_GROUPS; group++)
        largest = fractions[group] > fractions[largest] ? group : largest;
    return largest;
}

/* The term is the sum of multiple x (score - centre - shift) over the scores. */
typedef struct term_recipe {
    double multiples[ANCESTRY_GROUPS];
    double shift;
    double sd;
} term_recipe;

/* Someone's scores vary and covary as the groups' do, in proportion to their fractions. */
static term_recipe caprs_recipe(const genetic_figures *figures, const double *fractions)
{
    term_recipe recipe = {0};
    size_t count = figures->score_count;
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++) {
        size_t score = figures->score_of[group];
        recipe.multiples[score] +=
            figures->effects[group] * fractions[group] / figures->scores[score].sds[group];
    }
    double variance = 0;
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
        for (size_t row = 0; row < count; row++)
            for (size_t column = 0; column < count; column++) {
                size_t at = (group * count + row) * count + column;
                variance += fractions[group] * (row == column ? 1 : figures->correlations[at]) *
                            (recipe.multiples[row] * figures->scores[row].sds[group]) *
                            (recipe.multiples[column] * figures->scores[column].sds[group]);
            }
    recipe.sd = sqrt(fmax(variance, 0));
    return recipe;
}

static term_recipe gpsmult_recipe(const genetic_figures *figures, const double *fractions)
{
    const score_figures *own = figures->scores;
    size_t home = group_of(fractions);
    term_recipe recipe = {0};
    double effect = 0;
    double variance = 0;
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++) {
        double share = home == ADMIXED ? fractions[group] : group == home;
        effect += share * figures->effects[group];
        variance += share * own->sds[group] * own->sds[group];
        recipe.shift += share * own->means[group];
    }
    recipe.multiples[0] = effect / sqrt(variance);
    recipe.sd = fabs(effect);
    return recipe;
}

static term_recipe recipe_for(const genetic_figures *figures, const double *fractions)
{
    return figures->form == FORM_GPSMULT ? gpsmult_recipe(figures, fractions)
                                         : caprs_recipe(figures, fractions);
}

static genetic_result result_without_term(const placement *ancestry, genetic_status status)
{
    return (genetic_result){status, *ancestry, NAN, NAN, NAN, NAN, NAN, NAN, NAN};
}

double score_centre(const score_figures *figures, const double *pcs)
{
    double centre = figures->centre[0];
    for (size_t pc = 0; pc < MOST_PCS && !isnan(pcs[pc]); pc++)
        centre += figures->centre[1 + pc] * pcs[pc];
    return centre;
}

genetic_result genetics_from_scores(const genetic_figures *figures, const placement *ancestry,
                                    const double *scores)
{
    genetic_result result = result_without_term(ancestry, ancestry->status);
    if (!genetic_is_usable(result.status))
        return result;
    term_recipe recipe = recipe_for(figures, ancestry->fractions);
    result.term = 0;
    for (size_t score = 0; score < figures->score_count; score++) {
        double centre = score_centre(&figures->scores[score], ancestry->pcs);
        result.term += recipe.multiples[score] * (scores[score] - centre - recipe.shift);
    }
    result.term_sd = recipe.sd;
    result.z = recipe.sd > 0 ? result.term / recipe.sd : 0;
    result.z_error = 0;
    result.coverage = 1;
    result.raw_score = scores[figures->score_of[largest_group(ancestry->fractions)]];
    return result;
}

genetic_result genetics_from_z(const genetics *half, double z,
                               const double fractions[ANCESTRY_GROUPS])
{
    placement ancestry = placement_unknown(GENETIC_OK);
    memcpy(ancestry.fractions, fractions, sizeof ancestry.fractions);
    genetic_result result = result_without_term(&ancestry, GENETIC_OK);
    result.term_sd = recipe_for(genetics_figures(half), fractions).sd;
    result.term = z * result.term_sd;
    result.z = z;
    return result;
}

/* Each group's score counts as much as it does in the person's term; equally if that is unknown. */
static void measure_losses(genetic_result *out, const genetic_figures *figures,
                           const projected *cohort, size_t person)
{
    const placement *ancestry = &cohort->people[person];
    bool placed = genetic_is_usable(ancestry->status);
    double missed = 0;
    double blurred = 0;
    double total = 0;
    for (size_t group = 0; group < (figures->score_count > 1 ? ANCESTRY_GROUPS : 1); group++) {
        const score_sums *score = &cohort->pass->scores[figures->score_of[group]];
        double share = placed && figures->score_count > 1
                           ? fabs(figures->effects[group]) * ancestry->fractions[group]
                           : 1;
        missed += share * (1 - coverage_in_mix(score, person, ancestry->fractions));
        blurred += share * blur_in_mix(score, person, ancestry->fractions);
        total += share;
    }
    out->coverage = 1 - missed / total;
    out->quality = 1 - blurred / total;
}

/* Imputed dosages are what the papers' models were fitted on, so their floor is the lower one that
 * `score` has for coverage. */
genetic_status genetic_judge(const genetic_result *result, double least_coverage)
{
    const double LEAST_QUALITY = 0.75;
    if (!genetic_is_usable(result->status))
        return result->status;
    if (result->coverage < least_coverage || result->coverage == 0)
        return GENETIC_LOW_COVERAGE;
    return result->quality < fmin(least_coverage, LEAST_QUALITY) ? GENETIC_POOR_IMPUTATION
                                                                 : result->status;
}

static genetic_result result_of_person(const genetic_figures *figures, const projected *cohort,
                                       size_t person, double least_coverage)
{
    double scores[ANCESTRY_GROUPS];
    for (size_t score = 0; score < figures->score_count; score++)
        scores[score] = cohort->scores[score][person];
    genetic_result result = genetics_from_scores(figures, &cohort->people[person], scores);
    measure_losses(&result, figures, cohort, person);
    result.status = genetic_judge(&result, least_coverage);
    if (genetic_is_usable(result.status))
        result.z_error = sqrt(fmin((1 - result.coverage) + (1 - result.quality), 1));
    else
        result.term = result.term_sd = result.z = result.z_error = result.raw_score = NAN;
    return result;
}

int genetics_compute(genetic_result **results, projected **cohort, const genetics *half,
                     const cairs_genotypes *genotypes, const settings *chosen, cairs_error *error)
{
    *results = NULL;
    *cohort = NULL;
    if (!genetics_panel(half))
        return FAIL(error, CAIRS_ERROR_DATA,
                    "the model has no weights or ancestry panel, so it cannot take genotypes; give "
                    "prs_z and ancestry in the patients table");
    TRY(projection_run(cohort, genetics_panel(half), genetics_scores(half), genotypes, chosen,
                       error));
    if (!(*results = array_new((*cohort)->count, sizeof **results))) {
        projected_free(*cohort);
        *cohort = NULL;
        return FAIL_MEMORY(error);
    }
    double least_coverage = setting_number(chosen, "min-coverage");
    for (size_t person = 0; person < (*cohort)->count; person++)
        (*results)[person] =
            result_of_person(genetics_figures(half), *cohort, person, least_coverage);
    return CAIRS_OK;
}

void placement_reason(buffer *text, const placement *person)
{
    switch (person->status) {
    case GENETIC_UNLIKE:
        buffer_append_text(text, "genetic ancestry is unlike every reference group, so the score "
                                 "may be centred wrongly");
        break;
    case GENETIC_FEW_SITES:
        buffer_printf(text, "only %s of the ancestry panel's sites were called, and %d are needed",
                      NUMBER_TEXT(person->sites, 9), FEWEST_SITES);
        break;
    case GENETIC_IMPRECISE:
        buffer_printf(text, "the %s ancestry sites that were called do not tell the groups apart",
                      NUMBER_TEXT(person->sites, 9));
        break;
    case GENETIC_MISFIT:
        buffer_printf(text,
                      "the genotypes fit no ancestry (misfit %s, where about 1 is expected): check "
                      "for exchanged alleles, a mixed sample or missing calls written as reference",
                      NUMBER_TEXT(person->misfit, 2));
        break;
    default:
        break;
    }
}

void genetics_reason(buffer *text, const genetic_result *result, const projected *cohort)
{
    if (result->status == GENETIC_LOW_COVERAGE)
        buffer_printf(text, "only %s%% of the score's variance was called",
                      NUMBER_TEXT(floor(1000 * result->coverage) / 10, 3));
    else if (result->status == GENETIC_POOR_IMPUTATION)
        buffer_printf(text, "uncertain imputed dosages leave %s%% of the score's variance unknown",
                      NUMBER_TEXT(ceil(100 * (1 - result->quality)), 3));
    else
        placement_reason(text, &result->ancestry);
    if (genetic_is_usable(result->status) || result->status == GENETIC_MISFIT ||
        result->status == GENETIC_POOR_IMPUTATION || !cohort)
        return;
    for (size_t score = 0; score < cohort->score_count; score++)
        if (result->coverage < 1 && cohort->pass->scores[score].diagnosis) {
            buffer_printf(text, " (%s)", cohort->pass->scores[score].diagnosis);
            return;
        }
}
