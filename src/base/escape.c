#include "base/escape.h"

#include "base/scan.h"
#include "base/utf8.h"

static void append_hex(struct buffer *out, struct slice prefix, uint32_t byte)
{
    static const char digits[] = "0123456789abcdef";
    buffer_append(out, prefix);
    buffer_append_byte(out, digits[byte >> 4 & 0xf]);
    buffer_append_byte(out, digits[byte & 0xf]);
}

static void append_for_text(struct buffer *out, uint32_t character, struct slice encoded)
{
    if (character == '\n') {
        buffer_append(out, SLICE("\\n"));
    } else if (character != '\t' && utf8_is_control(character)) {
        for (size_t i = 0; i < encoded.length; i++)
            append_hex(out, SLICE("\\x"), (unsigned char)encoded.data[i]);
    } else {
        buffer_append(out, encoded);
    }
}

static void append_for_json(struct buffer *out, uint32_t character, struct slice encoded)
{
    static const char short_forms[] = {
        ['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r', ['"'] = '"', ['\\'] = '\\'};
    if (character < sizeof short_forms && short_forms[character]) {
        buffer_append_byte(out, '\\');
        buffer_append_byte(out, short_forms[character]);
    } else if (utf8_is_control(character)) {
        append_hex(out, SLICE("\\u00"), character);
    } else {
        buffer_append(out, encoded);
    }
}

static void append_for_binary(struct buffer *out, uint32_t character, struct slice encoded)
{
    buffer_append(out, character ? encoded : SLICE("\\x00"));
}

struct rules {
    size_t (*scan_special)(struct slice bytes);
    void (*append_special)(struct buffer *out, uint32_t character, struct slice encoded);
    struct slice stray_prefix;
};

static inline __attribute__((always_inline)) void escape(struct buffer *out, struct slice bytes,
                                                         struct rules rules)
{
    for (;;) {
        size_t plain = rules.scan_special(bytes);
        buffer_append_bytes(out, bytes.data, plain);
        if (plain == bytes.length)
            return;
        bytes = slice_after(bytes, plain);

        uint32_t character = 0;
        size_t length = utf8_decode(bytes, &character);
        if (length)
            rules.append_special(out, character, slice_head(bytes, length));
        else
            append_hex(out, rules.stray_prefix, (unsigned char)bytes.data[0]);
        bytes = slice_after(bytes, length ? length : 1);
    }
}

void escape_text(struct buffer *out, struct slice bytes)
{
    escape(out, bytes, (struct rules){scan_unprintable, append_for_text, SLICE("\\x")});
}

void escape_json(struct buffer *out, struct slice bytes)
{
    escape(out, bytes, (struct rules){scan_json_special, append_for_json, SLICE("\\\\x")});
}

void escape_binary(struct buffer *out, struct slice bytes)
{
    escape(out, bytes, (struct rules){scan_unprintable, append_for_binary, SLICE("\\x")});
}
