/* cairs_validate. */
#include "base/calls.h"
#include "predict/assess.h"
#include "validate/validate.h"

const option *const VALIDATE_CALL_OPTIONS[] = {VALIDATE_OPTIONS, PATIENT_OPTIONS, JOB_OPTIONS,
                                               NULL};

int cairs_validate(cairs_table **out, const cairs_table *cohort, const cairs_model *model,
                   const cairs_options *options, cairs_error *error)
{
    if (!out)
        return FAIL_NULL(error, "out");
    *out = NULL;
    if (!cohort)
        return FAIL_NULL(error, "cohort");
    settings chosen;
    TRY(settings_check(&chosen, options, VALIDATE_CALL_OPTIONS, error));
    return validate_cohort(out, cohort, model, &chosen, error);
}
