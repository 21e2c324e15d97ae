/* What http_request.c, which receives and answers, shares with http_request_store.c. */
#pragma once

#include "base/memory.h"
#include "input/http/http_body.h"
#include "input/http/http_request.h"
#include "input/http/http_storer.h"
#include "input/http/request_memory.h"

/* Fresh memory costs more than the copy into it, so a busy connection keeps buffers up to this. */
#define LARGEST_KEPT (8 * MIB)

struct http_request {
    struct http_sender sender;
    struct http_client *client;
    enum http_request_stage stage;

    struct MHD_Connection *connection;
    const char *method;
    const struct push_protocol *protocol; /* NULL for a probe */
    char media_type[128];
    struct http_body body;
    bool has_rest; /* the body has ended, and the protocol has yet to be told */
    struct push push;
    struct request_memory memory;
    struct http_storer storer;
    struct http_reply reply;

    /* These are on the steady clock. */
    int64_t began; /* the request, and later its wait for room */
    int64_t last_heard;
    int64_t next_work;
};

static inline bool http_request_streams(const struct http_request *request)
{
    return request->protocol && request->protocol->streams;
}

/*
 * Prepares a refusal, and sets the stage, which decides how it is sent. A nonzero `wait` tells the
 * client to try again after that long.
 */
void http_request_refuse(struct http_request *request, unsigned status, int64_t wait,
                         const char *why);

/* Gives back the memory of a body that is no longer needed. What is left must be counted anew. */
void http_request_drop_body(struct http_request *request);

/* Expands a step of the body and checks its size. A stream's records are then decoded. */
void http_request_gather(struct http_request *request);

/* Decodes what a stream has sent so far, or all of a body that has ended. */
void http_request_decode(struct http_request *request, bool is_last);

/* Refuses the request if its sender's rate or a full spool would, and gives false. */
bool http_request_check_flow(struct http_request *request);

/*
 * Counts the request's memory against the budget. If that is exceeded, refuses the request and
 * returns false.
 */
bool http_request_account(struct http_request *request);
