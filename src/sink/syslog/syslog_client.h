/* Sends records to one receiver, by any scheme, and calls sink_confirm as they are delivered: over
 * RELP when they are acknowledged, and otherwise when they have reached the receiver's machine, or
 * have outlasted the doubts of doubt.h.
 *
 * It lasts for one connection. After a failure, close it, open another, and add the records that
 * were not confirmed again. Errors have the codes of connection.h, SINK_REFUSED for a RELP
 * answer against a record, or with `resends`, SINK_PERHAPS_REFUSED for a hang-up with records
 * undelivered. */
#pragma once

#include <poll.h>

#include "net/endpoint.h"
#include "net/tls.h"
#include "sink/sink.h"

#define SYSLOG_CLIENT_SCHEMES                                                                      \
    (SCHEME_BIT(SCHEME_TCP) | SCHEME_BIT(SCHEME_UDP) | SCHEME_BIT(SCHEME_UNIX) |                   \
     SCHEME_BIT(SCHEME_TLS) | SCHEME_BIT(SCHEME_RELP) | SCHEME_BIT(SCHEME_RELP_TLS))

struct syslog_client_options {
    const struct endpoint *to; /* borrowed */
    struct tls_context *tls;   /* for the schemes that need it */
    bool ends_lines;           /* tcp and tls: a newline follows each record, in place of a count */
    bool resends;              /* the caller can resend, so tcp and tls confirm after a delay */
    /* A receiver that takes nothing for this long has failed, unless syslog_client_is_unread. 0
     * means half a minute for RELP, and no limit otherwise. */
    int64_t timeout;
};

struct syslog_client;

/* Waits in sink_wait, and for DNS. */
struct syslog_client *syslog_client_open(struct syslog_client_options options,
                                         struct sink_link *link, struct error *error);

/* Drops what is not confirmed. Accepts NULL. */
void syslog_client_close(struct syslog_client *client);

/* Whether the receiver lets a new connection in, and reads it. Sends no record, and waits. */
bool syslog_client_try(struct syslog_client_options options, struct sink_link *link);

bool syslog_client_keeps_newlines(const struct syslog_client *client);

/* The longest message that the receiver takes, for one that starts as `text` does. A `max_record`
 * of 0 stands for what suits most receivers, and SIZE_MAX for no limit but a datagram's. */
size_t syslog_client_limit(const struct syslog_client *client, struct slice text,
                           size_t max_record);

bool syslog_client_has_room(const struct syslog_client *client);
bool syslog_client_has_sent_all(const struct syslog_client *client);
bool syslog_client_has_delivered_all(const struct syslog_client *client);

/* Copies a record, which must not be empty, while there is room. Nothing is sent yet. */
void syslog_client_add(struct syslog_client *client, struct slice text, uint64_t position);

/* The same for any part of a record but its last. */
void syslog_client_add_part(struct syslog_client *client, struct slice text, uint64_t position);

/* No more records come before `position`: confirm that far along with the last one. */
void syslog_client_skip_to(struct syslog_client *client, uint64_t position);

/* Reads, sends and confirms what it can without waiting. */
bool syslog_client_exchange(struct syslog_client *client, struct error *error);

/* For how long the receiver has taken nothing, while there was something to take. */
int64_t syslog_client_silence(const struct syslog_client *client);

/* Says why, as far as that is known. Returns false. */
bool syslog_client_explain_silence(const struct syslog_client *client, struct error *error);

/* Whether the receiver's machine is full of records from tcp or tls that it may yet read. */
bool syslog_client_is_unread(const struct syslog_client *client);

/* The next exchange is due at this event, or after `timeout`, which is NEVER for an idle client. */
struct pollfd syslog_client_watch(const struct syslog_client *client, int64_t *timeout);

/* If all is delivered, ends the session and waits up to `timeout` for the receiver to end its
 * side. Fails if the receiver shows that it threw records away. Only closing may follow. */
bool syslog_client_end(struct syslog_client *client, int64_t timeout, struct error *error);
