/* Every exercise gives the same bytes whatever the host has done to the process. */
#include "support/exercise_suite.h"

#include <locale.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

static void *run_everything(void *results)
{
    cairs_error failure;
    for (size_t i = 0; i < EXERCISE_COUNT; i++)
        if (exercise_run(EXERCISES[i].call, "2", results, &failure) != CAIRS_OK)
            ck_abort_msg("%s: %s", EXERCISES[i].call, failure.message);
    return NULL;
}

static buffer plain, changed;

static void start(void)
{
    enter_fixtures();
    run_everything(&plain);
}

static void assert_child_succeeds(void)
{
    int ending;
    ck_assert_int_gt(wait(&ending), 0);
    ck_assert_int_eq(ending, 0);
}

/* A decimal comma; that with a dotless i; and a decimal mark of two bytes. */
static const char *const LOCALES[][3] = {{"de_DE", "ISO-8859-1", "0,5"},
                                         {"tr_TR", "ISO-8859-9", "0,5"},
                                         {"ps_AF", "UTF-8",
                                          "0\xd9\xab"
                                          "5"}};

START_TEST(in_another_locale)
{
    const char *made = scratch_path("host");
    char half[8];
    start();
    if (fork() == 0) {
        execlp("localedef", "localedef", "-i", LOCALES[_i][0], "-f", LOCALES[_i][1], made, NULL);
        _exit(EXIT_FAILURE);
    }
    assert_child_succeeds();
    setenv("LOCPATH", scratch_path(""), 1);
    ck_assert_ptr_nonnull(setlocale(LC_ALL, "host"));
    snprintf(half, sizeof half, "%g", 0.5);
    ck_assert_str_eq(half, LOCALES[_i][2]);
    run_everything(&changed);
    ck_assert(same_text(&changed, &plain));
}

START_TEST(after_fork)
{
    start();
    if (fork() == 0) {
        run_everything(&changed);
        _exit(!same_text(&changed, &plain));
    }
    assert_child_succeeds();
}

START_TEST(on_a_small_stack)
{
    pthread_attr_t attributes;
    pthread_t thread;
    start();
    pthread_attr_init(&attributes);
    ck_assert_int_eq(pthread_attr_setstacksize(&attributes, 256 << 10), 0);
    /* So that no frame can step over the guard. */
    ck_assert_int_eq(pthread_attr_setguardsize(&attributes, 16 << 20), 0);
    ck_assert_int_eq(pthread_create(&thread, &attributes, run_everything, &changed), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    ck_assert(same_text(&changed, &plain));
}

void add_tests(TCase *tests)
{
#ifdef __SANITIZE_THREAD__ /* which would only repeat its findings */
    (void)in_another_locale;
#else
    tcase_add_loop_test(tests, in_another_locale, 0, COUNT_OF(LOCALES));
#endif
    tcase_add_test(tests, after_fork);
    tcase_add_test(tests, on_a_small_stack);
}
