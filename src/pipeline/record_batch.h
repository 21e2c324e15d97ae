/* The one place where the spool's frames become records.
 *
 *     record_batch_start, record_batch_take..., record_batch_parse, rule_runner_run
 *
 * Parsing, rules and routing are pure: they use no clock, file or earlier batch, so any thread gets
 * the same result at any time. Once its rules have run a batch is immutable, and threads may share
 * it. */
#pragma once

#include "base/arena.h"
#include "pipeline/routing.h"
#include "record/filter/record_index.h"
#include "record/parse/parser.h"
#include "spool/spool.h"

/* Few enough that a batch and its lines fit in a core's own cache. */
enum { RECORD_BATCH_MOST = 512 };

/* Starts zeroed, and can be used again and again. It owns all that its records point to. */
struct record_batch {
    struct spool_range range; /* it has every record of the spool in this range */
    struct record *records;
    size_t count;
    struct record_index *indexes; /* of the records, for filters */
    struct arena memory;          /* for what the records gain */

    /* The rest is private. */
    size_t capacity;
    struct batch_builder frames;
    uint64_t after_last_frame;
    size_t label_bytes; /* counted anew for each frame */
    struct routing **held;
    size_t held_count;
};

/* Empties it, for the records from `position` on. */
void record_batch_start(struct record_batch *batch, uint64_t position);

/* Copies frames from a spool's batch, which covers the positions up to `end`. Returns false if it
 * fills up first; the rest then stays in `frames`. */
bool record_batch_take(struct record_batch *batch, struct batch *frames, uint64_t end);

void record_batch_parse(struct record_batch *batch, struct parser *parser);

/* Starts, fills and parses the batch with the next records from `position` on. Returns false if
 * there are none. */
bool record_batch_next(struct record_batch *batch, struct batch *frames, uint64_t position,
                       struct parser *parser);

/* Takes over a reference to a routing whose rules' texts the records may point to. */
void record_batch_hold(struct record_batch *batch, struct routing *routing);

/* Gives, for each record, the time zone to assume for a time that names no zone. */
void record_batch_find_zones(const struct record_batch *batch, const struct zone **zones);

/* The index of the first record from `position` on, or the count. */
size_t record_batch_find(const struct record_batch *batch, uint64_t position);

/* Gives the origin and the frame from which a record of the batch was parsed. This walks the
 * whole batch up to that record. */
void record_batch_frame_of(const struct record_batch *batch, const struct record *record,
                           struct origin *origin, struct frame *frame);

/* The bytes of memory that it holds. */
size_t record_batch_size(const struct record_batch *batch);

/* Whether one of its records is very long, or very rich in fields. */
bool record_batch_is_outsize(const struct record_batch *batch);

void record_batch_free(struct record_batch *batch);
