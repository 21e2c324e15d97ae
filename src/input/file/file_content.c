#include "input/file/file_content.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/sysmacros.h>

#include "base/crc32c.h"
#include "base/files.h"
#include "record/reading.h"

static int64_t nanoseconds(struct statx_timestamp time)
{
    return (int64_t)((uint64_t)time.tv_sec * 1000000000 + time.tv_nsec);
}

bool file_metadata_read(int fd, const char *path, struct file_metadata *metadata)
{
    struct statx status;
    if (statx(fd, path, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW, STATX_BASIC_STATS | STATX_BTIME,
              &status) != 0)
        return false;
    *metadata = (struct file_metadata){
        .device = makedev(status.stx_dev_major, status.stx_dev_minor),
        .inode = status.stx_ino,
        .born = status.stx_mask & STATX_BTIME ? nanoseconds(status.stx_btime) : 0,
        .modified = nanoseconds(status.stx_mtime),
        .changed = nanoseconds(status.stx_ctime),
        .size = status.stx_size,
        .links = status.stx_nlink,
        .mode = status.stx_mode};
    return true;
}

struct file_content *file_content_open(const char *path, const struct file_metadata *expected)
{
    /* A FIFO may have taken the file's place, and must not block. */
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | O_NOFOLLOW);
    struct file_metadata metadata;
    if (fd < 0 && (errno == ENOENT || errno == ELOOP || errno == ENOTDIR))
        errno = ESTALE;
    bool is_open = fd >= 0 && file_metadata_read(fd, "", &metadata);
    if (!is_open || metadata.inode != expected->inode || metadata.born != expected->born ||
        !S_ISREG(metadata.mode)) {
        errno = is_open ? ESTALE : errno;
        files_close_quietly(fd);
        return NULL;
    }
    struct file_content *content = memory_zeroed(sizeof *content);
    *content = (struct file_content){.fd = fd, .unpacker = unpacker_new(fd)};
    if (!unpacker_is_compressed(content->unpacker)) {
        unpacker_free(content->unpacker);
        content->unpacker = NULL;
    }
    return content;
}

void file_content_close(struct file_content *content)
{
    if (!content)
        return;
    unpacker_free(content->unpacker);
    files_close_quietly(content->fd);
    buffer_free(&content->bytes);
    free(content);
}

struct slice file_content_view(struct file_content *content, uint64_t from, size_t count)
{
    struct buffer *bytes = &content->bytes;
    if (!content->unpacker) {
        bytes->length = 0;
        if (!files_read_at(content->fd, bytes, count, from))
            content->failure = errno;
        return buffer_slice(bytes);
    }
    if (from < content->start) {
        unpacker_free(content->unpacker);
        content->unpacker = unpacker_new(content->fd);
        content->start = bytes->length = 0;
    }
    do {
        size_t passed = MIN(from - content->start, bytes->length);
        if (passed)
            buffer_drop_front(bytes, passed);
        content->start += passed;
    } while (bytes->length < count && unpacker_read(content->unpacker, bytes));
    return slice_head(buffer_slice(bytes), count);
}

uint64_t file_content_skip(struct file_content *content, uint64_t enough)
{
    uint64_t length = 0;
    for (size_t more = 1; more && length < enough; length += more)
        more = file_content_view(content, length, MIB).length;
    return length;
}

static size_t mark_length(size_t mark)
{
    return FINGERPRINT_HEAD >> (FINGERPRINT_MARKS - 1 - mark);
}

static uint32_t tail_of(struct slice text)
{
    return crc32c(0, slice_after(text, text.length - MIN(text.length, FINGERPRINT_TAIL)));
}

void fingerprint_extend(struct fingerprint *print, uint64_t from, struct slice text)
{
    if (from + text.length <= print->length)
        return;
    for (size_t i = 0; from == 0 && i < FINGERPRINT_MARKS; i++)
        print->marks[i] = crc32c(0, slice_head(text, mark_length(i)));
    print->length = from + text.length;
    print->tail = tail_of(text);
    if (from == 0)
        print->is_marked_utf8 = reading_take_bom(&text);
}

struct fingerprint fingerprint_take(struct file_content *content, uint64_t length)
{
    struct fingerprint print = {0};
    fingerprint_extend(&print, 0, file_content_view(content, 0, MIN(length, FINGERPRINT_HEAD)));
    if (length > FINGERPRINT_HEAD && print.length == FINGERPRINT_HEAD) {
        uint64_t from = length - FINGERPRINT_TAIL;
        fingerprint_extend(&print, from, file_content_view(content, from, FINGERPRINT_TAIL));
    }
    return print;
}

bool fingerprint_fits_head(const struct fingerprint *print, struct slice head)
{
    for (size_t i = 0; i < FINGERPRINT_MARKS; i++) {
        size_t length = MIN(mark_length(i), print->length);
        if (length <= head.length && print->marks[i] != crc32c(0, slice_head(head, length)))
            return false;
    }
    return true;
}

bool fingerprint_fits(const struct fingerprint *print, struct file_content *content)
{
    size_t length = MIN(print->length, FINGERPRINT_HEAD);
    struct slice head = file_content_view(content, 0, length);
    if (head.length < length || crc32c(0, head) != print->marks[FINGERPRINT_MARKS - 1])
        return false;
    if (print->length == length)
        return true;
    struct slice tail =
        file_content_view(content, print->length - FINGERPRINT_TAIL, FINGERPRINT_TAIL);
    return tail.length == FINGERPRINT_TAIL && tail_of(tail) == print->tail;
}
