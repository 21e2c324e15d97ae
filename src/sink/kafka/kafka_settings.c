#include "sink/kafka/kafka_settings.h"

#include <stdlib.h>

#include "base/memory.h"
#include "config/setting_types.h"

#define USUAL_PORT ":9092"
#define TOPIC_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

enum { LONGEST_TOPIC = 249 };

static bool add_broker(struct buffer *list, struct slice broker, struct error *error)
{
    if (memmem(broker.data, broker.length, "://", 3))
        return error_set(error, "a broker has no scheme; write HOST:PORT, and choose TLS or SASL "
                                "with kafka.security.protocol");
    bool has_port =
        memchr(broker.data, ':', broker.length) && broker.data[broker.length - 1] != ']';
    char *url = memory_printf("tcp://%.*s%s", SLICE_PRINTF(broker), has_port ? "" : USUAL_PORT);
    struct endpoint endpoint;
    bool parsed = endpoint_parse(slice_from_text(url), SCHEME_BIT(SCHEME_TCP), &endpoint, error);
    free(url);
    if (!parsed)
        return false;
    if (endpoint.port == 0)
        return error_set(error, "no broker listens on port 0; the usual one is 9092");
    buffer_printf(list, "%s%s", list->length ? "," : "",
                  endpoint_format(&endpoint).text + strlen("tcp://"));
    return true;
}

static bool parse_brokers(const struct setting_value *value, void *field, struct error *error)
{
    struct slice rest = slice_from_text(value->text);
    struct buffer list = {0};
    bool parsed = true;
    for (struct slice broker; parsed && (broker = slice_next_item(&rest)).length;)
        parsed = add_broker(&list, broker, error);
    if (parsed && list.length == 0)
        parsed = error_set(error, "no broker is named; write them like kafka1:9092 kafka2:9092");
    if (parsed)
        *(char **)field = slice_to_text(buffer_slice(&list));
    buffer_free(&list);
    return parsed;
}

static bool parse_topic(const struct setting_value *value, void *field, struct error *error)
{
    const char *name = value->text;
    size_t length = strspn(name, TOPIC_CHARACTERS);
    if (name[length] || length > LONGEST_TOPIC || strcmp(name, ".") == 0 || strcmp(name, "..") == 0)
        return error_set(error,
                         "Kafka allows no topic of that name; use up to %d ASCII letters, digits, "
                         "\".\", \"_\" and \"-\"",
                         LONGEST_TOPIC);
    *(char **)field = memory_strdup(name);
    return true;
}

static void release_text(void *field)
{
    free(*(char **)field);
}

static const struct setting_type setting_brokers = {.parse = parse_brokers,
                                                    .release = release_text};
static const struct setting_type setting_topic = {.parse = parse_topic, .release = release_text};

const struct setting kafka_settings[] = {
    {.key = "brokers",
     .type = &setting_brokers,
     .offset = offsetof(struct kafka_settings, brokers),
     .example = "kafka1.example.org:9092 kafka2.example.org:9092",
     .doc = "One or more of the cluster's brokers, as HOST:PORT. The port is 9092 if left out."},
    {.key = "topic",
     .type = &setting_topic,
     .offset = offsetof(struct kafka_settings, topic),
     .example = "logs",
     .doc = "The topic. Each message has the record's host as its key."},
    {.key = "format",
     .type = &setting_format,
     .offset = offsetof(struct kafka_settings, format),
     .initial = "json",
     .doc = "A format's name, or a template, for the message's value."},
    {.key = "kafka.*",
     .type = &kafka_setting_property,
     .offset = offsetof(struct kafka_settings, properties),
     .secret = true,
     .doc = "A property of librdkafka, as in kafka.security.protocol = ssl. Those that would break "
            "the delivery guarantee are refused."},
    {0},
};
