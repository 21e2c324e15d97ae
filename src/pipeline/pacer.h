/* Keeps readers that are equally fast together, so that they share their batches.
 *
 * With more sinks than cores, whichever runs would race ahead, and push out of the cache what the
 * others have yet to see. Each would then parse for itself. So in a flood the reader in front
 * pauses for those behind it, but for no longer than sharing has saved, plus 50 ms and a fiftieth
 * of the time, and never for over half a second. A reader that needs more is left behind.
 *
 * This is the reasoning alone. The caller's lock guards it, and times are the steady clock's. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/queue.h>

/* Where a reader is. */
struct pace {
    LIST_ENTRY(pace) link;
    uint64_t position;
    int64_t batch_span; /* the positions in one of its batches, on average */
    bool is_left_behind;
};

/* Starts as {.cores}. */
struct pacer {
    unsigned cores;
    bool is_pausing;

    /* The rest is private. */
    LIST_HEAD(, pace) paces;
    int64_t batch_cost;
    int64_t earned; /* the time that sharing has saved, less that of the pauses */
    int64_t counted_at;
};

void pacer_add(struct pacer *pacer, struct pace *pace, uint64_t position);
void pacer_remove(struct pace *pace);

/* Notes how long it took to read and parse one batch. */
void pacer_note_cost(struct pacer *pacer, int64_t time);

/* A reader has moved on by a batch of `span` positions, which another made if it `is_shared`. */
void pacer_note_batch(struct pacer *pacer, struct pace *pace, uint64_t span, bool is_shared);

/* Whether some reader may soon want the batch that covers these positions. */
bool pacer_is_wanted(const struct pacer *pacer, uint64_t first, uint64_t end);

/* Whether a reader should wait a moment before it makes a new batch. */
bool pacer_holds_back(struct pacer *pacer, const struct pace *pace, int64_t now);
