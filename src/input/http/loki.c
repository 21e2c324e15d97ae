/* Loki's push protocol, and its JSON. */
#include "input/http/json_walk.h"
#include "input/http/protobuf/protobuf.h"

/* Loki takes only strings as the values, but some clients send any JSON. */
static bool read_members(struct json_cursor *cursor, struct buffer *out)
{
    struct json_value object;
    if (json_walk_null(cursor))
        return true;
    if (!json_is_at(*cursor, '{') || !json_take_value(cursor, &object) ||
        object.kind != JSON_CONTAINER)
        return false;
    struct slice inside = slice_trim((struct slice){object.text.data + 1, object.text.length - 2});
    if (inside.length == 0)
        return true;
    if (object.is_plain)
        buffer_append(out, inside);
    else
        json_append_compact(out, inside);
    buffer_append_byte(out, ',');
    return true;
}

static bool read_line(struct json_cursor *cursor, struct entry_writer *writer, struct slice *line)
{
    json_skip_space(cursor);
    if (json_is_at(*cursor, '"'))
        return json_walk_text(cursor, &writer->line, line);
    struct json_value value;
    if (!json_take_value(cursor, &value))
        return false;
    *line = value.text;
    return true;
}

/* ["NANOSECONDS", "LINE"], perhaps with an object of metadata after them. */
static bool read_entry(struct json_cursor *cursor, void *context)
{
    struct entry_writer *writer = context;
    int64_t time;
    struct slice line;
    return json_take_mark(cursor, '[') && json_walk_time(cursor, &time) &&
           json_take_mark(cursor, ',') && read_line(cursor, writer, &line) &&
           (!json_take_mark(cursor, ',') || read_members(cursor, &writer->attributes)) &&
           json_take_mark(cursor, ']') && entry_writer_add(writer, time, ENTRY_NO_SEVERITY, line);
}

static bool read_or_reject_entry(struct json_cursor *cursor, void *writer)
{
    return json_walk_record(cursor, read_entry, writer, writer,
                            "an entry is not a list of a time, a line and perhaps an object");
}

static bool read_entries(struct json_cursor *cursor, void *writer)
{
    return json_walk_array(cursor, read_or_reject_entry, writer);
}

/* Labels that cannot be read are left out, and cost no record. */
static bool read_labels(struct json_cursor *cursor, void *context)
{
    struct entry_writer *writer = context;
    struct json_cursor start = *cursor;
    entry_writer_begin_labels(writer);
    if (read_members(cursor, &writer->labels))
        return true;
    writer->lacks_labels = true;
    *cursor = start;
    return json_walk_skip(cursor);
}

static bool read_stream(struct json_cursor *cursor, void *writer)
{
    struct json_group group = {.labels = {"stream", read_labels}, .list = {"values", read_entries}};
    return json_walk_group(cursor, group, writer, writer);
}

static bool read_streams(struct json_cursor *cursor, void *writer)
{
    return json_walk_array(cursor, read_stream, writer);
}

static bool claims(struct slice path)
{
    return slice_equals(path, SLICE("/loki/api/v1/push"));
}

static bool decode(struct push *push, struct slice *body, bool is_last, struct error *error)
{
    (void)is_last;
    struct entry_writer writer = {.push = push, .error = error};
    struct json_group request = {.list = {"streams", read_streams}};
    bool decoded = json_walk_applies(push) ? json_walk_request(*body, request, &writer, &writer)
                                           : loki_protobuf_decode(&writer, *body);
    entry_writer_release(&writer);
    *body = slice_after(*body, body->length);
    return decoded;
}

/*
 * Reports success even if some entries were rejected, since after an error a client may send the
 * others again.
 */
static void answer(const struct push *push, struct push_reply *reply)
{
    (void)push;
    reply->status = 204;
}

static bool answer_probe(const struct push_probe *probe, struct push_reply *reply)
{
    if (!slice_equals(probe->path, SLICE("/ready")) ||
        !(slice_equals(probe->method, SLICE("GET")) || slice_equals(probe->method, SLICE("HEAD"))))
        return false;
    reply->status = 200;
    reply->media_type = "text/plain";
    buffer_append(&reply->body, SLICE("ready\n"));
    return true;
}

const struct push_protocol loki_protocol = {
    .claims = claims, .decode = decode, .answer = answer, .answer_probe = answer_probe};
