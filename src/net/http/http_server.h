/* libmicrohttpd on a reactor, under one certificate. It bounds the number of clients, their memory
 * and their time, and leaves what a request means to a handler. All calls are for the reactor's
 * thread. */
#pragma once

#include "base/slice.h"
#include "library/web.h"
#include "reactor/reactor.h"

/* A request whose headers have arrived. The strings last until it is over. */
struct http_start {
    struct MHD_Connection *connection;
    int fd;
    const char *method;
    const char *path; /* decoded, without the query */
    const char *version;
};

/* The value of a request's header. Its `data` is NULL if there is none. */
struct slice http_header(struct MHD_Connection *connection, const char *name);

/* The two callbacks that return bool give false to have the connection closed. */
struct http_handler {
    void *context;
    /* The headers have arrived. It must set `*request`, which the other callbacks are given. If it
     * answers this early, the body is not read and the connection is closed afterwards. */
    bool (*begin)(void *context, const struct http_start *start, void **request);
    /* Optional. It is given each part of the body, which is otherwise discarded. */
    void (*take)(void *request, struct slice part);
    /*
     * Called when the request is complete. It either answers, or suspends the connection and is
     * called again after the resume.
     */
    bool (*answer)(void *request, const char *path);
    /* The request is over, whether or not it was answered. */
    void (*end)(void *request);
};

/* PEM text that ends in a NUL. Both are empty for plain HTTP. */
struct http_certificate {
    struct slice cert;
    struct slice key;
};

struct http_server;

/* Copies the handler and the certificate. */
struct http_server *http_server_new(struct reactor *reactor, struct http_handler handler,
                                    struct http_certificate certificate, struct error *error);

/* Ends every request. Resume all connections first, or the library aborts. Accepts NULL. */
void http_server_free(struct http_server *server);

/* Lends the server's copy. */
struct http_certificate http_server_certificate(const struct http_server *server);

/* Whether the server may take one more connection. */
bool http_server_has_room(const struct http_server *server);

/* Takes over a connection, and closes it in the end. */
void http_server_add(struct http_server *server, int fd, const struct sockaddr *from,
                     socklen_t length);

/* Serves the connections that are ready. Call it after resuming one. */
void http_server_run(struct http_server *server);

size_t http_server_clients(const struct http_server *server);

/* A connection that has an owner, which bounds its time and is the context of its requests. */
struct http_client;

/* As http_server_add, for one end of a socket pair. The result lasts until it is detached. */
struct http_client *http_server_attach(struct http_server *server, int fd, void *owner);

/*
 * Ends the attachment. The handler gets no more calls for this client, not even `end`. Do not call
 * this from within the handler.
 */
void http_client_detach(struct http_client *client);

/*
 * Suspend a client only from the handler's `answer`. Resuming a client that is not suspended does
 * nothing.
 */
void http_client_suspend(struct http_client *client);
void http_client_resume(struct http_client *client);
