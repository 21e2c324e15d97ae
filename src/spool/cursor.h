/* A named place in the spool. Everything from a cursor's position on is kept, across restarts.
 * Cursors last as long as the spool is open, and any thread may call. */
#pragma once

#include "spool/spool.h"

/* Positions are reserved on stable storage this many at a time, and a start skips to the end of the
 * last reservation. So none is used twice, whatever a power cut takes. */
#define POSITIONS_RESERVED (UINT64_C(1) << 32)

/* The cursor on which the alerts read. No sink's name starts with a dot. */
#define CURSOR_OF_ALERTS ".alerts"

static inline bool cursor_name_is_of_sink(const char *name)
{
    return name[0] != '.';
}

struct cursor;

/* The cursor of that name, or a new one at the spool's end, saved before this returns. It holds
 * every later record. */
struct cursor *cursor_claim(struct spool *spool, const char *name, struct error *error);

/* Call it when the sink has left the configuration. The cursor keeps the backlog that it has, but
 * holds nothing newer until it is claimed again. With no backlog it leaves no trace. */
void cursor_retire(struct cursor *cursor);

/* Lets the backlog of a retired cursor go, and gives the number of its records. */
uint64_t cursor_forget(struct cursor *cursor);

/* Walks all of a spool's cursors; start with NULL. */
struct cursor *cursor_next(struct spool *spool, const struct cursor *cursor);

/* The same for the sinks' cursors alone. */
struct cursor *cursor_next_of_sink(struct spool *spool, const struct cursor *cursor);

/* Whether a full spool may drop the cursor's oldest records. */
void cursor_allow_skipping(struct cursor *cursor, bool allowed);

/* Whether its sink is taking nothing, so that its backlog is worth thinning. */
void cursor_mark_stuck(struct cursor *cursor, bool stuck);

/* Lets go of everything before `position`; never moves back. It is saved within a second. */
void cursor_advance(struct cursor *cursor, uint64_t position);

/* Saves the cursor now, and waits for the disk. After a failure it warns, and tries again later. */
void cursor_save(struct cursor *cursor);

/* Says that the sink has read all of a range and has been advanced past it. Any of its records that
 * a full spool gave up meanwhile then no longer count as skipped. Ranges come in order. */
void cursor_note_delivered(struct cursor *cursor, struct spool_range range);

/* Moves the cursor back towards `position`, but not before where it was created, and holds again
 * what the spool still has from there on. Gives the number of records regained, which count as
 * offered once more. */
uint64_t cursor_rewind(struct cursor *cursor, uint64_t position);

/* Raises the offer limit (see struct cursor_state) past every position reserved so far, and
 * gives it once it is on stable storage. A server that starts from any copy of the state folder
 * uses only positions beyond that copy's offer limits. */
bool cursor_raise_offer_limit(struct cursor *cursor, uint64_t *limit, struct error *error);

/* What a destination is known to have stored: see sink/stored_position.h. Zeroed if nothing is. */
struct cursor_receipt {
    uint64_t position;
    uint64_t serial;
};

/* The receipt is saved within a second. */
void cursor_keep_receipt(struct cursor *cursor, struct cursor_receipt receipt);

/* Its sink must pass over the records before this position, which count as skipped. The segments
 * there are kept for other sinks, and may have only the records that those take. Only the sink
 * moves the cursor past them, so this is not saved. It takes no lock. */
uint64_t cursor_shed_end(const struct cursor *cursor);

/* These two take no lock. */
const char *cursor_name(const struct cursor *cursor);
uint64_t cursor_position(const struct cursor *cursor);

struct cursor_state {
    uint64_t position;
    uint64_t born;        /* the position at which it was made */
    uint64_t backlog;     /* how many records it keeps */
    uint64_t offered;     /* how many it has kept at any time since the spool was opened */
    uint64_t passed;      /* how many of those it has been advanced over */
    uint64_t offer_limit; /* no destination has had a later position to store from this state */
    struct cursor_receipt receipt;
    bool retired;
};

struct cursor_state cursor_state(const struct cursor *cursor);
