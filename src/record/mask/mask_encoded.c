/* Secrets are looked for in the text as UTF-8, and overwritten in the sender's own bytes. */
#include <errno.h>
#include <iconv.h>
#include <stdlib.h>

#include "base/memory.h"
#include "record/mask/masker.h"

enum { MOST_BYTES_OF_A_STEP = 32 };

/* Converts a character at a time. For each byte of the result, `sources` gets the slice of `text`
 * that it came from. A byte that the encoding does not allow becomes a question mark. */
static void convert(iconv_t descriptor, struct slice text, struct buffer *out,
                    struct buffer *sources)
{
    for (size_t at = 0, width = 1; at + width <= text.length;) {
        char *input = (char *)text.data + at;
        size_t left = width;
        size_t room = MOST_BYTES_OF_A_STEP;
        char *end = buffer_reserve(out, room);
        bool has_failed = iconv(descriptor, &input, &left, &end, &room) == (size_t)-1;
        if (has_failed && left == width && errno == EINVAL && at + width < text.length) {
            width++;
            continue;
        }
        struct slice source = {text.data + at, left == width ? 1 : width - left};
        if (left == width)
            *end++ = '?';
        for (; out->data + out->length < end; out->length++)
            buffer_append_bytes(sources, &source, sizeof source);
        at += source.length;
        width = 1;
    }
}

static void hide_converted(struct masker *masker, iconv_t descriptor, struct frame text)
{
    struct buffer converted = {0};
    struct buffer sources = {0};
    convert(descriptor, text.bytes, &converted, &sources);
    char *before = slice_to_text(buffer_slice(&converted));
    masker_find(masker, (struct frame){buffer_slice(&converted), text.cut});
    secrets_paint(&masker->secrets, false);
    for (size_t i = 0; sources.data && i < converted.length; i++) {
        struct slice source;
        memcpy(&source, sources.data + i * sizeof source, sizeof source);
        if (converted.data[i] != before[i])
            memset((char *)source.data, converted.data[i], source.length);
    }
    free(before);
    buffer_free(&sources);
    buffer_free(&converted);
}

/* Only ASCII matters here, so it is enough to leave out the NULs, in either order of bytes. */
void masker_hide_utf16(struct masker *masker, struct frame text)
{
    struct buffer narrow = {0};
    for (size_t i = 0; i < text.bytes.length; i++) {
        if (text.bytes.data[i])
            buffer_append_byte(&narrow, text.bytes.data[i]);
    }
    masker_find(masker, (struct frame){buffer_slice(&narrow), text.cut});
    secrets_paint(&masker->secrets, false);
    for (size_t i = 0, next = 0; i < text.bytes.length && next < narrow.length; i++) {
        if (text.bytes.data[i])
            ((char *)text.bytes.data)[i] = narrow.data[next++];
    }
    buffer_free(&narrow);
}

void masker_hide_encoded(struct masker *masker, struct slice encoding, struct frame text)
{
    struct secrets *secrets = &masker->secrets;
    struct slice converted = encoding_convert(masker->converter, encoding, text.bytes);
    if (!slice_equals(converted, text.bytes)) {
        secrets->is_trial = true;
        bool has_secret = masker_find(masker, (struct frame){converted, text.cut});
        secrets->is_trial = false;
        if (!has_secret)
            return;
        char *name = slice_to_text(encoding);
        iconv_t descriptor = iconv_open("UTF-8", name);
        free(name);
        if ((intptr_t)descriptor != -1) {
            hide_converted(masker, descriptor, text);
            iconv_close(descriptor);
            return;
        }
    }
    masker_hide_frame(masker, &(struct origin){0}, text);
}
