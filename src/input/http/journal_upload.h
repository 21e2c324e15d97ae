/* Detects the entries that an upload of the journal repeats.
 *
 * The uploader saves its place only after the reply, so it sends a broken upload again from its
 * start. Each entry is compared with the one in its place in that upload. Cursors are not compared
 * by their order, since a cloned or restored machine gives old numbers to new entries.
 *
 * The memory is bounded, and ends with the process. What it has forgotten is stored twice. An
 * upload belongs to one thread, which may be any. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct journal_upload;

/* `key` is a hash of the sender and its first entry. It replaces any earlier upload with that key,
 * even one whose connection still seems to be open. */
struct journal_upload *journal_upload_begin(uint64_t key);

/* Takes a hash of each entry in turn, and says whether that is on stable storage already. An entry
 * with no cursor has the hash 0, and is never taken for a repeat. */
bool journal_upload_repeats(struct journal_upload *upload, uint64_t entry);

/* Notes that the first `count` of the entries that were not repeats are now on stable storage. */
void journal_upload_note_safe(struct journal_upload *upload, uint64_t count);

/*
 * Ends the upload, after which the pointer is invalid. Only an upload that did not succeed is
 * remembered.
 */
void journal_upload_end(struct journal_upload *upload, bool has_succeeded);
