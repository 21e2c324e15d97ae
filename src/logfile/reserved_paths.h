/* The files and path templates that the configuration names. A path that is made from a record must
 * keep off those files, or a sender could have one sink write into, rotate or delete the file of
 * another. Any thread may call. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"

/* Takes over `paths`, in which each ends with a NUL. */
void reserved_paths_replace(struct buffer paths);

/* Rises whenever they are replaced, and is never 0. */
uint64_t reserved_paths_edition(void);

/* Whether `path` leads to a reserved path or lies below one. Opens nothing. */
bool reserved_paths_include(const char *path);

/* Whether one of them, as it is written, has that CRC-32C. */
bool reserved_paths_include_checksum(uint32_t checksum);

/* As realpath, but also for a path whose end is still to be made. For the caller to free. */
char *reserved_paths_resolve(const char *path);

/* Whether two absolute paths lead to one file or folder, or will once it is made. */
bool reserved_paths_are_same(const char *a, const char *b);
