/* Tables of `check status detail` rows. */
#ifndef CAIRS_MODEL_CHECKS_H
#define CAIRS_MODEL_CHECKS_H

#include "base/error.h"

typedef enum check_status { CHECK_OK, CHECK_WARNING, CHECK_FAILED } check_status;

int check_add(cairs_table *checks, const char *name, check_status status, cairs_error *error,
              const char *format, ...) PRINTF_LIKE(5);

#endif
