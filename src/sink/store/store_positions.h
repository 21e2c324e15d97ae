/* The notes of the server's frames: the position of each sink that has lately written the store,
 * the latest first. A sink that was renamed thus finds its own if its name returns. */
#pragma once

#include "base/buffer.h"
#include "sink/stored_position.h"

/* Gives zeros if the notes have none for this sink and spool. */
struct stored_position store_positions_find(struct slice notes, const struct sink_setup *setup);

/* Puts the sink's position in the notes, in place of any earlier one. */
void store_positions_set(struct buffer *notes, const struct sink_setup *setup,
                         struct stored_position position);
