#include "sink/kafka/kafka_producer.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <syslog.h>

#include "base/diag.h"
#include "base/files.h"
#include "base/memory.h"
#include "sink/kafka/kafka_settings.h"

#define POSITION_HEADER "logpond-position"

struct kafka_producer {
    const char *sink_name;
    const char *topic_name;
    rd_kafka_t *handle;
    rd_kafka_topic_t *topic;
    rd_kafka_queue_t *events;
    int wake_fd;
    struct buffer header; /* "SPOOL:", and then scratch for a position */
    size_t header_stem;
    struct kafka_producer_state state;
};

/* A sink has a thread of its own, so this lasts from one producer to the next. */
static _Thread_local struct diag_limit log_limit;

static bool start(struct kafka_producer *producer, const struct kafka_settings *settings,
                  size_t largest_batch, struct error *error)
{
    producer->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (producer->wake_fd < 0)
        return error_from_errno(error, "cannot start a producer");
    rd_kafka_conf_t *conf = kafka_properties_apply(&settings->properties, error);
    if (!conf)
        return false;
    kafka_conf_set(conf, "bootstrap.servers", settings->brokers);
    if (largest_batch) {
        char *size = memory_printf("%zu", largest_batch);
        kafka_conf_set(conf, "batch.size", size);
        free(size);
    }
    rd_kafka_conf_set_events(conf, RD_KAFKA_EVENT_DR | RD_KAFKA_EVENT_ERROR | RD_KAFKA_EVENT_LOG);
    producer->handle = kafka_conf_start(conf, error);
    if (!producer->handle)
        return false;

    producer->events = rd_kafka_queue_get_main(producer->handle);
    rd_kafka_set_log_queue(producer->handle, producer->events);
    const eventfd_t one = 1;
    rd_kafka_queue_io_event_enable(producer->events, producer->wake_fd, &one, sizeof one);
    producer->topic = rd_kafka_topic_new(producer->handle, settings->topic, NULL);
    return producer->topic ||
           error_set(error, "librdkafka cannot use the topic: %s; check the kafka.* keys",
                     rd_kafka_err2str(rd_kafka_last_error()));
}

struct kafka_producer *kafka_producer_new(const struct sink_setup *setup, size_t largest_batch,
                                          struct error *error)
{
    const struct kafka_settings *settings = setup->settings;
    struct kafka_producer *producer = memory_zeroed(sizeof *producer);
    producer->sink_name = setup->name;
    producer->topic_name = settings->topic;
    buffer_printf(&producer->header, "%s:", setup->spool_id);
    producer->header_stem = producer->header.length;
    if (start(producer, settings, largest_batch, error))
        return producer;
    kafka_producer_free(producer);
    return NULL;
}

void kafka_producer_free(struct kafka_producer *producer)
{
    if (!producer)
        return;
    if (producer->topic)
        rd_kafka_topic_destroy(producer->topic);
    if (producer->handle) {
        rd_kafka_queue_destroy(producer->events);
        rd_kafka_destroy(producer->handle);
    }
    files_close_quietly(producer->wake_fd);
    buffer_free(&producer->header);
    free(producer);
}

static const char *remedy_for(rd_kafka_resp_err_t code)
{
    switch (code) {
    case RD_KAFKA_RESP_ERR__UNKNOWN_TOPIC:
    case RD_KAFKA_RESP_ERR__UNKNOWN_PARTITION:
    case RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART:
        return "create the topic, or correct its name";
    case RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED:
    case RD_KAFKA_RESP_ERR_CLUSTER_AUTHORIZATION_FAILED:
        return "allow this client idempotent writes to the topic";
    case RD_KAFKA_RESP_ERR__AUTHENTICATION:
        return "check the kafka.sasl.* keys";
    case RD_KAFKA_RESP_ERR__SSL:
        return "check the kafka.ssl.* keys";
    case RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE:
    case RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE:
        return "raise kafka.message.max.bytes, and the topic's max.message.bytes";
    case RD_KAFKA_RESP_ERR_INVALID_RECORD:
        return "see the broker's log";
    default:
        return "check that the brokers are up, and that kafka.security.protocol suits them";
    }
}

static bool is_about_size(rd_kafka_resp_err_t code)
{
    return code == RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE ||
           code == RD_KAFKA_RESP_ERR_RECORD_LIST_TOO_LARGE;
}

/* Any other fault would meet every record alike, and is for the operator to mend. */
static bool is_about_contents(rd_kafka_resp_err_t code)
{
    return is_about_size(code) || code == RD_KAFKA_RESP_ERR_INVALID_RECORD;
}

static void note_trouble(struct kafka_producer *producer, rd_kafka_resp_err_t code,
                         const char *cause)
{
    struct error *trouble = &producer->state.trouble;
    error_set(trouble, "cannot send to the topic %s: %s; %s", producer->topic_name, cause,
              remedy_for(code));
    trouble->code = is_about_contents(code) ? SINK_REFUSED : EIO;
}

static void halt(struct kafka_producer *producer, rd_kafka_resp_err_t code)
{
    bool is_aftermath = code == RD_KAFKA_RESP_ERR__FATAL ||
                        code == RD_KAFKA_RESP_ERR__PURGE_QUEUE ||
                        code == RD_KAFKA_RESP_ERR__PURGE_INFLIGHT;
    char fatal_cause[512];
    if (!is_aftermath)
        note_trouble(producer, code, rd_kafka_err2str(code));
    else if (!producer->state.is_broken) {
        rd_kafka_resp_err_t fatal =
            rd_kafka_fatal_error(producer->handle, fatal_cause, sizeof fatal_cause);
        note_trouble(producer, fatal, fatal ? fatal_cause : rd_kafka_err2str(code));
    }
    producer->state.halted = producer->state.is_broken = true;
}

void kafka_producer_send(struct kafka_producer *producer, struct kafka_message *message)
{
    if (producer->state.halted)
        return;
    struct buffer *header = &producer->header;
    header->length = producer->header_stem;
    buffer_append_decimal(header, message->position);
    rd_kafka_resp_err_t code =
        rd_kafka_producev(producer->handle, RD_KAFKA_V_RKT(producer->topic),
                          RD_KAFKA_V_KEY(message->key.data, message->key.length),
                          RD_KAFKA_V_VALUE((char *)message->value.data, message->value.length),
                          RD_KAFKA_V_HEADER(POSITION_HEADER, header->data, (ssize_t)header->length),
                          RD_KAFKA_V_OPAQUE(message), RD_KAFKA_V_END);
    if (!code) {
        producer->state.unreported++;
    } else if (is_about_size(code)) {
        note_trouble(producer, code, rd_kafka_err2str(code));
        producer->state.halted = true;
    } else {
        halt(producer, code);
    }
}

void kafka_producer_resume(struct kafka_producer *producer)
{
    producer->state.halted = false;
    producer->state.trouble.text[0] = '\0';
}

/* One event covers one batch, which succeeds or fails as a whole. */
static void take_reports(struct kafka_producer *producer, rd_kafka_event_t *event)
{
    struct kafka_producer_state *state = &producer->state;
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR_NO_ERROR;
    size_t bytes = 0;
    size_t count = rd_kafka_event_message_count(event);
    for (const rd_kafka_message_t *report; (report = rd_kafka_event_message_next(event));) {
        struct kafka_message *message = report->_private;
        state->unreported--;
        bytes += report->key_len + report->len + producer->header.length;
        message->is_delivered = !report->err;
        if (report->err)
            code = report->err;
    }
    if (code)
        halt(producer, code);
    if (!state->halted)
        state->trouble.text[0] = '\0';
    if (is_about_size(code) && count > 1)
        state->oversize_batch = bytes;
}

static void take_error(struct kafka_producer *producer, rd_kafka_event_t *event)
{
    rd_kafka_resp_err_t code = rd_kafka_event_error(event);
    const struct kafka_producer_state *state = &producer->state;
    /* That all brokers are down says less than why one of them is. */
    bool says_less = code == RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN && state->trouble.text[0];
    if (rd_kafka_event_error_is_fatal(event))
        halt(producer, RD_KAFKA_RESP_ERR__FATAL);
    else if (!state->halted && !says_less)
        note_trouble(producer, code, rd_kafka_event_error_string(event));
}

static void take_log_line(const struct kafka_producer *producer, rd_kafka_event_t *event)
{
    const char *facility = NULL;
    const char *text = NULL;
    int level = 0;
    if (rd_kafka_event_log(event, &facility, &text, &level) != 0 || level > LOG_WARNING)
        return;
    /* The operator did not choose that property, and can do nothing about a warning of it. */
    if (strcmp(facility, "CONFWARN") != 0 || !strstr(text, "enable.gapless.guarantee"))
        diag_limited(&log_limit, DIAG_WARNING, "sink \"%s\": librdkafka: %s", producer->sink_name,
                     text);
}

void kafka_producer_serve(struct kafka_producer *producer)
{
    eventfd_t ignored = 0;
    eventfd_read(producer->wake_fd, &ignored);
    for (rd_kafka_event_t *event; (event = rd_kafka_queue_poll(producer->events, 0));) {
        rd_kafka_event_type_t type = rd_kafka_event_type(event);
        if (type == RD_KAFKA_EVENT_DR)
            take_reports(producer, event);
        else if (type == RD_KAFKA_EVENT_ERROR)
            take_error(producer, event);
        else if (type == RD_KAFKA_EVENT_LOG)
            take_log_line(producer, event);
        rd_kafka_event_destroy(event);
    }
}

int kafka_producer_fd(const struct kafka_producer *producer)
{
    return producer->wake_fd;
}

const struct kafka_producer_state *kafka_producer_state(const struct kafka_producer *producer)
{
    return &producer->state;
}
