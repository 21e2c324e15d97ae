/* Makes file sinks take turns at the same files. At a reload, a sink that has been removed or
 * renamed finishes its backlog while its successor has already begun. If either rotates, they
 * write one at a time, in the order of their records. */
#pragma once

#include "sink/sink.h"

struct writer_turn;

/* For a sink about to open. `path_checksum` is that of its template.
 * Waits as sink_wait does, and gives NULL if that wait is ended. */
struct writer_turn *writer_turn_take(const struct sink_setup *setup, const char *folder,
                                     uint32_t path_checksum, bool is_exclusive,
                                     struct error *error);

/* Keeps the place of a removed sink, however late its thread opens it. It does not wait. */
struct writer_turn *writer_turn_hold_place(const struct cursor *cursor, const char *folder,
                                           uint32_t path_checksum, bool is_exclusive);

/* `position` is the first that the sink has not confirmed. */
void writer_turn_end(struct writer_turn *turn, uint64_t position);

/* Whether a sink with that template is open. */
bool writer_turn_is_taken(uint32_t path_checksum);
