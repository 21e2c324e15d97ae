#include "sink/sqlite/sqlite_trim.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/memory.h"

enum {
    SAMPLES = 64,
    /* With no share above one in this many, nobody floods, and the sample tells hosts too badly. */
    MOST_SHARES = 256,
    /* A blind round takes one part in this many. */
    BLIND_PART = 16
};

struct share {
    struct name_entry entry; /* its name is the host */
    int64_t bytes;           /* as the sample has it */
    int64_t owed;
    int64_t from; /* the sample shows none of its entries before this id */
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
    *trim = (struct sqlite_trim){0};
}

/* A block, and the stretch of the database that it stands for. */
struct sample {
    struct sqlite_trim *trim;
    struct sqlite_stretch block;
    int64_t from; /* the first id of the sample before it */
    double weight;
};

static bool count_entry(void *untyped, const struct sqlite_entry *entry)
{
    const struct sample *sample = untyped;
    struct sqlite_trim *trim = sample->trim;
    struct share *share = share_of(name_table_find(&trim->shares, entry->host));
    if (!share) {
        share = memory_zeroed(sizeof *share + entry->host.length);
        if (entry->host.length)
            memcpy(share->name, entry->host.data, entry->host.length);
        share->entry.name = (struct slice){share->name, entry->host.length};
        share->from = sample->from;
        name_table_add(&trim->shares, &share->entry);
    }
    share->bytes += (int64_t)((double)entry->bytes * sample->weight);
    if (share->bytes > trim->largest_bytes) {
        trim->largest_bytes = share->bytes;
        trim->largest_host = share->entry.name;
    }
    return false;
}

/* Takes the blocks that lie at even steps through the `total` bytes. Returns how many, or -1. */
static int choose_samples(sqlite3 *db, int64_t total, struct sample samples[SAMPLES],
                          struct error *error)
{
    sqlite3_stmt *blocks = sqlite_compile(db, "SELECT * FROM blocks ORDER BY first", error);
    if (!blocks)
        return -1;
    int64_t stride = total / SAMPLES + 1;
    int64_t ahead = stride / 2;
    int count = 0;
    int status;
    while ((status = sqlite3_step(blocks)) == SQLITE_ROW && count < SAMPLES) {
        int64_t bytes = sqlite3_column_int64(blocks, 4);
        int64_t hits = bytes > ahead ? (bytes - ahead - 1) / stride + 1 : 0;
        ahead += hits * stride - bytes;
        if (!hits)
            continue;
        samples[count] = (struct sample){
            .block = {sqlite3_column_int64(blocks, 0), sqlite3_column_int64(blocks, 1),
                      sqlite3_column_int64(blocks, 2), sqlite3_column_int64(blocks, 3), bytes},
            .from = count ? samples[count - 1].block.first : 0,
            .weight = (double)(hits * stride) / (double)bytes};
        count++;
    }
    bool done = status == SQLITE_ROW || status == SQLITE_DONE || sqlite_explain(db, error);
    sqlite3_finalize(blocks);
    return done ? count : -1;
}

static bool begin_round(struct sqlite_trim *trim, sqlite3 *db, struct error *error)
{
    /* The sample misleads where many hosts each sent one burst, and a round then finds little. */
    bool was_misled = !trim->is_blind && trim->owed > trim->target * 3 / 4;
    sqlite_trim_free(trim);
    struct sqlite_answer total;
    struct sample samples[SAMPLES];
    if (!sqlite_ask(db, "SELECT sum(bytes) FROM blocks", NULL, &total, error))
        return false;
    int count = choose_samples(db, total.column[0], samples, error);
    for (int i = 0; i < count; i++) {
        samples[i].trim = trim;
        if (!sqlite_stretch_thin_block(db, samples[i].block, count_entry, &samples[i], error))
            return false;
    }
    trim->is_blind = was_misled || trim->largest_bytes <= total.column[0] / MOST_SHARES;
    for (struct share *share = NULL; (share = next_share(trim, share));) {
        share->owed = MAX(share->bytes - trim->largest_bytes * 3 / 4, 0);
        trim->owed += share->owed;
    }
    if (trim->is_blind)
        trim->owed = total.column[0] / BLIND_PART + 1;
    trim->target = trim->owed;
    return count >= 0;
}

/* Passes over the history of those who owe nothing. */
static int64_t first_owed_id(const struct sqlite_trim *trim)
{
    int64_t first = trim->is_blind ? 0 : INT64_MAX;
    for (const struct share *share = NULL; first > trim->next && (share = next_share(trim, share));)
        first = share->owed ? MIN(first, share->from) : first;
    return MAX(first, trim->next);
}

bool sqlite_trim_choose(struct sqlite_trim *trim, sqlite3 *db, struct sqlite_stretch *block,
                        struct error *error)
{
    if (((trim->owed <= 0 || trim->next == INT64_MAX) && !begin_round(trim, db, error)) ||
        !sqlite_stretch_find(db, "SELECT * FROM blocks WHERE first >= ? ORDER BY first",
                             first_owed_id(trim), block, error))
        return false;
    trim->next = block->bytes ? block->first : INT64_MAX;
    return true;
}

static bool is_owed(void *untyped, const struct sqlite_entry *entry)
{
    struct sqlite_trim *trim = untyped;
    int64_t paid = entry->bytes;
    if (!trim->is_blind) {
        struct share *share = share_of(name_table_find(&trim->shares, entry->host));
        if (!share || !share->owed)
            return false;
        paid = MIN(paid, share->owed);
        share->owed -= paid;
    }
    trim->owed -= paid;
    trim->latest = entry->received;
    return true;
}

bool sqlite_trim_delete(struct sqlite_trim *trim, sqlite3 *db, struct sqlite_stretch block,
                        int64_t *latest, struct error *error)
{
    trim->latest = NEVER;
    trim->next = block.last + 1;
    bool done = sqlite_stretch_thin_block(db, block, is_owed, trim, error);
    *latest = trim->latest;
    return done;
}
