#include "query/turns.h"

#include <sys/param.h>
#include <sys/queue.h>

#include "base/clock.h"
#include "base/thread.h"

enum { MOST_TURNS = 4 };

#define CANCELLATION_CHECK (10 * MILLISECOND)
#define LONGEST_HOLDUP (200 * MILLISECOND)

struct waiter {
    TAILQ_ENTRY(waiter) link;
};

/* Cores and memory belong to the process, so there is one of these. */
static struct {
    pthread_once_t once;
    size_t most;
    struct monitor monitor;
    size_t taken;
    int64_t last_taken;
    TAILQ_HEAD(, waiter) waiters;
} turns = {.once = PTHREAD_ONCE_INIT};

static void set_up(void)
{
    turns.most = MIN(thread_cores_allowed(), MOST_TURNS);
    monitor_init(&turns.monitor);
    TAILQ_INIT(&turns.waiters);
}

size_t turns_at_once(void)
{
    pthread_once(&turns.once, set_up);
    return turns.most;
}

bool turns_are_all_taken(void)
{
    size_t most = turns_at_once();
    monitor_lock(&turns.monitor);
    bool are_taken = turns.taken >= most || !TAILQ_EMPTY(&turns.waiters);
    monitor_unlock(&turns.monitor);
    return are_taken;
}

bool turns_are_awaited(void)
{
    monitor_lock(&turns.monitor);
    bool are_awaited = !TAILQ_EMPTY(&turns.waiters);
    monitor_unlock(&turns.monitor);
    return are_awaited;
}

bool turns_take(const struct scan *scan, struct error *error)
{
    size_t most = turns_at_once();
    struct waiter self;
    bool may_go = true;
    monitor_lock(&turns.monitor);
    TAILQ_INSERT_TAIL(&turns.waiters, &self, link);
    while (may_go &&
           (TAILQ_FIRST(&turns.waiters) != &self ||
            (turns.taken >= most && clock_steady() < turns.last_taken + LONGEST_HOLDUP))) {
        monitor_wait(&turns.monitor, clock_steady() + CANCELLATION_CHECK);
        may_go = scan_may_continue(scan, error);
    }
    TAILQ_REMOVE(&turns.waiters, &self, link);
    if (may_go) {
        turns.taken++;
        turns.last_taken = clock_steady();
    }
    monitor_wake(&turns.monitor);
    monitor_unlock(&turns.monitor);
    return may_go;
}

void turns_give_back(void)
{
    monitor_lock(&turns.monitor);
    turns.taken--;
    monitor_wake(&turns.monitor);
    monitor_unlock(&turns.monitor);
}
