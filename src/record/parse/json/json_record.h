/* Records written as a JSON object by a logging library, or as GELF: see docs/protocols.md. */
#pragma once

#include "record/parse/json/json_fields.h"
#include "record/time/timestamp.h"

/* If the record's message is a JSON object, moves its well-known keys into the record and the
 * others into `fields`. A syslog header has the last word on who sent the record: host, app, pid
 * and msgid, and the facility if `has_priority`. The object has it on the message, the severity and
 * the time. */
void json_record_parse(const struct timestamp_reader *times, bool has_priority,
                       struct field_list *fields, struct record *record);

/* A quick test, which spares most records the call above. */
static inline bool json_record_is_possible(struct slice message)
{
    return message.length && (message.data[0] == '{' || message.data[0] == '@' ||
                              (unsigned char)message.data[0] <= ' ');
}
