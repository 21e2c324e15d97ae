/* The limit to compare with: copies bytes from loopback TCP connections to a file, and looks at
 * none. With "synced" it also waits for the disk now and then, as any durable server must.
 *
 * usage: floor PORT FILE [synced] */
#include <arpa/inet.h>
#include <err.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

enum { CHUNK = 256 << 10, EVENTS = 1024, WRITEBACK_STEP = 4 << 20, SYNC_STEP = 64 << 20 };

static void watch(int poller, int fd)
{
    struct epoll_event event = {EPOLLIN, {.fd = fd}};
    if (fd < 0 || epoll_ctl(poller, EPOLL_CTL_ADD, fd, &event) < 0)
        err(1, "watch");
}

/* The disk works all the time, and synced bytes give their memory back. */
static void keep_up_with_disk(int out, size_t added)
{
    static size_t size;
    size_t before = size;
    size += added;
    if (size / WRITEBACK_STEP != before / WRITEBACK_STEP)
        (void)sync_file_range(out, 0, 0, SYNC_FILE_RANGE_WRITE);
    if (size / SYNC_STEP != before / SYNC_STEP &&
        (fdatasync(out) != 0 || posix_fadvise(out, 0, 0, POSIX_FADV_DONTNEED) != 0))
        err(1, "sync");
}

static void flush(int out, bool is_synced, const char *bytes, size_t *used)
{
    if (*used > 0 && write(out, bytes, *used) != (ssize_t)*used)
        err(1, "write");
    if (is_synced)
        keep_up_with_disk(out, *used);
    *used = 0;
}

int main(int argc, char **argv)
{
    bool is_synced = argc == 4;
    if (argc != 3 && !is_synced)
        errx(2, "usage: floor PORT FILE [synced]");
    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)strtoul(argv[1], NULL, 10)),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    int poller = epoll_create1(0);
    int out = open(argv[2], O_WRONLY | O_CREAT | O_APPEND, 0640);
    if (out < 0 || bind(listener, (struct sockaddr *)&address, sizeof address) < 0 ||
        listen(listener, 4096) < 0)
        err(1, "start");
    watch(poller, listener);

    static char buffer[2 * CHUNK];
    static struct epoll_event ready[EVENTS];
    for (size_t used = 0;; flush(out, is_synced, buffer, &used)) {
        for (int i = 0, count = epoll_wait(poller, ready, EVENTS, -1); i < count; i++) {
            int fd = ready[i].data.fd;
            if (fd == listener) {
                watch(poller, accept(listener, NULL, NULL));
                continue;
            }
            ssize_t got = read(fd, buffer + used, CHUNK);
            if (got <= 0)
                close(fd);
            else
                used += (size_t)got;
            if (used >= CHUNK)
                flush(out, is_synced, buffer, &used);
        }
    }
}
