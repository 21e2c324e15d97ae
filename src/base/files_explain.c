/* Says why an operation on a file failed, and what the operator can do about it. */
#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/memory.h"

#define IN_DROP_IN                                                                                 \
    " in the drop-in /etc/systemd/system/logpond.service.d/paths.conf, and run `systemctl "        \
    "daemon-reload` and `systemctl restart logpond`"

static char *user_name(uid_t id)
{
    struct passwd entry;
    struct passwd *found = NULL;
    char strings[4096];
    getpwuid_r(id, &entry, strings, sizeof strings, &found);
    return found ? memory_strdup(found->pw_name) : memory_printf("%u", id);
}

/* Returns the status of the file or folder that is in the way, or zeros. */
static struct stat explain_refusal(struct error *error, const char *path)
{
    char *obstacle = memory_strdup(path);
    struct stat status = {0};
    while (stat(obstacle, &status) != 0 && strlen(obstacle) > 1) {
        char *parent = files_parent(obstacle);
        free(obstacle);
        obstacle = parent;
    }
    char *self = user_name(geteuid());
    char *owner = user_name(status.st_uid);
    error_add_fix(error,
                  "%s belongs to %s with mode %04o, and logpond runs as %s: give that user access, "
                  "or choose another path",
                  obstacle, owner, status.st_mode & 07777U, self);
    free(owner);
    free(self);
    free(obstacle);
    return status;
}

static bool explain_sandbox(struct error *error, const char *path, bool is_folder)
{
    if (!getenv("INVOCATION_ID"))
        return false;
    struct stat status;
    is_folder |= stat(path, &status) == 0 && S_ISDIR(status.st_mode);
    char *folder = is_folder ? memory_strdup(path) : files_parent(path);
    error_add_fix(error,
                  "if the systemd unit forbids it, make the folder, put \"[Service]\" and "
                  "\"ReadWritePaths=%s\"" IN_DROP_IN,
                  folder);
    free(folder);
    return false;
}

bool files_explain(struct error *error, const char *action, const char *path)
{
    error_from_errno(error, "cannot %s %s", action, path);
    bool is_folder = strcmp(action, FILES_MAKE_FOLDER) == 0;
    switch (error->code) {
    case EACCES:
    case EPERM:
        explain_refusal(error, path);
        return explain_sandbox(error, path, is_folder);
    case EROFS:
        if (getenv("INVOCATION_ID"))
            return explain_sandbox(error, path, is_folder);
        return error_add_fix(error, "choose a path that can be written");
    case ENOSPC:
    case EDQUOT:
        return error_add_fix(error, "free some space on that disk");
    case ENOTDIR:
        return error_add_fix(error, "a file is in the way: move it, or choose another path");
    case EISDIR:
        return error_add_fix(error, "name a file in that folder");
    default:
        return false;
    }
}

const char *files_hidden_by(const char *path)
{
    static const char *const hidden[][2] = {{"/home", "ProtectHome"},
                                            {"/root", "ProtectHome"},
                                            {"/run/user", "ProtectHome"},
                                            {"/tmp", "PrivateTmp"},
                                            {"/var/tmp", "PrivateTmp"}};
    for (size_t i = 0; getenv("INVOCATION_ID") && i < COUNT_OF(hidden); i++) {
        size_t length = strlen(hidden[i][0]);
        if (strncmp(path, hidden[i][0], length) == 0 && (!path[length] || path[length] == '/'))
            return hidden[i][1];
    }
    return NULL;
}

static void explain_group(struct error *error, struct stat obstacle)
{
    struct group entry;
    struct group *found = NULL;
    char strings[4096];
    getgrgid_r(obstacle.st_gid, &entry, strings, sizeof strings, &found);
    if (found && obstacle.st_gid != 0 && obstacle.st_mode & S_IRGRP)
        error_add_fix(error, "its group may read it, so add that user to %s, and restart logpond",
                      found->gr_name);
    else
        error_add_fix(error, "one way is to give it to the group adm, and let the group read it");
}

bool files_explain_reading(struct error *error, const char *path)
{
    error_from_errno(error, "cannot read %s", path);
    bool is_refusal = error->code == EACCES || error->code == EPERM;
    if (is_refusal)
        explain_group(error, explain_refusal(error, path));
    const char *setting = files_hidden_by(path);
    if (setting && (is_refusal || error->code == ENOENT))
        error_add_fix(error,
                      "if the systemd unit hides it, put \"[Service]\" and \"%s=%s\"" IN_DROP_IN,
                      setting, strcmp(setting, "PrivateTmp") == 0 ? "no" : "read-only");
    return false;
}

bool files_disk_is_full(const struct error *error)
{
    return error->code == ENOSPC || error->code == EDQUOT;
}
