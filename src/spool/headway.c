#include "spool/headway.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "spool/spool_internal.h"

/* A reader is waited for while its backlog is between these. */
#define LEAST_BACKLOG (4 * MIB)
#define MOST_BACKLOG (128 * MIB)

/* A reader is not waited for once it has stood still for this long. */
#define PATIENCE (100 * MILLISECOND)

#define LEAST_RATE (256 * MIB)

/* Smaller batches cause no pause. A flood never comes in them, and one long record in a small
 * batch would distort the average record size from which backlogs are estimated. */
#define SMALLEST_BATCH (64 * KIB)
#define LONGEST_PAUSE (4 * MILLISECOND)

void headway_add(struct spool *spool, struct headway *headway)
{
    monitor_lock(&spool->monitor);
    LIST_INSERT_HEAD(&spool->headways, headway, link);
    monitor_unlock(&spool->monitor);
}

void headway_remove(struct spool *spool, struct headway *headway)
{
    monitor_lock(&spool->monitor);
    LIST_REMOVE(headway, link);
    monitor_unlock(&spool->monitor);
}

/* With the monitor held. A reader that waits for the spool's own sync is about to go on. */
static bool is_moving(const struct spool *spool, struct headway *headway, int64_t now)
{
    uint64_t position = headway->position;
    if (position != headway->seen_position || position >= spool->withheld_from) {
        headway->seen_position = position;
        headway->seen_moving_at = now;
    }
    return now - headway->seen_moving_at < PATIENCE;
}

void headway_await(struct spool *spool, const struct batch_builder *batch)
{
    size_t size = batch->bytes.length;
    if (size < SMALLEST_BATCH || !batch->count)
        return;
    uint64_t record_size = size / batch->count;
    bool is_ahead = false;
    int64_t now = clock_steady();
    monitor_lock(&spool->monitor);
    struct headway *headway;
    LIST_FOREACH (headway, &spool->headways, link) {
        uint64_t records = spool->end - MIN(headway->position, spool->end);
        is_ahead |= is_moving(spool, headway, now) && records > LEAST_BACKLOG / record_size &&
                    records < MOST_BACKLOG / record_size;
    }
    monitor_unlock(&spool->monitor);
    if (is_ahead)
        usleep((useconds_t)MIN(size * SECOND / LEAST_RATE, LONGEST_PAUSE));
}
