/* Cuts a stream of text into frames that end in LF, CRLF, CR or NUL, or that start with an RFC 6587
 * count. The frames before suggest which, and each frame can prove them wrong. It does no I/O. */
#pragma once

#include "base/wire.h"
#include "input/stream/line_search.h"
#include "input/stream/trace_joiner.h"

/* Starts zeroed. */
struct text_framing {
    enum text_style style;  /* how the last frame ended */
    bool is_style_repeated; /* the frame before that ended the same way */
    bool has_ended_one;
    bool has_counted;
    bool is_syslog;               /* a frame has started with "<" */
    int credit;                   /* rises with each counted frame, and falls with each line */
    unsigned lines_to_seek_count; /* in so many more lines, a count may start in mid-line */
    uint64_t skip_count;          /* what is still to be dropped of an oversize counted frame */
    bool is_searching;            /* the unfinished frame has no count, or a wrong one */
    struct line_search search;
    struct trace_joiner trace;
};

/* Returns how many bytes it used. The next call starts with the rest. That is never much more than
 * twice the output's limit, except while a stream's first count is being checked. The last record
 * may stay in `trace`, until a later call or trace_joiner_close. */
size_t text_framing_cut(struct text_framing *framing, struct slice bytes,
                        struct frame_output *output);

/* The stream has ended with `rest` unused: cleanly, unless the output says STREAM_BROKEN. */
void text_framing_finish(struct text_framing *framing, struct slice rest,
                         struct frame_output *output);

/* Whether a first line has begun, with `rest` unused, and has not ended. */
bool text_framing_awaits_first_end(const struct text_framing *framing, struct slice rest);

/* Carry a framing from one process to the next. */
void text_framing_save(const struct text_framing *framing, struct buffer *out);
void text_framing_restore(struct text_framing *framing, struct wire_reader *saved);
