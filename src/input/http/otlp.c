#include "input/http/otlp.h"

#include "input/http/json_walk.h"
#include "input/http/protobuf/protobuf.h"
#include "record/format/json_writer.h"
#include "record/parse/level.h"

uint8_t otlp_severity_of_name(struct slice name)
{
    uint8_t severity = ENTRY_NO_SEVERITY;
    level_parse_name(name, &severity);
    return severity;
}

bool otlp_add_record(struct entry_writer *writer, const struct otlp_record *record)
{
    uint8_t severity = record->named_severity;
    if (severity == ENTRY_NO_SEVERITY && record->severity_number) {
        writer->scratch.length = 0;
        buffer_append_decimal(&writer->scratch, record->severity_number);
        level_parse_number(buffer_slice(&writer->scratch), LEVEL_SCALE_OPENTELEMETRY, &severity);
    }
    return entry_writer_add(writer, record->time ? record->time : record->observed_time, severity,
                            record->line);
}

static bool claims(struct slice path)
{
    return slice_equals(path, SLICE("/v1/logs"));
}

static bool decode(struct push *push, struct slice *body, bool is_last, struct error *error)
{
    (void)is_last;
    struct entry_writer writer = {.push = push, .error = error};
    bool decoded = json_walk_applies(push) ? otlp_json_decode(&writer, *body)
                                           : otlp_protobuf_decode(&writer, *body);
    entry_writer_release(&writer);
    *body = slice_after(*body, body->length);
    return decoded;
}

static void answer(const struct push *push, struct push_reply *reply)
{
    reply->status = 200;
    if (!json_walk_applies(push) && otlp_protobuf_answer(push, reply))
        return;
    reply->media_type = "application/json";
    json_open(&reply->body, NULL, '{');
    if (push->rejected) {
        json_open(&reply->body, "partialSuccess", '{');
        json_number(&reply->body, "rejectedLogRecords", push->rejected);
        json_string(&reply->body, "errorMessage", slice_from_text(push->first_rejection.text));
        json_close(&reply->body, '}');
    }
    json_close(&reply->body, '}');
}

/* The body is a google.rpc.Status, of which OTLP uses only the message. */
static void refuse(const struct push *push, const char *why, struct push_reply *reply)
{
    if (!json_walk_applies(push) && otlp_protobuf_refuse(why, reply))
        return;
    reply->media_type = "application/json";
    json_open(&reply->body, NULL, '{');
    json_string(&reply->body, "message", slice_from_text(why));
    json_close(&reply->body, '}');
}

const struct push_protocol otlp_protocol = {
    .claims = claims, .decode = decode, .answer = answer, .refuse = refuse};
