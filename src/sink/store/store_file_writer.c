#include "sink/store/store_file_writer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/crc32c.h"
#include "base/files.h"
#include "base/random.h"
#include "base/wire.h"

static bool fail(const struct store_file *file, const struct store_dir *dir, struct error *error)
{
    return store_dir_explain(dir, "write", store_file_name(file->number).text, error);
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
    if (file->fd >= 0 && file->sealed != file->end && !file->has_damaged_header)
        write_header(file);
}

/* A whole frame is written again: after a sync that failed, Linux lets bytes be read that it will
 * never store, and no later sync says so. Sets errno. */
static bool secure_last_frame(const struct store_file *file, bool *is_whole)
{
    const struct store_frame *frame = &file->frames[file->count - 1];
    struct buffer bytes = {0};
    bool done = files_read_at(file->fd, &bytes, store_frame_size(frame), frame->offset);
    struct wire_reader reader = {.rest = buffer_slice(&bytes)};
    *is_whole = crc32c(0, wire_take(&reader, frame->block_size)) == frame->block_crc &&
                crc32c(0, wire_take(&reader, frame->notes_size)) == frame->notes_crc;
    if (*is_whole && done)
        done = files_write_at(file->fd, buffer_slice(&bytes), frame->offset);
    else
        done = done || (!*is_whole && errno == EIO);
    buffer_free(&bytes);
    return done;
}

static bool load_again(struct store_file *file, const struct store_dir *dir, struct error *error)
{
    free(file->frames);
    *file = (struct store_file){.fd = file->fd, .number = file->number};
    return store_file_load(file, dir, error);
}

static bool recover(struct store_file *file, const struct store_dir *dir, struct error *error)
{
    if (file->size == file->sealed || file->has_damaged_header ||
        (file->end < file->sealed && file->has_lost_records))
        return true;
    /* Bytes after a frame show that the frame was synced. */
    bool is_whole = true;
    if (file->end == file->size && file->end > file->sealed && file->count &&
        !secure_last_frame(file, &is_whole))
        return fail(file, dir, error);
    uint32_t end = is_whole ? file->end : file->frames[file->count - 1].offset;
    /* Nothing is confirmed from this file, or appended to it, until this sync has saved the frames
     * that a killed writer left, and the cut. */
    if ((end < file->size && ftruncate(file->fd, end) != 0) || fdatasync(file->fd) != 0)
        return fail(file, dir, error);
    if (end < file->size && !load_again(file, dir, error))
        return false;
    store_file_seal(file);
    return true;
}

bool store_file_take(struct store_file *file, const struct store_dir *dir, uint32_t number,
                     bool may_wait, struct error *error)
{
    struct store_name name = store_file_name(number);
    *file = (struct store_file){.fd = -1, .number = number};
    /* The one who had the lock may have replaced the file. */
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
    /* This gives a full disk its room back. If it fails, the next to take the file sees to it. */
    (void)!ftruncate(file->fd, start);
    file->end = start;
    return false;
}

bool store_file_has_room(const struct store_file *file, struct store_limits limits)
{
    uint64_t packed = 0;
    for (size_t i = 0; i < file->count; i++)
        packed += file->frames[i].block.packed_size;
    return file->fd >= 0 && !file->has_lost_records && !file->has_damaged_header &&
           file->size < limits.file && packed < STORE_FILE_MOST_PACKED;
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

bool store_file_publish(struct store_file *file, const struct store_dir *dir, struct error *error)
{
    return (write_header(file) || fail(file, dir, error)) &&
           store_dir_publish(dir, file->fd, store_file_name(file->number).text, error);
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
