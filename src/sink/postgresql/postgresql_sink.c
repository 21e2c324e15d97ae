/* Stores records as rows in PostgreSQL, in a table that several servers may share.
 *
 * The transaction that stores rows also moves the sink's cursor, and only from where this
 * connection last saw it. If a commit's answer is lost, the next connection reads the cursor under
 * its lock, and so learns the outcome. Should an old transaction reach the cursor later still, only
 * one of the two finds it unmoved, and the other rolls back. So each record is stored once. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/decimal.h"
#include "base/diag.h"
#include "record/time/calendar.h"
#include "sink/postgresql/pg_rows.h"
#include "sink/postgresql/pg_schema.h"
#include "sink/postgresql/pg_url.h"
#include "sink/retention.h"

#define MOST_GATHERED (4 * MIB)
#define NO_DAY INT64_MIN

struct postgresql_settings {
    char *url;
    char *password;
    struct retention retention;
};

static const struct setting postgresql_settings[] = {
    {.key = "url",
     .type = &pg_url_setting,
     .offset = offsetof(struct postgresql_settings, url),
     .example = "postgresql://logpond@db.example.org/logs",
     .secret = true,
     .doc = "The database, as a URL or as key=value pairs, with any of libpq's options."},
    {.key = "password",
     .type = &setting_text,
     .offset = offsetof(struct postgresql_settings, password),
     .secret = true,
     .doc = "The user's password, in place of any in url."},
    RETENTION_KEEP_SETTING(offsetof(struct postgresql_settings, retention)),
    {0},
};

static const char load_cursor_sql[] =
    "INSERT INTO logpond_cursors AS c VALUES ($1, $2, 0)"
    " ON CONFLICT (spool, sink) DO UPDATE SET position = c.position RETURNING position";
static const char move_cursor_sql[] =
    "UPDATE logpond_cursors SET position = $4"
    " WHERE spool = $1 AND sink = $2 AND position = $3 RETURNING 1";
static const char copy_sql[] =
    "SAVEPOINT copying; COPY records " PG_ROWS_COLUMNS " FROM STDIN (FORMAT binary)";
static const char set_aside_sql[] =
    "COPY logpond_refused " PG_ROWS_COLUMNS " FROM STDIN (FORMAT binary)";

struct postgresql_sink {
    const struct sink_setup *setup;
    struct pg_connection *connection;
    uint64_t stored; /* the cursor in the database */
    struct pg_rows rows;
    int64_t rows_day;  /* on which all of `rows` were received */
    int64_t ready_day; /* one that is known to have its partition */
    int64_t retention_due;
    struct diag_limit warnings;
};

static bool load_cursor(struct postgresql_sink *sink, struct error *error)
{
    if (!pg_connection_begin(sink->connection, error))
        return false;
    const char *values[] = {sink->setup->spool_id, sink->setup->name, NULL};
    const PGresult *cursor = pg_connection_query(sink->connection, load_cursor_sql, values, error);
    if (!cursor)
        return false;
    if (!decimal_parse(slice_from_text(PQgetvalue(cursor, 0, 0)), INT64_MAX, &sink->stored))
        return error_set(error, "the sink's row in logpond_cursors is damaged; delete it");
    return pg_connection_run(sink->connection, "COMMIT", error);
}

static bool move_cursor(struct postgresql_sink *sink, uint64_t position, struct error *error)
{
    char from[sizeof "18446744073709551615"];
    char to[sizeof from];
    snprintf(from, sizeof from, "%" PRIu64, sink->stored);
    snprintf(to, sizeof to, "%" PRIu64, position);
    const char *values[] = {sink->setup->spool_id, sink->setup->name, from, to, NULL};
    const PGresult *moved = pg_connection_query(sink->connection, move_cursor_sql, values, error);
    return moved && (PQntuples(moved) == 1 ||
                     error_set(error, "another connection has moved the sink's cursor; check that "
                                      "no other server runs on a copy of this state-dir"));
}

/* An index or a constraint that someone has added can refuse a row for good. Halving finds it. */
static bool copy_rows(struct postgresql_sink *sink, size_t first, size_t end, struct error *error)
{
    struct pg_connection *connection = sink->connection;
    struct slice rows = pg_rows_between(&sink->rows, first, end);
    if (pg_connection_copy(connection, copy_sql, rows, error))
        return pg_connection_run(connection, "RELEASE copying", error);
    if (error->code != EINVAL ||
        !pg_connection_run(connection, "ROLLBACK TO copying; RELEASE copying", error))
        return false;
    size_t middle = first + (end - first) / 2;
    if (middle > first)
        return copy_rows(sink, first, middle, error) && copy_rows(sink, middle, end, error);
    diag_limited(&sink->warnings, DIAG_WARNING,
                 "sink \"%s\" sets a record aside in the table logpond_refused, since %s",
                 sink->setup->name, error->text);
    return pg_connection_copy(connection, set_aside_sql, rows, error);
}

static bool store_rows(struct postgresql_sink *sink, uint64_t position, struct error *error)
{
    struct pg_connection *connection = sink->connection;
    if (sink->ready_day != sink->rows_day && !pg_schema_add_day(connection, sink->rows_day, error))
        return false;
    sink->ready_day = sink->rows_day;
    /* The cursor comes last, so that a connection that is lost in the COPY has no lock on it. */
    if (!pg_connection_begin(connection, error) || !copy_rows(sink, 0, sink->rows.count, error) ||
        !move_cursor(sink, position, error) || !pg_connection_run(connection, "COMMIT", error))
        return false;
    sink->stored = position;
    pg_rows_clear(&sink->rows);
    return true;
}

static bool postgresql_commit(void *self, uint64_t position, bool wait, struct error *error)
{
    (void)wait;
    struct postgresql_sink *sink = self;
    /* With no new rows the stored cursor may lag: there is nothing after it to store twice. */
    if (sink->rows.count && !store_rows(sink, position, error))
        return false;
    sink_confirm(sink->setup->link, position);
    return true;
}

static bool postgresql_write(void *self, const struct record *record, struct error *error)
{
    struct postgresql_sink *sink = self;
    int64_t day = calendar_floor(record->received, DAY);
    if (sink->rows.count && (day != sink->rows_day || sink->rows.bytes.length >= MOST_GATHERED) &&
        !postgresql_commit(sink, record->position, true, error))
        return false;
    sink->rows_day = day;
    pg_rows_add(&sink->rows, record);
    return true;
}

static bool apply_retention(struct postgresql_sink *sink, int64_t now, int64_t keep,
                            struct error *error)
{
    int64_t first_day = keep < now ? (now - keep) / DAY : 0;
    bool dropped = false;
    if (pg_schema_drop_before(sink->connection, first_day, &dropped, error)) {
        sink->ready_day = NO_DAY;
        sink->retention_due = dropped ? now : now + HOUR;
        return true;
    }
    if (error->code != EIO)
        return false;
    /* Someone's long query is no reason to stop storing. */
    diag_limited(&sink->warnings, DIAG_WARNING, "sink \"%s\" cannot drop old records yet: %s",
                 sink->setup->name, error->text);
    sink->retention_due = now + MINUTE;
    return pg_connection_run(sink->connection, "ROLLBACK", error);
}

static bool postgresql_maintain(void *self, struct sink_moment moment, int64_t *due,
                                struct error *error)
{
    struct postgresql_sink *sink = self;
    const struct postgresql_settings *settings = sink->setup->settings;
    if (!settings->retention.keep)
        return true;
    if (moment.now >= sink->retention_due &&
        !apply_retention(sink, moment.now, settings->retention.keep, error))
        return false;
    *due = sink->retention_due;
    return true;
}

static void postgresql_close(void *self)
{
    struct postgresql_sink *sink = self;
    pg_connection_close(sink->connection);
    pg_rows_free(&sink->rows);
    free(sink);
}

static void *postgresql_open(const struct sink_setup *setup, struct error *error)
{
    const struct postgresql_settings *settings = setup->settings;
    struct postgresql_sink *sink = memory_zeroed(sizeof *sink);
    sink->setup = setup;
    sink->ready_day = NO_DAY;
    sink->connection = pg_connection_open(settings->url, settings->password, setup->link, error);
    if (!sink->connection || !pg_schema_prepare(sink->connection, error) ||
        !load_cursor(sink, error)) {
        postgresql_close(sink);
        return NULL;
    }
    if (sink->stored > setup->start)
        sink_confirm(setup->link, sink->stored);
    return sink;
}

const struct sink_type postgresql_sink_type = {
    .name = "postgresql",
    .settings = postgresql_settings,
    .settings_size = sizeof(struct postgresql_settings),
    .open = postgresql_open,
    .write = postgresql_write,
    .commit = postgresql_commit,
    .commit_delay = 100 * MILLISECOND,
    .maintain = postgresql_maintain,
    .close = postgresql_close,
};
