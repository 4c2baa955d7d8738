/* Linux often queues a new thread behind its maker while another processor idles, and moves it only
 * at the next tick. That wait is longer than many jobs, so workers are started elsewhere. It is
 * only a hint: nothing here can fail, and on other systems it does nothing. */
#ifndef CAIRS_BASE_AFFINITY_H
#define CAIRS_BASE_AFFINITY_H

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct affinity {
    bool steers;
    uint64_t allowed[16], others[16]; /* the caller's processors, and all but the one it is on */
} affinity;

affinity affinity_of_caller(void);

/* Keeps a thread, which must not have ended, off the caller's processor. */
void affinity_steer(const affinity *caller, pthread_t thread);

/* From that thread, once it runs: it may use all of the caller's processors again. */
void affinity_restore(const affinity *caller);

#endif
