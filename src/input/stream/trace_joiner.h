/* Joins the lines of a stack trace to the record before them, in a stream whose records end
 * in a newline. The lines of an indented JSON object join its opening brace likewise. That record
 * normally goes straight into the batch, and is taken back only if a line continues it, or if there
 * is reason to expect one in the next read. It does no I/O. */
#pragma once

#include "input/stream/frame_output.h"
#include "input/stream/line_search.h"

/* Starts zeroed. The open record, if there is one, is either placed or held. */
struct trace_joiner {
    size_t placed;      /* its length, while it is the batch's last frame */
    struct buffer held; /* holds no memory while it is empty */
    size_t doubtful; /* the length of its last lines, if they may yet prove records of their own */
    uint8_t doubtful_lines;
    bool takes_indent;   /* its last line is of a trace, or may open one */
    bool has_paused;     /* some record has been the last to arrive */
    bool came_in_pieces; /* it took more than one read */
    uint8_t blanks;      /* the empty lines since */
    uint8_t waits_left;  /* so many more records wait, because the sender has sent a trace */
};

/* Adds a line, to the open record or as a new one. Only one that ends in a newline stays open. */
void trace_joiner_add(struct trace_joiner *joiner, struct slice line, enum text_style end,
                      struct frame_output *output);

/* The batch's last frame, of that length, is now the open record. None may be held. */
void trace_joiner_note_placed(struct trace_joiner *joiner, size_t length);

void trace_joiner_add_blank(struct trace_joiner *joiner, struct frame_output *output);

/* Ends the open record. Call it before any frame is added in another way. */
void trace_joiner_close(struct trace_joiner *joiner, struct frame_output *output);

/* The bytes in hand are used up but for `rest`, so the open record is now either held or ended. */
void trace_joiner_pause(struct trace_joiner *joiner, struct slice rest,
                        struct frame_output *output);
