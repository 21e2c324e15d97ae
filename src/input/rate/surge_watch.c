#include "input/rate/surge_watch.h"

#include <pthread.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"

enum { MOST_UNWATCHED = 256 };

struct surge_watch {
    pthread_mutex_t mutex;
    struct traffic_table senders; /* only their trends are kept up */
};

struct surge_watch *surge_watch_new(void)
{
    struct surge_watch *watch = memory_zeroed(sizeof *watch);
    pthread_mutex_init(&watch->mutex, NULL);
    return watch;
}

void surge_watch_free(struct surge_watch *watch)
{
    if (!watch)
        return;
    traffic_table_free(&watch->senders);
    pthread_mutex_destroy(&watch->mutex);
    free(watch);
}

void surge_watch_update(struct surge_watch *watch, struct traffic *sender, int64_t now)
{
    if (!sender->watched_at)
        sender->watched_at = now;
    uint64_t unwatched = sender->records - sender->watched_records;
    if (unwatched < MOST_UNWATCHED && now - sender->watched_at < SECOND)
        return;
    pthread_mutex_lock(&watch->mutex);
    struct trend *trend = &traffic_table_touch(&watch->senders, sender->entry.name)->trend;
    if (!trend->slot_start)
        trend->slot_start = sender->watched_at;
    trend_add(trend, unwatched, now);
    pthread_mutex_unlock(&watch->mutex);
    sender->watched_records = sender->records;
    sender->watched_at = now;
}

void surge_watch_warn(struct surge_watch *watch, int64_t now, struct notice_list *warnings)
{
    pthread_mutex_lock(&watch->mutex);
    struct traffic *sender;
    TAILQ_FOREACH (sender, &watch->senders.by_age, link) {
        struct surge surge;
        struct error warning;
        if (!trend_find_surge(&sender->trend, now, &surge))
            continue;
        error_set(&warning,
                  "%s is far above its usual traffic, with %.0f records a second against %.*f; "
                  "see what it sends, or give it a rate in a [sender] section",
                  sender->name, surge.peak, surge.usual < 10, surge.usual);
        notice_list_add(warnings, "surge", sender->name, warning.text);
    }
    pthread_mutex_unlock(&watch->mutex);
}
