/* Loki's push request as protobuf, in snappy's block format. */
#include "base/clock.h"
#include "input/http/json_walk.h"
#include "input/http/protobuf/message_pool.h"
#include "input/http/protobuf/protobuf.h"
#include "library/protobuf.h"
#include "proto/loki.pb-c.h"
#include "record/time/calendar.h"

/* Three bytes of snappy stand for at most 64. */
enum { MOST_SNAPPY_GROWTH = 22 };

/* A name is bare, or in quotes like a value. Go's escapes are near enough to JSON's: \xfc stays as
 * it is, which is how logpond writes such a byte. */
static bool take_label(struct json_cursor *cursor, struct entry_writer *writer)
{
    struct slice name, text;
    json_skip_space(cursor);
    if (json_is_at(*cursor, '"')) {
        if (!json_walk_text(cursor, &writer->line, &name))
            return false;
    } else {
        const char *start = cursor->at;
        while (cursor->at != cursor->end && *cursor->at != '=')
            cursor->at++;
        name = slice_trim(slice_between(start, cursor->at));
    }
    if (!json_take_mark(cursor, '=') || !json_walk_text(cursor, &writer->scratch, &text))
        return false;
    entry_writer_add_member(writer, &writer->labels, name, text);
    return true;
}

/* The text is like {a="b", c="d"}. Some clients do not escape a quote in a value; then the labels
 * before it count, and the whole text is kept as one more. */
static void read_labels(struct entry_writer *writer, struct slice text)
{
    struct json_cursor cursor = json_cursor_of(text);
    size_t good_length = 0;
    entry_writer_begin_labels(writer);
    bool is_good = json_take_mark(&cursor, '{');
    while (is_good && !json_take_mark(&cursor, '}')) {
        is_good = take_label(&cursor, writer) &&
                  (json_take_mark(&cursor, ',') || json_is_at(cursor, '}'));
        good_length = is_good ? writer->labels.length : good_length;
    }
    writer->labels.length = good_length;
    if (text.length && (!is_good || slice_trim(json_rest(cursor)).length))
        entry_writer_add_member(writer, &writer->labels, SLICE("labels"), text);
}

static int64_t read_time(struct message_pool *pool, struct slice bytes)
{
    const Loki__Time *time = message_pool_unpack(pool, &loki__time__descriptor, bytes);
    if (!time || time->seconds <= 0 || time->seconds >= CALENDAR_LATEST / SECOND)
        return 0;
    return time->seconds * SECOND + time->nanoseconds / 1000;
}

static void read_entry(struct entry_writer *writer, struct message_pool *pool, struct slice bytes)
{
    message_pool_reset(pool, writer->push);
    const Loki__Entry *entry = message_pool_unpack(pool, &loki__entry__descriptor, bytes);
    if (!entry) {
        push_reject(writer->push, pool->ran_out ? MESSAGE_POOL_RAN_OUT : "an entry is malformed");
        return;
    }
    entry_writer_begin(writer);
    for (size_t i = 0; i < entry->n_metadata; i++)
        entry_writer_add_member(writer, &writer->attributes,
                                message_bytes(entry->metadata[i]->name),
                                message_bytes(entry->metadata[i]->value));
    entry_writer_add(writer, read_time(pool, message_bytes(entry->time)), ENTRY_NO_SEVERITY,
                     message_bytes(entry->line));
}

/* The length that the body announces is checked before any memory is taken for it. */
static bool uncompress_body(const struct push *push, struct slice body, struct buffer *out,
                            struct error *error)
{
    size_t length = 0;
    bool has_length = snappy_uncompressed_length(body.data, body.length, &length) == SNAPPY_OK;
    if (has_length && length > push->max_request) {
        error_set(error, "the body unpacks to more than %zu bytes; send fewer records at a time",
                  push->max_request);
        error->code = PUSH_TOO_LARGE;
        return false;
    }
    if (!has_length || length / MOST_SNAPPY_GROWTH > body.length ||
        snappy_uncompress(body.data, body.length, buffer_reserve(out, length), &length) !=
            SNAPPY_OK)
        return error_set(error, "the body is not in snappy's block format; if it is JSON, send "
                                "Content-Type: application/json");
    out->length = length;
    return true;
}

bool loki_protobuf_decode(struct entry_writer *writer, struct slice body)
{
    struct buffer plain = {0};
    struct message_pool whole = {0}, part = {0};
    const Loki__Request *request = NULL;
    message_pool_reset(&whole, writer->push);
    if (body.length == 0 || uncompress_body(writer->push, body, &plain, writer->error))
        request = message_pool_unpack_request(&whole, &loki__request__descriptor,
                                              buffer_slice(&plain), writer->error);
    buffer_free(&plain);
    if (request)
        message_check_shape(&request->base, request->n_streams, writer);
    for (size_t i = 0; request && i < request->n_streams && !writer->has_failed; i++) {
        const Loki__Stream *stream = request->streams[i];
        /* OTLP's request has the same shape, with a resource here, whose first tag is this byte. */
        if (slice_starts_with(message_bytes(stream->labels), SLICE("\x0a")))
            entry_writer_refuse(writer, "the body is OTLP's protobuf, not Loki's");
        message_check_shape(&stream->base, stream->n_entries, writer);
        read_labels(writer, message_bytes(stream->labels));
        for (size_t j = 0; j < stream->n_entries && !writer->has_failed; j++)
            read_entry(writer, &part, message_bytes(stream->entries[j]));
    }
    message_pool_release(&part);
    message_pool_release(&whole);
    return request && !writer->has_failed;
}
