/* What the logging_handler*.c files share with each other and with carry_over.c. */
#pragma once

#include "base/memory.h"
#include "input/stream/framer.h"
#include "input/stream/greeting.h"
#include "input/stream/logging_handler.h"
#include "input/stream/transport.h"

enum stage {
    STAGE_GREETING,
    STAGE_RECORDS,
    STAGE_CLOSING,    /* it takes no more; the replies go out, and then the peer is to close */
    STAGE_HALF_CLOSED /* the peer sends no more, but may still read the replies */
};

/* What the timer is waiting for. */
enum due { DUE_NOTHING, DUE_HANDSHAKE, DUE_LINE_END, DUE_CLOSE, DUE_DISCONNECT };

struct logging_handler {
    struct source source;
    enum stage stage;
    enum due due;
    bool warned_of_line_ends;
    bool is_reconsidered; /* framer_reconsider has run since the last read */
    bool has_hung_up;     /* the peer has closed its side cleanly */
    bool is_interrupted;  /* the server began to end the connection before the peer did */
    bool was_adopted;     /* a reload or a restart has given it a new input */
    bool is_disallowed;   /* that input refuses it, so it ends at its read limit */
    struct greeting greeting;
    struct transport transport;
    struct framer framer;
    struct origin origin;
    char peer[ADDRESS_TEXT_SIZE];
    char *saved_input; /* the name of its input under the server before, if there was one */
    struct buffer held_replies;  /* they wait until the records before them are on stable storage */
    struct event_handler *timer; /* while something is due */
    struct event_handler *wait_timer; /* while framer_waits */
    int64_t wait_deadline;
    uint64_t read_limit; /* bytes that it may still read: UINT64_MAX until it is to end */

    /* These keep it to its sender's rate. */
    struct throttle_place place;
    size_t record_size;     /* the mean of the latest records */
    size_t uncharged_bytes; /* read since those */
};

static inline struct logging_handler *handler_of(void *source)
{
    return CONTAINER_OF(source, struct logging_handler, source);
}

static inline bool awaits_handshake(const struct logging_handler *handler)
{
    return handler->source.is_tls &&
           !(handler->transport.tls && tls_is_established(handler->transport.tls));
}

struct logging_handler *logging_handler_new(struct intake *intake,
                                            const struct connection_setup *setup);

/* Brings the timer and the memory account up to date. That may close any handler, so it is the last
 * thing that a callback does. */
void logging_handler_finish_callback(struct logging_handler *handler);

/* Ends the connection once what the peer has sent so far is read. It closes nothing itself. */
void logging_handler_disallow(struct logging_handler *handler, const char *cause);

/* Whether a stop leaves it open for the next server. */
bool logging_handler_is_kept(const struct logging_handler *handler);

/* Reads once, up to `most` bytes. Returns whether the connection is to be read any further. */
bool logging_handler_read(struct logging_handler *handler, size_t most);

/* These are in logging_handler_decode.c. The first passes what was read through the greeting, TLS
 * and the framer. The second feeds the framer alone, which with no text decides on what it holds.
 * Both return whether the connection is to be read any further. */
bool logging_handler_take_bytes(struct logging_handler *handler, struct slice bytes);
bool logging_handler_cut_frames(struct logging_handler *handler, struct slice plain);
void logging_handler_take_unfinished_frame(struct logging_handler *handler);

/* These bracket any call of the framer that may add frames. */
struct frame_output logging_handler_begin_frames(struct logging_handler *handler);
void logging_handler_end_frames(struct logging_handler *handler, const struct frame_output *output);

/* A connection that is closing takes no more records, and says goodbye once its replies are out. */
void logging_handler_begin_closing(struct logging_handler *handler);
void logging_handler_say_goodbye_if_due(struct logging_handler *handler);

/* These are in logging_handler_rate.c. The first is logging_handler_read within the sender's rate,
 * and the second is for every frame that the connection adds. */
bool logging_handler_read_at_rate(struct logging_handler *handler, size_t most);
void logging_handler_charge(struct logging_handler *handler, uint32_t records);

/* In logging_handler_wait.c. Call it whenever the framer has been fed. */
void logging_handler_time_wait(struct logging_handler *handler, bool has_added_frames);

/* These are in logging_handler_reports.c. A disallowed connection is also counted as a loss, and
 * the warning about line ends comes once for each connection. */
void logging_handler_report_closing(const struct logging_handler *handler, const char *cause);
void logging_handler_report_disallowed(const struct logging_handler *handler, const char *cause);
void logging_handler_warn_of_line_ends(struct logging_handler *handler);
