/* A record as JSON, on one line and in valid UTF-8. */
#pragma once

#include "base/buffer.h"
#include "record/record.h"
#include "record/time/time_text.h"

/* Appends the whole record as an object. The two caches are for its times, and have no zone. */
void format_json_record(const struct record *record, struct time_text *time,
                        struct time_text *received, struct buffer *out);

/* The same, but the time, host, severity and app have the names of the Elastic Common Schema. */
void format_json_ecs(const struct record *record, struct time_text *time,
                     struct time_text *received, struct buffer *out);

/* Appends the record's `fields` as a flat object: {} if it has none. */
void format_json_fields(const struct record *record, struct buffer *out);
