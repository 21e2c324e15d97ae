#include "control/tail_stream.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/memory.h"
#include "control/control_socket.h"
#include "control/tail_protocol.h"
#include "query/statement.h"
#include "record/format/format.h"

#define PACKET_SIZE (64 * KIB)

/* In a flood with few matches, a line waits no longer than this for others to join it. */
#define LONGEST_HOLD (10 * MILLISECOND)

struct tail_stream {
    int fd;
    struct statement *statement;
    struct stage_runner *stages;
    struct format *format;
    struct formatter *formatter;
    struct follower *follower;
    _Atomic int64_t blocked_since;

    struct tail_packet packet; /* the next one */
    struct buffer text;
    struct buffer encoded;
    int64_t sent_at;
};

static bool parse_request(struct tail_stream *stream, const struct tail_request *request,
                          struct error *error)
{
    char *query = slice_to_text(request->query);
    char *format = slice_to_text(request->format);
    stream->statement = statement_parse_live(query, NULL, error);
    if (stream->statement)
        stream->format = format_parse(format, error);
    free(format);
    free(query);
    return stream->format != NULL;
}

static void begin(struct tail_stream *stream, struct spool *spool, struct generations *generations,
                  const struct tail_request *request)
{
    char *id = request->spool_id.length ? slice_to_text(request->spool_id) : NULL;
    stream->follower =
        follower_new(spool, generations, statement_filter(stream->statement),
                     (struct follower_start){
                         .recent = request->recent, .spool_id = id, .position = request->position});
    stream->stages = stage_runner_new(stream->statement);
    follower_refine(stream->follower, stage_runner_refine, stream->stages);
    stream->formatter = formatter_new(
        stream->format, (struct format_options){.zone = zone_local(), .colour = request->colour});
    stream->packet.spool_id = slice_from_text(spool_id(spool));
    free(id);
}

struct tail_stream *tail_stream_new(struct spool *spool, struct generations *generations, int fd,
                                    const char *argument, struct error *error)
{
    struct tail_stream *stream = memory_zeroed(sizeof *stream);
    stream->fd = fd;
    stream->blocked_since = NEVER;
    struct tail_request request;
    struct buffer storage = {0};
    if (tail_request_read(argument, &request, &storage, error) &&
        parse_request(stream, &request, error)) {
        begin(stream, spool, generations, &request);
    } else {
        tail_stream_free(stream);
        stream = NULL;
    }
    buffer_free(&storage);
    return stream;
}

void tail_stream_free(struct tail_stream *stream)
{
    if (!stream)
        return;
    follower_free(stream->follower);
    formatter_free(stream->formatter);
    format_free(stream->format);
    stage_runner_free(stream->stages);
    statement_free(stream->statement);
    buffer_free(&stream->text);
    buffer_free(&stream->encoded);
    free(stream);
}

static bool send_all(struct tail_stream *stream, struct slice bytes)
{
    while (bytes.length) {
        ssize_t sent = send(stream->fd, bytes.data, bytes.length, MSG_NOSIGNAL | MSG_DONTWAIT);
        if (sent >= 0) {
            bytes = slice_after(bytes, (size_t)sent);
        } else if (errno == EAGAIN) {
            stream->blocked_since = clock_steady();
            poll(&(struct pollfd){.fd = stream->fd, .events = POLLOUT}, 1, -1);
            stream->blocked_since = NEVER;
        } else if (errno != EINTR) {
            return false;
        }
    }
    return true;
}

/* An empty packet is sent too: without its position, the client would see a gap after a crash. */
static bool send_packet(struct tail_stream *stream)
{
    struct tail_packet *packet = &stream->packet;
    packet->text = buffer_slice(&stream->text);
    packet->undecided = follower_take_undecided(stream->follower);
    stream->encoded.length = 0;
    tail_packet_write(packet, &stream->encoded);
    stream->text.length = 0;
    packet->missed = 0;
    packet->flags = 0;
    stream->sent_at = clock_steady();
    return send_all(stream, buffer_slice(&stream->encoded));
}

/* A gap starts a new packet, so that its notice appears in the right place among the lines. But a
 * thinned backlog has a gap after every record, so further gaps are added to the packet's first. */
static bool note_gap(struct tail_stream *stream, const struct follower_news *news)
{
    if (stream->text.length && !stream->packet.missed && !send_packet(stream))
        return false;
    stream->packet.missed += news->missed;
    stream->packet.flags |= news->maybe_more ? TAIL_MAYBE_MORE : 0;
    return true;
}

static void report_failure(struct tail_stream *stream, const struct error *error)
{
    if (!send_packet(stream))
        return;
    buffer_append(&stream->text, slice_from_text(error->text));
    stream->packet.flags = TAIL_FAILED;
    send_packet(stream);
}

/* Returns whether to go on. */
static bool take_step(struct tail_stream *stream)
{
    struct follower_news news;
    struct error error;
    enum follower_step step = follower_next(stream->follower, &news, &error);
    if (step == FOLLOWER_MISSED && !note_gap(stream, &news))
        return false;
    stream->packet.position = follower_position(stream->follower);
    switch (step) {
    case FOLLOWER_RECORD:
        formatter_append(stream->formatter, news.record, &stream->text);
        buffer_append_byte(&stream->text, '\n');
        return stream->text.length < PACKET_SIZE || send_packet(stream);
    case FOLLOWER_MISSED:
        return true;
    case FOLLOWER_BUSY:
        return clock_steady() < stream->sent_at + LONGEST_HOLD || send_packet(stream);
    case FOLLOWER_CAUGHT_UP:
        if (!send_packet(stream))
            return false;
        follower_wait(stream->follower, NEVER);
        return true;
    case FOLLOWER_FINISHED:
        send_packet(stream);
        break;
    case FOLLOWER_FAILED:
        report_failure(stream, &error);
        break;
    case FOLLOWER_STOPPED:
        break;
    }
    return false;
}

void tail_stream_run(struct tail_stream *stream)
{
    if (!send_all(stream, control_outcome_line(CONTROL_DONE)))
        return;
    while (take_step(stream))
        continue;
}

void tail_stream_stop(struct tail_stream *stream)
{
    follower_stop(stream->follower);
    shutdown(stream->fd, SHUT_RDWR);
}

int64_t tail_stream_blocked_since(const struct tail_stream *stream)
{
    return stream->blocked_since;
}
