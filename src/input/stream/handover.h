/* Carries plain TCP connections from one server to the next. systemd holds their descriptors, and a
 * file holds what was known of each, with its unfinished frame.
 *
 * SIGTERM does not say whether a start will follow. A connection that does not come back has ended,
 * and its unfinished frame then becomes a cut record at the next start. */
#pragma once

#include "input/reactor_pool.h"

struct descriptor_list {
    int *items;
    size_t count;
};

/* Writes the file, and gives the descriptors to be stored, which stay open until the pool is freed.
 * The pool must have been drained and joined. If this fails, the connections end as at any stop. */
struct descriptor_list handover_save(struct reactor_pool *pool, const char *path);

/* The pool must be paused. This takes over the connections that have come back, ends the others,
 * and removes the file. Call carry_over_judge afterwards, to apply the new settings. */
void handover_restore(struct reactor_pool *pool, const char *path,
                      struct descriptor_list connections, const struct input *inputs,
                      size_t input_count);

/* Fails for a file that cannot be read, or is from a later release. */
bool handover_check(const char *path, struct error *error);
