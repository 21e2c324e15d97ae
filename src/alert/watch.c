/* Takes a watch's records to their groups, and keeps its time. */
#include <stdlib.h>
#include <sys/param.h>

#include "alert/watch_private.h"
#include "base/hash.h"
#include "base/memory.h"
#include "base/short_slice.h"

#define MOMENT (10 * MILLISECOND)

struct watch *watch_new(const struct alert *alert, alert_notice_handler *handler, void *context)
{
    const struct statement *statement = alert->condition->statement;
    struct watch *watch = memory_zeroed(sizeof *watch);
    *watch = (struct watch){
        .alert = alert,
        .condition = alert->condition,
        .handler = handler,
        .context = context,
        .scratch = filter_scratch_new(),
        .runner = statement_has_record_stages(statement) ? stage_runner_new(statement) : NULL,
        .fingerprint = alert_fingerprint(alert),
        .most_bytes = condition_is_count(alert->condition) ? 16 * MIB : 64 * MIB,
        .throttles = {{.summary_due = NEVER}, {.summary_due = NEVER}}};
    return watch;
}

void watch_free(struct watch *watch)
{
    if (!watch)
        return;
    for (uint32_t i = 0; i < watch->count; i++) {
        window_free(&watch->queue[i]->window, watch->condition);
        free(watch->queue[i]->example);
        free(watch->queue[i]);
    }
    name_table_free(&watch->table);
    filter_scratch_free(watch->scratch);
    stage_runner_free(watch->runner);
    buffer_free(&watch->key);
    buffer_free(&watch->deleted);
    free(watch->queue);
    free(watch->dirty);
    free(watch->remnants);
    free(watch);
}

void watch_skip(struct watch *watch, int64_t now)
{
    if (!watch->has_started) {
        watch->has_started = true;
    } else {
        int64_t earlier = watch->unbroken_since > watch->now ? watch->break_length : 0;
        watch->break_length = MIN(earlier + llabs(now - watch->wall), watch->condition->span);
        watch->unbroken_since = watch->now + 1;
    }
    watch->wall = now;
}

void watch_advance(struct watch *watch, int64_t now)
{
    int64_t step = now - watch->wall;
    if (!watch->has_started || llabs(step) > WATCH_LONGEST_STEP) {
        watch_skip(watch, now);
        step = 1;
    } else if (step > 0) {
        watch->wall = now;
    } else {
        return;
    }
    watch->now += step;
    /* With no `by`, an alert on absence must fire even if no record has ever come, so it needs its
     * one group now. */
    if (!watch->count && !watch->condition->rows.by_count && condition_is_absence(watch->condition))
        watch_get_group(watch, (struct slice){&(char){GROUP_VALUES}, 1});
    while (watch->count && watch->queue[0]->due <= watch->now)
        watch_judge(watch, watch->queue[0]);
    for (int is_firing = 1; is_firing >= 0; is_firing--) {
        if (watch->throttles[is_firing].summary_due <= watch->now)
            watch_summarise(watch, is_firing);
    }
}

void watch_run_until(struct watch *watch, int64_t end)
{
    while (watch->wall < end) {
        int64_t due = MIN(watch->throttles[0].summary_due, watch->throttles[1].summary_due);
        due = MIN(due, watch->count ? watch->queue[0]->due : NEVER);
        int64_t idle = MAX(0, MIN(due - watch->now, end - watch->wall) - SECOND);
        watch->wall += idle;
        watch->now += idle;
        watch_advance(watch, MIN(watch->wall + SECOND, end));
    }
}

/* NULL for a record that has none of the values to group by. */
static struct watch_group *find_group(struct watch *watch, const struct record *record)
{
    const struct row_stage *rows = &watch->condition->rows;
    struct buffer *key = &watch->key;
    bool has_values = !rows->by_count;
    key->length = 0;
    buffer_append_byte(key, GROUP_VALUES);
    for (size_t i = 0; i < rows->by_count; i++) {
        struct slice value = slice_head(property_text(&rows->by[i], record), WATCH_LONGEST_VALUE);
        has_values |= value.length > 0;
        wire_put_short_string(key, value);
    }
    return has_values ? watch_get_group(watch, buffer_slice(key)) : NULL;
}

/* Most alerts group by one short value with few kinds, such as a host, which the cache finds
 * without making a key. A value that a stage extracts has too many kinds for it. */
static bool uses_cache(const struct watch *watch)
{
    return watch->condition->rows.by_count == 1 && !watch->runner;
}

static struct slice sole_value(const struct watch *watch, const struct record *record)
{
    const struct property *by = &watch->condition->rows.by[0];
    return by->kind == PROPERTY_HOST ? record->host : property_text(by, record);
}

/* Computes each match's slot in `watch->cache`, and prefetches the group there. Most groups have
 * left the processor's cache, and waiting for each in turn would dominate the time. */
static void prefetch_groups(const struct watch *watch, const struct record *records,
                            uint64_t matches, uint16_t *slots)
{
    for (; matches; matches &= matches - 1) {
        int i = __builtin_ctzll(matches);
        slots[i] = hash_slice(0, sole_value(watch, &records[i])) % WATCH_CACHE_SIZE;
        const struct watch_group *group = watch->cache[slots[i]];
        if (group) {
            __builtin_prefetch(group);
            __builtin_prefetch(&group->window);
            __builtin_prefetch(group->key);
        }
    }
}

static struct watch_group *group_of(struct watch *watch, const struct record *record,
                                    const uint16_t *slot)
{
    if (!watch->condition->rows.by_count && watch->count)
        return watch->queue[0];
    struct slice value = slot ? sole_value(watch, record) : SLICE("");
    if (!slot || value.length > INT8_MAX)
        return find_group(watch, record);
    struct watch_group *group = watch->cache[*slot];
    /* Its key is the kind, a byte of length, and the value. */
    if (group && short_slice_equals(slice_after(group->entry.name, 2), value))
        return group;
    group = watch->cache[*slot] = find_group(watch, record);
    if (group)
        group->cache_slot = *slot;
    return group;
}

static void take_match(struct watch *watch, const struct record *record, const uint16_t *slot)
{
    if (slice_equals(record->input, SLICE(ALERT_INPUT)))
        return;
    struct record extended;
    if (watch->runner) {
        extended = *record;
        record = &extended;
        if (stage_runner_apply(watch->runner, &extended) != FILTER_PASSES)
            return;
    }
    struct watch_group *group = group_of(watch, record, slot);
    if (group)
        watch_hear(watch, group, record);
    if (watch->bytes > watch->most_bytes)
        watch_evict(watch);
}

void watch_feed(struct watch *watch, struct record_set set)
{
    const struct filter *filter = statement_filter(watch->condition->statement);
    uint64_t matches =
        filter ? filter_judge_many(filter, set, watch->scratch).passing : set.members;
    uint16_t slots[RECORD_SET_MOST];
    bool has_slots = uses_cache(watch);
    if (has_slots)
        prefetch_groups(watch, set.records, matches, slots);
    /* A set's records usually arrive within one MOMENT. Then only the matches and the last record
     * need to advance the time. */
    int last = 63 - __builtin_clzll(set.members);
    bool is_one_moment = llabs(set.records[last].received -
                               set.records[__builtin_ctzll(set.members)].received) <= MOMENT;
    for (uint64_t left = is_one_moment ? matches | UINT64_C(1) << last : set.members; left;
         left &= left - 1) {
        int i = __builtin_ctzll(left);
        /* A record may reach the spool after later ones, so none turns the clock back. */
        if (set.records[i].received > watch->wall)
            watch_advance(watch, set.records[i].received);
        if (matches >> i & 1)
            take_match(watch, &set.records[i], has_slots ? &slots[i] : NULL);
    }
}

struct watch_counts watch_counts(const struct watch *watch)
{
    return watch->counts;
}
