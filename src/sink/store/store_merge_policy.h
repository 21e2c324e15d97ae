/* The rules by which small blocks are merged, from their headers alone. */
#pragma once

#include "sink/store/store_file.h"

static inline bool store_block_is_small(size_t packed_size, struct store_limits limits)
{
    return packed_size < limits.block / 5 * 3;
}

/* Whether a record or block with this stamp, and this latest `received`, keeps its place among
 * those of other files if it is put in a block whose stamps have reached `reached`. */
static inline bool store_stamp_may_follow(int64_t reached, int64_t stamp, int64_t received)
{
    return reached <= stamp && stamp - SECOND <= (reached > received ? reached : received);
}

/* How many of the file's last frames are to be merged into one now, or 0. */
size_t store_frames_to_merge(const struct store_file *file, struct store_limits limits);

/* Whether the file has enough superseded frames, or small blocks, to be worth a rewrite. Less is
 * enough for one that `is_at_rest`. */
bool store_file_is_untidy(const struct store_file *file, struct store_limits limits,
                          bool is_at_rest);
