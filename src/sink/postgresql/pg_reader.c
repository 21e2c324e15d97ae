#include "sink/postgresql/pg_reader.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>

#include "sink/postgresql/pg_schema.h"
#include "sink/postgresql/pg_url.h"

#define LONGEST_SLEEP_MS 20
#define PATIENCE_WITHOUT_SCAN (60 * SECOND)

/* To wait longer for rows that nobody wants would cost more than a new connection. */
#define LONGEST_DRAIN (50 * MILLISECOND)

/* JIT compilation costs more than it saves in statements of this size. The last line has the
 * server stop if this process is killed, where the server is able to. */
#define BEGIN_SQL                                                                                  \
    "BEGIN READ ONLY; SET LOCAL jit = off;"                                                        \
    "SELECT set_config('client_connection_check_interval', '200ms', true)"                         \
    " WHERE current_setting('server_version_num')::int >= 140000 AND version() LIKE '%linux%';"

struct pg_reader {
    struct pg_login login;
    struct pg_connection *connection;
    bool has_exact;
    const struct scan *scan;
    int64_t deadline;

    /* For the statement in hand. `visit` is NULL once the visitor wants no more rows. */
    pg_row_visitor *visit;
    void *context;
};

struct pg_reader *pg_reader_new(const char *location)
{
    struct pg_reader *reader = memory_zeroed(sizeof *reader);
    reader->login = pg_login_from_location(location);
    return reader;
}

void pg_reader_free(struct pg_reader *reader)
{
    pg_connection_close(reader->connection);
    pg_login_free(&reader->login);
    free(reader);
}

static bool wait_for_server(void *context, int fd, short events, int64_t timeout)
{
    const struct pg_reader *reader = context;
    int64_t deadline = MIN(reader->deadline, timeout == NEVER ? NEVER : clock_steady() + timeout);
    for (struct error ignored;;) {
        bool is_over = reader->scan && !scan_may_continue(reader->scan, &ignored);
        if (is_over || clock_steady() >= deadline) {
            errno = is_over ? ECANCELED : ETIMEDOUT;
            return false;
        }
        if (poll(&(struct pollfd){.fd = fd, .events = events}, 1, LONGEST_SLEEP_MS) > 0)
            return true;
    }
}

static void hang_up(struct pg_reader *reader)
{
    if (reader->connection)
        pg_connection_cancel(reader->connection);
    pg_connection_close(reader->connection);
    reader->connection = NULL;
}

/* To a search, ETIMEDOUT means that its own time is up, and that its answer so far is right. */
static bool fail(struct pg_reader *reader, struct error *error)
{
    hang_up(reader);
    if (error->code == ETIMEDOUT)
        error->code = EIO;
    if (reader->scan)
        scan_may_continue(reader->scan, error);
    return false;
}

static bool connect_if_needed(struct pg_reader *reader, struct error *error)
{
    if (reader->connection)
        return true;
    reader->connection = pg_connection_open(&reader->login, PG_TO_READ,
                                            (struct pg_waiter){wait_for_server, reader}, error);
    return reader->connection && pg_schema_inspect(reader->connection, &reader->has_exact, error);
}

bool pg_reader_begin(struct pg_reader *reader, const struct scan *scan, struct error *error)
{
    reader->scan = scan;
    reader->deadline = scan ? NEVER : clock_steady() + PATIENCE_WITHOUT_SCAN;
    /* A server may end a connection that was idle while the search waited for its user. */
    if (reader->connection && !pg_connection_is_alive(reader->connection))
        hang_up(reader);
    return connect_if_needed(reader, error) || fail(reader, error);
}

const char *pg_reader_table(const struct pg_reader *reader)
{
    return reader->has_exact ? "records" : "(SELECT *, NULL::bytea AS exact FROM records) records";
}

static void pass_on(void *context, const PGresult *row)
{
    struct pg_reader *reader = context;
    if (reader->visit && !reader->visit(reader->context, row)) {
        reader->visit = NULL;
        reader->deadline = clock_steady() + LONGEST_DRAIN;
    }
}

bool pg_reader_select(struct pg_reader *reader, struct pg_statement *statement,
                      pg_row_visitor *visit, void *context, struct error *error)
{
    reader->visit = visit;
    reader->context = context;
    int64_t deadline = reader->deadline;
    const char *begin_sql =
        statement->follows_index ? BEGIN_SQL "SET LOCAL enable_sort = off" : BEGIN_SQL;
    bool done =
        connect_if_needed(reader, error) &&
        pg_connection_run(reader->connection, begin_sql, error) &&
        pg_connection_stream(reader->connection, buffer_text(&statement->sql),
                             (const char *const *)statement->values, pass_on, reader, error) &&
        pg_connection_roll_back(reader->connection, error);
    reader->deadline = deadline;
    pg_statement_free(statement);
    if (done || reader->visit)
        return done || fail(reader, error);
    hang_up(reader);
    return true;
}
