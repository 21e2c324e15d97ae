/* A parsed record. It owns nothing: its slices point into the frame, the origin or the parser that
 * made it. They hold the sender's bytes unescaped, and an absent value is empty. */
#pragma once

#include <stdint.h>

#include "base/slice.h"

enum field_type {
    FIELD_TEXT,
    FIELD_JSON,      /* a number, true, false, null, array or object, as compact, valid JSON */
    FIELD_STRUCTURED /* text from RFC 5424 structured data; the key is "sdid.param" */
};

struct field {
    struct slice key;
    struct slice value;
    enum field_type type;
};

/* The key of the field that marks a record as only a part of what was sent. */
#define FIELD_TRUNCATED SLICE("truncated")

struct record {
    uint64_t position; /* its number in the spool */
    int64_t time;      /* microseconds since the epoch, within the years 1 to 9999 */
    int64_t received;
    uint8_t facility; /* syslog's numbers: see priority.h */
    uint8_t severity;
    bool is_local;          /* it came through a Unix socket */
    bool has_unread_fields; /* its text holds fields that could not be read, as in cut JSON */
    /* So many fields, just before a JSON message's members, are what rules found in the message.
     * Nothing stores this. */
    uint32_t extracted_field_count;
    uint32_t carrier_size; /* of the attributes and labels that came with `raw`; not stored */
    struct slice peer;
    struct slice input;
    struct slice host;
    struct slice app;
    struct slice pid;
    struct slice msgid;
    struct slice message;
    struct slice structured_data; /* well-formed RFC 5424 elements, as they were sent */
    struct slice raw;             /* the frame as it arrived, or an entry's line */
    const struct field *fields;   /* no two share a key */
    size_t field_count;
    size_t message_field_count; /* so many of the last fields are the members of a JSON message */
};

/* How many fields, from the first on, say something that the message does not. */
static inline size_t record_fields_beside_message(const struct record *record)
{
    return record->field_count - record->message_field_count;
}

/* How many of those a line of text must spell out, since a rule did not find them in it. */
static inline size_t record_fields_beside_text(const struct record *record)
{
    return record_fields_beside_message(record) - record->extracted_field_count;
}
