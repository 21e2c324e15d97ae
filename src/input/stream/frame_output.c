#include "input/stream/frame_output.h"

#include "base/loss.h"

void frame_output_oversize(struct frame_output *output, struct slice bytes)
{
    /* The cut must not fall in the middle of a UTF-8 character. */
    size_t length = output->limit;
    while (length + 3 > output->limit && (bytes.data[length] & 0xc0) == 0x80)
        length--;
    batch_add_frame(output->batch, (struct frame){.bytes = slice_head(bytes, length), .cut = true});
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
