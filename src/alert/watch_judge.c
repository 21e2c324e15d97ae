/* When a group fires, fires again and is resolved. */
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#include "alert/watch_private.h"
#include "base/escape.h"
#include "base/memory.h"
#include "base/utf8.h"

/* How soon after a record a function other than a count is worked out. */
#define JUDGING_DELAY (500 * MILLISECOND)

/* When at least FEWEST_ON_ROUTE groups on one route all stop, that is one fault and not a fault
 * each. */
enum { FEWEST_ON_ROUTE = 10, MOST_RELAPSES = 7 };

static void keep_example(struct watch_group *group, const struct record *record)
{
    struct buffer text = {0};
    struct slice parts[] = {record->host, record->app};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        escape_word(&text, utf8_head(parts[i], 64));
        if (parts[i].length)
            buffer_append(&text, i ? SLICE(": ") : SLICE(" "));
    }
    escape_text(&text, utf8_head(record->message, WATCH_LONGEST_EXAMPLE));
    if (record->message.length > WATCH_LONGEST_EXAMPLE)
        buffer_append(&text, SLICE("..."));
    free(group->example);
    group->example = memory_strdup(buffer_text(&text));
    buffer_free(&text);
}

/* How long a condition must stay false. It doubles for a group that keeps coming back, until the
 * group stays firing between its bouts and so is announced only after each `repeat`. */
static int64_t calm_needed(const struct watch *watch, const struct watch_group *group)
{
    const struct condition *condition = watch->condition;
    if (condition->kind == CONDITION_MATCH ||
        (condition->kind == CONDITION_SILENCE && !group->relapses))
        return 0;
    int64_t least = MIN(condition->span / 2, 5 * MINUTE);
    return MIN(least << group->relapses, MAX(least, watch->alert->repeat));
}

/* Returns the time before which firing again counts as a relapse. */
static int64_t end_of_probation(const struct watch *watch, const struct watch_group *group)
{
    int64_t length = MAX(2 * watch->condition->span, watch->alert->repeat);
    return group->fired_at ? group->told + length : 0;
}

static void fire(struct watch *watch, struct watch_group *group)
{
    bool is_silence = watch->condition->kind == CONDITION_SILENCE;
    bool relapses = watch->now < end_of_probation(watch, group);
    group->relapses = relapses ? MIN(group->relapses + 1, MOST_RELAPSES) : 0;
    watch_set_firing(watch, group, true);
    /* Its resolution has not been announced yet, so there is nothing new to announce. */
    if (group->is_pending) {
        group->is_pending = false;
        return;
    }
    group->is_named = false;
    group->fired_at = watch->wall;
    group->search_from = (is_silence && group->heard_at ? group->heard_at : watch->wall) -
                         watch->condition->span - SECOND;
    watch_announce(watch, group);
}

/* Fires, repeats or resolves the group by whether the condition holds. Returns when to judge it
 * again if that does not change. */
static int64_t settle(struct watch *watch, struct watch_group *group, bool holds)
{
    if (holds) {
        group->calm_since = NEVER;
        /* A match is an event, so only another one repeats it. */
        bool is_event = watch->condition->kind == CONDITION_MATCH;
        if (!group->is_firing)
            fire(watch, group);
        else if ((is_event ? group->heard : watch->now) >= group->told + watch->alert->repeat)
            watch_announce(watch, group);
        return is_event ? NEVER : group->told + watch->alert->repeat;
    }
    if (!group->is_firing)
        return NEVER;
    group->calm_since = MIN(group->calm_since, watch->now);
    int64_t end = group->calm_since + calm_needed(watch, group);
    if (watch->now < end)
        return end;
    /* The summary that says it fired goes first. */
    if (group->is_pending)
        return watch->now + SECOND;
    watch_set_firing(watch, group, false);
    watch_announce(watch, group);
    return NEVER;
}

/* Senders need time to come back after a stop of the server, so they get as long as the stop
 * lasted. */
static int64_t end_of_grace(const struct watch *watch)
{
    return watch->unbroken_since + watch->break_length;
}

/* Gives NEVER for a group that is no longer needed. */
static int64_t judge_window(struct watch *watch, struct watch_group *group)
{
    const struct condition *condition = watch->condition;
    bool is_absence = condition_is_absence(condition);
    int64_t due = window_expire(&group->window, condition, watch->now);
    struct window_reading reading = window_measure(
        &group->window, condition, group->is_firing ? INT64_MIN : watch->unbroken_since);
    bool holds = reading.has_value && condition_holds(condition, reading.value);
    int64_t full_at = MAX(group->born + condition->span, end_of_grace(watch));
    if (is_absence && !group->is_firing && watch->now < full_at) {
        holds = false;
        due = MIN(due, full_at);
    }
    if (holds || is_absence)
        group->reading = reading;
    group->headroom = (int64_t)fmin(fmax(condition->threshold - reading.value, 0), 1e15);
    int64_t next = settle(watch, group, holds);
    due = MIN(due, next);
    if (due == NEVER && (is_absence || group->is_pending))
        return watch->now + condition->span;
    int64_t probation = end_of_probation(watch, group);
    return due == NEVER && watch->now < probation ? probation : due;
}

/* A busy group's `heard` is updated only this often, so it may be early by this much. */
static int64_t silence_grain(const struct watch *watch)
{
    return MIN(watch->condition->span / 50, 250 * MILLISECOND);
}

static bool is_shared_route(const struct watch_group *route)
{
    return route && (route->members >= FEWEST_ON_ROUTE || route->is_firing);
}

/* Whether a route is silent as a whole, or halfway there. Its groups then raise no alerts of their
 * own. */
static bool is_cut_off(const struct watch *watch, const struct watch_group *route)
{
    return is_shared_route(route) && watch->now - route->heard >= watch->condition->span / 2;
}

/* An input and a relay that have the same groups fall silent together, and the relay says more.
 * If the input has more groups than any relay, the alert names the input. */
static bool yields_to_other_route(const struct watch *watch, const struct watch_group *route)
{
    for (uint32_t i = 0; i < watch->count; i++) {
        const struct watch_group *input = watch->queue[i]->routes[0];
        const struct watch_group *peer = watch->queue[i]->routes[1];
        if (input && peer && (input == route || peer == route) && is_cut_off(watch, input) &&
            is_cut_off(watch, peer))
            return (peer->members >= input->members ? peer : input) != route;
    }
    return false;
}

static int64_t judge_silence(struct watch *watch, struct watch_group *group)
{
    int64_t span = watch->condition->span;
    if (group_is_route(group) && !group->members) {
        if (group->is_firing || group->is_pending) {
            watch_set_firing(watch, group, false);
            watch_tell_group(watch, group, true);
        }
        return NEVER;
    }
    int64_t deadline = group->heard + span + silence_grain(watch);
    if (!group->is_firing) {
        deadline = MAX(deadline, end_of_grace(watch));
        for (size_t i = 0; i < ROUTE_COUNT; i++) {
            if (is_cut_off(watch, group->routes[i]))
                deadline = MAX(deadline, watch->now + span / 4);
            else if (is_shared_route(group->routes[i]))
                deadline = MAX(deadline, group->routes[i]->born + span);
        }
        if (group_is_route(group) && watch->now >= deadline &&
            (!is_shared_route(group) || yields_to_other_route(watch, group)))
            deadline = watch->now + span / 4;
    }
    bool holds = watch->now >= deadline;
    int64_t due = settle(watch, group, holds);
    return holds ? due : MIN(due, deadline);
}

void watch_judge(struct watch *watch, struct watch_group *group)
{
    bool is_silence = watch->condition->kind == CONDITION_SILENCE;
    int64_t due = is_silence ? judge_silence(watch, group) : judge_window(watch, group);
    if (due == NEVER) {
        watch_drop_group(watch, group);
        return;
    }
    watch_schedule(watch, group, MAX(due, watch->now + 1));
    watch_touch(watch, group);
}

static void note_heard(struct watch *watch, struct watch_group *group)
{
    /* The groups of a route that was down get their full time anew, but only once for each. */
    if (group_is_route(group) && watch->now - group->heard >= watch->condition->span)
        group->born = watch->now;
    group->heard = watch->now;
    group->heard_at = watch->wall;
    if (group->is_firing)
        watch_judge(watch, group);
    watch_touch(watch, group);
}

static void hear_in_silence(struct watch *watch, struct watch_group *group,
                            const struct record *record)
{
    keep_example(group, record);
    const struct slice names[ROUTE_COUNT] = {record->input, record->peer};
    for (size_t i = 0; i < ROUTE_COUNT && watch->condition->rows.by_count; i++) {
        watch->key.length = 0;
        if (names[i].length) {
            buffer_append_byte(&watch->key, i ? GROUP_PEER : GROUP_INPUT);
            buffer_append(&watch->key, slice_head(names[i], WATCH_LONGEST_VALUE));
        }
        watch_set_route(watch, group, i, buffer_slice(&watch->key));
        if (group->routes[i])
            note_heard(watch, group->routes[i]);
    }
    note_heard(watch, group);
}

static void hear_in_window(struct watch *watch, struct watch_group *group,
                           const struct record *record)
{
    const struct condition *condition = watch->condition;
    size_t bytes = group->window.bytes;
    struct window_change change = window_add(&group->window, condition, record, watch->now);
    /* A count that is firing is not measured for each record, yet is shown as it grows. */
    if (group->is_firing && condition_is_count(condition))
        group->reading.records++;
    /* A new slice may reveal a steady wrong clock, which makes many earlier records count at
     * once. */
    group->headroom = change.opened && group->window.count > 1 ? 0 : group->headroom - 1;
    bool counts_up = condition_is_count(condition) && !condition->is_below;
    bool is_urgent = counts_up ? !group->is_firing && group->headroom <= 0 &&
                                     condition_holds(condition, (double)group->window.records)
                               : window_is_crowded(&group->window, condition);
    group->heard = watch->now;
    is_urgent |=
        condition->kind == CONDITION_MATCH && watch->now >= group->told + watch->alert->repeat;
    /* A group that is firing steadily has no news until a slice leaves or it is to be repeated. */
    bool may_change =
        group->is_firing ? group->calm_since != NEVER || condition->is_below : !counts_up;
    bool is_hastened = may_change && group->due > watch->now + JUDGING_DELAY;
    bool is_news = is_urgent || is_hastened ||
                   (change.opened && group->is_firing && group->window.opened == 1);
    /* Copying an example for each record would cost too much. Any record can stand for a total,
     * but only one past the threshold for a maximum or the like. */
    if (change.is_example || (is_news && condition_accumulates(condition)))
        keep_example(group, record);
    else if (!is_news && group->dirty_place && group->window.bytes == bytes)
        return;
    if (is_urgent)
        watch_judge(watch, group);
    else if (is_hastened)
        watch_schedule(watch, group, watch->now + JUDGING_DELAY);
    else if (change.opened && group->due > watch->now + condition->span)
        watch_schedule(watch, group, watch->now + condition->span);
    watch_touch(watch, group);
}

int64_t watch_hear(struct watch *watch, struct watch_group *group, const struct record *record)
{
    if (watch->condition->kind != CONDITION_SILENCE) {
        hear_in_window(watch, group, record);
        return 0;
    }
    if (!group->example || watch->now - group->heard >= silence_grain(watch))
        hear_in_silence(watch, group, record);
    return group->heard + silence_grain(watch);
}
