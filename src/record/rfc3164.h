/* BSD syslog: TIME HOST APP[PID]: MESSAGE, of which senders leave out any part. The time may also
 * be an RFC 3339 one. */
#pragma once

#include "record/record.h"
#include "record/timestamp.h"

/* Reads what follows the priority into a record that holds the defaults. Whatever is in doubt stays
 * in the message. */
void rfc3164_parse(struct slice text, struct timestamp_reader *times, struct record *record);

/* For text with no priority, such as a line of a syslog file. Much else starts with a time, so this
 * changes the record only if a time, a host and a tag are all there. */
void rfc3164_parse_bare(struct slice text, struct timestamp_reader *times, struct record *record);
