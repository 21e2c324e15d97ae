/* The records that a range of `time` leaves out although they were received in it, as those of a
 * device with a wrong clock are. */
#pragma once

#include "base/buffer.h"
#include "query/search.h"
#include "query/statement.h"

/* Appends a sentence for the user that counts them and names their hosts, or nothing if there are
 * none. The sentence is safe to print, and the caller adds how to search by the time of receipt.
 * `is_unknown` says that it found none before the search's time ran out. Only records that
 * pass the stages of `statement` count, unless that is NULL. */
bool left_out_describe(struct search *search, const struct query *query,
                       const struct statement *statement, struct buffer *note, bool *is_unknown,
                       struct error *error);
