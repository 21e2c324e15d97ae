/* Firewalls and programs that write logfmt give a header's parts among their first pairs:
 *
 *     date=2026-03-04 time=05:06:07 devname="fw1" eventtime=1772597167000000000 tz="+0100" ...
 *     id=firewall sn=0040 time="2026-03-04 05:06:07 UTC" ...
 *     ts=2026-03-04T05:06:07.25Z level=warn msg="slow" ...
 */
#pragma once

#include "record/record.h"
#include "record/time/timestamp.h"

/* Whether `text` starts with a key and an equals sign. */
bool pair_header_may_start(struct slice text);

/* Sets the record's time and host, as far as `text` names them, and its severity unless a priority
 * gave that. */
void pair_header_read(struct slice text, bool had_priority, const struct timestamp_reader *times,
                      struct record *record);

/* If the message of a record that has a header is in logfmt, takes its level, and its time if
 * that has a zone. */
void pair_header_read_wrapped(const struct timestamp_reader *times, struct record *record);
