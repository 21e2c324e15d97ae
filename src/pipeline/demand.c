#include "pipeline/demand.h"

/* CPU use is measured over this period, which is longer than the scheduler's time slices. */
#define PERIOD (16 * MILLISECOND)

/* A thread that has this much of a core has all that it can get, on a machine with other work. */
enum { FLAT_OUT_PERCENT = 80 };

void demand_update(struct demand *demand)
{
    int64_t now = clock_steady();
    if (now - demand->measured_at < PERIOD)
        return;
    int64_t cpu_time = clock_read(CLOCK_THREAD_CPUTIME_ID) + demand->help;
    demand->exceeds_a_core =
        (cpu_time - demand->cpu_time) * 100 > (now - demand->measured_at) * FLAT_OUT_PERCENT;
    demand->cpu_time = cpu_time;
    demand->measured_at = now;
}
