/* The `mode` and `group` of the files and folders that a sink makes, whatever the umask. Those that
 * exist already are left as the operator set them. */
#pragma once

#include <sys/types.h>

#include "config/setting_types.h"

struct file_access {
    mode_t mode;
    gid_t group; /* or SETTING_NO_GROUP */
};

/* The two rows of a settings table that fill the struct file_access at this offset. */
/* clang-format off */
#define FILE_ACCESS_SETTINGS(start)                                                                \
    {.key = "mode",                                                                                \
     .type = &setting_mode,                                                                        \
     .offset = (start) + offsetof(struct file_access, mode),                                       \
     .initial = "0640",                                                                            \
     .doc = "Permissions of new files, in octal. New folders get the matching x bits."},           \
    {.key = "group",                                                                               \
     .type = &setting_group_id,                                                                    \
     .offset = (start) + offsetof(struct file_access, group),                                      \
     .initial = "-",                                                                               \
     .doc = "Group of new files and folders, by name or number. With -, the system chooses."}
/* clang-format on */

/* Gives a file or folder that has just been made its mode and group. The caller should create it
 * private (0600 or 0700), so that nobody can open it before this call. Sets errno. */
bool file_access_apply(const struct file_access *access, int fd, bool folder);

/* Sets the error for a file_access_apply that has just failed on `path`. Returns false. */
bool file_access_explain(const struct file_access *access, const char *path, struct error *error);

/* Whether files with that group could be made in the folder `path`. Changes nothing. */
bool file_access_probe(const struct file_access *access, const char *path, struct error *error);

/* Makes the folder `path` and those above it, as far as they are missing, and syncs their names. */
bool file_access_make_folders(const struct file_access *access, const char *path,
                              struct error *error);

/* Makes an empty file and its folders, unless the file exists. Never opens one that does. */
bool file_access_make_file(const struct file_access *access, const char *path, struct error *error);
