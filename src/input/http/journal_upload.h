/* Detects the entries that an upload of the journal repeats.
 *
 * The uploader saves its place only after the reply, so it sends a broken upload again from its
 * start. Each entry is compared with the one in its place in that upload. Cursors are not compared
 * by their order, since a cloned or restored machine gives old numbers to new entries.
 *
 * Only a bookmark outlasts the process: how many entries were stored, and one hash of them all. So
 * many are then skipped on trust. If they prove to be others, the upload must be refused, and its
 * sender loses nothing, since the next try is stored whole.
 *
 * The memory is bounded. What it has forgotten is stored twice. An upload belongs to one thread,
 * which may be any. */
#pragma once

#include "spool/spool.h"

struct journal_upload;

/* Remembers the uploads that an earlier process left unfinished. */
void journal_upload_recall(struct spool *spool);

/* Deletes the bookmarks of the uploads that are over, which the next process would take for
 * unfinished ones. Call it at a stop, once no thread stores any more. */
void journal_upload_tidy(struct spool *spool);

/* `key` is a hash of the sender, the listener and the first entry. It replaces any earlier upload
 * with that key, even one whose connection still seems to be open. */
struct journal_upload *journal_upload_begin(uint64_t key);

/* Takes a hash of each entry in turn, and says whether that is on stable storage already. An entry
 * with no cursor has the hash 0, and is never taken for a repeat. */
bool journal_upload_repeats(struct journal_upload *upload, uint64_t entry);

/* Whether entries that were skipped on trust have proved to be others. At the body's end,
 * `is_last`, that includes too few to tell. The upload is then not remembered. */
bool journal_upload_has_diverged(struct journal_upload *upload, bool is_last);

/* Adds a bookmark to the batch that has the last of the first `count` entries that were not
 * repeats. */
void journal_upload_save(struct journal_upload *upload, uint64_t count,
                         struct batch_builder *batch);

/* Notes that the first `count` of the entries that were not repeats are now on stable storage. */
void journal_upload_note_safe(struct journal_upload *upload, uint64_t count);

/*
 * Ends the upload, after which the pointer is invalid. Only an upload that did not succeed is
 * remembered.
 */
void journal_upload_end(struct journal_upload *upload, bool has_succeeded);
