#include "sink/sqlite/sqlite_times.h"

#include "base/clock.h"
#include "base/wire.h"

/* Joins the two ranges that have the least between them. */
static void join_nearest(struct sqlite_times *times)
{
    struct time_range *ranges = times->ranges;
    size_t best = 1;
    for (size_t i = 2; i < times->count; i++) {
        if (ranges[i].since - ranges[i - 1].until < ranges[best].since - ranges[best - 1].until)
            best = i;
    }
    ranges[best - 1].until = ranges[best].until;
    memmove(&ranges[best], &ranges[best + 1], (--times->count - best) * sizeof *ranges);
}

void sqlite_times_add(struct sqlite_times *times, int64_t time)
{
    struct time_range *ranges = times->ranges;
    size_t next = times->count;
    while (next && ranges[next - 1].since > time)
        next--;
    if (next && time < ranges[next - 1].until)
        return;
    /* Most times come just after an earlier one. */
    if (next && time < ranges[next - 1].until + MINUTE) {
        ranges[next - 1].until = time + 1;
        return;
    }
    memmove(&ranges[next + 1], &ranges[next], (times->count++ - next) * sizeof *ranges);
    ranges[next] = (struct time_range){time, time + 1};
    if (times->count > SQLITE_MOST_TIME_RANGES)
        join_nearest(times);
}

static struct time_range take_range(struct wire_reader *stored)
{
    int64_t since = (int64_t)wire_take_u64(stored);
    return (struct time_range){since, (int64_t)wire_take_u64(stored)};
}

static sqlite3_stmt *compile_for_block(sqlite3 *db, const char *sql, struct sqlite_extent block,
                                       struct error *error)
{
    sqlite3_stmt *statement = sqlite_compile(db, sql, error);
    if (statement) {
        sqlite3_bind_int64(statement, 1, block.first);
        sqlite3_bind_int64(statement, 2, block.last);
    }
    return statement;
}

bool sqlite_times_load(sqlite3 *db, struct sqlite_extent block, struct sqlite_times *times,
                       struct error *error)
{
    times->count = 0;
    sqlite3_stmt *row = compile_for_block(
        db, "SELECT ranges FROM block_times WHERE first = ? AND last = ?", block, error);
    if (!row)
        return false;
    int status = sqlite3_step(row);
    struct wire_reader stored = {.rest = status == SQLITE_ROW ? sqlite_column(row, 0) : SLICE("")};
    while (stored.rest.length && times->count < SQLITE_MOST_TIME_RANGES)
        times->ranges[times->count++] = take_range(&stored);
    bool done = status == SQLITE_ROW || status == SQLITE_DONE || sqlite_explain(db, error);
    sqlite3_finalize(row);
    return done;
}

bool sqlite_times_save(sqlite3 *db, struct sqlite_extent block, const struct sqlite_times *times,
                       struct error *error)
{
    sqlite3_stmt *insert =
        compile_for_block(db, "REPLACE INTO block_times VALUES (?, ?, ?)", block, error);
    if (!insert)
        return false;
    struct buffer stored = {0};
    for (size_t i = 0; i < times->count; i++) {
        wire_put_u64(&stored, (uint64_t)times->ranges[i].since);
        wire_put_u64(&stored, (uint64_t)times->ranges[i].until);
    }
    sqlite3_bind_blob64(insert, 3, stored.data, stored.length, SQLITE_STATIC);
    bool done = sqlite_execute(insert, error);
    sqlite3_finalize(insert);
    buffer_free(&stored);
    return done;
}

bool sqlite_times_may_hold(struct slice stored, struct time_range range)
{
    struct wire_reader reader = {.rest = stored};
    while (reader.rest.length) {
        struct time_range held = take_range(&reader);
        if (held.since < range.until && held.until > range.since)
            return true;
    }
    return !stored.length || reader.failed;
}
