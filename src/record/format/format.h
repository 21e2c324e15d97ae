/* Writes a record as one line, in a named format or by a template: see docs/formats.md. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"
#include "record/record.h"
#include "record/time/zone.h"

/* Immutable, so threads may share one. */
struct format;

/* `text` is text, json, ecs, csv, pretty, rfc5424, rfc3164 or raw, or holds a {field}. */
struct format *format_parse(const char *text, struct error *error);
void format_free(struct format *format);

/* Whether it is rfc5424 or rfc3164. */
bool format_is_syslog(const struct format *format);

/* Whether it is json or ecs, or a template that starts like an object or an array of JSON. */
bool format_is_json(const struct format *format);

struct format_options {
    const struct zone *zone; /* for the times that are not written in UTC */
    bool colour;             /* whether `pretty` may use it */
    bool multiline; /* keep the message's newlines, for a transport that does not frame by them */
    bool omit_host; /* `rfc3164` as /dev/log takes it */
    bool escapes_json; /* as if each field of a template had :json */
};

/* A format in use, with its caches. It belongs to one thread, and borrows the format. */
struct formatter;

struct formatter *formatter_new(const struct format *format, struct format_options options);
struct formatter *formatter_new_like(const struct formatter *model); /* from any thread */
void formatter_free(struct formatter *formatter);

/* Appends the record, with no line end. The same record always gives the same bytes. */
void formatter_append(struct formatter *formatter, const struct record *record, struct buffer *out);
