/* The Reactor pattern on libev: one thread waits for events and calls the handlers registered for
 * them. It knows nothing of what the handlers do.
 *
 * A service registers a callback with a context and gets an event_handler back. Any callback may
 * add or remove any handler, its own included. A removed handler is never called again, not even
 * for an event that was already waiting in the same turn, so its context may be freed at once.
 * Callbacks must not block. Only reactor_post may be called from another thread. */
#pragma once

#include <stdint.h>

#include "base/error.h"

struct reactor;
struct event_handler;

typedef void reactor_callback(void *context);

/* `backends` is a set of libev's EVBACKEND_ bits, or 0 for its choice. */
struct reactor *reactor_new(unsigned backends, struct error *error);

/* Also removes the handlers that remain, and drops posted work that has not run. Accepts NULL. */
void reactor_free(struct reactor *reactor);

/* Calls handlers until reactor_stop. It may be run again afterwards. */
void reactor_run(struct reactor *reactor);

/* Makes reactor_run return at the end of this turn, after the before-sleep handlers. Outside a run,
 * it makes the next one return before it sleeps. */
void reactor_stop(struct reactor *reactor);

/* Called in every turn while `fd` can be read, or written. Remove the handler before closing it. */
struct event_handler *reactor_on_input(struct reactor *reactor, int fd, reactor_callback *callback,
                                       void *context);
struct event_handler *reactor_on_output(struct reactor *reactor, int fd, reactor_callback *callback,
                                        void *context);

/* A timer that is not set yet: see reactor_set_timer. */
struct event_handler *reactor_on_timer(struct reactor *reactor, reactor_callback *callback,
                                       void *context);

/* Called from the loop like any other handler. A signal can belong to one reactor only. This
 * unblocks it in the calling thread. It is held while the handler is suspended, and takes its
 * default action again once the handler is removed. */
struct event_handler *reactor_on_signal(struct reactor *reactor, int signal_number,
                                        reactor_callback *callback, void *context);

/* Called after each turn's other handlers, before the reactor sleeps: the place to flush. Also
 * called as reactor_run starts. One that another adds or resumes is called in the same turn. */
struct event_handler *reactor_before_sleep(struct reactor *reactor, reactor_callback *callback,
                                           void *context);

/* Has the next turn start no sooner than `interval` after this one did, unless a timer is due, so
 * that more events share it. */
void reactor_linger(struct reactor *reactor, int64_t interval);

/* Makes a timer fire once, `delay` microseconds from now, in place of any earlier setting. */
void reactor_set_timer(struct event_handler *timer, int64_t delay);

/* A suspended handler stays registered but is not called, and a suspended timer is unset. Both
 * calls do nothing if the handler is in that state already. Timers resume by reactor_set_timer. */
void reactor_suspend(struct event_handler *handler);
void reactor_resume(struct event_handler *handler);

/* Unregisters and frees a handler, and clears the caller's pointer, which may be NULL already. */
void reactor_remove(struct event_handler **handler);

/* From any thread: has the reactor's thread call `callback` once, soon, in the order posted. */
void reactor_post(struct reactor *reactor, reactor_callback *callback, void *context);
