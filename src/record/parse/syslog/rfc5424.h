/* The syslog protocol: 1 TIME HOST APP PID MSGID [STRUCTURED DATA] MESSAGE */
#pragma once

#include "record/parse/field_list.h"
#include "record/time/timestamp.h"

/* Spares most BSD records a call. */
static inline bool rfc5424_may_start(struct slice text)
{
    return text.length && (text.data[0] == '1' || text.data[0] == ' ');
}

/* Reads what follows the priority into a record that holds the defaults. Structured data that is
 * malformed stays in the message. For text of another form, returns false and changes nothing. */
bool rfc5424_parse(struct slice text, bool is_cut, const struct timestamp_reader *times,
                   struct field_list *fields, struct record *record);
