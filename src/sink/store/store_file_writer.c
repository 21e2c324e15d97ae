#include "sink/store/store_file_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/crc32c.h"
#include "base/files.h"
#include "base/random.h"
#include "base/wire.h"

#define COPY_STEP MIB

static bool fail(const struct store_file *file, const struct store_dir *dir, struct error *error)
{
    return store_dir_explain(dir, "write", store_file_name(file->number).text, error);
}

/* Copies a range to the same offsets. Sets errno. */
static bool copy_bytes(int from, int to, uint32_t start, uint32_t end)
{
    struct buffer bytes = {0};
    bool done = true;
    for (uint32_t at = start; done && at < end; at += COPY_STEP) {
        bytes.length = 0;
        done = files_read_at(from, &bytes, MIN(end - at, COPY_STEP), at) &&
               files_write_at(to, buffer_slice(&bytes), at);
    }
    buffer_free(&bytes);
    return done;
}

void store_progress_advance(struct store_progress *progress, struct slice block)
{
    struct block_header header;
    progress->sequence++;
    if (block_header_decode(block, &header))
        progress->next_id = header.ids.most + 1;
}

static bool write_header(struct store_file *file)
{
    struct buffer header = {0};
    stamp_append(&store_file_stamp, &header);
    wire_put_u64(&header, file->salt);
    wire_put_u32(&header, file->end);
    wire_put_u32(&header, file->has_lost_records);
    stamp_seal(&header);
    bool written = files_write_at(file->fd, buffer_slice(&header), 0);
    buffer_free(&header);
    if (written)
        file->sealed = file->end;
    return written;
}

void store_file_seal(struct store_file *file)
{
    /* The frames are synced, so the old header and the new are both true, and this needs no sync.
     */
    if (file->fd >= 0 && file->sealed < file->end && !file->has_damaged_header)
        write_header(file);
}

/* After a sync that failed, Linux lets bytes be read that it will never store, and no later sync
 * says so. Sets errno. */
static bool write_last_frame_again(const struct store_file *file)
{
    return file->count == 0 ||
           copy_bytes(file->fd, file->fd, file->frames[file->count - 1].offset, file->end);
}

static bool recover(struct store_file *file, const struct store_dir *dir, struct error *error)
{
    if (file->size <= file->sealed || file->end < file->sealed || file->has_damaged_header)
        return true;
    /* Bytes after a frame show that the frame was synced. Nothing is confirmed from this file, or
     * appended to it, until this sync has saved the frames that a killed writer left, and the cut.
     */
    if ((file->end < file->size ? ftruncate(file->fd, file->end) != 0
                                : !write_last_frame_again(file)) ||
        fdatasync(file->fd) != 0)
        return fail(file, dir, error);
    file->size = file->end;
    store_file_seal(file);
    return true;
}

bool store_file_take(struct store_file *file, const struct store_dir *dir, uint32_t number,
                     bool may_wait, struct error *error)
{
    struct store_name name = store_file_name(number);
    *file = (struct store_file){.fd = -1, .number = number};
    /* The previous holder of the lock may have replaced the file. */
    for (struct stat status = {0}; status.st_nlink == 0;) {
        files_close_quietly(file->fd);
        file->fd = openat(dir->fd, name.text, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
        /* The server's own files need no lock beside that of the folder. */
        int lock = may_wait ? LOCK_EX : LOCK_EX | LOCK_NB;
        if (file->fd < 0 || (number & STORE_IMPORTED && flock(file->fd, lock) != 0) ||
            fstat(file->fd, &status) != 0)
            return fail(file, dir, error);
    }
    /* A writer that was killed may have given the file its name, and not synced that. */
    return store_file_load(file, dir, error) && recover(file, dir, error) &&
           store_dir_sync(dir, error);
}

static void encode_trailer(const struct store_file *file, const struct store_frame *frame,
                           struct store_progress progress, struct buffer *out)
{
    size_t start = out->length;
    buffer_append(out, STORE_TRAILER_MARK);
    wire_put_u32(out, frame->previous);
    wire_put_u32(out, frame->block_size);
    wire_put_u32(out, frame->notes_size);
    wire_put_u32(out, frame->block_crc);
    wire_put_u32(out, frame->notes_crc);
    wire_put_u64(out, file->salt);
    wire_put_u64(out, progress.sequence);
    wire_put_u64(out, (uint64_t)progress.next_id);
    wire_put_u32(out, crc32c(0, slice_after(buffer_slice(out), start)));
}

bool store_file_put(struct store_file *file, const struct store_dir *dir,
                    struct store_commit commit, struct error *error)
{
    size_t kept = file->count - commit.replaces;
    struct store_frame frame = {.offset = file->end,
                                .previous =
                                    commit.replaces ? file->frames[kept].previous : file->end,
                                .block_size = (uint32_t)commit.block.length,
                                .notes_size = (uint32_t)commit.notes.length,
                                .block_crc = crc32c(0, commit.block),
                                .notes_crc = crc32c(0, commit.notes)};
    if (!block_header_decode(commit.block, &frame.block))
        frame.block = (struct block_header){0};
    struct buffer rest = {0};
    buffer_append(&rest, commit.notes);
    encode_trailer(file, &frame, commit.progress, &rest);
    bool written =
        (files_write_at(file->fd, commit.block, frame.offset) &&
         files_write_at(file->fd, buffer_slice(&rest), frame.offset + frame.block_size)) ||
        fail(file, dir, error);
    buffer_free(&rest);
    if (!written)
        return false;
    file->frames = memory_resize(file->frames, kept + 1, sizeof frame);
    file->frames[kept] = frame;
    file->count = kept + 1;
    file->size = file->end = frame.offset + store_frame_size(&frame);
    file->progress = commit.progress;
    return true;
}

bool store_file_append(struct store_file *file, const struct store_dir *dir,
                       struct store_commit commit, struct error *error)
{
    if (!store_dir_check_in_place(dir, store_file_name(file->number).text, file->fd, error))
        return false;
    /* A crash before the sync has ended leaves the frame whole, or fails its checksums. The records
     * and the position or notes are in that one frame, so they stand or fall together. */
    uint32_t start = file->end;
    if (store_file_put(file, dir, commit, error) &&
        (fdatasync(file->fd) == 0 || fail(file, dir, error)))
        return true;
    /* Truncating gives a full disk its room back. If it fails, the next store_file_take repairs
     * the file. */
    (void)!ftruncate(file->fd, start);
    file->end = start;
    return false;
}

bool store_file_is_sound(const struct store_file *file)
{
    return file->fd >= 0 && !file->has_lost_records && !file->has_damaged_header &&
           file->end >= file->sealed;
}

bool store_file_has_room(const struct store_file *file, struct store_limits limits)
{
    uint64_t packed = 0;
    for (size_t i = 0; i < file->count; i++)
        packed += file->frames[i].block.packed_size;
    return store_file_is_sound(file) && file->size < limits.file && packed < STORE_FILE_MOST_PACKED;
}

bool store_file_draft(struct store_file *file, const struct store_dir *dir, uint32_t number,
                      struct error *error)
{
    *file = (struct store_file){.fd = store_dir_draft(dir, error),
                                .number = number,
                                .size = STORE_HEADER_SIZE,
                                .end = STORE_HEADER_SIZE,
                                .modified = clock_wall()};
    random_fill(&file->salt, sizeof file->salt);
    return file->fd >= 0;
}

bool store_file_move_to_memory(struct store_file *file, const struct store_dir *dir)
{
    int fd = file->is_in_memory ? -1 : memfd_create("store", MFD_CLOEXEC);
    if (fd < 0 || !copy_bytes(file->fd, fd, STORE_HEADER_SIZE, file->end)) {
        files_close_quietly(fd);
        return false;
    }
    store_dir_drop_draft(dir, file->fd);
    file->fd = fd;
    file->is_in_memory = true;
    return true;
}

/* Copies the draft over the old file. A reader that meets a partial copy, perhaps after a crash,
 * reports missing frames. No record is found twice, since the header's salt matches either the
 * old frames or the new ones. */
static bool overwrite(struct store_file *file, const struct store_dir *dir, struct error *error)
{
    int fd = openat(dir->fd, store_file_name(file->number).text, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    if (fd < 0 || !copy_bytes(file->fd, fd, 0, file->end) || fdatasync(fd) != 0 ||
        ftruncate(fd, file->end) != 0 || fdatasync(fd) != 0) {
        files_close_quietly(fd);
        return fail(file, dir, error);
    }
    files_close_quietly(file->fd);
    file->fd = fd;
    file->is_in_memory = false;
    return true;
}

bool store_file_publish(struct store_file *file, const struct store_dir *dir, struct error *error)
{
    if (!write_header(file))
        return fail(file, dir, error);
    return file->is_in_memory
               ? overwrite(file, dir, error)
               : store_dir_publish(dir, file->fd, store_file_name(file->number).text, error);
}

void store_file_drop(struct store_file *file, const struct store_dir *dir)
{
    store_dir_drop_draft(dir, file->fd);
    file->fd = -1;
    store_file_close(file);
}

bool store_file_create(struct store_file *file, const struct store_dir *dir, uint32_t number,
                       struct store_commit commit, struct error *error)
{
    if (store_file_draft(file, dir, number, error) && store_file_put(file, dir, commit, error) &&
        store_file_publish(file, dir, error))
        return true;
    store_file_drop(file, dir);
    return false;
}
