/* The alerts that run, and what becomes of them when the configuration changes. */
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "alert/alerter_parts.h"
#include "alert/condition.h"
#include "base/memory.h"
#include "base/notice.h"
#include "record/priority.h"

#define MEMORY_WARNING "alert_memory"
#define MEMORY_WARNING_LASTS HOUR

static struct running_alert *find(struct running_alert *alerts, size_t count, uint32_t id)
{
    for (size_t i = 0; i < count; i++) {
        if (alerts[i].id == id)
            return &alerts[i];
    }
    return NULL;
}

static bool is_among(const struct alert *alert, struct alert *const *alerts, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(alerts[i]->name, alert->name) == 0)
            return alert_fingerprint(alerts[i]) == alert_fingerprint(alert);
    }
    return false;
}

/* Gives the id of the next of `alerts`, and with it the state. Several old alerts may have its
 * `query` and `when`. It takes over from the one with its name, or else from one that is gone,
 * since that is a rename. */
static uint32_t choose_id(const struct alerter *alerter, struct alert *const *alerts, size_t count,
                          struct running_alert *old, size_t old_count)
{
    const struct alert *alert = alerts[alerter->count];
    uint32_t id = alert_fingerprint(alert);
    const struct running_alert *renamed = NULL;
    for (size_t i = 0; i < old_count; i++) {
        if (alert_fingerprint(old[i].alert) != id)
            continue;
        if (strcmp(old[i].alert->name, alert->name) == 0)
            return old[i].id;
        if (!renamed && !is_among(old[i].alert, alerts, count) &&
            !find(alerter->alerts, alerter->count, old[i].id))
            renamed = &old[i];
    }
    while (find(alerter->alerts, alerter->count, id) || find(old, old_count, id))
        id++;
    return renamed ? renamed->id : id;
}

static void copy_key(void *watch, struct slice key, struct slice value)
{
    watch_restore(watch, key, value);
}

/* Resolves the firing groups of an alert that was removed, so that "firing" is not their last
 * notice. */
static void resolve_all(struct alerter *alerter, struct running_alert *gone)
{
    if (!gone->watch) {
        gone->watch = watch_new(gone->alert, checkpoint_add_notice, alerter);
        checkpoint_restore(alerter, gone);
        watch_skip(gone->watch, clock_wall());
    }
    watch_forget(gone->watch, NULL, 0);
}

void alerter_configure(struct alerter *alerter, struct alert *const *alerts, size_t count)
{
    if (!alerter->is_configured)
        checkpoint_load_definitions(alerter);
    struct running_alert *old = alerter->alerts;
    size_t old_count = alerter->count;
    alerter->alerts = memory_resize(NULL, count, sizeof *alerter->alerts);
    for (alerter->count = 0; alerter->count < count; alerter->count++) {
        const struct alert *alert = alerts[alerter->count];
        struct running_alert fresh = {.alert = alert,
                                      .watch = watch_new(alert, checkpoint_add_notice, alerter),
                                      .id = choose_id(alerter, alerts, count, old, old_count),
                                      .wants_troubles = condition_names_troubles(alert->condition)};
        const struct running_alert *earlier = find(old, old_count, fresh.id);
        if (earlier && earlier->watch) {
            checkpoint_add_state(alerter, earlier);
            watch_save(earlier->watch, true, copy_key, fresh.watch);
        } else {
            checkpoint_restore(alerter, &fresh);
        }
        checkpoint_add_definition(alerter, &fresh);
        alerter->alerts[alerter->count] = fresh;
    }
    for (size_t i = 0; i < old_count; i++) {
        if (!find(alerter->alerts, count, old[i].id))
            resolve_all(alerter, &old[i]);
        notice_withdraw(MEMORY_WARNING, old[i].alert->name);
        watch_free(old[i].watch);
        if (!alerter->is_configured)
            alert_free((struct alert *)old[i].alert);
    }
    free(old);
    checkpoint_drop_stale(alerter);
    alerter->is_configured = true;
}

struct watch *alerter_watch(const struct alerter *alerter, size_t index)
{
    return alerter->alerts[index].watch;
}

void alerter_review_memory(struct alerter *alerter)
{
    for (size_t i = 0; i < alerter->count; i++) {
        struct running_alert *running = &alerter->alerts[i];
        const char *name = running->alert->name;
        uint64_t evicted = watch_counts(running->watch).evicted;
        if (evicted > running->evicted) {
            running->evicted = evicted;
            running->evicted_at = clock_steady();
            notice_raise(MEMORY_WARNING, name,
                         "alert \"%s\" has more groups than its memory holds, and drops some; "
                         "narrow its query, or group by a field with fewer values",
                         name);
        } else if (running->evicted_at &&
                   clock_steady() > running->evicted_at + MEMORY_WARNING_LASTS) {
            running->evicted_at = 0;
            notice_withdraw(MEMORY_WARNING, name);
        }
    }
}

bool alerter_wants_troubles(const struct alerter *alerter)
{
    bool wants = false;
    for (size_t i = 0; i < alerter->count; i++)
        wants |= alerter->alerts[i].wants_troubles;
    return wants;
}

void alerter_report_trouble(struct alerter *alerter, uint8_t severity, const char *kind,
                            const char *subject, const char *text)
{
    char host[HOST_NAME_MAX + 1] = {0};
    gethostname(host, sizeof host - 1);
    const struct field fields[] = {{SLICE("kind"), slice_from_text(kind), FIELD_TEXT},
                                   {SLICE("subject"), slice_from_text(subject), FIELD_TEXT}};
    /* The present time would take the watches past a backlog that they have yet to read. */
    struct record record = {.time = alerter->time,
                            .received = alerter->time,
                            .facility = FACILITY_DAEMON,
                            .severity = severity,
                            .peer = SLICE("127.0.0.1"),
                            .input = SLICE(ALERT_OWN_INPUT),
                            .host = slice_from_text(host),
                            .app = SLICE("logpond"),
                            .message = slice_from_text(text),
                            .raw = slice_from_text(text),
                            .fields = fields,
                            .field_count = COUNT_OF(fields)};
    for (size_t i = 0; i < alerter->count; i++) {
        if (alerter->alerts[i].wants_troubles)
            watch_feed(alerter->alerts[i].watch, record_set_of(&record));
    }
}
