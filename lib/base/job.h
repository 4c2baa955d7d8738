/* How one call may use the machine: its threads, its kernels and its progress callback. */
#ifndef CAIRS_BASE_JOB_H
#define CAIRS_BASE_JOB_H

#include "base/cpu.h"
#include "base/error.h"

enum { MOST_THREADS = 1024 };

typedef struct job {
    size_t threads; /* at least 1 */
    cpu_kind cpu;
    cairs_progress progress;
    void *progress_context;
} job;

/* One thread, the best kernels and no callback. */
job job_alone(void);

/* Tells the host how far `stage` is, and fails if it cancels. Only the thread that made the call,
 * which is worker 0, may do this. */
int job_report(const job *work, const char *stage, double fraction, cairs_error *error);

/* `worker` is below job.threads, and runs one task at a time, so it can index scratch space. */
typedef int (*job_task)(void *context, size_t worker, size_t task, cairs_error *error);

/* For a stream: give JOB_ENDLESS as the count, and return JOB_FINISHED when the input runs out. */
#define JOB_ENDLESS SIZE_MAX
enum { JOB_FINISHED = -1 };

/* Runs tasks 0 to count - 1, handed out in rising order, and joins its threads. Every task that is
 * handed out runs, and none is after a failure. The error is that of the earliest task that failed.
 * Progress is reported between tasks unless `stage` is NULL. */
int job_run(const job *work, const char *stage, size_t count, job_task task, void *context,
            cairs_error *error);

#endif
