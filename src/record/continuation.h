/* Tells the later lines of a stack trace, or of other indented text, from lines that stand alone.
 */
#pragma once

#include "base/decimal.h"
#include "record/time/timestamp.h"

/* A quick test of a line's first byte. The usual line starts with a time, a priority or a brace. */
static inline bool continuation_may_start(char first)
{
    return !decimal_is_digit(first) && first != '<' && first != '{';
}

/* What speaks for a line's belonging to the record before it. */
enum continuation {
    CONTINUATION_NONE,
    CONTINUATION_INDENT, /* only that it is indented */
    CONTINUATION_OPENER, /* a trace may open so, but so may a message: "Error: no disk" */
    CONTINUATION_TRACE
};

/* Whether the line is indented and names a call, as "  at f (a.js:1)" does. */
bool continuation_is_frame(struct slice line);

/* Whether the line is a header whose message follows it, indented. */
bool continuation_is_heading(struct slice line);

/* Whether the line could continue some record of one line. This is quicker than the next two. */
bool continuation_may_be_second(struct slice line);

/* Whether `line` lacks the priority, time or level that `record` starts with. It may then be part
 * of an exception's message, which only a frame after it can show. */
bool continuation_is_stray(struct slice record, struct slice line,
                           const struct timestamp_reader *times);

/* Whether `line` belongs to the `record` before it. Neither is empty. */
enum continuation continuation_follows(struct slice record, struct slice line,
                                       const struct timestamp_reader *times);
