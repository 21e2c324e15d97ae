/* What is usual for one sender, and whether it is far above that. Times are on the steady clock. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/*
 * Set `slot_start` to when the sender was first heard, and zero the rest. Amounts are in records
 * per time slot.
 */
struct trend {
    int64_t slot_start;
    uint64_t count; /* in the slot that has begun */
    uint64_t slots; /* that have ended */
    double mean;
    double habit;       /* the height of short surges that recur; it decays */
    uint64_t run_slots; /* how many slots in a row have been surges */
    uint64_t peak;      /* of the latest such run */
    double usual_then;
    int64_t surged_at; /* when its last slot ended */
};

/* In records a second. */
struct surge {
    double peak;
    double usual;
};

void trend_add(struct trend *trend, uint64_t records, int64_t now);

/* Whether the sender is surging, or was within the last minute. */
bool trend_find_surge(struct trend *trend, int64_t now, struct surge *surge);
