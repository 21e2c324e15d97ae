/* Encoded records, and what the receiver has said of each. It starts zeroed. */
#pragma once

#include "base/buffer.h"

enum http_fate {
    HTTP_OPEN, /* it is to be sent, perhaps again */
    HTTP_ACCEPTED,
    HTTP_REFUSED /* for good, while others were accepted */
};

struct http_item {
    uint64_t position;
    size_t start; /* within the batch's bytes */
    size_t length;
    enum http_fate fate;
    char *reason; /* why it was refused; the batch frees it */
};

struct http_batch {
    struct buffer bytes;
    struct http_item *items; /* in the spool's order */
    size_t count;
    size_t capacity;
};

/* The bytes from `start` on are the record at `position`. */
void http_batch_add(struct http_batch *batch, uint64_t position, size_t start);

/* The first item that is not accepted, or the first that is open. Either may be NULL. */
const struct http_item *http_batch_first_unaccepted(const struct http_batch *batch);
const struct http_item *http_batch_first_open(const struct http_batch *batch);

void http_batch_clear(struct http_batch *batch);
void http_batch_free(struct http_batch *batch);
