#include "cli/tail_client.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <unistd.h>

#include "base/diag.h"
#include "base/files.h"
#include "base/memory.h"
#include "base/spelling.h"
#include "cli/control_client.h"
#include "control/control_socket.h"
#include "record/format/csv.h"

#define READ_SIZE (256 * KIB)

enum { RETRY_MILLISECONDS = 50 };

enum outcome { GO_ON, SERVER_GONE, READER_GONE, FAILED };

struct client {
    const char *state_dir;
    struct tail_request request; /* moves on with each packet */
    struct buffer spool_id;
    struct buffer received;
    bool is_following; /* on this connection */
    bool has_followed;
};

/* Waits for input on `fd`, which may be -1. poll also reports when the output is closed. */
static enum outcome wait_for_input(int fd, int milliseconds)
{
    struct pollfd watched[] = {{.fd = STDOUT_FILENO}, {.fd = fd, .events = POLLIN}};
    while (poll(watched, COUNT_OF(watched), milliseconds) < 0 && errno == EINTR)
        continue;
    return watched[0].revents ? READER_GONE : GO_ON;
}

static enum outcome receive(struct client *client, int fd)
{
    if (wait_for_input(fd, -1) == READER_GONE)
        return READER_GONE;
    ssize_t got = read(fd, buffer_reserve(&client->received, READ_SIZE), READ_SIZE);
    if (got <= 0)
        return SERVER_GONE;
    client->received.length += (size_t)got;
    return GO_ON;
}

static void warn(const struct client *client, const struct tail_packet *packet)
{
    if (packet->missed)
        diag(DIAG_WARNING, "missed %" PRIu64 " record%s that the spool no longer held%s",
             packet->missed, spelling_plural(packet->missed),
             client->request.query.length ? ", matching or not" : "");
    if (packet->flags & TAIL_MAYBE_MORE)
        diag(DIAG_WARNING, "may have missed records from before the server's latest start");
    command_warn_of_undecided(packet->undecided);
}

static enum outcome print_packet(struct client *client, const struct tail_packet *packet,
                                 struct error *error)
{
    if (packet->flags & TAIL_FAILED) {
        error_set(error, "%.*s", SLICE_PRINTF(packet->text));
        return FAILED;
    }
    warn(client, packet);
    if (!files_write(STDOUT_FILENO, packet->text)) {
        error_from_errno(error, "cannot print the records");
        return error->code == EPIPE ? READER_GONE : FAILED;
    }
    client->spool_id.length = 0;
    buffer_append(&client->spool_id, packet->spool_id);
    client->request.spool_id = buffer_slice(&client->spool_id);
    client->request.position = packet->position;
    return GO_ON;
}

/* Prints the whole packets that have been received. A refusal stays in the buffer. */
static enum outcome print_received(struct client *client, struct error *error)
{
    struct slice rest = buffer_slice(&client->received);
    if (!client->is_following && slice_starts_with(rest, control_outcome_line(CONTROL_DONE))) {
        /* If this cannot be printed, the records cannot either, and that is reported. */
        if (!client->has_followed && slice_is_keyword(slice_trim(client->request.format), "csv"))
            files_write(STDOUT_FILENO, SLICE(FORMAT_CSV_HEAD "\n"));
        client->is_following = client->has_followed = true;
        rest = slice_after(rest, control_outcome_line(CONTROL_DONE).length);
    }
    enum outcome outcome = GO_ON;
    struct tail_packet packet;
    while (outcome == GO_ON && client->is_following && tail_packet_take(&rest, &packet))
        outcome = print_packet(client, &packet, error);
    buffer_drop_front(&client->received, client->received.length - rest.length);
    return outcome;
}

static enum outcome listen_to(struct client *client, int fd, struct error *error)
{
    enum outcome outcome = GO_ON;
    while (outcome == GO_ON && (outcome = receive(client, fd)) == GO_ON)
        outcome = print_received(client, error);
    if (outcome != SERVER_GONE || client->is_following)
        return outcome;
    struct slice answer = buffer_slice(&client->received);
    if (!slice_starts_with(answer, control_outcome_line(CONTROL_FAILED))) {
        error_set(error, "the server stopped before it answered");
        return SERVER_GONE;
    }
    answer = slice_trim(slice_after(answer, control_outcome_line(CONTROL_FAILED).length));
    error_set(error, "%.*s", SLICE_PRINTF(answer));
    return FAILED;
}

static enum outcome follow_one_server(struct client *client, struct error *error)
{
    client->is_following = false;
    client->received.length = 0;
    struct buffer line = {0};
    buffer_append(&line, SLICE("tail "));
    tail_request_write(&client->request, &line);
    int fd = control_client_send(client->state_dir, buffer_text(&line), error);
    buffer_free(&line);
    if (fd < 0)
        return SERVER_GONE;
    enum outcome outcome = listen_to(client, fd, error);
    close(fd);
    return outcome;
}

bool tail_client_run(const char *state_dir, const struct tail_request *request, struct error *error)
{
    struct client client = {.state_dir = state_dir, .request = *request};
    enum outcome outcome = GO_ON;
    while (outcome == GO_ON) {
        outcome = follow_one_server(&client, error);
        if (outcome != SERVER_GONE || !client.has_followed)
            break;
        if (client.is_following)
            diag(DIAG_INFO, "the server has stopped; carrying on when it has restarted");
        outcome = wait_for_input(-1, RETRY_MILLISECONDS);
    }
    buffer_free(&client.received);
    buffer_free(&client.spool_id);
    return outcome == READER_GONE;
}
