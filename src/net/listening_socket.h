/* Opens, configures and compares listening sockets. */
#pragma once

#include "net/endpoint.h"

struct socket_options {
    bool ipv6_only;
    bool shares_port; /* with a socket that is about to be closed */
};

/* Returns a non-blocking socket, or -1 with errno. */
int listening_socket_open(const struct endpoint *endpoint, const struct endpoint_address *address,
                          struct socket_options options);

/* Sets the error, with a fix, for a listening_socket_open that has just failed. */
void listening_socket_explain(const struct endpoint *endpoint, struct error *error);

/* Readies a socket for the reactor, whoever opened it. */
void listening_socket_tune(int fd, int type);

void listening_socket_share_port(int fd, bool shares);

/* Gives a socket's type and address, and false unless it listens or is for datagrams. */
bool listening_socket_identify(int fd, struct endpoint_address *address);

/* 0 for a Unix socket. */
uint16_t listening_socket_port(const struct endpoint_address *address);

/*
 * Whether both have the same socket type and address. 0.0.0.0 and [::] count as the same if
 * `loosely`.
 */
bool listening_socket_same(const struct endpoint_address *a, const struct endpoint_address *b,
                           bool loosely);

enum socket_fit { SOCKET_FIT_NONE, SOCKET_FIT_ANY, SOCKET_FIT_FAMILY, SOCKET_FIT_EXACT };

/*
 * How specifically the listener `fd`, which is bound to `bound`, matches the host of a connection's
 * `local` address. A higher value is a closer match.
 */
enum socket_fit listening_socket_fit(int fd, const struct endpoint_address *bound,
                                     const struct endpoint_address *local);

/* `address` as an endpoint of that scheme. */
struct endpoint listening_socket_describe(const struct endpoint_address *address,
                                          enum scheme scheme);
