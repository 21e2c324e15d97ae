/* One group's recent records, as slices of time whose aggregates can be merged.
 *
 * Records count as one burst if their own times are close, which keeps a backlog spread out and
 * still shows a burst from a host whose clock is wrong. They also count as one if they arrived
 * close together and are *live*: stamped with about their time of receipt, or by a clock that keeps
 * the same distance from ours. A slice leaves once the span has passed since its arrival, whatever
 * its records say.
 *
 * Times of arrival are uptimes: see watch_private.h. A zeroed struct is an empty window. */
#pragma once

#include "alert/condition.h"
#include "base/wire.h"

struct window_slice {
    int64_t arrived;
    int64_t first; /* the records' own times */
    int64_t last;
    int64_t lag; /* from the first record's own time to its receipt */
    uint64_t records;
    void *state;   /* the aggregate's; NULL for a count */
    uint32_t host; /* a hash of the first record's host */
    bool is_live;
    bool is_fresh;    /* it has grown since the window was last measured */
    bool has_example; /* see window_change */
};

struct window {
    struct window_slice *slices; /* in the order of `first` */
    uint32_t count;
    uint32_t capacity;
    uint16_t recent; /* probably the slice that the next live record joins */
    uint16_t place;  /* probably where any other record belongs in the order */
    uint32_t opened; /* slices since it was last measured */
    uint64_t records;
    size_t bytes;
};

/* The records of a window that come nearest to firing, or are furthest past it. */
struct window_reading {
    bool has_value;
    double value;
    uint64_t records;
    int64_t last; /* their latest own time if they are not live, or else 0 */
};

void window_free(struct window *window, const struct condition *condition);

/* Starts to fetch the slices that the next record will probably need. */
ALWAYS_INLINE void window_prefetch(const struct window *window)
{
    uint32_t at = window->place ? window->place - 1U : window->recent;
    if (at < window->count) {
        __builtin_prefetch(window->slices + at);
        __builtin_prefetch(window->slices + at + 1);
    }
}

/* What one record did to a window. A condition that accumulates gives no examples. */
struct window_change {
    bool opened;     /* a slice */
    bool is_example; /* it is the slice's first record whose own value is past the threshold */
};

struct window_change window_add(struct window *window, const struct condition *condition,
                                const struct record *record, int64_t now);

/* Gives an empty window live records of which only the number is known. */
void window_add_count(struct window *window, const struct condition *condition, uint64_t records,
                      int64_t arrived, int64_t time);

/* Whether the window should be measured now, before a backlog pushes out slices that were never
 * measured. */
bool window_is_crowded(const struct window *window, const struct condition *condition);

/* Drops the slices that are too old, and gives the time when the next will be, or NEVER. */
int64_t window_expire(struct window *window, const struct condition *condition, int64_t now);

/* Measures the window. Records that arrived before `unbroken_since` are added to later ones only if
 * their own times are within one span. */
struct window_reading window_measure(struct window *window, const struct condition *condition,
                                     int64_t unbroken_since);

void window_save(const struct window *window, const struct condition *condition,
                 struct buffer *out);

/* For an empty window. Damage sets the reader's `failed`. */
void window_load(struct window *window, const struct condition *condition,
                 struct wire_reader *reader);

/* Reads a stored time or count. One so large that arithmetic could overflow is damage. */
int64_t window_load_number(struct wire_reader *reader);
