#include "input/datagram/datagram_handler.h"

#include <limits.h>
#include <linux/sock_diag.h>
#include <stdalign.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/diag.h"
#include "base/loss.h"
#include "base/memory.h"
#include "input/datagram/gelf_unpacker.h"
#include "input/rate/excess.h"
#include "input/stream/binary_framing.h"

/* The size of the socket's buffer, where a burst of datagrams waits while the reactor is busy. */
#define RECEIVE_BUFFER (16 << 20)

/* Datagrams wait for the spool only while the socket's buffer has this much room, or is half empty.
 */
#define LEAST_ROOM (8 * MIB)

enum {
    LARGEST_UDP = 1 << 16,
    LARGEST_UNIX = 1 << 18, /* more than a sender's buffer takes by default */
    MOST_A_READ = INTAKE_SCRATCH_SIZE / LARGEST_UDP,
    READS_A_TURN = 64
};

struct datagram_handler {
    struct source source;
    bool is_unix;
    pid_t own_pid;
    bool buffer_is_capped; /* by net.core.rmem_max */
    bool was_paused;       /* since the drops were last counted */
    char host_name[HOST_NAME_MAX + 1];
    uint32_t drops; /* the kernel's count, as last seen */
    struct diag_limit drop_reports;
    struct excess excess;
    struct gelf_unpacker gelf;
    struct event_handler *chunk_timer; /* while GELF messages wait for chunks */
};

struct datagrams {
    struct mmsghdr messages[MOST_A_READ];
    struct iovec spaces[MOST_A_READ];
    struct sockaddr_storage senders[MOST_A_READ];
    /* There is room for the credentials alone, so that no sender can pass descriptors. */
    alignas(struct cmsghdr) char credentials[MOST_A_READ][CMSG_SPACE(sizeof(struct ucred))];
    size_t count;
};

/* Returns whether there may be more. */
static bool receive(const struct datagram_handler *handler, struct datagrams *read)
{
    char *scratch = intake_scratch(handler->source.intake);
    size_t size = handler->is_unix ? LARGEST_UNIX : LARGEST_UDP;
    unsigned wanted = (unsigned)(INTAKE_SCRATCH_SIZE / size);
    for (size_t i = 0; i < wanted; i++) {
        read->spaces[i] = (struct iovec){scratch + i * size, size};
        read->messages[i].msg_hdr =
            (struct msghdr){.msg_name = &read->senders[i],
                            .msg_namelen = sizeof read->senders[i],
                            .msg_iov = &read->spaces[i],
                            .msg_iovlen = 1,
                            .msg_control = read->credentials[i],
                            .msg_controllen = handler->is_unix ? sizeof read->credentials[i] : 0};
    }
    int count = recvmmsg(handler->source.fd, read->messages, wanted, 0, NULL);
    read->count = count > 0 ? (size_t)count : 0;
    return read->count == wanted;
}

/* One datagram, with what decides which run it can share. */
struct datagram {
    struct address peer;
    enum payload payload;
    struct slice bytes;
    bool overflowed;
};

/* Whether this process wrote the datagram, to this socket or to a journald that forwards with the
 * writer's credentials. Taking it in again would make a syslog sink feed itself for ever. */
static bool is_echo(const struct datagram_handler *handler, const struct msghdr *message)
{
    const struct cmsghdr *control = CMSG_FIRSTHDR(message);
    struct ucred sender = {0};
    if (control && control->cmsg_type == SCM_CREDENTIALS)
        memcpy(&sender, CMSG_DATA(control), sizeof sender);
    return sender.pid == handler->own_pid;
}

static struct datagram examine(const struct datagram_handler *handler, const struct datagrams *read,
                               size_t index)
{
    struct slice bytes = {read->spaces[index].iov_base, read->messages[index].msg_len};
    struct datagram datagram = {.payload = PAYLOAD_PICKLE,
                                .overflowed = read->messages[index].msg_hdr.msg_flags & MSG_TRUNC};
    if (is_echo(handler, &read->messages[index].msg_hdr))
        bytes.length = 0;
    datagram.peer = handler->is_unix ? address_from_ipv4((const uint8_t[]){127, 0, 0, 1})
                                     : address_from_socket(&read->senders[index]);
    if (handler->source.input->protocol == PROTOCOL_AUTO ||
        handler->source.input->protocol == PROTOCOL_PYTHON)
        datagram.bytes = binary_framing_pickle_in(bytes);
    if (datagram.bytes.length == 0) {
        datagram.payload = handler->is_unix ? PAYLOAD_LOCAL : PAYLOAD_TEXT;
        datagram.bytes = bytes;
    }
    return datagram;
}

static struct origin origin_of(const struct datagram_handler *handler,
                               const struct datagram *datagram, char peer[ADDRESS_TEXT_SIZE])
{
    struct origin origin = input_origin(handler->source.input, &datagram->peer, peer);
    origin.payload = datagram->payload;
    if (handler->is_unix && origin.host.length == 0)
        origin.host = slice_from_text(handler->host_name);
    return origin;
}

/* Takes the datagrams from `first` on that are of one origin. Returns where it stopped. */
static size_t take_run(struct datagram_handler *handler, const struct datagrams *read, size_t first)
{
    struct datagram leader = examine(handler, read, first);
    if (!handler->is_unix && !input_admits(handler->source.input, &leader.peer))
        return first + 1;
    char peer[ADDRESS_TEXT_SIZE];
    struct origin origin = origin_of(handler, &leader, peer);
    struct frame_output output =
        intake_begin(handler->source.intake, handler->source.input, origin);
    size_t at = first;
    for (; at < read->count; at++) {
        struct datagram datagram = examine(handler, read, at);
        if (datagram.payload != leader.payload ||
            memcmp(&datagram.peer, &leader.peer, sizeof leader.peer) != 0)
            break;
        if (datagram.overflowed)
            frame_output_unfinished(&output, datagram.bytes);
        else if (datagram.payload == PAYLOAD_PICKLE)
            frame_output_add(&output, datagram.bytes);
        else
            gelf_unpacker_feed(&handler->gelf, &datagram.peer, datagram.bytes, handler->is_unix,
                               &output);
    }
    if (input_has_rates(handler->source.input))
        excess_drop(&handler->excess, &leader.peer, output.batch);
    intake_end(handler->source.intake, &output, handler->source.input, origin.peer);
    return at;
}

static void read_memory(int fd, uint32_t memory[SK_MEMINFO_VARS])
{
    socklen_t length = SK_MEMINFO_VARS * sizeof *memory;
    memset(memory, 0, length);
    getsockopt(fd, SOL_SOCKET, SO_MEMINFO, memory, &length);
}

static uint32_t kernel_drops(int fd)
{
    uint32_t memory[SK_MEMINFO_VARS];
    read_memory(fd, memory);
    return memory[SK_MEMINFO_DROPS];
}

static bool is_short_of_room(const struct source *source)
{
    uint32_t memory[SK_MEMINFO_VARS];
    read_memory(source->fd, memory);
    uint32_t size = memory[SK_MEMINFO_RCVBUF];
    return memory[SK_MEMINFO_RMEM_ALLOC] > size - MIN(size / 2, LEAST_ROOM);
}

static const char *cause_of_drops(const struct datagram_handler *handler)
{
    if (handler->was_paused)
        return "came while the spool had no room; revive the sink that lags, or raise spool-size";
    if (handler->buffer_is_capped)
        return "came faster than they could be read; raise the sysctl net.core.rmem_max to "
               "16777216 and restart, or send over TCP";
    return "came faster than they could be read; send over TCP";
}

static void count_drops(struct datagram_handler *handler)
{
    uint32_t dropped = kernel_drops(handler->source.fd) - handler->drops;
    if (dropped == 0)
        return;
    handler->drops += dropped;
    loss_add(LOSS_UDP_OVERRUN, dropped);
    diag_limited(&handler->drop_reports, DIAG_WARNING,
                 "the kernel dropped %u datagrams for input \"%s\", which %s", dropped,
                 handler->source.input->name, cause_of_drops(handler));
}

static void on_chunk_timer(void *context)
{
    struct datagram_handler *handler = context;
    /*
     * Messages do not age while reading is paused, since their chunks may be waiting in the socket.
     */
    if (!handler->source.paused)
        gelf_chunks_age(&handler->gelf.chunks);
    if (handler->gelf.chunks.count)
        reactor_set_timer(handler->chunk_timer, SECOND);
    else
        reactor_remove(&handler->chunk_timer);
}

static void watch_chunks(struct datagram_handler *handler)
{
    if (handler->gelf.chunks.count == 0 || handler->chunk_timer)
        return;
    handler->chunk_timer =
        reactor_on_timer(intake_reactor(handler->source.intake), on_chunk_timer, handler);
    reactor_set_timer(handler->chunk_timer, SECOND);
}

static void on_input(void *context)
{
    struct datagram_handler *handler = CONTAINER_OF(context, struct datagram_handler, source);
    bool more = true;
    for (unsigned i = 0; more && i < READS_A_TURN && intake_may_read(&handler->source); i++) {
        struct datagrams read;
        more = receive(handler, &read);
        for (size_t at = 0; at < read.count;)
            at = take_run(handler, &read, at);
    }
    watch_chunks(handler);
    handler->was_paused |= handler->source.paused;
    count_drops(handler);
    handler->was_paused = handler->source.paused;
}

static void drain(struct source *source)
{
    on_input(source);
}

static void close_handler(struct source *source)
{
    struct datagram_handler *handler = CONTAINER_OF(source, struct datagram_handler, source);
    count_drops(handler);
    excess_release(&handler->excess);
    gelf_unpacker_free(&handler->gelf);
    reactor_remove(&handler->chunk_timer);
    intake_remove(source);
    free(handler);
}

/* Returns whether the kernel granted all of it. */
static bool enlarge_buffer(int fd)
{
    int size = RECEIVE_BUFFER;
    socklen_t length = sizeof size;
    if (setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &size, length) != 0)
        setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &size, length);
    /* The kernel doubles what it grants, to allow for its bookkeeping. */
    return getsockopt(fd, SOL_SOCKET, SO_RCVBUF, &size, &length) == 0 && size / 2 >= RECEIVE_BUFFER;
}

struct source *datagram_handler_start(struct intake *intake, const struct input *input, int fd,
                                      bool is_unix)
{
    static const struct source_ops ops = {
        .drain = drain, .close = close_handler, .is_short_of_room = is_short_of_room};
    struct datagram_handler *handler = memory_zeroed(sizeof *handler);
    handler->excess.source = &handler->source;
    handler->own_pid = getpid();
    handler->is_unix = is_unix;
    handler->buffer_is_capped = !enlarge_buffer(fd);
    handler->drops = kernel_drops(fd);
    gethostname(handler->host_name, sizeof handler->host_name - 1);
    if (is_unix)
        setsockopt(fd, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int));
    intake_add(intake, &handler->source, &ops, input, fd, on_input);
    return &handler->source;
}
