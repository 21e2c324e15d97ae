#include "spool/headway.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/memory.h"
#include "spool/spool_internal.h"

/* A reader is waited for while its backlog is between these. */
#define LEAST_BACKLOG (4 * MIB)
#define MOST_BACKLOG (48 * MIB)

#define LEAST_RATE (256 * MIB)

/* No flood comes in smaller batches, and a longer record would stand for too many others. */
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

void headway_await(struct spool *spool, const struct batch_builder *batch)
{
    size_t size = batch->bytes.length;
    if (size < SMALLEST_BATCH || !batch->count)
        return;
    uint64_t record_size = size / batch->count;
    bool is_ahead = false;
    monitor_lock(&spool->monitor);
    const struct headway *headway;
    LIST_FOREACH (headway, &spool->headways, link) {
        uint64_t records = spool->end - MIN(headway->position, spool->end);
        is_ahead |= records > LEAST_BACKLOG / record_size && records < MOST_BACKLOG / record_size;
    }
    monitor_unlock(&spool->monitor);
    if (is_ahead)
        usleep((useconds_t)MIN(size * SECOND / LEAST_RATE, LONGEST_PAUSE));
}
