/* The folder that a file sink's paths are under. Below it names come from senders, so no symbolic
 * link is followed there. It is looked up anew each time, and so may be moved or made again. */
#pragma once

#include <sys/stat.h>

#include "sink/file_access.h"

struct log_folder {
    const char *path; /* absolute */
    const struct file_access *access;
    bool follows_links; /* for a fixed path, which is all the operator's own choice */
};

/* How many bytes of a file's absolute path are the folder and its slash. */
size_t log_folder_prefix_length(const struct log_folder *folder);

/* The absolute path of a name below the folder, for the caller to free. */
char *log_folder_path_of(const struct log_folder *folder, struct slice name);

/* Makes the folder if it is missing, and checks that files can be made in it. */
bool log_folder_prepare(const struct log_folder *folder, struct error *error);

/* Opens a regular file by its absolute path. With O_CREAT it makes the file and its folders as
 * needed. Returns -1 with an error. */
int log_folder_open(const struct log_folder *folder, const char *path, int flags,
                    struct error *error);

/* These set errno. The first gives a descriptor of the folder that `path` is in, or -1. */
int log_folder_open_parent(const struct log_folder *folder, const char *path);
bool log_folder_stat(const struct log_folder *folder, const char *path, struct stat *status);
bool log_folder_rename(const struct log_folder *folder, const char *path, const char *sibling);
bool log_folder_delete(const struct log_folder *folder, const char *path); /* if it is there */

/* Locks an open file against other descriptors, in this process too. Returns false only if one of
 * them holds it, so a file system with no locks stops nothing. */
bool log_folder_lock(int fd, bool is_exclusive);

/* Closes `fd`. A child that is being started may have a copy, which must not keep the lock. */
void log_folder_unlock(int fd);

/* Removes the folders that lead to a deleted file, as far as they are empty. */
void log_folder_prune(const struct log_folder *folder, const char *path);

/* Makes the file's name, and those of the folders that lead to it, survive a power cut. */
bool log_folder_sync_names(const struct log_folder *folder, const char *path, struct error *error);

/* Syncs the whole file system: for a file that can no longer be reached by its name. */
bool log_folder_sync_all(const struct log_folder *folder, struct error *error);
