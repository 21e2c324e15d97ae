#include <stdlib.h>

#include "alert/alerter_parts.h"
#include "alert/condition.h"
#include "base/diag.h"
#include "base/memory.h"

#define TICK (200 * MILLISECOND)
#define SHORT_TICK (10 * MILLISECOND)
#define TIME_UNTIL_FROZEN (3 * SECOND)
#define TIME_TO_CATCH_UP (2 * SECOND)

struct alerter *alerter_new(struct spool *spool, struct pipeline *pipeline)
{
    struct alerter *alerter = memory_zeroed(sizeof *alerter);
    *alerter = (struct alerter){.spool = spool, .pipeline = pipeline, .time = clock_wall()};
    monitor_init(&alerter->monitor);
    return alerter;
}

/* Whether an alert's time stands still because the spool is full. An alert on absence freezes at
 * once, since a host that is not heard may well be sending. Other alerts go on while some records
 * get through, and a little longer, so that the notices for those records come out. */
static bool is_frozen(const struct alerter *alerter, const struct running_alert *running)
{
    return spool_is_full(alerter->spool) && !running->wants_troubles &&
           (condition_is_absence(running->alert->condition) ||
            clock_steady() > alerter->fed_at + TIME_UNTIL_FROZEN);
}

/* The alerts have no route, so the chosen records are all those in the batch's range. */
static void feed(struct alerter *alerter, const struct routed_batch *batch)
{
    if (batch->count == 0)
        return;
    alerter->time = routed_batch_record(batch, batch->count - 1)->received;
    alerter->fed_at = clock_steady();
    size_t end = batch->chosen[0] + batch->count;
    struct record_set sets[RECORD_BATCH_MOST / RECORD_SET_MOST];
    size_t count = 0;
    for (size_t first = batch->chosen[0]; first < end; first = record_index_next(first))
        sets[count++] = record_index_set(batch->batch->indexes, first, end);
    /* One alert takes the whole batch before the next, so that its groups stay in the cache. */
    for (size_t i = 0; i < alerter->count; i++) {
        struct watch *watch = alerter->alerts[i].watch;
        if (is_frozen(alerter, &alerter->alerts[i]))
            watch_skip(watch, alerter->time);
        watch_feed_sets(watch, sets, count);
    }
}

/* While there is a backlog, only its records move the time. */
static void let_time_pass(struct alerter *alerter)
{
    int64_t now = clock_wall();
    if (alerter->position < spool_end(alerter->spool))
        return;
    for (size_t i = 0; i < alerter->count; i++) {
        if (is_frozen(alerter, &alerter->alerts[i]))
            watch_skip(alerter->alerts[i].watch, now);
        else
            watch_advance(alerter->alerts[i].watch, now);
    }
    alerter->time = now;
}

/* Waits while the main thread wants a pause. With a plain lock, this thread could starve the main
 * one for as long as a flood lasts. */
static void lock_unless_paused(struct alerter *alerter)
{
    monitor_lock(&alerter->monitor);
    while (alerter->is_pausing)
        monitor_wait(&alerter->monitor, NEVER);
}

static void *run(void *argument)
{
    static struct diag_limit limit;
    struct alerter *alerter = argument;
    lock_unless_paused(alerter);
    struct pipeline_reader *reader =
        pipeline_reader_new(alerter->pipeline, CURSOR_OF_ALERTS, NULL, alerter->position);
    for (int64_t next_tick = 0; alerter->count && clock_steady() < alerter->stop_by;) {
        bool is_stopping = alerter->stop_by != NEVER;
        monitor_unlock(&alerter->monitor);
        const struct routed_batch *batch;
        struct error error;
        enum spool_read read = pipeline_reader_next(reader, &batch, &error);
        lock_unless_paused(alerter);
        if (read == SPOOL_READ_BATCH)
            feed(alerter, batch);
        alerter->position = pipeline_reader_position(reader);
        if (is_stopping && alerter->position >= spool_end(alerter->spool))
            break;
        if (clock_steady() >= next_tick) {
            next_tick = clock_steady() + TICK;
            alerter_review_memory(alerter);
            let_time_pass(alerter);
        }
        int64_t deadline = checkpoint_tend(alerter) ? clock_steady() + SHORT_TICK : next_tick;
        if (read == SPOOL_READ_FAILED) {
            diag_limited(&limit, DIAG_ERROR, "the alerts cannot read the spool: %s", error.text);
            monitor_wait(&alerter->monitor, deadline);
        } else if (read == SPOOL_READ_CAUGHT_UP) {
            monitor_unlock(&alerter->monitor);
            pipeline_reader_wait(reader, deadline);
            lock_unless_paused(alerter);
        }
    }
    monitor_unlock(&alerter->monitor);
    pipeline_reader_free(reader);
    return NULL;
}

bool alerter_prepare(struct alerter *alerter, struct error *error)
{
    if (alerter->cursor)
        return true;
    alerter->cursor = cursor_claim(alerter->spool, CURSOR_OF_ALERTS, error);
    if (!alerter->cursor)
        return false;
    alerter->position = alerter->saved_position = checkpoint_position(alerter);
    alerter->saved_at = clock_steady();
    alerter->stop_by = NEVER;
    if (!thread_start(&alerter->thread, "alerts", run, alerter, error))
        alerter->cursor = NULL;
    return alerter->cursor;
}

void alerter_pause(struct alerter *alerter)
{
    alerter->is_pausing = true;
    monitor_lock(&alerter->monitor);
}

static void end_pause(struct alerter *alerter)
{
    alerter->is_pausing = false;
    monitor_wake(&alerter->monitor);
    monitor_unlock(&alerter->monitor);
}

static void join(struct alerter *alerter)
{
    if (!alerter->cursor)
        return;
    spool_nudge_readers(alerter->spool);
    pthread_join(alerter->thread, NULL);
    alerter->cursor = NULL;
}

/* The cursor may also be left from an earlier run. */
static void release_cursor(struct spool *spool)
{
    for (struct cursor *cursor = NULL; (cursor = cursor_next(spool, cursor));) {
        if (strcmp(cursor_name(cursor), CURSOR_OF_ALERTS) == 0 && !cursor_state(cursor).retired) {
            cursor_retire(cursor);
            cursor_forget(cursor);
        }
    }
}

void alerter_resume(struct alerter *alerter)
{
    if (!batch_is_empty(&alerter->next))
        alerter_save(alerter);
    end_pause(alerter);
    if (alerter->count)
        return;
    join(alerter);
    /* If the server failed to start, the cursor is kept for the next start. */
    if (alerter->is_configured)
        release_cursor(alerter->spool);
}

void alerter_free(struct alerter *alerter)
{
    if (!alerter)
        return;
    alerter_pause(alerter);
    alerter->stop_by = clock_steady() + TIME_TO_CATCH_UP;
    end_pause(alerter);
    join(alerter);
    alerter_save(alerter);
    for (size_t i = 0; i < alerter->count; i++)
        watch_free(alerter->alerts[i].watch);
    free(alerter->alerts);
    buffer_free(&alerter->next.bytes);
    buffer_free(&alerter->refused.bytes);
    monitor_destroy(&alerter->monitor);
    free(alerter);
}
