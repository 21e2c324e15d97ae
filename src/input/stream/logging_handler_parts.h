/* What logging_handler.c, which reads a connection, shares with carry_over.c, which takes one
 * through a reload or a restart. */
#pragma once

#include "base/memory.h"
#include "input/stream/framer.h"
#include "input/stream/greeting.h"
#include "input/stream/logging_handler.h"
#include "input/stream/transport.h"

#define BARRED_BY_CA "the new ca does not admit it"

enum stage {
    STAGE_GREETING,
    STAGE_RECORDS,
    STAGE_PARTING, /* it takes no more; the replies go out, and then the peer is to close */
    STAGE_DESERTED /* the peer sends no more, but may still read the replies */
};

/* What the peer has only so long to do. */
enum due { DUE_NOTHING, DUE_HANDSHAKE, DUE_LINE_END, DUE_CLOSE, DUE_LEAVING };

struct logging_handler {
    struct source source;
    enum stage stage;
    enum due due;
    bool advised;         /* about records that never end */
    bool is_reconsidered; /* the unfinished frame has been, since the last read */
    bool has_hung_up;     /* cleanly */
    bool is_interrupted;  /* the server began to end the connection before the peer did */
    bool was_adopted;     /* by the input of a later configuration */
    bool is_barred;       /* by such a configuration, so it goes once its allowance is read */
    struct greeting greeting;
    struct transport transport;
    struct framer framer;
    struct origin origin;
    char peer[ADDRESS_TEXT_SIZE];
    char *saved_input; /* the name of its input under the server before, if there was one */
    struct buffer held_replies;  /* until the records before them are on stable storage */
    struct event_handler *timer; /* while something is due */
    uint64_t allowance;          /* bytes that it may still read: endless until it is to end */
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
void logging_handler_settle(struct logging_handler *handler);

/* Ends the connection once what the peer has sent so far is read. It closes nothing itself. */
void logging_handler_bar(struct logging_handler *handler, const char *cause);

/* Whether a stop leaves it open for the next server. */
bool logging_handler_is_kept(const struct logging_handler *handler);

/* logging_handler_reports.c. The second also counts, and the third speaks once of line ends. */
void logging_handler_report_closing(const struct logging_handler *handler, const char *cause);
void logging_handler_report_barred(const struct logging_handler *handler, const char *cause);
void logging_handler_advise(struct logging_handler *handler);
