/* Takes a watch's records to their groups. In a flood most groups have left the processor's cache,
 * and to wait for each in turn would take most of the time. So a silence seldom looks at a group,
 * and other alerts gather their matches first, and fetch those groups together. */
#include <stdlib.h>
#include <sys/param.h>

#include "alert/watch_private.h"
#include "base/hash.h"
#include "base/short_slice.h"

#define MOMENT (10 * MILLISECOND)

enum { MOST_STEPS = 2 * RECORD_SET_MOST };

/* A record that matches, or that only moves the time. */
struct step {
    const struct record *match; /* or NULL */
    int64_t received;
    uint64_t hash; /* of the values that it is grouped by */
};

/* The steps that are yet to be taken. */
struct plan {
    size_t count;
    size_t copy_count;
    struct step steps[MOST_STEPS];
    struct record copies[MOST_STEPS]; /* for the stages to add to */
};

ALWAYS_INLINE struct slice value_of(const struct property *by, const struct record *record)
{
    struct slice value = by->kind == PROPERTY_HOST ? record->host : property_text(by, record);
    return slice_head(value, WATCH_LONGEST_VALUE);
}

/* NULL if the stages do not pass the record. */
static const struct record *apply_stages(struct stage_runner *runner, struct plan *plan,
                                         const struct record *record)
{
    struct record *copy = &plan->copies[plan->copy_count];
    *copy = *record;
    enum filter_verdict verdict = plan->copy_count++ ? stage_runner_apply_more(runner, copy)
                                                     : stage_runner_apply(runner, copy);
    return verdict == FILTER_PASSES ? copy : NULL;
}

ALWAYS_INLINE struct step make_step(struct watch *watch, struct plan *plan,
                                    const struct record *record, bool passes_filter)
{
    const struct row_stage *rows = &watch->condition->rows;
    struct step step = {.received = record->received, .hash = watch->seed};
    if (!passes_filter || short_slice_equals(record->input, SLICE(ALERT_INPUT)))
        return step;
    step.match = watch->runner ? apply_stages(watch->runner, plan, record) : record;
    for (size_t i = 0; step.match && i < rows->by_count; i++)
        step.hash = hash_slice(step.hash, value_of(&rows->by[i], step.match));
    return step;
}

/* Whether the step has a match. A record may reach the spool after later ones, so none turns the
 * clock back. */
ALWAYS_INLINE bool advance_to(struct watch *watch, struct step step)
{
    if (step.received > watch->wall)
        watch_advance(watch, step.received);
    return step.match;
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
        struct slice value = value_of(&rows->by[i], record);
        has_values |= value.length > 0;
        wire_put_short_string(key, value);
    }
    return has_values ? watch_get_group(watch, buffer_slice(key)) : NULL;
}

ALWAYS_INLINE struct watch_group *cached_group(const struct watch *watch, uint64_t hash)
{
    const struct cached_group *cached = watch_cache_slot(watch, hash);
    return cached->hash == hash ? cached->group : NULL;
}

static void take_match(struct watch *watch, const struct record *record, uint64_t hash)
{
    struct watch_group *group = cached_group(watch, hash);
    group = group ? group : find_group(watch, record);
    if (!group)
        return;
    group->hash = hash;
    int64_t ignores_until = watch_hear(watch, group, record);
    *watch_cache_slot(watch, hash) = (struct cached_group){hash, group, ignores_until};
    if (watch->bytes > watch->most_bytes)
        watch_evict(watch);
}

static void follow_plan(struct watch *watch, struct plan *plan)
{
    const struct step *end = plan->steps + plan->count;
    for (const struct step *step = plan->steps; step < end; step++) {
        const struct watch_group *group = cached_group(watch, step->hash);
        if (group) {
            __builtin_prefetch(&group->hash);
            __builtin_prefetch(&group->window.bytes);
            __builtin_prefetch(&group->is_firing);
        }
    }
    for (const struct step *step = plan->steps; step < end; step++) {
        const struct watch_group *group = cached_group(watch, step->hash);
        if (group)
            window_prefetch(&group->window);
    }
    for (const struct step *step = plan->steps; step < end; step++) {
        if (advance_to(watch, *step))
            take_match(watch, step->match, step->hash);
    }
    plan->count = plan->copy_count = 0;
}

/* A set's records usually arrive within one MOMENT. Then only the matches and the last record need
 * to advance the time. */
static uint64_t choose_steps(struct record_set set, uint64_t matches)
{
    int last = 63 - __builtin_clzll(set.members);
    int64_t first_received = set.records[__builtin_ctzll(set.members)].received;
    bool is_one_moment = llabs(set.records[last].received - first_received) <= MOMENT;
    return is_one_moment ? matches | UINT64_C(1) << last : set.members;
}

static void feed_silence(struct watch *watch, struct plan *plan, struct record_set set,
                         uint64_t matches)
{
    for (uint64_t left = choose_steps(set, matches); left; left &= left - 1) {
        int i = __builtin_ctzll(left);
        struct step step = make_step(watch, plan, &set.records[i], matches >> i & 1);
        if (!advance_to(watch, step))
            continue;
        const struct cached_group *cached = watch_cache_slot(watch, step.hash);
        if (cached->hash != step.hash || watch->now >= cached->ignores_until)
            take_match(watch, step.match, step.hash);
    }
    plan->copy_count = 0;
}

static void add_to_plan(struct watch *watch, struct plan *plan, struct record_set set,
                        uint64_t matches)
{
    if (MAX(plan->count, plan->copy_count) + RECORD_SET_MOST > MOST_STEPS)
        follow_plan(watch, plan);
    for (uint64_t left = choose_steps(set, matches); left; left &= left - 1) {
        int i = __builtin_ctzll(left);
        struct step step = make_step(watch, plan, &set.records[i], matches >> i & 1);
        plan->steps[plan->count] = step;
        plan->count += step.match || step.received > watch->wall;
        __builtin_prefetch(watch_cache_slot(watch, step.hash));
    }
}

void watch_feed_sets(struct watch *watch, const struct record_set *sets, size_t count)
{
    const struct filter *filter = statement_filter(watch->condition->statement);
    struct plan plan; /* too large to zero for each call */
    plan.count = plan.copy_count = 0;
    for (const struct record_set *set = sets; set < sets + count; set++) {
        uint64_t matches =
            filter ? filter_judge_many(filter, *set, watch->scratch).passing : set->members;
        if (watch->condition->kind == CONDITION_SILENCE)
            feed_silence(watch, &plan, *set, matches);
        else
            add_to_plan(watch, &plan, *set, matches);
    }
    follow_plan(watch, &plan);
}
