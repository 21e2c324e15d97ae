#include "sink/store/store_trim.h"

#include <sys/param.h>

#define TIME_SLICE (100 * MILLISECOND)

enum {
    SAMPLES = 128,
    ROUND_PART = 32,     /* a round takes at most this part of a large store */
    TOLERANCE_PART = 64, /* see find_horizon */
    DENSE_PART = 4       /* see count_dense_bytes */
};

struct step {
    struct store_trim *trim;
    struct store_folder *folder;
    struct block_reader *reader;
    int64_t dense_bytes;
};

static bool can_be_trimmed(const struct store_entry *entry)
{
    return !entry->is_busy && (entry->span.records || entry->is_damaged);
}

/* One block of a sample. Each of its bytes stands for `weight` bytes of the store. */
struct sample {
    struct host_shares *shares;
    double weight;
};

static void count_host(void *untyped, struct slice host, uint32_t records, uint32_t bytes)
{
    (void)records;
    const struct sample *sample = untyped;
    host_shares_add(sample->shares, host, (int64_t)(sample->weight * bytes), 0);
}

static void count_hosts(struct step *step, struct block_location location, double weight)
{
    struct error ignored;
    block_list_hosts(step->reader, location, count_host,
                     &(struct sample){&step->trim->shares, weight}, &ignored);
}

/* How a block is divided between the hosts that were chosen and the others. */
struct host_split {
    const struct host_shares *shares;
    bool has_chosen;
    bool has_others;
    uint64_t chosen_bytes;
    uint64_t bytes;
};

static void note_host(void *untyped, struct slice host, uint32_t records, uint32_t bytes)
{
    (void)records;
    struct host_split *split = untyped;
    bool is_chosen = host_shares_is_chosen(split->shares, host);
    split->has_chosen |= is_chosen;
    split->has_others |= !is_chosen;
    split->chosen_bytes += is_chosen ? bytes : 0;
    split->bytes += bytes;
}

/* To take a host out of a block, all the rest must be encoded again. That is quick enough to keep
 * up with a flood only where the host has a good part of the block. */
static void count_dense_bytes(struct step *step, struct block_location location, double weight)
{
    struct host_split split = {.shares = &step->trim->shares};
    struct error ignored;
    block_list_hosts(step->reader, location, note_host, &split, &ignored);
    if (split.chosen_bytes >= split.bytes / DENSE_PART)
        step->dense_bytes += (int64_t)(weight * (double)split.chosen_bytes);
}

typedef void sample_visitor(struct step *step, struct block_location location, double weight);

/* Samples the store at evenly spaced byte offsets. A block's weight follows the number of
 * offsets that fall in it. */
static bool sample_blocks(struct step *step, sample_visitor *visit, struct error *error)
{
    struct store_folder *folder = step->folder;
    int64_t stride = (int64_t)folder->size / SAMPLES + 1;
    int64_t ahead = stride / 2;
    bool done = true;
    for (size_t i = 0; done && i < folder->catalog.count; i++) {
        struct store_entry *entry = &folder->catalog.entries[i];
        entry->knows_trim_from = false;
        if (!can_be_trimmed(entry))
            continue;
        if (ahead >= entry->span.size) {
            ahead -= entry->span.size;
            continue;
        }
        struct store_file file;
        done = store_folder_read(folder, entry, &file, error);
        for (size_t k = 0; done && k < file.count; k++) {
            const struct store_frame *frame = &file.frames[k];
            ahead -= frame->block.size;
            if (ahead >= 0)
                continue;
            int64_t covered = (-ahead / stride + 1) * stride;
            ahead += covered;
            visit(step, store_file_block(&file, frame), (double)covered / frame->block.size);
        }
        store_file_close(&file);
    }
    return done;
}

static bool begin_round(struct step *step, enum store_pace pace, struct error *error)
{
    struct store_trim *trim = step->trim;
    host_shares_free(&trim->shares);
    if (!sample_blocks(step, count_hosts, error))
        return false;
    int64_t size = (int64_t)step->folder->size;
    int64_t most = MAX(size / ROUND_PART, 2 * (int64_t)step->folder->limits.file);
    int64_t owed = host_shares_choose(&trim->shares, trim->was_misled);
    if (trim->shares.least && pace == STORE_HURRIED && trim->is_far_behind) {
        if (!sample_blocks(step, count_dense_bytes, error))
            return false;
        if (step->dense_bytes < size / ROUND_PART) {
            trim->shares.least = 0;
            owed = most;
        }
    }
    trim->owed = MIN(owed, most) + 1;
    trim->has_taken = trim->was_misled = false;
    return true;
}

/* A block whose hosts cannot be read is pruned, since unpacking it brings the error to light. */
static enum block_fate judge_hosts(const struct host_shares *shares, struct block_reader *reader,
                                   struct block_location location)
{
    struct host_split split = {.shares = shares};
    struct error ignored;
    if (shares->least == 0)
        return BLOCK_DROP;
    if (!block_list_hosts(reader, location, note_host, &split, &ignored))
        return BLOCK_PRUNE;
    return !split.has_chosen ? BLOCK_KEEP : split.has_others ? BLOCK_PRUNE : BLOCK_DROP;
}

static struct place trim_from(const struct store_entry *entry)
{
    return entry->knows_trim_from ? entry->trim_from : block_first_place(&entry->span);
}

static bool find_trim_from(struct step *step, struct store_entry *entry, struct error *error)
{
    struct store_file file;
    bool done = store_folder_read(step->folder, entry, &file, error);
    /* A file that is missing, or has nothing left to read, goes in its turn. */
    struct place first =
        entry->span.size && entry->span.records ? PLACE_END : block_first_place(&entry->span);
    for (size_t i = 0; done && i < file.count; i++) {
        const struct store_frame *frame = &file.frames[i];
        if (frame->block.records && place_is_before(block_first_place(&frame->block), first) &&
            judge_hosts(&step->trim->shares, step->reader, store_file_block(&file, frame)) !=
                BLOCK_KEEP)
            first = block_first_place(&frame->block);
    }
    entry->knows_trim_from = true;
    entry->trim_from = first;
    store_file_close(&file);
    return done;
}

/* Gives the first two files to trim. An element is NULL if there are too few. */
static void rank_files(const struct store_folder *folder, struct store_entry *first[2])
{
    first[0] = first[1] = NULL;
    for (size_t i = 0; i < folder->catalog.count; i++) {
        struct store_entry *entry = &folder->catalog.entries[i];
        if (!can_be_trimmed(entry) || !place_is_before(trim_from(entry), PLACE_END))
            continue;
        if (!first[0] || place_is_before(trim_from(entry), trim_from(first[0]))) {
            first[1] = first[0];
            first[0] = entry;
        } else if (!first[1] || place_is_before(trim_from(entry), trim_from(first[1]))) {
            first[1] = entry;
        }
    }
}

/* A file may hold records from times far apart. Only those older than the next file's are taken.
 * Where files overlap a little more is taken, or each rewrite would take only one block. */
static struct place find_horizon(const struct store_folder *folder, const struct store_entry *next)
{
    if (!next)
        return PLACE_END;
    struct place horizon = trim_from(next);
    int64_t newest = INT64_MIN;
    for (size_t i = 0; i < folder->catalog.count; i++)
        newest = MAX(newest, folder->catalog.entries[i].span.stamps.most);
    newest = MIN(newest, clock_wall());
    if (horizon.stamp > 0 && horizon.stamp < newest)
        horizon.stamp += (newest - horizon.stamp) / TOLERANCE_PART;
    return horizon;
}

static enum block_fate judge_block(struct store_pruner *pruner, struct block_reader *reader,
                                   struct block_location location, const struct block_header *block)
{
    struct store_trim *trim = CONTAINER_OF(pruner, struct store_trim, pruner);
    if (trim->allowance <= 0 || place_is_before(trim->horizon, block_first_place(block)))
        return BLOCK_KEEP;
    enum block_fate fate = judge_hosts(&trim->shares, reader, location);
    if (fate != BLOCK_DROP)
        return fate;
    if (block->size > trim->allowance)
        return BLOCK_PRUNE;
    trim->allowance -= block->size;
    trim->latest = MAX(trim->latest, block->received.most);
    return BLOCK_DROP;
}

static bool drops_record(struct store_pruner *pruner, const struct record *record, double bytes)
{
    struct store_trim *trim = CONTAINER_OF(pruner, struct store_trim, pruner);
    if (trim->allowance <= 0 || !host_shares_is_chosen(&trim->shares, record->host))
        return false;
    trim->allowance -= bytes;
    trim->latest = MAX(trim->latest, record->received);
    return true;
}

static void choose_file(struct store_trim *trim, const struct store_folder *folder,
                        struct store_entry *const first[2])
{
    /* A file of the usual size can go whole. */
    int64_t file = (int64_t)folder->limits.file;
    int64_t excess = (int64_t)folder->size - (int64_t)trim->alarm.retention.keep_size;
    trim->granted = MAX(excess, 2 * file);
    if (trim->shares.least)
        trim->granted = MIN(trim->granted, MAX(trim->owed, file / 4));
    trim->allowance = (double)trim->granted;
    trim->horizon = find_horizon(folder, first[1]);
    trim->latest = INT64_MIN;
    /* A failure drops a paused rewrite. So the first rewrite is done in one go, or a sink that
     * fails at each write, as on a full disk, would never get any room. */
    trim->pruner = (struct store_pruner){.judge_block = judge_block,
                                         .drops_record = drops_record,
                                         .is_urgent = true,
                                         .may_pause = trim->number != 0};
    trim->number = first[0]->number;
}

static bool take_from_file(struct store_trim *trim, struct store_folder *folder,
                           enum store_pace pace, struct error *error)
{
    if (!store_rewrite(folder, trim->number, &trim->pruner, pace, error))
        return false;
    if (store_trim_is_under_way(trim))
        return true;
    trim->owed -= trim->granted - (int64_t)trim->allowance;
    trim->has_taken |= trim->pruner.has_dropped;
    struct store_entry *entry = store_catalog_find(&folder->catalog, trim->number);
    if (entry) {
        entry->knows_trim_from = !trim->pruner.has_dropped;
        entry->trim_from = PLACE_END;
    }
    if (trim->latest != INT64_MIN)
        retention_alarm_raise(&trim->alarm, trim->shares.largest,
                              (uint64_t)trim->shares.largest_bytes,
                              timeline_age(trim->timeline, trim->latest, trim->latest));
    return true;
}

static bool take_step(struct step *step, enum store_pace pace, bool *can_go_on, struct error *error)
{
    struct store_trim *trim = step->trim;
    if (trim->owed <= 0 && !begin_round(step, pace, error))
        return false;
    struct store_entry *first[2];
    for (int64_t deadline = clock_steady() + TIME_SLICE;;) {
        rank_files(step->folder, first);
        struct store_entry *unknown = first[0] && first[0]->knows_trim_from ? first[1] : first[0];
        if (!unknown || unknown->knows_trim_from)
            break;
        if (!find_trim_from(step, unknown, error))
            return false;
        if (clock_steady() >= deadline)
            return true;
    }
    if (first[0]) {
        choose_file(trim, step->folder, first);
        return take_from_file(trim, step->folder, pace, error);
    }
    *can_go_on = trim->shares.least || trim->has_taken;
    trim->was_misled = trim->shares.least && !trim->has_taken;
    trim->owed = 0;
    return true;
}

bool store_trim_step(struct store_trim *trim, struct store_folder *folder, enum store_pace pace,
                     bool *can_go_on, struct error *error)
{
    if (store_trim_is_under_way(trim))
        return take_from_file(trim, folder, pace, error);
    struct step step = {trim, folder, block_reader_new(), 0};
    bool done = take_step(&step, pace, can_go_on, error);
    block_reader_free(step.reader);
    return done;
}

void store_trim_free(struct store_trim *trim)
{
    store_rewrite_abandon(&trim->pruner);
    retention_alarm_end(&trim->alarm);
    host_shares_free(&trim->shares);
}
