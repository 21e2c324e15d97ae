#include "input/rate/throttle.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/descriptors.h"
#include "base/hash.h"
#include "base/memory.h"
#include "input/intake.h"

/* A queue looks at its rate at least this often, and so notices a reload. */
#define LONGEST_WAIT (250 * MILLISECOND)

/* Waits differ by up to this much, or else one reactor could always be first at a bucket. */
#define JITTER (40 * MILLISECOND)

/* A queue that is no longer than this is never the cause of a lack of descriptors. */
enum { SHORT_QUEUE = 16 };

struct throttle_queue {
    struct name_entry entry;
    struct bucket_key key;
    struct throttle *throttle;
    struct event_handler *timer;
    TAILQ_HEAD(, throttle_place) places;
    size_t length;
};

struct throttle {
    struct reactor *reactor;
    struct rate_limiter *limiter;
    struct name_table queues;
    const struct throttle_place *served; /* the one whose turn it is */
    bool is_lifted;
    bool makes_room; /* `served` is read whatever its rate, to free descriptors */
};

struct throttle *throttle_new(struct reactor *reactor, struct rate_limiter *limiter)
{
    struct throttle *throttle = memory_zeroed(sizeof *throttle);
    *throttle = (struct throttle){.reactor = reactor, .limiter = limiter};
    return throttle;
}

static struct throttle_queue *queue_of(struct name_entry *entry)
{
    return entry ? CONTAINER_OF(entry, struct throttle_queue, entry) : NULL;
}

static struct slice name_of(const struct bucket_key *key)
{
    return (struct slice){(const char *)key, sizeof *key};
}

static void free_queue(struct throttle_queue *queue)
{
    name_table_remove(&queue->throttle->queues, &queue->entry);
    reactor_remove(&queue->timer);
    free(queue);
}

static void for_each_queue(struct throttle *throttle, void (*visit)(struct throttle_queue *queue))
{
    for (struct name_entry *entry = name_table_next(&throttle->queues, NULL), *next; entry;
         entry = next) {
        next = name_table_next(&throttle->queues, entry);
        visit(queue_of(entry));
    }
}

void throttle_free(struct throttle *throttle)
{
    for_each_queue(throttle, free_queue);
    name_table_free(&throttle->queues);
    free(throttle);
}

uint64_t throttle_allowance(struct throttle *throttle, const struct throttle_place *place,
                            const struct quota *quota)
{
    if (throttle->is_lifted || throttle->makes_room)
        return UINT64_MAX;
    const struct throttle_queue *queue =
        queue_of(name_table_find(&throttle->queues, name_of(&quota->key)));
    if (queue && queue->length && place != throttle->served)
        return 0;
    int64_t wait;
    return rate_limiter_allowance(throttle->limiter, quota, clock_steady(), &wait);
}

void throttle_charge(struct throttle *throttle, const struct quota *quota, uint64_t records)
{
    /*
     * Records that are read early to free descriptors are not charged, since the debt could keep
     * the sender waiting for hours after its flood.
     */
    if (!throttle->makes_room)
        rate_limiter_charge(throttle->limiter, quota, clock_steady(), records);
}

void throttle_leave(struct throttle_place *place)
{
    if (!place->queue)
        return;
    TAILQ_REMOVE(&place->queue->places, place, link);
    place->queue->length--;
    rate_limiter_add_waiting(place->queue->throttle->limiter, &place->queue->key.peer, -1);
    place->queue = NULL;
    reactor_resume(place->source->reader);
}

/* Connections that the connect gate cannot hold back, such as a proxy's, would take every
 * descriptor from the others. */
static bool is_crowding(const struct throttle_queue *queue)
{
    return queue->length > SHORT_QUEUE && descriptors_are_scarce();
}

/* How long the first in the queue has yet to wait. */
static int64_t time_to_wait(const struct throttle_queue *queue)
{
    const struct throttle_place *first = TAILQ_FIRST(&queue->places);
    struct quota quota = input_quota(first->source->input, first->peer);
    int64_t wait = 0;
    if (quota.rate.count && !queue->throttle->is_lifted)
        rate_limiter_allowance(queue->throttle->limiter, &quota, clock_steady(), &wait);
    return wait;
}

static void set_timer(const struct throttle_queue *queue)
{
    int64_t jitter = (int64_t)(hash_mix((uintptr_t)queue, (uint64_t)clock_steady()) % JITTER);
    int64_t wait = time_to_wait(queue);
    reactor_set_timer(queue->timer, MIN(wait, LONGEST_WAIT) + jitter);
}

/* Gives each connection at most one turn. A turn may close any of them. */
static void serve(struct throttle_queue *queue)
{
    struct throttle *throttle = queue->throttle;
    for (size_t turns = queue->length; turns && queue->length; turns--) {
        bool is_early = time_to_wait(queue) > 0;
        if (is_early && !is_crowding(queue))
            break;
        struct throttle_place *place = TAILQ_FIRST(&queue->places);
        throttle_leave(place);
        throttle->served = place;
        throttle->makes_room = is_early;
        place->source->on_input(place->source);
        throttle->served = NULL;
        throttle->makes_room = false;
    }
    if (queue->length)
        set_timer(queue);
    else
        free_queue(queue);
}

static void on_timer(void *context)
{
    serve(context);
}

void throttle_wait(struct throttle *throttle, struct throttle_place *place,
                   const struct quota *quota)
{
    struct throttle_queue *queue =
        queue_of(name_table_find(&throttle->queues, name_of(&quota->key)));
    if (!queue) {
        queue = memory_zeroed(sizeof *queue);
        *queue = (struct throttle_queue){.key = quota->key, .throttle = throttle};
        queue->entry.name = name_of(&queue->key);
        queue->timer = reactor_on_timer(throttle->reactor, on_timer, queue);
        TAILQ_INIT(&queue->places);
        name_table_add(&throttle->queues, &queue->entry);
    }
    place->queue = queue;
    rate_limiter_add_waiting(throttle->limiter, &queue->key.peer, 1);
    TAILQ_INSERT_TAIL(&queue->places, place, link);
    reactor_suspend(place->source->reader);
    if (++queue->length == 1)
        set_timer(queue);
    else if (is_crowding(queue))
        reactor_set_timer(queue->timer, 0);
}

void throttle_lift(struct throttle *throttle)
{
    throttle->is_lifted = true;
    for_each_queue(throttle, serve);
}
