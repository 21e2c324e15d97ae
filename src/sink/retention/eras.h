/* The arithmetic of the timeline, with no clock or file of its own. A stamp is a time that the
 * wall clock once showed, such as a record's time of receipt.
 *
 * An era is a range of wall time during which the server ran with no step of the clock. Each era
 * has a place on the *line*: a count of time that runs with the steady clock, and stands still
 * while the server is stopped. A stamp's age is its distance from the present along that line,
 * so no jump of the wall clock adds to it.
 *
 * Only the wall clock can tell how long a stop or a suspension lasted. That gap is believed once
 * the server has run for ERAS_PROBATION after it, less whatever the clock has been set back
 * since. */
#pragma once

#include "base/buffer.h"
#include "base/clock.h"

#define ERAS_PROBATION HOUR

/* A server that is killed may have stamped records for this long after its eras were saved. */
#define ERAS_SAVE_INTERVAL (10 * MINUTE)

/* Past this many, neighbours are merged, which makes nothing older. */
enum { ERAS_MOST = 256 };

/* The clocks, read together. */
struct clock_reading {
    int64_t wall;
    int64_t steady;
    int64_t uptime; /* since the boot; unlike the steady clock, it counts suspensions */
};

struct era {
    int64_t first; /* on the wall clock */
    int64_t last;
    int64_t offset; /* the wall clock less the line */
    int64_t ended;  /* on the line; for the latest era, the present */
    int64_t gap;    /* the unobserved time before it, by the clock; negative if set back */
    int64_t due;    /* when on the line the gap is believed; NEVER if none is in doubt */
};

/* A zeroed struct knows of no past. */
struct eras {
    struct era list[ERAS_MOST]; /* in the order in which they were lived */
    size_t count;
    struct era strays; /* spans the stamps that no era explains; ends when one was last added */
    struct clock_reading read;
};

/* Call it first. With no past, what was stamped before now is aged as after a gap, unless the clock
 * `is_trusted`. */
void eras_start(struct eras *eras, struct clock_reading now, bool is_trusted);

struct eras_news {
    bool changed; /* by more than the passing of time */
    int64_t jump; /* of the wall clock, or 0 */
};

/* Moves the present on. */
struct eras_news eras_advance(struct eras *eras, struct clock_reading now);

/* See timeline_age. Sets `changed` if it had to note stamps that no era explains. */
int64_t eras_age(struct eras *eras, int64_t first, int64_t last, bool *changed);

/* See timeline_next_edge. */
int64_t eras_next_edge(const struct eras *eras, int64_t stamp);

struct eras_doubt {
    int64_t gap;       /* the time that is not believed yet */
    int64_t wait;      /* the running time until nothing is in doubt, or 0 */
    int64_t first_age; /* what stamps from before the first start count as meanwhile, or NEVER */
};

struct eras_doubt eras_doubt(const struct eras *eras);

void eras_encode(const struct eras *eras, struct buffer *out);

/* Leaves no past if it fails. */
bool eras_decode(struct eras *eras, struct slice bytes);
