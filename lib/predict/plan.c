#include "predict/plan.h"

#include "base/number.h"

#include <math.h>
#include <stdlib.h>

const option PATIENT_OPTIONS[] = {
    {"column", OPTION_TEXT, "NAME=THEIRS", .help = "read the input NAME from the header THEIRS",
     .repeats = true},
    {"set", OPTION_TEXT, "NAME=VALUE", .help = "state an input for everyone, as in prior_ascvd=no",
     .repeats = true},
    {"unit", OPTION_TEXT, "NAME=UNIT",
     .help = "state a column's unit, as in hdl_cholesterol=mmol/L", .repeats = true},
    {"years", OPTION_NUMBER, "T",
     .help = "the horizon (default: the model's, 10 for cad and 5 for crc)", .low = 0.001,
     .high = MOST_AGES},
    {"baseline", OPTION_CHOICE, EQUATION_CHOICES "|model-2|model-1",
     .help = "the clinical risk (default: the model's): an equation, the table's own clinical_risk "
             "column, or for crc Su's Model 2 or Model 1"},
    {"baseline-name", OPTION_TEXT, "NAME", .help = "what a supplied risk is, such as QRISK3"},
    {"outcome", OPTION_CHOICE, OUTCOME_CHOICES,
     .help = "what PREVENT or a supplied risk predicts (default: ascvd)"},
    {"prevent-variant", OPTION_CHOICE, PREVENT_CHOICES,
     .help = "PREVENT's variant (default: auto, by which of uacr, hba1c and sdi a person has)"},
    {0}};

const char *plan_outcome(const risk_plan *plan)
{
    return plan->model->absolute ? plan->model->outcome : outcome_key(plan->baseline.outcome);
}

const char *plan_baseline_name(const risk_plan *plan)
{
    if (plan->model->absolute)
        return plan->clinical_tier == TIER_MODEL_1 ? "model-1" : "model-2";
    return plan->baseline.supplied_name ? plan->baseline.supplied_name
                                        : equation_key(plan->baseline.equation);
}

static void need(risk_plan *plan, input_need how, input_id first, input_id last)
{
    for (input_id id = first; id <= last; id++)
        plan->inputs[id].need = how;
}

static void need_ages(risk_plan *plan, double youngest, double oldest)
{
    plan->inputs[IN_AGE].need = NEED_REQUIRED;
    plan->inputs[IN_AGE].low = youngest;
    plan->inputs[IN_AGE].high = oldest;
}

/* ---- Models of the absolute form ---- */

static int plan_absolute(risk_plan *plan, const settings *chosen, cairs_error *error)
{
    const absolute_model *engine = plan->model->absolute;
    int baseline = setting_choice(chosen, "baseline");
    if ((baseline >= 0 && baseline < EQUATIONS) || setting_count(chosen, "outcome") ||
        setting_count(chosen, "prevent-variant") || setting_count(chosen, "baseline-name"))
        return FAIL(
            error, CAIRS_ERROR_ARGUMENT,
            "the model %s predicts %s from its own rates; its baselines are model-2 and model-1",
            plan->model->name, plan->model->outcome_text);
    plan->clinical_tier = baseline == EQUATIONS + 1 ? TIER_MODEL_1 : TIER_MODEL_2;
    if (plan->years > (double)engine->age_count)
        return FAIL(error, CAIRS_ERROR_ARGUMENT,
                    "the model's rates cover only %zu years, from age %zu", engine->age_count,
                    engine->first_age);
    if (!isnan(engine->threshold))
        plan->bands = (categories){2, {"below_threshold", "high"}, {engine->threshold}, true};

    bool is_reduced = plan->clinical_tier == TIER_MODEL_1;
    need_ages(plan, engine->youngest, engine->oldest);
    plan->inputs[IN_SEX].need = is_reduced ? NEED_ADVISORY : NEED_REQUIRED;
    plan->inputs[IN_RACE].need = engine->by_race ? NEED_REQUIRED : NEED_NONE;
    for (size_t c = 0; c < engine->covariate_count; c++)
        plan->inputs[IN_COVARIATES + c].need =
            is_reduced && !engine->covariates[c].in_model_1 ? NEED_ADVISORY : NEED_REQUIRED;
    return CAIRS_OK;
}

/* ---- Models that build on a clinical equation ---- */

static int choose_baseline(risk_plan *plan, const settings *chosen, cairs_error *error)
{
    clinical_choice *choice = &plan->baseline;
    int baseline = setting_choice(chosen, "baseline");
    int outcome = setting_choice(chosen, "outcome");
    int variant = setting_choice(chosen, "prevent-variant");
    const char *supplied_name = setting_text(chosen, "baseline-name");
    if (baseline >= EQUATIONS)
        return FAIL(error, CAIRS_ERROR_ARGUMENT, "the baselines of the model %s are %s",
                    plan->model->name, EQUATION_CHOICES);
    *choice = plan->model->baseline;
    if (baseline >= 0 && baseline != (int)choice->equation)
        *choice = (clinical_choice){baseline, OUTCOME_ASCVD, PREVENT_AUTO, 10, NULL};
    if (variant >= 0 && choice->equation != EQUATION_PREVENT)
        return FAIL(error, CAIRS_ERROR_ARGUMENT,
                    "option prevent-variant needs the baseline prevent");
    if (supplied_name && choice->equation != EQUATION_SUPPLIED)
        return FAIL(error, CAIRS_ERROR_ARGUMENT,
                    "option baseline-name needs the baseline supplied");
    choice->outcome = outcome >= 0 ? (cardiovascular_outcome)outcome : choice->outcome;
    choice->variant = variant >= 0 ? (prevent_variant)variant : choice->variant;
    choice->supplied_name = supplied_name ? supplied_name : choice->supplied_name;
    choice->years = setting_count(chosen, "years") ? plan->years : choice->years;
    plan->years = choice->years;
    const char *refusal = clinical_refusal(choice);
    return refusal ? FAIL(error, CAIRS_ERROR_ARGUMENT, "%s", refusal) : CAIRS_OK;
}

static void need_prevent(risk_plan *plan)
{
    static const input_id EXTRAS[] = {
        [PREVENT_UACR] = IN_UACR, [PREVENT_HBA1C] = IN_HBA1C, [PREVENT_SDI] = IN_SDI};
    prevent_variant variant = plan->baseline.variant;
    need_ages(plan, 30, plan->years == 30 ? 59 : 79);
    plan->inputs[IN_STATIN].need = NEED_REQUIRED;
    need(plan, NEED_OPTIONAL, IN_EGFR, IN_CREATININE);
    if (plan->baseline.outcome == OUTCOME_HEART_FAILURE)
        plan->inputs[IN_BMI].need = NEED_REQUIRED;
    if (variant >= PREVENT_FULL)
        need(plan, NEED_OPTIONAL, IN_UACR, IN_SDI);
    else if (variant != PREVENT_BASE)
        plan->inputs[EXTRAS[variant]].need = NEED_OPTIONAL;
    plan->inputs[IN_PRIOR_HEART_FAILURE].need = NEED_OPTIONAL;
}

static void need_for_equation(risk_plan *plan)
{
    cardiovascular_outcome outcome = plan->baseline.outcome;
    need(plan, NEED_ADVISORY, IN_LIPID_TREATED, IN_LDL_CHOLESTEROL);
    need(plan, NEED_ADVISORY, IN_DIABETES, IN_STATIN);
    if (plan->baseline.equation == EQUATION_SUPPLIED) {
        plan->inputs[IN_CLINICAL_RISK].need = NEED_REQUIRED;
        plan->inputs[IN_AGE].need = NEED_ADVISORY;
    } else {
        plan->inputs[IN_SEX].need = NEED_REQUIRED;
        need(plan, NEED_REQUIRED, IN_TOTAL_CHOLESTEROL, IN_DIABETES);
        need_ages(plan, 40, 79);
        if (plan->baseline.equation == EQUATION_PREVENT)
            need_prevent(plan);
        else
            plan->inputs[IN_RACE].need = NEED_REQUIRED;
    }
    if (outcome == OUTCOME_HEART_FAILURE || outcome == OUTCOME_TOTAL_CVD)
        plan->inputs[IN_PRIOR_HEART_FAILURE].need = NEED_REQUIRED;
}

static int plan_combined(risk_plan *plan, const settings *chosen, cairs_table *noted,
                         cairs_error *error)
{
    const cairs_model *model = plan->model;
    const combination *form = &model->combined;
    if (plan->times)
        return FAIL(
            error, CAIRS_ERROR_DATA,
            "the model %s gives a risk at one horizon only, not up to each person's own time",
            model->name);
    TRY(choose_baseline(plan, chosen, error));
    plan->is_fitted = clinical_same(&plan->baseline, &model->baseline);
    plan->bands =
        plan->is_fitted && form->bands.count ? form->bands : clinical_categories(&plan->baseline);
    if (!(form->score_outcomes >> plan->baseline.outcome & 1))
        plan->not_combined = CAUSE_OTHER_OUTCOME;
    else if (model->form == FORM_COX && !plan->is_fitted)
        plan->not_combined = CAUSE_OTHER_BASELINE;
    need_for_equation(plan);

    bool has_fit = form->strata || !recalibration_is_none(form->clinical_line) ||
                   !recalibration_is_none(form->integrated_line);
    if (noted && has_fit && !plan->is_fitted)
        return table_note(
            noted, error,
            "The model's calibration was fitted on another baseline, and is not used.");
    return CAIRS_OK;
}

/* ---- The whole ---- */

static int check_alternatives(const risk_plan *plan, cairs_error *error)
{
    const input *inputs = plan->inputs;
    if (inputs[IN_EGFR].need && !inputs[IN_EGFR].present && !inputs[IN_CREATININE].present)
        return FAIL(error, CAIRS_ERROR_DATA,
                    "PREVENT needs a column egfr or creatinine in the patients table");
    size_t fractions = 0;
    for (size_t group = 0; group < ANCESTRY_GROUPS; group++)
        fractions += inputs[IN_FRACTIONS + group].present;
    if (inputs[IN_PRS_Z].present && !inputs[IN_ANCESTRY].present && fractions != ANCESTRY_GROUPS &&
        !inputs[IN_GENETICS].present)
        return FAIL(
            error, CAIRS_ERROR_DATA,
            "prs_z needs a column ancestry (AFR, AMR, EAS, EUR or SAS), or the five fractions "
            "afr amr eas eur sas: the score's effect depends on it");
    return inputs_check_scales(inputs, plan->patients, error);
}

static int bind_patients(risk_plan *plan, bool has_genotypes, const settings *chosen,
                         cairs_table *noted, cairs_error *error)
{
    plan->inputs[IN_SAMPLE_ID].need = NEED_OPTIONAL;
    plan->inputs[IN_PRIOR].need = NEED_REQUIRED;
    if (plan->model->genetics)
        need(plan, NEED_OPTIONAL, IN_GENETICS, has_genotypes ? IN_GENETICS : IN_COVARIATES - 1);
    TRY(inputs_bind(plan->inputs, plan->patients, chosen, noted, error));
    for (input_id id = IN_AGE; id < INPUTS; id++)
        if (plan->inputs[id].present && (id < IN_GENETICS || id >= IN_COVARIATES))
            plan->clinical_ids[plan->clinical_count++] = (uint8_t)id;
    return check_alternatives(plan, error);
}

int plan_make(risk_plan *plan, const cairs_model *model, const cairs_table *patients,
              const cairs_genotypes *genotypes, const double *times, const settings *chosen,
              cairs_table *noted, cairs_error *error)
{
    *plan = (risk_plan){model, patients, times, model->years};
    if (setting_count(chosen, "years"))
        plan->years = setting_number(chosen, "years");
    plan->least_coverage = setting_number(chosen, "min-coverage");
    inputs_declare(plan->inputs, model);
    TRY(model->absolute ? plan_absolute(plan, chosen, error)
                        : plan_combined(plan, chosen, noted, error));

    bool saves_piece = setting_count(chosen, "save-piece") > 0;
    if (saves_piece && !genotypes)
        return FAIL(error, CAIRS_ERROR_ARGUMENT, "option save-piece needs genotypes");
    if (!patients && !saves_piece)
        return FAIL(error, CAIRS_ERROR_ARGUMENT, "a table of patients is needed");
    if (!saves_piece)
        TRY(bind_patients(plan, genotypes != NULL, chosen, noted, error));
    return genotypes ? plan_join(plan, genotypes, chosen, noted, error) : CAIRS_OK;
}

void plan_release(risk_plan *plan)
{
    inputs_release(plan->inputs);
    projected_free(plan->cohort);
    free(plan->results);
    free(plan->person_of);
}
