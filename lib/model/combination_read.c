/* The "risk" object of a model that builds on a clinical equation. */
#include "model/manifest.h"

#include <math.h>

static int read_baseline(cairs_model *model, const json_t *risk, cairs_error *error)
{
    int which = EQUATION_PCE;
    int outcome = OUTCOME_ASCVD;
    int variant = PREVENT_AUTO;
    const char *supplied_name = NULL;
    model->years = 10;
    model->prior = "prior_ascvd";
    TRY(member_choice(risk, "baseline", EQUATION_CHOICES, &which, error));
    TRY(member_choice(risk, "outcome", OUTCOME_CHOICES, &outcome, error));
    TRY(member_choice(risk, "prevent_variant", PREVENT_CHOICES, &variant, error));
    TRY(member_text(risk, "baseline_name", &supplied_name, error));
    TRY(member_number(risk, "years", 0.001, MOST_AGES, &model->years, error));
    TRY(member_text(risk, "prior", &model->prior, error));
    model->baseline = (clinical_choice){which, outcome, variant, model->years, supplied_name};
    model->outcome = outcome_key(outcome);
    model->outcome_text = outcome_in_words(outcome);
    TRY(member_text(risk, "outcome_text", &model->outcome_text, error));
    const char *refusal = clinical_refusal(&model->baseline);
    return refusal ? FAIL(error, CAIRS_ERROR_FORMAT, "%s", refusal) : CAIRS_OK;
}

static int read_score_outcomes(combination *form, const json_t *outcomes, cairs_error *error)
{
    form->score_outcomes = outcomes ? 0 : 1U << OUTCOME_ASCVD | 1U << OUTCOME_CHD;
    bool known = !outcomes || json_is_array(outcomes);
    for (size_t i = 0; known && i < json_array_size(outcomes); i++) {
        span word = span_of(json_string_value(json_array_get(outcomes, i)));
        int outcome = choice_find(OUTCOME_CHOICES, word);
        known = outcome >= 0;
        form->score_outcomes |= known ? 1U << outcome : 0;
    }
    if (!known)
        return FAIL(error, CAIRS_ERROR_FORMAT, "\"score_outcomes\" must be an array of %s",
                    OUTCOME_CHOICES);
    return CAIRS_OK;
}

static int read_age_effect(combination *form, const json_t *object, cairs_error *error)
{
    number_list ages = {form->knot_ages, MOST_KNOTS, 0, MOST_AGES, true};
    number_list multipliers = {form->knot_multipliers, MOST_KNOTS, 0, 10, false};
    size_t count = 0;
    TRY(members_only(object, "\"age_effect\"", "ages|multipliers", error));
    TRY(member_numbers(object, "ages", ages, &form->knots, error));
    TRY(member_numbers(object, "multipliers", multipliers, &count, error));
    if (!count || count != form->knots)
        return FAIL(error, CAIRS_ERROR_FORMAT, "\"age_effect\" needs a multiplier for each age");
    return CAIRS_OK;
}

static int read_strata(combination *form, const json_t *object, cairs_error *error)
{
    number_list edges = {form->edges, MOST_STRATA - 1, 0, 1, true};
    number_list constants = {form->constants, MOST_STRATA, -20, 20, false};
    size_t count = 0;
    TRY(members_only(object, "\"strata\"", "edges|constants", error));
    TRY(member_numbers(object, "edges", edges, &count, error));
    TRY(member_numbers(object, "constants", constants, &form->strata, error));
    if (form->strata != count + 1)
        return FAIL(error, CAIRS_ERROR_FORMAT, "\"strata\" needs one more constant than edges");
    return CAIRS_OK;
}

static int read_cox(cox_form *cox, const json_t *object, cairs_error *error)
{
    int scale = SCALE_RISK;
    TRY(members_only(object, "\"cox\"", "scale|centre|clinical|score|interaction|survival", error));
    TRY(member_require(object, "clinical", error));
    TRY(member_require(object, "score", error));
    TRY(member_require(object, "survival", error));
    TRY(member_choice(object, "scale", SCALE_CHOICES, &scale, error));
    cox->scale = scale;
    TRY(member_number(object, "centre", -50, 50, &cox->centre, error));
    TRY(member_number(object, "clinical", -1000, 1000, &cox->clinical, error));
    TRY(member_number(object, "score", -20, 20, &cox->score, error));
    TRY(member_number(object, "interaction", -1000, 1000, &cox->interaction, error));
    return member_number(object, "survival", 1e-12, 1 - 1e-12, &cox->survival, error);
}

static int read_line(recalibration *line, const json_t *object, cairs_error *error)
{
    *line = (recalibration){0, 1};
    if (!object)
        return CAIRS_OK;
    TRY(members_only(object, "a recalibration", "intercept|slope", error));
    TRY(member_number(object, "intercept", -50, 50, &line->intercept, error));
    return member_number(object, "slope", 0.001, 50, &line->slope, error);
}

static int read_categories(categories *bands, const json_t *object, cairs_error *error)
{
    number_list cuts = {bands->cuts, MOST_CATEGORIES - 1, 0, 1, true};
    const json_t *labels = json_object_get(object, "names");
    size_t count = 0;
    TRY(members_only(object, "\"categories\"", "names|cuts", error));
    TRY(member_numbers(object, "cuts", cuts, &count, error));
    bands->count = count + 1;
    for (size_t i = 0; i < bands->count; i++) {
        bands->names[i] = json_string_value(json_array_get(labels, i));
        if (!bands->names[i] || json_array_size(labels) != bands->count)
            return FAIL(error, CAIRS_ERROR_FORMAT, "\"categories\" needs one more name than cuts");
    }
    return CAIRS_OK;
}

static int read_cairs(combination *form, const json_t *risk, cairs_error *error)
{
    const json_t *age_effect = json_object_get(risk, "age_effect");
    const json_t *strata = json_object_get(risk, "strata");
    TRY(member_number(risk, "beta", -20, 20, &form->beta, error));
    if (age_effect)
        TRY(read_age_effect(form, age_effect, error));
    return strata ? read_strata(form, strata, error) : CAIRS_OK;
}

#define SHARED_MEMBERS                                                                             \
    "form|baseline|baseline_name|outcome|outcome_text|years|prevent_variant|prior|score_outcomes|" \
    "recalibration|categories"

int combination_read(cairs_model *model, const json_t *risk, cairs_error *error)
{
    combination *form = &model->combined;
    bool is_cox = model->form == FORM_COX;
    const json_t *lines = json_object_get(risk, "recalibration");
    const json_t *bands = json_object_get(risk, "categories");
    TRY(members_only(risk, "\"risk\"",
                     is_cox ? SHARED_MEMBERS "|cox" : SHARED_MEMBERS "|beta|age_effect|strata",
                     error));
    TRY(read_baseline(model, risk, error));
    TRY(read_score_outcomes(form, json_object_get(risk, "score_outcomes"), error));
    if (model->genetics && !(form->score_outcomes >> model->baseline.outcome & 1))
        return FAIL(error, CAIRS_ERROR_DATA,
                    "the score is not one for the outcome %s; if it is, list that in "
                    "\"score_outcomes\"",
                    model->outcome);
    form->beta = 1;
    TRY(is_cox ? read_cox(&form->cox, json_object_get(risk, "cox"), error)
               : read_cairs(form, risk, error));
    if (lines)
        TRY(members_only(lines, "\"recalibration\"", "clinical|integrated", error));
    TRY(read_line(&form->clinical_line, json_object_get(lines, "clinical"), error));
    TRY(read_line(&form->integrated_line, json_object_get(lines, "integrated"), error));
    return bands ? read_categories(&form->bands, bands, error) : CAIRS_OK;
}
