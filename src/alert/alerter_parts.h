/* What the alerter's own files share. Its monitor guards all of it, and is taken before any lock of
 * the spool. */
#pragma once

#include "alert/alerter.h"
#include "base/thread.h"
#include "spool/cursor.h"

struct running_alert {
    const struct alert *alert;
    struct watch *watch;
    uint32_t id; /* stands for it in the keys of its state */
    bool wants_troubles;
    uint64_t evicted;   /* the watch's count of evictions at the last review */
    int64_t evicted_at; /* on the steady clock; 0 while there is no warning of it */
};

struct alerter {
    struct spool *spool;
    struct pipeline *pipeline;
    struct monitor monitor;
    _Atomic bool is_pausing;
    bool is_configured;
    struct running_alert *alerts;
    size_t count;

    struct cursor *cursor; /* NULL while there is no thread */
    pthread_t thread;
    int64_t stop_by;   /* on the steady clock; NEVER until it is to stop */
    uint64_t position; /* all before this has been fed */
    int64_t time;      /* how far the watches have got, on the wall clock */
    int64_t fed_at;    /* when they last had records, on the steady clock */

    struct batch_builder next;    /* what has gathered for the next checkpoint */
    struct batch_builder refused; /* a checkpoint that waits for the spool */
    uint64_t serial;              /* of the last checkpoint that was appended */
    uint64_t saved_position;      /* records before this are covered by a checkpoint */
    int64_t saved_at;             /* on the steady clock */
    size_t saved_size;
};

/* alerter_checkpoint.c */
void checkpoint_add_notice(void *context, const struct alert_notice *notice);

/* Adds the changes of one alert's state to the next checkpoint. */
void checkpoint_add_state(struct alerter *alerter, const struct running_alert *running);

/* Stores enough of an alert to resolve its firing groups if a later start no longer has the
 * alert. */
void checkpoint_add_definition(struct alerter *alerter, const struct running_alert *running);

/* Loads the last run's alerts into `alerter->alerts`. They have no watches, and the caller must
 * free them. */
void checkpoint_load_definitions(struct alerter *alerter);

/* Has the next checkpoint delete the stored state of alerts that are gone. */
void checkpoint_drop_stale(struct alerter *alerter);

void checkpoint_restore(struct alerter *alerter, const struct running_alert *running);

/* Where reading goes on after a start. */
uint64_t checkpoint_position(struct alerter *alerter);

/* Makes a checkpoint if it is due, and lets go of the records that are no longer needed. Returns
 * whether it should be called again very soon. */
bool checkpoint_tend(struct alerter *alerter);

/* alerter_configure.c. Warns while an alert is at its bound on memory. */
void alerter_review_memory(struct alerter *alerter);
