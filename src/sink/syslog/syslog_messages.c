#include "sink/syslog/syslog_messages.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "record/parse/relayed_fields.h"

enum {
    LONGEST_MARK = 64,
    ESCAPE_SIZE = 4, /* rsyslog turns a tab or a newline into the like of #012 before it measures */
    FURTHEST_RETREAT = 64
};

struct syslog_messages {
    struct format *default_format;
    struct formatter *formatter;
    bool is_local_form;
    struct buffer changed; /* scratch: what a default form changes in the record */
    struct buffer text;

    /* The record that is being split. */
    struct buffer part; /* starts with the header */
    size_t header_length;
    struct slice rest; /* of `text` */
    size_t room;       /* for the text in each part */
    size_t number;
    size_t count;
    uint64_t position;
};

struct syslog_messages *syslog_messages_new(struct syslog_messages_options options)
{
    struct syslog_messages *messages = memory_zeroed(sizeof *messages);
    messages->is_local_form = options.is_local && !options.format;
    if (!options.format) {
        struct error error;
        options.format = messages->default_format =
            memory_checked(format_parse(options.is_local ? "rfc3164" : "rfc5424", &error));
    }
    messages->formatter = formatter_new(
        options.format, (struct format_options){.zone = options.zone,
                                                .multiline = options.keeps_newlines,
                                                .omit_host = messages->is_local_form});
    return messages;
}

void syslog_messages_free(struct syslog_messages *messages)
{
    if (!messages)
        return;
    buffer_free(&messages->part);
    buffer_free(&messages->text);
    buffer_free(&messages->changed);
    formatter_free(messages->formatter);
    format_free(messages->default_format);
    free(messages);
}

/* On their sockets journald and rsyslog read "<PRI>DATE APP[PID]: MESSAGE" and nothing else. They
 * would take a host in its usual place for the app, so it leads the message. That also keeps a
 * remote record from passing for one of this machine's. */
static void format_local(struct syslog_messages *messages, const struct record *record,
                         struct buffer *out)
{
    buffer_clear(&messages->changed);
    buffer_append(&messages->changed, SLICE("host="));
    buffer_append(&messages->changed, record->host);
    buffer_append_byte(&messages->changed, ' ');
    buffer_append(&messages->changed, record->message);

    struct record local = *record;
    local.message = buffer_slice(&messages->changed);
    if (local.app.length == 0)
        local.app = SLICE("logpond");
    formatter_append(messages->formatter, &local, out);
}

static struct slice format_into(struct syslog_messages *messages, const struct record *record,
                                struct buffer *out)
{
    buffer_clear(out);
    if (messages->is_local_form)
        format_local(messages, record, out);
    else
        formatter_append(messages->formatter, record, out);
    return buffer_slice(out);
}

/* Whether the record has already been through the local syslog daemon. If a rule has replaced the
 * message, only the frame still tells. */
static bool has_come_back(const struct record *record)
{
    if (!record->is_local)
        return false;
    struct slice raw = record->raw;
    bool is_in_frame = slice_lies_within(record->message, raw);
    const char *tag_end = raw.length ? memmem(raw.data, raw.length, ": ", 2) : NULL;
    if (tag_end && (!is_in_frame || tag_end < record->message.data))
        return slice_starts_with(slice_between(tag_end, raw.data + raw.length), SLICE(": host="));
    return slice_starts_with(record->message, SLICE("host="));
}

struct slice syslog_messages_format(struct syslog_messages *messages, const struct record *record)
{
    if (messages->is_local_form && has_come_back(record))
        return SLICE("");
    if (messages->is_local_form || !messages->default_format)
        return format_into(messages, record, &messages->text);
    struct record relayed = *record;
    relayed.extracted_field_count = 0; /* the receiver is to get every field */
    relayed.structured_data = relayed_fields_describe(record, &messages->changed);
    return format_into(messages, &relayed, &messages->text);
}

static size_t size_of_byte(char byte)
{
    return (unsigned char)byte < ' ' ? ESCAPE_SIZE : 1;
}

static size_t size_of_text(struct slice text)
{
    size_t size = 0;
    for (size_t i = 0; i < text.length; i++)
        size += size_of_byte(text.data[i]);
    return size;
}

bool syslog_messages_fit(struct slice text, size_t limit)
{
    return text.length <= limit / ESCAPE_SIZE || size_of_text(text) <= limit;
}

/* A piece ends between characters, and if it can, not in white space, which receivers trim. */
static struct slice take_piece(struct slice *rest, size_t room)
{
    size_t length = 0;
    while (length < rest->length && size_of_byte(rest->data[length]) <= room)
        room -= size_of_byte(rest->data[length++]);
    if (length < rest->length) {
        size_t least = length - FURTHEST_RETREAT;
        while (length > least && (unsigned char)rest->data[length - 1] <= ' ')
            length--;
        for (least = length - 3; length > least && (rest->data[length] & 0xc0) == 0x80;)
            length--;
    }
    struct slice piece = slice_head(*rest, length);
    *rest = slice_after(*rest, length);
    return piece;
}

static size_t common_length(struct slice one, struct slice other)
{
    size_t length = 0;
    while (length < one.length && length < other.length && one.data[length] == other.data[length])
        length++;
    return length;
}

/* Puts in `part` what the format writes before the message. That is the common prefix of the
 * record formatted with two different messages. */
static struct slice find_header(struct syslog_messages *messages, struct record record)
{
    uintptr_t start = (uintptr_t)record.message.data - (uintptr_t)record.raw.data;
    record.raw.length = start < record.raw.length ? start : 0;
    record.message = SLICE("a");
    struct slice one = format_into(messages, &record, &messages->part);
    record.message = SLICE("b");
    messages->part.length = common_length(one, format_into(messages, &record, &messages->text));
    return buffer_slice(&messages->part);
}

size_t syslog_messages_split(struct syslog_messages *messages, const struct record *record,
                             size_t limit)
{
    /* What is too long to repeat in each part is sent once, as text. */
    struct record head = *record;
    size_t most = limit / 2;
    if (!syslog_messages_fit(find_header(messages, head), most)) {
        head.structured_data.length = 0;
        if (!syslog_messages_fit(find_header(messages, head), most))
            messages->part.length = 0;
    }
    struct slice header = buffer_slice(&messages->part);
    messages->header_length = header.length;
    messages->room = limit - size_of_text(header) - LONGEST_MARK;

    /* The parts have no description of the fields, which would be true of none of them. */
    struct slice text = format_into(messages, record, &messages->text);
    messages->rest = slice_after(text, common_length(header, text));
    messages->position = record->position;
    messages->number = 0;
    messages->count = 0;
    struct slice rest = messages->rest;
    do {
        take_piece(&rest, messages->room);
        messages->count++;
    } while (rest.length);
    return messages->count;
}

struct slice syslog_messages_next_part(struct syslog_messages *messages)
{
    struct buffer *part = &messages->part;
    part->length = messages->header_length;
    buffer_printf(part, "[part %zu/%zu of record %" PRIu64 "] ", ++messages->number,
                  messages->count, messages->position);
    buffer_append(part, take_piece(&messages->rest, messages->room));
    return buffer_slice(part);
}
