#include "sink/postgresql/pg_connection.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/memory.h"

#define CONNECT_TIMEOUT (10 * SECOND)
#define ANSWER_TIMEOUT (60 * SECOND)
#define COPY_PIECE (64 * KIB)

enum { OLDEST_SERVER = 12 };

/* An abandoned transaction ends before one that waits for its locks gives up, and that one gives up
 * before we stop waiting for its answer. */
static const char begin_sql[] = "BEGIN ISOLATION LEVEL READ COMMITTED;"
                                "SET LOCAL idle_in_transaction_session_timeout = '20s';"
                                "SET LOCAL lock_timeout = '30s';"
                                "SELECT set_config('synchronous_commit', 'on', true)"
                                " WHERE current_setting('synchronous_commit') = 'off'";

struct pg_connection {
    PGconn *pq;
    struct sink_link *link;
    PGresult *result;
};

static struct slice first_line(const char *text)
{
    return (struct slice){text, strcspn(text, "\n")};
}

static bool explain_break(const struct pg_connection *connection, struct error *error)
{
    return error_set(error, "lost the connection to PostgreSQL: %.*s; check that it is running",
                     SLICE_PRINTF(first_line(PQerrorMessage(connection->pq))));
}

static bool is_class(const char *state, const char *class)
{
    return strncmp(state, class, 2) == 0;
}

/* Bad data, a limit such as the size of an index's entry, or a constraint. A missing partition is
 * in the class of the last, but names none. */
static bool blames_values(const PGresult *result, const char *state)
{
    return is_class(state, "22") || is_class(state, "54") ||
           (is_class(state, "23") && (PQresultErrorField(result, PG_DIAG_CONSTRAINT_NAME) ||
                                      PQresultErrorField(result, PG_DIAG_COLUMN_NAME)));
}

static bool explain_refusal(const struct pg_connection *connection, struct error *error)
{
    const char *state = PQresultErrorField(connection->result, PG_DIAG_SQLSTATE);
    const char *message = PQresultErrorField(connection->result, PG_DIAG_MESSAGE_PRIMARY);
    if (!state || !message)
        return explain_break(connection, error);
    error_set(error, "PostgreSQL says: %.500s", message);
    if (strcmp(state, "42501") == 0 || strcmp(state, "3F000") == 0)
        error_add_fix(error, "make the user in url the owner of the database, or of a schema");
    else
        error_add_fix(error, "see its log");
    if (PQstatus(connection->pq) == CONNECTION_OK)
        error->code = blames_values(connection->result, state) ? EINVAL : EIO;
    return false;
}

/* It always reads too, or a server that is blocked on telling us something would never read. */
static bool await(struct pg_connection *connection, short events, struct error *error)
{
    if (!sink_wait(connection->link, PQsocket(connection->pq), events | POLLIN, ANSWER_TIMEOUT))
        return error_from_errno(error, "PostgreSQL does not answer");
    return PQconsumeInput(connection->pq) || explain_break(connection, error);
}

static bool flush(struct pg_connection *connection, struct error *error)
{
    int unsent;
    while ((unsent = PQflush(connection->pq)) > 0) {
        if (!await(connection, POLLOUT, error))
            return false;
    }
    return unsent == 0 || explain_break(connection, error);
}

/* Reads results until the server is done, or wants rows. Keeps the last, or the first failure. */
static bool collect(struct pg_connection *connection, struct error *error)
{
    if (!flush(connection, error))
        return false;
    for (bool failed = false;;) {
        while (PQisBusy(connection->pq)) {
            if (!await(connection, POLLIN, error))
                return false;
        }
        PGresult *result = PQgetResult(connection->pq);
        if (!result)
            return !failed || explain_refusal(connection, error);
        PQclear(failed ? result : connection->result);
        if (failed)
            continue;
        connection->result = result;
        if (PQresultStatus(result) == PGRES_COPY_IN)
            return true;
        failed = PQresultStatus(result) == PGRES_FATAL_ERROR;
    }
}

const PGresult *pg_connection_query(struct pg_connection *connection, const char *sql,
                                    const char *const *values, struct error *error)
{
    int count = 0;
    while (values && values[count])
        count++;
    bool sent = values ? PQsendQueryParams(connection->pq, sql, count, NULL, values, NULL, NULL, 0)
                       : PQsendQuery(connection->pq, sql);
    bool done = sent ? collect(connection, error) : explain_break(connection, error);
    return done ? connection->result : NULL;
}

bool pg_connection_run(struct pg_connection *connection, const char *sql, struct error *error)
{
    return pg_connection_query(connection, sql, NULL, error);
}

bool pg_connection_begin(struct pg_connection *connection, struct error *error)
{
    return pg_connection_run(connection, begin_sql, error);
}

/* With each piece flushed, libpq always has room for the next. */
static bool put(struct pg_connection *connection, struct slice bytes, struct error *error)
{
    while (bytes.length) {
        struct slice piece = slice_head(bytes, COPY_PIECE);
        if (PQputCopyData(connection->pq, piece.data, (int)piece.length) != 1)
            return explain_break(connection, error);
        if (!flush(connection, error))
            return false;
        bytes = slice_after(bytes, piece.length);
    }
    return true;
}

bool pg_connection_copy(struct pg_connection *connection, const char *sql, struct slice rows,
                        struct error *error)
{
    struct slice header = SLICE("PGCOPY\n\377\r\n\0" /* flags */ "\0\0\0\0" /* more */ "\0\0\0\0");
    return pg_connection_run(connection, sql, error) && put(connection, header, error) &&
           put(connection, rows, error) && put(connection, SLICE("\377\377"), error) &&
           (PQputCopyEnd(connection->pq, NULL) == 1 || explain_break(connection, error)) &&
           collect(connection, error);
}

static bool finish_connecting(struct pg_connection *connection, struct error *error)
{
    PGconn *pq = connection->pq;
    bool timed_out = false;
    PostgresPollingStatusType step =
        PQstatus(pq) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;
    for (; step != PGRES_POLLING_OK && step != PGRES_POLLING_FAILED; step = PQconnectPoll(pq)) {
        short events = step == PGRES_POLLING_READING ? POLLIN : POLLOUT;
        if (sink_wait(connection->link, PQsocket(pq), events, CONNECT_TIMEOUT))
            continue;
        if (errno != ETIMEDOUT)
            return error_from_errno(error, "cannot connect to PostgreSQL");
        /* libpq keeps no time here, and tries its next host only once the socket has failed. */
        shutdown(PQsocket(pq), SHUT_RDWR);
        timed_out = true;
    }
    if (step == PGRES_POLLING_OK)
        return PQsetnonblocking(pq, 1) == 0 || explain_break(connection, error);
    return error_set(
        error, "cannot connect to PostgreSQL: %.*s; check url and password, and that it is running",
        SLICE_PRINTF(timed_out ? SLICE("it does not answer") : first_line(PQerrorMessage(pq))));
}

static bool check_server(const PGconn *pq, struct error *error)
{
    if (PQserverVersion(pq) < OLDEST_SERVER * 10000)
        return error_set(error, "that PostgreSQL is too old; use version %d or later",
                         OLDEST_SERVER);
    struct slice encoding = slice_from_text(PQparameterStatus(pq, "server_encoding"));
    return slice_equals(encoding, SLICE("UTF8")) ||
           error_set(error,
                     "the database's encoding is %.*s, which cannot hold every record; use one "
                     "made with `createdb --encoding=UTF8 --template=template0`",
                     SLICE_PRINTF(encoding));
}

/* By default libpq prints them. */
static void ignore_notice(void *context, const char *message)
{
    (void)context;
    (void)message;
}

struct pg_connection *pg_connection_open(const char *url, const char *password,
                                         struct sink_link *link, struct error *error)
{
    /* The URL overrules what comes before it, and is overruled by what follows. */
    static const char *const keys[] = {"fallback_application_name",
                                       "target_session_attrs",
                                       "keepalives_idle",
                                       "dbname",
                                       "password",
                                       "client_encoding",
                                       NULL};
    const char *values[] = {"logpond", "read-write", "120", url, password, "UTF8", NULL};
    struct pg_connection *connection = memory_zeroed(sizeof *connection);
    connection->link = link;
    connection->pq = memory_checked(PQconnectStartParams(keys, values, true));
    PQsetNoticeProcessor(connection->pq, ignore_notice, NULL);
    if (finish_connecting(connection, error) && check_server(connection->pq, error))
        return connection;
    pg_connection_close(connection);
    return NULL;
}

void pg_connection_close(struct pg_connection *connection)
{
    if (!connection)
        return;
    PQclear(connection->result);
    PQfinish(connection->pq);
    free(connection);
}
