/* Decides which of the bytes that reached a receiver's machine may count as delivered, where the
 * receiver itself never says. It does no I/O.
 *
 * A receiver that rejects a record hangs up a moment after its machine took it, and throws away
 * those behind it too. So bytes count only once the connection has outlived them. And a receiver
 * whose buffer is full has not read what is in there, however long ago that came. */
#pragma once

#include <stdint.h>

/* Starts as {.time = ...}. Counts are of bytes since the connection began. */
struct doubt {
    int64_t time;     /* by how long the connection must outlive a byte */
    uint64_t settled; /* bytes that count as delivered */

    /* The rest is private. */
    uint64_t watched; /* bytes that had arrived by `watch_start` */
    int64_t watch_start;
    uint64_t unread; /* about how many the receiver's buffer holds, since it was found full */
};

enum doubt_flow {
    DOUBT_ALL_ARRIVED,
    DOUBT_ON_THE_WAY,
    DOUBT_RECEIVER_FULL /* more bytes wait for room */
};

/* Call it when the connection has just been found sound. `arrived` must never fall. */
void doubt_review(struct doubt *doubt, uint64_t arrived, enum doubt_flow flow, int64_t now);
