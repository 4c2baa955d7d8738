/* A full disk, a closed pipe, a killed process and a file that shrinks: the host lives, and a good
 * output is never replaced by part of one. */
/* wrap: write fsync rename pread64 */
#include "support/exercise_suite.h"

#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>

/* How many more steps of writing, and how many more reads, go well. */
static long writes_left = -1, reads_left = -1;
static bool is_killed;
static const char *shrinking;
static size_t shrunk_size;

static bool may_write(void)
{
    if (writes_left-- != 0)
        return true;
    if (is_killed)
        raise(SIGKILL);
    errno = ENOSPC;
    return false;
}

/* Writes are short, as they may be, so that a fault can come in the middle of one. */
WRAPPER(ssize_t, write, (int file, const void *bytes, size_t size))
{
    bool is_short = writes_left >= 0 && size > 256;
    return may_write() ? __real_write(file, bytes, is_short ? size / 2 : size) : -1;
}

WRAPPER(int, fsync, (int file))
{
    (void)file;
    return may_write() ? 0 : -1;
}

WRAPPER(int, rename, (const char *from, const char *to))
{
    return may_write() ? __real_rename(from, to) : -1;
}

WRAPPER(ssize_t, pread64, (int file, void *bytes, size_t size, off_t offset))
{
    struct stat read_from;
    struct stat chosen;
    if (shrinking && fstat(file, &read_from) == 0 && stat(shrinking, &chosen) == 0 &&
        read_from.st_ino == chosen.st_ino && reads_left-- == 0)
        fixture_cut(shrinking, shrunk_size);
    memset(bytes, '\n', size); /* or an earlier run's bytes could stand in for the lost ones */
    return __real_pread64(file, bytes, size, offset);
}

/* Each writes "saved". The last makes a folder, so it replaces nothing. */
static const char *const WRITERS[] = {
    "risk model=cad.json table=patients.csv output=saved",
    "risk model=cad.json table=patients.csv output=saved format=json",
    "score weights=weights.txt people.vcf piece=1/2 save-piece=saved",
    "validate table=cohort.tsv time=years horizon=10 risk=old bootstrap=0 report=saved",
    "pack model=crc.json output=saved",
    "unpack model=crc.json output=saved"};
enum { FOLDER_WRITER = COUNT_OF(WRITERS) - 1 };

static size_t count_files(void)
{
    size_t count = 0;
    DIR *folder = opendir(".");
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}

/* Returns what "saved" then holds. A packed model is a file that every writer may replace. */
static buffer start_with_old_output(int writer)
{
    enter_fixtures();
    if (writer == FOLDER_WRITER)
        return (buffer){0};
    assert_ok(exercise_run("pack model=cad.json output=saved", "1", NULL, &error));
    return fixture_read("saved");
}

static void assert_output_is_old(const buffer *old)
{
    if (!old->bytes) {
        ck_assert_int_ne(access("saved", F_OK), 0);
        return;
    }
    buffer now = fixture_read("saved");
    ck_assert(same_text(&now, old));
    buffer_release(&now);
}

START_TEST(the_disk_fills_at_each_step)
{
    buffer old = start_with_old_output(_i);
    size_t files = count_files();
    int descriptor = lowest_free_descriptor();
    for (long turn = 0;; turn++) {
        writes_left = turn;
        int status = exercise_run(WRITERS[_i], "1", NULL, &error);
        bool fired = writes_left < 0;
        writes_left = -1;
        if (!fired) {
            ck_assert(status == CAIRS_OK && turn > 2);
            break;
        }
        assert_fails(status, CAIRS_ERROR_FILE, "No space left");
        assert_output_is_old(&old);
        ck_assert_uint_eq(count_files(), files);
    }
    ck_assert_int_eq(lowest_free_descriptor(), descriptor);
    buffer_release(&old);
}

START_TEST(the_process_is_killed_at_each_step)
{
    buffer old = start_with_old_output(_i);
    for (long turn = 0;; turn++) {
        int ending;
        if (fork() == 0) {
            is_killed = true;
            writes_left = turn;
            _exit(exercise_run(WRITERS[_i], "1", NULL, NULL));
        }
        ck_assert_int_gt(wait(&ending), 0);
        if (!WIFSIGNALED(ending)) {
            ck_assert(ending == 0 && turn > 2);
            break;
        }
        assert_output_is_old(&old);
    }
    buffer_release(&old);
}

static void assert_signal_is_untouched(int number)
{
    sigset_t signals;
    sigpending(&signals);
    ck_assert(!sigismember(&signals, number));
    sigprocmask(SIG_BLOCK, NULL, &signals);
    ck_assert(!sigismember(&signals, number));
    ck_assert(signal(number, SIG_DFL) == SIG_DFL);
}

START_TEST(a_limit_on_file_size_is_an_error)
{
    buffer old = start_with_old_output(_i);
    size_t files = count_files();
    struct rlimit before;
    getrlimit(RLIMIT_FSIZE, &before);
    signal(SIGXFSZ, SIG_DFL);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){100, before.rlim_max});
    int status = exercise_run(WRITERS[_i], "1", NULL, &error);
    setrlimit(RLIMIT_FSIZE, &before);
    assert_fails(status, CAIRS_ERROR_FILE, "too large");
    assert_signal_is_untouched(SIGXFSZ);
    assert_output_is_old(&old);
    ck_assert_uint_eq(count_files(), files);
    buffer_release(&old);
}

START_TEST(a_closed_pipe_is_an_error)
{
    int ends[2];
    char path[32];
    enter_fixtures();
    signal(SIGPIPE, SIG_DFL);
    ck_assert_int_eq(pipe(ends), 0);
    close(ends[0]);
    snprintf(path, sizeof path, "/dev/fd/%d", ends[1]);
    ck_assert_int_eq(symlink(path, "saved"), 0);
    assert_fails(exercise_run(WRITERS[_i], "1", NULL, &error), CAIRS_ERROR_FILE, "Broken pipe");
    assert_signal_is_untouched(SIGPIPE);
}

/* The file loses its last line, which in a text file leaves no other trace. */
START_TEST(a_file_shrinks_before_each_read)
{
    const exercise *chosen = &EXERCISES[_i];
    enter_fixtures();
    buffer sound = sound_result(chosen->call);
    buffer contents = fixture_read(chosen->file);
    for (shrunk_size = contents.size - 1; shrunk_size && contents.bytes[shrunk_size - 1] != '\n';)
        shrunk_size--;
    shrinking = chosen->file;
    bool noticed = false;
    for (long turn = 0; reads_left < 0; turn++) {
        buffer output = {0};
        reads_left = turn;
        int status = exercise_run(chosen->call, "1", &output, &error);
        if (status == CAIRS_OK ? !same_text(&output, &sound)
                               : status != CAIRS_ERROR_FILE && status != CAIRS_ERROR_FORMAT)
            ck_abort_msg("%s, read %ld: %s", chosen->file, turn,
                         status ? error.message : output.bytes);
        noticed |= status != CAIRS_OK && contains(error.message, "shrank");
        fixture_write(chosen->file, &contents);
        buffer_release(&output);
    }
    /* A call does without an index that it cannot read. */
    ck_assert_msg(noticed || strcmp(chosen->target, "index") == 0, "%s", chosen->file);
    buffer_release(&contents);
    buffer_release(&sound);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_disk_fills_at_each_step, 0, COUNT_OF(WRITERS));
    tcase_add_loop_test(tests, the_process_is_killed_at_each_step, 0, COUNT_OF(WRITERS));
    tcase_add_loop_test(tests, a_limit_on_file_size_is_an_error, 0, COUNT_OF(WRITERS));
    tcase_add_loop_test(tests, a_closed_pipe_is_an_error, 0, FOLDER_WRITER);
    for (int i = 0; i < (int)EXERCISE_COUNT; i++)
        if (EXERCISES[i].file)
            tcase_add_loop_test(tests, a_file_shrinks_before_each_read, i, i + 1);
}
