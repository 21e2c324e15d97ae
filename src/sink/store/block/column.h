/* A column holds the values that one slot of a shape has in each of the shape's records. */
#pragma once

#include "sink/store/block/numbers.h"
#include "sink/store/block/value_set.h"
#include "sink/store/block/word_filter.h"

enum column_kind {
    COLUMN_CONSTANT,
    COLUMN_NUMBERS,    /* digits alone */
    COLUMN_TEXTS,      /* each value, with a newline after it */
    COLUMN_DICTIONARY, /* the same for each distinct value, and the number of each record's */
    COLUMN_KINDS
};

enum column_flag {
    COLUMN_HAS_NEWLINES = 1, /* in its values, whose lengths are then stored */
    COLUMN_LACKS_RUNS = 2    /* of short numbers: see WORD_FILTER_RUN */
};

/* The most digits that are stored as a number, and the most that any 64-bit value prints as. */
enum { COLUMN_MOST_DIGITS = 18, COLUMN_LONGEST_NUMBER = 20 };

/* A set of characters, with a bit for each ASCII letter and digit, and these two. */
#define ALPHABET_DIGITS UINT64_C(0x3ff)
#define ALPHABET_PARTING (UINT64_C(1) << 62) /* other ASCII; also set for an empty value */
#define ALPHABET_FOREIGN (UINT64_C(1) << 63) /* NUL, or not ASCII */

uint64_t column_alphabet_of(struct slice text);

/* With each ASCII letter in both its cases. */
uint64_t column_alphabet_caseless(uint64_t alphabet);

/* A zeroed struct is ready for use. */
struct column_writer {
    struct value_set distinct;
    struct buffer numbers;
    struct buffer text;
    struct buffer scratch;
};

void column_writer_free(struct column_writer *writer);

/* Appends the description of a column of padded values to `out`, and its strips to `pages`. Adds
 * their words to the list, unless that is NULL. */
void column_write(struct column_writer *writer, const struct slice *values, uint32_t count,
                  struct word_list *words, struct page_writer *pages, struct buffer *out);

struct column {
    enum column_kind kind;
    uint8_t width; /* numbers are filled up to this with zeros */
    uint8_t flags;
    uint64_t alphabet; /* of the values, and of their folded words */
    struct slice constant;
    struct numbers numbers; /* the values, or what picks them from the dictionary */
    struct numbers lengths;
    struct strip strip;
    uint32_t text_count;

    /* Once the texts are loaded. `starts` has an entry for each, and one for the end. */
    const char *text;
    const uint32_t *starts;
    /* Once the rows are loaded. */
    const uint32_t *picks;
    uint32_t longest;
    bool is_loaded;
    struct slice copy; /* where its value is in the text that was last put together */
};

/* Reads the description of a column of `rows` values, and moves the cursor past its strips. */
void column_take(struct column *column, struct wire_reader *wire, struct strip_cursor *cursor,
                 uint32_t rows);

/* For the kinds that have texts: loads those alone. */
bool column_load_texts(struct column *column, struct page_reader *pages);

/* Loads all that the next two functions need. */
bool column_load(struct column *column, struct page_reader *pages);

ALWAYS_INLINE struct slice column_text(const struct column *column, uint32_t number)
{
    uint32_t start = column->starts[number];
    return (struct slice){column->text + start, column->starts[number + 1] - start - 1};
}

/* The next three are only for column_copy. */
enum { COLUMN_EIGHT_DIGITS = 100000000 };

char *column_spell_long_number(char *out, uint64_t number, unsigned width);

/* Writes a number in decimal. It splits the digits into fours, pairs and singles within one
 * 64-bit word, until each byte holds a digit. */
ALWAYS_INLINE char *column_spell_number(char *out, uint64_t number, unsigned width)
{
    if (__builtin_expect(number >= COLUMN_EIGHT_DIGITS || width > 8, 0))
        return column_spell_long_number(out, number, width);
    uint64_t fours = (uint32_t)number / 10000 | (uint64_t)((uint32_t)number % 10000) << 32;
    uint64_t high = (fours * 10486 >> 20) & UINT64_C(0x0000007f0000007f);
    uint64_t pairs = high | (fours - high * 100) << 16;
    high = (pairs * 103 >> 10) & UINT64_C(0x000f000f000f000f);
    uint64_t digits = high | (pairs - high * 10) << 8;
    unsigned zeros = (unsigned)__builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    unsigned skipped = zeros < 8 - width ? zeros : 8 - width;
    wire_store_u64(out, (digits | UINT64_MAX / 0xff * '0') >> 8 * skipped);
    return out + 8 - skipped;
}

/* Writes a row's value, which takes `longest` and PADDING bytes of room. Gives its end. */
ALWAYS_INLINE char *column_copy(const struct column *column, uint32_t row, char *out)
{
    switch (column->kind) {
    case COLUMN_NUMBERS:
        return column_spell_number(out, (uint64_t)column->numbers.values[row], column->width);
    case COLUMN_TEXTS:
        return padded_copy(out, column_text(column, row));
    case COLUMN_DICTIONARY:
        return padded_copy(out, column_text(column, column->picks[row]));
    default:
        return padded_copy(out, column->constant);
    }
}
