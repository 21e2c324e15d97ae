/* Walks JSON that stands for a protobuf message, as OTLP's and Loki's does. There `null` is the
 * same as an empty container, and a key may be spelt like logRecords or like log_records.
 *
 * A reader takes one whole value at the cursor, and gives false if that is malformed. */
#pragma once

#include "input/http/entry_writer.h"
#include "record/parse/json/json_text.h"

typedef bool json_reader(struct json_cursor *cursor, void *context);
typedef bool json_member_reader(struct json_cursor *cursor, struct slice key, void *context);

struct json_member {
    const char *key;
    json_reader *read;
};

/* An object with a list of records, or of further groups, and perhaps with labels for them. */
struct json_group {
    struct json_member labels, list;
    bool is_extensible; /* its protocol allows unknown keys beside known ones */
};

/* Whether the request is JSON rather than protobuf. */
static inline bool json_walk_applies(const struct push *push)
{
    return slice_equals(push->media_type, SLICE("application/json"));
}

/* Reads a body that is one group. */
bool json_walk_request(struct slice body, struct json_group group, void *context,
                       struct entry_writer *writer);

/* Reads a group as a pair. If it has no records, but an unknown key that may hold some, the request
 * is refused, since a success would make the sender discard them. */
bool json_walk_group(struct json_cursor *cursor, struct json_group group, void *context,
                     struct entry_writer *writer);

bool json_walk_array(struct json_cursor *cursor, json_reader *read_item, void *context);
bool json_walk_object(struct json_cursor *cursor, json_member_reader *read, void *context);

/* Reads two members of an object in this order, whatever theirs is, and skips the others. One that
 * is missing is read as `null`, and `first` may be zeroed. If the second repeats, the object is
 * malformed. */
bool json_walk_pair(struct json_cursor *cursor, struct json_member first, struct json_member second,
                    void *context);

/* Reads a record. If `read` cannot, but it is JSON, the record alone is rejected with `why`. */
bool json_walk_record(struct json_cursor *cursor, json_reader *read, void *context,
                      struct entry_writer *writer, const char *why);

/* `name` is in lowerCamelCase. */
bool json_walk_key_is(struct slice key, const char *name);

bool json_walk_skip(struct json_cursor *cursor);
bool json_walk_null(struct json_cursor *cursor);

/* Takes a string, a number or a word. `null` gives the empty text. One with escapes is undone into
 * `scratch`. */
bool json_walk_text(struct json_cursor *cursor, struct buffer *scratch, struct slice *text);

/* Takes nanoseconds since the epoch, and gives microseconds. What is no such time gives 0. */
bool json_walk_time(struct json_cursor *cursor, int64_t *time);
