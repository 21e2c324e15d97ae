#include <stdlib.h>

#include "base/memory.h"
#include "pipeline/pipeline_private.h"

/* A reader that waits for others looks again after PAUSE, plus one more PAUSE for every
 * WAITERS_FOR_EACH_PAUSE readers that are already waiting. */
#define PAUSE MILLISECOND
enum { WAITERS_FOR_EACH_PAUSE = 24 };

struct pipeline_reader *pipeline_reader_new(struct pipeline *pipeline, const char *sink,
                                            const struct formatter *formatter, uint64_t position)
{
    struct pipeline_reader *reader = memory_zeroed(sizeof *reader);
    *reader = (struct pipeline_reader){
        .pipeline = pipeline,
        .formatter = formatter,
        .tools = tools_new(pipeline),
        .headway.position = position,
        .source = spool_reader_new(pipeline->spool, position),
        .slots = memory_zeroed(pipeline->slot_count * sizeof *reader->slots)};
    for (size_t i = 0; i < pipeline->slot_count; i++)
        reader->slots[i].routes =
            (struct route_finder){.generations = pipeline->generations, .sink = sink};
    thread_condition_init(&reader->progress);
    headway_add(pipeline->spool, &reader->headway);
    monitor_lock(&pipeline->monitor);
    TAILQ_INSERT_TAIL(&pipeline->readers, reader, link);
    pacer_add(&pipeline->pacer, &reader->claimed, position);
    monitor_unlock(&pipeline->monitor);
    return reader;
}

void pipeline_wake_reader(struct pipeline_reader *reader)
{
    if (!reader->is_waiting)
        return;
    reader->is_waiting = false;
    TAILQ_REMOVE(&reader->pipeline->waiting, reader, waiting_link);
    reader->pipeline->waiting_count--;
    pthread_cond_signal(&reader->progress);
}

/* Wakes only as many readers as there are cores. In a flood the others thus find several batches
 * ready when their turn comes, which saves most switches between threads. */
void pipeline_wake_readers(struct pipeline *pipeline)
{
    for (unsigned i = 0; i < pipeline->pacer.cores && pipeline->waiting_count; i++)
        pipeline_wake_reader(TAILQ_FIRST(&pipeline->waiting));
}

static void await_progress(struct pipeline_reader *reader)
{
    struct pipeline *pipeline = reader->pipeline;
    reader->is_waiting = true;
    TAILQ_INSERT_TAIL(&pipeline->waiting, reader, waiting_link);
    int64_t pauses = 1 + (int64_t)(pipeline->waiting_count++ / WAITERS_FOR_EACH_PAUSE);
    monitor_wait_for(&pipeline->monitor, &reader->progress, clock_steady() + pauses * PAUSE);
    pipeline_wake_reader(reader);
}

static void release_first_slot(struct pipeline_reader *reader)
{
    struct pipeline *pipeline = reader->pipeline;
    struct cached_batch *cached = slot_at(reader, reader->first++)->cached;
    if (cached)
        batch_cache_release(
            &pipeline->cache, cached,
            pacer_is_wanted(&pipeline->pacer, cached->from, cached->after.position));
    /* An empty ring restarts at slot 0, whose memory is still in the processor's cache. */
    if (reader->first == reader->end)
        reader->first = reader->end = 0;
}

void pipeline_reader_free(struct pipeline_reader *reader)
{
    struct pipeline *pipeline = reader->pipeline;
    monitor_lock(&pipeline->monitor);
    reader->is_closing = true;
    while (reader->helpers)
        await_progress(reader);
    TAILQ_REMOVE(&pipeline->readers, reader, link);
    pacer_remove(&reader->claimed);
    while (reader->first < reader->end)
        release_first_slot(reader);
    monitor_unlock(&pipeline->monitor);
    for (struct slot *slot = reader->slots; slot < reader->slots + pipeline->slot_count; slot++) {
        buffer_free(&slot->routed.lines);
        route_finder_release(&slot->routes);
        formatter_free(slot->formatter);
    }
    headway_remove(pipeline->spool, &reader->headway);
    pthread_cond_destroy(&reader->progress);
    spool_reader_free(reader->source);
    tools_free(reader->tools);
    free(reader->slots);
    free(reader);
}

/* Gives SPOOL_READ_BATCH once the first slot is ready. */
static enum spool_read ready_first_slot(struct pipeline_reader *reader, struct error *error)
{
    for (;;) {
        struct slot *slot = reader->first < reader->end ? slot_at(reader, reader->first) : NULL;
        if (slot && slot->state == SLOT_READY)
            return SPOOL_READ_BATCH;
        if (slot && slots_can_prepare(slot)) {
            /* The sink makes the lines of the batch in hand itself, with less copying. */
            slots_prepare(reader, slot, reader->tools, false);
        } else if (!slot && slots_can_claim(reader)) {
            enum spool_read read = slots_claim(reader, error);
            if (reader->first == reader->end)
                return read;
        } else if (!slots_work_ahead(reader, reader->tools)) {
            await_progress(reader);
        }
    }
}

enum spool_read pipeline_reader_next(struct pipeline_reader *reader,
                                     const struct routed_batch **batch, struct error *error)
{
    struct pipeline *pipeline = reader->pipeline;
    monitor_lock(&pipeline->monitor);
    if (reader->lends_first)
        release_first_slot(reader);
    if (reader->is_behind)
        demand_update(&reader->demand);
    if (reader->is_behind && reader->demand.exceeds_a_core &&
        reader->end - reader->first <= pipeline->slot_count / 2)
        pipeline_call_worker(pipeline);
    enum spool_read read = ready_first_slot(reader, error);
    const struct slot *slot = slot_at(reader, reader->first);
    reader->lends_first = read == SPOOL_READ_BATCH;
    reader->headway.position = reader->lends_first ? slot->range.end : reader->claimed.position;
    /* At low rates no record is to wait for a pause, so each reader wakes the next. */
    if (!pipeline->is_flooded)
        pipeline_wake_readers(pipeline);
    monitor_unlock(&pipeline->monitor);
    *batch = &slot->routed;
    return reader->lends_first && !slot->cached ? SPOOL_READ_SEGMENT_END : read;
}

uint64_t pipeline_reader_position(const struct pipeline_reader *reader)
{
    return reader->headway.position;
}

/* A reader that has caught up is not behind, so no worker touches its source. */
void pipeline_reader_wait(struct pipeline_reader *reader, int64_t deadline)
{
    spool_reader_wait(reader->source, deadline);
}
