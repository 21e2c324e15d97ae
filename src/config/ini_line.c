#include "config/ini_line.h"

#include <ctype.h>

#include "base/utf8.h"

static bool is_space(uint32_t character)
{
    return (character < 0x80 && isspace((int)character)) || character == 0xa0 ||
           (character >= 0x2000 && character <= 0x200a) || character == 0x202f ||
           character == 0x205f || character == 0x3000;
}

/* The zero-width space, direction marks, the word joiner and the byte order mark. */
static bool is_invisible(uint32_t character)
{
    return character == 0x200b || character == 0x200e || character == 0x200f ||
           character == 0x2060 || character == 0xfeff;
}

static bool is_curly_quote(uint32_t character)
{
    return character >= 0x2018 && character <= 0x201f;
}

/* A byte that is not UTF-8 is read as Latin-1, which has the no-break space too. */
static size_t next_character(struct slice text, uint32_t *character)
{
    size_t length = utf8_decode(text, character);
    if (length == 0)
        *character = (unsigned char)text.data[0];
    return length ? length : 1;
}

static bool word_may_start_after(char previous)
{
    return isspace((unsigned char)previous) || strchr("=~<>([,:", previous);
}

static bool may_open_quotation(uint32_t character, char previous)
{
    return character == '"' ? previous != '\\'
                            : character == '\'' && word_may_start_after(previous);
}

size_t ini_line_quotation(struct slice text)
{
    if (text.length == 0 || (text.data[0] != '"' && text.data[0] != '\''))
        return 0;
    for (size_t i = 1; i < text.length; i++) {
        if (text.data[i] == text.data[0])
            return i + 1;
        if (text.data[i] == '\\')
            i++;
    }
    return 0;
}

bool ini_line_clean(struct slice line, struct buffer *out, struct error *error)
{
    if (line.length && memchr(line.data, '\0', line.length))
        return error_set(error, "the line holds a NUL byte; save the file as plain UTF-8 text");

    char previous = ' ';
    bool unclosed = false;
    while (line.length) {
        uint32_t character = 0;
        struct slice piece = slice_head(line, next_character(line, &character));
        if ((character == '#' || character == ';') && isspace((unsigned char)previous))
            break;
        if (is_curly_quote(character) && (unclosed || word_may_start_after(previous)))
            return error_set(error,
                             "%.*s is a curly quote, as word processors write them; type a "
                             "straight one (\"), or put straight ones around text that needs it",
                             SLICE_PRINTF(piece));
        if (may_open_quotation(character, previous)) {
            size_t quotation = ini_line_quotation(line);
            unclosed = unclosed || quotation == 0;
            piece.length = quotation ? quotation : 1;
        }
        line = slice_after(line, piece.length);
        if (is_invisible(character))
            continue;
        buffer_append(out, character >= 0x80 && is_space(character) ? SLICE(" ") : piece);
        previous = out->data[out->length - 1];
    }
    return true;
}

char *ini_line_unquote(struct slice text)
{
    if (text.length == 0 || ini_line_quotation(text) != text.length)
        return slice_to_text(text);
    struct buffer plain = {0};
    for (size_t i = 1; i + 1 < text.length; i++) {
        if (text.data[i] == '\\') {
            i++;
            if (text.data[i] != text.data[0])
                buffer_append_byte(&plain, '\\');
        }
        buffer_append_byte(&plain, text.data[i]);
    }
    buffer_text(&plain);
    return plain.data;
}
