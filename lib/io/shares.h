/* Divides the rest of a feed among threads. Each unpacks a piece, puts before it what was left over
 * from the piece before, leaves its own unfinished end for the next, and parses its share while
 * that is in cache. The shares, and so the first error, are the same on any number of threads. */
#ifndef CAIRS_IO_SHARES_H
#define CAIRS_IO_SHARES_H

#include "base/job.h"
#include "io/feed.h"

typedef struct share {
    span bytes;      /* a newline and BUFFER_SLACK readable bytes, in all, follow the last share */
    uint64_t offset; /* how many bytes came in earlier shares */

    /* Set by the parser: how many lines or records there are, or come before the faulty one. */
    uint64_t units;
    bool faulty; /* the error is that unit's fault, and its message should say where it is */
} share;

typedef struct share_plan {
    const job *work;
    size_t piece_size;
    const char *unit; /* "line" or "record" */
    uint64_t units_before;
    /* How many of these bytes can be parsed without those that follow; 0 if more are needed. */
    size_t (*cut)(void *context, span bytes);
    int (*parse)(void *context, size_t worker, share *part, cairs_error *error);
    void *context;
} share_plan;

int shares_run(feed *input, const share_plan *plan, cairs_error *error);

#endif
