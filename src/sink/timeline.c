#include "sink/timeline.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/memory.h"

struct timeline {
    const char *state_dir;
};

struct timeline *timeline_open(const char *state_dir, struct error *error)
{
    (void)error;
    struct timeline *timeline = memory_zeroed(sizeof *timeline);
    timeline->state_dir = state_dir;
    return timeline;
}

void timeline_close(struct timeline *timeline)
{
    free(timeline);
}

int64_t timeline_age(struct timeline *timeline, int64_t first, int64_t last)
{
    (void)timeline;
    (void)first;
    return clock_wall() - last;
}
