/* Finds the time, the host and the tag in a syslog header that follows neither RFC. Each word
 * either gets a place in the record or its fields, or stays in the message. */
#pragma once

#include "record/origin.h"
#include "record/parse/field_list.h"
#include "record/time/timestamp.h"

/* Reads into a record that holds the defaults. Without a priority to show that the text is syslog,
 * it takes more to make a header. */
void loose_header_parse(struct slice text, bool had_priority, const struct origin *origin,
                        const struct timestamp_reader *times, struct field_list *fields,
                        struct record *record);
