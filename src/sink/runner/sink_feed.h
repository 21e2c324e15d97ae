/* The batches that one sink meets, in order of position: the pipeline's, and in a gap of those, the
 * records that are being resent. A feed belongs to one thread. */
#pragma once

#include "pipeline/pipeline.h"
#include "sink/runner/set_aside.h"

/* What a sink's feeds borrow. */
struct feed_sources {
    struct spool *spool;
    struct pipeline *pipeline;
    struct generations *generations;
    struct set_aside *aside;
    const struct cursor *cursor;
    const char *sink;
};

/* The part of a routed batch that lies in `range`: its chosen records from index `first` up to
 * `end`. */
struct fed_batch {
    struct spool_range range;
    const struct routed_batch *routed;
    size_t first;
    size_t end;
};

struct sink_feed;

/* `formatter` is as for pipeline_reader_new. */
struct sink_feed *sink_feed_new(const struct feed_sources *sources,
                                const struct formatter *formatter, uint64_t position);
void sink_feed_free(struct sink_feed *feed);

/* As spool_reader_next. A batch is valid until the next call. */
enum spool_read sink_feed_next(struct sink_feed *feed, struct fed_batch *batch,
                               struct error *error);

/* Everything before this has been handed out. */
uint64_t sink_feed_position(const struct sink_feed *feed);

/* Goes back to `position`, which costs little within the last batch. */
void sink_feed_rewind(struct sink_feed *feed, uint64_t position);

/* Cuts the last batch at `position`, which must lie within it. The next call gives the rest. */
void sink_feed_cut(struct sink_feed *feed, struct fed_batch *batch, uint64_t position);

/* See spool_reader_wait. */
void sink_feed_wait(struct sink_feed *feed, int64_t deadline);
