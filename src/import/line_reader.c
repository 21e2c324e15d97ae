#include "import/line_reader.h"

#include "base/scan.h"
#include "base/utf8.h"
#include "record/reading.h"

#define HEAD_SIZE (4 * KIB)

enum { HIGH_SURROGATE = 0xd800, LOW_SURROGATE = 0xdc00, SURROGATES = 0x400, REPLACEMENT = 0xfffd };

static uint32_t unit_at(const struct line_reader *reader, size_t at)
{
    const unsigned char *bytes = (const unsigned char *)reader->utf16.data + at;
    bool is_big = reader->coding == UTF16_BIG_ENDIAN;
    return (uint32_t)bytes[!is_big] << 8 | bytes[is_big];
}

/* Leaves a character whose end has not been read yet. */
static void convert_utf16(struct line_reader *reader)
{
    size_t at = 0;
    for (; at + 2 <= reader->utf16.length; at += 2) {
        uint32_t character = unit_at(reader, at);
        uint32_t high = character - HIGH_SURROGATE;
        if (high < SURROGATES && at + 4 > reader->utf16.length)
            break;
        if (high < SURROGATES && unit_at(reader, at + 2) - LOW_SURROGATE < SURROGATES) {
            at += 2;
            character = 0x10000 + high * SURROGATES + (unit_at(reader, at) - LOW_SURROGATE);
        } else if (high < 2 * SURROGATES) {
            character = REPLACEMENT;
        }
        utf8_append(&reader->text, character);
    }
    buffer_drop_front(&reader->utf16, at);
}

static bool read_more(struct line_reader *reader)
{
    if (reader->coding == BYTES_AS_THEY_ARE)
        return unpacker_read(reader->unpacker, &reader->text);
    if (!unpacker_read(reader->unpacker, &reader->utf16))
        return false;
    convert_utf16(reader);
    return true;
}

void line_reader_open(struct line_reader *reader, int fd)
{
    *reader = (struct line_reader){.unpacker = unpacker_new(fd)};
    while (reader->text.length < HEAD_SIZE && read_more(reader))
        continue;
    if (!utf8_looks_like_utf16(buffer_slice(&reader->text)))
        return;
    bool is_big = reader->text.data[0] == '\xfe' || reader->text.data[0] == '\0';
    reader->coding = is_big ? UTF16_BIG_ENDIAN : UTF16_LITTLE_ENDIAN;
    reader->utf16 = reader->text;
    reader->text = (struct buffer){0};
    convert_utf16(reader);
}

void line_reader_close(struct line_reader *reader)
{
    unpacker_free(reader->unpacker);
    buffer_free(&reader->text);
    buffer_free(&reader->utf16);
}

struct slice line_reader_head(const struct line_reader *reader)
{
    return slice_head(buffer_slice(&reader->text), HEAD_SIZE);
}

/* Takes all up to the next line end, and that too. Returns false if nothing is left. */
static bool take_line(struct line_reader *reader, struct line *line)
{
    struct buffer *text = &reader->text;
    size_t length = 0;
    for (;;) {
        length += scan_line_end(slice_after(buffer_slice(text), reader->start + length));
        line->is_ended = reader->start + length < text->length;
        if (line->is_ended)
            break;
        buffer_drop_front(text, reader->start);
        reader->start = 0;
        /* One byte past the limit shows that the line is cut. */
        if (length > LINE_READER_LONGEST)
            text->length = length = LINE_READER_LONGEST + 1;
        if (!read_more(reader))
            break;
    }
    line->is_cut = length > LINE_READER_LONGEST;
    line->text = slice_head(slice_after(buffer_slice(text), reader->start),
                            line->is_cut ? LINE_READER_LONGEST : length);
    reader->start += length + line->is_ended;
    return length || line->is_ended;
}

bool line_reader_next(struct line_reader *reader, struct line *line)
{
    line->blanks_before = 0;
    while (take_line(reader, line)) {
        line->text = slice_without_line_end(line->text);
        reading_take_bom(&line->text);
        if (slice_trim(line->text).length)
            return true;
        line->blanks_before += reader->text.data[reader->start - 1] == '\n';
    }
    return false;
}
