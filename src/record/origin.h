/* What must be known, besides its bytes, to parse a frame the same way at any later time. */
#pragma once

#include <stdint.h>

#include "base/slice.h"

/* What a frame holds. The numbers are stored in the spool. */
enum payload {
    PAYLOAD_TEXT = 0,   /* syslog, JSON, or any other line */
    PAYLOAD_LOCAL = 1,  /* the same from a Unix socket; `host` is only for records that name none */
    PAYLOAD_ACE = 2,    /* an ACE logging record, with its eight-byte header */
    PAYLOAD_PICKLE = 3, /* a Python log record, without the length before it */
    PAYLOAD_ENTRY = 4,  /* a line, and what its carrier said about it: see entry.h */
    PAYLOAD_ALERT = 5,  /* an entry that an alert raised, whose line is "NAME: message" */
};

/* The input of the records that alerts raise. No alert matches those. */
#define ALERT_INPUT "alerts"

enum { ORIGIN_LONGEST_LABELS = 1 << 16 };

struct origin {
    int64_t received;
    enum payload payload;
    struct slice peer; /* the sender's address, as text */
    struct slice input;
    struct slice zone;     /* for times that name none; empty means the server's */
    struct slice encoding; /* empty means UTF-8 */
    struct slice host;     /* if not empty, it overrides the record's */
    struct slice labels;   /* a JSON object of what holds for each of the frames, or empty */
};

/* One record's bytes, without their framing. */
struct frame {
    struct slice bytes;
    bool cut; /* the sender sent more than this */
};
