/* Records whose text is a JSON object: see docs/protocols.md. */
#pragma once

#include "record/parse/field_list.h"
#include "record/time/timestamp.h"

enum json_setting {
    JSON_ALONE,          /* the line has nothing else, as with GELF */
    JSON_AFTER_HEADER,   /* a syslog header with no priority */
    JSON_AFTER_PRIORITY, /* one with a priority */
};

/* If the message starts like an object, adds its members to `fields`, and fills in the record from
 * its well-known keys. A header has the last word on who sent the record: host, app, pid, msgid and
 * facility. The object has it on the severity and the time, unless its time has no zone and is the
 * header's in another.
 *
 * The message stays as it is, and every member is a field, with one exception. A whole object that
 * is alone and names a message is the record itself, so the members that it uses are moved. */
void json_record_parse(const struct timestamp_reader *times, enum json_setting setting,
                       struct field_list *fields, struct record *record);

/* Adds the same fields, for a record whose header is settled already. */
void json_record_add_fields(struct field_list *fields, struct record *record);

/* For a record that was stored with its `fields`: if the last of them are its message's members,
 * sets message_field_count and has_unread_fields again. The array of fields may move. */
void json_record_recognize(struct field_list *fields, struct record *record);
