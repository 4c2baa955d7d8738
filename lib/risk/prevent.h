/* The table behind prevent_risk. */
#ifndef CAIRS_RISK_PREVENT_H
#define CAIRS_RISK_PREVENT_H

#include "risk/clinical.h"

enum { PREVENT_TERMS = 32 };
enum { TEN_YEARS, THIRTY_YEARS };

/* By variant, horizon, outcome and sex, women first. */
extern const double PREVENT_COEFFICIENTS[PREVENT_AUTO][2][OUTCOMES][2][PREVENT_TERMS];

#endif
