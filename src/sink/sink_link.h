/* The runner's side of what sink.h offers a sink. */
#pragma once

#include <stdatomic.h>

#include "sink/sink.h"
#include "spool/cursor.h"

struct sink_link {
    struct cursor *cursor; /* NULL where there is no spool: `confirmed` then takes its place */
    _Atomic uint64_t confirmed;
    atomic_bool cancelled;
    int cancel_fd; /* readable once cancelled, to end a sink_wait */
};

bool sink_link_init(struct sink_link *link, struct cursor *cursor, struct error *error);
void sink_link_destroy(struct sink_link *link);

/* From any thread: makes every sink_wait fail, now and later. */
void sink_link_cancel(struct sink_link *link);
