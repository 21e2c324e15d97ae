#include "sink/standard_output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

#define LONGEST_PAUSE (100 * MILLISECOND)

static atomic_bool torn;

static enum output_kind kind_of(const struct stat *status)
{
    if (S_ISFIFO(status->st_mode))
        return OUTPUT_PIPE;
    if (S_ISSOCK(status->st_mode))
        return OUTPUT_SOCKET;
    return isatty(STDOUT_FILENO) ? OUTPUT_TERMINAL : OUTPUT_FILE;
}

/* To open one of these again would make a new terminal. */
static bool is_terminal_master(void)
{
    unsigned number = 0;
    return ioctl(STDOUT_FILENO, TIOCGPTN, &number) == 0;
}

bool standard_output_open(struct standard_output *output, struct error *error)
{
    struct stat status;
    if (fstat(STDOUT_FILENO, &status) != 0)
        return error_from_errno(error, "cannot use standard output");
    *output = (struct standard_output){kind_of(&status), STDOUT_FILENO};

    /* The room that poll reports can be less than a piece on a terminal, or go to another writer.
     * An open file of our own may be non-blocking. It is refused if another user owns the pipe or
     * terminal, and then poll has to do. */
    if (output->kind == OUTPUT_PIPE || (output->kind == OUTPUT_TERMINAL && !is_terminal_master())) {
        int own = open("/proc/self/fd/1", O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
        if (own >= 0)
            output->fd = own;
    }
    return true;
}

void standard_output_close(const struct standard_output *output)
{
    if (output->fd != STDOUT_FILENO)
        close(output->fd);
}

/* No event tells of an empty pipe. The wait ends early if the reader goes. */
static bool await_empty_pipe(int fd, struct sink_link *link)
{
    int unread = 0;
    int64_t pause = MILLISECOND;
    while (ioctl(fd, FIONREAD, &unread) == 0 && unread > 0) {
        if (sink_wait(link, fd, 0, pause))
            break;
        if (errno != ETIMEDOUT)
            return false;
        pause = pause < LONGEST_PAUSE ? 2 * pause : pause;
    }
    return true;
}

/* What the pipe holds after trying to make that at least `wanted`. */
static size_t grow_pipe(int fd, size_t wanted)
{
    int capacity = fcntl(fd, F_GETPIPE_SZ);
    if (capacity > 0 && (size_t)capacity < wanted && wanted <= INT_MAX)
        capacity = fcntl(fd, F_SETPIPE_SZ, (int)wanted);
    return capacity > 0 ? (size_t)capacity : 0;
}

/* Waits until there is room for a piece, and gives it. Sets errno. */
static bool await_piece(const struct standard_output *output, const struct outbox *outbox,
                        struct slice *piece)
{
    if (output->kind == OUTPUT_FILE) {
        *piece = outbox_next(outbox, SIZE_MAX);
        return true;
    }
    *piece = outbox_next(outbox, PIPE_BUF);
    if (output->kind == OUTPUT_PIPE && piece->length > PIPE_BUF) {
        size_t capacity = grow_pipe(output->fd, piece->length);
        if (capacity >= piece->length) {
            *piece = outbox_next(outbox, capacity);
            return await_empty_pipe(output->fd, outbox->link);
        }
    }
    *piece = slice_head(*piece, PIPE_BUF);
    return sink_wait(outbox->link, output->fd, POLLOUT, NEVER);
}

static bool explain(struct error *error)
{
    error_from_errno(error, "cannot write to standard output");
    if (error->code == EPIPE)
        error_add_fix(error, "its reader has gone: restart logpond, or remove the terminal sink");
    return false;
}

bool standard_output_drain(const struct standard_output *output, struct outbox *outbox,
                           struct error *error)
{
    while (outbox_has_unsent(outbox)) {
        struct slice piece;
        if (!await_piece(output, outbox, &piece))
            return explain(error);
        ssize_t written =
            output->kind == OUTPUT_SOCKET
                ? send(output->fd, piece.data, piece.length, MSG_DONTWAIT | MSG_NOSIGNAL)
                : write(output->fd, piece.data, piece.length);
        if (written < 0 && errno != EAGAIN && errno != EINTR)
            return explain(error);
        if (written > 0) {
            torn = piece.data[written - 1] != '\n';
            outbox_mark_sent(outbox, (size_t)written);
            outbox_confirm(outbox, 0);
        }
    }
    return true;
}

bool standard_output_is_torn(void)
{
    return torn;
}
