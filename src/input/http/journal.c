/* What systemd-journal-upload sends: the journal's export format, in a body with no bound. A field
 * is "NAME=value\n", or "NAME\n", a 64-bit length, the value and "\n". An empty line ends an entry.
 *
 * The uploader sends a refused body again for ever, so only broken framing is refused for good. */
#include <ctype.h>
#include <stdlib.h>

#include "base/decimal.h"
#include "base/hash.h"
#include "base/memory.h"
#include "input/http/entry_writer.h"
#include "input/http/journal_upload.h"
#include "input/http/push_protocol.h"
#include "record/priority.h"
#include "record/reading.h"
#include "record/time/calendar.h"

/* journald allows no longer field name. */
enum { LONGEST_NAME = 64 };

enum journal_stage { AT_FIELD, IN_TEXT_VALUE, IN_BINARY_VALUE };

struct journal_reader {
    enum journal_stage stage;
    uint64_t left; /* of a binary value */
    char name[LONGEST_NAME];
    size_t name_length;  /* 0 for a line that is no field */
    struct buffer value; /* of a field that spans calls, up to one byte past max-record */
    bool has_seen_field;
    bool has_seen_other;

    struct journal_upload *upload; /* NULL unless the first entry had a cursor */
    bool has_seen_entry;

    struct journal_entry {
        int64_t logged;  /* by the program's own account */
        int64_t written; /* to the journal */
        uint64_t cursor; /* its hash, or 0 */
        uint8_t severity;
        bool has_message;
        bool is_cut;
    } entry;
    struct buffer message;
    struct buffer attributes; /* a JSON object, with a comma in place of its closing brace */
};

static void free_reader(void *state)
{
    struct journal_reader *reader = state;
    if (reader->upload)
        journal_upload_end(reader->upload, false);
    buffer_free(&reader->value);
    buffer_free(&reader->message);
    buffer_free(&reader->attributes);
    free(reader);
}

static void begin_entry(struct journal_reader *reader)
{
    reader->entry = (struct journal_entry){.severity = ENTRY_NO_SEVERITY};
    buffer_clear(&reader->message);
    buffer_clear(&reader->attributes);
}

static bool is_repeat(struct journal_reader *reader, const struct push *push)
{
    uint64_t hash = hash_slice(reader->entry.cursor, buffer_slice(&reader->message));
    hash = hash_slice(hash, buffer_slice(&reader->attributes));
    /* One host may upload to two inputs, and each must get all. An input's name can change, so its
     * address tells them apart. */
    if (!reader->has_seen_entry && reader->entry.cursor)
        reader->upload =
            journal_upload_begin(hash_mix(hash_slice(hash, push->origin.peer), push->listener));
    reader->has_seen_entry = true;
    return reader->upload &&
           journal_upload_repeats(reader->upload, reader->entry.cursor ? hash : 0);
}

static void end_entry(struct journal_reader *reader, struct push *push)
{
    if (reader->attributes.length)
        reader->attributes.data[reader->attributes.length - 1] = '}';
    const struct journal_entry *read = &reader->entry;
    struct entry entry = {.time = read->logged ? read->logged : read->written,
                          .severity = read->severity,
                          .attributes = buffer_slice(&reader->attributes),
                          .line = buffer_slice(&reader->message)};
    /* Records are taken away as they come, so the limit on a whole request does not apply. */
    struct error too_large;
    if (!read->has_message && entry.attributes.length == 0) {
        if (read->is_cut)
            push_reject(push, "an entry has no field that could be kept");
    } else if (!is_repeat(reader, push)) {
        (read->is_cut ? push_add_cut_entry : push_add_entry)(push, &entry, &too_large);
    }
    begin_entry(reader);
}

static void add_attribute(struct journal_reader *reader, struct slice name, struct slice value,
                          size_t most)
{
    struct buffer *out = &reader->attributes;
    size_t before = out->length;
    bool fits = before + value.length < most;
    if (fits) {
        if (before == 0)
            buffer_append_byte(out, '{');
        entry_write_string(out, name, ':', SIZE_MAX);
        entry_write_string(out, value, ',', SIZE_MAX);
    }
    if (!fits || out->length > most) {
        out->length = before;
        reader->entry.is_cut = true;
    }
}

/* Takes the fields that are part of every record, and those that mean nothing away from the
 * journal, such as its cursor. */
static bool take_own_field(struct journal_reader *reader, struct slice name, struct slice value)
{
    struct journal_entry *entry = &reader->entry;
    uint64_t number = 0;
    if (slice_equals(name, SLICE("MESSAGE")) && !entry->has_message) {
        buffer_append(&reader->message, value);
        entry->has_message = true;
    } else if (slice_equals(name, SLICE("PRIORITY")) && entry->severity == ENTRY_NO_SEVERITY &&
               decimal_parse(value, SEVERITY_COUNT - 1, &number)) {
        entry->severity = (uint8_t)number;
    } else if (slice_equals(name, SLICE("_SOURCE_REALTIME_TIMESTAMP")) &&
               decimal_parse(value, CALENDAR_LATEST, &number)) {
        entry->logged = (int64_t)number;
    } else if (slice_equals(name, SLICE("__REALTIME_TIMESTAMP")) &&
               decimal_parse(value, CALENDAR_LATEST, &number)) {
        entry->written = (int64_t)number;
    } else if (slice_equals(name, SLICE("__CURSOR"))) {
        entry->cursor = hash_slice(1, value);
    } else {
        return slice_starts_with(name, SLICE("__")) ||
               slice_equals(name, SLICE("_SOURCE_MONOTONIC_TIMESTAMP")) ||
               slice_equals(name, SLICE("_SOURCE_BOOTTIME_TIMESTAMP"));
    }
    return true;
}

static void end_field(struct journal_reader *reader, const struct push *push, struct slice value)
{
    struct slice name = {reader->name, reader->name_length};
    if (name.length == 0)
        reader->entry.is_cut = true;
    else if (!take_own_field(reader, name, value))
        add_attribute(reader, name, value, push->max_record);
    buffer_clear(&reader->value);
    reader->stage = AT_FIELD;
}

/* Gives false if it takes more bytes to read the name, and the length if there is one. */
static bool begin_field(struct journal_reader *reader, struct slice *body)
{
    struct slice name = {body->data, 0};
    while (name.length < body->length && name.length <= LONGEST_NAME &&
           (isalnum((unsigned char)name.data[name.length]) || name.data[name.length] == '_'))
        name.length++;
    struct wire_reader after = {.rest = slice_after(*body, name.length)};
    uint8_t mark = name.length <= LONGEST_NAME ? wire_take_u8(&after) : 0;
    if (mark == '\n')
        reader->left = wire_take_u64(&after);
    if (after.failed)
        return false;
    if (name.length && (mark == '=' || mark == '\n')) {
        *body = after.rest;
        reader->has_seen_field = true;
    } else {
        name.length = 0;
        reader->has_seen_other = true;
    }
    memcpy(reader->name, name.data, name.length);
    reader->name_length = name.length;
    reader->stage = mark == '\n' ? IN_BINARY_VALUE : IN_TEXT_VALUE;
    return true;
}

/* Gives false if a binary value does not end where its length says. */
static bool take_value(struct journal_reader *reader, const struct push *push, struct slice *body)
{
    struct slice piece = *body;
    if (reader->stage == IN_BINARY_VALUE) {
        piece.length = reader->left < piece.length ? (size_t)reader->left : piece.length;
        reader->left -= piece.length;
    } else {
        const char *end = memchr(body->data, '\n', body->length);
        piece = end ? slice_between(body->data, end) : piece;
    }
    *body = slice_after(*body, piece.length);
    struct slice value = slice_head(piece, push->max_record + 1 - reader->value.length);
    if (reader->value.length || body->length == 0) {
        buffer_append(&reader->value, value);
        value = buffer_slice(&reader->value);
    }
    if (body->length == 0)
        return true;
    end_field(reader, push, value);
    return reading_take(body, '\n');
}

static bool end_body(struct journal_reader *reader, struct push *push, struct slice rest,
                     struct error *error)
{
    if (reader->has_seen_other && !reader->has_seen_field)
        return error_set(error, "the body is not in the journal's export format");
    if (rest.length || (reader->stage == IN_BINARY_VALUE && reader->left))
        return error_set(error, "the body ends in the middle of a journal field");
    if (reader->stage != AT_FIELD)
        end_field(reader, push, buffer_slice(&reader->value));
    end_entry(reader, push);
    return true;
}

static bool decode(struct push *push, struct slice *body, bool is_last, struct error *error)
{
    if (!push->state) {
        push->state = memory_zeroed(sizeof(struct journal_reader));
        push->free_state = free_reader;
        begin_entry(push->state);
    }
    struct journal_reader *reader = push->state;
    push_begin_run(push, PAYLOAD_ENTRY, (struct slice){0});
    while (body->length) {
        if (reader->stage != AT_FIELD) {
            if (!take_value(reader, push, body))
                return error_set(error, "the journal field %.*s is longer than its length says",
                                 (int)reader->name_length, reader->name);
        } else if (reading_take(body, '\n')) {
            end_entry(reader, push);
        } else if (!begin_field(reader, body)) {
            break;
        }
    }
    push->state_size =
        reader->value.capacity + reader->message.capacity + reader->attributes.capacity;
    if (is_last && !end_body(reader, push, *body, error))
        return false;
    if (!reader->upload || !journal_upload_has_diverged(reader->upload, is_last))
        return true;
    error_set(error, "the upload differs from the one that broke off before a restart, so nothing "
                     "was stored; try again");
    error->code = PUSH_TRY_AGAIN;
    return false;
}

static bool claims(struct slice path)
{
    return slice_equals(path, SLICE("/upload"));
}

static void add_bookmark(const struct push *push, uint64_t count, struct batch_builder *batch)
{
    const struct journal_reader *reader = push->state;
    if (reader->upload)
        journal_upload_save(reader->upload, count, batch);
}

static void note_safe(const struct push *push, uint64_t count)
{
    const struct journal_reader *reader = push->state;
    if (reader && reader->upload)
        journal_upload_note_safe(reader->upload, count);
}

static void answer(const struct push *push, struct push_reply *reply)
{
    struct journal_reader *reader = push->state;
    if (reader->upload)
        journal_upload_end(reader->upload, true);
    reader->upload = NULL;
    reply->status = 202;
    reply->media_type = "text/plain";
    buffer_append(&reply->body, SLICE("OK.\n"));
}

const struct push_protocol journal_protocol = {.claims = claims,
                                               .decode = decode,
                                               .streams = true,
                                               .add_bookmark = add_bookmark,
                                               .note_safe = note_safe,
                                               .answer = answer};
