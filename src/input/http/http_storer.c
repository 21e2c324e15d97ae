#include "input/http/http_storer.h"

#include <sys/param.h>

#include "base/memory.h"

/* A usual request goes in one step, and so tends to wait for one sync. */
#define STEP MIB
#define LONGEST_RUN (192 * KIB)

static _Atomic size_t promised_to_all;

static void set_promised(struct http_storer *storer, size_t size)
{
    promised_to_all += size - storer->promised;
    storer->promised = size;
}

void http_storer_load(struct http_storer *storer, const struct push *push,
                      const struct push_protocol *protocol)
{
    storer->push = push;
    storer->protocol = protocol;
    storer->unmoved = (struct batch){0};
    if (push->records.count)
        storer->unmoved.body.rest =
            slice_after(buffer_slice(&push->records.bytes), BATCH_HEADER_SIZE);
}

bool http_storer_claim_room(struct http_storer *storer, struct intake *intake)
{
    size_t size = storer->unmoved.body.rest.length;
    bool has_room = intake_has_room(intake, size + promised_to_all);
    if (has_room)
        set_promised(storer, size);
    return has_room;
}

uint32_t http_storer_step(struct http_storer *storer, struct source *source, struct origin origin,
                          uint64_t most)
{
    struct batch *unmoved = &storer->unmoved;
    size_t size_before = unmoved->body.rest.length;
    uint32_t count = 0;
    if (!storer->protocol->takes_any_encoding)
        origin.encoding = (struct slice){0};
    while (count < most && size_before - unmoved->body.rest.length < STEP &&
           !intake_is_held(source->intake) && batch_has_frame(unmoved)) {
        origin.payload = unmoved->origin.payload;
        origin.labels = unmoved->origin.labels;
        struct frame_output output = intake_begin(source->intake, source->input, origin);
        uint32_t left_before = unmoved->left_in_run;
        batch_move_frames(unmoved, output.batch, (uint32_t)MIN(most - count, UINT32_MAX),
                          LONGEST_RUN);
        storer->moved += left_before - unmoved->left_in_run;
        /* Any run may end a batch, and each batch has a sync that can fail. */
        storer->syncs++;
        intake_await_sync(source, storer->moved);
        count += intake_end_run(source->intake, &output, source->input, origin.peer);
        if (storer->protocol->add_bookmark)
            storer->protocol->add_bookmark(storer->push, storer->moved, output.batch);
        intake_flush_if_full(source->intake);
    }
    set_promised(storer, MIN(storer->promised, unmoved->body.rest.length));
    return count;
}

void http_storer_release(struct http_storer *storer)
{
    set_promised(storer, 0);
    *storer = (struct http_storer){0};
}
