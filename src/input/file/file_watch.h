/*
 * Watches folders for changes with inotify. This only makes the follower quicker: scans find the
 * same changes where inotify does not work, as on a network file system.
 */
#pragma once

#include "input/file/followed_file.h"

struct file_watch {
    int fd;                  /* or -1 */
    struct name_table files; /* by their folder's number and their name */
    struct buffer folders;   /* the numbers, as ints, of this scan */
    struct buffer earlier;   /* and of the one before */
};

/* Gives the folder's number, or -1. */
int file_watch_add_folder(struct file_watch *watch, const char *path);

/* Ends a scan, and forgets the folders that it did not add. */
void file_watch_renew(struct file_watch *watch);

/* Remove a file from the watch before adding it again or freeing it. */
void file_watch_add_file(struct file_watch *watch, int folder, struct followed_file *file);
void file_watch_remove_file(struct file_watch *watch, struct followed_file *file);

/*
 * Reads the events, and wakes the files that have been written to. Returns whether a scan is
 * needed.
 */
bool file_watch_read(struct file_watch *watch);
void file_watch_close(struct file_watch *watch);
