#include "sink/store/block/column.h"

#include <sys/param.h>

#include "base/decimal.h"

void column_writer_free(struct column_writer *writer)
{
    value_set_free(&writer->distinct);
    buffer_free(&writer->numbers);
    buffer_free(&writer->text);
    buffer_free(&writer->scratch);
}

static int64_t *room_for_numbers(struct column_writer *writer, uint32_t count)
{
    return (int64_t *)(void *)buffer_reserve(&writer->numbers, count * sizeof(int64_t));
}

static bool are_all_equal(const struct slice *values, uint32_t count)
{
    struct slice first = values[0];
    for (size_t at = 0; at == 0 || at < first.length; at += PADDING) {
        padded_lanes wanted = padded_load(first.data + at);
        uint64_t compared = padded_low_bits(first.length - at);
        for (uint32_t i = 1; i < count; i++) {
            if (values[i].length != first.length ||
                padded_bits(padded_load(values[i].data + at) != wanted) & compared)
                return false;
        }
    }
    return true;
}

/* Up to eight digits are read all at once. */
ALWAYS_INLINE bool parse_number(struct slice text, uint64_t *number)
{
    if (text.length == 0 || text.length > 8)
        return text.length <= COLUMN_MOST_DIGITS && decimal_parse(text, UINT64_MAX, number);
    const uint64_t ones = UINT64_MAX / 0xff;
    uint64_t digits = (wire_load_u64(text.data) ^ ones * '0') << (64 - 8 * text.length);
    uint64_t pairs = (digits * 10 + (digits >> 8)) & UINT64_C(0x00ff00ff00ff00ff);
    uint64_t fours = (pairs * 100 + (pairs >> 16)) & UINT64_C(0x0000ffff0000ffff);
    *number = (uint32_t)(fours * 10000 + (fours >> 32));
    return ((digits | (digits + ones * 6)) & ones * 0xf0) == 0;
}

/* Succeeds if filling the numbers up to one `width` with zeros gives the values back. */
static bool parse_numbers(const struct slice *values, uint32_t count, int64_t *numbers,
                          size_t *width)
{
    size_t shortest = SIZE_MAX;
    size_t longest_filled = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (!parse_number(values[i], (uint64_t *)&numbers[i]))
            return false;
        shortest = MIN(shortest, values[i].length);
        longest_filled = MAX(longest_filled, values[i].data[0] == '0' ? values[i].length : 0);
    }
    *width = shortest;
    return longest_filled <= shortest;
}

static bool write_numbers(struct column_writer *writer, const struct slice *values, uint32_t count,
                          struct word_list *words, struct page_writer *pages, struct buffer *out)
{
    int64_t *numbers = room_for_numbers(writer, count);
    size_t width = 0;
    if (!parse_numbers(values, count, numbers, &width))
        return false;
    for (uint32_t i = 0; words && i < count; i++) {
        if (values[i].length > WORD_FILTER_LONGEST_SKIPPED)
            word_list_add(words, values[i], WORD_IN_COLUMN);
    }
    buffer_append_byte(out, COLUMN_NUMBERS);
    buffer_append_byte(out, (char)width);
    numbers_write(numbers, count, pages, out, &writer->scratch);
    return true;
}

/* Sets each pick to 0 for the next new value, or else to the value's number plus 1. Fails if too
 * few values repeat for a dictionary to save space. */
static bool make_dictionary(struct value_set *distinct, const struct slice *values, uint32_t count,
                            int64_t *picks)
{
    enum { FEWEST_ROWS = 24, TRIAL_ROWS = 512, AT_ONCE = 64 };
    if (count < FEWEST_ROWS)
        return false;
    value_set_reset(distinct, count);
    for (uint32_t done = 0; done < count; done += AT_ONCE) {
        if (done == TRIAL_ROWS && distinct->count > TRIAL_ROWS * 15 / 16)
            return false;
        struct set_value prepared[AT_ONCE];
        uint32_t some = MIN(AT_ONCE, count - done);
        for (uint32_t i = 0; i < some; i++) {
            struct slice later = values[MIN(done + i + AT_ONCE / 4, count - 1)];
            __builtin_prefetch(later.data);
            __builtin_prefetch(later.data + later.length);
            prepared[i] = value_set_prepare(distinct, values[done + i]);
        }
        for (uint32_t i = 0; i < some; i++) {
            uint32_t known = distinct->count;
            uint32_t number = value_set_add(distinct, &prepared[i]);
            picks[done + i] = number == known ? 0 : number + 1;
        }
    }
    return distinct->count < count - count / 4;
}

static uint32_t count_newlines(struct slice text)
{
    uint32_t count = 0;
    size_t at = 0;
    while (at + PADDING <= text.length) {
        padded_lanes counts = {0};
        for (int i = 0; i < INT8_MAX && at + PADDING <= text.length; i++, at += PADDING)
            counts -= padded_load(text.data + at) == '\n';
        for (int lane = 0; lane < PADDING; lane++)
            count += (uint8_t)counts[lane];
    }
    for (; at < text.length; at++)
        count += text.data[at] == '\n';
    return count;
}

/* The `number`th of the texts that are stored. */
ALWAYS_INLINE struct slice text_at(const struct value_set *dictionary, const struct slice *values,
                                   uint32_t number)
{
    return dictionary ? value_set_get(dictionary, number) : values[number];
}

/* Gives the alphabet of the texts, less the newlines that end them. */
static uint64_t join_texts(struct buffer *text, const struct value_set *dictionary,
                           const struct slice *values, uint32_t count)
{
    bool has_empty = false;
    buffer_clear(text);
    for (uint32_t i = 0; i < count; i++) {
        struct slice value = text_at(dictionary, values, i);
        char *end = padded_copy(buffer_reserve(text, value.length + 1 + PADDING), value);
        *end = '\n';
        buffer_end_at(text, end + 1);
        has_empty |= value.length == 0;
    }
    return column_alphabet_of(buffer_slice(text)) | (has_empty ? ALPHABET_PARTING : 0);
}

static void write_texts(struct column_writer *writer, const struct slice *values, uint32_t rows,
                        struct word_list *words, struct page_writer *pages, struct buffer *out)
{
    int64_t *numbers = room_for_numbers(writer, rows);
    const struct value_set *dictionary =
        make_dictionary(&writer->distinct, values, rows, numbers) ? &writer->distinct : NULL;
    uint32_t count = dictionary ? dictionary->count : rows;
    uint64_t alphabet = join_texts(&writer->text, dictionary, values, count);
    struct slice text = buffer_slice(&writer->text);
    bool has_newlines = count_newlines(text) > count;
    uint64_t runs = words ? words->runs : 0;
    struct slice folded =
        words ? word_list_add_piece(words, text, WORD_IN_COLUMN, !has_newlines) : text;
    bool lacks_runs = words && words->is_wanted && words->runs == runs;
    if (folded.data != text.data)
        alphabet |= column_alphabet_of(folded);

    buffer_append_byte(out, dictionary ? COLUMN_DICTIONARY : COLUMN_TEXTS);
    buffer_append_byte(out, (char)((has_newlines ? COLUMN_HAS_NEWLINES : 0) |
                                   (lacks_runs ? COLUMN_LACKS_RUNS : 0)));
    wire_put_u64(out, alphabet | (has_newlines ? ALPHABET_PARTING : 0));
    wire_put_varint(out, text.length);
    page_writer_add(pages, STRIP_TEXT, text);
    if (dictionary) {
        wire_put_varint(out, count);
        numbers_write(numbers, rows, pages, out, &writer->scratch);
    }
    if (has_newlines) {
        for (uint32_t i = 0; i < count; i++)
            numbers[i] = (int64_t)text_at(dictionary, values, i).length;
        numbers_write(numbers, count, pages, out, &writer->scratch);
    }
}

void column_write(struct column_writer *writer, const struct slice *values, uint32_t count,
                  struct word_list *words, struct page_writer *pages, struct buffer *out)
{
    /* Every search reads the constants, so a long one goes with the texts. */
    enum { LONGEST_CONSTANT = 64 };
    if (values[0].length <= LONGEST_CONSTANT && are_all_equal(values, count)) {
        buffer_append_byte(out, COLUMN_CONSTANT);
        wire_put_short_string(out, values[0]);
        if (words)
            word_list_add_piece(words, values[0], WORD_IN_TEMPLATE, false);
    } else if (!write_numbers(writer, values, count, words, pages, out)) {
        write_texts(writer, values, count, words, pages, out);
    }
}
