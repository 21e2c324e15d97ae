#include "sink/store/store_merge_policy.h"

#include <sys/param.h>

enum { FEWEST_MERGED = 8, MANY_AT_REST = 16, MANY_WHILE_BUSY = 48 };

/* A frame with only notes goes into any merge. */
static bool may_be_merged(const struct store_frame *frame, struct store_limits limits)
{
    return frame->block_size == 0 ||
           (frame->block.records && store_block_is_small(frame->block.packed_size, limits));
}

static bool may_join(const struct store_frame *first, const struct store_frame *second,
                     struct store_limits limits)
{
    return may_be_merged(first, limits) && may_be_merged(second, limits) &&
           (!first->block.records || !second->block.records ||
            store_stamp_may_follow(first->block.stamps.most, second->block.stamps.least,
                                   second->block.received.most));
}

/* A block is merged only with at least its own size of later ones. So a record is written again
 * about once for each doubling, and there is about one block of each size. */
size_t store_frames_to_merge(const struct store_file *file, struct store_limits limits)
{
    size_t due = 0;
    size_t later = 0;
    for (size_t count = 1; count <= file->count; count++) {
        const struct store_frame *frame = &file->frames[file->count - count];
        if (count > 1 && !may_join(frame, frame + 1, limits))
            break;
        size_t total = later + frame->block.packed_size;
        if (count > 1 && total >= limits.block)
            return count;
        if (count >= FEWEST_MERGED && frame->block.packed_size <= later &&
            store_block_is_small(total, limits))
            due = count;
        later = total;
    }
    return due;
}

bool store_file_is_untidy(const struct store_file *file, struct store_limits limits,
                          bool is_at_rest)
{
    size_t superseded = file->end - STORE_HEADER_SIZE;
    size_t joins = 0;
    for (size_t i = 0; i < file->count; i++) {
        superseded -= store_frame_size(&file->frames[i]);
        joins += i > 0 && may_join(&file->frames[i - 1], &file->frames[i], limits);
    }
    /* These limits let a rewrite copy at most a few times what was written since the last one. */
    return is_at_rest ? superseded > MAX(file->size / 16, 2 * KIB) || joins >= MANY_AT_REST
                      : superseded > MAX(file->size / 4, 8 * KIB) || joins >= MANY_WHILE_BUSY;
}
