/* Where to listen or connect, as users write it: tcp://127.0.0.1:514, udp://[::1]:514,
 * unix:///dev/log. */
#pragma once

#include <netdb.h>
#include <stdint.h>
#include <sys/un.h>

#include "base/error.h"
#include "base/slice.h"

enum scheme {
    SCHEME_TCP,
    SCHEME_UDP,
    SCHEME_UNIX,
    SCHEME_TLS,
    SCHEME_RELP,
    SCHEME_RELP_TLS,
    SCHEME_HTTP,
    SCHEME_HTTPS
};

/* For sets of schemes. */
#define SCHEME_BIT(scheme) (1U << (scheme))

struct endpoint {
    enum scheme scheme;
    char host[256]; /* a name or an address; for SCHEME_UNIX, the path */
    uint16_t port;
};

struct endpoint_text {
    char text[288];
};

/* Accepts the `schemes` given, a set of SCHEME_BITs. Asks no resolver. */
bool endpoint_parse(struct slice url, unsigned schemes, struct endpoint *endpoint,
                    struct error *error);

struct endpoint_text endpoint_format(const struct endpoint *endpoint);

bool endpoint_is_datagram(const struct endpoint *endpoint);
bool endpoint_is_tls(const struct endpoint *endpoint);
bool endpoint_is_http(const struct endpoint *endpoint);
bool endpoint_is_relp(const struct endpoint *endpoint);

/* One way to reach an endpoint, ready for socket() and then bind() or connect(). */
struct endpoint_address {
    int type;
    socklen_t length;
    struct sockaddr_storage address;
};

enum { ENDPOINT_MOST_ADDRESSES = 8 };

/* Gives the number of addresses, or 0 with an error. Blocks on DNS if the host is a name. */
size_t endpoint_resolve(const struct endpoint *endpoint,
                        struct endpoint_address addresses[ENDPOINT_MOST_ADDRESSES],
                        struct error *error);
