/* Reads a file's bytes, and unpacks them if their start shows them to be compressed. gzip and zstd
 * are read here, and xz, bzip2 and lz4 by their own programs. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

struct unpacker;

/* Borrows a regular file, and reads it from its start, moving its offset. */
struct unpacker *unpacker_new(int fd);
void unpacker_free(struct unpacker *unpacker);

/* Appends some bytes, or returns false at the end. All that precedes damage is given. */
bool unpacker_read(struct unpacker *unpacker, struct buffer *into);

/* Why the end came early, with a fix, or NULL. */
const struct error *unpacker_failure(const struct unpacker *unpacker);

bool unpacker_is_compressed(const struct unpacker *unpacker);

/* The time in a gzip header, which is usually when the original was last written, or NEVER. */
int64_t unpacker_original_time(const struct unpacker *unpacker);
