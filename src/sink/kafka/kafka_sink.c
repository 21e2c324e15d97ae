/* Sends records to a Kafka topic.
 *
 * An outage is waited out here, and is no failure: only the producer that sent a batch can send it
 * again without doubling it.
 *
 * After a refusal the runner offers the unconfirmed records again. Other partitions may have taken
 * some of them meanwhile, so the sink tells the runner which. */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/diag.h"
#include "base/memory.h"
#include "sink/kafka/kafka_producer.h"
#include "sink/kafka/kafka_settings.h"

#define LONGEST_WAIT (500 * MILLISECOND)
#define TIME_FOR_LAST_REPORTS (2 * SECOND)
#define IDLE_SERVICE_INTERVAL (10 * SECOND)
#define SMALLEST_BATCH KIB

struct kafka_sink {
    struct sink base;
    struct sink_setup setup;
    struct buffer value; /* scratch */
    struct kafka_window window;
    struct kafka_producer *producer;
    size_t largest_batch; /* 0 until a broker has refused one for its size */
    uint64_t offered;     /* every record before this is in the window, or done with */
    int64_t moved;        /* when the window's oldest message last changed, on the steady clock */
    int64_t halt_seen;    /* when this producer was found halted, or NEVER */
};

static void kafka_claim(const void *untyped, struct sink_claims *claims)
{
    const struct kafka_properties *properties =
        &((const struct kafka_settings *)untyped)->properties;
    for (size_t i = 0; i < properties->count; i++) {
        const struct kafka_property *property = &properties->items[i];
        if (strcmp(property->name, "ssl.certificate.location") == 0 ||
            strcmp(property->name, "ssl.ca.location") == 0)
            sink_claims_add_certificate(claims, property->key, property->value);
    }
}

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

/* Empties the window, whose messages no producer may still hold. Messages that were delivered
 * past a gap are reported, so that they are not sent again. */
static void drop_window(struct kafka_sink *sink)
{
    const struct kafka_message *message = NULL;
    STAILQ_FOREACH(message, &sink->window.messages, link)
    {
        if (message->is_delivered)
            sink_confirm_ahead(sink->setup.link, message->position);
    }
    kafka_window_destroy(&sink->window);
    sink->offered = sink_confirmed(sink->setup.link);
}

static bool start_producer(struct kafka_sink *sink, struct error *error)
{
    sink->producer = kafka_producer_new(&sink->setup, sink->largest_batch, error);
    sink->halt_seen = NEVER;
    return sink->producer;
}

static void kafka_close(struct sink *self)
{
    struct kafka_sink *sink = CONTAINER_OF(self, struct kafka_sink, base);
    kafka_producer_free(sink->producer);
    drop_window(sink);
    buffer_free(&sink->value);
    free(sink);
}

static void confirm_delivered(struct kafka_sink *sink)
{
    const struct kafka_message *gap = kafka_window_first_undelivered(&sink->window);
    if (gap != STAILQ_FIRST(&sink->window.messages)) {
        kafka_window_drop_before(&sink->window, gap);
        sink->moved = clock_steady();
    }
    sink_confirm(sink->setup.link, gap ? gap->position : sink->offered);
}

/* The batch was over the topic's limit, so half of it is at least half of what is allowed. */
static void shrink_batches(struct kafka_sink *sink, size_t refused_bytes)
{
    size_t half = refused_bytes / 2 > SMALLEST_BATCH ? refused_bytes / 2 : SMALLEST_BATCH;
    if (sink->largest_batch && sink->largest_batch <= half)
        return;
    sink->largest_batch = half;
    diag(DIAG_WARNING,
         "sink \"%s\": Kafka refused a batch of %zu bytes, so batches are now kept to %zu; set "
         "kafka.message.max.bytes to the topic's max.message.bytes",
         sink->setup.name, refused_bytes, half);
}

static bool handle_halt(struct kafka_sink *sink, struct error *error)
{
    const struct kafka_producer_state *state = kafka_producer_state(sink->producer);
    int64_t now = clock_steady();
    if (sink->halt_seen == NEVER && state->is_broken)
        sink->halt_seen = now;
    /* The last reports tell the cause, and which messages need not be sent again. */
    if (state->unreported && (!state->is_broken || now - sink->halt_seen < TIME_FOR_LAST_REPORTS))
        return true;
    *error = state->trouble;
    if (error->code != SINK_REFUSED)
        return false;
    if (state->oversize_batch)
        shrink_batches(sink, state->oversize_batch);
    if (state->is_broken) {
        kafka_producer_free(sink->producer);
        start_producer(sink, error);
    } else {
        kafka_producer_resume(sink->producer);
    }
    drop_window(sink);
    return false;
}

static bool is_halted(const struct kafka_sink *sink)
{
    return kafka_producer_state(sink->producer)->halted;
}

/* Acts on what librdkafka has to tell. */
static bool serve(struct kafka_sink *sink, struct error *error)
{
    kafka_producer_serve(sink->producer);
    confirm_delivered(sink);
    return !is_halted(sink) || handle_halt(sink, error);
}

static bool is_stalled(const struct kafka_sink *sink)
{
    return !kafka_window_is_empty(&sink->window) && clock_steady() - sink->moved >= SINK_STALL_TIME;
}

static bool wait_for_news(struct kafka_sink *sink, struct error *error)
{
    struct sink_link *link = sink->setup.link;
    const struct error *trouble = &kafka_producer_state(sink->producer)->trouble;
    bool explains = trouble->text[0] && trouble->code != SINK_REFUSED;
    bool may_wait = !is_stalled(sink) || sink_stall(link, explains ? trouble : NULL);
    if (may_wait && (sink_wait(link, kafka_producer_fd(sink->producer), POLLIN, LONGEST_WAIT) ||
                     errno == ETIMEDOUT))
        return true;
    return error_from_errno(error, "cannot wait for Kafka");
}

static bool is_ready_for_more(const struct kafka_sink *sink)
{
    return kafka_window_has_room(&sink->window) && !is_halted(sink);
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

static bool kafka_write(struct sink *self, const struct record *record, struct error *error)
{
    struct kafka_sink *sink = CONTAINER_OF(self, struct kafka_sink, base);
    if (kafka_window_is_empty(&sink->window))
        sink->moved = clock_steady();
    sink->value.length = 0;
    sink_append_line(sink->setup.link, record, &sink->value);
    kafka_producer_send(sink->producer, kafka_window_add(&sink->window, record->position,
                                                         record->host, buffer_slice(&sink->value)));
    sink->offered = record->position + 1;
    return is_ready_for_more(sink) || serve_until(sink, is_flowing, error);
}

static bool kafka_commit(struct sink *self, uint64_t position, bool wait, struct error *error)
{
    struct kafka_sink *sink = CONTAINER_OF(self, struct kafka_sink, base);
    sink->offered = position;
    return serve_until(sink, wait ? has_confirmed_all : is_flowing, error);
}

/* librdkafka's messages would pile up while no record comes. */
static bool kafka_maintain(struct sink *self, struct sink_moment moment, int64_t *due,
                           struct error *error)
{
    struct kafka_sink *sink = CONTAINER_OF(self, struct kafka_sink, base);
    *due = moment.now + IDLE_SERVICE_INTERVAL;
    return serve_until(sink, is_flowing, error);
}

static const struct sink_ops kafka_ops = {
    .write = kafka_write,
    .commit = kafka_commit,
    .maintain = kafka_maintain,
    .close = kafka_close,
};

static struct sink *kafka_open(const struct sink_setup *setup, struct error *error)
{
    const struct kafka_settings *settings = setup->settings;
    struct kafka_sink *sink = memory_zeroed(sizeof *sink);
    sink->base.ops = &kafka_ops;
    sink->setup = *setup;
    sink->offered = setup->start;
    sink_use_format(setup->link, settings->format, (struct format_options){.zone = setup->zone});
    kafka_window_init(&sink->window);
    if (start_producer(sink, error))
        return &sink->base;
    kafka_close(&sink->base);
    return NULL;
}

const struct sink_type kafka_sink_type = {
    .name = "kafka",
    .library = "rdkafka",
    .settings = kafka_settings,
    .settings_size = sizeof(struct kafka_settings),
    .claim = kafka_claim,
    .check = kafka_check,
    .probe = kafka_probe,
    .open = kafka_open,
};
