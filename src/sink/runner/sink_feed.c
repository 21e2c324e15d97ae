#include "sink/runner/sink_feed.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "pipeline/rule_runner.h"

/* The fewest records that a leap skips. Reading fewer costs less than making a new reader. */
enum { SHORTEST_LEAP = 2048 };

/* How long a sink that takes only alerts lets a flood pass before it looks again. */
#define TIME_BETWEEN_LEAPS (20 * MILLISECOND)

struct sink_feed {
    const struct feed_sources *sources;
    const struct formatter *formatter;
    uint64_t position;

    struct pipeline_reader *reader;     /* NULL after a leap */
    const struct routed_batch *spooled; /* valid unless `spooled_range` is empty */
    struct spool_range spooled_range;
    uint64_t no_leap_before;
    enum spool_read after_leap; /* the result owed after a leap; SPOOL_READ_BATCH if none */

    struct resent_batch resent_frames;
    struct record_batch resent_records;
    struct routed_batch resent;
};

static void start_reader(struct sink_feed *feed, uint64_t position)
{
    const struct feed_sources *sources = feed->sources;
    feed->reader = pipeline_reader_new(sources->pipeline, sources->sink, feed->formatter, position);
    feed->spooled_range = (struct spool_range){position, position};
}

struct sink_feed *sink_feed_new(const struct feed_sources *sources,
                                const struct formatter *formatter, uint64_t position)
{
    struct sink_feed *feed = memory_zeroed(sizeof *feed);
    feed->sources = sources;
    feed->formatter = formatter;
    feed->position = position;
    feed->after_leap = SPOOL_READ_BATCH;
    start_reader(feed, position);
    return feed;
}

static void stop_reader(struct sink_feed *feed)
{
    if (feed->reader)
        pipeline_reader_free(feed->reader);
    feed->reader = NULL;
}

void sink_feed_free(struct sink_feed *feed)
{
    stop_reader(feed);
    buffer_free(&feed->resent_frames.body);
    record_batch_free(&feed->resent_records);
    free(feed);
}

uint64_t sink_feed_position(const struct sink_feed *feed)
{
    return feed->position;
}

void sink_feed_rewind(struct sink_feed *feed, uint64_t position)
{
    feed->position = position;
    if (position >= feed->spooled_range.first)
        return;
    stop_reader(feed);
    start_reader(feed, position);
    feed->after_leap = SPOOL_READ_BATCH;
}

static enum spool_read hand_out(struct sink_feed *feed, const struct routed_batch *routed,
                                uint64_t end, struct fed_batch *batch)
{
    *batch = (struct fed_batch){.range = {MAX(feed->position, routed->range.first), end},
                                .routed = routed,
                                .end = routed->count};
    while (batch->first < batch->end &&
           routed_batch_record(routed, batch->first)->position < batch->range.first)
        batch->first++;
    while (batch->first < batch->end &&
           routed_batch_record(routed, batch->end - 1)->position >= end)
        batch->end--;
    feed->position = end;
    return SPOOL_READ_BATCH;
}

void sink_feed_cut(struct sink_feed *feed, struct fed_batch *batch, uint64_t position)
{
    if (!feed->reader)
        sink_feed_rewind(feed, position);
    feed->position = batch->range.first;
    hand_out(feed, batch->routed, position, batch);
}

static bool holds(struct spool_range range, uint64_t position)
{
    return position >= range.first && position < range.end;
}

static bool read_resent(struct sink_feed *feed, struct error *error)
{
    const struct feed_sources *sources = feed->sources;
    struct resent_batch *resent = &feed->resent_frames;
    if (!holds(resent->range, feed->position) &&
        !set_aside_read_resent(sources->aside, feed->position, resent, error))
        return false;
    struct batch frames = {.body.rest = buffer_slice(&resent->body),
                           .next_position = resent->range.first};
    struct parser *parser = parser_new();
    struct filter_scratch *scratch = filter_scratch_new();
    struct route_finder routes = {.generations = sources->generations, .sink = sources->sink};
    record_batch_next(&feed->resent_records, &frames, feed->position, parser);
    struct rule_runner *rules = rule_runner_new(sources->generations, false);
    rule_runner_run(rules, &feed->resent_records);
    rule_runner_free(rules);
    routed_batch_route(&feed->resent, &feed->resent_records, feed->resent_records.range,
                       resent->is_routed ? NULL : &routes, scratch);
    route_finder_release(&routes);
    filter_scratch_free(scratch);
    parser_free(parser);
    return true;
}

static bool takes_only_alerts(const struct feed_sources *sources, struct spool_range range)
{
    struct route_finder routes = {.generations = sources->generations, .sink = sources->sink};
    route_finder_seek(&routes, range.first);
    bool does = routes.route && routes.end >= range.end && routes.route->takes_only_alerts;
    route_finder_release(&routes);
    return does;
}

/* An alert must not wait while its sink reads a backlog of other records, and a flood must not
 * be parsed for nothing. So a sink that takes only alerts leaps over the stretches that have
 * none. */
static bool leap(struct sink_feed *feed, struct fed_batch *batch)
{
    static const struct routed_batch nothing;
    const struct feed_sources *sources = feed->sources;
    if (feed->position < feed->no_leap_before)
        return false;
    struct spool_stretch stretch = spool_stretch_at(sources->spool, feed->position);
    struct spool_range range = stretch.range;
    feed->no_leap_before = range.end;
    if (!stretch.has_no_alerts || range.end - range.first < SHORTEST_LEAP ||
        feed->position < set_aside_resending(sources->aside).end ||
        !takes_only_alerts(sources, range))
        return false;
    stop_reader(feed);
    feed->position = range.end;
    feed->spooled_range = (struct spool_range){range.end, range.end};
    feed->after_leap = stretch.is_growing ? SPOOL_READ_CAUGHT_UP : SPOOL_READ_SEGMENT_END;
    *batch = (struct fed_batch){.range = range, .routed = &nothing};
    return true;
}

enum spool_read sink_feed_next(struct sink_feed *feed, struct fed_batch *batch, struct error *error)
{
    enum spool_read read = feed->after_leap;
    feed->after_leap = SPOOL_READ_BATCH;
    if (read != SPOOL_READ_BATCH)
        return read;
    read = SPOOL_READ_SEGMENT_END;
    if (feed->position >= feed->spooled_range.end) {
        if (leap(feed, batch))
            return SPOOL_READ_BATCH;
        if (!feed->reader)
            start_reader(feed, feed->position);
        read = pipeline_reader_next(feed->reader, &feed->spooled, error);
        if (read == SPOOL_READ_FAILED)
            return read;
        uint64_t end = pipeline_reader_position(feed->reader);
        feed->spooled_range =
            read == SPOOL_READ_BATCH ? feed->spooled->range : (struct spool_range){end, end};
    }
    /* This is asked after the spool is read, since a segment is shed before it is rewritten. */
    uint64_t shed_end = cursor_shed_end(feed->sources->cursor);
    if (MAX(feed->position, feed->spooled_range.first) < shed_end) {
        stop_reader(feed);
        start_reader(feed, shed_end);
        read = SPOOL_READ_SEGMENT_END;
    }
    /* So is this, so that any resend in a gap which the reader has passed is already known. */
    struct spool_range resending = set_aside_resending(feed->sources->aside);
    uint64_t first = MAX(feed->position, feed->spooled_range.first);
    uint64_t end = feed->spooled_range.end;
    if (feed->position < resending.end && resending.first <= first) {
        feed->position = MAX(feed->position, resending.first);
        if (!holds(feed->resent.range, feed->position) && !read_resent(feed, error))
            return SPOOL_READ_FAILED;
        return hand_out(feed, &feed->resent, feed->resent.range.end, batch);
    }
    if (feed->position < resending.end)
        end = MIN(end, resending.first);
    if (first < end)
        return hand_out(feed, feed->spooled, end, batch);
    feed->position = MAX(feed->position, end);
    return read == SPOOL_READ_BATCH ? SPOOL_READ_SEGMENT_END : read;
}

void sink_feed_wait(struct sink_feed *feed, int64_t deadline)
{
    if (feed->reader)
        pipeline_reader_wait(feed->reader, deadline);
    else
        usleep((useconds_t)MAX(0, MIN(deadline - clock_steady(), TIME_BETWEEN_LEAPS)));
}
