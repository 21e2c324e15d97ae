#include "status/status.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/spelling.h"

enum { MOST_LIMIT_WARNINGS = 20 };

static int busiest_first(const void *left, const void *right)
{
    const struct traffic *a = *(const struct traffic *const *)left;
    const struct traffic *b = *(const struct traffic *const *)right;
    if (a->records != b->records)
        return a->records > b->records ? -1 : 1;
    return strcmp(a->name, b->name);
}

void status_rank_senders(struct status *status)
{
    const struct traffic_table *table = &status->activity.senders;
    status->senders = memory_resize(NULL, table->names.count, sizeof(struct traffic *));
    const struct traffic *traffic;
    TAILQ_FOREACH (traffic, &table->by_age, link)
        status->senders[status->sender_count++] = traffic;
    qsort(status->senders, status->sender_count, sizeof(struct traffic *), busiest_first);
}

void status_warn_of_limits(struct status *status)
{
    for (size_t i = 0; i < status->sender_count; i++) {
        const struct traffic *sender = status->senders[i];
        if (!traffic_is_limited(sender) || ++status->limited_count > MOST_LIMIT_WARNINGS)
            continue;
        struct error warning;
        if (sender->dropped)
            error_set(&warning, "%s is over its rate, and has had %" PRIu64 " record%s dropped",
                      sender->name, sender->dropped, spelling_plural(sender->dropped));
        else
            error_set(&warning, "%s is over its rate, and is being slowed", sender->name);
        notice_list_add(&status->warnings, "rate", sender->name, warning.text);
    }
}

void status_release(struct status *status)
{
    for (size_t i = 0; i < status->input_count; i++)
        free(status->inputs[i].listen);
    for (size_t i = 0; i < status->alert_count; i++)
        alert_status_release(&status->alerts[i]);
    free(status->alerts);
    free(status->inputs);
    free(status->senders);
    free(status->rules);
    free(status->sinks);
    notice_list_free(&status->warnings);
    activity_free(&status->activity);
}

bool status_is_healthy(const struct status *status)
{
    for (size_t i = 0; i < status->sink_count; i++) {
        if (status_is_stuck(&status->sinks[i]))
            return false;
    }
    return status->holdup.text[0] == '\0';
}
