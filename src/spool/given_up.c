#include "spool/given_up.h"

#include <sys/param.h>

#include "base/loss.h"

void given_up_add(struct given_up *given_up, struct spool_range range)
{
    loss_add(LOSS_SKIPPED, range.end - range.first);
    if (range.end > given_up->end)
        given_up->end = range.end;
    /* Joining keeps the list short, however long the sink is stuck. */
    struct spool_range *ranges = (void *)given_up->ranges.data;
    for (size_t i = given_up->ranges.length / sizeof *ranges; i-- > 0;) {
        if (ranges[i].end == range.first) {
            ranges[i].end = range.end;
            return;
        }
    }
    buffer_append_bytes(&given_up->ranges, &range, sizeof range);
}

void given_up_confirm(struct given_up *given_up, struct spool_range confirmed)
{
    struct spool_range *ranges = (void *)given_up->ranges.data;
    size_t kept = 0;
    for (size_t i = 0; i < given_up->ranges.length / sizeof *ranges; i++) {
        struct spool_range range = ranges[i];
        loss_retract(LOSS_SKIPPED, spool_range_overlap(range, confirmed));
        if (range.end > confirmed.end)
            ranges[kept++] = (struct spool_range){MAX(range.first, confirmed.end), range.end};
    }
    given_up->ranges.length = kept * sizeof *ranges;
}
