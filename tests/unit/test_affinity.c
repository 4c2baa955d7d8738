/* Steering new threads leaves no trace, and is not tried where it could kill the host. */
#define _GNU_SOURCE /* NOLINT */

#include "base/buffer.h"
#include "base/job.h"
#include "support/harness.h"

#ifdef __linux__
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <sched.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

enum { THREADS = 3 };

static pthread_barrier_t all_running;

static int note_processors(void *sets, size_t worker, size_t task, cairs_error *failure)
{
    (void)task, (void)failure;
    pthread_barrier_wait(&all_running);
    return sched_getaffinity(0, sizeof(cpu_set_t), (cpu_set_t *)sets + worker);
}

static void assert_workers_have(const cpu_set_t *allowed)
{
    cpu_set_t found[THREADS];
    pthread_barrier_init(&all_running, NULL, THREADS);
    assert_ok(job_run(&(job){THREADS}, NULL, THREADS, note_processors, found, &error));
    pthread_barrier_destroy(&all_running);
    for (size_t i = 0; i < THREADS; i++)
        ck_assert(CPU_EQUAL(&found[i], allowed));
}

START_TEST(workers_have_the_processors_of_the_caller)
{
    cpu_set_t allowed;
    ck_assert_int_eq(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    assert_workers_have(&allowed);
    CPU_ZERO(&allowed);
    CPU_SET(sched_getcpu(), &allowed);
    ck_assert_int_eq(sched_setaffinity(0, sizeof allowed, &allowed), 0);
    assert_workers_have(&allowed);
}

/* systemd's SystemCallFilter=~@resources forbids the first of these calls. */
static void *run_under_filter(void *unused)
{
    (void)unused;
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_sched_setaffinity, 1, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_prctl, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    struct sock_fprog filter = {COUNT_OF(steps), steps};
    cpu_set_t allowed;
    ck_assert_int_eq(sched_getaffinity(0, sizeof allowed, &allowed), 0);
    ck_assert_int_eq(prctl(PR_SET_NO_NEW_PRIVS, 1L, 0L, 0L, 0L), 0);
    ck_assert_int_eq(prctl(PR_SET_SECCOMP, (long)SECCOMP_MODE_FILTER, &filter), 0);
    assert_workers_have(&allowed);
    return NULL;
}

/* The filter binds one thread and those that it starts, and spares the sanitizers' work at exit. */
START_TEST(a_host_that_forbids_changes_of_affinity_survives)
{
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, run_under_filter, NULL), 0);
    ck_assert_int_eq(pthread_join(thread, NULL), 0);
}
#endif

void add_tests(TCase *tests)
{
#ifdef __linux__
    tcase_add_test(tests, workers_have_the_processors_of_the_caller);
    tcase_add_test(tests, a_host_that_forbids_changes_of_affinity_survives);
#else
    (void)tests;
#endif
}
