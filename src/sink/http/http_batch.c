#include "sink/http/http_batch.h"

#include <stdlib.h>

#include "base/memory.h"

void http_batch_add(struct http_batch *batch, uint64_t position, size_t start)
{
    if (batch->count == batch->capacity) {
        batch->capacity = 2 * batch->capacity + 16;
        batch->items = memory_resize(batch->items, batch->capacity, sizeof *batch->items);
    }
    batch->items[batch->count++] = (struct http_item){
        .position = position, .start = start, .length = batch->bytes.length - start};
}

const struct http_item *http_batch_first_unaccepted(const struct http_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        if (batch->items[i].fate != HTTP_ACCEPTED)
            return &batch->items[i];
    }
    return NULL;
}

const struct http_item *http_batch_first_open(const struct http_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        if (batch->items[i].fate == HTTP_OPEN)
            return &batch->items[i];
    }
    return NULL;
}

void http_batch_clear(struct http_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++) {
        if (batch->items[i].reason)
            free(batch->items[i].reason);
    }
    batch->count = batch->bytes.length = 0;
}

void http_batch_free(struct http_batch *batch)
{
    http_batch_clear(batch);
    buffer_free(&batch->bytes);
    free(batch->items);
}
