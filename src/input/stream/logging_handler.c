#include "input/stream/logging_handler.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/memory.h"
#include "input/stream/logging_handler_parts.h"

/* Each round of the reactor reads a connection once, so a flood cannot starve a quiet sender. */
#define READ_SIZE (128 * KIB)

/* This is the most that a sender's kernel holds for it, by Linux's default. */
#define SENDER_BUFFER (4 * MIB)

#define HANDSHAKE_LIMIT (10 * SECOND)
#define LINE_END_LIMIT (3 * SECOND)
#define CLOSE_LIMIT (5 * SECOND)

static void close_handler(struct source *source)
{
    struct logging_handler *handler = handler_of(source);
    logging_handler_take_unfinished_frame(handler);
    /* A sender that waits for the close then knows that its records outlast a crash. */
    intake_flush(source->intake);
    if (handler->transport.tls)
        transport_end(&handler->transport);
    reactor_remove(&handler->timer);
    reactor_remove(&handler->wait_timer);
    buffer_free(&handler->held_replies);
    transport_release(&handler->transport);
    greeting_release(&handler->greeting);
    throttle_leave(&handler->place);
    intake_remove(source);
    descriptors_give_back(DESCRIPTORS_CONNECTIONS);
    free(handler->saved_input);
    free(handler);
}

/* TLS and RELP have state that cannot be saved, and senders that know to reconnect. */
bool logging_handler_is_kept(const struct logging_handler *handler)
{
    return intake_keeps_connections(handler->source.intake) && !handler->source.is_tls &&
           handler->framer.protocol != PROTOCOL_RELP && handler->stage <= STAGE_RECORDS &&
           !handler->is_disallowed;
}

/* Returns whether the handler is still there. */
static bool stop_reading(struct logging_handler *handler)
{
    bool is_at_limit = handler->read_limit == 0;
    if (is_at_limit && handler->is_disallowed && handler->framer.protocol == PROTOCOL_RELP) {
        handler->read_limit = UINT64_MAX;
        logging_handler_begin_closing(handler);
        return true;
    }
    if (!is_at_limit || !logging_handler_is_kept(handler)) {
        if (handler->held_replies.length == 0) {
            close_handler(&handler->source);
            return false;
        }
        handler->stage = STAGE_HALF_CLOSED;
    }
    reactor_suspend(handler->source.reader);
    return true;
}

/* Returns whether the connection is to be read any further. */
static bool reconsider_frame(struct logging_handler *handler)
{
    reactor_remove(&handler->timer);
    bool goes_on = handler->framer.protocol == PROTOCOL_RELP ||
                   logging_handler_cut_frames(handler, (struct slice){0});
    if (framer_awaits_first_end(&handler->framer) || framer_runs_together(&handler->framer))
        logging_handler_warn_of_line_ends(handler);
    handler->is_reconsidered = true;
    return goes_on;
}

static void on_overdue(void *context)
{
    struct logging_handler *handler = context;
    if (handler->due == DUE_HANDSHAKE) {
        struct error error;
        error_set(&error, "it did not finish within %d seconds", (int)(HANDSHAKE_LIMIT / SECOND));
        logging_handler_report_closing(handler, error.text);
    }
    if (handler->due == DUE_HANDSHAKE || handler->due == DUE_CLOSE)
        close_handler(&handler->source);
    else if ((handler->due == DUE_LINE_END && reconsider_frame(handler)) || stop_reading(handler))
        logging_handler_finish_callback(handler);
}

static enum due what_is_due(const struct logging_handler *handler)
{
    if (handler->is_disallowed && handler->read_limit == 0 && handler->stage <= STAGE_RECORDS)
        return DUE_DISCONNECT;
    /* No time limit runs while the server itself has stopped reading. */
    if (handler->source.paused || handler->place.queue)
        return DUE_NOTHING;
    if (handler->stage == STAGE_CLOSING)
        return handler->transport.ending ? DUE_CLOSE : DUE_NOTHING;
    if (awaits_handshake(handler))
        return DUE_HANDSHAKE;
    bool is_in_line =
        handler->framer.unfinished.length || framer_awaits_first_end(&handler->framer);
    return is_in_line && !handler->is_reconsidered ? DUE_LINE_END : DUE_NOTHING;
}

static void set_timer(struct logging_handler *handler)
{
    static const int64_t delays[] = {[DUE_HANDSHAKE] = HANDSHAKE_LIMIT,
                                     [DUE_LINE_END] = LINE_END_LIMIT,
                                     [DUE_CLOSE] = CLOSE_LIMIT,
                                     [DUE_DISCONNECT] = 0};
    enum due due = what_is_due(handler);
    if (due != handler->due)
        reactor_remove(&handler->timer);
    if (due != DUE_NOTHING && !handler->timer) {
        handler->timer = reactor_on_timer(handler->transport.reactor, on_overdue, handler);
        reactor_set_timer(handler->timer, delays[due]);
    }
    handler->due = due;
}

void logging_handler_finish_callback(struct logging_handler *handler)
{
    set_timer(handler);
    intake_account(&handler->source, handler->framer.unfinished.capacity +
                                         framer_held_record(&handler->framer)->capacity +
                                         handler->greeting.held.capacity +
                                         handler->held_replies.capacity +
                                         handler->transport.outgoing.capacity);
}

bool logging_handler_read(struct logging_handler *handler, size_t most)
{
    char *scratch = intake_scratch(handler->source.intake);
    ssize_t got = recv(handler->source.fd, scratch, MIN(most, handler->read_limit), 0);
    if (got < 0)
        return errno == EAGAIN || errno == EINTR;
    if (got == 0) {
        /* A health check says nothing, or ends with a reset. */
        if (handler->transport.tls && awaits_handshake(handler))
            logging_handler_report_closing(handler, "it hung up; see its own log for the cause");
        /* Under TLS, anyone on the way could have ended it so. */
        handler->has_hung_up = !handler->source.is_tls;
        return false;
    }
    handler->read_limit -= (size_t)got;
    handler->uncharged_bytes += (size_t)got;
    handler->is_reconsidered = false;
    return logging_handler_take_bytes(handler, (struct slice){scratch, (size_t)got}) &&
           handler->read_limit > 0;
}

static bool read_once(struct logging_handler *handler)
{
    return input_has_rates(handler->source.input) ? logging_handler_read_at_rate(handler, READ_SIZE)
                                                  : logging_handler_read(handler, READ_SIZE);
}

/* Stands in for a read while the spool is full. A connection with nothing to read is not paused, so
 * that it is seen to fail or to time out. Returns whether the connection is to be read any further.
 */
static bool wait_for_room(struct logging_handler *handler)
{
    char byte;
    ssize_t got = recv(handler->source.fd, &byte, 1, MSG_PEEK);
    if (got < 0)
        return errno == EAGAIN || errno == EINTR;
    /* Our close tells a sender that its records are in the spool, so only a connection that has
     * sent nothing is closed here. */
    if (got == 0 && handler->stage == STAGE_GREETING && !handler->greeting.held.length)
        return false;
    intake_may_read(&handler->source);
    return true;
}

static void on_input(void *context)
{
    struct logging_handler *handler = handler_of(context);
    bool goes_on =
        handler->read_limit > 0 &&
        (intake_is_held(handler->source.intake) ? wait_for_room(handler) : read_once(handler));
    if (goes_on || stop_reading(handler))
        logging_handler_finish_callback(handler);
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
    if (!safe || (handler->stage == STAGE_HALF_CLOSED && held->length == 0)) {
        close_handler(source);
        return;
    }
    if (held->length == 0)
        buffer_free(held);
    logging_handler_say_goodbye_if_due(handler);
    logging_handler_finish_callback(handler);
}

static void shed(struct source *source)
{
    struct logging_handler *handler = handler_of(source);
    struct error error;
    struct frame_output output = logging_handler_begin_frames(handler);
    bool sound = framer_shed(&handler->framer, &output, &error);
    logging_handler_end_frames(handler, &output);
    if (sound) {
        logging_handler_finish_callback(handler);
        return;
    }
    logging_handler_report_closing(handler, error.text);
    close_handler(source);
}

/* Lets the handler read only what is waiting and `more` bytes, unless the peer has hung up. */
static void limit_reading(struct logging_handler *handler, uint64_t more)
{
    struct pollfd hang_up = {.fd = handler->source.fd, .events = POLLRDHUP};
    if (poll(&hang_up, 1, 0) > 0)
        return;
    int waiting = 0;
    ioctl(handler->source.fd, FIONREAD, &waiting);
    handler->read_limit = MIN(handler->read_limit, (uint64_t)waiting + more);
    /* A sender may well answer the end of the connection by hanging up in mid-record. */
    handler->is_interrupted = !logging_handler_is_kept(handler);
}

void logging_handler_disallow(struct logging_handler *handler, const char *cause)
{
    handler->is_disallowed = true;
    throttle_leave(&handler->place);
    logging_handler_report_disallowed(handler, cause);
    limit_reading(handler, 0);
    set_timer(handler);
}

/* A sender that has not noticed the end would lose its next write to a connection that was merely
 * closed. After a reset that write fails, and the sender makes it again on a new connection. */
static void close_abruptly(struct source *source)
{
    struct logging_handler *handler = handler_of(source);
    struct linger reset = {.l_onoff = 1, .l_linger = 0};
    if (!logging_handler_is_kept(handler) && handler->framer.protocol != PROTOCOL_RELP)
        setsockopt(source->fd, SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    close_handler(source);
}

static void drain(struct source *source)
{
    struct logging_handler *handler = handler_of(source);
    limit_reading(handler, SENDER_BUFFER);
    /* The sender is told of the end. With RELP it keeps the records that got no reply. Other
     * senders that notice stop after a whole record, and keep the next. */
    if (handler->stage != STAGE_RECORDS || awaits_handshake(handler) ||
        logging_handler_is_kept(handler))
        return;
    if (handler->framer.protocol == PROTOCOL_RELP)
        logging_handler_begin_closing(handler);
    else
        transport_end(&handler->transport);
}

struct logging_handler *logging_handler_new(struct intake *intake,
                                            const struct connection_setup *setup)
{
    static const struct source_ops ops = {
        .drain = drain, .close = close_abruptly, .shed = shed, .on_synced = on_synced};
    struct logging_handler *handler = memory_zeroed(sizeof *handler);
    handler->greeting.peer = setup->peer;
    handler->transport = (struct transport){.reactor = intake_reactor(intake), .fd = setup->fd};
    handler->framer.protocol = (enum protocol)setup->input->protocol;
    handler->origin = input_origin(setup->input, &setup->peer, handler->peer);
    handler->read_limit = UINT64_MAX;
    intake_add_connection(intake, &handler->source, &ops, setup, handler->peer, on_input);
    return handler;
}

void logging_handler_start(struct intake *intake, const struct connection_setup *setup)
{
    /* Reading at once keeps a script's one-record connections in the order they were made in. */
    on_input(&logging_handler_new(intake, setup)->source);
}
