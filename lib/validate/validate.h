/* Every statistic of cairs_validate. The public call, in lib/report, adds the page. */
#ifndef CAIRS_VALIDATE_VALIDATE_H
#define CAIRS_VALIDATE_VALIDATE_H

#include "base/options.h"

extern const option VALIDATE_OPTIONS[];

/* The name of the whole cohort in the `group` column. */
#define EVERYONE "all"

/* `chosen` has VALIDATE_OPTIONS and PATIENT_OPTIONS. `*out` is set only on success. */
int validate_cohort(cairs_table **out, const cairs_table *cohort, const cairs_model *model,
                    const settings *chosen, cairs_error *error);

#endif
