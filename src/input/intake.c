#include "input/intake.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/diag.h"
#include "base/files.h"
#include "base/loss.h"
#include "base/memory.h"
#include "input/intake_parts.h"
#include "spool/headway.h"

/* A batch is large enough to make the write cheap, and small enough to stay in the processor's
 * cache. */
#define BATCH_TARGET (192 * KIB)

/* While turns come quickly and each brings little, they are spaced out by this much. The records
 * then share their wake-ups and writes. */
#define LINGER (MILLISECOND / 2)
#define SMALL_TURN (32 * KIB)

/* While the spool has no room, datagrams wait in the kernel, so that a sink that is late for a
 * moment misses none. They wait only this long, and only while the kernel has room. */
#define LONGEST_DATAGRAM_WAIT (3 * SECOND)
#define WATCH_INTERVAL (2 * MILLISECOND)

#define RETRY_DELAY (500 * MILLISECOND)
#define HOLDUP_END_DELAY (2 * SECOND)

/*
 * How many intakes are held up. Only the first logs that reading has stopped, and only the last
 * that it goes on.
 */
static _Atomic unsigned holdups;

static void reopen_flow(struct intake *intake)
{
    intake->flow = FLOW_OPEN;
    intake->batch.is_urgent = false;
    /* Room often comes back a little at a time, so a holdup is over only after a while with no
     * refusal. */
    if (intake->is_in_holdups)
        reactor_set_timer(intake->retry_timer, HOLDUP_END_DELAY);
    else
        reactor_suspend(intake->retry_timer);
}

static void end_holdup(struct intake *intake)
{
    intake->is_in_holdups = false;
    if (--holdups == 0)
        diag(DIAG_INFO, "the spool has room, and reading goes on");
}

static void hold_flow(struct intake *intake, int earlier_cause)
{
    if (intake->flow == FLOW_OPEN && intake->batch.cannot_wait) {
        intake->held_since = clock_steady();
        reactor_set_timer(intake->watch_timer, WATCH_INTERVAL);
    }
    /* A new cause starts the wait anew: a full spool needs no timer, but a full disk does. */
    if (intake->flow == FLOW_OPEN || intake->refusal.code != earlier_cause) {
        intake->flow = FLOW_HELD;
        reactor_set_timer(intake->retry_timer, RETRY_DELAY);
    }
}

static void offer_batch(struct intake *intake)
{
    int earlier_cause = intake->refusal.code;
    *intake->awaits_spool = true;
    if (intake->batch.count &&
        spool_append(intake->spool, &intake->batch, &intake->refusal) != SPOOL_APPENDED) {
        hold_flow(intake, earlier_cause);
        return;
    }
    struct spool_range range = {intake->batch.first, intake->batch.first + intake->batch.count};
    if (pending_acks_place(&intake->acks, range) && intake->batch.count)
        intake->needs_sync = true;
    else if (!intake->batch.cannot_wait)
        headway_await(intake->spool, &intake->batch);
    batch_clear(&intake->batch);
    intake->received = 0;
    if (intake->wanted_room &&
        !spool_has_room(intake->spool, intake->wanted_room, &intake->refusal)) {
        hold_flow(intake, earlier_cause);
        return;
    }
    intake->wanted_room = 0;
    if (intake->flow != FLOW_OPEN)
        reopen_flow(intake);
}

void intake_flush(struct intake *intake)
{
    if (intake->flow == FLOW_OPEN)
        offer_batch(intake);
}

static void send_acks(struct intake *intake)
{
    /*
     * The sync is asked for here and not at each append, where it would start on a request's first
     * part and a second sync would be needed.
     */
    if (intake->needs_sync)
        spool_sync_soon(intake->spool);
    intake->needs_sync = false;
    struct pending_ack ack;
    for (bool safe; pending_acks_take(&intake->acks, intake->spool, &ack, &safe);) {
        if (ack.source) {
            ack.source->acks--;
            ack.source->ops->on_synced(ack.source, ack.token, safe);
        }
    }
    *intake->awaits_spool = intake->flow != FLOW_OPEN || !STAILQ_EMPTY(&intake->acks.queue);
}

static void unpause(struct source *source)
{
    TAILQ_REMOVE(&source->intake->paused, source, paused_link);
    source->paused = false;
}

void intake_retry(struct intake *intake)
{
    offer_batch(intake);
    send_acks(intake);
    /* Each paused source reads here, longest waiting first. Left to the reactor's order, the same
     * flood could take all the room each time. */
    while (intake->flow == FLOW_OPEN && !TAILQ_EMPTY(&intake->paused)) {
        struct source *source = TAILQ_FIRST(&intake->paused);
        unpause(source);
        reactor_resume(source->reader);
        source->on_input(source);
    }
    intake_flush(intake);
}

static void on_watch_timer(void *context)
{
    struct intake *intake = context;
    if (intake->flow == FLOW_OPEN)
        return;
    bool is_overdue = clock_steady() - intake->held_since >= LONGEST_DATAGRAM_WAIT;
    /*
     * Once the wait is overdue, the spool has skipped every sink that it may, so a slower retry is
     * enough.
     */
    reactor_set_timer(intake->watch_timer, is_overdue ? RETRY_DELAY : WATCH_INTERVAL);
    intake->batch.is_urgent = is_overdue;
    const struct source *source;
    TAILQ_FOREACH (source, &intake->paused, paused_link)
        intake->batch.is_urgent |= source->ops->is_short_of_room(source);
    if (intake->batch.is_urgent)
        intake_retry(intake);
}

static void on_retry_timer(void *context)
{
    struct intake *intake = context;
    if (intake->flow == FLOW_OPEN)
        end_holdup(intake);
    else
        intake_retry(intake);
    if (intake->flow == FLOW_OPEN)
        return;
    /* The warning comes only now, since a short wait is just a fast sender being paced. */
    if (intake->is_in_holdups ? intake->refusal.code != intake->reported_cause : holdups++ == 0)
        diag(DIAG_WARNING, "reading has stopped, so senders wait: %s", intake->refusal.text);
    intake->is_in_holdups = true;
    intake->reported_cause = intake->refusal.code;
    intake->flow = FLOW_HELD_AND_REPORTED;
    /* Nothing announces free space on a disk. */
    if (intake->refusal.code)
        reactor_set_timer(intake->retry_timer, RETRY_DELAY);
}

static void linger_after_small_turns(struct intake *intake)
{
    if (intake->turn_bytes == 0)
        return;
    int64_t now = clock_steady();
    /* Lingering would slow senders that wait: for acknowledgements, or at a Unix socket's short
     * queue. */
    bool senders_wait = !STAILQ_EMPTY(&intake->acks.queue) || intake->turn_was_local;
    if (!senders_wait && intake->turn_bytes < SMALL_TURN &&
        now - intake->last_busy_turn < 2 * LINGER)
        reactor_linger(intake->reactor, LINGER);
    intake->last_busy_turn = now;
    intake->turn_bytes = 0;
    intake->turn_was_local = false;
}

static void on_turn_end(void *context)
{
    struct intake *intake = context;
    linger_after_small_turns(intake);
    /* An answer can close a source, which may add a last frame. */
    do {
        intake_flush(intake);
        send_acks(intake);
    } while (intake->needs_sync || (intake->flow == FLOW_OPEN && intake->batch.count));
}

struct intake *intake_new(struct reactor *reactor, struct spool *spool,
                          struct intake_options options)
{
    struct intake *intake = memory_zeroed(sizeof *intake);
    intake->reactor = reactor;
    intake->spool = spool;
    intake->siblings = options.siblings;
    intake->limiter = options.limiter;
    intake->throttle = throttle_new(reactor, options.limiter);
    intake->surges = options.surges;
    intake->awaits_spool = options.awaits_spool;
    intake->batch.cannot_wait = options.cannot_wait;
    TAILQ_INIT(&intake->sources);
    TAILQ_INIT(&intake->paused);
    pending_acks_init(&intake->acks);
    intake->scratch = memory_resize(NULL, INTAKE_SCRATCH_SIZE, 1);
    intake->flusher = reactor_before_sleep(reactor, on_turn_end, intake);
    intake->retry_timer = reactor_on_timer(reactor, on_retry_timer, intake);
    intake->watch_timer = reactor_on_timer(reactor, on_watch_timer, intake);
    return intake;
}

void intake_free(struct intake *intake)
{
    if (!intake)
        return;
    while (!TAILQ_EMPTY(&intake->sources)) {
        struct source *source = TAILQ_FIRST(&intake->sources);
        source->ops->close(source);
    }
    if (intake->http_slot.data)
        intake->http_slot.free(intake->http_slot.data);
    offer_batch(intake);
    if (intake->batch.count) {
        diag(DIAG_ERROR, "%s", intake->refusal.text);
        loss_add(LOSS_UNWRITABLE, intake->batch.count);
    }
    reactor_remove(&intake->drain_timer);
    reactor_remove(&intake->retry_timer);
    reactor_remove(&intake->watch_timer);
    reactor_remove(&intake->flusher);
    buffer_free(&intake->batch.bytes);
    throttle_free(intake->throttle);
    activity_free(&intake->activity);
    pending_acks_free(&intake->acks);
    buffer_free(&intake->plain_text);
    masker_free(intake->masker);
    free(intake->scratch);
    free(intake);
}

void intake_set_masks(struct intake *intake, struct mask_list masks)
{
    masker_free(intake->masker);
    intake->masker = masker_new(masks);
}

struct masker *intake_masker(const struct intake *intake)
{
    return intake->masker;
}

struct reactor *intake_reactor(const struct intake *intake)
{
    return intake->reactor;
}

struct rate_limiter *intake_limiter(const struct intake *intake)
{
    return intake->limiter;
}

struct throttle *intake_throttle(const struct intake *intake)
{
    return intake->throttle;
}

void intake_note_limited(const struct source *source, const struct address *peer, uint64_t dropped)
{
    activity_note_limited(&source->intake->activity, source->input->name, peer, dropped);
}

struct source *intake_next_source(const struct intake *intake, const struct source *source)
{
    return source ? TAILQ_NEXT(source, link) : TAILQ_FIRST(&intake->sources);
}

uint64_t intake_sources_closed(const struct intake *intake)
{
    return intake->sources_closed;
}

const struct activity *intake_activity(const struct intake *intake)
{
    return &intake->activity;
}

const char *intake_holdup(const struct intake *intake, uint64_t *records)
{
    *records = intake->batch.count;
    return intake->flow == FLOW_HELD_AND_REPORTED ? intake->refusal.text : NULL;
}

void intake_add(struct intake *intake, struct source *source, const struct source_ops *ops,
                const struct input *input, int fd, reactor_callback *on_input)
{
    *source = (struct source){
        .ops = ops, .intake = intake, .input = input, .fd = fd, .on_input = on_input};
    if (fd >= 0)
        source->reader = reactor_on_input(intake->reactor, fd, on_input, source);
    TAILQ_INSERT_TAIL(&intake->sources, source, link);
}

void intake_add_connection(struct intake *intake, struct source *source,
                           const struct source_ops *ops, const struct connection_setup *setup,
                           const char *peer, reactor_callback *on_input)
{
    intake_add(intake, source, ops, setup->input, setup->fd, on_input);
    source->is_tls = setup->is_tls;
    source->is_http = setup->is_http;
    source->is_connection = true;
    source->peer = peer;
}

struct intake_http_slot *intake_http_slot(struct intake *intake)
{
    return &intake->http_slot;
}

void intake_remove(struct source *source)
{
    if (source->paused)
        unpause(source);
    if (source->acks)
        pending_acks_forget(&source->intake->acks, source);
    intake_set_memory(source, 0);
    source->intake->sources_closed++;
    TAILQ_REMOVE(&source->intake->sources, source, link);
    reactor_remove(&source->reader);
    files_close_quietly(source->fd);
}

bool intake_is_held(const struct intake *intake)
{
    return intake->flow != FLOW_OPEN;
}

bool intake_has_room(struct intake *intake, size_t size)
{
    struct error ignored;
    if (intake->flow != FLOW_OPEN)
        return false;
    if (spool_has_room(intake->spool, intake->batch.bytes.length + size, &ignored))
        return true;
    intake->wanted_room = MIN(size, BATCH_TARGET);
    offer_batch(intake);
    return false;
}

bool intake_may_read(struct source *source)
{
    struct intake *intake = source->intake;
    if (intake->flow == FLOW_OPEN)
        return true;
    /* A source is paused only when it has something to read, so idle connections cost nothing. */
    if (!source->paused) {
        source->paused = true;
        TAILQ_INSERT_TAIL(&intake->paused, source, paused_link);
        reactor_suspend(source->reader);
    }
    return false;
}

char *intake_scratch(struct intake *intake)
{
    return intake->scratch;
}

struct buffer *intake_plain_text(struct intake *intake)
{
    return &intake->plain_text;
}

void intake_await_sync(struct source *source, size_t token)
{
    source->acks++;
    pending_acks_add(&source->intake->acks, source, token);
}

struct frame_output intake_begin(struct intake *intake, const struct input *input,
                                 struct origin origin)
{
    if (!intake->received) {
        intake->received = clock_wall();
        intake->received_steady = clock_steady();
    }
    origin.received = intake->received;
    intake->turn_was_local |= origin.payload == PAYLOAD_LOCAL;
    intake->length_at_begin = intake->batch.bytes.length;
    batch_begin_run(&intake->batch, &origin);
    intake->count_at_begin = intake->batch.count;
    intake->quiet_ticks = 0;
    return (struct frame_output){.batch = &intake->batch, .limit = input->max_record};
}

uint32_t intake_end_run(struct intake *intake, const struct frame_output *output,
                        const struct input *input, struct slice peer)
{
    const struct batch_builder *batch = &intake->batch;
    uint32_t records = batch->count + batch->run_count - intake->count_at_begin;
    if (records) {
        struct traffic *sender =
            activity_count(&intake->activity, slice_from_text(input->name), peer, records,
                           batch_run_size(batch), intake->received);
        surge_watch_update(intake->surges, sender, intake->received_steady);
    }
    intake->turn_bytes += batch_run_size(batch);
    batch_end_run(&intake->batch);
    if (intake->masker)
        batch_mask(&intake->batch, intake->length_at_begin, intake->masker);
    if (output->cut_any)
        input_report_cut(input, peer, output->limit);
    return records;
}

void intake_flush_if_full(struct intake *intake)
{
    if (intake->batch.bytes.length >= BATCH_TARGET)
        intake_flush(intake);
}

uint32_t intake_end(struct intake *intake, const struct frame_output *output,
                    const struct input *input, struct slice peer)
{
    uint32_t records = intake_end_run(intake, output, input, peer);
    intake_flush_if_full(intake);
    return records;
}
