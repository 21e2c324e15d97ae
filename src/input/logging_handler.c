#include "input/logging_handler.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/diag.h"
#include "base/loss.h"
#include "base/memory.h"
#include "input/framer.h"
#include "input/greeting.h"
#include "input/transport.h"

/* One read a turn, so that a flood cannot keep the reactor from a quiet sender. */
#define READ_SIZE (128 * KIB)

/* The most that a sender's kernel holds for it, by Linux's default. */
#define SENDER_BUFFER (4 * MIB)

#define HANDSHAKE_LIMIT (10 * SECOND)
#define FIRST_END_PATIENCE (3 * SECOND)

enum stage {
    STAGE_GREETING,
    STAGE_RECORDS,
    STAGE_PARTING, /* it takes no more; the replies go out, and then the peer is to close */
    STAGE_DESERTED /* the peer sends no more, but may still read the replies */
};

struct logging_handler {
    struct source source;
    const struct input *input;
    enum stage stage;
    bool is_tls;
    bool advised; /* about records that never end */
    struct greeting greeting;
    struct transport transport;
    struct framer framer;
    struct origin origin;
    char peer[ADDRESS_TEXT_SIZE];
    struct buffer held_replies;  /* until the records before them are on stable storage */
    struct event_handler *timer; /* for the handshake, or the first record's end */
    uint64_t allowance;          /* bytes that it may still read: endless until the server stops */
};

static struct logging_handler *handler_of(void *source)
{
    return CONTAINER_OF(source, struct logging_handler, source);
}

static void report_closing(const struct logging_handler *handler, const char *what,
                           const struct error *error)
{
    static struct diag_limit limit;
    diag_limited(&limit, DIAG_WARNING, "closed the connection from %s to input \"%s\": %s%s",
                 handler->peer, handler->input->name, what, error->text);
}

static void advise_on_line_ends(struct logging_handler *handler)
{
    static struct diag_limit limit;
    if (handler->advised || !framer_awaits_first_end(&handler->framer))
        return;
    handler->advised = true;
    diag_limited(&limit, DIAG_WARNING,
                 "%s sends text but never ends a line, so its records run together and wait; have "
                 "it end each with a newline (in log4j2's Syslog appender: newLine=\"true\"), or "
                 "use octet counting",
                 handler->peer);
}

static bool awaits_handshake(const struct logging_handler *handler)
{
    return handler->is_tls &&
           !(handler->transport.tls && tls_is_established(handler->transport.tls));
}

static struct frame_output begin_frames(struct logging_handler *handler)
{
    struct frame_output output =
        intake_begin(handler->source.intake, handler->input, handler->origin);
    output.replies = &handler->held_replies;
    return output;
}

static void end_frames(const struct logging_handler *handler, const struct frame_output *output)
{
    intake_end(handler->source.intake, output, handler->input, handler->origin.peer);
}

static void take_records(struct logging_handler *handler, struct slice bytes);

static void close_handler(struct source *source)
{
    struct logging_handler *handler = handler_of(source);
    /* A short last line may have been held back in case it was the start of a greeting. */
    if (handler->stage == STAGE_GREETING && handler->greeting.held.length)
        take_records(handler, (struct slice){0});
    struct slice unfinished = buffer_slice(&handler->framer.unfinished);
    if (unfinished.length) {
        if (text_framing_runs_together(unfinished))
            advise_on_line_ends(handler);
        struct frame_output output = begin_frames(handler);
        framer_finish(&handler->framer, &output);
        end_frames(handler, &output);
    }
    if (handler->transport.tls)
        transport_end(&handler->transport);
    reactor_remove(&handler->timer);
    buffer_free(&handler->held_replies);
    transport_release(&handler->transport);
    greeting_release(&handler->greeting);
    intake_remove(source);
    descriptors_give_back(DESCRIPTORS_CONNECTIONS);
    free(handler);
}

static void on_timer(void *context)
{
    struct logging_handler *handler = context;
    reactor_remove(&handler->timer);
    if (!awaits_handshake(handler)) {
        advise_on_line_ends(handler);
        return;
    }
    struct error error;
    error_set(&error, "it did not finish within %d seconds", (int)(HANDSHAKE_LIMIT / SECOND));
    report_closing(handler, "the TLS handshake failed: ", &error);
    close_handler(&handler->source);
}

static void start_timer(struct logging_handler *handler, int64_t delay)
{
    handler->timer = reactor_on_timer(handler->transport.reactor, on_timer, handler);
    reactor_set_timer(handler->timer, delay);
}

/* Once every reply is out, tells a parting peer that the server is done too. */
static void say_goodbye_if_due(struct logging_handler *handler)
{
    if (handler->stage != STAGE_PARTING || handler->held_replies.length)
        return;
    if (handler->framer.protocol == PROTOCOL_RELP) {
        struct buffer goodbye = {0};
        relp_framing_say_goodbye(&goodbye);
        transport_send(&handler->transport, buffer_slice(&goodbye));
        buffer_free(&goodbye);
    }
    transport_end(&handler->transport);
}

static void part(struct logging_handler *handler)
{
    handler->stage = STAGE_PARTING;
    say_goodbye_if_due(handler);
}

static void on_peer_done(struct logging_handler *handler)
{
    if (handler->held_replies.length == 0) {
        close_handler(&handler->source);
        return;
    }
    handler->stage = STAGE_DESERTED;
    reactor_suspend(handler->source.reader);
}

static void cut_frames(struct logging_handler *handler, struct slice plain)
{
    size_t replies_before = handler->held_replies.length;
    struct frame_output output = begin_frames(handler);
    struct error error;
    bool sound = framer_feed(&handler->framer, plain, &output, &error);
    if (handler->held_replies.length > replies_before)
        intake_await_sync(&handler->source, handler->held_replies.length - replies_before);
    end_frames(handler, &output);

    if (!sound) {
        report_closing(handler, "", &error);
        loss_add(LOSS_BROKEN_STREAM, 1);
    }
    if (!sound && handler->held_replies.length == 0)
        handler->allowance = 0;
    else if (!sound || (handler->framer.protocol == PROTOCOL_RELP && handler->framer.relp.closed))
        part(handler);
}

/* Returns whether there are records to go on to. */
static bool finish_greeting(struct logging_handler *handler, struct slice *bytes)
{
    enum greeting_result result =
        greeting_feed(&handler->greeting, handler->input, handler->is_tls, bytes);
    if (result == GREETING_REFUSED) {
        handler->stage = STAGE_DESERTED;
        handler->allowance = 0;
    }
    if (result != GREETING_DONE)
        return false;
    handler->stage = STAGE_RECORDS;
    handler->origin = input_origin(handler->input, &handler->greeting.peer, handler->peer);
    if (handler->is_tls)
        transport_start_tls(&handler->transport, handler->input->tls);
    return true;
}

/* Leaves the allowance at 0 if the connection is to be read no more. */
static void take_records(struct logging_handler *handler, struct slice bytes)
{
    if (handler->stage == STAGE_GREETING && !finish_greeting(handler, &bytes))
        return;
    bool was_shaking = awaits_handshake(handler);
    struct error error;
    enum tls_status status = transport_decode(&handler->transport, &bytes,
                                              intake_plain_text(handler->source.intake), &error);
    if (bytes.length)
        cut_frames(handler, bytes);
    greeting_release(&handler->greeting);

    if (status == TLS_FAILED)
        report_closing(
            handler,
            awaits_handshake(handler) ? "the TLS handshake failed: " : "TLS failed: ", &error);
    if (status != TLS_OPEN)
        handler->allowance = 0;
    if (was_shaking && !awaits_handshake(handler))
        reactor_remove(&handler->timer);
}

static void account_for_memory(struct logging_handler *handler)
{
    intake_account(&handler->source,
                   handler->framer.unfinished.capacity + handler->greeting.held.capacity +
                       handler->held_replies.capacity + handler->transport.outgoing.capacity);
}

static void on_input(void *context)
{
    struct logging_handler *handler = handler_of(context);
    if (!intake_may_read(&handler->source))
        return;
    char *scratch = intake_scratch(handler->source.intake);
    ssize_t got = recv(handler->source.fd, scratch, READ_SIZE, 0);
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    size_t length = got > 0 ? (size_t)got : 0;
    handler->allowance -= length < handler->allowance ? length : handler->allowance;
    /* A parting peer is still read, since closing on unread bytes would destroy the replies. */
    if (length && handler->stage != STAGE_PARTING)
        take_records(handler, (struct slice){scratch, length});

    if (length == 0 || handler->allowance == 0) {
        on_peer_done(handler);
        return;
    }
    if (!handler->timer && !handler->advised && framer_awaits_first_end(&handler->framer))
        start_timer(handler, FIRST_END_PATIENCE);
    account_for_memory(handler);
}

static void on_synced(struct source *source, size_t reply_length, bool safe)
{
    struct logging_handler *handler = handler_of(source);
    struct buffer *held = &handler->held_replies;
    if (safe) {
        transport_send(&handler->transport, slice_head(buffer_slice(held), reply_length));
        buffer_drop_front(held, reply_length);
    }
    /* With no reply, the sender sends those records again. */
    if (!safe || (handler->stage == STAGE_DESERTED && held->length == 0)) {
        close_handler(source);
        return;
    }
    if (held->length == 0)
        buffer_free(held);
    say_goodbye_if_due(handler);
    account_for_memory(handler);
}

static void shed(struct source *source)
{
    struct logging_handler *handler = handler_of(source);
    struct error error;
    struct frame_output output = begin_frames(handler);
    bool sound = framer_shed(&handler->framer, &output, &error);
    end_frames(handler, &output);
    if (sound) {
        account_for_memory(handler);
        return;
    }
    report_closing(handler, "", &error);
    close_handler(source);
}

static void drain(struct source *source)
{
    struct logging_handler *handler = handler_of(source);
    int waiting = 0;
    ioctl(source->fd, FIONREAD, &waiting);
    handler->allowance = (uint64_t)waiting + SENDER_BUFFER;
    /* A RELP sender keeps what has no reply. Others that watch for the end stop at the end of a
     * record, and keep the next. */
    if (handler->stage != STAGE_RECORDS || awaits_handshake(handler))
        return;
    if (handler->framer.protocol == PROTOCOL_RELP)
        part(handler);
    else
        transport_end(&handler->transport);
}

void logging_handler_start(struct intake *intake, const struct connection_setup *setup)
{
    static const struct source_ops ops = {
        .drain = drain, .close = close_handler, .shed = shed, .on_synced = on_synced};
    struct logging_handler *handler = memory_zeroed(sizeof *handler);
    handler->input = setup->input;
    handler->is_tls = setup->is_tls;
    handler->greeting.peer = setup->peer;
    handler->transport = (struct transport){.reactor = intake_reactor(intake), .fd = setup->fd};
    handler->framer.protocol = (enum protocol)setup->input->protocol;
    handler->origin = input_origin(setup->input, &setup->peer, handler->peer);
    handler->allowance = UINT64_MAX;
    intake_add(intake, &handler->source, &ops, setup->fd, on_input);
    if (setup->is_tls)
        start_timer(handler, HANDSHAKE_LIMIT);
    /* At once, so that a script's one-record connections keep the order they were made in. */
    on_input(&handler->source);
}
