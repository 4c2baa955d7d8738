/* Files that appear whole or not at all, and the archive that is saved that way. */
#include "io/archive.h"
#include "io/output.h"
#include "io/stream.h"
#include "support/harness.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

static buffer contents_of(const char *path)
{
    buffer contents = {0};
    stream *input = NULL;
    assert_ok(stream_open_path(&input, path, &error));
    assert_ok(stream_read_all(input, &contents, SIZE_MAX / 2, &error));
    stream_close(input);
    return contents;
}

static void assert_holds(const char *path, const char *expected)
{
    buffer contents = contents_of(path);
    ck_assert(span_is((span){contents.bytes, contents.size}, expected));
    buffer_release(&contents);
}

static size_t count_files(void)
{
    DIR *folder = opendir(scratch_path("."));
    size_t count = 0;
    while (folder && readdir(folder))
        count++;
    ck_assert(folder && closedir(folder) == 0);
    return count - 2;
}

START_TEST(a_file_changes_only_when_it_is_finished)
{
    const char *path = scratch_text("result", "old");
    int outcome = _i ? CAIRS_ERROR_CANCELLED : CAIRS_OK;
    output *file = NULL;
    assert_ok(output_open(&file, path, &error));
    assert_ok(output_write(file, "newer", 5, &error));
    assert_holds(path, "old");
    ck_assert_int_eq(output_finish(file, outcome, &error), outcome);
    assert_holds(path, _i ? "old" : "newer");
    ck_assert_uint_eq(count_files(), 1);
}

START_TEST(a_replaced_file_keeps_its_mode_and_its_link)
{
    const char *path = scratch_text("private", "old");
    struct stat facts;
    ck_assert(chmod(path, 0640) == 0 && symlink("private", scratch_path("link")) == 0);
    assert_ok(output_save(scratch_path("link"), "new", 3, &error));
    assert_holds(path, "new");
    ck_assert(stat(path, &facts) == 0 && (facts.st_mode & 0777) == 0640);
    ck_assert(lstat(scratch_path("link"), &facts) == 0 && S_ISLNK(facts.st_mode));
}

START_TEST(a_place_that_cannot_be_written_is_named)
{
    assert_fails(output_save(scratch_path("absent/result"), "a", 1, &error), CAIRS_ERROR_FILE,
                 "absent/result: cannot create");
    assert_fails(output_save(scratch_path("."), "a", 1, &error), CAIRS_ERROR_FILE, "cannot write");
    ck_assert_int_eq(symlink("loop", scratch_path("loop")), 0);
    assert_fails(output_save(scratch_path("loop"), "a", 1, &error), CAIRS_ERROR_FILE, "loop");
}

/* Each of the next two raises a signal that would end the test. */
START_TEST(a_size_limit_is_an_error_and_loses_nothing)
{
    const char *path = scratch_text("result", "old");
    struct rlimit usual;
    ck_assert_int_eq(getrlimit(RLIMIT_FSIZE, &usual), 0);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){4, usual.rlim_max});
    int status = output_save(path, "too long", 8, &error);
    setrlimit(RLIMIT_FSIZE, &usual);
    assert_fails(status, CAIRS_ERROR_FILE, "cannot write");
    assert_holds(path, "old");
    ck_assert_uint_eq(count_files(), 1);
}

START_TEST(a_pipe_is_written_through_until_it_closes)
{
    int ends[2];
    char path[32];
    char got[4] = "";
    output *file = NULL;
    ck_assert_int_eq(pipe(ends), 0);
    snprintf(path, sizeof path, "/dev/fd/%d", ends[1]);
    assert_ok(output_open(&file, path, &error));
    assert_ok(output_write(file, "abc", 3, &error));
    ck_assert_int_eq(read(ends[0], got, 3), 3);
    ck_assert_str_eq(got, "abc");
    close(ends[0]);
    assert_fails(output_finish(file, output_write(file, "d", 1, &error), &error), CAIRS_ERROR_FILE,
                 "cannot write");
    close(ends[1]);
}

/* ---- Archives ---- */

static buffer archive_of(span body)
{
    archive *held = NULL;
    assert_ok(archive_new(&held, "test", 2, &error));
    assert_ok(archive_add_copy(held, "empty", NULL, 0, &error));
    assert_ok(archive_add(held, "body", body.bytes, body.size, &error));
    assert_fails(archive_add(held, "body", "", 0, &error), CAIRS_ERROR_FORMAT, "two sections");
    assert_ok(archive_save(held, scratch_path("archive"), &error));
    archive_free(held);
    return contents_of(scratch_path("archive"));
}

static int load(archive **out, span bytes, const char *kind, uint32_t newest)
{
    source *input = NULL;
    job work = job_alone();
    work.threads = 2;
    assert_ok(source_open_memory(&input, "given", bytes.bytes, bytes.size, &error));
    int status = archive_load(out, input, kind, newest, &work, &error);
    source_close(input);
    return status;
}

static uint64_t digest_of(const char *bytes, size_t size)
{
    return (uint64_t)crc32(0, (const Bytef *)bytes, (uInt)size) << 32 |
           adler32(1, (const Bytef *)bytes, (uInt)size);
}

/* The layout is a promise to later releases, so this follows its description, with zlib's sums. */
START_TEST(an_archive_has_the_stated_layout)
{
    enum { MIB = 1 << 20, SIZE = MIB + 3 };
    static const char OUTLINE[] = "test\0\0\0\0\2\0\0\0\2\0\0\0"
                                  "\0\0\0\0\0\0\0\0empty\0"
                                  "\3\0\x10\0\0\0\0\0body";
    static char body[SIZE];
    for (size_t i = 0; i < SIZE; i++)
        body[i] = (char)(i % 101);
    buffer file = archive_of((span){body, SIZE});
    ck_assert_uint_eq(file.size, 64 + 64 + MIB + 64);
    ck_assert_mem_eq(file.bytes + 8, OUTLINE, 16);
    ck_assert_mem_eq(file.bytes + 64, OUTLINE + 16, sizeof OUTLINE - 16);
    buffer summed = {0};
    buffer_append(&summed, OUTLINE, sizeof OUTLINE);
    buffer_append(&summed, (uint64_t[]){digest_of(body, MIB), digest_of(body + MIB, 3)}, 16);

    archive *held = NULL;
    assert_ok(load(&held, (span){file.bytes, file.size}, "test", 2));
    ck_assert_uint_eq(archive_checksum(held), digest_of(summed.bytes, summed.size));
    span found = archive_section(held, "body");
    ck_assert(found.size == SIZE && memcmp(found.bytes, body, SIZE) == 0);
    ck_assert_uint_eq((uintptr_t)found.bytes % 64, 0);
    ck_assert(archive_section(held, "empty").bytes && !archive_section(held, "other").bytes);
    archive_free(held);
    buffer_release(&summed);
    buffer_release(&file);
}

START_TEST(any_change_to_an_archive_is_noticed)
{
    buffer file = archive_of(span_of("figures"));
    span whole = {file.bytes, file.size};
    archive *held = NULL;
    assert_fails(load(&held, whole, "model", 2), CAIRS_ERROR_FORMAT, "not a cairs model file");
    assert_fails(load(&held, whole, "test", 1), CAIRS_ERROR_FORMAT, "use a newer libcairs");
    assert_fails(load(&held, (span){file.bytes, 128}, "test", 2), CAIRS_ERROR_FORMAT,
                 "128 of 192 bytes");
    for (size_t at = 0; at < file.size; at++) {
        ck_assert_int_eq(load(&held, (span){file.bytes, at}, "test", 2), CAIRS_ERROR_FORMAT);
        for (int bit = 0; bit < 8; bit++) {
            ((uint8_t *)file.bytes)[at] ^= 1U << bit;
            ck_assert_int_eq(load(&held, whole, "test", 2), CAIRS_ERROR_FORMAT);
            ((uint8_t *)file.bytes)[at] ^= 1U << bit;
        }
    }
    ck_assert_ptr_null(held);
    buffer_release(&file);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_file_changes_only_when_it_is_finished, 0, 2);
    tcase_add_test(tests, a_replaced_file_keeps_its_mode_and_its_link);
    tcase_add_test(tests, a_place_that_cannot_be_written_is_named);
    tcase_add_test(tests, a_size_limit_is_an_error_and_loses_nothing);
    tcase_add_test(tests, a_pipe_is_written_through_until_it_closes);
    tcase_add_test(tests, an_archive_has_the_stated_layout);
    tcase_add_test(tests, any_change_to_an_archive_is_noticed);
}
