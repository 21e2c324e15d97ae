/* Parses frames of one payload, and shows the records in a form that is short to write down. */
#pragma once

#include <json-c/json.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "record/format/format_json.h"
#include "record/parse/parser.h"
#include "record/priority.h"
#include "record/time/calendar.h"
#include "unit.h"

static struct {
    struct parser *parser;
    struct origin origin;
    char *frame;
    struct buffer input;
    struct buffer shown;
} rig;

static inline void rig_open(enum payload payload)
{
    rig.parser = parser_new();
    rig.origin = (struct origin){.received = calendar_days(2026, 3, 5) * DAY,
                                 .payload = payload,
                                 .peer = SLICE("peer"),
                                 .input = SLICE("main"),
                                 .zone = SLICE("+01:00")};
}

static inline void rig_close(void)
{
    parser_free(rig.parser);
    free(rig.frame);
    buffer_free(&rig.input);
    buffer_free(&rig.shown);
    rig.frame = NULL;
}

/* From a copy of the exact size, so that a sanitizer sees a read past the end. */
static inline struct record rig_parse_frame(struct frame frame)
{
    free(rig.frame);
    rig.frame = memory_resize(NULL, frame.bytes.length ? frame.bytes.length : 1, 1);
    if (frame.bytes.length)
        memcpy(rig.frame, frame.bytes.data, frame.bytes.length);
    frame.bytes.data = rig.frame;
    struct record record;
    parser_set_origin(rig.parser, &rig.origin);
    parser_parse(rig.parser, frame, &record);
    return record;
}

static inline struct record rig_parse(struct slice bytes)
{
    return rig_parse_frame((struct frame){.bytes = bytes});
}

static inline void rig_repeat(struct slice bytes, size_t count)
{
    while (count--)
        buffer_append(&rig.input, bytes);
}

/* time|severity|host|app|pid|message|fields, with no time if it is that of receipt. */
static inline struct slice rig_show(struct record record)
{
    rig.shown.length = 0;
    if (record.time != record.received)
        time_text_append(&(struct time_text){0}, record.time, &rig.shown);
    struct slice parts[] = {priority_severity_name(record.severity), record.host, record.app,
                            record.pid, record.message};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        buffer_append_byte(&rig.shown, '|');
        buffer_append(&rig.shown, parts[i]);
    }
    buffer_append_byte(&rig.shown, '|');
    format_json_fields(&record, &rig.shown);
    return buffer_slice(&rig.shown);
}

static inline struct slice rig_as_json(struct record record)
{
    rig.shown.length = 0;
    format_json_record(&record, &(struct time_text){0}, &(struct time_text){0}, &rig.shown);
    return buffer_slice(&rig.shown);
}

static inline bool rig_is_sound(struct record record)
{
    struct slice json = rig_as_json(record);
    struct json_tokener *tokener = json_tokener_new_ex(64);
    json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_VALIDATE_UTF8);
    struct json_object *object = json_tokener_parse_ex(tokener, json.data, (int)json.length);
    bool sound = object && record.time >= CALENDAR_EARLIEST && record.time <= CALENDAR_LATEST &&
                 slice_equals(record.peer, rig.origin.peer);
    json_object_put(object);
    json_tokener_free(tokener);
    for (size_t i = 0; i < record.field_count; i++) {
        for (size_t j = 0; j < i; j++)
            sound = sound && !slice_equals(record.fields[i].key, record.fields[j].key);
    }
    return sound;
}

/* Changes, copies and cuts bytes of the sample, and checks that each result is written as JSON. */
static inline void rig_mutate(struct slice sample, int rounds)
{
    struct buffer *bytes = &rig.input;
    for (int round = 0; round < rounds; round++) {
        bytes->length = 0;
        buffer_append(bytes, sample);
        for (uint32_t changes = 1 + unit_random(4); changes; changes--) {
            uint32_t to = unit_random(sample.length);
            uint32_t from = unit_random(sample.length);
            size_t room = sample.length - (to > from ? to : from);
            if (unit_random(2))
                bytes->data[to] = (char)unit_random(256);
            else
                memcpy(bytes->data + to, sample.data + from, 1 + unit_random(room < 8 ? room : 8));
        }
        if (unit_random(8) == 0)
            bytes->length = unit_random(sample.length);
        if (!rig_is_sound(rig_parse(buffer_slice(bytes))))
            ck_abort_msg("round %d gave %s", round, buffer_text(&rig.shown));
    }
}
