#include "base/decompressor.h"

#include <stdlib.h>
#include <sys/param.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "base/memory.h"

#define PIECE (128 * KIB)
#define ZLIB_MEMORY (40 * KIB)

enum { GZIP_WINDOW = 16 + MAX_WBITS, ZLIB_HEADER_MASK = 0x8f };

struct decompressor {
    enum compressed_as format;
    z_stream zlib; /* its `state` is set at the first byte */
    ZSTD_DCtx *zstd;
    bool is_within_member;
    size_t produced;
};

struct decompressor *decompressor_new(enum compressed_as format)
{
    struct decompressor *decompressor = memory_zeroed(sizeof *decompressor);
    decompressor->format = format;
    if (format == COMPRESSED_ZSTD)
        decompressor->zstd = memory_checked(ZSTD_createDCtx());
    return decompressor;
}

void decompressor_free(struct decompressor *decompressor)
{
    if (!decompressor)
        return;
    if (decompressor->zlib.state)
        inflateEnd(&decompressor->zlib);
    ZSTD_freeDCtx(decompressor->zstd);
    free(decompressor);
}

static bool step_zlib(struct decompressor *decompressor, struct slice *packed, struct buffer *into,
                      struct error *error)
{
    z_stream *zlib = &decompressor->zlib;
    if (!zlib->state) {
        /* Raw data that began like zlib's header would have padding that is not zero. */
        bool is_raw = (packed->data[0] & ZLIB_HEADER_MASK) != Z_DEFLATED;
        int deflate_window = is_raw ? -MAX_WBITS : MAX_WBITS;
        inflateInit2(zlib, decompressor->format == COMPRESSED_GZIP ? GZIP_WINDOW : deflate_window);
        memory_checked(zlib->state);
    }
    zlib->next_in = (const Bytef *)packed->data;
    zlib->avail_in = (uInt)packed->length;
    zlib->next_out = (Bytef *)buffer_reserve(into, PIECE);
    zlib->avail_out = PIECE;
    int result = inflate(zlib, Z_NO_FLUSH);
    into->length += PIECE - zlib->avail_out;
    *packed = slice_after(*packed, packed->length - zlib->avail_in);
    decompressor->is_within_member = result != Z_STREAM_END;
    if (result == Z_STREAM_END)
        result = inflateReset(zlib);
    return result == Z_OK || result == Z_BUF_ERROR || error_set(error, "damaged");
}

static bool step_zstd(struct decompressor *decompressor, struct slice *packed, struct buffer *into,
                      struct error *error)
{
    ZSTD_inBuffer in = {packed->data, packed->length, 0};
    ZSTD_outBuffer out = {buffer_reserve(into, PIECE), PIECE, 0};
    size_t result = ZSTD_decompressStream(decompressor->zstd, &out, &in);
    into->length += out.pos;
    decompressor->produced += out.pos;
    *packed = slice_after(*packed, in.pos);
    decompressor->is_within_member = result != 0;
    return !ZSTD_isError(result) || error_set(error, "damaged (%s)", ZSTD_getErrorName(result));
}

bool decompressor_step(struct decompressor *decompressor, struct slice *packed, struct buffer *into,
                       struct error *error)
{
    /* Tapes and some copying programs add zeros after a member. */
    while (decompressor->format == COMPRESSED_GZIP && !decompressor->is_within_member &&
           packed->length && !packed->data[0])
        *packed = slice_after(*packed, 1);
    if (!decompressor->is_within_member && packed->length == 0)
        return true;
    return (decompressor->zstd ? step_zstd : step_zlib)(decompressor, packed, into, error);
}

bool decompressor_is_within_member(const struct decompressor *decompressor)
{
    return decompressor->is_within_member;
}

size_t decompressor_memory(const struct decompressor *decompressor)
{
    return decompressor->zstd ? MIN(ZSTD_sizeof_DCtx(decompressor->zstd), decompressor->produced)
                              : ZLIB_MEMORY;
}
