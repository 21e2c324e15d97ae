/* What a watch says about its groups: in notices, and in the list of those that are firing. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "alert/watch_private.h"
#include "base/duration.h"
#include "base/escape.h"
#include "base/memory.h"
#include "base/utf8.h"
#include "query/drill_down.h"
#include "record/time/time_text.h"

/* A notice in the making. */
struct draft {
    struct buffer message;
    struct buffer fields;
    struct buffer query;
};

static struct property route_property(const struct watch_group *route)
{
    return (struct property){.kind = route->key[0] == GROUP_PEER ? PROPERTY_PEER : PROPERTY_INPUT};
}

size_t watch_group_values(const struct watch *watch, const struct watch_group *group,
                          struct slice *names, struct slice *values)
{
    if (group_is_route(group)) {
        names[0] = slice_from_text(property_name(route_property(group).kind));
        values[0] = group_name(group);
        return 1;
    }
    const struct row_stage *rows = &watch->condition->rows;
    struct wire_reader reader = {.rest = group_name(group)};
    for (size_t i = 0; i < rows->by_count; i++) {
        names[i] = rows->by[i].kind == PROPERTY_FIELD ? rows->by[i].key : rows->columns[i].name;
        values[i] = wire_take_short_string(&reader);
    }
    return rows->by_count;
}

static void append_group(const struct watch *watch, const struct watch_group *group,
                         struct buffer *out)
{
    struct slice names[CONDITION_MOST_NAMES];
    struct slice values[CONDITION_MOST_NAMES];
    size_t count = watch_group_values(watch, group, names, values);
    for (size_t i = 0; i < count; i++) {
        buffer_append(out, i ? SLICE(", ") : SLICE(""));
        escape_text(out, names[i]);
        buffer_append(out, values[i].length ? SLICE(" = ") : SLICE(" absent"));
        struct slice value = utf8_head(values[i], 128);
        bool has_space = value.length && memchr(value.data, ' ', value.length);
        buffer_append(out, has_space ? SLICE("\"") : SLICE(""));
        (has_space ? escape_quoted : escape_word)(out, value);
        buffer_append(out, has_space ? SLICE("\"") : SLICE(""));
    }
}

static void append_member(struct buffer *object, const char *prefix, struct slice key,
                          struct slice value)
{
    buffer_printf(object, "%s\"%s", object->length > 1 ? "," : "", prefix);
    escape_json(object, key);
    buffer_append(object, SLICE("\":\""));
    escape_json(object, value);
    buffer_append_byte(object, '"');
}

/* These names are the notice's own, or would fill in the header of its record. */
static bool is_taken(struct slice name)
{
    static const char *const taken[] = {"state",    "count", "query",    "value", "groups",
                                        "severity", "level", "facility", "msgid"};
    for (size_t i = 0; i < COUNT_OF(taken); i++) {
        if (slice_is_keyword(name, taken[i]))
            return true;
    }
    return false;
}

static void append_values(const struct watch *watch, const struct watch_group *group,
                          struct buffer *object)
{
    struct slice names[CONDITION_MOST_NAMES];
    struct slice values[CONDITION_MOST_NAMES];
    size_t count = watch_group_values(watch, group, names, values);
    for (size_t i = 0; i < count; i++)
        append_member(object, is_taken(names[i]) ? "group." : "", names[i], values[i]);
}

/* Appends the query that finds a group's records, or those of all groups if `group` is NULL. A
 * value that was truncated is left out of it. */
static void append_query(const struct watch *watch, const struct watch_group *group,
                         struct buffer *out)
{
    struct slice names[CONDITION_MOST_NAMES];
    struct slice values[CONDITION_MOST_NAMES];
    struct property by[CONDITION_MOST_NAMES];
    size_t count = group ? watch_group_values(watch, group, names, values) : 0;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        by[kept] = group_is_route(group) ? route_property(group) : watch->condition->rows.by[i];
        values[kept] = values[i];
        kept += values[i].length < WATCH_LONGEST_VALUE;
    }
    drill_append_query(watch->alert->query ? watch->alert->query : "", by, values, kept, out);
    /* The notices quote a record and have its group's values, so they would be found too. */
    buffer_printf(out, "%sinput != " ALERT_INPUT, out->length ? " | where " : "");
}

static void append_time(int64_t time, struct buffer *out)
{
    time_text_append(&(struct time_text){0}, MAX(0, MIN(time, 2900000 * DAY)), out);
    out->length -= strlen(".000000Z");
    buffer_append_byte(out, 'Z');
}

static void append_search(const struct watch *watch, struct draft *draft, int64_t since)
{
    struct buffer *out = &draft->message;
    if (condition_needs_troubles(watch->condition)) {
        buffer_append(out, SLICE(" See: logpond status"));
        return;
    }
    buffer_append(out, SLICE(" Search: logpond search --received --since "));
    append_time(since, out);

    buffer_append(out, draft->query.data[0] == '-' ? SLICE(" -- '") : SLICE(" '"));
    for (size_t i = 0; i < draft->query.length; i++) {
        struct slice byte = {&draft->query.data[i], 1};
        buffer_append(out, *byte.data == '\''   ? SLICE("'\\''")
                           : *byte.data == '\n' ? SLICE(" ")
                                                : byte);
    }
    buffer_append_byte(out, '\'');
}

static void append_example(const struct watch_group *group, struct buffer *out)
{
    if (group->example)
        buffer_printf(out, " Example: \"%s\".", group->example);
}

static struct draft start_draft(const struct watch *watch, const char *state, uint64_t count)
{
    struct draft draft = {0};
    buffer_printf(&draft.fields, "{\"state\":\"%s\",\"count\":%llu", state,
                  (unsigned long long)count);
    buffer_printf(&draft.message, "%s is %s", watch->alert->name, state);
    return draft;
}

static void free_draft(struct draft *draft)
{
    buffer_free(&draft->message);
    buffer_free(&draft->fields);
    buffer_free(&draft->query);
}

static void hand_out(struct watch *watch, struct draft *draft)
{
    append_member(&draft->fields, "", SLICE("query"), buffer_slice(&draft->query));
    buffer_append_byte(&draft->fields, '}');
    /* Both states have one severity, so that a sink which takes the first takes the second. */
    struct alert_notice notice = {.alert = watch->alert,
                                  .time = watch->wall,
                                  .severity = watch->alert->severity,
                                  .message = buffer_slice(&draft->message),
                                  .fields = buffer_slice(&draft->fields)};
    watch->handler(watch->context, &notice);
    free_draft(draft);
}

static uint64_t count_of(const struct watch_group *group)
{
    return group_is_route(group) ? group->members : group->reading.records;
}

static void append_members(const struct watch *watch, const struct watch_group *route,
                           struct buffer *out)
{
    size_t count = 0;
    struct watch_group **groups =
        watch_sort_groups(watch, group_has_values, group_compare_oldest_first, &count);
    buffer_printf(out, " All %u groups that came this way have stopped, such as", route->members);
    for (size_t i = 0, named = 0; i < count && named < WATCH_MOST_NAMED; i++) {
        if (groups[i]->routes[0] != route && groups[i]->routes[1] != route)
            continue;
        buffer_append(out, named++ ? SLICE("; ") : SLICE(" "));
        append_group(watch, groups[i], out);
    }
    buffer_append_byte(out, '.');
    free(groups);
}

static void append_silence(const struct watch *watch, const struct watch_group *group,
                           struct buffer *out)
{
    buffer_printf(out, "silent for %s",
                  duration_format((watch->now - group->heard) / SECOND * SECOND).text);
    if (group->heard_at) {
        buffer_append(out, SLICE(", last heard at "));
        append_time(group->heard_at, out);
    }
    buffer_append_byte(out, '.');
    if (group_is_route(group))
        append_members(watch, group, out);
}

static void append_reading(const struct watch *watch, const struct watch_group *group,
                           struct buffer *out)
{
    const struct condition *condition = watch->condition;
    unsigned long long count = count_of(group);
    if (!condition_is_count(condition))
        buffer_printf(out, "%.*s is %.15g over ", SLICE_PRINTF(condition->function),
                      group->reading.value);
    buffer_printf(out, "%llu record%s", count, count == 1 ? "" : "s");
    if (condition->kind == CONDITION_THRESHOLD)
        buffer_printf(out, " in %s (%.*s)", duration_format(condition->span).text,
                      SLICE_PRINTF(condition->test));
    else
        buffer_append(out, SLICE(" matched"));
    if (group->reading.last) {
        buffer_append(out, SLICE(", stamped up to "));
        append_time(group->reading.last, out);
    }
    buffer_append_byte(out, '.');
}

void watch_tell_group(struct watch *watch, const struct watch_group *group, bool is_forgotten)
{
    const struct condition *condition = watch->condition;
    struct draft draft =
        start_draft(watch, group->is_firing ? "firing" : "resolved", count_of(group));
    struct buffer *out = &draft.message;
    if (condition->rows.by_count)
        buffer_append(out, SLICE(" for "));
    append_group(watch, group, out);
    buffer_append(out, SLICE(": "));
    if (is_forgotten)
        buffer_append(out, SLICE("it is no longer watched."));
    else if (condition->kind == CONDITION_SILENCE && group->is_firing)
        append_silence(watch, group, out);
    else if (group->is_firing)
        append_reading(watch, group, out);
    else if (condition->kind == CONDITION_SILENCE)
        buffer_append(out, SLICE("heard again."));
    else if (condition->kind == CONDITION_MATCH)
        buffer_printf(out, "no match for %s.", duration_format(condition->span).text);
    else
        buffer_printf(out, "%.*s in %s no longer holds.", SLICE_PRINTF(condition->test),
                      duration_format(condition->span).text);
    if (group->is_firing)
        append_example(group, out);
    if (group->is_firing && !condition_is_count(condition) && isfinite(group->reading.value))
        buffer_printf(&draft.fields, ",\"value\":%.15g", group->reading.value);
    append_values(watch, group, &draft.fields);
    append_query(watch, group, &draft.query);
    append_search(watch, &draft, group->search_from);
    hand_out(watch, &draft);
}

void watch_tell_summary(struct watch *watch, struct watch_group *const *groups, size_t count,
                        bool is_forgotten)
{
    bool is_firing = groups[0]->is_firing;
    struct draft draft = start_draft(watch, is_firing ? "firing" : "resolved", count);
    struct buffer *out = &draft.message;
    int64_t since = groups[0]->search_from;
    buffer_printf(&draft.fields, ",\"groups\":%zu", count);
    buffer_printf(out, " for %zu %s (%s), and %llu in all are firing:", count,
                  is_forgotten ? "forgotten groups" : "more groups",
                  watch->alert->when ? watch->alert->when : "",
                  (unsigned long long)watch->counts.firing);
    for (size_t i = 0; i < count; i++) {
        since = MIN(since, groups[i]->search_from);
        if (i >= WATCH_MOST_NAMED)
            continue;
        buffer_append(out, i ? SLICE("; ") : SLICE(" "));
        append_group(watch, groups[i], out);
        if (is_firing && count_of(groups[i]))
            buffer_printf(out, " (%llu)", (unsigned long long)count_of(groups[i]));
    }
    buffer_append(out, count > WATCH_MOST_NAMED ? SLICE("; and others.") : SLICE("."));
    if (is_firing)
        append_example(groups[0], out);
    append_query(watch, NULL, &draft.query);
    append_search(watch, &draft, since);
    hand_out(watch, &draft);
}

void watch_tell_overflow(struct watch *watch)
{
    struct draft draft = start_draft(watch, "full", watch->counts.evicted);
    buffer_printf(&draft.message,
                  ": its groups have reached the bound on memory. It keeps the %llu %s, and has "
                  "dropped %llu. A sender may be inventing values; narrow the query, or group by "
                  "something else.",
                  (unsigned long long)watch->counts.groups,
                  condition_is_absence(watch->condition) ? "steadiest" : "busiest",
                  (unsigned long long)watch->counts.evicted);
    append_query(watch, NULL, &draft.query);
    append_search(watch, &draft, watch->wall - watch->condition->span);
    hand_out(watch, &draft);
}

static bool is_firing(const struct watch_group *group)
{
    return group->is_firing;
}

static int compare_first_fired_first(const void *left, const void *right)
{
    const struct watch_group *a = *(struct watch_group *const *)left;
    const struct watch_group *b = *(struct watch_group *const *)right;
    return group_compare(a->fired_at, b->fired_at, a, b);
}

void watch_list(struct watch *watch, size_t most, alert_firing_visitor *visit, void *context)
{
    if (!watch->counts.firing)
        return;
    size_t count = 0;
    struct watch_group **groups =
        watch_sort_groups(watch, is_firing, compare_first_fired_first, &count);
    struct draft draft = {0};
    for (size_t i = 0; i < MIN(count, most); i++) {
        draft.message.length = draft.fields.length = draft.query.length = 0;
        append_group(watch, groups[i], &draft.message);
        buffer_append_byte(&draft.fields, '{');
        append_values(watch, groups[i], &draft.fields);
        buffer_append_byte(&draft.fields, '}');
        append_query(watch, groups[i], &draft.query);
        visit(context,
              &(struct alert_firing){buffer_slice(&draft.message), buffer_slice(&draft.fields),
                                     buffer_slice(&draft.query), groups[i]->fired_at,
                                     groups[i]->search_from, count_of(groups[i])});
    }
    free_draft(&draft);
    free(groups);
}
