/* Whatever runs out or is cut short, a call gives an error: no crash, no leak and no wrong result.
 */
/* wrap: malloc calloc realloc aligned_alloc strdup strndup pthread_create */
#include "support/exercise_suite.h"

#include <errno.h>
#include <jansson.h>
#include <libdeflate.h>
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

/* Of a long file, every length within EDGE of an end is tried, and a sample of those between. */
enum { EDGE = 1024, SAMPLED_CUTS = 100 };

/* The step between faults. CAIRS_FAULT_FACTOR multiplies the size of each sample. */
static long step_for(long count, long sample)
{
    const char *factor = getenv("CAIRS_FAULT_FACTOR");
    return 1 + count / (sample * (factor ? strtol(factor, NULL, 10) : 1));
}

/* How many more allocations and thread creations succeed before one fails. */
static atomic_long allocations_left = -1, threads_left = -1;

#define WRAP(type, name, parameters, arguments, left, failure)                                     \
    WRAPPER(type, name, parameters)                                                                \
    {                                                                                              \
        return atomic_fetch_sub(&(left), 1) == 0 ? (failure) : __real_##name arguments;            \
    }

WRAP(void *, malloc, (size_t size), (size), allocations_left, NULL)
WRAP(void *, calloc, (size_t count, size_t size), (count, size), allocations_left, NULL)
WRAP(void *, realloc, (void *memory, size_t size), (memory, size), allocations_left, NULL)
WRAP(void *, aligned_alloc, (size_t alignment, size_t size), (alignment, size), allocations_left,
     NULL)
WRAP(char *, strndup, (const char *text, size_t size), (text, size), allocations_left, NULL)
WRAP(char *, strdup, (const char *text), (text), allocations_left, NULL)
WRAP(int, pthread_create,
     (pthread_t * thread, const pthread_attr_t *attributes, void *(*start)(void *), void *argument),
     (thread, attributes, start, argument), threads_left, EAGAIN)

/* A call may do without what it could not have, such as an index, but then gives the same result.
 */
static void fail_each_in_turn(const exercise *chosen, atomic_long *left, const char *threads)
{
    enter_fixtures();
    buffer sound = sound_result(chosen->call);
    int descriptor = lowest_free_descriptor();
    long step = 1;
    if (chosen->sample) {
        *left = LONG_MAX;
        assert_ok(exercise_run(chosen->call, threads, NULL, &error));
        step = step_for(LONG_MAX - atomic_exchange(left, -1),
                        left == &threads_left ? 2 : chosen->sample);
    }
    for (long turn = 0, fired = true; fired; turn += step) {
        buffer output = {0};
        *left = turn;
        int status = exercise_run(chosen->call, threads, &output, &error);
        fired = atomic_exchange(left, -1) < 0;
        if (status == CAIRS_OK ? !same_text(&output, &sound)
                               : !fired || status != CAIRS_ERROR_MEMORY)
            ck_abort_msg("%s, turn %ld: %s", chosen->call, turn,
                         status ? error.message : output.bytes);
        buffer_release(&output);
    }
    ck_assert_int_eq(lowest_free_descriptor(), descriptor);
    buffer_release(&sound);
}

START_TEST(each_allocation_fails_in_turn)
{
    json_set_alloc_funcs(malloc, free);
    libdeflate_set_memory_allocator(malloc, free);
    fail_each_in_turn(&EXERCISES[_i], &allocations_left, "1");
}

START_TEST(each_thread_fails_to_start_in_turn)
{
    fail_each_in_turn(&EXERCISES[_i], &threads_left, "3");
}

/* Text that is cut between two lines or cells is a sound file, though a shorter one. */
static bool can_be_cut_unseen(const buffer *contents)
{
    return !memchr(contents->bytes, '\0', contents->size) && contents->bytes[0] != '{' &&
           contents->bytes[0] != 'l';
}

START_TEST(each_file_is_cut_at_every_length)
{
    const exercise *chosen = &EXERCISES[_i];
    enter_fixtures();
    buffer sound = sound_result(chosen->call);
    buffer contents = fixture_read(chosen->file);
    int descriptor = lowest_free_descriptor();
    size_t step = (size_t)step_for((long)contents.size, SAMPLED_CUTS);
    for (size_t size = contents.size; size-- > 0;) {
        buffer output = {0};
        if (size > EDGE && size + EDGE < contents.size && size % step)
            continue;
        fixture_cut(chosen->file, size);
        int status = exercise_run(chosen->call, "1", &output, &error);
        if (status == CAIRS_OK ? !same_text(&output, &sound) && !can_be_cut_unseen(&contents)
                               : status != CAIRS_ERROR_FORMAT && status != CAIRS_ERROR_DATA &&
                                     status != CAIRS_ERROR_ARGUMENT)
            ck_abort_msg("%s cut at %zu: %s", chosen->file, size,
                         status ? error.message : output.bytes);
        buffer_release(&output);
    }
    ck_assert_int_eq(lowest_free_descriptor(), descriptor);
    buffer_release(&contents);
    buffer_release(&sound);
}

/* Otherwise the fuzzers would never get past a wrapping. */
START_TEST(a_file_that_is_wrapped_again_gives_the_same_result)
{
    const exercise *chosen = &EXERCISES[_i];
    enter_fixtures();
    buffer sound = sound_result(chosen->call);
    buffer contents = fixture_read(chosen->file);
    buffer bytes = unwrap(chosen->wrapped, span_in(&contents));
    buffer wrapped = wrap(chosen->wrapped, span_in(&bytes), span_in(&contents));
    buffer output = {0};
    fixture_write(chosen->file, &wrapped);
    buffer_release(&wrapped);
    buffer_release(&bytes);
    assert_ok(exercise_run(chosen->call, "1", &output, &error));
    ck_assert_str_eq(output.bytes, sound.bytes);
    buffer_release(&output);
    buffer_release(&contents);
    buffer_release(&sound);
}

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, each_thread_fails_to_start_in_turn, 0, (int)EXERCISE_COUNT);
#ifdef __SANITIZE_THREAD__
    return; /* the rest start no thread */
#endif
    tcase_add_loop_test(tests, each_allocation_fails_in_turn, 0, (int)EXERCISE_COUNT);
    for (int i = 0; i < (int)EXERCISE_COUNT; i++) {
        const char *file = EXERCISES[i].file;
        if (file && (i == 0 || strcmp(file, EXERCISES[i - 1].file) != 0))
            tcase_add_loop_test(tests, each_file_is_cut_at_every_length, i, i + 1);
        if (EXERCISES[i].wrapped)
            tcase_add_loop_test(tests, a_file_that_is_wrapped_again_gives_the_same_result, i,
                                i + 1);
    }
}
