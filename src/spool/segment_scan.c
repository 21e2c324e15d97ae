#include "spool/segment_scan.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/crc32c.h"
#include "base/diag.h"
#include "base/files.h"
#include "base/loss.h"
#include "base/memory.h"
#include "spool/segment.h"

#define READ_AHEAD (32 * KIB)

enum probe { PROBE_SOUND, PROBE_BAD_HEADER, PROBE_BAD_BODY, PROBE_FAILED };

/* Gives at least `count` bytes from `offset` on, or all that there are before `size`. */
static bool view(struct segment_scan *scan, uint64_t size, uint64_t offset, size_t count,
                 struct slice *bytes)
{
    struct buffer *window = &scan->window;
    uint64_t window_end = scan->window_offset + window->length;
    if (offset < scan->window_offset || offset > window_end) {
        window->length = 0;
        scan->window_offset = window_end = offset;
    }
    if (offset + count > window_end && window_end < size) {
        buffer_drop_front(window, offset - scan->window_offset);
        scan->window_offset = offset;
        uint64_t goal = offset + (count > READ_AHEAD ? count + BATCH_HEADER_SIZE : READ_AHEAD);
        if (!files_read_at(scan->fd, window, (goal < size ? goal : size) - window_end, window_end))
            return false;
    }
    *bytes = slice_after(buffer_slice(window), offset - scan->window_offset);
    return true;
}

/* Whether the batch ends before `wanted`. A `wanted` of 0 asks for every batch, even one of only
 * bookmarks, which covers no position. */
static bool is_passed(const struct batch_header *header, uint64_t wanted)
{
    return wanted && header->first + header->span <= wanted;
}

/* Version 1 has the spool's salt in every segment. */
static bool load_header(const struct segment_scan *scan, const char *at,
                        struct batch_header *header)
{
    return batch_header_load(at, segment_salt(scan->salt, scan->first), header) ||
           batch_header_load(at, scan->salt, header);
}

/* Reads the batch at the scan's offset. One that ends before `wanted` is judged by its header. */
static enum probe probe_batch(struct segment_scan *scan, uint64_t size, uint64_t wanted,
                              struct batch_header *header, struct slice *body)
{
    struct slice bytes;
    if (!view(scan, size, scan->offset, BATCH_HEADER_SIZE, &bytes))
        return PROBE_FAILED;
    if (bytes.length < BATCH_HEADER_SIZE || !load_header(scan, bytes.data, header))
        return PROBE_BAD_HEADER;
    if (is_passed(header, wanted))
        return PROBE_SOUND;
    if (!view(scan, size, scan->offset + BATCH_HEADER_SIZE, header->body_length, &bytes))
        return PROBE_FAILED;
    *body = slice_head(bytes, header->body_length);
    return body->length == header->body_length && crc32c(0, *body) == header->body_crc
               ? PROBE_SOUND
               : PROBE_BAD_BODY;
}

/* Moves on to the next byte that could start a batch, or to `size`. */
static bool seek_candidate(struct segment_scan *scan, uint64_t size)
{
    for (scan->offset++; scan->offset < size;) {
        struct slice bytes;
        if (!view(scan, size, scan->offset, 1, &bytes))
            return false;
        if (bytes.length == 0)
            break;
        const char *hit = memchr(bytes.data, BATCH_MAGIC[0], bytes.length);
        scan->offset += hit ? (size_t)(hit - bytes.data) : bytes.length;
        if (hit)
            return true;
    }
    scan->offset = size;
    return true;
}

/* Every sink meets the same damage. The first one keeps and reports it. */
static void keep_damaged_bytes(const struct segment_scan *scan, uint64_t start, uint64_t end)
{
    static pthread_mutex_t one_at_a_time = PTHREAD_MUTEX_INITIALIZER;
    if (!scan->folder) {
        loss_add(LOSS_DAMAGED, 1);
        return;
    }
    char *folder = memory_printf("%s/damaged", scan->folder);
    char *copy = memory_printf("%s/%016" PRIx64 "-%" PRIu64, folder, scan->first, start);
    pthread_mutex_lock(&one_at_a_time);
    if (access(copy, F_OK) != 0) {
        struct buffer bytes = {0};
        struct error error;
        (void)files_read_at(scan->fd, &bytes, end - start, start); /* keep what can be read */
        bool kept = files_make_folders(folder, 0700, &error) &&
                    files_replace(copy, buffer_slice(&bytes), &error);
        loss_add(LOSS_DAMAGED, 1);
        diag(DIAG_WARNING,
             "skipped %" PRIu64 " damaged or unfinished bytes at offset %" PRIu64
             " of spool segment %016" PRIx64 "; %s%s",
             end - start, start, scan->first, kept ? "they are kept in " : "",
             kept ? copy : error.text);
        buffer_free(&bytes);
    }
    pthread_mutex_unlock(&one_at_a_time);
    free(copy);
    free(folder);
}

static enum scan_result next_sound_batch(struct segment_scan *scan, uint64_t size, uint64_t wanted,
                                         struct batch_header *header, struct slice *body)
{
    uint64_t start = scan->offset;
    uint64_t own_end = start; /* a sound header proves that its batch is no stale one */
    enum probe probe = PROBE_BAD_HEADER;
    while (scan->offset < size &&
           (probe = probe_batch(scan, size, wanted, header, body)) != PROBE_SOUND) {
        if (probe == PROBE_BAD_BODY)
            own_end = MIN(scan->offset + BATCH_HEADER_SIZE + header->body_length, size);
        if (probe == PROBE_FAILED || !seek_candidate(scan, size))
            return SCAN_FAILED;
    }
    uint64_t end = probe != PROBE_SOUND && scan->has_stale_end ? own_end : scan->offset;
    /* If the file's header names another segment, the bytes are not damage. The file was reused,
     * either while a reader with no cursor had it open, or just before a power cut. */
    if (end > start && segment_first_in_header(scan->fd, scan->first) == scan->first)
        keep_damaged_bytes(scan, start, end);
    if (probe != PROBE_SOUND)
        return SCAN_END;
    scan->offset += BATCH_HEADER_SIZE + (uint64_t)header->body_length;
    return SCAN_BATCH;
}

enum scan_result segment_scan_next(struct segment_scan *scan, uint64_t size, uint64_t wanted,
                                   struct batch_header *header, struct slice *body,
                                   struct error *error)
{
    if (scan->offset == 0)
        scan->offset = SEGMENT_HEADER_SIZE;
    enum scan_result result;
    do
        result = next_sound_batch(scan, size, wanted, header, body);
    while (result == SCAN_BATCH && is_passed(header, wanted));
    if (result == SCAN_FAILED)
        error_from_errno(error, "cannot read spool segment %016" PRIx64, scan->first);
    return result;
}

void segment_scan_free(struct segment_scan *scan)
{
    buffer_free(&scan->window);
}
