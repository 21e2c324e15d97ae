#include "input/stream/transport.h"

#include <errno.h>
#include <sys/socket.h>

static void send_outgoing(void *context)
{
    struct transport *transport = context;
    struct buffer *outgoing = &transport->outgoing;
    if (outgoing->length) {
        ssize_t sent = send(transport->fd, outgoing->data, outgoing->length, MSG_NOSIGNAL);
        if (sent >= 0)
            buffer_drop_front(outgoing, (size_t)sent);
        else if (errno != EAGAIN && errno != EINTR)
            outgoing->length = 0;
    }
    if (outgoing->length) {
        if (!transport->writer)
            transport->writer =
                reactor_on_output(transport->reactor, transport->fd, send_outgoing, transport);
        return;
    }
    buffer_free(outgoing);
    reactor_remove(&transport->writer);
    if (transport->ending)
        shutdown(transport->fd, SHUT_WR);
}

void transport_start_tls(struct transport *transport, struct tls_context *context)
{
    transport->tls = tls_accept(context, &transport->outgoing);
}

enum tls_status transport_decode(struct transport *transport, struct slice *bytes,
                                 struct buffer *scratch, struct error *error)
{
    if (!transport->tls)
        return TLS_OPEN;
    scratch->length = 0;
    enum tls_status status = tls_receive(transport->tls, *bytes, scratch, error);
    *bytes = buffer_slice(scratch);
    if (transport->outgoing.length)
        send_outgoing(transport);
    return status;
}

void transport_send(struct transport *transport, struct slice plain)
{
    struct error shows_on_reading;
    if (transport->ending)
        return;
    if (transport->tls)
        tls_send(transport->tls, plain, &shows_on_reading);
    else
        buffer_append(&transport->outgoing, plain);
    send_outgoing(transport);
}

void transport_end(struct transport *transport)
{
    if (transport->ending)
        return;
    transport->ending = true;
    if (transport->tls)
        tls_end(transport->tls);
    send_outgoing(transport);
}

void transport_release(struct transport *transport)
{
    reactor_remove(&transport->writer);
    tls_session_free(transport->tls);
    buffer_free(&transport->outgoing);
}
