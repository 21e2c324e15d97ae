/* A token bucket for each sender that has a rate, shared by all reactors. Any thread may call.
 *
 * A bucket holds the records of its rate's period and of one second more, so a sender that keeps to
 * its rate may bunch them as it likes. The number of buckets is fixed. A new sender gets a full
 * one, in place of one that is little used, so no crowd of addresses makes it forget a flooder.
 *
 * `now` is on the steady clock. */
#pragma once

#include "input/rate/rate.h"
#include "net/address.h"

struct rate_limiter;

struct bucket_key {
    struct address peer;
    uint64_t scope; /* tells one address's buckets apart */
};

/* Which bucket a sender draws on. Another rate means another bucket. */
struct quota {
    struct bucket_key key;
    struct rate rate; /* the calls below need a count */
};

struct rate_limiter *rate_limiter_new(void);

/* Accepts NULL. */
void rate_limiter_free(struct rate_limiter *limiter);

/* For a sender that can wait: how many records it may send now. With 0, it sets `wait` to the time
 * until it may send again. */
uint64_t rate_limiter_allowance(struct rate_limiter *limiter, const struct quota *quota,
                                int64_t now, int64_t *wait);

/* Counts records that were taken in. Any beyond the allowance lengthen the next wait. */
void rate_limiter_charge(struct rate_limiter *limiter, const struct quota *quota, int64_t now,
                         uint64_t records);

/* For a sender that cannot wait: charges as many of the records as it may send, and gives that
 * number. */
uint64_t rate_limiter_take(struct rate_limiter *limiter, const struct quota *quota, int64_t now,
                           uint64_t records);

/* Changes the count of a sender's connections that wait for their rate, and gives the new count. */
size_t rate_limiter_add_waiting(struct rate_limiter *limiter, const struct address *peer,
                                int change);
