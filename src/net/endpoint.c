#include "net/endpoint.h"

#include <stdio.h>

#include "base/decimal.h"
#include "base/memory.h"
#include "base/spelling.h"
#include "net/address.h"

static const struct {
    const char *name;
    int socket_type;
    unsigned usual_port;
} known_schemes[] = {
    [SCHEME_TCP] = {"tcp", SOCK_STREAM, 514},
    [SCHEME_UDP] = {"udp", SOCK_DGRAM, 514},
    [SCHEME_UNIX] = {"unix", SOCK_DGRAM, 0},
    [SCHEME_TLS] = {"tls", SOCK_STREAM, 6514},
    [SCHEME_RELP] = {"relp", SOCK_STREAM, 2514},
    [SCHEME_RELP_TLS] = {"relp+tls", SOCK_STREAM, 6514},
    [SCHEME_HTTP] = {"http", SOCK_STREAM, 4318},
    [SCHEME_HTTPS] = {"https", SOCK_STREAM, 4318},
};

static bool parse_scheme(struct slice name, unsigned schemes, enum scheme *scheme,
                         struct error *error)
{
    struct spelling spelling = spelling_of(name);
    for (unsigned i = 0; i < COUNT_OF(known_schemes); i++) {
        if (!(schemes & SCHEME_BIT(i)))
            continue;
        if (slice_is_keyword(name, known_schemes[i].name)) {
            *scheme = (enum scheme)i;
            return true;
        }
        spelling_offer(&spelling, known_schemes[i].name);
    }
    error_set(error, "the scheme \"%.*s\" cannot be used here", SLICE_PRINTF(name));
    /* The nearest spelling of "relps" would send in the clear. */
    if ((schemes & SCHEME_BIT(SCHEME_RELP_TLS)) && name.length > strlen("relp") &&
        memmem(name.data, name.length, "relp", strlen("relp")))
        return error_add_fix(error, "write relp+tls, or relp for no encryption");
    return spelling_advise(&spelling, error);
}

static bool parse_path(struct slice path, struct endpoint *endpoint, struct error *error)
{
    size_t longest = sizeof((struct sockaddr_un){0}.sun_path) - 1;
    if (path.length == 0)
        return error_set(error, "the socket has no path; write it like unix:///dev/log");
    if (path.length > longest)
        return error_set(error, "the socket's path has %zu bytes; use one of at most %zu",
                         path.length, longest);
    memcpy(endpoint->host, path.data, path.length);
    return true;
}

static bool parse_host(struct slice host, struct endpoint *endpoint, struct error *error)
{
    bool bracketed = host.length > 2 && host.data[0] == '[' && host.data[host.length - 1] == ']';
    if (bracketed)
        host = (struct slice){host.data + 1, host.length - 2};
    if (host.length == 0 || slice_equals(host, SLICE("*")))
        return error_set(error, "the address is missing; write 127.0.0.1 for this machine alone, "
                                "or [::] for every address");
    if (!bracketed && memchr(host.data, ':', host.length))
        return error_set(error, "an IPv6 address needs brackets; write [%.*s]", SLICE_PRINTF(host));
    if (host.length >= sizeof endpoint->host)
        return error_set(error, "the host name is too long; use at most 255 bytes");
    memcpy(endpoint->host, host.data, host.length);

    struct address address;
    if (strspn(endpoint->host, "0123456789.") == host.length && !address_parse(host, &address))
        return error_set(error, "\"%s\" is not an address; write four numbers from 0 to 255",
                         endpoint->host);
    return true;
}

static bool parse_host_and_port(struct slice text, struct endpoint *endpoint, struct error *error)
{
    if (text.length && text.data[text.length - 1] == '/')
        text.length--;
    if (endpoint_is_http(endpoint) && text.length && memchr(text.data, '/', text.length))
        return error_set(error, "the address takes no path, since it serves those of all "
                                "protocols; end it after the port");
    const char *colon = memrchr(text.data, ':', text.length);
    if (!colon || text.data[text.length - 1] == ']')
        return error_set(error, "the port is missing; write it like %s://%.*s:%u",
                         known_schemes[endpoint->scheme].name, SLICE_PRINTF(text),
                         known_schemes[endpoint->scheme].usual_port);

    struct slice digits = slice_between(colon + 1, text.data + text.length);
    uint64_t port = 0;
    if (!decimal_parse(digits, UINT16_MAX, &port))
        return error_set(error, "\"%.*s\" is not a port; use a number up to 65535",
                         SLICE_PRINTF(digits));
    endpoint->port = (uint16_t)port;
    return parse_host(slice_between(text.data, colon), endpoint, error);
}

bool endpoint_parse(struct slice url, unsigned schemes, struct endpoint *endpoint,
                    struct error *error)
{
    *endpoint = (struct endpoint){0};
    const char *separator = url.length ? memmem(url.data, url.length, "://", 3) : NULL;
    if (!separator)
        return error_set(error, "\"%.*s\" has no scheme; write it like tcp://127.0.0.1:10000",
                         SLICE_PRINTF(url));
    if (!parse_scheme(slice_between(url.data, separator), schemes, &endpoint->scheme, error))
        return false;
    struct slice rest = slice_between(separator + 3, url.data + url.length);
    return endpoint->scheme == SCHEME_UNIX ? parse_path(rest, endpoint, error)
                                           : parse_host_and_port(rest, endpoint, error);
}

struct endpoint_text endpoint_format(const struct endpoint *endpoint)
{
    struct endpoint_text url;
    const char *scheme = known_schemes[endpoint->scheme].name;
    if (endpoint->scheme == SCHEME_UNIX)
        snprintf(url.text, sizeof url.text, "%s://%s", scheme, endpoint->host);
    else if (strchr(endpoint->host, ':'))
        snprintf(url.text, sizeof url.text, "%s://[%s]:%u", scheme, endpoint->host, endpoint->port);
    else
        snprintf(url.text, sizeof url.text, "%s://%s:%u", scheme, endpoint->host, endpoint->port);
    return url;
}

bool endpoint_is_datagram(const struct endpoint *endpoint)
{
    return known_schemes[endpoint->scheme].socket_type == SOCK_DGRAM;
}

bool endpoint_is_tls(const struct endpoint *endpoint)
{
    return endpoint->scheme == SCHEME_TLS || endpoint->scheme == SCHEME_RELP_TLS ||
           endpoint->scheme == SCHEME_HTTPS;
}

bool endpoint_is_http(const struct endpoint *endpoint)
{
    return endpoint->scheme == SCHEME_HTTP || endpoint->scheme == SCHEME_HTTPS;
}

bool endpoint_is_relp(const struct endpoint *endpoint)
{
    return endpoint->scheme == SCHEME_RELP || endpoint->scheme == SCHEME_RELP_TLS;
}

size_t endpoint_resolve(const struct endpoint *endpoint,
                        struct endpoint_address addresses[ENDPOINT_MOST_ADDRESSES],
                        struct error *error)
{
    int type = known_schemes[endpoint->scheme].socket_type;
    if (endpoint->scheme == SCHEME_UNIX) {
        struct sockaddr_un path = {.sun_family = AF_UNIX};
        memcpy(path.sun_path, endpoint->host, sizeof path.sun_path - 1);
        addresses[0] = (struct endpoint_address){.type = type, .length = sizeof path};
        memcpy(&addresses[0].address, &path, sizeof path);
        return 1;
    }

    char port[8];
    snprintf(port, sizeof port, "%u", endpoint->port);
    struct addrinfo hints = {.ai_socktype = type, .ai_flags = AI_NUMERICSERV};
    struct addrinfo *found = NULL;
    int status = getaddrinfo(endpoint->host, port, &hints, &found);
    if (status != 0) {
        error_set(error, "cannot resolve %s: %s; check the name, or use an address", endpoint->host,
                  gai_strerror(status));
        return 0;
    }
    size_t count = 0;
    for (struct addrinfo *one = found; one && count < ENDPOINT_MOST_ADDRESSES; one = one->ai_next) {
        addresses[count] = (struct endpoint_address){.type = type, .length = one->ai_addrlen};
        memcpy(&addresses[count++].address, one->ai_addr, one->ai_addrlen);
    }
    freeaddrinfo(found);
    return count;
}
