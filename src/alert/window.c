#include "alert/window.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/bisect.h"
#include "base/clock.h"
#include "base/hash.h"
#include "base/memory.h"
#include "query/aggregate/percentile.h"

/* Timestamps in whole seconds and delays in transit make a correct clock seem off by up to this. */
#define CLOCK_NOISE (2 * SECOND)

/* A window has room for so many spans: the live one, and those of backlogs and wrong clocks. */
enum { MOST_SPANS = 4, COUNT_SLICES = 60, OTHER_SLICES = 20 };

/* See add_to_percentile. No threshold is as far from 0. */
enum { MOST_UNROUNDED = 32 };
#define FAR_VALUE 1e40

static uint32_t slices_in_span(const struct condition *condition)
{
    return condition_is_count(condition) ? COUNT_SLICES : OTHER_SLICES;
}

static int64_t grain_of(const struct condition *condition)
{
    /* Dividing by a constant is much quicker, and this is done for each match. */
    return condition_is_count(condition) ? condition->span / COUNT_SLICES
                                         : condition->span / OTHER_SLICES;
}

static size_t state_bytes(const struct aggregate *aggregate, const void *state)
{
    return state ? aggregate_state_size(aggregate) + aggregate_bytes(aggregate, state) : 0;
}

static void *new_state(const struct condition *condition)
{
    return condition_is_count(condition)
               ? NULL
               : memory_zeroed(aggregate_state_size(condition_aggregate(condition)));
}

static void free_state(const struct condition *condition, void *state)
{
    if (state)
        aggregate_free_state(condition_aggregate(condition), state);
    free(state);
}

void window_free(struct window *window, const struct condition *condition)
{
    for (uint32_t i = 0; i < window->count; i++)
        free_state(condition, window->slices[i].state);
    free(window->slices);
    *window = (struct window){0};
}

static void remove_slice(struct window *window, const struct condition *condition, uint32_t index)
{
    struct window_slice *slice = &window->slices[index];
    window->records -= slice->records;
    window->bytes -= sizeof *slice + state_bytes(condition_aggregate(condition), slice->state);
    free_state(condition, slice->state);
    memmove(slice, slice + 1, (--window->count - index) * sizeof *slice);
}

/* Live slices are the last to go. */
static void make_room(struct window *window, const struct condition *condition)
{
    uint32_t oldest = 0;
    for (uint32_t i = 1; i < window->count; i++) {
        const struct window_slice *a = &window->slices[i];
        const struct window_slice *b = &window->slices[oldest];
        if (a->is_live == b->is_live ? a->arrived < b->arrived : b->is_live)
            oldest = i;
    }
    remove_slice(window, condition, oldest);
}

static struct window_slice *insert(struct window *window, const struct condition *condition,
                                   struct window_slice slice)
{
    if (window->count == MOST_SPANS * slices_in_span(condition))
        make_room(window, condition);
    if (window->count == window->capacity) {
        window->capacity = MAX(1, 2 * window->capacity);
        window->slices = memory_resize(window->slices, window->capacity, sizeof slice);
    }
    uint32_t at = window->count++;
    for (; at && window->slices[at - 1].first > slice.first; at--)
        window->slices[at] = window->slices[at - 1];
    window->slices[at] = slice;
    window->recent = (uint16_t)at;
    window->records += slice.records;
    window->bytes += sizeof slice + state_bytes(condition_aggregate(condition), slice.state);
    return &window->slices[at];
}

/* A backlog catches up, and a stopped clock falls behind. Only a wrong clock keeps its distance. */
static void find_steady_clock(struct window *window, struct window_slice *newest)
{
    for (uint32_t i = 0; i < window->count; i++) {
        struct window_slice *slice = &window->slices[i];
        if (slice->host == newest->host && llabs(slice->lag - newest->lag) <= CLOCK_NOISE &&
            newest->arrived - slice->arrived > 2 * CLOCK_NOISE)
            slice->is_live = newest->is_live = true;
    }
}

static bool begins_by(const void *slice, const void *time)
{
    return ((const struct window_slice *)slice)->first <= *(const int64_t *)time;
}

/* How many slices begin by that time. A sender's times mostly move on by little, so a few steps
 * from the last answer spare a search through memory that is not in the processor's cache. */
static size_t find_place(struct window *window, int64_t time)
{
    enum { MOST_STEPS = 4 };
    const struct window_slice *slices = window->slices;
    size_t at = MIN(window->place, window->count);
    for (size_t end = MIN(at + MOST_STEPS, window->count);
         at < end && begins_by(&slices[at], &time);)
        at++;
    if ((at && !begins_by(&slices[at - 1], &time)) ||
        (at < window->count && begins_by(&slices[at], &time)))
        at = bisect(slices, window->count, sizeof *slices, &time, begins_by);
    return window->place = (uint16_t)at;
}

/* The slice that is open to a record by its own time. */
static struct window_slice *find_by_time(struct window *window, int64_t grain, int64_t time,
                                         int64_t now)
{
    size_t at = find_place(window, time);
    while (at-- && time - window->slices[at].first < grain) {
        if (now - window->slices[at].arrived < grain)
            return &window->slices[at];
    }
    return NULL;
}

static struct window_slice *find_live(struct window *window, int64_t grain, int64_t now)
{
    for (uint32_t tried = 0, at = window->recent; tried < window->count; tried++, at--) {
        at = MIN(at, window->count - 1);
        struct window_slice *slice = &window->slices[at];
        if (slice->is_live && now - slice->arrived < grain) {
            window->recent = (uint16_t)at;
            return slice;
        }
    }
    return NULL;
}

/* Whether a percentile fires hangs only on how many values are past the threshold, and it is shown
 * only if it is one of those. So the rest are all one value, and a crowded slice rounds the others
 * by up to 3%, though never across the threshold. A group then takes little memory. Returns whether
 * the value is past the threshold. */
static bool add_to_percentile(const struct condition *condition, struct percentile *percentile,
                              const struct record *record)
{
    const struct aggregate *aggregate = condition_aggregate(condition);
    double value = 0;
    if (!aggregate_read_number(property_text(&aggregate->property, record), true, &value))
        return false;
    bool is_past = condition_holds(condition, value);
    if (!is_past) {
        value = condition->is_below ? FAR_VALUE : -FAR_VALUE;
    } else if (percentile->values.used >= MOST_UNROUNDED) {
        int exponent = 0;
        double fraction = frexp(value, &exponent);
        double rounded = ldexp(round(fraction * 32), exponent - 5);
        if (!condition_holds(condition, rounded))
            rounded = ldexp(round(fraction * 32) + (condition->is_below ? -1 : 1), exponent - 5);
        value = rounded;
    }
    percentile_add(percentile, value, 1, aggregate->most_exact);
    return is_past;
}

/* Returns whether the record is the slice's example. */
static bool add_to_state(const struct condition *condition, struct window_slice *slice,
                         const struct record *record)
{
    const struct aggregate *aggregate = condition_aggregate(condition);
    if (aggregate->function == AGGREGATE_PERCENTILE)
        return add_to_percentile(condition, slice->state, record) && !slice->has_example;
    double value = 0;
    return aggregate_add(aggregate, slice->state, record, 1) == AGGREGATE_TAKEN &&
           !slice->has_example && !condition_accumulates(condition) &&
           aggregate_read_number(property_text(&aggregate->property, record), true, &value) &&
           condition_holds(condition, value);
}

struct window_change window_add(struct window *window, const struct condition *condition,
                                const struct record *record, int64_t now)
{
    int64_t grain = grain_of(condition);
    int64_t lag = record->received - record->time;
    /* For a plain match or an alert on absence, only the arrival of records matters, and not their
     * own times. */
    bool goes_by_receipt = condition->kind == CONDITION_MATCH || condition_is_absence(condition);
    bool is_live = goes_by_receipt || llabs(lag) <= CLOCK_NOISE;
    struct window_slice *slice =
        is_live ? find_live(window, grain, now) : find_by_time(window, grain, record->time, now);
    /* A slice must not reach across a stop of the server. */
    if (slice && !goes_by_receipt && llabs(record->time - slice->first) > grain + 2 * CLOCK_NOISE)
        slice = find_by_time(window, grain, record->time, now);
    struct window_change change = {.opened = !slice};
    if (!slice) {
        slice = insert(window, condition,
                       (struct window_slice){.arrived = now,
                                             .first = record->time,
                                             .last = record->time,
                                             .lag = lag,
                                             .state = new_state(condition),
                                             .host = (uint32_t)hash_slice(0, record->host),
                                             .is_live = is_live});
        window->opened++;
        if (!is_live)
            find_steady_clock(window, slice);
    }
    slice->last = MAX(slice->last, record->time);
    slice->is_fresh = true;
    slice->records++;
    window->records++;
    if (slice->state) {
        const struct aggregate *aggregate = condition_aggregate(condition);
        window->bytes -= aggregate_bytes(aggregate, slice->state);
        change.is_example = add_to_state(condition, slice, record);
        slice->has_example |= change.is_example;
        window->bytes += aggregate_bytes(aggregate, slice->state);
    }
    return change;
}

void window_add_count(struct window *window, const struct condition *condition, uint64_t records,
                      int64_t arrived, int64_t time)
{
    insert(window, condition,
           (struct window_slice){.arrived = arrived,
                                 .first = time,
                                 .last = time,
                                 .records = records,
                                 .state = new_state(condition),
                                 .is_live = true});
}

bool window_is_crowded(const struct window *window, const struct condition *condition)
{
    return window->opened >= slices_in_span(condition);
}

/* A slice is too coarse to end exactly, so it errs on the side that raises no false alarm. */
int64_t window_expire(struct window *window, const struct condition *condition, int64_t now)
{
    int64_t life = condition->span + (condition_is_absence(condition) ? grain_of(condition) : 0);
    int64_t next = NEVER;
    for (uint32_t i = window->count; i--;) {
        int64_t end = window->slices[i].arrived + life;
        if (end <= now)
            remove_slice(window, condition, i);
        else
            next = MIN(next, end);
    }
    return next;
}

/* Merges those of the slices that are live and arrived from `live_since` on, or all with NEVER. */
static struct window_reading merge(const struct condition *condition,
                                   const struct window_slice *slices, uint32_t count,
                                   int64_t live_since)
{
    const struct aggregate *aggregate = condition_aggregate(condition);
    struct window_reading reading = {.has_value = true};
    void *state = new_state(condition);
    for (uint32_t i = 0; i < count; i++) {
        if (live_since != NEVER && (!slices[i].is_live || slices[i].arrived < live_since))
            continue;
        reading.records += slices[i].records;
        if (state)
            aggregate_merge(aggregate, state, slices[i].state);
    }
    reading.value = (double)reading.records;
    if (state) {
        struct arena memory = {0};
        struct cell cell = aggregate_result(aggregate, state, &memory);
        reading.has_value = cell.type != CELL_ABSENT && (reading.records || condition->is_below);
        reading.value = cell.number;
        arena_free(&memory);
    }
    free_state(condition, state);
    return reading;
}

static void keep_worse(const struct condition *condition, struct window_reading *worst,
                       struct window_reading other)
{
    if (other.has_value &&
        (!worst->has_value ||
         (condition->is_below ? other.value < worst->value : other.value > worst->value)))
        *worst = other;
}

/* A count is tried for the span that ends at each slice. The other functions cost a merge, and are
 * tried four times in each span of what is new, and where the records break off. */
static void measure_own_times(const struct window *window, const struct condition *condition,
                              struct window_reading *worst)
{
    const struct window_slice *slices = window->slices;
    uint64_t records = 0;
    int64_t tried = slices[0].first;
    for (uint32_t start = 0, end = 0; end < window->count; end++) {
        const struct window_slice *slice = &slices[end];
        records += slice->records;
        while (start < end && slice->last - slices[start].first > condition->span)
            records -= slices[start++].records;
        struct window_reading reading = {true, (double)records, records, 0};
        if (!condition_is_count(condition)) {
            bool is_last =
                end + 1 == window->count || slice[1].last - slice->first > condition->span;
            bool is_due = slice->is_fresh && slice->first - tried >= condition->span / 4;
            if ((!is_last && !is_due) || (slice->is_live && !condition_accumulates(condition)))
                continue;
            tried = slice->first;
            reading = merge(condition, slices + start, end + 1 - start, NEVER);
        }
        reading.last = slice->is_live ? 0 : slice->last;
        keep_worse(condition, worst, reading);
    }
}

struct window_reading window_measure(struct window *window, const struct condition *condition,
                                     int64_t unbroken_since)
{
    /* Leaving records out could raise an average, or push a count below its threshold, so all are
     * kept. */
    if (condition->is_below || !condition_accumulates(condition))
        unbroken_since = INT64_MIN;
    struct window_reading worst = merge(condition, window->slices, window->count, unbroken_since);
    if (worst.records < window->records)
        measure_own_times(window, condition, &worst);
    for (uint32_t i = 0; i < window->count; i++)
        window->slices[i].is_fresh = false;
    window->opened = 0;
    return worst;
}

void window_save(const struct window *window, const struct condition *condition, struct buffer *out)
{
    wire_put_varint(out, window->count);
    wire_put_varint(out, window->opened);
    for (uint32_t i = 0; i < window->count; i++) {
        const struct window_slice *slice = &window->slices[i];
        int64_t numbers[] = {slice->arrived, slice->first, slice->last - slice->first, slice->lag,
                             (int64_t)slice->records};
        for (size_t n = 0; n < COUNT_OF(numbers); n++)
            wire_put_varint(out, (uint64_t)numbers[n]);
        wire_put_u32(out, slice->host);
        buffer_append_byte(out,
                           (char)(slice->is_live | slice->is_fresh << 1 | slice->has_example << 2));
        if (slice->state)
            aggregate_save(condition_aggregate(condition), slice->state, out);
    }
}

int64_t window_load_number(struct wire_reader *reader)
{
    int64_t number = (int64_t)wire_take_varint(reader);
    if (number > -(INT64_C(1) << 59) && number < INT64_C(1) << 59)
        return number;
    *reader = (struct wire_reader){.failed = true};
    return 0;
}

void window_load(struct window *window, const struct condition *condition,
                 struct wire_reader *reader)
{
    uint32_t count = wire_take_count(reader, MOST_SPANS * slices_in_span(condition));
    window->opened = wire_take_count(reader, UINT32_MAX);
    for (; count && !reader->failed; count--) {
        struct window_slice slice = {.state = new_state(condition)};
        slice.arrived = window_load_number(reader);
        slice.first = window_load_number(reader);
        slice.last = slice.first + window_load_number(reader);
        slice.lag = window_load_number(reader);
        slice.records = (uint64_t)window_load_number(reader);
        slice.host = wire_take_u32(reader);
        uint8_t flags = wire_take_u8(reader);
        slice.is_live = flags & 1;
        slice.is_fresh = flags & 2;
        slice.has_example = flags & 4;
        if (slice.state)
            aggregate_load(condition_aggregate(condition), slice.state, reader);
        insert(window, condition, slice);
    }
}
