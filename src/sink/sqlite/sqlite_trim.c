#include "sink/sqlite/sqlite_trim.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"

/* The sample is this many runs of entries, at even steps through the database. */
enum { RUNS = 64, SHORTEST_RUN = 8 * KIB, LONGEST_RUN = 64 * KIB };

/* Each of these is a divisor: 32 stands for 1/32 of all the records. */
enum {
    SAMPLED_PART = 32,
    ROUND_PART = 8,  /* the most that a round takes */
    FLOOD_PART = 16, /* the least that hosts must hold together to be singled out */
    SHARE_PART = 256 /* the least share that the sample tells well enough */
};

struct share {
    struct name_entry entry; /* its name is the host */
    int64_t bytes;           /* in the sample */
    int64_t from;            /* the sample shows none of its entries before this id */
    char name[];
};

static struct share *share_of(struct name_entry *entry)
{
    return entry ? CONTAINER_OF(entry, struct share, entry) : NULL;
}

static struct share *next_share(const struct sqlite_trim *trim, const struct share *share)
{
    return share_of(name_table_next(&trim->shares, share ? &share->entry : NULL));
}

void sqlite_trim_free(struct sqlite_trim *trim)
{
    for (struct share *share = next_share(trim, NULL), *next; share; share = next) {
        next = next_share(trim, share);
        free(share);
    }
    name_table_free(&trim->shares);
    buffer_free(&trim->largest_host);
    *trim = (struct sqlite_trim){0};
}

struct sample {
    struct name_table *shares;
    int64_t total; /* of the database's records */
    int64_t bytes; /* counted so far */
    int64_t room;  /* left in this run */
    int64_t from;  /* where the run before it began */
};

static bool count_entry(void *untyped, const struct sqlite_entry *entry)
{
    struct sample *sample = untyped;
    struct share *share = share_of(name_table_find(sample->shares, entry->host));
    if (!share) {
        share = memory_zeroed(sizeof *share + entry->host.length);
        if (entry->host.length)
            memcpy(share->name, entry->host.data, entry->host.length);
        share->entry.name = (struct slice){share->name, entry->host.length};
        share->from = sample->from;
        name_table_add(sample->shares, &share->entry);
    }
    int64_t bytes = MIN(entry->bytes, sample->room);
    share->bytes += bytes;
    sample->bytes += bytes;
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

static int compare_shares(const void *left, const void *right)
{
    int64_t a = (*(const struct share *const *)left)->bytes;
    int64_t b = (*(const struct share *const *)right)->bytes;
    return (a < b) - (a > b);
}

/* Chooses the hosts that this round deletes from, and returns how many of the sample's bytes are to
 * go. */
static int64_t choose_hosts(struct sqlite_trim *trim, const struct share *const *ranks,
                            int64_t sampled)
{
    int64_t held = 0;
    int64_t from = INT64_MAX;
    for (size_t i = 0; ranks[i] && ranks[i]->bytes > sampled / SHARE_PART; i++) {
        held += ranks[i]->bytes;
        from = MIN(from, ranks[i]->from);
        int64_t below = ranks[i + 1] ? ranks[i + 1]->bytes : 0;
        bool is_gap = ranks[i]->bytes >= below * 3 / 2 && held >= sampled / FLOOD_PART;
        bool is_nearly_all =
            below <= sampled / SHARE_PART && held >= sampled - sampled / ROUND_PART;
        if (is_gap || is_nearly_all) {
            trim->least_share = ranks[i]->bytes;
            trim->next = from;
            return MIN(held - below * (int64_t)(i + 1), sampled / ROUND_PART);
        }
    }
    return sampled / ROUND_PART;
}

static bool begin_round(struct sqlite_trim *trim, sqlite3 *db, struct error *error)
{
    /* The sample misleads where many hosts each sent one burst, and a round then finds little. */
    bool was_misled = trim->least_share && trim->owed > trim->target * 3 / 4;
    sqlite_trim_free(trim);
    struct sample sample = {.shares = &trim->shares};
    if (!take_sample(db, &sample, error))
        return false;
    const struct share **ranks =
        (const struct share **)memory_zeroed((trim->shares.count + 1) * sizeof(void *));
    size_t count = 0;
    for (const struct share *share = NULL; (share = next_share(trim, share));)
        ranks[count++] = share;
    qsort((void *)ranks, count, sizeof(void *), compare_shares);

    double scale = (double)sample.total / (double)MAX(sample.bytes, 1);
    int64_t owed = was_misled ? sample.bytes / ROUND_PART : choose_hosts(trim, ranks, sample.bytes);
    /* Where a sample costs little, shorter rounds notice a new flood sooner. */
    int64_t most = MAX(sample.total / SAMPLED_PART, sample.bytes * ROUND_PART);
    trim->target = trim->owed = MIN((int64_t)((double)owed * scale), most) + 1;
    if (count) {
        buffer_append(&trim->largest_host, ranks[0]->entry.name);
        trim->largest_bytes = (int64_t)((double)ranks[0]->bytes * scale);
    }
    free((void *)ranks);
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
    if (trim->least_share) {
        const struct share *share = share_of(name_table_find(&trim->shares, entry->host));
        if (!share || share->bytes < trim->least_share)
            return false;
    }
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
