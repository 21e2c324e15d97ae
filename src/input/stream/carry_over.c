#include "input/stream/carry_over.h"

#include <sys/socket.h>

#include "input/stream/logging_handler_parts.h"

/* Whether a proxy that is no longer trusted has named the peer. */
static bool has_lost_its_proxy(int fd, const struct greeting *greeting, const struct input *input)
{
    struct sockaddr_storage from = {0};
    socklen_t length = sizeof from;
    if (getpeername(fd, (struct sockaddr *)&from, &length) != 0)
        return false; /* it has ended already */
    struct address neighbour = address_from_socket(&from);
    return memcmp(&neighbour, &greeting->peer, sizeof neighbour) != 0 &&
           !network_list_contains(&input->proxy_from, &neighbour);
}

const char *carry_over_adopt(struct source *source, const struct listeners *listeners,
                             struct slice input_name, const struct greeting *greeting,
                             const struct tls_session *tls)
{
    const struct listener *listener = listeners_find(listeners, source, input_name);
    if (!listener)
        return "no input listens on its address any more";
    const struct input *input = listener->input;
    if (endpoint_is_http(&listener->endpoint) != source->is_http)
        return source->is_http ? "its port no longer takes HTTP" : "its port now needs HTTP";
    if (endpoint_is_tls(&listener->endpoint) != source->is_tls)
        return source->is_tls ? "its port no longer takes TLS" : "its port now needs TLS";
    if (has_lost_its_proxy(source->fd, greeting, input))
        return "its proxy is no longer in proxy-from";
    /* A proxy that has yet to name its client is judged once it has. */
    if (!input_allows(input, &greeting->peer) &&
        !(!greeting->header_seen && network_list_contains(&input->proxy_from, &greeting->peer)))
        return "it is no longer in allow";
    if (tls && tls_is_established(tls) && !tls_admits(input->tls, tls))
        return DISALLOWED_BY_CA;
    source->input = input;
    return NULL;
}

void carry_over_judge(struct source *source, const struct listeners *listeners)
{
    if (source->is_http) {
        source->ops->judge(source, listeners);
        return;
    }
    struct logging_handler *handler = handler_of(source);
    if (handler->is_disallowed || handler->stage > STAGE_RECORDS)
        return;
    const char *objection = carry_over_adopt(source, listeners, handler->origin.input,
                                             &handler->greeting, handler->transport.tls);
    if (objection) {
        logging_handler_disallow(handler, objection);
        return;
    }
    handler->was_adopted = true;
    handler->origin = input_origin(source->input, &handler->greeting.peer, handler->peer);
}

bool carry_over_save(struct source *source, struct buffer *out)
{
    const struct logging_handler *handler = handler_of(source);
    if (source->is_http || !logging_handler_is_kept(handler))
        return false;
    buffer_append_bytes(out, &handler->greeting.peer, sizeof handler->greeting.peer);
    buffer_append_byte(out, (char)(handler->stage == STAGE_RECORDS));
    buffer_append_byte(out, (char)handler->greeting.header_seen);
    wire_put_string(out, buffer_slice(&handler->greeting.held));
    framer_save(&handler->framer, out);
    return true;
}

void carry_over_mask(struct source *source, struct masker *masker)
{
    if (source->is_http)
        return;
    struct logging_handler *handler = handler_of(source);
    struct origin origin = handler->origin;
    struct slice held = buffer_slice(&handler->framer.unfinished);
    enum protocol protocol = handler->framer.protocol;
    /* A protocol is confirmed only by a whole first frame. */
    if (protocol == PROTOCOL_AUTO && held.length)
        protocol = protocol_detect(held);
    if (protocol_is_binary(protocol))
        origin.payload = protocol == PROTOCOL_ACE ? PAYLOAD_ACE : PAYLOAD_PICKLE;
    if (protocol == PROTOCOL_PYTHON)
        held = slice_after(held, slice_head(held, sizeof(uint32_t)).length);
    masker_hide_frame(masker, &origin, (struct frame){held, true});
    masker_hide_frame(masker, &handler->origin,
                      (struct frame){buffer_slice(&handler->greeting.held), true});
}

void carry_over_forget(struct source *source)
{
    buffer_free(&handler_of(source)->greeting.held);
    buffer_free(&handler_of(source)->framer.unfinished);
}

void carry_over_restore(struct intake *intake, const struct input *input, struct slice input_name,
                        int fd, struct slice saved)
{
    struct wire_reader reader = {.rest = saved};
    struct connection_setup setup = {.input = input, .fd = fd};
    for (size_t i = 0; i < sizeof setup.peer.bytes; i++)
        setup.peer.bytes[i] = wire_take_u8(&reader);
    struct logging_handler *handler = logging_handler_new(intake, &setup);
    handler->stage = wire_take_u8(&reader) ? STAGE_RECORDS : STAGE_GREETING;
    handler->greeting.header_seen = wire_take_u8(&reader);
    buffer_append(&handler->greeting.held, wire_take_string(&reader));
    framer_restore(&handler->framer, &reader);
    handler->saved_input = slice_to_text(input_name);
    handler->origin.input = slice_from_text(handler->saved_input);
    if (fd >= 0)
        logging_handler_finish_callback(handler);
    else
        handler->source.ops->close(&handler->source);
}
