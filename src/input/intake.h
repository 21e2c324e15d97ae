/* Takes one reactor's records to the spool. The frames that its sources cut in one turn gather in a
 * batch, which is appended before the reactor sleeps. If the spool refuses it, the batch is held
 * and the sources stop reading, so that senders wait in their own buffers.
 *
 * It belongs to the reactor's thread. */
#pragma once

#include <sys/queue.h>

#include "input/activity.h"
#include "input/input.h"
#include "input/rate/surge_watch.h"
#include "input/rate/throttle.h"
#include "input/stream/frame_output.h"
#include "reactor/reactor.h"
#include "spool/spool.h"

struct intake;
struct listeners;
struct source;

struct source_ops {
    /* Takes in what has been sent and invites no more, since the source is about to be closed. */
    void (*drain)(struct source *source);
    /* Hands over any unfinished frame, calls intake_remove, and frees the source. */
    void (*close)(struct source *source);
    /* Gives up most of the memory that it has told intake_account of, or closes. */
    void (*shed)(struct source *source);
    /* Whether the kernel will soon drop datagrams unless they are read. Streams need none. */
    bool (*is_short_of_room)(const struct source *source);
    /* Answers a call of intake_await_sync. */
    void (*on_synced)(struct source *source, size_t token, bool safe);
    /* For an HTTP connection, in place of what carry_over_judge does for others. */
    void (*judge)(struct source *source, const struct listeners *listeners);
};

/* Part of every acceptor and handler. */
struct source {
    const struct source_ops *ops;
    struct intake *intake;
    const struct input *input; /* borrowed; a reload changes it */
    bool is_tls;
    bool is_http;
    bool is_connection;
    const char *peer; /* a connection's address */
    reactor_callback *on_input;
    struct event_handler *reader;
    int fd;
    bool paused;
    unsigned acks;
    size_t memory;
    TAILQ_ENTRY(source) link;
    TAILQ_ENTRY(source) paused_link;
};

struct connection_setup {
    const struct input *input; /* borrowed */
    int fd;                    /* counted among DESCRIPTORS_CONNECTIONS */
    struct address peer;
    bool is_tls;
    bool is_http;
    uint64_t listener; /* a hash of the address that the listening socket is bound to */
};

struct intake_options {
    size_t siblings;              /* how many intakes share the budget of memory */
    bool cannot_wait;             /* it is for datagrams: see spool_append */
    struct rate_limiter *limiter; /* these two are borrowed, and shared by all intakes */
    struct surge_watch *surges;
    /* The intake keeps this set while it needs intake_retry to be called when the spool changes. */
    _Atomic bool *awaits_spool;
};

struct intake *intake_new(struct reactor *reactor, struct spool *spool,
                          struct intake_options options);

/* Closes the sources, and makes a last try to spool what is in hand. Accepts NULL. */
void intake_free(struct intake *intake);

/* Borrows the masks that intake_end is to apply to every frame. With none, there is no masker. */
void intake_set_masks(struct intake *intake, struct mask_list masks);
struct masker *intake_masker(const struct intake *intake);

struct reactor *intake_reactor(const struct intake *intake);
struct rate_limiter *intake_limiter(const struct intake *intake);
struct throttle *intake_throttle(const struct intake *intake);

/* Tells the operator that a rate has slowed `peer`, or has dropped so many of its records. */
void intake_note_limited(const struct source *source, const struct address *peer, uint64_t dropped);

/* Walks the sources; start with NULL. */
struct source *intake_next_source(const struct intake *intake, const struct source *source);

/* How many of its sources have been closed. Any thread may call. */
uint64_t intake_sources_closed(const struct intake *intake);

const struct activity *intake_activity(const struct intake *intake);

/*
 * Returns why the intake is not reading, or NULL if it is. Sets `records` to the number that wait
 * for the spool.
 */
const char *intake_holdup(const struct intake *intake, uint64_t *records);

/* Takes over `fd`, and calls `on_input` with the source whenever that can be read. A source that is
 * about to be closed may have -1. */
void intake_add(struct intake *intake, struct source *source, const struct source_ops *ops,
                const struct input *input, int fd, reactor_callback *on_input);

/* The same for a connection. It borrows `peer`. */
void intake_add_connection(struct intake *intake, struct source *source,
                           const struct source_ops *ops, const struct connection_setup *setup,
                           const char *peer, reactor_callback *on_input);

/* What an intake's HTTP connections share. It starts zeroed, and is freed after the sources. */
struct intake_http_slot {
    void *data;
    void (*free)(void *data);
};

struct intake_http_slot *intake_http_slot(struct intake *intake);

/* Undoes intake_add, and closes the descriptor. */
void intake_remove(struct source *source);

/* Whether the spool has refused its batch. */
bool intake_is_held(const struct intake *intake);

/*
 * Whether the spool would take `size` more bytes. If it would not even take a batch, the intake is
 * held as if the spool had refused one.
 */
bool intake_has_room(struct intake *intake, size_t size);

/* A source asks before each read. If the answer is no, it is paused until there is room. */
bool intake_may_read(struct source *source);

/* Space to read into, shared by all sources and so valid within one callback. */
enum { INTAKE_SCRATCH_SIZE = 1 << 20 };
char *intake_scratch(struct intake *intake);

/* Space for what a read decrypts to, which is shared in the same way. */
struct buffer *intake_plain_text(struct intake *intake);

/* Brackets the frames of one read, all from one origin. The intake fills in the time, and
 * intake_end gives the number of frames. */
struct frame_output intake_begin(struct intake *intake, const struct input *input,
                                 struct origin origin);
uint32_t intake_end(struct intake *intake, const struct frame_output *output,
                    const struct input *input, struct slice peer);

/* The two halves of intake_end, between which a bookmark can join the frames in their batch. */
uint32_t intake_end_run(struct intake *intake, const struct frame_output *output,
                        const struct input *input, struct slice peer);
void intake_flush_if_full(struct intake *intake);

/* Appends the batch now, and not at the end of the turn, unless the spool has refused it. */
void intake_flush(struct intake *intake);

/* Call it before intake_end. It asks for on_synced once all that the source has added is on stable
 * storage, or is known not to be. Answers come in the order asked. */
void intake_await_sync(struct source *source, size_t token);

/* Says how much memory the source now holds. All share one budget, and over it those that hold the
 * most are made to shed. So this may close any source, the caller's too. */
void intake_account(struct source *source, size_t memory);

/* Offers a held batch again, and answers those who await a sync. Call it when the spool has
 * changed. */
void intake_retry(struct intake *intake);

/* Drains every connection, and calls `on_drained` once its sources have fallen quiet or had their
 * time. With `keeps_connections`, those that can pass to the next server are left open. */
void intake_drain(struct intake *intake, bool keeps_connections, reactor_callback *on_drained,
                  void *context);
bool intake_keeps_connections(const struct intake *intake);

/* Says that a source has not fallen quiet, though it adds no frames. */
void intake_prolong_drain(struct intake *intake);
