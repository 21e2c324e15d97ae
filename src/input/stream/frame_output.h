/* Where a framing puts the frames that it has found. */
#pragma once

#include "spool/batch.h"

/* What is known of the stream past the bytes in hand. From STREAM_SILENT on, a framing that is in
 * doubt decides on what it has. */
enum stream_state {
    STREAM_PAUSED,  /* they end where a read ended */
    STREAM_FLOWING, /* more is on its way */
    STREAM_SILENT,  /* no frame has ended for seconds */
    STREAM_CLOSED,  /* the sender has ended it */
    STREAM_BROKEN   /* it has ended in some other way, perhaps in the middle of a record */
};

static inline bool text_is_line_end(char byte)
{
    return byte == '\n' || byte == '\r' || byte == '\0';
}

struct frame_output {
    struct batch_builder *batch; /* with a run begun */
    size_t limit;                /* max-record */
    struct buffer *replies;      /* for a protocol that answers */
    enum stream_state state;
    bool cut_any;
};

void frame_output_oversize(struct frame_output *output, struct slice bytes);

/* Adds a frame, or its first `limit` bytes, marked and counted. An empty frame is no record. */
static inline void frame_output_add(struct frame_output *output, struct slice bytes)
{
    if (bytes.length > output->limit)
        frame_output_oversize(output, bytes);
    else if (bytes.length)
        batch_add_frame(output->batch, (struct frame){.bytes = bytes});
}

/* Adds what arrived of a frame that did not reach its end, marked and counted. */
void frame_output_unfinished(struct frame_output *output, struct slice bytes);

/* Adds the frame of announced `length` at the front of `bytes` and takes it off, if enough has
 * arrived. For an oversize frame it sets how much is still to be skipped. */
static inline bool frame_output_counted(struct frame_output *output, uint64_t length,
                                        struct slice *bytes, uint64_t *skip_count)
{
    size_t needed = length <= output->limit ? length : output->limit + 1;
    if (bytes->length < needed)
        return false;
    frame_output_add(output, slice_head(*bytes, needed));
    *bytes = slice_after(*bytes, needed);
    *skip_count = length - needed;
    return true;
}

static inline void frame_output_skip(uint64_t *skip_count, struct slice *bytes)
{
    size_t count = slice_head(*bytes, *skip_count).length;
    *skip_count -= count;
    *bytes = slice_after(*bytes, count);
}
