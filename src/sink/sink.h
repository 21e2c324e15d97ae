/* What a type of sink implements. Adding one takes a file and a row in sink_types.c.
 *
 * A runner gives each sink a thread, on which it may block, and makes all these calls there:
 *
 *     open, then (write... flush [commit])..., then close
 *
 * Positions are record numbers in the spool. They rise, with gaps. A sink calls sink_confirm when
 * its destination has records for good, and only that lets the spool forget them.
 *
 * After any failure the runner reports the error, closes the sink, waits, opens it again and
 * resumes at the last confirmed position. So a sink need not retry by itself.
 *
 * Nor need it find out which record a destination refuses. It fails with one of the codes below,
 * and the runner offers fewer and fewer records at a time, and sets aside the one at fault. */
#pragma once

#include <errno.h>
#include <stdint.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/memory.h"
#include "config/setting.h"
#include "record/format/format.h"
#include "record/record.h"
#include "record/time/zone.h"
#include "sink/retention/timeline.h"
#include "sink/sink_claims.h"

/* Codes for the error of `write`, `flush` or `commit`. */
enum {
    /* The destination says that one of the unconfirmed records is at fault. The sink has dropped
     * them all, and stays open: the runner goes on from the confirmed position. */
    SINK_REFUSED = EBADMSG,
    /* The destination failed on them, and did not say why. It may be a record, or an outage. The
     * sink is closed, as after any other failure. */
    SINK_PERHAPS_REFUSED = ENOMSG
};

/* A sink's handle on its runner. */
struct sink_link;

/* Valid from open until close. */
struct sink_setup {
    const char *name;
    const void *settings;    /* the struct that the type's table filled */
    const struct zone *zone; /* the server's */
    const char *spool_id;    /* positions mean nothing under another id */
    const char *state_dir;   /* a folder for the sink's own notes; NULL if the spool is temporary */
    uint64_t start;          /* the first position that is not confirmed */
    uint64_t fresh;          /* no record from here on can have been written before */
    unsigned failures;       /* since the sink last worked */
    struct timeline *timeline;
    struct sink_link *link;
};

struct sink_moment {
    int64_t now;       /* on the wall clock */
    uint64_t position; /* everything before it has been flushed */
    bool caught_up;    /* else records received before `now` are still to come */
};

/* An open sink. Each type embeds this in a struct of its own. */
struct sink {
    const struct sink_ops *ops;

    /* For a type that `replays`. Its open and flush say here whether the destination may already
     * hold some of the records that come next. */
    bool is_replaying;
};

/* The commit policy of a sink that has no `commit_due`. */
#define SINK_COMMIT_DELAY (100 * MILLISECOND)

/* A sink needs `write`, `close`, and either `flush` or `commit`. */
struct sink_ops {
    /* Borrows the record until it returns. It may buffer, up to a bound of its own. */
    bool (*write)(struct sink *sink, const struct record *record, struct error *error);

    /* Every record before `position` has been offered: pass on what is buffered. Called whenever
     * the sink has caught up, and before every commit. */
    bool (*flush)(struct sink *sink, uint64_t position, struct error *error);

    /* For sinks whose flush does not confirm: make everything before `position` safe, and confirm
     * it. That may end in the background unless `wait` is set. */
    bool (*commit)(struct sink *sink, uint64_t position, bool wait, struct error *error);

    /* When to commit, on the steady clock. Records have waited for a commit `since` then. With
     * `frees_segment`, a commit now would let the spool delete a segment, perhaps before it has had
     * to sync it. The runner commits sooner if the spool is short of space. */
    int64_t (*commit_due)(struct sink *sink, int64_t since, bool frees_segment);

    /* Work that time alone makes due, such as retention. Called after open, after each commit, and
     * when the wall clock reaches the `due` that it last set, which starts as NEVER. It does a
     * bounded amount, and sets `due` to now if more is left. */
    bool (*maintain)(struct sink *sink, struct sink_moment moment, int64_t *due,
                     struct error *error);

    /* Frees the sink, and drops what it has not confirmed. */
    void (*close)(struct sink *sink);

    /* Whether a commit during a trial (see sink_is_on_trial) leaves nothing at the destination. */
    bool takes_back_trials;
};

struct cursor;
struct importer_type;
struct source_type;

/* A type needs its name, its settings and `open`. */
struct sink_type {
    const char *name;
    const struct setting *settings;
    size_t settings_size;

    /* The name in src/library of a library that only this type calls. It is loaded only if such
     * a sink is configured, which saves memory. */
    const char *library;

    /* The sink finds its place after a crash by making the same bytes again. So if its settings
     * have changed meanwhile, the runner keeps to the old ones while the sink `is_replaying`. */
    bool replays;

    /* How to search what the sink has stored: see query/source.h. */
    const struct source_type *source;

    /* How to add history to it: see importer.h. */
    const struct importer_type *importer;

    /* Fills in the claims. A setting that is missing or has a mistake is still zero. */
    void (*claim)(const void *settings, struct sink_claims *claims);

    /* Finds the mistakes that no one key shows, once each has been read. Changes nothing. */
    bool (*check)(const void *settings, struct error *error);

    /* Finds what on this machine keeps the settings from ever working, such as a missing program.
     * `logpond check`, a start and a reload all refuse that. Changes nothing. */
    bool (*probe)(const void *settings, struct error *error);

    /* Makes the claimed files before the server listens, for programs that expect to find them. A
     * failure stops nothing, since `open` meets it again. It is also called at a reload, while the
     * sink may be open with its earlier settings. */
    bool (*prepare)(const void *settings, struct error *error);

    /* Optional. The main thread calls the first when a sink is removed, so that no successor
     * overtakes its backlog. The second follows once it has finished or failed. Neither may block.
     */
    void *(*hold_place)(const void *settings, const struct cursor *cursor);
    void (*release_place)(void *place);

    /* A sink that stores its own position confirms it here, and is not sent what comes before. */
    struct sink *(*open)(const struct sink_setup *setup, struct error *error);
};

/* Everything before `position` is delivered for good. Any thread may call. */
void sink_confirm(struct sink_link *link, uint64_t position);

/* The record at `position` is delivered for good, though an earlier one is not. It is not offered
 * again while the server runs. Only the sink's own thread may call. */
void sink_confirm_ahead(struct sink_link *link, uint64_t position);

/* The destination has named the record at `position` as one that it will never take. It is set
 * aside with no search, once the sink has failed with SINK_REFUSED or is opened again. Only the
 * sink's own thread may call. */
void sink_refuse(struct sink_link *link, uint64_t position, const char *reason);

/* The highest position confirmed so far. Any thread may call. */
uint64_t sink_confirmed(struct sink_link *link);

/* Whether the record in hand is offered out of turn, only to learn if the destination takes any.
 * Its position is later than those that follow, and sink_confirm is ignored meanwhile. */
bool sink_is_on_trial(const struct sink_link *link);

/* A sink that makes a line of each record calls sink_use_format in `open`, and sink_append_line
 * in `write` for the record in hand. While the sink is busy, other threads make its lines ahead
 * of it. */
void sink_use_format(struct sink_link *link, const struct format *format,
                     struct format_options options);
void sink_append_line(struct sink_link *link, const struct record *record, struct buffer *out);

/* Waits until `fd` is ready for poll's `events`. Fails after `timeout` microseconds (ETIMEDOUT),
 * which may be NEVER, or when the server will wait no longer for this sink (ECANCELED), with that
 * cause in errno. With an `fd` of -1 it only waits. A sink that could block for long does so here.
 */
bool sink_wait(struct sink_link *link, int fd, short events, int64_t timeout);

/* A sink_wait that lasts this long shows the sink as stuck, and a reload may then end it. */
#define SINK_STALL_TIME (5 * SECOND)

/* A sink counts as stuck if a sink_wait lasts SINK_STALL_TIME, or if it has records and confirms
 * none for 15 seconds. This call suspends both rules until `delay` from now, for work that has a
 * timeout of its own. */
void sink_expect_delay(struct sink_link *link, int64_t delay);

/* For a sink whose destination has taken nothing for SINK_STALL_TIME, over many short waits: shows
 * it as stuck until the call that it is in returns. `cause` is NULL if none is known. Call it
 * before each further wait; it fails with ECANCELED once other settings are waiting. */
bool sink_stall(struct sink_link *link, const struct error *cause);
