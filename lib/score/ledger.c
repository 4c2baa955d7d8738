#include "score/ledger.h"

#include <stdlib.h>

int sum_locks_new(sum_locks **out, const tally *counted, cairs_error *error)
{
    enum { MOST_OWN_SUMS = 1 << 19 };
    *out = NULL;
    if (counted->people->count <= DIRECT_PEOPLE ||
        tally_sum_count(counted, SUM_WHOLE) + tally_sum_count(counted, SUM_GAPS) <= MOST_OWN_SUMS)
        return CAIRS_OK;
    sum_locks *locks = *out = array_new(1, sizeof *locks);
    if (!locks)
        return FAIL_MEMORY(error);
    locks->making = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    for (size_t i = 0; i < SUM_LOCKS; i++)
        locks->parts[i] = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    return CAIRS_OK;
}

void sum_locks_free(sum_locks *locks)
{
    if (!locks)
        return;
    pthread_mutex_destroy(&locks->making);
    for (size_t i = 0; i < SUM_LOCKS; i++)
        pthread_mutex_destroy(&locks->parts[i]);
    free(locks);
}

int64_t *ledger_sums(ledger *book, size_t bucket_index, sum_kind kind)
{
    bucket *own = &book->own[bucket_index];
    if (own->sums[kind])
        return own->sums[kind];
    if (!book->locks)
        return bucket_sums(own, book->counted, kind);
    pthread_mutex_lock(&book->locks->making);
    own->sums[kind] = bucket_sums(&book->counted->buckets[bucket_index], book->counted, kind);
    pthread_mutex_unlock(&book->locks->making);
    return own->sums[kind];
}

void ledger_lock(const ledger *book, size_t part)
{
    if (book->locks)
        pthread_mutex_lock(&book->locks->parts[part % SUM_LOCKS]);
}

void ledger_unlock(const ledger *book, size_t part)
{
    if (book->locks)
        pthread_mutex_unlock(&book->locks->parts[part % SUM_LOCKS]);
}

void ledger_drain(ledger *book)
{
    for (size_t i = 0; !book->locks && i < BUCKETS; i++)
        bucket_absorb(&book->counted->buckets[i], &book->own[i], book->counted);
}

void ledger_release(ledger *book)
{
    for (size_t i = 0; i < BUCKETS; i++)
        bucket_release(&book->own[i]);
}
