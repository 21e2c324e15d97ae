/*
 * Reads the text of an open file, decompressing it if need be, and takes the fingerprints by which
 * a text is recognized later. All calls may block.
 */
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

/*
 * Reads the metadata of `path` within the folder `fd`, or of `fd` itself for "". If `path` is a
 * link, it is not followed. Sets errno on failure.
 */
bool file_metadata_read(int fd, const char *path, struct file_metadata *metadata);

struct file_content {
    int fd;
    struct unpacker *unpacker; /* only for a compressed file */
    struct buffer bytes;       /* the text from offset `start` on */
    uint64_t start;
    int failure; /* the errno of a read that failed */
};

/* Gives NULL and sets errno if it fails: ESTALE if `path` is not the `expected` file any more. */
struct file_content *file_content_open(const char *path, const struct file_metadata *expected);

/* Accepts NULL. */
void file_content_close(struct file_content *content);

/* `count` bytes, or fewer at the end or after a failure. They last until the next call. */
struct slice file_content_view(struct file_content *content, uint64_t from, size_t count);

/* Reads through the text, and gives its length, or some length from `enough` up if it has that. */
uint64_t file_content_skip(struct file_content *content, uint64_t enough);

enum { FINGERPRINT_HEAD = 4096, FINGERPRINT_TAIL = 1024, FINGERPRINT_MARKS = 11 };

/* Checksums of a file's first `length` bytes. It holds no text, which a mask might have hidden. */
struct fingerprint {
    uint64_t length;
    uint32_t marks[FINGERPRINT_MARKS]; /* of the first 4, 8, 16 ... bytes, or of all if fewer */
    uint32_t tail;
    bool is_marked_utf8; /* it starts with a byte order mark */
};

/*
 * The offset at which to start reading, so that the text read can extend a fingerprint past
 * `offset`.
 */
static inline uint64_t fingerprint_reach(uint64_t offset)
{
    return offset < FINGERPRINT_HEAD ? 0 : offset - FINGERPRINT_TAIL;
}

/* Extends the fingerprint to the end of `text`, which starts at offset `from` in the file. */
void fingerprint_extend(struct fingerprint *print, uint64_t from, struct slice text);

/* Takes the fingerprint of the first `length` bytes, or of all if there are fewer. */
struct fingerprint fingerprint_take(struct file_content *content, uint64_t length);

/* Whether the marks agree with a file's head, as far as that goes. */
bool fingerprint_fits_head(const struct fingerprint *print, struct slice head);

/* Whether the file starts with all of the text that the fingerprint was taken of. */
bool fingerprint_fits(const struct fingerprint *print, struct file_content *content);
