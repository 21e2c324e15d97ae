/* Keeps a sink's spool position in its row of the table `cursors`. */
#pragma once

#include "sink/sqlite/sqlite_call.h"
#include "sink/stored_position.h"

/* Outside a transaction: reads the row, mends it if need be, and moves the sink to it. */
bool sqlite_position_resume(sqlite3 *db, const struct sink_setup *setup,
                            struct position_keeper *keeper, struct error *error);

/* Call this in the transaction that stores the records before `position`. */
bool sqlite_position_save(sqlite3 *db, const struct sink_setup *setup,
                          struct position_keeper *keeper, uint64_t position, struct error *error);
