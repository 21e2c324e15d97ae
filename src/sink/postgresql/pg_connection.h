/* A connection to PostgreSQL that waits only through its owner, and for DNS.
 *
 * Nothing is set for the session, only for each transaction, so a pooler may stand in between.
 * After a failure the connection is fit only to be closed, unless the error's code is one of:
 *
 *     EINVAL  the server refused a statement over the values in it
 *     EIO     it refused a statement for another reason
 */
#pragma once

#include "library/postgresql.h"
#include "sink/postgresql/pg_url.h"
#include "sink/sink.h"

struct pg_connection;

/* How the connection waits for its socket. `wait` behaves like sink_wait. */
struct pg_waiter {
    bool (*wait)(void *context, int fd, short events, int64_t timeout);
    void *context;
};

enum pg_purpose {
    PG_TO_WRITE, /* use the first host that takes writes; wait a minute for each answer */
    PG_TO_READ   /* use the first host that answers; wait for answers without limit */
};

/* Refuses a server that cannot hold every record. */
struct pg_connection *pg_connection_open(const struct pg_login *login, enum pg_purpose purpose,
                                         struct pg_waiter waiter, struct error *error);

/* Asks the server to stop any statement that is under way, which a close alone would not. It waits
 * for a second at most. */
void pg_connection_cancel(struct pg_connection *connection);

/* Whether an idle connection is still open, as far as can be told without asking. */
bool pg_connection_is_alive(struct pg_connection *connection);

/* Accepts NULL. The server rolls back what is not committed. */
void pg_connection_close(struct pg_connection *connection);

/* Runs statements, and gives the result of the last, which is valid until the next call. With
 * `values`, which ends with NULL, there is one statement, and they are its $1, $2 and so on. */
const PGresult *pg_connection_query(struct pg_connection *connection, const char *sql,
                                    const char *const *values, struct error *error);

/* The same for statements that are put together from numbers and the program's own text. */
const PGresult *pg_connection_ask(struct pg_connection *connection, struct error *error,
                                  const char *format, ...) __attribute__((format(printf, 3, 4)));

bool pg_connection_run(struct pg_connection *connection, const char *sql, struct error *error);

/* Runs one statement, whose `values` are text and may be NULL, and lends each row to `take` as it
 * arrives, as a binary result of its own. */
bool pg_connection_stream(struct pg_connection *connection, const char *sql,
                          const char *const *values, void take(void *context, const PGresult *row),
                          void *context, struct error *error);

/* Sends statements, and does not wait for them. The connection is then fit only to be closed. */
bool pg_connection_start(struct pg_connection *connection, const char *sql, struct error *error);

/* Starts a transaction whose commit is durable, and which the server ends if we vanish. */
bool pg_connection_begin(struct pg_connection *connection, struct error *error);

/* Ends the transaction, if a failure has not done so. */
bool pg_connection_roll_back(struct pg_connection *connection, struct error *error);

/* Runs statements that end with a binary COPY FROM STDIN, and gives it these rows. */
bool pg_connection_copy(struct pg_connection *connection, const char *sql, struct slice rows,
                        struct error *error);
