/*
 * The pool of reactors that read records. The main reactor accepts connections and reads datagrams.
 * With more than one configured, each connection goes to a sub-reactor, which has its own thread,
 * and stays there. Only the main thread may call.
 */
#pragma once

#include "input/stream/logging_handler.h"

struct reactor_pool;

/* `count` is how many reactors read connections. Borrows `main` and `spool`. Only `plain_count` of
 * them get connections with neither TLS nor HTTP. */
struct reactor_pool *reactor_pool_new(struct reactor *main, struct spool *spool, size_t count,
                                      size_t plain_count, struct error *error);

/* Waits for the sub-reactors, and closes every source. Only reactor_pool_retry, which then does
 * nothing, and reactor_pool_free may follow. */
void reactor_pool_close(struct reactor_pool *pool);

/* Closes the pool if that is still to do. Accepts NULL. */
void reactor_pool_free(struct reactor_pool *pool);

/* Walks the intakes; NULL past the last. The first is the main reactor's, for listeners alone, so
 * that datagrams are not held up with connections. Any other may be used
 * only while the pool is paused, or after reactor_pool_join. */
struct intake *reactor_pool_intake(const struct reactor_pool *pool, size_t index);

struct surge_watch *reactor_pool_surges(const struct reactor_pool *pool);

/* Chooses a reactor for a new connection, and starts its handler there. */
void reactor_pool_dispatch(void *untyped, const struct connection_setup *setup);

/* The intake that the next connection should get, for a caller that has paused the pool. */
struct intake *reactor_pool_choose(struct reactor_pool *pool, bool is_tls);

/* Returns once every sub-reactor has offered its batch and stands still. */
void reactor_pool_pause(struct reactor_pool *pool);
void reactor_pool_resume(struct reactor_pool *pool);

/* Has every intake that waits for the spool call intake_retry. Any thread may call. */
void reactor_pool_retry(struct reactor_pool *pool);

/* Has every intake call intake_drain, after which the pool can no longer be paused. */
void reactor_pool_drain(struct reactor_pool *pool, bool keeps_connections);

/* Waits for the sub-reactors to finish draining. */
void reactor_pool_join(struct reactor_pool *pool);
