#include "sink/kafka/kafka_properties.h"

#include <assert.h>
#include <ctype.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"

enum { LONGEST_COMPLAINT = 512 };

/* The operator may change these. */
static const struct {
    const char *name;
    const char *value;
} defaults[] = {
    {"client.id", "logpond"},
    {"partitioner", "murmur2_random"}, /* a key goes where Java's producer would put it */
    {"socket.keepalive.enable", "true"},
    {"reconnect.backoff.max.ms", "5000"},
    {"topic.metadata.propagation.max.ms", "2000"}, /* until a missing topic is reported */
};

#define WOULD_LOSE "records could be lost, doubled or put out of order"
#define WAIT_IN_SPOOL "records wait in the spool, for as long as it takes"
#define OWN_LOG "the sink reads librdkafka's messages itself"

static const struct fixed_property {
    const char *name;
    const char *value; /* NULL for librdkafka's default */
    const char *reason;
} fixed[] = {
    {"acks", "all", WOULD_LOSE},
    {"enable.idempotence", "true", WOULD_LOSE},
    {"enable.gapless.guarantee", "true", WOULD_LOSE},
    {"queuing.strategy", NULL, WOULD_LOSE},
    {"delivery.report.only.error", NULL, WOULD_LOSE},
    {"test.mock.num.brokers", NULL, WOULD_LOSE},
    {"transactional.id", NULL, "the sink uses no transactions"},
    {"message.timeout.ms", "0", WAIT_IN_SPOOL},
    {"retries", NULL, WAIT_IN_SPOOL},
    {"queue.buffering.max.messages", NULL, WAIT_IN_SPOOL},
    {"queue.buffering.max.kbytes", NULL, WAIT_IN_SPOOL},
    {"bootstrap.servers", NULL, "the key \"brokers\" names them"},
    {"debug", NULL, "its output could show secrets, so use kcat -d for that"},
    {"log.queue", "true", OWN_LOG},
    {"log.thread.name", "false", OWN_LOG},
    {"internal.termination.signal", NULL, "the server's signals are its own"},
};

void kafka_conf_set(rd_kafka_conf_t *conf, const char *name, const char *value)
{
    char complaint[LONGEST_COMPLAINT];
    rd_kafka_conf_res_t result = rd_kafka_conf_set(conf, name, value, complaint, sizeof complaint);
    assert(result == RD_KAFKA_CONF_OK);
    (void)result;
}

rd_kafka_t *kafka_conf_start(rd_kafka_conf_t *conf, struct error *error)
{
    char complaint[LONGEST_COMPLAINT];
    rd_kafka_t *handle = rd_kafka_new(RD_KAFKA_PRODUCER, conf, complaint, sizeof complaint);
    if (!handle) {
        rd_kafka_conf_destroy(conf);
        error_set(error, "librdkafka cannot start: %s; check the kafka.* keys", complaint);
    }
    return handle;
}

static rd_kafka_conf_t *own_conf(void)
{
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    for (size_t i = 0; i < COUNT_OF(defaults); i++)
        kafka_conf_set(conf, defaults[i].name, defaults[i].value);
    for (size_t i = 0; i < COUNT_OF(fixed); i++) {
        if (fixed[i].value)
            kafka_conf_set(conf, fixed[i].name, fixed[i].value);
    }
    return conf;
}

/* librdkafka takes any text for a password or a key, so its complaints never quote one. */
static bool apply(rd_kafka_conf_t *conf, const struct kafka_property *property, struct error *error)
{
    char complaint[LONGEST_COMPLAINT];
    rd_kafka_conf_res_t result =
        rd_kafka_conf_set(conf, property->name, property->value, complaint, sizeof complaint);
    if (result == RD_KAFKA_CONF_UNKNOWN)
        return error_set(error, "librdkafka has no property \"%s\"; `kcat -X list` shows them all",
                         property->name);
    return result == RD_KAFKA_CONF_OK ||
           error_set(error, "librdkafka refuses it: %s; see `kcat -X list`", complaint);
}

struct shown_value {
    char text[64]; /* the start of it; empty if there is none */
};

static struct shown_value show(const rd_kafka_conf_t *conf, const char *name)
{
    struct shown_value value = {{0}};
    size_t size = sizeof value.text - 1;
    rd_kafka_conf_get(conf, name, value.text, &size);
    return value;
}

/* Judges a property by its effect, since properties have aliases and values have other
 * spellings. */
static bool is_allowed(const struct kafka_property *property, struct error *error)
{
    rd_kafka_conf_t *before = own_conf();
    rd_kafka_conf_t *after = own_conf();
    bool allowed = apply(after, property, error);
    for (const struct fixed_property *row = fixed; allowed && row < fixed + COUNT_OF(fixed);
         row++) {
        if (strcmp(show(before, row->name).text, show(after, row->name).text) != 0)
            allowed = error_set(error, "this cannot be changed: %s; remove the line", row->reason);
    }
    rd_kafka_conf_destroy(after);
    rd_kafka_conf_destroy(before);
    return allowed;
}

static bool starts_with(const char *name, const char *prefix)
{
    return slice_starts_with(slice_from_text(name), slice_from_text(prefix));
}

static const struct kafka_property *find(const struct kafka_properties *properties,
                                         const char *prefix)
{
    for (size_t i = 0; i < properties->count; i++) {
        if (starts_with(properties->items[i].name, prefix))
            return &properties->items[i];
    }
    return NULL;
}

/* A key has '-' where '_' was written. Other clients write either for librdkafka's dots. */
static char *property_name(const char *key)
{
    char *name = memory_strdup(strchr(key, '.') + 1);
    for (char *dash = strchr(name, '-'); dash; dash = strchr(dash, '-'))
        *dash = '.';
    if (strcmp(name, "log.level") == 0)
        *strchr(name, '.') = '_'; /* librdkafka spells this one with an underscore */
    return name;
}

static bool names_a_file(const char *name, const char *value)
{
    if (strcmp(name, "ssl.ca.location") == 0)
        return strcmp(value, "probe") != 0;
    const char *last_word = strrchr(name, '.');
    return last_word && (strcmp(last_word, ".location") == 0 || strcmp(last_word, ".keytab") == 0);
}

/* librdkafka knows the SASL mechanisms only in capitals, and says so only when it starts. */
static char *property_value(const char *name, const char *text)
{
    char *value = memory_strdup(text);
    for (char *letter = value; *letter && starts_with(name, "sasl.mechanism"); letter++)
        *letter = (char)toupper((unsigned char)*letter);
    return value;
}

static bool is_new(const struct kafka_properties *properties, const char *name, struct error *error)
{
    for (size_t i = 0; i < properties->count; i++) {
        if (strcmp(properties->items[i].name, name) == 0)
            return error_set(error, "%s is already set; keep one of the two", name);
    }
    return true;
}

static bool parse_property(const struct setting_value *value, void *field, struct error *error)
{
    struct kafka_properties *properties = field;
    struct kafka_property property = {.name = property_name(value->key)};
    property.value = names_a_file(property.name, value->text)
                         ? setting_resolve_path(value, value->text, error)
                         : property_value(property.name, value->text);
    if (!property.value || !is_new(properties, property.name, error) ||
        !is_allowed(&property, error)) {
        free(property.value);
        free(property.name);
        return false;
    }
    property.key = memory_strdup(value->key);
    properties->items = memory_resize(properties->items, properties->count + 1, sizeof property);
    properties->items[properties->count++] = property;
    return true;
}

static void release_properties(void *field)
{
    struct kafka_properties *properties = field;
    for (size_t i = 0; i < properties->count; i++) {
        free(properties->items[i].value);
        free(properties->items[i].key);
        free(properties->items[i].name);
    }
    free(properties->items);
}

const struct setting_type kafka_setting_property = {
    .parse = parse_property, .release = release_properties, .is_discreet = true};

rd_kafka_conf_t *kafka_properties_apply(const struct kafka_properties *properties,
                                        struct error *error)
{
    rd_kafka_conf_t *conf = own_conf();
    for (size_t i = 0; i < properties->count; i++) {
        if (!apply(conf, &properties->items[i], error)) {
            rd_kafka_conf_destroy(conf);
            return NULL;
        }
    }
    return conf;
}

/* Takes `conf`. A producer that has no brokers and may fetch no ticket or token calls nobody. */
static bool start_and_stop(rd_kafka_conf_t *conf, struct error *error)
{
    char unsupported[LONGEST_COMPLAINT]; /* ignored: a missing feature need not be turned off */
    rd_kafka_conf_set(conf, "sasl.kerberos.min.time.before.relogin", "0", unsupported,
                      sizeof unsupported);
    rd_kafka_conf_set(conf, "sasl.oauthbearer.method", "default", unsupported, sizeof unsupported);
    rd_kafka_t *handle = kafka_conf_start(conf, error);
    if (handle)
        rd_kafka_destroy(handle);
    return handle;
}

static bool protocol_suits_keys(const struct kafka_properties *properties, const char *protocol,
                                struct error *error)
{
    const struct kafka_property *tls = find(properties, "ssl.");
    if (tls && !strstr(protocol, "ssl"))
        return error_set(error,
                         "kafka.%s has no effect, and records would go unencrypted; set "
                         "kafka.security.protocol to ssl or sasl_ssl",
                         tls->name);
    const struct kafka_property *sasl = find(properties, "sasl.");
    if (sasl && !strstr(protocol, "sasl"))
        return error_set(error, "kafka.%s has no effect; set kafka.security.protocol to sasl_ssl",
                         sasl->name);
    return true;
}

static bool files_are_readable(const struct kafka_properties *properties, struct error *error)
{
    for (size_t i = 0; i < properties->count; i++) {
        const struct kafka_property *property = &properties->items[i];
        if (names_a_file(property->name, property->value) && eaccess(property->value, R_OK) != 0)
            return files_explain(error, "read", property->value);
    }
    return true;
}

bool kafka_properties_check(const struct kafka_properties *properties, struct error *error)
{
    rd_kafka_conf_t *conf = kafka_properties_apply(properties, error);
    if (!conf)
        return false;
    struct shown_value protocol = show(conf, "security.protocol");
    /* TLS and SASL may need a credential, which only the service has. */
    kafka_conf_set(conf, "security.protocol", "plaintext");
    return start_and_stop(conf, error) && protocol_suits_keys(properties, protocol.text, error) &&
           files_are_readable(properties, error);
}

bool kafka_properties_try(const struct kafka_properties *properties, struct error *error)
{
    rd_kafka_conf_t *conf = kafka_properties_apply(properties, error);
    return conf && start_and_stop(conf, error);
}
