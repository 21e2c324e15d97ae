#include "sink/postgresql/pg_retention.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "sink/postgresql/pg_schema.h"

#define DAY_SQL "(date 'epoch' + %" PRId64 ")"
#define NEWEST_SQL "greatest(newest, " PG_DAY_END_SQL ")"
#define REFUSED_DAY_SQL "(received AT TIME ZONE 'UTC')::date"

/* The two seconds cover the rounding of the age, so that right clocks leave no note at midnight. */
bool pg_retention_note_write(struct pg_connection *connection, struct timeline *timeline,
                             int64_t day, struct error *error)
{
    return pg_connection_ask(
        connection, error,
        "INSERT INTO logpond_late_days AS late SELECT * FROM"
        " (SELECT " DAY_SQL ", greatest(clock_timestamp(), time) - interval '%" PRId64 " s'"
        "  FROM logpond_first_seen) AS v (day, newest)"
        " WHERE newest > " PG_DAY_END_SQL " + interval '2 s'"
        " ON CONFLICT (day) DO UPDATE SET newest = greatest(late.newest, excluded.newest)",
        day, MAX(timeline_age(timeline, day * DAY, (day + 1) * DAY - 1), 0) / SECOND);
}

/* A note whose time neither clock has reached was made while the database's clock was ahead, so
 * it is moved back to the present. */
static bool correct_notes(struct pg_connection *connection, struct error *error)
{
    return pg_connection_ask(connection, error,
                             "UPDATE logpond_late_days SET newest = latest FROM"
                             " greatest(clock_timestamp(), to_timestamp(%" PRId64 ")) AS latest"
                             " WHERE newest > latest",
                             clock_wall() / SECOND);
}

/* Gives the oldest first, each with whether it had expired when the tables were first seen. */
static const PGresult *list_days_old_by_database(struct pg_connection *connection, int64_t keep,
                                                 bool has_refused, struct error *error)
{
    return pg_connection_ask(
        connection, error,
        "SELECT day - date 'epoch', extract(epoch FROM time - " NEWEST_SQL ") >= %" PRId64
        " FROM (" PG_DAYS_SQL " UNION SELECT day FROM logpond_late_days %s) days"
        " LEFT JOIN logpond_late_days USING (day) LEFT JOIN logpond_first_seen ON true"
        " WHERE extract(epoch FROM now() - " NEWEST_SQL ") >= %" PRId64 " ORDER BY day",
        keep / SECOND, has_refused ? "UNION SELECT " REFUSED_DAY_SQL " FROM logpond_refused" : "",
        keep / SECOND);
}

/* The table has no key, and without an identity a publication would forbid deleting from it. */
static bool delete_refused(struct pg_connection *connection, int64_t day, struct error *error)
{
    const PGresult *unready = pg_connection_ask(
        connection, error, PG_TABLES_SQL " AND relname = 'logpond_refused' AND relreplident = 'd'");
    return unready &&
           pg_connection_ask(
               connection, error,
               "%s DELETE FROM logpond_refused WHERE " REFUSED_DAY_SQL " = " DAY_SQL,
               PQntuples(unready) ? "ALTER TABLE logpond_refused REPLICA IDENTITY FULL;" : "", day);
}

/* Ends the transaction. The drop waits for writers, so a note that one of them makes meanwhile is
 * seen after it, and calls it off. */
static bool drop_day(struct pg_connection *connection, int64_t day, int64_t keep, bool has_refused,
                     struct error *error)
{
    if (!pg_connection_run(connection, "SET LOCAL lock_timeout = '1s'", error) ||
        (has_refused && !delete_refused(connection, day, error)) ||
        !pg_schema_drop_day(connection, day, error))
        return false;
    const PGresult *note =
        pg_connection_ask(connection, error,
                          "DELETE FROM logpond_late_days WHERE day = " DAY_SQL
                          " RETURNING extract(epoch FROM now() - newest) < %" PRId64,
                          day, keep / SECOND);
    bool is_fresh = note && PQntuples(note) && *PQgetvalue(note, 0, 0) == 't';
    return note && pg_connection_run(connection, is_fresh ? "ROLLBACK" : "COMMIT", error);
}

bool pg_retention_apply(struct pg_connection *connection, struct timeline *timeline, int64_t keep,
                        int64_t *pause, struct error *error)
{
    /* Earlier versions set records aside in this table. */
    const PGresult *refused =
        pg_schema_begin_change(connection, error)
            ? pg_connection_ask(connection, error, PG_TABLES_SQL " AND relname = 'logpond_refused'")
            : NULL;
    bool has_refused = refused && PQntuples(refused);
    const PGresult *days = refused && correct_notes(connection, error)
                               ? list_days_old_by_database(connection, keep, has_refused, error)
                               : NULL;
    if (!days)
        return false;
    for (int i = 0; i < PQntuples(days); i++) {
        int64_t day = strtoll(PQgetvalue(days, i, 0), NULL, 10);
        /* A day that had expired when the tables were first seen does not owe its age to a later
         * jump of a clock. */
        bool was_expired = *PQgetvalue(days, i, 1) == 't' && clock_wall() - (day + 1) * DAY >= keep;
        if (was_expired ||
            timeline_age_for_keep(timeline, day * DAY, (day + 1) * DAY - 1) >= keep) {
            *pause = 0;
            return drop_day(connection, day, keep, has_refused, error);
        }
    }
    /* A day that is old by the database's clock alone is checked again soon, since the timeline may
     * come to agree. */
    *pause = PQntuples(days) ? MINUTE : HOUR;
    return pg_connection_run(connection, "COMMIT", error);
}
