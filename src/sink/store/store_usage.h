/* What `status` shows of a store. */
#pragma once

#include "sink/sink_storage.h"
#include "sink/store/store_folder.h"

/* How many records came in about the last day. It starts from what the files show, and then counts
 * by the steady clock, since retention and a wrong clock both make the files misleading. A zeroed
 * struct has yet to start. */
struct store_growth {
    double records;
    double span;
    int64_t counted_at; /* on the steady clock */
    int64_t next_id;    /* at that time */
};

struct sink_storage store_usage(const struct store_folder *folder, struct retention retention,
                                struct store_growth *growth);
