/* Threads that leave signals to the reactor, and waits on the steady clock. */
#pragma once

#include <pthread.h>
#include <stdint.h>

#include "base/error.h"

/* The name shows in `top -H`, cut to 15 bytes. */
bool thread_start(pthread_t *thread, const char *name, void *(*body)(void *), void *argument,
                  struct error *error);

/* Has a new thread begin on another processor. Linux often queues it behind its creator for some
 * milliseconds, which is most of a short job. The server's sandbox forbids this call. */
void thread_send_elsewhere(pthread_t thread);

/* Lets the calling thread give way to those that take records in. */
void thread_lower_priority(void);

/* How many processors this process may run on. */
size_t thread_cores_allowed(void);

/* A lock with the condition that goes with it. */
struct monitor {
    pthread_mutex_t mutex;
    pthread_cond_t changed;
};

void monitor_init(struct monitor *monitor);
void monitor_destroy(struct monitor *monitor);

static inline void monitor_lock(struct monitor *monitor)
{
    pthread_mutex_lock(&monitor->mutex);
}

static inline void monitor_unlock(struct monitor *monitor)
{
    pthread_mutex_unlock(&monitor->mutex);
}

static inline void monitor_wake(struct monitor *monitor)
{
    pthread_cond_broadcast(&monitor->changed);
}

/* With the lock held: waits for a wake, which may be spurious, or for clock_steady() to reach
 * `deadline`, which may be NEVER. Returns false at the deadline. */
bool monitor_wait(struct monitor *monitor, int64_t deadline);

/* The same for a further condition under that lock, made by thread_condition_init. */
void thread_condition_init(pthread_cond_t *condition);
bool monitor_wait_for(struct monitor *monitor, pthread_cond_t *condition, int64_t deadline);
