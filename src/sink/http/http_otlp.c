/* OpenTelemetry's OTLP over HTTP, in its JSON encoding. Each record has a resource of its own, so
 * that any choice of records makes a request. Compression takes out the repetition. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "base/escape.h"
#include "record/priority.h"
#include "sink/http/http_json.h"
#include "sink/http/http_protocol.h"

enum { TRACE_ID_LENGTH = 32, SPAN_ID_LENGTH = 16 };

/* As OpenTelemetry's data model for logs maps syslog. */
static const uint8_t severity_numbers[SEVERITY_COUNT] = {21, 19, 18, 17, 13, 10, 9, 5};

static const char *prepare(struct http_encoder *encoder, const struct sink_setup *setup)
{
    (void)encoder;
    return ((const struct http_settings *)setup->settings)->url.path.length ? NULL : "/v1/logs";
}

static void append_between(struct buffer *out, const char *before, struct slice text,
                           const char *after)
{
    buffer_append(out, slice_from_text(before));
    buffer_append(out, text);
    buffer_append(out, slice_from_text(after));
}

/* Ends a list whose elements each have a comma after them. */
static void end_list(struct buffer *out)
{
    out->length -= out->data[out->length - 1] == ',';
    buffer_append_byte(out, ']');
}

static void append_string(struct slice text, struct buffer *out)
{
    buffer_append(out, SLICE("{\"stringValue\":\""));
    escape_json(out, text);
    buffer_append(out, SLICE("\"}"));
}

static bool is_finite(struct slice number)
{
    char *text = slice_to_text(number);
    bool fits = isfinite(strtod(text, NULL));
    free(text);
    return fits;
}

/* A number that neither of OTLP's types can hold goes as text. */
static void append_literal(struct slice word, struct buffer *out)
{
    struct slice digits = slice_after(word, word.data[0] == '-');
    uint64_t ignored = 0;
    if (word.data[0] == 'n')
        buffer_append(out, SLICE("{}"));
    else if (word.data[0] == 't' || word.data[0] == 'f')
        append_between(out, "{\"boolValue\":", word, "}");
    else if (decimal_parse(digits, INT64_MAX, &ignored))
        append_between(out, "{\"intValue\":\"", word, "\"}");
    else if (decimal_span(digits) < digits.length && is_finite(word))
        append_between(out, "{\"doubleValue\":", word, "}");
    else
        append_string(word, out);
}

/* A field's JSON is valid and compact, and no deeper than JSON_MOST_DEPTH. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void append_json(struct json_cursor *cursor, struct buffer *out)
{
    struct json_value value;
    if (json_is_at(*cursor, '{')) {
        buffer_append(out, SLICE("{\"kvlistValue\":{\"values\":["));
        for (struct slice key; http_json_next_key(cursor, &key);) {
            append_between(out, "{\"key\":\"", key, "\",\"value\":");
            append_json(cursor, out);
            buffer_append(out, SLICE("},"));
        }
    } else if (json_is_at(*cursor, '[')) {
        buffer_append(out, SLICE("{\"arrayValue\":{\"values\":["));
        while (http_json_next_element(cursor)) {
            append_json(cursor, out);
            buffer_append_byte(out, ',');
        }
    } else {
        if (!json_take_value(cursor, &value))
            buffer_append(out, SLICE("{}"));
        else if (value.kind == JSON_LITERAL)
            append_literal(value.text, out);
        else
            append_between(out, "{\"stringValue\":\"", value.text, "\"}");
        return;
    }
    end_list(out);
    buffer_append(out, SLICE("}}"));
}

static void append_attribute(struct field field, struct buffer *out)
{
    buffer_append(out, SLICE("{\"key\":\""));
    escape_json(out, field.key);
    buffer_append(out, SLICE("\",\"value\":"));
    struct json_cursor cursor = json_cursor_of(field.value);
    if (field.type == FIELD_JSON)
        append_json(&cursor, out);
    else
        append_string(field.value, out);
    buffer_append(out, SLICE("},"));
}

static void append_resource(const struct record *record, struct buffer *out)
{
    bool is_number = decimal_span(record->pid) == record->pid.length &&
                     !slice_starts_with(record->pid, SLICE("0"));
    const struct field attributes[] = {
        {SLICE("host.name"), record->host, FIELD_TEXT},
        {SLICE("service.name"), record->app, FIELD_TEXT},
        {SLICE("process.pid"), record->pid, is_number ? FIELD_JSON : FIELD_TEXT},
    };
    buffer_append(out, SLICE("{\"resource\":{\"attributes\":["));
    for (size_t i = 0; i < COUNT_OF(attributes); i++) {
        if (attributes[i].value.length)
            append_attribute(attributes[i], out);
    }
    end_list(out);
}

/* OTLP counts nanoseconds from 1970 in 64 bits, and 0 stands for an unknown time. */
static void append_time(const char *key, int64_t time, struct buffer *out)
{
    append_between(out, "\"", slice_from_text(key), "\":\"");
    buffer_append_decimal(
        out, time > 0 && (uint64_t)time <= UINT64_MAX / 1000 ? (uint64_t)time * 1000 : 0);
    buffer_append(out, SLICE("\","));
}

static bool is_id(struct field field, struct slice key, size_t length)
{
    bool fits =
        field.type == FIELD_TEXT && field.value.length == length && slice_equals(field.key, key);
    for (size_t i = 0; fits && i < length; i++)
        fits = isxdigit((unsigned char)field.value.data[i]);
    return fits;
}

static void append_fields(const struct record *record, struct buffer *out)
{
    struct slice trace = {0};
    struct slice span = {0};
    buffer_append(out, SLICE(",\"attributes\":["));
    /* These go before any fields with the same keys, since another logpond takes the first. */
    if (record->facility != FACILITY_USER)
        append_attribute(
            (struct field){SLICE("facility"), priority_facility_name(record->facility), FIELD_TEXT},
            out);
    if (record->msgid.length)
        append_attribute((struct field){SLICE("msgid"), record->msgid, FIELD_TEXT}, out);
    for (size_t i = 0; i < record->field_count; i++) {
        struct field field = record->fields[i];
        if (is_id(field, SLICE("trace_id"), TRACE_ID_LENGTH))
            trace = field.value;
        else if (is_id(field, SLICE("span_id"), SPAN_ID_LENGTH))
            span = field.value;
        else if (i < record_fields_beside_message(record))
            append_attribute(field, out);
    }
    end_list(out);
    if (trace.length)
        append_between(out, ",\"traceId\":\"", trace, "\"");
    if (span.length)
        append_between(out, ",\"spanId\":\"", span, "\"");
}

static void append(struct http_encoder *encoder, const struct record *record, struct buffer *out)
{
    (void)encoder;
    append_resource(record, out);
    buffer_append(out,
                  SLICE("},\"scopeLogs\":[{\"scope\":{\"name\":\"logpond\"},\"logRecords\":[{"));
    append_time("timeUnixNano", record->time, out);
    append_time("observedTimeUnixNano", record->received, out);
    buffer_append(out, SLICE("\"severityNumber\":"));
    buffer_append_decimal(out, severity_numbers[record->severity]);
    append_between(out, ",\"severityText\":\"", priority_severity_name(record->severity),
                   "\",\"body\":");
    append_string(record->message, out);
    append_fields(record, out);
    buffer_append(out, SLICE("}]}]},"));
}

/* A partial success must not be sent again, and does not say which records it rejects. If that is
 * all of them, a repeat doubles nothing, and it is a refusal like any other. */
static void read_reply(struct http_post *request)
{
    struct slice partial = http_json_member(request->reply.body, SLICE("partialSuccess"));
    uint64_t rejected = 0;
    decimal_parse(http_json_member(partial, SLICE("rejectedLogRecords")), UINT64_MAX, &rejected);
    if (rejected)
        http_post_quote(request, "the receiver answered with a partial success",
                        http_json_member(partial, SLICE("errorMessage")), &request->error);
    if (rejected >= request->count) {
        error_add_fix(&request->error, "if it rejects every record, check its limits and clock");
        request->error.code = SINK_REFUSED;
        request->verdict = HTTP_FAILED;
        return;
    }
    request->dropped = rejected;
    http_post_accept(request);
}

const struct http_protocol http_otlp_protocol = {
    .content_type = "application/json",
    .always_takes_gzip = true,
    .head = "{\"resourceLogs\":[",
    .tail = "]}",
    .prepare = prepare,
    .append = append,
    .read_reply = read_reply,
};
