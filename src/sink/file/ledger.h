/* What a file sink knows for certain about its files, kept on stable storage.
 *
 * The ledger is a log of entries and of the sink's position. The newest entry for each path is
 * the one that counts. After a crash the sink formats the records from that position again, and
 * the entries tell it where in each file they would be. Any thread may call. */
#pragma once

#include "base/error.h"
#include "sink/file/ledger_entry.h"

#define LEDGER_SUFFIX ".ledger"

struct ledger;

struct ledger_state {
    uint64_t position;
    uint64_t sequence;     /* the highest that any entry has had */
    struct buffer entries; /* one for each path; the caller frees it */
};

/* Loads or makes the ledger at `path`, and fills in a zeroed state. Positions stored under another
 * spool's id read as 0. */
struct ledger *ledger_open(const char *path, const char *spool_id, struct ledger_state *state,
                           struct error *error);

/* Stores the entries, and a position unless that is 0, all or nothing, and waits for the disk.
 * After a failure every later call fails too. */
bool ledger_record(struct ledger *ledger, struct slice entries, uint64_t position,
                   struct error *error);

/* Appends what can be read of another sink's entries, with positions of 0. Changes nothing. */
void ledger_peek(const char *path, struct buffer *entries);

void ledger_close(struct ledger *ledger);
