/* One HTTP request: what it asks, and the ways to answer it, of which it takes one. */
#pragma once

#include "library/web.h"
#include "web/web_sources.h"
#include "web/web_token.h"

#define WEB_JSON "application/json"
#define WEB_TEXT "text/plain; charset=utf-8"

struct web_request {
    struct MHD_Connection *connection;
    int fd;
    const struct web_sources *sources;
    const struct web_token *token;
    bool is_secure; /* the browser speaks HTTPS */
    struct web_jobs *jobs;
    struct web_job *job; /* that makes its answer, or NULL */
    bool is_broken;      /* it can have no answer, so the connection is to be closed */
};

/* A parameter of the query, or NULL if it is absent or blank. */
const char *web_request_parameter(const struct web_request *request, const char *name);

/* Adds the headers that every answer has, and takes over the response. */
void web_request_respond(struct web_request *request, unsigned status, const char *content_type,
                         struct MHD_Response *response);

/* Leaves `body` empty. */
void web_request_reply(struct web_request *request, unsigned status, const char *content_type,
                       struct buffer *body);

enum web_refusal {
    WEB_BAD_PARAMETER,
    WEB_NO_TOKEN,
    WEB_NO_DATABASE,
    WEB_NOT_FOUND,
    WEB_NOT_ALLOWED,
    WEB_FAILED,
    WEB_BUSY
};

/* These answer in JSON, and return false. `column` is 0 if there is none. */
bool web_request_refuse(struct web_request *request, enum web_refusal refusal, const char *text);
bool web_request_blame(struct web_request *request, const char *parameter, size_t column,
                       const char *text);
