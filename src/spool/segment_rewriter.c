#include "spool/segment_rewriter.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>
#include <zstd.h>

#include "base/clock.h"
#include "base/crc32c.h"
#include "base/diag.h"
#include "base/files.h"
#include "base/memory.h"
#include "spool/eviction.h"
#include "spool/janitor.h"
#include "spool/lag.h"
#include "spool/space.h"
#include "spool/spool_reader.h"

/* Nothing is thinned until the spool is more than 1/SHARE_LEFT_ALONE full, or an append waits. A
 * smaller backlog is not worth the work. */
enum { SHARE_LEFT_ALONE = 8 };

/* Shedding begins when 1/SHARE_LEFT_FREE of the spool is left, so that senders need not wait for
 * it. It must free 1/LEAST_GAIN of a segment, or a sink would lose its backlog for nothing. */
enum { SHARE_LEFT_FREE = 8, LEAST_GAIN = 8 };

#define BATCH_TARGET (512 * KIB)
#define JOINED_SIZE (16 * MIB)
#define RETRY_PAUSE (5 * SECOND)

enum { COMPRESSION_LEVEL = 1 };

struct job {
    struct spool *spool;
    const struct rewrite_filter *filter;
    struct segment *segment;
    struct segment *previous; /* to be added to; NULL if the segment gets a new file */
    struct cursor **holders;
    size_t holder_count;
    int64_t look_again;      /* when a sink will have fallen behind, unless it moves on */
    bool folder_sync_failed; /* if so, nothing is joined any more */

    struct segment result; /* with its own descriptor */
    struct batch_builder batch;
    uint64_t next; /* the position that follows the last one kept in `batch` */
    struct buffer packed;
    ZSTD_CCtx *compressor;
};

/* With the lock held: whether an append waits, or more than one part in `parts` is used. */
static bool is_fuller_than(struct spool *spool, unsigned parts)
{
    struct spool_usage usage = spool_usage(spool);
    return usage.bytes > usage.limit / parts || space_shortage(spool).wants_room;
}

/* Call it with the lock held. The backlog of a working sink is not thinned until room runs
 * short, so that a passing flood costs no extra work. Nor is the segment that the sink is
 * reading, which will soon be freed anyway. */
static bool is_worth_thinning_for(struct job *job, const struct cursor *cursor,
                                  const struct segment *segment)
{
    if (!is_fuller_than(job->spool, 2) || cursor_position(cursor) >= segment->first)
        return false;
    int64_t behind_from = lag_behind_from(job->spool, cursor);
    if (behind_from <= clock_steady())
        return true;
    job->look_again = MIN(job->look_again, behind_from);
    return false;
}

/* With the lock held. Lists the holders of a segment, and tells whether it may be thinned. */
static bool find_holders(struct job *job, const struct segment *segment)
{
    job->holder_count = 0;
    /* Thinning drops bookmarks, and must be able to read the whole segment. */
    if (!segment->sealed || segment->is_reserve || segment->unsaved_serial ||
        segment->end > job->spool->withheld_from)
        return false;
    FOR_EACH_CURSOR (cursor, job->spool) {
        if (!cursor_records_in(cursor, segment))
            continue;
        if (!cursor_is_stuck(cursor) && !is_worth_thinning_for(job, cursor, segment))
            return false;
        job->holders = memory_resize(job->holders, job->holder_count + 1, sizeof(struct cursor *));
        job->holders[job->holder_count++] = cursor;
    }
    return job->holder_count;
}

static bool is_due(struct job *job, const struct segment *segment)
{
    return find_holders(job, segment) &&
           (!segment->is_thinned || job->holder_count < segment->thinned_for);
}

/* With the lock held. Keeps the segments that it picks from being freed. */
static bool pick_segment(struct job *job)
{
    struct spool *spool = job->spool;
    job->look_again = NEVER;
    if (!is_fuller_than(spool, SHARE_LEFT_ALONE))
        return false;
    struct segment *segment = TAILQ_FIRST(&spool->segments);
    while (segment && !is_due(job, segment))
        segment = TAILQ_NEXT(segment, link);
    if (!segment)
        return false;

    struct segment *previous = TAILQ_PREV(segment, segment_list, link);
    bool joins = !job->folder_sync_failed && previous && previous->is_thinned &&
                 previous->end == segment->first && previous->size < JOINED_SIZE &&
                 previous->size < spool_usage(spool).limit / 16 &&
                 cursor_list_holds(spool, previous);
    job->segment = segment;
    job->previous = joins ? previous : NULL;
    job->result = joins ? *previous
                        : (struct segment){.first = segment->first,
                                           .end = segment->first,
                                           .size = SEGMENT_HEADER_SIZE,
                                           .sealed = true,
                                           .is_thinned = true};
    segment->being_thinned = true;
    if (joins)
        previous->being_thinned = true;
    return true;
}

/* Writes what has been kept as a batch that covers every position up to `end`. Sets errno. */
static bool write_batch(struct job *job, uint64_t end)
{
    struct slice plain = {0};
    if (job->batch.count)
        plain = slice_after(buffer_slice(&job->batch.bytes), BATCH_HEADER_SIZE);
    size_t room = ZSTD_compressBound(plain.length);
    char *packed = buffer_reserve(&job->packed, BATCH_HEADER_SIZE + room);
    size_t length = ZSTD_compressCCtx(job->compressor, packed + BATCH_HEADER_SIZE, room, plain.data,
                                      plain.length, COMPRESSION_LEVEL);
    memory_checked(ZSTD_isError(length) ? NULL : packed); /* only memory can be lacking */

    struct segment *result = &job->result;
    struct batch_header header = {
        .first = result->end,
        .span = (uint32_t)(end - result->end),
        .count = job->batch.count,
        .codec = BATCH_ZSTD,
        .body_length = (uint32_t)length,
        .body_crc = crc32c(0, (struct slice){packed + BATCH_HEADER_SIZE, length})};
    batch_header_store(&header, segment_salt(job->spool->salt, result->first), packed);
    batch_clear(&job->batch);
    uint64_t offset = result->size;
    result->size += BATCH_HEADER_SIZE + length;
    job->next = result->end = end;
    return files_write_at(result->fd, (struct slice){packed, BATCH_HEADER_SIZE + length}, offset);
}

static void copy_kept_frames(struct job *job, struct batch *batch)
{
    while (batch_has_frame(batch)) {
        bool in_run = false;
        while (batch->left_in_run && !batch->body.failed) {
            bool is_kept = batch->next_position >= job->next &&
                           job->filter->keeps(job->filter->context, batch);
            struct frame frame;
            uint64_t position;
            if (!batch_next_frame(batch, &frame, &position) || !is_kept)
                continue;
            if (!in_run || position != job->next) {
                if (in_run)
                    batch_split_run(&job->batch, &batch->origin);
                else
                    batch_begin_run(&job->batch, &batch->origin);
                batch_set_gap(&job->batch, (uint32_t)(position - job->next));
                in_run = true;
            }
            batch_add_frame(&job->batch, frame);
            job->next = position + 1;
        }
        if (in_run)
            batch_end_run(&job->batch);
    }
}

static bool copy_what_is_wanted(struct job *job, const char *path, struct error *error)
{
    uint64_t end = job->segment->end;
    struct spool_reader *reader = spool_reader_new(job->spool, job->segment->first);
    job->next = job->segment->first;
    job->filter->begin(job->filter->context, job->holders, job->holder_count);
    batch_clear(&job->batch);
    bool sound = true;
    while (sound && job->result.end < end) {
        struct batch batch;
        enum spool_read read = spool_reader_next(reader, &batch, error);
        if (read == SPOOL_READ_BATCH && batch.next_position < end)
            copy_kept_frames(job, &batch);
        uint64_t reached =
            spool_reader_position(reader) < end ? spool_reader_position(reader) : end;
        /* A span is kept small, since a sink keeps a bit for each position in it. */
        bool is_enough =
            job->batch.bytes.length >= BATCH_TARGET || reached - job->result.end >= MIB;
        sound = read != SPOOL_READ_FAILED &&
                ((reached < end && !is_enough) || write_batch(job, reached) ||
                 files_explain(error, "write", path));
    }
    spool_reader_free(reader);
    return sound;
}

/* When the result is joined to the previous segment, the new batches count only once that
 * segment's header covers them, and until then the original stands. A crash after that leaves
 * both, and recovery drops the original. When the result is a new file, it takes the original's
 * name only once it is whole. */
static bool write_result(struct job *job, const char *path, struct error *error)
{
    struct segment *result = &job->result;
    result->fd = open(path, O_WRONLY | O_CLOEXEC | (job->previous ? 0 : O_CREAT | O_TRUNC), 0600);
    if (result->fd < 0)
        return files_explain(error, "open", path);
    bool written = copy_what_is_wanted(job, path, error) &&
                   (((!job->previous || fdatasync(result->fd) == 0) &&
                     segment_write_header(result, &job->spool->id) && fdatasync(result->fd) == 0) ||
                    files_explain(error, "write", path));
    close(result->fd);
    result->fd = -1;
    return written;
}

/* With the lock held, which it drops meanwhile. Until the list describes the new file, the segment
 * keeps a descriptor for the old one, which readers take instead of opening the name. */
static bool replace_file(struct job *job, const char *draft, const char *original,
                         struct error *error)
{
    struct spool *spool = job->spool;
    struct segment *segment = job->segment;
    /* The old file may still be waiting for a sync that promises its records, name and all, to a
     * sender. The segment is sealed, so no sync follows that one. */
    while (segment->syncing || segment->synced < segment->size)
        janitor_await_wake(spool, NEVER);
    while (segment->fd < 0) {
        int fd = spool_open_segment(spool, segment);
        if (fd == -1)
            break;
        if (fd != SEGMENT_CHANGED)
            segment->fd = fd;
    }
    bool is_open = segment->fd >= 0;
    monitor_unlock(&spool->monitor);
    bool replaced =
        (is_open && rename(draft, original) == 0) || files_explain(error, "replace", original);
    monitor_lock(&spool->monitor);
    return replaced;
}

/* With the lock held, which it drops meanwhile. Makes the list describe the result. */
static void publish_result(struct job *job)
{
    struct spool *spool = job->spool;
    struct segment *segment = job->segment;
    while (segment->syncing)
        janitor_await_wake(spool, NEVER);
    int old_fd = segment_take_fd(segment);

    struct segment *kept = job->previous ? job->previous : segment;
    space_subtract(spool, segment, segment->size);
    space_add(spool, kept, job->result.size - (job->previous ? kept->size : 0));
    kept->end = job->result.end;
    kept->size = kept->synced = job->result.size;
    kept->is_thinned = true;
    kept->has_bookmarks = false;
    kept->weighed_for = 0;
    kept->rewrites += !job->previous;
    if (!job->previous || kept->thinned_for < job->holder_count)
        kept->thinned_for = job->holder_count;
    if (job->previous) {
        TAILQ_REMOVE(&spool->segments, segment, link);
        free(segment);
        job->segment = NULL;
    }
    spool_close_descriptor(spool, old_fd);
}

/* With the lock held, which it drops meanwhile. */
static bool thin(struct job *job, struct error *error)
{
    struct spool *spool = job->spool;
    char *original = segment_path(spool->folder, job->segment->first);
    char *target = job->previous ? segment_path(spool->folder, job->previous->first)
                                 : memory_printf("%s/" SEGMENT_DRAFT, spool->folder);
    monitor_unlock(&spool->monitor);
    bool done = write_result(job, target, error);
    monitor_lock(&spool->monitor);
    done = done && (job->previous || replace_file(job, target, original, error));
    if (done)
        publish_result(job);

    monitor_unlock(&spool->monitor);
    if (job->previous ? done : !done)
        unlink(job->previous ? original : target);
    /* Without this sync, a later segment could be joined to a file that a power cut takes back. */
    if (done && !job->previous && fsync(spool->folder_fd) != 0) {
        done = files_explain(error, "sync", spool->folder);
        job->folder_sync_failed = true;
    }
    monitor_lock(&spool->monitor);

    if (job->segment)
        job->segment->being_thinned = false;
    if (job->previous)
        job->previous->being_thinned = false;
    free(target);
    free(original);
    return done;
}

/* With the lock held. Gives the oldest segment that has yet to be weighed for those of its holders
 * that wait, and lists them. */
static struct segment *pick_segment_to_weigh(struct job *job)
{
    struct spool_usage usage = spool_usage(job->spool);
    if (usage.bytes < usage.limit - usage.limit / SHARE_LEFT_FREE && !spool_is_full(job->spool))
        return NULL;
    struct segment *segment;
    TAILQ_FOREACH (segment, &job->spool->segments, link) {
        if (!find_holders(job, segment))
            continue;
        size_t waiting = 0;
        for (size_t i = 0; i < job->holder_count; i++) {
            if (!cursor_may_skip(job->holders[i]))
                job->holders[waiting++] = job->holders[i];
        }
        job->holder_count = waiting;
        /* Older records go first, and eviction takes those that only skipping sinks hold. */
        if (!waiting)
            return NULL;
        if (segment->is_thinned && waiting != segment->weighed_for &&
            (waiting < segment->thinned_for || !segment->thinned_for))
            return segment;
    }
    return NULL;
}

/* Whether enough of a segment is of no use to the listed holders. */
static bool has_much_to_drop(struct job *job, struct spool_range range)
{
    struct spool_reader *reader = spool_reader_new(job->spool, range.first);
    job->filter->begin(job->filter->context, job->holders, job->holder_count);
    uint64_t all = 0;
    uint64_t unwanted = 0;
    struct batch batch;
    struct error met_again_by_the_sinks;
    while (spool_reader_position(reader) < range.end &&
           spool_reader_next(reader, &batch, &met_again_by_the_sinks) == SPOOL_READ_BATCH) {
        while (batch_has_frame(&batch)) {
            bool is_kept = job->filter->keeps(job->filter->context, &batch);
            struct frame frame = {0};
            batch_next_frame(&batch, &frame, &(uint64_t){0});
            all += frame.bytes.length;
            unwanted += is_kept ? 0 : frame.bytes.length;
        }
    }
    spool_reader_free(reader);
    return unwanted > all / LEAST_GAIN;
}

/* With the lock held, which it drops meanwhile. Makes a thinned segment due again if that pays.
 * This also serves one from an earlier run, of which it is not known whom it was thinned for.
 * Returns false if there was none to weigh. */
static bool weigh_segment(struct job *job)
{
    struct spool *spool = job->spool;
    struct segment *segment = pick_segment_to_weigh(job);
    if (!segment)
        return false;
    struct spool_range range = {segment->first, segment->end};
    segment->being_thinned = true;
    monitor_unlock(&spool->monitor);
    bool pays = has_much_to_drop(job, range);
    monitor_lock(&spool->monitor);
    /* It stays thinned for the skipping sinks too, so it is due again when any holder leaves. */
    segment->thinned_for = pays ? SIZE_MAX : MAX(segment->thinned_for, job->holder_count);
    segment->weighed_for = pays ? 0 : job->holder_count;
    if (pays)
        eviction_shed(spool, segment);
    segment->being_thinned = false;
    janitor_wake(spool);
    return true;
}

void segment_rewriter_run(struct spool *spool, const struct rewrite_filter *filter)
{
    static struct diag_limit limit;
    struct job job = {.spool = spool, .filter = filter};
    int64_t not_before = 0;
    monitor_lock(&spool->monitor);
    while (spool->folder && !spool->finished) {
        bool is_pausing = clock_steady() < not_before;
        if (is_pausing || !pick_segment(&job)) {
            if (is_pausing || !weigh_segment(&job))
                janitor_await_wake(spool, is_pausing ? not_before : job.look_again);
            continue;
        }
        if (!job.compressor)
            job.compressor = memory_checked(ZSTD_createCCtx());
        struct error error;
        if (!thin(&job, &error)) {
            monitor_unlock(&spool->monitor);
            diag_limited(&limit, DIAG_WARNING, "cannot shrink the backlog: %s", error.text);
            monitor_lock(&spool->monitor);
            not_before = clock_steady() + RETRY_PAUSE;
        }
        space_announce_room(spool);
        janitor_wake(spool);
    }
    monitor_unlock(&spool->monitor);
    ZSTD_freeCCtx(job.compressor);
    buffer_free(&job.packed);
    buffer_free(&job.batch.bytes);
    free(job.holders);
}
