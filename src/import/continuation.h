/* Tells the later lines of a stack trace, or of other indented text, from lines that stand alone.
 */
#pragma once

#include "record/time/timestamp.h"

/* Whether `line` belongs to the `record` before it. Neither is empty. */
bool continuation_follows(struct slice record, struct slice line,
                          const struct timestamp_reader *times);
