/* Deletes block by block. New records reuse the pages, so the file is cut only when it is over its
 * limit or much of it is free. Each transaction leaves a whole database, so a crash needs no care.
 */
#include "sink/sqlite/sqlite_retention.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "sink/sqlite/sqlite_database.h"
#include "sink/sqlite/sqlite_index.h"
#include "sink/sqlite/sqlite_schema.h"
#include "sink/sqlite/sqlite_trim.h"

/* Deleting is several times as fast as adding, so this mostly outruns what one commit can bring. */
#define USUAL_TIME_SLICE (250 * MILLISECOND)
#define LONGEST_TURN (5 * SECOND)
#define SHRINK_RETRY (10 * SECOND)

enum task { TASK_NONE, TASK_EXPIRE, TASK_TRIM, TASK_SHRINK, TASK_INDEX, TASK_UPGRADE };

struct sqlite_retention {
    struct sqlite_space *space;
    struct timeline *timeline;
    struct retention_alarm alarm;
    struct sqlite_trim trim;
    int64_t swept_at;   /* when the last search for expired records began, on the wall clock */
    int64_t sweep_from; /* the time of receipt at which that search resumes, or NEVER */
    int64_t index_from; /* no block before this id needs indexing */
    int64_t old_before; /* no block from this id on is old */
    int64_t last_used;  /* the bytes in use after the last turn, or 0 */

    /* The last survey set the members from here on. */
    enum task task;
    struct sqlite_extent block; /* to expire, to index or to upgrade */
    int64_t expired_until;      /* the latest time of receipt to delete from that block */
    bool is_empty;
    int64_t used;
    int64_t spare; /* bytes to take off the file */
};

struct sqlite_retention *sqlite_retention_new(struct sqlite_space *space,
                                              const struct sink_setup *setup,
                                              struct retention limits)
{
    struct sqlite_retention *retention = memory_zeroed(sizeof *retention);
    retention->space = space;
    retention->timeline = setup->timeline;
    retention->alarm = (struct retention_alarm){.sink = setup->name, .retention = limits};
    retention->sweep_from = NEVER;
    retention->old_before = INT64_MAX;
    return retention;
}

void sqlite_retention_free(struct sqlite_retention *retention)
{
    if (!retention)
        return;
    retention_alarm_end(&retention->alarm);
    sqlite_trim_free(&retention->trim);
    free(retention);
}

/* Records may be kept this long past `keep`, so that one sweep removes many. */
static int64_t sweep_interval(int64_t keep)
{
    return MIN(keep / 16, MINUTE);
}

/* Checks the earliest block between each two steps of the clock. Only within such a span is an
 * earlier time sure to be older. */
static bool find_expired(struct sqlite_retention *retention, struct error *error)
{
    struct sqlite_extent *block = &retention->block;
    int64_t keep = retention->space->budget.age;
    while (retention->sweep_from != NEVER) {
        if (!sqlite_extent_find(retention->space->db,
                                "SELECT * FROM blocks WHERE earliest >= ? ORDER BY earliest",
                                retention->sweep_from, block, error))
            return false;
        if (!block->bytes) {
            retention->sweep_from = NEVER;
            break;
        }
        int64_t overdue =
            timeline_age_for_keep(retention->timeline, block->earliest, block->earliest) - keep;
        int64_t edge = timeline_next_edge(retention->timeline, block->earliest);
        if (overdue >= 0) {
            int64_t last = MIN(block->latest, edge - 1);
            bool is_all_due = timeline_age_for_keep(retention->timeline, last, last) >= keep;
            retention->expired_until = is_all_due ? last : MIN(last, block->earliest + overdue);
            retention->task = TASK_EXPIRE;
            break;
        }
        retention->sweep_from = edge;
    }
    return true;
}

static bool find_unindexed(struct sqlite_retention *retention, struct error *error)
{
    const struct sqlite_space *space = retention->space;
    struct sqlite_extent *block = &retention->block;
    while (retention->index_from != NEVER && !space->disk_may_be_full &&
           retention->task == TASK_NONE) {
        if (!sqlite_index_find_unindexed(space->db, &retention->index_from, block, error))
            return false;
        /* The index of a block that alone fills a volume might only be dropped again. */
        if (block->bytes > space->budget.volume)
            retention->index_from = block->last + 1;
        else if (block->bytes)
            retention->task = TASK_INDEX;
    }
    return true;
}

static bool find_old(struct sqlite_retention *retention, struct error *error)
{
    struct sqlite_extent *block = &retention->block;
    if (retention->task != TASK_NONE || !retention->old_before ||
        retention->space->disk_may_be_full)
        return true;
    if (!sqlite_index_find_old(retention->space->db, retention->old_before, block, error))
        return false;
    retention->old_before = block->bytes ? block->first + 1 : 0;
    retention->task = block->bytes ? TASK_UPGRADE : TASK_NONE;
    return true;
}

static bool has_limits(const struct sqlite_space *space)
{
    return space->budget.age || space->budget.file;
}

static int64_t spare_bytes(const struct sqlite_space *space, int64_t file, int64_t unused)
{
    if (space->disk_may_be_full || unused > file / 4 + space->budget.block)
        return unused;
    return space->budget.file ? MIN(unused, file - space->budget.file) : 0;
}

static bool survey(struct sqlite_retention *retention, struct error *error)
{
    const struct sqlite_space *space = retention->space;
    struct sqlite_answer pages;
    struct sqlite_answer unused;
    struct sqlite_answer block;
    retention->task = TASK_NONE;
    if (!has_limits(space))
        return find_old(retention, error);
    if (!sqlite_ask(space->db, "PRAGMA page_count", NULL, &pages, error) ||
        !sqlite_ask(space->db, "PRAGMA freelist_count", NULL, &unused, error) ||
        !sqlite_ask(space->db, "SELECT first FROM blocks", NULL, &block, error) ||
        !find_expired(retention, error))
        return false;
    int64_t file = pages.column[0] * space->page_size;
    retention->is_empty = !block.found;
    retention->used = file - unused.column[0] * space->page_size;
    retention->spare = spare_bytes(space, file, file - retention->used);

    if (retention->task == TASK_EXPIRE)
        return true;
    if (block.found && space->budget.used && retention->used > space->budget.used)
        retention->task = TASK_TRIM;
    else if (retention->spare > 0)
        retention->task = TASK_SHRINK;
    return find_unindexed(retention, error) && find_old(retention, error);
}

static bool is_expired(void *untyped, const struct sqlite_entry *entry)
{
    const struct sqlite_retention *retention = untyped;
    return entry->received >= retention->block.earliest &&
           entry->received <= retention->expired_until;
}

/* Drops the index of the last volume that starts by `id`, if it takes too much room for what is
 * left in it. Searches read those records one by one until they have been indexed again. */
static bool drop_wasteful_volume(struct sqlite_retention *retention, int64_t id, bool *dropped,
                                 struct error *error)
{
    const struct sqlite_space *space = retention->space;
    struct sqlite_extent volume;
    struct sqlite_answer left = {0};
    if (!sqlite_extent_find_volume(space->db, id, &volume, error))
        return false;
    /* Once trimming has passed a volume, the rest of it may stay for long. */
    bool is_passed = volume.last <= id;
    if (is_passed &&
        !sqlite_ask(space->db, "SELECT sum(bytes) FROM blocks WHERE first BETWEEN ? AND ?",
                    (int64_t[]){volume.first, volume.last}, &left, error))
        return false;
    /* A volume made under a larger keep-size may have an index that would crowd out every
     * record. */
    *dropped =
        volume.bytes > space->budget.file / 2 || (is_passed && left.column[0] < volume.bytes / 4);
    if (*dropped)
        retention->index_from = MIN(retention->index_from, volume.first);
    return !*dropped || sqlite_schema_drop_volume(space->db, volume.first, error);
}

static bool trim_some(struct sqlite_retention *retention, struct error *error)
{
    sqlite3 *db = retention->space->db;
    struct sqlite_trim *trim = &retention->trim;
    struct sqlite_extent *block = &retention->block;
    bool dropped = false;
    if (!sqlite_trim_choose(trim, db, block, error) ||
        !drop_wasteful_volume(retention, block->first - 1, &dropped, error) ||
        (!dropped && !drop_wasteful_volume(retention, block->first, &dropped, error)))
        return false;
    if (!block->bytes || dropped)
        return true;
    if (!sqlite_trim_delete(trim, db, *block, error))
        return false;
    if (trim->latest != NEVER)
        retention_alarm_raise(&retention->alarm, trim->shares.largest,
                              (uint64_t)trim->largest_bytes,
                              timeline_age(retention->timeline, trim->latest, trim->latest));
    return true;
}

static bool shrink_some(struct sqlite_retention *retention, int64_t *bytes, struct error *error)
{
    struct sqlite_space *space = retention->space;
    int64_t step = MIN(retention->spare, space->budget.block);
    char *sql =
        memory_printf("PRAGMA incremental_vacuum(%" PRId64 ")", step / space->page_size + 1);
    bool done = sqlite_run(space->db, sql, error);
    free(sql);
    *bytes += 2 * step;
    space->must_shrink = true;
    return done;
}

/* Adds to `bytes` about as much as it puts in the log. */
static bool do_task(struct sqlite_retention *retention, int64_t *bytes, struct error *error)
{
    struct sqlite_space *space = retention->space;
    *bytes += space->page_size;
    if (retention->task == TASK_SHRINK)
        return shrink_some(retention, bytes, error);
    bool done;
    if (retention->task == TASK_EXPIRE)
        done = sqlite_extent_thin_block(space->db, retention->block, is_expired, retention, error);
    else if (retention->task == TASK_TRIM)
        done = trim_some(retention, error);
    else if (retention->task == TASK_UPGRADE)
        done = sqlite_index_upgrade_block(space->db, retention->block, error);
    else
        done = sqlite_index_add_block(space, retention->block, error);
    *bytes += retention->block.bytes;
    return done;
}

static bool run_transaction(struct sqlite_retention *retention, struct error *error)
{
    struct sqlite_space *space = retention->space;
    /* Another sink may share the database, so look again under the lock. */
    if (!sqlite_database_check_in_place(space->db, error) || !sqlite_space_begin(space, error) ||
        !survey(retention, error))
        return false;
    int64_t most = space->disk_may_be_full ? 1 : space->budget.transaction;
    for (int64_t bytes = 0; retention->task != TASK_NONE && bytes < most;) {
        if (!do_task(retention, &bytes, error) || !survey(retention, error))
            return false;
    }
    return sqlite_space_commit(space, error);
}

static bool take_turn(struct sqlite_retention *retention, struct error *error)
{
    if (!survey(retention, error))
        return false;
    int64_t start = clock_steady();
    int64_t ceiling = retention->last_used ? retention->last_used : retention->used;
    while (retention->task != TASK_NONE) {
        bool is_growing = retention->task == TASK_TRIM && retention->used >= ceiling;
        if (clock_steady() - start >= (is_growing ? LONGEST_TURN : USUAL_TIME_SLICE))
            break;
        if (!run_transaction(retention, error))
            return false;
    }
    retention->last_used = retention->used;
    return !retention->space->must_shrink || sqlite_space_checkpoint(retention->space, error);
}

bool sqlite_retention_apply(struct sqlite_retention *retention, int64_t now, int64_t *due,
                            struct error *error)
{
    const struct sqlite_space *space = retention->space;
    int64_t interval = sweep_interval(space->budget.age);
    *due = NEVER;
    if (!has_limits(space) && !retention->old_before)
        return true;
    if (interval && retention->sweep_from == NEVER &&
        llabs(now - retention->swept_at) >= interval) {
        retention->swept_at = now;
        retention->sweep_from = INT64_MIN;
    }
    if (!take_turn(retention, error))
        return false;
    retention_alarm_tend(&retention->alarm);

    if (retention->task != TASK_NONE)
        *due = now;
    else if (interval && !retention->is_empty)
        *due = MIN(retention->swept_at, now) + interval;
    if (space->must_shrink)
        *due = MIN(*due, now + SHRINK_RETRY);
    return true;
}
