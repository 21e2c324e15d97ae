/* The messages that `send` has read and not yet delivered. Their positions count from 0. */
#pragma once

#include <stdint.h>

#include "base/buffer.h"
#include "base/error.h"

/* Starts zeroed. */
struct line_queue {
    uint64_t first;
    uint64_t end;

    /* The rest is private. */
    struct buffer unfinished; /* a line with no end yet */
    struct buffer entries;    /* a time and a counted string for each message */
    size_t first_offset;
    uint64_t next;
    size_t next_offset;
};

struct queued_line {
    uint64_t position;
    int64_t time; /* when it was read */
    struct slice text;
};

void line_queue_free(struct line_queue *queue);

void line_queue_add(struct line_queue *queue, struct slice message);

/*
 * Adds the lines that `bytes` complete, except empty ones. Fails at a line that is too long for any
 * server.
 */
bool line_queue_add_lines(struct line_queue *queue, struct slice bytes, struct error *error);

/* Adds the last line, if it had no end. */
void line_queue_end_input(struct line_queue *queue);

/* Whether the input so far stops within a line. */
bool line_queue_is_mid_line(const struct line_queue *queue);

/* Whether the caller should read more input. Obeying this bounds the queue's memory. */
bool line_queue_has_room(const struct line_queue *queue);

/* The next message to send, if there is one. It is valid until the queue changes. */
bool line_queue_peek(const struct line_queue *queue, struct queued_line *line);
void line_queue_advance(struct line_queue *queue);

/* Makes the oldest message the next to send. */
void line_queue_rewind(struct line_queue *queue);

/* Forgets all the messages, sent or not. */
void line_queue_clear(struct line_queue *queue);

/* Forgets the messages before `position`, which have been sent. */
void line_queue_release(struct line_queue *queue, uint64_t position);
