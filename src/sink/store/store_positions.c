#include "sink/store/store_positions.h"

#include "base/crc32c.h"
#include "base/wire.h"

enum { NOTE_SIZE = 24, MOST_NOTES = 4 };

static uint64_t key_of(const struct sink_setup *setup)
{
    return (uint64_t)crc32c(0, slice_from_text(setup->spool_id)) << 32 |
           crc32c(0, slice_from_text(setup->name));
}

struct stored_position store_positions_find(struct slice notes, const struct sink_setup *setup)
{
    for (; notes.length >= NOTE_SIZE; notes = slice_after(notes, NOTE_SIZE)) {
        if (wire_load_u64(notes.data) == key_of(setup))
            return (struct stored_position){wire_load_u64(notes.data + 8),
                                            wire_load_u64(notes.data + 16)};
    }
    return (struct stored_position){0};
}

void store_positions_set(struct buffer *notes, const struct sink_setup *setup,
                         struct stored_position position)
{
    struct buffer fresh = {0};
    wire_put_u64(&fresh, key_of(setup));
    wire_put_u64(&fresh, position.position);
    wire_put_u64(&fresh, position.serial);
    for (struct slice rest = buffer_slice(notes);
         rest.length >= NOTE_SIZE && fresh.length < (size_t)MOST_NOTES * NOTE_SIZE;
         rest = slice_after(rest, NOTE_SIZE)) {
        if (wire_load_u64(rest.data) != key_of(setup))
            buffer_append(&fresh, slice_head(rest, NOTE_SIZE));
    }
    buffer_free(notes);
    *notes = fresh;
}
