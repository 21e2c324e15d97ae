#include "base/thread.h"

#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"

/* Memory caps count all of a stack, and the usual one is 8 MiB. */
#define STACK_SIZE MIB

bool thread_start(pthread_t *thread, const char *name, void *(*body)(void *), void *argument,
                  struct error *error)
{
    sigset_t blocked;
    sigset_t before;
    sigfillset(&blocked);
    /* It belongs to the thread that wrote, and the process decides what it does. */
    sigdelset(&blocked, SIGPIPE);
    pthread_sigmask(SIG_SETMASK, &blocked, &before);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    int status = pthread_create(thread, &attributes, body, argument);
    pthread_attr_destroy(&attributes);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (status != 0) {
        errno = status;
        return error_from_errno(error, "cannot start the thread \"%s\"", name);
    }
    char short_name[16];
    snprintf(short_name, sizeof short_name, "%s", name);
    pthread_setname_np(*thread, short_name);
    return true;
}

void thread_send_elsewhere(pthread_t thread)
{
    cpu_set_t allowed;
    int here = sched_getcpu();
    if (here < 0 || sched_getaffinity(0, sizeof allowed, &allowed) != 0)
        return;
    cpu_set_t others = allowed;
    CPU_CLR((size_t)here, &others);
    if (pthread_setaffinity_np(thread, sizeof others, &others) == 0)
        pthread_setaffinity_np(thread, sizeof allowed, &allowed);
}

void thread_condition_init(pthread_cond_t *condition)
{
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(condition, &attributes);
    pthread_condattr_destroy(&attributes);
}

/* On Linux each thread has its own niceness. A refusal does no harm, so it is ignored. */
void thread_lower_priority(void)
{
    enum { NICENESS = 5 };
    int niceness = nice(NICENESS);
    (void)niceness;
}

size_t thread_cores_allowed(void)
{
    /* It fails only on a machine with more than the set can hold. */
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? (size_t)CPU_COUNT(&allowed)
                                                               : CPU_SETSIZE;
}

void monitor_init(struct monitor *monitor)
{
    pthread_mutex_init(&monitor->mutex, NULL);
    thread_condition_init(&monitor->changed);
}

void monitor_destroy(struct monitor *monitor)
{
    pthread_cond_destroy(&monitor->changed);
    pthread_mutex_destroy(&monitor->mutex);
}

bool monitor_wait_for(struct monitor *monitor, pthread_cond_t *condition, int64_t deadline)
{
    if (deadline == NEVER)
        return pthread_cond_wait(condition, &monitor->mutex) == 0;
    struct timespec until = {.tv_sec = deadline / SECOND, .tv_nsec = deadline % SECOND * 1000};
    return pthread_cond_timedwait(condition, &monitor->mutex, &until) == 0;
}

bool monitor_wait(struct monitor *monitor, int64_t deadline)
{
    return monitor_wait_for(monitor, &monitor->changed, deadline);
}
