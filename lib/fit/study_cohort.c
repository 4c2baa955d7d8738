/* The cohort table of a fit: who is affected, who is eligible for which stage, and the splits. */
#include "fit/study.h"

#include <math.h>
#include <stdlib.h>

/* Ratman 2025 develops on these ages, and validates on events after this many days. */
enum { YOUNGEST = 18, OLDEST = 79, EARLY_DAYS = 30 };

static const char *const DISQUALIFIER_NAMES[DISQUALIFIERS] = {
    "not genotyped",
    "too few sites called",
    "outcome unknown",
    "age, sex or a covariate unknown",
    "familial hypercholesterolaemia",
    "earlier disease, or not known to be free of it",
    "not aged 18 to 79",
    "control not known to be free of lipid-lowering drugs",
    "not known to be free of lipid-lowering drugs",
    "follow-up unknown",
    "event in the first 30 days",
    "no clinical risk"};

void *study_array(study *self, size_t count, size_t item_size)
{
    if (!ARRAY_RESERVE(self->arrays, self->array_capacity, self->array_count + 1))
        return NULL;
    return self->arrays[self->array_count++] = array_new(count, item_size);
}

/* ---- Reading ---- */

static double read_input(const study *self, const input *field, size_t row)
{
    double value = NAN;
    if (field->present)
        input_read(field, self->plan.patients, row, &value);
    return value;
}

static int bind_inputs(study *self, const cairs_table *cohort, cairs_error *error)
{
    risk_plan *plan = &self->plan;
    const absolute_model *engine = self->template->absolute;
    if (!engine)
        TRY(plan_make(plan, self->template, cohort, NULL, NULL, self->chosen, NULL, error));
    else
        *plan = (risk_plan){self->template, cohort};
    /* A case-control table needs no race, and no earlier disease apart from its outcome. */
    inputs_declare(self->inputs, self->template);
    for (size_t id = 0; id < INPUTS; id++)
        self->inputs[id].need = id < IN_GENETICS ? plan->inputs[id].need : NEED_NONE;
    for (size_t c = 0; engine && c < engine->covariate_count; c++)
        self->inputs[IN_COVARIATES + c].need = NEED_REQUIRED;
    self->inputs[IN_PRIOR].need = engine ? NEED_OPTIONAL : NEED_REQUIRED;
    self->inputs[IN_SAMPLE_ID].need = self->inputs[IN_AGE].need = self->inputs[IN_SEX].need =
        NEED_REQUIRED;
    TRY(inputs_bind(self->inputs, cohort, self->chosen, self->summary, error));
    /* Development keeps prevalent cases, and takes their clinical risk as it takes anyone's. */
    size_t kept = 0;
    for (size_t i = 0; i < plan->clinical_count; i++)
        if (plan->clinical_ids[i] != IN_PRIOR)
            plan->clinical_ids[kept++] = plan->clinical_ids[i];
    plan->clinical_count = kept;
    if (self->method->needs_treatment && !self->inputs[IN_LIPID_TREATED].present &&
        !self->inputs[IN_STATIN].present)
        return FAIL(error, CAIRS_ERROR_DATA,
                    "the recipe leaves out people on lipid-lowering drugs, so it needs a column "
                    "lipid_treated, or the option set lipid_treated=no");
    return CAIRS_OK;
}

static int read_covariate(study *self, size_t index, cairs_error *error)
{
    double *values = NULL;
    if (!(self->covariates[index] = study_column(self)))
        return FAIL_MEMORY(error);
    int status = table_require_numbers(&values, self->plan.patients,
                                       setting_text_at(self->chosen, "covariate", index),
                                       &self->chosen->work, error);
    for (size_t row = 0; status == CAIRS_OK && row < self->count; row++) {
        self->covariates[index][row] = values[row];
        self->faults[row] |= isfinite(values[row]) ? 0 : WHEN(WITHOUT_COVARIATE);
    }
    free(values);
    return status;
}

static void note_sources(study *self, const names *levels)
{
    bool seen[MOST_SOURCES][2] = {0};
    buffer_printf(&self->notes, "Studies that odds ratios are adjusted for: %zu.\n", levels->count);
    for (size_t row = 0; row < self->count; row++)
        if (self->source[row] >= 0 && !isnan(self->affected[row]))
            seen[self->source[row]][self->affected[row] == 1] = true;
    for (size_t level = 0; level < levels->count; level++)
        if (seen[level][0] != seen[level][1])
            buffer_printf(&self->notes,
                          "The study %s has only %s, so it adds nothing to any odds ratio.\n",
                          names_at(levels, level).bytes, seen[level][0] ? "controls" : "cases");
}

static int read_sources(study *self, const char *name, cairs_error *error)
{
    size_t column;
    names levels = {0};
    TRY(table_require(self->plan.patients, name, &column, error));
    int status = table_distinct(&self->source, &levels, self->plan.patients, column, error);
    if (status == CAIRS_OK && levels.count > MOST_SOURCES)
        status = FAIL(error, CAIRS_ERROR_LIMIT, "the column %s names %zu studies; the limit is %d",
                      name, levels.count, MOST_SOURCES);
    for (size_t row = 0; status == CAIRS_OK && row < self->count; row++)
        self->faults[row] |= self->source[row] < 0 ? WHEN(WITHOUT_COVARIATE) : 0;
    if (status == CAIRS_OK)
        status = refuse_twins(&levels, "studies", error);
    if (status == CAIRS_OK)
        note_sources(self, &levels);
    names_release(&levels);
    return status;
}

/* Someone is free of treatment if a column says so and none says otherwise. */
static bool may_be_treated(const study *self, size_t row)
{
    const input *any = &self->inputs[IN_LIPID_TREATED];
    const input *statin = &self->inputs[IN_STATIN];
    return (any->present || statin->present) &&
           fmax(read_input(self, any, row), read_input(self, statin, row)) != 0;
}

static void read_person(study *self, size_t row)
{
    const input *inputs = self->inputs;
    double event = self->known.event[row];
    double years = self->known.years ? self->known.years[row] : INFINITY;
    double prior = inputs[IN_PRIOR].present ? read_input(self, &inputs[IN_PRIOR], row) : 0;
    person_risk risk = {.baseline_risk = NAN};
    if (!self->template->absolute)
        person_assess(&risk, &self->plan, row, false);
    self->clinical[row] = risk.baseline_risk;
    self->age[row] = read_input(self, &inputs[IN_AGE], row);
    self->male[row] = read_input(self, &inputs[IN_SEX], row);
    self->affected[row] = prior == 1 || event == 1 ? 1 : isnan(prior + event) ? NAN : 0;
    double sum = self->age[row] + self->male[row];
    for (size_t c = 0; c < MOST_COVARIATES && self->factors[c]; c++)
        sum += self->factors[c][row] = read_input(self, &inputs[IN_COVARIATES + c], row);

    bool is_treated = may_be_treated(self, row);
    const bool found[DISQUALIFIERS] = {
        [WITHOUT_OUTCOME] = isnan(self->affected[row]),
        [WITHOUT_COVARIATE] = isnan(sum),
        [WITH_HYPERCHOLESTEROLAEMIA] =
            read_input(self, &inputs[IN_HYPERCHOLESTEROLAEMIA], row) == 1,
        [WITH_EARLIER_DISEASE] = prior != 0,
        [OUTSIDE_AGES] = self->age[row] < YOUNGEST || self->age[row] >= OLDEST + 1,
        [TREATED_CONTROL] = is_treated && self->affected[row] == 0,
        [TREATED] = is_treated,
        [WITHOUT_TIME] = isnan(years),
        [WITH_EARLY_EVENT] = event == 1 && years <= EARLY_DAYS / 365.25,
        [WITHOUT_CLINICAL_RISK] = !(risk.baseline_risk > 0 && risk.baseline_risk < 1)};
    for (size_t why = 0; why < DISQUALIFIERS; why++)
        self->faults[row] |= found[why] ? WHEN(why) : 0;
}

static bool allocate_columns(study *self)
{
    const absolute_model *engine = self->template->absolute;
    double **columns[] = {&self->affected, &self->age,     &self->male, &self->clinical,
                          &self->term,     &self->term_sd, &self->z};
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        if (!(*columns[i] = study_column(self)))
            return false;
    for (size_t c = 0; engine && c < engine->covariate_count; c++)
        if (!(self->factors[c] = study_column(self)))
            return false;
    self->covariates = study_array(self, self->covariate_count, sizeof *self->covariates);
    self->faults = study_array(self, self->count, sizeof *self->faults);
    self->stages = study_array(self, self->count, sizeof *self->stages);
    return self->covariates && self->faults && self->stages;
}

int study_read_cohort(study *self, const cairs_table *cohort, cairs_error *error)
{
    self->count = cairs_table_row_count(cohort);
    self->covariate_count = setting_count(self->chosen, "covariate");
    TRY(bind_inputs(self, cohort, error));
    TRY(outcomes_read(&self->known, cohort, &self->inputs[IN_SAMPLE_ID], self->chosen, error));
    if (!self->template->absolute)
        TRY(outcomes_read_years(&self->known, cohort, self->chosen, error));
    if (self->method->needs_time && !self->known.years)
        return FAIL(error, CAIRS_ERROR_DATA,
                    "the recipe's Cox model needs follow-up; name its column with the option time");
    if (!allocate_columns(self))
        return FAIL_MEMORY(error);
    for (size_t row = 0; row < self->count; row++)
        read_person(self, row);
    for (size_t c = 0; c < self->covariate_count; c++)
        TRY(read_covariate(self, c, error));
    const char *name = column_named(cohort, self->chosen, "study");
    return name ? read_sources(self, name, error) : CAIRS_OK;
}

/* ---- Splitting ---- */

static int choose_shares(double shares[MOST_STAGES], const study *self, cairs_error *error)
{
    size_t fitting = validation_stage(self);
    size_t given = setting_count(self->chosen, "stage-size");
    if (given && given != fitting)
        return FAIL(error, CAIRS_ERROR_ARGUMENT,
                    "the recipe fits in %zu stages, so give stage-size that many times", fitting);
    double total = 0;
    for (size_t k = 0; k < fitting; k++) {
        shares[k] = given ? setting_number_at(self->chosen, "stage-size", k)
                          : self->method->stages[k].share;
        total += shares[k];
    }
    shares[fitting] = setting_number(self->chosen, "holdout");
    for (size_t k = 0; k < fitting; k++)
        shares[k] *= (1 - shares[fitting]) / total;
    return CAIRS_OK;
}

/* Applies `excludes` to the people of a stage, or to those of none, and counts what it did. */
static int apply_rules(study *self, const char **reasons, size_t number, const char *name,
                       unsigned excludes, cairs_error *error)
{
    size_t dropped[DISQUALIFIERS] = {0};
    size_t people = 0;
    size_t cases = 0;
    for (size_t row = 0; row < self->count; row++) {
        unsigned faults = self->faults[row] & excludes;
        if (number != NO_PART && self->stages[row] != number)
            continue;
        if (faults) {
            dropped[__builtin_ctz(faults)]++;
            reasons[row] = DISQUALIFIER_NAMES[__builtin_ctz(faults)];
        }
        people += !faults;
        cases += !faults && self->affected[row] == 1;
    }
    for (size_t why = 0; why < DISQUALIFIERS; why++)
        if (dropped[why])
            TRY(summary_add(
                self->summary,
                (finding){name, NULL, DISQUALIFIER_NAMES[why], "left_out", (double)dropped[why]},
                error));
    TRY(summary_add(self->summary, (finding){name, NULL, "eligible", "people", (double)people},
                    error));
    TRY(summary_add(self->summary, (finding){name, NULL, "eligible", "cases", (double)cases},
                    error));
    if (number == validation_stage(self) || (cases && cases < people))
        return CAIRS_OK;
    size_t worst = 0;
    for (size_t why = 0; why < DISQUALIFIERS; why++)
        worst = dropped[why] > dropped[worst] ? why : worst;
    return FAIL(error, CAIRS_ERROR_DATA,
                "%s has %zu eligible cases and %zu controls; left out as '%s': %zu", name, cases,
                people - cases, DISQUALIFIER_NAMES[worst], dropped[worst]);
}

int study_split(study *self, cairs_error *error)
{
    const recipe *method = self->method;
    const char *stage_names[MOST_STAGES];
    double shares[MOST_STAGES];
    const char **reasons = study_array(self, self->count, sizeof *reasons);
    if (!reasons)
        return FAIL_MEMORY(error);
    unsigned unusable = WHEN(WITHOUT_GENOTYPES) | WHEN(WITH_POOR_GENOTYPES) |
                        WHEN(WITHOUT_OUTCOME) | WHEN(WITHOUT_COVARIATE);
    TRY(choose_shares(shares, self, error));
    TRY(apply_rules(self, reasons, NO_PART, "cohort", unusable | method->excludes, error));
    for (size_t row = 0; row < self->count; row++)
        self->stages[row] =
            reasons[row] ? NO_PART : (uint8_t)(2 * self->groups[row] + (self->affected[row] == 1));
    TRY(split_people(self->stages, &self->known, shares, method->stage_count, error));
    for (size_t k = 0; k < method->stage_count; k++) {
        stage_names[k] = method->stages[k].name;
        TRY(apply_rules(self, reasons, k, stage_names[k], method->stages[k].excludes, error));
    }
    TRY(splits_attach(self->summary, &self->known, self->stages, stage_names, reasons, error));
    for (size_t row = 0; row < self->count; row++)
        self->stages[row] = reasons[row] ? NO_PART : self->stages[row];
    return CAIRS_OK;
}
