#include "sink/line_output.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "sink/outbox.h"

enum output_kind { OUTPUT_FILE, OUTPUT_PIPE, OUTPUT_SOCKET, OUTPUT_DEVICE };

struct line_output {
    struct sink base;
    char *name;
    enum output_kind kind;
    int fd;
    bool owns_fd;
    bool awaits_reading;
    atomic_bool *torn; /* whether the last write stopped in the middle of a line */
    struct outbox outbox;
};

/* Whether the last write to each destination ended within a line. These flags outlast a sink's
 * close. All sinks share the standard streams, whereas a path has one sink, which always runs on
 * the same thread. */
static atomic_bool standard_is_torn[STDERR_FILENO + 1];
static _Thread_local atomic_bool path_is_torn;

static bool explain_no_reader(const char *path, struct error *error)
{
    error_set(error, "no program is reading %s; start one", path);
    error->code = EPIPE;
    return false;
}

static void line_output_close(struct sink *self)
{
    struct line_output *output = CONTAINER_OF(self, struct line_output, base);
    if (output->owns_fd)
        close(output->fd);
    outbox_free(&output->outbox);
    free(output->name);
    free(output);
}

static size_t count_unread(const struct line_output *output)
{
    int unread = 0;
    return ioctl(output->fd, FIONREAD, &unread) == 0 ? (size_t)unread : 0;
}

static void confirm(struct line_output *output)
{
    outbox_confirm(&output->outbox, output->awaits_reading ? count_unread(output) : 0);
}

/* Sleeps while waiting for something that poll cannot report. Each pause doubles, until one is
 * long enough for sink_wait to report a stall. Fails with EPIPE if the reader goes. */
static bool pause_longer(const struct line_output *output, int64_t *pause)
{
    *pause = *pause ? 2 * *pause : MILLISECOND;
    if (*pause > SINK_STALL_TIME)
        *pause = SINK_STALL_TIME + MILLISECOND;
    if (sink_wait(output->outbox.link, output->fd, 0, *pause))
        errno = EPIPE;
    return errno == ETIMEDOUT;
}

/* Sets errno. */
static bool await_empty_pipe(const struct line_output *output)
{
    int64_t pause = 0;
    for (size_t unread, before = SIZE_MAX; (unread = count_unread(output)); before = unread) {
        if (unread < before)
            pause /= 2;
        if (!pause_longer(output, &pause))
            return errno == EPIPE && count_unread(output) == 0;
    }
    return true;
}

/* Tries to grow the pipe to hold `wanted` bytes. Gives its capacity, or 0 on failure. */
static size_t grow_pipe(int fd, size_t wanted)
{
    int capacity = fcntl(fd, F_GETPIPE_SZ);
    if (capacity > 0 && (size_t)capacity < wanted && wanted <= INT_MAX)
        capacity = fcntl(fd, F_SETPIPE_SZ, (int)wanted);
    return capacity > 0 ? (size_t)capacity : 0;
}

/* Waits until there is room for a piece, and gives it. Sets errno. */
static bool await_piece(const struct line_output *output, struct slice *piece)
{
    const struct outbox *outbox = &output->outbox;
    if (output->kind == OUTPUT_FILE) {
        *piece = outbox_next(outbox, SIZE_MAX);
        return true;
    }
    *piece = outbox_next(outbox, PIPE_BUF);
    if (output->kind == OUTPUT_PIPE && piece->length > PIPE_BUF) {
        size_t capacity = grow_pipe(output->fd, piece->length);
        if (capacity >= piece->length) {
            *piece = outbox_next(outbox, capacity);
            return await_empty_pipe(output);
        }
    }
    *piece = slice_head(*piece, PIPE_BUF);
    return sink_wait(outbox->link, output->fd, POLLOUT, NEVER);
}

/* What got through before the failure is confirmed. */
static bool fail(struct line_output *output, struct error *error)
{
    error_from_errno(error, "cannot write to %s", output->name);
    confirm(output);
    if (error->code == EPIPE && output->awaits_reading) {
        *output->torn = false; /* the next reader starts afresh */
        return explain_no_reader(output->name, error);
    }
    if (error->code == EPIPE)
        error_add_fix(error, "its reader has gone: restart logpond, or remove the sink");
    return false;
}

static bool drain(struct line_output *output, struct error *error)
{
    int64_t pause = 0;
    while (outbox_has_unsent(&output->outbox)) {
        struct slice piece;
        if (!await_piece(output, &piece))
            return fail(output, error);
        ssize_t written =
            output->kind == OUTPUT_SOCKET
                ? send(output->fd, piece.data, piece.length, MSG_DONTWAIT | MSG_NOSIGNAL)
                : write(output->fd, piece.data, piece.length);
        if (written > 0) {
            pause = 0;
            *output->torn = piece.data[written - 1] != '\n';
            outbox_mark_sent(&output->outbox, (size_t)written);
            confirm(output);
            continue;
        }
        /* A driver with no poll of its own, such as a parallel printer's, always claims room. */
        bool is_busy = written == 0 || errno == EAGAIN || errno == EINTR;
        if (!is_busy || !pause_longer(output, &pause))
            return fail(output, error);
    }
    return true;
}

static bool line_output_write(struct sink *self, const struct record *record, struct error *error)
{
    struct line_output *output = CONTAINER_OF(self, struct line_output, base);
    sink_append_line(output->outbox.link, record, &output->outbox.bytes);
    buffer_append_byte(&output->outbox.bytes, '\n');
    outbox_end_record(&output->outbox, record->position);
    return !outbox_is_full(&output->outbox) || drain(output, error);
}

static bool line_output_flush(struct sink *self, uint64_t position, struct error *error)
{
    struct line_output *output = CONTAINER_OF(self, struct line_output, base);
    outbox_skip_to(&output->outbox, position);
    return drain(output, error);
}

static bool line_output_commit(struct sink *self, uint64_t position, bool wait, struct error *error)
{
    (void)position; /* the flush before this has told the outbox */
    struct line_output *output = CONTAINER_OF(self, struct line_output, base);
    if (output->awaits_reading && wait && !await_empty_pipe(output))
        return fail(output, error);
    /* If the reader has gone, poll reports the pipe as ready even though no event was asked for. */
    if (output->awaits_reading && sink_wait(output->outbox.link, output->fd, 0, 0) &&
        count_unread(output) > 0) {
        errno = EPIPE;
        return fail(output, error);
    }
    confirm(output);
    return true;
}

/* No event tells that a FIFO has been read, so commits look at this interval. */
static int64_t line_output_commit_due(struct sink *self, int64_t since, bool frees_segment)
{
    (void)self, (void)frees_segment;
    return since + 200 * MILLISECOND;
}

static const struct sink_ops line_output_ops = {
    .write = line_output_write,
    .flush = line_output_flush,
    .commit = line_output_commit,
    .commit_due = line_output_commit_due,
    .close = line_output_close,
};

static enum output_kind kind_of(const struct stat *status)
{
    if (S_ISFIFO(status->st_mode))
        return OUTPUT_PIPE;
    if (S_ISSOCK(status->st_mode))
        return OUTPUT_SOCKET;
    return S_ISCHR(status->st_mode) ? OUTPUT_DEVICE : OUTPUT_FILE;
}

static bool wants_colour(int fd)
{
    const char *refusal = getenv("NO_COLOR");
    return isatty(fd) && !(refusal && refusal[0]);
}

static struct sink *begin(struct line_output opened, const struct format *format,
                          const struct sink_setup *setup)
{
    struct line_output *output = memory_zeroed(sizeof *output);
    *output = opened;
    output->base.ops = &line_output_ops;
    struct format_options options = {.zone = setup->zone, .colour = wants_colour(output->fd)};
    sink_use_format(setup->link, format, options);
    output->outbox.link = setup->link;
    /* A record that was cut short comes again, and must start a line. */
    if (*output->torn)
        buffer_append_byte(&output->outbox.bytes, '\n');
    return &output->base;
}

/* Sets errno. */
static int open_for_writing(const char *path)
{
    return open(path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
}

/* To open a terminal's master side again would make a new terminal. */
static bool can_reopen(int fd, enum output_kind kind)
{
    unsigned number = 0;
    return kind == OUTPUT_PIPE || (isatty(fd) && ioctl(fd, TIOCGPTN, &number) != 0);
}

struct sink *line_output_open_standard(int fd, const struct format *format,
                                       const struct sink_setup *setup, struct error *error)
{
    const char *name = fd == STDOUT_FILENO ? "standard output" : "standard error";
    struct stat status;
    if (fstat(fd, &status) != 0) {
        error_from_errno(error, "cannot use %s", name);
        return NULL;
    }
    /* The room that poll reports can be less than a piece on a terminal, or go to another writer.
     * An open file of our own may be non-blocking. It is refused if another user owns the pipe or
     * terminal, and then poll has to do. */
    int own = -1;
    if (can_reopen(fd, kind_of(&status)))
        own = open_for_writing(fd == STDOUT_FILENO ? "/proc/self/fd/1" : "/proc/self/fd/2");
    return begin((struct line_output){.name = memory_strdup(name),
                                      .kind = kind_of(&status),
                                      .fd = own >= 0 ? own : fd,
                                      .owns_fd = own >= 0,
                                      .torn = &standard_is_torn[fd]},
                 format, setup);
}

static void explain_open(const char *path, struct error *error)
{
    int cause = errno;
    struct stat status;
    if (cause == ENXIO && stat(path, &status) == 0 && S_ISFIFO(status.st_mode)) {
        explain_no_reader(path, error);
        return;
    }
    errno = cause;
    files_explain(error, "open", path);
}

struct sink *line_output_open_path(const char *path, const struct format *format,
                                   const struct sink_setup *setup, struct error *error)
{
    int fd = open_for_writing(path);
    if (fd < 0) {
        explain_open(path, error);
        return NULL;
    }
    struct stat status;
    enum output_kind kind = fstat(fd, &status) == 0 ? kind_of(&status) : OUTPUT_FILE;
    if (kind == OUTPUT_FILE) {
        close(fd);
        error_set(error, "%s is no longer a FIFO or a character device", path);
        return NULL;
    }
    return begin((struct line_output){.name = memory_strdup(path),
                                      .kind = kind,
                                      .fd = fd,
                                      .owns_fd = true,
                                      .awaits_reading = kind == OUTPUT_PIPE,
                                      .torn = &path_is_torn},
                 format, setup);
}
