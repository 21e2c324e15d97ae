#include "input/reactor_pool.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/thread.h"
#include "build_config.h"
#include "input/http/http_connection.h"
#include "input/http/journal_upload.h"

/* Plain connections stay with one reactor until it has this many more than another. Reading them is
 * cheap, and so a script's one-record connections keep the order that they were made in. */
enum { PLAIN_IMBALANCE = 16 };

struct member {
    struct reactor_pool *pool;
    struct reactor *reactor;
    struct intake *intake;
    pthread_t thread;
    bool is_running;
    _Atomic bool awaits_spool;
    uint64_t handed; /* connections given to it */
};

struct reactor_pool {
    struct spool *spool;
    struct member *members; /* the one for listeners, then those for connections */
    size_t count;
    size_t plain_count;
    struct rate_limiter *limiter;
    struct surge_watch *surges;
    struct member *latest; /* it got the last plain connection */
    bool keeps_connections;
    bool draining;
    bool is_paused;
    size_t undrained; /* of the members on the main reactor */

    struct monitor monitor;
    uint64_t resumptions;
    size_t standing;
};

struct handover {
    struct intake *intake;
    struct connection_setup setup;
};

static void *run_member(void *argument)
{
    const struct member *member = argument;
    reactor_run(member->reactor);
    return NULL;
}

static bool is_on_main(const struct member *member)
{
    return member->reactor == member->pool->members[0].reactor;
}

/* Takes over `reactor` and starts a thread for it, unless it is the main one. */
static bool add_member(struct reactor_pool *pool, struct reactor *reactor, struct spool *spool,
                       struct intake_options options, struct error *error)
{
    if (!reactor)
        return false;
    struct member *member = &pool->members[pool->count++];
    *member = (struct member){.pool = pool, .reactor = reactor};
    options.limiter = pool->limiter;
    options.surges = pool->surges;
    options.awaits_spool = &member->awaits_spool;
    member->intake = intake_new(reactor, spool, options);
    pool->undrained += is_on_main(member);
    member->is_running =
        !is_on_main(member) && thread_start(&member->thread, "reactor", run_member, member, error);
    return is_on_main(member) || member->is_running;
}

struct reactor_pool *reactor_pool_new(struct reactor *main, struct spool *spool, size_t count,
                                      size_t plain_count, struct error *error)
{
    struct reactor_pool *pool = memory_zeroed(sizeof *pool);
    pool->members = memory_zeroed((count + 1) * sizeof *pool->members);
    pool->spool = spool;
    pool->plain_count = plain_count;
    pool->latest = &pool->members[1];
    pool->limiter = rate_limiter_new();
    pool->surges = surge_watch_new();
    monitor_init(&pool->monitor);
#ifdef HAVE_WEB
    journal_upload_recall(spool);
#endif
    bool sound = add_member(pool, main, spool,
                            (struct intake_options){.siblings = count, .cannot_wait = true}, error);
    for (size_t i = 0; sound && i < count; i++)
        sound = add_member(pool, count == 1 ? main : reactor_new(0, error), spool,
                           (struct intake_options){.siblings = count}, error);
    if (sound)
        return pool;
    reactor_pool_free(pool);
    return NULL;
}

void reactor_pool_close(struct reactor_pool *pool)
{
    reactor_pool_join(pool);
#ifdef HAVE_WEB
    /* Before the sources close, since an upload that is cut off then may have stored entries. */
    if (pool->members[0].intake)
        journal_upload_tidy(pool->spool);
#endif
    for (size_t i = 0; i < pool->count; i++) {
        intake_free(pool->members[i].intake);
        pool->members[i].intake = NULL;
    }
}

void reactor_pool_free(struct reactor_pool *pool)
{
    if (!pool)
        return;
    reactor_pool_close(pool);
    for (size_t i = 1; i < pool->count; i++) {
        if (!is_on_main(&pool->members[i]))
            reactor_free(pool->members[i].reactor);
    }
    surge_watch_free(pool->surges);
    rate_limiter_free(pool->limiter);
    monitor_destroy(&pool->monitor);
    free(pool->members);
    free(pool);
}

struct intake *reactor_pool_intake(const struct reactor_pool *pool, size_t index)
{
    return index < pool->count ? pool->members[index].intake : NULL;
}

struct surge_watch *reactor_pool_surges(const struct reactor_pool *pool)
{
    return pool->surges;
}

static uint64_t load_of(const struct member *member)
{
    return member->handed - intake_sources_closed(member->intake);
}

static struct member *choose_member(struct reactor_pool *pool, bool is_tls)
{
    struct member *idlest = pool->latest;
    for (size_t i = 1; i < (is_tls ? pool->count : 1 + pool->plain_count); i++) {
        if (load_of(&pool->members[i]) < load_of(idlest))
            idlest = &pool->members[i];
    }
    if (!is_tls && load_of(pool->latest) >= load_of(idlest) + PLAIN_IMBALANCE)
        pool->latest = idlest;
    struct member *chosen = is_tls ? idlest : pool->latest;
    chosen->handed++;
    return chosen;
}

struct intake *reactor_pool_choose(struct reactor_pool *pool, bool is_tls)
{
    return choose_member(pool, is_tls)->intake;
}

static void start_handler(struct intake *intake, const struct connection_setup *setup)
{
#ifdef HAVE_WEB
    if (setup->is_http) {
        http_connection_start(intake, setup);
        return;
    }
#endif
    logging_handler_start(intake, setup);
}

static void take_over(void *context)
{
    struct handover *handover = context;
    start_handler(handover->intake, &handover->setup);
    free(handover);
}

void reactor_pool_dispatch(void *untyped, const struct connection_setup *setup)
{
    struct reactor_pool *pool = untyped;
    /* Requests are decompressed and decoded on their reactor, which is as much work as TLS. */
    struct member *member = choose_member(pool, setup->is_tls || setup->is_http);
    if (is_on_main(member) || pool->is_paused) {
        start_handler(member->intake, setup);
        return;
    }
    struct handover *handover = memory_zeroed(sizeof *handover);
    *handover = (struct handover){member->intake, *setup};
    reactor_post(member->reactor, take_over, handover);
}

static void wait_while_paused(void *context)
{
    const struct member *member = context;
    struct reactor_pool *pool = member->pool;
    intake_retry(member->intake);
    monitor_lock(&pool->monitor);
    uint64_t resumptions = pool->resumptions;
    pool->standing++;
    monitor_wake(&pool->monitor);
    while (pool->resumptions == resumptions)
        monitor_wait(&pool->monitor, NEVER);
    monitor_unlock(&pool->monitor);
}

/* Calls one function for the members on the main reactor, and posts another to the rest. Returns
 * how many those are. */
static size_t tell_members(const struct reactor_pool *pool, reactor_callback *here,
                           reactor_callback *there)
{
    size_t posted = 0;
    for (struct member *member = pool->members; member < pool->members + pool->count; member++) {
        if (!is_on_main(member)) {
            reactor_post(member->reactor, there, member);
            posted++;
        } else if (here) {
            here(member);
        }
    }
    return posted;
}

static void retry(void *context)
{
    const struct member *member = context;
    intake_retry(member->intake);
}

void reactor_pool_pause(struct reactor_pool *pool)
{
    size_t sub_reactors = tell_members(pool, retry, wait_while_paused);
    monitor_lock(&pool->monitor);
    while (pool->standing < sub_reactors)
        monitor_wait(&pool->monitor, NEVER);
    monitor_unlock(&pool->monitor);
    pool->is_paused = true;
}

void reactor_pool_resume(struct reactor_pool *pool)
{
    pool->is_paused = false;
    monitor_lock(&pool->monitor);
    pool->standing = 0;
    pool->resumptions++;
    monitor_wake(&pool->monitor);
    monitor_unlock(&pool->monitor);
}

void reactor_pool_retry(struct reactor_pool *pool)
{
    for (size_t i = 0; i < pool->count; i++) {
        if (pool->members[i].awaits_spool)
            reactor_post(pool->members[i].reactor, retry, &pool->members[i]);
    }
}

static void stop(void *context)
{
    const struct member *member = context;
    if (!is_on_main(member) || --member->pool->undrained == 0)
        reactor_stop(member->reactor);
}

static void drain(void *context)
{
    const struct member *member = context;
    intake_drain(member->intake, member->pool->keeps_connections, stop, context);
}

void reactor_pool_drain(struct reactor_pool *pool, bool keeps_connections)
{
    pool->draining = true;
    pool->keeps_connections = keeps_connections;
    tell_members(pool, drain, drain);
}

void reactor_pool_join(struct reactor_pool *pool)
{
    if (!pool->draining)
        tell_members(pool, NULL, stop);
    for (size_t i = 0; i < pool->count; i++) {
        if (pool->members[i].is_running)
            pthread_join(pool->members[i].thread, NULL);
        pool->members[i].is_running = false;
    }
}
