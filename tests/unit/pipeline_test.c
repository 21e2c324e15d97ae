#include "unit.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/thread.h"
#include "pipeline/pipeline.h"
#include "spool/cursor.h"

enum { SINK_COUNT = 4, RECORD_COUNT = 60000, CHANGE_AT = RECORD_COUNT / 2 };

static struct spool *spool;
static struct generations *generations;
static struct pipeline *pipeline;
static struct format *format;
static struct error error;

static void ignore(void *context)
{
    (void)context;
}

/* Sink N takes the records whose `k` is N + `shift`, and the last sink takes all. */
static void route_by(unsigned shift)
{
    struct buffer routes = {0};
    for (unsigned sink = 0; sink < SINK_COUNT; sink++) {
        char name[] = {(char)('0' + sink), 0};
        struct ini_entry match = {"match", memory_printf("fields.k = %u", sink + shift), {0}};
        struct section section = {
            .name = name, .entries = &match, .entry_count = sink + 1 < SINK_COUNT};
        routing_store_route(&routes, &section, false, 0);
        free(match.value);
    }
    struct routing *routing = routing_load(buffer_slice(&routes), &error);
    ck_assert_msg(routing && generations_add(generations, routing, &error), "%s", error.text);
    routing_release(routing);
    buffer_free(&routes);
}

static bool takes(unsigned sink, uint64_t position)
{
    return sink + 1 == SINK_COUNT || position % 7 == sink + (position >= CHANGE_AT);
}

/* In batches and runs of every size, with a huge record now and then. */
static void append_up_to(uint64_t end)
{
    for (uint64_t position = spool_end(spool); position < end;) {
        struct batch_builder batch = {0};
        uint32_t size = 1 + unit_random(unit_random(4) ? 8 : 3000);
        while (position < end && batch.count < size) {
            batch_begin_run(&batch, &(struct origin){.peer = SLICE("192.0.2.1")});
            for (uint32_t left = 1 + unit_random(size); left && position < end;
                 left--, position++) {
                char *text = memory_printf(
                    "{\"k\":%" PRIu64 ",\"n\":{\"of\":\"\\t%" PRIu64 "\"},\"msg\":\"%*s\"}",
                    position % 7, position, unit_random(5000) ? 0 : 150000, "x");
                batch_add_frame(&batch, (struct frame){slice_from_text(text), false});
                free(text);
            }
            batch_end_run(&batch);
        }
        ck_assert_msg(spool_append(spool, &batch, &error) == SPOOL_APPENDED, "%s", error.text);
        buffer_free(&batch.bytes);
    }
}

struct follower {
    unsigned sink;
    uint64_t next; /* every record before this has been checked */
    bool is_wrong;
    pthread_t thread;
};

static void check_batch(struct follower *follower, const struct routed_batch *batch,
                        struct formatter *formatter, struct buffer *line)
{
    size_t i = 0;
    follower->is_wrong |= batch->range.first != follower->next;
    for (; follower->next < batch->range.end; follower->next++) {
        if (!takes(follower->sink, follower->next))
            continue;
        char expected[32];
        snprintf(expected, sizeof expected, "\\t%" PRIu64, follower->next);
        line->length = 0;
        if (i < batch->count)
            formatter_append(formatter, routed_batch_record(batch, i), line);
        struct slice made_ahead = routed_batch_line(batch, i++);
        follower->is_wrong |= !slice_equals(buffer_slice(line), slice_from_text(expected)) ||
                              (made_ahead.data && !slice_equals(made_ahead, buffer_slice(line)));
    }
    follower->is_wrong |= i != batch->count;
}

static void *follow(void *argument)
{
    struct follower *follower = argument;
    char name[] = {(char)('0' + follower->sink), 0};
    struct formatter *formatter = formatter_new(format, (struct format_options){0});
    struct pipeline_reader *reader = pipeline_reader_new(pipeline, name, formatter, follower->next);
    struct buffer line = {0};
    const struct routed_batch *batch = NULL;
    struct error failure;
    for (enum spool_read read;
         (read = pipeline_reader_next(reader, &batch, &failure)) < SPOOL_READ_FINISHED;) {
        if (read == SPOOL_READ_BATCH)
            check_batch(follower, batch, formatter, &line);
        if (read == SPOOL_READ_CAUGHT_UP)
            pipeline_reader_wait(reader, NEVER);
    }
    pipeline_reader_free(reader);
    formatter_free(formatter);
    buffer_free(&line);
    return NULL;
}

START_TEST(each_reader_gets_its_records_once_and_in_order_wherever_it_starts)
{
    static const size_t cores[] = {1, 2, 8};
    spool = spool_open(&(struct spool_options){unit_folder(), 32 * MIB, ignore, NULL}, &error);
    ck_assert_msg(spool && cursor_claim(spool, "holds all", &error), "%s", error.text);
    generations = generations_open(spool, NULL, &error);
    pipeline = pipeline_new(spool, generations, cores[_i], &error);
    format = format_parse("{fields.n.of:json}", &error);
    route_by(0);
    append_up_to(CHANGE_AT);
    route_by(1);

    struct follower followers[2 * SINK_COUNT];
    for (unsigned i = 0; i < COUNT_OF(followers); i++) {
        followers[i] = (struct follower){.sink = i % SINK_COUNT,
                                         .next = i < SINK_COUNT ? 0 : unit_random(CHANGE_AT)};
        ck_assert(thread_start(&followers[i].thread, "follower", follow, &followers[i], &error));
    }
    append_up_to(RECORD_COUNT);
    spool_finish(spool);
    for (unsigned i = 0; i < COUNT_OF(followers); i++) {
        pthread_join(followers[i].thread, NULL);
        ck_assert(!followers[i].is_wrong);
        ck_assert_uint_eq(followers[i].next, RECORD_COUNT);
    }
    format_free(format);
    pipeline_free(pipeline);
    generations_close(generations);
    spool_close(spool);
}
END_TEST

void unit_add_tests(TCase *tests)
{
    tcase_set_timeout(tests, 60);
    tcase_add_loop_test(tests, each_reader_gets_its_records_once_and_in_order_wherever_it_starts, 0,
                        3);
}
