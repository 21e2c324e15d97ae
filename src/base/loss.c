#include "base/loss.h"

#include <inttypes.h>
#include <stdatomic.h>

#include "base/diag.h"

static const struct {
    const char *name;
    const char *description;
} causes[LOSS_CAUSE_COUNT] = {
    [LOSS_OVERSIZE] = {"oversize", "records cut for their size"},
    [LOSS_UNFINISHED] = {"unfinished", "records cut short by the end of their connection"},
    [LOSS_UDP_OVERRUN] = {"udp_overrun", "datagrams dropped by the kernel"},
    [LOSS_OVER_RATE] = {"over_rate", "records dropped because their sender was over its rate"},
    [LOSS_NOT_ALLOWED] = {"not_allowed", "connections and datagrams that were not allowed"},
    [LOSS_BROKEN_STREAM] = {"broken_stream", "connections closed for broken framing"},
    [LOSS_BROKEN_GELF] = {"broken_gelf", "GELF messages dropped as incomplete or damaged"},
    [LOSS_MALFORMED] = {"malformed", "records left out of HTTP requests as unreadable"},
    [LOSS_SPLIT] = {"split", "long records sent in parts"},
    [LOSS_OVERFLOWED] = {"overflowed", "records sent to an overflow file"},
    [LOSS_REFUSED] = {"refused", "records set aside because their destination refused them"},
    [LOSS_REJECTED] = {"rejected", "records that an OTLP receiver rejected in a partial success"},
    [LOSS_UNDECIDED] = {"undecided", "records set aside because a filter could not decide"},
    [LOSS_SKIPPED] = {"skipped", "records given up to make room in the spool"},
    [LOSS_FORGOTTEN] = {"forgotten", "records discarded on request"},
    [LOSS_ROLLED_BACK] = {"rolled_back", "records that a destination had taken and then lost"},
    [LOSS_DAMAGED] = {"damaged", "damaged stretches of the spool skipped"},
    [LOSS_UNWRITABLE] = {"unwritable", "records that could not be spooled at the stop"},
};

static _Atomic uint64_t totals[LOSS_CAUSE_COUNT];

void loss_add(enum loss_cause cause, uint64_t count)
{
    totals[cause] += count;
}

void loss_retract(enum loss_cause cause, uint64_t count)
{
    totals[cause] -= count;
}

uint64_t loss_total(enum loss_cause cause)
{
    return totals[cause];
}

const char *loss_name(enum loss_cause cause)
{
    return causes[cause].name;
}

const char *loss_description(enum loss_cause cause)
{
    return causes[cause].description;
}

void loss_report(void)
{
    for (enum loss_cause cause = 0; cause < LOSS_CAUSE_COUNT; cause++) {
        if (loss_total(cause))
            diag(DIAG_WARNING, "%s: %" PRIu64, loss_description(cause), loss_total(cause));
    }
}
