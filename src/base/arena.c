#include "base/arena.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/memory.h"

#define FIRST_BLOCK (4 * KIB)
#define HUGE_PAGE (2 * MIB)
#define MOST_KEPT (512 * KIB)

/* A full block is not moved, since slices point into it, but joined by another. */
struct arena_block {
    struct arena_block *older;
    char bytes[];
};

void arena_grow(struct arena *arena, size_t size)
{
    size_t room = size + MAX(FIRST_BLOCK, MIN(arena->size / 2, MOST_KEPT));
    struct arena_block *block = memory_resize(NULL, sizeof *block + room, 1);
    block->older = arena->newest;
    *arena = (struct arena){block->bytes, room, arena->size + room, block};
}

void *arena_adopt(struct arena *arena, void *bytes, size_t size)
{
    struct arena_block *block = memory_resize(bytes, sizeof *block + size, 1);
    memmove(block->bytes, block, size);
    block->older = arena->newest;
    *arena = (struct arena){block->bytes + size, 0, arena->size + size, block};
    return block->bytes;
}

void arena_clear(struct arena *arena)
{
    size_t size = arena->size;
    if (size > MOST_KEPT) {
        arena_free(arena);
    } else if (size && arena->newest->older) {
        /* One block will hold as much next time. */
        arena_free(arena);
        arena_grow(arena, size - MIN(size, FIRST_BLOCK));
    } else if (size) {
        arena->next = arena->newest->bytes;
        arena->left = size;
    }
}

void arena_clear_large(struct arena *arena, size_t size)
{
    if (!arena->newest || arena->newest->older) {
        struct arena fresh = {0};
        arena_grow(&fresh, HUGE_PAGE + size);
        memory_prefer_huge_pages(fresh.newest, fresh.size);
        arena_free(arena);
        *arena = fresh;
    }
    size_t skipped = -(uintptr_t)arena->newest->bytes % HUGE_PAGE;
    arena->next = arena->newest->bytes + skipped;
    arena->left = arena->size - skipped;
}

void arena_free(struct arena *arena)
{
    for (struct arena_block *block = arena->newest, *older; block; block = older) {
        older = block->older;
        free(block);
    }
    *arena = (struct arena){0};
}
