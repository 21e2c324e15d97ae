/* Input: the body of a spooled batch. */
#include "fuzz.h"
#include "spool/batch.h"

/* Builds a batch from all that can be read. Gives its body, which `built` owns. */
static struct slice rebuild(struct slice body, struct batch_builder *built)
{
    struct batch batch = {.body.rest = body};
    struct origin origin;
    struct frame frame;
    uint64_t position;
    while (batch_next_run(&batch, &origin)) {
        batch_begin_run(built, &origin);
        while (batch_next_frame(&batch, &frame, &position))
            batch_add_frame(built, frame);
        batch_end_run(built);
    }
    struct slice bytes = buffer_slice(&built->bytes);
    return slice_after(bytes, bytes.length ? BATCH_HEADER_SIZE : 0);
}

void fuzz_one(struct slice input)
{
    struct batch_builder first = {0};
    struct batch_builder second = {0};
    struct slice body = rebuild(input, &first);
    fuzz_require(body.length <= input.length, "nothing is read that is not there", body);
    fuzz_require_same(body, rebuild(body, &second), "a batch reads back as it was built");
    buffer_free(&first.bytes);
    buffer_free(&second.bytes);
}
