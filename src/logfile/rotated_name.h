/* The name of a rotated file: its live path, a time in UTC, and perhaps a compressor's suffix. */
#pragma once

#include <stdint.h>

#include "base/slice.h"

enum compression { COMPRESSION_NONE, COMPRESSION_GZIP, COMPRESSION_ZSTD, COMPRESSION_COUNT };

extern const char *const compression_suffixes[COMPRESSION_COUNT];

struct rotated_name {
    struct slice live;
    struct slice plain; /* without the suffix */
    int64_t time;
};

/* For the caller to free. */
char *rotated_name_make(const char *live, int64_t time);

bool rotated_name_parse(const char *path, struct rotated_name *name);

/* Whether any part of a path could be taken for a rotated name. */
bool rotated_name_is_in(struct slice path);
