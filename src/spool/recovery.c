/* Builds the spool's state from its folder, as a stop, a crash or a bad disk left it. Nothing is
 * changed until every file has been seen to be of a version that this release reads. */
#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"
#include "base/random.h"
#include "spool/segment_scan.h"
#include "spool/spool_internal.h"

struct recovery {
    struct spool *spool;
    bool knows_id;
};

static int is_segment(const struct dirent *entry)
{
    uint64_t first;
    return segment_parse_name(entry->d_name, &first);
}

static bool list_segments(struct spool *spool, struct error *error)
{
    struct dirent **entries = NULL;
    int count = scandir(spool->folder, &entries, is_segment, alphasort);
    if (count < 0)
        return files_explain(error, "read", spool->folder);
    for (int i = 0; i < count; i++) {
        struct segment *segment = memory_zeroed(sizeof *segment);
        segment_parse_name(entries[i]->d_name, &segment->first);
        segment->fd = -1;
        TAILQ_INSERT_TAIL(&spool->segments, segment, link);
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
        if (segment->fd >= 0)
            close(segment->fd);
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
        recovery->spool->identity.spool_id = id;
        recovery->knows_id = true;
    }
    return check != STAMP_FUTURE;
}

/* Reads a segment that was never sealed, to find its last sound batch. */
static bool find_end(const struct spool *spool, struct segment *segment, uint64_t file_size,
                     struct error *error)
{
    struct segment_scan scan = {
        .folder = spool->folder, .first = segment->first, .fd = segment->fd, .salt = spool->salt};
    struct batch_header header;
    struct slice body;
    enum scan_result result;
    segment->end = segment->first;
    segment->size = SEGMENT_HEADER_SIZE;
    while ((result = segment_scan_next(&scan, file_size, 0, &header, &body, error)) == SCAN_BATCH) {
        segment->end = header.first + header.span;
        segment->size = scan.offset;
    }
    segment_scan_free(&scan);
    return result == SCAN_END;
}

static bool settle(struct recovery *recovery, struct segment *segment, const char *path,
                   struct error *error)
{
    struct spool *spool = recovery->spool;
    struct stat status;
    if (fstat(segment->fd, &status) != 0)
        return files_explain(error, "read", path);
    if (!segment->sealed) {
        if (!find_end(spool, segment, (uint64_t)status.st_size, error))
            return false;
        segment->sealed = true;
        (void)segment_write_header(segment, &spool->identity.spool_id); /* only a hint */
    }
    /* A killed server leaves its last batches in the page cache alone. */
    if (fdatasync(segment->fd) != 0)
        return files_explain(error, "sync", path);
    segment->synced = segment->size;
    spool->used += segment->size;
    spool->bypass_used += segment->is_bypass ? segment->size : 0;
    return true;
}

/* What a crash in the middle of thinning leaves: a draft, or a segment whose records are also in
 * the one before it. That one has been synced by now. */
static void drop_leftovers(struct spool *spool)
{
    unlinkat(spool->folder_fd, THINNING_DRAFT, 0);
    const struct segment *kept = NULL;
    for (struct segment *segment = TAILQ_FIRST(&spool->segments), *next; segment; segment = next) {
        next = TAILQ_NEXT(segment, link);
        if (!kept || segment->end > kept->end) {
            kept = segment;
            continue;
        }
        char *path = segment_path(spool->folder, segment->first);
        unlink(path);
        free(path);
        spool->used -= segment->size;
        spool->bypass_used -= segment->is_bypass ? segment->size : 0;
        TAILQ_REMOVE(&spool->segments, segment, link);
        free(segment);
    }
}

/* Past every position that is known to have been used; 0 if none is. */
static uint64_t known_end(const struct spool *spool)
{
    uint64_t newest = 0;
    const struct segment *segment = TAILQ_LAST(&spool->segments, segment_list);
    if (segment)
        newest = segment->end;
    const struct cursor *cursor;
    TAILQ_FOREACH (cursor, &spool->cursors, link) {
        if (cursor->position > newest)
            newest = cursor->position;
    }
    return newest;
}

/* The identity's marker alone would do, were it certain that its newest slot is the one that
 * survived, and that a backup copied all the files at one moment. */
static uint64_t first_unused_position(const struct spool *spool)
{
    uint64_t first = spool->earlier_end ? spool->earlier_end + POSITIONS_RESERVED : 0;
    const struct cursor *cursor;
    TAILQ_FOREACH (cursor, &spool->cursors, link)
        first = MAX(first, cursor->offer_limit);
    return MAX(first, spool->identity.values[IDENTITY_RESERVED]);
}

/* A cursor that is damaged, or of version 1, may have offered all that came before this start.
 * That is saved before any record comes, or the next start would include those too. */
static void supply_offer_limits(struct spool *spool)
{
    struct cursor *cursor;
    TAILQ_FOREACH (cursor, &spool->cursors, link) {
        if (!cursor->offer_limit)
            cursor->offer_limit = spool->start;
    }
    cursors_save(spool);
}

bool recovery_run(struct spool *spool, struct error *error)
{
    char *path = memory_printf("%s/identity", spool->folder);
    enum marker_state identity = marker_load(path, &spool->identity, error);
    if (identity == MARKER_DAMAGED)
        files_set_aside(path, "it is made anew");
    free(path);

    struct recovery recovery = {.spool = spool, .knows_id = identity == MARKER_SOUND};
    if (identity == MARKER_FAILED || !list_segments(spool, error) ||
        !for_each_segment(&recovery, read_header, error))
        return false;
    if (!recovery.knows_id)
        random_fill(&spool->identity.spool_id, sizeof spool->identity.spool_id);
    spool->salt = segment_salt(&spool->identity.spool_id);
    if (!cursors_load(spool, error) || !for_each_segment(&recovery, settle, error))
        return false;
    if (fsync(spool->folder_fd) != 0)
        return files_explain(error, "sync", spool->folder);

    drop_leftovers(spool);
    for (struct cursor *cursor = TAILQ_FIRST(&spool->cursors); cursor;
         cursor = TAILQ_NEXT(cursor, link))
        cursor->offered = cursor_backlog_locked(cursor);

    spool->earlier_end = known_end(spool);
    spool->start = spool->end = first_unused_position(spool);
    if (!spool_reserve_positions(spool, identity != MARKER_SOUND, error))
        return false;
    supply_offer_limits(spool);
    return true;
}
