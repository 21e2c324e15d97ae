/* Turns one connection's bytes into frames. It finds the protocol, and keeps the unfinished frame
 * between reads. How the stream was split changes no frame, unless a read ends just where a
 * wrong count does. It does no I/O. */
#pragma once

#include "input/stream/binary_framing.h"
#include "input/stream/relp_framing.h"
#include "input/stream/text_framing.h"

/* Starts as {.protocol = the input's}. */
struct framer {
    enum protocol protocol;
    bool passed_foreign_check;
    bool is_guessed;
    uint64_t records;         /* of a protocol other than text */
    struct buffer unfinished; /* holds no memory while it is empty */
    union {
        struct text_framing text;
        struct relp_framing relp;
        struct binary_framing binary;
    };
};

/* Fails if the stream cannot be read any further. The frames before that point stand. */
bool framer_feed(struct framer *framer, struct slice fresh, struct frame_output *output,
                 struct error *error);

/* Adds the frames whose framing is in doubt. Call it when no frame has ended for seconds. */
bool framer_reconsider(struct framer *framer, struct frame_output *output, struct error *error);

/* The record that a stack trace may yet continue, or an empty buffer. framer_save leaves it out,
 * and framer_finish adds it. */
const struct buffer *framer_held_record(const struct framer *framer);

/* Whether it holds a record that is whole unless more of it comes soon. framer_end_wait adds that
 * record when nothing has come. */
bool framer_waits(const struct framer *framer);
void framer_end_wait(struct framer *framer, struct frame_output *output);

/* Frees memory now: that of the held record, or else that of the unfinished frame, by cutting it
 * short. Fails if it cannot. */
bool framer_shed(struct framer *framer, struct frame_output *output, struct error *error);

/* The stream has ended: cleanly, unless the output says STREAM_BROKEN. Adds the unfinished frame,
 * and frees its memory. */
bool framer_finish(struct framer *framer, struct frame_output *output, struct error *error);

/* Whether it holds text, and has never seen a record's end. */
bool framer_awaits_first_end(const struct framer *framer);

/* Whether its latest records had nothing between them, and do not show their own ends as JSON
 * objects do. */
bool framer_runs_together(const struct framer *framer);

/* Carry a framer of any protocol but RELP from one process to the next. */
void framer_save(const struct framer *framer, struct buffer *out);
void framer_restore(struct framer *framer, struct wire_reader *saved);
