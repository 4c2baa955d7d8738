/* The groups of options that each public call takes. Each is defined beside its call. */
#ifndef CAIRS_BASE_CALLS_H
#define CAIRS_BASE_CALLS_H

#include "base/options.h"

extern const option *const SCORE_CALL_OPTIONS[];
extern const option *const ANCESTRY_CALL_OPTIONS[];
extern const option *const RISK_CALL_OPTIONS[];
extern const option *const MODEL_OPEN_CALL_OPTIONS[];
extern const option *const MODEL_SITES_CALL_OPTIONS[];
extern const option *const MODEL_BUILD_CALL_OPTIONS[];
extern const option *const FHIR_READ_CALL_OPTIONS[];
extern const option *const REPORT_CALL_OPTIONS[];
extern const option *const VALIDATE_CALL_OPTIONS[];
extern const option *const CALIBRATE_CALL_OPTIONS[];
extern const option *const FIT_CALL_OPTIONS[];

#endif
