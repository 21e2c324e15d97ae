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
#include <sys/param.h>

#include "base/decimal.h"
#include "base/diag.h"
#include "record/time/calendar.h"
#include "sink/postgresql/pg_retention.h"
#include "sink/postgresql/pg_rows.h"
#include "sink/postgresql/pg_schema.h"
#include "sink/postgresql/pg_source.h"
#include "sink/postgresql/pg_url.h"
#include "sink/retention/retention.h"
#include "sink/stored_position.h"

#define MOST_GATHERED (4 * MIB)
#define NO_DAY INT64_MIN

/* A quiet sink looks at its cursor this often, to learn of a failover while the spool still
 * holds the records that the failover lost. */
#define CHECK_INTERVAL (3 * SECOND)

struct postgresql_settings {
    struct pg_login login; /* first, for pg_source */
    struct retention retention;
};

static const struct setting postgresql_settings[] = {
    {.key = "url",
     .type = &pg_url_setting,
     .offset = offsetof(struct postgresql_settings, login),
     .example = "postgresql://logpond@db.example.org/logs",
     .secret = true,
     .doc = "The database, as a URL or as key=value pairs, with any of libpq's options."},
    {.key = "password",
     .type = &pg_password_setting,
     .offset = offsetof(struct postgresql_settings, login),
     .secret = true,
     .doc = "The user's password, in place of any in url."},
    RETENTION_KEEP_SETTING(offsetof(struct postgresql_settings, retention)),
    {0},
};

static void postgresql_claim(const void *untyped, struct sink_claims *claims)
{
    const struct postgresql_settings *settings = untyped;
    if (settings->login.url)
        pg_url_claim_certificates(settings->login.url, claims);
}

static const char lock_cursor_sql[] =
    "INSERT INTO logpond_cursors AS c VALUES ($1, $2, 0)"
    " ON CONFLICT (spool, sink) DO UPDATE SET position = c.position"
    " RETURNING position, coalesce(serial, 0)";
static const char move_cursor_sql[] =
    "UPDATE logpond_cursors SET position = $4, serial = $5"
    " WHERE spool = $1 AND sink = $2 AND position = $3 RETURNING 1";
static const char find_cursor_sql[] =
    "SELECT 1 FROM logpond_cursors WHERE spool = $1 AND sink = $2 AND position = $3";
static const char copy_sql[] = "COPY records " PG_ROWS_COLUMNS " FROM STDIN (FORMAT binary)";

struct postgresql_sink {
    struct sink base;
    const struct sink_setup *setup;
    struct pg_connection *connection;
    struct pg_connection *indexer; /* on which old days are being indexed, or NULL */
    struct position_keeper keeper;
    struct pg_rows rows;
    int64_t rows_day;      /* on which all of `rows` were received */
    int64_t ready_day;     /* a day that is known to have its partition */
    int64_t retention_due; /* when to apply `keep`, on the steady clock */
    int64_t check_due;     /* when to check the cursor, on the same clock */
    int64_t index_due;     /* when to look for days that lack their indexes */
    struct diag_limit warnings;
};

struct number_text {
    char text[sizeof "18446744073709551615"];
};

static struct number_text text_of(uint64_t number)
{
    struct number_text result;
    snprintf(result.text, sizeof result.text, "%" PRIu64, number);
    return result;
}

/* Fails unless the cursor is at `from`. With `to`, moves it there. */
static bool expect_cursor(struct postgresql_sink *sink, uint64_t from,
                          const struct stored_position *to, struct error *error)
{
    struct number_text texts[] = {text_of(from), text_of(to ? to->position : 0),
                                  text_of(to ? to->serial : 0)};
    const char *values[] = {sink->setup->spool_id,     sink->setup->name, texts[0].text,
                            to ? texts[1].text : NULL, texts[2].text,     NULL};
    const PGresult *found = pg_connection_query(
        sink->connection, to ? move_cursor_sql : find_cursor_sql, values, error);
    sink->check_due = clock_steady() + CHECK_INTERVAL;
    return found && (PQntuples(found) == 1 ||
                     error_set(error, "something else has moved the sink's cursor; unless the "
                                      "database was restored or has failed over, check that no "
                                      "other server runs on a copy of this state-dir"));
}

static bool resume(struct postgresql_sink *sink, struct error *error)
{
    if (!pg_connection_begin(sink->connection, error))
        return false;
    const char *values[] = {sink->setup->spool_id, sink->setup->name, NULL};
    const PGresult *row = pg_connection_query(sink->connection, lock_cursor_sql, values, error);
    if (!row)
        return false;
    struct stored_position found;
    if (!decimal_parse(slice_from_text(PQgetvalue(row, 0, 0)), INT64_MAX, &found.position) ||
        !decimal_parse(slice_from_text(PQgetvalue(row, 0, 1)), INT64_MAX, &found.serial))
        return error_set(error, "the sink's row in logpond_cursors is damaged; delete it");
    return (!stored_position_judge(&sink->keeper, sink->setup, found) ||
            expect_cursor(sink, found.position, &sink->keeper.stored, error)) &&
           pg_connection_run(sink->connection, "COMMIT", error) &&
           stored_position_resume(&sink->keeper, error);
}

/* Reports the failure of a statement at which a constraint, an index or a trigger may have refused
 * a row. */
static bool fail_on_rows(struct postgresql_sink *sink, struct error *error)
{
    if (error->code == EINVAL && pg_connection_roll_back(sink->connection, error))
        error->code = SINK_REFUSED;
    return false;
}

static bool copy_rows(struct postgresql_sink *sink, struct error *error)
{
    struct pg_connection *connection = sink->connection;
    if (sink->ready_day != sink->rows_day && !pg_schema_add_day(connection, sink->rows_day, error))
        return false;
    sink->ready_day = sink->rows_day;
    return pg_connection_begin(connection, error) &&
           (pg_connection_copy(connection, copy_sql, buffer_slice(&sink->rows.bytes), error) ||
            fail_on_rows(sink, error));
}

/* Deferred constraints would otherwise fire only at a commit. */
static bool try_rows(struct postgresql_sink *sink, struct error *error)
{
    return copy_rows(sink, error) &&
           (pg_connection_run(sink->connection, "SET CONSTRAINTS ALL IMMEDIATE; ROLLBACK", error) ||
            fail_on_rows(sink, error));
}

static bool store_rows(struct postgresql_sink *sink, uint64_t position, struct error *error)
{
    struct stored_position next;
    /* The cursor comes last, so that a connection that is lost in the COPY has no lock on it. */
    return stored_position_next(&sink->keeper, position, &next, error) && copy_rows(sink, error) &&
           pg_retention_note_write(sink->connection, sink->setup->timeline, sink->rows_day,
                                   error) &&
           expect_cursor(sink, sink->keeper.stored.position, &next, error) &&
           (pg_connection_run(sink->connection, "COMMIT", error) || fail_on_rows(sink, error));
}

static bool postgresql_commit(struct sink *self, uint64_t position, bool wait, struct error *error)
{
    (void)wait;
    struct postgresql_sink *sink = CONTAINER_OF(self, struct postgresql_sink, base);
    bool is_trial = sink_is_on_trial(sink->setup->link);
    bool done = !sink->rows.bytes.length ||
                (is_trial ? try_rows(sink, error) : store_rows(sink, position, error));
    sink->rows.bytes.length = 0;
    if (done && !is_trial)
        stored_position_confirm(&sink->keeper, position);
    else
        stored_position_drop(&sink->keeper);
    return done;
}

static bool postgresql_write(struct sink *self, const struct record *record, struct error *error)
{
    struct postgresql_sink *sink = CONTAINER_OF(self, struct postgresql_sink, base);
    int64_t day = calendar_floor(record->received, DAY);
    size_t gathered = sink->rows.bytes.length;
    if (gathered && (day != sink->rows_day || gathered >= MOST_GATHERED) &&
        !postgresql_commit(self, record->position, true, error))
        return false;
    sink->rows_day = day;
    pg_rows_add(&sink->rows, record);
    stored_position_count(&sink->keeper, record);
    return true;
}

static bool apply_retention(struct postgresql_sink *sink, int64_t keep, struct error *error)
{
    int64_t pause;
    sink->ready_day = NO_DAY;
    if (pg_retention_apply(sink->connection, sink->setup->timeline, keep, &pause, error)) {
        sink->retention_due = clock_steady() + pause;
        return true;
    }
    if (error->code != EIO && error->code != EINVAL)
        return false;
    /* Someone's long query may block retention, and that is no reason to stop storing. */
    diag_limited(&sink->warnings, DIAG_WARNING, "sink \"%s\" cannot drop old records yet: %s",
                 sink->setup->name, error->text);
    sink->retention_due = clock_steady() + MINUTE;
    return pg_connection_roll_back(sink->connection, error);
}

static bool wait_as_sink(void *link, int fd, short events, int64_t timeout)
{
    return sink_wait(link, fd, events, timeout);
}

static struct pg_connection *connect_sink(const struct sink_setup *setup, struct error *error)
{
    const struct postgresql_settings *settings = setup->settings;
    return pg_connection_open(&settings->login, PG_TO_WRITE,
                              (struct pg_waiter){wait_as_sink, setup->link}, error);
}

/* PostgreSQL builds the indexes while records go on being stored. Searches are correct without
 * them, and a failure is retried in an hour. */
static bool index_old_days(struct postgresql_sink *sink, struct error *error)
{
    pg_connection_close(sink->indexer);
    sink->indexer = NULL;
    bool lacks = false;
    if (!pg_schema_lacks_indexes(sink->connection, &lacks, error))
        return false;
    sink->index_due = clock_steady() + HOUR;
    if (!lacks)
        return true;
    sink->indexer = connect_sink(sink->setup, error);
    if (!sink->indexer || !pg_connection_start(sink->indexer, pg_schema_index_sql, error))
        diag_limited(&sink->warnings, DIAG_WARNING, "sink \"%s\" cannot index old days yet: %s",
                     sink->setup->name, error->text);
    return true;
}

static bool postgresql_maintain(struct sink *self, struct sink_moment moment, int64_t *due,
                                struct error *error)
{
    struct postgresql_sink *sink = CONTAINER_OF(self, struct postgresql_sink, base);
    const struct postgresql_settings *settings = sink->setup->settings;
    int64_t now = clock_steady();
    if (now >= sink->check_due && !expect_cursor(sink, sink->keeper.stored.position, NULL, error))
        return false;
    if (now >= sink->retention_due && !apply_retention(sink, settings->retention.keep, error))
        return false;
    if (now >= sink->index_due && !index_old_days(sink, error))
        return false;
    *due = moment.now + (MIN(sink->check_due, sink->retention_due) - now);
    return true;
}

static void postgresql_close(struct sink *self)
{
    struct postgresql_sink *sink = CONTAINER_OF(self, struct postgresql_sink, base);
    pg_connection_close(sink->connection);
    pg_connection_close(sink->indexer);
    pg_rows_free(&sink->rows);
    free(sink);
}

static const struct sink_ops postgresql_ops = {
    .write = postgresql_write,
    .commit = postgresql_commit,
    .maintain = postgresql_maintain,
    .close = postgresql_close,
    .takes_back_trials = true,
};

static struct sink *postgresql_open(const struct sink_setup *setup, struct error *error)
{
    const struct postgresql_settings *settings = setup->settings;
    struct postgresql_sink *sink = memory_zeroed(sizeof *sink);
    sink->base.ops = &postgresql_ops;
    sink->setup = setup;
    sink->ready_day = NO_DAY;
    sink->retention_due = settings->retention.keep ? 0 : NEVER;
    sink->connection = connect_sink(setup, error);
    if (sink->connection && pg_schema_prepare(sink->connection, error) && resume(sink, error))
        return &sink->base;
    postgresql_close(&sink->base);
    return NULL;
}

const struct sink_type postgresql_sink_type = {
    .name = "postgresql",
    .library = "pq",
    .settings = postgresql_settings,
    .settings_size = sizeof(struct postgresql_settings),
    .source = &pg_source,
    .claim = postgresql_claim,
    .open = postgresql_open,
};
