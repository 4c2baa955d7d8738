#include "predict/reasons.h"

#include "base/number.h"

static cause first_cause(problems list)
{
    return (cause)(list & ((1U << CAUSE_BITS) - 1));
}

static input_id first_input(problems list)
{
    return (input_id)((list & ((1U << PROBLEM_BITS) - 1)) >> CAUSE_BITS);
}

void append_units(buffer *text, const input *field)
{
    if (!field->units)
        buffer_append_text(text, "none");
    for (const unit *each = field->units; each && each->name; each++) {
        const char *joint = each[1].name ? ", " : " or ";
        buffer_printf(text, "%s%s", each == field->units ? "" : joint, each->name);
    }
}

static const char *what_is_expected(const input *field, input_id id)
{
    static const char *const BY_KIND[] = {
        [KIND_NUMBER] = "a number",
        [KIND_FLAG] = "yes or no",
        [KIND_SMOKING] = "yes, no, current, former or never",
        [KIND_SEX] = "male or female (number codes differ between sources, and are not guessed)",
        [KIND_RACE] = "white, black, hispanic, asian or other",
        [KIND_TEXT] = "AFR, AMR, EAS, EUR, SAS or five fractions"};
    return id == IN_SDI ? "a whole decile" : BY_KIND[field->kind];
}

static void append_range(buffer *text, const input *field)
{
    const char *unit_name = field->units ? field->units->name : "";
    bool shows_unit = field->units && field->high > 1;
    buffer_printf(text, "outside the accepted range, %s to %s%s%s", NUMBER_TEXT(field->low, 12),
                  NUMBER_TEXT(field->high, 12), shows_unit ? " " : "", shows_unit ? unit_name : "");
}

/* What follows the input's name. */
static void append_input_problem(buffer *text, const input *field, input_id id, cause why)
{
    switch (why) {
    case CAUSE_MISSING:
        buffer_append_text(text, " is missing");
        break;
    case CAUSE_UNREADABLE:
        buffer_printf(text, " is not %s", what_is_expected(field, id));
        break;
    case CAUSE_AMBIGUOUS:
        buffer_append_text(text, " is ambiguous, since its mark could stand for decimals or "
                                 "thousands; use decimal points, and no mark for thousands");
        break;
    case CAUSE_UNKNOWN_UNIT:
        buffer_append_text(text, " has a unit other than ");
        append_units(text, field);
        break;
    case CAUSE_NEEDS_UNIT:
        buffer_append_text(text, " has no unit and is ");
        append_range(text, field);
        buffer_printf(
            text, ": is it in %s? Say so in the cell or the header, or with the option unit %s=%s",
            field->units[1].name, field->name, field->units[1].name);
        break;
    case CAUSE_HAD_DISEASE:
        buffer_append_text(text,
                           " is yes, and the model is for people who have not had the disease");
        break;
    case CAUSE_NO_RATES:
        buffer_append_text(text, " is one for which the model has no rates");
        break;
    default:
        buffer_append_text(text, why == CAUSE_EGFR_OUT_OF_RANGE ? " from creatinine is " : " is ");
        append_range(text, field);
    }
}

static void append_genetic_problem(buffer *text, const risk_plan *plan, size_t row)
{
    genetic_result result;
    problems ignored = 0;
    cairs_error failure = {0};
    bool is_genotyped = plan->person_of && plan->person_of[row] >= 0;
    if (person_genetics(&result, plan, row, &ignored, &failure))
        genetics_reason(text, &result, is_genotyped ? plan->cohort : NULL);
    else
        buffer_printf(text, "genetics: %s", failure.message);
}

static void append_problem(buffer *text, const risk_plan *plan, size_t row, input_id id, cause why)
{
    static const char *const FIXED[] = {
        [CAUSE_NO_KIDNEY_FUNCTION] = "egfr and creatinine are both missing",
        [CAUSE_BAD_TIME] = "the follow-up time is missing or negative",
        [CAUSE_NO_ANSWER] = "the model gives no finite risk for these inputs",
        [CAUSE_BAD_FRACTIONS] = "the ancestry fractions do not add up to 1",
        [CAUSE_NO_GENETIC_INPUT] = "no genetic input",
        [CAUSE_NOT_GENOTYPED] = "sample_id is not in the genotypes",
        [CAUSE_OTHER_BASELINE] = "the Cox coefficients were fitted on another baseline"};
    const absolute_model *engine = plan->model->absolute;
    if (FIXED[why]) {
        buffer_append_text(text, FIXED[why]);
    } else if (why == CAUSE_BAD_STORED_VALUE || why == CAUSE_GENETIC_STATUS) {
        append_genetic_problem(text, plan, row);
    } else if (why == CAUSE_OTHER_OUTCOME) {
        buffer_printf(text, "the score does not apply to the outcome %s", plan_outcome(plan));
    } else if (why == CAUSE_PAST_RATES) {
        buffer_printf(text, "age plus the horizon passes %zu, where the model's rates end",
                      engine->first_age + engine->age_count);
    } else {
        buffer_append_text(text, plan->inputs[id].name);
        append_input_problem(text, &plan->inputs[id], id, why);
    }
}

void append_problems(buffer *text, const risk_plan *plan, size_t row, problems list)
{
    for (; list; list >>= PROBLEM_BITS) {
        append_problem(text, plan, row, first_input(list), first_cause(list));
        buffer_append_text(text, list >> PROBLEM_BITS ? "; " : "");
    }
}

bool problems_are_personal(problems list)
{
    for (; list; list >>= PROBLEM_BITS)
        if (first_cause(list) == CAUSE_BAD_STORED_VALUE ||
            first_cause(list) == CAUSE_GENETIC_STATUS)
            return true;
    return false;
}

void append_flags(buffer *text, unsigned flags)
{
    static const char *const WORDS[] = {
        "lipid-lowering treatment is outside the model's population",
        "familial hypercholesterolaemia is outside the model's population",
        "LDL of 190 mg/dL or more is outside the model's population and a guideline indication",
        "diabetes is a guideline indication whatever the category",
        "the PCE is imprecise above 30%"};
    for (size_t bit = 0; flags; bit++, flags >>= 1)
        if (flags & 1)
            buffer_printf(text, "%s%s", WORDS[bit], flags > 1 ? "; " : "");
}
