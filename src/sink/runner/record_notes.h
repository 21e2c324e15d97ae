/* What is known of some records before the sink comes to them, perhaps again after a failure. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A refused record has yet to be set aside. The others are settled, and are only counted. */
enum record_fate { NOTED_REFUSED, NOTED_DELIVERED, NOTED_ASIDE, NOTED_GIVEN_UP };

struct record_note {
    uint64_t position;
    enum record_fate how;
    char *reason; /* for a refusal; the list frees it */
};

/* In order of position. It starts zeroed, and belongs to one thread. */
struct record_notes {
    struct record_note *items;
    size_t count;
};

void record_notes_add(struct record_notes *notes, struct record_note note);

size_t record_notes_count_before(const struct record_notes *notes, uint64_t position);

/* NULL if the record has no note. */
static inline const struct record_note *record_notes_find(const struct record_notes *notes,
                                                          uint64_t position)
{
    if (notes->count == 0 || position > notes->items[notes->count - 1].position)
        return NULL;
    const struct record_note *next = &notes->items[record_notes_count_before(notes, position)];
    return next->position == position ? next : NULL;
}

/* With UINT64_MAX it frees everything. */
void record_notes_drop_before(struct record_notes *notes, uint64_t position);
