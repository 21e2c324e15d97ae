#include "input/http/request_memory.h"

#include <stdatomic.h>

#include "base/memory.h"

#define BUDGET (64 * MIB)
#define SMALL_REQUEST (2 * MIB)
#define RESERVE (32 * MIB)

static _Atomic size_t total; /* without the request that has the overdraft */
static atomic_bool is_overdraft_taken;

bool request_memory_set(struct request_memory *memory, size_t size)
{
    size_t before = memory->size;
    memory->size = size;
    if (memory->has_overdraft) {
        if (size <= SMALL_REQUEST) {
            total += size;
            memory->has_overdraft = false;
            is_overdraft_taken = false;
        }
        return true;
    }
    size_t all = atomic_fetch_add(&total, size - before) + size - before;
    if (size <= before || all <= BUDGET || (size <= SMALL_REQUEST && all <= BUDGET + RESERVE))
        return true;
    memory->has_overdraft = size > SMALL_REQUEST && !atomic_exchange(&is_overdraft_taken, true);
    if (memory->has_overdraft)
        total -= size;
    return memory->has_overdraft;
}

bool request_memory_is_plentiful(void)
{
    return total < BUDGET / 2;
}
