/* Sends records to one receiver, by any scheme, and calls sink_confirm as they are delivered: over
 * RELP when they are acknowledged, and otherwise when connection.h has no more doubt of them.
 *
 * It lasts for one connection. After a failure, close it, open another, and add the records that
 * were not confirmed again. Errors have the codes of connection.h. */
#pragma once

#include <poll.h>

#include "base/endpoint.h"
#include "base/tls.h"
#include "sink/sink.h"

#define SYSLOG_CLIENT_SCHEMES                                                                      \
    (SCHEME_BIT(SCHEME_TCP) | SCHEME_BIT(SCHEME_UDP) | SCHEME_BIT(SCHEME_UNIX) |                   \
     SCHEME_BIT(SCHEME_TLS) | SCHEME_BIT(SCHEME_RELP) | SCHEME_BIT(SCHEME_RELP_TLS))

struct syslog_client_options {
    const struct endpoint *to; /* borrowed */
    struct tls_context *tls;   /* for the schemes that need it */
    bool ends_lines;           /* tcp and tls: a newline follows each record, in place of a count */
    bool has_alternative;      /* a receiver that stalls is given up, as it always is over RELP */
    bool resends;              /* so the first records on tcp or tls may be doubted for a moment */
};

struct syslog_client;

/* Waits in sink_wait, and for DNS. */
struct syslog_client *syslog_client_open(struct syslog_client_options options,
                                         struct sink_link *link, struct error *error);

/* Drops what is not confirmed. Accepts NULL. */
void syslog_client_close(struct syslog_client *client);

bool syslog_client_keeps_newlines(const struct syslog_client *client);
size_t syslog_client_largest_record(const struct syslog_client *client);

bool syslog_client_has_room(const struct syslog_client *client);
bool syslog_client_has_sent_all(const struct syslog_client *client);
bool syslog_client_has_delivered_all(const struct syslog_client *client);

/* Copies a record, which must not be empty, while there is room. Nothing is sent yet. */
void syslog_client_add(struct syslog_client *client, struct slice text, uint64_t position);

/* No more records come before `position`: confirm that far along with the last one. */
void syslog_client_skip_to(struct syslog_client *client, uint64_t position);

/* Reads, sends and confirms what it can without waiting. */
bool syslog_client_exchange(struct syslog_client *client, struct error *error);

/* The next exchange is due at this event, or after `timeout`, which is NEVER for an idle client. */
struct pollfd syslog_client_watch(const struct syslog_client *client, int64_t *timeout);

/* Takes leave if all is delivered, and waits up to `timeout` for the receiver to do the same. Fails
 * if the receiver shows that it threw records away. Only closing may follow. */
bool syslog_client_end(struct syslog_client *client, int64_t timeout, struct error *error);
