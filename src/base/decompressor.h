/* Undoes gzip, deflate or zstd as the bytes come. Several members may follow each other. It does no
 * I/O. */
#pragma once

#include "base/buffer.h"
#include "base/error.h"

/* Deflate may have zlib's header or be raw. */
enum compressed_as { COMPRESSED_GZIP, COMPRESSED_DEFLATE, COMPRESSED_ZSTD };

struct decompressor;

struct decompressor *decompressor_new(enum compressed_as format);

/* Accepts NULL. */
void decompressor_free(struct decompressor *decompressor);

/* Takes bytes off the front of `packed`, and appends at most 128 KiB. Call it until it does
 * neither. It fails on damage, with a text such as "damaged (bad checksum)". */
bool decompressor_step(struct decompressor *decompressor, struct slice *packed, struct buffer *into,
                       struct error *error);

/* Whether the data would be cut short if it ended here. */
bool decompressor_is_within_member(const struct decompressor *decompressor);

/* About how much memory it has touched. */
size_t decompressor_memory(const struct decompressor *decompressor);
