/* The first 16 bytes of every file that logpond stores: 8 bytes that name the format, a u32 version
 * and a u32 CRC of those twelve. This never changes, so any release can tell a file from a later
 * one, which it must leave alone, from a file that is merely damaged. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

enum { STAMP_SIZE = 16 };

struct stamp {
    char magic[8];
    uint32_t version;
};

enum stamp_check { STAMP_CURRENT, STAMP_DAMAGED, STAMP_FUTURE };

void stamp_append(const struct stamp *stamp, struct buffer *out);

/* `bytes` is the start of the file at `path`. Sets the error for STAMP_FUTURE. */
enum stamp_check stamp_check(const struct stamp *stamp, struct slice bytes, const char *path,
                             struct error *error);

/* Fails if the file is there, and cannot be read or is of a later version. Changes nothing. */
bool stamp_probe(const struct stamp *stamp, const char *path, struct error *error);

/* For a file that is written whole: appends a checksum of all that follows its stamp. */
void stamp_seal(struct buffer *file);

/* Gives what lies between the stamp and that checksum, if it is sound. */
bool stamp_unseal(struct slice file, struct slice *body);

/* Reads such a file, and passes its body to `decode`. A missing file is no failure. Nor is one that
 * is damaged or that `decode` refuses, which goes to files_set_aside with `consequence`. */
bool stamp_load(const struct stamp *stamp, const char *path,
                bool (*decode)(void *context, struct slice body), void *context,
                const char *consequence, struct error *error);
