/* The records that one sink meets, in order of position: the spool's, and in a gap of those, the
 * ones that are being resent. Each is parsed, and judged by the generation of its arrival.
 *
 *     while (sink_feed_next_batch(feed, &range, error) == SPOOL_READ_BATCH)
 *         while (sink_feed_next_record(feed))
 *
 * A feed belongs to one thread. */
#pragma once

#include "pipeline/generations.h"
#include "record/parse/parser.h"
#include "sink/runner/set_aside.h"
#include "spool/spool_reader.h"

/* What a sink's feeds borrow, one at a time. */
struct feed_sources {
    struct spool *spool;
    struct set_aside *aside;
    struct route_finder routes;
    struct parser *parser;
    struct filter_scratch *scratch;
};

struct sink_feed {
    uint64_t position; /* everything before it has been handed out in a batch */

    /* The record in hand, which the sink takes, unless a filter cannot decide. */
    struct record record;
    struct origin origin;
    struct frame frame;
    bool is_undecided;

    /* The rest is private. */
    struct feed_sources *sources;
    struct spool_reader *reader;
    struct batch spooled; /* the reader's last batch, from its start */
    uint64_t spooled_end;
    struct resent_batch resent;
    struct batch batch; /* what is left of the one handed out */
    struct spool_range range;
    bool is_routed;
};

void sink_feed_open(struct sink_feed *feed, struct feed_sources *sources, uint64_t position);
void sink_feed_close(struct sink_feed *feed);

/* Goes back to `position`, which costs little within the last batch. */
void sink_feed_rewind(struct sink_feed *feed, uint64_t position);

enum spool_read sink_feed_next_batch(struct sink_feed *feed, struct spool_range *range,
                                     struct error *error);
bool sink_feed_next_record(struct sink_feed *feed);

/* See spool_reader_wait. */
void sink_feed_wait(struct sink_feed *feed, int64_t deadline);
