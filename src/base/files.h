/* File operations that finish their job or say why not. All may block. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"

/* These three go on after short counts and signals, and leave the cause of a failure in errno. */
bool files_write(int fd, struct slice bytes);
bool files_write_at(int fd, struct slice bytes, uint64_t offset);

/* Appends `count` bytes to `into`, or fewer if the file ends first. */
bool files_read_at(int fd, struct buffer *into, size_t count, uint64_t offset);

/* Closes `fd`, unless it is -1, and leaves errno as it was. */
void files_close_quietly(int fd);

/* Appends all of a regular file to `into`. Sets errno. */
bool files_read_all(const char *path, struct buffer *into);

/* Makes a folder and those above it, as far as they are missing, and syncs their names. */
bool files_make_folders(const char *path, mode_t mode, struct error *error);

/* Whether this process could write the file at `path`, or make files in it if it `is_folder`, once
 * what is missing of the path has been made. Changes nothing. */
bool files_probe_writable(const char *path, bool is_folder, struct error *error);

/* The folder that `path` is in, for the caller to free. */
char *files_parent(const char *path);

/* Makes the names in the folder that holds `path` survive a power cut. Sets errno. */
bool files_sync_parent(const char *path);

/* For a folder that was there already: a start that was killed may have made it, and not synced its
 * name. A failure is ignored, since the folder above may be closed to us, or read-only. */
void files_sync_found_folder(const char *path);

/* Gives `path` these contents, all or nothing even in a power cut. */
bool files_replace(const char *path, struct slice contents, struct error *error);

/* Copies a damaged file to PATH.damaged, and warns "PATH is damaged, so CONSEQUENCE". */
void files_set_aside(const char *path, const char *consequence);

#define FILES_MAKE_FOLDER "make the folder"

/* Sets "cannot ACTION PATH: cause; fix" from errno. A refusal names the user, and the folder or
 * file that is in the way with its owner and mode, and under systemd, the drop-in that allows it.
 * Returns false. */
bool files_explain(struct error *error, const char *action, const char *path);

/* The same for a file or folder that cannot be read. */
bool files_explain_reading(struct error *error, const char *path);

/* Whether the cause of the error is a full disk or quota. */
bool files_disk_is_full(const struct error *error);

/* The setting of the systemd unit that may hide a path from this process, or NULL. */
const char *files_hidden_by(const char *path);
