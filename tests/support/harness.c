#include "support/harness.h"

#include "base/buffer.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

cairs_error error;

static buffer suite_folder;
static buffer test_folder;

static struct kept {
    char *path;
    cairs_options *options;
} * kept;
static size_t kept_count, kept_capacity;

static void keep(struct kept item)
{
    ck_assert(ARRAY_RESERVE(kept, kept_capacity, kept_count + 1));
    kept[kept_count++] = item;
}

static const char *join(const char *folder, const char *name)
{
    buffer path = {0};
    buffer_printf(&path, "%s/%s", folder, name);
    keep((struct kept){.path = path.bytes});
    return path.bytes;
}

int contains(const char *text, const char *words)
{
    return text && strstr(text, words);
}

const char *scratch_path(const char *name)
{
    return join(test_folder.bytes, name);
}

const char *scratch_write(const char *name, const void *bytes, size_t size)
{
    const char *path = scratch_path(name);
    FILE *file = fopen(path, "wb");
    ck_assert_ptr_nonnull(file);
    ck_assert_uint_eq(fwrite(bytes, 1, size, file), size);
    ck_assert_int_eq(fclose(file), 0);
    return path;
}

const char *scratch_text(const char *name, const char *text)
{
    return scratch_write(name, text, strlen(text));
}

const char *data_path(const char *name)
{
    return join(getenv("CAIRS_DATA"), name);
}

void add_data_test(TCase *tests, const TTest *test)
{
    const char *folder = getenv("CAIRS_DATA");
    struct stat facts;
    if (folder && stat(folder, &facts) == 0)
        tcase_add_test(tests, test);
    else
        printf("skipped %s: CAIRS_DATA does not name the reference data\n", test->name);
}

cairs_options *options_of(const char *name, ...)
{
    cairs_options *options;
    assert_ok(cairs_options_new(&options, &error));
    keep((struct kept){.options = options});
    va_list arguments;
    va_start(arguments, name);
    for (; name; name = va_arg(arguments, const char *))
        assert_ok(cairs_options_set(options, name, va_arg(arguments, const char *), &error));
    va_end(arguments);
    return options;
}

static void start_test(void)
{
    buffer_printf(&test_folder, "%s/XXXXXX", suite_folder.bytes);
    ck_assert_ptr_nonnull(mkdtemp(test_folder.bytes));
}

static void end_test(void)
{
    while (kept_count) {
        free(kept[--kept_count].path);
        cairs_options_free(kept[kept_count].options);
    }
    buffer_release(&test_folder);
}

static int remove_entry(const char *path, const struct stat *facts, int type, struct FTW *walk)
{
    (void)facts, (void)type, (void)walk;
    return remove(path);
}

int main(int count, char **arguments)
{
    (void)count;
    const char *temporary = getenv("TMPDIR");
    buffer_printf(&suite_folder, "%s/cairs-test-XXXXXX", temporary ? temporary : "/tmp");
    if (!mkdtemp(suite_folder.bytes))
        return EXIT_FAILURE;

    const char *name = strrchr(arguments[0], '/');
    Suite *suite = suite_create(name ? name + 1 : arguments[0]);
    TCase *tests = tcase_create("all");
    tcase_set_timeout(tests, 300);
    tcase_add_checked_fixture(tests, start_test, end_test);
    add_tests(tests);
    fflush(stdout);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    nftw(suite_folder.bytes, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
