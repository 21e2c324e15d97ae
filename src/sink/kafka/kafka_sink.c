/* Sends records to a Kafka topic.
 *
 * An outage is waited out here, and is no failure: only the producer that sent a batch can send it
 * again without doubling it.
 *
 * A broker refuses a batch as a whole, and librdkafka does not say which message was at fault. So
 * after a refusal the window is sent again singly, and only what is refused then is set aside. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/diag.h"
#include "base/memory.h"
#include "sink/kafka/kafka_producer.h"
#include "sink/kafka/kafka_refusals.h"
#include "sink/kafka/kafka_settings.h"

#define COMMIT_DELAY (100 * MILLISECOND)
#define LONGEST_WAIT (500 * MILLISECOND)
#define TIME_FOR_LAST_REPORTS (2 * SECOND)
#define IDLE_SERVICE_INTERVAL (10 * SECOND)
#define SMALLEST_BATCH KIB

struct kafka_sink {
    struct sink_setup setup;
    struct formatter *formatter;
    struct buffer value; /* scratch */
    struct kafka_window window;
    struct kafka_producer *producer;
    struct kafka_batching batching;
    uint64_t offered;  /* every record before this is in the window, or done with */
    int64_t moved;     /* when the window's oldest message became that, on the steady clock */
    int64_t halt_seen; /* when this producer was found halted, or NEVER */
};

static bool kafka_check(const void *untyped, struct error *error)
{
    const struct kafka_settings *settings = untyped;
    return kafka_properties_check(&settings->properties, error);
}

static bool kafka_probe(const void *untyped, struct error *error)
{
    const struct kafka_settings *settings = untyped;
    return kafka_properties_try(&settings->properties, error);
}

/* Gives what is unsettled to a new producer. */
static bool renew_producer(struct kafka_sink *sink, struct error *error)
{
    kafka_producer_free(sink->producer);
    sink->producer = kafka_producer_new(&sink->setup, sink->batching, error);
    if (!sink->producer)
        return false;
    sink->moved = clock_steady();
    sink->halt_seen = NEVER;
    struct kafka_message *message = NULL;
    STAILQ_FOREACH(message, &sink->window.messages, link)
    {
        if (message->fate == KAFKA_UNSETTLED)
            kafka_producer_send(sink->producer, message);
    }
    return true;
}

static void kafka_close(void *self)
{
    struct kafka_sink *sink = self;
    kafka_producer_free(sink->producer);
    kafka_window_destroy(&sink->window);
    buffer_free(&sink->value);
    formatter_free(sink->formatter);
    free(sink);
}

static void *kafka_open(const struct sink_setup *setup, struct error *error)
{
    const struct kafka_settings *settings = setup->settings;
    struct kafka_sink *sink = memory_zeroed(sizeof *sink);
    sink->setup = *setup;
    sink->offered = setup->start;
    sink->formatter = formatter_new(settings->format, (struct format_options){.zone = setup->zone});
    kafka_window_init(&sink->window);
    if (renew_producer(sink, error))
        return sink;
    kafka_close(sink);
    return NULL;
}

static bool confirm_settled(struct kafka_sink *sink, struct error *error)
{
    const struct kafka_message *unsettled = kafka_window_first_unsettled(&sink->window);
    if (unsettled != STAILQ_FIRST(&sink->window.messages)) {
        if (!kafka_refusals_keep(&sink->setup, &sink->window, unsettled, error))
            return false;
        kafka_window_drop_before(&sink->window, unsettled);
        sink->moved = clock_steady();
    }
    sink_confirm(sink->setup.link, unsettled ? unsettled->position : sink->offered);
    return true;
}

/* The batch was over the topic's limit, so half of it is at least half of what is allowed. */
static void shrink_batches(struct kafka_sink *sink, size_t refused_bytes)
{
    size_t half = refused_bytes / 2 > SMALLEST_BATCH ? refused_bytes / 2 : SMALLEST_BATCH;
    if (sink->batching.most_bytes && sink->batching.most_bytes <= half)
        return;
    sink->batching.most_bytes = half;
    diag(DIAG_WARNING,
         "sink \"%s\": Kafka refused a batch of %zu bytes, so batches are now kept to %zu; set "
         "kafka.message.max.bytes to the topic's max.message.bytes",
         sink->setup.name, refused_bytes, half);
}

static bool handle_halt(struct kafka_sink *sink, struct error *error)
{
    const struct kafka_outlook *outlook = kafka_producer_outlook(sink->producer);
    int64_t now = clock_steady();
    if (sink->halt_seen == NEVER)
        sink->halt_seen = now;
    /* The last reports tell the cause, and which messages need not be sent again. */
    if (outlook->unreported && now - sink->halt_seen < TIME_FOR_LAST_REPORTS)
        return true;
    if (!outlook->batch_refused) {
        *error = outlook->trouble;
        return false;
    }
    if (outlook->oversize_batch)
        shrink_batches(sink, outlook->oversize_batch);
    sink->batching.singly = true;
    return renew_producer(sink, error);
}

static bool is_halted(const struct kafka_sink *sink)
{
    return kafka_producer_outlook(sink->producer)->halted;
}

/* Acts on what librdkafka has to tell. */
static bool serve(struct kafka_sink *sink, struct error *error)
{
    kafka_producer_serve(sink->producer);
    if (!confirm_settled(sink, error))
        return false;
    if (is_halted(sink))
        return handle_halt(sink, error);
    if (!sink->batching.singly || !kafka_window_is_empty(&sink->window))
        return true;
    sink->batching.singly = false;
    return renew_producer(sink, error);
}

static bool is_stalled(const struct kafka_sink *sink)
{
    return !kafka_window_is_empty(&sink->window) && clock_steady() - sink->moved >= SINK_STALL_TIME;
}

static bool wait_for_news(struct kafka_sink *sink, struct error *error)
{
    struct sink_link *link = sink->setup.link;
    const struct error *trouble = &kafka_producer_outlook(sink->producer)->trouble;
    bool may_wait = !is_stalled(sink) || sink_stall(link, trouble->text[0] ? trouble : NULL);
    if (may_wait && (sink_wait(link, kafka_producer_fd(sink->producer), POLLIN, LONGEST_WAIT) ||
                     errno == ETIMEDOUT))
        return true;
    return error_from_errno(error, "cannot wait for Kafka");
}

static bool is_ready_for_more(const struct kafka_sink *sink)
{
    return kafka_window_has_room(&sink->window) && !sink->batching.singly && !is_halted(sink);
}

static bool is_flowing(const struct kafka_sink *sink)
{
    return is_ready_for_more(sink) && !is_stalled(sink);
}

static bool has_confirmed_all(const struct kafka_sink *sink)
{
    return kafka_window_is_empty(&sink->window);
}

static bool serve_until(struct kafka_sink *sink, bool (*is_done)(const struct kafka_sink *),
                        struct error *error)
{
    while (serve(sink, error)) {
        if (is_done(sink))
            return true;
        if (!wait_for_news(sink, error))
            break;
    }
    return false;
}

static bool kafka_write(void *self, const struct record *record, struct error *error)
{
    struct kafka_sink *sink = self;
    if (kafka_window_is_empty(&sink->window))
        sink->moved = clock_steady();
    sink->value.length = 0;
    formatter_append(sink->formatter, record, &sink->value);
    kafka_producer_send(sink->producer, kafka_window_add(&sink->window, record->position,
                                                         record->host, buffer_slice(&sink->value)));
    sink->offered = record->position + 1;
    return is_ready_for_more(sink) || serve_until(sink, is_flowing, error);
}

static bool kafka_commit(void *self, uint64_t position, bool wait, struct error *error)
{
    struct kafka_sink *sink = self;
    sink->offered = position;
    return serve_until(sink, wait ? has_confirmed_all : is_flowing, error);
}

/* librdkafka's messages would pile up while no record comes. */
static bool kafka_maintain(void *self, struct sink_moment moment, int64_t *due, struct error *error)
{
    *due = moment.now + IDLE_SERVICE_INTERVAL;
    return serve_until(self, is_flowing, error);
}

const struct sink_type kafka_sink_type = {
    .name = "kafka",
    .settings = kafka_settings,
    .settings_size = sizeof(struct kafka_settings),
    .check = kafka_check,
    .probe = kafka_probe,
    .open = kafka_open,
    .write = kafka_write,
    .commit = kafka_commit,
    .commit_delay = COMMIT_DELAY,
    .maintain = kafka_maintain,
    .close = kafka_close,
};
