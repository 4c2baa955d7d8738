/* Why a value is withheld or flagged, in words that hold none of the person's own values. */
#ifndef CAIRS_PREDICT_REASONS_H
#define CAIRS_PREDICT_REASONS_H

#include "predict/plan.h"

/* "mg/dL, mmol/L or g/L". */
void append_units(buffer *text, const input *field);

void append_problems(buffer *text, const risk_plan *plan, size_t row, problems list);

/* Whether the words depend on the row as well as on the list. */
bool problems_are_personal(problems list);

void append_flags(buffer *text, unsigned flags);

#endif
