/* The two steps by which a reader's slot gets its batch. */
#include <sys/param.h>

#include "pipeline/pipeline_private.h"

/* Workers are not woken for a reader with fewer records than this waiting. */
#define WORTH_HELPING (4 * RECORD_BATCH_MOST)

/* So many records come with one read only in a flood or a backlog. */
#define FLOOD (RECORD_BATCH_MOST / 4)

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
            cached->after = spool_reader_place(source, batch->range.end);
        } while (!has_frames && TAILQ_EMPTY(made) &&
                 batch->range.end - batch->range.first < RECORD_BATCH_MOST / 2 &&
                 spool_reader_next_adjoining(source, &frames));
        cached->spool_end = end;
        cached->has_long_record = record_batch_is_outsize(batch);
        from = batch->range.end;
        TAILQ_INSERT_TAIL(made, cached, link);
        if (!has_frames && cached->has_long_record)
            spool_reader_drop_batch(source);
    }
    return read;
}

/* A reader waits while another reads the same batch, or while the pacer holds it back. */
static bool may_read(const struct pipeline_reader *reader)
{
    struct pipeline *pipeline = reader->pipeline;
    /* Readers that have caught up need not take turns to learn that. */
    if (reader->claimed.position >= spool_end(pipeline->spool))
        return true;
    const struct pipeline_reader *other;
    LIST_FOREACH (other, &pipeline->claiming, claiming_link) {
        if (other->claimed.position == reader->claimed.position)
            return false;
    }
    return !reader->is_behind ||
           !pacer_holds_back(&pipeline->pacer, &reader->claimed, clock_steady());
}

bool slots_can_claim(const struct pipeline_reader *reader)
{
    struct pipeline *pipeline = reader->pipeline;
    /* One claim can fill two slots: the end of a segment, and the batch after it. */
    return reader->end - reader->first + 2 <= pipeline->slot_count && !reader->is_claiming &&
           (batch_cache_find(&pipeline->cache, reader->claimed.position) || may_read(reader));
}

/* Between begin_claiming and end_claiming the lock is not held, and the calling thread alone
 * uses the reader's source. */
static void begin_claiming(struct pipeline_reader *reader)
{
    reader->is_claiming = true;
    LIST_INSERT_HEAD(&reader->pipeline->claiming, reader, claiming_link);
    monitor_unlock(&reader->pipeline->monitor);
}

static void end_claiming(struct pipeline_reader *reader)
{
    monitor_lock(&reader->pipeline->monitor);
    reader->is_claiming = false;
    LIST_REMOVE(reader, claiming_link);
    pipeline_wake_reader(reader);
    pipeline_wake_readers(reader->pipeline);
}

static enum spool_read fill_cache(struct pipeline_reader *reader, struct error *error)
{
    struct pipeline *pipeline = reader->pipeline;
    struct cached_batch_list made = TAILQ_HEAD_INITIALIZER(made);
    begin_claiming(reader);
    int64_t start = clock_steady();
    enum spool_read read = read_batches(reader, &made, error);
    int64_t cost = clock_steady() - start;
    end_claiming(reader);
    if (read == SPOOL_READ_BATCH)
        pipeline->is_flooded =
            spool_reader_position(reader->source) >= reader->claimed.position + FLOOD;
    for (struct cached_batch *cached; (cached = TAILQ_FIRST(&made));) {
        TAILQ_REMOVE(&made, cached, link);
        cached->maker = reader;
        cached->read_cost =
            cost * (int64_t)(cached->after.position - cached->from) /
            (int64_t)(spool_reader_position(reader->source) - reader->claimed.position);
        batch_cache_add(&pipeline->cache, cached);
    }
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
static bool change_segment(struct pipeline_reader *reader, const struct spool_place *place)
{
    struct pipeline *pipeline = reader->pipeline;
    begin_claiming(reader);
    bool has_left = spool_reader_leave_segment(reader->source);
    bool exists = spool_holds_place(pipeline->spool, place);
    end_claiming(reader);
    if (has_left)
        add_slot(reader, NULL, reader->claimed.position);
    return exists;
}

enum spool_read slots_claim(struct pipeline_reader *reader, struct error *error)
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
        pacer_note_batch(&reader->pipeline->pacer, &reader->claimed,
                         cached->after.position - cached->from, cached->maker != reader);
        reader->is_behind = cached->spool_end >= reader->claimed.position + WORTH_HELPING &&
                            !cached->has_long_record;
    } else if (read == SPOOL_READ_SEGMENT_END) {
        add_slot(reader, NULL, spool_reader_position(reader->source));
    } else {
        reader->claimed.position = spool_reader_position(reader->source);
        reader->is_behind = false;
    }
    return read;
}

bool slots_can_prepare(const struct slot *slot)
{
    return slot->state == SLOT_CLAIMED && slot->cached->state != BATCH_PARSING;
}

void slots_prepare(struct pipeline_reader *reader, struct slot *slot, struct tools tools,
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
        rule_runner_run(tools.rules, &cached->batch);
        int64_t cost = clock_steady() - start;
        monitor_lock(&pipeline->monitor);
        pacer_note_cost(&pipeline->pacer, cached->read_cost + cost);
        cached->state = BATCH_PARSED;
        batch_cache_remeasure(&pipeline->cache, cached);
        pipeline_wake_readers(pipeline);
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

bool slots_work_ahead(struct pipeline_reader *reader, struct tools tools)
{
    if (reader->is_closing || batch_cache_is_strained(&reader->pipeline->cache))
        return false;
    for (size_t number = reader->first; number < reader->end; number++) {
        if (slots_can_prepare(slot_at(reader, number))) {
            slots_prepare(reader, slot_at(reader, number), tools, reader->demand.exceeds_a_core);
            return true;
        }
    }
    if (!reader->is_behind || !slots_can_claim(reader))
        return false;
    struct error met_again_by_the_reader;
    slots_claim(reader, &met_again_by_the_reader);
    return true;
}
