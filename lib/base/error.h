/* The one shape of failure: a code for programs and a sentence for people. */
#ifndef CAIRS_BASE_ERROR_H
#define CAIRS_BASE_ERROR_H

#include "cairs.h"

#define PRINTF_LIKE(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

void error_describe(cairs_error *error, int code, const char *format, ...) PRINTF_LIKE(3);

/* Puts context, such as a file and line, before the message that is already there. */
void error_prefix(cairs_error *error, const char *format, ...) PRINTF_LIKE(2);

void error_describe_system(cairs_error *error, const char *action, const char *path);

/* Macros, so that compilers and analysers see that the value is not CAIRS_OK. */
#define FAIL(error, code, ...) (error_describe(error, code, __VA_ARGS__), (int)(code))
#define FAIL_MEMORY(error) FAIL(error, CAIRS_ERROR_MEMORY, "out of memory")
#define FAIL_NULL(error, what) FAIL(error, CAIRS_ERROR_ARGUMENT, "%s must not be NULL", what)

/* "PATH: cannot ACTION: " and the text of errno. */
#define FAIL_SYSTEM(error, action, path)                                                           \
    (error_describe_system(error, action, path), (int)CAIRS_ERROR_FILE)

/* Returns from a function that holds nothing to release. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        int tried_status = (call);                                                                 \
        if (tried_status != CAIRS_OK)                                                              \
            return tried_status;                                                                   \
    } while (0)

#endif
