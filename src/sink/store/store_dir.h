/* The folder of a store, as a place for files. Files are reached through its descriptor, so a
 * folder that is moved is never mixed up with the one that takes its place. */
#pragma once

#include "base/error.h"
#include "base/slice.h"
#include "sink/store/store_settings.h"

struct store_dir {
    int fd;
    const char *path;                 /* borrowed */
    const struct file_access *access; /* likewise; NULL if it is only read */
    const char *draft;                /* the name of this writer's unfinished file */
};

/* On failure, both open functions set `fd` to -1. */
bool store_dir_open_to_read(struct store_dir *dir, const char *path, struct error *error);

/* Makes the folder if it is missing. When root makes a folder or a file, here or in the calls
 * below, it is given to the owner of its parent folder. `draft` is a constant file name, which
 * differs for each kind of writer. */
bool store_dir_open_to_write(struct store_dir *dir, const struct store_settings *settings,
                             const char *draft, struct error *error);

void store_dir_close(struct store_dir *dir);

/* Calls files_explain with the full path of `name`. Returns false. */
bool store_dir_explain(const struct store_dir *dir, const char *action, const char *name,
                       struct error *error);

/* Fails unless `name` still leads to the open file, and the path to the folder. */
bool store_dir_check_in_place(const struct store_dir *dir, const char *name, int fd,
                              struct error *error);

/* Opens a draft: an empty, locked file. Gives -1 on failure. Pass the draft to
 * store_dir_publish, or close it with store_dir_drop_draft. A writer has one draft at a time. */
int store_dir_draft(const struct store_dir *dir, struct error *error);
void store_dir_drop_draft(const struct store_dir *dir, int fd);

/* Gives the draft this name, in place of any file that has it: atomically and durably. */
bool store_dir_publish(const struct store_dir *dir, int fd, const char *name, struct error *error);

/* Deletes a file and syncs the folder. A missing file is not a failure. */
bool store_dir_remove(const struct store_dir *dir, const char *name, struct error *error);

bool store_dir_sync(const struct store_dir *dir, struct error *error);

/* Opens an empty file that is only there to be locked, and makes it if need be. Gives -1 on
 * failure. */
int store_dir_open_lock(const struct store_dir *dir, const char *name, struct error *error);
