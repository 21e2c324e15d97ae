/* OTLP's logs as JSON. */
#include <ctype.h>

#include "input/http/json_walk.h"
#include "input/http/otlp.h"
#include "record/reading.h"

struct decoder {
    struct entry_writer *writer;
    struct otlp_record record;
};

/* Where values are written. */
struct target {
    struct entry_writer *writer;
    struct buffer *out;
    int depth;
    struct slice *bare_string; /* if set, a string is given here instead */
};

static json_reader read_value, read_key_value;

static bool read_string(struct json_cursor *cursor, const struct target *target, char mark)
{
    struct slice text;
    if (!json_walk_text(cursor, &target->writer->scratch, &text))
        return false;
    entry_write_string(target->out, text, mark, entry_ceiling(target->writer->push));
    return true;
}

/* A number may come in quotes. NaN and Infinity keep theirs. */
static bool read_literal(struct json_cursor *cursor, const struct target *target)
{
    struct slice text;
    if (!json_walk_text(cursor, &target->writer->scratch, &text))
        return false;
    if (json_is_literal(text)) {
        buffer_append(target->out, text);
        buffer_append_byte(target->out, ',');
    } else {
        entry_write_string(target->out, text, ',', entry_ceiling(target->writer->push));
    }
    return true;
}

static bool read_array_member(struct json_cursor *cursor, struct slice key, void *target)
{
    return json_walk_key_is(key, "values") ? json_walk_array(cursor, read_value, target)
                                           : json_walk_skip(cursor);
}

static bool read_map_member(struct json_cursor *cursor, struct slice key, void *target)
{
    return json_walk_key_is(key, "values") ? json_walk_array(cursor, read_key_value, target)
                                           : json_walk_skip(cursor);
}

static bool read_container(struct json_cursor *cursor, const struct target *target, bool is_map)
{
    struct target inner = {target->writer, target->out, target->depth + 1, NULL};
    buffer_append_byte(inner.out, is_map ? '{' : '[');
    if (inner.depth > OTLP_MOST_DEPTH ||
        !json_walk_object(cursor, is_map ? read_map_member : read_array_member, &inner))
        return false;
    entry_write_close(inner.out, is_map ? '}' : ']');
    return true;
}

/* An AnyValue has one member. Should there be more, the first counts. */
struct any_value {
    const struct target *target;
    bool is_read;
};

static bool read_value_member(struct json_cursor *cursor, struct slice key, void *context)
{
    struct any_value *value = context;
    const struct target *target = value->target;
    if (json_walk_null(cursor))
        return true;
    if (value->is_read)
        return json_walk_skip(cursor);
    value->is_read = true;
    if (json_walk_key_is(key, "stringValue") || json_walk_key_is(key, "bytesValue"))
        return target->bare_string ? json_walk_text(cursor, target->out, target->bare_string)
                                   : read_string(cursor, target, ',');
    if (json_walk_key_is(key, "intValue") || json_walk_key_is(key, "doubleValue") ||
        json_walk_key_is(key, "boolValue"))
        return read_literal(cursor, target);
    bool is_map = json_walk_key_is(key, "kvlistValue");
    if (is_map || json_walk_key_is(key, "arrayValue"))
        return read_container(cursor, target, is_map);
    value->is_read = false;
    return json_walk_skip(cursor);
}

static bool read_value(struct json_cursor *cursor, void *target)
{
    struct any_value value = {.target = target};
    if (!json_walk_object(cursor, read_value_member, &value))
        return false;
    if (!value.is_read && !value.target->bare_string)
        buffer_append(value.target->out, SLICE("null,"));
    return true;
}

static bool read_key(struct json_cursor *cursor, void *target)
{
    return read_string(cursor, target, ':');
}

static bool read_key_value(struct json_cursor *cursor, void *target)
{
    return json_walk_pair(cursor, (struct json_member){"key", read_key},
                          (struct json_member){"value", read_value}, target);
}

/* A KeyValue that is an attribute or a label. */
static bool read_member(struct json_cursor *cursor, void *context)
{
    struct target *target = context;
    size_t start = target->out->length;
    if (!read_key_value(cursor, target))
        return false;
    entry_writer_end_member(target->writer, target->out, start);
    return true;
}

static bool read_optional(struct json_cursor *cursor, struct entry_writer *writer,
                          struct buffer *out, struct slice key)
{
    struct slice text;
    if (!json_walk_text(cursor, &writer->scratch, &text))
        return false;
    otlp_write_optional(writer, out, key, text);
    return true;
}

/* Hex may come in either case, and an id of zeros is none. Other text stays as it is. */
static bool read_id(struct json_cursor *cursor, struct entry_writer *writer, struct slice key)
{
    struct slice id;
    if (!json_walk_text(cursor, &writer->scratch, &id))
        return false;
    bool is_hex = true, is_zero = true;
    for (size_t i = 0; i < id.length; i++) {
        is_hex &= isxdigit((unsigned char)id.data[i]) != 0;
        is_zero &= id.data[i] == '0';
    }
    if (is_zero)
        return true;
    struct buffer *out = &writer->attributes;
    size_t start = out->length;
    entry_writer_add_member(writer, out, key, id);
    for (size_t i = start; is_hex && i < out->length; i++)
        out->data[i] = (char)tolower((unsigned char)out->data[i]);
    return true;
}

static bool read_body(struct json_cursor *cursor, struct decoder *decoder)
{
    struct buffer *out = &decoder->writer->line;
    struct slice *line = &decoder->record.line;
    out->length = 0;
    *line = (struct slice){0};
    if (!read_value(cursor, &(struct target){decoder->writer, out, 0, line}))
        return false;
    if (line->length == 0 && out->length)
        *line = entry_written_value(out);
    return true;
}

static bool read_severity(struct json_cursor *cursor, struct decoder *decoder, bool is_name)
{
    struct otlp_record *record = &decoder->record;
    struct slice text;
    if (!json_walk_text(cursor, &decoder->writer->scratch, &text))
        return false;
    if (is_name) {
        uint8_t severity = otlp_severity_of_name(text);
        record->named_severity = severity == ENTRY_NO_SEVERITY ? record->named_severity : severity;
    } else if (reading_take_text(&text, SLICE("SEVERITY_NUMBER_"))) {
        /* Protobuf's own JSON writers give the name of the number. */
        if (record->named_severity == ENTRY_NO_SEVERITY)
            record->named_severity = otlp_severity_of_name(text);
    } else {
        decimal_parse(text, UINT64_MAX, &record->severity_number);
    }
    return true;
}

static bool read_record_member(struct json_cursor *cursor, struct slice key, void *context)
{
    struct decoder *decoder = context;
    struct entry_writer *writer = decoder->writer;
    if (json_walk_key_is(key, "timeUnixNano"))
        return json_walk_time(cursor, &decoder->record.time);
    if (json_walk_key_is(key, "observedTimeUnixNano"))
        return json_walk_time(cursor, &decoder->record.observed_time);
    if (json_walk_key_is(key, "severityNumber"))
        return read_severity(cursor, decoder, false);
    if (json_walk_key_is(key, "severityText"))
        return read_severity(cursor, decoder, true);
    if (json_walk_key_is(key, "body"))
        return read_body(cursor, decoder);
    if (json_walk_key_is(key, "attributes"))
        return json_walk_array(cursor, read_member,
                               &(struct target){.writer = writer, .out = &writer->attributes});
    if (json_walk_key_is(key, "traceId"))
        return read_id(cursor, writer, OTLP_TRACE_ID);
    if (json_walk_key_is(key, "spanId"))
        return read_id(cursor, writer, OTLP_SPAN_ID);
    if (json_walk_key_is(key, "eventName"))
        return read_optional(cursor, writer, &writer->attributes, OTLP_EVENT_NAME);
    return json_walk_skip(cursor);
}

static bool read_record(struct json_cursor *cursor, void *context)
{
    struct decoder *decoder = context;
    decoder->record = (struct otlp_record){.named_severity = ENTRY_NO_SEVERITY};
    return json_walk_object(cursor, read_record_member, decoder) &&
           otlp_add_record(decoder->writer, &decoder->record);
}

static bool read_or_reject_record(struct json_cursor *cursor, void *context)
{
    struct decoder *decoder = context;
    return json_walk_record(cursor, read_record, decoder, decoder->writer, OTLP_BAD_RECORD);
}

static bool read_records(struct json_cursor *cursor, void *decoder)
{
    return json_walk_array(cursor, read_or_reject_record, decoder);
}

/* A label that cannot be read is left out, and the records are kept. */
static bool read_label(struct json_cursor *cursor, void *context)
{
    struct entry_writer *writer = context;
    struct json_cursor start = *cursor;
    size_t length = writer->labels.length;
    if (read_member(cursor, &(struct target){.writer = writer, .out = &writer->labels}))
        return true;
    writer->labels.length = length;
    writer->lacks_labels = true;
    *cursor = start;
    return json_walk_skip(cursor);
}

static bool read_resource_member(struct json_cursor *cursor, struct slice key, void *writer)
{
    return json_walk_key_is(key, "attributes") ? json_walk_array(cursor, read_label, writer)
                                               : json_walk_skip(cursor);
}

static bool read_scope_member(struct json_cursor *cursor, struct slice key, void *context)
{
    struct entry_writer *writer = context;
    if (json_walk_key_is(key, "name"))
        return read_optional(cursor, writer, &writer->labels, OTLP_SCOPE_NAME);
    if (json_walk_key_is(key, "version"))
        return read_optional(cursor, writer, &writer->labels, OTLP_SCOPE_VERSION);
    return read_resource_member(cursor, key, writer);
}

static bool read_scope(struct json_cursor *cursor, void *context)
{
    struct decoder *decoder = context;
    entry_writer_begin_scope(decoder->writer);
    return json_walk_object(cursor, read_scope_member, decoder->writer);
}

static bool read_scope_logs(struct json_cursor *cursor, void *context)
{
    struct decoder *decoder = context;
    struct json_group group = {
        {"scope", read_scope}, {"logRecords", read_records}, .is_extensible = true};
    return json_walk_group(cursor, group, decoder, decoder->writer);
}

static bool read_scopes(struct json_cursor *cursor, void *context)
{
    struct decoder *decoder = context;
    entry_writer_share_labels(decoder->writer);
    return json_walk_array(cursor, read_scope_logs, decoder);
}

static bool read_resource(struct json_cursor *cursor, void *context)
{
    struct decoder *decoder = context;
    entry_writer_begin_labels(decoder->writer);
    return json_walk_object(cursor, read_resource_member, decoder->writer);
}

static bool read_resource_logs(struct json_cursor *cursor, void *context)
{
    struct decoder *decoder = context;
    struct json_group group = {
        {"resource", read_resource}, {"scopeLogs", read_scopes}, .is_extensible = true};
    return json_walk_group(cursor, group, decoder, decoder->writer);
}

static bool read_resources(struct json_cursor *cursor, void *decoder)
{
    return json_walk_array(cursor, read_resource_logs, decoder);
}

bool otlp_json_decode(struct entry_writer *writer, struct slice body)
{
    struct decoder decoder = {.writer = writer};
    struct json_group request = {.list = {"resourceLogs", read_resources}, .is_extensible = true};
    return json_walk_request(body, request, &decoder, writer);
}
