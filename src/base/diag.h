/* The program's own messages, on standard error. Each is one line with control characters escaped,
 * so a sender's text may be part of it. Any thread may call. */
#pragma once

#include <stdint.h>

#include "base/slice.h"

enum diag_level { DIAG_ERROR, DIAG_WARNING, DIAG_INFO };

void diag(enum diag_level level, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Writes lines that are escaped already as they are, as errors. */
void diag_lines(struct slice text);

/* From now on a message is dropped, and counted, if standard error has no room for it. Call it
 * before any thread starts. */
void diag_never_stall(void);

/* The allowance of one kind of message that senders can provoke. Starts zeroed. */
struct diag_limit {
    int64_t period_end;
    unsigned written;
    uint64_t withheld;
};

/* Writes at most five messages a minute under one limit. The next to be written says how many were
 * withheld. */
void diag_limited(struct diag_limit *limit, enum diag_level level, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
