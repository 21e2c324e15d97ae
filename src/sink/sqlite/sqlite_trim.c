#include "sink/sqlite/sqlite_trim.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"

/* The sample is this many runs of entries, at even steps through the database. */
enum { RUNS = 64, SHORTEST_RUN = 8 * KIB, LONGEST_RUN = 64 * KIB };

/* A sample aims at 1/SAMPLED_PART of the records. A round takes at most that part of them, or
 * ROUND_PART times the sample if that is more. */
enum { SAMPLED_PART = 32, ROUND_PART = 8 };

void sqlite_trim_free(struct sqlite_trim *trim)
{
    host_shares_free(&trim->shares);
    *trim = (struct sqlite_trim){0};
}

struct sample {
    struct host_shares *shares;
    int64_t total; /* of the database's records */
    int64_t room;  /* left in this run */
    int64_t from;  /* where the run before it began */
};

static bool count_entry(void *untyped, const struct sqlite_entry *entry)
{
    struct sample *sample = untyped;
    int64_t bytes = MIN(entry->bytes, sample->room);
    host_shares_add(sample->shares, entry->host, bytes, sample->from);
    sample->room -= bytes;
    return sample->room > 0;
}

static bool take_sample(sqlite3 *db, struct sample *sample, struct error *error)
{
    struct sqlite_answer total;
    if (!sqlite_ask(db, "SELECT sum(bytes) FROM blocks", NULL, &total, error))
        return false;
    sample->total = total.column[0];
    int64_t step = sample->total / RUNS + 1;
    int64_t run = MIN(MAX(step / SAMPLED_PART, SHORTEST_RUN), MIN(step, LONGEST_RUN));
    sqlite3_stmt *blocks =
        sqlite_compile(db, "SELECT first, bytes FROM blocks ORDER BY first", error);
    bool done = blocks != NULL;
    int status = SQLITE_DONE;
    for (int64_t ahead = step / 2; done && (status = sqlite3_step(blocks)) == SQLITE_ROW;) {
        int64_t first = sqlite3_column_int64(blocks, 0);
        ahead -= sqlite3_column_int64(blocks, 1);
        if (ahead >= 0)
            continue;
        int64_t runs = -ahead / step + 1;
        ahead += runs * step;
        sample->room = runs * run;
        done = sqlite_extent_walk(db, first, INT64_MAX, count_entry, sample, error);
        sample->from = first;
    }
    done = done && (status == SQLITE_DONE || sqlite_explain(db, error));
    sqlite3_finalize(blocks);
    return done;
}

static bool begin_round(struct sqlite_trim *trim, sqlite3 *db, struct error *error)
{
    /* The sample misleads where many hosts each sent one burst, and a round then finds little. */
    bool was_misled = trim->shares.least && trim->owed > trim->target * 3 / 4;
    sqlite_trim_free(trim);
    struct sample sample = {.shares = &trim->shares};
    if (!take_sample(db, &sample, error))
        return false;
    int64_t sampled = trim->shares.total;
    double scale = (double)sample.total / (double)MAX(sampled, 1);
    int64_t owed = host_shares_choose(&trim->shares, was_misled);
    /* Where a sample costs little, shorter rounds notice a new flood sooner. */
    int64_t most = MAX(sample.total / SAMPLED_PART, sampled * ROUND_PART);
    trim->target = trim->owed = MIN((int64_t)((double)owed * scale), most) + 1;
    trim->next = trim->shares.from;
    trim->largest_bytes = (int64_t)((double)trim->shares.largest_bytes * scale);
    return true;
}

bool sqlite_trim_choose(struct sqlite_trim *trim, sqlite3 *db, struct sqlite_extent *block,
                        struct error *error)
{
    if (((trim->owed <= 0 || trim->next == INT64_MAX) && !begin_round(trim, db, error)) ||
        !sqlite_extent_find(db, "SELECT * FROM blocks WHERE first >= ? ORDER BY first", trim->next,
                            block, error))
        return false;
    trim->next = block->bytes ? block->first : INT64_MAX;
    return true;
}

static bool is_owed(void *untyped, const struct sqlite_entry *entry)
{
    struct sqlite_trim *trim = untyped;
    if (!host_shares_is_chosen(&trim->shares, entry->host))
        return false;
    trim->owed -= entry->bytes;
    trim->latest = entry->received;
    return true;
}

bool sqlite_trim_delete(struct sqlite_trim *trim, sqlite3 *db, struct sqlite_extent block,
                        struct error *error)
{
    trim->latest = NEVER;
    trim->next = block.last + 1;
    return sqlite_extent_thin_block(db, block, is_owed, trim, error);
}
