/* Builds the entries and labels of OTLP and Loki, the same way from protobuf and from JSON.
 *
 * JSON is written in a form that needs no state: every value is followed by a comma, and closing a
 * container takes the last one back. "Members" are the inside of an object in that form. */
#pragma once

#include <sys/param.h>

#include "base/escape.h"
#include "base/scan_inline.h"
#include "input/http/push.h"

/* Starts with `push` and `error` set. */
struct entry_writer {
    struct push *push;
    struct error *error;
    bool has_failed; /* the request is refused, and `error` says why */
    size_t begun;    /* how many records were found, even if they were then rejected */

    struct buffer labels; /* members, for the entries that are added next */
    struct buffer attributes;
    struct buffer line;
    struct buffer scratch;

    bool lacks_labels; /* some could not be read, so the entries count as cut */
    bool lacks_attributes;
    bool has_run; /* whether the push has been given `labels` */
    size_t shared_length;
    bool lacks_shared_labels;
};

void entry_writer_release(struct entry_writer *writer);

/* Fails a request that is of another protocol, or another version of it. Gives false. */
bool entry_writer_refuse(struct entry_writer *writer, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Starts a new set of labels, which the caller appends. */
void entry_writer_begin_labels(struct entry_writer *writer);

/* The labels so far are a resource's. Those of each of its scopes then start with them. */
void entry_writer_share_labels(struct entry_writer *writer);
void entry_writer_begin_scope(struct entry_writer *writer);

/* The caller then appends members to `attributes`. */
static inline void entry_writer_begin(struct entry_writer *writer)
{
    writer->line.length = writer->attributes.length = 0;
    writer->lacks_attributes = false;
    writer->begun++;
    buffer_append_byte(&writer->attributes, '{');
}

/* Adds the entry, with `attributes`. Gives false if the writer has failed. */
bool entry_writer_add(struct entry_writer *writer, int64_t time, uint8_t severity,
                      struct slice line);

/* Takes back the member of `labels` or `attributes` that begins at `start`, if it does not fit. */
static inline void entry_writer_end_member(struct entry_writer *writer, struct buffer *out,
                                           size_t start)
{
    bool is_label = out == &writer->labels;
    if (out->length > (is_label ? ORIGIN_LONGEST_LABELS - 1 : writer->push->max_record)) {
        out->length = start;
        *(is_label ? &writer->lacks_labels : &writer->lacks_attributes) = true;
    }
}

/* Appends a member to `labels` or `attributes`, if it fits. */
void entry_writer_add_member(struct entry_writer *writer, struct buffer *out, struct slice key,
                             struct slice text);

/* What lies beyond so many bytes of a line, of attributes or of labels is never kept. The margin
 * is for the character that straddles the limit. */
static inline size_t entry_ceiling(const struct push *push)
{
    return MAX(push->max_record, ORIGIN_LONGEST_LABELS) + sizeof(uint32_t);
}

/* The part of the text that can end up below the ceiling. */
static inline struct slice entry_clip(const struct buffer *out, struct slice text, size_t ceiling)
{
    return slice_head(text, ceiling - MIN(out->length, ceiling));
}

/* Appends the text in quotes, and then `mark`: a colon after a key, or a comma after a value. */
ALWAYS_INLINE void entry_write_string(struct buffer *out, struct slice text, char mark,
                                      size_t ceiling)
{
    if (out->length + text.length > ceiling)
        text = entry_clip(out, text, ceiling);
    char *at = buffer_reserve(out, text.length + 3);
    *at++ = '"';
    if (scan_copy_if_plain(SCAN_QUOTING, text, at)) {
        at += text.length;
    } else {
        out->length++;
        escape_json(out, text);
        at = buffer_reserve(out, 2);
    }
    at[0] = '"';
    at[1] = mark;
    buffer_end_at(out, at + 2);
}

/* Ends an array or an object with its `bracket`, and the comma after it. */
static inline void entry_write_close(struct buffer *out, char bracket)
{
    out->length -= out->data[out->length - 1] == ',';
    buffer_append_bytes(out, (char[]){bracket, ','}, 2);
}

/* The JSON of the one value in `out`, without its comma. */
static inline struct slice entry_written_value(const struct buffer *out)
{
    return (struct slice){out->data, out->length - 1};
}
