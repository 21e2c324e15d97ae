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
#define LINE_END_PATIENCE (3 * SECOND)
#define PARTING_LIMIT (5 * SECOND)

enum stage {
    STAGE_GREETING,
    STAGE_RECORDS,
    STAGE_PARTING, /* it takes no more; the replies go out, and then the peer is to close */
    STAGE_DESERTED /* the peer sends no more, but may still read the replies */
};

/* What the peer has only so long to do. */
enum due { DUE_NOTHING, DUE_HANDSHAKE, DUE_LINE_END, DUE_CLOSE };

struct logging_handler {
    struct source source;
    enum stage stage;
    enum due due;
    bool advised; /* about records that never end */
    struct greeting greeting;
    struct transport transport;
    struct framer framer;
    struct origin origin;
    char peer[ADDRESS_TEXT_SIZE];
    struct buffer held_replies;  /* until the records before them are on stable storage */
    struct event_handler *timer; /* while something is due */
    uint64_t allowance;          /* bytes that it may still read: endless until the server stops */
};

static struct logging_handler *handler_of(void *source)
{
    return CONTAINER_OF(source, struct logging_handler, source);
}

static bool awaits_handshake(const struct logging_handler *handler)
{
    return handler->source.is_tls &&
           !(handler->transport.tls && tls_is_established(handler->transport.tls));
}

static void report_closing(const struct logging_handler *handler, const char *cause)
{
    static struct diag_limit limit;
    diag_limited(&limit, DIAG_WARNING, "closed the connection from %s to input \"%s\": %s%s",
                 handler->peer, handler->source.input->name,
                 awaits_handshake(handler) ? "the TLS handshake failed: " : "", cause);
}

static void advise_on_line_ends(struct logging_handler *handler)
{
    static struct diag_limit limit;
    if (handler->advised)
        return;
    handler->advised = true;
    diag_limited(&limit, DIAG_WARNING,
                 "%s sends text but never ends a line, so its records run together and wait; have "
                 "it end each with a newline (in log4j2's Syslog appender: newLine=\"true\"), or "
                 "use octet counting",
                 handler->peer);
}

static struct frame_output begin_frames(struct logging_handler *handler)
{
    struct frame_output output =
        intake_begin(handler->source.intake, handler->source.input, handler->origin);
    output.replies = &handler->held_replies;
    return output;
}

static void end_frames(const struct logging_handler *handler, const struct frame_output *output)
{
    intake_end(handler->source.intake, output, handler->source.input, handler->origin.peer);
}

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

/* This and take_bytes return whether the connection is to be read any further. */
static bool cut_frames(struct logging_handler *handler, struct slice plain)
{
    size_t held_before = handler->framer.unfinished.length;
    size_t replies_before = handler->held_replies.length;
    struct frame_output output = begin_frames(handler);
    struct error error;
    bool sound = framer_feed(&handler->framer, plain, &output, &error);
    if (handler->held_replies.length > replies_before)
        intake_await_sync(&handler->source, handler->held_replies.length - replies_before);
    end_frames(handler, &output);
    /* Each line has its own time to end in. */
    if (handler->framer.unfinished.length < held_before + plain.length &&
        !framer_awaits_first_end(&handler->framer))
        reactor_remove(&handler->timer);

    if (!sound) {
        report_closing(handler, error.text);
        loss_add(LOSS_BROKEN_STREAM, 1);
        if (handler->held_replies.length == 0)
            return false;
    }
    if (!sound || (handler->framer.protocol == PROTOCOL_RELP && handler->framer.relp.closed))
        part(handler);
    return true;
}

static void begin_records(struct logging_handler *handler)
{
    handler->stage = STAGE_RECORDS;
    handler->origin = input_origin(handler->source.input, &handler->greeting.peer, handler->peer);
    if (handler->source.is_tls)
        transport_start_tls(&handler->transport, handler->source.input->tls);
}

/* Passes what was read through the greeting, TLS and the framer. */
static bool take_bytes(struct logging_handler *handler, struct slice bytes)
{
    /* A parting peer is still read, since closing on unread bytes would destroy the replies. */
    if (handler->stage == STAGE_PARTING)
        return true;
    if (handler->stage == STAGE_GREETING) {
        enum greeting_result result = greeting_feed(&handler->greeting, handler->source.input,
                                                    handler->source.is_tls, &bytes);
        if (result == GREETING_REFUSED)
            greeting_release(&handler->greeting);
        if (result != GREETING_DONE)
            return result == GREETING_UNFINISHED;
        begin_records(handler);
    }
    struct error error;
    enum tls_status status = transport_decode(&handler->transport, &bytes,
                                              intake_plain_text(handler->source.intake), &error);
    bool goes_on = bytes.length == 0 || cut_frames(handler, bytes);
    greeting_release(&handler->greeting);
    if (status == TLS_FAILED)
        report_closing(handler, error.text);
    return goes_on && status == TLS_OPEN;
}

static void take_unfinished_frame(struct logging_handler *handler)
{
    /* A short last line may have been held back in case it was the start of a greeting. */
    if (handler->greeting.held.length)
        take_bytes(handler, (struct slice){0});
    if (handler->framer.unfinished.length == 0)
        return;
    if (framer_runs_together(&handler->framer))
        advise_on_line_ends(handler);
    struct frame_output output = begin_frames(handler);
    framer_finish(&handler->framer, &output);
    end_frames(handler, &output);
}

static void close_handler(struct source *source)
{
    struct logging_handler *handler = handler_of(source);
    take_unfinished_frame(handler);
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

static void on_overdue(void *context)
{
    struct logging_handler *handler = context;
    if (handler->due == DUE_LINE_END) {
        if (framer_awaits_first_end(&handler->framer) || framer_runs_together(&handler->framer))
            advise_on_line_ends(handler);
        reactor_remove(&handler->timer); /* the next read sets it again */
        return;
    }
    if (handler->due == DUE_HANDSHAKE) {
        struct error error;
        error_set(&error, "it did not finish within %d seconds", (int)(HANDSHAKE_LIMIT / SECOND));
        report_closing(handler, error.text);
    }
    close_handler(&handler->source);
}

static enum due what_is_due(const struct logging_handler *handler)
{
    /* A peer is not late while it is the server that does not read. */
    if (handler->source.paused)
        return DUE_NOTHING;
    if (awaits_handshake(handler))
        return DUE_HANDSHAKE;
    if (handler->stage == STAGE_PARTING)
        return handler->transport.ending ? DUE_CLOSE : DUE_NOTHING;
    bool in_record = handler->framer.unfinished.length || framer_awaits_first_end(&handler->framer);
    return in_record && !handler->advised ? DUE_LINE_END : DUE_NOTHING;
}

/* Brings the timer and the memory account up to date. That may close the handler, so it is the last
 * thing that a callback does. */
static void settle(struct logging_handler *handler)
{
    static const int64_t delays[] = {[DUE_HANDSHAKE] = HANDSHAKE_LIMIT,
                                     [DUE_LINE_END] = LINE_END_PATIENCE,
                                     [DUE_CLOSE] = PARTING_LIMIT};
    enum due due = what_is_due(handler);
    if (due != handler->due)
        reactor_remove(&handler->timer);
    if (due != DUE_NOTHING && !handler->timer) {
        handler->timer = reactor_on_timer(handler->transport.reactor, on_overdue, handler);
        reactor_set_timer(handler->timer, delays[due]);
    }
    handler->due = due;
    intake_account(&handler->source,
                   handler->framer.unfinished.capacity + handler->greeting.held.capacity +
                       handler->held_replies.capacity + handler->transport.outgoing.capacity);
}

/* Returns whether the connection is to be read any further. */
static bool read_once(struct logging_handler *handler)
{
    char *scratch = intake_scratch(handler->source.intake);
    ssize_t got = recv(handler->source.fd, scratch, READ_SIZE, 0);
    if (got < 0)
        return errno == EAGAIN || errno == EINTR;
    if (got == 0) {
        /* A health check says nothing, or ends with a reset. */
        if (handler->transport.tls && awaits_handshake(handler))
            report_closing(handler, "it hung up; see its own log for the cause");
        return false;
    }
    size_t length = (size_t)got;
    handler->allowance -= length < handler->allowance ? length : handler->allowance;
    return take_bytes(handler, (struct slice){scratch, length}) && handler->allowance > 0;
}

/* TLS and RELP have state that cannot be saved, and senders that know to reconnect. */
static bool is_kept(const struct logging_handler *handler)
{
    return intake_keeps_connections(handler->source.intake) && !handler->source.is_tls &&
           handler->framer.protocol != PROTOCOL_RELP && handler->stage <= STAGE_RECORDS;
}

static void on_input(void *context)
{
    struct logging_handler *handler = handler_of(context);
    if (intake_may_read(&handler->source) && !read_once(handler)) {
        if (handler->allowance > 0 || !is_kept(handler)) {
            if (handler->held_replies.length == 0) {
                close_handler(&handler->source);
                return;
            }
            handler->stage = STAGE_DESERTED;
        }
        reactor_suspend(handler->source.reader);
    }
    settle(handler);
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
    settle(handler);
}

static void shed(struct source *source)
{
    struct logging_handler *handler = handler_of(source);
    struct error error;
    struct frame_output output = begin_frames(handler);
    bool sound = framer_shed(&handler->framer, &output, &error);
    end_frames(handler, &output);
    if (sound) {
        settle(handler);
        return;
    }
    report_closing(handler, error.text);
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
    if (handler->stage != STAGE_RECORDS || awaits_handshake(handler) || is_kept(handler))
        return;
    if (handler->framer.protocol == PROTOCOL_RELP)
        part(handler);
    else
        transport_end(&handler->transport);
}

static struct logging_handler *new_handler(struct intake *intake,
                                           const struct connection_setup *setup)
{
    static const struct source_ops ops = {
        .drain = drain, .close = close_handler, .shed = shed, .on_synced = on_synced};
    struct logging_handler *handler = memory_zeroed(sizeof *handler);
    handler->greeting.peer = setup->peer;
    handler->transport = (struct transport){.reactor = intake_reactor(intake), .fd = setup->fd};
    handler->framer.protocol = (enum protocol)setup->input->protocol;
    handler->origin = input_origin(setup->input, &setup->peer, handler->peer);
    handler->allowance = UINT64_MAX;
    intake_add(intake, &handler->source, &ops, setup->input, setup->fd, on_input);
    handler->source.is_tls = setup->is_tls;
    handler->source.is_connection = true;
    return handler;
}

void logging_handler_start(struct intake *intake, const struct connection_setup *setup)
{
    /* At once, so that a script's one-record connections keep the order they were made in. */
    on_input(&new_handler(intake, setup)->source);
}

struct slice logging_handler_peer(struct source *source)
{
    return handler_of(source)->origin.peer;
}

void logging_handler_adopt(struct source *source, const struct input *input)
{
    struct logging_handler *handler = handler_of(source);
    if (source->is_tls && !handler->transport.tls && !input->tls)
        return; /* it has yet to begin its handshake, and needs a certificate for that */
    source->input = input;
    handler->origin = input_origin(input, &handler->greeting.peer, handler->peer);
}

bool logging_handler_save(struct source *source, struct buffer *out)
{
    const struct logging_handler *handler = handler_of(source);
    if (!is_kept(handler))
        return false;
    buffer_append_bytes(out, &handler->greeting.peer, sizeof handler->greeting.peer);
    buffer_append_byte(out, (char)(handler->stage == STAGE_RECORDS));
    buffer_append_byte(out, (char)handler->greeting.header_seen);
    wire_put_string(out, buffer_slice(&handler->greeting.held));
    framer_save(&handler->framer, out);
    return true;
}

void logging_handler_forget(struct source *source)
{
    buffer_free(&handler_of(source)->greeting.held);
    buffer_free(&handler_of(source)->framer.unfinished);
}

void logging_handler_restore(struct intake *intake, const struct input *input, int fd,
                             struct slice saved)
{
    struct wire_reader reader = {.rest = saved};
    struct connection_setup setup = {.input = input, .fd = fd};
    for (size_t i = 0; i < sizeof setup.peer.bytes; i++)
        setup.peer.bytes[i] = wire_take_u8(&reader);
    struct logging_handler *handler = new_handler(intake, &setup);
    handler->stage = wire_take_u8(&reader) ? STAGE_RECORDS : STAGE_GREETING;
    handler->greeting.header_seen = wire_take_u8(&reader);
    buffer_append(&handler->greeting.held, wire_take_string(&reader));
    framer_restore(&handler->framer, &reader);
    if (fd >= 0)
        settle(handler);
    else
        close_handler(&handler->source);
}
