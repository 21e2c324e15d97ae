#include "sink/runner/sink_feed.h"

#include <sys/param.h>

static void start_reader(struct sink_feed *feed, uint64_t position)
{
    feed->reader = spool_reader_new(feed->sources->spool, position);
    feed->spooled = (struct batch){.next_position = position};
    feed->spooled_end = position;
}

void sink_feed_open(struct sink_feed *feed, struct feed_sources *sources, uint64_t position)
{
    *feed = (struct sink_feed){.sources = sources, .position = position};
    start_reader(feed, position);
}

void sink_feed_close(struct sink_feed *feed)
{
    spool_reader_free(feed->reader);
    buffer_free(&feed->resent.body);
}

void sink_feed_rewind(struct sink_feed *feed, uint64_t position)
{
    feed->position = position;
    if (position >= feed->spooled.next_position)
        return;
    spool_reader_free(feed->reader);
    start_reader(feed, position);
}

static enum spool_read hand_out(struct sink_feed *feed, struct batch batch, uint64_t end,
                                struct spool_range *range)
{
    feed->batch = batch;
    *range = feed->range = (struct spool_range){MAX(feed->position, batch.next_position), end};
    feed->position = end;
    return SPOOL_READ_BATCH;
}

static enum spool_read next_resent(struct sink_feed *feed, struct spool_range *range,
                                   struct error *error)
{
    struct resent_batch *resent = &feed->resent;
    if ((feed->position < resent->range.first || feed->position >= resent->range.end) &&
        !set_aside_read_resent(feed->sources->aside, feed->position, resent, error))
        return SPOOL_READ_FAILED;
    feed->is_routed = resent->is_routed;
    struct batch batch = {.body.rest = buffer_slice(&resent->body),
                          .next_position = resent->range.first};
    return hand_out(feed, batch, resent->range.end, range);
}

enum spool_read sink_feed_next_batch(struct sink_feed *feed, struct spool_range *range,
                                     struct error *error)
{
    enum spool_read read = SPOOL_READ_BATCH;
    if (feed->position >= feed->spooled_end) {
        read = spool_reader_next(feed->reader, &feed->spooled, error);
        if (read == SPOOL_READ_FAILED)
            return read;
        feed->spooled_end = spool_reader_position(feed->reader);
        if (read != SPOOL_READ_BATCH)
            feed->spooled = (struct batch){.next_position = feed->spooled_end};
    }
    /* Asked after the spool, so that a gap which the reader has passed is known here. */
    struct spool_range resending = set_aside_resending(feed->sources->aside);
    uint64_t first = MAX(feed->position, feed->spooled.next_position);
    uint64_t end = feed->spooled_end;
    if (feed->position < resending.end && resending.first <= first) {
        feed->position = MAX(feed->position, resending.first);
        return next_resent(feed, range, error);
    }
    if (feed->position < resending.end)
        end = MIN(end, resending.first);
    feed->is_routed = false;
    if (first < end)
        return hand_out(feed, feed->spooled, end, range);
    feed->position = MAX(feed->position, end);
    return read == SPOOL_READ_BATCH ? SPOOL_READ_SEGMENT_END : read;
}

bool sink_feed_next_record(struct sink_feed *feed)
{
    struct feed_sources *sources = feed->sources;
    struct record *record = &feed->record;
    for (;;) {
        if (!batch_next_frame(&feed->batch, &feed->frame, &record->position)) {
            if (!batch_next_run(&feed->batch, &feed->origin))
                return false;
            parser_set_origin(sources->parser, &feed->origin);
            continue;
        }
        if (record->position < feed->range.first || record->position >= feed->range.end)
            continue;
        parser_parse(sources->parser, feed->frame, record);
        enum route_verdict verdict =
            feed->is_routed ? ROUTE_TAKES
                            : route_finder_judge(&sources->routes, record, sources->scratch);
        feed->is_undecided = verdict == ROUTE_UNDECIDED;
        if (verdict == ROUTE_TAKES || feed->is_undecided)
            return true;
    }
}

void sink_feed_wait(struct sink_feed *feed, int64_t deadline)
{
    spool_reader_wait(feed->reader, deadline);
}
