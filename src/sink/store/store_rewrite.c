#include "sink/store/store_rewrite.h"

#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/files.h"
#include "record/packed.h"
#include "sink/store/store_merge_policy.h"

#define TIME_SLICE (250 * MILLISECOND)
#define FULL_DISK_PAUSE (10 * SECOND)

struct rewrite {
    struct store_folder *folder;
    struct store_pruner *pruner;
    enum store_pace pace;
    int64_t deadline;
    struct store_file old;
    size_t next_frame;
    struct store_file draft;     /* made when there is a first frame for it */
    struct block_reader *reader; /* for the pruner */
    struct field_list fields;
    struct buffer unpacked;
    /* The latest finished block. It is held back because the last frame must carry the notes. */
    struct buffer block;

    /* The next block comes from the records in `run`, or else is the small block `lone`, which
     * is unpacked only if another block joins it. */
    struct buffer run;
    struct block_bounds run_stamps;
    const struct store_frame *lone;

    bool has_dropped;
    bool has_lost_records;
    bool is_empty;       /* no record is left */
    struct error damage; /* its code is 0 if no block was found damaged */
};

static bool put_frame(struct rewrite *rewrite, struct slice notes, struct error *error)
{
    const struct store_dir *dir = &rewrite->folder->dir;
    struct store_commit commit = {buffer_slice(&rewrite->block), notes, rewrite->old.progress, 0};
    rewrite->block.length = 0;
    struct store_file *draft = &rewrite->draft;
    if ((draft->fd >= 0 || store_file_draft(draft, dir, rewrite->old.number, error)) &&
        store_file_put(draft, dir, commit, error))
        return true;
    if (!files_disk_is_full(error) || !rewrite->pruner || !rewrite->pruner->is_urgent ||
        !store_file_move_to_memory(draft, dir))
        return false;
    /* Nothing can be stored until this is done. */
    rewrite->deadline = NEVER;
    rewrite->pace = STORE_HURRIED;
    return store_file_put(draft, dir, commit, error);
}

static bool make_way(struct rewrite *rewrite, struct error *error)
{
    return rewrite->block.length == 0 || put_frame(rewrite, (struct slice){0}, error);
}

static bool copy_block(struct rewrite *rewrite, const struct store_frame *frame,
                       struct error *error)
{
    if (!make_way(rewrite, error))
        return false;
    if (files_read_at(rewrite->old.fd, &rewrite->block, frame->block_size, frame->offset))
        return true;
    store_dir_explain(&rewrite->folder->dir, "read", store_file_name(rewrite->old.number).text,
                      error);
    rewrite->block.length = 0;
    rewrite->has_lost_records = true;
    return store_file_is_damage(error);
}

/* A reader and a writer can each take twice a block's size, so the two are never held together. */
static bool unpack(const struct store_file *file, const struct store_frame *frame,
                   struct buffer *packed, struct error *error)
{
    struct block_reader *reader = block_reader_new();
    bool done = block_unpack(reader, store_file_block(file, frame), packed, error);
    block_reader_free(reader);
    return done;
}

static void encode(struct slice packed, int64_t least_stamp, struct store_limits limits,
                   enum store_pace pace, struct buffer *block)
{
    bool is_final = pace == STORE_AT_REST || !store_block_is_small(packed.length, limits);
    struct block_writer *writer = block_writer_new();
    block_write(writer, packed,
                (struct block_options){.least_stamp = least_stamp,
                                       .is_thorough = pace != STORE_HURRIED && is_final},
                block);
    block_writer_free(writer);
}

static bool end_run(struct rewrite *rewrite, struct error *error)
{
    const struct store_frame *lone = rewrite->lone;
    rewrite->lone = NULL;
    if (lone)
        return copy_block(rewrite, lone, error);
    if (rewrite->run.length == 0)
        return true;
    if (!make_way(rewrite, error))
        return false;
    encode(buffer_slice(&rewrite->run), rewrite->run_stamps.least, rewrite->folder->limits,
           rewrite->pace, &rewrite->block);
    rewrite->run.length = 0;
    return true;
}

static bool add_record(struct rewrite *rewrite, struct slice packed, int64_t stamp,
                       int64_t received, struct error *error)
{
    if (rewrite->run.length &&
        (rewrite->run.length >= BLOCK_FULL_SIZE ||
         !store_stamp_may_follow(rewrite->run_stamps.most, stamp, received)) &&
        !end_run(rewrite, error))
        return false;
    if (rewrite->run.length == 0)
        rewrite->run_stamps = (struct block_bounds){stamp, stamp};
    rewrite->run_stamps.most = MAX(rewrite->run_stamps.most, received);
    buffer_append(&rewrite->run, packed);
    return true;
}

static bool pass_over_damage(struct rewrite *rewrite, const struct store_frame *frame,
                             bool is_dropped, struct error *error)
{
    if (!store_file_is_damage(error))
        return store_file_blame(&rewrite->folder->dir, rewrite->old.number, error);
    rewrite->damage = *error;
    rewrite->has_dropped |= is_dropped;
    rewrite->has_lost_records |= is_dropped;
    return is_dropped || (end_run(rewrite, error) && copy_block(rewrite, frame, error));
}

/* Adds the block's records to the run, less those that `pruner` drops. */
static bool add_block(struct rewrite *rewrite, const struct store_frame *frame,
                      struct store_pruner *pruner, struct error *error)
{
    if (!unpack(&rewrite->old, frame, &rewrite->unpacked, error))
        return pass_over_damage(rewrite, frame, pruner && pruner->is_urgent, error);
    double ratio = (double)frame->block_size / (double)rewrite->unpacked.length;
    int64_t stamp = frame->block.stamps.least;
    for (struct slice rest = buffer_slice(&rewrite->unpacked); rest.length;) {
        const char *start = rest.data;
        struct record record;
        packed_take(&rest, &rewrite->fields, &record);
        struct slice packed = slice_between(start, rest.data);
        stamp = MAX(stamp, record.received);
        if (pruner && pruner->drops_record(pruner, &record, ratio * (double)packed.length))
            rewrite->has_dropped = true;
        else if (!add_record(rewrite, packed, stamp, record.received, error))
            return false;
    }
    /* What is left of a large block is encoded by itself, so as not to be held beside the next. */
    buffer_free(&rewrite->unpacked);
    struct store_limits limits = rewrite->folder->limits;
    bool has_room = pruner ? store_block_is_small(rewrite->run.length, limits)
                           : rewrite->run.length < limits.block;
    return has_room || end_run(rewrite, error);
}

static bool unpack_lone(struct rewrite *rewrite, struct error *error)
{
    const struct store_frame *lone = rewrite->lone;
    rewrite->lone = NULL;
    return !lone || add_block(rewrite, lone, NULL, error);
}

static bool keep_block(struct rewrite *rewrite, const struct store_frame *frame, bool has_time,
                       struct error *error)
{
    const struct block_header *block = &frame->block;
    if (!has_time || !store_block_is_small(block->packed_size, rewrite->folder->limits))
        return end_run(rewrite, error) && copy_block(rewrite, frame, error);
    int64_t reached = rewrite->lone ? rewrite->lone->block.stamps.most : rewrite->run_stamps.most;
    if ((rewrite->lone || rewrite->run.length) &&
        store_stamp_may_follow(reached, block->stamps.least, block->received.most))
        return unpack_lone(rewrite, error) && add_block(rewrite, frame, NULL, error);
    if (!end_run(rewrite, error))
        return false;
    rewrite->lone = frame;
    return true;
}

/* Pausing avoids copying a whole file to prune only a few of its blocks. A rewrite cannot pause
 * on the active file, which changes meanwhile, or with a named draft, since saving the catalog
 * reuses that name. */
static bool may_pause(const struct rewrite *rewrite)
{
    struct stat draft;
    return rewrite->pruner && rewrite->pruner->may_pause &&
           !store_folder_is_active(rewrite->folder, rewrite->old.number) &&
           (rewrite->draft.fd < 0 || (fstat(rewrite->draft.fd, &draft) == 0 && !draft.st_nlink));
}

static bool go_through_blocks(struct rewrite *rewrite, struct error *error)
{
    struct store_pruner *pruner = rewrite->pruner;
    for (size_t first = rewrite->next_frame; rewrite->next_frame < rewrite->old.count;
         rewrite->next_frame++) {
        const struct store_frame *frame = &rewrite->old.frames[rewrite->next_frame];
        if (frame->block.records == 0)
            continue;
        /* The first block always has time, so that pruning advances on a slow machine. */
        bool has_time = rewrite->next_frame == first || clock_steady() < rewrite->deadline;
        if (!has_time && !end_run(rewrite, error))
            return false;
        if (!has_time && may_pause(rewrite))
            return true;
        bool may_prune = has_time || !rewrite->has_dropped;
        enum block_fate fate = BLOCK_KEEP;
        if (pruner && may_prune)
            fate = pruner->judge_block(pruner, rewrite->reader,
                                       store_file_block(&rewrite->old, frame), &frame->block);
        rewrite->has_dropped |= fate == BLOCK_DROP;
        if (fate == BLOCK_KEEP && !keep_block(rewrite, frame, has_time, error))
            return false;
        if (fate == BLOCK_PRUNE &&
            !(unpack_lone(rewrite, error) && add_block(rewrite, frame, pruner, error)))
            return false;
    }
    return end_run(rewrite, error);
}

/* Each of the server's frames has all its notes. Each of an import's has only the new ones. */
static bool read_lasting_notes(const struct rewrite *rewrite, struct buffer *notes,
                               struct error *error)
{
    const struct store_file *old = &rewrite->old;
    const struct store_folder *folder = rewrite->folder;
    if (old->number & STORE_IMPORTED)
        return store_file_read_all_notes(old, &folder->dir, notes, error);
    return old->count == 0 ||
           store_file_read_notes(old, &folder->dir, &old->frames[old->count - 1], notes, error) ||
           store_file_is_damage(error);
}

static bool finish(struct rewrite *rewrite, struct error *error)
{
    struct store_folder *folder = rewrite->folder;
    uint32_t number = rewrite->old.number;
    bool is_empty = rewrite->is_empty = rewrite->block.length == 0 && rewrite->draft.fd < 0;
    if (is_empty && (!(number & STORE_IMPORTED) || rewrite->old.fd < 0))
        return store_folder_delete(folder, number, error);
    if (rewrite->pruner && !rewrite->has_dropped && !is_empty)
        return true;
    struct buffer notes = {0};
    bool done = read_lasting_notes(rewrite, &notes, error) &&
                put_frame(rewrite, buffer_slice(&notes), error);
    buffer_free(&notes);
    rewrite->draft.has_lost_records =
        !is_empty && (rewrite->has_lost_records || rewrite->old.has_lost_records);
    if (is_empty)
        store_catalog_find(&folder->catalog, number)->is_damaged = false;
    return done && store_folder_replace(folder, &rewrite->draft, error);
}

static bool write_anew(struct rewrite *rewrite, struct error *error)
{
    struct store_folder *folder = rewrite->folder;
    uint32_t number = rewrite->old.number;
    bool done = go_through_blocks(rewrite, error);
    if (done && rewrite->next_frame < rewrite->old.count) {
        rewrite->pruner->paused = rewrite;
        return true;
    }
    done = done && finish(rewrite, error);
    store_file_drop(&rewrite->draft, &folder->dir);
    struct store_entry *entry = store_catalog_find(&folder->catalog, number);
    if (!entry)
        return done;
    if (!done && files_disk_is_full(error)) {
        entry->next_rewrite = clock_steady() + FULL_DISK_PAUSE;
        rewrite->has_dropped = rewrite->is_empty || (rewrite->pruner && rewrite->pruner->is_urgent);
        return !rewrite->has_dropped || store_folder_delete(folder, number, error);
    }
    return done &&
           (!rewrite->damage.code || store_folder_give_up(folder, entry, &rewrite->damage, error));
}

static void give_back_memory(struct rewrite *rewrite)
{
    block_reader_free(rewrite->reader);
    rewrite->reader = NULL;
    field_list_free(&rewrite->fields);
    buffer_free(&rewrite->unpacked);
    buffer_free(&rewrite->run);
}

static void free_rewrite(struct rewrite *rewrite)
{
    give_back_memory(rewrite);
    store_file_close(&rewrite->draft);
    store_file_close(&rewrite->old);
    buffer_free(&rewrite->block);
    free(rewrite);
}

void store_rewrite_abandon(struct store_pruner *pruner)
{
    if (pruner->paused)
        free_rewrite(pruner->paused);
    pruner->paused = NULL;
}

/* Gives the paused rewrite. Gives NULL if there is none, or if the server has begun to fill its
 * file again. */
static struct rewrite *take_up(struct store_pruner *pruner)
{
    struct rewrite *rewrite = pruner ? pruner->paused : NULL;
    if (!rewrite)
        return NULL;
    pruner->paused = NULL;
    const struct store_file *old = &rewrite->old;
    if (!store_folder_is_active(rewrite->folder, old->number) &&
        store_file_size(&rewrite->folder->dir, old->number) == old->size)
        return rewrite;
    free_rewrite(rewrite);
    return NULL;
}

bool store_rewrite(struct store_folder *folder, uint32_t number, struct store_pruner *pruner,
                   enum store_pace pace, struct error *error)
{
    struct store_entry *entry = store_catalog_find(&folder->catalog, number);
    struct rewrite *rewrite = take_up(pruner);
    bool done = true;
    if (!rewrite) {
        rewrite = memory_zeroed(sizeof *rewrite);
        *rewrite = (struct rewrite){.folder = folder, .pruner = pruner, .draft = STORE_FILE_NONE};
        done = store_folder_take(folder, entry, &rewrite->old, error);
    }
    rewrite->pace = pace;
    rewrite->deadline = clock_steady() + TIME_SLICE;
    rewrite->reader = block_reader_new();
    done = done && (entry->is_busy || write_anew(rewrite, error));
    if (pruner)
        pruner->has_dropped = rewrite->has_dropped;
    if (pruner && pruner->paused)
        give_back_memory(rewrite);
    else
        free_rewrite(rewrite);
    return done;
}

bool store_merge_last(struct store_folder *folder, size_t count, struct error *error)
{
    const struct store_file *file = &folder->active;
    struct buffer packed = {0};
    int64_t least_stamp = INT64_MIN;
    bool done = true;
    for (size_t i = file->count - count; done && i < file->count; i++) {
        const struct store_frame *frame = &file->frames[i];
        if (packed.length == 0)
            least_stamp = frame->block.stamps.least;
        done = frame->block_size == 0 || unpack(file, frame, &packed, error);
    }
    struct buffer block = {0};
    if (done && packed.length)
        encode(buffer_slice(&packed), least_stamp, folder->limits, STORE_BUSY, &block);
    buffer_free(&packed);
    if (done)
        done = store_folder_supersede(folder, buffer_slice(&block), count, error);
    else if (store_file_is_damage(error))
        done = store_folder_give_up(folder, store_catalog_find(&folder->catalog, file->number),
                                    error, error);
    else
        store_file_blame(&folder->dir, file->number, error);
    buffer_free(&block);
    return done;
}
