/* Whole records on their way out as one stream of bytes. It knows where each ends, so however the
 * writes fall, exactly the records that went out are confirmed. Belongs to one thread. */
#pragma once

#include "base/buffer.h"
#include "sink/sink.h"

/* Starts as {.link = link}. */
struct outbox {
    struct sink_link *link;
    struct buffer bytes; /* append a record here, then call outbox_end_record */

    /* The rest is private. Offsets count from the start of the stream. */
    uint64_t start; /* of `bytes` */
    uint64_t sent;
    struct outbox_mark *marks; /* one for each record */
    size_t mark_count;
    size_t mark_capacity;
    size_t first_unconfirmed;
    size_t first_unsent; /* of the marks, the first whose record is not sent to its end */
};

void outbox_free(struct outbox *outbox);

/* What was appended since the last call, which must be something, is the record at `position`. */
void outbox_end_record(struct outbox *outbox, uint64_t position);

/* Says that no more records come before `position`. The outbox confirms up to there once its
 * last record is confirmed. */
void outbox_skip_to(struct outbox *outbox, uint64_t position);

bool outbox_has_unsent(const struct outbox *outbox);

/* Whether it holds enough for one efficient write. */
bool outbox_is_full(const struct outbox *outbox);

/* The unsent bytes of as many whole records as fit in `limit`, but at least the rest of one
 * record. There must be unsent bytes. */
struct slice outbox_next(const struct outbox *outbox, size_t limit);

void outbox_mark_sent(struct outbox *outbox, size_t count);

/* Confirms the records that lie wholly within the bytes sent, less the last `in_doubt`. */
void outbox_confirm(struct outbox *outbox, uint64_t in_doubt);
