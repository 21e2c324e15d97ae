/* Input: max-record; then datagrams, each after a byte for its sender and one for its length. */
#include "fuzz.h"
#include "input/datagram/gelf_unpacker.h"

static void check_frames(const struct batch_builder *built, size_t limit)
{
    struct batch batch = {.body.rest = slice_after(buffer_slice(&built->bytes), BATCH_HEADER_SIZE)};
    struct frame frame;
    uint64_t position;
    while (batch_has_frame(&batch) && batch_next_frame(&batch, &frame, &position))
        fuzz_require(frame.bytes.length && frame.bytes.length <= limit,
                     "a frame is neither empty nor over max-record", frame.bytes);
}

void fuzz_one(struct slice input)
{
    static const size_t limits[] = {64, MIB};
    struct gelf_unpacker unpacker = {0};
    struct batch_builder built = {0};
    struct frame_output output = {.batch = &built, .limit = FUZZ_PICK(&input, limits)};
    batch_begin_run(&built, &(struct origin){0});
    while (input.length) {
        uint8_t sender = (uint8_t)fuzz_choose(&input, 4);
        struct address peer = address_from_ipv4((const uint8_t[]){192, 0, 2, sender});
        size_t length = 1 + fuzz_choose(&input, 256);
        gelf_unpacker_feed(&unpacker, &peer, fuzz_take_piece(&input, length), sender == 3, &output);
        if (sender == 2)
            gelf_chunks_age(&unpacker.chunks);
    }
    batch_end_run(&built);
    check_frames(&built, output.limit);
    gelf_unpacker_free(&unpacker);
    buffer_free(&built.bytes);
}
