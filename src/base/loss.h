/* Whatever the process loses, counted by cause. Any thread may call. */
#pragma once

#include <stdint.h>

enum loss_cause {
    LOSS_OVERSIZE,      /* records cut at max-record */
    LOSS_UNFINISHED,    /* counted records whose connection ended early */
    LOSS_UDP_OVERRUN,   /* datagrams that the kernel had no room for */
    LOSS_OVER_RATE,     /* records in datagrams that their sender's `rate` had no room for */
    LOSS_NOT_ALLOWED,   /* connections and datagrams refused by `allow` */
    LOSS_BROKEN_STREAM, /* connections closed because their framing made no sense */
    LOSS_BROKEN_GELF,   /* GELF messages that lacked chunks, or could not be expanded */
    LOSS_MALFORMED,     /* records of an HTTP request that could not be read */
    LOSS_SPLIT,         /* records sent in parts, since they were too long for their receiver */
    LOSS_OVERFLOWED,    /* records kept in an overflow file, and not where they belong */
    LOSS_REFUSED,       /* records set aside, since their destination will not take them */
    LOSS_REJECTED,      /* records that an OTLP receiver threw away, without saying which */
    LOSS_UNDECIDED,     /* records set aside, since a filter could not decide on them */
    LOSS_SKIPPED,       /* records given up for a sink, to make room in the spool */
    LOSS_FORGOTTEN,     /* records that the operator let go */
    LOSS_ROLLED_BACK,   /* delivered records that a destination no longer has, nor the spool */
    LOSS_DAMAGED,       /* stretches of the spool that failed their checksum */
    LOSS_UNWRITABLE,    /* records in hand at a stop that the spool could not take */
    LOSS_CAUSE_COUNT
};

void loss_add(enum loss_cause cause, uint64_t count);

/* Takes back a part of what was added, for records that were delivered after all. */
void loss_retract(enum loss_cause cause, uint64_t count);

uint64_t loss_total(enum loss_cause cause);

/* Like "udp_overrun", and the same in words. */
const char *loss_name(enum loss_cause cause);
const char *loss_description(enum loss_cause cause);

/* Writes a diagnostic for each cause that has a count. */
void loss_report(void);
