/* Options set by name, and the declarations that a call checks them against. */
#ifndef CAIRS_BASE_OPTIONS_H
#define CAIRS_BASE_OPTIONS_H

#include "base/job.h"

typedef enum option_kind {
    OPTION_FLAG,
    OPTION_INTEGER,
    OPTION_NUMBER,
    OPTION_TEXT,
    OPTION_CHOICE,
    OPTION_TABLE /* a path, or a table handle */
} option_kind;

/* A group is an array of these that ends with {0}; a call takes a list of groups that ends with
 * NULL. The command's flags and help and the bindings' keywords all come from here. */
typedef struct option {
    const char *name; /* with dashes */
    option_kind kind;
    const char *value;    /* what help shows, such as "FILE"; for a choice, "first|second" */
    const char *fallback; /* the default, or NULL */
    const char *help;
    double low, high; /* a number's range, both ends included, unless they are equal */
    bool repeats;
} option;

/* `threads` and `kernel`, which fill settings.work. */
extern const option JOB_OPTIONS[];

/* Options that have passed a call's checks. It borrows them, and needs no release. */
typedef struct settings {
    const cairs_options *given;
    const option *const *groups;
    job work;
} settings;

int settings_check(settings *out, const cairs_options *given, const option *const *groups,
                   cairs_error *error);

/* How many values the caller gave; a default does not count. */
size_t setting_count(const settings *chosen, const char *name);

/* The last value given, or the default; failing both NULL, NaN, false or -1. */
const char *setting_text(const settings *chosen, const char *name);
double setting_number(const settings *chosen, const char *name);
bool setting_flag(const settings *chosen, const char *name);
int setting_choice(const settings *chosen, const char *name);

/* Value `index` of an option that repeats: either text or a table, and NULL for the other. */
const char *setting_text_at(const settings *chosen, const char *name, size_t index);
const cairs_table *setting_table_at(const settings *chosen, const char *name, size_t index);
double setting_number_at(const settings *chosen, const char *name, size_t index);

#endif
