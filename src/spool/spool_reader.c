#include "spool/spool_reader.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>
#include <zstd.h>

#include "base/diag.h"
#include "base/files.h"
#include "base/loss.h"
#include "base/memory.h"
#include "spool/delivered.h"
#include "spool/segment_scan.h"
#include "spool/spool_internal.h"

#define LARGEST_BODY (256 * MIB)

struct spool_reader {
    struct spool *spool;
    uint64_t position;
    bool is_weak;
    bool is_inside;           /* it has not told of the end of the scan's segment yet */
    struct segment_scan scan; /* its fd is -1 between segments, and may be within one */
    uint64_t batch_offset;    /* of the last batch that was handed out */
    struct buffer unpacked;
    uint64_t nudges;     /* the spool's count, when it last looked */
    struct segment seen; /* the scan's segment, as it was when last looked at */
};

struct spool_reader *spool_reader_new(struct spool *spool, uint64_t position)
{
    struct spool_reader *reader = memory_zeroed(sizeof *reader);
    *reader =
        (struct spool_reader){.spool = spool,
                              .position = position,
                              .scan = {.folder = spool->folder, .fd = -1, .salt = spool->salt}};
    return reader;
}

struct spool_reader *spool_reader_new_weak(struct spool *spool, uint64_t position)
{
    struct spool_reader *reader = spool_reader_new(spool, position);
    reader->is_weak = true;
    return reader;
}

void spool_reader_close_file(struct spool_reader *reader)
{
    files_close_quietly(reader->scan.fd);
    reader->scan.fd = -1;
    reader->seen.end = 0; /* so that it looks again */
}

void spool_reader_free(struct spool_reader *reader)
{
    if (!reader)
        return;
    spool_reader_close_file(reader);
    segment_scan_free(&reader->scan);
    buffer_free(&reader->unpacked);
    free(reader);
}

/* With the lock held: the oldest segment with records from `position` on. Most readers are near the
 * newest, so the search starts there. */
static const struct segment *find_in(const struct segment_list *list, uint64_t position)
{
    const struct segment *found = NULL;
    for (const struct segment *segment = TAILQ_LAST(list, segment_list);
         segment && segment->end > position; segment = TAILQ_PREV(segment, segment_list, link))
        found = segment;
    return found;
}

static const struct segment *find_segment(const struct spool_reader *reader)
{
    const struct segment *held = find_in(&reader->spool->segments, reader->position);
    const struct segment *delivered =
        reader->is_weak ? find_in(delivered_segments(reader->spool), reader->position) : NULL;
    return delivered && (!held || delivered->first < held->first) ? delivered : held;
}

static bool is_scanning(const struct spool_reader *reader, const struct segment *segment)
{
    return segment->first == reader->scan.first && segment->rewrites == reader->seen.rewrites;
}

/* With the lock held: whether the scan's segment can still grow. */
static bool is_in_active_segment(const struct spool_reader *reader)
{
    const struct segment *last = TAILQ_LAST(&reader->spool->segments, segment_list);
    return last && !last->sealed && last->first == reader->scan.first;
}

/* With the lock held. A weak reader stores nothing, so it need not wait for a sync. */
static uint64_t limit_of(const struct spool_reader *reader)
{
    return reader->is_weak ? UINT64_MAX : reader->spool->withheld_from;
}

static void start_scan(struct spool_reader *reader, uint64_t segment, unsigned rewrites)
{
    reader->scan.first = segment;
    reader->scan.offset = reader->scan.window.length = 0;
    reader->seen = (struct segment){.rewrites = rewrites};
}

/* Explains why the segment's file did not open, and skips the segment if the file is gone. errno
 * must still be that of the failed open. Unlocks meanwhile. */
static enum spool_read fail_to_enter(struct spool_reader *reader, const struct segment *segment,
                                     struct error *error)
{
    struct spool *spool = reader->spool;
    int cause = errno;
    uint64_t first = segment->first;
    if (cause == ENOENT)
        reader->position = segment->end;
    monitor_unlock(&spool->monitor);
    char *path = spool->folder ? segment_path(spool->folder, first) : memory_strdup("the spool");
    errno = cause;
    files_explain(error, "open", path);
    if (cause == ENOENT) {
        diag(DIAG_WARNING, "%s is gone, so its records are skipped", path);
        loss_add(LOSS_DAMAGED, 1);
    }
    free(path);
    monitor_lock(&spool->monitor);
    return cause == ENOENT ? SPOOL_READ_SEGMENT_END : SPOOL_READ_FAILED;
}

/* With the lock held, which it drops to open a file. Gives SPOOL_READ_BATCH if there is more to
 * scan. */
static enum spool_read look_for_more(struct spool_reader *reader, struct error *error)
{
    struct spool *spool = reader->spool;
    const struct segment *segment;
    int fd;
    do {
        segment = find_segment(reader);
        reader->nudges = spool->nudges;
        bool stays = segment ? is_scanning(reader, segment) : is_in_active_segment(reader);
        if (reader->is_inside && !stays) {
            reader->is_inside = false;
            return SPOOL_READ_SEGMENT_END;
        }
        if (MAX(reader->position, segment ? segment->first : spool->end) >= limit_of(reader)) {
            reader->position = MAX(reader->position, limit_of(reader));
            return SPOOL_READ_CAUGHT_UP;
        }
        if (!segment) {
            reader->position = spool->end;
            return spool->finished ? SPOOL_READ_FINISHED : SPOOL_READ_CAUGHT_UP;
        }
        fd = reader->scan.fd >= 0 ? reader->scan.fd : spool_open_segment(spool, segment);
    } while (fd == SEGMENT_CHANGED);

    reader->scan.fd = fd;
    reader->is_inside = fd >= 0;
    if (!is_scanning(reader, segment))
        start_scan(reader, segment->first, segment->rewrites);
    if (fd < 0)
        return fail_to_enter(reader, segment, error);
    reader->seen = *segment;
    reader->seen.end = MIN(segment->end, limit_of(reader));
    return SPOOL_READ_BATCH;
}

/* The checksum has passed, so only a fault in the program could make this fail. */
static struct slice unpack(struct spool_reader *reader, struct slice packed)
{
    unsigned long long size = ZSTD_getFrameContentSize(packed.data, packed.length);
    size_t room = size <= LARGEST_BODY ? (size_t)size : 0;
    char *plain = buffer_reserve(&reader->unpacked, room);
    size_t length = ZSTD_decompress(plain, room, packed.data, packed.length);
    if (!ZSTD_isError(length))
        return (struct slice){plain, length};
    diag(DIAG_WARNING, "a batch of the spool cannot be unpacked, and is skipped: %s",
         ZSTD_getErrorName(length));
    loss_add(LOSS_DAMAGED, 1);
    return (struct slice){0};
}

enum spool_read spool_reader_next(struct spool_reader *reader, struct batch *batch,
                                  struct error *error)
{
    for (;;) {
        if (reader->position >= reader->seen.end) {
            monitor_lock(&reader->spool->monitor);
            enum spool_read found = look_for_more(reader, error);
            monitor_unlock(&reader->spool->monitor);
            if (found == SPOOL_READ_SEGMENT_END)
                spool_reader_close_file(reader);
            if (found != SPOOL_READ_BATCH)
                return found;
        }
        struct batch_header header;
        struct slice body;
        switch (segment_scan_next(&reader->scan, reader->seen.size, reader->position, &header,
                                  &body, error)) {
        case SCAN_BATCH:
            if (header.span == 0)
                break;
            reader->batch_offset = reader->scan.offset - header.body_length - BATCH_HEADER_SIZE;
            if (header.codec == BATCH_ZSTD)
                body = unpack(reader, body);
            else if (header.codec == BATCH_BOOKMARKED)
                body = slice_head(body, body.length - BATCH_SERIALS_SIZE);
            *batch = (struct batch){.body.rest = body, .next_position = header.first};
            reader->position = header.first + header.span;
            return SPOOL_READ_BATCH;
        case SCAN_END:
            reader->position = reader->seen.end;
            break;
        case SCAN_FAILED:
            return SPOOL_READ_FAILED;
        }
    }
}

uint64_t spool_reader_position(const struct spool_reader *reader)
{
    return reader->position;
}

bool spool_reader_next_adjoining(struct spool_reader *reader, struct batch *batch)
{
    uint64_t position = reader->position;
    uint64_t segment = reader->scan.first;
    struct error ignored; /* the next read meets it again */
    return position < reader->seen.end &&
           spool_reader_next(reader, batch, &ignored) == SPOOL_READ_BATCH &&
           batch->next_position == position && reader->scan.first == segment;
}

struct spool_place spool_reader_place(const struct spool_reader *reader, uint64_t position)
{
    return (struct spool_place){.position = position,
                                .segment = reader->scan.first,
                                .rewrites = reader->seen.rewrites,
                                .offset = position < reader->position ? reader->batch_offset
                                                                      : reader->scan.offset};
}

bool spool_holds_place(struct spool *spool, const struct spool_place *place)
{
    monitor_lock(&spool->monitor);
    const struct segment *segment = find_in(&spool->segments, place->segment);
    bool holds =
        segment && segment->first == place->segment && segment->rewrites == place->rewrites;
    monitor_unlock(&spool->monitor);
    return holds;
}

bool spool_reader_is_near(const struct spool_reader *reader, const struct spool_place *place)
{
    return reader->is_inside && reader->scan.first == place->segment &&
           reader->seen.rewrites == place->rewrites;
}

bool spool_reader_leave_segment(struct spool_reader *reader)
{
    bool was_inside = reader->is_inside;
    reader->is_inside = false;
    spool_reader_close_file(reader);
    return was_inside;
}

void spool_reader_go_to(struct spool_reader *reader, const struct spool_place *place)
{
    if (!spool_reader_is_near(reader, place)) {
        spool_reader_close_file(reader);
        start_scan(reader, place->segment, place->rewrites);
    }
    reader->is_inside = true;
    reader->scan.offset = place->offset;
    reader->position = place->position;
}

void spool_reader_drop_batch(struct spool_reader *reader)
{
    buffer_free(&reader->scan.window);
    buffer_free(&reader->unpacked);
}

void spool_reader_wait(struct spool_reader *reader, int64_t deadline)
{
    struct spool *spool = reader->spool;
    buffer_clear(&reader->scan.window); /* all of it has been read */
    monitor_lock(&spool->monitor);
    bool is_at_end = spool->end == reader->position && !spool->finished &&
                     (!reader->is_inside || is_in_active_segment(reader));
    if ((is_at_end || reader->position >= limit_of(reader)) && spool->nudges == reader->nudges)
        monitor_wait(&spool->monitor, deadline);
    monitor_unlock(&spool->monitor);
}

/* A thinned batch can hold no record at all, or hours of them before `position`. */
static int64_t time_in_batch(struct batch *batch, uint64_t position)
{
    struct origin origin;
    while (batch_next_run(batch, &origin)) {
        struct frame frame;
        for (uint64_t found; batch_next_frame(batch, &frame, &found);) {
            if (found >= position)
                return origin.received;
        }
    }
    return 0;
}

int64_t spool_time_at(struct spool *spool, uint64_t position)
{
    struct spool_reader *reader = spool_reader_new(spool, position);
    int64_t received = 0;
    enum spool_read read;
    do {
        struct batch batch;
        struct error ignored;
        read = spool_reader_next(reader, &batch, &ignored);
        if (read == SPOOL_READ_BATCH)
            received = time_in_batch(&batch, position);
    } while (!received && (read == SPOOL_READ_BATCH || read == SPOOL_READ_SEGMENT_END));
    spool_reader_free(reader);
    return received;
}
