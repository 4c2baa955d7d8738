/* What belongs to the process: its processors, its signals and its terminal. */
#define _GNU_SOURCE
#define _DARWIN_C_SOURCE

#include "cli.h"

#include <math.h>
#include <sched.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { MOST_THREADS = 1024, GRACE_SECONDS = 2, BAR_WIDTH = 30 };

static volatile sig_atomic_t caught_signal;
static bool bar_is_drawn;

/* A container's CPU limit, in processors; 0 if it has none. */
static double container_limit(void)
{
    char line[64] = "", *period;
    FILE *file = fopen("/sys/fs/cgroup/cpu.max", "r");
    if (!file)
        return 0;
    double quota = fgets(line, sizeof line, file) ? strtod(line, &period) : 0;
    fclose(file);
    return quota > 0 ? ceil(quota / strtod(period, NULL)) : 0;
}

size_t usable_processors(void)
{
    double count = (double)sysconf(_SC_NPROCESSORS_ONLN), limit = container_limit();
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        count = CPU_COUNT(&allowed);
#endif
    if (limit > 0)
        count = fmin(count, limit);
    return (size_t)fmax(1, fmin(count, MOST_THREADS));
}

void signals_resend(void)
{
    if (!caught_signal)
        return;
    signal(caught_signal, SIG_DFL);
    raise(caught_signal);
}

static void on_grace_over(int number)
{
    (void)number;
    signals_resend();
}

/* The library cancels at its next step. The alarm ends a run that is waiting on a silent pipe. */
static void on_stop(int number)
{
    caught_signal = number;
    alarm(GRACE_SECONDS);
}

void signals_catch(void)
{
    static const int STOPS[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction stop = {.sa_handler = on_stop, .sa_flags = SA_RESTART}, before;
    for (size_t i = 0; i < sizeof STOPS / sizeof *STOPS; i++)
        if (sigaction(STOPS[i], NULL, &before) == 0 && before.sa_handler != SIG_IGN)
            sigaction(STOPS[i], &stop, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_grace_over}, NULL);

    /* Past a file size limit, a write should fail so that the partial file is removed. */
    signal(SIGXFSZ, SIG_IGN);
}

/* True ten times a second, but not at first, so that a quick run draws nothing. */
static bool time_to_draw(void)
{
    static double next;
    struct timespec clock;
    clock_gettime(CLOCK_MONOTONIC, &clock);
    double now = (double)clock.tv_sec + (double)clock.tv_nsec * 1e-9;
    bool due = next > 0 && now >= next;
    if (due || next == 0)
        next = now + (due ? 0.1 : 0.3);
    return due;
}

int progress_show(void *context, const char *stage, double fraction)
{
    if (time_to_draw() && isatty(STDERR_FILENO) && !flag_is_set(context, "quiet")) {
        char bar[BAR_WIDTH + 1] = "";
        if (isnan(fraction)) {
            fprintf(stderr, "\r%.70s...\033[K", stage);
        } else {
            memset(bar, '#', (size_t)(fmax(0, fmin(fraction, 1)) * BAR_WIDTH));
            fprintf(stderr, "\r[%-*s] %3.0f%% %.40s\033[K", BAR_WIDTH, bar, 100 * fraction, stage);
        }
        bar_is_drawn = true;
    }
    return caught_signal != 0;
}

void progress_clear(void)
{
    if (bar_is_drawn)
        fputs("\r\033[K", stderr);
    bar_is_drawn = false;
}
