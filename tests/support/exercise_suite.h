/* What the suites that run the exercises share. */
#ifndef CAIRS_TESTS_EXERCISE_SUITE_H
#define CAIRS_TESTS_EXERCISE_SUITE_H

#include "support/exercises.h"
#include "support/harness.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static inline void enter_fixtures(void)
{
    ck_assert_int_eq(mkdir(scratch_path("small"), 0700), 0);
    ck_assert(exercises_enter(scratch_path("small")));
}

static inline buffer sound_result(const char *call)
{
    buffer sound = {0};
    assert_ok(exercise_run(call, "1", &sound, &error));
    return sound;
}

static inline bool same_text(const buffer *left, const buffer *right)
{
    return left->size == right->size && memcmp(left->bytes, right->bytes, left->size) == 0;
}

static inline int lowest_free_descriptor(void)
{
    int descriptor = open(".", O_RDONLY);
    close(descriptor);
    return descriptor;
}

/* NOLINTBEGIN(bugprone-macro-parentheses) */
/* For a function on a `wrap:` line. The body follows, and may call __real_NAME. */
#define WRAPPER(type, name, parameters)                                                            \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters;                                                                 \
    type __wrap_##name parameters
/* NOLINTEND(bugprone-macro-parentheses) */

#endif
