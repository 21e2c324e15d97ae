#include "sink/store/store_upkeep.h"

#include <sys/param.h>

#include "sink/store/store_expiry.h"
#include "sink/store/store_merge_policy.h"

#define LONGEST_INTERVAL (10 * SECOND)

void store_upkeep_init(struct store_upkeep *upkeep, struct store_folder *folder,
                       const struct sink_setup *setup)
{
    struct retention retention = ((const struct store_settings *)setup->settings)->retention;
    *upkeep =
        (struct store_upkeep){.folder = folder,
                              .retention = retention,
                              .trim = {.timeline = setup->timeline,
                                       .alarm = {.sink = setup->name, .retention = retention}},
                              .ceiling = UINT64_MAX};
}

void store_upkeep_free(struct store_upkeep *upkeep)
{
    store_trim_free(&upkeep->trim);
}

int64_t store_upkeep_interval(const struct store_upkeep *upkeep)
{
    int64_t keep = upkeep->retention.keep;
    return keep ? MIN(store_expiry_slack(keep) / 2, LONGEST_INTERVAL) : LONGEST_INTERVAL;
}

static bool is_over_size(const struct store_upkeep *upkeep, uint64_t size)
{
    return upkeep->retention.keep_size && size > upkeep->retention.keep_size &&
           size != upkeep->untrimmable;
}

/* A rewrite deletes a file that has nothing in it. */
static bool is_untidy(const struct store_folder *folder, const struct store_entry *entry,
                      bool is_at_rest)
{
    if (store_folder_is_active(folder, entry->number))
        return entry->span.records &&
               store_file_is_untidy(&folder->active, folder->limits, is_at_rest);
    bool has_notes = entry->number & STORE_IMPORTED && entry->span.size;
    return entry->is_untidy || !(entry->span.records || entry->is_damaged || has_notes);
}

struct store_task store_upkeep_next(struct store_upkeep *upkeep, enum store_pace pace)
{
    bool is_at_rest = pace == STORE_AT_REST;
    const struct store_folder *folder = upkeep->folder;
    upkeep->ceiling = MIN(upkeep->ceiling, folder->size);
    retention_alarm_tend(&upkeep->trim.alarm);
    int64_t keep = upkeep->retention.keep;
    int64_t now = clock_steady();
    bool is_trimming = store_trim_is_under_way(&upkeep->trim);
    if (keep && now >= upkeep->next_sweep && !is_trimming) {
        uint32_t expired = store_expiry_find(folder, upkeep->trim.timeline, keep);
        if (expired)
            return (struct store_task){.kind = STORE_EXPIRE, .number = expired};
        upkeep->next_sweep = now + store_upkeep_interval(upkeep);
    }
    if (is_trimming || is_over_size(upkeep, folder->size))
        return (struct store_task){.kind = STORE_TRIM, .pace = is_at_rest ? STORE_BUSY : pace};
    size_t count = store_frames_to_merge(&folder->active, folder->limits);
    if (count)
        return (struct store_task){.kind = STORE_MERGE, .count = count};
    for (size_t i = 0; i < folder->catalog.count; i++) {
        const struct store_entry *entry = &folder->catalog.entries[i];
        bool is_changing = !is_at_rest && store_folder_is_active(folder, entry->number);
        if (!entry->is_busy && now >= entry->next_rewrite && is_untidy(folder, entry, is_at_rest))
            return (struct store_task){.kind = STORE_TIDY,
                                       .number = entry->number,
                                       .pace = is_changing ? STORE_BUSY : STORE_AT_REST};
    }
    return (struct store_task){.kind = STORE_NO_TASK};
}

static bool trim(struct store_upkeep *upkeep, enum store_pace pace, struct error *error)
{
    bool can_go_on = true;
    bool done = store_trim_step(&upkeep->trim, upkeep->folder, pace, &can_go_on, error);
    upkeep->untrimmable = can_go_on ? 0 : upkeep->folder->size;
    return done;
}

static bool tidy(struct store_folder *folder, struct store_task task, struct error *error)
{
    if (!store_rewrite(folder, task.number, NULL, task.pace, error))
        return false;
    /* A file that is still untidy can wait, since another rewrite may not improve it either. */
    struct store_entry *entry = store_catalog_find(&folder->catalog, task.number);
    if (entry && entry->is_untidy && !entry->is_busy)
        entry->next_rewrite = clock_steady() + LONGEST_INTERVAL;
    return true;
}

bool store_upkeep_do(struct store_upkeep *upkeep, struct store_task task, struct error *error)
{
    switch (task.kind) {
    case STORE_EXPIRE:
        return store_expiry_apply(upkeep->folder, task.number, upkeep->trim.timeline,
                                  upkeep->retention.keep, error);
    case STORE_TRIM:
        return trim(upkeep, task.pace, error);
    case STORE_MERGE:
        return store_merge_last(upkeep->folder, task.count, error);
    case STORE_TIDY:
        return tidy(upkeep->folder, task, error);
    default:
        return true;
    }
}

bool store_upkeep_lacks_room(const struct store_upkeep *upkeep, uint64_t coming)
{
    uint64_t size = upkeep->folder->size + coming;
    return is_over_size(upkeep, size) && size > upkeep->ceiling;
}

bool store_upkeep_make_room(struct store_upkeep *upkeep, struct error *error)
{
    while (store_upkeep_lacks_room(upkeep, 0)) {
        if (!trim(upkeep, STORE_HURRIED, error))
            return false;
    }
    upkeep->ceiling = MIN(upkeep->ceiling, upkeep->folder->size);
    return true;
}
