/* Each reader has a short ring of slots, one for each of its next batches. A slot is first claimed,
 * which finds the batch in the cache or reads it, and then prepared. Workers and the reader's own
 * thread take those steps alike, so the reader never idles while there is work to do for it.
 *
 * One lock guards everything here, and is dropped for reading, parsing, routing and formatting. No
 * other lock is taken under it. */
#include "pipeline/pipeline.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/thread.h"
#include "pipeline/batch_cache.h"
#include "pipeline/demand.h"
#include "pipeline/pacer.h"

/* A reader with fewer records than this waiting is not worth a worker's waking. */
#define WORTH_HELPING (4 * RECORD_BATCH_MOST)

/* How often a reader that pauses for others looks again. */
#define PAUSE MILLISECOND

enum { SLOTS_FOR_EACH_CORE = 3, MOST_CORES = 8 };

struct slot {
    enum { SLOT_CLAIMED, SLOT_PREPARING, SLOT_READY } state;
    struct cached_batch *cached; /* NULL marks the end of a segment */
    struct spool_range range;
    struct routed_batch routed;
    struct route_finder routes;
    struct formatter *formatter; /* made when first needed */
};

/* What a thread needs to prepare a slot. */
struct tools {
    struct parser *parser;
    struct filter_scratch *scratch;
};

struct pipeline_reader {
    TAILQ_ENTRY(pipeline_reader) link;
    struct pipeline *pipeline;
    const struct formatter *formatter;
    struct tools tools;
    uint64_t position;
    pthread_cond_t progress;
    bool is_waiting;

    struct spool_reader *source; /* for the thread that set `is_claiming` */
    bool is_claiming;
    struct pace claimed; /* the slots cover everything before its position */
    bool is_behind;
    struct demand demand;
    bool is_closing;

    struct slot *slots;
    size_t first; /* the slots in use are these, counted without wrapping */
    size_t end;
    bool lends_first; /* that slot's batch has been handed out */
    unsigned helpers; /* workers that are in a step for it */
};

struct pipeline {
    struct spool *spool;
    struct generations *generations;
    size_t slot_count;
    pthread_t workers[MOST_CORES - 1];
    size_t worker_count;

    struct monitor monitor; /* wakes the workers */
    TAILQ_HEAD(, pipeline_reader) readers;
    struct batch_cache cache;
    struct pacer pacer;
    size_t idle_workers;
    bool is_closing;
};

static struct tools tools_new(void)
{
    return (struct tools){parser_new(), filter_scratch_new()};
}

static void tools_free(struct tools tools)
{
    parser_free(tools.parser);
    filter_scratch_free(tools.scratch);
}

static struct slot *slot_at(const struct pipeline_reader *reader, size_t number)
{
    return &reader->slots[number % reader->pipeline->slot_count];
}

static void wake_reader(struct pipeline_reader *reader)
{
    if (reader->is_waiting)
        pthread_cond_signal(&reader->progress);
    reader->is_waiting = false;
}

/* A batch has been read or parsed, which any reader may have been waiting for. */
static void wake_readers(struct pipeline *pipeline)
{
    struct pipeline_reader *reader;
    TAILQ_FOREACH (reader, &pipeline->readers, link)
        wake_reader(reader);
}

static struct cached_batch *begin_batch(struct pipeline *pipeline, uint64_t from, uint64_t first)
{
    monitor_lock(&pipeline->monitor);
    struct cached_batch *cached = batch_cache_take_spare(&pipeline->cache);
    monitor_unlock(&pipeline->monitor);
    cached->from = from;
    record_batch_start(&cached->batch, MAX(from, first));
    return cached;
}

/* Without the lock. Cuts the spool's next batch to size, or joins several small ones. */
static enum spool_read read_batches(struct pipeline_reader *reader, struct cached_batch_list *made,
                                    struct error *error)
{
    struct spool_reader *source = reader->source;
    uint64_t from = spool_reader_position(source);
    struct batch frames;
    enum spool_read read = spool_reader_next(source, &frames, error);
    uint64_t end = read == SPOOL_READ_BATCH ? spool_end(reader->pipeline->spool) : 0;
    for (bool has_frames = read == SPOOL_READ_BATCH; has_frames;) {
        struct cached_batch *cached = begin_batch(reader->pipeline, from, frames.next_position);
        struct record_batch *batch = &cached->batch;
        do {
            has_frames = !record_batch_take(batch, &frames, spool_reader_position(source));
            cached->after = spool_reader_bookmark(source, batch->range.end);
        } while (!has_frames && TAILQ_EMPTY(made) &&
                 batch->range.end - batch->range.first < RECORD_BATCH_MOST / 2 &&
                 spool_reader_next_adjoining(source, &frames));
        cached->spool_end = end;
        from = batch->range.end;
        TAILQ_INSERT_TAIL(made, cached, link);
    }
    return read;
}

static bool is_being_read(const struct pipeline_reader *reader)
{
    const struct pipeline_reader *other;
    TAILQ_FOREACH (other, &reader->pipeline->readers, link) {
        if (other->is_claiming && other->claimed.position == reader->claimed.position)
            return true;
    }
    return false;
}

static bool is_held_back(const struct pipeline_reader *reader)
{
    struct pipeline *pipeline = reader->pipeline;
    return reader->is_behind && !batch_cache_find(&pipeline->cache, reader->claimed.position) &&
           pacer_holds_back(&pipeline->pacer, &reader->claimed, clock_steady());
}

static bool can_claim(const struct pipeline_reader *reader)
{
    /* One claim can fill two slots: the end of a segment, and the batch after it. */
    return reader->end - reader->first + 2 <= reader->pipeline->slot_count &&
           !is_being_read(reader) && !is_held_back(reader);
}

static enum spool_read fill_cache(struct pipeline_reader *reader, struct error *error)
{
    struct pipeline *pipeline = reader->pipeline;
    struct cached_batch_list made = TAILQ_HEAD_INITIALIZER(made);
    reader->is_claiming = true;
    monitor_unlock(&pipeline->monitor);
    int64_t start = clock_steady();
    enum spool_read read = read_batches(reader, &made, error);
    int64_t cost = clock_steady() - start;
    monitor_lock(&pipeline->monitor);
    reader->is_claiming = false;
    for (struct cached_batch *cached; (cached = TAILQ_FIRST(&made));) {
        TAILQ_REMOVE(&made, cached, link);
        cached->serial = ++pipeline->pacer.serial;
        cached->maker = reader;
        cached->read_cost =
            cost * (int64_t)(cached->after.position - cached->from) /
            (int64_t)(spool_reader_position(reader->source) - reader->claimed.position);
        batch_cache_add(&pipeline->cache, cached);
    }
    wake_readers(pipeline);
    return read;
}

static void add_slot(struct pipeline_reader *reader, struct cached_batch *cached, uint64_t end)
{
    struct slot *slot = slot_at(reader, reader->end++);
    slot->state = cached ? SLOT_CLAIMED : SLOT_READY;
    slot->cached = cached;
    slot->range.first = cached ? MAX(reader->claimed.position, cached->batch.range.first) : end;
    slot->range.end = reader->claimed.position = end;
}

/* Follows another reader into a segment, unless the spool has given that up meanwhile. */
static bool change_segment(struct pipeline_reader *reader, const struct spool_bookmark *bookmark)
{
    struct pipeline *pipeline = reader->pipeline;
    reader->is_claiming = true;
    monitor_unlock(&pipeline->monitor);
    bool has_left = spool_reader_leave_segment(reader->source);
    bool exists = spool_holds_bookmark(pipeline->spool, bookmark);
    monitor_lock(&pipeline->monitor);
    reader->is_claiming = false;
    if (has_left)
        add_slot(reader, NULL, reader->claimed.position);
    wake_readers(pipeline);
    return exists;
}

/* Adds a slot, unless it gives why there is no more. */
static enum spool_read claim(struct pipeline_reader *reader, struct error *error)
{
    struct batch_cache *cache = &reader->pipeline->cache;
    struct cached_batch *cached = batch_cache_use(cache, reader->claimed.position);
    if (cached && !spool_reader_is_near(reader->source, &cached->after) &&
        !change_segment(reader, &cached->after)) {
        batch_cache_release(cache, cached, false);
        cached = NULL;
    }
    enum spool_read read = cached ? SPOOL_READ_BATCH : fill_cache(reader, error);
    if (read == SPOOL_READ_BATCH) {
        cached = cached ? cached : batch_cache_use(cache, reader->claimed.position);
        spool_reader_go_to(reader->source, &cached->after);
        add_slot(reader, cached, cached->after.position);
        pacer_note_batch(&reader->pipeline->pacer, &reader->claimed, cached->serial,
                         cached->maker != reader);
        reader->is_behind = cached->spool_end >= reader->claimed.position + WORTH_HELPING;
    } else if (read == SPOOL_READ_SEGMENT_END) {
        add_slot(reader, NULL, spool_reader_position(reader->source));
    } else {
        reader->claimed.position = spool_reader_position(reader->source);
        reader->is_behind = false;
    }
    return read;
}

static bool can_prepare(const struct slot *slot)
{
    return slot->state == SLOT_CLAIMED && slot->cached->state != BATCH_PARSING;
}

/* Lines are made only ahead of time. For the batch in hand, the sink does that with less copying.
 */
static void prepare(struct pipeline_reader *reader, struct slot *slot, struct tools tools,
                    bool makes_lines)
{
    struct pipeline *pipeline = reader->pipeline;
    struct cached_batch *cached = slot->cached;
    slot->state = SLOT_PREPARING;
    if (cached->state == BATCH_UNPARSED) {
        cached->state = BATCH_PARSING;
        monitor_unlock(&pipeline->monitor);
        int64_t start = clock_steady();
        record_batch_parse(&cached->batch, tools.parser);
        int64_t cost = clock_steady() - start;
        monitor_lock(&pipeline->monitor);
        pacer_note_cost(&pipeline->pacer, cached->read_cost + cost);
        cached->state = BATCH_PARSED;
        batch_cache_remeasure(&pipeline->cache, cached);
        wake_readers(pipeline);
    }
    monitor_unlock(&pipeline->monitor);
    routed_batch_route(&slot->routed, &cached->batch, slot->range, &slot->routes, tools.scratch);
    if (makes_lines && reader->formatter) {
        if (!slot->formatter)
            slot->formatter = formatter_new_like(reader->formatter);
        routed_batch_format(&slot->routed, slot->formatter);
    }
    monitor_lock(&pipeline->monitor);
    slot->state = SLOT_READY;
}

/* Takes one step ahead of the batch in hand. Returns false if there is none to take. */
static bool work_ahead(struct pipeline_reader *reader, struct tools tools)
{
    if (reader->is_closing || batch_cache_is_strained(&reader->pipeline->cache))
        return false;
    for (size_t number = reader->first; number < reader->end; number++) {
        if (can_prepare(slot_at(reader, number))) {
            prepare(reader, slot_at(reader, number), tools, reader->demand.exceeds_a_core);
            return true;
        }
    }
    if (!reader->is_behind || !can_claim(reader))
        return false;
    struct error met_again_by_the_reader;
    claim(reader, &met_again_by_the_reader);
    return true;
}

/* Helps the reader that has waited longest for it. */
static bool help_someone(struct pipeline *pipeline, struct tools tools, int64_t *cpu_time)
{
    struct pipeline_reader *reader;
    TAILQ_FOREACH (reader, &pipeline->readers, link) {
        reader->helpers++;
        bool has_helped = reader->demand.exceeds_a_core && work_ahead(reader, tools);
        reader->helpers--;
        if (has_helped) {
            int64_t before = *cpu_time;
            *cpu_time = clock_read(CLOCK_THREAD_CPUTIME_ID);
            reader->demand.help += *cpu_time - before;
            wake_reader(reader);
            TAILQ_REMOVE(&pipeline->readers, reader, link);
            TAILQ_INSERT_TAIL(&pipeline->readers, reader, link);
            return true;
        }
    }
    return false;
}

static void call_worker(struct pipeline *pipeline)
{
    if (pipeline->idle_workers)
        pthread_cond_signal(&pipeline->monitor.changed);
}

static void *run_worker(void *argument)
{
    struct pipeline *pipeline = argument;
    struct tools tools = tools_new();
    int64_t cpu_time = 0;
    monitor_lock(&pipeline->monitor);
    while (!pipeline->is_closing) {
        if (help_someone(pipeline, tools, &cpu_time)) {
            call_worker(pipeline);
            continue;
        }
        pipeline->idle_workers++;
        monitor_wait(&pipeline->monitor, NEVER);
        pipeline->idle_workers--;
    }
    monitor_unlock(&pipeline->monitor);
    tools_free(tools);
    return NULL;
}

struct pipeline *pipeline_new(struct spool *spool, struct generations *generations, size_t cores,
                              struct error *error)
{
    cores = MIN(cores, (size_t)MOST_CORES);
    struct pipeline *pipeline = memory_zeroed(sizeof *pipeline);
    pipeline->spool = spool;
    pipeline->generations = generations;
    pipeline->slot_count = SLOTS_FOR_EACH_CORE * cores;
    monitor_init(&pipeline->monitor);
    TAILQ_INIT(&pipeline->readers);
    pipeline->pacer.cores = (unsigned)cores;
    batch_cache_init(&pipeline->cache);
    /* A reader's own thread does the same work, so it counts as one. */
    for (; pipeline->worker_count + 1 < cores; pipeline->worker_count++) {
        if (!thread_start(&pipeline->workers[pipeline->worker_count], "worker", run_worker,
                          pipeline, error)) {
            pipeline_free(pipeline);
            return NULL;
        }
    }
    return pipeline;
}

void pipeline_free(struct pipeline *pipeline)
{
    if (!pipeline)
        return;
    monitor_lock(&pipeline->monitor);
    pipeline->is_closing = true;
    monitor_wake(&pipeline->monitor);
    monitor_unlock(&pipeline->monitor);
    for (size_t i = 0; i < pipeline->worker_count; i++)
        pthread_join(pipeline->workers[i], NULL);
    batch_cache_destroy(&pipeline->cache);
    monitor_destroy(&pipeline->monitor);
    free(pipeline);
}

struct pipeline_reader *pipeline_reader_new(struct pipeline *pipeline, const char *sink,
                                            const struct formatter *formatter, uint64_t position)
{
    struct pipeline_reader *reader = memory_zeroed(sizeof *reader);
    *reader = (struct pipeline_reader){
        .pipeline = pipeline,
        .formatter = formatter,
        .tools = tools_new(),
        .position = position,
        .source = spool_reader_new(pipeline->spool, position),

        .slots = memory_zeroed(pipeline->slot_count * sizeof *reader->slots)};
    for (size_t i = 0; i < pipeline->slot_count; i++)
        reader->slots[i].routes =
            (struct route_finder){.generations = pipeline->generations, .sink = sink};
    thread_condition_init(&reader->progress);
    monitor_lock(&pipeline->monitor);
    TAILQ_INSERT_TAIL(&pipeline->readers, reader, link);
    pacer_add(&pipeline->pacer, &reader->claimed, position);
    monitor_unlock(&pipeline->monitor);
    return reader;
}

static void await_progress(struct pipeline_reader *reader)
{
    reader->is_waiting = true;
    monitor_wait_for(&reader->pipeline->monitor, &reader->progress, clock_steady() + PAUSE);
    reader->is_waiting = false;
}

static void release_first_slot(struct pipeline_reader *reader)
{
    struct pipeline *pipeline = reader->pipeline;
    struct cached_batch *cached = slot_at(reader, reader->first++)->cached;
    if (cached)
        batch_cache_release(
            &pipeline->cache, cached,
            pacer_is_wanted(&pipeline->pacer, cached->from, cached->after.position));
    /* Back to the same memory, while it is still in the processor's cache. */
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
        if (slot && can_prepare(slot)) {
            prepare(reader, slot, reader->tools, false);
        } else if (!slot && can_claim(reader)) {
            enum spool_read read = claim(reader, error);
            if (reader->first == reader->end)
                return read;
        } else if (!work_ahead(reader, reader->tools)) {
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
        call_worker(pipeline);
    enum spool_read read = ready_first_slot(reader, error);
    const struct slot *slot = slot_at(reader, reader->first);
    reader->lends_first = read == SPOOL_READ_BATCH;
    reader->position = reader->lends_first ? slot->range.end : reader->claimed.position;
    monitor_unlock(&pipeline->monitor);
    *batch = &slot->routed;
    return reader->lends_first && !slot->cached ? SPOOL_READ_SEGMENT_END : read;
}

uint64_t pipeline_reader_position(const struct pipeline_reader *reader)
{
    return reader->position;
}

/* A reader that has caught up is not behind, so no worker touches its source. */
void pipeline_reader_wait(struct pipeline_reader *reader, int64_t deadline)
{
    spool_reader_wait(reader->source, deadline);
}
