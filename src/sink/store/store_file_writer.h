/* Writes one file of a store. Each frame is synced before the next is written, so only the last can
 * be torn, and a frame is there whole or not at all. */
#pragma once

#include "sink/store/store_file.h"

/* What a new frame holds. */
struct store_commit {
    struct slice block; /* may be empty */
    struct slice notes;
    struct store_progress progress;
    size_t replaces; /* how many of the last frames the block supersedes */
};

/* Advances `progress` to the next frame, which holds this block. */
void store_progress_advance(struct store_progress *progress, struct slice block);

/* Opens a file for writing, cuts off any torn frame that a crash left, and syncs the rest. An
 * imported file stays locked until it is closed. If the lock is taken, the call waits if
 * `may_wait` is set, and otherwise fails with EWOULDBLOCK. In other respects it is like
 * store_file_open. */
bool store_file_take(struct store_file *file, const struct store_dir *dir, uint32_t number,
                     bool may_wait, struct error *error);

/* Commits a frame. After a failure the file is only to be closed. */
bool store_file_append(struct store_file *file, const struct store_dir *dir,
                       struct store_commit commit, struct error *error);

/* Writes the file's length into its header, so that a later truncation can be detected. It is
 * not called during a flood, since a backup that took the length in mid-frame would then look
 * cut short. */
void store_file_seal(struct store_file *file);

/* Whether the file is open and has no known damage. */
bool store_file_is_sound(const struct store_file *file);

/* Whether more may be appended to it. */
bool store_file_has_room(const struct store_file *file, struct store_limits limits);

/* A file is full once its records take this many bytes when packed, however well they compress. */
#define STORE_FILE_MOST_PACKED (16 * BLOCK_FULL_SIZE)

/* To make or replace a file, call draft, then put for each frame, then publish or drop. A
 * published file is open as after store_file_take. Drop the draft if any of the calls fails. */
bool store_file_draft(struct store_file *file, const struct store_dir *dir, uint32_t number,
                      struct error *error);
bool store_file_put(struct store_file *file, const struct store_dir *dir,
                    struct store_commit commit, struct error *error);
bool store_file_publish(struct store_file *file, const struct store_dir *dir, struct error *error);
void store_file_drop(struct store_file *file, const struct store_dir *dir);

/* A last resort for a replacement that the disk has no room for, after `draft` or `put` has
 * failed. The draft continues in memory, and will be published by writing over the old file,
 * which a crash can damage. */
bool store_file_move_to_memory(struct store_file *file, const struct store_dir *dir);

/* Draft, put and publish, for a new file with one frame. */
bool store_file_create(struct store_file *file, const struct store_dir *dir, uint32_t number,
                       struct store_commit commit, struct error *error);
