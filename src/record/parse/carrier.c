#include "record/parse/carrier.h"

#include "base/memory.h"
#include "base/short_slice.h"
#include "base/word_index.h"
#include "record/parse/json/json_fields.h"
#include "record/parse/level.h"
#include "record/priority.h"

enum {
    ONLY_LABEL = 1,   /* among a line's attributes, the key may mean anything */
    STAND_IN = 2,     /* it means something else, and so stays a field when it is used */
    SYSLOG_NUMBER = 4 /* a number under it is one of syslog's */
};

#define KEY(text, part, traits)                                                                    \
    {                                                                                              \
        {text, sizeof(text) - 1}, CARRIER_##part, traits                                           \
    }

/* For each part, the first usable key wins. */
static const struct known_key {
    struct slice text;
    uint8_t part;
    uint8_t traits;
} keys[] = {
    KEY("host.name", HOST, 0),
    KEY("_HOSTNAME", HOST, 0),
    KEY("host", HOST, ONLY_LABEL),
    KEY("hostname", HOST, 0),
    KEY("host_name", HOST, 0),
    KEY("k8s.node.name", HOST, STAND_IN),
    KEY("kubernetes.host", HOST, STAND_IN),
    KEY("kubernetes.pod_node_name", HOST, STAND_IN),
    KEY("kubernetes.node.name", HOST, STAND_IN),
    KEY("node_name", HOST, ONLY_LABEL | STAND_IN),
    KEY("instance", HOST, ONLY_LABEL | STAND_IN),

    KEY("service.name", APP, 0),
    KEY("SYSLOG_IDENTIFIER", APP, 0),
    KEY("app", APP, ONLY_LABEL),
    KEY("service_name", APP, 0),
    KEY("application", APP, ONLY_LABEL),
    KEY("service", APP, ONLY_LABEL),
    KEY("_COMM", APP, STAND_IN),
    KEY("appname", APP, STAND_IN),
    KEY("k8s.container.name", APP, STAND_IN),
    KEY("kubernetes.container_name", APP, STAND_IN),
    KEY("kubernetes.container.name", APP, STAND_IN),
    KEY("container.name", APP, STAND_IN),
    KEY("container_name", APP, STAND_IN),
    KEY("container", APP, ONLY_LABEL | STAND_IN),
    KEY("unit", APP, ONLY_LABEL | STAND_IN),
    KEY("job", APP, ONLY_LABEL | STAND_IN),

    KEY("process.pid", PID, 0),
    KEY("_PID", PID, 0),
    KEY("SYSLOG_PID", PID, 0),
    KEY("pid", PID, ONLY_LABEL),
    KEY("procid", PID, STAND_IN),

    KEY("msgid", MSGID, 0),

    KEY("PRIORITY", SEVERITY, SYSLOG_NUMBER),
    KEY("level", SEVERITY, 0),
    KEY("severity", SEVERITY, 0),
    KEY("detected_level", SEVERITY, 0),

    KEY("SYSLOG_FACILITY", FACILITY, SYSLOG_NUMBER),
    KEY("facility", FACILITY, 0),

    KEY("otel.scope.name", RELAY, ONLY_LABEL),

    KEY("trace_id", TRACE, 0),
    KEY("trace.id", TRACE, 0),
    KEY("traceID", TRACE, 0),
    KEY("traceId", TRACE, 0),
    KEY("traceid", TRACE, 0),
    KEY("TraceId", TRACE, 0),
    KEY("TRACE_ID", TRACE, 0),

    KEY("span_id", SPAN, 0),
    KEY("span.id", SPAN, 0),
    KEY("spanID", SPAN, 0),
    KEY("spanId", SPAN, 0),
    KEY("spanid", SPAN, 0),
    KEY("SpanId", SPAN, 0),
    KEY("SPAN_ID", SPAN, 0),
};

_Static_assert(COUNT_OF(keys) <= WORD_INDEX_MOST, "each key has a bit");

static struct word_index key_index;

static __attribute__((constructor)) void index_keys(void)
{
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        word_index_add(&key_index, keys[i].text, i);
}

ALWAYS_INLINE const struct known_key *find_key(struct slice key)
{
    for (uint64_t bits = word_index_rows(&key_index, key); bits; bits &= bits - 1) {
        const struct known_key *known = &keys[__builtin_ctzll(bits)];
        if (short_slice_equals(key, known->text))
            return known;
    }
    return NULL;
}

static bool is_usable(const struct known_key *known, const struct field *field, uint8_t *number)
{
    struct slice value = field->value;
    if (value.length == 0 || (field->type == FIELD_JSON && decimal_span(value) < value.length))
        return false;
    switch (known->part) {
    case CARRIER_APP: /* OpenTelemetry and Loki make this name up where none is set */
        return !slice_starts_with(value, SLICE("unknown_service"));
    case CARRIER_RELAY:
        return slice_equals(value, SLICE("logpond"));
    case CARRIER_SEVERITY:
        return level_parse_number(
                   value, known->traits & SYSLOG_NUMBER ? LEVEL_SCALE_SYSLOG : LEVEL_SCALE_UNKNOWN,
                   number) ||
               level_parse_name(value, number);
    case CARRIER_FACILITY: {
        struct error ignored;
        return (known->traits & SYSLOG_NUMBER || !decimal_span(value)) &&
               priority_parse_facility(value, number, &ignored);
    }
    default:
        return true;
    }
}

static bool is_better(uint8_t rank, struct carrier_choice other)
{
    return rank && (!other.rank || rank < other.rank);
}

/* Looks among the fields from `first` on. */
static void choose(const struct field_list *fields, size_t first, bool are_labels,
                   struct carrier_choice *choices)
{
    memset(choices, 0, CARRIER_PART_COUNT * sizeof *choices);
    for (size_t place = first; place < fields->count; place++) {
        const struct known_key *known = find_key(fields->fields[place].key);
        if (!known || (known->traits & ONLY_LABEL && !are_labels))
            continue;
        struct carrier_choice choice = {(uint32_t)place, (uint8_t)(known - keys + 1), 0};
        if (is_better(choice.rank, choices[known->part]) &&
            is_usable(known, &fields->fields[place], &choice.number))
            choices[known->part] = choice;
    }
}

/* What is not one whole object is kept as a text under `key`, and gives false. */
static bool add_members(struct slice json, struct slice key, struct field_list *fields)
{
    if (json.length == 0)
        return true;
    size_t first = fields->count;
    struct json_outcome outcome = json_fields_parse(json, fields);
    if (outcome.is_whole && !outcome.skipped_members)
        return true;
    fields->count = first;
    field_list_add(fields, (struct field){key, json, FIELD_TEXT});
    return false;
}

void carrier_read_labels(struct carrier_labels *labels, struct slice json)
{
    field_list_clear(&labels->fields);
    labels->has_unread_fields = !add_members(json, SLICE("labels"), &labels->fields);
    choose(&labels->fields, 0, true, labels->choices);
}

void carrier_begin(struct carrier *carrier, const struct carrier_labels *labels,
                   struct slice attributes, struct field_list *fields, struct record *record)
{
    size_t first = fields->count;
    record->has_unread_fields =
        !add_members(attributes, SLICE("attributes"), fields) || labels->has_unread_fields;
    choose(fields, first, false, carrier->choices);
    /* A relay gives the names as labels and the severity by itself, so its attributes with such
     * keys are only fields. */
    if (labels->choices[CARRIER_RELAY].rank)
        carrier->choices[CARRIER_HOST] = carrier->choices[CARRIER_APP] =
            carrier->choices[CARRIER_PID] = carrier->choices[CARRIER_SEVERITY] =
                (struct carrier_choice){0};
    for (size_t part = 0; part < CARRIER_PART_COUNT; part++) {
        if (is_better(labels->choices[part].rank, carrier->choices[part])) {
            carrier->choices[part] = labels->choices[part];
            carrier->choices[part].place += (uint32_t)fields->count;
        }
    }
    for (size_t i = 0; i < labels->fields.count; i++)
        field_list_add(fields, labels->fields.fields[i]);
    carrier->fields = fields;
    carrier->end = fields->count;
}

static struct slice value_of(const struct carrier *carrier, enum carrier_part part)
{
    struct carrier_choice choice = carrier->choices[part];
    return choice.rank ? carrier->fields->fields[choice.place].value : (struct slice){0};
}

/* Whether the carrier has the part under a key that means just that. */
static bool states(const struct carrier *carrier, enum carrier_part part)
{
    uint8_t rank = carrier->choices[part].rank;
    return rank && !(keys[rank - 1].traits & STAND_IN);
}

/* An `instance` is often "web1:9100". */
static struct slice without_port(struct slice host)
{
    const char *colon = host.length ? memchr(host.data, ':', host.length) : NULL;
    if (!colon || colon == host.data)
        return host;
    struct slice port = slice_between(colon + 1, host.data + host.length);
    return decimal_span(port) == port.length ? slice_between(host.data, colon) : host;
}

void carrier_give_names(const struct carrier *carrier, struct record *record)
{
    if (record->host.length == 0) {
        struct slice host = value_of(carrier, CARRIER_HOST);
        record->host = states(carrier, CARRIER_HOST) ? host : without_port(host);
    }
    if (record->app.length == 0)
        record->app = value_of(carrier, CARRIER_APP);
    if (record->pid.length == 0)
        record->pid = value_of(carrier, CARRIER_PID);
    if (record->msgid.length == 0)
        record->msgid = value_of(carrier, CARRIER_MSGID);
}

bool carrier_give_priority(const struct carrier *carrier, struct record *record)
{
    if (carrier->choices[CARRIER_FACILITY].rank)
        record->facility = carrier->choices[CARRIER_FACILITY].number;
    if (carrier->choices[CARRIER_SEVERITY].rank)
        record->severity = carrier->choices[CARRIER_SEVERITY].number;
    return carrier->choices[CARRIER_SEVERITY].rank;
}

bool carrier_allows_app(const struct carrier *carrier, struct slice app)
{
    return !states(carrier, CARRIER_APP) || slice_equals(value_of(carrier, CARRIER_APP), app);
}

static bool is_taken(const struct carrier *carrier, enum carrier_part part, bool are_defaults,
                     const struct record *record)
{
    if (!states(carrier, part))
        return false;
    if (part == CARRIER_RELAY)
        return true;
    if (part >= CARRIER_SEVERITY)
        return carrier->choices[part].number ==
               (part == CARRIER_SEVERITY ? record->severity : record->facility);
    const struct slice names[] = {record->host, record->app, record->pid, record->msgid};
    return are_defaults || slice_equals(value_of(carrier, part), names[part]);
}

/* The members of a message that stays JSON are read from it again by stores and relays. So they
 * keep their keys and stay last, and such an id gets a copy before them. Gives whether that is so.
 */
static bool respell_id(const struct carrier *carrier, enum carrier_part part,
                       struct carrier_choice own, size_t first_member, struct field *copy)
{
    struct field *fields = carrier->fields->fields;
    struct slice key = part == CARRIER_TRACE ? SLICE("trace_id") : SLICE("span_id");
    if (carrier->choices[part].rank) {
        fields[carrier->choices[part].place].key = key;
        bool is_repeat = own.rank && slice_equals(fields[own.place].value, value_of(carrier, part));
        if (is_repeat && own.place < first_member)
            fields[own.place].key.data = NULL;
        else if (is_repeat && slice_equals(fields[own.place].key, key))
            fields[carrier->choices[part].place].key.data = NULL;
    } else if (own.rank && own.place < first_member) {
        fields[own.place].key = key;
    } else if (own.rank && !slice_equals(fields[own.place].key, key)) {
        *copy = (struct field){key, fields[own.place].value, fields[own.place].type};
        return true;
    }
    return false;
}

/* A field that is to go gets a key of NULL. */
void carrier_end(const struct carrier *carrier, bool are_defaults, struct record *record)
{
    struct field_list *list = carrier->fields;
    struct carrier_choice own[CARRIER_PART_COUNT];
    choose(list, carrier->end, false, own);
    /* An agent such as Fluent Bit is a carrier too, which puts its labels in the line. */
    struct slice *names[] = {&record->host, &record->app, &record->pid};
    for (enum carrier_part part = CARRIER_HOST; part <= CARRIER_PID; part++) {
        if (names[part]->length == 0 && own[part].rank)
            *names[part] = list->fields[own[part].place].value;
    }
    for (enum carrier_part part = CARRIER_TRACE; part <= CARRIER_SPAN; part++) {
        size_t first_member = list->count - record->message_field_count;
        struct field copy;
        if (!respell_id(carrier, part, own[part], first_member, &copy))
            continue;
        field_list_add(list, copy);
        struct field *at = &list->fields[first_member];
        memmove(at + 1, at, record->message_field_count * sizeof *at);
        *at = copy;
        own[CARRIER_SPAN].place += own[CARRIER_SPAN].place >= first_member;
    }
    for (enum carrier_part part = CARRIER_HOST; part < CARRIER_TRACE; part++) {
        if (is_taken(carrier, part, are_defaults, record))
            list->fields[carrier->choices[part].place].key.data = NULL;
    }
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        if (list->fields[i].key.data)
            list->fields[kept++] = list->fields[i];
    }
    list->count = kept;
}
