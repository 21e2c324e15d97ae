/* Cuts a stretch of a followed file into records. Nothing is kept between calls but the position:
 * a record that may not be complete is left in the file, and cut again with what follows. So a
 * restart can fall anywhere. It does no I/O. */
#pragma once

#include "input/file/container_line.h"
#include "input/stream/trace_joiner.h"

/* Starts zeroed. */
struct file_position {
    uint64_t offset;  /* all before it has been taken */
    bool is_skipping; /* it is within a line that has been cut */
    bool is_container_log;
    struct stream_position {
        uint64_t offset; /* the same for one stream, which may be ahead of the other */
        bool is_skipping;
    } streams[CONTAINER_STREAMS];
};

/* A text of this length is enough to move the position on, whatever it holds. */
static inline size_t line_cutter_window(size_t limit)
{
    return 3 * limit + ((size_t)1 << 20);
}

/* `text` starts at the position's offset. The output's state says whether the last record waits for
 * a trace. In STREAM_FLOWING it always waits, in STREAM_PAUSED only if its trace has begun, and
 * from STREAM_SILENT on never. STREAM_CLOSED also takes a line that has not ended.
 *
 * The frames are entries for a container's log, and otherwise lines. Call line_cutter_detect first
 * to learn which. */
void line_cutter_cut(struct file_position *position, struct slice text,
                     struct frame_output *output);
void line_cutter_detect(struct file_position *position, struct slice text);

/*
 * Like line_cutter_cut, for the start of a container's log, since the runtime may rotate between
 * the pieces of a line. `rest` is the end of the previous file, from the offset of `older` on. Both
 * positions move.
 */
void line_cutter_cut_across(struct file_position *older, struct slice rest,
                            struct file_position *position, struct slice text,
                            struct frame_output *output);

/*
 * For line_cutter.c. Cuts the whole lines of `text`, and returns the length up to the first line
 * that must be cut again in a later call. With `is_forced`, no line is left for later.
 */
size_t container_cutter_cut(struct file_position *position, struct slice text, bool is_forced,
                            struct frame_output *output);

/* Whether the open record is to wait no more. `rest` is the half-written line after it. */
static inline bool line_cutter_has_waited(enum stream_state state,
                                          const struct trace_joiner *joiner, struct slice rest)
{
    return state >= STREAM_SILENT ||
           (state == STREAM_PAUSED && joiner->held.length == 0 && rest.length == 0);
}

/*
 * Takes the next line. A line with no newline is taken only if `is_last`. Leaves out a final CR,
 * and the leading NULs that a crash or copytruncate leaves.
 */
static inline bool line_cutter_take(struct slice *text, bool is_last, struct slice *line)
{
    const char *end = text->length ? memchr(text->data, '\n', text->length) : NULL;
    if (!end && !(is_last && text->length))
        return false;
    *line = end ? slice_between(text->data, end) : *text;
    *text = slice_after(*text, line->length + (end != NULL));
    while (line->length && line->data[0] == '\0')
        *line = slice_after(*line, 1);
    line->length -= line->length && line->data[line->length - 1] == '\r';
    return true;
}
