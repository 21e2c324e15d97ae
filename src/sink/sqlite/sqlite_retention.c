/* Deletes block by block. New records reuse the pages, so the file is cut only when it is over its
 * limit or much of it is free. Each transaction leaves a whole database, so a crash needs no care.
 */
#include "sink/sqlite/sqlite_retention.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#include "sink/sqlite/sqlite_database.h"
#include "sink/sqlite/sqlite_schema.h"

/* Deleting is several times as fast as adding, so this outruns what one commit can bring. */
#define LONGEST_TURN (250 * MILLISECOND)
#define SHRINK_RETRY (10 * SECOND)

enum { FIRST, LAST, BYTES };

enum chore { CHORE_NONE, CHORE_EXPIRE, CHORE_TRIM, CHORE_SHRINK };

struct turn {
    struct sqlite_space *space;
    int64_t now;
    bool expiring; /* records are overdue, so all that are due go with them */

    /* From the last survey. */
    enum chore chore;
    int64_t expiry; /* when the oldest record is overdue, or NEVER */
    int64_t spare;  /* bytes to take off the file */
};

/* Records may outstay `keep` by this much, so that one wake-up does for many. */
static int64_t grace(int64_t age)
{
    return MIN(age / 16, MINUTE);
}

static int64_t spare_bytes(const struct turn *turn, int64_t file, int64_t unused)
{
    const struct sqlite_budget *budget = &turn->space->budget;
    if (turn->space->cramped || unused > file / 4 + budget->block)
        return unused;
    return budget->file ? MIN(unused, file - budget->file) : 0;
}

static bool survey(struct turn *turn, struct error *error)
{
    const struct sqlite_space *space = turn->space;
    const struct sqlite_budget *budget = &space->budget;
    struct sqlite_answer pages;
    struct sqlite_answer unused;
    struct sqlite_answer oldest;
    if (!sqlite_ask(space->db, "PRAGMA page_count", NULL, &pages, error) ||
        !sqlite_ask(space->db, "PRAGMA freelist_count", NULL, &unused, error) ||
        !sqlite_ask(space->db, "SELECT earliest FROM blocks ORDER BY earliest LIMIT 1", NULL,
                    &oldest, error))
        return false;
    int64_t file = pages.column[0] * space->page_size;
    int64_t used = file - unused.column[0] * space->page_size;
    bool ages = oldest.found && budget->age;
    turn->expiry = ages ? oldest.column[0] + budget->age + grace(budget->age) : NEVER;
    turn->expiring |= turn->expiry <= turn->now;
    turn->spare = spare_bytes(turn, file, file - used);

    if (ages && turn->expiring && oldest.column[0] < turn->now - budget->age)
        turn->chore = CHORE_EXPIRE;
    else if (oldest.found && budget->used && used > budget->used)
        turn->chore = CHORE_TRIM;
    else
        turn->chore = turn->spare > 0 ? CHORE_SHRINK : CHORE_NONE;
    return true;
}

static bool drop_volume_if_empty(sqlite3 *db, int64_t id, struct error *error)
{
    struct sqlite_answer empty;
    return sqlite_ask(
               db,
               "SELECT first FROM (SELECT * FROM volumes WHERE first <= ? ORDER BY first DESC "
               "LIMIT 1) WHERE NOT EXISTS "
               "(SELECT 1 FROM entries WHERE id BETWEEN first AND last)",
               &id, &empty, error) &&
           (!empty.found || sqlite_schema_drop_volume(db, empty.column[FIRST], error));
}

/* Deletes the block's records that were received before `limit`. */
static bool thin_block(sqlite3 *db, const struct sqlite_answer *block, int64_t limit,
                       struct error *error)
{
    int64_t values[] = {block->column[FIRST], block->column[LAST], limit};
    return sqlite_ask(db, "DELETE FROM entries WHERE id BETWEEN ?1 AND ?2 AND received < ?3",
                      values, NULL, error) &&
           sqlite_ask(db,
                      "UPDATE blocks SET earliest = "
                      "(SELECT min(received) FROM entries WHERE id BETWEEN ?1 AND ?2) "
                      "WHERE first = ?1",
                      values, NULL, error) &&
           sqlite_ask(db, "DELETE FROM blocks WHERE first = ?1 AND earliest IS NULL", values, NULL,
                      error) &&
           drop_volume_if_empty(db, block->column[FIRST], error);
}

/* A volume from the time of a higher limit may have an index that alone would crowd out every
 * record. The index goes instead, and searches read what is left of its records one by one. */
static bool drop_outsize_volume(const struct sqlite_space *space, int64_t id, bool *dropped,
                                struct error *error)
{
    int64_t values[] = {id, space->budget.file / 2};
    struct sqlite_answer volume;
    if (!sqlite_ask(space->db, "SELECT first FROM volumes WHERE first <= ?1 AND bytes > ?2", values,
                    &volume, error))
        return false;
    *dropped = volume.found;
    return !volume.found || sqlite_schema_drop_volume(space->db, volume.column[FIRST], error);
}

/* Adds to `bytes` about as much as it puts in the log. */
static bool delete_some(const struct turn *turn, int64_t *bytes, struct error *error)
{
    const struct sqlite_space *space = turn->space;
    bool by_age = turn->chore == CHORE_EXPIRE;
    struct sqlite_answer block;
    bool dropped = false;
    if (!sqlite_ask(space->db,
                    by_age ? "SELECT first, last, bytes FROM blocks ORDER BY earliest LIMIT 1"
                           : "SELECT first, last, bytes FROM blocks ORDER BY first LIMIT 1",
                    NULL, &block, error) ||
        (!by_age && !drop_outsize_volume(space, block.column[FIRST], &dropped, error)))
        return false;
    *bytes += block.column[BYTES] + space->page_size;
    return dropped ||
           thin_block(space->db, &block, by_age ? turn->now - space->budget.age : NEVER, error);
}

static bool shrink_some(struct turn *turn, int64_t *bytes, struct error *error)
{
    struct sqlite_space *space = turn->space;
    int64_t step = MIN(turn->spare, space->budget.block);
    char *sql =
        memory_printf("PRAGMA incremental_vacuum(%" PRId64 ")", step / space->page_size + 1);
    bool done = sqlite_run(space->db, sql, error);
    free(sql);
    *bytes += 2 * step + space->page_size;
    space->must_shrink = true;
    return done;
}

static bool run_transaction(struct turn *turn, struct error *error)
{
    struct sqlite_space *space = turn->space;
    /* Another sink may share the database, so look again under the lock. */
    if (!sqlite_database_check_in_place(space->db, error) || !sqlite_space_begin(space, error) ||
        !survey(turn, error))
        return false;
    int64_t most = space->cramped ? 1 : space->budget.transaction;
    for (int64_t bytes = 0; turn->chore != CHORE_NONE && bytes < most;) {
        bool done = turn->chore == CHORE_SHRINK ? shrink_some(turn, &bytes, error)
                                                : delete_some(turn, &bytes, error);
        if (!done || !survey(turn, error))
            return false;
    }
    return sqlite_space_commit(space, error);
}

bool sqlite_retention_apply(struct sqlite_space *space, int64_t now, int64_t *due,
                            struct error *error)
{
    *due = NEVER;
    if (!space->budget.age && !space->budget.file)
        return true;
    struct turn turn = {.space = space, .now = now};
    if (!survey(&turn, error))
        return false;
    int64_t deadline = clock_steady() + LONGEST_TURN;
    while (turn.chore != CHORE_NONE && clock_steady() < deadline) {
        if (!run_transaction(&turn, error))
            return false;
    }
    if (space->must_shrink && !sqlite_space_checkpoint(space, error))
        return false;
    *due = turn.chore != CHORE_NONE ? now : turn.expiry;
    if (space->must_shrink)
        *due = MIN(*due, now + SHRINK_RETRY);
    return true;
}
