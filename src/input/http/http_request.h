/* The requests of one connection, one after the other. Each is judged by its headers, gathered,
 * decoded whole, stored, and answered once it is safe. Whatever can refuse it comes before its
 * first record is stored, but for a failed sync and for a protocol that streams.
 *
 * It belongs to the reactor's thread. */
#pragma once

#include "input/http/http_reply.h"
#include "input/intake.h"
#include "net/http/http_server.h"

/* What it borrows from its connection. */
struct http_sender {
    struct source *source;
    const struct address *peer;
    const struct origin *origin;
    uint64_t listener;
    const bool *is_stopping;
    /* Called when its stage or its times may have changed. It must not free the request. */
    void (*on_change)(void *context, bool has_ended);
    void *context;
};

enum http_request_stage {
    REQUEST_NONE,
    REQUEST_RECEIVING,
    REQUEST_STORING_PART, /* of a stream, whose rest must wait */
    REQUEST_REFUSED,      /* in the middle of its body: see http_request_send_refusal */
    REQUEST_ADMITTING,    /* it is decoded, and waits briefly for room in the spool */
    REQUEST_STORING,
    REQUEST_ANSWERED
};

struct http_request;

/* For a server whose clients are attached with an http_request as their owner. */
extern const struct http_handler http_request_handler;

struct http_request *http_request_new(struct http_sender sender);
void http_request_set_client(struct http_request *request, struct http_client *client);

/* Its client must have been detached. */
void http_request_free(struct http_request *request);

enum http_request_stage http_request_stage(const struct http_request *request);

/* Whether it waits for the client, rather than for work of the server's. */
bool http_request_wants_bytes(const struct http_request *request);

/* Whether a request is under way that is not an endless stream. */
bool http_request_will_end(const struct http_request *request);

/* While it is receiving: when more of the body is due. This and the next are on the steady clock,
 * or NEVER. */
int64_t http_request_deadline(const struct http_request *request);

/* When to call http_request_work. Also call that when the source is no longer paused. */
int64_t http_request_next_work(const struct http_request *request);
void http_request_work(struct http_request *request);

/* For the source's on_synced. */
void http_request_note_sync(struct http_request *request, size_t token, bool safe);
bool http_request_awaits_sync(const struct http_request *request);

/* Call it when a reload has changed the source's input and the origin. */
void http_request_judge(struct http_request *request);

void http_request_send_refusal(struct http_request *request, struct transport *transport);
