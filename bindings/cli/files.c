/* What the command reads and writes for itself. */
#include "cli.h"

#include <errno.h>
#include <libgen.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { LARGEST_READ = 1 << 30 };

static int fail_system(invocation *run, const char *action, const char *path)
{
    return fail(run, CAIRS_ERROR_FILE, "%s: cannot %s: %s", path, action, strerror(errno));
}

static bool is_standard_output(const char *path)
{
    return !path || strcmp(path, "-") == 0;
}

const char *input_path(const char *word)
{
    return strcmp(word, "-") == 0 ? "/dev/stdin" : word;
}

static int read_rest(invocation *run, FILE *file, const char *path, char **bytes, size_t *size)
{
    for (size_t capacity = 1 << 16; capacity <= LARGEST_READ; capacity *= 2) {
        char *grown = realloc(*bytes, capacity);
        if (!grown)
            return fail(run, CAIRS_ERROR_MEMORY, "out of memory");
        *bytes = grown;
        *size += fread(grown + *size, 1, capacity - *size, file);
        if (*size < capacity)
            return ferror(file) ? fail_system(run, "read", path) : CAIRS_OK;
    }
    return fail(run, CAIRS_ERROR_LIMIT, "%s: the file is larger than 1 GiB", path);
}

int read_whole(invocation *run, const char *path, char **bytes, size_t *size)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return fail_system(run, "open", path);
    *size = 0;
    int status = read_rest(run, file, path, bytes, size);
    fclose(file);
    return status;
}

/* ---- Checking outputs ---- */

/* The file that an argument writes, or NULL. */
static const char *output_of(const argument *given)
{
    static const char *const WRITERS[] = {"output", "summary", "report", "save-piece", NULL};
    const char *equals = strchr(given->value, '=');
    if (strcmp(given->which->name, "attachment") == 0)
        return equals ? equals + 1 : NULL;
    for (const char *const *name = WRITERS; *name; name++)
        if (strcmp(given->which->name, *name) == 0)
            return given->value;
    return given->which->attachment ? given->value : NULL;
}

static bool is_same_file(const char *path, const char *other)
{
    struct stat first, second;
    return stat(path, &first) == 0 && S_ISREG(first.st_mode) && stat(other, &second) == 0 &&
           first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

/* Whether `path` is `input`, or one of the files beside it that are read with it. */
static bool is_read_with(const char *path, const char *input)
{
    static const char *const COMPANIONS[] = {".bim",  ".fam",    ".pvar", ".pvar.zst",
                                             ".psam", ".sample", NULL};
    static const char *const INDEXES[] = {".tbi", ".csi", ".bgi", ".fai", NULL};
    char other[PATH_MAX];
    const char *dot = strrchr(input, '.');
    bool found = is_same_file(path, input);
    for (const char *const *end = COMPANIONS; dot && !found && *end; end++) {
        snprintf(other, sizeof other, "%.*s%s", (int)(dot - input), input, *end);
        found = is_same_file(path, other);
    }
    for (const char *const *end = INDEXES; !found && *end; end++) {
        snprintf(other, sizeof other, "%s%s", input, *end);
        found = is_same_file(path, other);
    }
    return found;
}

static bool is_used_elsewhere(const invocation *run, const argument *writer, const char *path)
{
    for (size_t i = 0; i < run->operand_count; i++)
        if (is_read_with(path, input_path(run->operands[i])))
            return true;
    for (const argument *each = run->arguments; each < run->arguments + run->argument_count;
         each++) {
        const char *written = output_of(each);
        if (each != writer &&
            (written ? strcmp(path, written) == 0 : is_read_with(path, input_path(each->value))))
            return true;
    }
    return false;
}

static int discard(void *context, const char *bytes, size_t size)
{
    (void)context, (void)bytes, (void)size;
    return 0;
}

/* Writing an empty table has the library check the options that the result will be written with. */
static int rehearse_writing(invocation *run)
{
    cairs_table *empty;
    TRY(cairs_table_new(&empty, 0, &run->error));
    int status =
        cairs_table_stream(empty, discard, NULL, options_for(run, "table_write"), &run->error);
    cairs_table_free(empty);
    return status;
}

int outputs_check(invocation *run)
{
    TRY(rehearse_writing(run));
    for (const argument *each = run->arguments; each < run->arguments + run->argument_count;
         each++) {
        const char *path = output_of(each);
        char folder[PATH_MAX];
        if (!path && strcmp(each->which->name, "attachment") == 0)
            return fail(run, CAIRS_ERROR_ARGUMENT, "--attachment takes NAME=FILE, not '%s'",
                        each->value);
        if (is_standard_output(path))
            continue;
        if (is_used_elsewhere(run, each, path))
            return fail(run, CAIRS_ERROR_ARGUMENT,
                        "--%s would overwrite %s, which this run also uses", each->which->name,
                        path);
        snprintf(folder, sizeof folder, "%s", path);
        if (access(path, F_OK) != 0 && access(dirname(folder), W_OK) != 0)
            return fail_system(run, "write", path);
    }
    return CAIRS_OK;
}

/* ---- Writing ---- */

static int write_bytes(void *file, const char *bytes, size_t size)
{
    return fwrite(bytes, 1, size, file) != size || fflush(file) != 0;
}

int write_table(invocation *run, const cairs_table *table, const char *path)
{
    const cairs_options *options = options_for(run, "table_write");
    if (!is_standard_output(path))
        return cairs_table_write(table, path, options, &run->error);
    progress_clear();
    int status = cairs_table_stream(table, write_bytes, stdout, options, &run->error);
    return ferror(stdout) ? fail_system(run, "write", "standard output") : status;
}

static bool write_and_close(FILE *file, const char *text)
{
    bool written = file && write_bytes(file, text, strlen(text)) == 0;
    return file && fclose(file) == 0 && written;
}

/* The text is written beside its place and renamed, so that it appears whole or not at all. */
int write_text(invocation *run, const char *text, const char *path)
{
    struct stat facts;
    char draft[PATH_MAX];
    progress_clear();
    if (is_standard_output(path))
        return write_bytes(stdout, text, strlen(text)) == 0
                   ? CAIRS_OK
                   : fail_system(run, "write", "standard output");
    bool exists = lstat(path, &facts) == 0;
    if (exists && !S_ISREG(facts.st_mode))
        return write_and_close(fopen(path, "w"), text) ? CAIRS_OK : fail_system(run, "write", path);

    snprintf(draft, sizeof draft, "%s.%ld.part", path, (long)getpid());
    FILE *file = fopen(draft, "wx");
    if (file && exists)
        fchmod(fileno(file), facts.st_mode);
    if (write_and_close(file, text) && rename(draft, path) == 0)
        return CAIRS_OK;
    int status = fail_system(run, "write", path);
    if (file)
        remove(draft);
    return status;
}

/* Appends the names of the table's attachments to the error's message. */
static void list_attachments(invocation *run, const cairs_table *table)
{
    const char *name;
    for (size_t i = 0; table && (name = cairs_table_attachment_name(table, i)); i++) {
        size_t used = strlen(run->error.message);
        snprintf(run->error.message + used, sizeof run->error.message - used, " %s", name);
    }
}

static int write_attachment(invocation *run, const char *name, const char *path)
{
    const cairs_table *found = cairs_table_attachment(run->result, name);
    if (!found && run->input)
        found = cairs_table_attachment(run->input, name);
    if (found)
        return write_table(run, found, path);
    bool any = cairs_table_attachment_name(run->result, 0) ||
               (run->input && cairs_table_attachment_name(run->input, 0));
    fail(run, CAIRS_ERROR_ARGUMENT, "this result has no attachment '%s'; it has%s", name,
         any ? ":" : " none");
    list_attachments(run, run->result);
    list_attachments(run, run->input);
    return CAIRS_ERROR_ARGUMENT;
}

int write_attachments(invocation *run)
{
    for (const argument *each = run->arguments; each < run->arguments + run->argument_count;
         each++) {
        char name[64];
        if (each->which->attachment) {
            TRY(write_attachment(run, each->which->attachment, each->value));
        } else if (strcmp(each->which->name, "attachment") == 0) {
            snprintf(name, sizeof name, "%.*s", (int)strcspn(each->value, "="), each->value);
            TRY(write_attachment(run, name, output_of(each)));
        }
    }
    return CAIRS_OK;
}

void write_notes(const invocation *run, const cairs_table *table)
{
    const char *note;
    progress_clear();
    if (!table || flag_is_set(run, "quiet"))
        return;
    for (size_t i = 0; (note = cairs_table_note(table, i)); i++)
        fprintf(stderr, "%s\n", note);
}
