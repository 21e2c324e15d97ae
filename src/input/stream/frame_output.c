#include "input/stream/frame_output.h"

#include "base/loss.h"
#include "base/utf8.h"

void frame_output_oversize(struct frame_output *output, struct slice bytes)
{
    batch_add_frame(output->batch,
                    (struct frame){.bytes = utf8_head(bytes, output->limit), .cut = true});
    loss_add(LOSS_OVERSIZE, 1);
    output->cut_any = true;
}

void frame_output_unfinished(struct frame_output *output, struct slice bytes)
{
    if (bytes.length > output->limit) {
        frame_output_oversize(output, bytes);
        return;
    }
    if (bytes.length)
        batch_add_frame(output->batch, (struct frame){.bytes = bytes, .cut = true});
    loss_add(LOSS_UNFINISHED, 1);
}
