/* cairs_calibrate: a model's level, slope or decile constants, refitted on a site's own cohort. */
#include "base/calls.h"
#include "fit/outcomes.h"
#include "genotype/reader.h"
#include "stats/newton.h"
#include "stats/summary.h"
#include "stats/survival.h"

#include <math.h>
#include <stdlib.h>

typedef enum method { METHOD_LEVEL, METHOD_SLOPE, METHOD_DECILES } method;
enum { FITTING, HELD_OUT, MOST_ROUNDS = 30 };
enum { CLINICAL, INTEGRATED, RISKS };

static const char *const RISK_NAMES[RISKS] = {"clinical", "integrated"};
static const char *const RISK_COLUMNS[RISKS] = {"clinical_risk", "integrated_risk"};

static const option CALIBRATE_OPTIONS[] = {
    {"method", OPTION_CHOICE, "level|slope|deciles", "level",
     .help = "match the mean risk to the observed one; also rescale its spread; or refit the caIRS "
             "decile constants among the unaffected"},
    {"holdout", OPTION_NUMBER, "SHARE", "0.3",
     "of the people, left out of the fit and used to compare the two models", .low = 0,
     .high = 0.9},
    {"min-cases", OPTION_INTEGER, "N", "50",
     "refuse to fit a level or slope on fewer events by the horizon", .low = 1, .high = 1e9},
    {"name", OPTION_TEXT, "NAME",
     .help = "of the new model (default: the old one's, with -calibrated)"},
    {"cohort-name", OPTION_TEXT, "TEXT",
     .help = "what the model records that it was calibrated on"},
    {0}};

const option *const CALIBRATE_CALL_OPTIONS[] = {
    CALIBRATE_OPTIONS, OUTCOME_OPTIONS, PATIENT_OPTIONS, GENETICS_OPTIONS,
    SUMS_OPTIONS,      READER_OPTIONS,  JOB_OPTIONS,     NULL};

typedef struct calibration {
    const settings *chosen;
    const cairs_model *model;
    method how;
    risk_plan plan;
    outcomes known;
    bool has_scores; /* if not, the clinical risk alone is calibrated */
    person_risk *people;
    uint8_t *parts;
    const char **reasons;
    double *column, *other; /* scratch, with an entry a row */
    follow_up fitting;
    size_t cases;
    json_t *changes, *record;
    buffer name;
    cairs_model *made;
    cairs_table *summary;
} calibration;

static double risk_of(const person_risk *person, size_t which)
{
    return which == INTEGRATED ? person->integrated_risk : person->clinical_risk;
}

/* Everyone's risks under the old model or a revision, from the one pass over the genotypes. */
static int assess(calibration *self, const cairs_model *model, cairs_error *error)
{
    self->plan.model = model;
    self->plan.is_fitted |= model != self->model;
    int status = CAIRS_OK;
    for (size_t row = 0; status == CAIRS_OK && row < self->known.count; row++) {
        person_assess(&self->people[row], &self->plan, row, false);
        if (row % 65536 == 0)
            status = job_report(&self->chosen->work, "computing risks",
                                (double)row / (double)self->known.count, error);
    }
    self->plan.model = self->model;
    return status;
}

/* ---- Who is used ---- */

static const char *const REASONS[] = {"no risk from the model", "no usable score",
                                      "outside the model's population", "outcome unknown"};

static int choose_people(calibration *self, cairs_error *error)
{
    const outcomes *known = &self->known;
    size_t dropped[COUNT_OF(REASONS) + 1] = {0};
    for (size_t row = 0; row < known->count; row++) {
        const person_risk *person = &self->people[row];
        const bool found[] = {
            !(person->clinical_risk > 0 && person->clinical_risk < 1),
            self->has_scores && !(person->integrated_risk > 0 && person->integrated_risk < 1),
            (person->flags & FLAGS_OUTSIDE_POPULATION) != 0,
            isnan(known->event[row]) || (known->years && isnan(known->years[row])), true};
        size_t why = 0;
        while (!found[why])
            why++;
        dropped[why]++;
        self->reasons[row] = why < COUNT_OF(REASONS) ? REASONS[why] : NULL;
        self->parts[row] = self->reasons[row] ? NO_PART : (uint8_t)known->event[row];
    }
    if (!dropped[COUNT_OF(REASONS)])
        return FAIL(error, CAIRS_ERROR_DATA,
                    "nobody can be used: %s, %zu; %s, %zu; %s, %zu; %s, %zu. cairs risk gives each "
                    "person's reason",
                    REASONS[0], dropped[0], REASONS[1], dropped[1], REASONS[2], dropped[2],
                    REASONS[3], dropped[3]);
    for (size_t why = 0; why < COUNT_OF(REASONS); why++)
        if (dropped[why])
            TRY(summary_add(
                self->summary,
                (finding){"cohort", NULL, REASONS[why], "left_out", (double)dropped[why]}, error));
    double holdout = setting_number(self->chosen, "holdout");
    TRY(split_people(self->parts, known, (double[]){1 - holdout, holdout}, 2, error));
    for (size_t row = 0; row < known->count; row++)
        self->column[row] = self->parts[row] == FITTING ? known->event[row] : NAN;
    TRY(follow_up_sort(&self->fitting, known->years, self->column, known->count, error));
    for (size_t i = 0; i < self->fitting.count; i++)
        self->cases += is_case(&self->fitting, i, known->years ? self->plan.years : INFINITY);
    size_t fitted = self->fitting.count;
    size_t held_out = dropped[COUNT_OF(REASONS)] - fitted;
    TRY(summary_add(self->summary, (finding){"fit", NULL, "eligible", "people", (double)fitted},
                    error));
    TRY(summary_add(self->summary, (finding){"fit", NULL, "eligible", "cases", (double)self->cases},
                    error));
    TRY(summary_add(self->summary,
                    (finding){"holdout", NULL, "eligible", "people", (double)held_out}, error));
    return splits_attach(self->summary, known, self->parts, (const char *[]){"fit", "holdout"},
                         self->reasons, error);
}

/* Fills `other`, in the order of time, with each case's censoring weight and 0 for anyone else.
 * Their mean is the Aalen-Johansen risk. */
static int weigh_cases(calibration *self, cairs_error *error)
{
    double horizon = self->plan.years;
    size_t fewest = (size_t)setting_number(self->chosen, "min-cases");
    if (self->cases < fewest)
        return FAIL(error, CAIRS_ERROR_DATA,
                    "there are %zu events by the horizon to fit on, and min-cases asks for %zu",
                    self->cases, fewest);
    if (self->fitting.time[self->fitting.count - 1] < horizon)
        return FAIL(error, CAIRS_ERROR_DATA, "nobody is followed for the horizon of %s years",
                    NUMBER_TEXT(horizon, 4));
    censoring_weights(self->other, &self->fitting, NULL, horizon);
    for (size_t i = 0; i < self->fitting.count; i++)
        self->other[i] = is_case(&self->fitting, i, horizon) ? self->other[i] : 0;
    return CAIRS_OK;
}

/* ---- A line on the complementary log-log scale ---- */

typedef struct line_problem {
    const double *scaled, *outcomes;
    size_t count;
    size_t terms; /* the change of the intercept, and perhaps of the slope */
} line_problem;

/* The equations sum (outcome - risk) x (1, scaled) = 0 of Blanche, Holt and Scheike (2023), with
 * this link. Their squared size stands in for a likelihood, so that a step that overshoots is
 * halved. */
static double line_equations(void *context, const double *changes, double *gradient,
                             double *information)
{
    const line_problem *line = context;
    for (size_t i = 0; i < line->count; i++) {
        double terms[2] = {1, line->scaled[i]};
        double hazard = exp(changes[0] + terms[1] * (1 + (line->terms > 1 ? changes[1] : 0)));
        for (size_t j = 0; j < line->terms; j++) {
            gradient[j] += (line->outcomes[i] + expm1(-hazard)) * terms[j];
            for (size_t k = 0; k <= j; k++)
                information[j * line->terms + k] += hazard * exp(-hazard) * terms[j] * terms[k];
        }
    }
    return -1 - dot_product(gradient, gradient, line->terms, CPU_PORTABLE);
}

static int fit_line(recalibration *out, calibration *self, size_t which, cairs_error *error)
{
    line_problem line = {self->column, self->other, self->fitting.count,
                         self->how == METHOD_SLOPE ? 2 : 1};
    for (size_t i = 0; i < line.count; i++)
        self->column[i] =
            risk_on_scale(SCALE_CLOGLOG, risk_of(&self->people[self->fitting.row[i]], which));
    regression fit;
    int status = regression_new(&fit, line.terms, error);
    if (status == CAIRS_OK)
        status = newton_maximise(&fit, line_equations, &line, &self->chosen->work, error);
    if (status == CAIRS_OK) {
        const char *fault = regression_fault(&fit, line.terms - 1);
        *out = (recalibration){fit.coefficients[0], 1 + (line.terms > 1 ? fit.coefficients[1] : 0)};
        if (fault || out->slope <= 0)
            status = FAIL(error, CAIRS_ERROR_DATA, "calibrating the %s risk: %s", RISK_NAMES[which],
                          fault ? fault : "the outcome is no commoner where it is higher");
    }
    regression_release(&fit);
    return status;
}

static int fit_lines(calibration *self, bool keeps_old, cairs_error *error)
{
    const combination *form = &self->model->combined;
    json_t *lines = json_object();
    recalibration found = {0, 1};
    TRY(member_set(self->changes, "recalibration", lines, error));
    for (size_t which = 0; which < RISKS; which++) {
        if (which == CLINICAL || self->has_scores) {
            TRY(fit_line(&found, self, which, error));
            TRY(summary_add(
                self->summary,
                (finding){"fit", NULL, RISK_COLUMNS[which], "intercept", found.intercept}, error));
            TRY(summary_add(self->summary,
                            (finding){"fit", NULL, RISK_COLUMNS[which], "slope", found.slope},
                            error));
        }
        recalibration old = !keeps_old          ? (recalibration){0, 1}
                            : which == CLINICAL ? form->clinical_line
                                                : form->integrated_line;
        json_t *line = json_object();
        TRY(member_set(lines, RISK_NAMES[which], line, error));
        TRY(member_set_number(line, "intercept", found.intercept + found.slope * old.intercept,
                              error));
        TRY(member_set_number(line, "slope", found.slope * old.slope, error));
    }
    if (self->has_scores || !self->model->genetics)
        return CAIRS_OK;
    return table_note(self->summary, error,
                      "The cohort has no scores, so the integrated risk takes the clinical risk's "
                      "change of level.");
}

static int fit_deciles(calibration *self, cairs_error *error)
{
    for (size_t row = 0; row < self->known.count; row++) {
        const person_risk *person = &self->people[row];
        bool is_used = self->parts[row] == FITTING && self->known.event[row] != EVENT_OUTCOME;
        self->column[row] = is_used ? person->baseline_risk : NAN;
        self->other[row] =
            is_used ? combination_effect(&self->model->combined, person->age) * person->term : 0;
    }
    return risk_set_deciles(self->changes, self->summary, self->column, self->other,
                            self->known.count, error);
}

/* ---- The new model ---- */

static int revise(calibration *self, cairs_error *error)
{
    cairs_model_free(self->made);
    self->made = NULL;
    TRY(model_revise(&self->made, self->model, self->name.bytes, self->changes, self->record,
                     &self->chosen->work, error));
    return assess(self, self->made, error);
}

/* Risk is nearly proportional to the incidence, so rescaling by the ratio soon settles. */
static int fit_multiplier(calibration *self, cairs_error *error)
{
    double multiplier = self->model->absolute->hazard_multiplier;
    double observed = mean_of(self->other, NULL, self->fitting.count);
    for (int round = 0; round < MOST_ROUNDS; round++) {
        for (size_t i = 0; i < self->fitting.count; i++)
            self->column[i] = risk_of(&self->people[self->fitting.row[i]], self->has_scores);
        double ratio = observed / mean_of(self->column, NULL, self->fitting.count);
        if (round && fabs(ratio - 1) < 1e-6)
            return summary_add(self->summary,
                               (finding){"fit", NULL, "incidence", "hazard_multiplier", multiplier},
                               error);
        multiplier *= ratio;
        TRY(member_set_number(self->changes, "hazard_multiplier", multiplier, error));
        TRY(revise(self, error));
    }
    return FAIL(error, CAIRS_ERROR_DATA,
                "scaling the model's incidence did not converge on the observed risk");
}

/* What was fitted on the model's own baseline does not hold for another. */
static int change_baseline(calibration *self, cairs_error *error)
{
    static const char *const STALE[] = {"strata", "recalibration", "categories", "baseline_name",
                                        "outcome_text"};
    for (size_t i = 0; i < COUNT_OF(STALE); i++)
        TRY(member_set(self->changes, STALE[i], json_null(), error));
    return risk_set_baseline(self->changes, &self->plan.baseline, error);
}

static int begin_revision(calibration *self, cairs_error *error)
{
    const char *name = setting_text(self->chosen, "name");
    const char *cohort = setting_text(self->chosen, "cohort-name");
    buffer_printf(&self->name, "%s%s", name ? name : self->model->name, name ? "" : "-calibrated");
    self->changes = json_object();
    self->record = json_pack(
        "{s:s, s:I, s:I, s:f, s:f, s:I, s:b}", "method", setting_text(self->chosen, "method"),
        "people", (json_int_t)self->fitting.count, "events", (json_int_t)self->cases, "years",
        self->plan.years, "holdout", setting_number(self->chosen, "holdout"), "seed",
        (json_int_t)self->known.seed, "with_scores", self->has_scores);
    if (self->name.failed || !self->changes || !self->record)
        return FAIL_MEMORY(error);
    return cohort ? member_set(self->record, "cohort", json_string_nocheck(cohort), error)
                  : CAIRS_OK;
}

static int refit(calibration *self, cairs_error *error)
{
    TRY(begin_revision(self, error));
    if (self->how != METHOD_DECILES)
        TRY(weigh_cases(self, error));
    if (self->model->absolute)
        return fit_multiplier(self, error);
    if (!self->plan.is_fitted)
        TRY(change_baseline(self, error));
    TRY(self->how == METHOD_DECILES ? fit_deciles(self, error)
                                    : fit_lines(self, self->plan.is_fitted, error));
    return revise(self, error);
}

/* ---- The whole ---- */

static const char *method_refusal(const calibration *self)
{
    const cairs_model *model = self->model;
    if (model->absolute && self->how != METHOD_LEVEL)
        return "a model of the absolute form takes only the method level; cairs fit refits its "
               "odds ratios";
    if (model->form == FORM_COX && self->how == METHOD_DECILES)
        return "a model of the Cox form has no decile constants; use the method level or slope";
    if (!model->absolute && self->plan.not_combined)
        return "the model's score cannot be joined to this baseline and outcome";
    if (!self->has_scores &&
        (self->how == METHOD_DECILES || (self->how == METHOD_SLOPE && model->genetics)))
        return "this method needs people's scores: give genotypes, or the columns prs_z and "
               "ancestry";
    if (!self->known.years && self->how != METHOD_DECILES)
        return "this method needs follow-up; name its column with the option time";
    return NULL;
}

static int compare(calibration *self, const char *step, cairs_error *error)
{
    for (size_t which = 0; which <= self->has_scores; which++) {
        for (size_t row = 0; row < self->known.count; row++)
            self->column[row] =
                self->parts[row] == HELD_OUT ? risk_of(&self->people[row], which) : NAN;
        TRY(summary_judge(self->summary, (finding){step, NULL, RISK_COLUMNS[which]}, &self->known,
                          self->column, self->known.years ? self->plan.years : INFINITY, error));
    }
    return CAIRS_OK;
}

static int run_calibration(calibration *self, const cairs_table *cohort,
                           const cairs_genotypes *genotypes, cairs_error *error)
{
    if (setting_count(self->chosen, "save-piece"))
        return FAIL(error, CAIRS_ERROR_ARGUMENT,
                    "save pieces with cairs risk, then give them as the genotypes");
    TRY(cairs_table_new(&self->summary, 0, error));
    TRY(plan_make(&self->plan, self->model, cohort, genotypes, NULL, self->chosen, self->summary,
                  error));
    TRY(outcomes_read(&self->known, cohort, &self->plan.inputs[IN_SAMPLE_ID], self->chosen, error));
    TRY(outcomes_read_years(&self->known, cohort, self->chosen, error));
    self->has_scores = plan_has_genetics(&self->plan);
    if (method_refusal(self))
        return FAIL(error, CAIRS_ERROR_DATA, "%s", method_refusal(self));
    size_t count = self->known.count;
    self->people = array_new(count, sizeof *self->people);
    self->parts = array_new(count, sizeof *self->parts);
    self->reasons = array_new(count, sizeof *self->reasons);
    self->column = array_new(count, 2 * sizeof *self->column);
    if (!self->people || !self->parts || !self->reasons || !self->column)
        return FAIL_MEMORY(error);
    self->other = self->column + count;
    TRY(assess(self, self->model, error));
    TRY(choose_people(self, error));
    TRY(compare(self, "before", error));
    TRY(refit(self, error));
    TRY(compare(self, "after", error));
    return table_note(self->summary, error,
                      "Model %s, checksum %s, calibrated on %zu people with %zu events: %s. Before "
                      "and after are on the people left out.",
                      self->made->name, self->made->checksum_text, self->fitting.count, self->cases,
                      self->made->validation);
}

int cairs_calibrate(cairs_model **out, cairs_table **summary, const cairs_model *model,
                    const cairs_table *cohort, const cairs_genotypes *genotypes,
                    const cairs_options *options, cairs_error *error)
{
    if (out)
        *out = NULL;
    if (summary)
        *summary = NULL;
    if (!out || !summary || !model || !cohort)
        return FAIL_NULL(error, "out, summary, model and cohort");
    settings chosen;
    TRY(settings_check(&chosen, options, CALIBRATE_CALL_OPTIONS, error));
    calibration self = {&chosen, model, setting_choice(&chosen, "method")};
    int status = run_calibration(&self, cohort, genotypes, error);
    if (status == CAIRS_OK) {
        *out = self.made;
        *summary = self.summary;
    } else {
        cairs_model_free(self.made);
        cairs_table_free(self.summary);
    }
    plan_release(&self.plan);
    outcomes_release(&self.known);
    follow_up_release(&self.fitting);
    json_decref(self.changes);
    json_decref(self.record);
    buffer_release(&self.name);
    free(self.people);
    free(self.parts);
    free((void *)self.reasons);
    free(self.column);
    return status;
}
