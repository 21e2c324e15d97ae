#include "pipeline/pacer.h"

#include <stddef.h>
#include <sys/param.h>

#include "base/clock.h"

/* A reader pauses when it is LONGEST_LEAD batches ahead of another, until it is only SHORT_LEAD
 * ahead. The cache holds more batches than either. */
enum { LONGEST_LEAD = 24, SHORT_LEAD = 6 };

/* A reader more positions back than this has nothing to gain from the cache. */
enum { REACH = 1 << 16 };

/* Patience is how long readers may pause. Time restores this much of it, and what sharing has saved
 * adds up to MOST_EARNED, which is enough to wait out a slow sync. */
#define FREE_PATIENCE (50 * MILLISECOND)
#define MOST_EARNED (450 * MILLISECOND)
enum { PATIENCE_RETURNS_ONE_IN = 50 };

/* The patience that is left for the other readers, once one has used it all up and is left behind.
 */
#define PATIENCE_AFTER_A_LAGGARD (10 * MILLISECOND)

void pacer_add(struct pacer *pacer, struct pace *pace, uint64_t position)
{
    *pace = (struct pace){.position = position};
    LIST_INSERT_HEAD(&pacer->paces, pace, link);
}

void pacer_remove(struct pace *pace)
{
    LIST_REMOVE(pace, link);
}

/* A thread may have lost its core meanwhile, so one long time counts for little. */
void pacer_note_cost(struct pacer *pacer, int64_t time)
{
    pacer->batch_cost += (MIN(time, 2 * pacer->batch_cost + 8) - pacer->batch_cost) / 4;
}

void pacer_note_batch(struct pacer *pacer, struct pace *pace, uint64_t span, bool is_shared)
{
    pace->batch_span += ((int64_t)MIN(span, REACH / LONGEST_LEAD) - pace->batch_span) / 4;
    if (is_shared)
        pacer->earned = MIN(MOST_EARNED, pacer->earned + pacer->batch_cost / pacer->cores);
}

bool pacer_is_wanted(const struct pacer *pacer, uint64_t first, uint64_t end)
{
    const struct pace *pace;
    LIST_FOREACH (pace, &pacer->paces, link) {
        if (pace->position < end && pace->position + REACH >= first)
            return true;
    }
    return false;
}

/* Finds the reader for which `leader` should pause, or NULL. Also clears `is_left_behind` for
 * readers that have caught up by themselves. */
static struct pace *find_laggard(const struct pacer *pacer, const struct pace *leader)
{
    uint64_t span = (uint64_t)leader->batch_span + 1;
    uint64_t lead = span * (pacer->is_pausing ? SHORT_LEAD : LONGEST_LEAD);
    struct pace *laggard = NULL;
    struct pace *pace;
    LIST_FOREACH (pace, &pacer->paces, link) {
        if (pace->position >= leader->position || pace->position + REACH < leader->position)
            continue;
        if (pace->position + span * SHORT_LEAD > leader->position)
            pace->is_left_behind = false;
        if (!pace->is_left_behind && pace->position + lead <= leader->position &&
            (!laggard || pace->position < laggard->position))
            laggard = pace;
    }
    return laggard;
}

bool pacer_holds_back(struct pacer *pacer, const struct pace *pace, int64_t now)
{
    int64_t passed = now - pacer->counted_at;
    pacer->counted_at = now;
    if (pacer->is_pausing)
        pacer->earned -= passed;
    else if (pacer->earned < 0)
        pacer->earned = MIN(0, pacer->earned + passed / PATIENCE_RETURNS_ONE_IN);

    struct pace *laggard = find_laggard(pacer, pace);
    if (laggard && pacer->earned <= -FREE_PATIENCE) {
        laggard->is_left_behind = true;
        pacer->earned = PATIENCE_AFTER_A_LAGGARD - FREE_PATIENCE;
        laggard = find_laggard(pacer, pace);
    }
    pacer->is_pausing = laggard != NULL;
    return pacer->is_pausing;
}
