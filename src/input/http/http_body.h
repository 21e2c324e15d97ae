/* A request's body as it arrives, decompressed. It does no I/O. */
#pragma once

#include "base/decompressor.h"

/* Starts zeroed. */
struct http_body {
    struct buffer text;
    struct decompressor *decompressor;
    uint64_t received; /* before decompression */
};

/* Takes the value of Content-Encoding. Fails if it cannot undo that. */
bool http_body_begin(struct http_body *body, struct slice encoding, struct error *error);

/* Takes bytes off the front, and adds a bounded amount to `text`. Call it until it does neither. */
bool http_body_step(struct http_body *body, struct slice *bytes, struct error *error);

/* Fails if its compressed data was cut short. */
bool http_body_finish(const struct http_body *body, struct error *error);

size_t http_body_memory(const struct http_body *body);

/* Leaves it zeroed, but for the capacity of `text`. */
void http_body_reset(struct http_body *body);
