#include "sink/program/child.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/descriptors.h"
#include "base/files.h"
#include "base/memory.h"

enum { STREAM_COUNT = 3, CANNOT_RUN = 127, GRACE_MILLISECONDS = 500 };

/* All that the child needs, since it may not allocate between fork and exec. */
struct launch {
    const struct command *command;
    char *program;
    char **environment;
    int streams[STREAM_COUNT];
};

static bool is_for_the_server(const char *variable)
{
    static const char *const prefixes[] = {
        "NOTIFY_SOCKET=", "JOURNAL_STREAM=", "FDSTORE=", "LISTEN_", "WATCHDOG_"};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++) {
        if (slice_starts_with(slice_from_text(variable), slice_from_text(prefixes[i])))
            return true;
    }
    return false;
}

/* The caller frees the list, which borrows its texts. */
static char **make_environment(void)
{
    size_t count = 0;
    while (environ[count])
        count++;
    char **kept = memory_zeroed((count + 1) * sizeof *kept);
    for (size_t from = 0, to = 0; from < count; from++) {
        if (!is_for_the_server(environ[from]))
            kept[to++] = environ[from];
    }
    return kept;
}

static void reset_signals(void)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Moves low descriptors out of the way first, in case one of them is another's target. */
static bool take_streams(const int streams[STREAM_COUNT])
{
    int moved[STREAM_COUNT];
    for (int i = 0; i < STREAM_COUNT; i++)
        moved[i] =
            streams[i] < STREAM_COUNT ? fcntl(streams[i], F_DUPFD, STREAM_COUNT) : streams[i];
    for (int i = 0; i < STREAM_COUNT; i++) {
        if (dup2(moved[i], i) < 0)
            return false;
    }
    closefrom(STREAM_COUNT);
    return true;
}

static const char *advice_for(int cause)
{
    /* The program was found a moment ago, so what is missing is its interpreter. */
    return cause == ENOEXEC || cause == ENOENT
               ? "; a script must start with a line like #!/bin/sh, and have LF line ends"
               : "";
}

/* Other threads may have held locks at the fork, so nothing here takes one. posix_spawn would do
 * all of this except restoring the descriptor limit, which a program that uses select() needs to
 * be low. */
static _Noreturn void become_program(const struct launch *launch)
{
    setsid();
    if (take_streams(launch->streams) && chdir(launch->command->folder) == 0) {
        descriptors_restore_limit();
        reset_signals();
        execve(launch->program, launch->command->words, launch->environment);
    }
    int cause = errno;
    files_write(STDERR_FILENO, slice_from_text(strerrordesc_np(cause)));
    files_write(STDERR_FILENO, slice_from_text(advice_for(cause)));
    _exit(CANNOT_RUN);
}

/* Sets errno, and leaves what it opened for the caller to close. */
static bool open_streams(int streams[STREAM_COUNT], int *stderr_reader, struct slice input)
{
    streams[STDIN_FILENO] = memfd_create("records", MFD_CLOEXEC);
    if (streams[STDIN_FILENO] < 0 || !files_write_at(streams[STDIN_FILENO], input, 0))
        return false;
    streams[STDOUT_FILENO] = open("/dev/null", O_WRONLY | O_CLOEXEC);
    int ends[2];
    if (streams[STDOUT_FILENO] < 0 || pipe2(ends, O_CLOEXEC) != 0)
        return false;
    *stderr_reader = ends[0];
    streams[STDERR_FILENO] = ends[1];
    return fcntl(ends[0], F_SETFL, O_NONBLOCK) == 0;
}

/* Sets errno. */
static bool fork_child(struct child *child, const struct launch *launch)
{
    child->pid = fork();
    if (child->pid == 0)
        become_program(launch);
    if (child->pid > 0)
        child->ended_fd = (int)syscall(SYS_pidfd_open, child->pid, 0);
    return child->ended_fd >= 0;
}

bool child_start(struct child *child, const struct command *command, struct slice input,
                 struct error *error)
{
    char *program = command_find_program(command, error);
    if (!program)
        return false;
    struct launch launch = {command, program, make_environment(), {-1, -1, -1}};
    *child = (struct child){.pid = -1, .ended_fd = -1, .stderr_fd = -1};
    bool started =
        (open_streams(launch.streams, &child->stderr_fd, input) && fork_child(child, &launch)) ||
        error_from_errno(error, "cannot run %s", program);
    for (int i = 0; i < STREAM_COUNT; i++)
        files_close_quietly(launch.streams[i]);
    free(launch.environment);
    free(program);

    if (!started && child->pid > 0) {
        child_kill(child);
        child_reap(child);
    } else if (!started) {
        files_close_quietly(child->stderr_fd);
    }
    return started;
}

/* The child stays a zombie, so that its pid cannot go to another process or group. */
bool child_has_succeeded(const struct child *child)
{
    siginfo_t end = {0};
    return waitid(P_PID, (id_t)child->pid, &end, WEXITED | WNOWAIT) == 0 &&
           end.si_code == CLD_EXITED && end.si_status == 0;
}

void child_kill(const struct child *child)
{
    kill(-child->pid, SIGTERM);
    poll(&(struct pollfd){.fd = child->ended_fd, .events = POLLIN}, 1, GRACE_MILLISECONDS);
    kill(child->pid, SIGKILL); /* it may not have made its group yet */
    kill(-child->pid, SIGKILL);
}

int child_reap(const struct child *child)
{
    int status = 0;
    TEMP_FAILURE_RETRY(waitpid(child->pid, &status, 0));
    files_close_quietly(child->ended_fd);
    close(child->stderr_fd);
    return status;
}
