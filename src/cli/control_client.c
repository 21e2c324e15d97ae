#include "cli/control_client.h"

#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/decimal.h"
#include "base/diag.h"
#include "base/files.h"
#include "base/memory.h"
#include "control/control_socket.h"
#include "net/unix_socket.h"
#include "record/reading.h"

enum { PATIENCE_SECONDS = 30 };
#define PATIENCE_FOR_LAG (50 * MILLISECOND)

static void explain_failure(const char *state_dir, struct error *error)
{
    if (errno == ENOENT || errno == ECONNREFUSED) {
        error_set(error, "logpond is not running with state-dir %s", state_dir);
        error->code = ESRCH;
        return;
    }
    error_from_errno(error, "cannot reach the server through its socket in %s", state_dir);
    if (error->code == EACCES)
        error_add_fix(error, "use sudo, or join the server's group (adm, for the system service)");
}

static int send_request(const char *state_dir, const char *request, int flags, struct error *error)
{
    char *path = control_socket_path(state_dir);
    char *line = memory_printf("%s\n", request);
    int fd = unix_socket_connect(path, SOCK_STREAM | flags);
    if (fd < 0 || send(fd, line, strlen(line), MSG_NOSIGNAL) < 0) {
        explain_failure(state_dir, error);
        files_close_quietly(fd);
        fd = -1;
    }
    free(line);
    free(path);
    return fd;
}

int control_client_send(const char *state_dir, const char *request, struct error *error)
{
    return send_request(state_dir, request, 0, error);
}

struct lag_question control_client_ask_lag(const char *state_dir, const char *sink)
{
    char *request = memory_printf("behind-since %s", sink);
    int fd = state_dir ? send_request(state_dir, request, SOCK_NONBLOCK, &(struct error){0}) : -1;
    free(request);
    return (struct lag_question){fd, clock_steady() + PATIENCE_FOR_LAG};
}

int64_t control_client_take_lag(struct lag_question question)
{
    if (question.fd < 0)
        return NEVER;
    int64_t left = MAX(question.deadline - clock_steady(), 0);
    poll(&(struct pollfd){.fd = question.fd, .events = POLLIN}, 1, (int)(left / MILLISECOND));
    char bytes[32];
    ssize_t got = recv(question.fd, bytes, sizeof bytes, 0);
    files_close_quietly(question.fd);
    struct slice answer = {bytes, (size_t)MAX(got, 0)};
    uint64_t since = 0;
    return reading_take_text(&answer, control_outcome_line(CONTROL_DONE)) &&
                   decimal_parse(slice_trim(answer), INT64_MAX, &since)
               ? (int64_t)since
               : NEVER;
}

static bool read_answer(int fd, struct buffer *answer, struct error *error)
{
    struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    setsockopt(fd, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    ssize_t got;
    while ((got = recv(fd, buffer_reserve(answer, 64 * KIB), 64 * KIB, 0)) > 0)
        answer->length += (size_t)got;
    if (got < 0 && errno == EAGAIN)
        return error_set(error, "the server gave no answer within %d seconds", PATIENCE_SECONDS);
    return (got == 0 && answer->length >= 2 && answer->data[answer->length - 1] == '\n') ||
           error_set(error, "the server stopped before it answered");
}

/* The error is the last line of the first paragraph. Mistakes may precede it, and an example
 * follow. */
static void print_complaint(const char *text)
{
    const char *line = text;
    const char *end = strchrnul(line, '\n');
    while (*end && end[1] && end[1] != '\n') {
        line = end + 1;
        end = strchrnul(line, '\n');
    }
    diag_lines(slice_between(text, line));
    diag(DIAG_ERROR, "%.*s", (int)(end - line), line);
    diag_lines(slice_from_text(*end ? end + 1 : end));
}

enum exit_status control_client_ask(const char *state_dir, const char *request, bool is_report,
                                    struct error *error)
{
    *error = (struct error){0};
    int fd = control_client_send(state_dir, request, error);
    struct buffer answer = {0};
    enum exit_status status = EXIT_FAILED;
    if (fd >= 0 && read_answer(fd, &answer, error)) {
        status = (enum exit_status)(answer.data[0] - '0');
        if (status == EXIT_DONE || is_report)
            fwrite(answer.data + 2, 1, answer.length - 2, stdout);
        else
            print_complaint(buffer_text(&answer) + 2);
    }
    files_close_quietly(fd);
    buffer_free(&answer);
    return status;
}

enum exit_status control_client_run(const struct invocation *invocation, const char *request,
                                    bool is_report)
{
    struct configuration *configuration = command_skim_configuration(invocation);
    if (!configuration)
        return command_has_no_configuration(invocation) ? EXIT_FAILED : EXIT_USAGE;
    struct error error;
    enum exit_status status =
        control_client_ask(configuration->server.state_dir, request, is_report, &error);
    if (*error.text)
        diag(DIAG_ERROR, "%s", error.text);
    configuration_free(configuration);
    return status;
}
