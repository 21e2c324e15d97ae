#include "sink/program/run.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <sysexits.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/escape.h"
#include "base/files.h"
#include "base/memory.h"
#include "sink/program/child.h"

enum { QUOTED_SIZE = 500, READ_SIZE = 64 * KIB };

struct run {
    struct child child;
    int events;         /* an epoll set, since a sink waits on one descriptor */
    struct buffer said; /* the end of its standard error */
};

static bool watch(const struct run *run, int fd)
{
    struct epoll_event event = {.events = EPOLLIN};
    return epoll_ctl(run->events, EPOLL_CTL_ADD, fd, &event) == 0;
}

static void hear(struct run *run)
{
    ssize_t count = read(run->child.stderr_fd, buffer_reserve(&run->said, READ_SIZE), READ_SIZE);
    if (count == 0)
        epoll_ctl(run->events, EPOLL_CTL_DEL, run->child.stderr_fd, NULL);
    run->said.length += count > 0 ? (size_t)count : 0;
    if (run->said.length > KIB)
        buffer_drop_front(&run->said, run->said.length - KIB);
}

static bool has_ended(const struct child *child)
{
    return poll(&(struct pollfd){.fd = child->ended_fd, .events = POLLIN}, 1, 0) > 0;
}

/* The end of standard error is not awaited, since a process in the background may hold it open.
 * Sets errno. */
static bool await_end(struct run *run, int64_t deadline, struct sink_link *link)
{
    run->events = epoll_create1(EPOLL_CLOEXEC);
    if (run->events < 0 || !watch(run, run->child.ended_fd) || !watch(run, run->child.stderr_fd))
        return false;
    for (;;) {
        bool ended = has_ended(&run->child);
        hear(run);
        if (ended)
            return true;
        int64_t left = deadline - clock_steady();
        errno = ETIMEDOUT;
        if (left <= 0 || !sink_wait(link, run->events, POLLIN, left))
            return false;
    }
}

static void quote(struct slice said, struct error *error)
{
    struct buffer text = {0};
    escape_text(&text, slice_trim(said));
    size_t start = text.length > QUOTED_SIZE ? text.length - QUOTED_SIZE : 0;
    while (start < text.length && ((unsigned char)text.data[start] & 0xc0) == 0x80)
        start++; /* on to the start of a character */
    if (text.length > 0)
        error_add_fix(error, "it said: %s%s", start ? "..." : "", buffer_text(&text) + start);
    buffer_free(&text);
}

static void explain_end(const char *name, int status, struct error *error)
{
    if (WIFSIGNALED(status))
        error_set(error, "%s was ended by signal %d", name, WTERMSIG(status));
    else
        error_set(error, "%s exited with status %d", name, WEXITSTATUS(status));
    int exit_status = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    if (exit_status != EX_TEMPFAIL)
        error->code = exit_status == EX_DATAERR ? SINK_REFUSED : SINK_PERHAPS_REFUSED;
}

static void explain_wait(const char *name, struct error *error)
{
    if (errno == ETIMEDOUT) {
        error_set(error, "%s took too long, and was ended; raise timeout if it needs more", name);
        error->code = SINK_PERHAPS_REFUSED;
    } else {
        error_from_errno(error, "cannot wait for %s", name);
    }
}

bool run_command(const struct command *command, struct slice input, int64_t timeout,
                 struct sink_link *link, struct error *error)
{
    struct run run = {0};
    if (!child_start(&run.child, command, input, error))
        return false;
    sink_expect_delay(link, timeout + SECOND); /* so that the timeout comes first */
    bool ended = await_end(&run, clock_steady() + timeout, link);
    sink_expect_delay(link, 0);
    if (!ended)
        explain_wait(command->words[0], error);
    bool succeeded = ended && child_has_succeeded(&run.child);
    if (!succeeded)
        child_kill(&run.child);
    int status = child_reap(&run.child);
    if (ended && !succeeded)
        explain_end(command->words[0], status, error);
    if (!succeeded)
        quote(buffer_slice(&run.said), error);
    files_close_quietly(run.events);
    buffer_free(&run.said);
    return succeeded;
}
