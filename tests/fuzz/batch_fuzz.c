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
    size_t shared = 0; /* labels that the body has once, and the copy again */
    for (const char *labels = NULL; batch_next_run(&batch, &origin); labels = origin.labels.data) {
        shared +=
            labels && labels == origin.labels.data ? sizeof(uint32_t) + origin.labels.length : 0;
        batch_begin_run(built, &origin);
        while (batch_next_frame(&batch, &frame, &position))
            batch_add_frame(built, frame);
        batch_end_run(built);
    }
    struct slice bytes = buffer_slice(&built->bytes);
    fuzz_require(bytes.length <= BATCH_HEADER_SIZE + body.length + shared,
                 "nothing is read that is not there", body);
    return slice_after(bytes, bytes.length ? BATCH_HEADER_SIZE : 0);
}

static void add_bookmark(void *built, struct slice key, struct slice value)
{
    batch_add_bookmark(built, key, value);
}

void fuzz_one(struct slice input)
{
    struct batch_builder first = {0};
    struct batch_builder second = {0};
    struct slice body = rebuild(input, &first);
    fuzz_require_same(body, rebuild(body, &second), "a batch reads back as it was built");
    batch_clear(&first);
    batch_visit_bookmarks(input, add_bookmark, &first);
    fuzz_require(first.bytes.length <= BATCH_HEADER_SIZE + input.length,
                 "no bookmark is read that is not there", input);
    buffer_free(&first.bytes);
    buffer_free(&second.bytes);
}
