/* Merges a file's small blocks, and takes records out of it. The remaining records keep their
 * ids. */
#pragma once

#include "record/record.h"
#include "sink/store/store_folder.h"

/* A block that is pruned is unpacked, so that each of its records can be judged. */
enum block_fate { BLOCK_KEEP, BLOCK_DROP, BLOCK_PRUNE };

/* Chooses the records that a rewrite leaves out. It is asked about the blocks in order. */
struct store_pruner {
    enum block_fate (*judge_block)(struct store_pruner *pruner, struct block_reader *reader,
                                   struct block_location location,
                                   const struct block_header *block);
    /* For each record of a block that is pruned, with its share of the block's bytes. */
    bool (*drops_record)(struct store_pruner *pruner, const struct record *record, double bytes);
    /* Set for keep-size, which cannot wait. A damaged block that is to be pruned is dropped
     * whole. On a full disk the file is overwritten in place, or failing that deleted. */
    bool is_urgent;
    bool may_pause;

    /* These are set by the rewrite. */
    bool has_dropped;
    struct rewrite *paused; /* or NULL */
};

enum store_pace {
    STORE_HURRIED, /* a flood is waiting */
    STORE_BUSY,    /* a small block will soon be merged again */
    STORE_AT_REST  /* no records have come for a while */
};

/* Replaces the file, or deletes it if nothing is left. After about a quarter of a second of
 * encoding, the rewrite either copies the remaining blocks unchanged, or pauses. A paused
 * rewrite is kept in `pruner->paused`; repeat the call to resume it before starting any other.
 * If the disk has no room, the rewrite is put off. `pruner` may be NULL. Catalog entries may
 * move. */
bool store_rewrite(struct store_folder *folder, uint32_t number, struct store_pruner *pruner,
                   enum store_pace pace, struct error *error);

/* Drops any rewrite that is paused. */
void store_rewrite_abandon(struct store_pruner *pruner);

/* Merges the last `count` frames of the active file, by appending one that supersedes them. */
bool store_merge_last(struct store_folder *folder, size_t count, struct error *error);
