/* Help text, and suggestions for words that were mistyped. */
#include "cli.h"

#include <string.h>

enum { PAGE_WIDTH = 100, HELP_COLUMN = 30, LONGEST_WORD = 64 };

void help_overview(FILE *out)
{
    fputs("cairs: from genotypes and routine clinical data to absolute disease risk\n\n"
          "Usage: cairs COMMAND [FLAGS] [ARGUMENTS]\n\nCommands:\n",
          out);
    for (const command *each = COMMANDS; each->name; each++)
        fprintf(out, "  %-14s%s\n", each->name, each->summary);
    fputs("\nExample:\n  cairs risk -m cad -p patients.csv cohort.vcf.gz\n\n"
          "'cairs COMMAND --help' lists a command's flags, and 'cairs --version' the release.\n"
          "A file named - is standard input.\n",
          out);
}

/* Continues a line that has reached `column`, and returns where it then is. */
static int print_wrapped(int column, const char *text)
{
    while (*text) {
        int length = (int)strcspn(text, " ");
        if (column + 1 + length > PAGE_WIDTH)
            column = printf("\n%*s", HELP_COLUMN - 1, "") - 1;
        column += printf(" %.*s", length, text);
        text += length;
        text += strspn(text, " ");
    }
    return column;
}

static void print_flag(const flag *shown)
{
    char letter = flag_letter(shown->name);
    int column = letter ? printf("  -%c, ", letter) : printf("      ");
    column += printf("--%s", shown->name);
    if (shown->value)
        column += printf(" %s", shown->value);
    if (column > HELP_COLUMN - 2) {
        putchar('\n');
        column = 0;
    }
    column += printf("%*s", HELP_COLUMN - 1 - column, "");
    column = print_wrapped(column, shown->help);
    if (shown->repeats)
        column = print_wrapped(column, "(repeatable)");
    if (shown->fallback && strcmp(shown->fallback, "false") != 0) {
        char fallback[256];
        snprintf(fallback, sizeof fallback, "(default: %s)", shown->fallback);
        print_wrapped(column, fallback);
    }
    putchar('\n');
}

void help_command(const invocation *run)
{
    const command *chosen = run->chosen;
    printf("cairs %s: %s\n\nUsage: cairs %s %s\n\nExample:\n  %s\n\nFlags:\n", chosen->name,
           chosen->summary, chosen->name, chosen->usage, chosen->example);
    for (const flag *each = run->flags; each < run->flags + run->flag_count; each++)
        if (flag_find(run, each->name) == each)
            print_flag(each);
}

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

static size_t edit_distance(const char *candidate, const char *typed)
{
    size_t row[LONGEST_WORD + 1], length = least(strlen(typed), LONGEST_WORD);
    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *candidate; candidate++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= length; j++) {
            size_t replaced = diagonal + (*candidate != typed[j - 1]);
            diagonal = row[j];
            row[j] = least(replaced, least(row[j], row[j - 1]) + 1);
        }
    }
    return row[length];
}

void suggest(const char **best, const char *candidate, const char *typed)
{
    size_t distance = edit_distance(candidate, typed);
    bool alike = strlen(typed) > 2 && (distance <= 2 || strstr(candidate, typed));
    if (alike && (!*best || distance < edit_distance(*best, typed)))
        *best = candidate;
}
