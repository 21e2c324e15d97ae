#include "spool/recovery.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/random.h"
#include "spool/bookmark_replay.h"
#include "spool/bookmark_table.h"
#include "spool/cursor_list.h"
#include "spool/positions.h"
#include "spool/segment_scan.h"
#include "spool/space.h"
#include "spool/spares.h"

struct recovery {
    struct spool *spool;
    bool knows_id;
    struct bookmark_replay replay;
};

static int is_segment_or_spare(const struct dirent *entry)
{
    uint64_t first;
    return segment_parse_name(entry->d_name, &first) ||
           fnmatch("*" SPARE_SUFFIX, entry->d_name, 0) == 0;
}

/* Lists the segment files, and removes any spare files. */
static bool list_segments(struct spool *spool, struct error *error)
{
    struct dirent **entries = NULL;
    int count = scandir(spool->folder, &entries, is_segment_or_spare, alphasort);
    if (count < 0)
        return files_explain(error, "read", spool->folder);
    for (int i = 0; i < count; i++) {
        uint64_t first;
        if (segment_parse_name(entries[i]->d_name, &first)) {
            struct segment *segment = memory_zeroed(sizeof *segment);
            *segment = (struct segment){.first = first, .fd = -1};
            TAILQ_INSERT_TAIL(&spool->segments, segment, link);
        } else {
            (void)unlinkat(spool->folder_fd, entries[i]->d_name, 0);
        }
        free(entries[i]);
    }
    free(entries);
    return true;
}

typedef bool segment_step(struct recovery *recovery, struct segment *segment, const char *path,
                          struct error *error);

/* Takes each segment through a step, with its file open. */
static bool for_each_segment(struct recovery *recovery, segment_step *step, struct error *error)
{
    struct segment *segment;
    TAILQ_FOREACH (segment, &recovery->spool->segments, link) {
        char *path = segment_path(recovery->spool->folder, segment->first);
        segment->fd = open(path, O_RDWR | O_CLOEXEC);
        bool done = segment->fd >= 0 ? step(recovery, segment, path, error)
                                     : files_explain(error, "open", path);
        files_close_quietly(segment->fd);
        segment->fd = -1;
        free(path);
        if (!done)
            return false;
    }
    return true;
}

static bool read_header(struct recovery *recovery, struct segment *segment, const char *path,
                        struct error *error)
{
    struct spool_id id;
    enum stamp_check check = segment_read_header(segment, &id, path, error);
    if (check == STAMP_CURRENT && !recovery->knows_id) {
        recovery->spool->id = id;
        recovery->knows_id = true;
    }
    return check != STAMP_FUTURE;
}

/* Reads a segment that was never sealed, to find its last sound batch. */
static bool find_end(const struct spool *spool, struct segment *segment, uint64_t file_size,
                     struct error *error)
{
    struct segment_scan scan = {.folder = spool->folder,
                                .first = segment->first,
                                .fd = segment->fd,
                                .salt = spool->salt,
                                .has_stale_end = segment->is_reused};
    struct batch_header header;
    struct slice body;
    enum scan_result result;
    segment->end = segment->first;
    segment->size = SEGMENT_HEADER_SIZE;
    while ((result = segment_scan_next(&scan, file_size, 0, &header, &body, error)) == SCAN_BATCH) {
        segment->end = header.first + header.span;
        segment->size = scan.offset;
        segment->has_bookmarks |= header.codec == BATCH_BOOKMARKED;
    }
    segment_scan_free(&scan);
    return result == SCAN_END;
}

static bool seal_and_sync(struct recovery *recovery, struct segment *segment, const char *path,
                          struct error *error)
{
    struct spool *spool = recovery->spool;
    struct stat status;
    if (fstat(segment->fd, &status) != 0)
        return files_explain(error, "read", path);
    if (!segment->sealed) {
        /* A power cut can give a reused file its old name back. That segment was delivered, and
         * the later one was never synced, so the file counts as empty. */
        bool is_overwritten = segment_first_in_header(segment->fd, 0) > segment->first;
        if (!find_end(spool, segment, is_overwritten ? 0 : (uint64_t)status.st_size, error))
            return false;
        segment->sealed = true;
        (void)segment_write_header(segment, &spool->id); /* only a hint */
    }
    /* A killed server leaves its last batches in the page cache alone. */
    if (fdatasync(segment->fd) != 0)
        return files_explain(error, "sync", path);
    segment->synced = segment->size;
    space_add(spool, segment, segment->size);
    return true;
}

static bool survey_bookmarks(struct recovery *recovery, struct segment *segment, const char *path,
                             struct error *error)
{
    (void)path;
    return bookmark_replay_survey(&recovery->replay, segment, error);
}

static bool replay_bookmarks(struct recovery *recovery, struct segment *segment, const char *path,
                             struct error *error)
{
    return bookmark_replay_apply(&recovery->replay, segment, path, error);
}

/* A crash in the middle of thinning leaves a draft, or a segment whose records are also in the
 * previous segment, which has been synced by now. Both are removed. A segment of only bookmarks
 * covers no positions, but stays while those are unsaved. */
static void drop_leftovers(struct spool *spool)
{
    unlinkat(spool->folder_fd, SEGMENT_DRAFT, 0);
    const struct segment *kept = NULL;
    for (struct segment *segment = TAILQ_FIRST(&spool->segments), *next; segment; segment = next) {
        next = TAILQ_NEXT(segment, link);
        if (!kept || segment->end > kept->end ||
            (segment->first == segment->end && segment->unsaved_serial)) {
            kept = segment;
            continue;
        }
        char *path = segment_path(spool->folder, segment->first);
        unlink(path);
        free(path);
        space_subtract(spool, segment, segment->size);
        TAILQ_REMOVE(&spool->segments, segment, link);
        free(segment);
    }
}

/* Starts past every position that the segments or the cursors know to have been used. */
static bool start_positions(struct spool *spool, struct error *error)
{
    const struct segment *newest = TAILQ_LAST(&spool->segments, segment_list);
    uint64_t earlier_end = newest ? newest->end : 0;
    uint64_t offer_limit = 0;
    FOR_EACH_CURSOR (cursor, spool) {
        struct cursor_state state = cursor_state(cursor);
        earlier_end = MAX(earlier_end, state.position);
        offer_limit = MAX(offer_limit, state.offer_limit);
    }
    return positions_start(spool, earlier_end, offer_limit, error);
}

bool recovery_run(struct spool *spool, struct error *error)
{
    enum marker_state identity = positions_load(spool, error);
    struct recovery recovery = {.spool = spool, .knows_id = identity == MARKER_SOUND};
    if (identity == MARKER_FAILED || !list_segments(spool, error) ||
        !for_each_segment(&recovery, read_header, error))
        return false;
    if (!recovery.knows_id)
        random_fill(&spool->id, sizeof spool->id);
    spool->salt = segment_spool_salt(&spool->id);
    recovery.replay.spool = spool;
    if (!bookmark_table_load(spool, &recovery.replay.first_segment, error) ||
        !cursor_list_load(spool, error) || !for_each_segment(&recovery, seal_and_sync, error))
        return false;
    if (!for_each_segment(&recovery, survey_bookmarks, error) ||
        !for_each_segment(&recovery, replay_bookmarks, error))
        return false;
    if (fsync(spool->folder_fd) != 0)
        return files_explain(error, "sync", spool->folder);

    drop_leftovers(spool);
    if (!start_positions(spool, error))
        return false;
    cursor_list_start(spool);
    return true;
}
