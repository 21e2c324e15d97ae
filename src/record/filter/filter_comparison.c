#include "record/filter/filter_comparison.h"

#include "base/decimal.h"
#include "record/priority.h"
#include "record/time/timestamp.h"

static bool holds_any(struct slice text, const char *bytes)
{
    for (; *bytes; bytes++) {
        if (memchr(text.data, *bytes, text.length))
            return true;
    }
    return false;
}

static bool is_enclosed(struct slice text, char first, char last)
{
    return text.length > 2 && text.data[0] == first && text.data[text.length - 1] == last;
}

static bool make_regex(struct filter_node *node, struct filter_token value, size_t *offset,
                       struct error *error)
{
    if (value.kind == TOKEN_BARE && is_enclosed(value.text, '/', '/'))
        return error_set(error, "a pattern goes in quotes, not slashes; write \"%.*s\"",
                         (int)value.text.length - 2, value.text.data + 1);
    node->kind = FILTER_REGEX;
    filter_node_set_text(node, slice_to_text(value.text));
    node->regex = regex_compile(value.text, node->ignores_case, offset, error);
    *offset += value.kind == TOKEN_QUOTED;
    return node->regex != NULL;
}

static bool make_text(struct filter_node *node, struct slice value, struct error *error)
{
    if (node->relation != FILTER_EQUAL)
        return error_set(error, "this field is text, which has no order; use =, != or ~");
    if (!glob_check(value, error))
        return false;
    char *literal = glob_literal(value);
    node->kind = literal ? FILTER_TEXT : FILTER_GLOB;
    filter_node_set_text(node, literal ? literal : slice_to_text(value));
    return true;
}

static bool make_number_or_text(struct filter_node *node, struct filter_token value,
                                struct error *error)
{
    bool is_number = number_parse(value.text, &node->number);
    if (node->relation == FILTER_EQUAL && (!is_number || value.kind == TOKEN_QUOTED))
        return make_text(node, value.text, error);
    if (!is_number)
        return error_set(error, "\"%.*s\" is not a number; write one like 500 or 0.25, or use =",
                         SLICE_PRINTF(value.text));
    node->kind = FILTER_NUMBER;
    filter_node_set_text(node, slice_to_text(value.text));
    return number_parse(filter_node_text(node), &node->number);
}

static bool make_host(struct filter_node *node, struct slice value, struct error *error)
{
    struct network network;
    if (holds_any(value, "/") && network_parse(value, &network, error))
        return error_set(error, "host is a name, not an address; compare peer with a network");
    return make_text(node, value, error);
}

static bool make_peer(struct filter_node *node, struct slice value, struct error *error)
{
    struct address address;
    if (is_enclosed(value, '[', ']')) {
        struct slice inside = {value.data + 1, value.length - 2};
        if (address_parse(inside, &address))
            value = inside;
    }
    bool is_glob = holds_any(value, "*?[") && !holds_any(value, "/");
    if (is_glob || value.length == 0 || node->relation != FILTER_EQUAL)
        return make_text(node, value, error);
    node->kind = FILTER_NETWORK;
    return network_parse(value, &node->network, error);
}

static bool make_priority_glob(struct filter_node *node, struct slice pattern, struct error *error)
{
    if (!glob_check(pattern, error))
        return false;
    bool is_severity = node->property.kind == PROPERTY_SEVERITY;
    uint8_t count = is_severity ? SEVERITY_COUNT : FACILITY_COUNT;
    for (uint8_t i = 0; i < count; i++) {
        struct slice name = is_severity ? priority_severity_name(i) : priority_facility_name(i);
        if (glob_matches((struct glob){pattern, true}, name))
            node->priorities |= 1U << i;
    }
    if (!node->priorities)
        return error_set(error, "\"%.*s\" matches no %s; use a name such as %s",
                         SLICE_PRINTF(pattern), is_severity ? "severity" : "facility",
                         is_severity ? "warning" : "mail or local*");
    return true;
}

static bool make_priority(struct filter_node *node, struct slice value, struct error *error)
{
    node->kind = FILTER_PRIORITY;
    if (node->relation == FILTER_EQUAL && holds_any(value, "*?["))
        return make_priority_glob(node, value, error);

    bool is_severity = node->property.kind == PROPERTY_SEVERITY;
    uint8_t number = 0;
    if (!(is_severity ? priority_parse_severity : priority_parse_facility)(value, &number, error))
        return false;
    if (is_severity && node->relation != FILTER_EQUAL && decimal_span(value)) {
        struct slice name = priority_severity_name(number);
        return error_set(error,
                         "a worse severity has a lower number, so this could mean either; write "
                         "severity >= %.*s for %.*s or worse",
                         SLICE_PRINTF(name), SLICE_PRINTF(name));
    }
    for (int i = 0; i < (is_severity ? SEVERITY_COUNT : FACILITY_COUNT); i++) {
        if (filter_relation_holds(node->relation, is_severity ? number - i : i - number))
            node->priorities |= 1U << i;
    }
    return true;
}

/* Reads RFC 3339, but also accepts a space before the time of day, and text that stops after the
 * day or the minute. */
static bool read_time(struct slice value, int64_t *time, bool *is_shortened)
{
    char text[64] = "yyyy-mm-ddT00:00:00";
    size_t date_length = strlen("yyyy-mm-dd");
    if (value.length < date_length || value.length >= sizeof text)
        return false;
    *is_shortened = value.length == date_length || value.length == strlen("yyyy-mm-ddThh:mm");
    memcpy(text, value.data, value.length);
    if (text[date_length] == ' ')
        text[date_length] = 'T';

    struct slice whole = {text, *is_shortened ? strlen(text) : value.length};
    struct timestamp_reader reader = {.zone = zone_local()};
    return timestamp_read_rfc3339(&reader, whole, time) == whole.length;
}

static bool make_time(struct filter_node *node, struct slice value, struct error *error)
{
    node->kind = FILTER_TIME;
    bool is_shortened = false;
    if (!read_time(value, &node->time, &is_shortened))
        return error_set(error,
                         "\"%.*s\" is not a time; write it like 2026-03-04, 2026-03-04T05:06 or "
                         "2026-03-04T05:06:07+01:00",
                         SLICE_PRINTF(value));
    if (is_shortened && node->relation != FILTER_AT_LEAST && node->relation != FILTER_LESS)
        return error_set(error,
                         "\"%.*s\" could mean its start or all of it; use >= or <, or give the "
                         "time to the second",
                         SLICE_PRINTF(value));
    return true;
}

static bool make_test(struct filter_node *node, const struct filter_comparison *comparison,
                      size_t *offset, struct error *error)
{
    enum property_kind kind = node->property.kind;
    struct filter_token value = comparison->value;
    if (kind == PROPERTY_TIME || kind == PROPERTY_RECEIVED) {
        if (comparison->is_regex)
            return error_set(error, "a time is not text; compare it with >= and <");
        return make_time(node, value.text, error);
    }
    if (comparison->is_regex)
        return make_regex(node, value, offset, error);

    switch (kind) {
    case PROPERTY_SEVERITY:
    case PROPERTY_FACILITY:
        return make_priority(node, value.text, error);
    case PROPERTY_PID:
    case PROPERTY_FIELD:
        return make_number_or_text(node, value, error);
    case PROPERTY_PEER:
        return make_peer(node, value.text, error);
    case PROPERTY_HOST:
        return make_host(node, value.text, error);
    default:
        return make_text(node, value.text, error);
    }
}

/* A field may hold an address in the network, or the network itself, as a route does. */
static struct filter_node *add_network(struct filter_node *text, struct filter_token value)
{
    struct network network;
    if (text->kind != FILTER_TEXT || text->property.kind != PROPERTY_FIELD ||
        value.kind == TOKEN_QUOTED || !holds_any(value.text, "/") ||
        !network_parse(value.text, &network, &(struct error){0}))
        return text;
    text->next = filter_node_new(FILTER_NETWORK, NULL);
    text->next->property = text->property;
    text->next->relation = FILTER_EQUAL;
    text->next->network = network;
    return filter_node_new(FILTER_OR, text);
}

struct filter_node *filter_comparison_node(const struct filter_comparison *comparison,
                                           size_t *offset, struct error *error)
{
    enum property_kind kind = comparison->property.kind;
    struct filter_node *node = filter_node_new(FILTER_TEXT, NULL);
    node->property = comparison->property;
    node->relation = comparison->relation;
    node->ignores_case = kind == PROPERTY_HOST || kind == PROPERTY_PEER ||
                         kind == PROPERTY_SEVERITY || kind == PROPERTY_FACILITY;
    *offset = 0;
    if (make_test(node, comparison, offset, error))
        return add_network(node, comparison->value);
    filter_node_free(node);
    return NULL;
}
