#include "net/unix_socket.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/files.h"

/* An address holds only 107 bytes, so a longer path goes by way of its folder's descriptor. */
static int open_socket(const char *path, int type, bool binds)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int folder = -1;
    size_t length = (size_t)snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
    if (length >= sizeof address.sun_path && strrchr(path, '/')) {
        char *parent = files_parent(path);
        folder = open(parent, O_PATH | O_DIRECTORY | O_CLOEXEC);
        free(parent);
        if (folder < 0)
            return -1;
        snprintf(address.sun_path, sizeof address.sun_path, "/proc/self/fd/%d%s", folder,
                 strrchr(path, '/'));
    }
    int fd = socket(AF_UNIX, type | SOCK_CLOEXEC | (binds ? SOCK_NONBLOCK : 0), 0);
    /* On Linux the file gets the socket's mode, so it is private until the caller's is set. */
    bool done = fd >= 0 && (binds ? fchmod(fd, 0600) == 0 &&
                                        bind(fd, (struct sockaddr *)&address, sizeof address) == 0
                                  : connect(fd, (struct sockaddr *)&address, sizeof address) == 0);
    files_close_quietly(folder);
    if (done)
        return fd;
    files_close_quietly(fd);
    return -1;
}

int unix_socket_connect(const char *path, int type)
{
    return open_socket(path, type, false);
}

static bool is_abandoned(const char *path, int type)
{
    struct stat status;
    if (lstat(path, &status) != 0 || !S_ISSOCK(status.st_mode))
        return false;
    int fd = unix_socket_connect(path, type);
    files_close_quietly(fd);
    return fd < 0 && errno == ECONNREFUSED;
}

int unix_socket_bind(const char *path, int type, mode_t mode)
{
    if (is_abandoned(path, type) && unlink(path) != 0)
        return -1;
    int fd = open_socket(path, type, true);
    if (fd < 0 || chmod(path, mode) == 0)
        return fd;
    files_close_quietly(fd);
    return -1;
}

void unix_socket_explain(struct error *error, const char *path)
{
    errno = error->code;
    files_explain(error, "listen on", path);
    if (error->code == EADDRINUSE)
        error_add_fix(error, "another program is listening there, or a file is in the way");
    else if (error->code == ENOENT)
        error_add_fix(error, "make its folder first");
}
