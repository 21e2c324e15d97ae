#include "pipeline/pacer.h"

#include <stddef.h>
#include <sys/param.h>

#include "base/clock.h"

/* A pause begins at the first lead, in batches, and ends at the second. The cache holds more. */
enum { LONGEST_LEAD = 32, SHORT_LEAD = 8 };

/* A reader more positions back than this has nothing to gain from the cache. */
enum { REACH = 1 << 16 };

#define PATIENCE (100 * MILLISECOND)
enum { PATIENCE_RETURNS_ONE_IN = 50 };

/* What is left for the others, once a reader has used it all up. */
#define PATIENCE_AFTER_A_LAGGARD (5 * MILLISECOND)

void pacer_add(struct pacer *pacer, struct pace *pace, uint64_t position)
{
    *pace = (struct pace){.position = position, .serial = pacer->serial};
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

void pacer_note_batch(struct pacer *pacer, struct pace *pace, uint64_t serial, bool is_shared)
{
    pace->serial = serial;
    if (is_shared && pacer->serial - serial < SHORT_LEAD)
        pace->is_left_behind = false;
    if (is_shared && pacer->is_pausing)
        pacer->patience_used = MAX(0, pacer->patience_used - pacer->batch_cost / pacer->cores);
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

static struct pace *find_laggard(const struct pacer *pacer, const struct pace *leader)
{
    uint64_t lead = pacer->is_pausing ? SHORT_LEAD : LONGEST_LEAD;
    struct pace *laggard = NULL;
    struct pace *pace;
    LIST_FOREACH (pace, &pacer->paces, link) {
        if (!pace->is_left_behind && pace->serial + lead <= leader->serial &&
            pace->position + REACH >= leader->position &&
            pace->position < (laggard ? laggard : leader)->position)
            laggard = pace;
    }
    return laggard;
}

bool pacer_holds_back(struct pacer *pacer, const struct pace *pace, int64_t now)
{
    int64_t passed = now - pacer->counted_at;
    pacer->counted_at = now;
    pacer->patience_used += pacer->is_pausing ? passed : -passed / PATIENCE_RETURNS_ONE_IN;
    pacer->patience_used = MAX(0, pacer->patience_used);

    struct pace *laggard = find_laggard(pacer, pace);
    if (laggard && pacer->patience_used >= PATIENCE) {
        laggard->is_left_behind = true;
        pacer->patience_used = PATIENCE - PATIENCE_AFTER_A_LAGGARD;
        laggard = find_laggard(pacer, pace);
    }
    pacer->is_pausing = laggard != NULL;
    return pacer->is_pausing;
}
