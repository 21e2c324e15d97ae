/* A batch has one checksum, so a torn one takes its records and its bookmarks with it. But a power
 * cut may keep a later batch and lose an earlier one, and the later bookmark would then pass over
 * the lost records. Such a hole shows in the serials:
 *
 * - If no batch knew the missing one to be synced, the sync never ended. No sink has seen the later
 *   batches and no sender was answered for them, so they are spoiled too, and the input reads all
 *   of it again.
 * - Otherwise the hole is damage. Sinks may have the later batches, so those stand. */
#include "spool/bookmark_replay.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/files.h"
#include "spool/bookmark_table.h"
#include "spool/segment_scan.h"

struct bookmarked_batch {
    uint64_t offset;
    struct slice runs;
    uint64_t serial;
    uint64_t synced_serial;
};

static struct segment_scan scan_of(const struct spool *spool, const struct segment *segment)
{
    return (struct segment_scan){
        .folder = spool->folder, .first = segment->first, .fd = segment->fd, .salt = spool->salt};
}

static enum scan_result next_batch(const struct bookmark_replay *replay,
                                   const struct segment *segment, struct segment_scan *scan,
                                   struct bookmarked_batch *batch, struct error *error)
{
    if (!segment->has_bookmarks || segment->first < replay->first_segment)
        return SCAN_END;
    struct batch_header header;
    struct slice body;
    enum scan_result result;
    do
        result = segment_scan_next(scan, segment->size, 0, &header, &body, error);
    while (result == SCAN_BATCH &&
           (header.codec != BATCH_BOOKMARKED || body.length < BATCH_SERIALS_SIZE));
    if (result == SCAN_BATCH) {
        batch->offset = scan->offset - body.length - BATCH_HEADER_SIZE;
        batch->runs = slice_head(body, body.length - BATCH_SERIALS_SIZE);
        struct wire_reader serials = {.rest = slice_after(body, batch->runs.length)};
        batch->serial = wire_take_u64(&serials);
        batch->synced_serial = wire_take_u64(&serials);
    }
    return result;
}

bool bookmark_replay_survey(struct bookmark_replay *replay, struct segment *segment,
                            struct error *error)
{
    struct segment_scan scan = scan_of(replay->spool, segment);
    struct bookmarked_batch batch;
    enum scan_result result;
    while ((result = next_batch(replay, segment, &scan, &batch, error)) == SCAN_BATCH)
        replay->synced_serial = MAX(replay->synced_serial, batch.synced_serial);
    segment_scan_free(&scan);
    return result == SCAN_END;
}

/* A batch is spoiled by overwriting its magic, so readers copy it aside like other damage. The
 * overwrite is synced before the batch's serial is used again. After a crash before that sync,
 * the next start finds the same hole. */
bool bookmark_replay_apply(struct bookmark_replay *replay, struct segment *segment,
                           const char *path, struct error *error)
{
    struct spool *spool = replay->spool;
    struct segment_scan scan = scan_of(spool, segment);
    struct bookmarked_batch batch;
    enum scan_result result;
    bool has_spoiled = false;
    bool written = true;
    while ((result = next_batch(replay, segment, &scan, &batch, error)) == SCAN_BATCH && written) {
        uint64_t expected = bookmark_table_serial(spool) + 1;
        if (batch.serial > expected && expected > replay->synced_serial) {
            written = files_write_at(segment->fd, SLICE("\0"), batch.offset) ||
                      files_explain(error, "write", path);
            has_spoiled = true;
        } else if (batch.serial >= expected) {
            bookmark_table_apply(spool, batch.runs, batch.serial, segment->first);
            segment->unsaved_serial = batch.serial;
        }
    }
    segment_scan_free(&scan);
    return result == SCAN_END && written &&
           (!has_spoiled || fdatasync(segment->fd) == 0 || files_explain(error, "sync", path));
}
