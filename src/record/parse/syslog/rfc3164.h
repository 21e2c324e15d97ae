/* BSD syslog: TIME HOST APP[PID]: MESSAGE. The time may also be an RFC 3339 one. Senders leave out
 * any part and add their own, and such headers take the slower way through loose_header.h. */
#pragma once

#include "record/origin.h"
#include "record/parse/field_list.h"
#include "record/time/timestamp.h"

/* Reads what follows the priority into a record that holds the defaults. Whatever is in doubt stays
 * in the message. */
void rfc3164_parse(struct slice text, const struct origin *origin, struct timestamp_reader *times,
                   struct field_list *fields, struct record *record);

/* For text with no priority, such as a line of a syslog file. Much else starts with a time, so the
 * message stays whole unless the rest of a header is there too. */
void rfc3164_parse_bare(struct slice text, const struct origin *origin,
                        struct timestamp_reader *times, struct field_list *fields,
                        struct record *record);
