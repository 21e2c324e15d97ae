/* The short wait for more of a record that may be whole already. */
#include <sys/ioctl.h>
#include <sys/param.h>

#include "base/clock.h"
#include "input/stream/logging_handler_parts.h"

/* This outlasts the delayed acknowledgement that a sender's second write may be waiting for. */
#define SHORT_WAIT (200 * MILLISECOND)

/* Each read renews the short wait, but a trickle of lines holds a record no longer than this. */
#define LONGEST_WAIT (3 * SECOND)

static void on_wait_over(void *context)
{
    struct logging_handler *handler = context;
    /* The rest of the record may have arrived, and be waiting for the server to read it. */
    int unread = 0;
    if (ioctl(handler->source.fd, FIONREAD, &unread) == 0 && unread) {
        reactor_set_timer(handler->wait_timer, SHORT_WAIT);
        return;
    }
    reactor_remove(&handler->wait_timer);
    struct frame_output output = logging_handler_begin_frames(handler);
    framer_end_wait(&handler->framer, &output);
    logging_handler_end_frames(handler, &output);
    logging_handler_finish_callback(handler);
}

void logging_handler_time_wait(struct logging_handler *handler, bool has_added_frames)
{
    if (!framer_waits(&handler->framer)) {
        reactor_remove(&handler->wait_timer);
        return;
    }
    int64_t now = clock_steady();
    if (has_added_frames || !handler->wait_timer)
        handler->wait_deadline = now + LONGEST_WAIT;
    if (!handler->wait_timer)
        handler->wait_timer = reactor_on_timer(handler->transport.reactor, on_wait_over, handler);
    reactor_set_timer(handler->wait_timer, MAX(0, MIN(SHORT_WAIT, handler->wait_deadline - now)));
}
