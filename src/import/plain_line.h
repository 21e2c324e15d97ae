/* Finds the time and the level in a line that an application wrote in a way of its own. */
#pragma once

#include "record/record.h"
#include "record/time/timestamp.h"

/* Takes the time that starts the text, bare or in brackets. */
bool plain_line_take_time(const struct timestamp_reader *times, struct slice *text, int64_t *time);

/* Sets the record's time and severity from its message, as far as that has them, and takes a
 * leading time off. A time further on stays, and is believed only if it is not after `latest`. */
void plain_line_read(const struct timestamp_reader *times, int64_t latest, struct record *record);
