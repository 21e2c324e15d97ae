#include "pipeline/record_batch.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/bisect.h"
#include "base/memory.h"

/* A batch is full at this many bytes, though its last frame may take it further. */
#define MOST_BYTES (96 * KIB)

/* Labels are stored once, but each record gets their fields and each line spells them out. */
#define MOST_LABEL_BYTES (256 * KIB)

#define LONG_RECORD (24 * KIB)

void record_batch_hold(struct record_batch *batch, struct routing *routing)
{
    batch->held = memory_resize(batch->held, batch->held_count + 1, sizeof(struct routing *));
    batch->held[batch->held_count++] = routing;
}

static void release_routings(struct record_batch *batch)
{
    while (batch->held_count)
        routing_release(batch->held[--batch->held_count]);
}

void record_batch_start(struct record_batch *batch, uint64_t position)
{
    release_routings(batch);
    batch->range = (struct spool_range){position, position};
    batch->after_last_frame = position;
    batch->count = batch->label_bytes = 0;
    batch_clear(&batch->frames);
    arena_clear(&batch->memory);
}

static bool is_full(const struct record_batch *batch)
{
    return batch->frames.count >= RECORD_BATCH_MOST || batch->frames.bytes.length >= MOST_BYTES ||
           batch->label_bytes >= MOST_LABEL_BYTES;
}

/* Takes as much of the current run as fits, with one copy. */
static void take_from_run(struct record_batch *batch, struct batch *frames)
{
    struct batch_builder *own = &batch->frames;
    size_t room = MOST_BYTES - own->bytes.length;
    batch_begin_run(own, &frames->origin);
    batch_set_gap(own, (uint32_t)(frames->next_position - batch->after_last_frame));
    size_t labels = frames->origin.labels.length;
    size_t most = RECORD_BATCH_MOST - own->count;
    if (labels)
        most = MIN(most, (MOST_LABEL_BYTES - batch->label_bytes) / labels + 1);
    batch_move_frames(frames, own, (uint32_t)most, room);
    batch->label_bytes += labels * own->run_count;
    if (own->run_count)
        batch->range.end = batch->after_last_frame = frames->next_position;
    batch_end_run(own);
}

bool record_batch_take(struct record_batch *batch, struct batch *frames, uint64_t end)
{
    while (batch_has_frame(frames)) {
        if (frames->next_position < batch->range.end)
            batch_next_frame(frames, &(struct frame){0}, &(uint64_t){0});
        else if (is_full(batch))
            return false;
        else
            take_from_run(batch, frames);
    }
    batch->range.end = MAX(batch->range.end, end);
    return true;
}

static struct batch frames_of(const struct record_batch *batch)
{
    struct batch frames = {.next_position = batch->range.first};
    if (batch->frames.count)
        frames.body.rest = slice_after(buffer_slice(&batch->frames.bytes), BATCH_HEADER_SIZE);
    return frames;
}

void record_batch_parse(struct record_batch *batch, struct parser *parser)
{
    if (batch->capacity < batch->frames.count) {
        batch->capacity = MIN(2 * (size_t)batch->frames.count, RECORD_BATCH_MOST);
        batch->records = memory_resize(batch->records, batch->capacity, sizeof *batch->records);
    }
    struct batch frames = frames_of(batch);
    struct record *record = batch->records;
    struct origin origin;
    parser_keep_records_in(parser, &batch->memory);
    while (batch_next_run(&frames, &origin)) {
        parser_set_origin(parser, &origin);
        struct frame frame;
        for (uint64_t position; batch_next_frame(&frames, &frame, &position); record++) {
            record->position = position;
            parser_parse(parser, frame, record);
        }
    }
    parser_keep_records_in(parser, NULL);
    batch->count = batch->frames.count;
    batch->indexes = record_index_new(batch->records, batch->count, &batch->memory);
}

bool record_batch_next(struct record_batch *batch, struct batch *frames, uint64_t position,
                       struct parser *parser)
{
    record_batch_start(batch, MAX(position, frames->next_position));
    record_batch_take(batch, frames, 0);
    record_batch_parse(batch, parser);
    return batch->count;
}

void record_batch_find_zones(const struct record_batch *batch, const struct zone **zones)
{
    struct batch frames = frames_of(batch);
    for (struct origin origin; batch_next_run(&frames, &origin);) {
        struct error gone;
        const struct zone *zone = origin.zone.length ? zone_find(origin.zone, &gone) : NULL;
        zone = zone ? zone : zone_local();
        while (batch_next_frame(&frames, &(struct frame){0}, &(uint64_t){0}))
            *zones++ = zone;
    }
}

static bool is_before(const void *item, const void *position)
{
    return ((const struct record *)item)->position < *(const uint64_t *)position;
}

size_t record_batch_find(const struct record_batch *batch, uint64_t position)
{
    if (position >= batch->range.end)
        return batch->count;
    size_t count = position > batch->range.first ? batch->count : 0;
    return bisect(batch->records, count, sizeof *batch->records, &position, is_before);
}

void record_batch_frame_of(const struct record_batch *batch, const struct record *record,
                           struct origin *origin, struct frame *frame)
{
    struct batch frames = frames_of(batch);
    for (const struct record *next = batch->records; next <= record && batch_has_frame(&frames);
         next++)
        batch_next_frame(&frames, frame, &(uint64_t){0});
    *origin = frames.origin;
}

size_t record_batch_size(const struct record_batch *batch)
{
    return batch->capacity * sizeof *batch->records + batch->frames.bytes.capacity +
           batch->memory.size;
}

bool record_batch_is_outsize(const struct record_batch *batch)
{
    size_t length = batch->frames.bytes.length;
    return length > MOST_BYTES + LONG_RECORD || length > batch->frames.count * LONG_RECORD ||
           batch->memory.size > 8 * MOST_BYTES;
}

void record_batch_free(struct record_batch *batch)
{
    release_routings(batch);
    free(batch->held);
    free(batch->records);
    buffer_free(&batch->frames.bytes);
    arena_free(&batch->memory);
    *batch = (struct record_batch){0};
}
