/* Where a worker's sums go. Small ones are the worker's own until the pass ends. Large ones are the
 * tally's, and are locked a part at a time, so that memory does not grow with the threads. */
#ifndef CAIRS_SCORE_LEDGER_H
#define CAIRS_SCORE_LEDGER_H

#include "score/tally.h"

#include <pthread.h>

enum { SUM_LOCKS = 251 };

typedef struct sum_locks {
    pthread_mutex_t making, parts[SUM_LOCKS];
} sum_locks;

/* `*out` is NULL where the sums are small enough for each worker to have its own. */
int sum_locks_new(sum_locks **out, const tally *counted, cairs_error *error);
void sum_locks_free(sum_locks *locks);

typedef struct ledger {
    tally *counted;
    sum_locks *locks;
    bucket own[BUCKETS];
} ledger;

/* Made if need be; NULL without memory. */
int64_t *ledger_sums(ledger *book, size_t bucket_index, sum_kind kind);

/* `part` is any number that every worker gives to the same sums. One is held at a time. */
void ledger_lock(const ledger *book, size_t part);
void ledger_unlock(const ledger *book, size_t part);

/* From one thread at a time: moves the worker's own sums to the tally. */
void ledger_drain(ledger *book);
void ledger_release(ledger *book);

#endif
