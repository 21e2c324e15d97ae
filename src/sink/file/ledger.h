/* What a file sink knows for certain about its files, kept on stable storage.
 *
 * It is a log of facts, the newest for each path holding, and of the sink's position. After a crash
 * the sink formats the records from that position again, and the facts tell it where in each file
 * they would be. Any thread may call. */
#pragma once

#include "base/error.h"
#include "sink/file/fact.h"

struct ledger;

/* Loads or makes the ledger at `path`, and appends its facts, one for each path, to `facts`.
 * Positions stored under another spool's id read as 0. */
struct ledger *ledger_open(const char *path, const char *spool_id, uint64_t *position,
                           struct buffer *facts, struct error *error);

/* Stores the facts, and a position unless that is 0, all or nothing, and waits for the disk. After
 * a failure every later call fails too. */
bool ledger_record(struct ledger *ledger, struct slice facts, uint64_t position,
                   struct error *error);

void ledger_close(struct ledger *ledger);
