/* The text of an open file, unpacked if need be, and the fingerprint by which a text is known
 * again. All calls may block. */
#pragma once

#include <sys/stat.h>

#include "base/memory.h"
#include "logfile/unpacker.h"

/* What the file system says of a file. */
struct file_metadata {
    uint64_t device, inode;
    int64_t born; /* in nanoseconds, like the next two; 0 if the file system does not say */
    int64_t modified, changed;
    uint64_t size;
    unsigned links, mode;
};

/* Of `path` within the folder `fd`, or of `fd` itself for "". Follows no last link. Sets errno. */
bool file_metadata_read(int fd, const char *path, struct file_metadata *metadata);

struct file_content {
    int fd;
    struct unpacker *unpacker; /* only for a compressed file */
    struct buffer bytes;       /* those from `start` on */
    uint64_t start;
    int failure; /* the errno of a read that failed */
};

/* Gives NULL and sets errno if it fails: ESTALE if `path` is not the `expected` file any more. */
struct file_content *file_content_open(const char *path, const struct file_metadata *expected);

/* Accepts NULL. */
void file_content_close(struct file_content *content);

/* `count` bytes, or fewer at the end or after a failure. They last until the next call. */
struct slice file_content_view(struct file_content *content, uint64_t from, size_t count);

enum { FINGERPRINT_HEAD = 4096, FINGERPRINT_TAIL = 1024, FINGERPRINT_MARKS = 11 };

/* Checksums of a file's first `length` bytes. It holds no text, which a mask might have hidden. */
struct fingerprint {
    uint64_t length;
    uint32_t marks[FINGERPRINT_MARKS]; /* of the first 4, 8, 16 ... bytes, or of all if fewer */
    uint32_t tail;
};

/* Where a text must start that is to extend a fingerprint from `offset` on. */
static inline uint64_t fingerprint_reach(uint64_t offset)
{
    return offset < FINGERPRINT_HEAD ? 0 : offset - FINGERPRINT_TAIL;
}

/* Extends it to the end of `text`, which stands at `from` in the file. */
void fingerprint_extend(struct fingerprint *print, uint64_t from, struct slice text);

/* Of the first `length` bytes, or of all if there are fewer. */
struct fingerprint fingerprint_take(struct file_content *content, uint64_t length);

/* Whether the marks agree with a file's head, as far as that goes. */
bool fingerprint_fits_head(const struct fingerprint *print, struct slice head);

/* Whether the file starts with all of the text that the fingerprint was taken of. */
bool fingerprint_fits(const struct fingerprint *print, struct file_content *content);
