/* A watch's stored form. docs/spool-format.md has the layout. */
#include <stdlib.h>

#include "alert/watch_private.h"
#include "base/memory.h"

enum { VERSION = 1 };
#define CLOCK_KEY SLICE("c")

/* Saving and restoring go through the same lists, which give the order. */
#define CLOCK_NUMBERS(watch)                                                                       \
    {                                                                                              \
        &(watch)->wall, &(watch)->now, &(watch)->unbroken_since, &(watch)->break_length,           \
            &(watch)->next_overflow_notice, THROTTLE_NUMBERS((watch)->throttles[0]),               \
            THROTTLE_NUMBERS((watch)->throttles[1])                                                \
    }
#define THROTTLE_NUMBERS(throttle)                                                                 \
    &(throttle).spent_until, &(throttle).summary_gap, &(throttle).summarised
#define GROUP_NUMBERS(group)                                                                       \
    {                                                                                              \
        &(group)->born, &(group)->heard, &(group)->told, &(group)->heard_at, &(group)->fired_at,   \
            &(group)->search_from, &(group)->reading.last                                          \
    }

static void put_numbers(struct buffer *out, int64_t *const *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        wire_put_varint(out, (uint64_t)*numbers[i]);
}

static void take_numbers(struct wire_reader *reader, int64_t *const *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        *numbers[i] = window_load_number(reader);
}

static void put_deadline(struct buffer *out, int64_t time)
{
    wire_put_varint(out, time == NEVER ? 0 : (uint64_t)time + 1);
}

static int64_t take_deadline(struct wire_reader *reader)
{
    int64_t number = window_load_number(reader);
    return number ? number - 1 : NEVER;
}

static void start_value(const struct watch *watch, struct buffer *out)
{
    out->length = 0;
    buffer_append_byte(out, VERSION);
    wire_put_u32(out, watch->fingerprint);
}

static void put_group(const struct watch *watch, struct watch_group *group, struct buffer *out)
{
    int64_t *numbers[] = GROUP_NUMBERS(group);
    put_numbers(out, numbers, COUNT_OF(numbers));
    put_deadline(out, group->due);
    put_deadline(out, group->calm_since);
    buffer_append_byte(out, (char)(group->is_firing | group->is_pending << 1 |
                                   group->is_named << 2 | group->relapses << 3));
    uint64_t value = 0;
    memcpy(&value, &group->reading.value, sizeof value);
    wire_put_u64(out, value);
    wire_put_varint(out, group->reading.records);
    wire_put_short_string(out, slice_from_text(group->example ? group->example : ""));
    for (size_t i = 0; i < ROUTE_COUNT; i++)
        wire_put_short_string(out, group->routes[i] ? group->routes[i]->entry.name : SLICE(""));
    window_save(&group->window, watch->condition, out);
}

void watch_save(struct watch *watch, bool whole, watch_state_visitor *visit, void *context)
{
    struct wire_reader deleted = {.rest = buffer_slice(&watch->deleted)};
    while (deleted.rest.length)
        visit(context, wire_take_short_string(&deleted), SLICE(""));
    buffer_free(&watch->deleted);

    struct buffer value = {0};
    if (watch->has_started) {
        int64_t *numbers[] = CLOCK_NUMBERS(watch);
        start_value(watch, &value);
        put_numbers(&value, numbers, COUNT_OF(numbers));
        for (size_t i = 0; i < COUNT_OF(watch->throttles); i++)
            put_deadline(&value, watch->throttles[i].summary_due);
        visit(context, CLOCK_KEY, buffer_slice(&value));
    }
    for (uint32_t i = 0; i < (whole ? watch->count : watch->dirty_count); i++) {
        struct watch_group *group = whole ? watch->queue[i] : watch->dirty[i];
        start_value(watch, &value);
        put_group(watch, group, &value);
        visit(context, group->entry.name, buffer_slice(&value));
        group->is_stored = true;
        group->dirty_place = 0;
    }
    watch->dirty_count = 0;
    buffer_free(&value);
}

bool watch_has_changed(const struct watch *watch)
{
    return watch->dirty_count || watch->deleted.length;
}

static bool restore_clock(struct watch *watch, struct wire_reader *reader)
{
    struct watch restored = *watch;
    int64_t *numbers[] = CLOCK_NUMBERS(&restored);
    take_numbers(reader, numbers, COUNT_OF(numbers));
    for (size_t i = 0; i < COUNT_OF(restored.throttles); i++)
        restored.throttles[i].summary_due = take_deadline(reader);
    restored.has_started = true;
    if (reader->failed || restored.now < 0)
        return false;
    *watch = restored;
    return true;
}

static bool is_route_key(const struct watch *watch, struct slice key, size_t index)
{
    return watch->condition->kind == CONDITION_SILENCE && key.length > 1 &&
           key.data[0] == (index ? GROUP_PEER : GROUP_INPUT);
}

static bool is_values_key(const struct watch *watch, struct slice key)
{
    struct wire_reader reader = {.rest = key};
    bool has_kind = wire_take_u8(&reader) == GROUP_VALUES;
    for (size_t i = 0; i < watch->condition->rows.by_count; i++)
        wire_take_short_string(&reader);
    return has_kind && !reader.failed && !reader.rest.length;
}

static bool restore_group(struct watch *watch, struct slice key, struct wire_reader *reader)
{
    bool is_route = is_route_key(watch, key, 0) || is_route_key(watch, key, 1);
    if (!is_route && !is_values_key(watch, key))
        return false;
    struct watch_group *group = watch_get_group(watch, key);
    int64_t *numbers[] = GROUP_NUMBERS(group);
    take_numbers(reader, numbers, COUNT_OF(numbers));
    watch_schedule(watch, group, take_deadline(reader));
    group->calm_since = take_deadline(reader);
    uint8_t flags = wire_take_u8(reader);
    watch_set_firing(watch, group, flags & 1);
    group->is_pending = flags & 2;
    group->is_named = flags & 4;
    group->relapses = flags >> 3 & 7;
    uint64_t value = wire_take_u64(reader);
    memcpy(&group->reading.value, &value, sizeof value);
    group->reading.records = wire_take_varint(reader);
    struct slice example = wire_take_short_string(reader);
    free(group->example);
    group->example = example.length ? slice_to_text(example) : NULL;
    for (size_t i = 0; i < ROUTE_COUNT; i++) {
        struct slice route = wire_take_short_string(reader);
        if (!is_route && is_route_key(watch, route, i))
            watch_set_route(watch, group, i, route);
    }
    window_free(&group->window, watch->condition);
    window_load(&group->window, watch->condition, reader);
    watch_touch(watch, group);
    if (reader->failed && !group->members) {
        watch_drop_group(watch, group);
        return false;
    }
    group->is_stored = true;
    watch_mark_clean(watch, group);
    /* The setting `repeat` may have been shortened. */
    if (group->is_firing && group->due > group->told + watch->alert->repeat)
        watch_schedule(watch, group, group->told + watch->alert->repeat);
    return true;
}

void watch_restore(struct watch *watch, struct slice key, struct slice value)
{
    struct wire_reader reader = {.rest = value};
    if (wire_take_u8(&reader) != VERSION || wire_take_u32(&reader) != watch->fingerprint ||
        !(slice_equals(key, CLOCK_KEY) ? restore_clock(watch, &reader)
                                       : restore_group(watch, key, &reader)))
        wire_put_short_string(&watch->deleted, key);
}
