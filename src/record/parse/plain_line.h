/* Finds the time and the level in a line that an application wrote in a way of its own. Both stand
 * among the names and marks before the line's first sentence:
 *
 *     2026-03-04 05:06:07,250 ERROR [main] org.example.Job: ...
 *     [Wed Mar 04 05:06:07.25 2026] [core:error] [pid 7] ...
 *     WARN [main] 2026-03-04 05:06:07,250 ...
 */
#pragma once

#include "record/record.h"
#include "record/time/timestamp.h"

/* Takes the time that starts the text, bare or in brackets of its own. */
bool plain_line_take_time(const struct timestamp_reader *times, struct slice *text, int64_t *time);

/* Sets the record's time and severity from its message, as far as that has them. A time that does
 * not start the line is believed only if it is not after `latest`. */
void plain_line_read(const struct timestamp_reader *times, int64_t latest, struct record *record);

/* The same for a line of a log file, where nothing else tells the time. So one after a label counts
 * too, as in "Start-Date: TIME". A leading time is taken off the message. */
void plain_line_read_from_file(const struct timestamp_reader *times, int64_t latest,
                               struct record *record);

/* For a line that another program has wrapped in a header of its own. It takes more to overrule
 * that header's severity: the line must be logfmt or start with a time, unless its level is only
 * info or debug. It never makes an alert or an emergency. */
void plain_line_read_wrapped(const struct timestamp_reader *times, struct record *record);
