#include "sink/outbox.h"

#include <stdlib.h>

#include "base/memory.h"

enum { FULL_SIZE = 64 * KIB, FIRST_CAPACITY = 256 };

struct outbox_mark {
    uint64_t end;
    uint64_t next_position; /* to confirm once the record is delivered */
};

void outbox_free(struct outbox *outbox)
{
    buffer_free(&outbox->bytes);
    free(outbox->marks);
}

static void make_room(struct outbox *outbox)
{
    size_t spent = outbox->first_unconfirmed;
    if (spent > outbox->mark_count / 2) {
        outbox->mark_count -= spent;
        outbox->first_unsent -= spent;
        outbox->first_unconfirmed = 0;
        memmove(outbox->marks, outbox->marks + spent, outbox->mark_count * sizeof *outbox->marks);
    } else {
        outbox->mark_capacity = outbox->mark_capacity ? 2 * outbox->mark_capacity : FIRST_CAPACITY;
        outbox->marks = memory_resize(outbox->marks, outbox->mark_capacity, sizeof *outbox->marks);
    }
}

void outbox_end_record(struct outbox *outbox, uint64_t position)
{
    if (outbox->mark_count == outbox->mark_capacity)
        make_room(outbox);
    outbox->marks[outbox->mark_count++] =
        (struct outbox_mark){outbox->start + outbox->bytes.length, position + 1};
}

void outbox_skip_to(struct outbox *outbox, uint64_t position)
{
    if (outbox->first_unconfirmed < outbox->mark_count)
        outbox->marks[outbox->mark_count - 1].next_position = position;
    else
        sink_confirm(outbox->link, position);
}

bool outbox_has_unsent(const struct outbox *outbox)
{
    return outbox->first_unsent < outbox->mark_count;
}

bool outbox_is_full(const struct outbox *outbox)
{
    return outbox->bytes.length >= FULL_SIZE;
}

struct slice outbox_next(const struct outbox *outbox, size_t limit)
{
    size_t last = outbox->first_unsent;
    while (last + 1 < outbox->mark_count && outbox->marks[last + 1].end - outbox->sent <= limit)
        last++;
    return (struct slice){outbox->bytes.data + (outbox->sent - outbox->start),
                          (size_t)(outbox->marks[last].end - outbox->sent)};
}

void outbox_mark_sent(struct outbox *outbox, size_t count)
{
    outbox->sent += count;
    while (outbox_has_unsent(outbox) && outbox->marks[outbox->first_unsent].end <= outbox->sent)
        outbox->first_unsent++;
    if (outbox->sent == outbox->start + outbox->bytes.length) {
        outbox->start = outbox->sent;
        buffer_clear(&outbox->bytes);
    }
}

void outbox_confirm(struct outbox *outbox, uint64_t in_doubt)
{
    size_t next = outbox->first_unconfirmed;
    while (next < outbox->first_unsent && outbox->marks[next].end + in_doubt <= outbox->sent)
        next++;
    if (next > outbox->first_unconfirmed)
        sink_confirm(outbox->link, outbox->marks[next - 1].next_position);
    outbox->first_unconfirmed = next;
}
