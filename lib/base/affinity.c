#ifndef _GNU_SOURCE
#define _GNU_SOURCE /* NOLINT */
#endif

#include "base/affinity.h"

#ifdef __linux__
#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

/* A filter on system calls may answer one that it does not expect by killing the host. That goes
 * for prctl too, so this asks by reading a file. */
static bool is_unfiltered(void)
{
    char status[4096];
    int file = open("/proc/thread-self/status", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t size = read(file, status, sizeof status - 1);
    close(file);
    status[size > 0 ? size : 0] = '\0';
    return strstr(status, "\nSeccomp:\t0\n");
}

affinity affinity_of_caller(void)
{
    affinity caller = {0};
    if (!is_unfiltered() ||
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
