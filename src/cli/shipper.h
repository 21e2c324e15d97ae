/* The work of `send`: passes a message, or the lines of standard input, to a receiver.
 *
 * Over RELP it connects again after a failure, and resends what was not acknowledged. The other
 * schemes cannot tell what a failure lost, so one ends the run. With no timeout set, it keeps
 * trying while more input may come, as from `tail -F`. Once none can, it gives up at once on a
 * receiver that it never reached, and after a minute on one that it did.
 *
 * SIGTERM, SIGINT or SIGHUP ends the reading, and leaves five seconds to deliver the whole lines
 * that were read. A second signal ends the run. */
#pragma once

#include "net/endpoint.h"
#include "net/tls.h"
#include "record/record.h"

struct shipment {
    struct endpoint to;
    struct tls_context *tls; /* for the schemes that need it */
    struct record record;    /* all but the time and the message */
    const char *message;     /* NULL for standard input */
    int64_t timeout;         /* how long to go on with nothing delivered; 0 if not set */
    uint64_t max_record;     /* as for syslog_client_limit; a longer message goes in parts */
};

/* Returns whether all of the input was read and delivered, and has reported how much if not. Blocks
 * the signals it acts on. */
bool shipper_run(const struct shipment *shipment);
