/* A watch's life, and its time. */
#include <stdlib.h>
#include <sys/param.h>

#include "alert/watch_private.h"
#include "base/memory.h"
#include "base/random.h"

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
        .cache = memory_zeroed(sizeof *watch->cache),
        .cache_size = 1,
        .fingerprint = alert_fingerprint(alert),
        .most_bytes = condition_is_count(alert->condition) ? 16 * MIB : 64 * MIB,
        .throttles = {{.summary_due = NEVER}, {.summary_due = NEVER}}};
    random_fill(&watch->seed, sizeof watch->seed);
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
    free(watch->cache);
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

struct watch_counts watch_counts(const struct watch *watch)
{
    return watch->counts;
}
