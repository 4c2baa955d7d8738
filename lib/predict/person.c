/* One person, from cells to risks. Nothing here depends on anyone else in the table. */
#include "predict/plan.h"

#include <math.h>

/* LDL in mg/dL at which guidelines advise treatment whatever the risk. */
enum { HIGH_LDL = 190 };

/* The guideline that gives the PCE calls its estimates imprecise above this. */
static const double EXTREME_PCE = 0.3;

typedef struct visit {
    const risk_plan *plan;
    size_t row;
    double values[INPUTS]; /* NaN where unknown */
    bool is_withheld;
    bool has_score;
    person_risk *out;
} visit;

static void withhold(visit *person, input_id id, cause why)
{
    problems_add(&person->out->problems, id, why);
    person->is_withheld = true;
}

static void read_inputs(visit *person)
{
    const risk_plan *plan = person->plan;
    double *values = person->values;
    for (size_t id = 0; id < INPUTS; id++)
        values[id] = NAN;
    for (size_t i = 0; i < plan->clinical_count; i++) {
        input_id id = plan->clinical_ids[i];
        input_need need = plan->inputs[id].need;
        cause why = input_read(&plan->inputs[id], plan->patients, person->row, &values[id]);
        bool is_unused = id == IN_CREATININE && !isnan(values[IN_EGFR]);
        if (!why || is_unused || (why == CAUSE_MISSING && need != NEED_REQUIRED))
            continue;
        problems_add(&person->out->problems, id, why);
        person->is_withheld |= need != NEED_ADVISORY;
    }
    for (input_id id = IN_PRIOR; id <= IN_PRIOR_HEART_FAILURE; id++)
        if (values[id] == 1)
            withhold(person, id, CAUSE_HAD_DISEASE);
}

static void read_score(visit *person)
{
    person_risk *out = person->out;
    genetic_result result;
    if (!person_genetics(&result, person->plan, person->row, &out->problems, NULL))
        return;
    if (result.status != GENETIC_OK)
        problems_add(&out->problems, IN_GENETICS, CAUSE_GENETIC_STATUS);
    out->coverage = result.coverage;
    person->has_score = genetic_is_usable(result.status);
    if (person->has_score) {
        out->term = result.term;
        out->term_sd = result.term_sd;
        out->z = result.z;
    }
}

/* For an input that only the integrated risk needs. */
static void need_for_score(visit *person, input_id id)
{
    if (!person->has_score || !isnan(person->values[id]))
        return;
    double value;
    const risk_plan *plan = person->plan;
    if (input_read(&plan->inputs[id], plan->patients, person->row, &value) == CAUSE_MISSING)
        problems_add(&person->out->problems, id, CAUSE_MISSING);
    person->has_score = false;
}

static uint8_t band_of(const categories *bands, double risk)
{
    return bands->count && !isnan(risk) ? (uint8_t)category_of(bands, risk) : NO_CATEGORY;
}

/* ---- On a clinical equation ---- */

static void settle_prevent_inputs(visit *person)
{
    double *values = person->values;
    const input *egfr = &person->plan->inputs[IN_EGFR];
    if (!isnan(values[IN_SDI]) && values[IN_SDI] != floor(values[IN_SDI]))
        withhold(person, IN_SDI, CAUSE_UNREADABLE);
    if (person->is_withheld || !isnan(values[IN_EGFR]))
        return;
    if (isnan(values[IN_CREATININE])) {
        withhold(person, IN_EGFR, CAUSE_NO_KIDNEY_FUNCTION);
        return;
    }
    values[IN_EGFR] =
        egfr_from_creatinine(values[IN_CREATININE], values[IN_AGE], values[IN_SEX] == MALE);
    if (values[IN_EGFR] < egfr->low || values[IN_EGFR] > egfr->high)
        withhold(person, IN_EGFR, CAUSE_EGFR_OUT_OF_RANGE);
}

static double equation_risk(const visit *person)
{
    const clinical_choice *choice = &person->plan->baseline;
    const double *values = person->values;
    risk_factors factors = {.male = values[IN_SEX] == MALE,
                            .black = values[IN_RACE] == RACE_BLACK,
                            .bp_treated = values[IN_BP_TREATED] == 1,
                            .smoker = values[IN_SMOKER] == 1,
                            .diabetes = values[IN_DIABETES] == 1,
                            .statin = values[IN_STATIN] == 1,
                            .age = values[IN_AGE],
                            .total_cholesterol = values[IN_TOTAL_CHOLESTEROL],
                            .hdl_cholesterol = values[IN_HDL_CHOLESTEROL],
                            .systolic_bp = values[IN_SYSTOLIC_BP],
                            .bmi = values[IN_BMI],
                            .egfr = values[IN_EGFR],
                            .uacr = values[IN_UACR],
                            .hba1c = values[IN_HBA1C],
                            .sdi = values[IN_SDI]};
    switch (choice->equation) {
    case EQUATION_SUPPLIED:
        return values[IN_CLINICAL_RISK];
    case EQUATION_PREVENT:
        if (choice->variant == PREVENT_AUTO)
            person->out->variant = prevent_variant_for(&factors);
        return prevent_risk(&factors, person->out->variant, choice->outcome, choice->years == 30);
    case EQUATION_PCE_REVISED:
        return pce_revised_risk(&factors);
    default:
        return pce_risk(&factors, choice->equation == EQUATION_PCE_ROUNDED);
    }
}

static double combined_risk(visit *person)
{
    const risk_plan *plan = person->plan;
    const combination *form = &plan->model->combined;
    person_risk *out = person->out;
    if (person->has_score && plan->not_combined)
        problems_add(&out->problems, IN_GENETICS, plan->not_combined);
    if (form->knots)
        need_for_score(person, IN_AGE);
    if (!person->has_score || plan->not_combined)
        return NAN;
    double risk = plan->model->form == FORM_COX
                      ? cox_risk(&form->cox, out->baseline_risk, out->z)
                      : combination_risk(form, plan->is_fitted, out->baseline_risk, out->age,
                                         out->term, out->term_sd);
    if (isnan(risk))
        problems_add(&out->problems, IN_GENETICS, CAUSE_NO_ANSWER);
    return plan->is_fitted ? recalibrate(form->integrated_line, risk) : risk;
}

static uint8_t flags_of(const visit *person)
{
    const double *values = person->values;
    equation which = person->plan->baseline.equation;
    /* PREVENT has terms for statins, but no score was studied in people who take them. */
    bool allows_statins = which == EQUATION_PREVENT && isnan(person->out->integrated_risk);
    bool is_treated = values[IN_LIPID_TREATED] == 1 || values[IN_STATIN] == 1;
    bool is_pce = which == EQUATION_PCE || which == EQUATION_PCE_ROUNDED;
    return (is_treated && !(allows_statins && values[IN_STATIN] == 1) ? FLAG_LIPID_TREATED : 0) |
           (values[IN_HYPERCHOLESTEROLAEMIA] == 1 ? FLAG_HYPERCHOLESTEROLAEMIA : 0) |
           (values[IN_LDL_CHOLESTEROL] >= HIGH_LDL - 1e-9 ? FLAG_HIGH_LDL : 0) |
           (values[IN_DIABETES] == 1 ? FLAG_DIABETES : 0) |
           (is_pce && person->out->baseline_risk > EXTREME_PCE ? FLAG_EXTREME : 0);
}

static void assess_on_equation(visit *person)
{
    const risk_plan *plan = person->plan;
    person_risk *out = person->out;
    if (plan->baseline.equation == EQUATION_PREVENT)
        settle_prevent_inputs(person);
    if (!person->is_withheld) {
        out->baseline_risk = equation_risk(person);
        out->clinical_risk =
            plan->is_fitted ? recalibrate(plan->model->combined.clinical_line, out->baseline_risk)
                            : out->baseline_risk;
        out->integrated_risk = combined_risk(person);
        out->clinical_category = band_of(&plan->bands, out->clinical_risk);
        out->category = band_of(&plan->bands, out->integrated_risk);
    }
    out->flags = flags_of(person);
}

/* ---- From rates ---- */

static bool rates_cover(const absolute_model *engine, double age, double years)
{
    return age + years <= (double)(engine->first_age + engine->age_count);
}

/* The category goes by the threshold's own horizon, whichever was asked for. */
static uint8_t threshold_band(const visit *person, const hazards *own, double years, double risk)
{
    const absolute_model *engine = person->plan->model->absolute;
    if (!rates_cover(engine, person->out->age, engine->threshold_years))
        return NO_CATEGORY;
    if (years != engine->threshold_years)
        risk = absolute_risk(engine, own, person->out->age, engine->threshold_years);
    return band_of(&person->plan->bands, risk);
}

static void assess_from_rates(visit *person, bool wants_threshold_age)
{
    const risk_plan *plan = person->plan;
    const absolute_model *engine = plan->model->absolute;
    const double *values = person->values;
    person_risk *out = person->out;
    double years = plan->times ? plan->times[person->row] : plan->years;
    if (!(years >= 0))
        withhold(person, IN_AGE, CAUSE_BAD_TIME);
    else if (!isnan(out->age) && !rates_cover(engine, out->age, years))
        withhold(person, IN_AGE, CAUSE_PAST_RATES);
    if (person->is_withheld)
        return;
    race group = engine->by_race ? (race)values[IN_RACE] : RACE_OTHER;
    int sex = isnan(values[IN_SEX]) ? BOTH_SEXES : (int)values[IN_SEX];
    if (!engine->strata[plan->clinical_tier == TIER_MODEL_1 ? BOTH_SEXES : sex][group].present) {
        bool has_race =
            engine->strata[FEMALE][group].present || engine->strata[MALE][group].present;
        withhold(person, has_race ? IN_SEX : IN_RACE, CAUSE_NO_RATES);
        return;
    }
    hazards own =
        absolute_hazards(engine, plan->clinical_tier, sex, group, values + IN_COVARIATES, 0, 0);
    out->clinical_risk = out->baseline_risk = absolute_risk(engine, &own, out->age, years);
    out->clinical_category = threshold_band(person, &own, years, out->clinical_risk);

    need_for_score(person, IN_SEX);
    for (size_t c = 0; c < engine->covariate_count; c++)
        need_for_score(person, IN_COVARIATES + c);
    if (person->has_score) {
        own = absolute_hazards(engine, TIER_FULL, sex, group, values + IN_COVARIATES, out->term,
                               out->term_sd);
        out->integrated_risk = absolute_risk(engine, &own, out->age, years);
        out->category = threshold_band(person, &own, years, out->integrated_risk);
    }
    if (wants_threshold_age)
        out->threshold_age = absolute_threshold_age(engine, &own);
    if (isnan(out->clinical_risk) || (person->has_score && isnan(out->integrated_risk)))
        problems_add(&out->problems, IN_AGE, CAUSE_NO_ANSWER);
}

void person_assess(person_risk *out, const risk_plan *plan, size_t row, bool wants_threshold_age)
{
    *out = (person_risk){NAN,
                         NAN,
                         NAN,
                         NAN,
                         NAN,
                         NAN,
                         NAN,
                         NAN,
                         NAN,
                         .category = NO_CATEGORY,
                         .clinical_category = NO_CATEGORY,
                         .variant = plan->baseline.variant};
    visit person;
    person.plan = plan;
    person.row = row;
    person.is_withheld = person.has_score = false;
    person.out = out;
    read_inputs(&person);
    out->age = person.values[IN_AGE];
    if (plan_has_genetics(plan))
        read_score(&person);
    if (plan->model->absolute)
        assess_from_rates(&person, wants_threshold_age);
    else
        assess_on_equation(&person);

    if (isnan(out->clinical_risk)) {
        out->status = PERSON_WITHHELD;
    } else if (isnan(out->integrated_risk)) {
        out->status = PERSON_CLINICAL_ONLY;
        out->category = out->clinical_category;
        if (!plan_has_genetics(plan))
            problems_add(&out->problems, IN_GENETICS, CAUSE_NO_GENETIC_INPUT);
    }
}
