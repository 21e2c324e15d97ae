/* Memory that is taken in small pieces and given back all at once. A zeroed struct is empty. */
#pragma once

#include <stdalign.h>
#include <stdint.h>

#include "base/slice.h"

struct arena {
    char *next;
    size_t left;
    size_t size; /* of all its blocks */
    struct arena_block *newest;
};

/* Only for arena_take. */
void arena_grow(struct arena *arena, size_t size);

/* Room for `size` bytes, aligned for pointers, which stay where they are until it is cleared. */
ALWAYS_INLINE void *arena_take(struct arena *arena, size_t size)
{
    size = (size + alignof(void *) - 1) & -alignof(void *);
    if (__builtin_expect(arena->left <= size, 0))
        arena_grow(arena, size);
    char *room = arena->next;
    arena->next += size;
    arena->left -= size;
    return room;
}

/* Takes over a block from malloc, of which the first `size` bytes matter. Gives their new place. */
void *arena_adopt(struct arena *arena, void *bytes, size_t size);

/* Keeps memory for the next use, unless this one needed very much. */
void arena_clear(struct arena *arena);

/* Clears it, and keeps or makes one block of huge pages with `size` bytes of room, of which only
 * what is used takes memory. */
void arena_clear_large(struct arena *arena, size_t size);

void arena_free(struct arena *arena);
