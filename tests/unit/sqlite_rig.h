/* The SQLite sink on the rig, with its database in "db", and a search of it. */
#pragma once

#include "sink_rig.h"

#include <sqlite3.h>
#include <unistd.h>

#include "query/search.h"
#include "sink/retention/eras.h"
#include "sink/sqlite/sqlite_sink.h"
#include "sink/sqlite/sqlite_source.h"

#define START (1772600768 * SECOND)

static uint64_t next_position;

/* These stand in for timeline.c, with clocks that the test moves. */
static struct eras eras;

struct timeline *timeline_open(const char *state_dir, struct error *error)
{
    (void)state_dir;
    (void)error;
    if (!eras.count)
        eras_start(&eras, (struct clock_reading){START, 0, DAY}, true);
    return (struct timeline *)&eras;
}

int64_t timeline_age(struct timeline *timeline, int64_t first, int64_t last)
{
    bool changed = false;
    return eras_age((struct eras *)timeline, first, last, &changed);
}

int64_t timeline_age_for_keep(struct timeline *timeline, int64_t first, int64_t last)
{
    return timeline_age(timeline, first, last);
}

int64_t timeline_next_edge(struct timeline *timeline, int64_t stamp)
{
    return eras_next_edge((struct eras *)timeline, stamp);
}

/* Lets time pass, and then makes the wall clock jump. Gives what it shows. */
static inline int64_t move_clock(int64_t time, int64_t jump)
{
    struct clock_reading now = {eras.read.wall + time, eras.read.steady + time,
                                eras.read.uptime + time};
    eras_advance(&eras, now);
    now.wall += jump;
    eras_advance(&eras, now);
    return now.wall;
}

static inline void store_open(const char *lines)
{
    ck_assert_int_eq(chdir(unit_folder()), 0);
    rig_close();
    free(rig.settings ? ((struct sqlite_settings *)rig.settings)->path : NULL);
    free(rig.settings);
    rig_configure(&sqlite_sink_type, memory_printf("path = db\n%s", lines));
    assert_done(rig_open());
}

static inline bool store_add(struct record record)
{
    record.position = next_position++;
    return rig.sink->ops->write(rig.sink, &record, &rig.error);
}

static inline void store_commit(void)
{
    assert_done(rig_commit(next_position));
}

/* Waits for `now`, and works until nothing is due. Gives the time at which something will be. */
static inline int64_t store_maintain(int64_t now)
{
    move_clock(now - eras.read.wall, 0);
    int64_t due = now;
    while (due <= now) {
        struct sink_moment moment = {now, next_position, true};
        assert_done(rig.sink->ops->maintain(rig.sink, moment, &due, &rig.error));
    }
    return due;
}

static inline int64_t store_ask(const char *sql)
{
    sqlite3 *db = NULL;
    sqlite3_stmt *query = NULL;
    sqlite3_open("db", &db);
    sqlite3_prepare_v2(db, sql, -1, &query, NULL);
    ck_assert_msg(sqlite3_step(query) == SQLITE_ROW, "%s: %s", sql, sqlite3_errmsg(db));
    int64_t answer = sqlite3_column_int64(query, 0);
    sqlite3_finalize(query);
    sqlite3_close(db);
    return answer;
}

static inline struct search *store_search(void)
{
    struct search *search =
        search_open((struct source_address){&sqlite_source, "db", NULL}, &rig.error);
    assert_done(search);
    return search;
}

/* Appends the id to a buffer of them. */
static inline bool store_note_id(void *ids, const struct record *record, struct place place)
{
    (void)record;
    buffer_append_bytes(ids, &place.id, sizeof place.id);
    return true;
}

static inline bool store_collect(struct search *search, const struct query *query, uint64_t limit,
                                 struct buffer *ids)
{
    return search_each(search, query, &(struct search_visitor){store_note_id, ids, limit, NULL},
                       &rig.error);
}

static inline int64_t store_count(const char *filter_text)
{
    struct search *search = store_search();
    struct filter *filter = filter_parse(filter_text, &rig.error);
    struct query query = QUERY_ALL;
    query.filter = filter;
    struct buffer ids = {0};
    assert_done(filter && store_collect(search, &query, 0, &ids));
    int64_t count = (int64_t)(ids.length / sizeof(int64_t));
    buffer_free(&ids);
    filter_free(filter);
    search_close(search);
    return count;
}
