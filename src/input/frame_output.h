/* Where a framing puts the frames that it has cut. */
#pragma once

#include "spool/batch.h"

struct frame_output {
    struct batch_builder *batch; /* with a run begun */
    size_t limit;                /* max-record */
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

/* Adds what arrived of a frame that announced more, marked and counted. */
void frame_output_unfinished(struct frame_output *output, struct slice bytes);
