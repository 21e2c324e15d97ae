/* The files that the configuration names outright. A path that is made from a record must keep off
 * them, or a sender could have one sink write into, rotate or delete the file of another. */
#pragma once

#include "base/buffer.h"

/* Takes over `paths`, in which each ends with a NUL. */
void reserved_paths_replace(struct buffer paths);

/* Whether it is one of them, or would make one of them a folder. Any thread may call. */
bool reserved_paths_include(const char *path);
