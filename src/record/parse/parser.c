#include "record/parse/parser.h"

#include <stdlib.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "base/memory.h"
#include "record/entry.h"
#include "record/parse/ace_record.h"
#include "record/parse/carrier.h"
#include "record/parse/encoding.h"
#include "record/parse/field_list.h"
#include "record/parse/json/json_fields.h"
#include "record/parse/json/json_record.h"
#include "record/parse/json/json_text.h"
#include "record/parse/plain_line.h"
#include "record/parse/python/python_record.h"
#include "record/parse/relayed_fields.h"
#include "record/parse/syslog/rfc3164.h"
#include "record/parse/syslog/rfc5424.h"
#include "record/priority.h"
#include "record/reading.h"
#include "record/time/calendar.h"
#include "record/time/time_text.h"
#include "record/time/timestamp.h"

struct parser {
    struct origin origin;
    struct buffer zone_name; /* what times.zone was looked up by */
    struct timestamp_reader times;
    struct field_list fields;
    struct encoding_converter *converter;
    struct carrier_labels labels;
    bool knows_labels; /* they are those of the origin, and in the right memory */
    bool leaves_plain_lines;
};

struct parser *parser_new(void)
{
    struct parser *parser = memory_zeroed(sizeof *parser);
    parser->times.zone = zone_local();
    parser->converter = encoding_converter_new();
    return parser;
}

void parser_free(struct parser *parser)
{
    if (!parser)
        return;
    encoding_converter_free(parser->converter);
    field_list_free(&parser->fields);
    field_list_free(&parser->labels.fields);
    buffer_free(&parser->zone_name);
    free(parser);
}

/* The name was checked when it was configured, but its file may have gone since. */
static void change_zone(struct parser *parser, struct slice name)
{
    struct error ignored;
    const struct zone *zone = name.length ? zone_find(name, &ignored) : NULL;
    parser->times.zone = zone ? zone : zone_local();
    parser->zone_name.length = 0;
    buffer_append(&parser->zone_name, name);
}

void parser_set_origin(struct parser *parser, const struct origin *origin)
{
    parser->origin = *origin;
    parser->knows_labels = false;
    parser->times.received = origin->received;
    if (!slice_equals(origin->zone, buffer_slice(&parser->zone_name)))
        change_zone(parser, origin->zone);
}

void parser_keep_records_in(struct parser *parser, struct arena *memory)
{
    parser->fields.lasting = parser->labels.fields.lasting = memory;
    parser->knows_labels = false;
}

void parser_leave_plain_lines(struct parser *parser)
{
    parser->leaves_plain_lines = true;
}

static struct slice convert(struct parser *parser, struct slice text)
{
    return field_list_copy(&parser->fields,
                           encoding_convert(parser->converter, parser->origin.encoding, text));
}

/* "<13>". The digits are read as one word, since a processor cannot predict how many there are. */
ALWAYS_INLINE bool take_priority(struct slice *text, struct record *record)
{
    if (text->length < strlen("<1>") || text->data[0] != '<')
        return false;
    uint32_t word = 0;
    if (__builtin_expect(text->length > sizeof word, 1))
        word = wire_load_u32(text->data + 1);
    else
        word = (uint32_t)(uint8_t)text->data[1] | (uint32_t)(uint8_t)text->data[2] << 8 |
               (uint32_t)(uint8_t)text->data[text->length - 1] << 16;
    /* The top bit ends up set in the first byte that is no digit, or else in the last. */
    uint32_t values = word ^ 0x30303030;
    unsigned count =
        (unsigned)__builtin_ctz(((values + 0x76767676) | values | 1U << 31) & 0x80808080) / 8;
    uint32_t digits = values << (24 - 8 * count);
    unsigned priority = (digits & 0xff) * 100 + (digits >> 8 & 0xff) * 10 + (digits >> 16 & 0xff);
    if (count == 0 || (word >> 8 * count & 0xff) != '>' ||
        priority >= FACILITY_COUNT * SEVERITY_COUNT)
        return false;
    record->facility = (uint8_t)(priority / SEVERITY_COUNT);
    record->severity = (uint8_t)(priority % SEVERITY_COUNT);
    *text = slice_after(*text, count + 2);
    return true;
}

ALWAYS_INLINE struct slice text_of(struct parser *parser, struct slice text)
{
    if (parser->origin.encoding.length)
        text = convert(parser, text);
    text = slice_without_line_end(text);
    reading_take_bom(&text);
    return text;
}

/* Takes any syslog header off the record's message. Gives whether it has a priority. */
ALWAYS_INLINE bool read_header(struct parser *parser, bool is_cut, struct record *record)
{
    struct slice text = record->message;
    bool has_priority = take_priority(&text, record);
    if (rfc3164_parse_quickly(text, &parser->times, record))
        return has_priority;
    if (!has_priority)
        rfc3164_parse_bare(text, &parser->origin, &parser->times, &parser->fields, record);
    else if (!rfc5424_may_start(text) ||
             !rfc5424_parse(text, is_cut, &parser->times, &parser->fields, record))
        rfc3164_parse(text, &parser->origin, &parser->times, &parser->fields, record);
    return has_priority;
}

/* `text` is the whole line, with any header. */
ALWAYS_INLINE void read_message(struct parser *parser, struct slice text, bool has_priority,
                                bool is_cut, struct record *record)
{
    /* A relay has read this message already. */
    if (record->structured_data.length && relayed_fields_restore(&parser->fields, is_cut, record))
        return;
    if (json_may_be_object(record->message)) {
        enum json_setting setting = has_priority                        ? JSON_AFTER_PRIORITY
                                    : record->message.data == text.data ? JSON_ALONE
                                                                        : JSON_AFTER_HEADER;
        const char *message = record->message.data;
        size_t count_before = parser->fields.count;
        json_record_parse(&parser->times, setting, &parser->fields, record);
        if (parser->fields.count != count_before || record->message.data != message)
            return;
    }
    if (has_priority || record->message.data != text.data) {
        if (priority_is_blanket(record->facility, record->severity))
            plain_line_read_wrapped(&parser->times, record);
    } else if (!parser->leaves_plain_lines && record->time == record->received) {
        plain_line_read(&parser->times, record->received + DAY, record);
    }
}

ALWAYS_INLINE void parse_text(struct parser *parser, struct frame frame, struct record *record)
{
    struct slice text = record->message = text_of(parser, frame.bytes);
    bool has_priority = read_header(parser, frame.cut, record);
    read_message(parser, text, has_priority, frame.cut, record);
}

static void begin_carrier(struct parser *parser, struct slice attributes, struct carrier *carrier,
                          struct record *record)
{
    if (!parser->knows_labels)
        carrier_read_labels(&parser->labels, parser->origin.labels);
    parser->knows_labels = true;
    record->carrier_size = (uint32_t)(attributes.length + parser->origin.labels.length);
    carrier_begin(carrier, &parser->labels, attributes, &parser->fields, record);
}

/* Here the labels only fill in what the line leaves open. */
static void parse_labelled_text(struct parser *parser, struct frame frame, struct record *record)
{
    struct carrier carrier;
    begin_carrier(parser, (struct slice){0}, &carrier, record);
    carrier_give_priority(&carrier, record);
    parse_text(parser, frame, record);
    carrier_give_names(&carrier, record);
    carrier_end(&carrier, true, record);
}

/* Carriers mostly bring an application's own words, of which many look like a loose header. */
static bool is_sure_header(const struct record *header, bool has_priority,
                           const struct carrier *carrier)
{
    bool has_time = header->time != header->received;
    if (has_priority)
        return header->structured_data.length || (has_time && header->host.length) ||
               (has_time && header->pid.length);
    return has_time && header->host.length && header->pid.length &&
           carrier_allows_app(carrier, header->app);
}

/* Where the members of a JSON line became the record, those that the carrier overrules would else
 * be gone. */
static void keep_overruled(struct field_list *fields, const struct record *line, int64_t time,
                           uint8_t severity)
{
    if (line->severity != severity)
        field_list_add(fields, (struct field){SLICE("level"),
                                              priority_severity_name(line->severity), FIELD_TEXT});
    if (llabs(line->time - time) >= SECOND) {
        fields->draft.length = 0;
        time_text_append(&(struct time_text){0}, line->time, &fields->draft);
        struct slice text = field_list_copy(fields, buffer_slice(&fields->draft));
        field_list_add(fields, (struct field){SLICE("time"), text, FIELD_TEXT});
    }
}

static void parse_entry(struct parser *parser, struct frame frame, struct record *record)
{
    struct field_list *fields = &parser->fields;
    struct entry entry = entry_load(frame.bytes);
    struct carrier carrier;
    begin_carrier(parser, entry.attributes, &carrier, record);
    record->raw = entry.line;
    struct slice text = record->message = text_of(parser, entry.line);

    size_t count = fields->count;
    struct record header = *record;
    bool is_read = carrier_is_relay(&carrier);
    bool has_priority = !is_read && read_header(parser, frame.cut, &header);
    if ((!has_priority && header.message.data == text.data) ||
        is_sure_header(&header, has_priority, &carrier)) {
        *record = header;
    } else {
        has_priority = false;
        fields->count = count;
    }

    carrier_give_names(&carrier, record);
    bool has_severity = carrier_give_priority(&carrier, record) || entry.severity < SEVERITY_COUNT;
    bool has_time = entry.time && calendar_is_in_range(entry.time);
    uint8_t severity = entry.severity < SEVERITY_COUNT ? entry.severity : record->severity;
    if (has_severity)
        record->severity = severity;
    bool may_be_json = json_may_be_object(record->message);
    const char *message = record->message.data;
    int64_t time_before = record->time;
    if (is_read && may_be_json)
        json_record_add_fields(fields, record);
    else if (may_be_json || record->structured_data.length || !has_severity || !has_time)
        read_message(parser, text, has_priority, frame.cut, record);
    if (may_be_json && record->message.data != message && record->message_field_count == 0)
        keep_overruled(fields, record,
                       has_time && record->time != time_before ? entry.time : record->time,
                       has_severity ? severity : record->severity);
    if (has_severity)
        record->severity = severity;
    if (has_time)
        record->time = entry.time;
    carrier_end(&carrier, false, record);
}

/* Nothing is guessed here, since the message and the fields quote senders. */
static void parse_alert(struct parser *parser, struct frame frame, struct record *record)
{
    struct entry entry = entry_load(frame.bytes);
    record->raw = record->message = entry.line;
    const char *colon = memmem(entry.line.data, entry.line.length, ": ", 2);
    if (colon) {
        record->app = slice_between(entry.line.data, colon);
        record->message = slice_after(entry.line, record->app.length + 2);
    }
    record->facility = FACILITY_DAEMON;
    record->severity = entry.severity % SEVERITY_COUNT;
    if (entry.time && calendar_is_in_range(entry.time))
        record->time = entry.time;
    record->carrier_size = (uint32_t)entry.attributes.length;
    json_fields_parse(entry.attributes, &parser->fields);
}

static void parse_ace(struct parser *parser, struct frame frame, struct record *record)
{
    ace_record_parse(frame.bytes, &parser->fields, record);
    if (parser->origin.encoding.length)
        record->message = convert(parser, record->message);
    record->message = slice_without_line_end(record->message);
}

static void mark_truncated(struct field_list *fields)
{
    field_list_add(fields, (struct field){FIELD_TRUNCATED, SLICE("true"), FIELD_JSON});
}

static void parse_pickle(struct parser *parser, struct frame frame, struct record *record)
{
    record->has_unread_fields = !python_record_parse(frame.bytes, &parser->fields, record);
    if (record->has_unread_fields && !frame.cut)
        mark_truncated(&parser->fields);
    record->message = slice_without_line_end(record->message);
}

static __attribute__((noinline)) void parse_other_payload(struct parser *parser, struct slice bytes,
                                                          bool is_cut, struct record *record)
{
    struct frame frame = {bytes, is_cut};
    switch (parser->origin.payload) {
    case PAYLOAD_ACE:
        parse_ace(parser, frame, record);
        break;
    case PAYLOAD_PICKLE:
        parse_pickle(parser, frame, record);
        break;
    case PAYLOAD_ENTRY:
        parse_entry(parser, frame, record);
        break;
    case PAYLOAD_ALERT:
        parse_alert(parser, frame, record);
        break;
    default:
        parse_labelled_text(parser, frame, record);
        break;
    }
}

/* Member by member, since compilers zero a whole struct of this size with a slow instruction. */
static void set_defaults(const struct origin *origin, struct record *record)
{
    record->time = record->received = origin->received;
    record->facility = FACILITY_USER;
    record->severity = SEVERITY_NOTICE;
    record->is_local = origin->payload == PAYLOAD_LOCAL;
    record->has_unread_fields = false;
    record->message_field_count = record->extracted_field_count = record->carrier_size = 0;
    record->peer = origin->peer;
    record->input = origin->input;
    record->host = record->app = record->pid = record->msgid = (struct slice){0};
    record->message = record->structured_data = (struct slice){0};
}

void parser_parse_bytes(struct parser *parser, struct slice bytes, bool is_cut,
                        struct record *record)
{
    struct frame frame = {bytes, is_cut};
    const struct origin *origin = &parser->origin;
    struct field_list *fields = &parser->fields;
    set_defaults(origin, record);
    record->raw = frame.bytes;
    field_list_clear(fields);
    /* First, so that it keeps its key if the sender uses the same. */
    if (frame.cut)
        mark_truncated(fields);

    if (__builtin_expect(origin->payload <= PAYLOAD_LOCAL && origin->labels.length == 0, 1))
        parse_text(parser, frame, record);
    else
        parse_other_payload(parser, bytes, is_cut, record);

    if (origin->host.length && (origin->payload != PAYLOAD_LOCAL || record->host.length == 0))
        record->host = origin->host;
    else if (record->host.length == 0)
        record->host = origin->peer;
    if (fields->count > 1)
        field_list_number_repeats(fields);
    record->field_count = fields->count;
    record->fields = fields->count && fields->lasting ? field_list_keep(fields) : fields->fields;
}
