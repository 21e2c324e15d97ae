/* Cuts a stream of text into frames that end in LF, CRLF or NUL, or that start with an RFC 6587
 * count. The stream's first frame decides which. How the stream was split into reads never changes
 * the frames. It does no I/O. */
#pragma once

#include "input/frame_output.h"

enum text_style { TEXT_UNDECIDED, TEXT_LF, TEXT_NUL, TEXT_COUNTED };

/* Starts zeroed. */
struct text_framing {
    enum text_style style;
    bool has_ended_one;
    bool is_syslog; /* a frame has started with "<" */
    /* The tail of an oversize frame is being dropped: this many bytes, or up to its end. */
    uint64_t skip_count;
    bool skipping_line;
    enum text_style skip_style;
    size_t scanned; /* how much of the unfinished frame is known to hold no end */
};

/* Returns how many bytes it used. The next call starts with the rest, which is never much more than
 * the output's limit. */
size_t text_framing_cut(struct text_framing *framing, struct slice bytes,
                        struct frame_output *output);

/* The stream has ended with `rest` unused. */
void text_framing_finish(struct text_framing *framing, struct slice rest,
                         struct frame_output *output);

/* Whether a first line has begun, with `rest` unused, and has not ended. */
bool text_framing_awaits_first_end(const struct text_framing *framing, struct slice rest);

/* Whether `rest` looks like several syslog records with nothing between them. */
bool text_framing_runs_together(const struct text_framing *framing, struct slice rest);
