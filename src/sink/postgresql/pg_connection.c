#include "sink/postgresql/pg_connection.h"

#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/thread.h"
#include "sink/postgresql/pg_targets.h"

#define ANSWER_TIMEOUT (60 * SECOND)
#define COPY_PIECE (64 * KIB)

enum { OLDEST_SERVER = 12, LONGEST_REASON = 240, TEXT_TYPE = 25 };

/* An abandoned transaction ends before one that waits for its locks gives up, and that one gives up
 * before we stop waiting for its answer. */
static const char begin_sql[] = "BEGIN ISOLATION LEVEL READ COMMITTED;"
                                "SET LOCAL idle_in_transaction_session_timeout = '20s';"
                                "SET LOCAL lock_timeout = '30s';"
                                "SELECT set_config('synchronous_commit', 'on', true)"
                                " WHERE current_setting('synchronous_commit') = 'off'";

struct pg_connection {
    PGconn *pq;
    enum pg_purpose purpose;
    struct pg_waiter waiter;
    PGresult *result;
    void (*take_row)(void *context, const PGresult *row); /* while rows are streamed */
    void *row_context;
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

static bool comes_from(const PGresult *result, const char *function)
{
    const char *source = PQresultErrorField(result, PG_DIAG_SOURCE_FUNCTION);
    return source && strcmp(source, function) == 0;
}

static bool blames_values(const PGresult *result, const char *state)
{
    static const char classes[][3] = {
        "21", "22", "23",            /* data and constraints */
        "54",                        /* a limit, such as the size of an index's entry */
        "09", "27", "2F", "38", "P0" /* triggers and their routines */
    };
    /* A missing partition has the state of a violated constraint. */
    if (comes_from(result, "ExecFindPartition"))
        return false;
    for (size_t i = 0; i < COUNT_OF(classes); i++) {
        if (strncmp(state, classes[i], 2) == 0)
            return true;
    }
    return comes_from(result, "exec_stmt_raise"); /* a trigger may raise any state */
}

static bool explain_refusal(const struct pg_connection *connection, struct error *error)
{
    const char *state = PQresultErrorField(connection->result, PG_DIAG_SQLSTATE);
    const char *message = PQresultErrorField(connection->result, PG_DIAG_MESSAGE_PRIMARY);
    if (!state || !message)
        return explain_break(connection, error);
    error_set(error, "PostgreSQL says: %.500s", message);
    if (strcmp(state, "42501") == 0 && connection->purpose == PG_TO_READ)
        error_add_fix(error, "grant the user in url SELECT on the table records");
    else if (strcmp(state, "42501") == 0 || strcmp(state, "3F000") == 0)
        error_add_fix(error, "make the user in url the owner of the database, or of a schema");
    else
        error_add_fix(error, "see its log");
    if (PQstatus(connection->pq) == CONNECTION_OK)
        error->code = blames_values(connection->result, state) ? EINVAL : EIO;
    return false;
}

/* Waits for `events`, and always reads too. A server that is blocked on sending to us would
 * otherwise never read. */
static bool await(struct pg_connection *connection, short events, struct error *error)
{
    struct pg_waiter waiter = connection->waiter;
    int64_t timeout = connection->purpose == PG_TO_WRITE ? ANSWER_TIMEOUT : NEVER;
    if (!waiter.wait(waiter.context, PQsocket(connection->pq), events | POLLIN, timeout))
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
        if (PQresultStatus(result) == PGRES_SINGLE_TUPLE)
            connection->take_row(connection->row_context, result);
        PQclear(failed ? result : connection->result);
        if (failed)
            continue;
        connection->result = result;
        if (PQresultStatus(result) == PGRES_COPY_IN)
            return true;
        failed = PQresultStatus(result) == PGRES_FATAL_ERROR;
    }
}

static int count_values(const char *const *values)
{
    int count = 0;
    while (values && values[count])
        count++;
    return count;
}

bool pg_connection_stream(struct pg_connection *connection, const char *sql,
                          const char *const *values, void take(void *context, const PGresult *row),
                          void *context, struct error *error)
{
    int count = count_values(values);
    Oid *types = memory_resize(NULL, (size_t)count + 1, sizeof *types);
    for (int i = 0; i < count; i++)
        types[i] = TEXT_TYPE;
    bool sent = PQsendQueryParams(connection->pq, sql, count, types, values, NULL, NULL, 1) &&
                PQsetSingleRowMode(connection->pq);
    free(types);
    connection->take_row = take;
    connection->row_context = context;
    return sent ? collect(connection, error) : explain_break(connection, error);
}

bool pg_connection_start(struct pg_connection *connection, const char *sql, struct error *error)
{
    return PQsendQuery(connection->pq, sql) ? flush(connection, error)
                                            : explain_break(connection, error);
}

const PGresult *pg_connection_query(struct pg_connection *connection, const char *sql,
                                    const char *const *values, struct error *error)
{
    int count = count_values(values);
    bool sent = values ? PQsendQueryParams(connection->pq, sql, count, NULL, values, NULL, NULL, 0)
                       : PQsendQuery(connection->pq, sql);
    bool done = sent ? collect(connection, error) : explain_break(connection, error);
    return done ? connection->result : NULL;
}

const PGresult *pg_connection_ask(struct pg_connection *connection, struct error *error,
                                  const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *sql = NULL;
    int length = vasprintf(&sql, format, arguments);
    va_end(arguments);
    const PGresult *result =
        pg_connection_query(connection, memory_checked(length < 0 ? NULL : sql), NULL, error);
    free(sql);
    return result;
}

bool pg_connection_run(struct pg_connection *connection, const char *sql, struct error *error)
{
    return pg_connection_query(connection, sql, NULL, error);
}

bool pg_connection_begin(struct pg_connection *connection, struct error *error)
{
    return pg_connection_run(connection, begin_sql, error);
}

bool pg_connection_roll_back(struct pg_connection *connection, struct error *error)
{
    return PQtransactionStatus(connection->pq) == PQTRANS_IDLE ||
           pg_connection_run(connection, "ROLLBACK", error);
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

/* libpq would print the server's notices by default. */
static void ignore_notice(void *context, const char *message)
{
    (void)context;
    (void)message;
}

/* Sets errno: ECONNREFUSED stands for whatever libpq reports. */
static bool finish_connecting(struct pg_connection *connection, int64_t timeout)
{
    PGconn *pq = connection->pq;
    int64_t deadline = clock_steady() + timeout;
    PostgresPollingStatusType step =
        PQstatus(pq) == CONNECTION_BAD ? PGRES_POLLING_FAILED : PGRES_POLLING_WRITING;
    for (; step != PGRES_POLLING_OK && step != PGRES_POLLING_FAILED; step = PQconnectPoll(pq)) {
        int64_t left = deadline - clock_steady();
        short events = step == PGRES_POLLING_READING ? POLLIN : POLLOUT;
        if (!connection->waiter.wait(connection->waiter.context, PQsocket(pq), events,
                                     MAX(left, 0)))
            return false;
    }
    bool connected = step == PGRES_POLLING_OK && PQsetnonblocking(pq, 1) == 0;
    errno = ECONNREFUSED;
    return connected;
}

/* libpq would name a host only by the address that we gave it. */
static void describe_failure(const struct pg_target *target, const char *message,
                             struct buffer *out)
{
    static const char lead_in_end[] = " failed: ";
    struct slice reason = first_line(message);
    const char *lead_in = memmem(reason.data, reason.length, lead_in_end, strlen(lead_in_end));
    if (target->host) {
        buffer_printf(out, "%s", target->host);
        if (target->address && strcmp(target->address, target->host) != 0)
            buffer_printf(out, " (%s)", target->address);
        buffer_printf(out, " port %s: ", target->port);
        if (lead_in && slice_starts_with(reason, SLICE("connection to server ")))
            reason = slice_between(lead_in + strlen(lead_in_end), reason.data + reason.length);
    }
    buffer_printf(out, "%.*s; ", SLICE_PRINTF(slice_head(reason, LONGEST_REASON)));
}

static bool connect_to_any(struct pg_connection *connection, const struct pg_targets *targets,
                           struct error *error)
{
    struct buffer failures = {0};
    int cause = 0;
    for (size_t i = 0; i < targets->count && cause != ECANCELED; i++) {
        PQfinish(connection->pq);
        connection->pq = pg_targets_dial(targets, &targets->items[i]);
        PQsetNoticeProcessor(connection->pq, ignore_notice, NULL);
        cause = finish_connecting(connection, targets->timeout) ? 0 : errno;
        if (!cause)
            break;
        describe_failure(&targets->items[i],
                         cause == ECONNREFUSED ? PQerrorMessage(connection->pq)
                                               : "it does not answer",
                         &failures);
    }
    if (cause) {
        error_set(error,
                  "cannot connect to PostgreSQL: %scheck url and password, and that it is running",
                  buffer_text(&failures));
        error->code = cause;
    }
    buffer_free(&failures);
    return !cause;
}

struct pg_connection *pg_connection_open(const struct pg_login *login, enum pg_purpose purpose,
                                         struct pg_waiter waiter, struct error *error)
{
    struct pg_connection *connection = memory_zeroed(sizeof *connection);
    connection->purpose = purpose;
    connection->waiter = waiter;
    struct pg_targets targets =
        pg_targets_find(login->url, login->password, purpose == PG_TO_WRITE);
    bool opened =
        connect_to_any(connection, &targets, error) && check_server(connection->pq, error);
    pg_targets_free(&targets);
    if (opened)
        return connection;
    pg_connection_close(connection);
    return NULL;
}

static void *send_cancel(void *request)
{
    char ignored[LONGEST_REASON];
    PQcancel(request, ignored, sizeof ignored);
    PQfreeCancel(request);
    return NULL;
}

/* PQcancel waits for the server without limit, so it gets a thread that can be left behind. */
void pg_connection_cancel(struct pg_connection *connection)
{
    if (PQtransactionStatus(connection->pq) != PQTRANS_ACTIVE)
        return;
    PGcancel *request = PQgetCancel(connection->pq);
    pthread_t thread;
    struct error ignored;
    if (!request || !thread_start(&thread, "cancel", send_cancel, request, &ignored)) {
        PQfreeCancel(request);
        return;
    }
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec++;
    if (pthread_timedjoin_np(thread, NULL, &deadline) != 0)
        pthread_detach(thread);
}

/* A server sends nothing on an idle connection unless it is closing it. */
bool pg_connection_is_alive(struct pg_connection *connection)
{
    return poll(&(struct pollfd){.fd = PQsocket(connection->pq), .events = POLLIN}, 1, 0) == 0;
}

void pg_connection_close(struct pg_connection *connection)
{
    if (!connection)
        return;
    PQclear(connection->result);
    PQfinish(connection->pq);
    free(connection);
}
