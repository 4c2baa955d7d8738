/* What every Check suite shares. A suite is one file in tests/unit that defines add_tests. */
#ifndef CAIRS_TESTS_HARNESS_H
#define CAIRS_TESTS_HARNESS_H

#include "cairs.h"

#include <check.h>

void add_tests(TCase *tests);

/* Pass &error to the call under test. */
extern cairs_error error;

#define assert_ok(call) ck_assert_msg((call) == CAIRS_OK, "%s: %s", #call, error.message)

#define assert_fails(call, expected_code, words)                                                   \
    do {                                                                                           \
        ck_assert_int_eq(call, expected_code);                                                     \
        assert_contains(error.message, words);                                                     \
    } while (0)

#define assert_contains(text, words)                                                               \
    ck_assert_msg(contains(text, words), "'%s' lacks '%s'", text, words)
int contains(const char *text, const char *words);

/* Paths live until the test ends. This one is in a folder of the test's own. */
const char *scratch_path(const char *name);
const char *scratch_write(const char *name, const void *bytes, size_t size);
const char *scratch_text(const char *name, const char *text);

/* A path under the reference data that CAIRS_DATA names. */
const char *data_path(const char *name);

/* Adds a test that calls data_path, or says that it is skipped. */
void add_data_test(TCase *tests, const TTest *test);

/* Options from names and values, ending with NULL; they live until the test ends. */
cairs_options *options_of(const char *name, ...);

#endif
