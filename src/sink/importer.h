/* What a type of sink implements so that `logpond import` can add history to it, from outside the
 * server and whether or not one is running.
 *
 * Records are committed together with notes, in which the caller says how far it has read each
 * input. After a kill, a power cut or a failure, the sink has exactly the records that were added
 * before its notes were set. Notes outlast the records, so retention makes no input look new.
 *
 *     open, then (add... note)..., then commit, then close
 *
 * All calls are for one thread, and may block. After a failure, only close may be called. */
#pragma once

#include "base/error.h"
#include "record/record.h"
#include "sink/retention/retention.h"

/* The longest key, and the longest note. Each is stored for good, so shorter is better. */
enum { IMPORTER_NOTE_LONGEST = 255 };

/* Imported records have ids from here on, and those that the server stores have lower ones. */
#define IMPORTER_FIRST_ID (INT64_C(1) << 52)

typedef void importer_note_visitor(void *context, struct slice key, struct slice note);

struct importer_type {
    struct retention (*retention)(const void *settings);

    /* Imports into one sink take turns: while another is open, this waits if it `may_wait`, and
     * else fails with EWOULDBLOCK. Borrows the settings until the close. */
    void *(*open)(const void *settings, bool may_wait, struct error *error);

    /* Lends the latest note of each key, in no particular order. */
    void (*list_notes)(void *importer, importer_note_visitor *visit, void *context);

    /* Copies the record, with both its times, and gives it an id. */
    void (*add)(void *importer, const struct record *record);

    /* Replaces the key's note, and says that the notes now account for every record added. Only
     * here can a block end, so call it after each megabyte or so of records. It is cheap. */
    bool (*note)(void *importer, struct slice key, struct slice note, struct error *error);

    /* The bytes that count against `keep-size`: those at the open, and the blocks written since. */
    uint64_t (*size)(void *importer);

    /* Makes all that has been noted durable and searchable. Every record added must have been
     * noted. Full blocks are committed without it, and a call ends a block early. */
    bool (*commit)(void *importer, struct error *error);

    /* Drops what is not committed. */
    void (*close)(void *importer);
};
