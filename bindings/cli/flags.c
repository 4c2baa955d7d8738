/* Turns the library's option declarations into flags, and the flags given into options. */
#include "cli.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static const flag COMMON_FLAGS[] = {
    {"quiet", NULL, "leave out the summary and the progress bar"},
    {"help", NULL, "show this help"},
    {0},
};

static const char *const LETTERED[] = {"help",  "model",   "output",  "patients",
                                       "quiet", "threads", "weights", NULL};

int fail(invocation *run, int code, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    vsnprintf(run->error.message, sizeof run->error.message, format, values);
    va_end(values);
    return run->error.code = code;
}

char flag_letter(const char *name)
{
    for (const char *const *each = LETTERED; *each; each++)
        if (strcmp(*each, name) == 0)
            return name[0];
    return 0;
}

const flag *flag_find(const invocation *run, const char *name)
{
    for (size_t i = 0; i < run->flag_count; i++)
        if (strcmp(run->flags[i].name, name) == 0)
            return &run->flags[i];
    return NULL;
}

const char *flag_value(const invocation *run, const char *name)
{
    for (size_t i = 0; i < run->argument_count; i++)
        if (strcmp(run->arguments[i].which->name, name) == 0)
            return run->arguments[i].value;
    return NULL;
}

bool flag_is_set(const invocation *run, const char *name)
{
    const char *value = flag_value(run, name);
    return value && strcmp(value, "true") == 0;
}

cairs_options *options_for(const invocation *run, const char *call)
{
    for (size_t i = 0; i < MOST_CALLS && run->chosen->calls[i]; i++)
        if (strcmp(run->chosen->calls[i], call) == 0)
            return run->options[i];
    return NULL;
}

int flags_refuse_for(invocation *run, const char *calls, const char *needed_flag)
{
    for (size_t i = 0; i < run->argument_count; i++) {
        const char *name = run->arguments[i].which->name;
        bool used = false;
        for (const flag *each = run->flags; each < run->flags + run->flag_count; each++)
            if (strcmp(each->name, name) == 0 && (!each->call || !strstr(calls, each->call)))
                used = true;
        if (!used)
            return fail(run, CAIRS_ERROR_ARGUMENT, "--%s needs --%s", name, needed_flag);
    }
    return CAIRS_OK;
}

/* ---- Declaring ---- */

static int add_flag(invocation *run, flag added)
{
    if (run->flag_count == MOST_FLAGS)
        return fail(run, CAIRS_ERROR_LIMIT, "the library declares too many options");
    run->flags[run->flag_count++] = added;
    return CAIRS_OK;
}

static flag flag_from_row(const cairs_table *declared, size_t row, const char *call)
{
    const char *kind = cairs_table_text(declared, row, "kind");
    const char *value = cairs_table_text(declared, row, "value");
    flag made = {.name = cairs_table_text(declared, row, "name"),
                 .help = cairs_table_text(declared, row, "help"),
                 .fallback = cairs_table_text(declared, row, "default"),
                 .repeats = cairs_table_number(declared, row, "repeats") != 0,
                 .reads_table = strcmp(kind, "table") == 0,
                 .call = call};
    if (strcmp(kind, "flag") != 0)
        made.value = value ? value : "VALUE";
    if (strcmp(made.name, "threads") == 0)
        made.fallback = "all that the process may use";
    if (strcmp(made.name, "match-report") == 0) {
        made.value = "FILE";
        made.help = "write the outcome of every row of each scoring file";
        made.fallback = NULL;
        made.attachment = "match_report";
    }
    return made;
}

static int declare_call(invocation *run, size_t index)
{
    const char *call = run->chosen->calls[index];
    TRY(cairs_options_describe(&run->declarations[index], call, &run->error));
    TRY(cairs_options_new(&run->options[index], &run->error));
    cairs_options_set_progress(run->options[index], progress_show, run);
    for (size_t row = 0; row < cairs_table_row_count(run->declarations[index]); row++) {
        flag made = flag_from_row(run->declarations[index], row, call);
        const flag *earlier = flag_find(run, made.name);
        if (earlier && !earlier->call)
            continue;
        TRY(add_flag(run, made));
        if (strcmp(made.name, "threads") == 0)
            TRY(cairs_options_set_number(run->options[index], made.name,
                                         (double)usable_processors(), &run->error));
    }
    return CAIRS_OK;
}

int flags_declare(invocation *run)
{
    for (size_t i = 0; i < MOST_OWN_FLAGS && run->chosen->own[i]; i++)
        TRY(add_flag(run, *run->chosen->own[i]));
    for (size_t i = 0; i < MOST_CALLS && run->chosen->calls[i]; i++)
        TRY(declare_call(run, i));
    for (const flag *common = COMMON_FLAGS; common->name; common++)
        TRY(add_flag(run, *common));
    return CAIRS_OK;
}

/* ---- Parsing ---- */

/* Gives the value to every call that declares an option of this name. */
static int accept(invocation *run, const flag *which, const char *value)
{
    if (!which->repeats && flag_value(run, which->name))
        return fail(run, CAIRS_ERROR_ARGUMENT, "--%s is given twice, but takes one value",
                    which->name);
    run->arguments[run->argument_count++] = (argument){which, value};
    if (which->attachment)
        value = "true";
    else if (which->reads_table)
        value = input_path(value);
    for (const flag *each = run->flags; each < run->flags + run->flag_count; each++)
        if (each->call && strcmp(each->name, which->name) == 0)
            TRY(cairs_options_set(options_for(run, each->call), each->name, value, &run->error));
    return CAIRS_OK;
}

static int refuse_unknown(invocation *run, const char *name)
{
    const char *likely = NULL;
    for (size_t i = 0; i < run->flag_count; i++)
        suggest(&likely, run->flags[i].name, name);
    if (likely)
        return fail(run, CAIRS_ERROR_ARGUMENT, "unknown flag --%s; did you mean --%s?", name,
                    likely);
    return fail(run, CAIRS_ERROR_ARGUMENT, "unknown flag --%s", name);
}

/* `attached` is a value that was part of the flag's own word; otherwise the next word is taken. */
static int accept_with_value(invocation *run, const flag *which, const char *attached, char ***rest)
{
    if (attached)
        return accept(run, which, attached);
    if (!which->value)
        return accept(run, which, "true");
    if (!**rest || strncmp(**rest, "--", 2) == 0)
        return fail(run, CAIRS_ERROR_ARGUMENT, "--%s needs a value: %s", which->name, which->value);
    return accept(run, which, *(*rest)++);
}

static int parse_long(invocation *run, const char *word, char ***rest)
{
    char name[64];
    const char *equals = strchr(word, '=');
    snprintf(name, sizeof name, "%.*s", (int)strcspn(word, "="), word);
    for (char *at = strchr(name, '_'); at; at = strchr(at, '_'))
        *at = '-';

    const flag *which = flag_find(run, name);
    if (which)
        return accept_with_value(run, which, equals ? equals + 1 : NULL, rest);
    which = strncmp(name, "no-", 3) == 0 ? flag_find(run, name + 3) : NULL;
    if (which && !which->value && !equals)
        return accept(run, which, "false");
    return refuse_unknown(run, name);
}

static int parse_short(invocation *run, const char *word, char ***rest)
{
    if (flag_find(run, word))
        return fail(run, CAIRS_ERROR_ARGUMENT, "unknown flag -%s; did you mean --%s?", word, word);
    for (const flag *each = run->flags; each < run->flags + run->flag_count; each++)
        if (flag_letter(each->name) == word[0] && (each->value || !word[1]))
            return accept_with_value(run, each, word[1] ? word + 1 : NULL, rest);
    return fail(run, CAIRS_ERROR_ARGUMENT, "unknown flag -%s", word);
}

int flags_parse(invocation *run, char **words)
{
    size_t count = 0;
    while (words[count])
        count++;
    run->arguments = calloc(count + 1, sizeof *run->arguments);
    run->operands = calloc(count + 1, sizeof *run->operands);
    if (!run->arguments || !run->operands)
        return fail(run, CAIRS_ERROR_MEMORY, "out of memory");

    for (bool flags_ended = false; *words;) {
        const char *word = *words++;
        if (flags_ended || word[0] != '-' || !word[1])
            run->operands[run->operand_count++] = word;
        else if (strcmp(word, "--") == 0)
            flags_ended = true;
        else if (word[1] == '-')
            TRY(parse_long(run, word + 2, &words));
        else
            TRY(parse_short(run, word + 1, &words));
    }
    return CAIRS_OK;
}
