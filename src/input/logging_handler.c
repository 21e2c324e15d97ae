#include "input/logging_handler.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include "base/memory.h"
#include "input/text_framing.h"

/* One read a turn, so that a flood cannot keep the reactor from a quiet sender. */
#define READ_SIZE (128 * KIB)

/* An unfinished frame up to this size is copied in front of the next read. A longer one stays put,
 * and reads are added to it, so that it is not copied again and again. */
#define CARRY_SIZE (4 * KIB)

/* The most that a sender's kernel holds for it, by Linux's default. */
#define SENDER_BUFFER (4 * MIB)

struct logging_handler {
    struct source source;
    const struct input *input;
    struct origin origin;
    char peer[ADDRESS_TEXT_SIZE];
    struct text_framing framing;
    struct buffer unfinished;
    uint64_t allowance; /* bytes that it may still read: endless until the server stops */
};

static void close_handler(struct source *source)
{
    struct logging_handler *handler = CONTAINER_OF(source, struct logging_handler, source);
    if (handler->unfinished.length) {
        struct frame_output output = intake_begin(source->intake, handler->input, handler->origin);
        text_framing_finish(&handler->framing, buffer_slice(&handler->unfinished), &output);
        intake_end(source->intake, &output, handler->input, handler->origin.peer);
    }
    buffer_free(&handler->unfinished);
    intake_remove(source);
    free(handler);
}

/* Puts the unfinished frame and a fresh read side by side. There is room before `fresh`. */
static struct slice join_unfinished(struct buffer *unfinished, char *fresh, size_t length)
{
    if (unfinished->length > CARRY_SIZE) {
        buffer_append_bytes(unfinished, fresh, length);
        return buffer_slice(unfinished);
    }
    if (unfinished->length)
        memcpy(fresh - unfinished->length, unfinished->data, unfinished->length);
    return slice_between(fresh - unfinished->length, fresh + length);
}

static void keep_unfinished(struct buffer *unfinished, struct slice rest)
{
    if (rest.length && rest.data == unfinished->data) {
        unfinished->length = rest.length;
        return;
    }
    struct buffer kept = {0};
    buffer_append(&kept, rest);
    buffer_free(unfinished);
    *unfinished = kept;
}

static void take_bytes(struct logging_handler *handler, char *fresh, size_t length)
{
    struct intake *intake = handler->source.intake;
    struct slice bytes = join_unfinished(&handler->unfinished, fresh, length);
    struct frame_output output = intake_begin(intake, handler->input, handler->origin);
    size_t used = text_framing_cut(&handler->framing, bytes, &output);
    intake_end(intake, &output, handler->input, handler->origin.peer);
    keep_unfinished(&handler->unfinished, slice_after(bytes, used));
}

static void on_input(void *context)
{
    struct logging_handler *handler = CONTAINER_OF(context, struct logging_handler, source);
    if (!intake_may_read(&handler->source))
        return;
    char *fresh = intake_scratch(handler->source.intake) + CARRY_SIZE;
    ssize_t got = recv(handler->source.fd, fresh, READ_SIZE, 0);
    if (got < 0 && (errno == EAGAIN || errno == EINTR))
        return;
    if (got > 0)
        take_bytes(handler, fresh, (size_t)got);
    if (got <= 0 || (uint64_t)got > handler->allowance)
        close_handler(&handler->source);
    else
        handler->allowance -= (uint64_t)got;
}

static void drain(struct source *source)
{
    struct logging_handler *handler = CONTAINER_OF(source, struct logging_handler, source);
    int waiting = 0;
    ioctl(source->fd, FIONREAD, &waiting);
    handler->allowance = (uint64_t)waiting + SENDER_BUFFER;
    /* A sender that watches for this stops at the end of a record, and keeps the next. */
    shutdown(source->fd, SHUT_WR);
}

void logging_handler_start(struct intake *intake, const struct input *input, int fd,
                           const struct address *peer)
{
    static const struct source_ops ops = {drain, close_handler};
    struct logging_handler *handler = memory_zeroed(sizeof *handler);
    handler->input = input;
    handler->origin = input_origin(input, address_format(peer, handler->peer));
    handler->allowance = UINT64_MAX;
    intake_add(intake, &handler->source, &ops, fd, on_input);
    /* At once, so that a script's one-record connections keep the order they were made in. */
    on_input(&handler->source);
}
