/* What the files that serve an HTTP connection share: http_connection.c has its socket and its
 * timer, and http_relay.c its link to libmicrohttpd. */
#pragma once

#include "input/http/http_request.h"
#include "input/stream/greeting.h"
#include "input/stream/transport.h"

struct http_relay;

struct http_connection {
    struct source source;
    struct greeting greeting;
    struct transport transport;
    struct origin origin;
    char peer[ADDRESS_TEXT_SIZE];
    uint64_t listener;

    struct buffer unrelayed;  /* plain text that libmicrohttpd has yet to be given */
    struct http_relay *relay; /* these two are NULL while it is idle */
    struct http_request *request;

    struct event_handler *timer;
    int64_t waits_since;  /* when the last request ended, or the next began to arrive */
    int64_t unread_since; /* since when replies have waited for the client to read, or 0 */
    bool is_greeted;
    bool is_idle;       /* no byte has come since the last request */
    bool has_hung_up;   /* the client sends no more */
    bool is_closing;    /* all has been said, and what still comes is discarded */
    bool is_disallowed; /* by a reload */
    bool is_stopping;
    bool was_adopted; /* a reload has given it a new input */
};

/* Brings the reader and the timer up to date with the state. It closes nothing, so any callback may
 * call it. */
void http_connection_review(struct http_connection *connection);

/*
 * The rest are in http_relay.c. This one stops taking replies from libmicrohttpd while the client
 * has some unread, so that a long reply stays with its request, whose memory is counted.
 */
void http_relay_pace(const struct http_connection *connection);

/* How long an idle connection keeps its link to libmicrohttpd. */
int64_t http_relay_patience(const struct http_connection *connection);

/* None of those below may be called from a callback of a request. */

/* Gives `plain`, after any `unrelayed`, to libmicrohttpd. What it cannot take yet is kept. */
void http_relay_feed(struct http_connection *connection, struct slice plain);

/* Lets libmicrohttpd catch up, and sends on what it has said. */
void http_relay_settle(struct http_connection *connection);

/* Ends the link, and any request. */
void http_relay_close(struct http_connection *connection);
