/* What the alerts are doing at one moment, and the ways to show it. */
#pragma once

#include "alert/watch.h"
#include "base/buffer.h"

enum { ALERT_STATUS_MOST_GROUPS = 50 };

struct alert_status {
    const struct alert *alert;
    struct watch_counts counts;
    struct buffer groups_json; /* a JSON array of the groups that began to fire first */
    struct buffer groups_text; /* the same as lines, escaped */
};

struct alert_status alert_status_take(const struct alert *alert, struct watch *watch);
void alert_status_release(struct alert_status *status);

void alert_status_write_json(const struct alert_status *alerts, size_t count, struct buffer *out);

/* Lists up to `most_groups` of the firing groups of each alert. */
void alert_status_write_text(const struct alert_status *alerts, size_t count, size_t most_groups,
                             struct buffer *out);
