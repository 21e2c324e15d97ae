#include "input/datagram/gelf_unpacker.h"

#include "base/decompressor.h"
#include "input/datagram/datagram_framing.h"

enum { ZLIB_HEADER_DIVISOR = 31 };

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

/* Gives all the text, or at least `most` bytes. Fails if the data is damaged or cut short. */
static bool expand(struct slice packed, size_t most, struct buffer *text)
{
    struct decompressor *decompressor =
        decompressor_new(packed.data[0] == 'x' ? COMPRESSED_DEFLATE : COMPRESSED_GZIP);
    struct error ignored;
    bool is_sound = true;
    do {
        size_t before = text->length;
        is_sound = decompressor_step(decompressor, &packed, text, &ignored) &&
                   (text->length > before || !decompressor_is_within_member(decompressor));
    } while (is_sound && text->length < most && decompressor_is_within_member(decompressor));
    decompressor_free(decompressor);
    return is_sound;
}

static void add_message(struct gelf_unpacker *unpacker, const struct address *peer,
                        struct slice bytes, bool is_local, struct frame_output *output)
{
    if (!is_compressed(bytes)) {
        datagram_framing_cut(bytes, is_local, output);
        return;
    }
    /*
     * The expanded text is not split into records, or one small datagram could make a hundred
     * thousand of them.
     */
    struct buffer *text = &unpacker->text;
    size_t most = output->limit + sizeof "\r\n";
    if (expand(bytes, most, text))
        frame_output_add(output, text->length >= most ? buffer_slice(text)
                                                      : slice_without_line_end(buffer_slice(text)));
    else if (is_text(bytes))
        datagram_framing_cut(bytes, is_local, output);
    else /* Stored as it is, it could carry a secret past the masks. */
        gelf_report_drop(peer, "its compressed data is damaged or cut short");
    buffer_clear(text);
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
    buffer_free(&unpacker->text);
}
