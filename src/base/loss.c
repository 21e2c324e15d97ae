#include "base/loss.h"

#include <inttypes.h>
#include <stdatomic.h>

#include "base/diag.h"

static const char *const descriptions[LOSS_CAUSE_COUNT] = {
    [LOSS_OVERSIZE] = "records cut for their size",
    [LOSS_UNFINISHED] = "records cut short by the end of their connection",
    [LOSS_UDP_OVERRUN] = "datagrams dropped by the kernel",
    [LOSS_NOT_ALLOWED] = "connections and datagrams that were not allowed",
    [LOSS_BROKEN_STREAM] = "connections closed for broken framing",
    [LOSS_DATAGRAM_CUT] = "records cut to fit a datagram",
    [LOSS_OVERFLOWED] = "records sent to an overflow file",
    [LOSS_SKIPPED] = "records given up to make room in the spool",
    [LOSS_DAMAGED] = "damaged stretches of the spool skipped",
    [LOSS_UNWRITABLE] = "records that could not be spooled at the stop",
};

static _Atomic uint64_t totals[LOSS_CAUSE_COUNT];

void loss_add(enum loss_cause cause, uint64_t count)
{
    totals[cause] += count;
}

uint64_t loss_total(enum loss_cause cause)
{
    return totals[cause];
}

void loss_report(void)
{
    for (enum loss_cause cause = 0; cause < LOSS_CAUSE_COUNT; cause++) {
        if (loss_total(cause))
            diag(DIAG_WARNING, "%s: %" PRIu64, descriptions[cause], loss_total(cause));
    }
}
