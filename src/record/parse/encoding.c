#include "record/parse/encoding.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>

#include "base/buffer.h"
#include "base/memory.h"
#include "record/reading.h"

/* Opening a conversion may load a library, so senders that take turns each keep theirs. */
enum { KEPT_CONVERSIONS = 8, LEAST_ROOM = 64 };

struct conversion {
    char *name;
    bool open;
    iconv_t descriptor;
};

struct encoding_converter {
    struct conversion conversions[KEPT_CONVERSIONS];
    size_t oldest;
    struct buffer converted;
};

static struct conversion open_conversion(struct slice name)
{
    struct conversion conversion = {.name = slice_to_text(name)};
    conversion.descriptor = iconv_open("UTF-8", conversion.name);
    conversion.open = (intptr_t)conversion.descriptor != -1;
    return conversion;
}

static void close_conversion(struct conversion *conversion)
{
    if (conversion->open)
        iconv_close(conversion->descriptor);
    free(conversion->name);
}

/* Returns 0 or why it stopped. With no input, writes what is held back and resets the state. */
static int convert_some(iconv_t descriptor, char **input, size_t *left, struct buffer *out)
{
    size_t room = LEAST_ROOM + (left ? *left : 0);
    char *end = buffer_reserve(out, room);
    int fault = iconv(descriptor, input, left, &end, &room) == (size_t)-1 ? errno : 0;
    out->length = (size_t)(end - out->data);
    return fault;
}

static void convert(iconv_t descriptor, struct slice text, struct buffer *out)
{
    char *input = (char *)text.data;
    size_t left = text.length;
    buffer_clear(out);
    while (left > 0) {
        int fault = convert_some(descriptor, &input, &left, out);
        if (fault == 0 || fault == E2BIG || left == 0)
            continue;
        convert_some(descriptor, NULL, NULL, out);
        buffer_printf(out, "\\x%02x", (unsigned char)*input++);
        left--;
    }
    convert_some(descriptor, NULL, NULL, out);
}

/* Backslash and tilde are left out, since Shift JIS has other signs there. */
static bool keeps_ascii(iconv_t descriptor)
{
    struct slice sample = SLICE("<0123456789> AZaz+-.,:=/_\"[]{}\t\r\n\0");
    struct buffer converted = {0};
    convert(descriptor, sample, &converted);
    bool same = slice_equals(buffer_slice(&converted), sample);
    buffer_free(&converted);
    return same;
}

bool encoding_check(const char *name, struct error *error)
{
    struct conversion conversion = open_conversion(slice_from_text(name));
    /* To iconv, no name means the locale's encoding, and a slash starts options. */
    bool known = conversion.open && name[0] && !strchr(name, '/');
    bool usable = known && keeps_ascii(conversion.descriptor);
    close_conversion(&conversion);
    if (!known)
        return error_set(error,
                         "unknown encoding \"%s\"; use a name that \"iconv -l\" lists, such as "
                         "ISO-8859-1 or WINDOWS-1252",
                         name);
    return usable || error_set(error,
                               "encoding \"%s\" does not extend ASCII, so its records cannot be "
                               "told apart; set the sender to UTF-8",
                               name);
}

struct encoding_converter *encoding_converter_new(void)
{
    return memory_zeroed(sizeof(struct encoding_converter));
}

void encoding_converter_free(struct encoding_converter *converter)
{
    if (!converter)
        return;
    for (size_t i = 0; i < KEPT_CONVERSIONS; i++)
        close_conversion(&converter->conversions[i]);
    buffer_free(&converter->converted);
    free(converter);
}

static const struct conversion *find_conversion(struct encoding_converter *converter,
                                                struct slice name)
{
    for (size_t i = 0; i < KEPT_CONVERSIONS; i++) {
        if (slice_equals(name, slice_from_text(converter->conversions[i].name)))
            return &converter->conversions[i];
    }
    struct conversion *conversion = &converter->conversions[converter->oldest];
    converter->oldest = (converter->oldest + 1) % KEPT_CONVERSIONS;
    close_conversion(conversion);
    *conversion = open_conversion(name);
    return conversion;
}

static bool declares_utf8(struct slice text)
{
    struct slice mark = SLICE(" \xef\xbb\xbf");
    return reading_take_bom(&text) || memmem(text.data, text.length, mark.data, mark.length);
}

struct slice encoding_convert(struct encoding_converter *converter, struct slice name,
                              struct slice text)
{
    const struct conversion *conversion = find_conversion(converter, name);
    if (!conversion->open || text.length == 0 || declares_utf8(text))
        return text;
    convert(conversion->descriptor, text, &converter->converted);
    return buffer_slice(&converter->converted);
}
