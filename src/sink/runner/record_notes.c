#include "sink/runner/record_notes.h"

#include <stdlib.h>
#include <string.h>

#include "base/bisect.h"
#include "base/memory.h"

static bool is_before(const void *item, const void *position)
{
    return ((const struct record_note *)item)->position < *(const uint64_t *)position;
}

size_t record_notes_count_before(const struct record_notes *notes, uint64_t position)
{
    return bisect(notes->items, notes->count, sizeof *notes->items, &position, is_before);
}

void record_notes_add(struct record_notes *notes, struct record_note note)
{
    size_t at = record_notes_count_before(notes, note.position);
    notes->items = memory_resize(notes->items, notes->count + 1, sizeof note);
    memmove(notes->items + at + 1, notes->items + at, (notes->count++ - at) * sizeof note);
    notes->items[at] = note;
}

void record_notes_drop_before(struct record_notes *notes, uint64_t position)
{
    size_t dropped = record_notes_count_before(notes, position);
    for (size_t i = 0; i < dropped; i++)
        free(notes->items[i].reason);
    notes->count -= dropped;
    if (notes->count == 0) {
        free(notes->items);
        notes->items = NULL;
    } else if (dropped) {
        memmove(notes->items, notes->items + dropped, notes->count * sizeof *notes->items);
    }
}
