#include "sink/syslog/doubt.h"

#include <sys/param.h>

#include "base/memory.h"

/* By default Linux lets a receive buffer grow no larger than this, so any earlier bytes have
 * been read. */
#define MOST_UNREAD (6 * MIB)

void doubt_review(struct doubt *doubt, uint64_t arrived, enum doubt_flow flow, int64_t now)
{
    if (arrived - doubt->settled > MOST_UNREAD)
        doubt->settled = arrived - MOST_UNREAD;
    if (flow == DOUBT_ALL_ARRIVED)
        doubt->unread = 0;
    else if (flow == DOUBT_RECEIVER_FULL && doubt->unread == 0)
        doubt->unread = arrived - doubt->settled;

    if (now - doubt->watch_start >= doubt->time)
        doubt->settled = MAX(doubt->settled, MIN(doubt->watched, arrived - doubt->unread));
    if (doubt->settled >= doubt->watched) {
        doubt->watched = arrived;
        doubt->watch_start = now;
    }
}
