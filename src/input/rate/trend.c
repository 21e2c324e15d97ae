#include "input/rate/trend.h"

#include <sys/param.h>

#include "base/clock.h"

#define SLOT (5 * SECOND)

enum {
    SURGE_FACTOR = 10,
    LEAST_SURGE = 1000,
    LEARNING_SLOTS = 3,
    SHORT_RUN_SLOTS = MINUTE / SLOT,
    MEAN_SLOTS = HOUR / SLOT,
    HABIT_SLOTS = 7 * DAY / SLOT,
    HABIT_SURGES = 16 /* with that factor, a surge is usual once it has come twice */
};

static bool stands_out(const struct trend *trend, double usual)
{
    return trend->slots >= LEARNING_SLOTS && trend->count >= LEAST_SURGE &&
           (double)trend->count >= SURGE_FACTOR * usual;
}

static bool is_surge(const struct trend *trend)
{
    return stands_out(trend, MAX(trend->mean, trend->habit));
}

static void end_slot(struct trend *trend)
{
    bool surged = is_surge(trend);
    trend->slot_start += SLOT;
    trend->slots++;
    if (surged) {
        if (trend->run_slots++ == 0) {
            trend->peak = 0;
            trend->usual_then = trend->mean;
        }
        trend->peak = MAX(trend->peak, trend->count);
        trend->surged_at = trend->slot_start;
        /* A flood that goes on becomes usual only over hours. */
        trend->mean += (trend->mean + 1) / MEAN_SLOTS;
    } else {
        if (trend->run_slots && trend->run_slots <= SHORT_RUN_SLOTS)
            trend->habit += (double)trend->peak / HABIT_SURGES;
        /* Only its habit has kept this slot from being a surge, which renews the habit. */
        if (stands_out(trend, trend->mean))
            trend->habit = MAX(trend->habit, 2 * (double)trend->count / HABIT_SURGES);
        trend->run_slots = 0;
        trend->mean += ((double)trend->count - trend->mean) / (double)MIN(trend->slots, MEAN_SLOTS);
    }
    trend->habit -= trend->habit / HABIT_SLOTS;
    trend->count = 0;
}

void trend_add(struct trend *trend, uint64_t records, int64_t now)
{
    /* A longer silence would teach no more, and take longer to go through. */
    trend->slot_start = MAX(trend->slot_start, now - DAY);
    while (now - trend->slot_start >= SLOT)
        end_slot(trend);
    trend->count += records;
}

bool trend_find_surge(struct trend *trend, int64_t now, struct surge *surge)
{
    const double seconds = (double)SLOT / (double)SECOND;
    trend_add(trend, 0, now);
    if (is_surge(trend) && !trend->run_slots) {
        *surge = (struct surge){(double)trend->count / seconds, trend->mean / seconds};
        return true;
    }
    *surge = (struct surge){(double)trend->peak / seconds, trend->usual_then / seconds};
    return trend->peak && now - trend->surged_at < MINUTE;
}
