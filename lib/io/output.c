#include "io/output.h"

#include "base/buffer.h"
#include "io/path.h"
#include "io/source.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MOST_LINKS = 40, LONGEST_LINK = 4096, MOST_ATTEMPTS = 10000, LARGEST_WRITE = 1 << 30 };

struct output {
    char *name;       /* as the caller gave it */
    buffer place;     /* the same, with any links followed */
    buffer temporary; /* empty when writing straight through */
    int descriptor;
};

/* /dev/stdout and /dev/fd/3 name a file that the host holds open, which a rename would orphan. */
static bool names_descriptor(const char *path)
{
    return strncmp(path, "/dev/fd/", 8) == 0 || strncmp(path, "/proc/", 6) == 0;
}

/* Unlike realpath, this also follows a link to a file that does not exist yet. */
static int follow_links(output *file, cairs_error *error)
{
    buffer *place = &file->place;
    buffer_append_text(place, file->name);
    for (int depth = 0; depth < MOST_LINKS && !place->failed; depth++) {
        char target[LONGEST_LINK];
        ssize_t size =
            names_descriptor(place->bytes) ? 0 : readlink(place->bytes, target, sizeof target);
        if (size <= 0)
            return CAIRS_OK;
        place->size = target[0] == '/' ? 0 : path_folder(place->bytes).size;
        buffer_append(place, target, (size_t)size);
    }
    errno = ELOOP;
    return place->failed ? FAIL_MEMORY(error) : FAIL_SYSTEM(error, "create", file->name);
}

static int create_temporary(output *file, mode_t mode, cairs_error *error)
{
    for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
        file->temporary.size = 0;
        buffer_append(&file->temporary, file->place.bytes, path_folder(file->place.bytes).size);
        buffer_printf(&file->temporary, ".cairs-%ld-%d.part", (long)getpid(), attempt);
        if (file->temporary.failed)
            return FAIL_MEMORY(error);
        file->descriptor =
            open(file->temporary.bytes, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        if (file->descriptor >= 0)
            return CAIRS_OK;
        if (errno != EEXIST)
            break;
    }
    return FAIL_SYSTEM(error, "create", file->name);
}

static int open_place(output *file, cairs_error *error)
{
    struct stat old;
    TRY(follow_links(file, error));
    if (stat(file->name, &old) != 0)
        return errno == ENOENT && *file->name ? create_temporary(file, 0666, error)
                                              : FAIL_SYSTEM(error, "create", file->name);
    if (!S_ISREG(old.st_mode) || names_descriptor(file->place.bytes)) {
        int append = S_ISREG(old.st_mode) ? O_APPEND : 0;
        file->descriptor = open(file->name, O_WRONLY | O_CLOEXEC | O_NOCTTY | append);
        return file->descriptor < 0 ? FAIL_SYSTEM(error, "write", file->name) : CAIRS_OK;
    }
    if (faccessat(AT_FDCWD, file->name, W_OK, AT_EACCESS) != 0)
        return FAIL_SYSTEM(error, "write", file->name);
    TRY(create_temporary(file, 0600, error));
    /* The old group's rights must not pass to another group. */
    bool same_group = fchown(file->descriptor, old.st_uid, old.st_gid) == 0 ||
                      fchown(file->descriptor, (uid_t)-1, old.st_gid) == 0;
    /* A file system without modes refuses this, and the file stays private. */
    (void)fchmod(file->descriptor, old.st_mode & (same_group ? 0777 : 0707));
    return CAIRS_OK;
}

int output_open(output **out, const char *path, cairs_error *error)
{
    output *file = array_new(1, sizeof *file);
    *out = NULL;
    if (!file)
        return FAIL_MEMORY(error);
    file->descriptor = -1;
    file->name = strdup(path);
    int status = file->name ? open_place(file, error) : FAIL_MEMORY(error);
    if (status != CAIRS_OK) {
        output_finish(file, status, error);
        return status;
    }
    *out = file;
    return CAIRS_OK;
}

static bool write_all(int descriptor, const char *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        size_t step = size - done < LARGEST_WRITE ? size - done : LARGEST_WRITE;
        ssize_t count = write(descriptor, bytes + done, step);
        if (count < 0 && errno != EINTR)
            return false;
        done += count < 0 ? 0 : (size_t)count;
    }
    return true;
}

/* Takes back a signal that the failed write raised, unless the host had it blocked already. */
static void discard_signal(int number, const sigset_t *blocked_before)
{
    sigset_t signals;
    if (sigismember(blocked_before, number) || sigpending(&signals) != 0 ||
        !sigismember(&signals, number))
        return;
    sigemptyset(&signals);
    sigaddset(&signals, number);
    sigwait(&signals, &number);
}

/* A closed pipe and a limit on file size each raise a signal that would end the host. */
int output_write(output *file, const void *bytes, size_t size, cairs_error *error)
{
    sigset_t fatal;
    sigset_t before;
    sigemptyset(&fatal);
    sigaddset(&fatal, SIGPIPE);
    sigaddset(&fatal, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &fatal, &before);
    int status = CAIRS_OK;
    if (!write_all(file->descriptor, bytes, size)) {
        status = FAIL_SYSTEM(error, "write", file->name);
        discard_signal(SIGPIPE, &before);
        discard_signal(SIGXFSZ, &before);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return status;
}

static int close_and_place(const output *file, int status, cairs_error *error)
{
    const char *temporary = file->temporary.bytes;
    if (status == CAIRS_OK && temporary && fsync(file->descriptor) != 0 && errno != EINVAL)
        status = FAIL_SYSTEM(error, "write", file->name);
    if (close(file->descriptor) != 0 && status == CAIRS_OK)
        status = FAIL_SYSTEM(error, "write", file->name);
    if (status == CAIRS_OK && temporary && rename(temporary, file->place.bytes) != 0)
        status = FAIL_SYSTEM(error, "replace", file->name);
    if (status != CAIRS_OK && temporary)
        unlink(temporary);
    return status;
}

int output_finish(output *file, int status, cairs_error *error)
{
    if (!file)
        return status;
    if (file->descriptor >= 0)
        status = close_and_place(file, status, error);
    buffer_release(&file->place);
    buffer_release(&file->temporary);
    free(file->name);
    free(file);
    return status;
}

int output_save(const char *path, const void *bytes, size_t size, cairs_error *error)
{
    output *file = NULL;
    TRY(output_open(&file, path, error));
    return output_finish(file, output_write(file, bytes, size, error), error);
}

int output_check_kind(const char *path, bool (*is_kind)(span head), const char *kind,
                      cairs_error *error)
{
    struct stat facts;
    if (stat(path, &facts) != 0 || !S_ISREG(facts.st_mode) || facts.st_size == 0)
        return CAIRS_OK;
    source *existing = NULL;
    TRY(source_open(&existing, path, error));
    bool matches = is_kind(existing->head);
    source_close(existing);
    if (!matches)
        return FAIL(error, CAIRS_ERROR_FILE, "%s exists and is not %s, so it is not replaced", path,
                    kind);
    return CAIRS_OK;
}
