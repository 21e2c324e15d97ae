#include "base/escape.h"

#include "base/clean_text.h"
#include "base/scan_inline.h"
#include "base/utf8.h"

/* From here on, a call pays for itself. */
enum { LONG_TEXT = 32 };

/* Appends one character at which the scan stopped. `encoded` is its UTF-8. */
typedef void append_special(struct buffer *out, uint32_t character, struct slice encoded);

static void append_hex(struct buffer *out, struct slice prefix, uint32_t byte)
{
    static const char digits[] = "0123456789abcdef";
    buffer_append(out, prefix);
    buffer_append_byte(out, digits[byte >> 4 & 0xf]);
    buffer_append_byte(out, digits[byte & 0xf]);
}

static void append_as_hex(struct buffer *out, struct slice bytes)
{
    for (size_t i = 0; i < bytes.length; i++)
        append_hex(out, SLICE("\\x"), (unsigned char)bytes.data[i]);
}

/* For so few bytes a loop beats a call to memcpy. */
static inline void append_unchanged(struct buffer *out, struct slice encoded)
{
    for (size_t i = 0; i < encoded.length; i++)
        buffer_append_byte(out, encoded.data[i]);
}

static inline void append_after_backslash(struct buffer *out, char byte)
{
    char pair[] = {'\\', byte};
    buffer_append_bytes(out, pair, sizeof pair);
}

/* Unicode's White_Space, less the control characters. */
static bool is_space(uint32_t character)
{
    return character == ' ' || character == 0xa0 || character == 0x1680 ||
           (character >= 0x2000 && character <= 0x200a) || character == 0x2028 ||
           character == 0x2029 || character == 0x202f || character == 0x205f || character == 0x3000;
}

static inline void append_for_text(struct buffer *out, uint32_t character, struct slice encoded)
{
    if (character == '\n')
        append_after_backslash(out, 'n');
    else if (character != '\t' && utf8_is_control(character))
        append_as_hex(out, encoded);
    else
        append_unchanged(out, encoded);
}

static void append_for_lines(struct buffer *out, uint32_t character, struct slice encoded)
{
    if (character == '\n')
        append_unchanged(out, encoded);
    else
        append_for_text(out, character, encoded);
}

static void append_for_word(struct buffer *out, uint32_t character, struct slice encoded)
{
    if (character == '\t' || is_space(character))
        append_as_hex(out, encoded);
    else
        append_for_text(out, character, encoded);
}

static void append_for_ascii_word(struct buffer *out, uint32_t character, struct slice encoded)
{
    if (character > '~')
        append_as_hex(out, encoded);
    else
        append_for_word(out, character, encoded);
}

static void append_for_quoted(struct buffer *out, uint32_t character, struct slice encoded)
{
    if (character == '"' || character == '\\')
        append_after_backslash(out, (char)character);
    else
        append_for_text(out, character, encoded);
}

static void append_for_file_name(struct buffer *out, uint32_t character, struct slice encoded)
{
    append_unchanged(out, character == '/' || utf8_is_control(character) ? SLICE("_") : encoded);
}

static void append_for_json(struct buffer *out, uint32_t character, struct slice encoded)
{
    static const char short_forms[] = {
        ['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r', ['"'] = '"', ['\\'] = '\\'};
    if (character < sizeof short_forms && short_forms[character])
        append_after_backslash(out, short_forms[character]);
    else if (utf8_is_control(character))
        append_hex(out, SLICE("\\u00"), character);
    else
        append_unchanged(out, encoded);
}

static void append_for_binary(struct buffer *out, uint32_t character, struct slice encoded)
{
    append_unchanged(out, character ? encoded : SLICE("\\x00"));
}

/* Copies plain bytes as it scans them. `stray_prefix` goes before a byte that is not UTF-8. */
ALWAYS_INLINE void escape(struct buffer *out, struct slice bytes, enum scan_target target,
                          append_special *append, struct slice stray_prefix)
{
    for (;;) {
        size_t plain;
        if ((target == SCAN_UNPRINTABLE || target == SCAN_QUOTING) && bytes.length >= LONG_TEXT) {
            plain = clean_text_append(out, bytes, target == SCAN_QUOTING);
        } else {
            plain = scan_for(target, bytes, true, buffer_reserve(out, bytes.length));
            out->length += plain;
        }
        if (plain == bytes.length)
            return;
        bytes = slice_after(bytes, plain);

        /* They often come in runs, where a scan after each would be wasted. */
        do {
            uint32_t character = 0;
            size_t length = utf8_decode(bytes, &character);
            if (length)
                append(out, character, slice_head(bytes, length));
            else
                append_hex(out, stray_prefix, (unsigned char)bytes.data[0]);
            bytes = slice_after(bytes, length ? length : 1);
        } while (bytes.length && (unsigned char)bytes.data[0] > '~');
    }
}

ALWAYS_INLINE bool append_if_plain(struct buffer *out, struct slice bytes, bool quoting)
{
    if (!clean_text_copy_if_plain(bytes, buffer_reserve(out, bytes.length), quoting))
        return false;
    out->length += bytes.length;
    return true;
}

/* Not inlined, so that plain text is spared the saving of its registers. */
static __attribute__((noinline)) void escape_any_text(struct buffer *out, struct slice bytes)
{
    escape(out, bytes, SCAN_UNPRINTABLE, append_for_text, SLICE("\\x"));
}

void escape_text(struct buffer *out, struct slice bytes)
{
    if (!append_if_plain(out, bytes, false))
        escape_any_text(out, bytes);
}

void escape_lines(struct buffer *out, struct slice bytes)
{
    escape(out, bytes, SCAN_UNPRINTABLE, append_for_lines, SLICE("\\x"));
}

void escape_word(struct buffer *out, struct slice bytes)
{
    escape(out, bytes, SCAN_SPACE, append_for_word, SLICE("\\x"));
}

void escape_ascii_word(struct buffer *out, struct slice bytes)
{
    escape(out, bytes, SCAN_SPACE, append_for_ascii_word, SLICE("\\x"));
}

void escape_quoted(struct buffer *out, struct slice bytes)
{
    escape(out, bytes, SCAN_QUOTING, append_for_quoted, SLICE("\\x"));
}

void escape_file_name(struct buffer *out, struct slice bytes)
{
    if (slice_starts_with(bytes, SLICE("."))) {
        buffer_append_byte(out, '_');
        bytes = slice_after(bytes, 1);
    }
    escape(out, bytes, SCAN_SLASH, append_for_file_name, SLICE("\\x"));
}

void escape_glob(struct buffer *out, struct slice bytes)
{
    for (size_t i = 0; i < bytes.length; i++) {
        if (strchr("*?[\\", bytes.data[i]))
            buffer_append_byte(out, '\\');
        buffer_append_byte(out, bytes.data[i]);
    }
}

void escape_json(struct buffer *out, struct slice bytes)
{
    if (!append_if_plain(out, bytes, true))
        escape(out, bytes, SCAN_QUOTING, append_for_json, SLICE("\\\\x"));
}

void escape_binary(struct buffer *out, struct slice bytes)
{
    escape(out, bytes, SCAN_UNPRINTABLE, append_for_binary, SLICE("\\x"));
}
