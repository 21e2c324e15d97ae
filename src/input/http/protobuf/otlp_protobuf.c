/* OTLP's logs as protobuf. */
#include "input/http/otlp.h"
#include "input/http/protobuf/otlp_value.h"
#include "input/http/protobuf/protobuf.h"
#include "proto/otlp.pb-c.h"

/* Writes a trace or span id in hex. An id of all zeros means that there is none. */
static void write_id(struct entry_writer *writer, struct slice key, ProtobufCBinaryData id)
{
    if (id.len == 0)
        return;
    struct buffer *out = &writer->attributes;
    size_t start = out->length;
    id.len = MIN(id.len, writer->push->max_record);
    entry_write_string(out, key, ':', SIZE_MAX);
    char *at = buffer_reserve(out, 2 * id.len + 3);
    unsigned any_bits = 0;
    *at++ = '"';
    for (size_t i = 0; i < id.len; i++) {
        any_bits |= id.data[i];
        *at++ = "0123456789abcdef"[id.data[i] >> 4];
        *at++ = "0123456789abcdef"[id.data[i] & 0xf];
    }
    *at++ = '"';
    *at++ = ',';
    buffer_end_at(out, any_bits ? at : out->data + start);
    entry_writer_end_member(writer, out, start);
}

static bool read_record(struct entry_writer *writer, struct message_pool *pool, struct slice bytes)
{
    const Otlp__Record *message = message_pool_unpack(pool, &otlp__record__descriptor, bytes);
    if (!message)
        return false;
    struct otlp_record record = {.time = (int64_t)(message->time / 1000),
                                 .observed_time = (int64_t)(message->observed_time / 1000),
                                 .named_severity =
                                     otlp_severity_of_name(message_bytes(message->severity_text)),
                                 .severity_number = message->severity_number};
    struct buffer *out = &writer->attributes;
    entry_writer_begin(writer);
    for (size_t i = 0; i < message->n_attributes; i++) {
        size_t start = out->length;
        if (!otlp_value_write_member(pool, out, message_bytes(message->attributes[i]), 0))
            return false;
        entry_writer_end_member(writer, out, start);
    }
    write_id(writer, OTLP_TRACE_ID, message->trace_id);
    write_id(writer, OTLP_SPAN_ID, message->span_id);
    otlp_write_optional(writer, out, OTLP_EVENT_NAME, message_bytes(message->event_name));
    return otlp_value_as_line(pool, &writer->line, message_bytes(message->body), &record.line) &&
           otlp_add_record(writer, &record);
}

/* A label that cannot be read is left out, and the records are kept. */
static void read_labels(struct entry_writer *writer, struct message_pool *pool,
                        const ProtobufCBinaryData *labels, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        size_t length = writer->labels.length;
        if (!otlp_value_write_member(pool, &writer->labels, message_bytes(labels[i]), 0)) {
            writer->labels.length = length;
            writer->lacks_labels = true;
        }
        entry_writer_end_member(writer, &writer->labels, length);
    }
}

static void read_resource(struct entry_writer *writer, struct message_pool *pool,
                          struct slice bytes)
{
    message_pool_reset(pool, writer->push);
    const Otlp__List *resource = message_pool_unpack(pool, &otlp__list__descriptor, bytes);
    entry_writer_begin_labels(writer);
    if (resource)
        read_labels(writer, pool, resource->items, resource->n_items);
    else
        writer->lacks_labels = true;
    entry_writer_share_labels(writer);
}

static void read_scope(struct entry_writer *writer, struct message_pool *pool, struct slice bytes)
{
    message_pool_reset(pool, writer->push);
    const Otlp__Scope *scope = message_pool_unpack(pool, &otlp__scope__descriptor, bytes);
    entry_writer_begin_scope(writer);
    if (scope) {
        otlp_write_optional(writer, &writer->labels, OTLP_SCOPE_NAME, message_bytes(scope->name));
        otlp_write_optional(writer, &writer->labels, OTLP_SCOPE_VERSION,
                            message_bytes(scope->version));
        read_labels(writer, pool, scope->attributes, scope->n_attributes);
    } else {
        writer->lacks_labels = true;
    }
}

static void read_resource_logs(struct entry_writer *writer, struct message_pool *pool,
                               const Otlp__ResourceLogs *logs)
{
    /* Loki's request has the same shape, with a text here. No protobuf starts with a brace. */
    if (slice_starts_with(message_bytes(logs->resource), SLICE("{")))
        entry_writer_refuse(writer, "the body is Loki's protobuf, not OTLP's");
    message_check_shape(&logs->base, logs->n_scope_logs, writer);
    read_resource(writer, pool, message_bytes(logs->resource));
    for (size_t i = 0; i < logs->n_scope_logs && !writer->has_failed; i++) {
        const Otlp__ScopeLogs *scope = logs->scope_logs[i];
        message_check_shape(&scope->base, scope->n_records, writer);
        read_scope(writer, pool, message_bytes(scope->scope));
        for (size_t j = 0; j < scope->n_records && !writer->has_failed; j++) {
            message_pool_reset(pool, writer->push);
            if (!read_record(writer, pool, message_bytes(scope->records[j])) && !writer->has_failed)
                push_reject(writer->push, pool->ran_out ? MESSAGE_POOL_RAN_OUT : OTLP_BAD_RECORD);
        }
    }
}

bool otlp_protobuf_decode(struct entry_writer *writer, struct slice body)
{
    struct message_pool whole = {0}, part = {0};
    message_pool_reset(&whole, writer->push);
    const Otlp__Request *request =
        message_pool_unpack_request(&whole, &otlp__request__descriptor, body, writer->error);
    if (request)
        message_check_shape(&request->base, request->n_resource_logs, writer);
    for (size_t i = 0; request && i < request->n_resource_logs && !writer->has_failed; i++)
        read_resource_logs(writer, &part, request->resource_logs[i]);
    message_pool_release(&part);
    message_pool_release(&whole);
    return request && !writer->has_failed;
}

/* Sets `field` of the message to the text, which must be UTF-8 for a client to read it. */
static bool reply_with(struct push_reply *reply, const ProtobufCMessage *message,
                       ProtobufCBinaryData *field, const char *text)
{
    struct buffer valid = {0};
    escape_binary(&valid, slice_from_text(text));
    *field = (ProtobufCBinaryData){valid.length, (uint8_t *)valid.data};
    char *room = buffer_reserve(&reply->body, protobuf_c_message_get_packed_size(message));
    reply->body.length += protobuf_c_message_pack(message, (uint8_t *)room);
    reply->media_type = "application/x-protobuf";
    buffer_free(&valid);
    return true;
}

bool otlp_protobuf_answer(const struct push *push, struct push_reply *reply)
{
    Otlp__Response response = OTLP__RESPONSE__INIT;
    Otlp__PartialSuccess partial = OTLP__PARTIAL_SUCCESS__INIT;
    partial.rejected = push->rejected;
    response.partial_success = push->rejected ? &partial : NULL;
    return reply_with(reply, &response.base, &partial.why,
                      push->rejected ? push->first_rejection.text : "");
}

bool otlp_protobuf_refuse(const char *why, struct push_reply *reply)
{
    Otlp__Status status = OTLP__STATUS__INIT;
    return reply_with(reply, &status.base, &status.why, why);
}
