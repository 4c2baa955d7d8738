/* Chooses the command, runs it and turns its status into an exit status. */
#include "cli.h"

#include <stdlib.h>
#include <string.h>

static bool asks_for_help(const char *word)
{
    return strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0;
}

static const command *find_command(const char *name)
{
    const char *likely = NULL;
    for (const command *each = COMMANDS; each->name; each++) {
        if (strcmp(each->name, name) == 0)
            return each;
        suggest(&likely, each->name, name);
    }
    fprintf(stderr, "cairs: unknown command '%s'", name);
    if (likely)
        fprintf(stderr, "; did you mean '%s'?", likely);
    fputs("\nTry 'cairs --help'.\n", stderr);
    return NULL;
}

static void release(invocation *run)
{
    for (size_t i = 0; i < MOST_CALLS; i++) {
        cairs_table_free(run->declarations[i]);
        cairs_options_free(run->options[i]);
    }
    cairs_table_free(run->result);
    cairs_table_free(run->input);
    cairs_genotypes_free(run->genotypes);
    cairs_genotypes_free(run->panel_genotypes);
    cairs_model_free(run->made_model);
    cairs_model_free(run->model);
    cairs_text_free(run->report);
    free(run->bundle);
    free(run->arguments);
    free(run->operands);
}

static int perform(invocation *run, char **words, bool help)
{
    const command *chosen = run->chosen;
    TRY(flags_declare(run));
    TRY(flags_parse(run, words));
    if (help || flag_is_set(run, "help")) {
        help_command(run);
        return CAIRS_OK;
    }
    if (run->operand_count < chosen->least_operands)
        return fail(run, CAIRS_ERROR_ARGUMENT, "an argument is missing: cairs %s %s", chosen->name,
                    chosen->usage);
    if (run->operand_count > chosen->most_operands)
        return fail(run, CAIRS_ERROR_ARGUMENT, "unexpected argument '%s'",
                    run->operands[chosen->most_operands]);
    TRY(outputs_check(run));
    signals_catch();
    return chosen->run(run);
}

static int run_command(const command *chosen, char **words, bool help)
{
    invocation run = {.chosen = chosen};
    int status = perform(&run, words, help);
    progress_clear();
    if (status != CAIRS_OK)
        fprintf(stderr, "cairs %s: %s\n", chosen->name, run.error.message);
    if (status == CAIRS_ERROR_ARGUMENT)
        fprintf(stderr, "Try 'cairs %s --help'.\n", chosen->name);
    release(&run);
    signals_resend();
    if (status == CAIRS_OK)
        return EXIT_SUCCESS;
    return status == CAIRS_ERROR_ARGUMENT ? EXIT_USAGE : EXIT_FAILURE;
}

int main(int count, char **words)
{
    bool help = count > 1 && asks_for_help(words[1]);
    words += count ? 1 + help : 0;
    const char *first = *words ? *words++ : NULL;
    if (first && strcmp(first, "--version") == 0) {
        printf("cairs %s\n", cairs_version());
        return EXIT_SUCCESS;
    }

    bool has_parts = first && strcmp(first, "model") == 0;
    if (!first || (has_parts && (!*words || asks_for_help(*words)))) {
        help = help || (first && *words);
        help_overview(help ? stdout : stderr);
        return help ? EXIT_SUCCESS : EXIT_USAGE;
    }
    char name[64];
    snprintf(name, sizeof name, "%s%s", has_parts ? "model " : "", has_parts ? *words++ : first);
    const command *chosen = find_command(name);
    return chosen ? run_command(chosen, words, help) : EXIT_USAGE;
}
