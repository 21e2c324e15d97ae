/* What intake.c, which hands batches to the spool, shares with intake_memory.c and intake_drain.c.
 */
#pragma once

#include "input/intake.h"
#include "input/pending_acks.h"

enum flow { FLOW_OPEN, FLOW_HELD, FLOW_HELD_AND_REPORTED };

struct intake {
    struct reactor *reactor;
    struct spool *spool;
    TAILQ_HEAD(, source) sources;
    TAILQ_HEAD(, source) paused;
    char *scratch;
    struct buffer plain_text;
    struct pending_acks acks;
    bool needs_sync;
    _Atomic bool *awaits_spool; /* set before the spool is asked, so that no change is missed */
    struct activity activity;
    struct rate_limiter *limiter;
    struct throttle *throttle;
    struct surge_watch *surges;
    _Atomic uint64_t sources_closed;

    struct batch_builder batch;
    int64_t received; /* the clock is read once a batch; 0 until then */
    int64_t received_steady;
    uint32_t count_at_begin; /* the batch's, at intake_begin */
    size_t length_at_begin;
    struct masker *masker; /* or NULL */
    struct event_handler *flusher;
    size_t turn_bytes;
    bool turn_was_local;
    int64_t last_busy_turn; /* on the steady clock */

    struct intake_http_slot http_slot;

    enum flow flow;
    size_t wanted_room; /* the flow stays held until the spool has this much */
    int reported_cause; /* the refusal's code, while it is in the holdups */
    bool is_in_holdups;
    struct error refusal;
    struct event_handler *retry_timer;
    int64_t held_since; /* these two are for datagrams */
    struct event_handler *watch_timer;

    /* These are for intake_memory.c. */
    size_t memory;
    size_t siblings;
    size_t longest_record; /* the highest max-record that its sources have had */
    bool shedding;
    size_t shed_since_trim;

    /* These are for intake_drain.c. */
    struct event_handler *drain_timer;
    int64_t drain_deadline;
    unsigned quiet_ticks;
    bool keeps_connections;
    reactor_callback *on_drained;
    void *drained_context;
};

/* As intake_account, but no source is made to shed. */
void intake_set_memory(struct source *source, size_t memory);
