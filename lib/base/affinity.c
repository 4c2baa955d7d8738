#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* NOLINT */
#endif

#include "base/affinity.h"

#ifdef __linux__
#include <sched.h>
#include <string.h>
#include <sys/prctl.h>

affinity affinity_of_caller(void)
{
    affinity caller = {0};
    /* A filter on system calls may answer a change of affinity by killing the host. */
    if (prctl(PR_GET_SECCOMP) != 0 ||
        sched_getaffinity(0, sizeof caller.allowed, (cpu_set_t *)caller.allowed) != 0)
        return caller;
    memcpy(caller.others, caller.allowed, sizeof caller.others);
    CPU_CLR_S(sched_getcpu(), sizeof caller.others, (cpu_set_t *)caller.others);
    caller.steers = CPU_COUNT_S(sizeof caller.others, (cpu_set_t *)caller.others) > 0;
    return caller;
}

void affinity_steer(const affinity *caller, pthread_t thread)
{
    if (caller->steers)
        pthread_setaffinity_np(thread, sizeof caller->others, (const cpu_set_t *)caller->others);
}

void affinity_restore(const affinity *caller)
{
    if (caller->steers)
        pthread_setaffinity_np(pthread_self(), sizeof caller->allowed,
                               (const cpu_set_t *)caller->allowed);
}
#else
affinity affinity_of_caller(void)
{
    return (affinity){0};
}

void affinity_steer(const affinity *caller, pthread_t thread)
{
    (void)caller, (void)thread;
}

void affinity_restore(const affinity *caller)
{
    (void)caller;
}
#endif
