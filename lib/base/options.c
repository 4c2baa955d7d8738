#include "base/options.h"

#include "base/buffer.h"
#include "base/number.h"

#include <math.h>
#include <stdlib.h>

typedef struct entry {
    char *name;
    char *text;
    const cairs_table *table;
} entry;

struct cairs_options {
    entry *entries;
    size_t count, capacity;
    cairs_progress progress;
    void *progress_context;
};

const option JOB_OPTIONS[] = {
    {"threads", OPTION_INTEGER, "N", "1", "threads to work on", .low = 1, .high = MOST_THREADS},
    {"kernel", OPTION_CHOICE, "auto|portable|avx2|avx512|neon", "auto",
     .help = "instructions to use; all give the same bits"},
    {0}};

int cairs_options_new(cairs_options **out, cairs_error *error)
{
    if (!out)
        return FAIL_NULL(error, "out");
    *out = array_new(1, sizeof **out);
    return *out ? CAIRS_OK : FAIL_MEMORY(error);
}

void cairs_options_free(cairs_options *options)
{
    if (!options)
        return;
    for (size_t i = 0; i < options->count; i++) {
        free(options->entries[i].name);
        free(options->entries[i].text);
    }
    free(options->entries);
    free(options);
}

static void forget(cairs_options *options, const char *name)
{
    size_t kept = 0;
    for (size_t i = 0; i < options->count; i++) {
        entry item = options->entries[i];
        if (strcmp(item.name, name) != 0) {
            options->entries[kept++] = item;
        } else {
            free(item.name);
            free(item.text);
        }
    }
    options->count = kept;
}

static int set(cairs_options *options, const char *name, const char *text, const cairs_table *table,
               cairs_error *error)
{
    if (!options || !name)
        return FAIL_NULL(error, "options and the option's name");
    entry item = {strdup(name), text ? strdup(text) : NULL, table};
    if (!item.name || (text && !item.text) ||
        !ARRAY_RESERVE(options->entries, options->capacity, options->count + 1)) {
        free(item.name);
        free(item.text);
        return FAIL_MEMORY(error);
    }
    for (char *at = strchr(item.name, '_'); at; at = strchr(at, '_'))
        *at = '-';
    if (text || table) {
        options->entries[options->count++] = item;
    } else {
        forget(options, item.name);
        free(item.name);
    }
    return CAIRS_OK;
}

int cairs_options_set(cairs_options *options, const char *name, const char *value,
                      cairs_error *error)
{
    return set(options, name, value, NULL, error);
}

int cairs_options_set_number(cairs_options *options, const char *name, double value,
                             cairs_error *error)
{
    char text[NUMBER_SIZE];
    number_format(text, value);
    return set(options, name, text, NULL, error);
}

int cairs_options_set_table(cairs_options *options, const char *name, const cairs_table *table,
                            cairs_error *error)
{
    return set(options, name, NULL, table, error);
}

void cairs_options_set_progress(cairs_options *options, cairs_progress progress, void *context)
{
    if (!options)
        return;
    options->progress = progress;
    options->progress_context = context;
}

static const option *find_option(const option *const *groups, const char *name)
{
    for (; *groups; groups++)
        for (const option *declared = *groups; declared->name; declared++)
            if (strcmp(declared->name, name) == 0)
                return declared;
    return NULL;
}

static int check_number(const option *declared, const char *text, cairs_error *error)
{
    double value;
    bool whole = declared->kind == OPTION_INTEGER;
    if (!number_parse(span_trim(span_of(text)), &value) || (whole && value != floor(value)))
        return FAIL(error, CAIRS_ERROR_ARGUMENT, "option %s takes a %snumber, not '%s'",
                    declared->name, whole ? "whole " : "", text);
    if (declared->low != declared->high && (value < declared->low || value > declared->high))
        return FAIL(error, CAIRS_ERROR_ARGUMENT, "option %s must be from %s to %s, not %s",
                    declared->name, NUMBER_TEXT(declared->low, 15), NUMBER_TEXT(declared->high, 15),
                    text);
    return CAIRS_OK;
}

static int check_entry(const entry *item, const option *const *groups, cairs_error *error)
{
    const option *declared = find_option(groups, item->name);
    bool flag;
    if (!declared)
        return FAIL(error, CAIRS_ERROR_ARGUMENT, "unknown option '%s'", item->name);
    if (item->table && declared->kind != OPTION_TABLE)
        return FAIL(error, CAIRS_ERROR_ARGUMENT, "option %s does not take a table", item->name);
    if (declared->kind == OPTION_INTEGER || declared->kind == OPTION_NUMBER)
        return check_number(declared, item->text, error);
    if (declared->kind == OPTION_FLAG && !flag_parse(span_of(item->text), &flag))
        return FAIL(error, CAIRS_ERROR_ARGUMENT, "option %s takes true or false, not '%s'",
                    item->name, item->text);
    if (declared->kind == OPTION_CHOICE && choice_find(declared->value, span_of(item->text)) < 0)
        return FAIL(error, CAIRS_ERROR_ARGUMENT, "option %s takes one of %s, not '%s'", item->name,
                    declared->value, item->text);
    return CAIRS_OK;
}

int settings_check(settings *out, const cairs_options *given, const option *const *groups,
                   cairs_error *error)
{
    *out = (settings){given, groups, job_alone()};
    if (!given)
        return CAIRS_OK;
    for (size_t i = 0; i < given->count; i++)
        TRY(check_entry(&given->entries[i], groups, error));
    out->work.progress = given->progress;
    out->work.progress_context = given->progress_context;
    if (setting_count(out, "threads"))
        out->work.threads = (size_t)setting_number(out, "threads");
    int kernel = setting_choice(out, "kernel");
    if (kernel > 0)
        out->work.cpu = (cpu_kind)(kernel - 1);
    if (!cpu_has(out->work.cpu))
        return FAIL(error, CAIRS_ERROR_ARGUMENT, "this processor cannot run the %s kernel",
                    setting_text(out, "kernel"));
    return CAIRS_OK;
}

size_t setting_count(const settings *chosen, const char *name)
{
    size_t count = 0;
    for (size_t i = 0; chosen->given && i < chosen->given->count; i++)
        count += strcmp(chosen->given->entries[i].name, name) == 0;
    return count;
}

static entry entry_at(const settings *chosen, const char *name, size_t index)
{
    for (size_t i = 0; chosen->given && i < chosen->given->count; i++)
        if (strcmp(chosen->given->entries[i].name, name) == 0 && index-- == 0)
            return chosen->given->entries[i];
    return (entry){0};
}

const char *setting_text_at(const settings *chosen, const char *name, size_t index)
{
    return entry_at(chosen, name, index).text;
}

const cairs_table *setting_table_at(const settings *chosen, const char *name, size_t index)
{
    return entry_at(chosen, name, index).table;
}

const char *setting_text(const settings *chosen, const char *name)
{
    size_t count = setting_count(chosen, name);
    if (count)
        return setting_text_at(chosen, name, count - 1);
    const option *declared = find_option(chosen->groups, name);
    return declared ? declared->fallback : NULL;
}

static double number_of(const char *text)
{
    double value;
    return number_parse(span_trim(span_of(text)), &value) ? value : NAN;
}

double setting_number(const settings *chosen, const char *name)
{
    return number_of(setting_text(chosen, name));
}

double setting_number_at(const settings *chosen, const char *name, size_t index)
{
    return number_of(setting_text_at(chosen, name, index));
}

bool setting_flag(const settings *chosen, const char *name)
{
    bool value;
    return flag_parse(span_of(setting_text(chosen, name)), &value) && value;
}

int setting_choice(const settings *chosen, const char *name)
{
    const option *declared = find_option(chosen->groups, name);
    const char *text = setting_text(chosen, name);
    return declared && text ? choice_find(declared->value, span_of(text)) : -1;
}
