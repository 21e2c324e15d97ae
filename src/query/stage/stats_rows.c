#include "query/stage/stats_rows.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "query/stage/group_key.h"

/* One record from 1970 or 9999 must not bring millions of empty rows with it. */
enum { LONGEST_EMPTY_RUN = 2000, MOST_EMPTY_ROWS = 100000 };

struct row_maker {
    const struct row_stage *stage;
    struct grouping *grouping;
    struct table *table;
    double errors[TABLE_MOST_COLUMNS]; /* the largest of each function */
};

/* `values` is a key without the start of its interval. */
static void add_row(struct row_maker *maker, int64_t start, struct slice values,
                    struct group *group)
{
    const struct row_stage *stage = maker->stage;
    const struct group_shape *shape = &maker->grouping->shape;
    struct arena *memory = &maker->table->memory;
    struct cell *cells = table_add_row(maker->table);
    if (stage->every.length)
        *cells++ = (struct cell){.type = CELL_TIME, .time = start};
    group_key_to_cells(stage, values, cells, memory);
    for (size_t i = 0; i < shape->count; i++) {
        const void *state = group_state(shape, group, i);
        cells[stage->by_count + i] = aggregate_result(&shape->aggregates[i], state, memory);
        maker->errors[i] = MAX(maker->errors[i], aggregate_error(&shape->aggregates[i], state));
    }
}

static int compare_rows(const void *left, const void *right, void *context)
{
    const struct row_stage *stage = context;
    const struct cell *a = (const struct cell *)left + stage->first_result;
    const struct cell *b = (const struct cell *)right + stage->first_result;
    int order = (a->type == CELL_ABSENT) - (b->type == CELL_ABSENT);
    if (!order && a->type == CELL_TIME)
        order = (a->time < b->time) - (a->time > b->time);
    else if (!order)
        order = (a->number < b->number) - (a->number > b->number);
    for (a = left, b = right; !order && a < (const struct cell *)left + stage->by_count; a++, b++)
        order = slice_compare(a->text, b->text);
    return order;
}

static void add_groups(struct row_maker *maker)
{
    struct groups *groups = &maker->grouping->groups;
    struct table *table = maker->table;
    if (!maker->stage->by_count)
        groups_get(groups, SLICE("")); /* A count of nothing is 0. */
    for (size_t i = 0; i < groups->count; i++)
        add_row(maker, 0, groups->list[i]->key, groups->list[i]);
    if (table->row_count)
        qsort_r(table->cells, table->row_count, table->column_count * sizeof *table->cells,
                compare_rows, (void *)maker->stage);
}

static int compare_by_time(const void *left, const void *right, void *stage)
{
    struct slice a = (*(const struct group *const *)left)->key;
    struct slice b = (*(const struct group *const *)right)->key;
    int64_t a_start = group_key_take_start(&a);
    int64_t b_start = group_key_take_start(&b);
    return a_start != b_start ? (a_start < b_start ? -1 : 1) : group_key_compare(a, b, stage);
}

/* The starts of the intervals to show, in order. */
struct intervals {
    const struct row_stage *stage;
    const struct zone *zone;
    struct buffer starts;
    size_t most;
    bool has_gaps;
};

static size_t interval_count(const struct intervals *intervals)
{
    return intervals->starts.length / sizeof(int64_t);
}

/* Adds the intervals from `next` on that begin before `limit`, unless they are too many. */
static void add_empty_run(struct intervals *intervals, int64_t next, int64_t limit, size_t longest)
{
    struct interval every = intervals->stage->every;
    if (next < limit && (uint64_t)((limit - next) / every.length) > longest) {
        intervals->has_gaps = true;
        return;
    }
    for (; next < limit && interval_count(intervals) <= intervals->most;
         next = interval_next(every, intervals->zone, next))
        buffer_append_bytes(&intervals->starts, &next, sizeof next);
}

/* Intervals that the user asked for by a range are shown however long they are empty, if `longest`
 * allows. A range with no end ends now. Returns whether they all fit. */
static bool plan_intervals(struct intervals *intervals, const struct groups *groups,
                           struct time_range range, size_t longest)
{
    struct interval every = intervals->stage->every;
    bool has_start = range.since != INT64_MIN;
    int64_t next = has_start ? interval_start(every, intervals->zone, range.since) : NEVER;
    intervals->starts.length = 0;
    intervals->has_gaps = false;
    for (size_t i = 0; i < groups->count; i++) {
        struct slice key = groups->list[i]->key;
        int64_t start = group_key_take_start(&key);
        if (i && memcmp(groups->list[i - 1]->key.data, &start, sizeof start) == 0)
            continue;
        add_empty_run(intervals, next, start, longest);
        buffer_append_bytes(&intervals->starts, &start, sizeof start);
        next = interval_next(every, intervals->zone, start);
    }
    if (range.until != INT64_MAX)
        add_empty_run(intervals, next, range.until, longest);
    else if (has_start)
        add_empty_run(intervals, next, clock_wall(), MIN(longest, (size_t)LONGEST_EMPTY_RUN));
    return interval_count(intervals) <= intervals->most;
}

/* Lists each set of values once, in their order. */
static void list_series(const struct row_maker *maker, struct groups *series)
{
    const struct groups *groups = &maker->grouping->groups;
    if (!maker->stage->by_count)
        groups_get(series, SLICE(""));
    for (size_t i = 0; i < groups->count; i++)
        groups_get(series, slice_after(groups->list[i]->key, sizeof(int64_t)));
    groups_rank(series, SIZE_MAX, group_key_compare, maker->stage);
}

static void add_every_series(struct row_maker *maker, const struct intervals *intervals,
                             const struct groups *series)
{
    const struct groups *groups = &maker->grouping->groups;
    struct groups none = {.shape = groups->shape};
    struct group *empty = groups_get(&none, SLICE(""));
    size_t next = 0;
    for (size_t i = 0; i < interval_count(intervals); i++) {
        int64_t start = 0;
        memcpy(&start, intervals->starts.data + i * sizeof start, sizeof start);
        for (size_t j = 0; j < series->count; j++) {
            struct slice values = series->list[j]->key;
            struct slice key = next < groups->count ? groups->list[next]->key : SLICE("");
            bool has_records =
                key.length && group_key_take_start(&key) == start && slice_equals(key, values);
            add_row(maker, start, values, has_records ? groups->list[next++] : empty);
        }
    }
    groups_free(&none);
}

static void add_intervals(struct row_maker *maker, const struct answer_scope *scope)
{
    struct groups *groups = &maker->grouping->groups;
    if (groups->count)
        qsort_r((void *)groups->list, groups->count, sizeof(void *), compare_by_time,
                (void *)maker->stage);
    struct groups series = {.shape = &(struct group_shape){.count = 0}};
    list_series(maker, &series);
    size_t most_rows = groups->count + MOST_EMPTY_ROWS;
    /* A `where` may be looking for the empty rows, and the limit counts only what it passes. */
    if (scope->empty_rows_must_fit && !maker->stage->stage.next)
        most_rows = MIN(most_rows, scope->most_rows);
    struct intervals intervals = {
        .stage = maker->stage, .zone = scope->zone, .most = most_rows / MAX(series.count, 1U)};
    bool is_closed = scope->range.since != INT64_MIN && scope->range.until != INT64_MAX;
    /* After a cut, a missing group may have had records, so it must not be shown as empty. */
    bool fills =
        !maker->grouping->is_cut &&
        ((is_closed && plan_intervals(&intervals, groups, scope->range, MOST_EMPTY_ROWS)) ||
         plan_intervals(&intervals, groups, scope->range, LONGEST_EMPTY_RUN));
    if (fills)
        add_every_series(maker, &intervals, &series);
    for (size_t i = 0; !fills && i < groups->count; i++) {
        struct slice key = groups->list[i]->key;
        int64_t start = group_key_take_start(&key);
        add_row(maker, start, key, groups->list[i]);
    }
    if (!fills || intervals.has_gaps)
        table_add_note(maker->table, NOTE_REMARK,
                       "%s left out; narrow the range, or use a longer interval",
                       fills ? "long runs of empty intervals are" : "empty intervals are");
    buffer_free(&intervals.starts);
    groups_free(&series);
}

void stats_rows_fill(const struct row_stage *stage, const struct answer_scope *scope,
                     struct grouping *grouping, struct table *table)
{
    struct row_maker maker = {.stage = stage, .grouping = grouping, .table = table};
    if (stage->every.length)
        add_intervals(&maker, scope);
    else
        add_groups(&maker);
    for (size_t i = 0; i < stage->shape.count; i++) {
        bool is_distinct = stage->shape.aggregates[i].function == AGGREGATE_DISTINCT;
        if (maker.errors[i] > 0)
            table_add_note(table, NOTE_APPROXIMATE,
                           "%.*s is approximate, since there are many different values: %swithin "
                           "%.2g%%",
                           SLICE_PRINTF(stage->columns[stage->first_result + i].name),
                           is_distinct ? "usually " : "", 100 * maker.errors[i]);
    }
    stage_note_cut(grouping, "groups", table);
}
