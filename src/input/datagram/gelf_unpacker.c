#include "input/datagram/gelf_unpacker.h"

#define ZLIB_CONST
#include <stdlib.h>
#include <sys/param.h>
#include <zlib.h>

#include "base/memory.h"
#include "input/datagram/datagram_framing.h"

enum { GZIP_OR_ZLIB = MAX_WBITS + 32, ZLIB_HEADER_DIVISOR = 31 };

static bool is_compressed(struct slice bytes)
{
    if (slice_starts_with(bytes, SLICE("\x1f\x8b")))
        return true;
    return bytes.length >= 2 && bytes.data[0] == 'x' &&
           ('x' << 8 | (uint8_t)bytes.data[1]) % ZLIB_HEADER_DIVISOR == 0;
}

/* A line may start with a header of zlib by chance, as "x^2" and "x = 1" do. */
static bool is_text(struct slice bytes)
{
    bytes = slice_without_line_end(bytes);
    for (size_t i = 0; i < bytes.length; i++) {
        char byte = bytes.data[i];
        if ((uint8_t)byte < ' ' && byte != '\t' && byte != '\n' && byte != '\r' && byte != '\033')
            return false;
    }
    return true;
}

/* Gives all the text, or the first `most` bytes. Fails if the data is damaged or cut short. */
static bool expand(struct gelf_unpacker *unpacker, struct slice packed, size_t most,
                   struct buffer *text)
{
    z_stream *stream = unpacker->inflater;
    if (!stream) {
        stream = memory_zeroed(sizeof *stream);
        unpacker->inflater =
            memory_checked(inflateInit2(stream, GZIP_OR_ZLIB) == Z_OK ? stream : NULL);
    }
    inflateReset(stream);
    stream->next_in = (const Bytef *)packed.data;
    stream->avail_in = (uInt)packed.length;
    int result = Z_OK;
    while (result == Z_OK && text->length < most) {
        size_t room = MIN(most - text->length, text->length + 4 * KIB);
        stream->next_out = (Bytef *)buffer_reserve(text, room);
        stream->avail_out = (uInt)room;
        result = inflate(stream, Z_NO_FLUSH);
        text->length += room - stream->avail_out;
    }
    return result == Z_OK || result == Z_STREAM_END;
}

static void add_message(struct gelf_unpacker *unpacker, const struct address *peer,
                        struct slice bytes, bool is_local, struct frame_output *output)
{
    if (!is_compressed(bytes)) {
        datagram_framing_cut(bytes, is_local, output);
        return;
    }
    /* The text is not parted, or one small datagram could make a hundred thousand records. */
    struct buffer text = {0};
    size_t most = output->limit + sizeof "\r\n";
    if (expand(unpacker, bytes, most, &text))
        frame_output_add(output, text.length == most ? buffer_slice(&text)
                                                     : slice_without_line_end(buffer_slice(&text)));
    else if (is_text(bytes))
        datagram_framing_cut(bytes, is_local, output);
    else /* Stored as it is, it could carry a secret past the masks. */
        gelf_report_drop(peer, "its compressed data is damaged or cut short");
    buffer_free(&text);
}

void gelf_unpacker_feed(struct gelf_unpacker *unpacker, const struct address *peer,
                        struct slice datagram, bool is_local, struct frame_output *output)
{
    if (!gelf_chunks_is_chunk(datagram)) {
        add_message(unpacker, peer, datagram, is_local, output);
        return;
    }
    struct buffer joined = {0};
    if (gelf_chunks_add(&unpacker->chunks, peer, datagram, &joined))
        add_message(unpacker, peer, buffer_slice(&joined), is_local, output);
    buffer_free(&joined);
}

void gelf_unpacker_free(struct gelf_unpacker *unpacker)
{
    gelf_chunks_free(&unpacker->chunks);
    if (unpacker->inflater)
        inflateEnd(unpacker->inflater);
    free(unpacker->inflater);
    unpacker->inflater = NULL;
}
