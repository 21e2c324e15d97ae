#include "sink/store/store_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/crc32c.h"
#include "base/files.h"
#include "base/wire.h"

#define SEARCH_STEP (64 * KIB)

/* No writer makes a file nearly this long, and sums of offsets below it cannot overflow. */
#define LONGEST_FILE (1024 * MIB)

const struct stamp store_file_stamp = {"LOGPONDR", 2};

struct store_name store_file_name(uint32_t number)
{
    struct store_name name;
    snprintf(name.text, sizeof name.text, "%s-%08" PRIu32,
             number & STORE_IMPORTED ? "imported" : "received", number & ~STORE_IMPORTED);
    return name;
}

uint32_t store_file_number(const char *name)
{
    bool is_imported = slice_starts_with(slice_from_text(name), SLICE("imported-"));
    if (!is_imported && !slice_starts_with(slice_from_text(name), SLICE("received-")))
        return 0;
    const char *digits = strchr(name, '-') + 1;
    size_t length = strspn(digits, "0123456789");
    if (digits[length] || (length != 8 && (length != 9 || digits[0] == '0')))
        return 0;
    uint32_t number = (uint32_t)strtoul(digits, NULL, 10);
    return number && is_imported ? number | STORE_IMPORTED : number;
}

bool store_file_check_version(const struct stamp *stamp, struct slice bytes,
                              const struct store_dir *dir, const char *name, struct error *error)
{
    if (stamp_check(stamp, bytes, name, error) != STAMP_FUTURE)
        return true;
    error_set(error,
              "%s/%s has format version %" PRIu32 ", and this logpond reads up to %" PRIu32
              "; run the newer logpond that wrote it, or give the sink another path",
              dir->path, name, wire_load_u32(bytes.data + sizeof stamp->magic), stamp->version);
    error->code = ENOTSUP;
    return false;
}

bool store_file_is_damage(const struct error *error)
{
    return error->code == EBADMSG || error->code == EIO || error->code == EUCLEAN;
}

bool store_file_blame(const struct store_dir *dir, uint32_t number, struct error *error)
{
    struct error cause = *error;
    error_set(error, "%s/%s: %s", dir->path, store_file_name(number).text, cause.text);
    error->code = cause.code;
    return false;
}

/* The bytes that were read last. A block's header mostly lies right after the trailer that is
 * wanted next, so one read serves both. */
struct window {
    int fd;
    uint32_t offset;
    struct buffer bytes;
    int failure; /* the errno of a failed read, unless that was only damage */
};

/* Gives fewer bytes, or none, if they cannot be read. If it must read, it starts `lead` earlier. */
static struct slice look(struct window *window, uint32_t offset, uint32_t length, uint32_t lead)
{
    if (offset < window->offset || offset + length > window->offset + window->bytes.length) {
        lead = MIN(lead, offset);
        window->offset = offset - lead;
        window->bytes.length = 0;
        if (!files_read_at(window->fd, &window->bytes, lead + length, window->offset) &&
            !store_file_is_damage(&(struct error){.code = errno}))
            window->failure = errno;
    }
    size_t skipped = MIN(offset - window->offset, window->bytes.length);
    return slice_head(slice_after(buffer_slice(&window->bytes), skipped), length);
}

static bool read_header(struct store_file *file, const struct store_dir *dir, struct window *window,
                        struct error *error)
{
    /* The writer changes the header in place, so a read may meet a mix of the old and the new. */
    file->has_damaged_header = true;
    for (int tries = 0; tries < 3 && file->has_damaged_header; tries++) {
        window->bytes.length = 0;
        struct slice header = look(window, 0, STORE_HEADER_SIZE, 0);
        if (!store_file_check_version(&store_file_stamp, header, dir,
                                      store_file_name(file->number).text, error))
            return false;
        struct wire_reader reader = {0};
        if (header.length == STORE_HEADER_SIZE && stamp_unseal(header, &reader.rest)) {
            file->has_damaged_header = false;
            file->salt = wire_take_u64(&reader);
            file->sealed = wire_take_u32(&reader);
            file->has_lost_records = wire_take_u32(&reader) != 0;
        }
    }
    return true;
}

/* Whether `bytes` is the trailer of a frame that ends at `end`. A sender cannot guess the salt, so
 * no record's text passes for one. */
static bool decode_trailer(struct store_file *file, struct slice bytes, uint32_t end,
                           struct store_frame *frame)
{
    enum { CRC_AT = STORE_TRAILER_SIZE - sizeof(uint32_t) };
    if (bytes.length < STORE_TRAILER_SIZE || !slice_starts_with(bytes, STORE_TRAILER_MARK) ||
        wire_load_u32(bytes.data + CRC_AT) != crc32c(0, slice_head(bytes, CRC_AT)))
        return false;
    struct wire_reader reader = {.rest = slice_after(bytes, STORE_TRAILER_MARK.length)};
    *frame = (struct store_frame){0};
    frame->previous = wire_take_u32(&reader);
    frame->block_size = wire_take_u32(&reader);
    frame->notes_size = wire_take_u32(&reader);
    frame->block_crc = wire_take_u32(&reader);
    frame->notes_crc = wire_take_u32(&reader);
    uint64_t salt = wire_take_u64(&reader);
    uint64_t size = (uint64_t)frame->block_size + frame->notes_size + STORE_TRAILER_SIZE;
    bool is_last = file->count == 0;
    if ((salt != file->salt && !(is_last && file->has_damaged_header)) ||
        frame->previous < STORE_HEADER_SIZE || frame->previous + size > end)
        return false;
    frame->offset = end - (uint32_t)size;
    if (is_last) {
        file->salt = salt;
        file->end = end;
        file->progress.sequence = wire_take_u64(&reader);
        file->progress.next_id = (int64_t)wire_take_u64(&reader);
    }
    return true;
}

/* Finds the last frame that ends at or before `end`. */
static bool find_frame(struct store_file *file, struct window *window, uint32_t end,
                       struct store_frame *frame)
{
    for (uint32_t step = STORE_TRAILER_SIZE; end >= STORE_HEADER_SIZE + STORE_TRAILER_SIZE;
         step = SEARCH_STEP) {
        uint32_t start = end - MIN(step, end - STORE_HEADER_SIZE);
        struct slice bytes = look(window, start, end - start, 0);
        for (size_t at = bytes.length; at > 0;) {
            const char *mark = memrchr(bytes.data, STORE_TRAILER_MARK.data[0], at);
            at = mark ? (size_t)(mark - bytes.data) : 0;
            if (mark && decode_trailer(file, slice_after(bytes, at),
                                       start + (uint32_t)at + STORE_TRAILER_SIZE, frame))
                return true;
        }
        end = start + STORE_TRAILER_SIZE - 1;
    }
    return false;
}

static void read_block_header(struct store_file *file, struct window *window,
                              struct store_frame *frame)
{
    if (frame->block_size == 0)
        return;
    struct slice bytes = look(window, frame->offset, BLOCK_HEADER_SIZE, STORE_TRAILER_SIZE);
    if (!block_header_decode(bytes, &frame->block) || frame->block.size != frame->block_size) {
        frame->block = (struct block_header){0};
        file->has_lost_records = true;
    }
}

static bool has_checksum(struct window *window, uint32_t offset, uint32_t size, uint32_t expected)
{
    uint32_t crc = 0;
    for (uint32_t done = 0; done < size; done += SEARCH_STEP)
        crc = crc32c(crc, look(window, offset + done, MIN(size - done, SEARCH_STEP), 0));
    return crc == expected;
}

/* A power cut can leave holes in the last frame. One that is sealed, or has bytes after it, was
 * synced, so any holes in it are damage. */
static bool is_torn(const struct store_file *file, struct window *window,
                    const struct store_frame *last)
{
    return file->end == file->size && file->end > file->sealed && !file->has_damaged_header &&
           !(has_checksum(window, last->offset, last->block_size, last->block_crc) &&
             has_checksum(window, last->offset + last->block_size, last->notes_size,
                          last->notes_crc));
}

static void find_frames(struct store_file *file, struct window *window)
{
    size_t capacity = 0;
    struct store_frame frame;
    uint32_t end = file->size;
    if (find_frame(file, window, end, &frame))
        end = is_torn(file, window, &frame) ? frame.offset : file->end;
    file->end = STORE_HEADER_SIZE;
    file->progress = (struct store_progress){0};
    for (; find_frame(file, window, end, &frame); end = frame.previous) {
        file->has_lost_records |= file->count && frame.offset + store_frame_size(&frame) != end;
        read_block_header(file, window, &frame);
        if (file->count == capacity) {
            capacity = 2 * capacity + 32;
            file->frames = memory_resize(file->frames, capacity, sizeof frame);
        }
        file->frames[file->count++] = frame;
    }
    /* A file that ends on a frame boundary before `sealed` is left for store_file_expect to
     * judge. */
    bool ends_neatly = file->count && file->end == file->size;
    file->has_lost_records |=
        (file->count && end != STORE_HEADER_SIZE) ||
        (!ends_neatly && (file->end < file->sealed || file->has_damaged_header));
    for (size_t i = 0; i < file->count / 2; i++) {
        frame = file->frames[i];
        file->frames[i] = file->frames[file->count - 1 - i];
        file->frames[file->count - 1 - i] = frame;
    }
}

bool store_file_load(struct store_file *file, const struct store_dir *dir, struct error *error)
{
    struct window window = {.fd = file->fd};
    struct stat status;
    /* The length is taken after the seal, so that a writer cannot make the file look cut short. */
    bool is_read = read_header(file, dir, &window, error);
    if (is_read && fstat(file->fd, &status) != 0) {
        window.failure = errno;
    } else if (is_read) {
        file->size = (uint32_t)MIN((uint64_t)status.st_size, LONGEST_FILE);
        file->modified = status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec / 1000;
        find_frames(file, &window);
    }
    buffer_free(&window.bytes);
    errno = window.failure;
    return is_read && (!window.failure ||
                       store_dir_explain(dir, "read", store_file_name(file->number).text, error));
}

bool store_file_open(struct store_file *file, const struct store_dir *dir, uint32_t number,
                     struct error *error)
{
    struct store_name name = store_file_name(number);
    *file = (struct store_file){.fd = openat(dir->fd, name.text, O_RDONLY | O_NONBLOCK | O_CLOEXEC),
                                .number = number};
    return file->fd >= 0 ? store_file_load(file, dir, error)
                         : store_dir_explain(dir, "read", name.text, error);
}

void store_file_expect(struct store_file *file, uint64_t sequence)
{
    file->has_lost_records |= file->end < file->sealed && file->progress.sequence < sequence;
}

void store_file_close(struct store_file *file)
{
    files_close_quietly(file->fd);
    free(file->frames);
    *file = STORE_FILE_NONE;
}

bool store_file_read_notes(const struct store_file *file, const struct store_dir *dir,
                           const struct store_frame *frame, struct buffer *notes,
                           struct error *error)
{
    size_t start = notes->length;
    if (files_read_at(file->fd, notes, frame->notes_size, frame->offset + frame->block_size)) {
        if (crc32c(0, slice_after(buffer_slice(notes), start)) == frame->notes_crc)
            return true;
        errno = EBADMSG;
    }
    notes->length = start;
    return store_dir_explain(dir, "read the notes in", store_file_name(file->number).text, error);
}

bool store_file_read_all_notes(const struct store_file *file, const struct store_dir *dir,
                               struct buffer *notes, struct error *error)
{
    for (size_t i = 0; i < file->count; i++) {
        if (!store_file_read_notes(file, dir, &file->frames[i], notes, error) &&
            !store_file_is_damage(error))
            return false;
    }
    return true;
}

int64_t store_file_size(const struct store_dir *dir, uint32_t number)
{
    struct stat status;
    return fstatat(dir->fd, store_file_name(number).text, &status, 0) == 0 ? status.st_size : -1;
}
