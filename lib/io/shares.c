#include "io/shares.h"

#include <math.h>
#include <pthread.h>
#include <stdlib.h>

/* A thread is not worth starting for less of a file than this. */
enum { BYTES_PER_THREAD = 1 << 15, FIRST_HEADROOM = 1 << 12 };

typedef struct hand {
    feed_piece piece;
    buffer contents; /* `headroom` free bytes, then the piece */
    size_t headroom;
    uint64_t turn;
    uint64_t later_units; /* in the finished shares that come after this one */
    double progress;
    share part;
    int status;
    cairs_error error;
} hand;

typedef struct dealer {
    feed *input;
    const share_plan *plan;
    hand *hands;
    size_t hand_count;

    pthread_mutex_t take_lock;
    uint64_t taken;
    bool exhausted;

    pthread_mutex_t lock; /* of `turn` and the counts of units */
    pthread_cond_t turn_passed;
    uint64_t turn;
    uint64_t units;

    /* These belong to whoever has the turn. */
    buffer leftover;
    size_t next_try; /* doubling between tries keeps the search for a cut linear */
    uint64_t offset;
    bool broken;
} dealer;

static bool take_piece(dealer *table, hand *self)
{
    pthread_mutex_lock(&table->take_lock);
    bool found = !table->exhausted;
    if (found) {
        pthread_mutex_lock(&table->lock);
        self->turn = table->taken++;
        self->later_units = 0;
        pthread_mutex_unlock(&table->lock);
        self->contents.size = self->headroom;
        self->status = feed_take(table->input, &self->piece, table->plan->piece_size,
                                 &self->contents, &self->error);
        table->exhausted = self->status != CAIRS_OK || self->piece.last;
        const source *input = table->input->input;
        self->progress = input->size ? (double)input->offset / (double)input->size : NAN;
    }
    pthread_mutex_unlock(&table->take_lock);
    return found;
}

/* Puts the leftover and the piece together, by moving the leftover if there is room for it. */
static buffer *join_leftover(dealer *table, hand *self, span *joined)
{
    buffer *leftover = &table->leftover;
    span piece = span_skip((span){self->contents.bytes, self->contents.size}, self->headroom);
    if (leftover->size <= self->headroom) {
        char *start = self->contents.bytes + self->headroom - leftover->size;
        if (leftover->size)
            memcpy(start, leftover->bytes, leftover->size);
        *joined = (span){start, leftover->size + piece.size};
        return &self->contents;
    }
    size_t most = 2 * table->plan->piece_size;
    self->headroom = 2 * leftover->size < most ? 2 * leftover->size : most;
    buffer_append(leftover, piece.bytes, piece.size);
    *joined = (span){leftover->bytes, leftover->size};
    return leftover;
}

static int cut_share(dealer *table, hand *self)
{
    const share_plan *plan = table->plan;
    span joined;
    buffer *holder = join_leftover(table, self, &joined);
    if (holder->failed)
        return FAIL_MEMORY(&self->error);
    memset(holder->bytes + holder->size, '\n', BUFFER_SLACK);
    size_t size = joined.size;
    if (!self->piece.last) {
        bool is_due = joined.size >= table->next_try || joined.size > LONGEST_LINE;
        size = is_due ? plan->cut(plan->context, joined) : 0;
        if (is_due)
            table->next_try = size ? 0 : joined.size + joined.size / 2;
    }
    if (size == 0 && joined.size > LONGEST_LINE)
        return FAIL(&self->error, CAIRS_ERROR_LIMIT,
                    "%s: the %ss at one position are longer than the limit of %zu MB",
                    table->input->input->name, plan->unit, LONGEST_LINE >> 20);
    self->part = (share){.bytes = {joined.bytes, size}, .offset = table->offset};
    table->offset += size;
    if (holder == &table->leftover) {
        if (size == 0)
            return CAIRS_OK;
        buffer spare = self->contents;
        self->contents = table->leftover;
        table->leftover = spare;
    }
    table->leftover.size = 0;
    buffer_append(&table->leftover, joined.bytes + size, joined.size - size);
    return table->leftover.failed ? FAIL_MEMORY(&self->error) : CAIRS_OK;
}

/* Returns whether there is a share to parse. A hand that has failed still passes the turn on. */
static bool play_turn(dealer *table, hand *self)
{
    pthread_mutex_lock(&table->lock);
    while (table->turn != self->turn)
        pthread_cond_wait(&table->turn_passed, &table->lock);
    pthread_mutex_unlock(&table->lock);

    self->part = (share){0};
    if (self->status == CAIRS_OK && !table->broken)
        self->status = cut_share(table, self);
    bool broken = table->broken |= self->status != CAIRS_OK;

    pthread_mutex_lock(&table->lock);
    table->turn++;
    pthread_cond_broadcast(&table->turn_passed);
    pthread_mutex_unlock(&table->lock);
    return !broken;
}

/* Shares finish in any order. A faulty one's first unit is the total less the later ones'. */
static void count_units(dealer *table, const hand *self)
{
    pthread_mutex_lock(&table->lock);
    table->units += self->part.units;
    for (size_t i = 0; i < table->hand_count; i++)
        if (table->hands[i].turn < self->turn)
            table->hands[i].later_units += self->part.units;
    pthread_mutex_unlock(&table->lock);
}

static int play(void *context, size_t worker, size_t task, cairs_error *error)
{
    (void)task;
    dealer *table = context;
    const share_plan *plan = table->plan;
    hand *self = &table->hands[worker];
    if (!take_piece(table, self))
        return JOB_FINISHED;
    if (self->status == CAIRS_OK)
        self->status = feed_unpack(table->input, &self->piece, &self->contents, &self->error);
    if (!play_turn(table, self))
        return JOB_FINISHED;
    if (self->part.bytes.size)
        self->status = plan->parse(plan->context, worker, &self->part, &self->error);
    count_units(table, self);
    if (self->status != CAIRS_OK)
        return JOB_FINISHED;
    return worker ? CAIRS_OK : job_report(plan->work, "reading genotypes", self->progress, error);
}

static int first_failure(const dealer *table, cairs_error *error)
{
    const hand *first = NULL;
    for (size_t i = 0; i < table->hand_count; i++)
        if (table->hands[i].status != CAIRS_OK && (!first || table->hands[i].turn < first->turn))
            first = &table->hands[i];
    if (!first)
        return CAIRS_OK;
    if (error)
        *error = first->error;
    const char *name = table->input->input->name;
    uint64_t number = table->plan->units_before + table->units - first->later_units + 1;
    if (first->part.faulty && table->input->ranges)
        error_prefix(error, "%s, a %s found through its index", name, table->plan->unit);
    else if (first->part.faulty)
        error_prefix(error, "%s, %s %llu", name, table->plan->unit, (unsigned long long)number);
    return first->status;
}

int shares_run(feed *input, const share_plan *plan, cairs_error *error)
{
    job work = *plan->work;
    uint64_t worthwhile = input->input->size / BYTES_PER_THREAD + 1;
    if (input->input->seekable && work.threads > worthwhile)
        work.threads = (size_t)worthwhile;
    dealer table = {.input = input,
                    .plan = plan,
                    .hand_count = work.threads,
                    .take_lock = PTHREAD_MUTEX_INITIALIZER,
                    .lock = PTHREAD_MUTEX_INITIALIZER,
                    .turn_passed = PTHREAD_COND_INITIALIZER};
    span ahead;
    TRY(feed_peek(input, 0, &ahead, error));
    if (!(table.hands = array_new(table.hand_count, sizeof *table.hands)))
        return FAIL_MEMORY(error);
    for (size_t i = 0; i < table.hand_count; i++)
        table.hands[i].headroom = FIRST_HEADROOM;
    buffer_append(&table.leftover, ahead.bytes, ahead.size);

    int status = table.leftover.failed ? FAIL_MEMORY(error)
                                       : job_run(&work, NULL, JOB_ENDLESS, play, &table, error);
    if (status == CAIRS_OK)
        status = first_failure(&table, error);

    for (size_t i = 0; i < table.hand_count; i++) {
        feed_piece_release(&table.hands[i].piece);
        buffer_release(&table.hands[i].contents);
    }
    free(table.hands);
    buffer_release(&table.leftover);
    pthread_mutex_destroy(&table.take_lock);
    pthread_mutex_destroy(&table.lock);
    pthread_cond_destroy(&table.turn_passed);
    return status;
}
