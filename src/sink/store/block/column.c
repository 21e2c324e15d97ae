#include "sink/store/block/column.h"

#include <sys/param.h>

enum { FIRST_CAPITAL = 10, FIRST_SMALL = 36, LETTERS = 26 };

/* A newline counts as nothing, since it ends each text of a column. */
static uint64_t alphabet_of_byte(unsigned byte)
{
    if (byte == 0 || byte >= 0x80)
        return ALPHABET_FOREIGN;
    if (!words_is_alphanumeric((char)byte))
        return byte == '\n' ? 0 : ALPHABET_PARTING;
    return UINT64_C(1) << (byte >= 'a'   ? byte - 'a' + FIRST_SMALL
                           : byte >= 'A' ? byte - 'A' + FIRST_CAPITAL
                                         : byte - '0');
}

uint64_t column_alphabet_of(struct slice text)
{
    enum { BYTES = 256 };
    uint64_t alphabet = 0;
    if (text.length < BYTES) {
        for (size_t i = 0; i < text.length; i++)
            alphabet |= alphabet_of_byte((uint8_t)text.data[i]);
        return alphabet;
    }
    bool seen[BYTES] = {0};
#pragma GCC unroll 8
    for (size_t i = 0; i < text.length; i++)
        seen[(uint8_t)text.data[i]] = true;
    for (unsigned byte = 0; byte < BYTES; byte++)
        alphabet |= seen[byte] ? alphabet_of_byte(byte) : 0;
    return alphabet;
}

uint64_t column_alphabet_caseless(uint64_t alphabet)
{
    uint64_t letters =
        (alphabet >> FIRST_CAPITAL | alphabet >> FIRST_SMALL) & padded_low_bits(LETTERS);
    return alphabet | letters << FIRST_CAPITAL | letters << FIRST_SMALL;
}

static void take_texts(struct column *column, struct wire_reader *wire, struct strip_cursor *cursor,
                       uint32_t rows)
{
    column->flags = wire_take_u8(wire);
    column->alphabet = wire_take_u64(wire);
    column->strip = strip_cursor_next(cursor, STRIP_TEXT, wire_take_count(wire, INT32_MAX));
    column->text_count = rows;
    column->starts = NULL;
    if (column->kind == COLUMN_DICTIONARY) {
        column->text_count = wire_take_count(wire, rows);
        numbers_take(&column->numbers, wire, cursor, rows);
    }
    if (column->flags & COLUMN_HAS_NEWLINES)
        numbers_take(&column->lengths, wire, cursor, column->text_count);
}

void column_take(struct column *column, struct wire_reader *wire, struct strip_cursor *cursor,
                 uint32_t rows)
{
    column->kind = wire_take_count(wire, COLUMN_KINDS - 1);
    column->is_loaded = column->kind == COLUMN_CONSTANT;
    if (column->kind == COLUMN_CONSTANT) {
        column->constant = wire_take_short_string(wire);
        column->longest = (uint32_t)column->constant.length;
    } else if (column->kind == COLUMN_NUMBERS) {
        column->width = (uint8_t)wire_take_count(wire, COLUMN_MOST_DIGITS);
        column->flags = 0;
        column->alphabet = ALPHABET_DIGITS;
        column->longest = COLUMN_LONGEST_NUMBER;
        numbers_take(&column->numbers, wire, cursor, rows);
    } else {
        take_texts(column, wire, cursor, rows);
    }
}

/* `starts` has room for 64 more than it should get. */
static bool find_newlines(struct slice text, uint32_t *starts, uint32_t count)
{
    uint32_t found = 0;
    for (size_t at = 0; at < text.length && found <= count; at += 64) {
        uint64_t bits = 0;
        for (size_t lane = 0; lane < 64 && at + lane < text.length; lane += PADDING)
            bits |= padded_bits(padded_load(text.data + at + lane) == '\n') << lane;
        for (bits &= padded_low_bits(text.length - at); bits; bits &= bits - 1)
            starts[++found] = (uint32_t)at + (uint32_t)__builtin_ctzll(bits) + 1;
    }
    return found == count;
}

static bool add_up_lengths(struct column *column, struct page_reader *pages, uint32_t *starts)
{
    const uint32_t *lengths = numbers_load_indexes(&column->lengths, pages, column->strip.length);
    for (uint32_t i = 0; lengths && i < column->text_count; i++) {
        starts[i + 1] = starts[i] + lengths[i] + 1;
        if (starts[i + 1] > column->strip.length)
            return false;
    }
    return lengths != NULL;
}

bool column_load_texts(struct column *column, struct page_reader *pages)
{
    if (column->starts)
        return true;
    column->text = page_reader_get_strip(pages, column->strip);
    if (!column->text)
        return false;
    uint32_t count = column->text_count;
    uint32_t *starts = arena_take(&pages->memory, (count + 1 + 64) * sizeof *starts);
    starts[0] = 0;
    if (!(column->flags & COLUMN_HAS_NEWLINES
              ? add_up_lengths(column, pages, starts)
              : find_newlines((struct slice){column->text, column->strip.length}, starts, count)) ||
        starts[count] != column->strip.length)
        return page_reader_fail(pages);
    column->starts = starts;
    column->longest = column->strip.length;
    return true;
}

static bool load_picks(struct column *column, struct page_reader *pages)
{
    uint32_t *picks = numbers_load_indexes(&column->numbers, pages, UINT32_MAX);
    if (!picks)
        return false;
    uint32_t known = 0;
    bool are_sound = true;
    for (uint32_t i = 0, rows = column->numbers.count; i < rows; i++) {
        uint32_t is_new = picks[i] == 0;
        known += is_new;
        are_sound &= picks[i] <= known;
        picks[i] += (known & -is_new) - 1;
    }
    column->picks = picks;
    return (are_sound && known == column->text_count) || page_reader_fail(pages);
}

bool column_load(struct column *column, struct page_reader *pages)
{
    if (column->is_loaded)
        return true;
    if (column->kind == COLUMN_NUMBERS)
        column->is_loaded = numbers_load(&column->numbers, pages);
    else
        column->is_loaded = column_load_texts(column, pages) &&
                            (column->kind == COLUMN_TEXTS || load_picks(column, pages));
    return column->is_loaded;
}

char *column_spell_long_number(char *out, uint64_t number, unsigned width)
{
    out = column_spell_number(out, number / COLUMN_EIGHT_DIGITS, MAX(width, 8) - 8);
    return column_spell_number(out, number % COLUMN_EIGHT_DIGITS, 8);
}
