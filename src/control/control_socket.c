#include "control/control_socket.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/queue.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/files.h"
#include "base/memory.h"
#include "net/unix_socket.h"

#define LONGEST_REQUEST (64 * KIB)
#define TIME_LIMIT (10 * SECOND)
#define BACK_OFF (100 * MILLISECOND)

enum { MOST_CLIENTS = 16 };

struct client {
    LIST_ENTRY(client) link;
    struct control_socket *control;
    int fd;
    struct event_handler *io;
    struct event_handler *timer;
    struct buffer bytes; /* the request, and then the answer */
};

struct control_socket {
    struct reactor *reactor;
    const struct control_command *commands;
    void *context;
    char *path;
    int fd;
    struct event_handler *acceptor;
    struct event_handler *back_off_timer;
    LIST_HEAD(, client) clients;
    size_t client_count;
};

char *control_socket_path(const char *state_dir)
{
    return memory_printf("%s/control.sock", state_dir);
}

static void drop_client(void *context)
{
    struct client *client = context;
    LIST_REMOVE(client, link);
    client->control->client_count--;
    reactor_remove(&client->io);
    reactor_remove(&client->timer);
    files_close_quietly(client->fd);
    buffer_free(&client->bytes);
    free(client);
}

static void on_output(void *context)
{
    struct client *client = context;
    ssize_t sent = send(client->fd, client->bytes.data, client->bytes.length, MSG_NOSIGNAL);
    if (sent > 0)
        buffer_drop_front(&client->bytes, (size_t)sent);
    if (client->bytes.length == 0 || (sent < 0 && errno != EAGAIN && errno != EINTR))
        drop_client(client);
}

static bool may_change(int fd)
{
    struct ucred peer;
    socklen_t length = sizeof peer;
    return getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &length) == 0 &&
           (peer.uid == 0 || peer.uid == geteuid());
}

static void hand_over(struct client *client, const struct control_command *command,
                      const char *argument, struct buffer *text)
{
    struct error error;
    if (command->adopt(client->control->context, argument, client->fd, &error))
        client->fd = -1;
    else
        buffer_printf(text, "%s\n", error.text);
}

static enum control_outcome run_request(struct client *client, char *request, struct buffer *text)
{
    char *argument = request + strcspn(request, " ");
    if (*argument)
        *argument++ = '\0';
    const struct control_command *command = client->control->commands;
    while (command->name && strcmp(command->name, request) != 0)
        command++;
    if (!command->name)
        buffer_printf(text, "the running server does not know that command; restart it\n");
    else if (command->changes && !may_change(client->fd))
        buffer_printf(text, "only root and the server's own user may do that; use sudo\n");
    else if (command->adopt)
        hand_over(client, command, argument, text);
    else
        return command->run(client->control->context, argument, text);
    return CONTROL_FAILED;
}

static void answer(struct client *client)
{
    struct buffer text = {0};
    enum control_outcome outcome = run_request(client, client->bytes.data, &text);
    if (client->fd < 0) {
        drop_client(client);
        return;
    }
    client->bytes.length = 0;
    buffer_append(&client->bytes, control_outcome_line(outcome));
    buffer_append(&client->bytes, buffer_slice(&text));
    buffer_free(&text);
    reactor_remove(&client->io);
    client->io = reactor_on_output(client->control->reactor, client->fd, on_output, client);
    reactor_set_timer(client->timer, TIME_LIMIT);
}

static void on_input(void *context)
{
    struct client *client = context;
    char *room = buffer_reserve(&client->bytes, 4 * KIB);
    ssize_t got = recv(client->fd, room, 4 * KIB, 0);
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (got <= 0 || client->bytes.length > LONGEST_REQUEST) {
        drop_client(client);
        return;
    }
    client->bytes.length += (size_t)got;
    char *end = memchr(room, '\n', (size_t)got);
    if (end) {
        *end = '\0';
        answer(client);
    }
}

static void on_connection(void *context)
{
    struct control_socket *control = context;
    int fd = control->client_count < MOST_CLIENTS
                 ? accept4(control->fd, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC)
                 : -1;
    if (fd < 0) {
        reactor_suspend(control->acceptor);
        reactor_set_timer(control->back_off_timer, BACK_OFF);
        return;
    }
    struct client *client = memory_zeroed(sizeof *client);
    client->control = control;
    client->fd = fd;
    client->io = reactor_on_input(control->reactor, fd, on_input, client);
    client->timer = reactor_on_timer(control->reactor, drop_client, client);
    reactor_set_timer(client->timer, TIME_LIMIT);
    LIST_INSERT_HEAD(&control->clients, client, link);
    control->client_count++;
}

static void on_back_off_timer(void *context)
{
    struct control_socket *control = context;
    reactor_resume(control->acceptor);
}

struct control_socket *control_socket_open(struct reactor *reactor, const char *state_dir,
                                           const struct control_command *commands, void *context,
                                           struct error *error)
{
    char *path = control_socket_path(state_dir);
    int fd = unix_socket_bind(path, SOCK_STREAM, 0660);
    if (fd < 0 || listen(fd, SOMAXCONN) != 0) {
        error->code = errno;
        unix_socket_explain(error, path);
        files_close_quietly(fd);
        free(path);
        return NULL;
    }
    struct control_socket *control = memory_zeroed(sizeof *control);
    *control = (struct control_socket){
        .reactor = reactor, .commands = commands, .context = context, .path = path, .fd = fd};
    control->acceptor = reactor_on_input(reactor, fd, on_connection, control);
    control->back_off_timer = reactor_on_timer(reactor, on_back_off_timer, control);
    return control;
}

void control_socket_close(struct control_socket *control)
{
    if (!control)
        return;
    for (struct client *client = LIST_FIRST(&control->clients), *next; client; client = next) {
        next = LIST_NEXT(client, link);
        drop_client(client);
    }
    reactor_remove(&control->back_off_timer);
    reactor_remove(&control->acceptor);
    unlink(control->path);
    close(control->fd);
    free(control->path);
    free(control);
}
