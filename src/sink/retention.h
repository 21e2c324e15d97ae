/* `keep` and `keep-size`, for every sink that stores. With neither, nothing is ever deleted. */
#pragma once

#include "base/clock.h"
#include "base/memory.h"
#include "config/setting_types.h"

/* 0 for no limit. */
struct retention {
    int64_t keep;
    uint64_t keep_size;
};

/* Rows of a settings table, for the struct retention at this offset. */
/* clang-format off */
#define RETENTION_KEEP_SETTING(start)                                                              \
    {.key = "keep",                                                                                \
     .type = &setting_duration,                                                                    \
     .offset = (start) + offsetof(struct retention, keep),                                         \
     .min = SECOND,                                                                                \
     .doc = "Delete what was received longer ago than this."}
#define RETENTION_SIZE_SETTING(start)                                                              \
    {.key = "keep-size",                                                                           \
     .type = &setting_size,                                                                        \
     .offset = (start) + offsetof(struct retention, keep_size),                                    \
     .min = KIB,                                                                                   \
     .doc = "Delete the oldest records while the whole sink is larger than this."}
/* clang-format on */
