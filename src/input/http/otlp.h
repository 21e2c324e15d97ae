/* OpenTelemetry's protocol for logs, at /v1/logs, and what its two encodings share. */
#pragma once

#include "input/http/entry_writer.h"
#include "record/parse/json/json_text.h"

/*
 * How deeply arrays and maps may nest in a value. The object of attributes around them adds one
 * level.
 */
enum { OTLP_MOST_DEPTH = JSON_MOST_DEPTH - 1 };

#define OTLP_BAD_RECORD "a record is malformed, or nests values more than 31 deep"

/* The names of what OTLP does not send as attributes. */
#define OTLP_SCOPE_NAME SLICE("otel.scope.name")
#define OTLP_SCOPE_VERSION SLICE("otel.scope.version")
#define OTLP_TRACE_ID SLICE("trace_id")
#define OTLP_SPAN_ID SLICE("span_id")
#define OTLP_EVENT_NAME SLICE("event_name")

struct otlp_record {
    int64_t time, observed_time; /* microseconds, or 0 */
    uint8_t named_severity;      /* from otlp_severity_of_name */
    uint64_t severity_number;
    struct slice line;
};

/* Gives ENTRY_NO_SEVERITY for a name that is not known. */
uint8_t otlp_severity_of_name(struct slice name);

/* Gives false if the writer has failed. */
bool otlp_add_record(struct entry_writer *writer, const struct otlp_record *record);

/* Appends a member, unless the text is empty. */
static inline void otlp_write_optional(struct entry_writer *writer, struct buffer *out,
                                       struct slice key, struct slice text)
{
    if (text.length)
        entry_writer_add_member(writer, out, key, text);
}

bool otlp_json_decode(struct entry_writer *writer, struct slice body);
