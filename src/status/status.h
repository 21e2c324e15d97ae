/* The server's state at one moment, and the ways to show it. All counts are since it started. */
#pragma once

#include "base/loss.h"
#include "base/notice.h"
#include "config/certificates.h"
#include "input/activity.h"
#include "input/file/file_follower.h"
#include "record/mask/mask.h"
#include "sink/runner/record_counts.h"
#include "sink/runner/sink_health.h"
#include "status/alert_status.h"

struct input_status {
    const char *name;
    char *listen; /* its URLs, separated by spaces; empty once it has left the configuration */
    const struct traffic *traffic;
    const struct buffer *patterns; /* of its files, each with a NUL; or NULL */
    struct file_progress progress;
};

struct rule_status {
    const char *name;
    uint64_t matched;
    uint64_t undecided;
};

struct sink_status {
    const char *name;
    const char *type; /* NULL for one that has been removed, and still has a backlog */
    struct sink_account account;
    struct sink_condition condition;
    int64_t oldest_waiting; /* when the backlog's oldest record was received, or 0 */
};

/*
 * `received` is the sum over the inputs. Together with the records that alerts raise, it equals
 * spool.appended + held.
 */
struct status {
    int64_t now;
    int64_t started;
    size_t reactors;
    uint64_t received;
    uint64_t held;       /* read, and waiting for room in the spool */
    struct error holdup; /* why reading has stopped; its text is empty if it has not */
    struct spool_usage spool;
    uint64_t losses[LOSS_CAUSE_COUNT];
    struct notice_list warnings;
    const struct certificate_list *certificates;
    struct mask_list masks; /* borrowed */

    struct activity activity;
    struct input_status *inputs;
    size_t input_count;
    const struct traffic **senders; /* the busiest first */
    size_t sender_count;
    size_t limited_count;
    struct rule_status *rules;
    size_t rule_count;
    struct alert_status *alerts;
    size_t alert_count;
    struct sink_status *sinks;
    size_t sink_count;
};

/* Fills in `senders` from the activity. */
void status_rank_senders(struct status *status);

/* Counts the `senders` that a rate holds back, and adds a warning for each of the busiest. */
void status_warn_of_limits(struct status *status);

void status_release(struct status *status);

/* A sink that has been removed is not expected to deliver. */
static inline bool status_is_stuck(const struct sink_status *sink)
{
    return sink->type && sink->condition.stuck;
}

/* Whether no sink is stuck, and reading has not stopped. */
bool status_is_healthy(const struct status *status);

void status_write_text(const struct status *status, struct buffer *out);
void status_write_json(const struct status *status, struct buffer *out);

/*
 * Writes Prometheus's text format. The output holds no text from a sender, and names no sender.
 * Only the main thread may call.
 */
void status_write_metrics(const struct status *status, struct buffer *out);
