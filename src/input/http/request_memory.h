/* Keeps the memory of all HTTP requests together within one budget. Any thread may call. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* One request's part. It starts zeroed, and must be set to 0 in the end. */
struct request_memory {
    size_t size;
    bool has_overdraft;
};

/* Gives false if the request may not grow to that size, and is to be refused for now. Small
 * requests have a reserve. One large request at a time may go past the budget, so that one always
 * finishes, however many arrive at once. */
bool request_memory_set(struct request_memory *memory, size_t size);

/* Whether enough of the budget is free for buffers to be kept from one request to the next. */
bool request_memory_is_plentiful(void);
