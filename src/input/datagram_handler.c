#include "input/datagram_handler.h"

#include <stdlib.h>
#include <sys/socket.h>

#include "base/address.h"
#include "base/memory.h"

enum {
    LARGEST_DATAGRAM = 1 << 16,
    DATAGRAMS_A_READ = INTAKE_SCRATCH_SIZE / LARGEST_DATAGRAM,
    READS_A_TURN = 32
};

struct datagram_handler {
    struct source source;
    const struct input *input;
};

struct datagrams {
    struct mmsghdr messages[DATAGRAMS_A_READ];
    struct iovec spaces[DATAGRAMS_A_READ];
    struct sockaddr_storage senders[DATAGRAMS_A_READ];
    size_t count;
};

static void receive(const struct source *source, struct datagrams *read)
{
    char *scratch = intake_scratch(source->intake);
    for (size_t i = 0; i < DATAGRAMS_A_READ; i++) {
        read->spaces[i] = (struct iovec){scratch + i * LARGEST_DATAGRAM, LARGEST_DATAGRAM};
        read->messages[i].msg_hdr = (struct msghdr){.msg_name = &read->senders[i],
                                                    .msg_namelen = sizeof read->senders[i],
                                                    .msg_iov = &read->spaces[i],
                                                    .msg_iovlen = 1};
    }
    int count = recvmmsg(source->fd, read->messages, DATAGRAMS_A_READ, 0, NULL);
    read->count = count > 0 ? (size_t)count : 0;
}

static struct slice without_line_end(struct slice text)
{
    while (text.length && memchr("\r\n", text.data[text.length - 1], sizeof "\r\n"))
        text.length--;
    return text;
}

/* Takes the datagrams from `first` on that share a sender, as one run. Returns where it stopped. */
static size_t take_run(const struct datagram_handler *handler, const struct datagrams *read,
                       size_t first)
{
    struct intake *intake = handler->source.intake;
    struct address sender = address_from_socket(&read->senders[first]);
    char peer[ADDRESS_TEXT_SIZE];
    struct origin origin = input_origin(handler->input, address_format(&sender, peer));
    struct frame_output output = intake_begin(intake, handler->input, origin);
    size_t at = first;
    for (; at < read->count; at++) {
        struct address from = address_from_socket(&read->senders[at]);
        if (memcmp(&from, &sender, sizeof from) != 0)
            break;
        struct slice datagram = {read->spaces[at].iov_base, read->messages[at].msg_len};
        frame_output_add(&output, without_line_end(datagram));
    }
    intake_end(intake, &output, handler->input, origin.peer);
    return at;
}

static void on_input(void *context)
{
    struct datagram_handler *handler = CONTAINER_OF(context, struct datagram_handler, source);
    for (unsigned i = 0; i < READS_A_TURN && intake_may_read(&handler->source); i++) {
        struct datagrams read;
        receive(&handler->source, &read);
        for (size_t at = 0; at < read.count;)
            at = take_run(handler, &read, at);
        if (read.count < DATAGRAMS_A_READ)
            break;
    }
}

/* There is nobody to tell, so it reads on until it is closed. */
static void drain(struct source *source)
{
    (void)source;
}

static void close_handler(struct source *source)
{
    intake_remove(source);
    free(CONTAINER_OF(source, struct datagram_handler, source));
}

void datagram_handler_start(struct intake *intake, const struct input *input, int fd)
{
    static const struct source_ops ops = {drain, close_handler};
    struct datagram_handler *handler = memory_zeroed(sizeof *handler);
    handler->input = input;
    intake_add(intake, &handler->source, &ops, fd, on_input);
}
