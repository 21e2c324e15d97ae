#include "status/alert_status.h"

#include <inttypes.h>
#include <sys/param.h>

#include "alert/condition.h"
#include "base/duration.h"
#include "base/escape.h"
#include "record/format/json_writer.h"

static void add_group(void *context, const struct alert_firing *firing)
{
    struct alert_status *status = context;
    struct buffer *json = &status->groups_json;
    json_open(json, NULL, '{');
    buffer_append(json, SLICE("\"group\":"));
    buffer_append(json, firing->values);
    json_time(json, "since", firing->since);
    json_time(json, "from", firing->from);
    json_number(json, "count", firing->count);
    json_string(json, "query", firing->query);
    json_close(json, '}');

    struct buffer *text = &status->groups_text;
    buffer_append(text, SLICE("  "));
    escape_text(text, firing->group);
    buffer_printf(text, "%sfiring for %s, with a count of %" PRIu64 "\n",
                  firing->group.length ? ": " : "",
                  duration_format(MAX(clock_wall() - firing->since, 0) / SECOND * SECOND).text,
                  firing->count);
}

struct alert_status alert_status_take(const struct alert *alert, struct watch *watch)
{
    struct alert_status status = {.alert = alert, .counts = watch_counts(watch)};
    json_open(&status.groups_json, NULL, '[');
    watch_list(watch, ALERT_STATUS_MOST_GROUPS, add_group, &status);
    json_close(&status.groups_json, ']');
    return status;
}

void alert_status_release(struct alert_status *status)
{
    buffer_free(&status->groups_json);
    buffer_free(&status->groups_text);
}

void alert_status_write_json(const struct alert_status *alerts, size_t count, struct buffer *out)
{
    json_open(out, "alerts", '[');
    for (const struct alert_status *status = alerts; status < alerts + count; status++) {
        const struct alert *alert = status->alert;
        json_open(out, NULL, '{');
        json_string(out, "name", slice_from_text(alert->name));
        json_string(out, "query", slice_from_text(alert->query ? alert->query : ""));
        json_string(out, "when", slice_from_text(alert->when ? alert->when : ""));
        json_boolean(out, "searchable", !condition_needs_troubles(alert->condition));
        json_number(out, "watched", status->counts.groups);
        json_number(out, "firing", status->counts.firing);
        json_number(out, "dropped", status->counts.evicted);
        json_boolean(out, "full", status->counts.evicted > 0);
        buffer_append(out, SLICE(",\"groups\":"));
        buffer_append(out, buffer_slice(&status->groups_json));
        json_close(out, '}');
    }
    json_close(out, ']');
}

void alert_status_write_text(const struct alert_status *alerts, size_t count, size_t most_groups,
                             struct buffer *out)
{
    int width = (int)strlen("ALERT");
    for (size_t i = 0; i < count; i++)
        width = MAX(width, (int)strlen(alerts[i].alert->name));
    buffer_printf(out, "%-*s %10s %10s %10s  %s\n", width, "ALERT", "GROUPS", "FIRING", "DROPPED",
                  "STATE");
    for (const struct alert_status *status = alerts; status < alerts + count; status++) {
        struct watch_counts counts = status->counts;
        buffer_printf(out, "%-*s %10" PRIu64 " %10" PRIu64 " %10" PRIu64 "  %s\n", width,
                      status->alert->name, counts.groups, counts.firing, counts.evicted,
                      counts.firing ? "FIRING" : "ok");
        struct slice lines = buffer_slice(&status->groups_text);
        size_t shown = 0;
        for (size_t i = 0; i < lines.length && shown < most_groups; i++) {
            buffer_append_byte(out, lines.data[i]);
            shown += lines.data[i] == '\n';
        }
        if (counts.firing > shown)
            buffer_printf(out, "  and %" PRIu64 " more%s\n", counts.firing - shown,
                          shown < ALERT_STATUS_MOST_GROUPS ? "; see `logpond alert`" : "");
    }
}
