#include "base/job.h"

#include "base/affinity.h"
#include "base/buffer.h"

#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>

typedef struct run {
    const job *work;
    const char *stage;
    size_t count;
    job_task task;
    void *context;
    atomic_size_t next;
    atomic_bool stopped;
    affinity caller;
} run;

typedef struct worker {
    run *shared;
    size_t index;
    pthread_t thread;
    pthread_mutex_t gate; /* held until the thread has been steered */
    int status;
    size_t failed_task;
    cairs_error error;
} worker;

job job_alone(void)
{
    return (job){.threads = 1, .cpu = cpu_best()};
}

int job_report(const job *work, const char *stage, double fraction, cairs_error *error)
{
    if (work->progress && work->progress(work->progress_context, stage, fraction))
        return FAIL(error, CAIRS_ERROR_CANCELLED, "cancelled");
    return CAIRS_OK;
}

static void take_tasks(worker *self)
{
    run *shared = self->shared;
    while (!atomic_load(&shared->stopped)) {
        size_t task = atomic_fetch_add(&shared->next, 1);
        if (task >= shared->count)
            break;
        int status = shared->task(shared->context, self->index, task, &self->error);
        if (status == CAIRS_OK && self->index == 0 && shared->stage) {
            double done =
                shared->count == JOB_ENDLESS ? NAN : (double)(task + 1) / (double)shared->count;
            status = job_report(shared->work, shared->stage, done, &self->error);
        }
        if (status != CAIRS_OK) {
            self->status = status == JOB_FINISHED ? CAIRS_OK : status;
            self->failed_task = task;
            atomic_store(&shared->stopped, true);
        }
    }
}

static void *run_thread(void *argument)
{
    worker *self = argument;
    pthread_mutex_lock(&self->gate);
    pthread_mutex_unlock(&self->gate);
    affinity_restore(&self->shared->caller);
    take_tasks(self);
    return NULL;
}

static bool start_thread(worker *self)
{
    self->gate = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&self->gate);
    bool started = pthread_create(&self->thread, NULL, run_thread, self) == 0;
    if (started)
        affinity_steer(&self->shared->caller, self->thread);
    pthread_mutex_unlock(&self->gate);
    return started;
}

/* Returns how many workers are running, counting the caller. They block signals, so that the host's
 * handlers run only on the host's own threads. */
static size_t start_workers(worker *workers, size_t count)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    workers->shared->caller = affinity_of_caller();
    size_t started = 1;
    while (started < count && start_thread(&workers[started]))
        started++;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

int job_run(const job *work, const char *stage, size_t count, job_task task, void *context,
            cairs_error *error)
{
    run shared = {.work = work, .stage = stage, .count = count, .task = task, .context = context};
    size_t wanted = work->threads < count ? work->threads : count;
    if (wanted == 0)
        return CAIRS_OK;
    worker *workers = array_new(wanted, sizeof *workers);
    if (!workers)
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < wanted; i++) {
        workers[i].shared = &shared;
        workers[i].index = i;
    }
    size_t started = wanted > 1 ? start_workers(workers, wanted) : 1;
    if (started < wanted) {
        atomic_store(&shared.stopped, true);
        workers[0].status = FAIL(&workers[0].error, CAIRS_ERROR_MEMORY, "cannot start a thread");
    }
    take_tasks(&workers[0]);

    const worker *first = &workers[0];
    for (size_t i = 1; i < started; i++) {
        pthread_join(workers[i].thread, NULL);
        pthread_mutex_destroy(&workers[i].gate);
        if (workers[i].status && (!first->status || workers[i].failed_task < first->failed_task))
            first = &workers[i];
    }
    int status = first->status;
    if (status != CAIRS_OK && error)
        *error = first->error;
    free(workers);
    return status;
}
