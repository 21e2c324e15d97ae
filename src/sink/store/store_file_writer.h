/* Writes one file of a store. Each frame is synced before the next is written, so only the last can
 * be torn, and a frame is there whole or not at all. */
#pragma once

#include "sink/store/store_file.h"

/* What a new frame holds. */
struct store_commit {
    struct slice block; /* may be empty */
    struct slice notes;
    struct store_progress progress;
    size_t replaces; /* so many of the last frames, all of whose records are in the block */
};

/* Makes it that of the next frame, which has this block. */
void store_progress_advance(struct store_progress *progress, struct slice block);

/* Opens a file to change it, and takes off what a crash has left torn. What is left is synced. The
 * file is locked until it is closed: if another has it, this waits if it `may_wait`, and else fails
 * with EWOULDBLOCK. Otherwise as store_file_open. */
bool store_file_take(struct store_file *file, const struct store_dir *dir, uint32_t number,
                     bool may_wait, struct error *error);

/* Commits a frame. After a failure the file is only to be closed. */
bool store_file_append(struct store_file *file, const struct store_dir *dir,
                       struct store_commit commit, struct error *error);

/* Notes the length in the header, so that a later loss of the file's end is known for one. A flood
 * does without, since a backup that took the length in mid-frame would look cut short. */
void store_file_seal(struct store_file *file);

/* Whether it is open, and all there. */
bool store_file_is_sound(const struct store_file *file);

/* Whether more may be appended to it. */
bool store_file_has_room(const struct store_file *file, struct store_limits limits);

/* A file is full at this much when packed, however well it compresses. */
#define STORE_FILE_MOST_PACKED (16 * BLOCK_FULL_SIZE)

/* A new file, or a replacement, goes: draft, put..., and then publish or drop. Once published, it
 * is as if it had been taken. A draft that fails in any of the calls is to be dropped. */
bool store_file_draft(struct store_file *file, const struct store_dir *dir, uint32_t number,
                      struct error *error);
bool store_file_put(struct store_file *file, const struct store_dir *dir,
                    struct store_commit commit, struct error *error);
bool store_file_publish(struct store_file *file, const struct store_dir *dir, struct error *error);
void store_file_drop(struct store_file *file, const struct store_dir *dir);

/* A last resort for a replacement that the disk has no room for, after `draft` or `put` has failed.
 * It may go on, and will be published by writing over the old file, which a crash can damage. */
bool store_file_move_to_memory(struct store_file *file, const struct store_dir *dir);

/* Draft, put and publish, for a new file with one frame. */
bool store_file_create(struct store_file *file, const struct store_dir *dir, uint32_t number,
                       struct store_commit commit, struct error *error);
