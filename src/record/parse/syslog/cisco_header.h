/* The header of Cisco's devices and those that imitate them: a chain of parts that end in colons,
 * any of which may be switched off.
 *
 *     COUNTER: ORIGIN: SEQUENCE: *TIME ZONE: %FACILITY-3-MNEMONIC: text
 *     COUNTER: ORIGIN RP/0/RSP0/CPU0:TIME ZONE: app[pid]: %FACILITY-3-MNEMONIC : text
 *     ORIGIN: *task: TIME: %FACILITY-3-MNEMONIC: text
 */
#pragma once

#include "record/parse/field_list.h"
#include "record/time/timestamp.h"

/* What the record has no place for goes to the fields "sequence", "node", "uptime" and "zone". For
 * text of another form, returns false and changes nothing. */
bool cisco_header_parse(struct slice text, const struct timestamp_reader *times,
                        struct field_list *fields, struct record *record);

/* "LINK-3-UPDOWN" for a message that starts with "%LINK-3-UPDOWN", or else nothing. */
struct slice cisco_header_mnemonic(struct slice message);
