/* Adds history to a store from outside the server, whether or not one is running.
 *
 * Records are committed together with notes, in which the caller says how far it has read each
 * input. After a kill, a power cut or a failure, the store has exactly the records that were added
 * before its notes were set. Notes outlast the records, so retention makes no input look new.
 *
 *     open, then (add... note)..., then commit, then close
 *
 * All calls are for one thread, and may block. Blocks are compressed on all cores meanwhile. After
 * a failure, only close may be called. */
#pragma once

#include "base/error.h"
#include "record/record.h"
#include "sink/store/store_settings.h"

/* The longest key, and the longest note. Each is stored for good, so shorter is better. */
enum { STORE_NOTE_LONGEST = 255 };

struct store_import;

/* Makes the folder if it is missing. Imports into one store take turns: while another is open, this
 * waits if it `may_wait`, and else fails with EWOULDBLOCK. Borrows the settings until the close. */
struct store_import *store_import_open(const struct store_settings *settings, bool may_wait,
                                       struct error *error);

typedef void store_note_visitor(void *context, struct slice key, struct slice note);

/* Lends the latest note of each key, in no particular order. Those set since the open count too. */
void store_import_list_notes(const struct store_import *import, store_note_visitor *visit,
                             void *context);

/* Copies the record. The store gives it an id, and its own `time` as `received`. */
void store_import_add(struct store_import *import, const struct record *record);

/* Replaces the key's note, and says that the notes now account for every record added. Only here
 * can a block end, so call it after each megabyte or so of records. It is cheap. */
bool store_import_note(struct store_import *import, struct slice key, struct slice note,
                       struct error *error);

/* Makes all that has been noted durable and searchable. Every record added must have been noted.
 * Full blocks are committed without it, and it ends a block early, so call it only at the end or on
 * an interrupt, and not for each input. */
bool store_import_commit(struct store_import *import, struct error *error);

/* Drops what is not committed. Accepts NULL. */
void store_import_close(struct store_import *import);
