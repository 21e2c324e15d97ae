/* A store as its server has it: every file's summary, and the file that takes new blocks. Calls
 * never overlap, though they may come from different threads. */
#pragma once

#include <stdatomic.h>

#include "sink/store/store_catalog.h"
#include "sink/store/store_file_writer.h"

struct store_folder {
    struct store_dir dir;
    struct store_limits limits;
    struct store_catalog catalog;
    struct store_file active; /* may be closed */
    struct store_progress progress;
    struct buffer notes;   /* of the latest commit */
    _Atomic uint64_t size; /* of all files but those that are busy; any thread may read it */
};

/* Needs no free space. Fails with EWOULDBLOCK while another sink has the folder. It is to be closed
 * either way. */
bool store_folder_open(struct store_folder *folder, const struct store_settings *settings,
                       struct error *error);

/* If `is_sound` is set, this also seals the active file and saves the final catalog. */
void store_folder_close(struct store_folder *folder, bool is_sound);

/* Commits a block, which may be empty, with the notes that now hold. */
bool store_folder_append(struct store_folder *folder, struct slice block, struct slice notes,
                         struct error *error);

/* Commits a block in place of the last `count` frames of the active file. */
bool store_folder_supersede(struct store_folder *folder, struct slice block, size_t count,
                            struct error *error);

/* Catches up with what imports have written. Fails if the folder has been moved or deleted. */
bool store_folder_notice_changes(struct store_folder *folder, struct error *error);

/* Opens the entry's file to read it, and brings the entry up to date. A file that is missing has no
 * frames. `file` is to be closed either way. */
bool store_folder_read(struct store_folder *folder, struct store_entry *entry,
                       struct store_file *file, struct error *error);

/* Like store_folder_read, but for replacing or deleting the file. If an import has locked the
 * file, the entry is marked `is_busy` and `file` is left closed. */
bool store_folder_take(struct store_folder *folder, struct store_entry *entry,
                       struct store_file *file, struct error *error);

/* Publishes the draft of a file that was taken, and closes it unless it becomes the active file. */
bool store_folder_replace(struct store_folder *folder, struct store_file *draft,
                          struct error *error);

/* Deletes a file that was taken, and its entry. It needs no free space. */
bool store_folder_delete(struct store_folder *folder, uint32_t number, struct error *error);

/* A block of the file has proved to be damaged. The file is no longer added to, or tidied. */
bool store_folder_give_up(struct store_folder *folder, struct store_entry *entry,
                          const struct error *cause, struct error *error);

static inline bool store_folder_is_active(const struct store_folder *folder, uint32_t number)
{
    return folder->active.fd >= 0 && folder->active.number == number;
}
