#include "spool/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/crc32c.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/random.h"
#include "spool/lag.h"
#include "spool/spool_internal.h"

/* Half of the promised second; the rest is the disk's. */
#define SYNC_DELAY (500 * MILLISECOND)

static bool lock_folder(struct spool *spool, struct error *error)
{
    if (!files_make_folders(spool->folder, 0700, error))
        return false;
    spool->folder_fd = open(spool->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (spool->folder_fd < 0)
        return files_explain(error, "open", spool->folder);
    if (flock(spool->folder_fd, LOCK_EX | LOCK_NB) == 0)
        return true;
    if (errno != EWOULDBLOCK)
        return files_explain(error, "lock", spool->folder);
    return error_set(error,
                     "another logpond is using %s; stop it, or give this one its own state-dir",
                     spool->folder);
}

static bool start(struct spool *spool, struct error *error)
{
    if (spool->folder) {
        if (!lock_folder(spool, error) || !recovery_run(spool, error))
            return false;
        spool->has_syncer = thread_start(&spool->syncer, "spool sync", syncer_run, spool, error);
        if (!spool->has_syncer)
            return false;
    } else {
        random_fill(&spool->identity.spool_id, sizeof spool->identity.spool_id);
        spool->salt = segment_salt(&spool->identity.spool_id);
        spool->identity.values[IDENTITY_RESERVED] = UINT64_MAX;
    }
    for (size_t i = 0; i < sizeof(struct spool_id); i++)
        snprintf(spool->id_text + 2 * i, 3, "%02x", spool->identity.spool_id.bytes[i]);
    spool->has_janitor = thread_start(&spool->janitor, "spool janitor", janitor_run, spool, error);
    return spool->has_janitor;
}

struct spool *spool_open(const struct spool_options *options, struct error *error)
{
    struct spool *spool = memory_zeroed(sizeof *spool);
    spool->folder = options->folder ? memory_strdup(options->folder) : NULL;
    spool->folder_fd = -1;
    spool->limit = options->size;
    spool->on_change = options->on_change;
    spool->context = options->context;
    spool->sync_due = NEVER;
    spool->cursors_due = NEVER;
    TAILQ_INIT(&spool->segments);
    TAILQ_INIT(&spool->delivered);
    TAILQ_INIT(&spool->cursors);
    monitor_init(&spool->monitor);
    thread_condition_init(&spool->syncer_wake);
    thread_condition_init(&spool->janitor_wake);
    pthread_mutex_init(&spool->appending, NULL);
    pthread_mutex_init(&spool->cursor_files, NULL);

    if (start(spool, error))
        return spool;
    spool_close(spool);
    return NULL;
}

void spool_shut_down(struct spool *spool)
{
    pthread_mutex_lock(&spool->appending);
    monitor_lock(&spool->monitor);
    spool_seal(spool);
    monitor_unlock(&spool->monitor);
    pthread_mutex_unlock(&spool->appending);
    /* Before the last sync, which then has less to write. */
    if (spool->has_janitor)
        janitor_free_segments(spool);

    monitor_lock(&spool->monitor);
    spool->closing = true;
    pthread_cond_signal(&spool->syncer_wake);
    spool_wake_janitor(spool);
    monitor_unlock(&spool->monitor);
    if (spool->has_syncer)
        pthread_join(spool->syncer, NULL);
    if (spool->has_janitor) {
        pthread_join(spool->janitor, NULL);
        janitor_free_segments(spool);
        cursors_save(spool);
    }
    spool->has_syncer = spool->has_janitor = false;
}

void spool_close(struct spool *spool)
{
    if (!spool)
        return;
    spool_shut_down(spool);
    cursors_free(spool);
    delivered_drop_all(spool);
    for (struct segment *segment = TAILQ_FIRST(&spool->segments), *next; segment; segment = next) {
        next = TAILQ_NEXT(segment, link);
        if (segment->fd >= 0)
            close(segment->fd);
        free(segment);
    }
    if (spool->folder_fd >= 0)
        close(spool->folder_fd);
    pthread_mutex_destroy(&spool->cursor_files);
    pthread_cond_destroy(&spool->janitor_wake);
    pthread_cond_destroy(&spool->syncer_wake);
    monitor_destroy(&spool->monitor);
    buffer_free(&spool->skips);
    free(spool->folder);
    free(spool);
}

void spool_announce_room(struct spool *spool)
{
    if (spool->room_wanted || spool->bypass_wanted)
        spool->on_change(spool->context);
    spool->room_wanted = spool->bypass_wanted = false;
}

static void ask_for_sync(struct spool *spool)
{
    if (spool->sync_due == NEVER) {
        spool->sync_due = clock_steady() + SYNC_DELAY;
        pthread_cond_signal(&spool->syncer_wake);
    }
}

static struct segment *active_segment(struct spool *spool)
{
    struct segment *last = TAILQ_LAST(&spool->segments, segment_list);
    return last && !last->sealed ? last : NULL;
}

void spool_seal(struct spool *spool)
{
    struct segment *segment = active_segment(spool);
    if (!segment)
        return;
    segment->sealed = true;
    segment->sealed_at = clock_steady();
    /* Only a hint: without it the next start reads the segment to find its end. */
    (void)segment_write_header(segment, &spool->identity.spool_id);
    ask_for_sync(spool);
    monitor_wake(&spool->monitor);
    spool_wake_janitor(spool);
}

bool spool_reserve_positions(struct spool *spool, bool create, struct error *error)
{
    struct marker identity = spool->identity;
    identity.values[IDENTITY_RESERVED] = spool->end + POSITIONS_RESERVED;
    char *path = memory_printf("%s/identity", spool->folder);
    bool saved =
        create ? marker_create(path, &identity, error) : marker_save(path, &identity, error);
    free(path);
    if (saved) {
        spool->identity.sequence = identity.sequence;
        spool->identity.values[IDENTITY_RESERVED] = identity.values[IDENTITY_RESERVED];
    }
    return saved;
}

const char *spool_storage_folder(const struct spool *spool)
{
    if (spool->folder)
        return spool->folder;
    const char *temporary = getenv("TMPDIR");
    return temporary && *temporary ? temporary : "/tmp";
}

/* The segment joins the spool only with its first batch in it, so a failure leaves nothing. A crash
 * can leave a file with no whole batch, which recovery removes. */
static bool start_segment(struct spool *spool, struct slice batch, bool bypass, bool follows_full,
                          struct error *error)
{
    struct segment fresh = {
        .first = spool->end, .end = spool->end, .size = SEGMENT_HEADER_SIZE, .is_bypass = bypass};
    char *path = spool->folder ? segment_path(spool->folder, fresh.first) : NULL;
    fresh.fd = path ? open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)
                    : open(spool_storage_folder(spool), O_RDWR | O_TMPFILE | O_CLOEXEC, 0600);
    if (fresh.fd >= 0 && follows_full)
        space_preallocate(spool, fresh.fd);
    bool started = fresh.fd >= 0 && segment_write_header(&fresh, &spool->identity.spool_id) &&
                   files_write_at(fresh.fd, batch, fresh.size);
    if (started) {
        struct segment *segment = memory_zeroed(sizeof *segment);
        *segment = fresh;
        TAILQ_INSERT_TAIL(&spool->segments, segment, link);
        spool->used += fresh.size;
        spool->bypass_used += bypass ? fresh.size : 0;
    } else {
        files_explain(error, "write to the spool in", spool_storage_folder(spool));
        if (fresh.fd >= 0)
            close(fresh.fd);
        if (path)
            unlink(path);
    }
    free(path);
    return started;
}

static bool is_lack_of_room(enum spool_append result, const struct error *error)
{
    return result == SPOOL_FULL ||
           (result == SPOOL_FAILED && (error->code == ENOSPC || error->code == EDQUOT));
}

/* Readers go no further than the segment's size, so they need not wait for the write. */
static bool extend_segment(struct spool *spool, const struct segment *segment, struct slice batch)
{
    monitor_unlock(&spool->monitor);
    bool written = files_write_at(segment->fd, batch, segment->size);
    monitor_lock(&spool->monitor);
    return written;
}

/* Leaves a segment of the other kind open if it refuses the batch. */
static enum spool_append write_batch(struct spool *spool, struct slice batch, bool bypass,
                                     struct error *error)
{
    struct segment *segment = active_segment(spool);
    bool is_same_kind = segment && segment->is_bypass == bypass;
    bool has_room = space_check_limit(spool, batch.length, bypass, error);
    bool is_full = is_same_kind && segment->size + batch.length > spool->segment_size;
    if (has_room && is_same_kind && !is_full && extend_segment(spool, segment, batch))
        return SPOOL_APPENDED;
    /* The seal fences off the bytes of a failed write, and lets the segment be freed once it is
     * delivered, which may be the very space that is missing. */
    if (is_same_kind)
        spool_seal(spool);
    if (!has_room)
        return SPOOL_FULL;
    if (!space_plan_segment(spool, batch.length, bypass, error))
        return SPOOL_FAILED;
    spool_seal(spool);
    return start_segment(spool, batch, bypass, is_full, error) ? SPOOL_APPENDED : SPOOL_FAILED;
}

static enum spool_append write_or_bypass(struct spool *spool, const struct batch_builder *batch,
                                         struct error *error)
{
    enum spool_append result = write_batch(spool, buffer_slice(&batch->bytes), false, error);
    /* Left to the janitor, this would stop the reading for a moment. */
    if (result == SPOOL_FAILED && is_lack_of_room(result, error) && delivered_drop_all(spool))
        result = write_batch(spool, buffer_slice(&batch->bytes), false, error);
    if (!is_lack_of_room(result, error))
        return result;
    spool->room_wanted = true;
    spool_wake_janitor(spool);
    if (!batch->cannot_wait)
        return result;
    result = write_batch(spool, buffer_slice(&batch->bytes), true, error);
    if (is_lack_of_room(result, error)) {
        spool->bypass_wanted = true;
        if (batch->is_urgent)
            lag_mark_slow(spool);
    }
    return result;
}

/* The one sync on the path of an append, once in four billion records. */
static bool reserve_for(struct spool *spool, uint64_t count, struct error *error)
{
    return spool->end + count <= spool->identity.values[IDENTITY_RESERVED] ||
           spool_reserve_positions(spool, false, error);
}

static enum spool_append append_locked(struct spool *spool, struct batch_builder *batch,
                                       struct batch_header *header, struct error *error)
{
    if (!reserve_for(spool, header->span, error))
        return SPOOL_FAILED;

    header->first = batch->first = spool->end;
    batch_header_store(header, spool->salt, batch->bytes.data);
    enum spool_append result = write_or_bypass(spool, batch, error);
    if (result != SPOOL_APPENDED)
        return result;

    struct segment *segment = active_segment(spool);
    segment->size += batch->bytes.length;
    spool->used += batch->bytes.length;
    spool->bypass_used += segment->is_bypass ? batch->bytes.length : 0;
    segment->end = spool->end += header->span;
    spool->appended += header->count;
    for (struct cursor *cursor = TAILQ_FIRST(&spool->cursors); cursor;
         cursor = TAILQ_NEXT(cursor, link))
        cursor->offered += cursor->until == UINT64_MAX ? header->count : 0;
    if (!segment->sync_due)
        segment->sync_due = clock_steady() + SYNC_DELAY;
    ask_for_sync(spool);
    space_warn(spool);
    return SPOOL_APPENDED;
}

enum spool_append spool_append(struct spool *spool, struct batch_builder *batch,
                               struct error *error)
{
    struct slice body = slice_after(buffer_slice(&batch->bytes), BATCH_HEADER_SIZE);
    struct batch_header header = {.span = batch->count,
                                  .count = batch->count,
                                  .body_length = (uint32_t)body.length,
                                  .body_crc = crc32c(0, body)};
    pthread_mutex_lock(&spool->appending);
    monitor_lock(&spool->monitor);
    enum spool_append result = append_locked(spool, batch, &header, error);
    monitor_unlock(&spool->monitor);
    pthread_mutex_unlock(&spool->appending);
    monitor_wake(&spool->monitor);
    return result;
}

void spool_lift_limit(struct spool *spool)
{
    monitor_lock(&spool->monitor);
    spool->unbounded = true;
    monitor_unlock(&spool->monitor);
}

void spool_finish(struct spool *spool)
{
    monitor_lock(&spool->monitor);
    spool->finished = true;
    spool_wake_janitor(spool);
    monitor_wake(&spool->monitor);
    monitor_unlock(&spool->monitor);
}

void spool_nudge_readers(struct spool *spool)
{
    monitor_lock(&spool->monitor);
    spool->nudges++;
    monitor_wake(&spool->monitor);
    monitor_unlock(&spool->monitor);
}

void spool_resize(struct spool *spool, uint64_t size)
{
    monitor_lock(&spool->monitor);
    spool->limit = size;
    spool_wake_janitor(spool);
    monitor_unlock(&spool->monitor);
}

struct spool_usage spool_usage(struct spool *spool)
{
    monitor_lock(&spool->monitor);
    struct spool_usage usage = {spool->used, spool->limit, spool->appended};
    monitor_unlock(&spool->monitor);
    return usage;
}

uint64_t spool_end(struct spool *spool)
{
    return spool->end;
}

uint64_t spool_first(struct spool *spool)
{
    monitor_lock(&spool->monitor);
    const struct segment *oldest = TAILQ_FIRST(&spool->segments);
    uint64_t first = oldest ? oldest->first : spool->end;
    monitor_unlock(&spool->monitor);
    return first;
}

bool spool_skip(struct spool *spool, uint64_t count, uint64_t *first, struct error *error)
{
    pthread_mutex_lock(&spool->appending);
    monitor_lock(&spool->monitor);
    bool is_reserved = count <= POSITIONS_RESERVED
                           ? reserve_for(spool, count, error)
                           : error_set(error, "cannot set aside so many positions at once");
    if (is_reserved) {
        /* A gap between two segments is in nobody's backlog. */
        spool_seal(spool);
        *first = spool->end;
        spool->end += count;
        struct spool_range skip = {*first, spool->end};
        buffer_append_bytes(&spool->skips, &skip, sizeof skip);
        monitor_wake(&spool->monitor);
    }
    monitor_unlock(&spool->monitor);
    pthread_mutex_unlock(&spool->appending);
    return is_reserved;
}

bool spool_is_crowded(struct spool *spool)
{
    return spool->room_wanted || spool->used > spool->limit / 4;
}

const char *spool_id(const struct spool *spool)
{
    return spool->id_text;
}
