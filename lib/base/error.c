#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_describe(cairs_error *error, int code, const char *format, ...)
{
    if (!error)
        return;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message, sizeof error->message, format, arguments);
    va_end(arguments);
    error->code = code;
}

void error_prefix(cairs_error *error, const char *format, ...)
{
    if (!error)
        return;
    cairs_error cause = *error;
    char context[sizeof error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(context, sizeof context, format, arguments);
    va_end(arguments);
    error_describe(error, cause.code, "%s: %s", context, cause.message);
}

void error_describe_system(cairs_error *error, const char *action, const char *path)
{
    char cause[128] = "unknown error";
    (void)strerror_r(errno, cause, sizeof cause);
    error_describe(error, CAIRS_ERROR_FILE, "%s: cannot %s: %s", path, action, cause);
}
