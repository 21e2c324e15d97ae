#include "sink/runner/sink_health.h"

#include <errno.h>

#include "base/diag.h"

/* Watches are counted, and not seconds, so that time in which the process stood still is left out.
 */
enum { MOST_IDLE_WATCHES = 5 };

/* The next two functions need the lock held, so that the messages come in the order of the
 * changes. */
static void become_stuck(struct sink_health *health, const struct error *error)
{
    bool is_news = !health->condition.stuck || health->condition.last_error.code != error->code;
    health->condition.stuck = true;
    health->condition.last_error = *error;
    health->condition.last_error_time = clock_wall();
    if (!is_news)
        return;
    cursor_mark_stuck(health->cursor, true);
    diag(DIAG_ERROR, "sink \"%s\" is stuck, and its records wait in the spool: %s",
         cursor_name(health->cursor), error->text);
}

static void become_well(struct sink_health *health)
{
    health->is_only_idle = false;
    health->idle_watches = 0;
    if (!health->condition.stuck)
        return;
    health->condition.stuck = false;
    cursor_mark_stuck(health->cursor, false);
    diag(DIAG_INFO, "sink \"%s\" has recovered", cursor_name(health->cursor));
}

void sink_health_fail(struct sink_health *health, const struct error *error)
{
    pthread_mutex_lock(&health->mutex);
    health->is_only_idle = false;
    become_stuck(health, error);
    pthread_mutex_unlock(&health->mutex);
}

void sink_health_recover(struct sink_health *health)
{
    pthread_mutex_lock(&health->mutex);
    become_well(health);
    pthread_mutex_unlock(&health->mutex);
}

void sink_health_set_storage(struct sink_health *health, struct sink_storage storage)
{
    pthread_mutex_lock(&health->mutex);
    health->condition.storage = storage;
    pthread_mutex_unlock(&health->mutex);
}

struct sink_condition sink_health_condition(struct sink_health *health)
{
    pthread_mutex_lock(&health->mutex);
    struct sink_condition condition = health->condition;
    pthread_mutex_unlock(&health->mutex);
    return condition;
}

void sink_health_expect_nothing_until(struct sink_health *health, int64_t time)
{
    health->excused_until = time;
}

void sink_health_watch(struct sink_health *health, uint64_t position, bool has_backlog)
{
    pthread_mutex_lock(&health->mutex);
    bool has_moved = !has_backlog || position != health->watched_position;
    health->watched_position = position;
    if (has_moved && health->is_only_idle) {
        become_well(health);
    } else if (has_moved || clock_steady() < health->excused_until) {
        health->idle_watches = 0;
    } else if (++health->idle_watches > MOST_IDLE_WATCHES && !health->condition.stuck) {
        struct error error;
        error_set(&error, "its destination has confirmed nothing for %d seconds",
                  (int)(MOST_IDLE_WATCHES * SINK_WATCH_INTERVAL / SECOND));
        error.code = ETIMEDOUT;
        become_stuck(health, &error);
        health->is_only_idle = true;
    }
    pthread_mutex_unlock(&health->mutex);
}
