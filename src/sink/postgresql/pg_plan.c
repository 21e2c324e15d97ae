#include "sink/postgresql/pg_plan.h"

#include <stdlib.h>
#include <sys/param.h>

#include "record/time/calendar.h"
#include "sink/postgresql/pg_rows.h"
#include "sink/postgresql/pg_schema.h"

enum { PART_RECORDS = 100000, MOST_PARTS_A_DAY = 256, USUAL_ROW_BYTES = 300 };

static const struct pg_part_kind all_rows = {"true", false};
static const struct pg_part_kind punctual_rows = {"NOT " PG_UNPUNCTUAL_SQL, false};
static const struct pg_part_kind many_unpunctual_rows = {PG_UNPUNCTUAL_SQL, false};
static const struct pg_part_kind few_unpunctual_rows = {PG_UNPUNCTUAL_SQL, true};

/* Where a part starts. It ends at the next cut, and the first cut is at the start of time. So the
 * parts cover every row, however stale the cuts are, and whoever made the partitions. */
struct pg_cut {
    int64_t received;
    uint64_t records;
};

/* Rows that were received from `first` to `last`. */
struct row_span {
    int64_t first;
    int64_t last;
    uint64_t records;
};

void pg_plan_free(struct pg_plan *plan)
{
    free(plan->cuts);
    *plan = (struct pg_plan){0};
}

static void add_cut(struct pg_plan *plan, int64_t received, uint64_t records)
{
    plan->cuts = memory_resize(plan->cuts, plan->cut_count + 1, sizeof *plan->cuts);
    plan->cuts[plan->cut_count++] = (struct pg_cut){received, records};
}

static void cut_evenly(struct pg_plan *plan, struct row_span rows)
{
    int64_t span = rows.last - rows.first + 1;
    int64_t count = MIN((int64_t)MIN(rows.records / PART_RECORDS + 1, MOST_PARTS_A_DAY), span);
    for (int64_t i = 0; i < count; i++)
        add_cut(plan, rows.first + span * i / count, rows.records / (uint64_t)count);
}

static bool take_ends(void *context, const PGresult *row)
{
    struct row_span *rows = context;
    if (!PQgetisnull(row, 0, 0)) {
        rows->first = pg_rows_time(row, 0);
        rows->last = pg_rows_time(row, 1);
    }
    return true;
}

struct days {
    struct day {
        struct row_span rows;
        bool is_indexed;
    } * items;
    size_t count;
};

static bool take_day(void *context, const PGresult *row)
{
    struct days *days = context;
    int64_t start = pg_rows_number(row, 0) * DAY;
    days->items = memory_resize(days->items, days->count + 1, sizeof *days->items);
    days->items[days->count++] = (struct day){
        {start, start + DAY - 1, (uint64_t)pg_rows_number(row, 1) / USUAL_ROW_BYTES + 1},
        pg_rows_number(row, 2)};
    return true;
}

/* A day without its index stays one part, since each of several would read all of it. */
static bool cut_day(struct pg_plan *plan, struct pg_reader *reader, struct day day,
                    struct error *error)
{
    if (!day.is_indexed || day.rows.records < PART_RECORDS) {
        add_cut(plan, day.rows.first, day.rows.records);
        return true;
    }
    int64_t start = day.rows.first;
    struct pg_statement ends = {0};
    buffer_printf(&ends.sql, "SELECT min(received), max(received) FROM records WHERE true");
    pg_filter_append_range(&ends, "received", (struct time_range){start, start + DAY});
    if (!pg_reader_select(reader, &ends, take_ends, &day.rows, error))
        return false;
    size_t first_cut = plan->cut_count;
    cut_evenly(plan, day.rows);
    plan->cuts[first_cut].received = start;
    return true;
}

static bool find_cuts(struct pg_plan *plan, struct pg_reader *reader, struct error *error)
{
    struct pg_statement list = {0};
    buffer_printf(&list.sql, "%s", pg_schema_days_sql);
    struct days days = {0};
    bool done = pg_reader_select(reader, &list, take_day, &days, error);
    for (size_t i = 0; done && i < days.count; i++)
        done = cut_day(plan, reader, days.items[i], error);
    free(days.items);
    if (!plan->cut_count)
        add_cut(plan, 0, 0);
    plan->cuts[0].received = CALENDAR_EARLIEST;
    if (!done)
        pg_plan_free(plan);
    return done;
}

static void add_parts(const struct pg_plan *plan, struct time_range range,
                      const struct pg_part_kind *kind, struct scan *scan)
{
    for (size_t i = 0; i < plan->cut_count; i++) {
        int64_t end = i + 1 < plan->cut_count ? plan->cuts[i + 1].received : CALENDAR_LATEST + 1;
        struct part part = {.first = {MAX(plan->cuts[i].received, range.since), 0},
                            .last = {MIN(end, range.until) - 1, INT64_MAX - 1},
                            .records = plan->cuts[i].records,
                            .locator = kind};
        if (part.first.stamp <= part.last.stamp)
            scan_add_part(scan, part);
    }
}

static bool add_unpunctual_day(void *scan, const PGresult *row)
{
    struct row_span rows = {.records = (uint64_t)pg_rows_number(row, 2)};
    take_ends(&rows, row);
    struct pg_plan day = {0};
    cut_evenly(&day, rows);
    add_parts(&day, (struct time_range){rows.first, rows.last + 1},
              day.cut_count > 1 ? &many_unpunctual_rows : &few_unpunctual_rows, scan);
    pg_plan_free(&day);
    return true;
}

static int64_t within_calendar(int64_t time)
{
    return MIN(MAX(time, CALENDAR_EARLIEST), CALENDAR_LATEST + 1);
}

bool pg_plan_make(struct pg_plan *plan, struct pg_reader *reader, const struct query *query,
                  struct scan *scan, struct error *error)
{
    if (!plan->cut_count && !find_cuts(plan, reader, error))
        return false;
    struct time_range range = {
        within_calendar(MAX(query->received.since, query->after.stamp)),
        MIN(within_calendar(query->received.until), within_calendar(query->before.stamp) + 1)};
    struct time_range time = {within_calendar(query->time.since),
                              within_calendar(query->time.until)};
    if (time.since == CALENDAR_EARLIEST && time.until > CALENDAR_LATEST) {
        add_parts(plan, range, &all_rows, scan);
        return true;
    }
    add_parts(plan,
              (struct time_range){MAX(range.since, time.since - PG_PUNCTUAL),
                                  MIN(range.until, time.until + PG_PUNCTUAL)},
              &punctual_rows, scan);
    struct pg_statement others = {0};
    buffer_printf(&others.sql, "SELECT min(received), max(received), count(*) FROM records"
                               " WHERE " PG_UNPUNCTUAL_SQL);
    pg_filter_append_range(&others, "time", time);
    pg_filter_append_range(&others, "received", range);
    buffer_printf(&others.sql, " GROUP BY floor(date_part('epoch', received) / 86400)");
    return pg_reader_select(reader, &others, add_unpunctual_day, scan, error);
}
