/* Collects a request's body as it arrives, and decompresses it. It does no I/O. */
#pragma once

#include "base/decompressor.h"

/* Starts zeroed. */
struct http_body {
    struct buffer text;
    struct decompressor *decompressor;
    struct buffer packed; /* compressed bytes that have yet to be expanded */
    size_t packed_used;
    bool is_behind;    /* http_body_expand has more to do */
    uint64_t received; /* before decompression */
};

/* Takes the value of Content-Encoding. Fails if that encoding is not supported. */
bool http_body_begin(struct http_body *body, struct slice encoding, struct error *error);

/* Adds the bytes to `text`, or if they are compressed, keeps them for http_body_expand. */
void http_body_add(struct http_body *body, struct slice bytes);

/* Adds a bounded amount to `text`, since a few bytes can expand to a great many. */
bool http_body_expand(struct http_body *body, struct error *error);

/* Fails if its compressed data was cut short. */
bool http_body_finish(const struct http_body *body, struct error *error);

size_t http_body_memory(const struct http_body *body);

/* Leaves it zeroed, but for the capacity of `text`. */
void http_body_reset(struct http_body *body);
