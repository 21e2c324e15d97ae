#include "input/listeners.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/memory.h"
#include "input/datagram/datagram_handler.h"
#include "net/listening_socket.h"

/* One address at which an input wants to listen. */
struct listen_request {
    const struct input *input;
    const struct endpoint *endpoint;
    struct endpoint_address address;
    bool granted;
};

struct listen_requests {
    struct listen_request *items;
    size_t count;
};

static struct listener *add_listener(struct listeners *listeners, int fd)
{
    listeners->items =
        memory_resize(listeners->items, listeners->count + 1, sizeof *listeners->items);
    struct listener *listener = &listeners->items[listeners->count++];
    *listener = (struct listener){.fd = fd};
    listening_socket_identify(fd, &listener->address);
    listener->asked = listener->address;
    return listener;
}

bool listeners_inherit(struct listeners *listeners, int fd, enum socket_source opened_by)
{
    struct endpoint_address address;
    if (!listening_socket_identify(fd, &address))
        return false;
    add_listener(listeners, fd)->opened_by = opened_by;
    return true;
}

static void add_requests(struct listen_requests *requests, const struct input *input,
                         const struct endpoint *endpoint, struct problems *problems)
{
    struct endpoint_address addresses[ENDPOINT_MOST_ADDRESSES];
    struct error error;
    size_t count = endpoint_resolve(endpoint, addresses, &error);
    if (count == 0)
        problems_add(problems, input->listen.place, "%s", error.text);
    for (size_t i = 0; i < count; i++) {
        /* A hosts file may list one address twice. */
        if (i > 0 && listening_socket_same(&addresses[i], &addresses[i - 1], false))
            continue;
        requests->items =
            memory_resize(requests->items, requests->count + 1, sizeof *requests->items);
        requests->items[requests->count++] =
            (struct listen_request){input, endpoint, addresses[i], false};
    }
}

static void grant(struct listen_request *request, struct listener *listener)
{
    request->granted = true;
    listener->proposed = request->input;
    listener->proposed_scheme = request->endpoint->scheme;
}

static bool fits(const struct listen_request *request, const struct listener *listener,
                 bool loosely)
{
    if (listener->proposed)
        return false;
    /* "ListenStream=514" gives [::], where the configuration may well say 0.0.0.0. */
    if (loosely)
        return listener->opened_by == SOCKET_ACTIVATED &&
               listening_socket_same(&request->address, &listener->address, true);
    return listening_socket_same(&request->address, &listener->address, false) ||
           (listening_socket_same(&request->address, &listener->asked, false) && listener->input &&
            strcmp(listener->input->name, request->input->name) == 0);
}

static void grant_open_sockets(struct listeners *listeners, const struct listen_requests *requests,
                               bool loosely)
{
    for (struct listen_request *request = requests->items;
         request < requests->items + requests->count; request++) {
        for (size_t i = 0; !request->granted && i < listeners->count; i++) {
            if (fits(request, &listeners->items[i], loosely))
                grant(request, &listeners->items[i]);
        }
    }
}

/* [::] takes IPv4 too, unless IPv4 has a listener of its own on that port. */
static bool has_ipv4_twin(const struct listen_requests *requests,
                          const struct listen_request *request)
{
    for (const struct listen_request *other = requests->items;
         other < requests->items + requests->count; other++) {
        if (other->address.address.ss_family == AF_INET &&
            other->address.type == request->address.type && other->endpoint->port &&
            other->endpoint->port == request->endpoint->port)
            return true;
    }
    return false;
}

/* To go from 127.0.0.1 to 0.0.0.0 on one port, both sockets must exist for a moment. Returns
 * whether a socket that is about to be closed has that port. */
static bool share_with_closing(const struct listeners *listeners,
                               const struct listen_request *request, bool shares)
{
    bool any = false;
    for (size_t i = 0; i < listeners->count; i++) {
        const struct listener *closing = &listeners->items[i];
        if (!closing->proposed && closing->opened_by != SOCKET_ACTIVATED &&
            closing->address.type == request->address.type && request->endpoint->port &&
            listening_socket_port(&closing->address) == request->endpoint->port) {
            listening_socket_share_port(closing->fd, shares);
            any = true;
        }
    }
    return any;
}

static void grant_new_socket(struct listeners *listeners, const struct listen_requests *requests,
                             struct listen_request *request, struct problems *problems)
{
    struct socket_options options = {.ipv6_only = has_ipv4_twin(requests, request),
                                     .shares_port = share_with_closing(listeners, request, true)};
    int fd = listening_socket_open(request->endpoint, &request->address, options);
    if (fd < 0) {
        struct error error;
        listening_socket_explain(request->endpoint, &error);
        problems_add(problems, request->input->listen.place, "%s", error.text);
    }
    share_with_closing(listeners, request, false);
    if (fd >= 0) {
        struct listener *listener = add_listener(listeners, fd);
        listener->asked = request->address;
        grant(request, listener);
    }
}

static void report_unclaimed(const struct listeners *listeners)
{
    for (size_t i = 0; i < listeners->count; i++) {
        const struct listener *listener = &listeners->items[i];
        if (listener->proposed || listener->opened_by != SOCKET_ACTIVATED)
            continue;
        struct endpoint endpoint = listening_socket_describe(
            &listener->address, listener->address.type == SOCK_STREAM ? SCHEME_TCP : SCHEME_UDP);
        diag(DIAG_WARNING,
             "the activated socket %s matches no input, so nothing reads it; add it to listen in "
             "an [input], or take it out of the socket unit",
             endpoint_format(&endpoint).text);
    }
}

bool listeners_propose(struct listeners *listeners, const struct input *inputs, size_t input_count,
                       struct problems *problems)
{
    size_t problems_before = problems->count;
    struct listen_requests requests = {0};
    for (const struct input *input = inputs; input < inputs + input_count; input++) {
        for (size_t i = 0; i < input->listen.count; i++)
            add_requests(&requests, input, &input->listen.items[i], problems);
    }
    grant_open_sockets(listeners, &requests, false);
    grant_open_sockets(listeners, &requests, true);
    report_unclaimed(listeners);
    for (size_t i = 0; i < requests.count; i++) {
        if (!requests.items[i].granted)
            grant_new_socket(listeners, &requests, &requests.items[i], problems);
    }
    free(requests.items);
    return problems->count == problems_before;
}

static void close_listener(struct listener *listener)
{
    if (listener->source) {
        listener->source->ops->drain(listener->source);
        listener->source->ops->close(listener->source);
    } else if (listener->fd >= 0) {
        close(listener->fd);
    }
    listener->source = NULL;
    listener->fd = -1;
}

/* An activated socket cannot be had again, so it waits for an input that a reload may bring. */
static void release_unclaimed(struct listener *listener)
{
    int kept =
        listener->opened_by == SOCKET_ACTIVATED ? fcntl(listener->fd, F_DUPFD_CLOEXEC, 0) : -1;
    close_listener(listener);
    listener->fd = kept;
    listener->input = NULL;
}

static void remove_closed(struct listeners *listeners)
{
    size_t kept = 0;
    for (size_t i = 0; i < listeners->count; i++) {
        listeners->items[i].proposed = NULL;
        if (listeners->items[i].fd >= 0)
            listeners->items[kept++] = listeners->items[i];
    }
    listeners->count = kept;
}

static void start_serving(const struct listeners *listeners, struct listener *listener)
{
    struct endpoint before = listener->endpoint;
    bool is_same = listener->input &&
                   strcmp(listener->input->name, listener->proposed->name) == 0 &&
                   before.scheme == listener->proposed_scheme;
    listener->input = listener->proposed;
    listener->endpoint = listening_socket_describe(&listener->address, listener->proposed_scheme);
    if (!listener->source) {
        listening_socket_tune(listener->fd, listener->address.type);
        listener->source =
            listener->address.type == SOCK_STREAM
                ? logging_acceptor_start(listeners->intake, listener->input, listener->fd,
                                         listeners->dispatcher)
                : datagram_handler_start(listeners->intake, listener->input, listener->fd,
                                         listener->endpoint.scheme == SCHEME_UNIX);
    }
    listener->source->input = listener->input;
    listener->source->is_tls = endpoint_is_tls(&listener->endpoint);
    listener->source->is_http = endpoint_is_http(&listener->endpoint);
    if (!is_same)
        diag(DIAG_INFO, "input \"%s\" is listening on %s", listener->input->name,
             endpoint_format(&listener->endpoint).text);
}

void listeners_adopt(struct listeners *listeners)
{
    for (size_t i = 0; i < listeners->count; i++) {
        struct listener *listener = &listeners->items[i];
        if (listener->proposed)
            start_serving(listeners, listener);
        else
            release_unclaimed(listener);
    }
    remove_closed(listeners);
}

void listeners_reject(struct listeners *listeners)
{
    for (size_t i = 0; i < listeners->count; i++) {
        if (!listeners->items[i].source && listeners->items[i].opened_by == SOCKET_OWN)
            close_listener(&listeners->items[i]);
    }
    remove_closed(listeners);
}

const struct listener *listeners_find(const struct listeners *listeners,
                                      const struct source *connection, struct slice input_name)
{
    struct endpoint_address local;
    listening_socket_identify(connection->fd, &local);
    const struct listener *best = NULL;
    unsigned best_fit = 0;
    for (size_t i = 0; i < listeners->count; i++) {
        const struct listener *listener = &listeners->items[i];
        if (!listener->input || listener->address.type != SOCK_STREAM)
            continue;
        unsigned fit = listening_socket_fit(listener->fd, &listener->address, &local);
        if (fit && listener->endpoint.port == listening_socket_port(&local))
            fit += SOCKET_FIT_EXACT;
        else if (!slice_is_keyword(input_name, listener->input->name) ||
                 endpoint_is_tls(&listener->endpoint) != connection->is_tls ||
                 endpoint_is_http(&listener->endpoint) != connection->is_http)
            fit = 0;
        if (fit > best_fit) {
            best = listener;
            best_fit = fit;
        }
    }
    return best;
}

void listeners_stop_accepting(struct listeners *listeners, bool kept)
{
    for (size_t i = 0; i < listeners->count; i++) {
        struct listener *listener = &listeners->items[i];
        if (listener->address.type != SOCK_STREAM || !listener->source)
            continue;
        if (kept)
            listener->source->ops->drain(listener->source);
        else
            close_listener(listener);
    }
    remove_closed(listeners);
}

int *listeners_to_store(const struct listeners *listeners, size_t *count)
{
    int *fds = memory_resize(NULL, listeners->count, sizeof *fds);
    *count = 0;
    for (size_t i = 0; i < listeners->count; i++) {
        if (listeners->items[i].opened_by != SOCKET_ACTIVATED)
            fds[(*count)++] = listeners->items[i].fd;
    }
    return fds;
}

void listeners_free(struct listeners *listeners)
{
    for (size_t i = 0; i < listeners->count; i++) {
        if (!listeners->items[i].source)
            close(listeners->items[i].fd);
    }
    free(listeners->items);
}
