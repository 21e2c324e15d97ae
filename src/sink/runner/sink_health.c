#include "sink/runner/sink_health.h"

#include "base/clock.h"
#include "base/diag.h"

void sink_health_fail(struct sink_health *health, const struct error *error)
{
    pthread_mutex_lock(&health->mutex);
    bool is_news = !health->condition.stuck || health->condition.last_error.code != error->code;
    health->condition = (struct sink_condition){true, *error, clock_wall()};
    if (is_news)
        cursor_mark_stuck(health->cursor, true);
    pthread_mutex_unlock(&health->mutex);
    if (is_news)
        diag(DIAG_ERROR, "sink \"%s\" is stuck, and its records wait in the spool: %s",
             cursor_name(health->cursor), error->text);
}

void sink_health_recover(struct sink_health *health)
{
    pthread_mutex_lock(&health->mutex);
    bool is_news = health->condition.stuck;
    health->condition.stuck = false;
    if (is_news)
        cursor_mark_stuck(health->cursor, false);
    pthread_mutex_unlock(&health->mutex);
    if (is_news)
        diag(DIAG_INFO, "sink \"%s\" has recovered", cursor_name(health->cursor));
}

struct sink_condition sink_health_condition(struct sink_health *health)
{
    pthread_mutex_lock(&health->mutex);
    struct sink_condition condition = health->condition;
    pthread_mutex_unlock(&health->mutex);
    return condition;
}
