/* The cairs command. It reaches the library through the public header alone. */
#ifndef CAIRS_CLI_H
#define CAIRS_CLI_H

#include "cairs.h"

#include <stdbool.h>
#include <stdio.h>

enum { EXIT_USAGE = 2, MOST_CALLS = 6, MOST_OWN_FLAGS = 8, MOST_FLAGS = 256 };

/* A flag of the command's own, or an option that a library call declares. */
typedef struct flag {
    const char *name;
    const char *value; /* what help shows; NULL if it takes none */
    const char *help;
    const char *fallback;
    bool repeats;
    bool reads_table;
    const char *call;       /* NULL for the command's own */
    const char *attachment; /* what goes to the file that it names, if anything */
} flag;

typedef struct invocation invocation;

typedef struct command {
    const char *name;
    const char *usage;
    const char *summary;
    const char *example;
    size_t least_operands, most_operands;
    const char *calls[MOST_CALLS];
    const flag *own[MOST_OWN_FLAGS];
    int (*run)(invocation *run);
} command;

typedef struct argument {
    const flag *which;
    const char *value;
} argument;

/* One run of a command. It owns every handle that the run makes, and main releases them. */
struct invocation {
    const command *chosen;
    flag flags[MOST_FLAGS];
    size_t flag_count;
    argument *arguments;
    size_t argument_count;
    const char **operands;
    size_t operand_count;

    cairs_table *declarations[MOST_CALLS];
    cairs_options *options[MOST_CALLS];
    cairs_model *model, *made_model;
    cairs_genotypes *genotypes, *panel_genotypes;
    cairs_table *input, *result;
    char *bundle, *report;
    cairs_error error;
};

#define TRY(call)                                                                                  \
    do {                                                                                           \
        int tried_status = (call);                                                                 \
        if (tried_status != CAIRS_OK)                                                              \
            return tried_status;                                                                   \
    } while (0)

/* ---- commands.c ---- */

extern const command COMMANDS[]; /* ends with {0} */

/* ---- flags.c ---- */

int fail(invocation *run, int code, const char *format, ...) __attribute__((format(printf, 3, 4)));
int flags_declare(invocation *run);
int flags_parse(invocation *run, char **words);
const flag *flag_find(const invocation *run, const char *name);
char flag_letter(const char *name);

/* The value given, or NULL. */
const char *flag_value(const invocation *run, const char *name);
bool flag_is_set(const invocation *run, const char *name);

/* The flags given, as options for one of the command's calls. */
cairs_options *options_for(const invocation *run, const char *call);

/* Refuses a flag that only the `calls` take, when this run makes none of them. */
int flags_refuse_for(invocation *run, const char *calls, const char *needed_flag);

/* ---- help.c ---- */

void help_overview(FILE *out);
void help_command(const invocation *run);

/* Keeps in `*best` whichever of it and `candidate` is more like what was typed, if either is. */
void suggest(const char **best, const char *candidate, const char *typed);

/* ---- files.c ---- */

const char *input_path(const char *word);
int read_whole(invocation *run, const char *path, char **bytes, size_t *size);

/* Refuses, before any work, an output that cannot be written or that is also an input. */
int outputs_check(invocation *run);

/* A NULL path is standard output. */
int write_table(invocation *run, const cairs_table *table, const char *path);
int write_text(invocation *run, const char *text, const char *path);
int write_attachments(invocation *run);
void write_notes(const invocation *run, const cairs_table *table);

/* ---- process.c ---- */

size_t usable_processors(void);
void signals_catch(void);

/* Ends the process by the signal that cancelled the run, if one did. */
void signals_resend(void);

/* A cairs_progress that draws a bar on a terminal and cancels after a signal. */
int progress_show(void *context, const char *stage, double fraction);
void progress_clear(void);

#endif
