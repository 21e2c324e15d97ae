/* Stores records as blocks in a folder: see docs/store-format.md.
 *
 * The sink's position is in the frame that holds the block, and is confirmed only once that is
 * synced. So each record is stored once. Full blocks are encoded and committed on other threads,
 * which have the folder to themselves. All else is done on the sink's thread, once they are idle.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/files.h"
#include "base/thread.h"
#include "query/turns.h"
#include "record/packed.h"
#include "sink/store/store_encoder.h"
#include "sink/store/store_import.h"
#include "sink/store/store_positions.h"
#include "sink/store/store_source.h"
#include "sink/store/store_upkeep.h"
#include "sink/store/store_usage.h"

/* A block that is not full is committed at a pause in the traffic, though not too often, and at the
 * latest when its first record has waited long. */
#define PAUSE (25 * MILLISECOND)
#define SHORTEST_INTERVAL (200 * MILLISECOND)
#define LONGEST_WAIT (500 * MILLISECOND)

#define IMPORT_POLL (2 * SECOND)
#define TIME_TO_REST SECOND
#define FAR_BEHIND (5 * SECOND)
#define LOCK_PAUSE (20 * MILLISECOND)
#define LOCK_TIMEOUT (2 * SECOND)

/* Two encoders keep up with the sink's one thread, and more would only take memory. */
enum { ENCODERS = 2, MOST_UNCONFIRMED = ENCODERS * STORE_ENCODER_DEPTH + 1 };

struct store_sink {
    struct sink base;
    const struct sink_setup *setup;

    struct store_folder folder;
    struct store_encoder *encoder;
    struct store_upkeep upkeep;
    struct store_growth growth; /* belongs to the thread that has the folder */
    bool has_failed;

    struct buffer packed; /* the records of the next block */
    int64_t next_id;
    int64_t least_stamp; /* of that block */
    int64_t stamp;       /* of its last record */
    bool was_block_full; /* this happens only in a flood */

    struct position_keeper keeper;
    struct buffer notes;
    struct stored_position unconfirmed[MOST_UNCONFIRMED]; /* a ring, by the number of the block */
    uint64_t submitted;
    uint64_t confirmed;
    _Atomic uint64_t full_block_size; /* an estimate from the last block's compression */

    /* On the steady clock, but for `seen_id`. */
    int64_t block_began; /* or NEVER */
    int64_t seen_id;
    int64_t last_record; /* when `next_id` was first seen to have that value */
    int64_t last_commit;
    int64_t upkeep_in_flood; /* when upkeep is due even during a flood */
};

static bool store_check(const void *untyped, struct error *error)
{
    const struct store_settings *settings = untyped;
    if (settings->path && strchr(basename(settings->path), '{'))
        return error_set(error, "a store's path takes no {field}; give it one fixed folder");
    uint64_t size = settings->retention.keep_size;
    return size == 0 || size >= STORE_SMALLEST ||
           error_set(error, "keep-size leaves a store no room for records; give it at least %zuK",
                     STORE_SMALLEST / KIB);
}

/* A disk error may be temporary, so the probe fails only for a lack of access, a wrong path or a
 * later format version. */
static bool store_probe(const void *untyped, struct error *error)
{
    const struct store_settings *settings = untyped;
    if (!file_access_probe(&settings->access, settings->path, error))
        return error->code != EACCES && error->code != EPERM && error->code != EROFS &&
               error->code != ENOTDIR && error->code != ENAMETOOLONG;
    struct store_dir dir;
    struct store_catalog catalog = {0};
    bool is_known = (store_dir_open_to_read(&dir, settings->path, error) &&
                     store_catalog_list(&catalog, &dir, error) &&
                     store_catalog_check_versions(&catalog, &dir, error)) ||
                    error->code != ENOTSUP;
    store_catalog_free(&catalog);
    store_dir_close(&dir);
    return is_known;
}

static bool store_prepare(const void *settings, struct error *error)
{
    struct store_dir dir;
    bool is_made = store_dir_open_to_write(&dir, settings, NULL, error);
    store_dir_close(&dir);
    return is_made;
}

static void store_claim(const void *untyped, struct sink_claims *claims)
{
    const struct store_settings *settings = untyped;
    if (settings->path)
        buffer_printf(&claims->database_files, "%s%c", settings->path, '\0');
    claims->folder = settings->path;
    claims->path_key = "path";
}

static void report_usage(struct store_sink *sink)
{
    sink_report_storage(sink->setup->link,
                        store_usage(&sink->folder, sink->upkeep.retention, &sink->growth));
}

static bool commit_block(void *untyped, struct slice block, struct slice notes, struct error *error)
{
    struct store_sink *sink = untyped;
    if (!store_folder_append(&sink->folder, block, notes, error))
        return false;
    struct block_header header;
    if (block_header_decode(block, &header))
        sink->full_block_size =
            sink->folder.limits.block * header.size / MAX(header.packed_size, header.size);
    report_usage(sink);
    return true;
}

static void confirm_committed(struct store_sink *sink)
{
    uint64_t committed = store_encoder_committed(sink->encoder);
    if (committed > sink->confirmed)
        stored_position_confirm_earlier(&sink->keeper,
                                        sink->unconfirmed[(committed - 1) % MOST_UNCONFIRMED]);
    sink->confirmed = committed;
}

/* Waits for all blocks to be committed. The sink's thread may then use the folder. */
static bool await_encoders(struct store_sink *sink, struct error *error)
{
    bool done = store_encoder_finish(sink->encoder, error);
    confirm_committed(sink);
    return done;
}

static bool end_block(struct store_sink *sink, uint64_t position, struct error *error)
{
    struct stored_position next;
    if (!stored_position_next(&sink->keeper, position, &next, error))
        return false;
    store_positions_set(&sink->notes, sink->setup, next);
    sink->was_block_full = sink->packed.length >= sink->folder.limits.block;
    /* There is no memory to encode two blocks at once if this one needs twice the usual amount,
     * or while the web page's searches use all their turns. */
    if (turns_are_all_taken() || store_encoder_is_bulky(buffer_slice(&sink->packed))) {
        if (!await_encoders(sink, error))
            return false;
        store_encoder_rest(sink->encoder);
    }
    if (!store_encoder_submit(sink->encoder, &sink->packed, buffer_slice(&sink->notes),
                              (struct block_options){.least_stamp = sink->least_stamp}, error))
        return false;
    sink->unconfirmed[sink->submitted++ % MOST_UNCONFIRMED] = next;
    sink->least_stamp = sink->stamp;
    sink->block_began = NEVER;
    confirm_committed(sink);
    return true;
}

/* Rewriting takes about as much memory as encoding does. */
static void give_back_memory(struct store_sink *sink)
{
    store_encoder_rest(sink->encoder);
    if (sink->packed.length == 0)
        buffer_free(&sink->packed);
}

static bool make_room(struct store_sink *sink, struct error *error)
{
    sink->upkeep.trim.is_far_behind = clock_wall() - sink->stamp >= FAR_BEHIND;
    uint64_t coming = (sink->submitted - sink->confirmed) * sink->full_block_size;
    if (!store_upkeep_lacks_room(&sink->upkeep, coming))
        return true;
    if (!await_encoders(sink, error))
        return false;
    if (!store_upkeep_lacks_room(&sink->upkeep, 0))
        return true;
    give_back_memory(sink);
    bool done = store_upkeep_make_room(&sink->upkeep, error);
    report_usage(sink);
    return done;
}

/* Marks the sink as failed. A bad checksum has the same code as SINK_REFUSED, but no record is
 * at fault, so that code becomes EIO. */
static bool fail(struct store_sink *sink, struct error *error)
{
    sink->has_failed = true;
    if (error->code == SINK_REFUSED)
        error->code = EIO;
    return false;
}

static bool store_write(struct sink *self, const struct record *record, struct error *error)
{
    struct store_sink *sink = CONTAINER_OF(self, struct store_sink, base);
    stored_position_count(&sink->keeper, record);
    struct record stored = *record;
    stored.position = (uint64_t)sink->next_id++;
    packed_append(&sink->packed, &stored);
    sink->stamp = MAX(sink->stamp, record->received);
    return sink->packed.length < sink->folder.limits.block ||
           (end_block(sink, record->position + 1, error) && make_room(sink, error)) ||
           fail(sink, error);
}

static int64_t store_commit_due(struct sink *self, int64_t since, bool frees_segment)
{
    (void)frees_segment;
    struct store_sink *sink = CONTAINER_OF(self, struct store_sink, base);
    if (sink->packed.length == 0 && sink->confirmed == sink->submitted)
        return since + SINK_COMMIT_DELAY;
    int64_t now = clock_steady();
    sink->block_began = MIN(sink->block_began, now);
    if (sink->seen_id != sink->next_id) {
        sink->seen_id = sink->next_id;
        sink->last_record = now;
    }
    int64_t at_pause = MAX(sink->last_record + PAUSE, sink->last_commit + SHORTEST_INTERVAL);
    return MIN(at_pause, sink->block_began + LONGEST_WAIT);
}

static bool store_commit(struct sink *self, uint64_t position, bool wait, struct error *error)
{
    (void)wait;
    struct store_sink *sink = CONTAINER_OF(self, struct store_sink, base);
    if (sink->packed.length)
        sink->last_commit = clock_steady();
    if ((sink->packed.length && !end_block(sink, position, error)) || !await_encoders(sink, error))
        return fail(sink, error);
    store_file_seal(&sink->folder.active);
    sink->block_began = NEVER;
    stored_position_confirm(&sink->keeper, position);
    return true;
}

static bool do_upkeep(struct store_sink *sink, enum store_pace pace, bool *had_work,
                      struct error *error)
{
    bool is_at_rest = pace == STORE_AT_REST;
    if (!await_encoders(sink, error) || !store_folder_notice_changes(&sink->folder, error))
        return false;
    struct store_task task = store_upkeep_next(&sink->upkeep, pace);
    *had_work = task.kind != STORE_NO_TASK;
    if (*had_work || is_at_rest)
        give_back_memory(sink);
    if (is_at_rest)
        store_file_seal(&sink->folder.active);
    bool done = store_upkeep_do(&sink->upkeep, task, error);
    report_usage(sink);
    return done;
}

static bool store_maintain(struct sink *self, struct sink_moment moment, int64_t *due,
                           struct error *error)
{
    struct store_sink *sink = CONTAINER_OF(self, struct store_sink, base);
    int64_t start = clock_steady();
    int64_t interval = store_upkeep_interval(&sink->upkeep);
    *due = moment.now + MIN(IMPORT_POLL, interval);
    /* Upkeep stalls the encoders, so in a flood it waits as long as it may. */
    if (!moment.caught_up && sink->confirmed < sink->submitted && start < sink->upkeep_in_flood)
        return true;
    bool had_work = false;
    bool is_at_rest = moment.caught_up && start - sink->last_record >= TIME_TO_REST;
    enum store_pace pace = is_at_rest             ? STORE_AT_REST
                           : sink->was_block_full ? STORE_HURRIED
                                                  : STORE_BUSY;
    if (!do_upkeep(sink, pace, &had_work, error))
        return fail(sink, error);
    int64_t end = clock_steady();
    sink->upkeep_in_flood = had_work ? end : end + interval;
    /* Records that are waiting get half of the time. */
    if (had_work)
        *due = moment.caught_up ? moment.now : moment.now + 2 * (end - start);
    return true;
}

static void store_close(struct sink *self)
{
    struct store_sink *sink = CONTAINER_OF(self, struct store_sink, base);
    struct error ignored;
    bool is_sound = store_encoder_finish(sink->encoder, &ignored) && !sink->has_failed;
    store_encoder_free(sink->encoder);
    store_folder_close(&sink->folder, is_sound);
    store_upkeep_free(&sink->upkeep);
    buffer_free(&sink->packed);
    buffer_free(&sink->notes);
    free(sink);
}

static const struct sink_ops store_ops = {
    .write = store_write,
    .commit = store_commit,
    .commit_due = store_commit_due,
    .maintain = store_maintain,
    .close = store_close,
};

/* A sink that is renamed may be opened before its old self has closed. */
static bool open_folder(struct store_sink *sink, struct error *error)
{
    for (int64_t waited = 0; !store_folder_open(&sink->folder, sink->setup->settings, error);
         waited += LOCK_PAUSE) {
        if (error->code != EWOULDBLOCK || waited >= LOCK_TIMEOUT ||
            (!sink_wait(sink->setup->link, -1, 0, LOCK_PAUSE) && errno != ETIMEDOUT))
            return false;
        store_folder_close(&sink->folder, false);
    }
    return true;
}

/* On a full disk, only retention can make room for a new position. */
static bool store_position(struct store_sink *sink, struct error *error)
{
    store_positions_set(&sink->notes, sink->setup, sink->keeper.stored);
    if (store_folder_append(&sink->folder, (struct slice){0}, buffer_slice(&sink->notes), error))
        return true;
    struct error ignored;
    store_folder_close(&sink->folder, false);
    if (files_disk_is_full(error) &&
        store_folder_open(&sink->folder, sink->setup->settings, &ignored))
        store_upkeep_do(&sink->upkeep, store_upkeep_next(&sink->upkeep, STORE_BUSY), &ignored);
    return false;
}

static bool resume(struct store_sink *sink, struct error *error)
{
    const struct store_folder *folder = &sink->folder;
    sink->next_id = folder->progress.next_id;
    sink->stamp = INT64_MIN;
    for (size_t i = 0; i < folder->catalog.count; i++) {
        const struct store_entry *entry = &folder->catalog.entries[i];
        if (!(entry->number & STORE_IMPORTED) && entry->span.records)
            sink->stamp = MAX(sink->stamp, entry->span.stamps.most);
    }
    sink->least_stamp = sink->stamp;
    buffer_append(&sink->notes, buffer_slice(&folder->notes));
    struct stored_position found = store_positions_find(buffer_slice(&sink->notes), sink->setup);
    return (!stored_position_judge(&sink->keeper, sink->setup, found) ||
            store_position(sink, error)) &&
           stored_position_resume(&sink->keeper, error);
}

static struct sink *store_open(const struct sink_setup *setup, struct error *error)
{
    struct store_sink *sink = memory_zeroed(sizeof *sink);
    sink->base.ops = &store_ops;
    sink->setup = setup;
    store_upkeep_init(&sink->upkeep, &sink->folder, setup);
    sink->encoder = store_encoder_new(MIN(ENCODERS, thread_cores_allowed()), commit_block, sink);
    sink->block_began = NEVER;
    sink->last_record = clock_steady();
    if (open_folder(sink, error) && resume(sink, error)) {
        report_usage(sink);
        return &sink->base;
    }
    fail(sink, error);
    store_close(&sink->base);
    return NULL;
}

const struct sink_type store_sink_type = {
    .name = "store",
    .settings = store_setting_table,
    .settings_size = sizeof(struct store_settings),
    .source = &store_source,
    .importer = &store_importer,
    .claim = store_claim,
    .check = store_check,
    .probe = store_probe,
    .prepare = store_prepare,
    .open = store_open,
};
