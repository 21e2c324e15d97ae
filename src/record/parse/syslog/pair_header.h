/* Firewalls that send no header name the time and themselves among the message's first pairs:
 *
 *     date=2026-03-04 time=05:06:07 devname="fw1" eventtime=1772597167000000000 tz="+0100" ...
 *     id=firewall sn=0040 time="2026-03-04 05:06:07 UTC" ...
 */
#pragma once

#include "record/record.h"
#include "record/time/timestamp.h"

/* Whether `text` starts with a key and an equals sign. */
bool pair_header_may_start(struct slice text);

/* Sets the record's time and host, as far as `text` names them. */
void pair_header_read(struct slice text, const struct timestamp_reader *times,
                      struct record *record);
