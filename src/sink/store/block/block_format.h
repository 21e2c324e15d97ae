/* What the writer and the reader of a block agree on: see docs/store-format.md. */
#pragma once

#include "base/clock.h"
#include "sink/store/block/block.h"

/* The header, with what only a block's own code needs. */
struct block_front {
    struct block_header header;
    uint32_t directory_size;
    uint32_t directory_crc;
    uint16_t filter_sectors;
    bool has_unread_fields; /* in any record */
};

void block_front_encode(const struct block_front *front, char bytes[BLOCK_HEADER_SIZE]);
bool block_front_decode(struct slice bytes, struct block_front *front);

/* The pages that every block starts with. */
enum { PAGE_OF_STREAMS, PAGE_OF_SHAPES, FIXED_PAGES };

enum shape_flag {
    SHAPE_IS_LOCAL = 1,
    SHAPE_HAS_UNREAD_FIELDS = 2,
    SHAPE_HAS_PID = 4,
    SHAPE_TIME_IS_RECEIVED = 8,
    /* It has JSON whose escapes change its words, so they are not those of its pieces. */
    SHAPE_HAS_ESCAPES = 16,
};

/* In a template, this byte stands for the value of the next column. */
enum { SLOT = '\0' };

/* A shape's first column has the pids. An empty value there stands for the stream's usual one. */
enum { PID_COLUMN };

/* The number of a time's hour or day, for `empty_hours` and `empty_days`. */
static inline uint64_t block_period_of(int64_t time, int64_t length)
{
    return (uint64_t)(time / length - (time % length < 0));
}

/* Times are stored as their distance from this, which is mostly 0 for a sender with a good clock.
 */
static inline int64_t block_time_base(int64_t received)
{
    return received - received % SECOND;
}
