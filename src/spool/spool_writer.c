#include "spool/spool_writer.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/crc32c.h"
#include "base/files.h"
#include "base/memory.h"
#include "spool/bookmark_table.h"
#include "spool/cursor_list.h"
#include "spool/delivered.h"
#include "spool/janitor.h"
#include "spool/lag.h"
#include "spool/positions.h"
#include "spool/space.h"
#include "spool/spares.h"
#include "spool/syncer.h"

struct spool_writer {
    pthread_mutex_t mutex; /* held throughout an append, a seal or a skip */

    /* The unsealed segment, or NULL. No other thread frees it or changes its `fd`, `size` or `end`,
     * so the writer reads those without the monitor. */
    struct segment *active;

    struct batch_header header; /* of the batch that is being appended */

    _Atomic uint64_t appended;
};

struct spool_writer *spool_writer_new(void)
{
    struct spool_writer *writer = memory_zeroed(sizeof *writer);
    pthread_mutex_init(&writer->mutex, NULL);
    return writer;
}

void spool_writer_free(struct spool_writer *writer)
{
    pthread_mutex_destroy(&writer->mutex);
    free(writer);
}

/* The header is written first, since others may close the file as soon as they see the seal. */
static void seal(struct spool *spool)
{
    struct segment *segment = spool->writer->active;
    if (!segment)
        return;
    spool->writer->active = NULL;
    monitor_lock(&spool->monitor);
    struct segment sealed = *segment;
    monitor_unlock(&spool->monitor);
    sealed.sealed = true;
    /* The header is only a hint: without it the next start reads the segment to find its end. */
    (void)segment_write_header(&sealed, &spool->id);

    monitor_lock(&spool->monitor);
    segment->sealed = true;
    segment->sealed_at = clock_steady();
    /* A segment of only bookmarks covers no position. One is skipped, or the next segment would
     * get the same file name. */
    if (segment->end == segment->first) {
        positions_note_skip(spool, (struct spool_range){spool->end, spool->end + 1});
        spool->end++;
    }
    if (segment->unsaved_serial)
        syncer_hurry(spool);
    syncer_schedule(spool);
    janitor_wake(spool);
    monitor_unlock(&spool->monitor);
    monitor_wake(&spool->monitor);
}

void spool_writer_seal(struct spool *spool, uint64_t last_first)
{
    struct spool_writer *writer = spool->writer;
    pthread_mutex_lock(&writer->mutex);
    if (writer->active && writer->active->first <= last_first)
        seal(spool);
    pthread_mutex_unlock(&writer->mutex);
}

/* The header is filled in only now, since a seal may have moved the spool's end. */
static bool write_to(struct spool *spool, const struct segment *segment, struct slice batch)
{
    spool->writer->header.first = spool->end;
    batch_header_store(&spool->writer->header, segment_salt(spool->salt, segment->first),
                       (char *)batch.data);
    return files_write_at(segment->fd, batch, segment->size);
}

static int make_file(struct spool *spool, const char *path, bool follows_full)
{
    int fd = path ? open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600)
                  : open(spool_storage_folder(spool), O_RDWR | O_TMPFILE | O_CLOEXEC, 0600);
    if (fd >= 0 && follows_full)
        space_preallocate(spool, fd);
    return fd;
}

/* The segment joins the spool only with its first batch in it, so a failure leaves nothing. A crash
 * can leave a file with no whole batch, which recovery removes. */
static bool start_segment(struct spool *spool, struct slice batch, bool in_reserve,
                          bool follows_full, struct error *error)
{
    uint64_t first = spool->end;
    struct segment fresh = {.first = first,
                            .end = first,
                            .size = SEGMENT_HEADER_SIZE,
                            .is_reserve = in_reserve,
                            .knows_alerts = true};
    char *path = spool->folder ? segment_path(spool->folder, first) : NULL;
    fresh.fd = path && follows_full ? spares_take(spool, path) : -1;
    fresh.is_reused = fresh.fd >= 0;
    if (!fresh.is_reused)
        fresh.fd = make_file(spool, path, follows_full);
    bool started =
        fresh.fd >= 0 && segment_write_header(&fresh, &spool->id) && write_to(spool, &fresh, batch);
    if (started) {
        spool->writer->active = memory_zeroed(sizeof fresh);
        *spool->writer->active = fresh;
    } else {
        files_explain(error, "write to the spool in", spool_storage_folder(spool));
        files_close_quietly(fresh.fd);
        if (path)
            unlink(path);
    }
    free(path);
    return started;
}

/* Writes past the published end of the active segment, which may be a new one. A refusal seals
 * the active segment only if it is of the batch's kind, reserve or ordinary. */
static enum spool_append write_batch(struct spool *spool, struct slice batch,
                                     enum space_account account, struct error *error)
{
    bool in_reserve = account == SPACE_RESERVE;
    struct segment *segment = spool->writer->active;
    monitor_lock(&spool->monitor);
    bool is_same_kind = segment && segment->is_reserve == in_reserve;
    bool has_room = space_check_limit(spool, batch.length, account, error);
    bool is_full =
        is_same_kind && segment->size + batch.length > space_segment_size(spool, account);
    if (is_full)
        segment->was_filled = true;
    monitor_unlock(&spool->monitor);
    if (has_room && is_same_kind && !is_full && write_to(spool, segment, batch))
        return SPOOL_APPENDED;
    /* The seal fences off the bytes of a failed write, and lets the segment be freed once it is
     * delivered, which may be the very space that is missing. */
    if (is_same_kind)
        seal(spool);
    if (!has_room)
        return SPOOL_FULL;
    if (!space_plan_segment(spool, batch.length, account, error))
        return SPOOL_FAILED;
    seal(spool);
    return start_segment(spool, batch, in_reserve, is_full, error) ? SPOOL_APPENDED : SPOOL_FAILED;
}

static bool is_lack_of_room(enum spool_append result, const struct error *error)
{
    return result == SPOOL_FULL || (result == SPOOL_FAILED && files_disk_is_full(error));
}

/* Drops the spare files and the delivered segments, and tells whether there were any. */
static bool drop_what_is_delivered(struct spool *spool)
{
    bool had_spares = spool_repeat(spool, spares_drop_oldest);
    return spool_repeat(spool, delivered_drop_oldest) || had_spares;
}

static enum spool_append write_ordinary(struct spool *spool, struct slice batch,
                                        enum space_account account, struct error *error)
{
    enum spool_append result = write_batch(spool, batch, account, error);
    /* Leaving the delivered segments to the janitor would stop the reading for a moment. */
    if (result == SPOOL_FAILED && is_lack_of_room(result, error) && drop_what_is_delivered(spool))
        result = write_batch(spool, batch, account, error);
    return result;
}

/* Returns false if room has been made since `announcements` was read. */
static bool ask_for_room(struct spool *spool, const struct batch_builder *batch, bool in_reserve,
                         uint64_t announcements)
{
    monitor_lock(&spool->monitor);
    bool asked = space_want_room(spool, in_reserve, announcements);
    if (asked && in_reserve && batch->is_urgent)
        lag_mark_slow(spool);
    monitor_unlock(&spool->monitor);
    return asked;
}

/* Room that is made between a refusal and the request for room is announced to nobody, so the
 * batch is then tried again here. */
static enum spool_append write_where_it_fits(struct spool *spool, const struct batch_builder *batch,
                                             struct error *error)
{
    struct slice bytes = buffer_slice(&batch->bytes);
    for (;;) {
        uint64_t announcements = space_announcements(spool);
        enum spool_append result = write_ordinary(
            spool, bytes, batch->is_of_alerts ? SPACE_OVERDRAFT : SPACE_ORDINARY, error);
        if (!is_lack_of_room(result, error))
            return result;
        if (!ask_for_room(spool, batch, false, announcements))
            continue;
        if (!batch->cannot_wait)
            return result;
        result = write_batch(spool, bytes, SPACE_RESERVE, error);
        if (!is_lack_of_room(result, error) || ask_for_room(spool, batch, true, announcements))
            return result;
    }
}

/* At most 1 MiB is asked of the disk, since a larger request can still pass through a small disk
 * a part at a time. */
static bool has_room_on_disk(struct spool *spool, size_t length, struct error *error)
{
    length = MIN(length, MIB);
    return space_plan_segment(spool, length, SPACE_ORDINARY, error) ||
           (drop_what_is_delivered(spool) &&
            space_plan_segment(spool, length, SPACE_ORDINARY, error));
}

bool spool_has_room(struct spool *spool, size_t length, struct error *error)
{
    length = MIN(length, spool_usage(spool).limit / 2);
    for (;;) {
        uint64_t announcements = space_announcements(spool);
        bool has_room = has_room_on_disk(spool, length, error);
        monitor_lock(&spool->monitor);
        has_room = space_check_limit(spool, length, SPACE_ORDINARY, error) && has_room;
        bool has_asked = !has_room && space_want_room(spool, false, announcements);
        monitor_unlock(&spool->monitor);
        /* Only a sealed segment can go. Sealing one that is not the oldest would make many tiny
         * ones, since callers ask again and again. */
        if (has_asked)
            spool_writer_seal(spool, spool_first(spool));
        if (has_room || has_asked)
            return has_room;
    }
}

/* Readers, cursors and the syncer learn of a batch only here, when all of it is in the file. */
static void publish(struct spool *spool, const struct batch_builder *batch, uint64_t serial)
{
    struct segment *segment = spool->writer->active;
    monitor_lock(&spool->monitor);
    if (segment != TAILQ_LAST(&spool->segments, segment_list)) {
        TAILQ_INSERT_TAIL(&spool->segments, segment, link);
        space_add(spool, segment, segment->size);
    }
    segment->size += batch->bytes.length;
    segment->end += batch->count;
    if (batch->is_of_alerts && batch->count) {
        segment->earlier_alerts_end = segment->alerts_end;
        segment->last_alert = batch->first;
        segment->alerts_end = segment->end;
    }
    spool->writer->appended += batch->count;
    spool->end = segment->end;
    space_add(spool, segment, batch->bytes.length);
    cursor_list_offer(spool, batch->count);
    syncer_note_append(spool, segment);
    if (serial)
        syncer_note_bookmarks(spool, segment, serial,
                              (struct spool_range){batch->first, spool->end});
    space_warn(spool);
    monitor_unlock(&spool->monitor);
}

/* Appends the serials to a batch that has bookmarks. From them bookmark_replay.c notices a
 * missing batch. */
static uint64_t add_serials(struct spool *spool, struct batch_builder *batch)
{
    struct batch_header *header = &spool->writer->header;
    uint64_t serial = bookmark_table_serial(spool) + 1;
    size_t length = batch->bytes.length;
    wire_put_u64(&batch->bytes, serial);
    wire_put_u64(&batch->bytes, syncer_synced_serial(spool));
    header->codec = BATCH_BOOKMARKED;
    header->body_length += BATCH_SERIALS_SIZE;
    header->body_crc = crc32c(header->body_crc, slice_after(buffer_slice(&batch->bytes), length));
    return serial;
}

static struct slice body_of(const struct batch_builder *batch)
{
    return slice_after(buffer_slice(&batch->bytes), BATCH_HEADER_SIZE);
}

enum spool_append spool_append(struct spool *spool, struct batch_builder *batch,
                               struct error *error)
{
    struct spool_writer *writer = spool->writer;
    size_t length = batch->bytes.length;
    struct batch_header header = {.span = batch->count,
                                  .count = batch->count,
                                  .body_length = (uint32_t)body_of(batch).length,
                                  .body_crc = crc32c(0, body_of(batch))};
    pthread_mutex_lock(&writer->mutex);
    writer->header = header;
    uint64_t serial = batch->has_bookmarks ? add_serials(spool, batch) : 0;
    /* The seal before this batch and the one after it may each skip a position. */
    enum spool_append result = positions_reserve(spool, (uint64_t)header.span + 2, error)
                                   ? write_where_it_fits(spool, batch, error)
                                   : SPOOL_FAILED;
    batch->first = spool->end;
    batch->serial = serial;
    if (result == SPOOL_APPENDED)
        publish(spool, batch, serial);
    batch->bytes.length = length;
    /* This follows the publishing, so a sync that begins after a copy of the table covers it. */
    if (result == SPOOL_APPENDED && serial)
        bookmark_table_apply(spool, body_of(batch), serial, writer->active->first);
    pthread_mutex_unlock(&writer->mutex);
    monitor_wake(&spool->monitor);
    return result;
}

bool spool_skip(struct spool *spool, uint64_t count, uint64_t *first, struct error *error)
{
    pthread_mutex_lock(&spool->writer->mutex);
    /* A gap between two segments is in nobody's backlog. */
    seal(spool);
    bool is_reserved = positions_reserve(spool, count, error);
    if (is_reserved) {
        monitor_lock(&spool->monitor);
        *first = spool->end;
        spool->end += count;
        positions_note_skip(spool, (struct spool_range){*first, spool->end});
        monitor_wake(&spool->monitor);
        monitor_unlock(&spool->monitor);
    }
    pthread_mutex_unlock(&spool->writer->mutex);
    return is_reserved;
}

uint64_t spool_writer_appended(const struct spool *spool)
{
    return spool->writer->appended;
}
